"""Loaders for the data sets and reference values that the tests share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

TESTS_DIRECTORY = Path(__file__).parent


def load_frame(name, features=None):
    """A data set as (predictors, labels)."""
    table = pd.read_csv(TESTS_DIRECTORY / "data" / f"{name}.csv")
    labels = table.pop(table.columns[-1])
    return table[features] if features else table, labels


def load_arrays(name, features=None, positive=None):
    """A data set as (x, y), with y = +1 for `positive` (by default the label that sorts last)."""
    table, labels = load_frame(name, features)
    y = np.where(labels == (positive or max(labels)), 1.0, -1.0)
    return np.array(table, dtype=float, order="C"), y


def load_reference(name):
    return json.loads((TESTS_DIRECTORY / "reference" / f"{name}.json").read_text())


def assert_close(actual, expected, tolerance=1e-7):
    """Equal to within tolerance x max(1, |expected|)."""
    expected = np.asarray(expected, dtype=float)
    scale = np.maximum(1, np.abs(expected))
    np.testing.assert_allclose(np.asarray(actual) / scale, expected / scale, rtol=0, atol=tolerance)
