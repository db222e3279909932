"""Ridge and lasso logistic regression."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from separatrix import InputError
from separatrix.estimators.penalized import PenalizedLogisticLDF
from separatrix.methods.batch import FitStatus
from separatrix.methods.penalized import fit_penalized

PENALTIES = ("ridge", "lasso")


def generate_table(row_count, column_count, effect=1.5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count))
    return X, (effect * (X[:, 0] - X[:, 1]) + rng.logistic(size=row_count) > 0).astype(int)


@pytest.mark.parametrize("shape", [(200, 6), (30, 400), (400, 200)])
def test_ridge_matches_scikit_learn(shape):
    X, y = generate_table(*shape)
    expected = LogisticRegression(C=0.25, tol=1e-10, max_iter=1000).fit(scale(X), y)
    actual = PenalizedLogisticLDF(strength=4).fit(X, y)
    np.testing.assert_allclose(actual.coef_ * X.std(axis=0), expected.coef_, atol=2e-5)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(scale(X)), atol=2e-5)


@pytest.mark.parametrize("strength", [1e-3, 1.0, 100.0])
def test_ridge_with_many_nearly_collinear_columns_matches_scikit_learn(strength):
    X, y = generate_table(600, 160)
    X = scale(X.cumsum(axis=1).cumsum(axis=1))
    expected = LogisticRegression(C=1 / strength, solver="newton-cholesky", tol=1e-12).fit(X, y)
    actual = PenalizedLogisticLDF(strength=strength).fit(X, y)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_auto_strength_is_close_to_the_best_on_new_cases(penalty):
    X, y = generate_table(4500, 40)
    X_test, signs = X[1500:], 2 * y[1500:] - 1

    def compute_mean_test_loss(strength):
        samples = np.arange(1500).reshape(10, 150)
        rules = (PenalizedLogisticLDF(penalty, strength).fit(X[rows], y[rows]) for rows in samples)
        return np.mean([np.logaddexp(0, -signs * rule.decision_function(X_test)) for rule in rules])

    least_loss = min(map(compute_mean_test_loss, 2.0 ** np.arange(7)))
    assert compute_mean_test_loss("auto") < 1.03 * least_loss


@pytest.mark.parametrize("penalty", PENALTIES)
def test_reported_strength_reproduces_the_fit(penalty):
    X, y = generate_table(100, 8)
    auto = PenalizedLogisticLDF(penalty).fit(X, y)
    fixed = PenalizedLogisticLDF(penalty, auto.strength_).fit(X, y)
    np.testing.assert_allclose(auto.coef_, fixed.coef_, atol=1e-5)


def test_lasso_has_a_strength_for_each_of_three_classes():
    X, y = generate_table(150, 4)
    y[X[:, 2] > 0.5] = 2
    expected = [PenalizedLogisticLDF("lasso").fit(X, y == label).strength_ for label in range(3)]
    np.testing.assert_allclose(PenalizedLogisticLDF("lasso").fit(X, y).strength_, expected)


def test_repeated_cases_in_a_replicate_do_not_lower_the_strength():
    X, y = generate_table(100, 60, effect=0)
    weights = np.vstack([np.ones(100), np.random.default_rng(0).poisson(1, (20, 100))])
    in_batch = fit_penalized(X, 2.0 * y - 1, weights).strength[1:]
    as_frequencies = [fit_penalized(X, 2.0 * y - 1, row[None]).strength[0] for row in weights[1:]]
    assert np.median(in_batch) > 20 * np.median(as_frequencies)


def test_lasso_finds_the_informative_columns_of_a_wide_table():
    X, _ = generate_table(60, 7000)
    y = np.arange(60) % 2
    X[:, :2] += 2.5 * y[:, None]
    coef = PenalizedLogisticLDF("lasso").fit(X, y).coef_[0]
    assert set(np.argsort(-abs(coef))[:2]) == {0, 1}
    assert np.count_nonzero(coef) < 60


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scores_do_not_depend_on_units(penalty, unit):
    X, y = generate_table(80, 3)
    expected = PenalizedLogisticLDF(penalty).fit(X, y).decision_function(X)
    actual = PenalizedLogisticLDF(penalty).fit(X * unit, y).decision_function(X * unit)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("column_count", [1, 50])
def test_constant_columns_give_the_prevalence(penalty, column_count):
    X, y = np.full((8, column_count), 0.1), np.arange(8) < 2
    batch = fit_penalized(X, 2.0 * y - 1, np.ones((1, 8)), penalty)
    np.testing.assert_allclose(batch.compute_scores(X), np.log(2 / 6))


def test_a_forced_column_stays_in_the_lasso():
    X, y = generate_table(80, 5)
    batch = fit_penalized(X, 2.0 * y - 1, np.ones((1, 80)), "lasso", 1e3, forced_columns=(4,))
    assert np.flatnonzero(batch.coef[0]).tolist() == [4]


@pytest.mark.parametrize("strength", ["auto", 1.0])
def test_a_forced_column_that_separates_gives_a_finite_rule(strength):
    X, _ = generate_table(80, 5)
    signs = np.sign(X[:, 0])
    batch = fit_penalized(X, signs, np.ones((1, 80)), "lasso", strength, forced_columns=(0,))
    np.testing.assert_array_equal(np.sign(batch.compute_scores(X)[0]), signs)


def test_a_replicate_with_one_class_has_no_rule():
    X, y = generate_table(40, 3)
    batch = fit_penalized(X, 2.0 * y - 1, np.array([np.ones(40), y]))
    assert batch.status.tolist() == [FitStatus.FITTED, FitStatus.ONE_CLASS]
    assert np.isnan(batch.coef).all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "value"),
    [("penalty", "l2"), ("strength", 0), ("strength", "best"), ("strength", None)],
)
def test_invalid_parameters_are_rejected(name, value):
    with pytest.raises(InputError, match=f"{name} must be .* got {value!r}"):
        PenalizedLogisticLDF(**{name: value}).fit(*generate_table(20, 2))
