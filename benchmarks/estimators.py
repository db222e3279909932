"""Each non-exact estimator's `fit` beside its peers, on one thread. MCD has its own suite.

A peer counts only if its answer is accurate. One that times out counts as the timeout.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import separatrix
from benchmarks import estimator_peers as peers
from benchmarks.timing import Result, Settings, measure_seconds

SIZES = ((200, 6), (100_000, 20))
QUICK_SIZES = ((200, 6), (5_000, 20))
# Ten times the tolerance of our own tests.
ACCURACY = 1e-6
_WARM_UP_ROWS = 200


@dataclass(frozen=True)
class Job:
    """`compute_gap(x, y, coefficients, reference)` measures a peer's inaccuracy."""

    key: str
    estimator: object
    peers: dict[str, Callable]
    compute_gap: Callable | None = None
    separable: bool = False


def _compute_objective_gap(x, y, coefficients, reference, *, ridge: float, cost: float) -> float:
    def evaluate_objective(w):
        slack = np.maximum(0, 1 - y * (w[0] + x @ w[1:]))
        return ridge * w[1:] @ w[1:] / 2 + cost * slack.sum()

    return evaluate_objective(coefficients) / evaluate_objective(reference) - 1


def _compute_coefficient_gap(x, y, coefficients, reference) -> float:
    """The intercept is left out, since a cutoff moves it."""
    return (np.abs(coefficients - reference) / np.maximum(1, np.abs(reference)))[1:].max()


def generate_jobs() -> Iterator[Job]:
    yield Job(
        "lp",
        separatrix.RevisedLPOLDF(),
        {
            "HiGHS simplex": partial(peers.solve_lp_with_highs, method="highs-ds"),
            "HiGHS interior point": partial(peers.solve_lp_with_highs, method="highs-ipm"),
            "Clarabel": partial(peers.solve_hinge_with_clarabel, ridge=0.0, C=1.0),
        },
        partial(_compute_objective_gap, ridge=0.0, cost=1.0),
    )
    yield Job(
        "hsvm",
        separatrix.HardMarginSVM(),
        {"Clarabel": peers.solve_hard_margin_with_clarabel, "SVC": partial(peers.fit_svc, C=1e10)},
        _compute_coefficient_gap,
        separable=True,
    )
    for key, C in (("svm1", 1.0), ("svm4", 1e4)):
        yield Job(
            key,
            separatrix.SoftMarginSVM(C),
            {
                "Clarabel": partial(peers.solve_hinge_with_clarabel, ridge=1.0, C=C),
                "SVC": partial(peers.fit_svc, C=C),
            },
            partial(_compute_objective_gap, ridge=1.0, cost=C),
        )
    logistic = {
        "scikit-learn L-BFGS": partial(peers.fit_sklearn_logistic, solver="lbfgs"),
        "scikit-learn Newton": partial(peers.fit_sklearn_logistic, solver="newton-cholesky"),
        "statsmodels": peers.fit_statsmodels_logistic,
    }
    with_threshold = {
        name: partial(peers.fit_with_best_threshold, peer) for name, peer in logistic.items()
    }
    yield Job("logit", separatrix.LogisticLDF(), logistic, _compute_coefficient_gap)
    yield Job(
        "logistic", separatrix.LogisticLDF("min_errors"), with_threshold, _compute_coefficient_gap
    )
    yield Job(
        "firth",
        separatrix.LogisticLDF(firth=True),
        {"statsmodels scoring loop": peers.fit_statsmodels_firth},
        _compute_coefficient_gap,
    )
    lda = {f"scikit-learn {s}": partial(peers.fit_sklearn_lda, solver=s) for s in ("svd", "lsqr")}
    yield Job("fisher", separatrix.FisherLDF(), lda)
    qda = {f"scikit-learn {s}": partial(peers.fit_sklearn_qda, solver=s) for s in ("svd", "eigen")}
    yield Job("qdf", separatrix.QDF(), qda)
    shrunk = partial(peers.fit_sklearn_qda, solver="eigen", shrinkage=0.1)
    yield Job("rda", separatrix.RDA(), {"scikit-learn shrunk QDA": shrunk})
    yield Job(
        "mahalanobis",
        separatrix.MahalanobisClassifier(),
        {"scikit-learn covariances": peers.fit_sklearn_covariances},
    )


def generate_classes(n: int, p: int, seed: int, separable: bool) -> tuple[np.ndarray, np.ndarray]:
    """Normal groups 2 apart, in variables with correlation 0.3; or separated by a margin."""
    rng = np.random.default_rng([seed, n, p])
    y = rng.choice([-1.0, 1.0], n)
    x = rng.normal(size=(n, p))
    x[:, 0] = y * (np.abs(x[:, 0]) + 0.05) if separable else x[:, 0] + y
    rotation = np.linalg.qr(rng.normal(size=(p, p))).Q
    return x @ rotation @ np.linalg.cholesky(0.3 + 0.7 * np.eye(p)).T, y


def measure_job(job: Job, x: np.ndarray, y: np.ndarray, timeout: float) -> Result:
    fitted = job.estimator.fit(x, y)
    peer_seconds, inaccurate = {}, []
    for name, peer in job.peers.items():
        peer(x[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS], timeout)
        start = time.perf_counter()
        coefficients = peer(x, y, timeout)
        seconds = time.perf_counter() - start
        if seconds >= timeout:
            peer_seconds[name] = timeout
        elif job.compute_gap and not (
            job.compute_gap(x, y, coefficients, np.append(fitted.intercept_, fitted.coef_))
            <= ACCURACY
        ):
            inaccurate.append(name)
        else:
            peer_seconds[name] = (
                seconds if seconds > 2 else measure_seconds(partial(peer, x, y, timeout))
            )
    return Result(
        job=job.key,
        input=f"{len(x):,} x {x.shape[1]}",
        interface="estimator",
        seconds=measure_seconds(partial(job.estimator.fit, x, y)),
        peers=peer_seconds,
        note=f"no accurate answer from {', '.join(inaccurate)}" if inaccurate else "",
    )


def run_suite(settings: Settings) -> Iterator[Result]:
    for n, p in QUICK_SIZES if settings.quick else SIZES:
        for job in generate_jobs():
            x, y = generate_classes(n, p, settings.seed, job.separable)
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                result = measure_job(job, x, y, settings.timeout)
            yield result
