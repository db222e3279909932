"""The nodes that use the fractional packing: inherit, sweep, generate conflicts, and branch.

This is a separate kernel so that only hard problems wait for its compilation. It shares the tree
with `advance_search`, which takes over each node in which it finds no conflict, such as a leaf.
The constants of its steps were tuned for the least work on samples of real tables.
"""

from math import frexp, ldexp

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.kernels.branching import open_node
from separatrix.solvers.exact.kernels.conflict_generation import generate_conflicts, start_round
from separatrix.solvers.exact.kernels.fractional_branching import (
    branch_on_packing,
    initialize_root,
    update_error_probabilities,
)
from separatrix.solvers.exact.kernels.fractional_packing import (
    compute_bound,
    load_packing,
    save_packing,
    sweep_shares,
)
from separatrix.solvers.exact.kernels.fractional_state import Packing, PackingStack, Tableau
from separatrix.solvers.exact.kernels.state import (
    BACKTRACK,
    GENERATE_CONFLICTS,
    NEXT_CONE,
    OPEN_FRACTIONAL_NODE,
    OPEN_NODE,
    NodeWorkspace,
    ReplicateResult,
    SearchData,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import backtrack
from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.records import RecordArray
from separatrix.solvers.views import as_view

# Integer shares have at most this many fractional bits, and their sums at most 52 bits.
_MAX_SHARE_BITS, _MAX_SUM_BITS = 16, 52
# Sweeps after inheriting, which is close to optimal already, and after a round of new conflicts.
_INHERITED_SWEEP_COUNT, _ROUND_SWEEP_COUNT = 2, 5
# Below this relative gap, further sweeps often prune the node and cost less than a round.
_NARROW_GAP, _NARROW_GAP_SWEEP_COUNT = 0.02, 5
# A node gets a further round if this multiple of the last round's gain would prune it.
_GAIN_MULTIPLE, _MAX_ROUND_COUNT = 10, 3


@step
def _select_share_scale(tree: SearchTree) -> float:
    total_weight = 0.0
    for i in range(tree.state[0].case_count):
        total_weight += tree.cases[i].weight if tree.cases[i].weight < np.inf else 0.0
    return ldexp(1.0, max(min(_MAX_SUM_BITS - frexp(total_weight)[1], _MAX_SHARE_BITS), 0))


@step
def _bound_node(
    data: SearchData,
    tree: SearchTree,
    workspace: NodeWorkspace,
    packing: Packing,
    stack: PackingStack,
    tableau: Tableau,
) -> None:
    """Optimize the shares, and then prune, start another round of conflicts, or branch."""
    state, node = tree.state[0], packing.state[0]
    sweep_count = _ROUND_SWEEP_COUNT if node.round_index else _INHERITED_SWEEP_COUNT
    state.work += sweep_shares(packing, sweep_count)
    old_bound, state.bound = state.bound, compute_bound(tree, packing)
    if 0 <= state.cutoff - state.bound < _NARROW_GAP * (state.cutoff - state.fixed_loss):
        state.work += sweep_shares(packing, _NARROW_GAP_SWEEP_COUNT)
        state.bound = compute_bound(tree, packing)
    state.stage = BACKTRACK
    if state.bound > state.cutoff:
        return
    could_prune = state.bound + _GAIN_MULTIPLE * (state.bound - old_bound) > state.cutoff
    if node.round_index > 0 and not (could_prune and node.round_index < _MAX_ROUND_COUNT):
        update_error_probabilities(tree, workspace, packing, data.moments)
        branch_on_packing(tree, workspace, packing, stack)
    elif start_round(tree, packing, tableau, data.offsets):
        state.stage = GENERATE_CONFLICTS


@simd_kernel
def advance_fractional_search(
    data: SearchData,
    tree: SearchTree,
    workspace: NodeWorkspace,
    packing: Packing,
    stack: PackingStack,
    tableau: Tableau,
    results: RecordArray[ReplicateResult],
    rules: FloatArray,
    work_limit: int,
) -> None:
    """Run about `work_limit` units; return early at a stage that belongs to `advance_search`."""
    data, tree, workspace = as_view(data), as_view(tree), as_view(workspace)
    packing, stack, tableau = as_view(packing), as_view(stack), as_view(tableau)
    results, rules = as_view(results), as_view(rules)
    state, node = tree.state[0], packing.state[0]
    state.pause_work = state.work + work_limit
    while state.work < state.pause_work:
        if state.stage == BACKTRACK:
            state.stage = OPEN_NODE if backtrack(tree) else NEXT_CONE
        if state.stage == OPEN_NODE:
            open_node(state, results[state.replicate_index])
        is_feasible = True
        if state.stage == OPEN_FRACTIONAL_NODE:
            node.round_index, node.node_id, node.infeasible_id = 0, node.node_id + 1, -1
            node.share_scale = _select_share_scale(tree)
            needs_load = state.saved_depth >= 0
            if not needs_load:
                initialize_root(tree, packing, rules[state.replicate_index])
        elif state.stage == GENERATE_CONFLICTS:
            is_feasible = generate_conflicts(tree, packing, tableau, data.offsets)
            if is_feasible and node.seed_index < node.free_count:
                return
            node.round_index += 1
            # Saving and loading removes the conflicts that the implied errors satisfy.
            needs_load = is_feasible and node.has_new_errors
            if needs_load:
                save_packing(tree, packing, stack)
        else:
            return
        if needs_load:
            is_feasible = load_packing(tree, packing, stack)
        state.stage = BACKTRACK
        if is_feasible:
            _bound_node(data, tree, workspace, packing, stack, tableau)
        if node.records_proof and state.stage != GENERATE_CONFLICTS:
            return
