"""The shared Cholesky factorization, rank detection and robust scaling, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from separatrix.solvers.conditioning.cholesky import append_cholesky_column, compute_cholesky_factor
from separatrix.solvers.conditioning.rank import find_independent_columns
from separatrix.solvers.conditioning.scaling import compute_robust_scaling


def test_cholesky_factor_matches_numpy_and_skips_dependent_columns():
    X = np.random.default_rng(0).normal(size=(30, 7))
    X[:, 2], X[:, 4] = 0.0, X[:, 0] - 2 * X[:, 3]
    lower = compute_cholesky_factor(X.T @ X, 1e-10)
    independent = [0, 1, 3, 5, 6]
    assert_array_equal(np.flatnonzero(lower.diagonal()), independent)
    expected = np.linalg.cholesky(X[:, independent].T @ X[:, independent])
    assert_allclose(lower[np.ix_(independent, independent)], expected, atol=1e-12)
    assert_allclose(lower @ lower.T, X.T @ X, atol=1e-12)


def test_pivoted_cholesky_columns_reproduce_the_gram_matrix():
    X = np.random.default_rng(1).normal(size=(30, 4))
    gram, lower = X.T @ X, np.zeros((4, 4))
    for rank, variable in enumerate([2, 0, 3, 1]):
        pivot = gram[variable, variable] - lower[variable] @ lower[variable]
        lower[:, rank] = gram[variable]
        append_cholesky_column(lower, rank, variable, pivot)
    assert_allclose(lower @ lower.T, gram, atol=1e-12)


@pytest.mark.parametrize("column_count", [8, 70])
@pytest.mark.parametrize("disturbance", ["none", "tiny difference", "outlier"])
def test_dependent_columns_are_found_to_within_input_rounding(column_count, disturbance):
    X = np.random.default_rng(2).normal(100, 5, (150, column_count)).round(2)
    X[:, 2], X[:, 4], X[:, 5] = 0.3, 0.1 * X[:, 0] - X[:, 1], np.arange(150) == 0
    X[:, 6] = X[:, 3] + 1e-9 * (disturbance == "tiny difference") * (np.arange(150) % 2)
    X[1, [3, 6, 7]] += 1e15 * (disturbance == "outlier")
    is_present = np.arange(150) >= np.array([[0], [1]])
    is_independent = find_independent_columns(X, *compute_robust_scaling(X, X), is_present)
    duplicates = [] if disturbance == "tiny difference" else [6]
    assert np.flatnonzero(~is_independent[0]).tolist() == [2, 4, *duplicates]
    assert np.flatnonzero(~is_independent[1]).tolist() == [2, 4, 5, *duplicates]


def test_robust_scaling_ignores_frequent_codes_and_is_positive():
    coded = [1.0, 2, 3, 5, 9e9, 9e9, 9e9, 9e9, 9e9, 9e9]
    X = np.column_stack([coded, np.full(10, 7.0), np.arange(10) == 9]) * [1, 1, 4]
    centers, scales = compute_robust_scaling(X, X[:9])
    assert_array_equal(centers, [3, 7, 0])
    assert_array_equal(scales, [2, 1, 4])
