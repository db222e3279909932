"""The sections of a study on the choice of variables and on the best rule's coefficients."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from separatrix.dataset import INTERCEPT
from separatrix.report.columns import (
    CountColumn,
    IntervalColumn,
    NumberColumn,
    TextColumn,
)
from separatrix.report.document import Block, Collapsible, Deferred, Figure, Section, Table
from separatrix.report.documents import data, rule
from separatrix.report.formatting import format_fixed, format_number, format_p_value
from separatrix.report.plots import heat_map
from separatrix.report.plots import study as plots
from separatrix.report.plots.intervals import compute_figure_size
from separatrix.report.study_view import StudyView
from separatrix.report.terms import rename_terms

_SIGN_NAMES = {"+": "positive", "-": "negative", "0": "unclear"}


def build_variable_sections(view: StudyView) -> list[Section]:
    return [
        Section("Choice of variables", [Deferred(partial(_build_selection_blocks, view))]),
        Section("Coefficients", [Deferred(partial(_build_coefficient_blocks, view))]),
    ]


def _build_selection_blocks(view: StudyView) -> Iterator[Block]:
    yield from _build_frequency_table(view)
    yield from _build_stepwise_blocks(view)
    yield from _build_heat_map(view)


def _build_frequency_table(view: StudyView) -> Iterator[Table]:
    rows = view.study.selection_frequencies
    if rows is None:
        return
    used_names = set(view.get_used_names(view.study.overall, view.model))
    rows = rows[(rows["frequency"] > 0) | rows["variable"].isin(used_names)]
    if len(rows) < 2 or (rows["frequency"] == 1).all():
        return
    is_used = ("yes" if name in used_names else "no" for name in rows["variable"])
    yield Table(
        [
            TextColumn("Variable", rows["variable"]),
            NumberColumn("Chosen in", rows["frequency"], "{:.0%}".format),
            TextColumn("In the best rule", is_used),
        ],
        "The share of the folds whose own best rule used each variable. It shows how stable the "
        "choice is, and is not a test: an unrelated variable can be chosen often in one sample.",
        data.format_json_advice(),
        sortable=True,
    )


def _build_stepwise_blocks(view: StudyView) -> Iterator[Block]:
    study, steps = view.study, view.study.steps
    if steps is None:
        return
    entered = TextColumn("Entered", steps["entered"])
    # The criteria of a regression on the class exist for two classes only.
    criteria = [
        NumberColumn("AIC", steps["aic"], partial(format_fixed, decimals=1)),
        NumberColumn("BIC", steps["bic"], partial(format_fixed, decimals=1)),
        NumberColumn("Cp", steps["cp"]),
    ]
    path = Table(
        [
            entered,
            NumberColumn("F to enter", steps["f"]),
            NumberColumn("p", steps["p_value"], format_p_value),
            *(criteria if view.is_binary else []),
        ],
        "Forward stepwise: each line adds a variable to those above it.",
    )
    error_counts = study.errors.groupby(["features", "method"])["n_errors"].first().unstack()
    error_counts = error_counts.reindex(steps["features"]).dropna(axis=1, how="all")
    methods = [method for method in view.methods if method in error_counts]
    errors = Table(
        [entered, *(CountColumn(method, error_counts[method]) for method in methods)],
        "Errors on these cases after each step.",
    )
    # The paper's Table 1 has the same counts of errors.
    tables = [path, errors] if study.config.paper_models == "none" else [path]
    if study.config.effort is None:
        yield from tables
    else:
        yield Collapsible("The stepwise path that screened the subsets", tables)


def _build_heat_map(view: StudyView) -> Iterator[Figure]:
    subset_count = view.study.errors["features"].nunique()
    if subset_count < 2:
        return

    def build_figure(caption: str, max_subsets: int) -> Figure:
        draw = partial(heat_map.draw_heat_map, view=view, max_subsets=max_subsets)
        return Figure(draw, caption, heat_map.compute_heat_map_size(view, max_subsets))

    caption = (
        "Each column is a subset, and its dots mark its variables. Lighter cells are better, and "
        "a cross means that the method was not run or gave no rule. The best rule's subset is "
        "outlined. Unadjusted estimates do not allow for picking the best of many, so the lowest "
        "are optimistic."
    )
    if subset_count <= heat_map.MAX_NARROW_SUBSETS:
        yield build_figure(caption, heat_map.MAX_NARROW_SUBSETS)
        return
    caption = (
        f"Up to {heat_map.MAX_SUBSETS} of the {subset_count:,} subsets are shown, or "
        f"{heat_map.MAX_NARROW_SUBSETS} on a narrow screen. {caption}"
    )
    narrow_variant = build_figure(caption, heat_map.MAX_NARROW_SUBSETS)
    yield replace(build_figure(caption, heat_map.MAX_SUBSETS), narrow_variant=narrow_variant)


def _build_coefficient_blocks(view: StudyView) -> Iterator[Block]:
    method, features = view.study.overall["method"], view.study.overall["features"]
    rows = view.get_coefficients(method, features)
    if rows.empty or view.constant_class_index is not None:
        return
    decimals = [*map(format_number, rows["estimate"])]
    if view.model:
        # The formula's digits, so that this table gives every case the rule's class too.
        terms = (*view.model.terms, INTERCEPT)
        decimals_by_term = dict(
            zip(terms, rule.format_decimals(view.model, view.cases), strict=True)
        )
        rows = rows[rows["term"].isin(terms)]
        decimals = rows["term"].map(decimals_by_term).tolist()
    caption = (
        "The best rule, with intervals for this choice of variables. A positive coefficient means "
        f'that larger values point to "{view.dataset.classes[1]}".'
    )
    if np.isinf(rows[["ci_low", "ci_high"]].to_numpy(float)).any():
        caption += ' A limit of "inf" means that the data do not bound the coefficient\'s size.'
    yield Table(
        [
            TextColumn("Term", rename_terms(rows["term"], view.dataset.variables)),
            NumberColumn("Estimate", decimals, str),
            IntervalColumn("95% interval", rows["ci_low"], rows["ci_high"]),
            TextColumn("Sign", rows["sign"].map(_SIGN_NAMES)),
        ],
        caption,
        "They are in coefficients.csv.",
    )
    yield from _build_coefficient_figure(view, rows, "The best rule")
    method_rows = view.study.errors[view.study.errors["method"] == method]
    largest_subset = method_rows["features"][method_rows["size"].idxmax()]
    if largest_subset != features:
        rows = view.get_coefficients(method, largest_subset)
        subject = "The same method with the most variables studied"
        yield from _build_coefficient_figure(view, rows, subject)


def _build_coefficient_figure(
    view: StudyView, rows: pd.DataFrame, subject: str
) -> Iterator[Figure]:
    terms = plots.select_largest_terms(view, rows)
    if len(terms) < 2:
        return
    caption = (
        f"{subject}, with 95% intervals. The coefficients are standardized and scaled to unit "
        "length, so that their sizes can be compared."
    )
    if len(rows) - 1 > plots.MAX_TERMS:
        caption += f" The largest {plots.MAX_TERMS} are shown."
    draw = partial(plots.draw_coefficients, terms=terms)
    yield Figure(draw, caption, compute_figure_size(terms["term"]))
