"""The arrays and records of a search. All its state is here, so it can pause and resume.

Notation: a point is a distinct row (1, x) of d coordinates. A case is a point times the sign of
its class, z, so that a rule w classifies it correctly if z . w > 0. Weights are integers held in
floats, so their sums are exact; an infinite weight marks a case that must be correct. Work is
counted in units of about a nanosecond: each formula for it was fitted to timings of its loop.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, Float32Array, FloatArray, IntArray
from separatrix.solvers.aligned_arrays import allocate_aligned, pad_to_lanes
from separatrix.solvers.records import Record, RecordArray, define_record
from separatrix.solvers.simd import LANE_COUNT

# `SearchState.stage`: the next step of the search.
START, NEXT_CONE, OPEN_NODE, SOLVE_FIXED_CASES, PACK_CONFLICTS, BACKTRACK, FINISHED = range(7)
# The stages that `advance_fractional_search` runs.
OPEN_FRACTIONAL_NODE, GENERATE_CONFLICTS = range(7, 9)
# The outcome of a simplex run.
PAUSED, FEASIBLE, CONFLICT, NUMERICAL_FAILURE = range(4)
# `Case.status`. The fixed cases already force an IMPLIED_ERROR, so it adds no constraint.
FREE, FIXED_CORRECT, FIXED_ERROR, IMPLIED_ERROR = range(4)
# Rows of a basis. The transposed inverse starts at row INVERSE.
RULE, DUALS, BASIC_CASES, INVERSE = range(4)
# Rows of a block of a pricing table. The cases' coordinates start at row COORDINATES.
THRESHOLD, SEED_KEY, CASE_INDEX, COORDINATES = range(4)
# Rows of `SearchTree.scratch`.
MULTIPLIERS, KEYS, RESIDUAL, RESIDUAL_ERROR, CORRECTION, MEAN_RULE = range(6)
# Parts of a cone's geometry.
RAYS, FACETS, COSINES = range(3)
# Rows of `ConeStack.lists`. The cases' coordinates start at row LIST_COORDINATES.
LIST_WEIGHT, LIST_POINT, LIST_COORDINATES = range(3)

# Two vectors per block give pricing two independent chains of multiply-adds.
BLOCK_SIZE = 2 * LANE_COUNT
# Rules kept per node to estimate error probabilities: several per dimension on typical tables.
MAX_SAMPLE_COUNT = 48
# A case with a lower error probability is seldom violated, so it is priced last.
LOW_ERROR_PROBABILITY = 0.14
# The rays of a cone fit in one vector.
MAX_CONE_DIMENSION = LANE_COUNT - 1
# The stack holds 2 ** d orthants and one cone per bisection; when it is full, the tree takes over.
_MAX_CONE_COUNT = 512
# The kernel returns to Python to empty the buffer of optimal cells when it holds this many.
_MAX_CELL_COUNT = 256
# Limits on the error probabilities kept by depth: 16 MB, and more levels than most trees have.
_MAX_PROBABILITY_COUNT, _MAX_LEVEL_COUNT = 2**22, 128


@define_record
class SearchState(Record):
    """The scalar state of one worker."""

    # Progress through the batch.
    stage: int
    replicate_index: int
    replicate_stop: int
    work: int
    pause_work: int  # the value of `work` at which the current call returns
    replicate_start_work: int
    replicate_work_limit: int
    # Settings.
    lists_ties: bool
    min_cone_errors: float  # cones are bisected if the incumbent has at least this many errors
    uses_fractional_packing: bool
    max_tree_cases: int  # a cone with at most this many undecided cases goes to the tree
    # The replicate.
    constant_loss: float  # the loss of the better constant rule
    mean_weight: float
    cutoff: float  # a node whose bound exceeds this is pruned
    cell_count: int
    cone_count: int
    hyperplane_mask: int  # the degenerate hyperplanes that hold some but not all of the cases
    # The node.
    cone_loss: float  # the weight misclassified throughout the cone that contains the tree
    fixed_loss: float  # `cone_loss` plus the weight of the cases fixed as errors
    bound: float
    depth: int
    error_depth: int  # the number of cases whose status is FIXED_ERROR
    saved_depth: int  # the `error_depth` of the last saved fractional packing; -1 if none
    case_count: int
    trail_length: int
    fixed_count: int
    active_count: int
    likely_error_count: int  # the leading active cases, which are priced first
    conflict_count: int
    sample_count: int
    # The simplex run.
    is_solving: bool
    has_seed: bool
    refactorizes: bool  # whether the basis is inverted anew after each pivot
    is_retry: bool
    is_exact_outcome: bool  # whether the last outcome came from exact arithmetic
    exact_outcome: int  # set by `ExactSimplex`; PAUSED if none is waiting
    pivot_count: int
    entering_case: int
    conflict_size: int


@define_record
class ReplicateResult(Record):
    """The limits and the result of the search on one weight vector."""

    objective_limit: float  # rules with a greater loss are not searched for
    tolerance: float  # losses that differ by at most this are equal
    objective: float  # the loss of the incumbent
    unattained_objective: float  # the least loss of a cell too thin for a floating-point rule
    is_finished: bool
    work: int


@define_record
class Case(Record):
    point_index: int  # -1 for a facet of the enclosing cone
    status: int
    active_slot: int
    weight: float
    residual_weight: float  # the weight that no packed conflict uses yet
    strict_margin: float  # the score that stands for strictly positive
    margin: float  # the score that makes the case correct: `strict_margin`, or 0 in IP-OLDF
    is_extreme: bool
    is_in_conflict: bool


@define_record
class TrailEntry(Record):
    """A fixed case, and the node's state before it was fixed."""

    case_index: int
    fixed_count: int
    depth: int
    fixed_loss: float
    has_open_branch: bool  # whether the branch in which the case is correct remains


@define_record
class Cone(Record):
    """A cone's list is a superset of its undecided cases."""

    list_start: int
    list_length: int
    undecided_count: int
    reference_count: int  # `undecided_count` when a bisection last made progress
    stall_count: int  # bisections since then
    loss: float  # the weight misclassified throughout the cone
    unlisted_loss: float  # the part of `loss` from cases outside the list


class SearchData(NamedTuple):
    """The read-only data that all searches on one table share."""

    points: FloatArray  # [n, d]: the scaled points, of unit length
    raw_points: FloatArray  # [n, d - 1]: their original values
    is_extreme_row: BoolArray  # [n]: rows in which a tiny multiplier need not be a rounded zero
    hyperplane_masks: IntArray  # [n]: see presolve/degeneracy.py
    offsets: FloatArray  # the magnitude that centering removed, which rounding errors still have
    moments: FloatArray  # the points' second moments, which define the length of a rule
    first_orthant: FloatArray  # the geometry of one orthant in general position
    origin_index: int  # in IP-OLDF the point at the origin, else -1
    pivot_tolerance: float
    cone_tolerance: float


class SearchTree(NamedTuple):
    """Branch and bound on conflicts, over all cases or those that one cone leaves undecided."""

    state: RecordArray[SearchState]
    cases: RecordArray[Case]
    rows: FloatArray  # each case's z
    trail: RecordArray[TrailEntry]
    fixed_table: FloatArray  # pricing table of the fixed cases
    active_table: FloatArray  # pricing table of the free cases that have residual weight
    basis: FloatArray
    scratch: FloatArray
    augmented_matrix: FloatArray  # for inverting the basis
    conflict: IntArray


class NodeWorkspace(NamedTuple):
    """What a node keeps between simplex runs and passes to its children."""

    fixed_basis: FloatArray  # a basis that satisfies the fixed cases
    samples: FloatArray  # rules that the simplex visited
    covariance: FloatArray
    error_probabilities: Float32Array  # [depth, case]
    cells: FloatArray  # rows (replicate index, loss, w): a rule in each cell that may be optimal


class ConeStack(NamedTuple):
    """The cones that remain to be searched."""

    cones: RecordArray[Cone]
    geometry: FloatArray
    lists: FloatArray  # one column per listed case


def allocate_search(
    point_count: int, dimension: int
) -> tuple[SearchTree, NodeWorkspace, ConeStack]:
    # A tree holds the points, the facets of a cone, and a second entry for the seed case.
    width, capacity = pad_to_lanes(dimension), point_count + dimension + 1
    has_cones = dimension <= MAX_CONE_DIMENSION
    table_shape = (capacity // BLOCK_SIZE + 1, COORDINATES + dimension, BLOCK_SIZE)
    basis_shape = (INVERSE + dimension, width)
    rows, fixed_table, active_table, basis, scratch, fixed_basis, samples, covariance, lists = (
        allocate_aligned(
            (capacity, width),
            table_shape,
            table_shape,
            basis_shape,
            (MEAN_RULE + 1, width),
            basis_shape,
            (MAX_SAMPLE_COUNT, width),
            (dimension, width),
            # The cones' lists total at most 2 * point_count; the tree's list and padding follow.
            (LIST_COORDINATES + dimension, pad_to_lanes(3 * point_count + 1024) * has_cones),
        )
    )
    tree = SearchTree(
        SearchState.allocate(),
        Case.allocate(capacity),
        rows,
        TrailEntry.allocate(capacity),
        fixed_table,
        active_table,
        basis,
        scratch,
        np.empty((dimension, 2 * width)),
        np.empty(dimension + 2, np.int64),
    )
    # Deeper nodes reuse the levels cyclically, which affects speed but not correctness.
    level_count = min(max(_MAX_PROBABILITY_COUNT // capacity, 2), _MAX_LEVEL_COUNT)
    workspace = NodeWorkspace(
        fixed_basis,
        samples,
        covariance,
        np.empty((level_count, capacity), np.float32),
        np.empty((_MAX_CELL_COUNT, 2 + dimension)),
    )
    cone_count = _MAX_CONE_COUNT * has_cones
    geometry = np.empty((cone_count, COSINES + 1, dimension, LANE_COUNT))
    return tree, workspace, ConeStack(Cone.allocate(cone_count), geometry, lists)
