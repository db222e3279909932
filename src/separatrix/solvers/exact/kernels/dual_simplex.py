"""A dual simplex on a d x d basis, which finds a rule that satisfies the cases, or a conflict.

A conflict is a set of at most d + 1 cases that no rule classifies correctly. By Farkas' lemma, one
of them is then a combination of the others in which no multiplier is positive. The basis starts
with empty slots, which hold rows of the identity and are filled before any ratio test.
"""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.factorization import (
    refactorize_basis,
    zero_cancelled_multipliers,
)
from separatrix.solvers.exact.kernels.pricing import price_entries, select_most_negative
from separatrix.solvers.exact.kernels.state import (
    BASIC_CASES,
    CONFLICT,
    DUALS,
    FEASIBLE,
    INVERSE,
    KEYS,
    MAX_SAMPLE_COUNT,
    MULTIPLIERS,
    NUMERICAL_FAILURE,
    PAUSED,
    RULE,
    THRESHOLD,
    SearchState,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import get_constraint
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import LANE_COUNT, Vector, broadcast, load, store

_EMPTY_SLOT = -1.0
# The weight of a negative multiplier in the distance to a conflict, where a positive one has 1.
# It is small because only positive ones must vanish, and nonzero to favor small conflicts.
_NEGATIVE_MULTIPLIER_WEIGHT = 0.07
# A new slot's dual value grows by this per slot. Any positive value is valid; equal ones would tie.
DUAL_PERTURBATION = 0.013
# Refactorization costs d ** 3 per pivot, so above this dimension it waits for a numerical failure.
_MAX_EAGER_REFACTORIZATION_DIMENSION = 12
# A run takes a few pivots per dimension, so one that exceeds this limit is cycling.
_BASE_PIVOT_LIMIT, _PIVOT_LIMIT_PER_DIMENSION = 200, 60
# Above this dimension the inverse outgrows the CPU cache, and a pivot takes three times as long.
_MAX_CACHED_DIMENSION = 128
# Knuth's multiplicative hash, which makes reservoir sampling deterministic.
_HASH_MULTIPLIER = 2654435761


@inline_step
def _copy_row(source: FloatArray, source_row: int, target: FloatArray, target_row: int) -> None:
    for k in range(0, source.shape[1], LANE_COUNT):
        store(target, (target_row, k), load(source, (source_row, k)))


@inline_step
def copy_basis(source: FloatArray, target: FloatArray) -> None:
    for row in range(len(source)):
        _copy_row(source, row, target, row)


@step
def reset_basis(basis: FloatArray) -> None:
    for row in range(len(basis)):
        for k in range(0, basis.shape[1], LANE_COUNT):
            store(basis, (row, k), broadcast(_EMPTY_SLOT if row == BASIC_CASES else 0.0))
        if row >= INVERSE:
            basis[row, row - INVERSE] = 1.0


@inline_step
def _compute_multipliers(
    basis: FloatArray, rows: FloatArray, case_index: int, sign: float, scratch: FloatArray
) -> float:
    """Write the case's coordinates in the basis to `scratch[MULTIPLIERS]`; return its score."""
    score = broadcast(0.0)
    for k in range(0, basis.shape[1], LANE_COUNT):
        multipliers = broadcast(0.0)
        for j in range(len(basis) - INVERSE):
            column = load(basis, (INVERSE + j, k))
            multipliers = simd.multiply_add(broadcast(rows[case_index, j]), column, multipliers)
        store(scratch, (MULTIPLIERS, k), multipliers * broadcast(sign))
        score = simd.multiply_add(load(rows, (case_index, k)), load(basis, (RULE, k)), score)
    return sign * simd.reduce_sum(score)


@inline_step
def _compute_four_distances(
    basis: FloatArray, rows: FloatArray, case_indices: Vector, first_lane: int, distances: Vector
) -> Vector:
    """Return `distances` with four lanes replaced by their cases' distances to a conflict.

    The four sums are interleaved to hide the latency of multiply-add. Unsigned indices spare
    Numba's test for negative ones.
    """
    case_0 = np.uint64(simd.extract_lane(case_indices, first_lane))
    case_1 = np.uint64(simd.extract_lane(case_indices, first_lane + 1))
    case_2 = np.uint64(simd.extract_lane(case_indices, first_lane + 2))
    case_3 = np.uint64(simd.extract_lane(case_indices, first_lane + 3))
    sum_0 = sum_1 = sum_2 = sum_3 = broadcast(1e-300)
    for k in range(0, basis.shape[1], LANE_COUNT):
        alpha_0 = alpha_1 = alpha_2 = alpha_3 = broadcast(0.0)
        for j in range(len(basis) - INVERSE):
            column = load(basis, (INVERSE + j, k))
            alpha_0 = simd.multiply_add(broadcast(rows[case_0, j]), column, alpha_0)
            alpha_1 = simd.multiply_add(broadcast(rows[case_1, j]), column, alpha_1)
            alpha_2 = simd.multiply_add(broadcast(rows[case_2, j]), column, alpha_2)
            alpha_3 = simd.multiply_add(broadcast(rows[case_3, j]), column, alpha_3)
        # The multiplier of an empty slot must vanish whatever its sign.
        is_empty = simd.compare_less(load(basis, (BASIC_CASES, k)), broadcast(0.0))
        factor = simd.select(is_empty, broadcast(-1.0), broadcast(-_NEGATIVE_MULTIPLIER_WEIGHT))
        sum_0 = sum_0 + simd.maximum(alpha_0, alpha_0 * factor)
        sum_1 = sum_1 + simd.maximum(alpha_1, alpha_1 * factor)
        sum_2 = sum_2 + simd.maximum(alpha_2, alpha_2 * factor)
        sum_3 = sum_3 + simd.maximum(alpha_3, alpha_3 * factor)
    distances = simd.select(1 << first_lane, broadcast(simd.reduce_sum(sum_0)), distances)
    distances = simd.select(2 << first_lane, broadcast(simd.reduce_sum(sum_1)), distances)
    distances = simd.select(4 << first_lane, broadcast(simd.reduce_sum(sum_2)), distances)
    return simd.select(8 << first_lane, broadcast(simd.reduce_sum(sum_3)), distances)


@inline_step
def _select_entering_case(tree: SearchTree, violations: Vector, case_indices: Vector) -> int:
    """Return the lanes' candidate with the most violation per distance to a conflict, or -1.

    Compared with the most violated case, this halves both the pivots and the nodes.
    """
    is_violated, distances = simd.compare_less(violations, broadcast(0.0)), broadcast(1.0)
    if simd.count_lanes(is_violated) > 1:
        valid_indices = simd.maximum(case_indices, broadcast(0.0))
        distances = _compute_four_distances(tree.basis, tree.rows, valid_indices, 0, distances)
        distances = _compute_four_distances(tree.basis, tree.rows, valid_indices, 4, distances)
    case_index = select_most_negative(violations / distances, case_indices)
    return case_index if case_index >= 0 else select_most_negative(violations, case_indices)


@inline_step
def _find_slot(scratch: FloatArray, key: float) -> int:
    for k in range(0, scratch.shape[1], LANE_COUNT):
        is_match = simd.compare_equal(load(scratch, (KEYS, k)), broadcast(key))
        if is_match:
            return k + simd.find_first_lane(is_match)
    return -1


@inline_step
def _get_lane_mask(lane: int) -> int:
    return 1 << lane if 0 <= lane < LANE_COUNT else 0


@inline_step
def _select_leaving_slot(basis: FloatArray, scratch: FloatArray, tolerance: float) -> int:
    """Return an empty slot or else the winner of the ratio test, and update the dual values.

    Return -1 if no multiplier can be a pivot, which is a conflict.
    """
    zero, infinity = broadcast(0.0), broadcast(np.inf)
    largest = largest_empty = zero
    for k in range(0, basis.shape[1], LANE_COUNT):
        magnitudes = simd.absolute(load(scratch, (MULTIPLIERS, k)))
        is_empty = simd.compare_less(load(basis, (BASIC_CASES, k)), zero)
        keys = simd.select(is_empty, magnitudes, zero)
        store(scratch, (KEYS, k), keys)
        largest, largest_empty = (
            simd.maximum(magnitudes, largest),
            simd.maximum(keys, largest_empty),
        )
    min_pivot = broadcast(tolerance * simd.reduce_max(largest))
    if simd.compare_less(min_pivot, largest_empty):
        slot = _find_slot(scratch, simd.reduce_max(largest_empty))
        basis[DUALS, slot] = 1.0 + DUAL_PERTURBATION * slot
        return slot

    smallest = infinity
    for k in range(0, basis.shape[1], LANE_COUNT):
        multipliers = load(scratch, (MULTIPLIERS, k))
        is_eligible = simd.compare_less(min_pivot, multipliers)
        ratios = simd.select(is_eligible, load(basis, (DUALS, k)) / multipliers, infinity)
        store(scratch, (KEYS, k), ratios)
        smallest = simd.minimum(ratios, smallest)
    if not simd.compare_less(smallest, infinity):
        return -1
    ratio = simd.reduce_min(smallest)
    slot = _find_slot(scratch, ratio)
    for k in range(0, basis.shape[1], LANE_COUNT):
        multipliers = load(scratch, (MULTIPLIERS, k))
        duals = simd.multiply_add(multipliers, broadcast(-ratio), load(basis, (DUALS, k)))
        store(basis, (DUALS, k), simd.select(_get_lane_mask(slot - k), broadcast(ratio), duals))
    return slot


@inline_step
def _pivot_basis(basis: FloatArray, scratch: FloatArray, slot: int, violation: float) -> None:
    """Update the inverse, and move the rule so that the entering score rises by `violation`."""
    reciprocal = 1.0 / scratch[MULTIPLIERS, slot]
    for j in range(len(basis) - INVERSE):
        entry = basis[INVERSE + j, slot] * reciprocal
        basis[RULE, j] += entry * violation
        for k in range(0, basis.shape[1], LANE_COUNT):
            multipliers, values = load(scratch, (MULTIPLIERS, k)), load(basis, (INVERSE + j, k))
            values = simd.multiply_add(multipliers, broadcast(-entry), values)
            values = simd.select(_get_lane_mask(slot - k), broadcast(entry), values)
            store(basis, (INVERSE + j, k), values)


@inline_step
def select_sample_slot(state: SearchState) -> int:
    """Count a visited rule, and return its slot by reservoir sampling, or -1 to discard it."""
    slot = count = state.sample_count
    if count >= MAX_SAMPLE_COUNT:
        slot = ((count * _HASH_MULTIPLIER) & 0xFFFFFFFF) * count >> 32
    state.sample_count += 1
    return slot if slot < MAX_SAMPLE_COUNT else -1


@inline_step
def run_simplex(tree: SearchTree, samples: FloatArray, active_count: int, tolerance: float) -> int:
    """Pivot until the rule satisfies the fixed cases and `active_count` active ones.

    Return the outcome. Fixed cases enter first, so that a conflict contains few free cases.
    """
    state, basis = tree.state[0], tree.basis
    dimension, fixed_count = len(basis) - INVERSE, state.fixed_count
    pivot_work = 55 + (fixed_count + active_count // 2) * (dimension + 2) // 32
    pivot_work += dimension * dimension * (3 if dimension > _MAX_CACHED_DIMENSION else 1) // 2
    while state.work < state.pause_work:
        state.work += pivot_work
        violations, case_indices = price_entries(
            tree.fixed_table, fixed_count, fixed_count, THRESHOLD, basis, dimension
        )
        case_index = select_most_negative(violations, case_indices)
        if case_index < 0 and active_count > 0:
            sample_slot = select_sample_slot(state)
            if sample_slot >= 0:
                _copy_row(basis, RULE, samples, sample_slot)
            preferred_count = state.likely_error_count
            violations, case_indices = price_entries(
                tree.active_table, preferred_count, active_count, THRESHOLD, basis, dimension
            )
            case_index = _select_entering_case(tree, violations, case_indices)
        if case_index < 0:
            return FEASIBLE
        state.entering_case = case_index
        case = tree.cases[case_index]
        sign, margin = get_constraint(case)
        score = _compute_multipliers(basis, tree.rows, case_index, sign, tree.scratch)
        if state.refactorizes:
            zero_cancelled_multipliers(basis, tree.rows, case_index, tree.scratch)
        slot = _select_leaving_slot(basis, tree.scratch, 0.0 if state.refactorizes else tolerance)
        if slot < 0:
            return CONFLICT
        _pivot_basis(basis, tree.scratch, slot, margin - score)
        basis[BASIC_CASES, slot] = case_index
        if case.is_extreme and dimension <= _MAX_EAGER_REFACTORIZATION_DIMENSION:
            state.refactorizes = True
        if state.refactorizes:
            state.work += 150 + dimension**3
            if not refactorize_basis(tree):
                return NUMERICAL_FAILURE
        state.pivot_count += 1
        if state.pivot_count > _BASE_PIVOT_LIMIT + _PIVOT_LIMIT_PER_DIMENSION * dimension:
            return NUMERICAL_FAILURE
    return PAUSED
