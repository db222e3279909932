"""Running Newton's method on a batch, with the solver that suits the number of columns."""

from collections.abc import Iterator

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array
from separatrix.methods.convex_design import drop_dependent_columns, subsample_design
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.conditioning.rank import is_well_scaled
from separatrix.solvers.convex.design import SLICE_WORK, Design, build_signed_matrix
from separatrix.solvers.convex.logistic import (
    NOT_CONVERGED,
    OVERLAP_PROVEN,
    StoppingCriteria,
    maximize_likelihood,
)

# Enough for any well-scaled problem with a finite estimate.
DEFAULT_CRITERIA = StoppingCriteria(max_steps=25)
# From this many columns, and more rows, truncated Newton steps are faster than exact ones.
_MIN_COLUMNS_FOR_TRUNCATION = 100
# With this many cases per term, a fit to 1 in 16 costs less than one step and saves several.
_MIN_CASES_PER_TERM_TO_SUBSAMPLE, _SUBSAMPLE_STRIDE = 1000, 16


def has_many_columns(X: FloatArray) -> bool:
    return _MIN_COLUMNS_FOR_TRUNCATION <= X.shape[1] < len(X)


def run_newton(
    design: Design, weights: FloatArray, criteria: StoppingCriteria, context: ExecutionContext
) -> tuple[FloatArray, Int8Array]:
    """Return `solutions[replicate, term]` and how each iteration ended.

    A column that the constant and earlier columns reproduce gets the coefficient 0.
    """
    # The estimate ignores the scale of the weights, and dividing by a power of 2 is exact.
    weights = np.ldexp(weights, -np.frexp(weights.max(axis=1, keepdims=True))[1])
    if not has_many_columns(design.X):
        return _run_exact_steps(design, weights, criteria, context)
    solutions = np.zeros((len(weights), design.X.shape[1] + 1))
    outcomes = np.full(len(weights), NOT_CONVERGED, np.int8)
    for index in range(len(weights)):
        replicate, own_weights = select_replicate(design, index), weights[[index]]
        solutions[index] = solutions[0] * (outcomes[0] == OVERLAP_PROVEN)
        outcome = _run_truncated_steps(
            replicate, own_weights[0], solutions[index], criteria, context
        )
        # More than the default steps are allowed only as a last resort, which must be robust.
        if outcome is None or (outcome == NOT_CONVERGED and criteria != DEFAULT_CRITERIA):
            (solutions[index],), (outcome,) = _run_exact_steps(
                replicate, own_weights, criteria, context
            )
        outcomes[index] = outcome
    return solutions, outcomes


def select_replicate(design: Design, index: int) -> Design:
    return design._replace(is_present=design.is_present[[index]], is_kept=design.is_kept[[index]])


def generate_slices(design: Design, context: ExecutionContext) -> Iterator[tuple[int, int]]:
    """Yield ranges of replicates, each small enough for cancellation to take effect soon."""
    replicate_count, (row_count, column_count) = len(design.is_kept), design.X.shape
    size = max(1, SLICE_WORK // (row_count * (column_count + 8) ** 2))
    for start in range(0, replicate_count, size):
        context.check_cancelled()
        yield start, min(start + size, replicate_count)


def find_single_signed_terms(minima: FloatArray, maxima: FloatArray) -> BoolArray:
    """Return the nonzero terms that never change sign. Each separates its nonzero cases."""
    return (minima >= 0) != (maxima <= 0)


def _run_exact_steps(
    design: Design, weights: FloatArray, criteria: StoppingCriteria, context: ExecutionContext
) -> tuple[FloatArray, Int8Array]:
    design, (row_count, column_count) = drop_dependent_columns(design), design.X.shape
    solutions = np.zeros((len(weights), column_count + 1))
    outcomes = np.empty(len(weights), dtype=np.int8)
    if row_count > _MIN_CASES_PER_TERM_TO_SUBSAMPLE * (column_count + 1):
        subsample = subsample_design(design, row_count // _SUBSAMPLE_STRIDE)
        maximize_likelihood(subsample, weights, DEFAULT_CRITERIA, solutions, outcomes, 0, 1)
        solutions[0] *= outcomes[0] == OVERLAP_PROVEN
    for start, stop in generate_slices(design, context):
        maximize_likelihood(design, weights, criteria, solutions, outcomes, start, stop)
    return solutions, outcomes


def _run_truncated_steps(
    design: Design,
    weights: FloatArray,
    solution: FloatArray,
    criteria: StoppingCriteria,
    context: ExecutionContext,
) -> int | None:
    """Improve `solution` for one replicate; return None if the data need the exact steps."""
    # This module imports SciPy, which small problems do not need.
    from separatrix.solvers.convex.logistic_large import maximize_likelihood_truncated

    Z, rows, extremes = build_signed_matrix(design)
    if not is_well_scaled(extremes, design.centers / design.scales):
        return None
    if find_single_signed_terms(*extremes).any():
        return NOT_CONVERGED
    # The rank test costs as much as the fit, so it runs only if a factorization fails.
    for has_full_rank in (False, True):
        is_kept = np.abs(extremes).max(axis=0) > 0
        if has_full_rank:
            is_kept[1:] = drop_dependent_columns(design).is_kept[0]
        kept_terms, kept_solution = Z if is_kept.all() else Z[is_kept], solution[is_kept]
        outcome = maximize_likelihood_truncated(
            kept_terms, weights[rows], kept_solution, criteria.max_steps, context, has_full_rank
        )
        if outcome is not None:
            solution[is_kept], solution[~is_kept] = kept_solution, 0.0
            return outcome
    return None
