"""Verifies each conflict against the cases' own rows, with a bound on the rounding error.

Error analysis
--------------
Let B have the basic cases as columns, z be the entering case and a = B^-1 z its exact multipliers.
The cases are a conflict if no a_k is positive, a_k is zero in each empty slot, and z or a case with
a_k < 0 needs a strictly positive score: then z . w = sum(a_k B_k . w) contradicts the constraints.
The simplex supplies approximations a' of a and R of B^-1. The check trusts neither a' nor the
pivots that produced it.

1. Data error. A stored coordinate differs from its scaled decimal value by the error of reading
   the value and the center (half a unit in the last place of each), and of one subtraction and
   one multiplication. Scaling by a power of two is exact, and the error of a row's normalizing
   factor only rescales the case. So the error is below 2 eps (|z_j| + offset_j |z_0|).
2. Residual. The check computes r = z - B a' from the stored rows. With the data error, the error
   of r_j is at most e_j = RESIDUAL_TOLERANCE (s_j + offset_j s_0), where s = |z| + |B| |a'|. The
   tolerance is 9 eps: 2 for the data and 7 for the sum, which covers the worst case of 14 terms
   and several standard deviations for hundreds.
3. Multipliers. Exactly, a = a' + B^-1 r. So a' + R r, one step of iterative refinement, differs
   from a by at most |R| e + |(B^-1 - R) r|. The first term is computed. The second is of second
   order; it is taken to be at most `_INVERSE_ERROR` times the first-order error. The check fails
   if that error shows the basis to be too ill-conditioned for this assumption.
4. Decision. A multiplier that exceeds its error bound has a known sign. One within the bound counts
   as zero, because points that are collinear as decimals are not collinear as floats. Wrongly
   counting one as zero could only hide a cell as thin as the rounding error, in which
   `BOUNDARY_TOLERANCE` would put some case on the hyperplane.
5. Extreme rows. With values of very different magnitudes a true multiplier can be that small, so
   a conflict with an extreme row needs an exact reason for each zero: a column in which all its
   cases have the same original value.

A conflict that fails is searched for again with refactorization, and then in exact arithmetic.
"""

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.state import (
    BASIC_CASES,
    CORRECTION,
    INVERSE,
    KEYS,
    MULTIPLIERS,
    RESIDUAL,
    RESIDUAL_ERROR,
    SearchData,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import get_constraint
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import LANE_COUNT, broadcast, load, store
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

RESIDUAL_TOLERANCE = 2 * ROUNDING_TOLERANCE
# The relative error assumed of the inverse, ten orders of magnitude above that of one update.
_INVERSE_ERROR = 1e-6
# The largest accepted error of the multipliers, relative to the largest of them. A refactorized
# inverse is accurate in each entry, so its small multipliers stay reliable beside a large error.
_MAX_RELATIVE_ERROR, _MAX_RELATIVE_ERROR_IF_REFACTORIZED = 1e-4, 0.1
# Third-order errors, about RESIDUAL_TOLERANCE ** 2, relative to the largest multiplier.
_NEGLIGIBLE_MULTIPLIER = 1e-28
# The scratch row that holds |R| e.
_MULTIPLIER_ERROR = KEYS


@inline_step
def _compute_residual(tree: SearchTree, offsets: FloatArray) -> None:
    """Write r and e of the analysis above to the rows RESIDUAL and RESIDUAL_ERROR."""
    basis, rows, scratch = tree.basis, tree.rows, tree.scratch
    dimension = len(basis) - INVERSE
    for k in range(0, basis.shape[1], LANE_COUNT):
        residual, magnitude, intercept_magnitude = broadcast(0.0), broadcast(0.0), 0.0
        for slot in range(dimension + 1):
            is_basic = slot < dimension
            case_index = int(basis[BASIC_CASES, slot]) if is_basic else tree.state[0].entering_case
            if case_index >= 0:
                sign, _ = get_constraint(tree.cases[case_index])
                multiplier = -sign * scratch[MULTIPLIERS, slot] if is_basic else sign
                term = broadcast(multiplier) * load(rows, (case_index, k))
                residual, magnitude = residual + term, magnitude + simd.absolute(term)
                intercept_magnitude += abs(multiplier * rows[case_index, 0])
        magnitude = simd.multiply_add(
            load(offsets, (k,)), broadcast(intercept_magnitude), magnitude
        )
        store(scratch, (RESIDUAL, k), residual)
        store(scratch, (RESIDUAL_ERROR, k), magnitude * broadcast(RESIDUAL_TOLERANCE))


@inline_step
def _refine_multipliers(basis: FloatArray, scratch: FloatArray) -> tuple[float, float]:
    """Write R r and |R| e. Return the largest multiplier and the largest first-order error."""
    max_error, max_multiplier = broadcast(0.0), broadcast(1.0)
    for k in range(0, basis.shape[1], LANE_COUNT):
        correction, error = broadcast(0.0), broadcast(0.0)
        for j in range(len(basis) - INVERSE):
            column = load(basis, (INVERSE + j, k))
            correction = simd.multiply_add(column, broadcast(scratch[RESIDUAL, j]), correction)
            residual_error = broadcast(scratch[RESIDUAL_ERROR, j])
            error = simd.multiply_add(simd.absolute(column), residual_error, error)
        store(scratch, (_MULTIPLIER_ERROR, k), error)
        store(scratch, (CORRECTION, k), correction)
        max_error = simd.maximum(max_error, error + simd.absolute(correction))
        max_multiplier = simd.maximum(
            max_multiplier, simd.absolute(load(scratch, (MULTIPLIERS, k)))
        )
    return simd.reduce_max(max_multiplier), simd.reduce_max(max_error)


@step
def _count_constant_columns(tree: SearchTree, raw_points: FloatArray) -> int:
    """Return the number of columns in which the conflict's cases have equal original values."""
    first_point, count = tree.cases[tree.conflict[0]].point_index, 0
    for j in range(raw_points.shape[1]):
        is_constant = True
        for k in range(tree.state[0].conflict_size):
            point = tree.cases[tree.conflict[k]].point_index
            if point < 0:
                return 0
            is_constant &= raw_points[point, j] == raw_points[first_point, j]
        count += is_constant
    return count


@inline_step
def verify_conflict(data: SearchData, tree: SearchTree) -> bool:
    """Whether the conflict of the last simplex run holds. If so, write it to `tree.conflict`."""
    state, scratch = tree.state[0], tree.scratch
    _compute_residual(tree, data.offsets)
    max_multiplier, max_error = _refine_multipliers(tree.basis, scratch)
    tolerance = _MAX_RELATIVE_ERROR_IF_REFACTORIZED if state.refactorizes else _MAX_RELATIVE_ERROR
    if not max_error <= tolerance * max_multiplier:
        return False
    entering = tree.cases[state.entering_case]
    tree.conflict[0], size, zero_count = state.entering_case, 1, 0
    has_extreme_row, is_strict = entering.is_extreme, get_constraint(entering)[1] > 0
    for slot in range(len(tree.basis) - INVERSE):
        case_index = int(tree.basis[BASIC_CASES, slot])
        # The residual omits an empty slot's row, so the correction is its whole multiplier.
        correction = scratch[CORRECTION, slot]
        multiplier = correction + (scratch[MULTIPLIERS, slot] if case_index >= 0 else 0.0)
        # A refactorized inverse is accurate componentwise, an updated one only normwise.
        second_order_error = _INVERSE_ERROR * (abs(correction) if state.refactorizes else max_error)
        error = scratch[_MULTIPLIER_ERROR, slot]
        if abs(multiplier) <= error + second_order_error + _NEGLIGIBLE_MULTIPLIER * max_multiplier:
            if error > _MAX_RELATIVE_ERROR * max_multiplier:
                return False
            zero_count += 1
        elif multiplier < 0 and case_index >= 0:
            tree.conflict[size] = case_index
            size += 1
            has_extreme_row |= tree.cases[case_index].is_extreme
            is_strict |= get_constraint(tree.cases[case_index])[1] > 0
        else:
            return False
    state.conflict_size = size
    if has_extreme_row and zero_count > 0:
        return is_strict and zero_count <= _count_constant_columns(tree, data.raw_points)
    return is_strict
