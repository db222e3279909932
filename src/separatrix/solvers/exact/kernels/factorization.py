"""Refactorization of the basis, for extreme rows and after a numerical failure.

Updating an inverse cancels the digits that distinguish two rows with a missing-value code.
Inverting anew, with the entries that are largest in the original units as pivots, keeps them.
"""

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.state import (
    BASIC_CASES,
    INVERSE,
    KEYS,
    MULTIPLIERS,
    RULE,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import get_constraint
from separatrix.solvers.jit import step
from separatrix.solvers.simd import LANE_COUNT, broadcast, load, store

# A sum this small relative to its terms has at most three significant digits left.
_CANCELLATION_TOLERANCE = 1e-13
# The scratch row with each matrix row's priority as a pivot, or minus its pivot column once used.
_PRIORITIES = KEYS


@step
def zero_cancelled_multipliers(
    basis: FloatArray, rows: FloatArray, case_index: int, scratch: FloatArray
) -> None:
    """Set each multiplier to zero that is only the rounding error of its own terms."""
    for k in range(0, basis.shape[1], LANE_COUNT):
        magnitude = broadcast(0.0)
        for j in range(len(basis) - INVERSE):
            term = broadcast(rows[case_index, j]) * load(basis, (INVERSE + j, k))
            magnitude = magnitude + simd.absolute(term)
        multipliers = load(scratch, (MULTIPLIERS, k))
        threshold = magnitude * broadcast(_CANCELLATION_TOLERANCE)
        is_significant = simd.compare_less(threshold, simd.absolute(multipliers))
        store(scratch, (MULTIPLIERS, k), simd.select(is_significant, multipliers, broadcast(0.0)))


@step
def _invert_matrix(matrix: FloatArray, scratch: FloatArray, basis: FloatArray) -> bool:
    """Run Gauss-Jordan elimination with complete pivoting on [basis matrix, identity]."""
    dimension, width = len(matrix), basis.shape[1]
    for _ in range(dimension):
        pivot_row, pivot_column, largest = 0, 0, -1.0
        for row in range(dimension):
            priority = scratch[_PRIORITIES, row]
            for column in range(dimension if priority > 0 else 0):
                if abs(matrix[row, column]) * priority > largest:
                    pivot_row, pivot_column = row, column
                    largest = abs(matrix[row, column]) * priority
        if not largest > 0:
            return False
        scratch[_PRIORITIES, pivot_row] = -pivot_column
        for row in range(dimension):
            if row == pivot_row:
                continue
            factor = broadcast(-matrix[row, pivot_column] / matrix[pivot_row, pivot_column])
            for k in range(0, 2 * width, LANE_COUNT):
                pivot_values, values = load(matrix, (pivot_row, k)), load(matrix, (row, k))
                store(matrix, (row, k), simd.multiply_add(factor, pivot_values, values))
            matrix[row, pivot_column] = 0.0
    for row in range(dimension):
        column = int(-scratch[_PRIORITIES, row])
        for k in range(0, width, LANE_COUNT):
            values = load(matrix, (row, width + k)) / broadcast(matrix[row, column])
            store(basis, (INVERSE + column, k), values)
    return True


@step
def refactorize_basis(tree: SearchTree) -> bool:
    """Compute the inverse and the rule from the basic cases. Return False if they are singular.

    An empty slot holds a row of the identity.
    """
    basis, matrix = tree.basis, tree.augmented_matrix
    dimension, width = len(matrix), basis.shape[1]
    for slot in range(dimension):
        case_index = int(basis[BASIC_CASES, slot])
        for k in range(0, 2 * width, LANE_COUNT):
            store(matrix, (slot, k), broadcast(0.0))
        matrix[slot, slot] = matrix[slot, width + slot] = tree.scratch[_PRIORITIES, slot] = 1.0
        if case_index >= 0:
            sign, _ = get_constraint(tree.cases[case_index])
            for k in range(0, width, LANE_COUNT):
                store(matrix, (slot, k), broadcast(sign) * load(tree.rows, (case_index, k)))
            if tree.cases[case_index].is_extreme:
                tree.scratch[_PRIORITIES, slot] = 1.0 / abs(tree.rows[case_index, 0])
    if not _invert_matrix(matrix, tree.scratch, basis):
        return False
    for j in range(dimension):
        basis[RULE, j] = 0.0
        for slot in range(dimension):
            if basis[BASIC_CASES, slot] >= 0:
                _, margin = get_constraint(tree.cases[int(basis[BASIC_CASES, slot])])
                basis[RULE, j] += basis[INVERSE + j, slot] * margin
    return True
