"""Weighted class means and scatter matrices, for a batch of weight vectors.

Each block of rows is centered on its own mean and then merged into the running moments (Chan, Golub
and LeVeque's update). Values are shifted by the class's first case, so that a constant column has
exactly zero scatter.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.linalg import compute_weighted_gram, dot
from separatrix.solvers.views import as_view

_BLOCK_ROWS_PER_CLASS = 400
# From this many columns BLAS is faster than the kernel, despite its overhead per call.
_MIN_COLUMNS_FOR_BLAS = 64
_BLAS_ROWS_PER_COLUMN = 8


class _Block(NamedTuple):
    """Space for one class's `rows` in a block, with their `weights` and `values[column, row]`."""

    rows: IntArray
    weights: FloatArray
    values: FloatArray
    mean_shift: FloatArray
    scatter: FloatArray


def compute_class_moments(
    X: FloatArray, y: IntArray, weights: FloatArray, class_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return `means[replicate, class, column]` and `scatter[replicate, class, column, column]`."""
    row_count, column_count = X.shape
    means = np.zeros((len(weights), class_count, column_count))
    scatter = np.zeros((*means.shape, column_count))
    if column_count >= _MIN_COLUMNS_FOR_BLAS:
        for index in np.ndindex(len(weights), class_count):
            rows = np.flatnonzero((y == index[1]) & (weights[index[0]] > 0))
            if len(rows):
                _accumulate_with_blas(X, rows, weights[index[0]], means[index], scatter[index])
        return means, scatter
    size = min(row_count, _BLOCK_ROWS_PER_CLASS * class_count)
    block = _Block(
        np.empty(size, np.int64),
        np.empty(size),
        np.empty((column_count, size)),
        np.empty(column_count),
        np.empty((column_count, column_count)),
    )
    _accumulate_moments(X, np.ascontiguousarray(y), weights, means, scatter, block)
    return means, scatter


def _accumulate_with_blas(
    X: FloatArray, rows: IntArray, weights: FloatArray, mean: FloatArray, scatter: FloatArray
) -> None:
    """Fill one class's `mean` and `scatter`, which start at zero."""
    origin = X[rows[0]]
    blocks = np.array_split(rows, 1 + len(rows) // (_BLAS_ROWS_PER_COLUMN * X.shape[1]))
    buffer = np.empty((len(blocks[0]), X.shape[1]))
    block_totals = np.array([weights[block].sum() for block in blocks])
    block_means = np.empty((len(blocks), X.shape[1]))
    # Overflow leaves an infinite sum of squares, which the caller reports.
    with np.errstate(over="ignore", invalid="ignore"):
        for block, block_mean in zip(blocks, block_means, strict=True):
            deviations = buffer[: len(block)]
            _center_block(X, block, weights, origin, block_mean, deviations)
            scatter += deviations.T @ deviations
        mean += block_totals @ block_means / block_totals.sum()
        between_blocks = (block_means - mean) * np.sqrt(block_totals)[:, None]
        scatter += between_blocks.T @ between_blocks
    mean += origin


@kernel
def _center_block(
    X: FloatArray,
    rows: IntArray,
    weights: FloatArray,
    origin: FloatArray,
    mean: FloatArray,
    deviations: FloatArray,
) -> None:
    """Fill the `mean` of `X[rows] - origin`, and the deviations from it times sqrt(weight)."""
    total_weight = 0.0
    for j in range(len(mean)):
        mean[j] = 0.0
    for i in range(len(rows)):
        weight, source, target = weights[rows[i]], X[rows[i]], deviations[i]
        total_weight += weight
        for j in range(len(mean)):
            target[j] = source[j] - origin[j]
            mean[j] += weight * target[j]
    for j in range(len(mean)):
        mean[j] /= total_weight
    for i in range(len(rows)):
        root_weight, target = sqrt(weights[rows[i]]), deviations[i]
        for j in range(len(mean)):
            target[j] = (target[j] - mean[j]) * root_weight


@step
def _merge_block(
    X: FloatArray,
    block: _Block,
    row_count: int,
    origin: FloatArray,
    merged_weight: float,
    mean: FloatArray,
    scatter: FloatArray,
) -> float:
    """Merge the first `row_count` rows of `block`, and return the new `merged_weight`."""
    weights, values, mean_shift = block.weights[:row_count], block.values, block.mean_shift
    block_weight = 0.0
    for i in range(row_count):
        block_weight += weights[i]
        source = X[block.rows[i]]
        for j in range(len(mean)):
            values[j, i] = source[j] - origin[j]
    block_fraction = block_weight / (merged_weight + block_weight)
    for j in range(len(mean)):
        block_mean = dot(weights, values[j]) / block_weight
        for i in range(row_count):
            values[j, i] -= block_mean
        mean_shift[j] = block_mean - mean[j]
        mean[j] += block_fraction * mean_shift[j]
    compute_weighted_gram(values, weights, block.scatter)
    for j in range(len(mean)):
        for k in range(j + 1):
            between = merged_weight * block_fraction * mean_shift[j] * mean_shift[k]
            scatter[j, k] += block.scatter[j, k] + between
    return merged_weight + block_weight


@kernel
def _accumulate_moments(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    means: FloatArray,
    scatter: FloatArray,
    block: _Block,
) -> None:
    """Fill `means` and `scatter`, which start at zero."""
    X, y, weights, block = as_view(X), as_view(y), as_view(weights), as_view(block)
    means, scatter = as_view(means), as_view(scatter)
    (row_count, column_count), class_count = X.shape, means.shape[1]
    first_rows, totals = np.empty(class_count, np.int64), np.empty(class_count)
    for index in range(len(weights)):
        class_means, class_scatter = means[index], scatter[index]
        for c in range(class_count):
            totals[c] = 0.0
        for start in range(0, row_count, len(block.rows)):
            for c in range(class_count):
                count = 0
                for i in range(start, min(start + len(block.rows), row_count)):
                    block.rows[count], block.weights[count] = i, weights[index, i]
                    count += (y[i] == c) & (weights[index, i] > 0)
                if count == 0:
                    continue
                if totals[c] == 0:
                    first_rows[c] = block.rows[0]
                origin = X[first_rows[c]]
                totals[c] = _merge_block(
                    X, block, count, origin, totals[c], class_means[c], class_scatter[c]
                )
        for c in range(class_count):
            for j in range(column_count if totals[c] else 0):
                class_means[c, j] += X[first_rows[c], j]
                for k in range(j):
                    class_scatter[c, k, j] = class_scatter[c, j, k]
