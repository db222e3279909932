"""The calibrator of a rule for three or more classes, and the scores that it takes."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.batch import ClassifierBatch, MulticlassBatch
from separatrix.methods.multiclass import PairwiseBatch, list_pairs


@dataclass(frozen=True)
class ClassCalibrator:
    """The risks are the softmax of `intercepts + slope * compute_calibration_scores(...)`."""

    slope: float
    intercepts: tuple[float, ...]

    def compute_probabilities(self, scores: FloatArray) -> FloatArray:
        """Convert `scores[class, case]`. A class that scores minus infinity has no risk."""
        logits = np.multiply(self.slope, scores, out=scores.copy(), where=~np.isneginf(scores))
        return compute_softmax(logits + np.array(self.intercepts)[:, None])


def compute_calibration_scores(batch: ClassifierBatch, X: FloatArray) -> FloatArray:
    """Return `[replicate, case]` for two classes, and `[replicate, class, case]` for more.

    Votes are too coarse to give risks, so a pairwise rule scores each class by its least margin.
    """
    if not isinstance(batch, MulticlassBatch) or batch.intercept.shape[1] == 2:
        return batch.compute_scores(X)
    if isinstance(batch, PairwiseBatch):
        return _compute_least_margins(batch, X)
    scores = batch.compute_class_scores(X)
    return scores if batch.threshold is None else scores + batch.threshold[..., None]


def _compute_least_margins(batch: PairwiseBatch, X: FloatArray) -> FloatArray:
    """Return each class's lowest standardized score against another class."""
    margins = np.full((*batch.intercept.shape, len(X)), np.inf)
    for index, (negative, positive) in enumerate(list_pairs(batch.intercept.shape[1])):
        # A pair that was not fitted scores NaN, which `fmin` ignores.
        scores = batch.components[index].compute_scores(X) / batch.scales[:, [index]]
        np.fmin(margins[:, positive], scores, out=margins[:, positive])
        np.fmin(margins[:, negative], -scores, out=margins[:, negative])
    is_present = np.isfinite(batch.intercept)
    return np.where(is_present[..., None], margins, batch.intercept[..., None])


def compute_softmax(logits: FloatArray) -> FloatArray:
    """Return the probabilities for `logits[class, case]`."""
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)
