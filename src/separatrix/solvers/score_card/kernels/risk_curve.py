"""Logistic regression of the class on a card's total, by damped Newton steps."""

from math import exp, log, log1p, sqrt

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.views import as_view

_MAX_EVALUATIONS = 200
# The iteration stops when the predicted decrease is at most this fraction of the total weight.
_DECREASE_TOLERANCE = 1e-13


@step
def _compute_moments(totals: FloatArray, weights: FloatArray) -> tuple[float, float, float, float]:
    """Return the two class weights, and the mean and standard deviation of `totals`."""
    negative = positive = mean = variance = 0.0
    for cell in range(len(totals)):
        negative += weights[0, cell]
        positive += weights[1, cell]
        mean += (weights[0, cell] + weights[1, cell]) * totals[cell]
    mean /= negative + positive
    for cell in range(len(totals)):
        variance += (weights[0, cell] + weights[1, cell]) * (totals[cell] - mean) ** 2
    return negative, positive, mean, sqrt(variance / (negative + positive))


@step
def _compute_newton_step(
    totals: FloatArray, weights: FloatArray, mean: float, intercept: float, slope: float
) -> tuple[float, float, float, float]:
    """Return the loss of `intercept + slope * (total - mean)`, both steps, and their decrease."""
    loss = gradient0 = gradient1 = hessian00 = hessian01 = hessian11 = 0.0
    for cell in range(len(totals)):
        negative, positive = weights[0, cell], weights[1, cell]
        if negative + positive == 0.0:
            continue
        x = totals[cell] - mean
        log_odds = intercept + slope * x
        odds = exp(-abs(log_odds))
        lesser_risk = odds / (1.0 + odds)
        loss += (negative + positive) * log1p(odds)
        loss += negative * log_odds if log_odds > 0.0 else -positive * log_odds
        expected = (negative + positive) * lesser_risk
        residual = expected - negative if log_odds > 0.0 else positive - expected
        curvature = expected * (1.0 - lesser_risk)
        gradient0 += residual
        gradient1 += residual * x
        hessian00 += curvature
        hessian01 += curvature * x
        hessian11 += curvature * x * x
    determinant = hessian00 * hessian11 - hessian01 * hessian01
    if not determinant > 0.0:
        return loss, 0.0, 0.0, 0.0
    step0 = (hessian11 * gradient0 - hessian01 * gradient1) / determinant
    step1 = (hessian00 * gradient1 - hessian01 * gradient0) / determinant
    return loss, step0, step1, step0 * gradient0 + step1 * gradient1


@step
def minimize_log_loss(totals: FloatArray, weights: FloatArray) -> tuple[float, float, float]:
    """Return the least log loss of `weights[class, cell]`, with its intercept and slope >= 0."""
    negative, positive, mean, deviation = _compute_moments(totals, weights)
    intercept, slope = log(positive / negative), 0.0
    loss, step0, step1, decrease = _compute_newton_step(totals, weights, mean, intercept, slope)
    if step1 <= 0.0 or deviation <= 1e-12 * abs(mean):
        return loss, intercept, slope
    for _ in range(_MAX_EVALUATIONS):
        if decrease <= _DECREASE_TOLERANCE * (negative + positive):
            break
        trial = _compute_newton_step(totals, weights, mean, intercept + step0, slope + step1)
        if trial[0] < loss:
            intercept, slope = intercept + step0, slope + step1
            loss, step0, step1, decrease = trial
        else:
            step0, step1, decrease = step0 / 2, step1 / 2, decrease / 2
    return loss, intercept - slope * mean, slope


@simd_kernel
def fit_risk_curve(totals: FloatArray, weights: FloatArray) -> tuple[float, float, float]:
    """Call `minimize_log_loss` from Python."""
    return minimize_log_loss(as_view(totals), as_view(weights))
