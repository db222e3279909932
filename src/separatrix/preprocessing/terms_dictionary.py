"""The candidate terms of an additive rule. They depend on the predictors, never on the classes."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, floor, log10

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.preprocessing.terms import Factor, Term

# The quantile levels of the hinges and of the steps: the full set, then the smaller ones that a
# table gets if a larger set would exceed `_MAX_CELL_COUNT` or `_MAX_NONLINEAR_TERM_COUNT`.
_KNOT_LEVELS = (
    (np.array([0.1, 0.3, 0.5, 0.7, 0.9]), np.arange(1, 10) / 10),
    (np.array([0.2, 0.5, 0.8]), np.empty(0)),
    (np.empty(0), np.empty(0)),
)
_MAX_CELL_COUNT = 100_000_000
_MAX_PRODUCT_COUNT = comb(60, 2)
_MAX_NONLINEAR_TERM_COUNT = 1_500
# A column that is more skewed than this enters on a logarithmic scale.
_MAX_SKEWNESS = 1.5
# The logarithm's scale is this quantile of the nonzero magnitudes.
_LOG_SCALE_LEVEL = 0.1
# A knot is rounded to a power of ten that is at most this fraction of the column's spread.
_KNOT_RESOLUTION = 0.2


def build_candidate_terms(X: FloatArray, weights: FloatArray) -> list[Term]:
    """Return a linear term for each column, and hinges and steps if it has over two values."""
    columns, weights = X.T.compress(weights > 0, axis=1), weights[weights > 0]
    minima, maxima = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
    is_numeric = ((columns > minima) & (columns < maxima)).any(axis=1)
    deviations, skewnesses = _compute_moments(columns, weights)
    hinge_levels, step_levels = _select_knot_levels(len(weights), int(is_numeric.sum()))
    levels = np.concatenate([hinge_levels, step_levels])
    terms = []
    for column, values in enumerate(columns):
        is_skewed = is_numeric[column] and skewnesses[column] > _MAX_SKEWNESS
        log_scale = _select_log_scale(values, weights) if is_skewed else None
        terms.append(Term(column, "linear", log_scale=log_scale))
        if not (is_numeric[column] and len(levels)):
            continue
        minimum, maximum = minima.item(column), maxima.item(column)
        quantiles = _compute_quantiles(values, weights, levels)
        knots = _round_knots(quantiles, deviations[column], is_skewed)
        hinge_count = len(hinge_levels)
        hinges, steps = sorted(set(knots[:hinge_count])), sorted(set(knots[hinge_count:]))
        terms += [Term(column, "hinge", k, log_scale) for k in hinges if minimum < k < maximum]
        terms += [Term(column, "step", k) for k in steps if minimum <= k < maximum]
    return terms


def build_product_terms(X: FloatArray, weights: FloatArray, terms: Sequence[Term]) -> list[Term]:
    """Return the product of each pair of the linear `terms`, centered at their rounded medians."""
    columns, weights = X.T.compress(weights > 0, axis=1), weights[weights > 0]
    deviations, _ = _compute_moments(columns, weights)
    factors = []
    for term in terms:
        if term.kind == "linear":
            quantiles = _compute_quantiles(columns[term.column], weights, np.array([0.1, 0.5, 0.9]))
            _, center, _ = _round_knots(quantiles, deviations[term.column], bool(term.log_scale))
            factors.append(Factor(term.column, center, term.log_scale))
    return [
        Term(first.column, "product", first.knot, first.log_scale, second)
        for first, second in combinations(factors, 2)
    ]


def supports_products(row_count: int, column_count: int) -> bool:
    """Return whether the products of all pairs of columns are within the size limits."""
    return comb(column_count, 2) <= min(_MAX_PRODUCT_COUNT, _MAX_CELL_COUNT // row_count)


def _select_knot_levels(row_count: int, numeric_count: int) -> tuple[FloatArray, FloatArray]:
    term_limit = min(_MAX_NONLINEAR_TERM_COUNT, _MAX_CELL_COUNT // row_count)
    return next(
        (hinges, steps)
        for hinges, steps in _KNOT_LEVELS
        if numeric_count * (len(hinges) + len(steps)) <= term_limit
    )


def _compute_moments(columns: FloatArray, weights: FloatArray) -> tuple[list[float], list[float]]:
    """Return each column's weighted standard deviation and skewness."""
    shares = weights / weights.sum()
    # Dividing by the magnitudes first keeps the cubes from overflowing or underflowing.
    magnitudes = np.abs(columns).max(axis=1).clip(1e-290)
    centered = columns / magnitudes[:, None]
    centered -= (centered @ shares)[:, None]
    powers = centered * centered
    deviations = np.sqrt(powers @ shares).clip(1e-100)
    powers *= centered
    return (magnitudes * deviations).tolist(), (powers @ shares / deviations**3).tolist()


def _select_log_scale(values: FloatArray, weights: FloatArray) -> float:
    """Return a low quantile of the nonzero magnitudes, to one significant digit."""
    is_nonzero = values != 0
    magnitudes, level = np.abs(values[is_nonzero]), np.array([_LOG_SCALE_LEVEL])
    (quantile,) = _compute_quantiles(magnitudes, weights[is_nonzero], level)
    return _round_value(quantile, quantile)


def _compute_quantiles(values: FloatArray, weights: FloatArray, levels: FloatArray) -> list[float]:
    """Invert the weighted distribution function, with less call overhead than `np.quantile`."""
    order = values.argsort()
    cumulative = weights[order].cumsum()
    # The margin makes a level that falls exactly on a jump independent of rounding errors.
    return values[order[cumulative.searchsorted(levels * cumulative[-1] * (1 - 1e-12))]].tolist()


def _round_knots(quantiles: list[float], deviation: float, is_skewed: bool) -> list[float]:
    # The quantiles' range caps the spread, since one extreme value can inflate the deviation.
    spread = min(deviation, (max(quantiles) - min(quantiles)) or deviation)
    # On a logarithmic scale, a small knot needs a finer resolution than a large one.
    spreads = [min(spread, abs(knot)) if is_skewed and knot else spread for knot in quantiles]
    return [
        _round_value(knot, _KNOT_RESOLUTION * knot_spread)
        for knot, knot_spread in zip(quantiles, spreads, strict=True)
    ]


def _round_value(value: float, resolution: float) -> float:
    """Round `value` to the largest power of ten that is at most `resolution`."""
    return round(value, -floor(log10(resolution))) + 0.0 if resolution > 0 else value
