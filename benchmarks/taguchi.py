"""The Mahalanobis-Taguchi method on one thread, beside scikit-learn's Mahalanobis distances.

The job is to fit a unit space and to compute the distances of as many new cases.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.covariance import EmpiricalCovariance

from benchmarks.timing import Result, Settings, measure_warm_seconds
from separatrix import MahalanobisTaguchi

_QUICK_SHAPES = [(200, 6)]
_SHAPES = [*_QUICK_SHAPES, (10_000, 10), (100_000, 20), (1_000_000, 20), (10_000, 200)]


def run_suite(settings: Settings) -> Iterator[Result]:
    rng = np.random.default_rng(settings.seed)
    for row_count, column_count in _QUICK_SHAPES if settings.quick else _SHAPES:
        mixing = np.eye(column_count) + rng.normal(size=(column_count, column_count)) / column_count
        samples = rng.normal(size=(2, row_count, column_count)) @ mixing
        np.testing.assert_allclose(compute_distances(*samples), compute_peer_distances(*samples))
        seconds = measure_warm_seconds(partial(compute_distances, *samples))
        peers = {"scikit-learn": measure_warm_seconds(partial(compute_peer_distances, *samples))}
        yield Result("mt", f"{row_count:,} x {column_count}", "estimator", seconds, peers)


def compute_distances(reference: np.ndarray, cases: np.ndarray) -> np.ndarray:
    return MahalanobisTaguchi().fit(reference).compute_distances(cases)


def compute_peer_distances(reference: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """scikit-learn's covariance has the divisor n, where the method's has n - 1."""
    row_count, column_count = reference.shape
    squared_distances = EmpiricalCovariance().fit(reference).mahalanobis(cases)
    return np.sqrt(squared_distances * (row_count - 1) / row_count / column_count)
