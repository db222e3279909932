"""The scan of supports of 0/1 items: bounds on 16 supports at once, then the points of the rest."""

from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.score_card.kernels.pattern_bounds import fill_table, filter_by_monotonicity
from separatrix.solvers.score_card.kernels.pattern_counts import (
    BLOCK_SIZE,
    count_blocks,
    count_gains,
    update_gains,
)
from separatrix.solvers.score_card.kernels.point_search import (
    ConditionProblem,
    ConditionWorkspace,
    compute_required_gain,
    search_points,
    set_points,
)
from separatrix.solvers.score_card.kernels.state import Scan
from separatrix.solvers.score_card.kernels.supports import (
    advance_prefix,
    is_allowed_prefix,
)
from separatrix.solvers.simd import find_first_lane
from separatrix.solvers.views import as_view

_PREFIX_WORK = 30


@step
def _mask_lanes_below(lane: int) -> int:
    return (1 << min(max(lane, 0), BLOCK_SIZE)) - 1


@step
def _scan_last_item(scan: Scan, problem: ConditionProblem, workspace: ConditionWorkspace) -> bool:
    """Search the last items from the cursor's on; return False if paused."""
    support, state, table = scan.support, scan.state[0], workspace.table
    size, item_count = len(support), len(problem.conditions.values)
    start = support[size - 1]
    stop = start + 1 if state.fixed_count == size else item_count
    required_gain = compute_required_gain(scan, problem.objective, problem.relaxation)
    for block in range(count_blocks(support, problem.conditions) - 1, -1, -1):
        first_item = item_count + 1 - (block + 1) * BLOCK_SIZE
        mask = fill_table(workspace.gains.prefix, block, table, required_gain)
        mask &= _mask_lanes_below(stop - first_item) - _mask_lanes_below(start - first_item)
        state.work += len(table)
        if mask == 0:
            continue
        mask = filter_by_monotonicity(table, mask, required_gain, workspace.sign_masks)
        state.work += size * len(table)
        while mask:
            lane = find_first_lane(mask)
            mask &= mask - 1
            support[size - 1] = first_item + lane
            if not is_allowed_prefix(support, size, problem.constraints):
                continue
            if not (state.has_open_support and support[size - 1] == start):
                set_points(scan.points, 0, -workspace.max_points, workspace.max_points)
            state.has_open_support = not search_points(scan, lane, problem, workspace)
            if state.has_open_support:
                return False
            required_gain = compute_required_gain(scan, problem.objective, problem.relaxation)
    return True


@simd_kernel
def scan_conditions(scan: Scan, problem: ConditionProblem, workspace: ConditionWorkspace) -> bool:
    """Continue the scan until `work_limit`, and return whether it has finished."""
    scan, problem, workspace = as_view(scan), as_view(problem), as_view(workspace)
    conditions, row_gains = problem.conditions, problem.relaxation.row_gains
    support, state, length = scan.support, scan.state[0], len(scan.support) - 1
    can_update = False
    while state.work < state.work_limit:
        is_allowed = is_allowed_prefix(support, length, problem.constraints)
        if is_allowed:
            if can_update:
                state.work += update_gains(support, conditions, row_gains, workspace.gains)
            else:
                state.work += count_gains(support, conditions, row_gains, workspace.gains)
            if not _scan_last_item(scan, problem, workspace):
                return False
        state.has_open_support = False
        state.work += _PREFIX_WORK
        position = advance_prefix(scan, length, len(conditions.values))
        if position < 0:
            return True
        can_update = is_allowed and position == length - 1
    return False
