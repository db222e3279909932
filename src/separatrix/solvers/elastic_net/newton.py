"""Proximal Newton iteration on a working set, with a backtracking line search.

For the design `Z[column, case]`, whose column 0 is the constant 1, it minimizes

    sum(weights * log(1 + exp(-signs * (coef @ Z))))
        + l1_strength * sum(l1_factors * abs(coef)) + l2_strength * sum(coef[1:] ** 2) / 2
"""

from math import inf

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.elastic_net.cases import (
    Cases,
    compute_hessian,
    evaluate_loss,
    find_support,
    gather_cases,
    gather_design,
    gather_values,
)
from separatrix.solvers.elastic_net.conjugate_gradient import take_newton_step
from separatrix.solvers.elastic_net.subproblem import solve_subproblem
from separatrix.solvers.jit import allocating_step, kernel, step
from separatrix.solvers.linalg import copy_vector, dot, fill_vector, sum_vector
from separatrix.solvers.views import as_view

_MAX_ITERATIONS = 200
_MAX_BACKTRACKING_STEPS = 40
_ARMIJO_FRACTION = 1e-4
# If unpenalized columns separate the classes, the objective tends to 0. The stopping test treats
# it as at least this value per unit weight, which gives finite coefficients.
_MIN_MEAN_OBJECTIVE = 1e-3
# An iteration adds at most this many columns, or as many as the working set has if that is more.
_MIN_ENTERING_COUNT = 12
# The Hessian is kept after a step that gains less than this fraction of the objective for each
# of its columns (a larger one costs more to rebuild), as long as the gains keep falling this fast.
_HESSIAN_REUSE_GAIN = 1e-4
_MAX_GAIN_RATIO = 0.25
# From this many columns, ridge tries conjugate gradients before it builds a Hessian.
_MIN_MATRIX_FREE_COLUMNS = 128


@step
def _compute_penalty(coef: FloatArray, l1_penalties: FloatArray, l2_strength: float) -> float:
    coef, l1_penalties, penalty = as_view(coef), as_view(l1_penalties), 0.0
    for a in range(1, len(coef)):
        penalty += l1_penalties[a] * abs(coef[a]) + 0.5 * l2_strength * coef[a] * coef[a]
    return penalty


@step
def _compute_gradient(
    Z: FloatArray,
    cases: Cases,
    coef: FloatArray,
    l2_strength: float,
    row_residuals: FloatArray,
    gradient: FloatArray,
) -> None:
    """Fill `gradient` for the loss and the L2 penalty. `row_residuals` is 0 for absent cases."""
    coef, row_residuals, gradient = as_view(coef), as_view(row_residuals), as_view(gradient)
    for i in range(len(cases.rows)):
        row_residuals[cases.rows[i]] = cases.residuals[i]
    for j in range(len(Z)):
        gradient[j] = dot(row_residuals, Z[j]) + (l2_strength * coef[j] if j > 0 else 0.0)


@step
def _is_violated_outside(columns: IntArray, gradient: FloatArray, l1_penalties: FloatArray) -> bool:
    """Return whether a column that is not in `columns` violates its optimality condition."""
    columns, gradient, l1_penalties = as_view(columns), as_view(gradient), as_view(l1_penalties)
    violation_count = 0
    for j in range(len(gradient)):
        violation_count += abs(gradient[j]) > l1_penalties[j]
    for a in range(len(columns)):
        violation_count -= abs(gradient[columns[a]]) > l1_penalties[columns[a]]
    return violation_count > 0


@step
def _are_equal(first: IntArray, second: IntArray) -> bool:
    match_count = 0
    for index in range(min(len(first), len(second))):
        match_count += first[index] == second[index]
    return match_count == len(first) and match_count == len(second)


@allocating_step
def _select_working_set(
    coef: FloatArray, gradient: FloatArray, l1_penalties: FloatArray
) -> IntArray:
    """Return the support, the columns without an L1 penalty, and the most violated other ones."""
    coef, gradient, l1_penalties = as_view(coef), as_view(gradient), as_view(l1_penalties)
    columns, violators = np.empty(len(coef), np.int64), np.empty(len(coef), np.int64)
    violations = np.empty(len(coef))
    size = violator_count = 0
    for j in range(len(coef)):
        if coef[j] != 0.0 or l1_penalties[j] == 0.0:
            columns[size] = j
            size += 1
        elif abs(gradient[j]) > l1_penalties[j]:
            violators[violator_count] = j
            violations[violator_count] = abs(gradient[j]) - l1_penalties[j]
            violator_count += 1
    for _ in range(min(violator_count, max(_MIN_ENTERING_COUNT, size))):
        largest = 0
        for index in range(violator_count):
            if violations[index] > violations[largest]:
                largest = index
        columns[size], violations[largest] = violators[largest], 0.0
        size += 1
    return columns[:size]


@allocating_step
def _minimize_objective(
    Z: FloatArray,
    cases: Cases,
    l1_penalties: FloatArray,
    l2_strength: float,
    tolerance: float,
    coef: FloatArray,
) -> bool:
    """Overwrite the initial `coef` with the minimizer; return whether the iteration converged."""
    Z, cases = as_view(Z), as_view(cases)
    gradient, row_residuals = np.empty(len(coef)), np.empty(Z.shape[1])
    fill_vector(row_residuals, 0.0)
    columns = find_support(coef)
    design, hessian = gather_design(Z, columns, cases.rows), np.empty((0, 0))
    current, working_l1 = gather_values(coef, columns), gather_values(l1_penalties, columns)
    objective = evaluate_loss(cases, design, current)
    objective += _compute_penalty(current, working_l1, l2_strength)
    is_hessian_stale, previous_gain = True, inf
    min_objective = _MIN_MEAN_OBJECTIVE * sum_vector(cases.weights)
    is_matrix_free = len(Z) >= _MIN_MATRIX_FREE_COLUMNS and sum_vector(l1_penalties) == 0.0

    for _ in range(_MAX_ITERATIONS):
        _compute_gradient(Z, cases, coef, l2_strength, row_residuals, gradient)
        if is_hessian_stale or _is_violated_outside(columns, gradient, l1_penalties):
            working_set = _select_working_set(coef, gradient, l1_penalties)
            if not _are_equal(working_set, columns):
                columns, design = working_set, gather_design(Z, working_set, cases.rows)
                working_l1 = gather_values(l1_penalties, columns)
            if not is_matrix_free:
                hessian = compute_hessian(cases, design, l2_strength)

        current, trial = gather_values(coef, columns), gather_values(coef, columns)
        working_gradient = gather_values(gradient, columns)
        if not is_matrix_free:
            solve_subproblem(hessian, working_l1, working_gradient, trial)
        elif not take_newton_step(cases, design, l2_strength, working_gradient, trial):
            is_matrix_free, is_hessian_stale = False, True
            continue
        gain = 0.0
        for a in range(len(columns)):
            gain += gradient[columns[a]] * (current[a] - trial[a])
            gain += working_l1[a] * (abs(current[a]) - abs(trial[a]))

        is_converged = gain <= tolerance * max(objective, min_objective)
        reuse_limit = _HESSIAN_REUSE_GAIN * len(columns) * objective
        is_hessian_stale = gain > reuse_limit or gain > _MAX_GAIN_RATIO * previous_gain
        previous_gain = gain
        if not is_converged:
            objective = _search_line(
                cases, design, working_l1, l2_strength, objective, gain, current, trial
            )
        for a in range(len(columns)):
            coef[columns[a]] = trial[a]
        if is_converged:
            return True
    return False


@step
def _search_line(
    cases: Cases,
    design: FloatArray,
    l1_penalties: FloatArray,
    l2_strength: float,
    objective: float,
    gain: float,
    current: FloatArray,
    trial: FloatArray,
) -> float:
    """Move `trial` back toward `current` until Armijo's condition holds; return its objective."""
    for _ in range(_MAX_BACKTRACKING_STEPS):
        trial_objective = evaluate_loss(cases, design, trial)
        trial_objective += _compute_penalty(trial, l1_penalties, l2_strength)
        if trial_objective <= objective - _ARMIJO_FRACTION * gain:
            return trial_objective
        gain *= 0.5
        for a in range(len(trial)):
            trial[a] = 0.5 * (trial[a] + current[a])
    copy_vector(current, trial)
    return objective


@kernel
def minimize_objectives(
    Z: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    l1_factors: FloatArray,
    l1_strengths: FloatArray,
    l2_strengths: FloatArray,
    tolerance: float,
    coef: FloatArray,
    is_converged: BoolArray,
) -> None:
    """Overwrite each replicate's initial `coef` with its minimizer, and fill `is_converged`.

    An iteration stops when its predicted gain is at most `tolerance` times the objective.
    """
    l1_penalties = np.empty(len(Z))
    for replicate_index in range(len(weights)):
        for j in range(len(Z)):
            l1_penalties[j] = l1_strengths[replicate_index] * l1_factors[j]
        cases = gather_cases(signs, weights[replicate_index])
        is_converged[replicate_index] = _minimize_objective(
            Z, cases, l1_penalties, l2_strengths[replicate_index], tolerance, coef[replicate_index]
        )
