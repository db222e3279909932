"""Scores of linear classifiers. Every error count and every prediction is computed here."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.views import as_view

# A score at most this fraction of the sum of its terms' magnitudes is zero: the case is on the
# hyperplane.
BOUNDARY_TOLERANCE = 1e-13
_BLOCK_ROWS = 256


def compute_linear_scores(
    X: FloatArray, coef: FloatArray, intercept: FloatArray, scores: FloatArray
) -> None:
    """Fill `scores[replicate, case]`. Terms are added in column order, for reproducibility."""
    X = np.ascontiguousarray(X)
    if len(intercept) == 1:
        _score_one_replicate(X, coef[0], intercept[0], scores[0])
    else:
        _score_replicates(X, coef, intercept, scores)


@step
def _round_to_boundary(score: float, magnitude: float) -> float:
    return 0.0 if abs(score) <= BOUNDARY_TOLERANCE * magnitude < np.inf else score


@kernel
def _score_one_replicate(
    X: FloatArray, coef: FloatArray, intercept: float, scores: FloatArray
) -> None:
    """Score four rows at a time, so that the CPU overlaps their sums."""
    X, coef, scores, last = as_view(X), as_view(coef), as_view(scores), len(X) - 1
    for i0 in range(0, len(X), 4):
        i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
        total0 = total1 = total2 = total3 = intercept
        magnitude0 = magnitude1 = magnitude2 = magnitude3 = abs(intercept)
        for j in range(len(coef)):
            if coef[j] != 0.0:
                term0, term1 = coef[j] * X[i0, j], coef[j] * X[i1, j]
                term2, term3 = coef[j] * X[i2, j], coef[j] * X[i3, j]
                total0, magnitude0 = total0 + term0, magnitude0 + abs(term0)
                total1, magnitude1 = total1 + term1, magnitude1 + abs(term1)
                total2, magnitude2 = total2 + term2, magnitude2 + abs(term2)
                total3, magnitude3 = total3 + term3, magnitude3 + abs(term3)
        scores[i0] = _round_to_boundary(total0, magnitude0)
        scores[i1] = _round_to_boundary(total1, magnitude1)
        scores[i2] = _round_to_boundary(total2, magnitude2)
        scores[i3] = _round_to_boundary(total3, magnitude3)


@kernel
def _score_replicates(
    X: FloatArray, coef: FloatArray, intercept: FloatArray, scores: FloatArray
) -> None:
    """Transpose each block of rows once, so that every replicate's sums vectorize over them."""
    X, coef, scores = as_view(X), as_view(coef), as_view(scores)
    row_count, column_count = X.shape
    block = np.empty((column_count, _BLOCK_ROWS))
    totals = np.empty(_BLOCK_ROWS)
    magnitudes = np.empty(_BLOCK_ROWS)
    for start in range(0, row_count, _BLOCK_ROWS):
        block_size = min(_BLOCK_ROWS, row_count - start)
        for i in range(block_size):
            for j in range(column_count):
                block[j, i] = X[start + i, j]
        for replicate_index in range(len(intercept)):
            for i in range(block_size):
                totals[i] = intercept[replicate_index]
                magnitudes[i] = abs(intercept[replicate_index])
            for j in range(column_count):
                coefficient = coef[replicate_index, j]
                if coefficient == 0.0:
                    continue
                for i in range(block_size):
                    term = coefficient * block[j, i]
                    totals[i] += term
                    magnitudes[i] += abs(term)
            for i in range(block_size):
                scores[replicate_index, start + i] = _round_to_boundary(totals[i], magnitudes[i])
