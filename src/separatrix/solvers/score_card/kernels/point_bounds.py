"""Bounds on the cards of one support of 0/1 items, when some items have their points.

With the first d items assigned, the patterns fall into groups by the values of the other items.
Giving each group its own best threshold bounds the gain of every completion. Row
`group_count + group` of `sums` holds the group's gain at each threshold t >= 0, in column
`origin + t`; the columns before repeat t = 0. Negative points count as positive points for the
negated item, so that no total is negative.
"""

from math import inf

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.score_card.kernels.pattern_counts import BLOCK_SIZE
from separatrix.solvers.simd import (
    broadcast_float32,
    compare_less,
    load,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    select,
    store,
)


@inline_step
def _pad_row(sums: np.ndarray, row: int, origin: int, value: float) -> None:
    for column in range(0, origin, BLOCK_SIZE):
        store(sums, (row, column), broadcast_float32(value))


@inline_step
def _start_row(sums: np.ndarray, row: int, origin: int, value: float) -> None:
    _pad_row(sums, row, origin, value)
    sums[row, origin] = value


@step
def initialize_sums(table: np.ndarray, lane: int, sums: np.ndarray, origin: int) -> None:
    """Start with no item assigned, when each pattern is a group whose total is 0."""
    for pattern in range(len(table)):
        _start_row(sums, len(table) + pattern, origin, table[pattern, lane])


@step
def assign_points(
    sums: np.ndarray, origin: int, group_count: int, points: int, max_total: int
) -> float:
    """Merge `2 * group_count` groups by giving the next item `points`, and return the bound."""
    unshifted = (3 if points < 0 else 2) * group_count
    shifted = 5 * group_count - unshifted
    bound = 0.0
    for group in range(group_count):
        best = broadcast_float32(0.0)
        for column in range(origin, origin + max_total + 1, BLOCK_SIZE):
            gains = load(sums, (unshifted + group, column))
            gains = gains + load(sums, (shifted + group, column - abs(points)))
            store(sums, (group_count + group, column), gains)
            best = maximum(best, gains)
        _pad_row(sums, group_count + group, origin, sums[group_count + group, origin])
        bound += reduce_max(best)
    return bound


@step
def initialize_class_sums(weights: FloatArray, class_sums: np.ndarray, origin: int) -> None:
    """As `initialize_sums`, for the weight of each class in place of the gain."""
    pattern_count = weights.shape[1]
    for class_index in range(2):
        sums = class_sums[class_index]
        for pattern in range(pattern_count):
            _start_row(sums, pattern_count + pattern, origin, weights[class_index, pattern])


@step
def can_meet_limits(
    class_sums: np.ndarray,
    origin: int,
    group_count: int,
    max_total: int,
    costs: FloatArray,
    limits: tuple[float, float],
) -> bool:
    """Return whether the groups' thresholds might keep both classes' errors within `limits`.

    This bound is tighter than the gain under an allowance, because no group may take a threshold
    that alone exceeds a limit. With one group it is exact.
    """
    negative_cost, positive_cost = broadcast_float32(costs[0]), broadcast_float32(costs[1])
    max_negative, max_positive = broadcast_float32(limits[0]), broadcast_float32(limits[1])
    infinity, remaining_cost = broadcast_float32(inf), costs[0] * limits[0] + costs[1] * limits[1]
    for row in range(group_count, 2 * group_count):
        best, positive_weight = infinity, broadcast_float32(class_sums[1, row, origin])
        for column in range(origin, origin + max_total + 2, BLOCK_SIZE):
            negative = load(class_sums, (0, row, column))
            positive = positive_weight - load(class_sums, (1, row, column))
            exceeds = compare_less(max_negative, negative) | compare_less(max_positive, positive)
            cost = negative_cost * negative + positive_cost * positive
            best = minimum(best, select(exceeds, infinity, cost))
        remaining_cost -= reduce_min(best)
    return remaining_cost >= 0.0
