"""Minimize `sum(ridge * coef^2) / 2 + sum(costs * max(0, targets - margins))` per replicate.

The descent runs in rounds. Each rebuilds its basis from the data, and a solution is optimal only
when a new round converges without improving it. Degenerate ties would stall the descent, so each
target is perturbed by its own tiny amount until the end.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray, Record, RecordArray
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.convex.design import (
    SLICE_WORK,
    Design,
    gather_replicate,
    gather_solution,
    scatter_solution,
)
from separatrix.solvers.convex.hinge_descent import DescentState, run_descent_steps
from separatrix.solvers.convex.hinge_directions import (
    FREE,
    DirectionBasis,
    clear_active_entries,
    rebuild_basis,
)
from separatrix.solvers.convex.hinge_line_search import Breakpoints
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.linalg import add_scaled, combine_rows, copy_vector, dot, weighted_dot
from separatrix.solvers.views import as_view

# A solution with a larger coefficient may be dominated by rounding error, and is no warm start.
MAX_STABLE_COEFFICIENT = 1e5

_SLOPE_TOLERANCE = 1e-13
_PERTURBATION = 1e-11
_GOLDEN_RATIO = 0.6180339887498949
# A round without improvement is limited by rounding error, so the tolerances grow by this factor.
_TOLERANCE_GROWTH = 3.0
_MAX_STALLS = 14
_MIN_STEPS_PER_SLICE = 8

# `remaining_steps` is zero between rounds. A refining round is the last, with less perturbation.
_STATUS_DTYPE = np.dtype(
    [
        ("replicate_index", np.int64),
        ("remaining_steps", np.int64),
        ("stall_count", np.int64),
        ("is_refining", np.int64),
        ("initial_objective", np.float64),
        ("previous_objective", np.float64),
    ]
)


class HingeProblem(NamedTuple):
    """`costs[replicate, case]` of mean about 1, `targets[case]` and `ridge[replicate, column]`."""

    costs: FloatArray
    targets: FloatArray
    ridge: FloatArray


class _Workspace(NamedTuple):
    """What persists between slices of work. The buffers are reshaped for each replicate."""

    solutions: FloatArray
    status: RecordArray
    saved_active_cases: IntArray
    active_cases: IntArray
    case_buffer: FloatArray
    term_buffer: FloatArray


def minimize_hinge_loss(
    design: Design, problem: HingeProblem, context: ExecutionContext | None = None
) -> FloatArray:
    """Return `solutions[replicate, term]`, NaN on failure. The first warm-starts the others."""
    replicate_count, term_count = len(design.is_kept), design.X.shape[1] + 1
    max_term_count = int(design.is_kept.sum(axis=1).max()) + 1
    workspace = _Workspace(
        solutions=np.zeros((replicate_count, term_count)),
        status=np.array([(0, 0, 0, 0, inf, inf)], _STATUS_DTYPE),
        saved_active_cases=np.full(term_count, FREE),
        active_cases=np.empty(term_count, np.int64),
        case_buffer=np.empty(6 * len(design.X)),
        term_buffer=np.empty((6 + max_term_count) * max_term_count),
    )
    is_finished = False
    while not is_finished:
        if context:
            context.check_cancelled()
        is_finished = _run_slice(design, problem, workspace)
    return workspace.solutions


@step
def _project_onto_active_cases(
    state: DescentState, basis: DirectionBasis, perturbation: float
) -> None:
    """Move the solution so that the active cases meet their targets, and recompute `slacks`.

    Each target is lowered by 1 to 2 times `perturbation`, in a quasi-random sequence.
    """
    Z, solution, slacks, margins = state.Z, state.solution, state.slacks, state.rates
    for i in range(len(slacks)):
        phase = _GOLDEN_RATIO * (i + 1) * sqrt(i + 2.0)
        slacks[i] = state.targets[i] - perturbation * (1.0 + phase - int(phase))
    for k in range(len(solution)):
        case = basis.active_cases[k]
        if case != FREE:
            residual = slacks[case]
            for j in range(len(solution)):
                residual -= Z[j, case] * solution[j]
            add_scaled(solution, residual, basis.vectors[k])
    combine_rows(Z, solution, margins)
    add_scaled(slacks, -1.0, margins)
    clear_active_entries(basis, slacks)


@step
def _compute_objective(state: DescentState, ridge: FloatArray, ignored_slack: float) -> float:
    total = 0.5 * weighted_dot(ridge, state.solution, state.solution)
    for i in range(len(state.slacks)):
        total += state.costs[i] * max(state.slacks[i] - ignored_slack, 0.0)
    return total


@step
def _has_slack_between(slacks: FloatArray, lower: float, upper: float) -> bool:
    count = 0
    for i in range(len(slacks)):
        count += lower < slacks[i] < upper
    return count > 0


@step
def _compute_intercept_range(
    state: DescentState, sign: float, slack_tolerance: float, slope_tolerance: float
) -> float:
    """Return how far the intercept can move in the direction `sign` at the same objective."""
    slope, magnitude, distance = 0.0, 0.0, inf
    for i in range(len(state.slacks)):
        slack, rate = state.slacks[i], sign * state.Z[0, i]
        is_violated = slack > slack_tolerance if rate > 0.0 else slack >= -slack_tolerance
        if is_violated:
            slope -= rate * state.costs[i]
            magnitude += state.costs[i]
        if is_violated == (rate > 0.0):
            distance = min(distance, abs(slack))
    return distance if slope <= slope_tolerance * magnitude and distance < inf else 0.0


@step
def _center_intercept(state: DescentState, tolerance: float) -> None:
    """If an interval of intercepts is optimal, take its midpoint."""
    slack_tolerance = tolerance * (1.0 + abs(state.solution[0]))
    upward = _compute_intercept_range(state, 1.0, slack_tolerance, tolerance)
    downward = _compute_intercept_range(state, -1.0, slack_tolerance, tolerance)
    state.solution[0] += 0.5 * (upward - downward)


@step
def _get_tolerances(status: Record, case_count: int) -> tuple[float, float]:
    """Return the current round's slope tolerance and perturbation."""
    growth = _TOLERANCE_GROWTH ** float(status.stall_count)
    perturbation = _PERTURBATION * sqrt(growth * case_count)
    return _SLOPE_TOLERANCE * growth, 1e-3 * perturbation if status.is_refining else perturbation


@step
def _start_round(state: DescentState, basis: DirectionBasis, workspace: _Workspace) -> None:
    status = workspace.status[0]
    rebuild_basis(basis, state.Z, workspace.saved_active_cases, state.direction)
    _project_onto_active_cases(state, basis, _get_tolerances(status, len(state.costs))[1])
    status.initial_objective = _compute_objective(state, basis.ridge, 0.0)
    status.remaining_steps = 6 * len(state.solution) + 40


@step
def _finish_round(
    state: DescentState, basis: DirectionBasis, workspace: _Workspace, has_converged: bool
) -> bool:
    """Record the round's result, and return whether the solution is final."""
    status, case_count = workspace.status[0], len(state.costs)
    tolerance, perturbation = _get_tolerances(status, case_count)
    status.remaining_steps = 0
    for k in range(len(basis.active_cases)):
        workspace.saved_active_cases[k] = basis.active_cases[k]
    objective = _compute_objective(state, basis.ridge, 0.0)
    has_improved = objective < status.initial_objective * (1.0 - 10 * tolerance)
    if status.is_refining or (has_converged and not has_improved):
        _project_onto_active_cases(state, basis, 0.0)
        # The perturbation can select the wrong active cases: extreme outliers magnify it, and a
        # column in tiny units changes the margins by no more than it does.
        max_objective = objective + 4 * perturbation * case_count
        needs_refining = _compute_objective(state, basis.ridge, perturbation) > max_objective
        needs_refining |= _has_slack_between(state.slacks, 0.01 * perturbation, 100 * perturbation)
        if needs_refining and not status.is_refining:
            status.is_refining = 1
            return False
        _center_intercept(state, 1000 * tolerance)
        return True
    # An improvement that only recovers what rebuilding the basis lost counts as a stall.
    if not objective < status.previous_objective * (1.0 - tolerance):
        status.stall_count += 1
        objective = inf
    status.previous_objective = objective
    if status.stall_count > _MAX_STALLS:
        state.solution[0] = np.nan
        return True
    return False


@step
def _run_rounds(
    state: DescentState,
    basis: DirectionBasis,
    breakpoints: Breakpoints,
    workspace: _Workspace,
    work: int,
) -> tuple[bool, int]:
    """Descend until `SLICE_WORK`; return whether the solution is final, and the new `work`."""
    state, basis, breakpoints = as_view(state), as_view(basis), as_view(breakpoints)
    status, (term_count, case_count) = workspace.status[0], state.Z.shape
    is_final, step_work = False, (term_count + 8) * (case_count + term_count)
    while not is_final and work < SLICE_WORK:
        if status.remaining_steps == 0:
            _start_round(state, basis, workspace)
            work += step_work + term_count * term_count * term_count
        tolerance, _ = _get_tolerances(status, case_count)
        slice_steps = max(_MIN_STEPS_PER_SLICE, SLICE_WORK // step_work)
        step_count, has_converged = run_descent_steps(
            state, basis, breakpoints, tolerance, min(status.remaining_steps, slice_steps)
        )
        status.remaining_steps -= step_count
        work += step_count * step_work
        if has_converged or status.remaining_steps == 0:
            is_final = _finish_round(state, basis, workspace, has_converged)
    return is_final, work


@step
def _start_next_replicate(workspace: _Workspace) -> None:
    solutions, status = workspace.solutions, workspace.status[0]
    status.replicate_index += 1
    status.stall_count, status.is_refining, status.previous_objective = 0, 0, inf
    for k in range(len(workspace.saved_active_cases)):
        workspace.saved_active_cases[k] = FREE
    is_stable = dot(solutions[0], solutions[0]) < MAX_STABLE_COEFFICIENT * MAX_STABLE_COEFFICIENT
    if status.replicate_index < len(solutions) and is_stable:
        copy_vector(solutions[0], solutions[status.replicate_index])


@kernel
def _run_slice(design: Design, problem: HingeProblem, workspace: _Workspace) -> bool:
    """Do about `SLICE_WORK` multiply-adds, and return whether every replicate is solved."""
    problem, workspace_view = as_view(problem), as_view(workspace)
    status, work = workspace.status[0], 0
    while status.replicate_index < len(workspace.solutions) and work < SLICE_WORK:
        index = status.replicate_index
        Z, rows, columns = gather_replicate(design, index)
        term_count, case_count = Z.shape
        by_case = workspace.case_buffer[: 6 * case_count].reshape(6, case_count)
        term_cells = (6 + term_count) * term_count
        by_term = workspace.term_buffer[:term_cells].reshape(6 + term_count, term_count)
        costs, targets, slacks, rates = by_case[0], by_case[1], by_case[2], by_case[3]
        solution, ridge = by_term[0], by_term[1]
        basis = DirectionBasis(by_term[6:], workspace.active_cases[:term_count], ridge)
        breakpoints = Breakpoints(by_case[4], by_case[5], np.empty(case_count, np.int64))
        min_cost = inf
        for i in range(case_count):
            costs[i], targets[i] = problem.costs[index, rows[i]], problem.targets[rows[i]]
            min_cost = min(min_cost, costs[i])
        state = DescentState(
            Z,
            costs,
            targets,
            slacks,
            rates,
            solution,
            by_term[2],
            by_term[3],
            by_term[4],
            by_term[5],
            min_cost,
        )
        ridge[0] = 0.0
        for j in range(term_count - 1):
            ridge[j + 1] = problem.ridge[index, columns[j]]
        if status.remaining_steps == 0:
            gather_solution(workspace.solutions[index], columns, solution)

        is_final, work = _run_rounds(state, basis, breakpoints, workspace_view, work)
        scatter_solution(Z, solution, columns, workspace.solutions[index])
        if is_final:
            _start_next_replicate(workspace_view)
    return status.replicate_index == len(workspace.solutions)
