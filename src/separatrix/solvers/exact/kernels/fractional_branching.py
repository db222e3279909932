"""Estimates which cases are errors in a node with a fractional packing, and branches on one.

Prices identify the errors only when the bound is close to the cutoff. Their weight therefore falls
with the relative gap, and the probabilities from sampled rules take over.
"""

from math import sqrt

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.kernels.branching import fix_by_residual_weight
from separatrix.solvers.exact.kernels.error_probabilities import estimate_error_probabilities
from separatrix.solvers.exact.kernels.fractional_packing import (
    get_price,
    list_free_cases,
    save_packing,
)
from separatrix.solvers.exact.kernels.fractional_state import (
    DEGREE,
    ERROR_PROBABILITY,
    PRICE_CENTER,
    Packing,
    PackingStack,
    as_index,
)
from separatrix.solvers.exact.kernels.state import (
    FIXED_ERROR,
    OPEN_NODE,
    SOLVE_FIXED_CASES,
    NodeWorkspace,
    SearchTree,
)
from separatrix.solvers.exact.kernels.trail import fix_case
from separatrix.solvers.jit import step

# With fewer sampled rules, a node keeps its parent's error probabilities.
_MIN_SAMPLE_COUNT = 8
# The slope of `error_probabilities`' sigmoid, and the weight of the parent's probability.
_SIGMOID_SLOPE, _PARENT_WEIGHT = 1.5, 0.43
# The weight of a case's price beside its probability, and the relative gap at which it is zero.
_BRANCHING_PRICE_WEIGHT, _MAX_BRANCHING_PRICE_GAP = 0.92, 0.8
# Below this relative gap, the branching case must be in a conflict with a positive share.
_MAX_LOADED_GAP = 0.2
# The weight of a conflict's share, in errors, in the degrees of its cases.
_SHARE_WEIGHT = 4.0
# The degree of a case that is in no conflict.
_MIN_DEGREE = 1e-3
# Beyond this, the node is too thin for float32. Its whole subtree would branch without a bound.
_MAX_FAILURE_EXCESS = 1
# The greedy packing prices a case with priority 1 - probability, which must be positive.
_MAX_PROBABILITY = 0.9999


@step
def initialize_root(tree: SearchTree, packing: Packing, incumbent: FloatArray) -> None:
    """Start with no conflicts, and with error probabilities from the incumbent's scores."""
    values, case_count = packing.case_values, tree.state[0].case_count
    total_magnitude = 1e-300
    for i in range(case_count):
        score = 0.0
        for j in range(len(incumbent)):
            score += tree.rows[i, j] * incumbent[j]
        values[PRICE_CENTER, i], values[ERROR_PROBABILITY, i] = 0.0, score
        total_magnitude += abs(score)
    for i in range(case_count):
        score = 2 * values[ERROR_PROBABILITY, i] / (total_magnitude / case_count)
        values[ERROR_PROBABILITY, i] = 0.5 - 0.5 * score / sqrt(1.0 + score * score)
    list_free_cases(tree, packing)


@step
def update_error_probabilities(
    tree: SearchTree, workspace: NodeWorkspace, packing: Packing, moments: FloatArray
) -> None:
    """Blend the parent's probabilities with the sampled rules' estimates, in both arrays."""
    state, probabilities = tree.state[0], packing.case_values[ERROR_PROBABILITY]
    estimates = workspace.error_probabilities[state.depth % len(workspace.error_probabilities)]
    has_samples = state.sample_count >= _MIN_SAMPLE_COUNT
    if has_samples:
        estimate_error_probabilities(tree, workspace, moments, _SIGMOID_SLOPE)
    state.sample_count = 0
    for k in range(packing.state[0].free_count):
        i = packing.free_cases[k]
        if has_samples:
            probabilities[i] += (1.0 - _PARENT_WEIGHT) * (estimates[i] - probabilities[i])
        estimates[i] = min(probabilities[i], _MAX_PROBABILITY)


@step
def _compute_degrees(packing: Packing, mean_weight: float) -> None:
    """Count each case's conflicts, favoring those that are short and have a large share."""
    degrees = packing.case_values[DEGREE]
    for k in range(packing.state[0].free_count):
        degrees[packing.free_cases[k]] = _MIN_DEGREE
    for index in range(packing.state[0].conflict_count):
        size = packing.members[index, 0]
        term = (1.0 + _SHARE_WEIGHT * packing.shares[index] / mean_weight) / (size * size)
        for k in range(size):
            degrees[packing.members[index, k + 1]] += term


@step
def _select_case(tree: SearchTree, packing: Packing) -> int:
    """Write each free case's residual weight, and return the case to branch on, or -1."""
    state, node, values = tree.state[0], packing.state[0], packing.case_values
    _compute_degrees(packing, state.mean_weight)
    gap = (state.cutoff - state.bound) / (state.cutoff - state.fixed_loss + 1e-9)
    best_case, best_score = -1, -1.0
    price_weight = _BRANCHING_PRICE_WEIGHT * max(1.0 - gap / _MAX_BRANCHING_PRICE_GAP, 0.0)
    for k in range(node.free_count):
        i = as_index(packing.free_cases[k])
        case, probability = tree.cases[i], values[ERROR_PROBABILITY, i]
        case.residual_weight = packing.slacks[i] / node.share_scale
        estimate = probability + price_weight * (min(get_price(packing, i), 1.0) - probability)
        score = estimate * values[DEGREE, i]
        can_be_error = state.bound + case.residual_weight <= state.cutoff
        is_candidate = case.residual_weight < case.weight or gap > _MAX_LOADED_GAP
        if can_be_error and is_candidate and score > best_score:
            best_case, best_score = i, score
    is_reliable = node.conflict_count > 0 and node.failure_excess <= _MAX_FAILURE_EXCESS
    return best_case if is_reliable else -1


@step
def branch_on_packing(
    tree: SearchTree, workspace: NodeWorkspace, packing: Packing, stack: PackingStack
) -> None:
    """Fix cases by their slack and branch; with no case to branch on, switch to greedy packing."""
    state, case_index = tree.state[0], _select_case(tree, packing)
    probabilities = workspace.error_probabilities[state.depth % len(workspace.error_probabilities)]
    save_packing(tree, packing, stack)
    state.depth += 1
    if case_index < 0:
        state.bound, state.stage = state.fixed_loss, SOLVE_FIXED_CASES
        return
    if not packing.state[0].records_proof:
        fix_by_residual_weight(tree, probabilities)
    fix_case(tree, case_index, FIXED_ERROR)
    state.stage = OPEN_NODE
