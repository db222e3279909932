"""Bisection of the space of rules into simplicial cones, for few variables and many errors.

A case whose score has one sign at every ray of a cone is decided throughout the cone. The weight
of the cases decided as errors is the cone's lower bound.
"""

from math import sqrt

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.cone_lists import (
    compact_list,
    evaluate_bisection,
    write_first_list,
)
from separatrix.solvers.exact.kernels.state import (
    COSINES,
    FACETS,
    RAYS,
    Cone,
    ConeStack,
    ReplicateResult,
    SearchData,
    SearchState,
)
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import broadcast, load, store

# About d bisections halve a cone, and with it the undecided cases in general position. If twice
# as many leave over 80 % of them, their hyperplanes meet inside the cone and the tree takes over.
_MAX_STALLS_PER_DIMENSION = 2
_PROGRESS_RATIO = 0.8
# The fraction of its undecided cases that a cone is expected to misclassify, for ordering halves.
_EXPECTED_ERROR_RATE = 0.5


@step
def push_orthants(
    data: SearchData, stack: ConeStack, signed_weights: FloatArray, rule: FloatArray
) -> int:
    """Cover the space with orthants, the one that contains `rule` on top. Return their number."""
    dimension, rule_orthant = len(rule), 0
    for k in range(dimension):
        score = 0.0
        for j in range(dimension):
            score += data.first_orthant[FACETS, k, j] * rule[j]
        rule_orthant |= (score < 0) << k
    cone_count = 1 << dimension
    list_length = write_first_list(data.points, signed_weights, stack.lists)
    for cone_index in range(cone_count):
        negated_axes = rule_orthant ^ (cone_count - 1 - cone_index)
        ray_signs = simd.select(negated_axes, broadcast(-1.0), broadcast(1.0))
        for j in range(dimension):
            facet_sign = broadcast(-1.0 if negated_axes >> j & 1 else 1.0)
            for part in range(COSINES + 1):
                sign = (
                    ray_signs if part == RAYS else facet_sign if part == FACETS else broadcast(1.0)
                )
                values = load(data.first_orthant, (part, j, 0)) * sign
                store(stack.geometry, (cone_index, part, j, 0), values)
        cone = stack.cones[cone_index]
        cone.list_start, cone.loss, cone.unlisted_loss = 0, 0.0, 0.0
        cone.list_length = cone.undecided_count = cone.reference_count = list_length
        # An orthant is so wide that its first bisections decide few cases.
        cone.stall_count = -dimension
    return cone_count


@inline_step
def should_bisect(stack: ConeStack, cone_index: int, max_tree_cases: int) -> bool:
    cone, dimension = stack.cones[cone_index], stack.geometry.shape[2]
    return (
        cone_index + 1 < len(stack.cones)
        and cone.undecided_count > max_tree_cases
        and cone.stall_count <= _MAX_STALLS_PER_DIMENSION * dimension
    )


@inline_step
def _find_longest_edge(geometry: FloatArray, cone_index: int) -> tuple[int, int]:
    ray_a, ray_b, min_cosine = 0, 1, 2.0
    for a in range(geometry.shape[2]):
        for b in range(a):
            cosine = geometry[cone_index, COSINES, a, b]
            if cosine < min_cosine:
                ray_a, ray_b, min_cosine = a, b, cosine
    return ray_a, ray_b


@inline_step
def _write_half_geometry(
    geometry: FloatArray, parent: int, child: int, moved_ray: int, kept_ray: int
) -> None:
    """Write the half of cone `parent` in which the midpoint of two rays replaces `moved_ray`."""
    scale = 1.0 / sqrt(2.0 + 2.0 * geometry[parent, COSINES, moved_ray, kept_ray])
    is_moved = 1 << moved_ray
    cosines = load(geometry, (parent, COSINES, moved_ray, 0))
    cosines = (cosines + load(geometry, (parent, COSINES, kept_ray, 0))) * broadcast(scale)
    cosines = simd.select(is_moved, broadcast(1.0), cosines)
    moved_facet = load(geometry, (parent, FACETS, moved_ray, 0))
    kept_facet = load(geometry, (parent, FACETS, kept_ray, 0))
    for j in range(geometry.shape[2]):
        rays = load(geometry, (parent, RAYS, j, 0))
        ray_sum = geometry[parent, RAYS, j, moved_ray] + geometry[parent, RAYS, j, kept_ray]
        store(
            geometry, (child, RAYS, j, 0), simd.select(is_moved, broadcast(ray_sum * scale), rays)
        )
        store(geometry, (child, FACETS, j, 0), load(geometry, (parent, FACETS, j, 0)))
        row = load(geometry, (parent, COSINES, j, 0))
        row = simd.select(is_moved, broadcast(simd.extract_lane(cosines, j)), row)
        store(geometry, (child, COSINES, j, 0), row)
    store(geometry, (child, COSINES, moved_ray, 0), cosines)
    store(geometry, (child, FACETS, moved_ray, 0), moved_facet * broadcast(1.0 / scale))
    store(geometry, (child, FACETS, kept_ray, 0), kept_facet - moved_facet)


@inline_step
def _write_half_record(parent: Cone, child: Cone, undecided_count: int, listed_loss: float) -> None:
    child.list_start, child.list_length = parent.list_start, parent.list_length
    child.unlisted_loss, child.loss = parent.unlisted_loss, parent.unlisted_loss + listed_loss
    child.undecided_count = undecided_count
    if undecided_count <= _PROGRESS_RATIO * parent.reference_count:
        child.reference_count, child.stall_count = undecided_count, 0
    else:
        child.reference_count, child.stall_count = parent.reference_count, parent.stall_count + 1


@inline_step
def bisect_cone(
    data: SearchData,
    stack: ConeStack,
    state: SearchState,
    result: ReplicateResult,
    incumbent: FloatArray,
) -> None:
    """Replace the top cone by its halves, the better on top, and evaluate their midpoint."""
    geometry, dimension, top = stack.geometry, len(incumbent), state.cone_count - 1
    cone = stack.cones[top]
    if 2 * cone.undecided_count <= cone.list_length:
        state.work += 30 + cone.list_length * dimension // 4
        compact_list(stack, top, data.cone_tolerance)
    ray_a, ray_b = _find_longest_edge(geometry, top)
    count_a, count_b, loss_a, loss_b, midpoint_loss = evaluate_bisection(
        stack, top, ray_a, ray_b, data.cone_tolerance
    )
    state.work += 90 + cone.list_length * dimension // 3
    if cone.unlisted_loss + midpoint_loss < result.objective:
        result.objective = cone.unlisted_loss + midpoint_loss
        for j in range(dimension):
            incumbent[j] = geometry[top, RAYS, j, ray_a] + geometry[top, RAYS, j, ray_b]

    upper, lower = (ray_a, count_a, loss_a), (ray_b, count_b, loss_b)
    if loss_a - loss_b > _EXPECTED_ERROR_RATE * state.mean_weight * (count_b - count_a):
        upper, lower = lower, upper
    # The upper half is written first, because the lower one overwrites the parent.
    for child, half in ((top + 1, upper), (top, lower)):
        moved_ray, undecided_count, listed_loss = half
        _write_half_record(cone, stack.cones[child], undecided_count, listed_loss)
        if stack.cones[child].loss <= state.cutoff:
            _write_half_geometry(geometry, top, child, moved_ray, ray_a + ray_b - moved_ray)
    state.cone_count += 1
