"""Assertions and data generators that the tests of studies share."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

TABLE_NAMES = (
    *("errors", "coefficients", "best_m2", "recommended", "differences", "regression"),
    *("steps", "selection_frequencies", "recalls", "shortest_recalls", "confusion_matrix"),
)


def assert_same_study(actual, expected):
    for name in TABLE_NAMES:
        if getattr(expected, name) is None:
            assert getattr(actual, name) is None
        else:
            assert_frame_equal(getattr(actual, name), getattr(expected, name), check_exact=True)
    assert_series_equal(actual.overall, expected.overall, check_exact=True)
    assert_series_equal(actual.shortest, expected.shortest, check_exact=True)
    if expected.card is not None:
        assert_series_equal(actual.card, expected.card, check_exact=True)
    assert_array_equal(actual.losses, expected.losses)
    assert (actual.config, actual.separable) == (expected.config, expected.separable)
    assert actual.beats_guessing == expected.beats_guessing


def draw_gaussian_classes(row_count, shifts, positive_share=0.5, seed=0):
    """Return normal variables v0, v1, ..., whose means are higher by `shifts` in class 1."""
    y = (np.arange(row_count) < round(row_count * positive_share)).astype(int)
    X = np.random.default_rng(seed).normal(size=(row_count, len(shifts))) + np.outer(y, shifts)
    return pd.DataFrame(X).add_prefix("v"), y
