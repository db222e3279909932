"""Among candidate rules the least loss wins, and among their cells the maximum margin.

A candidate determines which points are correct, and each of those needs a margin of 1. So does a
point that belongs to both classes, on either side. A depth-first search, pruned by the norm,
selects those sides.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array, IntArray
from separatrix.solvers.exact.max_margin.active_set import (
    OPTIMAL,
    RUNNING,
    ActiveSet,
    advance_active_set,
    start_active_set,
)
from separatrix.solvers.jit import inline_step, kernel, step
from separatrix.solvers.linalg import copy_vector
from separatrix.solvers.records import Record, RecordArray, define_record
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE
from separatrix.solvers.views import as_view

# Margins with this relative difference are equal; the active-set method is accurate to 1e-11.
_TIE_TOLERANCE = 1e-9
# Coefficients are less accurate than the norm, which is stationary at the optimum.
_COEFFICIENT_TOLERANCE = 100 * _TIE_TOLERANCE
# An IP-OLDF candidate has cases on its hyperplane. Converting it to the original units can move
# them beyond `BOUNDARY_TOLERANCE`, but not beyond this.
_CONVERSION_TOLERANCE = 1e-8
# The search over sides is exponential, so it stops after about 0.3 s per candidate.
_MAX_SIDE_SEARCH_WORK = 300_000_000
# Neighboring cones find the same cell, so duplicates are close together in the candidates.
_RECENT_CELL_COUNT = 64
_HASH_MULTIPLIER = 1_000_003


@define_record
class Selection(Record):
    """Describes the best rule so far of one replicate."""

    loss: float
    squared_norm: float  # infinite if the rule is a candidate whose margin was not maximized
    tolerance: float
    search_loss: float  # in IP-OLDF, the candidates' loss as the search counted it; else infinite
    remaining_work: int
    has_candidate: bool  # whether a candidate of the current list has been evaluated
    is_truncated: bool


@define_record
class TieBreakState(Record):
    candidate_index: int
    is_solving: bool  # whether the active-set method is running on that candidate
    cell_loss: float
    candidate_start_work: int
    depth: int


class TieBreakData(NamedTuple):
    """The points and, per replicate, the weights of `MergedProblem` and the column scales."""

    points: FloatArray
    signed_weights: FloatArray
    shared_weights: FloatArray
    scales: FloatArray
    origin_index: int


class TieBreakWorkspace(NamedTuple):
    state: RecordArray[TieBreakState]
    branch_points: IntArray
    has_open_branch: BoolArray
    recent_cells: IntArray
    scratch_sides: Int8Array


def allocate_tie_break(point_count: int) -> TieBreakWorkspace:
    return TieBreakWorkspace(
        TieBreakState.allocate(),
        np.empty(point_count, np.int64),
        np.empty(point_count, np.bool_),
        np.empty(_RECENT_CELL_COUNT, np.int64),
        np.empty(point_count, np.int8),
    )


@inline_step
def _compute_score(points: FloatArray, i: int, rule: FloatArray, tolerance: float) -> float:
    """Return the score as `compute_linear_scores` does: exactly 0 within the relative tolerance."""
    score = float(rule[points.shape[1]])
    magnitude = abs(score)
    for j in range(points.shape[1]):
        score += rule[j] * points[i, j]
        magnitude += abs(rule[j] * points[i, j])
    return score if abs(score) > tolerance * magnitude else 0.0


@step
def _assign_sides(
    data: TieBreakData, replicate: int, rule: FloatArray, sides: Int8Array, tolerance: float
) -> tuple[float, float, int]:
    """Write the side on which each point needs a margin.

    Return the loss of the rule's cell, the further loss from points of both classes that are on the
    rule's hyperplane, and a hash of the cell.
    """
    cell_loss, boundary_loss, cell_hash = 0.0, 0.0, replicate
    for i in range(len(data.points)):
        weight, shared_weight = data.signed_weights[replicate, i], data.shared_weights[replicate, i]
        score = _compute_score(data.points, i, rule, tolerance)
        side = int(score > 0) - int(score < 0)
        if side == 0 and data.origin_index >= 0:
            side = 1 if weight > 0 else -1
        is_correct = side * weight > 0
        sides[i] = side * (is_correct | ((shared_weight > 0) & (weight != 0)))
        cell_loss += 0.0 if is_correct else abs(weight)
        boundary_loss += shared_weight if side == 0 else 0.0
        cell_hash = cell_hash * _HASH_MULTIPLIER + sides[i]
    return cell_loss, boundary_loss, cell_hash


@step
def _select_branching_point(
    data: TieBreakData, replicate: int, rule: FloatArray, sides: Int8Array
) -> tuple[int, int]:
    """Return the free point that most needs a side, or -1, and the side to try first."""
    best_point, best_side, min_distance = -1, 0, 1.0 - _TIE_TOLERANCE
    for i in range(len(data.points) if data.origin_index < 0 else 0):
        weight, shared_weight = data.signed_weights[replicate, i], data.shared_weights[replicate, i]
        if sides[i] != 0 or (weight == 0 and shared_weight == 0):
            continue
        score = _compute_score(data.points, i, rule, BOUNDARY_TOLERANCE)
        if shared_weight == 0 and score * weight >= 0:
            # The candidate was not optimal, and this error can be corrected.
            return i, 1 if weight > 0 else -1
        if shared_weight > 0 and abs(score) < min_distance:
            best_point, best_side, min_distance = i, 1 if score >= 0 else -1, abs(score)
    return best_point, best_side


@step
def _precedes_rule(
    rule: FloatArray, other: FloatArray, scales: FloatArray, squared_norm: float
) -> bool:
    """Order by the standardized coefficients lexicographically, then by descending intercept."""
    for j in range(len(scales)):
        difference = (rule[j] - other[j]) * scales[j]
        if abs(difference) > _COEFFICIENT_TOLERANCE * sqrt(squared_norm):
            return difference < 0
    # Beside a column with a huge scale, different rules can be equal to that tolerance.
    if rule[len(scales)] != other[len(scales)]:
        return rule[len(scales)] > other[len(scales)]
    for j in range(len(scales)):
        if rule[j] != other[j]:
            return rule[j] < other[j]
    return False


@step
def _update_selection(
    rule: FloatArray,
    loss: float,
    squared_norm: float,
    scales: FloatArray,
    selection: Selection,
    selected_rule: FloatArray,
) -> None:
    norm_difference = abs(squared_norm - selection.squared_norm)
    if abs(loss - selection.loss) > selection.tolerance:
        is_better = loss < selection.loss
    elif squared_norm < np.inf and norm_difference <= 2 * _TIE_TOLERANCE * squared_norm:
        is_better = _precedes_rule(rule, selected_rule, scales, squared_norm)
    else:
        is_better = squared_norm < selection.squared_norm
    if is_better or np.isnan(selected_rule[len(scales)]):
        selection.loss, selection.squared_norm = loss, squared_norm
        copy_vector(rule, selected_rule)


@step
def _start_candidate(
    data: TieBreakData,
    workspace: TieBreakWorkspace,
    active: ActiveSet,
    replicate: int,
    candidate: FloatArray,
    selection: Selection,
    selected_rule: FloatArray,
) -> bool:
    """Evaluate the candidate itself. Return whether its cell is new and could be selected."""
    state, scales = workspace.state[0], data.scales[replicate]
    sides, max_loss = active.sides, selection.search_loss + selection.tolerance
    loss, boundary_loss, cell_hash = _assign_sides(
        data, replicate, candidate, sides, BOUNDARY_TOLERANCE
    )
    candidate_loss = loss + boundary_loss
    if loss > max_loss:
        loss, _, cell_hash = _assign_sides(data, replicate, candidate, sides, _CONVERSION_TOLERANCE)
        selection.is_truncated |= loss > max_loss
    active.state[0].work += len(data.points) * (4 + len(scales))
    is_duplicate = False
    for k in range(min(state.candidate_index, _RECENT_CELL_COUNT)):
        is_duplicate |= workspace.recent_cells[k] == cell_hash
    workspace.recent_cells[state.candidate_index % _RECENT_CELL_COUNT] = cell_hash
    if is_duplicate or loss > selection.loss + selection.tolerance:
        return False
    _update_selection(candidate, candidate_loss, np.inf, scales, selection, selected_rule)
    for j in range(len(scales)):
        active.inverse_scales[j] = 1.0 / scales[j] if scales[j] > 0 else 0.0
    state.cell_loss, state.depth, state.candidate_start_work = loss, 0, active.state[0].work
    return True


@step
def _branch_or_select(
    data: TieBreakData,
    workspace: TieBreakWorkspace,
    active: ActiveSet,
    replicate: int,
    selection: Selection,
    selected_rule: FloatArray,
) -> bool:
    """Give one more point a side and return True, or else offer `active.rule` for selection."""
    state, scales = workspace.state[0], data.scales[replicate]
    point, side = _select_branching_point(data, replicate, active.rule, active.sides)
    active.state[0].work += len(data.points) * (4 + len(scales))
    if point >= 0:
        active.sides[point], workspace.branch_points[state.depth] = side, point
        workspace.has_open_branch[state.depth] = data.shared_weights[replicate, point] > 0
        state.depth += 1
        return True
    loss, boundary_loss, _ = _assign_sides(
        data, replicate, active.rule, workspace.scratch_sides, BOUNDARY_TOLERANCE
    )
    # Rounding has moved a case off an IP-OLDF rule's hyperplane, so this cell's margin is unknown.
    selection.is_truncated |= (
        data.origin_index >= 0 and loss > state.cell_loss + selection.tolerance
    )
    squared_norm = active.state[0].squared_norm
    _update_selection(
        active.rule, loss + boundary_loss, squared_norm, scales, selection, selected_rule
    )
    return False


@step
def _backtrack(workspace: TieBreakWorkspace, active: ActiveSet, selection: Selection) -> bool:
    """Move the deepest point with an open branch to its other side. Return whether one moved."""
    state = workspace.state[0]
    while state.depth > 0 and not workspace.has_open_branch[state.depth - 1]:
        state.depth -= 1
        active.sides[workspace.branch_points[state.depth]] = 0
    if state.depth == 0:
        return False
    if active.state[0].work - state.candidate_start_work > _MAX_SIDE_SEARCH_WORK:
        selection.is_truncated = True
        return False
    workspace.has_open_branch[state.depth - 1] = False
    active.sides[workspace.branch_points[state.depth - 1]] *= -1
    return True


@kernel
def advance_tie_break(
    data: TieBreakData,
    workspace: TieBreakWorkspace,
    active: ActiveSet,
    replicate_indices: IntArray,
    candidates: FloatArray,
    selections: RecordArray[Selection],
    rules: FloatArray,
    work_limit: int,
) -> bool:
    """Improve `rules[replicate]` by the candidates. Return False if `work_limit` ran out first."""
    data, workspace, active = as_view(data), as_view(workspace), as_view(active)
    replicate_indices, candidates = as_view(replicate_indices), as_view(candidates)
    selections, rules = as_view(selections), as_view(rules)
    state, counter = workspace.state[0], active.state[0]
    stop_work = counter.work + work_limit
    while state.candidate_index < len(candidates) and counter.work < stop_work:
        replicate, start_work = replicate_indices[state.candidate_index], counter.work
        selection, rule = selections[replicate], rules[replicate]
        if selection.remaining_work <= 0 and selection.has_candidate:
            selection.is_truncated, needs_run = True, False
        elif not state.is_solving:
            candidate, selection.has_candidate = candidates[state.candidate_index], True
            needs_run = _start_candidate(
                data, workspace, active, replicate, candidate, selection, rule
            )
        else:
            is_tied = state.cell_loss >= selection.loss - selection.tolerance
            norm_limit = selection.squared_norm * (1 + 4 * _TIE_TOLERANCE) if is_tied else np.inf
            pause_work = min(stop_work, counter.work + selection.remaining_work)
            outcome = advance_active_set(data.points, active, norm_limit, pause_work)
            if outcome == RUNNING:
                selection.remaining_work -= counter.work - start_work
                continue
            needs_run = (
                outcome == OPTIMAL
                and _branch_or_select(data, workspace, active, replicate, selection, rule)
            ) or _backtrack(workspace, active, selection)
        selection.remaining_work -= counter.work - start_work
        state.is_solving = needs_run
        if needs_run:
            start_active_set(active, data.origin_index)
        else:
            state.candidate_index += 1
    return state.candidate_index == len(candidates)
