"""95 % intervals for a classifier's measures on new cases. All arguments broadcast."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from separatrix.arrays import FloatArray
from separatrix.metrics.measures import compute_predicted_totals, compute_predictive_values

# The 97.5 % point of the standard normal distribution.
Z_95 = 1.959963984540054
_DEFAULT_VARIANCE_SHARE = 1 / 3
_BISECTION_STEPS = 40


class Interval(NamedTuple):
    estimate: FloatArray
    low: FloatArray
    high: FloatArray

    def complement(self) -> "Interval":
        """Return the interval for one minus the rate, such as sensitivity from an error rate."""
        return Interval(1 - self.estimate, 1 - self.high, 1 - self.low)


def compute_wilson_interval(rate: ArrayLike, case_count: ArrayLike) -> Interval:
    """Return Wilson's score interval for a proportion of `case_count` independent cases."""
    rate, count = np.broadcast_arrays(np.asarray(rate, float), np.asarray(case_count, float))
    center = (count * rate + Z_95**2 / 2) / (count + Z_95**2)
    half_width = Z_95 * np.sqrt(count * rate * (1 - rate) + Z_95**2 / 4) / (count + Z_95**2)
    return Interval(rate, (center - half_width).clip(0, rate), (center + half_width).clip(rate, 1))


def combine_class_intervals(class_errors: Interval, loss_weights: ArrayLike) -> Interval:
    """Return the interval for `sum(loss_weights * class_errors)` over the last axis.

    The classes are independent samples, so on each side their half-widths add in quadrature.
    """
    estimate, low, high = (np.multiply(loss_weights, values) for values in class_errors)
    total = estimate.sum(axis=-1)
    return Interval(
        total,
        total - np.linalg.norm(estimate - low, axis=-1),
        total + np.linalg.norm(high - estimate, axis=-1),
    )


def compute_auc_interval(
    auc: ArrayLike, negative_count: ArrayLike, positive_count: ArrayLike
) -> Interval:
    """Return the values from which `auc` is at most 1.96 of their standard errors away.

    The variance is Hanley and McNeil's, averaged over the two choices of the positive class.
    Evaluating it at the limit, as Wilson's interval does, keeps the width positive at an AUC of 1.
    """
    auc, negative, positive = np.broadcast_arrays(
        *(np.asarray(values, float) for values in (auc, negative_count, positive_count))
    )
    inside, outside = np.stack([auc, auc]), np.stack([0 * auc, 0 * auc + 1])
    mean_count, pair_count = (negative + positive) / 2, negative * positive
    for _ in range(_BISECTION_STEPS):
        area = (inside + outside) / 2
        inflation = 1 + (mean_count - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        is_inside = pair_count * (area - auc) ** 2 <= Z_95**2 * area * (1 - area) * inflation
        inside, outside = np.where(is_inside, area, inside), np.where(is_inside, outside, area)
    return Interval(auc, inside[0], inside[1])


def compute_predictive_value_intervals(
    class_errors: FloatArray, class_totals: FloatArray, case_count: ArrayLike
) -> Interval:
    """Return (NPV, PPV) on the last axis: Wilson's interval on each predicted class's size.

    `case_count` is the effective number of independent cases in the sample.
    """
    shares = class_totals / class_totals.sum(axis=-1, keepdims=True)
    counts = compute_predicted_totals(class_errors, shares) * np.asarray(case_count)[..., None]
    return compute_wilson_interval(compute_predictive_values(class_errors, shares), counts)


def widen_interval(
    interval: Interval,
    replicate_variance: ArrayLike,
    maximum: ArrayLike = 1.0,
    variance_share: float = _DEFAULT_VARIANCE_SHARE,
) -> Interval:
    """Widen each side for a classifier that varies much between bootstrap replicates.

    The bootstrap estimates the mean of the replicates' measures, and the sample's own classifier
    differs from that mean. Its variance is therefore taken to be at least `variance_share` of
    `replicate_variance`. The limits stay between 0 and `maximum`.
    """
    half_width = Z_95 * np.sqrt(np.multiply(variance_share, replicate_variance))
    estimate, low, high = interval
    low, high = np.minimum(low, estimate - half_width), np.maximum(high, estimate + half_width)
    return Interval(estimate, low.clip(0), high.clip(0, maximum))
