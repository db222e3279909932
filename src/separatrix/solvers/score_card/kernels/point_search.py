"""The depth-first search of the points of one support of 0/1 items."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.linalg import fill_vector
from separatrix.solvers.score_card.kernels.evaluation import compute_loss_limit, evaluate_card
from separatrix.solvers.score_card.kernels.pattern_counts import (
    BLOCK_SIZE,
    Conditions,
    PatternGains,
    compute_row_patterns,
)
from separatrix.solvers.score_card.kernels.point_bounds import (
    assign_points,
    can_meet_limits,
    initialize_class_sums,
    initialize_sums,
)
from separatrix.solvers.score_card.kernels.state import Cells, Constraints, Objective, Scan
from separatrix.solvers.score_card.kernels.supports import get_point_range

# Exceeds the relative rounding error of the float32 sums of class weights.
_FLOAT32_MARGIN = 4e-6
_NODE_WORK, _GROUP_WORK = 15, 4


class Relaxation(NamedTuple):
    """An allowed card with loss L has a gain of at least `(base_loss - L) * scale`.

    The gains are those of the linear class `costs`.
    """

    row_gains: np.ndarray
    costs: FloatArray
    base_loss: float
    scale: float


class ConditionProblem(NamedTuple):
    """What all the scans of one replicate read."""

    conditions: Conditions
    objective: Objective
    relaxation: Relaxation
    constraints: Constraints


class ConditionWorkspace(NamedTuple):
    """The arrays of one scan; see `pattern_bounds` and `point_bounds`."""

    gains: PatternGains
    table: np.ndarray
    sign_masks: np.ndarray
    sums: np.ndarray
    class_sums: np.ndarray
    origin: int
    max_points: int
    row_patterns: np.ndarray
    cells: Cells


@step
def compute_required_gain(scan: Scan, objective: Objective, relaxation: Relaxation) -> float:
    """Return the least gain of a card that can replace the incumbent."""
    return np.ceil((relaxation.base_loss - compute_loss_limit(scan, objective)) * relaxation.scale)


@step
def _fill_cells(
    scan: Scan, conditions: Conditions, objective: Objective, workspace: ConditionWorkspace
) -> None:
    patterns, weights = workspace.row_patterns, workspace.cells.weights
    compute_row_patterns(scan.support, len(scan.support), conditions.values, patterns)
    fill_vector(weights[0], 0.0)
    fill_vector(weights[1], 0.0)
    for row in range(len(patterns)):
        weights[0, patterns[row]] += objective.weights[0, row]
        weights[1, patterns[row]] += objective.weights[1, row]
    scan.state[0].work += 3 * len(patterns)


@step
def _get_lane_point_range(
    scan: Scan, position: int, lane: int, constraints: Constraints, workspace: ConditionWorkspace
) -> tuple[int, int]:
    """Narrow the range to the signs that `filter_by_monotonicity` has left."""
    low, high = get_point_range(scan, position, constraints)
    low = low if workspace.sign_masks[position, 0] >> lane & 1 else max(low, 1)
    return low, high if workspace.sign_masks[position, 1] >> lane & 1 else min(high, -1)


@step
def set_points(points: IntArray, position: int, value: int, max_points: int) -> None:
    """Move the cursor to the first points that have `value` at `position`."""
    points[position] = value
    for later in range(position + 1, len(points)):
        points[later] = -max_points


@inline_step
def _assign_position(
    scan: Scan, position: int, sums: np.ndarray, workspace: ConditionWorkspace
) -> float:
    """Return the bound after giving the item at `position` its points."""
    group_count = 1 << (len(scan.support) - 1 - position)
    max_total = (position + 1) * workspace.max_points
    scan.state[0].work += _NODE_WORK + _GROUP_WORK * group_count * (1 + max_total // BLOCK_SIZE)
    return assign_points(sums, workspace.origin, group_count, scan.points[position], max_total)


@step
def _compute_error_limit(scan: Scan, objective: Objective, class_index: int) -> float:
    """Return the most error weight that a better card can have in a class, rounded up."""
    limit = objective.allowances[class_index]
    if objective.costs[class_index] > 0.0:
        limit = compute_loss_limit(scan, objective) / objective.costs[class_index]
    limit = np.floor(limit) if objective.has_integer_weights else limit
    return limit + _FLOAT32_MARGIN * objective.class_totals[class_index]


@step
def _can_improve_by_class(
    scan: Scan,
    position: int,
    objective: Objective,
    relaxation: Relaxation,
    workspace: ConditionWorkspace,
) -> bool:
    """Give the item at `position` its points, and return whether a better card may follow."""
    class_sums = workspace.class_sums
    for class_index in range(2):
        _assign_position(scan, position, class_sums[class_index], workspace)
    group_count = 1 << (len(scan.support) - 1 - position)
    max_total = (position + 1) * workspace.max_points
    limits = _compute_error_limit(scan, objective, 0), _compute_error_limit(scan, objective, 1)
    scan.state[0].work += _NODE_WORK + _GROUP_WORK * group_count
    return can_meet_limits(
        class_sums, workspace.origin, group_count, max_total, relaxation.costs, limits
    )


@step
def search_points(
    scan: Scan, lane: int, problem: ConditionProblem, workspace: ConditionWorkspace
) -> bool:
    """Search the points in lexicographic order from `scan.points`; return False if paused."""
    points, state, size = scan.points, scan.state[0], len(scan.support)
    sums, origin, max_points = workspace.sums, workspace.origin, workspace.max_points
    objective, relaxation = problem.objective, problem.relaxation
    initialize_sums(workspace.table, lane, sums, origin)
    required_gain = compute_required_gain(scan, objective, relaxation)
    has_cells, position = False, 0
    while True:
        low, high = _get_lane_point_range(scan, position, lane, problem.constraints, workspace)
        if points[position] < low:
            set_points(points, position, low, max_points)
        if points[position] > high:
            if position == 0:
                return True
            position -= 1
        else:
            if has_cells and objective.has_allowance:
                can_improve = _can_improve_by_class(
                    scan, position, objective, relaxation, workspace
                )
            else:
                can_improve = _assign_position(scan, position, sums, workspace) >= required_gain
            if can_improve and position < size - 1:
                position += 1
                continue
            if can_improve and not has_cells:
                _fill_cells(scan, problem.conditions, objective, workspace)
                has_cells = True
                if objective.has_allowance:
                    # The cells allow a tighter bound, so descend to these points again with it.
                    initialize_class_sums(workspace.cells.weights, workspace.class_sums, origin)
                    position = 0
                    continue
            if can_improve:
                evaluate_card(scan, workspace.cells, objective)
                required_gain = compute_required_gain(scan, objective, relaxation)
        next_value = 1 if points[position] == -1 else points[position] + 1
        set_points(points, position, next_value, max_points)
        if state.work >= state.work_limit:
            return False
