"""Firth's logistic regression: maximize the log-likelihood plus log det(information) / 2.

Fisher scoring converges slowly on separable data, where the penalty's curvature is as large as the
likelihood's. The information matrix is therefore only the preconditioner of an L-BFGS iteration.
"""

from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.convex.design import (
    Design,
    gather_replicate,
    gather_solution,
    scatter_solution,
)
from separatrix.solvers.convex.logistic import (
    LogisticWorkspace,
    compute_step_size,
    create_workspace,
    factor_information,
    update_derivatives,
)
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.linalg import (
    add_scaled,
    combine_rows,
    copy_vector,
    dot,
    fill_vector,
    solve_lower,
    solve_lower_transposed,
)

_BLOCK_SIZE = 192
_HISTORY_LENGTH = 12
_MAX_STEPS = 1000
_FINAL_STEP_SIZE = 1e-9
# Steps below this size are rounding error once so many in a row fail to shrink.
_NOISE_STEP_SIZE, _MAX_STALLS = 1e-5, 8
# The objective need not be concave, and short steps reach the maximum nearest to the start.
_MAX_STEP_SIZE = 4.0
_OBJECTIVE_TOLERANCE = 1e-12


class _History(NamedTuple):
    """Ring buffers of the latest steps and gradient decreases, and the two-loop multipliers."""

    steps: FloatArray
    gradient_decreases: FloatArray
    multipliers: FloatArray


@step
def _evaluate_objective(workspace: LogisticWorkspace, solution: FloatArray) -> float:
    """Update `workspace` for `solution`, and return the penalized log-likelihood."""
    combine_rows(workspace.Z, solution, workspace.margins)
    update_derivatives(workspace)
    factor_information(workspace)
    total = 0.0
    for i in range(len(workspace.margins)):
        margin = workspace.margins[i]
        total += workspace.weights[i] * (min(margin, 0.0) - log(1.0 + exp(-abs(margin))))
    for j in range(len(solution)):
        total += log(workspace.factor[j, j])
    return total


@step
def _compute_margin_variances(
    workspace: LogisticWorkspace, start: int, variances: FloatArray
) -> None:
    """Fill `variances` with z' inverse(information) z for the cases from `start`."""
    fill_vector(variances, 0.0)
    for j in range(len(workspace.Z)):
        whitened, values = workspace.basis[j, : len(variances)], workspace.Z[j, start:]
        combine_rows(workspace.basis, workspace.factor[j, :j], whitened)
        inverse_pivot = 1.0 / workspace.factor[j, j]
        for i in range(len(variances)):
            whitened[i] = (values[i] - whitened[i]) * inverse_pivot
            variances[i] += whitened[i] * whitened[i]


@step
def _compute_gradient(workspace: LogisticWorkspace, gradient: FloatArray) -> None:
    """Compute Firth's adjusted score, in which leverage shrinks each case toward even odds."""
    residuals, variances = workspace.residuals, workspace.margin_changes
    for start in range(0, len(residuals), _BLOCK_SIZE):
        _compute_margin_variances(workspace, start, variances[start : start + _BLOCK_SIZE])
    for i in range(len(residuals)):
        leverage = workspace.curvatures[i] * variances[i]
        residuals[i] += leverage * (residuals[i] / workspace.weights[i] - 0.5)
    for j in range(len(gradient)):
        gradient[j] = dot(workspace.Z[j], residuals)


@step
def _apply_inverse_hessian(
    factor: FloatArray, history: _History, update_count: int, vector: FloatArray
) -> None:
    """Apply the L-BFGS two-loop recursion, over the latest of `update_count` updates."""
    steps, decreases, multipliers = history
    oldest = max(0, update_count - _HISTORY_LENGTH)
    for update_index in range(update_count - 1, oldest - 1, -1):
        k = update_index % _HISTORY_LENGTH
        multipliers[k] = dot(steps[k], vector) / dot(steps[k], decreases[k])
        add_scaled(vector, -multipliers[k], decreases[k])
    solve_lower(factor, vector)
    solve_lower_transposed(factor, vector)
    for update_index in range(oldest, update_count):
        k = update_index % _HISTORY_LENGTH
        correction = multipliers[k] - dot(decreases[k], vector) / dot(steps[k], decreases[k])
        add_scaled(vector, correction, steps[k])


@step
def _run_lbfgs(
    workspace: LogisticWorkspace,
    history: _History,
    solution: FloatArray,
    gradient: FloatArray,
    direction: FloatArray,
) -> bool:
    """Move `solution` to a local maximum, and return whether the iteration converged."""
    objective = _evaluate_objective(workspace, solution)
    _compute_gradient(workspace, gradient)
    update_count, smallest_size, stall_count = 0, inf, 0
    for _ in range(_MAX_STEPS):
        copy_vector(gradient, direction)
        _apply_inverse_hessian(workspace.factor, history, update_count, direction)
        combine_rows(workspace.Z, direction, workspace.margin_changes)
        size = compute_step_size(workspace.margin_changes, workspace.margins)
        if size == inf:
            return False
        stall_count = 0 if size < smallest_size else stall_count + 1
        smallest_size = min(size, smallest_size)
        if size <= _FINAL_STEP_SIZE or (size <= _NOISE_STEP_SIZE and stall_count >= _MAX_STALLS):
            add_scaled(solution, 1.0, direction)
            return True

        length = min(1.0, _MAX_STEP_SIZE / size)
        add_scaled(solution, length, direction)
        min_objective = objective - _OBJECTIVE_TOLERANCE * (1.0 + abs(objective))
        objective = _evaluate_objective(workspace, solution)
        while not objective >= min_objective and length * size > _NOISE_STEP_SIZE:
            length *= 0.5
            add_scaled(solution, -length, direction)
            objective = _evaluate_objective(workspace, solution)

        k = update_count % _HISTORY_LENGTH
        last_step, decrease = history.steps[k], history.gradient_decreases[k]
        for j in range(len(solution)):
            last_step[j], decrease[j] = length * direction[j], gradient[j]
        _compute_gradient(workspace, gradient)
        add_scaled(decrease, -1.0, gradient)
        update_count = (update_count + 1) * (dot(last_step, decrease) > 0.0)
    return False


@kernel
def maximize_penalized_likelihood(
    design: Design, weights: FloatArray, solutions: FloatArray, start: int, stop: int
) -> None:
    """Improve each of `solutions[start:stop]`. A failure leaves a NaN intercept."""
    for index in range(start, stop):
        Z, rows, columns = gather_replicate(design, index)
        workspace = create_workspace(Z, weights[index], rows)
        history_shape, by_term = (_HISTORY_LENGTH, len(Z)), np.empty((3, len(Z)))
        history = _History(
            np.empty(history_shape), np.empty(history_shape), np.empty(_HISTORY_LENGTH)
        )
        solution = by_term[0]
        gather_solution(solutions[index], columns, solution)
        if not _run_lbfgs(workspace, history, solution, by_term[1], by_term[2]):
            solution[0] = np.nan
        scatter_solution(Z, solution, columns, solutions[index])
