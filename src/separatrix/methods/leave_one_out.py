"""The leave-one-out error of the Gaussian classifiers, with priors and thresholds held fixed.

It is computed by updating formulas where they apply, and otherwise by refitting. With subject
groups, one subject is left out at a time.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.methods.batch import MulticlassBatch, ParametricBatch
from separatrix.methods.fisher import FisherBatch, LinearMulticlassBatch
from separatrix.methods.gaussian import (
    MAX_COVARIANCE_CELLS,
    ClassMoments,
    ClassSizes,
    compute_log_priors,
)
from separatrix.methods.leave_one_out_updates import (
    update_fisher_scores,
    update_quadratic_scores,
    update_wide_fisher_scores,
)
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.methods.spec import MethodSpec
from separatrix.solvers.gaussian.selection import select_classes

# Work is counted in multiply-adds. By default, refits for each case may take about 0.1 s.
DEFAULT_REFIT_WORK = 500_000_000
# Beyond that, cross-validation with this many folds may take a few seconds.
_FOLD_COUNT = 10
_MAX_CROSS_VALIDATION_WORK = 20_000_000_000
# The MCD search costs about this many concentration steps on at most this many cases.
_MCD_STEP_COUNT, _MCD_MAX_CASES = 3_000, 1_000
_MAX_WEIGHT_CELLS = 2_000_000
_GAUSSIAN_KEYS = ("fisher", "qdf", "mahalanobis", "rda", "mcd", "mcd-raw")


@dataclass(frozen=True)
class HeldOutErrors:
    """The weighted confusion matrix `cells[actual, predicted]`, and the procedure's name."""

    cells: np.ndarray
    description: str

    @property
    def error_count(self) -> float:
        return (self.cells.sum() - self.cells.trace()).item()


def estimate_held_out_errors(
    dataset: Dataset,
    method: MethodSpec,
    classifier: ParametricBatch,
    max_refit_work: int = DEFAULT_REFIT_WORK,
    class_scores: FloatArray | None = None,
) -> HeldOutErrors | None:
    """Classify each case without its own contribution to `classifier`, a batch of one.

    If that needs more than `max_refit_work`, use 10-fold cross-validation. Return None if that too
    would be slow, or if `method` is not Gaussian. `class_scores[class, case]` are those of
    `dataset`, if the caller already has them.
    """
    if method.key not in _GAUSSIAN_KEYS:
        return None
    method = method.bind_classes(dataset.classes)
    log_priors = compute_log_priors(dataset.class_totals[None], method.resolve_priors())[0]
    priors = np.exp(np.maximum(log_priors, -700))
    method = method.configure(priors=dict(zip(dataset.classes, priors, strict=True)))

    scores, removed_weights, units = None, dataset.weights, dataset.groups
    description = "leave-one-subject-out"
    if units is None:
        units, description = np.arange(dataset.row_count), "leave-one-out"
        removed_weights = np.minimum(dataset.weights, 1.0)
        scores = _update_scores(
            dataset, method, classifier, log_priors, removed_weights, class_scores
        )
    if scores is None:
        scores = np.full((dataset.row_count, len(dataset.classes)), np.nan)
    is_pending = np.isnan(scores @ np.ones(scores.shape[1])) & (dataset.weights > 0)
    refit_work = _estimate_refit_work(method.key, *dataset.X.shape)
    if len(np.unique(units[is_pending])) > max(_FOLD_COUNT, max_refit_work // refit_work):
        units, removed_weights = _assign_folds(units, dataset.y), dataset.weights
        is_pending, description = dataset.weights > 0, f"{_FOLD_COUNT}-fold cross-validation"
    if is_pending.any():
        if min(_FOLD_COUNT, is_pending.sum()) * refit_work > _MAX_CROSS_VALIDATION_WORK:
            return None
        _refit_scores(dataset, method, np.where(is_pending, units, -1), removed_weights, scores)
    return HeldOutErrors(_count_predictions(dataset, scores, classifier), description)


def _update_scores(
    dataset: Dataset,
    method: MethodSpec,
    classifier: ParametricBatch,
    log_priors: FloatArray,
    removed_weights: FloatArray,
    class_scores: FloatArray | None,
) -> FloatArray | None:
    """Return `[case, class]` scores, NaN for a case that needs a refit; None if all cases do."""
    X, y, weights, key = dataset.X, dataset.y, dataset.weights, method.key
    if method.params.get("shrinkage"):
        return None
    if key == "fisher" and X.shape[1] < len(X) - 1:
        moments = _get_moments(dataset, classifier)
        return update_fisher_scores(X, y, moments, removed_weights, log_priors)
    if key == "fisher" and len(log_priors) == 2 and (weights == 1).all():
        return update_wide_fisher_scores(X, y) + log_priors
    if key != "rda" and isinstance(classifier, QuadraticBatch) and not classifier.has_fallback:
        if class_scores is None:
            class_scores = classifier.compute_class_scores(X)[0]
        return update_quadratic_scores(
            dataset, removed_weights, classifier, class_scores, key == "qdf"
        )
    return None


def _get_moments(dataset: Dataset, classifier: ParametricBatch) -> ClassMoments:
    """Return the class moments that the fit kept, or else compute them."""
    X, y, weights = dataset.X, dataset.y, dataset.weights[None]
    if isinstance(classifier, FisherBatch | LinearMulticlassBatch):
        means, scatter = classifier.means, classifier.scatter
        if means is not None and scatter is not None and means.shape[-1] == X.shape[1]:
            sizes = ClassSizes.from_weights(y, weights)
            if (sizes.totals == classifier.totals).all():
                return ClassMoments(sizes, means, scatter)
    return ClassMoments.from_data(X, y, weights)


def _estimate_refit_work(key: str, row_count: int, column_count: int) -> int:
    rank = min(row_count, column_count) if key == "fisher" else column_count
    work = row_count * (column_count + 8) * (rank + 8) + 20 * rank**3 + 200_000
    if key.startswith("mcd"):
        work += _MCD_STEP_COUNT * min(row_count, _MCD_MAX_CASES) * (column_count + 4) ** 2
    return work


def _assign_folds(units: IntArray, y: IntArray) -> IntArray:
    """Return each case's fold. Folds are stratified by class and keep each unit whole."""
    unit_classes = np.zeros(units.max() + 1, np.int64)
    unit_classes[units] = y
    order = np.lexsort([np.random.default_rng(0).random(len(unit_classes)), unit_classes])
    return (np.argsort(order) % _FOLD_COUNT)[units]


def _refit_scores(
    dataset: Dataset,
    method: MethodSpec,
    folds: IntArray,
    removed_weights: FloatArray,
    scores: FloatArray,
) -> None:
    """Fill the `scores` of each fold from a fit without its `removed_weights`; -1 is no fold."""
    X, y, class_count = dataset.X, dataset.y, len(dataset.classes)
    fold_indices = np.unique(folds[folds >= 0])
    max_cells = MAX_COVARIANCE_CELLS // (4 * class_count)
    chunk_size = max(1, min(_MAX_WEIGHT_CELLS // len(X), max_cells // X.shape[1] ** 2))
    for start in range(0, len(fold_indices), chunk_size):
        is_held_out = folds == fold_indices[start : start + chunk_size, None]
        weights = dataset.weights - removed_weights * is_held_out
        batch = method.call_fit_function(X, y, weights, None)
        for index, rows in enumerate(map(np.flatnonzero, is_held_out)):
            classifier = batch.take([index])
            if not classifier.fitted[0]:
                # Only one class is left, and it takes every case.
                scores[rows] = np.where(np.bincount(y, weights[index], class_count), 0.0, -np.inf)
            elif class_count > 2 and isinstance(classifier, MulticlassBatch):
                scores[rows] = classifier.compute_class_scores(X[rows])[0].T
            else:
                scores[rows, 0], scores[rows, 1] = 0.0, classifier.compute_scores(X[rows])[0]


def _count_predictions(
    dataset: Dataset, scores: FloatArray, classifier: ParametricBatch
) -> np.ndarray:
    class_count = len(dataset.classes)
    if classifier.threshold is not None:
        thresholds = classifier.threshold[0]
        scores = scores - (thresholds if thresholds.ndim else np.array([0.0, thresholds]))
    predicted = select_classes(scores.T)
    cells = np.bincount(dataset.y * class_count + predicted, dataset.sample_weight, class_count**2)
    return cells.reshape(class_count, class_count)
