"""Ridge and the lasso at a fixed strength, against skglm and, if R has it, glmnet.

The peers get standardized columns, run at their default tolerances, which are looser than ours,
and are timed warm, without imports or file input.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from skglm import SparseLogisticRegression

from benchmarks.timing import Result, Settings, measure_warm_seconds
from separatrix.estimators.penalized import PenalizedLogisticLDF
from separatrix.methods.penalized import fit_penalized

_SHAPES = ((200, 10), (200, 150), (5_000, 30), (60, 7_000), (2_000, 500), (100_000, 20))
_REPLICATE_COUNT = 100
_TIMED_PEER_REPLICATES = 5
# It prints the shortest time in which glmnet fits every weight vector, or nothing without glmnet.
_GLMNET_SCRIPT = """
if (!requireNamespace("glmnet", quietly = TRUE)) quit()
args <- commandArgs(TRUE); n <- as.integer(args[2]); p <- as.integer(args[3])
table <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), n)
x <- table[, 1:p]; y <- table[, p + 1]; weights <- table[, -(1:(p + 1)), drop = FALSE]
fit_all <- function() for (k in seq_len(ncol(weights))) glmnet::glmnet(
  x, y, "binomial", weights = weights[, k], alpha = as.numeric(args[4]),
  lambda = as.numeric(args[5]) / sum(weights[, k]), standardize = FALSE)
fit_all()
cat(min(replicate(5, { start <- Sys.time(); fit_all(); as.numeric(Sys.time() - start, "secs") })))
"""


def run_suite(settings: Settings) -> Iterator[Result]:
    rng = np.random.default_rng(settings.seed)
    for row_count, column_count in _SHAPES[: 2 if settings.quick else None]:
        X, y = generate_table(rng, row_count, column_count)
        label, ones = f"{row_count:,} x {column_count:,}", np.ones((1, row_count))
        for penalty, strength in (("ridge", 10.0), ("lasso", 0.5 * row_count**0.5)):
            fit = partial(PenalizedLogisticLDF(penalty, strength).fit, X, y)
            peers = measure_glmnet(X, y, ones, penalty, strength)
            peers["skglm"] = measure_skglm(X, y, penalty, strength)
            yield Result(penalty, label, "estimator", measure_warm_seconds(fit), peers)
            if X.size > 500_000:
                continue

            weights = np.vstack([ones, rng.poisson(1.0, (_REPLICATE_COUNT - 1, row_count))])
            fit_batch = partial(fit_penalized, X, 2.0 * y - 1, weights, penalty, strength)
            timed = weights[-_TIMED_PEER_REPLICATES:]
            peers = measure_glmnet(X, y, timed, penalty, strength)
            resamples = (np.repeat(np.arange(row_count), row.astype(int)) for row in timed)
            peers["skglm"] = sum(measure_skglm(X[r], y[r], penalty, strength) for r in resamples)
            yield Result(
                f"{penalty} x {_REPLICATE_COUNT}",
                label,
                "function",
                measure_warm_seconds(fit_batch),
                {name: t * _REPLICATE_COUNT / len(timed) for name, t in peers.items()},
                is_extrapolated=True,
            )


def generate_table(
    rng: np.random.Generator, row_count: int, column_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return standardized columns with correlations of 0.2, of which five carry the signal."""
    X = rng.normal(size=(row_count, column_count)) + 0.5 * rng.normal(size=(row_count, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    log_odds = X[:, :5] @ np.array([1.0, -1.0, 0.5, -0.5, 0.5])
    return X, (log_odds + rng.logistic(size=row_count) > 0).astype(int)


def measure_skglm(X: np.ndarray, y: np.ndarray, penalty: str, strength: float) -> float:
    peer = SparseLogisticRegression(strength / len(y), l1_ratio=float(penalty == "lasso"))
    return measure_warm_seconds(partial(peer.fit, np.asfortranarray(X), y), 0.05)


def measure_glmnet(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: str, strength: float
) -> dict[str, float]:
    """Return glmnet's time for all the rows of `weights`; empty if glmnet is not installed."""
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as directory:
        script, table = Path(directory, "glmnet.R"), Path(directory, "table.bin")
        script.write_text(_GLMNET_SCRIPT)
        np.vstack([X.T, y, weights]).tofile(table)
        arguments = map(str, (script, table, *X.shape, int(penalty == "lasso"), strength))
        output = subprocess.check_output(["Rscript", *arguments], text=True)
    return {"glmnet": float(output)} if output else {}
