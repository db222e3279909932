"""Finding the columns that equal a combination of the constant and earlier columns.

"Equal" allows for the rounding error of 15-digit inputs. Gram-Schmidt resolves that accuracy for
any data. With many columns, a Cholesky factorization usually decides every column far sooner.
"""

from math import sqrt

import numpy as np

from separatrix.arrays import BoolArray, FloatArray
from separatrix.solvers.conditioning.cholesky import compute_cholesky_factor
from separatrix.solvers.conditioning.scaling import build_scaled_matrix
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.linalg import dot, orthogonalize_column, solve_lower_transposed
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE, ROUNDING_TOLERANCE

# The relative error allowed in an input value, with a margin for the arithmetic that produced it.
_INPUT_ERROR = 10 * ROUNDING_TOLERANCE
_MIN_COLUMNS_FOR_CHOLESKY = 64
# Cholesky is tried only if all scaled values and centers are below this. The input error is then
# far below the smallest pivot that it accepts.
_MAX_WELL_SCALED_VALUE = 1e6


def find_independent_columns(
    X: FloatArray, centers: FloatArray, scales: FloatArray, is_present: BoolArray
) -> BoolArray:
    """Return `[replicate, column]`, judging each replicate on its rows in `is_present`."""
    is_independent = np.zeros((len(is_present), X.shape[1]), dtype=bool)
    if X.shape[1] < _MIN_COLUMNS_FOR_CHOLESKY:
        _run_gram_schmidt(X, centers, scales, is_present, is_independent)
        return is_independent
    for index, is_row_present in enumerate(is_present):
        null_space = None
        if is_row_present.sum() > X.shape[1]:
            Z = build_scaled_matrix(X[is_row_present], centers, scales)
            null_space = find_null_space(Z, centers / scales)
        if null_space:
            is_independent[index] = null_space[0][1:]
        else:
            replicate = slice(index, index + 1)
            _run_gram_schmidt(X, centers, scales, is_present[replicate], is_independent[replicate])
    return is_independent


def is_well_scaled(Z: FloatArray, offsets: FloatArray) -> bool:
    """Return whether cross-products are accurate for `Z`, whose centers were `offsets` scales."""
    return max(Z.max(), -Z.min(), np.abs(offsets).max()) < _MAX_WELL_SCALED_VALUE


def find_null_space(Z: FloatArray, offsets: FloatArray) -> tuple[BoolArray, FloatArray] | None:
    """Return the independent terms of `Z[term, case]` and a basis of `{w: w @ Z = 0}` as rows.

    The first term is the constant, and `offsets` has the other terms' centers in their scales.
    Return None if the Cholesky factorization is inconclusive for any term.
    """
    if not is_well_scaled(Z, offsets):
        return None
    gram = Z @ Z.T
    is_independent = compute_cholesky_factor(gram, COLLINEARITY_TOLERANCE).diagonal() > 0
    basis = np.eye(len(Z))[~is_independent]
    # A term that is zero throughout needs no regression on the others.
    is_nonzero = gram.diagonal()[~is_independent] > 0
    if is_nonzero.any():
        vectors, leading_gram = basis[is_nonzero], gram[np.ix_(is_independent, is_independent)]
        for _ in range(2):  # The second pass is iterative refinement.
            products = (vectors @ Z @ Z.T)[:, is_independent]
            vectors[:, is_independent] -= np.linalg.solve(leading_gram, products.T).T
        vectors[np.abs(vectors) < ROUNDING_TOLERANCE] = 0.0
        magnitudes = np.abs(vectors) @ (np.abs(Z) + np.append(0.0, np.abs(offsets))[:, None])
        if (np.abs(vectors @ Z) > _INPUT_ERROR * (1 + magnitudes)).any():
            return None
        basis[is_nonzero] = vectors
    return is_independent, basis


@step
def _compute_inherited_error(lower: FloatArray, errors: FloatArray, coef: FloatArray) -> float:
    """Return the error that the newest column inherits from the `len(coef)` subtracted from it."""
    rank = len(coef)
    for k in range(rank):
        coef[k] = lower[rank, k]
    solve_lower_transposed(lower, coef)
    for k in range(rank):
        coef[k] = abs(coef[k])
    return dot(coef, errors)


@step
def _weight_rows_to_unit_norm(
    X: FloatArray,
    centers: FloatArray,
    scales: FloatArray,
    is_present: BoolArray,
    rows: np.ndarray,
    weights: FloatArray,
) -> int:
    """List the present `rows` and return their count. `weights` stop an outlier from dominating."""
    count = 0
    for i in range(len(X)):
        if is_present[i]:
            squared_norm = 1.0
            for j in range(len(centers)):
                value = (X[i, j] - centers[j]) / scales[j]
                squared_norm += value * value
            rows[count], weights[count] = i, 1.0 / squared_norm
            count += 1
    return count


@kernel
def _run_gram_schmidt(
    X: FloatArray,
    centers: FloatArray,
    scales: FloatArray,
    is_present: BoolArray,
    is_independent: BoolArray,
) -> None:
    rows, weights, column = np.empty(len(X), np.int64), np.empty(len(X)), np.empty(len(X))
    for index in range(len(is_present)):
        row_count = _weight_rows_to_unit_norm(X, centers, scales, is_present[index], rows, weights)
        max_rank = min(X.shape[1] + 1, row_count)
        errors, coef = np.empty(max_rank), np.empty(max_rank)
        basis, lower = np.empty((max_rank, row_count)), np.empty((max_rank, max_rank))
        rank = 0
        # Column -1 is the constant, whose norm is `lower[0, 0]`.
        for j in range(-1, X.shape[1]):
            if rank == max_rank:
                break
            squared_norm = 0.0
            for i in range(row_count):
                column[i] = (X[rows[i], j] - centers[j]) / scales[j] if j >= 0 else 1.0
                squared_norm += weights[i] * column[i] * column[i]
            orthogonalize_column(column, weights, basis, rank, lower)
            offset = abs(centers[j] / scales[j]) if j >= 0 else 0.0
            errors[rank] = _INPUT_ERROR * (sqrt(squared_norm) + offset * lower[0, 0])
            max_error = errors[rank] + _compute_inherited_error(lower, errors, coef[:rank])
            if lower[rank, rank] > max_error:
                rank += 1
                if j >= 0:
                    is_independent[index, j] = True
