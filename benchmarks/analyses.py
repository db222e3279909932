"""simulate, describe, separability and joint_table, on one thread, beside loops over the peers.

A peer that would take minutes is timed on a part of the job and scaled; its ratio is labeled
as extrapolated.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from sklearn.covariance import MinCovDet
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.estimator_peers import build_signed_design
from benchmarks.timing import Result, Settings, measure_seconds, measure_warm_seconds
from separatrix import describe, joint_table, separability, simulate
from separatrix.simulation.sources import ContaminatedNormal

BIG_M = 1e4
_PEER_REPLICATIONS = 10
_PEER_SET_COUNT = 5


def run_suite(settings: Settings) -> Iterator[Result]:
    rng = np.random.default_rng(settings.seed)
    sizes = [(200, 6)] if settings.quick else [(200, 6), (100_000, 20)]
    with threadpool_limits(1):
        yield measure_simulation(ContaminatedNormal(), 1000)
        for n, p in sizes:
            x, y = generate_gaussian_classes(rng, n, p)
            yield measure_splits(x, y, 1000 if n < 1000 else 20)
            yield measure_describe(x, y)
            yield _measure_joint_table(rng, 10 * n)
        yield measure_all_subsets(
            *generate_gaussian_classes(rng, 60, 4, distance=3), settings.timeout
        )
        if not settings.quick:
            yield measure_simulation(ContaminatedNormal(p=6, n_clean=400, n_contaminated=100), 50)
            yield measure_all_subsets(
                *generate_gaussian_classes(rng, 200, 6, distance=3), settings.timeout
            )
            yield measure_disjoint_sets(*generate_gaussian_classes(rng, 62, 2000, distance=10))


def generate_gaussian_classes(rng, n, p, distance=2.0):
    y = np.arange(n) % 2
    return rng.normal(size=(n, p)) + y[:, None] * distance / p**0.5, y


def format_shape(x) -> str:
    return f"{len(x):,} x {x.shape[1]:,}"


def measure_simulation(design: ContaminatedNormal, replications: int) -> Result:
    job = partial(simulate, replications=replications, n_jobs=1, **vars(design))
    rng = np.random.default_rng(0)
    loop = measure_warm_seconds(
        lambda: [_run_peer_replication(design, rng) for _ in range(_PEER_REPLICATIONS)]
    )
    return Result(
        "simulate",
        f"{replications:,} draws of {2 * design.group_size:,} x {design.p}",
        "function",
        measure_warm_seconds(job),
        {"scikit-learn": loop * replications / _PEER_REPLICATIONS},
        f"peer scaled from {_PEER_REPLICATIONS} replications",
        is_extrapolated=True,
    )


def _run_peer_replication(design: ContaminatedNormal, rng) -> list[float]:
    """The three default methods. One MinCovDet a group serves both robust rules."""
    split = design.draw_splits(1, 0.58, rng)
    x, y = split.X[split.is_training[0]], split.y[split.is_training[0]]
    new_x, new_y = split.X[split.is_validation[0]], split.y[split.is_validation[0]]
    accuracies = [np.mean(LinearDiscriminantAnalysis().fit(x, y).predict(new_x) == new_y)]
    fits = [MinCovDet(random_state=0).fit(x[y == side]) for side in (0, 1)]
    for stage in ("raw_", ""):
        negative, positive = (getattr(fit, f"{stage}location_") for fit in fits)
        pooled = sum(getattr(fit, f"{stage}covariance_") for fit in fits)
        scores = (new_x - (negative + positive) / 2) @ np.linalg.solve(pooled, positive - negative)
        accuracies.append(np.mean((scores > 0) == new_y))
    return accuracies


def measure_splits(x, y, replications: int) -> Result:
    splitter = StratifiedShuffleSplit(_PEER_REPLICATIONS, train_size=0.58, random_state=0)
    loop = partial(cross_val_score, LinearDiscriminantAnalysis(solver="lsqr"), x, y, cv=splitter)
    return Result(
        "simulate, fisher",
        f"{replications:,} splits of {format_shape(x)}",
        "function",
        measure_warm_seconds(partial(simulate, "fisher", replications, X=x, y=y, n_jobs=1)),
        {"scikit-learn": measure_warm_seconds(loop) * replications / _PEER_REPLICATIONS},
        f"peer scaled from {_PEER_REPLICATIONS} splits",
        is_extrapolated=True,
    )


def measure_describe(x, y) -> Result:
    def run_peers():
        pd.DataFrame(x).groupby(y).agg(["mean", "std"])
        f_classif(x, y)
        confusion_matrix(y, LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).predict(x))
        sm.OLS(2.0 * y - 1, sm.add_constant(x)).fit().conf_int()

    return Result(
        "describe",
        format_shape(x),
        "function",
        measure_warm_seconds(partial(describe, x, y)),
        {"pandas, scikit-learn and statsmodels": measure_warm_seconds(run_peers)},
        "the peers leave out Box's M and leave-one-out",
    )


def _measure_joint_table(rng, n: int) -> Result:
    actual, predicted = rng.integers(0, 2, (2, n))
    peers = {
        "scikit-learn": measure_warm_seconds(partial(confusion_matrix, actual, predicted)),
        "pandas": measure_warm_seconds(partial(pd.crosstab, actual, predicted)),
    }
    seconds = measure_warm_seconds(lambda: joint_table(actual, predicted).probabilities)
    return Result("joint_table", f"{n:,} labels", "function", seconds, peers)


def measure_all_subsets(x, y, timeout: float) -> Result:
    """The peer solves the middle-sized subset that comes first, and stops at `timeout`."""
    p = x.shape[1]
    solve_min_errors_with_highs(x[:10], y[:10], timeout)
    peer = measure_seconds(partial(solve_min_errors_with_highs, x[:, : p // 2], y, timeout))
    return Result(
        "separability",
        f"{2**p - 1} subsets of {format_shape(x)}",
        "function",
        measure_warm_seconds(partial(separability, x, y, n_jobs=1)),
        {"HiGHS": peer * (2**p - 1)},
        f"peer scaled from one subset of {p // 2} variables, limited to {timeout:g} s",
        is_extrapolated=True,
    )


def solve_min_errors_with_highs(x, y, timeout: float) -> None:
    """Shinmura's equation 6."""
    n, d = len(y), x.shape[1] + 1
    is_error = np.repeat([0, 1], [d, n])
    milp(
        is_error,
        constraints=LinearConstraint(
            np.hstack([build_signed_design(x, 2.0 * y - 1), BIG_M * np.eye(n)]), 1
        ),
        integrality=is_error,
        bounds=Bounds(np.where(is_error, 0, -np.inf), np.where(is_error, 1, np.inf)),
        options={"time_limit": timeout},
    )


def measure_disjoint_sets(x, y) -> Result:
    job = partial(separability, x, y, n_jobs=1)
    sizes: list[int] = []
    peer = measure_warm_seconds(lambda: sizes.extend(_find_set_sizes_by_lp(x, y)))
    return Result(
        "separability",
        f"disjoint sets of {format_shape(x)}",
        "function",
        measure_warm_seconds(job),
        # The peer's programs shrink as columns are removed: on average to half their first size.
        {"HiGHS": peer / _PEER_SET_COUNT * x.shape[1] / np.mean(sizes) / 2},
        f"peer scaled from {_PEER_SET_COUNT} sets, without shuffled labels",
        is_extrapolated=True,
    )


def _find_set_sizes_by_lp(x, y) -> Iterator[int]:
    """The sizes of the first sets: the sparsest rule by L1 norm, pruned one column at a time."""

    def solve_min_l1_norm(columns):
        z = build_signed_design(x[:, columns], 2.0 * y - 1)
        cost = np.tile(np.append(0, np.ones(len(columns))), 2)
        return linprog(cost, np.hstack([-z, z]), -np.ones(len(y))).x

    remaining = np.arange(x.shape[1])
    for _ in range(_PEER_SET_COUNT):
        kept = remaining[solve_min_l1_norm(remaining).reshape(2, -1).sum(axis=0)[1:] > 0]
        for column in kept:
            if solve_min_l1_norm(kept[kept != column]) is not None:
                kept = kept[kept != column]
        remaining = np.setdiff1d(remaining, kept)
        yield len(kept)
