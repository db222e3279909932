"""The arrays and records of the fractional conflict packing."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from separatrix.arrays import Float32Array, FloatArray, IntArray
from separatrix.solvers.aligned_arrays import allocate_aligned, pad_to_lanes
from separatrix.solvers.records import Record, RecordArray, define_record
from separatrix.solvers.simd import FLOAT32_LANE_COUNT

# Rows of `Packing.case_values`. A case's price is max(0, its raw price).
RAW_PRICE, PRICE_CENTER, PRICE_STEP, ERROR_PROBABILITY, USE_COUNT, DEGREE = range(6)
# Rows of `Tableau.column_values`.
COLUMN_PRIORITY, COLUMN_PRICE = range(2)
# Rows of `Tableau.slot_values`. The BASE rows keep the duals and weights of the base tableau.
SLOT_DUAL, SLOT_WEIGHT, BASE_DUAL, BASE_WEIGHT, SLOT_MULTIPLIER, SLOT_KEY = range(6)
# Rows of `Tableau.basic_cases`.
CURRENT_BASIS, BASE_BASIS = range(2)

# Case indices are stored in 16 bits. A pivot on a longer table would also cost too much.
MAX_FRACTIONAL_POINT_COUNT = 30_000
# In more dimensions a run takes hundreds of pivots, and float32 drifts too far to be refined.
MAX_FRACTIONAL_DIMENSION = 64
# The buckets of the counting sorts by price and by error probability, both in [0, 1].
BUCKET_COUNT = 32
# A node's pool seldom exceeds two conflicts per case; further conflicts are discarded.
_CONFLICTS_PER_CASE = 8
# The saved pools and prices each take at most 32 MB. Beyond that, nodes inherit less.
_MAX_SAVED_MEMBER_COUNT, _MAX_SAVED_PRICE_COUNT = 2**24, 2**22

# Widens a 16-bit index, so that Numba compiles each step for one integer type.
as_index = cast(Callable[[Any], int], np.int64)


@define_record
class PackingState(Record):
    conflict_count: int
    free_count: int
    round_index: int
    seed_index: int
    node_id: int
    estimated_gain: float  # the rise of the bound that the round's new conflicts promise
    hash_salt: int  # changes whenever the pool is loaded, which empties `Packing.hashes`
    failure_excess: int  # the round's conflicts that failed verification, minus those that passed
    has_new_errors: bool  # whether this round has implied a case to be an error
    share_scale: float  # an integer share is a share times this power of two
    records_proof: bool  # log the conflicts, return after each node, and fix no case by its slack
    logged_count: int
    infeasible_id: int  # the conflict that showed the last node infeasible, or -1


@define_record
class TableauState(Record):
    fixed_block_count: int  # the leading blocks, which hold every column but those of free cases
    active_block_count: int
    sampling_phase: float


class Packing(NamedTuple):
    """The current node's pool of conflicts, with their shares and the cases' prices."""

    state: RecordArray[PackingState]
    members: NDArray[np.uint16]  # per conflict, the number of its free cases and then their indices
    shares: FloatArray
    share_steps: FloatArray
    integer_shares: IntArray
    case_values: FloatArray
    slacks: IntArray  # each case's weight minus its load, in integer shares
    free_cases: NDArray[np.uint16]
    seeds: IntArray
    failed_node_ids: IntArray  # per case, the node in which its last run as a seed was useless
    hashes: IntArray
    bucket_starts: IntArray
    conflict_ids: IntArray  # rows of `conflict_log`
    implying_ids: IntArray  # per case, the conflict that implied it to be an error
    conflict_log: NDArray[np.int16]  # the size, then each case's index + 1, negated for an error


class PackingStack(NamedTuple):
    """The packings of the node's ancestors, one per `SearchState.error_depth`."""

    members: NDArray[np.uint16]
    shares: Float32Array
    conflict_ids: NDArray[np.int32]
    starts: IntArray  # depth k owns the conflicts from starts[k] to starts[k + 1]
    prices: Float32Array
    error_probabilities: Float32Array


class Tableau(NamedTuple):
    """A full simplex tableau in float32, whose columns are processed in blocks of one vector.

    Row k holds each column's multiplier of slot k, and the last row its score. The columns are the
    identity, which yields the basis inverse, then the seed, the fixed cases, and the free cases.
    """

    state: RecordArray[TableauState]
    base: Float32Array  # satisfies the fixed cases; each seed's run starts from it
    current: Float32Array
    base_inverse: Float32Array  # transposed
    column_values: Float32Array
    slot_values: Float32Array
    column_cases: IntArray
    case_columns: IntArray  # 0 for a case that has no column
    basic_cases: IntArray  # [current or base, slot]; -1 in an empty slot
    active_starts: IntArray  # the first columns of the blocks that the current run pivots
    bucket_stops: IntArray  # the end of the free cases' columns in each bucket of prices
    samples: FloatArray  # the same array as `NodeWorkspace.samples`
    refinement: FloatArray  # the multipliers and the residual of a conflict


def allocate_fractional_search(
    point_count: int, dimension: int, samples: FloatArray, log_size: int = 0
) -> tuple[Packing, PackingStack, Tableau]:
    # A row has the size, up to d + 1 members, and one spare entry for branch-free appends.
    case_count, row_length = point_count + 1, dimension + 3
    pool_size = _CONFLICTS_PER_CASE * case_count
    packing = Packing(
        PackingState.allocate(),
        np.empty((pool_size, row_length), np.uint16),
        np.empty(pool_size),
        np.empty(pool_size),
        np.empty(pool_size, np.int64),
        np.zeros((DEGREE + 1, case_count)),
        np.zeros(case_count, np.int64),
        np.empty(case_count, np.uint16),
        np.empty(case_count, np.int64),
        np.zeros(case_count, np.int64),
        np.zeros(1 << pool_size.bit_length(), np.int64),
        np.empty(max(BUCKET_COUNT, row_length) + 1, np.int64),
        np.empty(pool_size, np.int64),
        np.empty(case_count, np.int64),
        np.zeros((log_size, row_length), np.int16),
    )
    saved_count = min(_MAX_SAVED_MEMBER_COUNT // row_length, pool_size * case_count)
    level_count = min(_MAX_SAVED_PRICE_COUNT // case_count, case_count)
    stack = PackingStack(
        np.empty((saved_count, row_length), np.uint16),
        np.empty(saved_count, np.float32),
        np.empty(saved_count, np.int32),
        np.zeros(case_count + 2, np.int64),
        np.empty((level_count, case_count), np.float32),
        np.empty((level_count, case_count), np.float32),
    )
    return packing, stack, _allocate_tableau(case_count, dimension, samples)


def _allocate_tableau(case_count: int, dimension: int, samples: FloatArray) -> Tableau:
    # With an odd number of cache lines per row, the rows of a block fall in different cache sets.
    block_count = (case_count + dimension) // FLOAT32_LANE_COUNT + 1 | 1
    # Each float64 of the aligned allocation holds two float32 values.
    half_block, half_width = FLOAT32_LANE_COUNT // 2, pad_to_lanes((dimension + 1) // 2)
    shape = (dimension + 1, block_count * half_block)
    base, current, base_inverse, column_values, slot_values = (
        array.view(np.float32)
        for array in allocate_aligned(
            shape,
            shape,
            (dimension, half_width),
            (COLUMN_PRICE + 1, block_count * half_block),
            (SLOT_KEY + 1, half_width),
        )
    )
    return Tableau(
        TableauState.allocate(),
        base,
        current,
        base_inverse,
        column_values,
        slot_values,
        np.zeros(block_count * FLOAT32_LANE_COUNT, np.int64),
        np.zeros(case_count, np.int64),
        np.empty((2, dimension), np.int64),
        np.empty(block_count, np.int64),
        np.empty(BUCKET_COUNT, np.int64),
        samples,
        np.zeros((2, pad_to_lanes(dimension + 1))),
    )


def copy_packing_stack(source: PackingStack, target: PackingStack, depth: int) -> None:
    """Copy the packings up to and including `depth`."""
    stop = source.starts[depth + 1]
    lengths = (stop, stop, stop, depth + 2, depth + 1, depth + 1)
    for source_array, target_array, length in zip(source, target, lengths, strict=True):
        np.asarray(target_array)[:length] = np.asarray(source_array)[:length]
