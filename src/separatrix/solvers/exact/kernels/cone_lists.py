"""The lists of cases that cones may leave undecided, scored at the rays one vector at a time.

A cone shares its parent's list until half of that list is decided, and then gets a compacted list
above it on the stack. All lists together are therefore at most twice as long as the first.
"""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.state import (
    LIST_COORDINATES,
    LIST_POINT,
    LIST_WEIGHT,
    RAYS,
    ConeStack,
    SearchData,
    SearchState,
)
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import LANE_COUNT, Vector, broadcast, load, store
from separatrix.solvers.views import as_view

# Row `mask` is the permutation that moves the lanes of `mask` to the front.
_COMPRESSING_PERMUTATIONS = np.argsort(
    ~np.arange(2**LANE_COUNT)[:, None] >> np.arange(LANE_COUNT) & 1, kind="stable"
).astype(float)


@step
def write_first_list(points: FloatArray, signed_weights: FloatArray, lists: FloatArray) -> int:
    """List the points with nonzero weight, and return their number."""
    length = 0
    for i in range(len(signed_weights)):
        lists[LIST_WEIGHT, length], lists[LIST_POINT, length] = abs(signed_weights[i]), i
        for j in range(points.shape[1]):
            lists[LIST_COORDINATES + j, length] = np.copysign(1.0, signed_weights[i]) * points[i, j]
        length += signed_weights[i] != 0
    store(lists, (LIST_WEIGHT, length), broadcast(0.0))
    return length


@inline_step
def _compute_scores(stack: ConeStack, cone_index: int, start: int, ray_index: int) -> Vector:
    lists, geometry, ray = stack.lists, stack.geometry, np.uint64(ray_index)
    scores = load(lists, (LIST_COORDINATES, start)) * broadcast(geometry[cone_index, RAYS, 0, ray])
    # A constant loop bound lets the compiler unroll the loop.
    for j in range(1, LANE_COUNT):
        if j == geometry.shape[2]:
            break
        coefficient = broadcast(geometry[cone_index, RAYS, j, ray])
        scores = simd.multiply_add(load(lists, (LIST_COORDINATES + j, start)), coefficient, scores)
    return scores


@inline_step
def _compute_score_range(
    stack: ConeStack, cone_index: int, start: int, ray_mask: int
) -> tuple[Vector, Vector]:
    low, high = broadcast(np.inf), broadcast(-np.inf)
    while ray_mask:
        scores = _compute_scores(stack, cone_index, start, simd.find_first_lane(ray_mask))
        low, high = simd.minimum(scores, low), simd.maximum(scores, high)
        ray_mask &= ray_mask - 1
    return low, high


@inline_step
def _classify_cases(
    weights: Vector, low: Vector, high: Vector, tolerance: float
) -> tuple[int, int]:
    """Return the masks of the undecided cases and of the errors, given their score ranges."""
    is_error = simd.compare_less(high, broadcast(-tolerance))
    is_correct = simd.compare_less(broadcast(tolerance), low)
    return simd.compare_less(broadcast(0.0), weights) & ~(is_error | is_correct), is_error


@inline_step
def evaluate_bisection(
    stack: ConeStack, cone_index: int, ray_a: int, ray_b: int, tolerance: float
) -> tuple[int, int, float, float, float]:
    """Evaluate the halves in which the midpoint of two rays replaces `ray_a` and `ray_b`.

    Return their undecided counts, their listed losses, and the listed loss of the midpoint.
    """
    cone, dimension = stack.cones[cone_index], stack.geometry.shape[2]
    other_rays = (1 << dimension) - 1 - (1 << ray_a) - (1 << ray_b)
    count_a = count_b = 0
    loss_a = loss_b = midpoint_loss = broadcast(0.0)
    for start in range(cone.list_start, cone.list_start + cone.list_length, LANE_COUNT):
        weights = load(stack.lists, (LIST_WEIGHT, start))
        scores_a = _compute_scores(stack, cone_index, start, ray_a)
        scores_b = _compute_scores(stack, cone_index, start, ray_b)
        midpoint_scores = (scores_a + scores_b) * broadcast(0.5)
        low, high = _compute_score_range(stack, cone_index, start, other_rays)
        low, high = simd.minimum(midpoint_scores, low), simd.maximum(midpoint_scores, high)
        is_undecided, is_error = _classify_cases(
            weights, simd.minimum(scores_b, low), simd.maximum(scores_b, high), tolerance
        )
        count_a += simd.count_lanes(is_undecided)
        loss_a = simd.select(is_error, loss_a + weights, loss_a)
        is_undecided, is_error = _classify_cases(
            weights, simd.minimum(scores_a, low), simd.maximum(scores_a, high), tolerance
        )
        count_b += simd.count_lanes(is_undecided)
        loss_b = simd.select(is_error, loss_b + weights, loss_b)
        is_correct = simd.compare_less(broadcast(tolerance), midpoint_scores)
        midpoint_loss = simd.select(is_correct, midpoint_loss, midpoint_loss + weights)
    total_a, total_b = simd.reduce_sum(loss_a), simd.reduce_sum(loss_b)
    return count_a, count_b, total_a, total_b, simd.reduce_sum(midpoint_loss)


@step
def find_proper_hyperplanes(hyperplane_masks: IntArray, signed_weights: FloatArray) -> int:
    """Return the mask of the degenerate hyperplanes that hold some but not all of the cases."""
    union, intersection = 0, -1
    for i in range(len(signed_weights)):
        if signed_weights[i] != 0:
            union, intersection = union | hyperplane_masks[i], intersection & hyperplane_masks[i]
    return union & ~intersection


@step
def is_degenerate_cone(data: SearchData, stack: ConeStack, state: SearchState) -> bool:
    """Whether one hyperplane of `state.hyperplane_mask` holds the top cone's undecided cases."""
    cone_index, dimension = state.cone_count - 1, stack.geometry.shape[2]
    cone, common_mask = stack.cones[cone_index], state.hyperplane_mask
    for start in range(cone.list_start, cone.list_start + cone.list_length, LANE_COUNT):
        state.work += 3 * dimension
        low, high = _compute_score_range(stack, cone_index, start, (1 << dimension) - 1)
        weights = load(stack.lists, (LIST_WEIGHT, start))
        is_undecided, _ = _classify_cases(weights, low, high, data.cone_tolerance)
        while is_undecided:
            point_index = int(stack.lists[LIST_POINT, start + simd.find_first_lane(is_undecided)])
            common_mask &= data.hyperplane_masks[point_index]
            is_undecided &= is_undecided - 1
        if common_mask == 0:
            return False
    return True


@step
def compact_list(stack: ConeStack, cone_index: int, tolerance: float) -> None:
    """Give the cone a new list that holds only its undecided cases."""
    cone, lists, dimension = stack.cones[cone_index], stack.lists, stack.geometry.shape[2]
    old_start, old_stop = cone.list_start, cone.list_start + cone.list_length
    new_start = new_stop = (old_stop + LANE_COUNT - 1) // LANE_COUNT * LANE_COUNT
    loss = broadcast(0.0)
    for start in range(old_start, old_stop, LANE_COUNT):
        weights = load(lists, (LIST_WEIGHT, start))
        low, high = _compute_score_range(stack, cone_index, start, (1 << dimension) - 1)
        is_undecided, is_error = _classify_cases(weights, low, high, tolerance)
        loss = simd.select(is_error, loss + weights, loss)
        permutation = load(as_view(_COMPRESSING_PERMUTATIONS), (is_undecided, 0))
        for row in range(LIST_COORDINATES + dimension):
            store(lists, (row, new_stop), simd.permute(load(lists, (row, start)), permutation))
        new_stop += simd.count_lanes(is_undecided)
    store(lists, (LIST_WEIGHT, new_stop), broadcast(0.0))
    cone.list_start = new_start
    cone.list_length = cone.undecided_count = new_stop - new_start
    cone.loss = cone.unlisted_loss = cone.unlisted_loss + simd.reduce_sum(loss)
