"""Dense linear algebra for kernels. Calling BLAS from Numba would import SciPy at start-up.

A design matrix is stored transposed, as `Z[column, case]`, so that loops over cases are contiguous.
"""

from math import sqrt

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import step, vector_step
from separatrix.solvers.views import as_view

# The Gram matrix is accumulated over blocks of this many cases, which stay in the CPU cache.
_BLOCK_SIZE = 512
# Its entries are summed in square tiles of this size, whose products share their loads.
_TILE_SIZE = 3


@vector_step
def dot(a: FloatArray, b: FloatArray) -> float:
    """Return the inner product over the length of `a`; `b` may be longer."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vector_step
def weighted_dot(weights: FloatArray, a: FloatArray, b: FloatArray) -> float:
    """Return `sum(weights * a * b)` over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += weights[i] * a[i] * b[i]
    return total


@vector_step
def add_scaled(target: FloatArray, factor: float, source: FloatArray) -> None:
    """`target += factor * source`."""
    for i in range(len(target)):
        target[i] += factor * source[i]


@step
def sum_vector(values: FloatArray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@step
def fill_vector(target: FloatArray, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@step
def copy_vector(source: FloatArray, target: FloatArray) -> None:
    """Fill `target` from the start of `source`. Slice assignment takes seconds to compile."""
    for i in range(len(target)):
        target[i] = source[i]


@vector_step
def combine_rows(rows: FloatArray, factors: FloatArray, out: FloatArray) -> None:
    """`out = factors @ rows[:len(factors), :len(out)]`, unrolled over four rows."""
    fill_vector(out, 0.0)
    unrolled_count = len(factors) // 4 * 4
    for j in range(0, unrolled_count, 4):
        row0, row1, row2, row3 = rows[j], rows[j + 1], rows[j + 2], rows[j + 3]
        f0, f1, f2, f3 = factors[j], factors[j + 1], factors[j + 2], factors[j + 3]
        for i in range(len(out)):
            out[i] += f0 * row0[i] + f1 * row1[i] + f2 * row2[i] + f3 * row3[i]
    for j in range(unrolled_count, len(factors)):
        add_scaled(out, factors[j], rows[j])


@vector_step
def _add_gram_tile(
    weights: FloatArray, Z: FloatArray, start: int, j: int, k: int, gram: FloatArray
) -> None:
    """Add the cases from `start` to the tile at `gram[j, k]`, within the lower triangle."""
    # A tile that extends past the last column repeats that column.
    last = len(Z) - 1
    left0, left1, left2 = Z[j], Z[min(j + 1, last)], Z[min(j + 2, last)]
    right0, right1, right2 = Z[k], Z[min(k + 1, last)], Z[min(k + 2, last)]
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
    for i in range(start, min(start + _BLOCK_SIZE, len(weights))):
        a0, a1, a2 = weights[i] * left0[i], weights[i] * left1[i], weights[i] * left2[i]
        b0, b1, b2 = right0[i], right1[i], right2[i]
        s00, s01, s02 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2
        s10, s11, s12 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2
        s20, s21, s22 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2
    sums = (s00, s01, s02, s10, s11, s12, s20, s21, s22)
    for index in range(len(sums)):
        row, column = j + index // _TILE_SIZE, k + index % _TILE_SIZE
        if column <= row <= last:
            gram[row, column] += sums[index]


@step
def compute_weighted_gram(Z: FloatArray, weights: FloatArray, gram: FloatArray) -> None:
    """Set `gram` to the lower triangle of `Z @ diag(weights) @ Z.T`, over `len(weights)` cases."""
    Z, weights, gram = as_view(Z), as_view(weights), as_view(gram)
    for j in range(len(Z)):
        fill_vector(gram[j], 0.0)
    for start in range(0, len(weights), _BLOCK_SIZE):
        for j in range(0, len(Z), _TILE_SIZE):
            for k in range(0, j + 1, _TILE_SIZE):
                _add_gram_tile(weights, Z, start, j, k, gram)


@step
def eliminate_column(
    lower: FloatArray, column: int, pivot_row: int, pivot: float, first_row: int
) -> None:
    """Do one step of left-looking Cholesky factorization, with the Schur complement `pivot`.

    On entry `lower[first_row:, column]` holds the Gram products with the variable `pivot_row`, and
    the earlier columns hold the factor. On exit that column does too; it is zero if `pivot` is.
    """
    inverse_root = 1.0 / sqrt(pivot) if pivot > 0.0 else 0.0
    multipliers = lower[pivot_row][:column]
    for i in range(first_row, len(lower)):
        lower[i, column] = (lower[i, column] - dot(multipliers, lower[i])) * inverse_root


@step
def factor_cholesky(
    matrix: FloatArray, relative_tolerance: float, absolute_tolerance: float
) -> int:
    """Overwrite the lower triangle of `matrix` with its Cholesky factor L, and return its rank.

    Column j is linearly dependent on the earlier ones if its pivot is at most
    `absolute_tolerance + relative_tolerance * matrix[j, j]`. Its column of L is then zero.
    """
    matrix, rank = as_view(matrix), 0
    for j in range(len(matrix)):
        pivot = matrix[j, j] - dot(matrix[j][:j], matrix[j])
        is_independent = pivot > absolute_tolerance + relative_tolerance * matrix[j, j]
        pivot = pivot if is_independent else 0.0
        eliminate_column(matrix, j, j, pivot, j + 1)
        matrix[j, j] = sqrt(pivot)
        rank += is_independent
    return rank


@step
def orthogonalize_column(
    column: FloatArray, weights: FloatArray, basis: FloatArray, j: int, lower: FloatArray
) -> None:
    """Do one step of weighted Gram-Schmidt, which keeps twice the digits that Cholesky does.

    Set `basis[j]` to the residual of `column` on `basis[:j]`, and `lower[j]` to row j of the
    triangular factor of the Gram matrix.
    """
    column, weights = as_view(column), as_view(weights)
    basis, lower = as_view(basis), as_view(lower)
    residual = basis[j]
    copy_vector(column, residual)
    fill_vector(lower[j], 0.0)
    # The second pass removes the rounding error of the first.
    for _ in range(2):
        for k in range(j):
            projection = weighted_dot(weights, basis[k], residual) / lower[k, k]
            add_scaled(residual, -projection / lower[k, k], basis[k])
            lower[j, k] += projection
    lower[j, j] = sqrt(weighted_dot(weights, residual, residual))


@step
def solve_lower(lower: FloatArray, values: FloatArray) -> None:
    """Overwrite `values` with `inverse(L) @ values`, for the leading block L of `lower`."""
    for j in range(len(values)):
        values[j] = (values[j] - dot(values[:j], lower[j])) / lower[j, j]


@step
def solve_lower_transposed(lower: FloatArray, values: FloatArray) -> None:
    """Overwrite `values` with `inverse(L.T) @ values`, for the leading block L of `lower`."""
    for j in range(len(values) - 1, -1, -1):
        values[j] /= lower[j, j]
        add_scaled(values[:j], -values[j], lower[j])
