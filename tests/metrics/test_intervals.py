"""The interval formulas, against SciPy and by their coverage in simulation."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from separatrix.metrics.auc import compute_auc
from separatrix.metrics.intervals import (
    combine_class_intervals,
    compute_auc_interval,
    compute_predictive_value_intervals,
    compute_wilson_interval,
    widen_interval,
)


def compute_coverage(interval, truth):
    return np.mean((interval.low <= truth) & (truth <= interval.high), axis=0)


@pytest.mark.parametrize(("successes", "count"), [(0, 10), (3, 17), (200, 200)])
def test_wilson_interval_matches_scipy(successes, count):
    expected = binomtest(successes, count).proportion_ci(method="wilson")
    interval = compute_wilson_interval(1 - successes / count, count).complement()
    np.testing.assert_allclose(interval, [successes / count, *expected], atol=1e-12)


def test_intervals_from_class_errors_cover():
    rng = np.random.default_rng(0)
    positive_counts = rng.binomial(200, 0.15, 4000)
    counts, rates = np.c_[200 - positive_counts, positive_counts], np.array([0.2, 0.3])
    errors = rng.binomial(counts, rates) / counts
    loss = combine_class_intervals(compute_wilson_interval(errors, counts), [0.5, 0.5])
    assert 0.935 < compute_coverage(loss, 0.25) < 0.97
    intervals = compute_predictive_value_intervals(errors, counts, 200)
    coverage = compute_coverage(intervals, [0.68 / (0.68 + 0.045), 0.105 / (0.105 + 0.17)])
    np.testing.assert_allclose(coverage, 0.95, atol=0.015)


@pytest.mark.parametrize("auc", [0.5, 0.8])
def test_auc_interval_covers_with_normal_scores(auc):
    y = np.arange(120) < 20
    scores = np.random.default_rng(0).normal(size=(3000, 120)) + y * np.sqrt(2) * norm.ppf(auc)
    interval = compute_auc_interval(compute_auc(scores, y, np.ones(120)), 100, 20)
    assert 0.935 < compute_coverage(interval, auc) < 0.975


def test_auc_interval_has_width_at_perfect_separation():
    interval = compute_auc_interval(1.0, 20, 20)
    assert 0.85 < interval.low < 0.95 and interval.high == 1


def test_widening_is_a_floor_on_each_side():
    interval = compute_wilson_interval([0.1, 0.1], 100)
    widened = widen_interval(interval, [1e-6, 0.03])
    np.testing.assert_allclose(widened.low, [interval.low[0], 0])
    np.testing.assert_allclose(widened.high, [interval.high[0], 0.296], atol=1e-4)
