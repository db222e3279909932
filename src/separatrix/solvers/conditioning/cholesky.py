"""Rank-revealing Cholesky factorization of a Gram matrix, for callers in Python."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel
from separatrix.solvers.linalg import eliminate_column, factor_cholesky


def compute_cholesky_factor(gram: FloatArray, tolerance: float) -> FloatArray:
    """Return the lower factor of `gram`, with a zero column for each dependent variable.

    A variable is dependent if regression on the earlier independent ones leaves at most the
    fraction `tolerance` of its sum of squares.
    """
    lower = np.ascontiguousarray(np.tril(gram))
    _factor_in_place(lower, tolerance)
    return lower


@kernel
def _factor_in_place(matrix: FloatArray, tolerance: float) -> None:
    factor_cholesky(matrix, tolerance, 0.0)


@kernel
def append_cholesky_column(lower: FloatArray, rank: int, variable: int, pivot: float) -> None:
    """Extend the pivoted factor `lower[variable_count, max_rank]` by the column `rank`.

    On entry that column holds every variable's product with the entering `variable`, whose residual
    sum of squares is `pivot`.
    """
    eliminate_column(lower, rank, variable, pivot, 0)
