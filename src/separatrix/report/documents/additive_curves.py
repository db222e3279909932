"""Each variable's contribution to an additive rule's score, as a curve and as a lookup table."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, floor, log, log10
from typing import NamedTuple, cast

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset, Variable, iter_column_slices
from separatrix.methods.additive import AdditiveBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms import Term, evaluate_terms
from separatrix.preprocessing.terms_text import format_exact

# A table spans these quantiles, rounded outward, so that it does not reveal an extreme case.
_RANGE_LEVELS = (0.025, 0.975)
_MAX_INTERVAL_COUNT = 8
_MAX_INTEGER_RANGE = 12
_CURVE_POINT_COUNT = 200


@dataclass(frozen=True)
class Contribution:
    """A variable's lookup table. `curve` is (values, points); None for levels or two values."""

    name: str
    labels: list[str]
    points: FloatArray
    curve: tuple[FloatArray, FloatArray] | None = None


class ValueRange(NamedTuple):
    low: float
    high: float
    is_integer: bool = False


def compute_contributions(model: FittedModel, dataset: Dataset | None) -> Iterator[Contribution]:
    """Yield the sum of each used variable's terms, apart from products."""
    rule = cast(AdditiveBatch, model.classifier)
    terms_by_column: defaultdict[int, dict[Term, float]] = defaultdict(dict)
    for term, coefficient in zip(rule.terms, rule.coef[0].tolist(), strict=True):
        if not term.factor:
            terms, key = terms_by_column[term.column], replace(term, column=0)
            terms[key] = terms.get(key, 0.0) + coefficient
    for variable, columns in iter_column_slices(model.variables):
        column_terms = [terms_by_column[column] for column in range(columns.start, columns.stop)]
        if not any(column_terms):
            continue
        if variable.levels:
            yield _tabulate_levels(variable, column_terms)
            continue
        if dataset and dataset.row_count:
            value_range = _find_central_range(dataset.X[:, columns.start])
        else:
            value_range = _get_saved_range(model, variable)
        yield _tabulate_values(variable.terms[0], column_terms[0], value_range)


def _find_central_range(values: FloatArray) -> ValueRange:
    low, high = np.quantile(values, _RANGE_LEVELS).tolist()
    is_integer = bool((values % 1 == 0).all())
    if low == high:
        # Nearly every case has one value, as with a rare indicator.
        low, high = values.min(), values.max()
    return ValueRange(low, high, is_integer)


def _get_saved_range(model: FittedModel, variable: Variable) -> ValueRange:
    """Without a usable saved range, the table shows the effect of one unit."""
    low, high = model.feature_ranges.get(variable.name, (0.0, 1.0))
    if not variable.is_log:
        return ValueRange(low, high)
    return ValueRange(log(low), log(high)) if low > 0 else ValueRange(0.0, 1.0)


def _sum_terms(terms: dict[Term, float], values: FloatArray) -> FloatArray:
    """`terms` maps each term of column 0 to its coefficient."""
    return np.array([*terms.values()]) @ evaluate_terms([*terms], values[:, None])


def _tabulate_levels(variable: Variable, indicators: list[dict[Term, float]]) -> Contribution:
    absent, present = np.array([_sum_terms(terms, np.array([0.0, 1.0])) for terms in indicators]).T
    points = absent.sum() + np.r_[0.0, present - absent]
    return Contribution(variable.name, list(variable.levels), points)


def _tabulate_values(name: str, terms: dict[Term, float], value_range: ValueRange) -> Contribution:
    """Tabulate at round values and at the knots; a step adds a row for just over its knot."""
    knots = [term.knot for term in terms if term.kind != "linear"]
    step_knots = np.array([term.knot for term in terms if term.kind == "step"])
    limits = [value_range.low, value_range.high, *knots, *np.nextafter(step_knots, np.inf)]
    low, high = min(limits), max(limits)
    is_discrete = value_range.is_integer and high - low <= _MAX_INTEGER_RANGE
    if is_discrete:
        grid, step_knots = np.arange(floor(low), ceil(high) + 1.0), np.empty(0)
    else:
        grid = np.union1d(_compute_round_values(low, high), knots)
        log_scale = max((term.log_scale or 0.0 for term in terms), default=0.0)
        grid = np.union1d(grid, _compute_decade_values(log_scale, grid))
    rows = np.union1d(grid, np.nextafter(step_knots, np.inf))
    labels = [
        format_exact(row) if row in grid else f"just over {format_exact(previous)}"
        for previous, row in zip(np.roll(rows, 1), rows, strict=True)
    ]
    dense = np.union1d(rows, np.linspace(rows[0], rows[-1], _CURVE_POINT_COUNT))
    curve = None if is_discrete and len(rows) == 2 else (dense, _sum_terms(terms, dense))
    return Contribution(name, labels, _sum_terms(terms, rows), curve)


def _compute_round_values(low: float, high: float) -> list[float]:
    """Return multiples of 1, 2 or 5 times a power of ten that cover `low` to `high`."""
    min_spacing = ((high - low) or abs(high) or 1.0) / _MAX_INTERVAL_COUNT
    exponent = floor(log10(min_spacing))
    multiplier = next(m for m in (1, 2, 5, 10) if m * 10.0**exponent >= min_spacing or m == 10)
    spacing = multiplier * 10.0**exponent
    indices = range(floor(low / spacing), ceil(high / spacing) + 1)
    return [float(f"{index * multiplier}e{exponent}") for index in indices]


def _compute_decade_values(log_scale: float, grid: FloatArray) -> list[float]:
    """Return 1, 2, 5, 10, ... from `log_scale` up, where a logarithm bends within `grid`."""
    first_positive = grid[grid > 0].min(initial=np.inf)
    if not log_scale or grid[-1] <= 0:
        return []
    exponent = floor(log10(grid[-1]))
    values = [float(f"{m}e{e}") for e in range(exponent - 3, exponent + 1) for m in (1, 2, 5)]
    upper = max(first_positive, grid[-1] / _MAX_INTERVAL_COUNT)
    return [value for value in values if max(log_scale, grid[0]) <= value < upper]
