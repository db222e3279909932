"""One fitted rule: its formula, its errors and what is proven about them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from separatrix.arrays import IntArray
from separatrix.criteria import Criterion
from separatrix.dataset import INTERCEPT
from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_count, format_list
from separatrix.methods.batch import LinearBatch
from separatrix.methods.registry import METHODS
from separatrix.model.fitted_model import USER_SUPPLIED_METHOD, FittedModel
from separatrix.option_names import format_option
from separatrix.report.columns import NumberColumn, TextColumn
from separatrix.report.document import (
    Block,
    Detail,
    Document,
    Field,
    FieldList,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents import case_lists, data, fit_logistic, fit_proof, joint, rule
from separatrix.report.documents.cohort import build_cohort_section
from separatrix.report.documents.fit_json import build_json_content, select_reported_options
from separatrix.report.documents.methods import format_method
from separatrix.report.documents.rule_figures import build_curve_section, build_figure_section
from separatrix.report.documents.rule_multiclass import (
    build_pair_search_statement,
    build_proof_table,
)
from separatrix.report.documents.rule_risks import build_risk_section
from separatrix.report.documents.screen import build_detail_section
from separatrix.report.formatting import format_frequency, format_percent
from separatrix.report.losses import build_loss_format
from separatrix.report.terminal import count_lines
from separatrix.report.terms import format_terms

if TYPE_CHECKING:
    from separatrix.fitting.result import FitResult


__all__ = ["build_document", "build_json_content"]

# After a longer rule, the default summary condenses the findings to fit the screen.
_MAX_SHORT_RULE_LINES = 9
# A class is small if it has less than this fraction of an equal share of the cases.
_MAX_SMALL_CLASS_RATIO = 0.5


def build_document(fit: FitResult) -> Document:
    model, cases = fit.model, fit.scored_cases
    title = _format_title(model)
    options = [Field(name, str(value)) for name, value in select_reported_options(model).items()]
    if model.method == "mt":
        from separatrix.report.documents import taguchi

        answer, sections = taguchi.build_answer_and_sections(fit)
    else:
        answer = list(_build_answer(fit))
        sections = [
            *_build_coefficient_section(fit),
            build_curve_section(model, cases.dataset if cases else None),
            *(_build_case_sections(fit, cases) if cases else ()),
        ]
    sections.append(
        data.build_reproducibility_section(
            cases.dataset if cases else None, [Field("Method", title), *options]
        )
    )
    if cases:
        return data.build_document(title, cases.dataset, answer, sections)
    return Document(title, f"classes {format_list(model.classes)}", answer, sections)


def _format_title(model: FittedModel) -> str:
    if model.method == USER_SUPPLIED_METHOD:
        return "A given rule"
    if "C" in model.options:
        return f"Soft-margin SVM, C = {format_frequency(model.options['C'])}"
    return format_method(model.method)


def _get_weighted_criterion(model: FittedModel) -> Criterion | None:
    """Return the model's criterion, unless that is the plain error rate."""
    return model.criterion if model.criterion and model.criterion.kind != "errors" else None


def _build_answer(fit: FitResult) -> Iterator[Block]:
    """Yield the rule, then its errors, and last the warnings."""
    statement = rule.build_statement(fit.model, fit.scored_cases)
    yield from statement
    findings = list(_build_findings(fit))
    warnings = [b for b in findings if isinstance(b, Paragraph) and b.style == "warning"]
    findings = [block for block in findings if block not in warnings]
    if findings and count_lines(statement) > _MAX_SHORT_RULE_LINES:
        yield Detail(findings, [_condense_findings(findings, fit.cases)])
    else:
        yield from findings
    yield from warnings


def _build_findings(fit: FitResult) -> Iterator[Block]:
    model, cases = fit.model, fit.scored_cases
    if cases:
        text = f"The rule misclassifies {joint.format_error_share(cases.joint)}"
        if fit.leave_one_out_error is not None:
            validation = rule.format_validation(fit.leave_one_out_method)
            text += f", and {format_percent(fit.leave_one_out_error)} {validation}"
        yield Paragraph(f"{text}.", "headline")
    elif model.diagnostics.n_errors is not None and model.options.get("class_weight") is None:
        errors = format_frequency(model.diagnostics.n_errors)
        text = f"The rule misclassified {errors} of the cases it was fitted to."
        yield Paragraph(text, "headline")
    yield from (Paragraph(note, "warning") for note in fit.notes)
    if fit.is_training_data:
        yield from fit_proof.build_proof_statement(model, cases.joint.n if cases else None)
        yield from build_pair_search_statement(model)
    if fit.has_inference:
        yield from fit_logistic.build_separation_warning(fit)
    if cases:
        yield _build_main_figures(fit, cases)
        yield from _build_caveats(fit, cases)


def _condense_findings(findings: list[Block], cases: ScoredCases | None) -> Paragraph:
    """Join the paragraphs, with a sentence in place of the main figures."""
    texts = [block.text for block in findings if isinstance(block, Paragraph)]
    if cases and cases.has_every_class:
        cells = cases.joint.cells
        specificity, sensitivity = map(format_percent, cells.diagonal() / cells.sum(axis=1))
        texts.insert(1, f"Its sensitivity is {sensitivity} and its specificity {specificity}.")
    return Paragraph(" ".join(texts))


def _build_main_figures(fit: FitResult, cases: ScoredCases) -> FieldList:
    table = cases.joint

    def build_rate_field(label: str, index: int) -> Field:
        correct, total = table.cells[index, index], table.cells[index].sum()
        counts = f"{format_frequency(correct)} of {format_frequency(total)}"
        rate = format_percent(correct / total if total else np.nan)
        return Field(label, rate, f'{counts} "{table.classes[index]}" right')

    errors = f"{format_frequency(table.n_errors)} wrong"
    fields = [Field("Error on these cases", format_percent(1 - table.accuracy), errors)]
    if fit.leave_one_out_error is not None:
        fields.append(
            rule.build_leave_one_out_field(fit.leave_one_out_error, fit.leave_one_out_method)
        )
    if (criterion := _get_weighted_criterion(fit.model)) and cases.has_every_class:
        loss = build_loss_format(criterion, fit.model.classes)
        value = loss.format_value(float(criterion.compute_loss(table.cells)))
        fields.append(Field(f"{loss.title} on these cases", value, f"criterion {criterion}"))
    else:
        fields.append(rule.build_guessing_field(cases.majority_error, len(table.classes)))
    if fit.model.positive_index is not None:
        fields += [build_rate_field("Sensitivity", 1), build_rate_field("Specificity", 0)]
    return FieldList(fields, emphasized=True)


def _build_caveats(fit: FitResult, cases: ScoredCases) -> Iterator[Paragraph]:
    error_count, totals = cases.joint.n_errors, cases.dataset.class_totals
    if cases.n_on_boundary and fit.model.positive_index is not None:
        yield Paragraph(
            f"With {format_frequency(cases.n_on_boundary)} on the boundary (a score of 0), the "
            f'count above follows predict, which gives such a case "{fit.model.classes[1]}".',
            "note",
        )
    if (cases.weights != 1).any():
        yield Paragraph("Cases are counted with their weights.", "note")
    if not cases.has_every_class:
        return
    if not error_count:
        column_count = cases.dataset.X.shape[1]
        yield data.build_separation_statement(
            data.count_cases(cases.dataset), "with this rule", column_count
        )
    elif error_count >= np.sort(totals)[:-1].sum() and not _get_weighted_criterion(fit.model):
        size = "larger" if len(totals) == 2 else "largest"
        text = f"This rule makes no fewer errors than always naming the {size} class."
        yield Paragraph(text, "warning")
    if fit.is_training_data and fit.model.method != USER_SUPPLIED_METHOD:
        yield from _build_imbalance_advice(fit.model, cases)
        yield Paragraph("Expect more errors on new cases: compare estimates how many.", "note")


def _build_imbalance_advice(model: FittedModel, cases: ScoredCases) -> Iterator[Paragraph]:
    """Suggest the balanced criterion if the default misses most of a small class."""
    totals = cases.dataset.class_totals
    index = int(totals.argmin())
    is_small = totals[index] < _MAX_SMALL_CLASS_RATIO * totals.mean()
    is_missed = cases.joint.cells[index, index] < totals[index] / 2
    has_default_costs = not METHODS[model.method].configure(**model.options).sets_decision_rule
    if is_small and is_missed and has_default_costs:
        yield Paragraph(
            f'Most "{model.classes[index]}" cases are missed; '
            f"{format_option('criterion', 'balanced')} weights the classes equally.",
            "note",
        )


def _build_coefficient_section(fit: FitResult) -> Iterator[Section]:
    model, cases = fit.model, fit.cases
    if fit.has_inference:
        yield build_detail_section("The logistic model", fit_logistic.build_inference_blocks, fit)
    elif isinstance(model.classifier, LinearBatch):
        yield build_detail_section("Coefficients", lambda: [_build_coefficient_table(model, cases)])


def _build_coefficient_table(model: FittedModel, cases: ScoredCases | None) -> Table:
    assert isinstance(model.classifier, LinearBatch)
    columns = [
        TextColumn("Term", [*format_terms(model.variables), INTERCEPT]),
        NumberColumn("Coefficient", rule.format_decimals(model, cases), str),
    ]
    caption = f'A positive coefficient means that larger values point to "{model.classes[1]}".'
    if cases and cases.joint.n > 1:
        effects = model.classifier.coef[0] * cases.compute_standard_deviations()
        columns.append(NumberColumn("Per SD", [*effects, np.nan]))
        caption += ' "Per SD" is the change in score for one standard deviation.'
    return Table(columns, caption, data.format_json_advice(), sortable=True)


def _build_case_sections(fit: FitResult, cases: ScoredCases) -> Iterator[Section]:
    model, table = fit.model, cases.joint
    yield build_cohort_section(cases.dataset, data.count_cases(cases.dataset))
    if model.positive_index is None:
        yield build_detail_section("Classification", lambda: [joint.build_confusion_table(table)])
        if fit.is_training_data:
            yield build_detail_section("Pairs", build_proof_table, model)
    yield build_figure_section(model, cases)
    yield build_risk_section(model, cases)
    section = build_detail_section(
        "Misclassified cases", case_lists.build_misclassified_list, cases
    )
    yield replace(section, in_summary=bool(table.n_errors))
    if fit.outliers is not None:
        yield build_detail_section("Outliers", _build_outlier_list, cases, fit.outliers)
    yield build_detail_section("Joint probabilities", lambda: [joint.build_joint_table(table)])


def _build_outlier_list(cases: ScoredCases, outliers: IntArray) -> list[Block]:
    if not len(outliers):
        return [Paragraph("No case stands out as an outlier.")]
    lead = f"The robust estimates set aside {format_count(len(outliers), 'case')}"
    return case_lists.build_case_list(cases, outliers, lead)
