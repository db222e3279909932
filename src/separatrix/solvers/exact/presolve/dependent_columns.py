"""Finds the columns that the search needs. Dropping a column wrongly would invalidate a proof."""

from functools import partial

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.budget import Budget
from separatrix.solvers.exact.kernels.conflict_check import RESIDUAL_TOLERANCE

# A pivot above this, plus the rounding error of the offsets, is certainly not a rounded zero.
_MIN_INDEPENDENT_PIVOT = 1e-6
# The factor by which an ill-conditioned combination of columns may amplify rounding errors.
ERROR_AMPLIFICATION = 1e3


def find_independent_columns(
    points: FloatArray, offsets: FloatArray, is_extreme_row: BoolArray, budget: Budget
) -> IntArray:
    """Return the intercept and enough columns to reproduce the others in every row."""
    work = points.size * min(points.shape) // 4
    kept, undecided = budget.run_setup_step(partial(_rank_columns, points, offsets), work)
    while undecided and len(kept) < len(points):
        check = partial(_find_dependent_columns, points, offsets, is_extreme_row, kept)
        is_dependent = budget.run_setup_step(check, 4 * work)
        undecided = [column for column in undecided if not is_dependent[column]]
        kept, undecided = kept + undecided[:1], undecided[1:]
    return np.sort(kept)


def _rank_columns(points: FloatArray, offsets: FloatArray) -> tuple[list[int], list[int]]:
    """Split the columns, by pivoted QR, into certainly independent ones and the rest."""
    from scipy.linalg import qr

    intercept = points[:, 0] / np.linalg.norm(points[:, 0])
    columns = points[:, 1:] / (np.linalg.norm(points[:, 1:], axis=0) + 1e-300)
    columns -= np.outer(intercept, intercept @ columns)
    triangle, order = qr(columns, mode="r", pivoting=True)
    min_pivot = _MIN_INDEPENDENT_PIVOT + ERROR_AMPLIFICATION * RESIDUAL_TOLERANCE * offsets.max()
    rank = int((np.abs(np.diag(triangle)) > min_pivot).sum())
    return [0, *(order[:rank] + 1)], list(order[rank:] + 1)


def _find_dependent_columns(
    points: FloatArray, offsets: FloatArray, is_extreme_row: BoolArray, kept: list[int]
) -> BoolArray:
    """Return whether each column is a combination of `kept` in every row, to within rounding."""
    basis = points[:, kept]
    coefficients = np.linalg.lstsq(basis, points, rcond=0)[0]
    coefficients += np.linalg.lstsq(basis, points - basis @ coefficients, rcond=0)[0]
    coefficients[np.abs(coefficients) < RESIDUAL_TOLERANCE] = 0.0
    magnitudes = np.abs(points) + np.outer(points[:, 0], offsets)
    magnitudes[~is_extreme_row] += 1.0
    errors = RESIDUAL_TOLERANCE * (magnitudes + magnitudes[:, kept] @ np.abs(coefficients))
    return (np.abs(points - basis @ coefficients) <= errors).all(axis=0)
