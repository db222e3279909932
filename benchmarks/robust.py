"""The robust Fisher rule beside robustbase's covMcd and scikit-learn's MinCovDet.

A size is that of each of two groups. The peers only estimate the two covariances.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.covariance import MinCovDet
from threadpoolctl import threadpool_limits

from benchmarks.timing import Result, Settings, measure_warm_seconds
from separatrix import RobustFisherLDF

SIZES = ((29, 3), (100, 6), (10_000, 10))

_COVMCD_SCRIPT = """
library(robustbase)
groups <- lapply(commandArgs(TRUE), function(file) as.matrix(read.table(file)))
invisible(lapply(groups, covMcd))
times <- c()
while (length(times) < 3 || sum(times) < 0.3) {
  start <- Sys.time()
  fits <- lapply(groups, covMcd)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), sum(sapply(fits, function(fit) fit$crit)))
"""


def run_suite(settings: Settings) -> Iterator[Result]:
    rng = np.random.default_rng(settings.seed)
    for n, p in SIZES[:2] if settings.quick else SIZES:
        groups = rng.normal(size=(2, n, p))
        groups[:, : n // 10] = 3 * groups[:, : n // 10] + 4
        groups[1] += 1
        with threadpool_limits(1):
            yield measure_mcd(groups)


def measure_mcd(groups: np.ndarray) -> Result:
    _, n, p = groups.shape
    fit = partial(RobustFisherLDF().fit, groups.reshape(-1, p), np.repeat([0, 1], n))
    our_log_determinant = _sum_log_determinants(groups, fit().support_.reshape(2, n))
    seconds = measure_warm_seconds(fit)

    estimators = [MinCovDet(random_state=0) for _ in groups]
    peers = {
        "MinCovDet": measure_warm_seconds(lambda: list(map(MinCovDet.fit, estimators, groups)))
    }
    log_determinants = {
        "MinCovDet": _sum_log_determinants(groups, [e.raw_support_ for e in estimators])
    }
    if measured := _measure_covmcd(groups):
        peers["covMcd"], log_determinants["covMcd"] = measured
    note = "; ".join(
        f"{peers[name] / seconds:.1f} x {name}, "
        f"log-determinant difference {our_log_determinant - value:+.4f}"
        for name, value in log_determinants.items()
    )
    return Result("mcd", f"{n:,} x {p}, twice", "estimator", seconds, peers, note)


def _sum_log_determinants(groups: np.ndarray, supports) -> float:
    subsets = (cases[support] for cases, support in zip(groups, supports, strict=True))
    return sum(np.linalg.slogdet(np.cov(subset.T))[1] for subset in subsets)


def _measure_covmcd(groups: np.ndarray) -> tuple[float, float] | None:
    """Seconds by R's own clock, and the summed log-determinants; None without R and robustbase."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory) / f"group{g}.txt" for g in range(len(groups))]
        for file, cases in zip(files, groups, strict=True):
            np.savetxt(file, cases)
        process = subprocess.run(
            ["Rscript", "-e", _COVMCD_SCRIPT, *files], capture_output=True, text=True
        )
    if process.returncode:
        return None
    seconds, log_determinant = map(float, process.stdout.split())
    return seconds, log_determinant
