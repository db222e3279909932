"""A round of new conflicts for a node's fractional packing, one simplex run per seed case."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.kernels.fractional_packing import (
    get_price,
    initialize_share,
    register_conflict,
    update_share,
)
from separatrix.solvers.exact.kernels.fractional_state import (
    BUCKET_COUNT,
    ERROR_PROBABILITY,
    USE_COUNT,
    Packing,
    Tableau,
    as_index,
)
from separatrix.solvers.exact.kernels.incumbent import count_remaining_errors
from separatrix.solvers.exact.kernels.state import (
    FIXED_ERROR,
    FREE,
    IMPLIED_ERROR,
    SearchState,
    SearchTree,
)
from separatrix.solvers.exact.kernels.tableau_check import extract_conflict, verify_multipliers
from separatrix.solvers.exact.kernels.tableau_columns import build_tableau, update_column
from separatrix.solvers.exact.kernels.tableau_simplex import find_seeded_conflict, solve_fixed_cases
from separatrix.solvers.exact.kernels.trail import fix_case
from separatrix.solvers.jit import step

# The seeds are the likeliest errors: this many per error still to be proven, plus a few.
_SEEDS_PER_ERROR, _MIN_SEED_COUNT = 1.35, 2.5
# A conflict raises the bound if its price sum is below 1. Child nodes can use slightly higher sums.
_MAX_NEW_CONFLICT_PRICE = 1.02
# A round ends early if its estimated gain exceeds the gap by this many errors.
_GAIN_MARGIN = 0.3


@step
def _log_conflict(tree: SearchTree, packing: Packing) -> int:
    """Return an identifier for `tree.conflict`, and record the conflict unless the log is full."""
    state, size = packing.state[0], tree.state[0].conflict_size
    if state.logged_count < len(packing.conflict_log):
        packing.conflict_log[state.logged_count, 0] = size
        for k in range(size):
            sign = -1 if tree.cases[tree.conflict[k]].status == FIXED_ERROR else 1
            packing.conflict_log[state.logged_count, k + 1] = sign * (tree.conflict[k] + 1)
    state.logged_count += 1
    return state.logged_count - 1


@step
def _get_probability_bucket(probability: float) -> int:
    return min(int((1.0 - probability) * BUCKET_COUNT), BUCKET_COUNT - 1) if probability < 1 else 0


@step
def _sort_seeds(packing: Packing) -> None:
    """List the free cases by descending error probability, with a counting sort."""
    state, starts = packing.state[0], packing.bucket_starts
    probabilities = packing.case_values[ERROR_PROBABILITY]
    for bucket in range(BUCKET_COUNT + 1):
        starts[bucket] = 0
    for k in range(state.free_count):
        starts[_get_probability_bucket(probabilities[packing.free_cases[k]]) + 1] += 1
    for bucket in range(BUCKET_COUNT):
        starts[bucket + 1] += starts[bucket]
    for k in range(state.free_count):
        bucket = _get_probability_bucket(probabilities[packing.free_cases[k]])
        packing.seeds[starts[bucket]] = packing.free_cases[k]
        starts[bucket] += 1
    state.seed_index = 0


@step
def start_round(tree: SearchTree, packing: Packing, tableau: Tableau, offsets: FloatArray) -> bool:
    """Build the tableau and sort the seeds. Return False if the fixed cases are a conflict."""
    build_tableau(tree, packing, tableau)
    entering_case = solve_fixed_cases(tree.state[0], tableau)
    if entering_case >= 0:
        extract_conflict(tree, tableau, entering_case)
        if verify_multipliers(tree, tableau, tableau.base, offsets):
            packing.state[0].infeasible_id = _log_conflict(tree, packing)
            return False
    _sort_seeds(packing)
    packing.state[0].estimated_gain, packing.state[0].failure_excess = 0.0, 0
    return True


@step
def _stage_conflict(tree: SearchTree, packing: Packing) -> float:
    """Write the free cases of `tree.conflict` to the pool's next row, and return their price sum.

    The sum is infinite if the conflict has an implied error, which already satisfies it.
    """
    index, size, price = packing.state[0].conflict_count, 0, 0.0
    for k in range(tree.state[0].conflict_size):
        i = tree.conflict[k]
        if tree.cases[i].status == IMPLIED_ERROR:
            price = np.inf
        elif tree.cases[i].status == FREE:
            size, price = size + 1, price + get_price(packing, i)
            packing.members[index, size] = i
    packing.members[index, 0] = size
    return price


@step
def _add_conflict(tree: SearchTree, packing: Packing, index: int, price: float) -> None:
    """Add the verified conflict in row `index` to the pool, or fix its only free case."""
    node, size = packing.state[0], packing.members[index, 0]
    conflict_id = _log_conflict(tree, packing)
    if size == 0:
        node.infeasible_id = conflict_id
    elif size == 1:
        i = as_index(packing.members[index, 1])
        fix_case(tree, i, IMPLIED_ERROR)
        packing.implying_ids[i], node.has_new_errors = conflict_id, True
        node.estimated_gain += tree.cases[i].weight * max(1.0 - price, 0.0)
    else:
        packing.conflict_ids[index] = conflict_id
        node.conflict_count += 1
        initialize_share(packing, index, 0.0)
        update_share(packing, index)
        node.estimated_gain += packing.shares[index] * (1.0 - price)


@step
def _run_seed(
    tree: SearchTree, packing: Packing, tableau: Tableau, offsets: FloatArray, seed: int
) -> bool:
    """Search for a conflict, and add it if it is cheap, new and valid. Return whether it was."""
    entering_case = find_seeded_conflict(tree, packing, tableau, seed)
    if entering_case < 0:
        return False
    extract_conflict(tree, tableau, entering_case)
    index, price = packing.state[0].conflict_count, _stage_conflict(tree, packing)
    if packing.members[index, 0] > 1:
        is_useful = price < _MAX_NEW_CONFLICT_PRICE and register_conflict(packing, index)
    else:
        is_useful = price < np.inf
    is_added = is_useful and verify_multipliers(tree, tableau, tableau.current, offsets)
    packing.state[0].failure_excess += is_useful - 2 * is_added
    if is_added:
        _add_conflict(tree, packing, index, price)
    for k in range(packing.members[index, 0]):
        i = as_index(packing.members[index, k + 1])
        packing.case_values[USE_COUNT, i] += 1.0
        if tableau.case_columns[i] > 0:
            update_column(packing, tableau, i, tableau.case_columns[i])
    return is_added


@step
def _is_round_complete(state: SearchState, packing: Packing) -> bool:
    node = packing.state[0]
    seed_count = _SEEDS_PER_ERROR * count_remaining_errors(state) + _MIN_SEED_COUNT
    estimated_bound = state.bound + node.estimated_gain
    return (
        node.seed_index + 1 > seed_count
        or node.conflict_count == len(packing.shares)
        or state.fixed_loss > state.cutoff
        or estimated_bound > state.cutoff + _GAIN_MARGIN * state.mean_weight
    )


@step
def generate_conflicts(
    tree: SearchTree, packing: Packing, tableau: Tableau, offsets: FloatArray
) -> bool:
    """Run the round's seeds until the kernel must pause. Return False if the node is infeasible.

    A seed whose run was useless skips the node's next round.
    """
    state, node = tree.state[0], packing.state[0]
    while node.seed_index < node.free_count and state.work < state.pause_work:
        seed = packing.seeds[node.seed_index]
        if _is_round_complete(state, packing):
            node.seed_index = node.free_count
            break
        node.seed_index += 1
        if tree.cases[seed].status != FREE or tree.cases[seed].is_extreme:
            continue
        if packing.failed_node_ids[seed] == node.node_id:
            packing.failed_node_ids[seed] = 0
        elif not _run_seed(tree, packing, tableau, offsets, seed):
            packing.failed_node_ids[seed] = node.node_id
        if node.infeasible_id >= 0:
            return False
    return True
