"""Logistic regression, by maximum likelihood or with Firth's penalty. Scores are log odds."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array
from separatrix.methods.batch import LinearBatch
from separatrix.methods.convex_design import (
    LinearBatchBuilder,
    build_full_rank_design,
    build_scaled_design,
    convert_to_user_units,
    needs_exact_separation_test,
)
from separatrix.methods.logistic_newton import DEFAULT_CRITERIA, generate_slices, run_newton
from separatrix.methods.logistic_separation import find_separated_cases, fit_separating_direction
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.convex.firth import maximize_penalized_likelihood
from separatrix.solvers.convex.logistic import (
    CONVERGED,
    OVERLAP_PROVEN,
    SEPARATED,
    StoppingCriteria,
)

# A finite solution replaces an infinite estimate. It gives each separated case at least these log
# odds, so that the case's likelihood is within 3e-9 of its limit.
SEPARATED_LOG_ODDS = 20.0

# An extreme outlier costs about two Newton steps per decimal digit of its magnitude.
_OUTLIER_CRITERIA = StoppingCriteria(max_steps=400)
# With several, the maximum can lie far beyond where the likelihood stops changing.
_PLATEAU_CRITERIA = StoppingCriteria(max_steps=400, min_decrement=1e-13)
# With this many cases per term, Firth's estimate is close to the unpenalized one.
_MIN_CASES_PER_TERM_TO_WARM_START = 100


class Separation(IntEnum):
    """Whether no case, some cases or all cases are separated."""

    NONE = 0
    QUASI_COMPLETE = 1
    COMPLETE = 2


@dataclass(frozen=True, kw_only=True)
class LogisticBatch(LinearBatch):
    """`separation[replicate]` is None for Firth's estimate, which is finite for any data."""

    separation: Int8Array | None


def fit_logistic(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    context: ExecutionContext | None = None,
    *,
    firth: bool = False,
) -> LogisticBatch:
    """A column that the constant and earlier columns reproduce gets the coefficient 0."""
    builder, context = LinearBatchBuilder(X, signs, weights), context or ExecutionContext()
    separation = None
    if not firth:
        separation = _fit_maximum_likelihood(builder, context)
    elif (replicates := builder.pending).size:
        builder.store(replicates, *_fit_firth(X, signs, weights[replicates], context))
    return LogisticBatch(**vars(builder.build()), separation=separation)


def _fit_maximum_likelihood(builder: LinearBatchBuilder, context: ExecutionContext) -> Int8Array:
    """Fill `builder`, cheapest method first, and return each replicate's `Separation`."""
    X, signs, weights = builder.X, builder.signs, builder.weights
    separation = np.full(len(weights), Separation.NONE, dtype=np.int8)
    candidates = builder.pending
    if candidates.size and X.shape[1] < len(X):
        coef, intercept, outcomes = _fit_newton(
            X, signs, weights[candidates], DEFAULT_CRITERIA, context
        )
        builder.store(candidates, coef, np.where(outcomes == OVERLAP_PROVEN, intercept, np.nan))
        candidates = candidates[outcomes == SEPARATED]
        if (outcomes != OVERLAP_PROVEN).any() and needs_exact_separation_test(X):
            candidates = builder.pending
    separable = builder.store_max_margin(candidates, context, SEPARATED_LOG_ODDS)
    separation[separable] = Separation.COMPLETE
    if (replicates := builder.pending).size:
        is_separated = find_separated_cases(X, signs, weights[replicates], context)
        has_overlap = (weights[replicates] * ~is_separated).any(axis=1)
        kinds = np.where(has_overlap, Separation.QUASI_COMPLETE, Separation.COMPLETE)
        separation[replicates] = kinds * is_separated.any(axis=1)
        builder.store(replicates, *_fit_limit(X, signs, weights[replicates], is_separated, context))
    if (replicates := builder.pending).size:
        estimates = _fit_to_convergence(X, signs, weights[replicates], _PLATEAU_CRITERIA, context)
        builder.store(replicates, *estimates)
    return separation


def _fit_newton(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    criteria: StoppingCriteria,
    context: ExecutionContext,
) -> tuple[FloatArray, FloatArray, Int8Array]:
    """Return each replicate's coefficients and intercept, and how its iteration ended."""
    design = build_scaled_design(X, signs, weights)
    solutions, outcomes = run_newton(design, weights, criteria, context)
    return *convert_to_user_units(design, solutions), outcomes


def _fit_to_convergence(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    criteria: StoppingCriteria,
    context: ExecutionContext,
) -> tuple[FloatArray, FloatArray]:
    """Return each replicate's estimate, with a NaN intercept if the iteration did not converge."""
    coef, intercept, outcomes = _fit_newton(X, signs, weights, criteria, context)
    return coef, np.where(outcomes <= CONVERGED, intercept, np.nan)


def _fit_limit(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    is_separated: BoolArray,
    context: ExecutionContext,
) -> tuple[FloatArray, FloatArray]:
    """Return the overlapping cases' estimate, plus a multiple of the separating direction."""
    coef, intercept = np.zeros((len(weights), X.shape[1])), np.zeros(len(weights))
    overlap_weights = weights * ~is_separated
    if (has_overlap := overlap_weights.any(axis=1)).any():
        coef[has_overlap], intercept[has_overlap] = _fit_to_convergence(
            X, signs, overlap_weights[has_overlap], _OUTLIER_CRITERIA, context
        )
    for index in np.flatnonzero(is_separated.any(axis=1)):
        direction, direction_intercept = fit_separating_direction(
            X, signs, weights[index], is_separated[index], context
        )
        cases, case_signs = X[is_separated[index]], signs[is_separated[index]]
        shortfalls = SEPARATED_LOG_ODDS - case_signs * (cases @ coef[index] + intercept[index])
        margins = np.maximum(1.0, case_signs * (cases @ direction + direction_intercept))
        multiple = max(1.0, (shortfalls / margins).max())
        coef[index] += multiple * direction
        intercept[index] += multiple * direction_intercept
    return coef, intercept


def _fit_firth(
    X: FloatArray, signs: FloatArray, weights: FloatArray, context: ExecutionContext
) -> tuple[FloatArray, FloatArray]:
    design, term_count = build_full_rank_design(X, signs, weights), X.shape[1] + 1
    # There may be several maxima, so a replicate's start depends only on its own cases.
    solutions = np.zeros((len(weights), term_count))
    has_many_cases = weights.sum(axis=1) > _MIN_CASES_PER_TERM_TO_WARM_START * term_count
    if has_many_cases.any():
        all_columns = design._replace(is_kept=np.ones_like(design.is_kept))
        unpenalized, outcomes = run_newton(all_columns, weights, DEFAULT_CRITERIA, context)
        is_warm_started = has_many_cases & (outcomes == OVERLAP_PROVEN)
        solutions[is_warm_started] = unpenalized[is_warm_started]
    for start, stop in generate_slices(design, context):
        maximize_penalized_likelihood(design, weights, solutions, start, stop)
    coef, intercept = convert_to_user_units(design, solutions)
    is_wide = design.is_present.sum(axis=1) < term_count
    for index in np.flatnonzero(np.isfinite(intercept) & is_wide):
        rows = design.is_present[index]
        scores = X[rows] @ coef[index] + intercept[index]
        coef[index], intercept[index] = _solve_min_norm(X[rows], weights[index, rows], scores)
    return coef, intercept


def _solve_min_norm(
    X: FloatArray, weights: FloatArray, scores: FloatArray
) -> tuple[FloatArray, float]:
    """Return the least standardized coefficients that give `scores`, and their intercept.

    Wide data have many such solutions, and one on the first few columns would generalize poorly.
    """
    means = X[0] + np.average(X - X[0], axis=0, weights=weights)
    sd = np.sqrt(np.average((X - means) ** 2, axis=0, weights=weights))
    sd[sd == 0] = np.inf
    # Differences from one case eliminate the intercept; centering would leave a noise direction.
    coef = np.linalg.lstsq((X[1:] - X[0]) / sd, scores[1:] - scores[0])[0] / sd
    return coef, scores[0] - coef @ X[0]
