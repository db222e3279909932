"""A study's document: the answer, and then the evidence for it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from separatrix.messages import format_list
from separatrix.report.document import Block, Deferred, Detail, Document, Field, Paragraph, Section
from separatrix.report.documents import case_lists, data, joint
from separatrix.report.documents.cohort import build_cohort_section
from separatrix.report.documents.rule_figures import build_curve_section, build_figure_section
from separatrix.report.documents.rule_risks import build_risk_section
from separatrix.report.documents.study_answer import build_full_answer
from separatrix.report.documents.study_card import build_card_section
from separatrix.report.documents.study_classes import build_class_blocks
from separatrix.report.documents.study_methods import build_method_sections
from separatrix.report.documents.study_paper import build_paper_sections
from separatrix.report.documents.study_procedure import build_procedure_blocks
from separatrix.report.documents.study_screen import build_short_answer
from separatrix.report.documents.study_stability import build_stability_blocks
from separatrix.report.documents.study_variables import build_variable_sections
from separatrix.report.study_view import StudyView

if TYPE_CHECKING:
    from separatrix.study.result import Study

_STRATEGY_NAMES = {
    "all": "every subset",
    "list": "as listed",
    "stepwise": "forward stepwise",
    "separating": "minimal separating sets",
}


def build_document(study: Study) -> Document:
    view = StudyView(study)
    size = data.count_study_cases(study)
    settings = list(_build_setting_fields(view))
    dataset = view.cases.dataset if view.cases else None
    sections = [
        *_build_class_section(view),
        *build_card_section(view),
        build_cohort_section(view.dataset, size),
        *([build_curve_section(view.model, dataset)] if view.model else []),
        *build_method_sections(view),
        *build_variable_sections(view),
        *_build_case_sections(view),
        *([build_risk_section(view.model, view.cases)] if view.model else []),
        Section("Stability", [Deferred(partial(build_stability_blocks, view))], in_summary=False),
        *build_paper_sections(view),
        Section(
            "Methods, for a manuscript",
            [Deferred(partial(build_procedure_blocks, view))],
            in_summary=False,
        ),
        data.build_reproducibility_section(view.dataset, settings, study.versions, size),
    ]
    title = f"Discriminant analysis minimizing {view.loss.objective}"
    answer: list[Block] = [Deferred(partial(build_full_answer, view))]
    # A study in the paper's mode is run for its tables, so its default summary keeps them.
    if study.config.paper_models == "none":
        answer = [Detail(answer, [Deferred(partial(build_short_answer, view))])]
        sections = [replace(section, blocks=[Detail(section.blocks)]) for section in sections]
    return data.build_document(title, view.dataset, answer, sections, size)


def build_json_content(study: Study) -> dict[str, Any]:
    """A study has its own file format, which `Study.to_json` writes."""
    return json.loads(study.to_json())


def _build_class_section(view: StudyView) -> Iterator[Section]:
    if not view.is_binary and view.constant_class_index is None:
        yield Section("Each class", [Deferred(partial(build_class_blocks, view))])


def _build_case_sections(view: StudyView) -> Iterator[Section]:
    if not view.study.has_cases:
        text = "This study was opened without its case file, so nothing is shown about its cases."
        yield Section("The rule on these cases", [Paragraph(text, "note")], in_summary=False)
    elif view.model and view.cases and view.constant_class_index is None:
        yield build_figure_section(view.model, view.cases)
        misclassified = Deferred(partial(case_lists.build_misclassified_list, view.cases))
        yield Section("Misclassified cases", [misclassified], in_summary=False)
        if view.is_binary:
            table = joint.build_joint_table(view.cases.joint)
            yield Section("Joint probabilities", [table], in_summary=False)


def _build_setting_fields(view: StudyView) -> Iterator[Field]:
    config = view.study.config
    yield Field("Criterion", str(config.criterion))
    yield Field("Methods", ", ".join(config.methods))
    yield Field("Subsets", f"{len(config.subsets):,}", _STRATEGY_NAMES[config.strategy])
    if config.force_in:
        names = [view.dataset.variables[index].name for index in config.force_in]
        yield Field("In every subset", format_list(names, limit=len(names)))
    yield Field("Folds", f"{config.folds:,}", "Shinmura's k-fold resampling")
    yield Field("Seed", str(config.seed))
    if config.effort is not None:
        yield Field("Effort", f"{config.effort:g}", "the multiple of the default work budget")
    yield Field("Work limit", f"{config.max_work:,}", "for each exact fit")
