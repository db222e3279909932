"""Pricing tables: cases stored transposed in blocks, so that one pass finds the most violated."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.state import (
    BLOCK_SIZE,
    CASE_INDEX,
    COORDINATES,
    RULE,
    SEED_KEY,
    THRESHOLD,
)
from separatrix.solvers.jit import inline_step
from separatrix.solvers.simd import LANE_COUNT, Vector, broadcast, load, store

# Any positive score is correct, so a case is violated only below this fraction of its margin.
MARGIN_FRACTION = 1e-3
# A case whose margin is 0 is violated below this score, which rounding does not reach.
_ZERO_MARGIN_THRESHOLD = -1e-9


@inline_step
def append_entry(
    table: FloatArray, slot: int, rows: FloatArray, case_index: int, scale: float, margin: float
) -> None:
    """Write a case to the first free `slot`.

    The magnitude of `scale` is the case's priority; a negative `scale` requires it to be an error.
    """
    block, lane = slot // BLOCK_SIZE, slot % BLOCK_SIZE
    if lane == 0:
        for start in (0, LANE_COUNT):
            store(table, (block, THRESHOLD, start), broadcast(np.inf))
            store(table, (block, SEED_KEY, start), broadcast(np.inf))
    threshold = MARGIN_FRACTION * margin if margin else _ZERO_MARGIN_THRESHOLD
    table[block, THRESHOLD, lane] = -abs(scale) * threshold
    table[block, CASE_INDEX, lane] = case_index
    for j in range(table.shape[1] - COORDINATES):
        table[block, COORDINATES + j, lane] = scale * rows[case_index, j]


@inline_step
def clear_entry(table: FloatArray, slot: int) -> None:
    table[slot // BLOCK_SIZE, THRESHOLD, slot % BLOCK_SIZE] = np.inf
    table[slot // BLOCK_SIZE, SEED_KEY, slot % BLOCK_SIZE] = np.inf


@inline_step
def move_entry(table: FloatArray, source_slot: int, target_slot: int) -> int:
    """Move a case between slots, and return its index."""
    block, lane = target_slot // BLOCK_SIZE, target_slot % BLOCK_SIZE
    for row in range(table.shape[1]):
        table[block, row, lane] = table[source_slot // BLOCK_SIZE, row, source_slot % BLOCK_SIZE]
    clear_entry(table, source_slot)
    return int(table[block, CASE_INDEX, lane])


@inline_step
def price_entries(
    table: FloatArray,
    preferred_count: int,
    entry_count: int,
    key_row: int,
    basis: FloatArray,
    dimension: int,
) -> tuple[Vector, Vector]:
    """Return each lane's most negative value of key plus score, and its case index.

    The score has `dimension` terms, so 0 ranks by `key_row` alone. The entries after the first
    `preferred_count` are priced only if none of those is negative.
    """
    minima, case_indices = broadcast(0.0), broadcast(-1.0)
    for block in range((entry_count + BLOCK_SIZE - 1) // BLOCK_SIZE):
        if block * BLOCK_SIZE >= preferred_count and simd.compare_less(minima, broadcast(0.0)):
            break
        low, high = load(table, (block, key_row, 0)), load(table, (block, key_row, LANE_COUNT))
        for j in range(dimension):
            coefficient, row = broadcast(basis[RULE, j]), COORDINATES + j
            low = simd.multiply_add(load(table, (block, row, 0)), coefficient, low)
            high = simd.multiply_add(load(table, (block, row, LANE_COUNT)), coefficient, high)
        indices = load(table, (block, CASE_INDEX, 0))
        case_indices = simd.select(simd.compare_less(low, minima), indices, case_indices)
        minima = simd.minimum(low, minima)
        indices = load(table, (block, CASE_INDEX, LANE_COUNT))
        case_indices = simd.select(simd.compare_less(high, minima), indices, case_indices)
        minima = simd.minimum(high, minima)
    return minima, case_indices


@inline_step
def select_most_negative(values: Vector, case_indices: Vector) -> int:
    """Return the case index in the lane with the most negative value, or -1 if there is none."""
    if simd.compare_less(values, broadcast(0.0)) == 0:
        return -1
    is_minimum = simd.compare_equal(values, broadcast(simd.reduce_min(values)))
    return int(simd.extract_lane(case_indices, simd.find_first_lane(is_minimum)))
