"""Verifies in float64 a conflict that the float32 tableau proposes."""

from separatrix.arrays import Float32Array, FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.conflict_check import RESIDUAL_TOLERANCE
from separatrix.solvers.exact.kernels.fractional_state import (
    CURRENT_BASIS,
    SLOT_KEY,
    SLOT_MULTIPLIER,
    Tableau,
)
from separatrix.solvers.exact.kernels.state import FIXED_ERROR, SearchTree
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import (
    FLOAT32_LANE_COUNT,
    LANE_COUNT,
    broadcast,
    broadcast_float32,
    load,
    store,
)

# A multiplier this small relative to the largest is zero: about 1,000 float32 rounding errors.
ZERO_TOLERANCE = 5e-5
_WIDTH = FLOAT32_LANE_COUNT
_ALL_LANES = 2**LANE_COUNT - 1
# Two refinements reach float64 accuracy in a well-conditioned basis, and more after many pivots.
_MAX_REFINEMENT_COUNT = 8
# Rows of `Tableau.refinement`.
_MULTIPLIERS, _RESIDUAL = range(2)


@step
def extract_conflict(tree: SearchTree, tableau: Tableau, entering_case: int) -> None:
    """Write to `tree.conflict` the entering case and the basic cases with a negative multiplier."""
    multipliers, dimension = tableau.slot_values[SLOT_MULTIPLIER], len(tableau.base_inverse)
    most_negative, size = 0.0, 1
    for slot in range(dimension):
        most_negative = min(most_negative, multipliers[slot])
    tree.conflict[0] = entering_case
    for slot in range(dimension):
        case_index = tableau.basic_cases[CURRENT_BASIS, slot]
        is_member = (multipliers[slot] < ZERO_TOLERANCE * most_negative) & (case_index >= 0)
        tableau.refinement[_MULTIPLIERS, slot] = -multipliers[slot] * is_member
        tree.conflict[size] = case_index
        size += is_member
    tree.state[0].conflict_size = size


@inline_step
def _has_small_residual(tree: SearchTree, tableau: Tableau, offsets: FloatArray) -> bool:
    """Write the residual of the extracted conflict, and compare it with its rounding bound."""
    rows, refinement, dimension = tree.rows, tableau.refinement, len(tableau.base_inverse)
    is_small = _ALL_LANES
    for k in range(0, rows.shape[1], LANE_COUNT):
        residual, magnitude, intercept_magnitude = broadcast(0.0), broadcast(0.0), 0.0
        for slot in range(dimension + 1):
            # An empty slot has the multiplier 0, and the last one stands for the entering case.
            i = (
                max(tableau.basic_cases[CURRENT_BASIS, slot], 0)
                if slot < dimension
                else tree.conflict[0]
            )
            multiplier = refinement[_MULTIPLIERS, slot] if slot < dimension else 1.0
            intercept_magnitude += multiplier * abs(rows[i, 0])
            multiplier = -multiplier if tree.cases[i].status == FIXED_ERROR else multiplier
            term = broadcast(multiplier) * load(rows, (i, k))
            residual, magnitude = residual + term, magnitude + simd.absolute(term)
        store(refinement, (_RESIDUAL, k), residual)
        magnitude = simd.multiply_add(
            load(offsets, (k,)), broadcast(intercept_magnitude), magnitude
        )
        bound, error = magnitude * broadcast(RESIDUAL_TOLERANCE), simd.absolute(residual)
        is_small &= simd.compare_less(error, bound) | simd.compare_equal(error, bound)
    return is_small == _ALL_LANES


@step
def verify_multipliers(
    tree: SearchTree, tableau: Tableau, inverse: Float32Array, offsets: FloatArray
) -> bool:
    """Whether the extracted conflict holds, after iterative refinement of its multipliers.

    It holds if positive multipliers m combine its cases to a residual r with |r_j| <= e_j, the
    bound on rounding from step 2 in `conflict_check`. The exact residual is then at most 2 e_j, so
    the cases are an exact conflict after each value changes by at most twice its rounding bound
    (Oettli and Prager). As in step 4 there, that could hide only a cell thinner than
    `BOUNDARY_TOLERANCE`. The test does not rely on `inverse`, which serves only to improve m.
    """
    refinement, dimension = tableau.refinement, len(tableau.base_inverse)
    float32_residual = tableau.slot_values[SLOT_KEY]
    for _ in range(_MAX_REFINEMENT_COUNT):
        tree.state[0].work += 20 + 7 * dimension
        if _has_small_residual(tree, tableau, offsets):
            return True
        for j in range(dimension):
            float32_residual[j] = refinement[_RESIDUAL, j]
        for slot in range(dimension):
            if refinement[_MULTIPLIERS, slot] > 0:
                products = broadcast_float32(0.0)
                for start in range(0, dimension, _WIDTH):
                    residuals = load(tableau.slot_values, (SLOT_KEY, start))
                    products = simd.multiply_add(load(inverse, (slot, start)), residuals, products)
                refinement[_MULTIPLIERS, slot] -= simd.reduce_sum(products)
                if not refinement[_MULTIPLIERS, slot] > 0:
                    return False
    return False
