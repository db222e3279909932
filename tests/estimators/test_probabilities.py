import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris

import separatrix as sx
from separatrix.methods.registry import METHODS
from tests.estimators.factory import create_estimator, for_each_key
from tests.support import assert_close, load_frame

LOG_ODDS_KEYS = [key for key, method in METHODS.items() if method.capabilities.has_log_odds]


@pytest.mark.parametrize("key", LOG_ODDS_KEYS)
def test_decision_parameters_do_not_move_probabilities(key):
    X, y = load_frame("pima")
    default = create_estimator(key).fit(X, y)
    variants = [{"criterion": {"Yes": 9}}, {"criterion": "sensitivity=0.95"}, {"cutoff": 0.1}]
    for params in [*variants, {"costs": [1, 9]}, {"class_weight": {"Yes": 9}}]:
        if params.keys() <= default.get_params().keys():
            fitted = create_estimator(key, **params).fit(X, y)
            assert_close(fitted.predict_proba(X), default.predict_proba(X), 1e-12)
            assert (fitted.predict(X) == "Yes").sum() > (default.predict(X) == "Yes").sum()


@pytest.mark.parametrize("cutoff", [0.1, "min_errors"])
def test_mean_logistic_risk_is_the_prevalence(cutoff):
    X, y = load_frame("pima")
    fitted = sx.LogisticLDF(cutoff=cutoff).fit(X, y)
    risks = fitted.predict_proba(X)[:, 1]
    assert risks.mean() == pytest.approx(68 / 200)
    assert ((risks >= fitted.cutoff_) == (fitted.predict(X) == "Yes")).all()


def test_multiclass_posteriors_use_priors_and_decisions_use_costs():
    X, y = load_iris(return_X_y=True)
    priors, costs = np.array([0.2, 0.3, 0.5]), np.array([1, 50, 1])
    fitted = sx.QDF(priors=priors, costs=costs).fit(X, y)
    densities = [
        multivariate_normal(X[y == c].mean(0), np.cov(X[y == c].T)).pdf(X) for c in range(3)
    ]
    joint = np.transpose(densities) * priors
    assert_close(fitted.predict_proba(X), joint / joint.sum(axis=1, keepdims=True))
    assert (fitted.predict(X) == (joint * costs).argmax(axis=1)).all()


@for_each_key
def test_only_log_odds_methods_and_cards_have_predict_proba(key):
    assert hasattr(create_estimator(key), "predict_proba") == (key in [*LOG_ODDS_KEYS, "points"])
