"""A fractional packing of conflicts, and the rigorous lower bound that follows from it.

Each conflict has a share y >= 0, and a case's load is the sum of its conflicts' shares. If no free
case's load exceeds its weight w, the shares sum to a lower bound, because every conflict contains
an error. Maximizing that sum is a linear program whose dual variables x are the cases' prices. It
is solved approximately by the proximal point method: with a center c and a step s per case,
x = max(0, c + s (load - w)), and coordinate ascent moves each conflict's price sum toward 1.

Only `compute_bound` affects validity. It works in integers, on any shares whatsoever.
"""

import numpy as np

from separatrix.solvers.exact.kernels.fractional_state import (
    ERROR_PROBABILITY,
    PRICE_CENTER,
    PRICE_STEP,
    RAW_PRICE,
    Packing,
    PackingStack,
    as_index,
)
from separatrix.solvers.exact.kernels.state import FIXED_CORRECT, FREE, IMPLIED_ERROR, SearchTree
from separatrix.solvers.exact.kernels.trail import fix_case
from separatrix.solvers.jit import inline_step, step

# A case's step is this divided by its weight. Larger steps converge faster but oscillate.
_STEP_FACTOR = 0.81
# Successive over-relaxation of the coordinate steps.
_OVER_RELAXATION = 1.3
# A conflict with no share is not inherited if its price sum exceeds this; 1 would be tight.
_MAX_INHERITED_PRICE = 1.10
# With this cap on an integer share, no load can overflow 64 bits.
_MAX_INTEGER_SHARE = 2.0**44
# Counts as the size of a conflict's member that is an error, which satisfies the conflict.
_SATISFIED = 1 << 20
# Odd constants that mix the bits of a case index, and that advance the salt.
_HASH_MULTIPLIER, _SALT_INCREMENT = 0x1E3779B97F4A7C15, 0x2545F4914F6CDD1D


@inline_step
def get_price(packing: Packing, case_index: int) -> float:
    return max(packing.case_values[RAW_PRICE, case_index], 0.0)


@inline_step
def register_conflict(packing: Packing, index: int) -> bool:
    """Hash the conflict in row `index` of the pool. Return False if the pool already has it."""
    key = packing.state[0].hash_salt
    for k in range(packing.members[index, 0]):
        mixed = (as_index(packing.members[index, k + 1]) + 1) * _HASH_MULTIPLIER
        key += mixed * (mixed >> 29)
    slot = np.uint64(key >> 20 & len(packing.hashes) - 1)
    is_new = packing.hashes[slot] != key
    packing.hashes[slot] = key
    return is_new


@inline_step
def initialize_share(packing: Packing, index: int, share: float) -> None:
    """Give the conflict in row `index` its share, and add that to its cases' raw prices."""
    values, total_step = packing.case_values, 0.0
    for k in range(packing.members[index, 0]):
        i = packing.members[index, k + 1]
        total_step += values[PRICE_STEP, i]
        values[RAW_PRICE, i] += values[PRICE_STEP, i] * share
    packing.shares[index], packing.share_steps[index] = share, _OVER_RELAXATION / total_step


@inline_step
def update_share(packing: Packing, index: int) -> None:
    """Take one step of coordinate ascent."""
    members, values = packing.members, packing.case_values
    size, price = members[index, 0], 0.0
    for k in range(size):
        price += max(values[RAW_PRICE, members[index, k + 1]], 0.0)
    change = max((1.0 - price) * packing.share_steps[index], -packing.shares[index])
    packing.shares[index] += change
    for k in range(size):
        i = members[index, k + 1]
        values[RAW_PRICE, i] += values[PRICE_STEP, i] * change


@step
def sweep_shares(packing: Packing, sweep_count: int) -> int:
    """Update every share and then move the centers, `sweep_count` times. Return the work."""
    state, values = packing.state[0], packing.case_values
    for _ in range(sweep_count):
        for index in range(state.conflict_count):
            update_share(packing, index)
        for k in range(state.free_count):
            i = packing.free_cases[k]
            price = max(values[RAW_PRICE, i], 0.0)
            values[RAW_PRICE, i] += price - values[PRICE_CENTER, i]
            values[PRICE_CENTER, i] = price
    return sweep_count * (state.conflict_count * (4 + packing.members.shape[1]) + state.free_count)


@inline_step
def _find_min_slack(packing: Packing, index: int) -> int:
    slack = packing.slacks[packing.members[index, 1]]
    for k in range(packing.members[index, 0]):
        slack = min(slack, packing.slacks[packing.members[index, k + 1]])
    return slack


@inline_step
def _add_integer_share(packing: Packing, index: int, change: int) -> None:
    if change != 0:
        packing.integer_shares[index] += change
        for k in range(packing.members[index, 0]):
            packing.slacks[packing.members[index, k + 1]] -= change


@step
def compute_bound(tree: SearchTree, packing: Packing) -> float:
    """Round the shares down, remove each overload, fill the slack, and return the node's bound."""
    state, scale = packing.state[0], packing.state[0].share_scale
    for k in range(state.free_count):
        i = packing.free_cases[k]
        packing.slacks[i] = int(tree.cases[i].weight * scale)
    for index in range(state.conflict_count):
        share = packing.shares[index] * scale
        packing.integer_shares[index] = 0
        _add_integer_share(packing, index, int(min(share, _MAX_INTEGER_SHARE)) if share > 0 else 0)
    for index in range(state.conflict_count):
        if packing.integer_shares[index] > 0:
            overload = min(_find_min_slack(packing, index), 0)
            _add_integer_share(packing, index, max(overload, -packing.integer_shares[index]))
    total = 0
    for index in range(state.conflict_count):
        _add_integer_share(packing, index, _find_min_slack(packing, index))
        total += packing.integer_shares[index]
    tree.state[0].work += 2 * state.conflict_count * (4 + packing.members.shape[1])
    return tree.state[0].fixed_loss + total / scale


@step
def save_packing(tree: SearchTree, packing: Packing, stack: PackingStack) -> None:
    """Push the node's packing for its children, replacing any at the same depth."""
    state, depth = tree.state[0], tree.state[0].error_depth
    start = stop = stack.starts[depth]
    for index in range(min(packing.state[0].conflict_count, len(stack.shares) - start)):
        price = 0.0
        for k in range(packing.members[index, 0]):
            stack.members[stop, k + 1] = packing.members[index, k + 1]
            price += get_price(packing, packing.members[index, k + 1])
        stack.members[stop, 0], stack.shares[stop] = (
            packing.members[index, 0],
            packing.shares[index],
        )
        stack.conflict_ids[stop] = packing.conflict_ids[index]
        stop += (packing.shares[index] > 0) | (price <= _MAX_INHERITED_PRICE)
    stack.starts[depth + 1], state.saved_depth = stop, depth
    level = depth % len(stack.prices)
    for i in range(state.case_count):
        stack.prices[level, i] = packing.case_values[PRICE_CENTER, i]
        stack.error_probabilities[level, i] = packing.case_values[ERROR_PROBABILITY, i]
    state.work += (stop - start) * (4 + stack.members.shape[1]) + state.case_count


@step
def _count_free_members(tree: SearchTree, packing: Packing, stack: PackingStack) -> bool:
    """Write the saved conflicts' new sizes to `integer_shares`, and fix the implied errors.

    `slacks` receives each case's contribution to a size. Both arrays are unused until the next
    bound. Return False if some conflict has only correct cases.
    """
    state, contributions = tree.state[0], packing.slacks
    start, stop = stack.starts[state.saved_depth], stack.starts[state.saved_depth + 1]
    for i in range(state.case_count):
        status = tree.cases[i].status
        contributions[i] = 1 if status == FREE else 0 if status == FIXED_CORRECT else _SATISFIED
    has_changed = True
    while has_changed:
        has_changed = False
        for index in range(start, stop):
            size = 0
            for k in range(stack.members[index, 0]):
                size += contributions[stack.members[index, k + 1]]
            packing.integer_shares[index - start] = size
            if size == 0:
                packing.state[0].infeasible_id = stack.conflict_ids[index]
                return False
            for k in range(stack.members[index, 0] if size == 1 else 0):
                i = as_index(stack.members[index, k + 1])
                if contributions[i] == 1:
                    fix_case(tree, i, IMPLIED_ERROR)
                    packing.implying_ids[i] = stack.conflict_ids[index]
                    contributions[i], has_changed = _SATISFIED, True
    return True


@step
def list_free_cases(tree: SearchTree, packing: Packing) -> None:
    """Empty the pool, and set each free case's raw price for a load of zero."""
    state, values = packing.state[0], packing.case_values
    state.conflict_count = state.free_count = 0
    state.hash_salt += _SALT_INCREMENT
    state.has_new_errors = False
    for i in range(tree.state[0].case_count):
        packing.free_cases[state.free_count] = i
        state.free_count += tree.cases[i].status == FREE
        values[PRICE_STEP, i] = _STEP_FACTOR / tree.cases[i].weight
        values[RAW_PRICE, i] = values[PRICE_CENTER, i] - _STEP_FACTOR


@step
def load_packing(tree: SearchTree, packing: Packing, stack: PackingStack) -> bool:
    """Inherit the nearest ancestor's packing. Return False if it shows the node infeasible.

    The conflicts are sorted by size, which makes the branches of their loops predictable.
    """
    state, starts, sizes = tree.state[0], packing.bucket_starts, packing.integer_shares
    depth = state.saved_depth = min(state.saved_depth, state.error_depth)
    start, stop = stack.starts[depth], stack.starts[depth + 1]
    state.work += 3 * (stop - start) * (4 + stack.members.shape[1]) + 4 * state.case_count
    if not _count_free_members(tree, packing, stack):
        return False
    level = depth % len(stack.prices)
    for i in range(state.case_count):
        packing.case_values[PRICE_CENTER, i] = stack.prices[level, i]
        packing.case_values[ERROR_PROBABILITY, i] = stack.error_probabilities[level, i]
    list_free_cases(tree, packing)
    for size in range(len(starts)):
        starts[size] = 0
    for index in range(stop - start):
        if sizes[index] < _SATISFIED:
            starts[sizes[index] + 1] += 1
    for size in range(1, len(starts)):
        starts[size] += starts[size - 1]
    packing.state[0].conflict_count = starts[len(starts) - 1]
    for index in range(start, stop):
        size = sizes[index - start]
        if size >= _SATISFIED:
            continue
        row, length = starts[size], 0
        starts[size] += 1
        for k in range(stack.members[index, 0]):
            packing.members[row, length + 1] = stack.members[index, k + 1]
            length += packing.slacks[stack.members[index, k + 1]]
        packing.members[row, 0], packing.conflict_ids[row] = size, stack.conflict_ids[index]
        register_conflict(packing, row)
        initialize_share(packing, row, np.float64(stack.shares[index]))
    return True
