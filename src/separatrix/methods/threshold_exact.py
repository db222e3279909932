"""The exact methods under a sensitivity or specificity constraint, by Lagrangian relaxation.

Let c be a classifier's errors in the constrained class, o its errors in the other class, and A
the most that the constraint allows for c. If the search proves `u * c + v * o >= L` for all linear
classifiers, then each one with `c <= A` has `o >= (L - u * A) / v`. Each iteration takes the costs
(u, v) from the chord between the best points (c, o) on either side of `c = A`, and thresholds the
search's classifier so that it meets the constraint. The bound reaches only the convex hull of
those points, so a result is proven only where the count and the bound meet.
"""

from math import inf

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.criteria import Criterion, compute_class_totals
from separatrix.methods.batch import ExactBatch, FitStatus, compute_class_status
from separatrix.methods.spec import MethodSpec
from separatrix.methods.spec_limits import divide_limits, scale_progress
from separatrix.methods.thresholding import apply_best_thresholds
from separatrix.parallel.context import ExecutionContext

# The chord about halves the remaining range of c each time. The iterations share the limits.
_MAX_ITERATIONS = 6
_RELATIVE_TOLERANCE = 1e-9


def fit_exact_constrained(
    method: MethodSpec,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    criterion: Criterion,
    context: ExecutionContext | None,
) -> ExactBatch:
    """Return classifiers that meet the constraint; `objective` is the other class's errors."""
    method = divide_limits(method, _MAX_ITERATIONS)
    # 0 for the constrained class and 1 for the other, as in the points (c, o).
    roles = (y != criterion.constrained_index).astype(np.int64)
    totals = compute_class_totals(roles, weights, 2)
    tolerance = _RELATIVE_TOLERANCE * totals[:, 1]
    is_integral = (weights == np.rint(weights)).all(axis=1)
    allowance = criterion.compute_error_allowance(y, weights)
    allowance = np.where(is_integral, np.floor(allowance), allowance)
    # The two constant classifiers are the first chord, which gives the balanced costs.
    feasible, infeasible = totals * [0, 1], totals * [1, 0]
    # If no error is allowed, one search is exact, with that error costlier than all the others.
    infeasible[is_integral & (allowance == 0)] = [1, -1]

    status = compute_class_status(2.0 * y - 1, weights)
    coef, intercept = np.full((len(weights), X.shape[1]), np.nan), np.full(len(weights), np.nan)
    objective, lower_bound = np.full(len(weights), inf), np.zeros(len(weights))
    work = np.zeros(len(weights), dtype=np.int64)
    active = np.flatnonzero(status == FitStatus.FITTED)
    for iteration in range(_MAX_ITERATIONS):
        if not active.size:
            break
        costs = np.abs(feasible - infeasible)[active, ::-1]
        own_weights = weights[active]
        batch: ExactBatch = method.call_fit_function(
            X,
            y,
            own_weights * costs.take(roles, axis=1),
            scale_progress(context, iteration, _MAX_ITERATIONS),
        )
        work[active] += 0 if batch.work is None else batch.work
        shifted = apply_best_thresholds(batch, X, y, own_weights, criterion)
        errors = _count_errors(shifted.compute_scores(X), y, roles, own_weights)[:, 1]
        is_better = batch.fitted & (errors < objective[active])
        improved = active[is_better]
        coef[improved], intercept[improved] = batch.coef[is_better], shifted.intercept[is_better]
        objective[improved] = errors[is_better]

        if method.capabilities.is_global_optimum:
            bound = (batch.lower_bound - costs[:, 0] * allowance[active]) / costs[:, 1]
            bound = np.where(is_integral[active], np.ceil(bound - tolerance[active]), bound)
            lower_bound[active] = np.fmax(lower_bound[active], bound)

        points = _count_errors(batch.compute_scores(X), y, roles, own_weights)
        chord_costs = (costs * feasible[active]).sum(axis=1)
        is_below_chord = (costs * points).sum(axis=1) < chord_costs * (1 - _RELATIVE_TOLERANCE)
        is_feasible = points[:, 0] <= allowance[active]
        feasible[active[is_feasible]] = points[is_feasible]
        infeasible[active[~is_feasible]] = points[~is_feasible]
        has_gap = objective > lower_bound + tolerance
        has_slope = feasible[:, 1] > infeasible[:, 1]
        active = active[batch.fitted & is_below_chord & (has_gap & has_slope)[active]]

    status[(status == FitStatus.FITTED) & np.isinf(objective)] = FitStatus.FAILED
    objective[status != FitStatus.FITTED] = lower_bound[status != FitStatus.FITTED] = np.nan
    proven = np.abs(objective - lower_bound) <= tolerance
    return ExactBatch(
        status=status,
        coef=coef,
        intercept=intercept,
        objective=objective,
        lower_bound=np.where(proven, objective, lower_bound),
        proven=proven,
        tie_broken=np.zeros_like(proven),
        work=work,
    )


def _count_errors(
    scores: FloatArray, y: IntArray, roles: IntArray, weights: FloatArray
) -> FloatArray:
    """Return each replicate's point (c, o)."""
    return compute_class_totals(roles, weights * ((scores >= 0) != y), 2)
