"""Column centers and scales that outliers and missing-value codes do not affect."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.order_statistics import compute_median_and_deviation


def compute_robust_scaling(X: FloatArray, sample: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a center and a positive scale for each column of `X`, from its rows in `sample`.

    They are the median and the median absolute deviation of the distinct values. Counting each
    value once prevents a frequent missing-value code from becoming the center.
    """
    sorted_columns = sample.T.copy()
    sorted_columns.sort()
    centers, scales = np.empty((2, X.shape[1]))
    _fill_scaling(X, sorted_columns, centers, scales)
    return centers, scales


def build_scaled_matrix(X: FloatArray, centers: FloatArray, scales: FloatArray) -> FloatArray:
    """Return `Z[term, case]`: the constant 1, then the centered and scaled columns of `X`."""
    transposed = np.empty((len(X), X.shape[1] + 1))
    transposed[:, 0] = 1.0
    np.subtract(X, centers, out=transposed[:, 1:])
    transposed /= np.append(1.0, scales)
    return transposed.T


@step
def _remove_duplicates(sorted_values: FloatArray) -> int:
    """Move the distinct values to the front, and return their count."""
    count = 1
    for i in range(1, len(sorted_values)):
        if sorted_values[i] != sorted_values[count - 1]:
            sorted_values[count] = sorted_values[i]
            count += 1
    return count


@kernel
def _fill_scaling(
    X: FloatArray, sorted_columns: FloatArray, centers: FloatArray, scales: FloatArray
) -> None:
    scratch = np.empty((5, sorted_columns.shape[1]))
    unit_weights = scratch[4]
    for i in range(len(unit_weights)):
        unit_weights[i] = 1.0
    for j in range(len(centers)):
        count = _remove_duplicates(sorted_columns[j])
        center, scale, _ = compute_median_and_deviation(
            sorted_columns[j, :count], unit_weights[:count], scratch
        )
        if scale == 0.0:
            # The column is constant in the sample, but other rows may differ.
            for i in range(len(X)):
                scale = max(scale, abs(X[i, j] - center))
        centers[j], scales[j] = center, scale if scale > 0.0 else 1.0
