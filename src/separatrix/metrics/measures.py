"""Losses of single cases, and the measures that follow from the classes' error rates."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray


def compute_log_losses(log_odds: FloatArray, y: IntArray) -> FloatArray:
    """Return minus the log probability of each case's class, for `log_odds[..., case]`."""
    margins = log_odds * (2.0 * y - 1)
    # This form vectorizes, and is several times as fast as `np.logaddexp`.
    return np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0.0)


def compute_predicted_totals(
    class_errors: FloatArray, class_totals: FloatArray, error_shares: FloatArray | None = None
) -> FloatArray:
    """Return `[..., class]`: the expected weight of each predicted class.

    `error_shares[..., actual, predicted]` divides each class's errors among the other classes.
    Two classes do not need it.
    """
    misclassified = class_errors * class_totals
    if error_shares is None:
        return class_totals - misclassified + misclassified[..., ::-1]
    return class_totals - misclassified + (misclassified[..., None] * error_shares).sum(axis=-2)


def compute_predictive_values(class_errors: FloatArray, class_totals: FloatArray) -> FloatArray:
    """Return (NPV, PPV) on the last axis; NaN for a class that is never predicted."""
    predicted = compute_predicted_totals(class_errors, class_totals)
    correct = (1 - class_errors) * class_totals
    return np.divide(correct, predicted, out=np.full(predicted.shape, np.nan), where=predicted > 0)
