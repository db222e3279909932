"""The measures of a two-by-two table, with 95 % intervals."""

from typing import NamedTuple

import numpy as np

from separatrix.metrics.intervals import Z_95, compute_wilson_interval
from separatrix.validation.cases import PredictedCases


class Estimate(NamedTuple):
    """A value and its 95 % interval; NaN where they are undefined."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


class _Proportion(NamedTuple):
    rate: float
    effective_count: float

    def get_complement(self) -> "_Proportion":
        return _Proportion(1 - self.rate, self.effective_count)

    def compute_interval(self) -> Estimate:
        return Estimate(*map(float, compute_wilson_interval(*self)))


# Each proportion's numerator and denominator, as masks of the cells (TN, FP, FN, TP).
PROPORTION_CELLS = {
    "error": np.array([[0, 1, 1, 0], [1, 1, 1, 1]], dtype=bool),
    "sensitivity": np.array([[0, 0, 0, 1], [0, 0, 1, 1]], dtype=bool),
    "specificity": np.array([[1, 0, 0, 0], [1, 1, 0, 0]], dtype=bool),
    "ppv": np.array([[0, 0, 0, 1], [0, 1, 0, 1]], dtype=bool),
    "npv": np.array([[1, 0, 0, 0], [1, 0, 1, 0]], dtype=bool),
}


def compute_classification_measures(
    cases: PredictedCases, prevalence: float | None
) -> dict[str, Estimate]:
    """With `prevalence`, the predictive values follow from it and the likelihood ratios."""
    proportions = {name: _compute_proportion(cases, name) for name in PROPORTION_CELLS}
    measures = {name: proportion.compute_interval() for name, proportion in proportions.items()}
    sensitivity, specificity = proportions["sensitivity"], proportions["specificity"]
    measures["lr_positive"] = _compute_ratio(sensitivity, specificity.get_complement())
    measures["lr_negative"] = _compute_ratio(sensitivity.get_complement(), specificity)
    if prevalence is not None:
        prior_odds = prevalence / (1 - prevalence)
        ppv = 1 - 1 / (1 + prior_odds * np.array(measures["lr_positive"]))
        npv = 1 / (1 + prior_odds * np.array(measures["lr_negative"]))
        measures["ppv"], measures["npv"] = Estimate(*ppv), Estimate(*npv[[0, 2, 1]])
    return measures


def estimate_proportion(cases: PredictedCases, name: str) -> Estimate:
    """`name` is a key of `PROPORTION_CELLS`."""
    return _compute_proportion(cases, name).compute_interval()


def _compute_proportion(cases: PredictedCases, name: str) -> _Proportion:
    numerator_cells, denominator_cells = PROPORTION_CELLS[name]
    cells = cases.confusion.ravel()
    count = float(cells[denominator_cells].sum())
    if not count:
        return _Proportion(np.nan, 0.0)
    rate = float(cells[numerator_cells].sum()) / count
    if cases.groups is not None:
        count /= cases.compute_design_effect(*PROPORTION_CELLS[name][:, cases.cell_indices])
    return _Proportion(rate, count)


def _compute_ratio(numerator: _Proportion, denominator: _Proportion) -> Estimate:
    """Return the ratio of two independent proportions, with the interval of the log method.

    If either is 0, one limit is 0 or infinite, and the other adds half a case to each count.
    """
    rates, counts = np.transpose([numerator, denominator])
    if not (counts.all() and rates.any()):
        return Estimate()
    # Two proportions of 1 would have no variance, so they are corrected too.
    correction = 0.5 if rates.min() == 0 or rates.min() == 1 else 0.0
    corrected = (rates * counts + correction) / (counts + 2 * correction)
    variance = np.sum((1 - corrected) / (corrected * (counts + 2 * correction)))
    low, high = corrected[0] / corrected[1] * np.exp(np.array([-Z_95, Z_95]) * np.sqrt(variance))
    ratio = rates[0] / rates[1] if rates[1] else np.inf
    return Estimate(ratio, min(low, ratio), max(high, ratio))
