"""The area under the ROC curve, with the variance of DeLong and others (1988)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.metrics.intervals import Z_95, compute_auc_interval
from separatrix.validation.cases import PredictedCases
from separatrix.validation.classification import Estimate

_MAX_CURVE_POINTS = 500


@dataclass(frozen=True)
class RocAnalysis:
    """The AUC and its components. The tables are indexed by `[class, distinct score]`.

    `rates` is each score's share of its class, and `influences` is what one case with that score
    adds to the AUC's sampling error. `bins` indexes them, flattened, for the cases in `order`.
    """

    auc: float
    rates: FloatArray
    cumulative_rates: FloatArray
    influences: FloatArray
    order: IntArray
    bins: IntArray

    def compute_case_influences(self) -> FloatArray:
        case_influences = np.empty(len(self.order))
        case_influences[self.order] = self.influences.take(self.bins)
        return case_influences


def analyze_roc(cases: PredictedCases) -> RocAnalysis | None:
    """Return None unless both classes are present."""
    class_totals = cases.confusion.sum(axis=1)
    if not class_totals.all():
        return None
    order = cases.scores.argsort()
    sorted_scores = cases.scores.take(order)
    ranks = np.concatenate([[False], sorted_scores[1:] != sorted_scores[:-1]]).cumsum()
    rank_count = int(ranks[-1]) + 1
    bins = ranks + rank_count * cases.is_positive.take(order)
    totals = np.bincount(bins, cases.weights.take(order), 2 * rank_count).reshape(2, -1)
    rates = totals / class_totals[:, None]
    cumulative_rates = rates.cumsum(axis=1)
    # A case's placement is the share of the other class that it is ordered correctly against.
    placements = cumulative_rates[::-1] - rates[::-1] / 2
    placements[0] = 1 - placements[0]
    auc = float(rates[1] @ placements[1])
    placements -= auc
    # This scale makes the sum of squares the unbiased variance of each class's mean placement.
    placements /= np.sqrt(class_totals * np.maximum(class_totals - 1, class_totals / 2))[:, None]
    return RocAnalysis(auc, rates, cumulative_rates, placements, order, bins)


def estimate_auc(cases: PredictedCases, roc: RocAnalysis | None) -> Estimate:
    if roc is None:
        return Estimate()
    auc = min(max(roc.auc, 0.0), 1.0)
    if cases.groups is None:
        class_variances = np.einsum("cs,cs,cs->c", roc.rates, roc.influences, roc.influences)
        variance = float(cases.confusion.sum(axis=1) @ class_variances)
    else:
        variance = cases.compute_variance(roc.compute_case_influences())
    half_width = Z_95 * variance**0.5
    if half_width > 1e-12:
        return Estimate(auc, max(auc - half_width, 0.0), min(auc + half_width, 1.0))
    # DeLong's variance is 0 if the scores separate the classes or are all equal.
    design_effect = cases.compute_design_effect(np.zeros(len(cases.scores)), cases.weights > 0)
    class_counts = cases.confusion.sum(axis=1) / design_effect
    return Estimate(*map(float, compute_auc_interval(auc, *class_counts)))


def build_roc_table(roc: RocAnalysis) -> pd.DataFrame:
    """Return points of the curve at even distances along it, from a sensitivity of 1 to 0."""
    distances = roc.cumulative_rates.sum(axis=0)
    indices = np.unique(
        np.searchsorted(distances, np.linspace(0, distances[-1], _MAX_CURVE_POINTS))
    )
    specificity, miss_rate = np.pad(roc.cumulative_rates[:, indices], ((0, 0), (1, 0))).clip(0, 1)
    return pd.DataFrame({"sensitivity": 1 - miss_rate, "specificity": specificity})
