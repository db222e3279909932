"""Paired differences between two rules on the same cases."""

import math

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.metrics.intervals import Z_95
from separatrix.validation.calibration import compute_squared_errors
from separatrix.validation.cases import PredictedCases
from separatrix.validation.classification import PROPORTION_CELLS
from separatrix.validation.discrimination import analyze_roc

_COLUMNS = ["model", "against", "difference", "low", "high", "p_value"]


def build_comparison_table(cases: PredictedCases, other: PredictedCases) -> pd.DataFrame:
    """Return one row per measure; `difference` is the first rule's value minus the other's."""
    rows = {
        name: _compare_proportions(cases, other, name)
        for name in ("error", "sensitivity", "specificity")
    }
    roc, other_roc = analyze_roc(cases), analyze_roc(other)
    assert roc and other_roc
    influences = roc.compute_case_influences() - other_roc.compute_case_influences()
    rows["auc"] = _compare_means(cases, roc.auc, other_roc.auc, influences)
    if cases.log_odds is not None and other.log_odds is not None:
        squared_errors = np.array([compute_squared_errors(cases), compute_squared_errors(other)])
        means = squared_errors @ cases.weights / cases.total_weight
        deviations = (squared_errors - means[:, None]) / cases.total_weight
        rows["brier"] = _compare_means(cases, means[0], means[1], deviations[0] - deviations[1])
    return _tabulate_rows(rows)


def build_multiclass_comparison_table(
    outcomes: PredictedCases, other: PredictedCases, y: IntArray
) -> pd.DataFrame:
    """Compare the error and the balanced error. A case is predicted positive if it is correct."""
    class_totals = np.bincount(y, outcomes.weights)
    is_error = ~np.array([outcomes.is_predicted_positive, other.is_predicted_positive])
    case_shares = 1 / (class_totals[y] * np.count_nonzero(class_totals))
    balanced_error, other_balanced_error = is_error @ (outcomes.weights * case_shares)
    differences = is_error[0].astype(float) - is_error[1]
    class_means = np.bincount(y, outcomes.weights * differences)[y] / class_totals[y]
    influences = (differences - class_means) * case_shares
    return _tabulate_rows(
        {
            "error": _compare_proportions(outcomes, other, "error"),
            "balanced_error": _compare_means(
                outcomes, balanced_error, other_balanced_error, influences
            ),
        }
    )


def _tabulate_rows(rows: dict[str, list[float]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=_COLUMNS).rename_axis("measure")


def _compare_means(
    cases: PredictedCases, value: float, other_value: float, influences: FloatArray
) -> list[float]:
    """Return the normal interval and test; for the AUC this is DeLong's paired test."""
    difference, error = value - other_value, cases.compute_variance(influences) ** 0.5
    if error < 1e-12:
        return [value, other_value, difference, np.nan, np.nan, np.nan]
    p_value = math.erfc(abs(difference) / error / math.sqrt(2))
    low, high = difference - Z_95 * error, difference + Z_95 * error
    return [value, other_value, difference, low, high, p_value]


def _compare_proportions(cases: PredictedCases, other: PredictedCases, name: str) -> list[float]:
    """Return Agresti and Min's (2005) interval and McNemar's exact test."""
    from scipy.special import betainc

    is_counted, mask = PROPORTION_CELLS[name][:, cases.cell_indices]
    is_counted_by_other = PROPORTION_CELLS[name][0, other.cell_indices]
    differences = is_counted.astype(float) - is_counted_by_other
    weights = cases.weights * mask / cases.compute_design_effect(differences, mask)
    total = weights.sum()
    value, other_value = weights @ is_counted / total, weights @ is_counted_by_other / total
    gained, lost = weights @ (differences > 0), weights @ (differences < 0)

    center = (gained - lost) / (total + 2)
    half_width = Z_95 * math.sqrt(gained + lost + 1 - (gained - lost) * center) / (total + 2)
    low, high = max(center - half_width, -1.0), min(center + half_width, 1.0)
    tail = betainc(max(gained, lost), min(gained, lost) + 1, 0.5) if gained + lost else 1.0
    return [value, other_value, value - other_value, low, high, min(1.0, 2 * tail)]
