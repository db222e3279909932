"""The gain in each pattern of a support of 0/1 items, for 16 choices of its last item at once.

A row's gain is what classifying it as positive saves over classifying it as negative. Gains are
integers that sum to less than 2 ** 24, so float32 arithmetic on them is exact. A pattern is the
items' values read as a binary number, with the first item as the highest bit.

The items lie in blocks of `BLOCK_SIZE` lanes. Block 0 holds the last items, followed by a constant
1 whose gains are the patterns' totals, so a scan of the items from i on wastes few lanes.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import IntArray
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import (
    FLOAT32_LANE_COUNT,
    broadcast_float32,
    load,
    multiply_add,
    store,
)

BLOCK_SIZE = FLOAT32_LANE_COUNT
# What an item's list of changed rows is relative to.
PREVIOUS_ITEM, ALL_ZEROS, ALL_ONES = range(3)


class Conditions(NamedTuple):
    """The 0/1 items on the distinct rows.

    Attributes
    ----------
    values : uint8 array of shape (item_count, row_count)
    blocks : float32 array of shape (block_count, row_count, BLOCK_SIZE)
    bases, change_starts, changed_rows, changes : arrays
        Item i differs from `bases[i]` in `changed_rows[change_starts[i] : change_starts[i + 1]]`,
        by the +1 or -1 in `changes`. Neighboring cuts of a variable differ in few rows.
    """

    values: np.ndarray
    blocks: np.ndarray
    bases: IntArray
    change_starts: IntArray
    changed_rows: np.ndarray
    changes: np.ndarray


class PatternGains(NamedTuple):
    """`[block, pattern, lane]`: the summed gain of the rows with the pattern and the lane's item.

    Attributes
    ----------
    prefix, parent : float32 arrays
        For the patterns of `support[:-1]` and of `support[:-2]`.
    row_patterns : int32 array of shape (row_count,)
        Each row's pattern of `support[:-1]` when the gains were last counted in full.
    """

    prefix: np.ndarray
    parent: np.ndarray
    row_patterns: np.ndarray


@inline_step
def count_blocks(support: IntArray, conditions: Conditions) -> int:
    """Return the number of blocks that hold the items from `support[-1]` on."""
    return (len(conditions.values) - support[len(support) - 1]) // BLOCK_SIZE + 1


@step
def compute_row_patterns(
    support: IntArray, length: int, values: np.ndarray, patterns: np.ndarray
) -> None:
    """Set each row's pattern of `support[:length]`."""
    for row in range(len(patterns)):
        patterns[row] = 0
    for position in range(length):
        item_values = values[support[position]]
        for row in range(len(patterns)):
            patterns[row] = 2 * patterns[row] + item_values[row]


@inline_step
def _add_row(prefix: np.ndarray, pattern: int, gain: float, rows: np.ndarray, row: int) -> None:
    total = multiply_add(broadcast_float32(gain), load(rows, (row, 0)), load(prefix, (pattern, 0)))
    store(prefix, (pattern, 0), total)


@step
def count_gains(
    support: IntArray, conditions: Conditions, row_gains: np.ndarray, gains: PatternGains
) -> int:
    """Fill `gains` for the items from `support[-1]` on, and return the work."""
    patterns, block_count = gains.row_patterns, count_blocks(support, conditions)
    compute_row_patterns(support, len(support) - 1, conditions.values, patterns)
    for block in range(block_count):
        prefix, parent, rows = gains.prefix[block], gains.parent[block], conditions.blocks[block]
        for pattern in range(len(prefix)):
            store(prefix, (pattern, 0), broadcast_float32(0.0))
        for row in range(len(rows)):
            _add_row(prefix, patterns[row], row_gains[row], rows, row)
        for pattern in range(len(parent)):
            total = load(prefix, (2 * pattern, 0)) + load(prefix, (2 * pattern + 1, 0))
            store(parent, (pattern, 0), total)
    return (len(patterns) + gains.prefix.shape[1]) * (1 + 2 * block_count)


@step
def update_gains(
    support: IntArray, conditions: Conditions, row_gains: np.ndarray, gains: PatternGains
) -> int:
    """Update `gains.prefix` after `support[-2]` has increased by 1, and return the work."""
    item, block_count = support[len(support) - 2], count_blocks(support, conditions)
    start, stop = conditions.change_starts[item], conditions.change_starts[item + 1]
    patterns, changed_rows, changes = (
        gains.row_patterns,
        conditions.changed_rows,
        conditions.changes,
    )
    for block in range(block_count):
        prefix, parent, rows = gains.prefix[block], gains.parent[block], conditions.blocks[block]
        if conditions.bases[item] != PREVIOUS_ITEM:
            base_value = broadcast_float32(conditions.bases[item] == ALL_ONES)
            for pattern in range(len(parent)):
                store(prefix, (2 * pattern + 1, 0), base_value * load(parent, (pattern, 0)))
        for index in range(start, stop):
            row = changed_rows[index]
            _add_row(prefix, patterns[row] | 1, changes[index] * row_gains[row], rows, row)
        for pattern in range(len(parent)):
            remainder = load(parent, (pattern, 0)) - load(prefix, (2 * pattern + 1, 0))
            store(prefix, (2 * pattern, 0), remainder)
    return 2 * (stop - start + gains.parent.shape[1]) * block_count
