"""`FisherLDF` in place of scikit-learn's `LinearDiscriminantAnalysis`."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from separatrix import FisherLDF, load_model, save_model
from tests.support import assert_close


@pytest.mark.parametrize("load_data", [load_wine, load_breast_cancer])
def test_attributes_and_transform_match_scikit_learn(load_data):
    X, y = load_data(return_X_y=True)
    rule, peer = FisherLDF(priors="proportional").fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    for name in ("means_", "xbar_", "explained_variance_ratio_"):
        assert_close(getattr(rule, name), getattr(peer, name))
    scores, expected = rule.transform(X), peer.transform(X)
    # The sign of a function is arbitrary, and the peer's divisor is n or n - g by version.
    factors = np.vecdot(scores.T, expected.T) / np.vecdot(expected.T, expected.T)
    assert_close(scores, expected * factors, 1e-6)
    assert_close(np.abs(factors), 1, 0.01)
    assert (rule.predict(X) == peer.predict(X)).all()
    assert_close(np.exp(rule.predict_log_proba(X)), rule.predict_proba(X))


def test_transform_ignores_the_positive_class_and_the_costs():
    X, y = load_breast_cancer(return_X_y=True)
    assert_close(
        FisherLDF(positive=0, costs=[1, 5]).fit_transform(X, y), FisherLDF().fit_transform(X, y)
    )


def test_pickle_keeps_transform_and_a_model_file_says_that_it_does_not(tmp_path):
    X, y = load_wine(return_X_y=True)
    rule = FisherLDF().fit(X, y)
    assert_close(pickle.loads(pickle.dumps(rule)).transform(X), rule.transform(X))
    save_model(rule, tmp_path / "model.json")
    with pytest.raises(AttributeError, match="model file"):
        load_model(tmp_path / "model.json").transform(X)


@pytest.mark.parametrize("shape", [(60, 5), (30, 80)])
@pytest.mark.parametrize("shrinkage", [0.3, 1, "auto"])
def test_shrinkage_scales_the_pooled_correlations(shape, shrinkage):
    rng, y = np.random.default_rng(0), np.arange(shape[0]) % 2
    X = (rng.normal(size=shape) + rng.normal(size=(shape[0], 1))) * rng.uniform(1, 9, shape[1])
    means = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])
    pooled = np.cov((X - means[y]).T, ddof=2)
    fraction = shrinkage
    if shrinkage == "auto":
        correlations = np.corrcoef((X - means[y]).T)[np.triu_indices(shape[1], 1)]
        fraction = (1 - correlations**2).sum() / (shape[0] - 2) / (correlations**2).sum()
    shrunk = (1 - fraction) * pooled + fraction * np.diag(pooled.diagonal())
    expected = np.linalg.solve(shrunk, means[1] - means[0])
    assert_close(FisherLDF(shrinkage=shrinkage).fit(X, y).coef_[0], expected)
