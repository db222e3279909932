"""Fitting any method for a criterion, in each replicate.

| method | errors, balanced, costs | sensitivity, specificity |
| --- | --- | --- |
| exact | case weights | `threshold_exact` |
| score card | its own search | its own search |
| hinge loss | case weights | balanced case weights, then a threshold on the training scores |
| log odds | the Bayes threshold | a threshold on the training scores |

`cutoff="min_errors"`, and an external classifier without probabilities, always take the
threshold from the training scores.
"""

from numbers import Real

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.class_values import align_class_values
from separatrix.criteria import Criterion, compute_class_totals
from separatrix.exceptions import InputError
from separatrix.methods.batch import ClassifierBatch, MulticlassBatch, ParametricBatch
from separatrix.methods.parameters import BEST_CUTOFF
from separatrix.methods.spec import MethodSpec
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext

# Coordinate descent sweeps the classes this often; more sweeps seldom lower the training loss.
_SWEEP_COUNT = 2


def fit_for_criterion(
    method: MethodSpec,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    default_criterion: Criterion | None,
    context: ExecutionContext | None,
) -> ClassifierBatch:
    """Implement `MethodSpec.fit_batch`."""
    # "auto" must not depend on how a study splits its replicates into batches.
    sample_totals = np.bincount(y, weights[0] if len(weights) == 1 else None).astype(np.float64)
    criterion = method.resolve_criterion(default_criterion, sample_totals)
    capabilities = method.capabilities
    if capabilities.is_card:
        return method.call_fit_function(X, y, weights, context, criterion)
    if criterion and criterion.is_constrained and capabilities.is_exact:
        from separatrix.methods.threshold_exact import fit_exact_constrained

        return fit_exact_constrained(method, X, y, weights, criterion, context)

    is_weighted = not (capabilities.has_log_odds or capabilities.is_external)
    fit_weights = criterion.compute_case_costs(y, weights) if criterion and is_weighted else weights
    fixed_costs = _resolve_fixed_costs(method)
    batch: ParametricBatch = method.call_fit_function(X, y, fit_weights, context)

    if method.params.get("cutoff") == BEST_CUTOFF or (criterion and criterion.is_constrained):
        return apply_best_thresholds(batch, X, y, weights, criterion or Criterion())
    if is_weighted or (criterion is None and fixed_costs is None):
        return batch
    if capabilities.has_log_odds:
        thresholds = _compute_bayes_thresholds(method, y, weights, criterion, fixed_costs)
        return batch.shift_threshold(batch.round_thresholds(thresholds))
    if criterion is None or criterion.kind == "errors":
        return batch
    return apply_best_thresholds(batch, X, y, weights, criterion)


def apply_best_thresholds(
    batch: ParametricBatch, X: FloatArray, y: IntArray, weights: FloatArray, criterion: Criterion
) -> ParametricBatch:
    """Return the batch with the thresholds that minimize each replicate's training loss."""
    if isinstance(batch, MulticlassBatch) and batch.intercept.shape[1] > 2:
        return batch.shift_threshold(_select_class_thresholds(batch, X, y, weights, criterion))
    scores = batch.compute_scores(X)
    scores[~batch.fitted] = 0.0
    thresholds = batch.round_thresholds(criterion.select_thresholds(scores, y, weights), scores)
    return batch.shift_threshold(np.where(batch.fitted, thresholds, np.nan))


def _select_class_thresholds(
    batch: MulticlassBatch, X: FloatArray, y: IntArray, weights: FloatArray, criterion: Criterion
) -> FloatArray:
    """Return `[replicate, class]` by coordinate descent: one class's best threshold at a time."""
    is_usable = np.isfinite(batch.intercept)
    scores = np.where(is_usable[..., None], batch.compute_class_scores(X), -np.inf)
    costs, thresholds = criterion.compute_case_costs(y, weights), np.zeros(batch.intercept.shape)
    for index in list(range(scores.shape[1])) * _SWEEP_COUNT:
        own_scores = scores[:, index].copy()
        scores[:, index] = -np.inf
        # Only a case of this class, or of the class that would otherwise win it, can change.
        is_affected = (y == index) | (y == scores.argmax(axis=1))
        with np.errstate(invalid="ignore"):
            margins = np.where(is_usable[:, [index]], own_scores - scores.max(axis=1), 0.0)
        is_own_class = (y == index).astype(np.int64)
        shifts = Criterion().select_thresholds(margins, is_own_class, costs * is_affected)
        shifts[~is_usable[:, index]] = 0.0
        thresholds[:, index] += shifts
        scores[:, index] = own_scores - shifts[:, None]
    return thresholds


def _resolve_fixed_costs(method: MethodSpec) -> FloatArray | None:
    """Return the class costs that `costs` or a numeric `cutoff` implies."""
    if not method.has_fixed_threshold:
        return None
    if method.params.get("costs") is not None:
        classes = method.classes or (0, 1)
        return np.array(align_class_values("costs", method.params["costs"], classes))
    cutoff = method.params["cutoff"]
    if len(method.classes) > 2:
        raise InputError(
            f"{format_option('cutoff')} needs two classes, got {len(method.classes)}. Give costs "
            f"by class in {format_option('criterion')}."
        )
    if not (isinstance(cutoff, Real) and 0 < float(cutoff) < 1):
        raise InputError(
            f"{format_option('cutoff')} must be a probability between 0 and 1, or "
            f"{BEST_CUTOFF!r}, got {cutoff!r}."
        )
    return np.array([float(cutoff), 1 - float(cutoff)])


def _compute_bayes_thresholds(
    method: MethodSpec,
    y: IntArray,
    weights: FloatArray,
    criterion: Criterion | None,
    fixed_costs: FloatArray | None,
) -> FloatArray:
    """Return the thresholds that minimize the expected loss if the model's log odds are right.

    The score of class c contains log(prior[c]). The threshold replaces that by the logarithm of
    the class's share of new cases times its cost. The shares are the user's numeric priors, or
    else the replicate's own. The result is `[replicate]`, or `[replicate, class]` beyond two.
    """
    totals = compute_class_totals(y, weights, max(len(method.classes), 2))
    is_present = totals > 0
    priors = method.resolve_priors()
    if isinstance(priors, str):
        model_priors, shares = (1.0 * is_present if priors == "equal" else totals), totals
    else:
        model_priors = shares = priors * is_present

    decision_weights: np.ndarray
    if criterion is None:
        assert fixed_costs is not None
        decision_weights = model_priors * fixed_costs
    elif criterion.kind == "balanced":
        decision_weights = 1.0 * is_present
    else:
        decision_weights = shares * np.array(criterion.costs or 1.0)

    with np.errstate(divide="ignore", invalid="ignore"):
        thresholds = _compute_log_ratios(model_priors) - _compute_log_ratios(decision_weights)
    thresholds[~is_present] = 0.0
    return thresholds if totals.shape[1] > 2 else thresholds[:, 1] - thresholds[:, 0]


def _compute_log_ratios(values: np.ndarray) -> FloatArray:
    return np.log(values / values.max(axis=1, keepdims=True))
