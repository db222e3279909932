"""Round numbers near the quantiles of a column."""

from math import floor, inf, log10

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.linalg import sum_vector
from separatrix.solvers.views import as_view

# A cut may move by this fraction of the weight to reach a rounder number.
_LEVEL_TOLERANCE = 0.04
# Absorbs the rounding error of a sum of weights, so that weights act as repeated rows.
_FRACTION_MARGIN = 1e-9
_MAX_DIGIT_COUNT = 15
_MIN_EXPONENT = -307


@step
def _find_round_number(low: float, high: float, target: float) -> float:
    """Return the number in (low, high] on the coarsest decimal grid that is nearest `target`.

    The grids are the multiples of 10, 5 and 2 times each power of ten.
    """
    top_exponent = floor(log10(max(abs(low), abs(high))))
    for exponent in range(top_exponent, max(top_exponent - _MAX_DIGIT_COUNT, _MIN_EXPONENT), -1):
        # Powers of ten above 1 are exact, so a division gives the correctly rounded decimal.
        multiplier, divisor = 10.0 ** float(max(exponent, 0)), 10.0 ** float(max(-exponent, 0))
        for spacing in (10, 5, 2):
            digits = spacing * floor(target * divisor / multiplier / spacing)
            below, above = digits * multiplier / divisor, (digits + spacing) * multiplier / divisor
            has_below, has_above = low < below <= high, low < above <= high
            if has_below and not (has_above and above - target < target - below):
                return below
            if has_above:
                return above
    return high


@step
def _list_gaps(
    values: FloatArray, order: IntArray, weights: FloatArray, gaps: FloatArray
) -> tuple[int, bool]:
    """Return the number of gaps between distinct values, and whether all values are integers.

    Each row of `gaps` receives the fraction of the weight below it and the values on both sides.
    """
    total_weight, weight, gap_count = sum_vector(weights), 0.0, 0
    previous, is_integer = inf, True
    for rank in range(len(order)):
        value = values[order[rank]]
        gaps[gap_count, 0], gaps[gap_count, 1] = weight / total_weight, previous
        gaps[gap_count, 2] = value
        gap_count += value > previous
        is_integer &= abs(value) > 2.0**53 or value == floor(value)
        previous, weight = value, weight + weights[order[rank]]
    return gap_count, is_integer


@simd_kernel
def find_round_cuts(
    columns: FloatArray,
    orders: IntArray,
    weights: FloatArray,
    levels: FloatArray,
    gaps: FloatArray,
    cuts: FloatArray,
) -> None:
    """Set `cuts[column, level]` for the condition `x >= cut`; leave it if an earlier cut is alike.

    The cut -inf stands for `x > 0`. `orders` sorts each column, and `gaps` is scratch space of
    shape (row_count, 3).
    """
    columns, orders, weights = as_view(columns), as_view(orders), as_view(weights)
    for column in range(len(columns)):
        gap_count, is_integer = _list_gaps(columns[column], orders[column], weights, gaps)
        nearest, previous_gap = 0, -1
        for index in range(len(levels) if gap_count else 0):
            limit = 2 * levels[index] - _FRACTION_MARGIN
            while nearest + 1 < gap_count and gaps[nearest, 0] + gaps[nearest + 1, 0] < limit:
                nearest += 1
            first = last = nearest
            window = _LEVEL_TOLERANCE + _FRACTION_MARGIN
            while first > 0 and gaps[nearest, 0] - gaps[first - 1, 0] <= window:
                first -= 1
            while last + 1 < gap_count and gaps[last + 1, 0] - gaps[nearest, 0] <= window:
                last += 1
            cut = -inf
            if is_integer or gaps[first, 1] != 0:
                cut = _find_round_number(gaps[first, 1], gaps[last, 2], gaps[nearest, 2])
            while gaps[first, 2] < cut:
                first += 1
            if first > previous_gap:
                cuts[column, index], previous_gap = cut, first
