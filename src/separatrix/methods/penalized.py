"""Ridge and lasso logistic regression on the standardized variables.

With the summed log loss L and the standardized slopes b, ridge minimizes
L + strength * sum(b ** 2) / 2, and the lasso L + strength * sum(abs(b)).
"""

from dataclasses import dataclass, replace
from math import inf
from numbers import Real

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array
from separatrix.exceptions import InputError
from separatrix.methods.batch import FitStatus, LinearBatch, compute_class_status
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.elastic_net.design import StandardizedDesign, copy_transposed
from separatrix.solvers.elastic_net.solve import (
    ElasticNetProblem,
    Penalty,
    solve_best_on_path,
    solve_elastic_net,
)

# The strengths that "auto" tries, as multiples of the largest one that can be useful.
_RIDGE_PATH = 3.0 ** -np.arange(16)
_LASSO_PATH = 0.6 ** np.arange(1, 21)
# The best ridge strength is about the column count over the variance of the true log odds, so a
# larger one than this suits only variables that have next to no effect.
_MAX_RIDGE_STRENGTH_PER_COLUMN = 30.0


@dataclass(frozen=True, kw_only=True)
class PenalizedBatch(LinearBatch):
    """`strength[replicate]` is the strength that was given or selected."""

    strength: FloatArray


def fit_penalized(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    penalty: str = "ridge",
    strength: float | str = "auto",
    forced_columns: tuple[int, ...] = (),
    context: ExecutionContext | None = None,
) -> PenalizedBatch:
    """Fit each replicate. `forced_columns` have no lasso penalty; `weights[0]` sets the scales."""
    validate_parameters(penalty, strength)
    status = compute_class_status(signs, weights)
    has_classes = status == FitStatus.FITTED
    coef, intercept = np.full((len(weights), X.shape[1]), np.nan), np.full(len(weights), np.nan)
    strengths = intercept.copy()
    if has_classes.any():
        weights = weights[has_classes]
        Z = np.empty((1 + X.shape[1], len(X)))
        copy_transposed(X, Z[1:])
        design = StandardizedDesign.standardize_in_place(Z, weights[0])
        l1_factors = np.ones(len(Z))
        l1_factors[[0, *(1 + column for column in forced_columns)]] = 0.0
        problem = ElasticNetProblem(Z, signs, weights, l1_factors, context or ExecutionContext())
        solve = _solve_ridge if penalty == "ridge" else _solve_lasso
        solution, strengths[has_classes] = solve(problem, strength)
        coef[has_classes], intercept[has_classes] = design.unstandardize(solution)
    return PenalizedBatch(
        status=mark_failures(status, np.isfinite(intercept)),
        coef=coef,
        intercept=intercept,
        strength=strengths,
    )


def mark_failures(status: Int8Array, has_solution: BoolArray) -> Int8Array:
    """Return `status`, with `FAILED` where a replicate has both classes but no solution."""
    is_failed = (status == FitStatus.FITTED) & ~has_solution
    return np.where(is_failed, FitStatus.FAILED, status).astype(np.int8)


def compute_null_information(signs: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each replicate's n q (1 - q), the information of a standardized slope at zero."""
    positive, negative = weights @ (signs > 0), weights @ (signs < 0)
    return positive * (negative / (positive + negative))


def validate_parameters(penalty: object, strength: object) -> None:
    if not (isinstance(penalty, str) and penalty in ("ridge", "lasso")):
        raise InputError(f"penalty must be 'ridge' or 'lasso', got {penalty!r}.")
    is_auto = isinstance(strength, str) and strength == "auto"
    if not (is_auto or (isinstance(strength, Real) and 0 < float(strength) < inf)):
        raise InputError(
            f"{format_option('strength')} must be 'auto' or a positive number, got {strength!r}."
        )


def _solve_ridge(
    problem: ElasticNetProblem, strength: float | str
) -> tuple[FloatArray, FloatArray]:
    columns, row_count = problem.Z[1:], len(problem.signs)
    # The path starts where the fit has about one effective degree of freedom, or lower.
    information = compute_null_information(problem.signs, problem.weights)
    largest = np.minimum(information, _MAX_RIDGE_STRENGTH_PER_COLUMN) * len(columns)
    path = _RIDGE_PATH[:, None] * largest
    if len(columns) <= row_count:
        return _solve_with_strengths(problem, strength, path, is_lasso=False)

    # The slopes lie in the span of the cases, so a wide table has only `row_count` unknowns.
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns)
    is_kept = eigenvalues > row_count * np.finfo(float).eps * eigenvalues[-1]
    roots, directions = np.sqrt(eigenvalues[is_kept]), eigenvectors.T[is_kept]
    Z = np.vstack([problem.Z[0], roots[:, None] * directions])
    reduced = replace(problem, Z=Z, l1_factors=np.zeros(len(Z)))
    solution, strengths = _solve_with_strengths(reduced, strength, path, is_lasso=False)
    slopes = (solution[:, 1:] / roots) @ directions @ columns.T
    return np.column_stack([solution[:, 0], slopes]), strengths


def _solve_lasso(
    problem: ElasticNetProblem, strength: float | str
) -> tuple[FloatArray, FloatArray]:
    path = np.empty(0)
    if strength == "auto":
        # Every slope is zero if the strength exceeds the largest gradient at the null model.
        weights, is_positive = problem.weights, problem.signs > 0
        prevalences = weights @ is_positive / weights.sum(axis=1)
        gradients = (weights * (is_positive - prevalences[:, None])) @ problem.Z[1:].T
        noise_level = np.sqrt(compute_null_information(problem.signs, weights))
        path = _LASSO_PATH[:, None] * np.maximum(np.abs(gradients).max(axis=1), 1e-3 * noise_level)
    return _solve_with_strengths(problem, strength, path, is_lasso=True)


def _solve_with_strengths(
    problem: ElasticNetProblem, strength: float | str, path: FloatArray, *, is_lasso: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the solutions and their strengths; "auto" selects among `path[step, replicate]`."""

    def build_penalty(strengths: FloatArray) -> Penalty:
        zeros = np.zeros_like(strengths)
        return Penalty(strengths, zeros) if is_lasso else Penalty(zeros, strengths)

    if strength != "auto":
        strengths = np.full(len(problem.weights), float(strength))
        return solve_elastic_net(problem, build_penalty(strengths)), strengths
    # Leave out one of the sample's cases, with every copy that a replicate has drawn of it.
    removed_fractions = 1 / np.maximum(problem.weights[0], 1.0)
    # The lasso's leave-one-out loss jumps as columns enter, so one increase does not end its path.
    max_failed_steps = 2 if is_lasso else 1
    solution, steps = solve_best_on_path(
        problem, build_penalty(path), removed_fractions, max_failed_steps
    )
    return solution, path[steps, np.arange(len(steps))]
