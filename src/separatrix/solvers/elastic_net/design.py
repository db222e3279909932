"""The standardized design that the replicates of a batch share."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel, vector_step
from separatrix.solvers.linalg import dot, weighted_dot

# A standard deviation below this fraction of the column's mean magnitude is rounding error.
_CONSTANT_TOLERANCE = 1e-14
# A column below this magnitude counts as constant, since its coefficient could overflow.
_MIN_MAGNITUDE = 1e-250
_BLOCK_CELLS, _MIN_BLOCK_ROWS = 2**14, 128


@dataclass(frozen=True)
class StandardizedDesign:
    """`Z[1 + column] = (values[column] - means[column]) * inverse_scales[column]`; `Z[0]` is 1.

    A constant column has an inverse scale of 0, so its coefficient is 0.
    """

    Z: FloatArray
    means: FloatArray
    inverse_scales: FloatArray

    @classmethod
    def standardize_in_place(cls, Z: FloatArray, weights: FloatArray) -> Self:
        """Standardize the values in `Z[1:]` by their weighted means and standard deviations."""
        Z[0] = 1.0
        means, inverse_scales = np.empty(len(Z) - 1), np.empty(len(Z) - 1)
        _standardize_columns(Z[1:], weights / weights.sum(), means, inverse_scales)
        return cls(Z, means, inverse_scales)

    def unstandardize(self, coef: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Convert `coef[replicate, 1 + column]` to slopes and intercepts in the original units."""
        slopes = coef[:, 1:] * self.inverse_scales
        return slopes, coef[:, 0] - slopes @ self.means


def copy_transposed(X: FloatArray, target: FloatArray) -> None:
    """`target[:] = X.T`, in blocks of rows that stay in the CPU cache."""
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // X.shape[1])
    for start in range(0, len(X), block_size):
        target[:, start : start + block_size] = X[start : start + block_size].T


@vector_step
def _apply_affine_map(column: FloatArray, factor: float, offset: float) -> None:
    for i in range(len(column)):
        column[i] = factor * column[i] + offset


@vector_step
def _compute_mean_magnitude(column: FloatArray, shares: FloatArray) -> float:
    total = 0.0
    for i in range(len(column)):
        total += shares[i] * abs(column[i])
    return total


@kernel
def _standardize_columns(
    columns: FloatArray, shares: FloatArray, means: FloatArray, inverse_scales: FloatArray
) -> None:
    """All passes over a column are adjacent, so that it stays in the CPU cache."""
    for j in range(len(columns)):
        column = columns[j]
        # Dividing by the magnitude first keeps the squares from overflowing or underflowing.
        magnitude = _compute_mean_magnitude(column, shares)
        inverse_magnitude = 1.0 / magnitude if magnitude >= _MIN_MAGNITUDE else 1.0
        means[j] = dot(shares, column)
        _apply_affine_map(column, inverse_magnitude, -means[j] * inverse_magnitude)
        # The second centering removes the rounding error of the first.
        offset = dot(shares, column)
        variance = weighted_dot(shares, column, column) - offset * offset
        inverse_deviation = 1.0 / sqrt(variance) if variance > _CONSTANT_TOLERANCE**2 else 0.0
        _apply_affine_map(column, inverse_deviation, -offset * inverse_deviation)
        means[j] += offset / inverse_magnitude
        inverse_scales[j] = inverse_deviation * inverse_magnitude
