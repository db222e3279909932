"""`describe` with three or more classes, against MASS, rrcov, SciPy and determinants."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, f_oneway, false_discovery_control
from sklearn.datasets import load_iris, load_wine

from separatrix import InputError, describe
from tests.support import assert_close, load_reference

EXPECTED = load_reference("multiclass")["datasets"]["iris"]


def describe_arrays(X, y, groups=None):
    frame = pd.DataFrame(X).add_prefix("x")
    return describe(frame, y, "proportional", groups=groups)


def load_unbalanced_iris():
    X, y = load_iris(return_X_y=True)
    return X[20:], y[20:]


def compute_within_deviations(X, y):
    return X - np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])[y]


def compute_wilks_lambda(X, y):
    within, total = compute_within_deviations(X, y), X - X.mean(axis=0)
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


def test_statistics_match_r():
    result = describe_arrays(*load_unbalanced_iris())
    test, box, functions = result.test, result.box_m, result.canonical_functions
    actual = [test.wilks_lambda, test.f, test.df1, test.df2, test.p_value]
    np.testing.assert_allclose(actual, list(EXPECTED["wilks"].values()), rtol=1e-7)
    actual = [box.m, box.chi2, box.df1, box.chi2_p_value, box.f, box.df2, box.p_value]
    np.testing.assert_allclose(actual, list(EXPECTED["box_m"].values()), rtol=1e-7)
    assert_close([test.chi2, functions.chi2[1]], [EXPECTED["bartlett_chi2"]] * 2)
    assert_close(functions.variance_share, EXPECTED["variance_share"])
    assert_close(functions.canonical_correlation, EXPECTED["canonical_correlation"])
    assert_close(functions.wilks_lambda[2], 1 - EXPECTED["canonical_correlation"][1] ** 2)
    assert functions["df"].tolist() == [8, 3]


def test_coefficients_and_classification_match_mass():
    result = describe_arrays(*load_unbalanced_iris())
    signs = np.sign(result.raw_coefficients.iloc[0].to_numpy() * EXPECTED["scaling"][0])
    assert_close(result.raw_coefficients[:-1] * signs, EXPECTED["scaling"])
    assert_close(result.cases[["score_1", "score_2"]][:5] * signs, EXPECTED["scores_first5"])
    assert_close(result.cases.filter(like="posterior")[-5:], EXPECTED["posterior_last5"])
    assert result.resubstitution.cells.tolist() == EXPECTED["confusion"]
    assert result.leave_one_out.cells.tolist() == EXPECTED["loo_confusion"]


def test_tables_match_their_definitions():
    X, y = load_wine(return_X_y=True)
    result, within = describe_arrays(X, y), compute_within_deviations(X, y)
    cases, samples = result.cases, [X[y == label] for label in range(3)]
    scores = cases[["score_1", "score_2"]].to_numpy()
    assert_close(result.variables[["f", "p_value"]].T, f_oneway(*samples))
    assert_close(result.variables.q_value, false_discovery_control(result.variables.p_value), 1e-12)
    assert_close(result.class_sds.T, [sample.std(axis=0, ddof=1) for sample in samples])
    assert_close(result.pooled_covariance, np.cov(within.T, ddof=3))
    assert_close(result.pooled_correlation, np.corrcoef(within.T))
    correlations = np.corrcoef(within.T, compute_within_deviations(scores, y).T)
    assert_close(result.structure_matrix, correlations[:-2, -2:])
    assert_close(
        result.pooled_correlation.to_numpy() @ result.standardized_coefficients.to_numpy(),
        result.structure_matrix,
    )
    assert_close(result.centroids, cases.groupby("actual")[["score_1", "score_2"]].mean())
    predicted = (np.c_[X, np.ones(len(X))] @ result.classification_functions.to_numpy()).argmax(1)
    assert cases.predicted.tolist() == predicted.tolist()
    distances = np.square(scores - result.centroids.to_numpy()[predicted]).sum(axis=1)
    assert_close(cases[["squared_distance", "p_value"]].T, [distances, chi2.sf(distances, 2)])


def test_stepwise_enters_and_removes_by_wilks_lambda():
    rng, y = np.random.default_rng(2), np.arange(150) % 3
    first, second = (rng.normal(size=(150, 2)) + np.array([[0, 0], [2, 1], [3, 3]])[y]).T
    # The noisy sum separates best alone, and is redundant once its parts have entered.
    X = np.c_[first, second, first + second + 0.6 * rng.normal(size=150), rng.normal(size=150)]
    steps, entered, previous_lambda = describe_arrays(X, y).select_stepwise(), set(), 1.0
    for step in steps.itertuples():
        entered ^= {int(step.term[1:])}
        wilks_lambda = compute_wilks_lambda(X[:, sorted(entered)], y)
        assert_close(step.wilks_lambda, wilks_lambda)
        ratio = max(wilks_lambda / previous_lambda, previous_lambda / wilks_lambda)
        larger_size = len(entered) + (step.action == "removed")
        assert_close(step.partial_f, (ratio - 1) * (150 - 2 - larger_size) / 2)
        previous_lambda = wilks_lambda
    assert steps[steps.term == "x2"].action.tolist() == ["entered", "removed"]
    assert entered == {0, 1}
    assert_close(steps.f.iloc[-1], describe_arrays(X[:, :2].copy(), y).test.f)
    with pytest.raises(InputError, match="f_to_remove"):
        describe_arrays(X, y).select_stepwise(f_to_enter=1)


def test_subjects_of_one_class_are_tested_by_their_means():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    X = rng.normal(size=(30, 3))[subjects] + 0.2 * rng.normal(size=(120, 3))
    result = describe_arrays(X, subjects % 3, groups=subjects)
    expected = describe_arrays(X.reshape(30, 4, 3).mean(axis=1), np.arange(30) % 3)
    for name in ("f", "df1", "df2", "p_value", "chi2"):
        assert_close(getattr(result.test, name), getattr(expected.test, name))
    assert_close(result.variables[["f", "p_value"]], expected.variables[["f", "p_value"]])
    assert_close(result.canonical_functions.p_value[1], expected.test.chi2_p_value)
    assert result.select_stepwise() is None


def test_subjects_in_every_class_remove_their_own_variation():
    rng, subjects, y = np.random.default_rng(0), np.repeat(np.arange(20), 3), np.arange(60) % 3
    X = 10 * rng.normal(size=(20, 2))[subjects] + rng.normal(size=(60, 2)) + np.outer(y, [1, 0])
    assert describe_arrays(X, y).test.p_value > 0.5
    result = describe_arrays(X, y, groups=subjects)
    assert result.test.p_value < 0.01
    assert (result.variables.p_value < 0.01).tolist() == [True, False]


def test_wide_and_perfectly_separated_data_have_no_canonical_tables():
    X, y = np.random.default_rng(0).normal(size=(30, 100)), np.arange(30) % 3
    wide, separated = describe_arrays(X, y), describe_arrays(np.c_[X[:, :2], y == 0], y)
    assert (wide.test, wide.resubstitution.n_errors) == (None, 0)
    assert wide.leave_one_out.n_errors > 10
    assert separated.test.wilks_lambda == 0
    for result in (wide, separated):
        assert result.canonical_functions is result.centroids is result.select_stepwise() is None
        assert len(result.cases) == 30
        assert "Classification" in result.to_text(details=True)
