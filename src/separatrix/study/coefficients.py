"""Intervals for a linear rule's coefficients, from their distribution over the folds."""

from functools import cache

import numpy as np
from scipy.special import ndtri, stdtrit

from separatrix.arrays import BoolArray, FloatArray

PERCENTILE_NAMES = ("min", "low", "median", "high", "max")
SUMMARY_COLUMNS = (
    *("estimate", *PERCENTILE_NAMES, "ci_low", "ci_high", "sign"),
    *("unit", "unit_low", "unit_high", "selection_frequency"),
)
_PERCENTILE_FRACTIONS = np.array([0, 0.025, 0.5, 0.975, 1])
_TAIL_PROBABILITY = 0.025
# From this many cases in the smallest class, the bootstrap's percentiles need no t correction.
_LARGE_CLASS_SIZE = 30
# An interval narrower than this, relative to its estimate, has zero width.
_WIDTH_TOLERANCE = 1e-9


def compute_percentiles(values: FloatArray) -> FloatArray:
    """Return the paper's five percentiles of each column."""
    return _get_percentiles(np.sort(values, axis=0))


def _get_percentiles(sorted_values: FloatArray) -> FloatArray:
    return _interpolate_ranks(sorted_values, _PERCENTILE_FRACTIONS * (len(sorted_values) - 1))


def _interpolate_ranks(sorted_values: FloatArray, ranks: FloatArray) -> FloatArray:
    """Return each column's values at fractional ranks from 0, faster than `np.quantile`."""
    if not len(sorted_values):
        return np.full((len(ranks), sorted_values.shape[1]), np.nan)
    lower, upper = sorted_values[ranks.astype(int)], sorted_values[np.ceil(ranks).astype(int)]
    return lower + (ranks % 1)[:, None] * (upper - lower)


def summarize_coefficients(
    coefficients: FloatArray,
    column_moments: FloatArray,
    selection_frequencies: FloatArray,
    min_class_size: int,
    screened_count: int,
) -> FloatArray:
    """Return `[term, SUMMARY_COLUMNS]`, with the sign as -1, 0 or 1.

    Parameters
    ----------
    coefficients : array of shape (replicate_count, term_count)
        The sample's and then the folds', with the intercept last.
    column_moments : array of shape (2, term_count - 1)
        The columns' means and standard deviations.
    selection_frequencies : array of shape (term_count - 1,)
        The fraction of the folds that selected each column.
    min_class_size : int
        The number of cases, or subjects, in the smallest class.
    screened_count : int
        The number of variables from which the columns were selected; 1 if they were given.
    """
    estimates, frequencies = coefficients[0], np.append(selection_frequencies, 1.0)
    # Both scales share one sort and one interval computation, whose overhead dominates.
    stacked = np.hstack([coefficients, _scale_to_unit_length(coefficients, *column_moments)])
    sorted_folds, term_count = np.sort(stacked[1:], axis=0), len(estimates)
    intervals = _compute_interval(stacked[0], sorted_folds, min_class_size)
    (low, high), unit_interval = intervals[:, :term_count], intervals[:, term_count:]
    unit_interval[:, :-1] = unit_interval[:, :-1].clip(-1, 1)
    percentiles = _get_percentiles(sorted_folds[:, :term_count])

    signs = 1.0 * (low > 0) - (high < 0)
    if screened_count > 1:
        signs *= _is_sign_robust(estimates, low, high, frequencies, screened_count)
    # A margin rule on one discrete variable has the same slope in every fold, set by the spacing
    # of the values and not by their effect. Only the sign of such a coefficient is determined.
    has_zero_width = high - low <= _WIDTH_TOLERANCE * np.abs(estimates)
    low = np.where(has_zero_width, np.where(estimates > 0, 0.0, -np.inf), low)
    high = np.where(has_zero_width, np.where(estimates < 0, 0.0, np.inf), high)
    unit_estimates = stacked[0, term_count:]
    return np.vstack(
        [estimates, percentiles, low, high, signs, unit_estimates, unit_interval, frequencies]
    ).T


def _is_sign_robust(
    estimates: FloatArray,
    low: FloatArray,
    high: FloatArray,
    frequencies: FloatArray,
    screened_count: int,
) -> BoolArray:
    """Whether a sign survives the selection of its variable from `screened_count`.

    Either nearly every fold selects the variable, or its interval excludes zero even after
    Bonferroni's correction.
    """
    factor = ndtri(_TAIL_PROBABILITY / screened_count) / ndtri(_TAIL_PROBABILITY)
    distances = np.where(estimates > 0, estimates - low, high - estimates)
    return (frequencies >= 1 - _TAIL_PROBABILITY) | (np.abs(estimates) > factor * distances)


def _scale_to_unit_length(
    coefficients: FloatArray, means: FloatArray, deviations: FloatArray
) -> FloatArray:
    """Return the same rules on standardized variables, with slopes whose squares sum to 1."""
    slopes, intercepts = coefficients[:, :-1], coefficients[:, -1]
    standardized = np.column_stack([slopes * deviations, slopes @ means + intercepts])
    norms = np.sqrt(np.square(standardized[:, :-1]).sum(axis=1, keepdims=True))
    return standardized / np.where(norms > 0, norms, 1)


def _compute_interval(
    estimates: FloatArray, sorted_folds: FloatArray, min_class_size: int
) -> FloatArray:
    """Return `[2, term]`: a percentile interval that contains the estimate.

    The r-th of k folds is at the quantile r / (k + 1), where the paper has (r - 1) / (k - 1).
    """
    fold_count = len(sorted_folds)
    if fold_count < 2:
        return np.repeat([[-np.inf], [np.inf]], len(estimates), axis=1)
    tail = max(_TAIL_PROBABILITY, 1 / (fold_count + 1))
    ranks = np.clip(np.array([tail, 0.5, 1 - tail]) * (fold_count + 1) - 1, 0, fold_count - 1)
    low, median, high = _interpolate_ranks(sorted_folds, ranks)
    factor = _compute_expansion_factor(fold_count, tail, min_class_size)
    low, high = median + factor * (low - median), median + factor * (high - median)
    return np.array([np.minimum(low, estimates), np.maximum(high, estimates)])


@cache
def _compute_expansion_factor(fold_count: int, tail: float, min_class_size: int) -> float:
    """Return the factor by which the percentile interval is too narrow.

    Below 39 folds even the extremes are inside the 2.5 % tails. Resamples of m cases vary less than
    samples do, by (m - 1) / m in variance, and a small m estimates that variance poorly.
    """
    fold_factor = stdtrit(fold_count - 1, _TAIL_PROBABILITY) / stdtrit(fold_count - 1, tail)
    small_quantile, large_quantile = stdtrit(
        [min(min_class_size, _LARGE_CLASS_SIZE) - 1, _LARGE_CLASS_SIZE - 1], _TAIL_PROBABILITY
    )
    return fold_factor * small_quantile / large_quantile / np.sqrt(1 - 1 / min_class_size)
