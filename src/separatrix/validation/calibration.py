"""How well predicted risks agree with outcomes, and their net benefit."""

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray
from separatrix.metrics.intervals import Z_95, compute_wilson_interval
from separatrix.metrics.measures import compute_log_losses
from separatrix.metrics.risk_groups import group_by_risk
from separatrix.model.fitted_model import compute_sigmoid
from separatrix.validation.cases import PredictedCases
from separatrix.validation.classification import Estimate

RISK_MEASURES = ("brier", "calibration_slope", "calibration_intercept")
THRESHOLDS = np.arange(1, 100) / 100

# Quantiles and starting values are computed on a systematic sample of about this many rows.
_SAMPLE_ROW_COUNT = 20_000
_MAX_NEWTON_STEPS = 100
_MAX_STEP_HALVINGS = 60
# Newton's method stops when the limits of the interval are this accurate.
_TOLERANCE = 2e-5
# A step that changes no log odds by more than this always lowers the loss.
_SAFE_LOG_ODDS_CHANGE = 1.0


def compute_risk_measures(cases: PredictedCases) -> dict[str, Estimate]:
    if cases.log_odds is None:
        return dict.fromkeys(RISK_MEASURES, Estimate())
    estimates = _estimate_brier_score(cases), _estimate_slope(cases), _estimate_intercept(cases)
    return dict(zip(RISK_MEASURES, estimates, strict=True))


def compute_squared_errors(cases: PredictedCases) -> FloatArray:
    return np.square(cases.risks - cases.is_positive)


def _estimate_brier_score(cases: PredictedCases) -> Estimate:
    squared_errors = compute_squared_errors(cases)
    score = float(cases.weights @ squared_errors) / cases.total_weight
    half_width = Z_95 * cases.compute_variance(squared_errors - score) ** 0.5 / cases.total_weight
    return Estimate(score, max(score - half_width, 0.0), min(score + half_width, 1.0))


def _estimate_slope(cases: PredictedCases) -> Estimate:
    """Regress the outcome on the log odds. The slope is undefined unless the classes overlap."""
    assert cases.log_odds is not None
    if not _have_overlap(cases.log_odds, cases):
        return Estimate()
    design = np.stack([cases.log_odds - cases.log_odds.mean(), np.ones(len(cases.log_odds))])
    return _estimate_first_coefficient(design, np.zeros(design.shape[1]), cases)


def _estimate_intercept(cases: PredictedCases) -> Estimate:
    """Calibration in the large: the intercept with the slope fixed at 1."""
    assert cases.log_odds is not None
    negative_total, positive_total = cases.confusion.sum(axis=1)
    if not (negative_total and positive_total):
        return Estimate()
    # Start where the median log odds match the sample's, since saturated risks have no curvature.
    shift = np.log(positive_total / negative_total) - np.median(cases.log_odds[_sample_rows(cases)])
    design = np.ones((1, len(cases.log_odds)))
    return Estimate(
        *np.add(shift, _estimate_first_coefficient(design, cases.log_odds + shift, cases))
    )


def _sample_rows(cases: PredictedCases) -> slice:
    return slice(None, None, max(1, len(cases.scores) // _SAMPLE_ROW_COUNT))


def _have_overlap(values: FloatArray, cases: PredictedCases) -> bool:
    positive, negative = values.compress(cases.is_positive), values.compress(~cases.is_positive)
    if not (len(positive) and len(negative)):
        return False
    return bool(positive.min() < negative.max() and negative.min() < positive.max())


def _estimate_first_coefficient(
    design: FloatArray, offset: FloatArray, cases: PredictedCases
) -> Estimate:
    """Return a logistic regression's first coefficient, with its Wald interval."""
    y, weights = cases.is_positive, cases.weights
    start = np.zeros(len(design))
    if (rows := _sample_rows(cases)).step > 1:
        sample_fit = _fit_logistic(design[:, rows], offset[rows], y[rows], weights[rows], start)
        # A sample that separates would give a distant starting point.
        if sample_fit and sample_fit[1][0, 0] < 1:
            start = sample_fit[0]
    if not (fit := _fit_logistic(design, offset, y, weights, start)):
        return Estimate()
    coef, covariance = fit
    variance = covariance[0, 0]
    if cases.groups is not None:
        residuals = y - compute_sigmoid(offset + coef @ design)
        variance = max(variance, cases.compute_variance(covariance[0] @ design * residuals))
    half_width = Z_95 * variance**0.5
    return Estimate(coef[0], coef[0] - half_width, coef[0] + half_width)


def _fit_logistic(
    design: FloatArray, offset: FloatArray, y: np.ndarray, weights: FloatArray, coef: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return the coefficients and their covariance by Newton's method, or None if it fails.

    The package's solver has no offset, and needs a compilation that `validate` can do without.
    """
    column_magnitudes = np.abs(design).max(axis=1)

    def compute_loss(values: FloatArray) -> float:
        return float(weights @ compute_log_losses(offset + values @ design, y))

    def compute_gradient(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        probabilities = compute_sigmoid(offset + values @ design)
        return design @ (weights * (y - probabilities)), probabilities

    gradient, probabilities = compute_gradient(coef)
    for _ in range(_MAX_NEWTON_STEPS):
        hessian = (design * (weights * probabilities * (1 - probabilities))) @ design.T
        if not np.linalg.det(hessian) > 0:
            return None
        covariance = np.linalg.inv(hessian).astype(float)
        step = covariance @ gradient
        change = np.abs(step) @ column_magnitudes
        # After this step the estimate is off by about change^2, and the covariance by a factor of
        # about 1 + change.
        if change * (change + covariance[0, 0] ** 0.5) < _TOLERANCE:
            return coef + step, covariance
        gradient, probabilities = compute_gradient(coef + step)
        # The loss is convex, so it has decreased unless the step has passed the minimum.
        if change > _SAFE_LOG_ODDS_CHANGE and not gradient @ step >= 0:
            loss = compute_loss(coef)
            for _ in range(_MAX_STEP_HALVINGS):
                if compute_loss(coef + step) <= loss:
                    break
                step /= 2
            gradient, probabilities = compute_gradient(coef + step)
        coef = coef + step
    return None


def build_calibration_table(cases: PredictedCases) -> pd.DataFrame:
    """Return the mean risk and the observed rate in up to ten groups of about equal weight."""
    groups = group_by_risk(cases.risks, cases.is_positive, cases.weights, _sample_rows(cases))
    effective_counts = groups.totals
    if cases.groups is not None:
        effective_counts = groups.totals / [
            cases.compute_design_effect(cases.is_positive, groups.case_labels == label)
            for label in groups.labels
        ]
    rates, low, high = compute_wilson_interval(groups.observed_rates, effective_counts)
    return pd.DataFrame(
        {"n": groups.totals, "risk": groups.mean_risks, "observed": rates, "low": low, "high": high}
    )


def build_net_benefit_table(cases: PredictedCases, prevalence: float | None) -> pd.DataFrame:
    """Return the decision curve of Vickers and Elkin (2006): treat where risk >= threshold."""
    bin_count = len(THRESHOLDS) + 1
    bins = np.rint(cases.risks * bin_count).astype(np.int64).clip(1, len(THRESHOLDS))
    bins -= cases.risks < THRESHOLDS[bins - 1]
    counts = np.bincount(bins + bin_count * cases.is_positive, cases.weights, 2 * bin_count)
    treated = counts.reshape(2, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
    false_positive_rate, sensitivity = treated[:, 1:] / treated[:, :1]
    if prevalence is None:
        prevalence = float(treated[1, 0] / cases.total_weight)
    harm = (1 - prevalence) * THRESHOLDS / (1 - THRESHOLDS)
    return pd.DataFrame(
        {
            "threshold": THRESHOLDS,
            "model": prevalence * sensitivity - harm * false_positive_rate,
            "treat_all": prevalence - harm,
            "treat_none": 0.0,
        }
    )
