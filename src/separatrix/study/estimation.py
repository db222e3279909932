"""Estimating how a rule fitted to the whole sample performs on new cases.

The constants were set by simulation; `python -m benchmarks.calibration` measures the result.
Arrays of rates have the last axis `ALL`, `LOSS`, `BALANCED`, `CLASSES` of `study.averaging`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from separatrix.arrays import BoolArray, FloatArray
from separatrix.criteria import Criterion
from separatrix.metrics.intervals import (
    Z_95,
    Interval,
    combine_class_intervals,
    compute_auc_interval,
    compute_predictive_value_intervals,
    compute_wilson_interval,
    widen_interval,
)
from separatrix.metrics.measures import compute_predicted_totals
from separatrix.study.averaging import ALL, BALANCED, CLASSES, LOSS, CaseAverager

# The weight of the out-of-bag error against the apparent error. It is higher for the methods that
# minimize a count of errors, whose apparent error is the most biased. It is lower for the MCD,
# which is less accurate on a fold's repeated cases. It exceeds 1 for the hard margin, which exists
# only for separable samples, and those understate the population's overlap.
_OOB_WEIGHTS = {
    **dict.fromkeys(("rip", "iplp", "ip", "points"), 0.78),
    **dict.fromkeys(("mcd", "mcd-raw"), 0.45),
    **dict.fromkeys(("additive", "ridge", "lasso"), 0.75),
    "hsvm": 1.2,
    "logistic": 0.7,
}
_DEFAULT_OOB_WEIGHT = 0.632
_AUC_OOB_WEIGHT = 0.7
# The fraction of the folds' out-of-bag variance that the AUC's estimate has at least.
_AUC_VARIANCE_SHARE = 0.45
# The same fraction for a class's error rate. It is lower, because that rate varies between folds
# mostly through their thresholds, and the estimate uses the sample's own threshold.
_CLASS_VARIANCE_SHARE = 0.2
# The standard error of an estimated optimism, as a fraction of it.
_OPTIMISM_RELATIVE_ERROR = 0.2
# An estimate's variance is the binomial one, less a fraction that averaging over folds saves in a
# small sample (half of it at `_SMALL_SAMPLE_SIZE` cases), plus part of the variance between folds.
_MAX_VARIANCE_REDUCTION, _SMALL_SAMPLE_SIZE = 0.37, 400
REPLICATE_VARIANCE_WEIGHT = 0.4
# A fold has fewer distinct cases than the sample, so it may overfit far more. The lower limit
# therefore discounts this fraction of the estimated optimism.
_OPTIMISM_DISCOUNT = 0.15
# The out-of-bag AUC must exceed 0.5 by this many of the Mann-Whitney statistic's standard errors.
# It varies more than that statistic does, so a test at 5 % needs more than the usual 1.645.
_CRITICAL_AUC_Z = 2.05


class BootstrapStatistics(NamedTuple):
    """Error rates, each of shape `[..., rate]`.

    Attributes
    ----------
    apparent
        The rule's error on its own sample.
    oob, oob_variance
        The folds' error on the cases that they left out, and its variance between folds.
    on_sample, on_sample_variance
        The same for their error on the whole sample.
    case_count
        The effective number of independent cases.
    """

    apparent: FloatArray
    oob: FloatArray
    on_sample: FloatArray
    on_sample_variance: FloatArray
    oob_variance: FloatArray
    case_count: FloatArray


class AucStatistics(NamedTuple):
    """The AUC on the rule's own sample, and its mean and variance over the folds out of bag."""

    apparent: FloatArray
    oob: FloatArray
    oob_variance: FloatArray


class RuleStatistics(NamedTuple):
    """All that the estimates for several rules depend on. The first axis is the rule.

    `auc` is None beyond two classes. `error_shares` is that of `CandidateMetrics`.
    """

    errors: BootstrapStatistics
    auc: AucStatistics | None
    error_shares: FloatArray
    oob_weights: FloatArray
    is_constant: BoolArray


class Estimates(NamedTuple):
    """`measures[column_name]` has the shape `[rule]`, and `recalls` the shape `[rule, class]`."""

    measures: dict[str, Interval]
    recalls: Interval


def get_oob_weight(method_key: str) -> float:
    return _OOB_WEIGHTS.get(method_key, _DEFAULT_OOB_WEIGHT)


def correct_for_selection(
    statistics: RuleStatistics,
    optimism: FloatArray,
    class_weights: FloatArray,
    averager: CaseAverager,
) -> RuleStatistics:
    """Add each rule's `optimism`, measured in the loss with `class_weights`, to its statistics.

    A large correction is uncertain, so it also adds to the variances. A rule without errors keeps
    its apparent error of 0, because its estimate rests on the out-of-bag error alone.
    """
    errors, auc = statistics.errors, statistics.auc
    class_rates, class_counts = errors.oob[:, CLASSES], errors.case_count[:, CLASSES]
    # A fold's out-of-bag cases were training cases of other folds, so `optimism` is too low. The
    # factor that corrects it rises from 1 at a loss of 0.25 to 1.5 at a loss of 0.5.
    optimism = optimism * np.clip(0.5 + 2 * (class_rates @ class_weights + optimism), 1, 1.5)
    # Selection exploits noise, so each class contributes in proportion to its variance.
    smoothed_rates = _smooth_rate(class_rates, class_counts)
    shares = class_weights * smoothed_rates * (1 - smoothed_rates) / np.maximum(class_counts, 1)
    class_shifts = (optimism / (shares @ class_weights))[:, None] * shares
    shifts = class_shifts @ averager.rate_weights
    sample_shifts = shifts * (errors.apparent[:, ALL, None] > 0)
    errors = errors._replace(
        apparent=np.clip(errors.apparent + sample_shifts, 0, 1),
        oob=np.clip(errors.oob + shifts, 0, 1),
        on_sample=errors.on_sample + sample_shifts,
        on_sample_variance=errors.on_sample_variance + shifts**2,
        oob_variance=errors.oob_variance + shifts**2,
    )
    if auc is None:
        return statistics._replace(errors=errors)
    # The derivative of the AUC with respect to balanced accuracy, for normal scores.
    auc_shifts = class_shifts.mean(axis=1) * np.sqrt(2) * np.exp(-(ndtri(auc.oob) ** 2) / 4)
    auc = AucStatistics(
        np.clip(auc.apparent - auc_shifts, 0, 1),
        np.clip(auc.oob - auc_shifts, 0, 1),
        auc.oob_variance + auc_shifts**2,
    )
    return statistics._replace(errors=errors, auc=auc)


def estimate_measures(
    statistics: RuleStatistics, averager: CaseAverager, criterion: Criterion
) -> Estimates:
    """Return each measure's estimates and 95 % intervals."""
    errors = statistics.errors
    rates = estimate_error_rates(statistics, averager, criterion)
    error = compute_error_interval(rates, errors)
    optimism = rates - errors.apparent
    binomial = compute_wilson_interval(rates[:, CLASSES], errors.case_count[:, CLASSES])
    class_errors = _widen_for_optimism(
        widen_interval(
            binomial, errors.oob_variance[:, CLASSES], variance_share=_CLASS_VARIANCE_SHARE
        ),
        optimism[:, CLASSES],
    )

    def combine_classes(rate_index: int, maximum: float) -> Interval:
        interval = combine_class_intervals(binomial, maximum * averager.rate_weights[:, rate_index])
        variance = maximum**2 * errors.oob_variance[:, rate_index]
        interval = widen_interval(interval, variance, maximum)
        # The errors in the classes' optimisms partly cancel. The constant was set for two classes.
        scale = maximum * np.sqrt(2 / len(averager.class_totals))
        return _widen_for_optimism(interval, scale * optimism[:, rate_index], maximum)

    is_plain = criterion.kind == "errors"
    loss = error if is_plain else combine_classes(LOSS, averager.loss_weights.sum())
    if criterion.is_constrained:
        # The loss is then one class's error rate, and one quantity has one interval.
        is_loss_class = averager.loss_weights > 0
        class_errors = Interval(*np.where(is_loss_class, np.array(loss)[..., None], class_errors))
    recalls = class_errors.complement()
    measures = {"error": error, "loss": loss, "balanced_error": combine_classes(BALANCED, 1.0)}
    if statistics.auc is not None:
        predictive_values = compute_predictive_value_intervals(
            rates[:, CLASSES], averager.class_totals, errors.case_count[:, ALL]
        )
        measures["specificity"], measures["sensitivity"] = _split_classes(recalls)
        measures["npv"], measures["ppv"] = _split_classes(predictive_values)
        measures["auc"] = _estimate_auc(statistics)
    return Estimates(measures, recalls)


def _widen_for_optimism(interval: Interval, optimism: FloatArray, maximum: float = 1.0) -> Interval:
    """Add the uncertainty of the estimated `optimism` to each side, in quadrature."""
    estimate, low, high = interval
    margin = Z_95 * _OPTIMISM_RELATIVE_ERROR * optimism
    low, high = (
        estimate - np.hypot(estimate - low, margin),
        estimate + np.hypot(high - estimate, margin),
    )
    return Interval(estimate, low.clip(0), np.minimum(high, np.maximum(estimate, maximum)))


def _split_classes(interval: Interval) -> list[Interval]:
    return [Interval(*values) for values in np.moveaxis(np.array(interval), -1, 0)]


def estimate_error_rates(
    statistics: RuleStatistics, averager: CaseAverager, criterion: Criterion
) -> FloatArray:
    """Return `[rule, rate]`: Efron and Tibshirani's .632+, with each method's weight for .632."""
    errors = statistics.errors
    class_weights = averager.rate_weights[:, LOSS]
    if criterion.is_constrained:
        class_weights = np.full_like(class_weights, 1 / len(class_weights))
    apparent = errors.apparent[:, CLASSES] @ class_weights
    no_information = _compute_no_information_rate(statistics, averager.class_shares, class_weights)
    oob = errors.oob[:, CLASSES] @ class_weights
    # An apparent error of 0 is at its lower bound, whatever the true error, so it gets no weight.
    oob_weights = np.maximum(statistics.oob_weights, apparent == 0)
    optimism = _estimate_optimism(apparent, oob, no_information, oob_weights)
    optimism[statistics.is_constant] = 0
    class_factors = _compute_class_factors(errors, class_weights)
    rates = errors.apparent + optimism[:, None] * class_factors @ averager.rate_weights
    return rates.clip(0, 1)


def _estimate_optimism(
    apparent: FloatArray,
    oob: FloatArray,
    no_information: FloatArray | float,
    oob_weight: FloatArray | float,
) -> FloatArray:
    """Return what .632+ adds to the `apparent` loss. `oob_weight` rises to 1 with overfitting."""
    gap = np.minimum(oob, no_information) - apparent
    overfitting = (gap / np.maximum(no_information - apparent, 1e-12)).clip(0, 1)
    return gap * oob_weight / (1 - (1 - oob_weight) * overfitting)


def _compute_no_information_rate(
    statistics: RuleStatistics, class_shares: FloatArray, class_weights: FloatArray
) -> FloatArray:
    """Return the loss of the rule's predictions if they were unrelated to the class."""
    class_errors = statistics.errors.apparent[:, CLASSES]
    predicted_shares = compute_predicted_totals(class_errors, class_shares, statistics.error_shares)
    return (1 - predicted_shares) @ class_weights


def _compute_class_factors(errors: BootstrapStatistics, class_weights: FloatArray) -> FloatArray:
    """Divide the optimism among the classes by how much being out of bag raises their errors.

    The folds' thresholds differ from the sample's, so their class error rates cannot be used.
    """
    increases = np.maximum(errors.oob - errors.on_sample, 0)[:, CLASSES]
    means = (increases @ class_weights)[:, None]
    return np.divide(increases, means, out=np.ones_like(increases), where=means > 0)


def _smooth_rate(rates: FloatArray, case_counts: FloatArray) -> FloatArray:
    return (case_counts * rates + 2) / (case_counts + 4)


def compute_error_interval(rates: FloatArray, errors: BootstrapStatistics) -> Interval:
    """Return Agresti and Coull's interval, on fewer cases where the rule varies between folds."""
    rate, case_count = rates[:, ALL], errors.case_count[:, ALL]
    smoothed = _smooth_rate(rate, case_count)
    instability = case_count * errors.on_sample_variance[:, ALL] / (smoothed * (1 - smoothed))
    reduction = _MAX_VARIANCE_REDUCTION / (1 + case_count / _SMALL_SAMPLE_SIZE)
    case_count = case_count / (1 - reduction + REPLICATE_VARIANCE_WEIGHT * instability)
    discounted = rate - _OPTIMISM_DISCOUNT * np.maximum(rate - errors.apparent[:, ALL], 0)
    low = _compute_agresti_coull_limit(discounted, case_count, -Z_95)
    high = _compute_agresti_coull_limit(rate, case_count, Z_95)
    return Interval(rate, np.clip(low, 0, rate), np.clip(high, rate, 1))


def _compute_agresti_coull_limit(rate: FloatArray, case_count: FloatArray, z: float) -> FloatArray:
    center = (case_count * rate + z**2 / 2) / (case_count + z**2)
    return center + z * np.sqrt(center * (1 - center) / (case_count + z**2))


def _estimate_auc(statistics: RuleStatistics) -> Interval:
    auc = statistics.auc
    assert auc is not None
    estimate = auc.apparent - _estimate_optimism(
        1 - auc.apparent, 1 - auc.oob, 0.5, _AUC_OOB_WEIGHT
    )
    estimate = np.where(statistics.is_constant, 0.5, estimate)
    class_counts = np.maximum(statistics.errors.case_count[:, CLASSES], 1)
    interval = compute_auc_interval(estimate, *class_counts.T)
    interval = widen_interval(interval, auc.oob_variance, variance_share=_AUC_VARIANCE_SHARE)
    return _widen_for_optimism(interval, auc.apparent - estimate)


def compute_guessing_loss(averager: CaseAverager, criterion: Criterion) -> float:
    """Return the least loss of a rule that ignores the variables."""
    if criterion.is_constrained:
        return criterion.target
    return float(averager.loss_weights.sum() - averager.loss_weights.max())


def has_discrimination(statistics: RuleStatistics) -> BoolArray:
    """Whether each rule's out-of-bag AUC exceeds 0.5 in a one-sided test at 5 %.

    Beyond two classes there is no AUC, so the result is False.
    """
    if statistics.auc is None:
        return np.zeros(len(statistics.is_constant), bool)
    negative_count, positive_count = np.maximum(statistics.errors.case_count[:, CLASSES], 1).T
    variance = (negative_count + positive_count + 1) / (12 * negative_count * positive_count)
    return statistics.auc.oob - 0.5 > _CRITICAL_AUC_Z * np.sqrt(variance)
