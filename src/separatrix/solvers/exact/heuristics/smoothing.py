"""Starting rules from a smooth approximation of the loss, sum(weight * (1 - tanh(z . w)) ** 2)."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.budget import MAX_UNINTERRUPTED_WORK
from separatrix.solvers.exact.presolve.scaling import ScaledProblem

# Each step multiplies the rule by this, so that after the last tanh is close to a step function.
_SHARPENING_FACTOR, _STEP_COUNT = 1.25, 16
# More cases than this hardly change the rule. They are a random sample, being in hash order.
_MAX_CASE_COUNT = 8192
# The work of NumPy's calls in one step.
_STEP_OVERHEAD = 25_000
# Keeps the Gauss-Newton matrix invertible when few cases are near the hyperplane.
_RIDGE = 1e-12


def minimize_smoothed_loss(
    problem: ScaledProblem, signed_weights: FloatArray, work_limit: int
) -> tuple[FloatArray, int]:
    """Return a rule and the work done, which exceeds `work_limit` by at most one step.

    If Gauss-Newton steps are too costly, the points' second moments replace their matrix.
    """
    points, work_limit = problem.data.points, min(work_limit, MAX_UNINTERRUPTED_WORK)
    cases, dimension = np.flatnonzero(signed_weights)[:_MAX_CASE_COUNT], points.shape[1]
    work = _STEP_COUNT * (_STEP_OVERHEAD + len(cases) * dimension * (2 + dimension // 8))
    if work <= work_limit:
        return _run_gauss_newton(points[cases], signed_weights[cases]), work
    step_work = _STEP_OVERHEAD + len(points) * (10 + dimension // 2) + dimension**2
    step_count = min(max(work_limit // step_work, 1), _STEP_COUNT)
    return _run_gradient_descent(problem, signed_weights, step_count), step_count * step_work


def _run_gauss_newton(points: FloatArray, signed_weights: FloatArray) -> FloatArray:
    signs, weights = np.sign(signed_weights), np.abs(signed_weights)
    rule, ridge = np.zeros(points.shape[1]), _RIDGE * (weights.sum() + 1) * np.eye(points.shape[1])
    for _ in range(_STEP_COUNT):
        rule *= _SHARPENING_FACTOR
        fitted = np.tanh(points @ rule)
        slopes = 1 - fitted**2
        weighted_jacobian = points.T * (weights * slopes)
        matrix = (weighted_jacobian * slopes) @ points + ridge
        rule += np.linalg.solve(matrix, weighted_jacobian @ (signs - fitted))
    return rule


def _run_gradient_descent(
    problem: ScaledProblem, signed_weights: FloatArray, step_count: int
) -> FloatArray:
    points, signs, weights = problem.data.points, np.sign(signed_weights), np.abs(signed_weights)
    rule = np.zeros(points.shape[1])
    for _ in range(step_count):
        rule *= _SHARPENING_FACTOR
        fitted = np.tanh(points @ rule)
        slopes = 1 - fitted**2
        weighted_slopes = weights * slopes
        curvature = weighted_slopes @ slopes / len(points) + _RIDGE
        rule += problem.regress_on_points(weighted_slopes * (signs - fitted)) / curvature
    return rule
