"""The lower bound of a node from a greedy packing of conflicts.

Some case in each conflict is an error, so each conflict adds to the bound the least residual
weight of its free cases. A conflict with one free case implies that case to be an error, and a
conflict with none proves the node infeasible.
"""

import numpy as np

from separatrix.solvers.exact.kernels.conflict_check import verify_conflict
from separatrix.solvers.exact.kernels.dual_simplex import copy_basis, reset_basis, run_simplex
from separatrix.solvers.exact.kernels.pricing import (
    append_entry,
    clear_entry,
    move_entry,
    price_entries,
    select_most_negative,
)
from separatrix.solvers.exact.kernels.state import (
    BLOCK_SIZE,
    CONFLICT,
    FEASIBLE,
    FREE,
    IMPLIED_ERROR,
    LOW_ERROR_PROBABILITY,
    NUMERICAL_FAILURE,
    PACK_CONFLICTS,
    PAUSED,
    SEED_KEY,
    SOLVE_FIXED_CASES,
    NodeWorkspace,
    SearchData,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import fix_case
from separatrix.solvers.jit import inline_step, step

# A refactorization cannot pause, and takes about 0.1 s at this dimension.
_MAX_REFACTORIZATION_DIMENSION = 400


@step
def _activate_free_cases(tree: SearchTree, workspace: NodeWorkspace) -> None:
    """Fill the active pricing table, likely errors first."""
    state, table = tree.state[0], tree.active_table
    level = (state.depth - 1) % len(workspace.error_probabilities)
    slot = 0
    for is_likely_error in (True, False):
        state.likely_error_count = slot if slot else state.case_count
        for i in range(state.case_count):
            case, probability = tree.cases[i], float(workspace.error_probabilities[level, i])
            if case.status == FREE and is_likely_error == (probability > LOW_ERROR_PROBABILITY):
                case.residual_weight, case.is_in_conflict = case.weight, False
                case.active_slot = slot
                append_entry(table, slot, tree.rows, i, 1.0 - probability, case.margin)
                table[slot // BLOCK_SIZE, SEED_KEY, slot % BLOCK_SIZE] = -probability
                slot += 1
    state.active_count = slot
    state.work += state.case_count * (2 + table.shape[1] // 3)


@inline_step
def _start_simplex_run(tree: SearchTree, workspace: NodeWorkspace) -> None:
    """Start from the fixed cases' basis, with the likeliest error as a temporary fixed case."""
    state = tree.state[0]
    copy_basis(workspace.fixed_basis, tree.basis)
    state.is_solving, state.pivot_count, state.is_retry, state.has_seed = True, 0, False, False
    if state.stage == PACK_CONFLICTS:
        count = state.active_count
        keys, case_indices = price_entries(tree.active_table, count, count, SEED_KEY, tree.basis, 0)
        seed = select_most_negative(keys, case_indices)
        if seed >= 0:
            margin = tree.cases[seed].margin
            append_entry(tree.fixed_table, state.fixed_count, tree.rows, seed, 1.0, margin)
            state.fixed_count += 1
            state.has_seed = True


@inline_step
def _find_conflict(data: SearchData, tree: SearchTree, workspace: NodeWorkspace) -> int:
    """Start or resume a simplex run, and return its verified outcome. Retry once on failure."""
    state = tree.state[0]
    if not state.is_solving:
        _start_simplex_run(tree, workspace)
    while True:
        active_count = state.active_count if state.stage == PACK_CONFLICTS else 0
        outcome = run_simplex(tree, workspace.samples, active_count, data.pivot_tolerance)
        if outcome == PAUSED:
            return outcome
        if outcome == CONFLICT and not verify_conflict(data, tree):
            outcome = NUMERICAL_FAILURE
        if outcome != NUMERICAL_FAILURE or state.is_retry:
            break
        reset_basis(tree.basis)
        state.pivot_count, state.is_retry = 0, True
        state.refactorizes = data.points.shape[1] <= _MAX_REFACTORIZATION_DIMENSION
    state.is_solving = False
    state.work += 60 + len(tree.basis) * tree.basis.shape[1] // 4
    if state.has_seed:
        state.fixed_count -= 1
        clear_entry(tree.fixed_table, state.fixed_count)
    return outcome


@inline_step
def _add_conflict_to_bound(tree: SearchTree) -> None:
    state, cases = tree.state[0], tree.cases
    share, free_count = np.inf, 0
    for k in range(state.conflict_size):
        case = cases[tree.conflict[k]]
        if case.status == FREE:
            share, free_count = min(share, case.residual_weight), free_count + 1
    state.bound += share
    if state.bound > state.cutoff:
        return
    state.conflict_count += free_count > 1
    for k in range(state.conflict_size):
        case = cases[tree.conflict[k]]
        if case.status != FREE:
            continue
        case.residual_weight -= share
        if free_count == 1:
            fix_case(tree, tree.conflict[k], IMPLIED_ERROR)
        case.is_in_conflict = True
        if case.residual_weight == 0:
            state.active_count -= 1
            moved_case = move_entry(tree.active_table, state.active_count, case.active_slot)
            cases[moved_case].active_slot = case.active_slot


@step
def pack_conflicts(data: SearchData, tree: SearchTree, workspace: NodeWorkspace) -> int:
    """Pack until the bound exceeds the cutoff (CONFLICT) or no conflict remains (FEASIBLE).

    After NUMERICAL_FAILURE the caller must set `state.exact_outcome` before it calls again.
    """
    state = tree.state[0]
    while state.bound <= state.cutoff:
        state.is_exact_outcome = state.exact_outcome != PAUSED
        if state.is_exact_outcome:
            outcome, state.exact_outcome = state.exact_outcome, PAUSED
        else:
            outcome = _find_conflict(data, tree, workspace)
        if outcome == CONFLICT:
            _add_conflict_to_bound(tree)
        elif state.stage == SOLVE_FIXED_CASES and outcome != PAUSED:
            # The fixed cases' basis is only a warm start, so a failure needs no exact outcome.
            if outcome != FEASIBLE:
                reset_basis(tree.basis)
            copy_basis(tree.basis, workspace.fixed_basis)
            _activate_free_cases(tree, workspace)
            state.stage = PACK_CONFLICTS
        else:
            return outcome
    return CONFLICT
