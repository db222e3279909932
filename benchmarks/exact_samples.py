"""The exact search on samples of real populations, which no peer solves.

The search was tuned on some samples of seed 0, so run other seeds too.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.exact import compare_with_peers, time_fit
from benchmarks.populations import POPULATIONS, load_population, split_rows
from benchmarks.timing import Result, Settings
from tests.support import load_arrays

# (population, sample size); None is the whole population. These are timed on one and two threads.
MEDIUM_SAMPLES = (
    ("monica", 200),
    ("rotterdam", 150),
    ("credit", 200),
    ("flchain", 1000),
    ("churn", 1500),
    ("spam7", None),
)
# These are fitted once, on two threads and with the default `max_work`.
HARD_SAMPLES = (
    ("credit", 300),
    ("yrbss", 2000),
    ("rotterdam", 200),
    ("tv16", 400),
    ("credit", 600),
)


def load_sample(name, sample_size, seed):
    table, y = load_population(POPULATIONS[name])
    rows = split_rows(y, sample_size, seed)[0] if sample_size else slice(None)
    return pd.get_dummies(table, drop_first=True).to_numpy(float)[rows], 2 * y[rows] - 1


def _time_on_two_threads(name, X, signs) -> Result:
    seconds, estimator = time_fit(X, signs, timeout=None, n_jobs=2)
    verdict = "proven" if estimator.proven_ else f"bound {estimator.lower_bound_:g}"
    label, note = f"{name} {X.shape[0]} x {X.shape[1]}", f"{estimator.n_errors_} errors; {verdict}"
    return Result("rip, 2 threads", label, "estimator", seconds, note=note)


def run_suite(settings: Settings) -> Iterator[Result]:
    for name, sample_size in MEDIUM_SAMPLES:
        X, signs = load_sample(name, sample_size, settings.seed)
        yield compare_with_peers(name, X, signs, {}, settings.timeout).result
    if not settings.quick:
        yield _time_on_two_threads("pima_full", *load_arrays("pima_full"))
        for name, sample_size in HARD_SAMPLES:
            yield _time_on_two_threads(name, *load_sample(name, sample_size, settings.seed))
