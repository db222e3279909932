"""The main loop of the search: a state machine that runs one replicate after another."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.kernels.branching import add_case, add_point, finish_node, open_node
from separatrix.solvers.exact.kernels.cone_lists import (
    compact_list,
    find_proper_hyperplanes,
    is_degenerate_cone,
)
from separatrix.solvers.exact.kernels.cones import bisect_cone, push_orthants, should_bisect
from separatrix.solvers.exact.kernels.conflict_packing import pack_conflicts
from separatrix.solvers.exact.kernels.dual_simplex import reset_basis
from separatrix.solvers.exact.kernels.error_probabilities import (
    SIGMOID_SLOPE,
    estimate_error_probabilities,
)
from separatrix.solvers.exact.kernels.incumbent import compute_loss, update_cutoff
from separatrix.solvers.exact.kernels.state import (
    BACKTRACK,
    CONFLICT,
    FACETS,
    FEASIBLE,
    FINISHED,
    LIST_POINT,
    NEXT_CONE,
    NUMERICAL_FAILURE,
    OPEN_FRACTIONAL_NODE,
    OPEN_NODE,
    PAUSED,
    RAYS,
    START,
    ConeStack,
    NodeWorkspace,
    ReplicateResult,
    SearchData,
    SearchState,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import backtrack
from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.records import RecordArray
from separatrix.solvers.views import as_view

# The earlier replicates' rules are evaluated with at most this fraction of their mean work.
_REUSE_FRACTION = 0.03


@step
def _limit_by_earlier_rules(
    data: SearchData,
    state: SearchState,
    signed_weights: FloatArray,
    result: ReplicateResult,
    rules: FloatArray,
) -> None:
    """Lower `objective_limit` to the least loss of the first replicates' rules.

    They are no incumbents, because a stopped search would return them, and they were fitted to
    the cases that this replicate holds out.
    """
    rule_work = len(signed_weights) * (2 + rules.shape[1])
    affordable_count = int(
        _REUSE_FRACTION * state.replicate_start_work / state.replicate_index / rule_work
    )
    for index in range(min(affordable_count + 1, state.replicate_index)):
        loss = compute_loss(data, signed_weights, rules[index])
        result.objective_limit = min(result.objective_limit, loss + result.tolerance)
        state.work += rule_work


@step
def _initialize_incumbent(
    data: SearchData,
    state: SearchState,
    signed_weights: FloatArray,
    result: ReplicateResult,
    rules: FloatArray,
) -> None:
    """Keep the replicate's initial rule if it beats both constant rules, else the better one."""
    positive_weight, negative_weight, finite_weight, finite_count = 0.0, 0.0, 0.0, 0
    for i in range(len(signed_weights)):
        weight = signed_weights[i]
        positive_weight += max(weight, 0.0)
        negative_weight += max(-weight, 0.0)
        if 0 < abs(weight) < np.inf:
            finite_weight, finite_count = finite_weight + abs(weight), finite_count + 1
    # If required cases rule out both constant rules, 2 * finite_weight + 1 stands for infinity.
    state.constant_loss = min(positive_weight, negative_weight, 2 * finite_weight + 1)
    state.mean_weight = finite_weight / finite_count if finite_count else 1.0
    incumbent = rules[state.replicate_index]
    result.objective = min(compute_loss(data, signed_weights, incumbent), state.constant_loss)
    if result.objective >= state.constant_loss - result.tolerance:
        for j in range(len(incumbent)):
            incumbent[j] = 0.0
        incumbent[0] = 1.0 if negative_weight <= positive_weight + result.tolerance else -1.0
    if state.replicate_index > 0:
        _limit_by_earlier_rules(data, state, signed_weights, result, rules)
    state.work += len(signed_weights) * (2 + len(incumbent))
    update_cutoff(state, result)


@step
def _reset_tree(state: SearchState, workspace: NodeWorkspace, cone_loss: float) -> None:
    state.case_count = state.fixed_count = state.trail_length = state.depth = 0
    state.error_depth, state.saved_depth = 0, -1
    state.fixed_loss = state.cone_loss = cone_loss
    state.stage = OPEN_NODE
    reset_basis(workspace.fixed_basis)


@step
def _load_all_points(
    data: SearchData, tree: SearchTree, workspace: NodeWorkspace, signed_weights: FloatArray
) -> None:
    _reset_tree(tree.state[0], workspace, 0.0)
    for i in range(len(signed_weights)):
        if signed_weights[i] != 0:
            add_point(data, tree, workspace.error_probabilities, i, signed_weights[i])
    tree.state[0].depth = 1


@step
def _load_top_cone(
    data: SearchData,
    tree: SearchTree,
    workspace: NodeWorkspace,
    stack: ConeStack,
    signed_weights: FloatArray,
) -> None:
    """Pop a cone, and start a tree on its undecided cases with its facets as fixed cases."""
    state, dimension = tree.state[0], data.points.shape[1]
    state.cone_count -= 1
    cone, geometry = stack.cones[state.cone_count], stack.geometry[state.cone_count]
    compact_list(stack, state.cone_count, data.cone_tolerance)
    _reset_tree(state, workspace, cone.loss)
    for k in range(dimension):
        length = 0.0
        for j in range(dimension):
            length += abs(geometry[FACETS, k, j])
        for j in range(dimension):
            tree.rows[k, j] = geometry[FACETS, k, j] / length
            workspace.samples[k, j] = geometry[RAYS, j, k]
        add_case(tree, workspace.error_probabilities, -1, np.inf, 1.0, 1.0)
    for list_index in range(cone.list_start, cone.list_start + cone.list_length):
        i = int(stack.lists[LIST_POINT, list_index])
        add_point(data, tree, workspace.error_probabilities, i, signed_weights[i])
    # The rays stand in for visited rules in the first estimate of the error probabilities.
    state.sample_count = dimension
    estimate_error_probabilities(tree, workspace, data.moments, SIGMOID_SLOPE)
    state.depth = 1


@step
def _bisect_cones(
    data: SearchData,
    stack: ConeStack,
    state: SearchState,
    result: ReplicateResult,
    incumbent: FloatArray,
) -> bool:
    """Bisect and prune cones. Return True when the top cone should go to the tree."""
    while state.cone_count > 0 and state.work < state.pause_work:
        top = state.cone_count - 1
        if stack.cones[top].loss > state.cutoff or (
            state.hyperplane_mask and is_degenerate_cone(data, stack, state)
        ):
            state.cone_count -= 1
        elif should_bisect(stack, top, state.max_tree_cases):
            bisect_cone(data, stack, state, result, incumbent)
            update_cutoff(state, result)
        else:
            return True
    return False


@simd_kernel
def advance_search(
    data: SearchData,
    tree: SearchTree,
    workspace: NodeWorkspace,
    stack: ConeStack,
    signed_weights: FloatArray,
    results: RecordArray[ReplicateResult],
    rules: FloatArray,
    work_limit: int,
) -> bool:
    """Run about `work_limit` units. Return True if a simplex run needs exact arithmetic.

    `signed_weights[replicate, point]` is the positive class's weight minus the negative class's.
    The kernel also returns when `workspace.cells` is full, at `replicate_work_limit`, and at a node
    that is for `advance_fractional_search`.
    """
    data, tree, workspace, stack = as_view(data), as_view(tree), as_view(workspace), as_view(stack)
    signed_weights, results, rules = as_view(signed_weights), as_view(results), as_view(rules)
    state = tree.state[0]
    stop_work = state.work + work_limit
    while state.replicate_index < state.replicate_stop and state.cell_count < len(workspace.cells):
        index = state.replicate_index
        weights, result, incumbent = signed_weights[index], results[index], rules[index]
        if state.stage == FINISHED:
            result.is_finished, result.work = True, state.work - state.replicate_start_work
            state.replicate_index, state.stage = index + 1, START
            state.replicate_start_work = state.work
            continue
        state.pause_work = min(stop_work, state.replicate_start_work + state.replicate_work_limit)
        if state.work >= state.pause_work or state.stage >= OPEN_FRACTIONAL_NODE:
            break
        if state.stage == START:
            _initialize_incumbent(data, state, weights, result, rules)
            state.cone_count, state.is_solving, state.exact_outcome = 0, False, PAUSED
            error_count = min(result.objective, result.objective_limit) / state.mean_weight
            if error_count >= state.min_cone_errors and not state.uses_fractional_packing:
                state.cone_count = push_orthants(data, stack, weights, rules[0])
                state.hyperplane_mask = find_proper_hyperplanes(data.hyperplane_masks, weights)
                state.stage = NEXT_CONE
            else:
                _load_all_points(data, tree, workspace, weights)
        elif state.stage == NEXT_CONE:
            update_cutoff(state, result)
            if _bisect_cones(data, stack, state, result, incumbent):
                _load_top_cone(data, tree, workspace, stack, weights)
            elif state.cone_count == 0:
                state.stage = FINISHED
        elif state.stage == BACKTRACK:
            state.stage = OPEN_NODE if backtrack(tree) else NEXT_CONE
            reset_basis(workspace.fixed_basis)
        elif state.stage == OPEN_NODE:
            open_node(state, result)
        else:
            outcome = pack_conflicts(data, tree, workspace)
            if outcome == CONFLICT:
                state.stage = BACKTRACK
            elif outcome == NUMERICAL_FAILURE or (
                outcome == FEASIBLE and not finish_node(data, tree, workspace, result, incumbent)
            ):
                return True
    return False
