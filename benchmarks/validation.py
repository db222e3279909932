"""validate on one thread, beside scikit-learn's metrics, which give no intervals."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.timing import Result, Settings, measure_warm_seconds
from separatrix import LogisticLDF, validate

_COLUMN_COUNT = 10
_TRAINING_ROW_COUNT = 2_000


def run_suite(settings: Settings) -> Iterator[Result]:
    rng = np.random.default_rng(settings.seed)
    for row_count in [10_000] if settings.quick else [10_000, 1_000_000]:
        X = rng.normal(size=(_TRAINING_ROW_COUNT + row_count, _COLUMN_COUNT))
        y = (rng.random(len(X)) < expit(X.sum(axis=1) / 2 - 1)).astype(int)
        training = X[:_TRAINING_ROW_COUNT], y[:_TRAINING_ROW_COUNT]
        cohort = X[_TRAINING_ROW_COUNT:], y[_TRAINING_ROW_COUNT:]
        model, peer = LogisticLDF().fit(*training), LogisticRegression().fit(*training)
        with threadpool_limits(1):
            seconds = measure_warm_seconds(partial(validate, model, *cohort), 1.0)
            peer_seconds = measure_warm_seconds(partial(run_peer_metrics, peer, *cohort), 1.0)
        shape = f"{row_count:,} x {_COLUMN_COUNT}"
        yield Result("validate", shape, "function", seconds, {"scikit-learn": peer_seconds})


def run_peer_metrics(model, X, y) -> tuple:
    """Compute the measures for which scikit-learn has a function; it has no decision curve."""
    log_odds = model.decision_function(X)
    risks = expit(log_odds)
    return (
        metrics.confusion_matrix(y, (log_odds >= 0).astype(int)),
        metrics.roc_auc_score(y, log_odds),
        metrics.brier_score_loss(y, risks),
        calibration_curve(y, risks, n_bins=10, strategy="quantile"),
        LogisticRegression(C=np.inf).fit(log_odds[:, None], y).coef_,
    )
