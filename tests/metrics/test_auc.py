"""The batched AUC against scikit-learn."""

import numpy as np
from sklearn.metrics import roc_auc_score

from separatrix.metrics.auc import compute_auc


def test_auc_matches_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 80)
    scores, weights = (rng.normal(size=(4, 80)) + y).round(), rng.poisson(1, (2, 4, 80))
    expected = [
        [roc_auc_score(y, s, sample_weight=w) for s, w in zip(scores, matrix, strict=True)]
        for matrix in weights
    ]
    np.testing.assert_allclose(compute_auc(scores, y, weights), expected)


def test_auc_is_nan_without_both_classes_or_without_scores():
    y, scores = np.array([0, 1, 1]), np.array([[0.0, 1, 2], [np.nan] * 3, [5, 5, 5]])
    weights = np.array([[0, 1, 1], [1, 1, 1], [1, 1, 1]])
    np.testing.assert_array_equal(compute_auc(scores, y, weights), [np.nan, np.nan, 0.5])
