"""The time to prove a score card, against HiGHS on SLIM's integer program with the same items.

HiGHS stops at `--timeout` and then counts as taking that long, so such a ratio is a lower bound.
"""

import time
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.default_rule_samples import SampleKey, draw_sample
from benchmarks.timing import Result, Settings, measure_warm_seconds
from separatrix import PointsScore
from separatrix.dataset import get_anonymous_variables
from separatrix.preprocessing.items import evaluate_items
from separatrix.preprocessing.items_candidates import build_candidate_items
from tests.score_card.oracle import solve_slim
from tests.support import load_arrays

MAX_ITEMS = MAX_POINTS = 5
# The integer columns of `biopsy` are used as they are; the other tables become 0/1 items.
TABLE_NAMES = ("biopsy", "iris_vv", "hemophilia", "endometrial", "urine", "pima")
SAMPLE_SIZES = {"arrests": 300, "nafld": 300, "fertility": 300, "wage": 300}


def build_item_matrix(table: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Return the automatic items as `[case, item]`."""
    X = pd.get_dummies(pd.DataFrame(table), drop_first=True).to_numpy(float)
    items = build_candidate_items(X, np.ones(len(X)), get_anonymous_variables(X.shape[1]))
    return evaluate_items(items, X).T


def iter_problems(seed: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in TABLE_NAMES:
        X, signs = load_arrays(name)
        yield name, X if name == "biopsy" else build_item_matrix(X), (signs > 0).astype(int)
    for name, size in SAMPLE_SIZES.items():
        sample = draw_sample(SampleKey(name, size, seed))
        yield name, build_item_matrix(sample.X), sample.y


def compare_with_highs(name: str, X: np.ndarray, y: np.ndarray, timeout: float) -> Result:
    card = PointsScore(MAX_ITEMS, MAX_POINTS, cuts=None)
    seconds = measure_warm_seconds(lambda: card.fit(X, y))
    start_time = time.perf_counter()
    peer = solve_slim(X, y, MAX_ITEMS, MAX_POINTS, timeout)
    peer_seconds = min(time.perf_counter() - start_time, timeout)
    if not (card.proven_ and peer.lower_bound - 1e-6 <= card.n_errors_ <= peer.error_count):
        raise AssertionError(f"{name}: the card has {card.n_errors_} errors, and HiGHS has {peer}.")
    note = f"{card.n_errors_} errors"
    if not peer.is_proven:
        note += f"; HiGHS stopped at {peer.error_count:g} with a bound of {peer.lower_bound:.1f}"
    label = f"{name} {X.shape[0]} x {X.shape[1]}"
    return Result("card proof", label, "estimator", seconds, {"highs": peer_seconds}, note)


def run_suite(settings: Settings) -> Iterator[Result]:
    results = []
    for name, X, y in list(iter_problems(settings.seed))[: 2 if settings.quick else None]:
        results.append(compare_with_highs(name, X, y, settings.timeout))
        yield results[-1]
    seconds = geometric_mean(result.seconds for result in results)
    peers = {"highs": geometric_mean(result.peers["highs"] for result in results)}
    yield Result("card proof", f"geometric mean of {len(results)}", "estimator", seconds, peers)
