"""Loads the cases of a tree, and turns a packed node into a leaf or a branch."""

import numpy as np

from separatrix.arrays import Float32Array, FloatArray
from separatrix.solvers.exact.kernels.error_probabilities import (
    SIGMOID_SLOPE,
    estimate_error_probabilities,
)
from separatrix.solvers.exact.kernels.incumbent import (
    compute_safe_score,
    get_margin,
    is_correct,
    update_cutoff,
)
from separatrix.solvers.exact.kernels.state import (
    BACKTRACK,
    FIXED_CORRECT,
    FIXED_ERROR,
    FREE,
    INVERSE,
    LOW_ERROR_PROBABILITY,
    OPEN_FRACTIONAL_NODE,
    OPEN_NODE,
    RULE,
    SOLVE_FIXED_CASES,
    NodeWorkspace,
    ReplicateResult,
    SearchData,
    SearchState,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import fix_case
from separatrix.solvers.jit import inline_step, step

# The range of an extreme row's margin: far above rounding error, and below an ordinary row's 1.
_MIN_EXTREME_MARGIN, _MAX_EXTREME_MARGIN = 1e-7, 0.5


@inline_step
def add_case(
    tree: SearchTree,
    error_probabilities: Float32Array,
    point_index: int,
    weight: float,
    margin: float,
    strict_margin: float,
) -> None:
    """Add the case whose row is already in `tree.rows`. An infinite weight fixes it as correct."""
    state = tree.state[0]
    case_index = state.case_count
    case = tree.cases[case_index]
    case.point_index, case.status, case.weight = point_index, FREE, weight
    case.margin, case.strict_margin = margin, strict_margin
    case.is_extreme, case.is_in_conflict = strict_margin < 1, False
    error_probabilities[0, case_index] = 0.0
    state.case_count += 1
    if weight == np.inf:
        fix_case(tree, case_index, FIXED_CORRECT)


@inline_step
def add_point(
    data: SearchData,
    tree: SearchTree,
    error_probabilities: Float32Array,
    point_index: int,
    signed_weight: float,
) -> None:
    case_index, sign = tree.state[0].case_count, 1.0 if signed_weight > 0 else -1.0
    for j in range(data.points.shape[1]):
        tree.rows[case_index, j] = sign * data.points[point_index, j]
    strict_margin = 1.0
    if data.is_extreme_row[point_index]:
        # Normalization divided the row by a large factor, which its margin should share.
        factor = data.points[point_index, 0]
        strict_margin = min(max(factor, _MIN_EXTREME_MARGIN), _MAX_EXTREME_MARGIN)
    margin = get_margin(data, point_index) * strict_margin
    add_case(tree, error_probabilities, point_index, abs(signed_weight), margin, strict_margin)


@step
def open_node(state: SearchState, result: ReplicateResult) -> None:
    update_cutoff(state, result)
    state.bound, state.conflict_count, state.sample_count = state.fixed_loss, 0, 0
    state.stage = OPEN_FRACTIONAL_NODE if state.uses_fractional_packing else SOLVE_FIXED_CASES
    state.refactorizes = False


@step
def _compute_node_loss(tree: SearchTree, rule: FloatArray, offsets: FloatArray) -> float:
    state = tree.state[0]
    loss, safe_score = state.cone_loss, compute_safe_score(rule, offsets)
    for i in range(state.case_count):
        case = tree.cases[i]
        if not is_correct(tree.rows, i, 1.0, case.margin, rule, offsets, safe_score):
            loss += case.weight
    state.work += state.case_count * (2 + len(tree.basis) - INVERSE)
    return loss


@step
def fix_by_residual_weight(tree: SearchTree, error_probabilities: Float32Array) -> bool:
    """Fix as correct each case whose residual weight exceeds the gap. Return whether any did.

    This is reduced-cost fixing. Improbable errors stay free, where pricing them costs less.
    """
    state = tree.state[0]
    old_count = state.fixed_count
    for i in range(state.case_count):
        case = tree.cases[i]
        exceeds_gap = case.status == FREE and state.bound + case.residual_weight > state.cutoff
        if exceeds_gap and error_probabilities[i] > LOW_ERROR_PROBABILITY:
            fix_case(tree, i, FIXED_CORRECT)
    return state.fixed_count > old_count


@step
def finish_node(
    data: SearchData,
    tree: SearchTree,
    workspace: NodeWorkspace,
    result: ReplicateResult,
    incumbent: FloatArray,
) -> bool:
    """Evaluate the rule of the last simplex run, then prune, record a leaf, or branch.

    Return False if rounding spoils the rule of a leaf, which then needs exact arithmetic.
    """
    state, rule = tree.state[0], tree.basis[RULE]
    loss = _compute_node_loss(tree, rule, data.offsets)
    if loss < result.objective:
        result.objective = loss
        for j in range(len(incumbent)):
            incumbent[j] = rule[j]
        update_cutoff(state, result)
    if state.bound > state.cutoff:
        state.stage = BACKTRACK
    elif state.conflict_count == 0:
        if loss > state.fixed_loss:
            if not state.is_exact_outcome:
                return False
            result.unattained_objective = min(result.unattained_objective, state.fixed_loss)
        cell = workspace.cells[state.cell_count]
        cell[0], cell[1] = state.replicate_index, state.fixed_loss
        for j in range(len(incumbent)):
            cell[2 + j] = rule[j]
        state.cell_count += 1
        state.stage = BACKTRACK
    else:
        case_index = estimate_error_probabilities(tree, workspace, data.moments, SIGMOID_SLOPE)
        level = state.depth % len(workspace.error_probabilities)
        state.depth += 1
        has_fixed = fix_by_residual_weight(tree, workspace.error_probabilities[level])
        if not has_fixed and case_index >= 0:
            fix_case(tree, case_index, FIXED_ERROR)
        state.stage = OPEN_NODE
    return True
