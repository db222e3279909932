"""The data in the coordinates of the convex solvers.

Case i becomes `Z[:, i] = signs[i] * (1, (X[i] - centers) / scales)`. A solution is a vector of
coefficients for the rows of Z, intercept first, and classifies case i correctly if its margin
`solution @ Z[:, i]` is positive.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.jit import allocating_step, kernel, step
from separatrix.solvers.linalg import fill_vector
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE
from separatrix.solvers.views import as_view

# Multiply-adds between returns to Python, where Ctrl-C and cancellation take effect.
SLICE_WORK = 200_000_000
# Transposing this many rows at a time stays in the CPU cache.
_BLOCK_ROWS = 128


class Design(NamedTuple):
    """A replicate uses the cases in its row of `is_present` and the columns in that of `is_kept`.

    `buffer` has space for one replicate's Z. NumPy allocates it because NumPy requests huge pages:
    on a large table, page faults would otherwise cost as much as two Newton steps.
    """

    X: FloatArray
    signs: FloatArray
    centers: FloatArray
    scales: FloatArray
    is_present: BoolArray
    is_kept: BoolArray
    buffer: FloatArray


@allocating_step
def _find_nonzero(mask: BoolArray) -> IntArray:
    """Return `np.flatnonzero(mask)`, which is slow to compile."""
    indices, count = np.empty(len(mask), np.int64), 0
    for i in range(len(mask)):
        indices[count] = i
        count += mask[i]
    return indices[:count]


@step
def _fill_signed_terms(design: Design, rows: IntArray, columns: IntArray, Z: FloatArray) -> None:
    X, rows, Z = design.X, as_view(rows), as_view(Z)
    for start in range(0, len(rows), _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, len(rows))
        for i in range(start, stop):
            Z[0, i] = design.signs[rows[i]]
        for index in range(len(columns)):
            j = columns[index]
            center, inverse_scale = design.centers[j], 1.0 / design.scales[j]
            for i in range(start, stop):
                Z[index + 1, i] = Z[0, i] * (X[rows[i], j] - center) * inverse_scale


@allocating_step
def gather_replicate(design: Design, replicate_index: int) -> tuple[FloatArray, IntArray, IntArray]:
    """Return one replicate's Z, with the rows and the columns of `X` that it came from."""
    rows = _find_nonzero(design.is_present[replicate_index])
    columns = _find_nonzero(design.is_kept[replicate_index])
    term_count = len(columns) + 1
    Z = design.buffer[: term_count * len(rows)].reshape(term_count, len(rows))
    _fill_signed_terms(as_view(design), rows, columns, Z)
    return Z, rows, columns


def build_signed_matrix(design: Design) -> tuple[FloatArray, IntArray, FloatArray]:
    """Return the first replicate's Z in Fortran order, its rows, and its terms' minima and maxima.

    Z has every column, whether kept or not.
    """
    rows, term_count = np.flatnonzero(design.is_present[0]), design.X.shape[1] + 1
    cases = np.empty((len(rows), term_count))
    extremes = np.repeat([[np.inf], [-np.inf]], term_count, axis=1)
    _fill_signed_cases(design, rows, cases, extremes)
    return cases.T, rows, extremes


@kernel
def _fill_signed_cases(
    design: Design, rows: IntArray, cases: FloatArray, extremes: FloatArray
) -> None:
    centers, scales, minima, maxima = design.centers, design.scales, extremes[0], extremes[1]
    for i in range(len(rows)):
        source, sign, case = design.X[rows[i]], design.signs[rows[i]], cases[i]
        case[0] = sign
        for j in range(len(source)):
            case[j + 1] = sign * (source[j] - centers[j]) / scales[j]
        for j in range(len(case)):
            minima[j] = case[j] if case[j] < minima[j] else minima[j]
            maxima[j] = case[j] if case[j] > maxima[j] else maxima[j]


@step
def gather_solution(full_solution: FloatArray, columns: IntArray, solution: FloatArray) -> None:
    """Copy the intercept and the coefficients of `columns` from a solution for all columns."""
    solution[0] = full_solution[0]
    for index in range(len(columns)):
        solution[index + 1] = full_solution[columns[index] + 1]


@step
def scatter_solution(
    Z: FloatArray, solution: FloatArray, columns: IntArray, full_solution: FloatArray
) -> None:
    """Invert `gather_solution`. A coefficient whose terms are all rounding error becomes zero."""
    fill_vector(full_solution, 0.0)
    for j in range(len(solution)):
        for i in range(Z.shape[1]):
            if not abs(solution[j] * Z[j, i]) < BOUNDARY_TOLERANCE:
                full_solution[columns[j - 1] + 1 if j else 0] = solution[j]
                break
