"""The threshold on a classifier's scores that has the smallest weight of errors."""

from math import inf

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import kernel

# Scores closer than this, relative to their magnitude if that is over 1, are tied: a threshold
# between them would depend on rounding.
_SCORE_TOLERANCE = 1e-9
_WEIGHT_TOLERANCE = 1e-12


def select_min_error_thresholds(
    scores: FloatArray, signs: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return each replicate's threshold for its own `scores[replicate, case]`.

    A threshold lies midway between two scores, or beyond them all. Of equally good thresholds the
    one nearest to zero wins, then the lower.
    """
    thresholds = np.empty(len(weights))
    _scan_thresholds(scores, np.argsort(scores, axis=1), signs, weights, thresholds)
    return thresholds


@kernel
def _scan_thresholds(
    scores: FloatArray,
    order: IntArray,
    signs: FloatArray,
    weights: FloatArray,
    thresholds: FloatArray,
) -> None:
    replicate_count, case_count = scores.shape
    for replicate_index in range(replicate_count):
        total_weight = 0.0
        for i in range(case_count):
            total_weight += weights[replicate_index, i]
        tie_tolerance = _WEIGHT_TOLERANCE * total_weight
        # `errors` is relative to the errors of a threshold below every score.
        errors, best_errors, best_threshold, previous_score = 0.0, inf, inf, -inf
        for rank in range(case_count + 1):
            score, error_change = inf, 0.0
            if rank < case_count:
                i = order[replicate_index, rank]
                score = scores[replicate_index, i]
                error_change = signs[i] * weights[replicate_index, i]
                if error_change == 0.0:
                    continue
            min_gap = _SCORE_TOLERANCE * max(1.0, min(abs(score), abs(previous_score)))
            if errors <= best_errors + tie_tolerance and score - previous_score > min_gap:
                threshold = 0.5 * (previous_score + score)
                if previous_score == -inf:
                    threshold = score - max(1.0, min_gap)
                elif score == inf:
                    threshold = previous_score + max(1.0, min_gap)
                is_nearer = abs(threshold) < abs(best_threshold) - _SCORE_TOLERANCE
                if errors < best_errors - tie_tolerance or is_nearer:
                    best_errors, best_threshold = errors, threshold
            errors += error_change
            previous_score = score
        thresholds[replicate_index] = best_threshold
