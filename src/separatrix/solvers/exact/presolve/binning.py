"""Shortens a long table of one variable without changing its optimal rules.

A threshold inside a bin misclassifies at least the errors in the other bins. Where that exceeds the
loss of some threshold between bins, the bin's cases can be merged into one point.
"""

from math import isqrt

import numpy as np

from separatrix.arrays import BoolArray, FloatArray

# Below this many rows, binning costs more than the search saves.
_MIN_ROW_COUNT = 4096
# The loss fluctuates by about sqrt(row_count), and a bin must hold several times fewer cases.
_BINS_PER_SQRT_ROW_COUNT = 6
# Outliers widen the bins, so each further pass bins the range that is still open.
_PASS_COUNT = 3


def bin_single_column(
    X: FloatArray, signs: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return an equivalent table, given one replicate of integer `weights`."""
    if X.shape[1] != 1 or len(X) < _MIN_ROW_COUNT:
        return X, signs, weights
    values, counts = X[:, 0], weights[0]
    open_values, bin_count = values, _BINS_PER_SQRT_ROW_COUNT * isqrt(len(X))
    for _ in range(_PASS_COUNT):
        low, span = open_values.min(), np.ptp(open_values)
        if len(open_values) < _MIN_ROW_COUNT or not 0 < span < np.inf:
            break
        bins = ((values - low) / span * (bin_count - 1)).clip(0, bin_count - 1).astype(np.int64)
        bin_weights = np.bincount(2 * bins + (signs > 0), counts, 2 * bin_count).reshape(-1, 2)
        is_open = _find_open_bins(*bin_weights.T)
        bin_minima = np.full(bin_count, np.inf)
        np.minimum.at(bin_minima, bins, values)
        closed_bins, class_indices = np.nonzero(bin_weights * ~is_open[:, None])
        open_rows = np.flatnonzero(is_open[bins])
        open_values = values[open_rows]
        values = np.concatenate((open_values, bin_minima[closed_bins]))
        signs = np.concatenate((signs[open_rows], 2.0 * class_indices - 1))
        counts = np.concatenate((counts[open_rows], bin_weights[closed_bins, class_indices]))
    return values.reshape(-1, 1), signs, counts[None]


def _find_open_bins(negative_weights: FloatArray, positive_weights: FloatArray) -> BoolArray:
    """Return whether an optimal threshold may lie in or next to each bin."""
    lower_bounds = np.full(len(negative_weights), np.inf)
    upper_bound = min(negative_weights.sum(), positive_weights.sum())
    class_weights = (positive_weights, negative_weights)
    for errors_below, errors_above in (class_weights, class_weights[::-1]):
        loss_after_bin = errors_below.cumsum() + errors_above.sum() - errors_above.cumsum()
        lower_bounds = np.minimum(lower_bounds, loss_after_bin - errors_below)
        upper_bound = min(upper_bound, loss_after_bin.min())
    return lower_bounds <= upper_bound
