"""Exhaustive studies: against a HiGHS and scikit-learn loop on one thread, and at large sizes."""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.timing import Result, Settings, convert_rss_to_megabytes
from separatrix import compare, load_dataset
from separatrix.methods.registry import PAPER_METHODS

_PIMA_PATH = Path(__file__).parents[1] / "tests" / "data" / "pima.csv"
_CONVEX_METHODS = "lp,svm1,logistic,fisher"
# Rows, variables and options: ten times the usual size in each direction, then the large cases.
_SIZES = {
    "2,000 rows, 63 subsets": (2_000, 6, {"methods": _CONVEX_METHODS}),
    "200 rows, 1,000 folds": (200, 6, {"methods": _CONVEX_METHODS, "folds": 1_000}),
    "200 rows, 4,095 subsets": (200, 12, {"methods": "logistic,fisher"}),
    "100,000 rows, 3 subsets": (100_000, 2, {"methods": _CONVEX_METHODS}),
    "60 x 2,000, stepwise": (60, 2_000, {"subsets": "stepwise", "methods": PAPER_METHODS}),
}


class Measurement(NamedTuple):
    seconds: float
    note: str


def run_suite(settings: Settings) -> Iterator[Result]:
    # Imported here so that the measured processes, which import this module, do not hold it.
    from benchmarks.study_peer import estimate_loop_seconds

    def compare_with_loop(
        name: str, X: pd.DataFrame, y: pd.Series, stride: int
    ) -> Iterator[Result]:
        seconds, note = measure_in_subprocess(X, y, {"paper": True})
        yield Result("compare", f"{name}, every core", "function", seconds, note=note)
        seconds, note = measure_in_subprocess(X, y, {"paper": True, "n_jobs": 1})
        loop = {"HiGHS + scikit-learn loop": estimate_loop_seconds(X, y, stride=stride)}
        label = f"{name}, one thread"
        yield Result("compare", label, "function", seconds, loop, note, is_extrapolated=True)

    yield from compare_with_loop(
        "banknote", *load_dataset("banknote"), stride=9 if settings.quick else 1
    )
    if settings.quick:
        return
    pima = pd.read_csv(_PIMA_PATH)
    yield from compare_with_loop("pima", pima.iloc[:, :-1], pima.iloc[:, -1], stride=32)
    for name, (row_count, column_count, options) in _SIZES.items():
        seconds, note = measure_in_subprocess(
            *generate_classes(row_count, column_count, settings.seed), {"subsets": "all"} | options
        )
        yield Result("compare", name, "function", seconds, note=note)


def generate_classes(row_count: int, column_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return two classes whose means are 2 standard deviations apart, in the first two columns."""
    y = np.arange(row_count) % 2
    X = np.random.default_rng(seed).standard_normal((row_count, column_count))
    X[:, :2] += np.sqrt(2) * y[:, None]
    return X, y


def measure_in_subprocess(X, y, options: dict) -> Measurement:
    """Run the study in a new process, so that the peak memory is the study's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure_study, X, y, options).result()


def _measure_study(X, y, options: dict) -> Measurement:
    compare(*load_dataset("iris"), folds=2)
    start = time.perf_counter()
    errors = compare(X, y, **options).errors
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    note = f"peak {convert_rss_to_megabytes(peak):.0f} MB"
    exact = errors[errors["method"].isin(["rip", "iplp"])]
    if len(exact):
        note += f"; {exact['proven_folds'].sum():,} of {exact['folds'].sum():,} exact folds proven"
    return Measurement(seconds, note)
