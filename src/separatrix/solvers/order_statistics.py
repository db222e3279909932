"""Weighted quantiles, and the robust location and scale that are built on them."""

from separatrix.arrays import FloatArray
from separatrix.solvers.jit import step, vector_step
from separatrix.solvers.linalg import sum_vector
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# A sum of weights reaches a target at this fraction of it, so that rounding never adds a case.
_TARGET_FRACTION = 1 - 1e-12
_GOLDEN_RATIO = 0.6180339887498949


@vector_step
def _sum_weights_below(
    values: FloatArray, weights: FloatArray, count: int, pivot: float
) -> tuple[float, float]:
    """Return the total weights of the first `count` values that are < `pivot` and <= `pivot`."""
    weight_below = weight_at_or_below = 0.0
    for i in range(count):
        weight = weights[i]
        weight_below += weight if values[i] < pivot else 0.0
        weight_at_or_below += weight if values[i] <= pivot else 0.0
    return weight_below, weight_at_or_below


@step
def select_weighted_quantile(
    values: FloatArray, weights: FloatArray, target_weight: float, scratch: FloatArray
) -> tuple[float, float]:
    """Return the smallest value whose cumulative weight reaches `target_weight`, by quickselect.

    The second result is the part of `target_weight` that lies at that value. `scratch` has two rows
    at least as long as `values`.
    """
    count = len(values)
    active_values, active_weights = scratch[0], scratch[1]
    for i in range(count):
        active_values[i], active_weights[i] = values[i], weights[i]
    phase = 0.0
    while True:
        # The median of three values at quasi-random indices is a good pivot for any input order.
        phase += _GOLDEN_RATIO - (phase + _GOLDEN_RATIO >= 1)
        offset = phase * count / 3
        first, middle = active_values[int(offset)], active_values[int(offset + count / 3)]
        last = active_values[int(offset + 2 * count / 3)]
        pivot = max(min(first, middle), min(max(first, middle), last))
        below, at_or_below = _sum_weights_below(active_values, active_weights, count, pivot)
        if below >= target_weight * _TARGET_FRACTION:
            side = -1.0
        elif at_or_below < target_weight * _TARGET_FRACTION:
            side = 1.0
        else:
            return pivot, target_weight - below
        kept_count = 0
        for i in range(count):
            value = active_values[i]
            active_values[kept_count], active_weights[kept_count] = value, active_weights[i]
            kept_count += side * (value - pivot) > 0
        if kept_count == 0:
            return pivot, target_weight - below
        if side > 0:
            target_weight -= at_or_below
        count = kept_count


@step
def compute_median_and_deviation(
    values: FloatArray, weights: FloatArray, scratch: FloatArray
) -> tuple[float, float, float]:
    """Return the weighted median, the median nonzero absolute deviation, and those cases' weight.

    Omitting zero deviations gives a positive scale to a column in which most values are equal. A
    deviation within rounding error is zero. `scratch` has four rows at least as long as `values`.
    """
    count = len(values)
    median, _ = select_weighted_quantile(values, weights, sum_vector(weights) / 2, scratch)
    deviations, deviation_weights = scratch[2, :count], scratch[3, :count]
    for i in range(count):
        is_nonzero = abs(values[i] - median) > ROUNDING_TOLERANCE * abs(median)
        deviations[i] = abs(values[i] - median) * is_nonzero
        deviation_weights[i] = weights[i] * is_nonzero
    nonzero_weight = sum_vector(deviation_weights)
    if nonzero_weight == 0.0:
        return median, 0.0, 0.0
    deviation, _ = select_weighted_quantile(
        deviations, deviation_weights, nonzero_weight / 2, scratch
    )
    return median, deviation, nonzero_weight
