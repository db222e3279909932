"""A batch's predictions on the study's cases, in one form for any number of classes."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.methods.batch import ClassifierBatch, MulticlassBatch, ParametricBatch
from separatrix.metrics.measures import compute_log_losses
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE


class Predictions(NamedTuple):
    """`class_indices` and `is_on_boundary` are `[replicate, case]`.

    `scores` is `[replicate, case]` for two classes, and `[replicate, class, case]` for more.
    """

    class_indices: np.ndarray
    is_on_boundary: BoolArray
    scores: FloatArray


def predict_cases(batch: ClassifierBatch, X: FloatArray, class_count: int) -> Predictions:
    """Classify as `FittedModel.classify` does. A failed replicate's results are arbitrary."""
    if class_count == 2:
        scores = batch.compute_scores(X)
        return Predictions(scores >= 0, scores == 0, scores)
    assert isinstance(batch, MulticlassBatch)
    scores = batch.compute_class_scores(X)
    highest = scores.max(axis=1, keepdims=True)
    is_highest = scores >= highest - BOUNDARY_TOLERANCE * np.abs(highest)
    return Predictions(scores.argmax(axis=1), is_highest.sum(axis=1) > 1, scores)


def compute_case_log_losses(
    batch: ParametricBatch, scores: FloatArray, y: IntArray, class_costs: FloatArray
) -> FloatArray:
    """Return `[replicate, case]` from the `Predictions.scores` of a method with log odds.

    Each class's probability is first multiplied by its cost, since those products decide the class.
    """
    log_costs = np.log(class_costs)
    if batch.threshold is not None:
        scores = scores + batch.threshold[..., None]
    if len(class_costs) == 2:
        return compute_log_losses(scores + (log_costs[1] - log_costs[0]), y)
    scores = scores + log_costs[:, None]
    scores -= scores.max(axis=1, keepdims=True)
    return np.log(np.exp(scores).sum(axis=1)) - scores[:, y, np.arange(len(y))]
