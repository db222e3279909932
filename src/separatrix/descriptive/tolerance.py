"""The tolerance test by which SPSS admits variables to a discriminant analysis.

A variable's tolerance is the fraction of its within-class variance that the other admitted
variables leave unexplained, which is the reciprocal of its variance inflation factor.
"""

import numpy as np

from separatrix.arrays import IntArray
from separatrix.methods.gaussian import ClassMoments
from separatrix.solvers.conditioning.cholesky import append_cholesky_column, compute_cholesky_factor
from separatrix.solvers.gaussian.spectrum import compute_correlation
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

MIN_TOLERANCE = 0.001
# Well above COLLINEARITY_TOLERANCE, so that rounding error is never reported as separation.
_MIN_SEPARATING_TOLERANCE = 1e-6


def select_columns_by_tolerance(moments: ClassMoments) -> tuple[IntArray, bool]:
    """Admit each column in order, unless any tolerance would then be below `MIN_TOLERANCE`.

    The exception is a column that has no tolerance within the classes but has some overall. It
    separates classes perfectly, which must be reported; the second result says if there is one.
    """
    correlation, inverse_sd = compute_correlation(moments.scatter[0].sum(axis=0))
    column_count = len(correlation)
    admitted: list[int] = []
    dependent: list[int] = []
    factor, inverse_factor = np.zeros((2, column_count, column_count))
    inflation_factors = np.zeros(column_count)
    for j in range(column_count):
        rank = len(admitted)
        tolerance = float((inverse_sd[j] > 0) - factor[j, :rank] @ factor[j, :rank])
        if tolerance <= COLLINEARITY_TOLERANCE:
            dependent.append(j)
        if tolerance < MIN_TOLERANCE:
            continue
        regression_coef = factor[j, :rank] @ inverse_factor[:rank, :rank]
        inverse_row = np.append(-regression_coef, 1.0) / np.sqrt(tolerance)
        new_inflation_factors = inflation_factors[: rank + 1] + inverse_row**2
        if new_inflation_factors.max() * MIN_TOLERANCE > 1:
            continue
        inflation_factors[: rank + 1] = new_inflation_factors
        inverse_factor[rank, : rank + 1], factor[:, rank] = inverse_row, correlation[j]
        append_cholesky_column(factor, rank, j, tolerance)
        admitted.append(j)
    separating = _find_separating_columns(moments, admitted, dependent) if dependent else []
    return np.array(sorted(admitted + separating), dtype=np.int64), bool(separating)


def _find_separating_columns(
    moments: ClassMoments, admitted: list[int], candidates: list[int]
) -> list[int]:
    """Return the `candidates` that are independent of the `admitted` columns over all cases."""
    ordered = moments.select_columns(np.array(admitted + candidates))
    factor = compute_cholesky_factor(
        ordered.compute_total_scatter()[1][0], _MIN_SEPARATING_TOLERANCE
    )
    pivots = factor.diagonal()[len(admitted) :]
    return [column for column, pivot in zip(candidates, pivots, strict=True) if pivot > 0]
