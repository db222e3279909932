"""The exact search and its peers on the reference instances and the CSV files in `--data`.

Each ratio compares one thread with one thread.
"""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from benchmarks.exact_peers import Peer, find_installed_peers
from benchmarks.timing import Result, Settings, measure_seconds
from separatrix import RevisedIPOLDF
from tests.support import TESTS_DIRECTORY, load_arrays, load_reference

# A shorter fit ends before a second thread can help.
_MIN_THREADED_SECONDS = 0.1


@dataclass(frozen=True)
class Comparison:
    result: Result
    error_count: int
    is_proven: bool
    timed_out_peers: frozenset[str]


@cache
def _compile_kernels() -> None:
    RevisedIPOLDF(time_limit=60).fit(*load_arrays("pima"))


def time_fit(X, signs, timeout, n_jobs=1) -> tuple[float, RevisedIPOLDF]:
    """Time the public `fit`, including the tie-break."""
    _compile_kernels()
    estimator = RevisedIPOLDF(time_limit=timeout, n_jobs=n_jobs)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return measure_seconds(lambda: estimator.fit(X, signs)), estimator


def compare_with_peers(name, X, signs, peers: Mapping[str, Peer], timeout) -> Comparison:
    """A peer that times out is counted as taking `timeout`."""
    seconds, estimator = time_fit(X, signs, timeout)
    notes = [f"{estimator.n_errors_} errors"]
    if not estimator.proven_:
        notes.append(f"bound {estimator.lower_bound_:g}")
    elif seconds > _MIN_THREADED_SECONDS:
        threaded_seconds, threaded = time_fit(X, signs, timeout, n_jobs=2)
        verdict = "the same" if np.array_equal(threaded.coef_, estimator.coef_) else "ANOTHER"
        notes.append(f"two threads {threaded_seconds:.3f} s, {verdict} rule")
    peer_seconds, timed_out_peers = {}, set()
    # ddalpha is the fastest peer on up to three variables, so it then runs first.
    for peer_name in sorted(peers, key=lambda name: (name == "ddalpha") != (X.shape[1] <= 3)):
        # Only the fastest peer enters the ratio, so a slower one is stopped early.
        peer_timeout = min([timeout, *(1 + 2 * value for value in peer_seconds.values())])
        try:
            peer_result = peers[peer_name](X, signs, peer_timeout)
        except Exception as error:  # Such as a size that Gurobi's free license rejects.
            notes.append(f"{peer_name} failed: {str(error)[:40]}")
            continue
        peer_seconds[peer_name] = peer_result.seconds
        if peer_result.error_count is None:
            if peer_timeout == timeout:
                timed_out_peers.add(peer_name)
        elif peer_result.error_count != estimator.n_errors_:
            notes.append(f"{peer_name} has {peer_result.error_count}")
    label = f"{name} {X.shape[0]} x {X.shape[1]}"
    result = Result("rip", label, "estimator", seconds, peer_seconds, "; ".join(notes))
    return Comparison(result, estimator.n_errors_, estimator.proven_, frozenset(timed_out_peers))


def _read_table(path: Path, features=None):
    table = pd.read_csv(path)
    labels = table.pop(table.columns[-1])
    return np.array(table[features or table.columns], float), np.where(labels == max(labels), 1, -1)


def run_suite(settings: Settings) -> Iterator[Result]:
    peers, timeout = find_installed_peers(), settings.timeout
    user_paths = {
        path.stem: path
        for directory in settings.data_directories
        for path in sorted(directory.glob("*.csv"))
    }
    paths = {path.stem: path for path in (TESTS_DIRECTORY / "data").glob("*.csv")} | user_paths
    instances = [case for case in load_reference("mnm")["instances"] if case["data"] in paths]
    results = []
    for case in instances[:4] if settings.quick else instances:
        X, signs = _read_table(paths[case["data"]], case["features"])
        comparison = compare_with_peers(case["data"], X, signs, peers, timeout)
        if comparison.is_proven and comparison.error_count != case["mnm"]:
            raise AssertionError(
                f"{comparison.result.input}: expected {case['mnm']} errors, "
                f"got {comparison.error_count}."
            )
        results.append(comparison.result)
        yield comparison.result
    if peers:
        seconds = geometric_mean(result.seconds for result in results)
        peer_seconds = geometric_mean(min(result.peers.values()) for result in results)
        label = f"geometric mean of {len(results)}"
        yield Result("rip", label, "estimator", seconds, {"fastest": peer_seconds})
    for name in sorted(user_paths.keys() - {case["data"] for case in instances}):
        yield compare_with_peers(name, *_read_table(user_paths[name]), peers, timeout).result
