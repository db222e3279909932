"""The blocks that state an additive rule: its terms, and each variable's curve and lookup table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import inf
from typing import cast

import numpy as np

from separatrix.dataset import Dataset
from separatrix.messages import format_count
from separatrix.methods.additive import AdditiveBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms_text import (
    bracket_indicators,
    format_exact,
    format_term,
    list_column_variables,
)
from separatrix.report.columns import NumberColumn, TextColumn
from separatrix.report.document import Block, Collapsible, Figure, Formula, Paragraph, Table
from separatrix.report.documents.additive_curves import Contribution, compute_contributions
from separatrix.report.formatting import format_fixed
from separatrix.report.formula import build_formula, format_interpretation
from separatrix.report.plots.additive import draw_class_curves, draw_curve, draw_levels
from separatrix.report.plots.style import CLASS_COLORS
from separatrix.report.terms import format_terms

_MAX_EXPANDED_TERMS = 80
_MAX_FIGURES = 30
_MAX_PLOTTED_LEVELS = 12
_FIGURE_SIZE = (3.4, 2.5)


def build_rule_blocks(model: FittedModel) -> list[Block]:
    """Return the rule with every digit that it uses, grouped by variable."""
    rule = cast(AdditiveBatch, model.classifier)
    blocks: list[Block] = [
        build_term_table(model),
        Paragraph(format_interpretation(model.classes)),
    ]
    if len(rule.terms) > _MAX_EXPANDED_TERMS:
        return [Collapsible(f"The rule's {len(rule.terms):,} terms", blocks, in_summary=True)]
    return blocks


def build_additive_formula(model: FittedModel) -> Formula:
    """Return the same rule as one formula, which takes fewer lines than the table."""
    rule = cast(AdditiveBatch, model.classifier)
    decimals = [format_exact(value) for value in (*rule.coef[0], rule.intercept[0])]
    return build_formula(decimals, _format_term_names(model), model.classes)


def _format_term_names(model: FittedModel) -> list[str]:
    names = bracket_indicators(format_terms(model.variables), model.variables)
    return [format_term(term, names) for term in cast(AdditiveBatch, model.classifier).terms]


def explain_notation(model: FittedModel) -> Iterator[str]:
    """Yield a sentence on each notation of steps and logarithms that the rule uses."""
    rule, variables = cast(AdditiveBatch, model.classifier), list_column_variables(model.variables)
    if any(term.kind == "step" for term in rule.terms):
        yield "A term in square brackets is 1 if true, else 0."
    parts = (part for term in rule.terms for part in (term, term.factor) if part)
    log_variables = [variables[part.column] for part in parts if part.log_scale]
    if log_variables:
        yield "log is the natural logarithm."
    if any(v.is_log or model.feature_ranges.get(v.name, (-inf, inf))[0] < 0 for v in log_variables):
        yield "For a negative x, log(1 + x) means -log(1 - x)."


def build_curve_blocks(model: FittedModel, dataset: Dataset | None) -> list[Block]:
    """Return a curve and a lookup table for each variable. `dataset` sets their ranges."""
    rule = cast(AdditiveBatch, model.classifier)
    contributions = list(compute_contributions(model, dataset))
    if not contributions:
        return []
    contributions.sort(key=lambda contribution: -np.ptp(contribution.points))
    products = " and the rule's products" if any(term.factor for term in rule.terms) else ""
    introduction = (
        f"The score is {format_exact(rule.intercept[0])} plus the points of each variable"
        f"{products}. The plots share one scale, and the largest effect comes first. Between two "
        "rows of a table, interpolate; for a score near 0, use the rule's terms, which are exact."
    )
    span = float(np.ptp(contributions[0].points)) or 1.0
    plotted = list(filter(_is_plottable, contributions))[:_MAX_FIGURES]
    return [
        Paragraph(introduction),
        *(_build_figure(contribution, span) for contribution in plotted),
        Collapsible(
            f"Lookup tables of {format_count(len(contributions), 'variable')}",
            [_build_lookup_table(contribution) for contribution in contributions],
        ),
    ]


def build_class_curve_blocks(
    components: Sequence[FittedModel], dataset: Dataset | None
) -> list[Block]:
    """Return a figure for each variable of a one-vs-rest rule, with a curve for each class."""
    if len(components) > len(CLASS_COLORS):
        return []
    classes = [model.classes[1] for model in components]
    by_variable: defaultdict[str, dict[int, Contribution]] = defaultdict(dict)
    for class_index, model in enumerate(components):
        for contribution in filter(_is_plottable, compute_contributions(model, dataset)):
            by_variable[contribution.name][class_index] = contribution
    effects = {
        name: max(np.ptp(c.points) for c in by_variable[name].values()) for name in by_variable
    }
    figures = [
        Figure(
            partial(draw_class_curves, contributions=by_variable[name], classes=classes),
            f"Points for {name}.",
        )
        for name in sorted(effects, key=effects.__getitem__, reverse=True)[:_MAX_FIGURES]
    ]
    introduction = Paragraph(
        "The points that each variable adds to each class's score, apart from any products. The "
        "largest effect comes first, and each curve is shifted to start at 0."
    )
    return [introduction, *figures] if figures else []


def build_term_table(model: FittedModel) -> Table:
    rule = cast(AdditiveBatch, model.classifier)
    variables = list_column_variables(model.variables)
    groups = ["(products)" if term.factor else variables[term.column].name for term in rule.terms]
    labels = ["" if group == previous else group for previous, group in pairwise([None, *groups])]
    columns = [
        TextColumn("Variable", [*labels, "(constant)"]),
        TextColumn("Term", [*_format_term_names(model), "1"]),
        NumberColumn("Coefficient", [*rule.coef[0], rule.intercept[0]], format_exact),
    ]
    caption = "The score is the sum of each term times its coefficient."
    return Table(columns, caption, is_complete=True)


def _is_plottable(contribution: Contribution) -> bool:
    return contribution.curve is not None or len(contribution.labels) <= _MAX_PLOTTED_LEVELS


def _build_figure(contribution: Contribution, span: float) -> Figure:
    name, labels, points = contribution.name, contribution.labels, contribution.points
    if contribution.curve is None:
        draw = partial(draw_levels, name=name, levels=labels, points=points, span=span)
    else:
        values, points = contribution.curve
        draw = partial(draw_curve, name=name, values=values, points=points, span=span)
    return Figure(draw, f"Points for {name}.", _FIGURE_SIZE)


def _build_lookup_table(contribution: Contribution) -> Table:
    points = NumberColumn("Points", contribution.points, partial(format_fixed, decimals=2))
    return Table([TextColumn(contribution.name, contribution.labels), points], is_complete=True)
