"""A rule has the same scores alone as in a batch."""

import numpy as np
import pytest

from separatrix.solvers.scoring import compute_linear_scores


@pytest.mark.parametrize("row_count", [1, 2, 301])
def test_one_replicate_matches_a_batch_to_the_last_bit(row_count):
    X = np.random.default_rng(0).normal(size=(row_count, 4))
    X[-1], X[:, 3] = (1, 1, 0, 0), np.nan
    coef, intercept = np.tile([0.1, 0.2, 0.7, 0.0], (2, 1)), np.full(2, -0.3)
    single, batch = np.empty((1, row_count)), np.empty((2, row_count))
    compute_linear_scores(X, coef[:1], intercept[:1], single)
    compute_linear_scores(X, coef, intercept, batch)
    assert (single == batch).all() and single[0, -1] == 0
    np.testing.assert_allclose(single[0], X[:, :3] @ coef[0, :3] - 0.3, atol=1e-14)


@pytest.mark.parametrize("replicate_count", [1, 2])
def test_an_infinite_score_is_not_on_the_boundary(replicate_count):
    X, scores = np.array([[1e308], [-np.inf]]), np.empty((replicate_count, 2))
    compute_linear_scores(X, np.full((replicate_count, 1), 10.0), np.zeros(replicate_count), scores)
    assert (scores == [np.inf, -np.inf]).all()
