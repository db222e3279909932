"""Grouping cases by predicted risk, for calibration tables and plots."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray

_MAX_GROUP_COUNT = 10
_MIN_GROUP_SIZE = 20


class RiskGroups(NamedTuple):
    """Each case's group label; then each nonempty group's label, weight, risk and observed rate."""

    case_labels: np.ndarray
    labels: np.ndarray
    totals: FloatArray
    mean_risks: FloatArray
    observed_rates: FloatArray


def group_by_risk(
    risks: FloatArray, y: np.ndarray, weights: FloatArray, quantile_rows: slice = slice(None)
) -> RiskGroups:
    """Form groups of about equal weight, cut at the quantiles of the rows `quantile_rows`.

    Cases with equal risks are in the same group.
    """
    group_count = int(np.clip(weights.sum() // _MIN_GROUP_SIZE, 1, _MAX_GROUP_COUNT))
    edges = np.quantile(
        risks[quantile_rows],
        np.arange(1, group_count) / group_count,
        weights=weights[quantile_rows],
        method="inverted_cdf",
    )
    case_labels = np.zeros(len(risks), dtype=np.uint8)
    for edge in edges:
        case_labels += risks > edge
    totals, risk_sums, positives = (np.bincount(case_labels, weights * v) for v in (1, risks, y))
    labels = np.flatnonzero(totals)
    sizes = totals[labels].astype(np.float64)
    rates = (positives[labels] / sizes).clip(0, 1)
    return RiskGroups(case_labels, labels, sizes, risk_sums[labels] / sizes, rates)
