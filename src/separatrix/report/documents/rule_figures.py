"""The report's sections that plot one rule: its curves, its scores and its boundary."""

from functools import partial
from typing import Any

from separatrix.dataset import Dataset
from separatrix.fitting.result import ScoredCases
from separatrix.model.fitted_model import FittedModel
from separatrix.report.document import Block, CaseLevel, Deferred, Figure, Section
from separatrix.report.documents import additive, score_card
from separatrix.report.documents.rule_multiclass import get_components
from separatrix.report.plots import boundary, scores


def build_curve_section(model: FittedModel, dataset: Dataset | None) -> Section:
    """Return an additive rule's curves. `dataset`, on the model's variables, sets the ranges."""

    def build_blocks() -> list[Block]:
        if model.positive_index is None:
            return additive.build_class_curve_blocks(get_components(model), dataset)
        return additive.build_curve_blocks(model, dataset)

    blocks = [Deferred(build_blocks)] if model.method == "additive" else []
    return Section("What each variable adds", blocks, in_summary=False)


def build_figure_section(model: FittedModel, cases: ScoredCases) -> Section:
    """Return the plots of the rule on `cases`."""
    blocks: list[Block] = []
    if model.card:
        blocks.append(score_card.build_totals_figure(model, cases.dataset))
    elif len(model.classes) <= boundary.MAX_CLASSES:
        blocks.append(Deferred(lambda: [_build_boundary_figure(model, cases)]))
    if model.positive_index is not None:
        if not model.card:
            caption = f'The scores of each class. Right of the line means "{model.classes[1]}".'
            blocks.append(Figure(partial(scores.draw_histogram, cases=cases), caption))
        if cases.has_every_class:
            caption = "The ROC curve on these cases: what moving the threshold would gain and lose."
            blocks.append(Figure(partial(scores.draw_roc, cases=cases), caption))
    return Section("The rule on these cases", blocks, in_summary=False)


def _build_boundary_figure(model: FittedModel, cases: ScoredCases) -> CaseLevel:
    columns = boundary.select_leading_columns(cases.dataset, model.classifier)
    arguments: dict[str, Any] = {"cases": cases, "classifier": model.classifier, "columns": columns}
    projection_note = sample_note = ""
    if cases.dataset.X.shape[1] > 2:
        projection_note = (
            " These are the two variables that matter most. The boundary holds the others at "
            "their means, so it does not show which cases are misclassified."
        )
    if cases.dataset.row_count > boundary.MAX_POINTS:
        sample_note = f" A random {boundary.MAX_POINTS:,} cases are drawn."
    scatter = Figure(
        partial(boundary.draw_case_scatter, **arguments),
        f"The cases and the rule's boundary.{projection_note}{sample_note}",
    )
    counts = Figure(
        partial(boundary.draw_binned_counts, **arguments),
        "The rule's boundary, and the cases counted on a grid: a larger marker means more cases. "
        f"The outer cells include all beyond them.{projection_note}",
    )
    return CaseLevel([scatter], [counts])
