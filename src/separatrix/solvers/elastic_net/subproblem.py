"""The subproblem of a proximal Newton step: a quadratic with an L1 penalty.

Given a point b, a gradient g and a symmetric positive semidefinite H, it minimizes over c

    g'(c - b) + (c - b)' H (c - b) / 2 + sum(l1_penalties * abs(c)).

Coordinate descent finds the support of c. It converges slowly on correlated columns, such as the
hinges of one variable, so it alternates with Cholesky solves on that support.
"""

from math import copysign

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import allocating_step, step
from separatrix.solvers.linalg import (
    add_scaled,
    factor_cholesky,
    solve_lower,
    solve_lower_transposed,
)
from separatrix.solvers.views import as_view

# A pivot below this fraction of its diagonal entry is rounding error.
PIVOT_TOLERANCE = 1e-12
# Eight sweeps cost about as much as one factorization of a few dozen columns.
_SWEEPS_PER_ROUND = 8
_MAX_ROUNDS = 200
# Stop when a sweep gains less than this fraction of the total gain.
_RELATIVE_GAIN_TOLERANCE = 1e-7


@step
def _sweep_coordinates(
    hessian: FloatArray, l1_penalties: FloatArray, gradient: FloatArray, coef: FloatArray
) -> float:
    """Minimize along each coordinate in turn; return a lower bound on twice the decrease."""
    gain = 0.0
    for j in range(len(coef)):
        curvature = hessian[j, j]
        if curvature > 0.0:
            unpenalized = curvature * coef[j] - gradient[j]
            magnitude = abs(unpenalized) - l1_penalties[j]
            value = copysign(magnitude, unpenalized) / curvature if magnitude > 0.0 else 0.0
            change = value - coef[j]
            if change != 0.0:
                coef[j] = value
                add_scaled(gradient, change, hessian[j])
                gain += curvature * change * change
    return gain


@allocating_step
def _solve_on_support(
    hessian: FloatArray, l1_penalties: FloatArray, gradient: FloatArray, coef: FloatArray
) -> None:
    """Move toward the minimum with the current signs, until a penalized coefficient is zero."""
    support = np.empty(len(coef), np.int64)
    size = 0
    for j in range(len(coef)):
        support[size] = j
        size += coef[j] != 0.0
    lower, direction = np.empty((size, size)), np.empty(size)
    for a in range(size):
        j = support[a]
        direction[a] = -gradient[j] - copysign(l1_penalties[j], coef[j])
        for b in range(a + 1):
            lower[a, b] = hessian[j, support[b]]
    if factor_cholesky(lower, PIVOT_TOLERANCE, 0.0) < size:
        return
    solve_lower(lower, direction)
    solve_lower_transposed(lower, direction)

    step_size, blocking_index = 1.0, -1
    for a in range(size):
        j = support[a]
        if l1_penalties[j] > 0.0 and 0.0 < -coef[j] / direction[a] < step_size:
            step_size, blocking_index = -coef[j] / direction[a], a
    for a in range(size):
        j = support[a]
        change = -coef[j] if a == blocking_index else step_size * direction[a]
        coef[j] += change
        add_scaled(gradient, change, hessian[j])


@allocating_step
def solve_subproblem(
    hessian: FloatArray, l1_penalties: FloatArray, gradient: FloatArray, coef: FloatArray
) -> None:
    """Overwrite `coef` with the minimizer, and `gradient` with the quadratic's gradient there."""
    hessian, l1_penalties = as_view(hessian), as_view(l1_penalties)
    gradient, coef = as_view(gradient), as_view(coef)
    total_gain = 0.0
    for _ in range(_MAX_ROUNDS):
        for _ in range(_SWEEPS_PER_ROUND):
            gain = _sweep_coordinates(hessian, l1_penalties, gradient, coef)
            total_gain += gain
            if gain <= _RELATIVE_GAIN_TOLERANCE * total_gain:
                return
        _solve_on_support(hessian, l1_penalties, gradient, coef)
