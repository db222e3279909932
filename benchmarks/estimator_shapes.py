"""The estimators on tables with many columns or many classes, and `describe`, on one thread.

R's `lda` is a peer if Rscript is installed. It is timed warm, without file input.
"""

import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import separatrix
from benchmarks.estimator_peers import TOLERANCE
from benchmarks.estimators import generate_classes
from benchmarks.timing import Result, Settings, measure_warm_seconds

# Each shape is (rows, columns, classes).
_SMALL_SHAPES = ((150, 4, 3), (1_000, 15, 6), (1_500, 8, 50))
_LARGE_SHAPE = (100_000, 20, 10)
_WIDE_JOBS = (("fisher", 10_000, 200), ("qdf", 10_000, 200), ("logit", 5_000, 1_000))
_LASSO_STRENGTH = 5.0
_LDA_SCRIPT = """
args <- commandArgs(TRUE)
table <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), as.integer(args[2]))
x <- table[, -1]; y <- factor(table[, 1])
cat(min(replicate(3, system.time(MASS::lda(x, y, CV = TRUE))[["elapsed"]])))
"""


def _create_logistic_peers(C: float) -> dict[str, object]:
    return {
        f"scikit-learn {solver}": LogisticRegression(
            C=C, solver=solver, tol=TOLERANCE, max_iter=1000
        )
        for solver in ("lbfgs", "newton-cholesky")
    }


def _create_estimators() -> dict[str, tuple[object, dict[str, object]]]:
    """Return each method's estimator and its peers."""
    lda = {f"scikit-learn {s}": LinearDiscriminantAnalysis(solver=s) for s in ("svd", "lsqr")}
    qda = {f"scikit-learn {s}": QuadraticDiscriminantAnalysis(solver=s) for s in ("svd", "eigen")}
    lasso = LogisticRegression(l1_ratio=1, C=1 / _LASSO_STRENGTH, solver="liblinear")
    return {
        "fisher": (separatrix.FisherLDF(), lda),
        "qdf": (separatrix.QDF(), qda),
        "logit": (separatrix.LogisticLDF(), _create_logistic_peers(np.inf)),
        "ridge": (separatrix.PenalizedLogisticLDF(strength=1.0), _create_logistic_peers(1.0)),
        "lasso": (
            separatrix.PenalizedLogisticLDF("lasso", _LASSO_STRENGTH),
            {"scikit-learn liblinear": OneVsRestClassifier(lasso)},
        ),
        "svm1": (separatrix.SoftMarginSVM(), {"SVC": SVC(kernel="linear", tol=1e-6)}),
    }


def run_suite(settings: Settings) -> Iterator[Result]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for shape in _SMALL_SHAPES[: 1 if settings.quick else None]:
            x, y = generate_many_classes(*shape, settings.seed)
            yield from (measure_fit(key, x, y) for key in _create_estimators())
        if settings.quick:
            return
        for key, row_count, column_count in _WIDE_JOBS:
            yield measure_fit(key, *generate_classes(row_count, column_count, settings.seed, False))
        x, y = generate_many_classes(*_LARGE_SHAPE, settings.seed)
        yield from (measure_fit(key, x, y) for key in ("fisher", "qdf", "ridge"))
        seconds = measure_warm_seconds(partial(separatrix.describe, x, y))
        yield Result("describe", _format_input(x, y), "function", seconds, _measure_mass_lda(x, y))


def generate_many_classes(
    row_count: int, column_count: int, class_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return normal classes about 3 apart, in standardized variables with correlation 0.3."""
    rng = np.random.default_rng([seed, row_count, column_count, class_count])
    y = rng.permutation(row_count) % class_count
    means = rng.normal(scale=2 / column_count**0.5, size=(class_count, column_count))
    x = means[y] + rng.normal(size=(row_count, column_count))
    return scale(x @ np.linalg.cholesky(0.3 + 0.7 * np.eye(column_count)).T), y


def measure_fit(key: str, x: np.ndarray, y: np.ndarray) -> Result:
    estimator, peers = _create_estimators()[key]
    peer_seconds = {name: measure_warm_seconds(partial(p.fit, x, y)) for name, p in peers.items()}
    seconds = measure_warm_seconds(partial(estimator.fit, x, y))
    return Result(key, _format_input(x, y), "estimator", seconds, peer_seconds)


def _format_input(x: np.ndarray, y: np.ndarray) -> str:
    return f"{len(x):,} x {x.shape[1]:,}, {len(np.unique(y))} classes"


def _measure_mass_lda(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Return the time of `lda(CV = TRUE)`; empty if R is not installed."""
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as directory:
        script, table = Path(directory, "lda.R"), Path(directory, "table.bin")
        script.write_text(_LDA_SCRIPT)
        np.vstack([y, x.T]).tofile(table)
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = ["Rscript", str(script), str(table), str(len(x))]
        return {"MASS lda(CV = TRUE)": float(subprocess.check_output(command, env=environment))}
