"""A study's models and figures agree with the rule that it prints."""

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.methods.work_sharing import create_fit_cache, share_fits, shareable
from separatrix.study import evaluation

pytestmark = pytest.mark.usefixtures("omit_figures")


def draw_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 12))).add_prefix("x")
    X["site"] = rng.choice(["a", "b", "c"], 300)
    signal = 2 * X["x7"] + 3 * X["x9"] * X["x11"] + 2 * (X["site"] == "c")
    return X, signal + rng.logistic(size=300) > 0


@pytest.mark.parametrize(
    "estimator",
    [
        sx.SparseAdditiveClassifier(sparsity=2, interactions=True, criterion="errors"),
        sx.PenalizedLogisticLDF(penalty="lasso", strength=10, criterion="errors"),
    ],
)
def test_model_needs_only_the_variables_in_its_rule(estimator, tmp_path):
    X, y = draw_table()
    study = sx.compare(X, y, methods=[estimator], subsets=[list(X)], folds=10)
    study.save(tmp_path)
    expected = estimator.fit(X, y).decision_function(X)
    for model in study.model, sx.load_model(tmp_path / "model.json"):
        used_names = list(model.feature_names_in_)
        assert {"x7", "site"} <= set(used_names) < set(X)
        np.testing.assert_allclose(model.decision_function(X[used_names]), expected, atol=1e-6)
    assert "x7" in str(study)


@pytest.mark.parametrize(
    ("constraint", "measure"), [("sensitivity", "specificity"), ("specificity", "sensitivity")]
)
def test_constrained_loss_has_the_interval_of_the_other_class(constraint, measure):
    row = sx.compare(*draw_table(), "logit", ["x7"], 20, criterion=f"{constraint}=0.9").overall
    expected = 1 - row[[measure, f"{measure}_high", f"{measure}_low"]].to_numpy(float)
    np.testing.assert_allclose(row[["loss", "loss_low", "loss_high"]].to_numpy(float), expected)


def test_report_lists_the_largest_terms_of_a_wide_rule():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 600)) + 0.5 * y[:, None]
    study = sx.compare(X, y, "ridge", [range(600)], folds=5)
    assert len(study.coefficients) < 600
    assert study.coefficients["term"].iloc[0] in study.to_html()


@pytest.mark.parametrize("class_count", [2, 3])
def test_kept_scores_give_the_risks_of_a_refit(class_count, monkeypatch):
    y = np.arange(60) % class_count
    X = np.random.default_rng(0).normal(size=(60, 2)) + y[:, None]

    def compute_risks():
        return sx.compare(X, y, "additive", folds=15).model.predict_proba(X)

    with monkeypatch.context() as patch:
        patch.delattr(evaluation.CandidateEvaluator, "compute_fold_scores")
        actual = compute_risks()
    monkeypatch.setattr(evaluation, "_MAX_KEPT_SCORE_CELLS", 0)
    np.testing.assert_allclose(actual, compute_risks())


def test_fit_is_reused_only_for_equal_arguments_inside_a_study():
    fit = shareable(lambda X, signs, weights, context, **params: object())
    X, signs, weights = np.eye(2), np.ones(2), np.ones((1, 2))
    with share_fits(create_fit_cache()):
        first = fit(X, signs, weights)
        assert fit(X.copy(), signs, weights, context="other") is first
        others = fit(-X, signs, weights), fit(X, -signs, weights), fit(X, signs, 2 * weights)
        assert first not in (*others, fit(X, signs, weights, standardize=True))
    assert fit(X, signs, weights) is not first
