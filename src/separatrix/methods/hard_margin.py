"""Linear separability, its counterexamples, and the hard-margin rule."""

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.methods.batch import (
    FitStatus,
    LinearBatch,
    as_contiguous_float64,
    compute_class_status,
)
from separatrix.methods.work_sharing import shareable
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import SolveLimits
from separatrix.solvers.exact.problem import MinErrorsProblem, SolveResult
from separatrix.solvers.exact.solve import solve_min_errors

# A sample of this many cases, plus some per column, reveals all but the slightest overlap.
_BASE_SAMPLE_SIZE, _SAMPLE_SIZE_PER_COLUMN = 500, 30
# The sample is tested first only if the table is at least this many times larger.
_MIN_STRIDE = 4
_NO_LIMITS = SolveLimits()


def is_separable(X: FloatArray, signs: FloatArray, weights: FloatArray) -> BoolArray:
    """Return for each replicate whether some linear rule classifies all its cases correctly."""
    if _has_overlapping_sample(X, signs, weights):
        return np.zeros(len(weights), np.bool_)
    return _solve_feasibility(X, signs, weights).lower_bound == 0


def find_overlap_witness(X: FloatArray, signs: FloatArray, weights: FloatArray) -> IntArray | None:
    """Return at most `column_count + 2` cases that no rule classifies correctly, or None."""
    present_cases = np.flatnonzero(weights)
    for stride in sorted({_select_stride(X), 1}, reverse=True):
        cases = present_cases[::stride]
        result = _solve_feasibility(
            X[cases], signs[cases], np.ones((1, len(cases))), finds_conflict=True
        )
        if result.conflict_cases is not None:
            return cases[result.conflict_cases]
    return None


@shareable
def fit_hard_margin(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    standardize: bool = False,
    context: ExecutionContext | None = None,
) -> LinearBatch:
    """Minimize the sum of squared coefficients subject to margins >= 1 (Shinmura's equation 3).

    With `standardize`, each coefficient is first multiplied by its column's standard deviation.
    """
    status = compute_class_status(signs, weights)
    rules = np.full((len(weights), X.shape[1] + 1), np.nan)
    has_both_classes = status == FitStatus.FITTED.value
    status[has_both_classes] = FitStatus.NOT_SEPARABLE
    if not _has_overlapping_sample(X, signs, weights):
        problem = MinErrorsProblem(
            X, signs, weights, maximize_margin="one_optimum", standardize_margin=standardize
        )
        result = solve_min_errors(problem, _NO_LIMITS, objective_limit=0, context=context)
        status[has_both_classes & (result.lower_bound == 0)] = FitStatus.FAILED
        # The standardized margin only breaks a tie, so any separating rule is then acceptable.
        is_fitted = (
            has_both_classes & (result.objective == 0) & (result.has_max_margin | standardize)
        )
        status[is_fitted], rules[is_fitted] = FitStatus.FITTED, result.rules[is_fitted]
    return LinearBatch(status=status, coef=rules[:, :-1].copy(), intercept=rules[:, -1].copy())


def _solve_feasibility(
    X: FloatArray, signs: FloatArray, weights: FloatArray, *, finds_conflict: bool = False
) -> SolveResult:
    X, signs, weights = map(as_contiguous_float64, (X, signs, weights))
    problem = MinErrorsProblem(
        X, signs, weights, maximize_margin="none", finds_conflict=finds_conflict
    )
    return solve_min_errors(problem, _NO_LIMITS, objective_limit=0)


def _select_stride(X: FloatArray) -> int:
    stride = len(X) // (_BASE_SAMPLE_SIZE + _SAMPLE_SIZE_PER_COLUMN * X.shape[1])
    return stride if stride >= _MIN_STRIDE else 1


def _has_overlapping_sample(X: FloatArray, signs: FloatArray, weights: FloatArray) -> bool:
    """Whether a sample of a long table already shows that no replicate is separable."""
    if (stride := _select_stride(X)) == 1:
        return False
    result = _solve_feasibility(X[::stride], signs[::stride], weights[:, ::stride])
    return bool((result.lower_bound > 0).all())
