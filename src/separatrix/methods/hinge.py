"""The classifiers that minimize hinge loss: Revised LP-OLDF and the soft-margin SVM."""

from math import inf
from numbers import Real

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.exceptions import InputError
from separatrix.methods.batch import LinearBatch
from separatrix.methods.convex_design import (
    LinearBatchBuilder,
    build_full_rank_design,
    build_scaled_design,
    convert_to_user_units,
    needs_exact_separation_test,
)
from separatrix.methods.work_sharing import shareable
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.convex.design import Design
from separatrix.solvers.convex.hinge import (
    MAX_STABLE_COEFFICIENT,
    HingeProblem,
    minimize_hinge_loss,
)
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# A ridge this small only chooses among the solutions with the least hinge loss.
TIE_BREAKING_RIDGE = 1e-80
# A larger magnitude changes no digit of the solution, and its square would overflow in the solver.
_MAX_MAGNITUDE = 1e30


@shareable
def fit_lp(
    X: FloatArray, signs: FloatArray, weights: FloatArray, context: ExecutionContext | None = None
) -> LinearBatch:
    """Minimize the weighted sum of `max(0, 1 - sign * score)`.

    Of the optimal solutions, return the one with the least sum of squared standardized
    coefficients, which on separable data is the maximum-margin solution.
    """
    builder = LinearBatchBuilder(X, signs, weights)
    is_separation_tested = needs_exact_separation_test(X)
    if is_separation_tested:
        builder.store_max_margin(builder.pending, context)
    if (replicates := builder.pending).size:
        costs = _normalize_to_mean_one(weights[replicates])
        design = build_full_rank_design(X, signs, costs)
        ridge = compute_tie_breaking_ridge(design, costs)
        builder.store(replicates, *_solve_hinge(design, costs, ridge, context))
        if not is_separation_tested:
            # A separable replicate gets exactly the solution that the exact search gives it.
            has_errors = (builder.build().find_errors(X, signs) * weights)[replicates].any(axis=1)
            builder.store_max_margin(replicates[~has_errors], context)
    return builder.build()


def fit_svm(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    context: ExecutionContext | None = None,
    *,
    C: float = 1.0,
) -> LinearBatch:
    """Minimize `|coef|^2 / 2 + C * (weighted sum of slacks)`, on the unscaled variables.

    If an interval of intercepts is optimal, return its midpoint.
    """
    if not (isinstance(C, Real) and 0 < C < inf):
        raise InputError(f"{format_option('C')} must be a positive number, got {C!r}.")
    builder = LinearBatchBuilder(X, signs, weights)
    if (replicates := builder.pending).size:
        solve_svm = _solve_wide_svm if X.shape[1] > len(X) else _solve_svm
        builder.store(replicates, *solve_svm(X, signs, weights[replicates] * float(C), context))
    return builder.build()


def compute_tie_breaking_ridge(design: Design, weights: FloatArray) -> FloatArray:
    """Return `[replicate, column]`: a negligible ridge on the standardized coefficients."""
    scaled = ((design.X - design.centers) / design.scales).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    proportions = weights / weights.sum(axis=1, keepdims=True)
    mean_squares = proportions @ (scaled * scaled)
    variances = np.maximum(mean_squares - (proportions @ scaled) ** 2, 1e-16 * mean_squares)
    return TIE_BREAKING_RIDGE * variances


def _normalize_to_mean_one(weights: FloatArray) -> FloatArray:
    return weights / weights.mean(axis=1, keepdims=True)


def _solve_hinge(
    design: Design, costs: FloatArray, ridge: FloatArray, context: ExecutionContext | None
) -> tuple[FloatArray, FloatArray]:
    """Return each replicate's coefficients and intercept.

    Extreme outliers in several columns can put the optimum at coefficients so large that rounding
    error dominates the scores. A regularized solution replaces such a one, unless it is worse.
    """
    problem = HingeProblem(costs, np.ones(len(design.X)), ridge)
    solutions = minimize_hinge_loss(design, problem, context)
    is_unstable = ~(np.abs(solutions).max(axis=1) < MAX_STABLE_COEFFICIENT)
    if is_unstable.any():
        regularized_problem = problem._replace(ridge=ridge + 1 / MAX_STABLE_COEFFICIENT**2)
        regularized = minimize_hinge_loss(design, regularized_problem, context)
        objective, regularized_objective = (
            _bound_objective(design, problem, candidate) for candidate in (solutions, regularized)
        )
        is_replaced = is_unstable & ~(objective < regularized_objective)
        solutions[is_replaced] = regularized[is_replaced]
    return convert_to_user_units(design, solutions)


def _bound_objective(design: Design, problem: HingeProblem, solutions: FloatArray) -> FloatArray:
    """Return each solution's objective if rounding error decreases every margin."""
    coef, intercept = convert_to_user_units(design, solutions)
    margins = design.signs * (intercept[:, None] + coef @ design.X.T)
    magnitudes = np.abs(intercept)[:, None] + np.abs(coef) @ np.abs(design.X).T
    slacks = np.maximum(0, 1 - margins + ROUNDING_TOLERANCE * magnitudes)
    penalties = (problem.ridge * solutions[:, 1:] ** 2).sum(axis=1) / 2
    return (problem.costs * slacks).sum(axis=1) + penalties


def _solve_svm(
    X: FloatArray, signs: FloatArray, costs: FloatArray, context: ExecutionContext | None
) -> tuple[FloatArray, FloatArray]:
    design = build_scaled_design(X, signs, costs)
    scales = design.scales.clip(1 / _MAX_MAGNITUDE, _MAX_MAGNITUDE)
    ridge = 1 / (costs.mean(axis=1, keepdims=True) * scales**2)
    return _solve_hinge(design, _normalize_to_mean_one(costs), ridge, context)


def _solve_wide_svm(
    X: FloatArray, signs: FloatArray, costs: FloatArray, context: ExecutionContext | None
) -> tuple[FloatArray, FloatArray]:
    """The optimum lies in the span of the cases, so solve on an orthonormal basis of that span."""
    from scipy.linalg import qr

    present_rows = X[costs.any(axis=0)]
    centers = np.median(present_rows, axis=0)
    centered = present_rows - centers
    # With the largest variables and cases first, QR keeps the digits of the small ones.
    order = np.argsort(-np.abs(centered).max(axis=0), kind="stable")
    basis = np.empty((X.shape[1], len(centered)))
    basis[order] = qr(centered[:, order].T, mode="economic", pivoting=True)[0]
    basis_coef, intercept = _solve_svm((X - centers) @ basis, signs, costs, context)
    coef = basis_coef @ basis.T
    return coef, intercept - coef @ centers
