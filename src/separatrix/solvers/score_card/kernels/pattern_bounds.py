"""Upper bounds on the gain of any card on a support, for 16 supports at once.

`table[pattern, lane]` is the gain of each pattern of the lane's support. A card's gain is the sum
over the patterns that it classifies as positive.
"""

import numpy as np

from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.score_card.kernels.pattern_counts import BLOCK_SIZE
from separatrix.solvers.simd import (
    broadcast_float32,
    compare_less,
    load,
    maximum,
    store,
)


@inline_step
def fill_table(prefix: np.ndarray, block: int, table: np.ndarray, required_gain: float) -> int:
    """Return the mask of the lanes that reach `required_gain` if any pattern may be positive."""
    zero = gain = broadcast_float32(0.0)
    for pattern in range(prefix.shape[1]):
        with_item = load(prefix, (block, pattern, 0))
        without_item = broadcast_float32(prefix[0, pattern, BLOCK_SIZE - 1]) - with_item
        store(table, (2 * pattern, 0), without_item)
        store(table, (2 * pattern + 1, 0), with_item)
        gain = gain + (maximum(with_item, zero) + maximum(without_item, zero))
    return ~compare_less(gain, broadcast_float32(required_gain))


@step
def filter_by_monotonicity(
    table: np.ndarray, mask: int, required_gain: float, sign_masks: np.ndarray
) -> int:
    """Return the lanes of `mask` that reach `required_gain` when any one item has a fixed sign.

    With positive points, a pattern without the item is positive only if the same pattern with the
    item is. `sign_masks[position]` receives the lanes that allow negative and positive points.
    """
    zero, required = broadcast_float32(0.0), broadcast_float32(required_gain)
    size = len(sign_masks)
    for position in range(size):
        bit = 1 << (size - 1 - position)
        negative_gain = positive_gain = zero
        for index in range(len(table) // 2):
            pattern = index + (index & -bit)
            without_item, with_item = load(table, (pattern, 0)), load(table, (pattern + bit, 0))
            both_or_neither = maximum(without_item + with_item, zero)
            negative_gain = negative_gain + maximum(both_or_neither, without_item)
            positive_gain = positive_gain + maximum(both_or_neither, with_item)
        sign_masks[position, 0] = ~compare_less(negative_gain, required)
        sign_masks[position, 1] = ~compare_less(positive_gain, required)
        mask &= sign_masks[position, 0] | sign_masks[position, 1]
        if mask == 0:
            break
    return mask
