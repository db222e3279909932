"""A rule's tables by class: its recalls and its confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray


def build_recall_table(intervals: Any, classes: Sequence[Any]) -> pd.DataFrame:
    """Label `intervals[class]`, which holds an estimate and its two limits."""
    return pd.DataFrame(
        np.array(intervals, dtype=float),
        index=pd.Index(classes, name="class"),
        columns=["recall", "recall_low", "recall_high"],
    )


def compute_confusion_shares(
    recalls: FloatArray, error_shares: FloatArray, class_totals: FloatArray
) -> FloatArray:
    """Return `[actual, predicted]`, summing to 1. `error_shares` divides each class's errors."""
    rates = np.diag(recalls) + (1 - recalls)[:, None] * error_shares
    return rates * (class_totals / class_totals.sum())[:, None]


def build_confusion_table(shares: Any, classes: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(
        np.array(shares, dtype=float),
        index=pd.Index(classes, name="actual"),
        columns=pd.Index(classes, name="predicted"),
    )
