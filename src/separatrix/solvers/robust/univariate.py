"""The exact MCD of one variable: the best support is a contiguous run of the sorted values."""

import numpy as np

from separatrix.arrays import FloatArray

# No best support extends this many robust SDs out, and clipping keeps the cumulative sums accurate.
_MAX_STANDARDIZED_VALUE = 1e3
_TIE_TOLERANCE = 1e-9


def find_univariate_support(
    values: FloatArray, weights: FloatArray, scale: float, support_weight: float
) -> FloatArray:
    """Return each case's weight in the run of total `support_weight` with the least variance."""
    order = np.argsort(values, kind="stable")
    edges = np.concatenate([[0.0], np.cumsum(weights[order])])
    median = values[order[np.searchsorted(edges[1:], edges[-1] / 2)]]
    z = np.clip((values[order] - median) / scale, -_MAX_STANDARDIZED_VALUE, _MAX_STANDARDIZED_VALUE)
    # The variance is concave in the run's start until either end meets a new case.
    starts = np.unique(np.clip([edges, edges - support_weight], 0, edges[-1] - support_weight))

    def compute_run_means(terms: FloatArray) -> FloatArray:
        sums = np.concatenate([[0.0], np.cumsum(weights[order] * terms)])
        run_sums = np.interp(starts + support_weight, edges, sums) - np.interp(starts, edges, sums)
        return run_sums / support_weight

    variances = compute_run_means(z * z) - compute_run_means(z) ** 2
    start = starts[np.argmax(variances <= variances.min() + _TIE_TOLERANCE)]
    support = np.empty_like(weights)
    support[order] = np.diff(np.clip(edges, start, start + support_weight))
    return support
