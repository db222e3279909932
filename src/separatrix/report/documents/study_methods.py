"""The sections of a study that compare its methods."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from separatrix.messages import format_count, format_list
from separatrix.option_names import format_option
from separatrix.report.columns import (
    Column,
    CountColumn,
    IntervalColumn,
    NumberColumn,
    PercentColumn,
    TextColumn,
)
from separatrix.report.document import (
    Block,
    Collapsible,
    Deferred,
    Figure,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents.methods import SEARCH_METHODS, build_method_key, build_method_table
from separatrix.report.documents.study_estimates import format_auc, get_other_error_labels
from separatrix.report.formatting import format_points
from separatrix.report.plots import study as plots
from separatrix.report.plots.intervals import compute_figure_size
from separatrix.report.study_view import StudyView

_RATE_TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
}


def build_method_sections(view: StudyView) -> list[Section]:
    return [
        Section("Errors by method", [Deferred(partial(_build_loss_blocks, view))]),
        Section("Errors by class", [Deferred(partial(_build_rate_table, view))], in_summary=False),
        Section(
            "Paired comparison", [Deferred(partial(_build_paired_blocks, view))], in_summary=False
        ),
    ]


def build_compact_loss_table(view: StudyView) -> Table:
    """Return each method's estimate for new cases and its verdict, without a caption."""
    rows, loss, config = view.method_rows, view.loss, view.study.config
    columns = [
        TextColumn("Method", rows["method"]),
        NumberColumn(loss.title, rows["loss"], loss.format_value),
        IntervalColumn("95% interval", rows["loss_low"], rows["loss_high"], loss.format_unitless),
    ]
    if view.is_binary and rows["auc"].notna().any():
        columns.append(NumberColumn("AUC", rows["auc"], format_auc))
    other_errors = get_other_error_labels(view).items()
    columns += [PercentColumn(title, rows[name]) for name, title in other_errors]
    columns.append(TextColumn("Verdict", _select_verdicts(view, rows.index)))
    if config.criterion.kind == "errors" and not view.study.plan_note:
        columns.append(CountColumn("Errors here", rows["n_errors"]))
    else:
        columns.append(CountColumn("Terms", rows["n_terms"]))
    columns.append(TextColumn("Variables", rows["features"], view.format_subset))
    return Table(columns, sortable=True)


def _build_loss_blocks(view: StudyView) -> Iterator[Block]:
    caption = (
        'Estimates for new cases, for each method on its own recommended variables. "Tied" means '
        "that a paired comparison cannot tell the rule from the best one, which need not have the "
        f"lowest figure: {_explain_selection(view)}"
    )
    yield replace(build_compact_loss_table(view), caption=caption)
    yield build_method_key(view.methods)
    yield from _build_fit_notes(view)
    yield Figure(
        partial(plots.draw_losses, view=view),
        f"Each method's {view.loss.name} on new cases, with its 95% interval.",
        compute_figure_size(view.methods),
    )
    yield Collapsible("What each method is", [build_method_table(view.study.config.methods)])


def _explain_selection(view: StudyView) -> str:
    return {
        "default": "the default rule is kept unless another is clearly better.",
        "evidence": "it replaced the default rule on the evidence of the cases left out.",
        "separation": "the groups separate, so a linear rule on few variables is preferred.",
        "smallest": "it has the fewest variables among the rules that do about equally well.",
    }[view.study.selection_reason]


def _select_verdicts(view: StudyView, index: pd.Index) -> Iterator[str]:
    for label, row in view.study.differences.loc[index].iterrows():
        if label == view.study.overall.name:
            yield "best"
        elif row["tied"]:
            yield "tied"
        else:
            yield "worse" if row["difference"] > 0 else "better"


def _build_fit_notes(view: StudyView) -> Iterator[Paragraph]:
    study, config, errors = view.study, view.study.config, view.study.errors
    yield from (Paragraph(note, "note") for note in study.notes)
    for method in config.methods:
        if method not in view.methods and not any(method in note for note in study.notes):
            reason = "it needs groups that separate" if method == "hsvm" else "it gave no rule"
            yield Paragraph(f"{method} has no row because {reason}.", "note")
    exact_rows = errors[errors["method"].isin(SEARCH_METHODS)]
    if len(exact_rows) and not view.is_binary:
        methods = format_list(exact_rows["method"].unique())
        yield Paragraph(
            f"For {methods}, each pair of classes has its own exact search and one vote. The "
            "combined rule need not have the fewest errors.",
            "note",
        )
    elif unproven_count := (exact_rows["folds"] - exact_rows["proven_folds"]).sum():
        option = format_option("max_work" if config.effort is None else "effort")
        yield Paragraph(
            f"The exact search ended without a proof in {unproven_count:,} of "
            f"{format_count(exact_rows['folds'].sum(), 'fold fit')}, which use the best rule "
            f"found. A larger {option} lets it search longer.",
            "note",
        )
    elif len(exact_rows):
        methods = format_list(exact_rows["method"].unique())
        yield Paragraph(f"Every fold fit of {methods} was proven optimal.", "note")
    fold_counts = config.method_folds or [config.folds] * len(config.methods)
    planned_folds = errors["method"].map(dict(zip(config.methods, fold_counts, strict=True)))
    if failed_count := (planned_folds - errors["folds"]).sum():
        text = f"{format_count(failed_count, 'fold fit')} gave no rule and went unused."
        yield Paragraph(text, "note")


def _build_rate_table(view: StudyView) -> Iterator[Table]:
    if not view.is_binary:
        return
    rows = view.method_rows
    negative, positive = view.dataset.classes
    columns: list[Column] = [TextColumn("Method", rows["method"])]
    for name, title in _RATE_TITLES.items():
        if rows[name].notna().any():
            limits = rows[f"{name}_low"], rows[f"{name}_high"]
            columns.append(PercentColumn(title, rows[name]))
            columns.append(IntervalColumn("95% interval", *limits, format_points))
    caption = (
        f'Sensitivity is the share of new "{positive}" cases that a rule gets right, and '
        f'specificity the share of new "{negative}" cases.'
    )
    yield Table(columns, caption, sortable=True)


def _build_paired_blocks(view: StudyView) -> Iterator[Block]:
    study, loss = view.study, view.loss
    rows = study.differences.loc[study.recommended.index.drop(study.overall.name)]
    if rows.empty:
        return
    yield Table(
        [
            TextColumn("Method", rows["method"]),
            NumberColumn("Difference", rows["difference"], loss.format_unitless),
            IntervalColumn("95% interval", rows["low"], rows["high"], loss.format_unitless),
            TextColumn("Verdict", _select_verdicts(view, rows.index)),
        ],
        f"Each rule's unadjusted {loss.name} less the best rule's"
        f"{', in percentage points' * loss.is_rate}. A positive difference favors the best rule. "
        "This compares the rules as they stand, case by case, so it is not the difference of the "
        "estimates above, which allow for how each rule was selected.",
        sortable=True,
    )
    yield Figure(
        partial(plots.draw_differences, view=view, rows=rows),
        "The differences in the table, with their intervals. A line that touches zero is a tie.",
        compute_figure_size(rows["method"]),
    )
