"""Finds conflicts of low price, by a dual simplex on a full float32 tableau.

A full tableau lets every pivot rank all cases by their distance to a conflict, where
`dual_simplex` can afford that for eight. Its results are only proposals for `tableau_check`.
"""

import numpy as np

from separatrix.arrays import Float32Array
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.dual_simplex import DUAL_PERTURBATION, select_sample_slot
from separatrix.solvers.exact.kernels.fractional_packing import get_price
from separatrix.solvers.exact.kernels.fractional_state import (
    BASE_BASIS,
    BASE_DUAL,
    BASE_WEIGHT,
    BUCKET_COUNT,
    COLUMN_PRICE,
    COLUMN_PRIORITY,
    CURRENT_BASIS,
    SLOT_DUAL,
    SLOT_MULTIPLIER,
    SLOT_WEIGHT,
    Packing,
    Tableau,
)
from separatrix.solvers.exact.kernels.pricing import MARGIN_FRACTION
from separatrix.solvers.exact.kernels.state import SearchState, SearchTree
from separatrix.solvers.exact.kernels.tableau_check import ZERO_TOLERANCE
from separatrix.solvers.exact.kernels.tableau_columns import FIXED_PRICE
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import (
    FLOAT32_LANE_COUNT,
    Vector,
    broadcast_float32,
    load,
    store,
)

_WIDTH = FLOAT32_LANE_COUNT
# The weight of a filled slot's magnitude in the distance to a conflict, (1 + f) / 2, where f is the
# weight of a negative multiplier beside a positive one. An empty slot has weight 1.
_FILLED_WEIGHT = 0.525
# An entering case's price must be below slope * (1 - the seed's price) - offset. Each case that
# enters lowers that limit by decay * its own price.
_PRICE_LIMIT_SLOPE, _PRICE_LIMIT_OFFSET, _PRICE_LIMIT_DECAY = 0.85, 0.04, 0.55
# A run uses a sample of the free cases' blocks: this fraction, but at least a few per dimension.
_BLOCK_FRACTION, _BASE_BLOCK_COUNT, _BLOCKS_PER_DIMENSION = 0.15, 3, 1.1
# The rules of a run's first pivots, this many per dimension, are too poor to be sampled.
_FIRST_SAMPLED_PIVOT = 0.7
_GOLDEN_RATIO = 0.6180339887498949
# A run takes one or two pivots per dimension, so one that exceeds this limit is cycling.
_BASE_PIVOT_LIMIT, _PIVOT_LIMIT_PER_DIMENSION = 20, 6
# The low bits of a key that hold its column or its slot. A key up to `_MIN_KEY` is zero.
_COLUMN_MASK, _SLOT_MASK, _MIN_KEY = 2**15 - 1, 2**6 - 1, np.float32(1e-30)
# With this added to its distance, a column that is not violated has a merit below `_MIN_KEY`.
_MIN_DISTANCE = 1e-6


@inline_step
def _compute_merits(
    tableau: Tableau, start: int, scores: Vector, distances: Vector, max_price: float
) -> Vector:
    """Return each column's priority times violation per distance, with its index attached."""
    violations = broadcast_float32(MARGIN_FRACTION) - scores
    priorities = load(tableau.column_values, (COLUMN_PRIORITY, start))
    merits = simd.divide_roughly(violations * priorities, distances)
    prices = load(tableau.column_values, (COLUMN_PRICE, start))
    is_affordable = simd.compare_less(prices, broadcast_float32(max_price))
    merits = simd.select(is_affordable, merits, broadcast_float32(0.0))
    return simd.attach_indices(merits, start, _COLUMN_MASK)


@inline_step
def _pivot_and_price(
    source: Float32Array,
    target: Float32Array,
    tableau: Tableau,
    slot: int,
    pivot: np.float32,
    score_change: np.float32,
    max_price: float,
) -> int:
    """Write the pivoted tableau, and return the column to enter next, or -1 if none is violated.

    A column's distance to a conflict sums its positive multipliers, a fraction of its negative
    ones, and the magnitudes in empty slots. As the multipliers of the filled slots sum to the
    score, that is a weighted sum of magnitudes plus a multiple of the score. Two blocks, a and b,
    are interleaved to hide the latency of multiply-add; they may be the same block.
    """
    slot_values, dimension = tableau.slot_values, len(tableau.base_inverse)
    row_factor = broadcast_float32(-1.0) / broadcast_float32(pivot)
    best_merits, block_count = broadcast_float32(_MIN_KEY), tableau.state[0].active_block_count
    for position in range(0, block_count, 2):
        a = tableau.active_starts[position]
        b = tableau.active_starts[min(position + 1, block_count - 1)]
        row_a, row_b = load(source, (slot, a)) * row_factor, load(source, (slot, b)) * row_factor
        change = broadcast_float32(-score_change)
        scores_a = simd.multiply_add(row_a, change, load(source, (dimension, a)))
        scores_b = simd.multiply_add(row_b, change, load(source, (dimension, b)))
        store(target, (dimension, a), scores_a)
        store(target, (dimension, b), scores_b)
        weight, floor = broadcast_float32(1.0 - _FILLED_WEIGHT), broadcast_float32(_MIN_DISTANCE)
        distances_a = simd.multiply_add(scores_a, weight, floor)
        distances_b = simd.multiply_add(scores_b, weight, floor)
        for k in range(dimension):
            multiplier = broadcast_float32(slot_values[SLOT_MULTIPLIER, k])
            values_a = simd.multiply_add(row_a, multiplier, load(source, (k, a)))
            values_b = simd.multiply_add(row_b, multiplier, load(source, (k, b)))
            store(target, (k, a), values_a)
            store(target, (k, b), values_b)
            weight = broadcast_float32(slot_values[SLOT_WEIGHT, k])
            distances_a = simd.multiply_add(simd.absolute(values_a), weight, distances_a)
            distances_b = simd.multiply_add(simd.absolute(values_b), weight, distances_b)
        merits = _compute_merits(tableau, a, load(target, (dimension, a)), distances_a, max_price)
        best_merits = simd.maximum(merits, best_merits)
        merits = _compute_merits(tableau, b, load(target, (dimension, b)), distances_b, max_price)
        best_merits = simd.maximum(merits, best_merits)
    best_merit = simd.reduce_max(best_merits)
    return simd.read_index(best_merit, _COLUMN_MASK) if best_merit > _MIN_KEY else -1


@inline_step
def _select_leaving_slot(tableau: Tableau, total_magnitude: np.float32) -> int:
    """As in `dual_simplex`: an empty slot, else the ratio test's, else -1 for a conflict."""
    values, zero = tableau.slot_values, broadcast_float32(0.0)
    min_pivot = broadcast_float32(total_magnitude) * broadcast_float32(ZERO_TOLERANCE / 2)
    best_keys = broadcast_float32(_MIN_KEY)
    for k in range(0, values.shape[1], _WIDTH):
        multipliers = load(values, (SLOT_MULTIPLIER, k))
        # An empty slot has weight 1, and a key above that of any filled slot.
        is_empty = simd.compare_equal(load(values, (SLOT_WEIGHT, k)), broadcast_float32(1.0))
        pivots = simd.select(is_empty, simd.absolute(multipliers), multipliers)
        duals = simd.maximum(load(values, (SLOT_DUAL, k)), broadcast_float32(1e-9))
        keys = pivots / simd.select(is_empty, broadcast_float32(1e-20), duals)
        keys = simd.select(simd.compare_less(min_pivot, pivots), keys, zero)
        best_keys = simd.maximum(simd.attach_indices(keys, k, _SLOT_MASK), best_keys)
    best_key = simd.reduce_max(best_keys)
    if not best_key > _MIN_KEY:
        return -1
    slot = simd.read_index(best_key, _SLOT_MASK)
    is_empty_slot = tableau.basic_cases[CURRENT_BASIS, slot] < 0
    ratio = np.float32(0.0) if is_empty_slot else np.float32(1.0) / best_key
    for k in range(0, values.shape[1], _WIDTH):
        multipliers, duals = load(values, (SLOT_MULTIPLIER, k)), load(values, (SLOT_DUAL, k))
        duals = simd.multiply_add(multipliers, broadcast_float32(-ratio), duals)
        store(values, (SLOT_DUAL, k), duals)
    values[SLOT_DUAL, slot] = 1.0 + DUAL_PERTURBATION * slot if is_empty_slot else ratio
    return slot


@step
def _sample_blocks(tableau: Tableau, column_count: int, sample_size: float) -> None:
    """Activate the fixed blocks, and about `sample_size` evenly spaced ones of the others."""
    state, stop = tableau.state[0], (column_count + _WIDTH - 1) // _WIDTH
    count = state.fixed_block_count
    for block in range(count):
        tableau.active_starts[block] = block * _WIDTH
    state.sampling_phase += _GOLDEN_RATIO - (state.sampling_phase + _GOLDEN_RATIO >= 1)
    stride = max((stop - count) / sample_size, 1.0)
    position = count + (state.sampling_phase * stride if stride > 1 else 0.0)
    while position < stop:
        tableau.active_starts[count] = int(position) * _WIDTH
        count, position = count + 1, position + stride
    state.active_block_count = count


@inline_step
def _copy_inverse(source: Float32Array, target: Float32Array) -> None:
    for k in range(len(source)):
        for start in range(0, len(source), _WIDTH):
            store(target, (k, start), load(source, (k, start)))


@inline_step
def _sample_rule(state: SearchState, tableau: Tableau, values: Float32Array) -> None:
    """The current rule's coefficients are the scores of the identity columns."""
    slot, dimension = select_sample_slot(state), len(tableau.base_inverse)
    for j in range(dimension if slot >= 0 else 0):
        tableau.samples[slot, j] = values[dimension, j]


@step
def _run_simplex(
    state: SearchState, tableau: Tableau, target: Float32Array, column: int, max_price: float
) -> int:
    """Pivot the active blocks of the base tableau into `target`.

    `column` enters first, unless it is -1, and then only columns priced below `max_price`. Return
    the case that forms a conflict with the basic cases, or -1.
    """
    source, values, dimension = tableau.base, tableau.slot_values, len(tableau.base_inverse)
    for pivot_count in range(_BASE_PIVOT_LIMIT + _PIVOT_LIMIT_PER_DIMENSION * dimension):
        state.work += 50 + tableau.state[0].active_block_count * (dimension + 4)
        # With these values the pivot only copies and prices.
        slot, pivot, score_change = 0, np.float32(np.inf), np.float32(0.0)
        if column >= 0:
            total_magnitude = np.float32(0.0)
            for k in range(dimension):
                values[SLOT_MULTIPLIER, k] = source[k, column]
                total_magnitude += abs(source[k, column])
            slot = _select_leaving_slot(tableau, total_magnitude)
            if slot < 0:
                if pivot_count == 0:
                    _copy_inverse(source, target)
                return tableau.column_cases[column]
            pivot = values[SLOT_MULTIPLIER, slot]
            score_change = np.float32(1.0) - source[dimension, column]
            # With this multiplier, the update of the other rows also scales the pivot row.
            values[SLOT_MULTIPLIER, slot] -= 1.0
            values[SLOT_WEIGHT, slot] = _FILLED_WEIGHT
            tableau.basic_cases[CURRENT_BASIS, slot] = tableau.column_cases[column]
        column = _pivot_and_price(source, target, tableau, slot, pivot, score_change, max_price)
        source = target
        if column < 0:
            break
        price = tableau.column_values[COLUMN_PRICE, column]
        if price > FIXED_PRICE:
            max_price -= _PRICE_LIMIT_DECAY * price
            if pivot_count >= _FIRST_SAMPLED_PIVOT * dimension:
                _sample_rule(state, tableau, source)
    return -1


@step
def solve_fixed_cases(state: SearchState, tableau: Tableau) -> int:
    """Make the base tableau satisfy the fixed cases. Return as `_run_simplex` does."""
    values, dimension = tableau.slot_values, len(tableau.base_inverse)
    for k in range(dimension):
        values[SLOT_MULTIPLIER, k] = 0.0
    _sample_blocks(tableau, tableau.bucket_stops[BUCKET_COUNT - 1], np.inf)
    case_index = _run_simplex(state, tableau, tableau.base, -1, FIXED_PRICE / 2)
    for k in range(dimension):
        tableau.basic_cases[BASE_BASIS, k] = tableau.basic_cases[CURRENT_BASIS, k]
        values[BASE_DUAL, k], values[BASE_WEIGHT, k] = values[SLOT_DUAL, k], values[SLOT_WEIGHT, k]
        for j in range(dimension):
            tableau.base_inverse[j, k] = tableau.base[k, j]
    return case_index


@step
def _write_seed_column(tree: SearchTree, tableau: Tableau, seed: int) -> float:
    """Restore the base tableau's basis, give `seed` a fixed case's column, and return its score."""
    values, dimension = tableau.slot_values, len(tableau.base_inverse)
    for k in range(0, values.shape[1], _WIDTH):
        multipliers = broadcast_float32(0.0)
        for j in range(dimension):
            coordinate = broadcast_float32(tree.rows[seed, j])
            multipliers = simd.multiply_add(
                coordinate, load(tableau.base_inverse, (j, k)), multipliers
            )
        store(values, (SLOT_MULTIPLIER, k), multipliers)
        store(values, (SLOT_DUAL, k), load(values, (BASE_DUAL, k)))
        store(values, (SLOT_WEIGHT, k), load(values, (BASE_WEIGHT, k)))
    score = 0.0
    for k in range(dimension):
        tableau.basic_cases[CURRENT_BASIS, k] = tableau.basic_cases[BASE_BASIS, k]
        tableau.base[k, dimension] = values[SLOT_MULTIPLIER, k]
        score += values[SLOT_MULTIPLIER, k] * (tableau.basic_cases[BASE_BASIS, k] >= 0)
    tableau.base[dimension, dimension], tableau.column_cases[dimension] = score, seed
    tableau.column_values[COLUMN_PRICE, dimension] = FIXED_PRICE
    return score


@step
def find_seeded_conflict(tree: SearchTree, packing: Packing, tableau: Tableau, seed: int) -> int:
    """Treat `seed` as a fixed case, and return as `_run_simplex` does."""
    state, dimension = tree.state[0], len(tableau.base_inverse)
    is_violated = _write_seed_column(tree, tableau, seed) < MARGIN_FRACTION
    remaining_price = 1.0 - min(get_price(packing, seed), 1.0)
    max_price = _PRICE_LIMIT_SLOPE * remaining_price - _PRICE_LIMIT_OFFSET
    column_count = tableau.bucket_stops[int(max_price * BUCKET_COUNT)] if max_price > 0 else 0
    sample_size = max(
        _BLOCK_FRACTION * column_count / _WIDTH,
        _BASE_BLOCK_COUNT + _BLOCKS_PER_DIMENSION * dimension,
    )
    _sample_blocks(tableau, column_count, sample_size)
    state.work += 10 * dimension
    return _run_simplex(
        state, tableau, tableau.current, dimension if is_violated else -1, max_price
    )
