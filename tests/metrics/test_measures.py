"""Log losses and predictive values."""

import numpy as np

from separatrix.metrics.measures import compute_log_losses, compute_predictive_values


def test_log_losses_stay_accurate_at_extreme_log_odds():
    losses = compute_log_losses(np.array([0.0, np.log(3), 800, 40]), np.array([1, 0, 0, 1]))
    np.testing.assert_allclose(losses, [np.log(2), np.log(4), 800, np.exp(-40)])


def test_predictive_values_match_the_two_by_two_table():
    values = compute_predictive_values(np.array([[0.1, 0.3], [0, 1]]), np.array([180.0, 20]))
    np.testing.assert_allclose(values, [[162 / 168, 14 / 32], [0.9, np.nan]])
