"""scikit-learn's classifiers on the default rule's samples, each set up for balanced error."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.default_rule_samples import SampleKey, compute_test_measures, draw_sample

MAX_BOOSTING_ITERATIONS = 200


def fit_ridge(X: np.ndarray, y: np.ndarray) -> tuple[Any, float]:
    """Return the fitted classifier and its probability threshold, as the other peers do."""
    ridge = LogisticRegressionCV(
        class_weight="balanced",
        scoring="neg_log_loss",
        l1_ratios=(0,),
        max_iter=1000,
        use_legacy_attributes=False,
    )
    return make_pipeline(StandardScaler(), ridge).fit(X, y), 0.5


def fit_forest(X: np.ndarray, y: np.ndarray) -> tuple[Any, float]:
    """Leaves of five cases and a threshold at the prevalence suit balanced error."""
    forest = RandomForestClassifier(500, min_samples_leaf=5, random_state=0)
    return forest.fit(X, y), y.mean()


def fit_boosting(X: np.ndarray, y: np.ndarray) -> tuple[Any, float]:
    """Trees of depth 3, with the iteration count that has the least cross-validated log loss."""
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=MAX_BOOSTING_ITERATIONS,
        max_depth=3,
        min_samples_leaf=10,
        random_state=0,
    )
    losses = np.zeros(MAX_BOOSTING_ITERATIONS)
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        stages = boosting.fit(X[train], y[train]).staged_decision_function(X[test])
        losses += [np.logaddexp(0, (1 - 2 * y[test]) * scores.ravel()).sum() for scores in stages]
    return boosting.set_params(max_iter=int(losses.argmin()) + 1).fit(X, y), y.mean()


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], tuple[Any, float]]] = {
    "ridge": fit_ridge,
    "forest": fit_forest,
    "boosting": fit_boosting,
}


def evaluate_peers(key: SampleKey) -> list[dict[str, Any]]:
    """Return one record of test measures for each peer."""
    sample = draw_sample(key)
    X, X_test = (
        pd.get_dummies(frame, drop_first=True).to_numpy(float)
        for frame in (sample.X, sample.X_test)
    )
    records = []
    for name, fit_peer in PEERS.items():
        classifier, threshold = fit_peer(X, sample.y)
        risks = classifier.predict_proba(X_test)[:, 1]
        records.append(
            {"rule": name} | compute_test_measures(sample.y_test, risks, risks > threshold)
        )
    return records
