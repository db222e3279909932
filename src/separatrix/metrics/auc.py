"""The area under the ROC curve, for a batch of classifiers and of weight vectors."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import kernel


def compute_auc(scores: FloatArray, y: IntArray, weights: FloatArray) -> FloatArray:
    """Return the weighted share of pairs in which the positive case has the higher score.

    Parameters
    ----------
    scores : array of shape (replicate_count, row_count)
    y : array of shape (row_count,)
        1 for the positive class and 0 for the negative class.
    weights : array that broadcasts to (..., replicate_count, row_count)
        Frequencies; 0 excludes a case. Leading axes share one sort of the scores.

    Returns
    -------
    array of shape (..., replicate_count)
        A tie counts as half. The result is NaN if a class has no weight or a score is NaN.
    """
    shape = np.broadcast_shapes(scores.shape, np.shape(weights))
    scores = np.require(scores, np.float64, ["C", "W"])
    stacked = np.require(np.broadcast_to(weights, shape), np.float64, ["C", "W"])
    stacked = stacked.reshape(-1, *scores.shape)
    order, is_positive, areas = scores.argsort(axis=1), y > 0, np.empty(stacked.shape[:2])
    for weight_matrix, out in zip(stacked, areas, strict=True):
        _sum_concordant_pairs(scores, order, is_positive, weight_matrix, out)
    areas[:, np.isnan(scores).any(axis=1)] = np.nan
    return areas.reshape(shape[:-1])


@kernel
def _sum_concordant_pairs(
    scores: FloatArray,
    order: IntArray,
    is_positive: np.ndarray,
    weights: FloatArray,
    areas: FloatArray,
) -> None:
    for replicate in range(len(scores)):
        # The class totals so far, and their values before the current run of tied scores.
        positive = negative = positive_before = negative_before = concordant = 0.0
        previous_score = np.nan
        for case in order[replicate]:
            if scores[replicate, case] != previous_score:
                concordant += (positive - positive_before) * (negative + negative_before)
                positive_before, negative_before = positive, negative
                previous_score = scores[replicate, case]
            positive += weights[replicate, case] * is_positive[case]
            negative += weights[replicate, case] * (1 - is_positive[case])
        concordant += (positive - positive_before) * (negative + negative_before)
        areas[replicate] = concordant / (2 * positive * negative)
