"""Squared Mahalanobis distances, computed in blocks that stay in the CPU cache."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel

_BLOCK_CELLS = 60_000
_MIN_BLOCK_ROWS = 256


def compute_squared_distances(
    X: FloatArray, means: FloatArray, whitening: FloatArray
) -> FloatArray:
    """Return `[replicate, class, case]`, the squared norms of `whitening @ (x - means)`.

    `means` is `[replicate, class, column]`, and `whitening` has one more axis of columns.
    """
    replicate_count, class_count, column_count = means.shape
    model_count = replicate_count * class_count
    # BLAS rounding depends on memory layout, and a saved model must score as the fitted one does.
    means, whitening, X = map(np.ascontiguousarray, (means, whitening, X))
    whitened_means = (whitening @ means[..., None]).reshape(model_count, column_count)
    stacked_whitening = whitening.reshape(model_count * column_count, column_count)
    distances = np.zeros((model_count, len(X)))
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // max(1, means.size))
    for start in range(0, len(X), block_size):
        block = X[start : start + block_size]
        whitened = (stacked_whitening @ block.T).reshape(model_count, column_count, len(block))
        _add_squared_deviations(whitened, whitened_means, start, distances)
    return distances.reshape(replicate_count, class_count, len(X))


@kernel
def _add_squared_deviations(
    whitened: FloatArray, whitened_means: FloatArray, start: int, distances: FloatArray
) -> None:
    """Add the block `whitened[model, column, case]` to `distances[model, start:]`."""
    for model_index in range(len(whitened_means)):
        sums = distances[model_index, start:]
        for j in range(whitened_means.shape[1]):
            mean = whitened_means[model_index, j]
            for i in range(whitened.shape[2]):
                deviation = whitened[model_index, j, i] - mean
                sums[i] += deviation * deviation
