"""The exact minimum of a quadratic plus hinge losses along a line, in linear time."""

from typing import NamedTuple

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import step, vector_step

NO_CASE = -1


class Breakpoints(NamedTuple):
    """The step lengths at which `cases` reach their targets, and the slope's increase at each."""

    step_lengths: FloatArray
    slope_increases: FloatArray
    cases: IntArray


class LineDerivatives(NamedTuple):
    """The slopes of the hinge and ridge terms at step length zero, and the ridge's curvature.

    A hinge slope within `hinge_tolerance` is zero, so that a far smaller ridge can break ties.
    """

    hinge_slope: float
    ridge_slope: float
    curvature: float
    hinge_tolerance: float


@step
def _find_breakpoints(
    slacks: FloatArray, rates: FloatArray, costs: FloatArray, breakpoints: Breakpoints
) -> int:
    """Fill `breakpoints` with those at nonnegative step lengths, and return their count."""
    count = 0
    for i in range(len(slacks)):
        breakpoints.step_lengths[count] = slacks[i] / rates[i]
        breakpoints.slope_increases[count] = costs[i] * abs(rates[i])
        breakpoints.cases[count] = i
        count += (rates[i] != 0.0) & ((slacks[i] > 0.0) == (rates[i] > 0.0))
    return count


@vector_step
def _sum_slope_increases(breakpoints: Breakpoints, count: int, pivot: float) -> tuple[float, float]:
    """Return the slope's total increase before the step length `pivot`, and at it."""
    increase_before = increase_at = 0.0
    for i in range(count):
        step_length, increase = breakpoints.step_lengths[i], breakpoints.slope_increases[i]
        increase_before += increase if step_length < pivot else 0.0
        increase_at += increase if step_length == pivot else 0.0
    return increase_before, increase_at


@step
def _filter_breakpoints(breakpoints: Breakpoints, count: int, pivot: float, side: float) -> int:
    """Keep those after `pivot` if `side` is 1, or before it if -1; return the new count."""
    kept_count = 0
    for i in range(count):
        step_length = breakpoints.step_lengths[i]
        breakpoints.step_lengths[kept_count] = step_length
        breakpoints.slope_increases[kept_count] = breakpoints.slope_increases[i]
        breakpoints.cases[kept_count] = breakpoints.cases[i]
        kept_count += side * step_length > side * pivot
    return kept_count


@step
def _round_to_zero(hinge_slope: float, line: LineDerivatives) -> float:
    return hinge_slope if abs(hinge_slope) > line.hinge_tolerance else 0.0


@step
def minimize_along_line(
    line: LineDerivatives,
    slacks: FloatArray,
    rates: FloatArray,
    costs: FloatArray,
    breakpoints: Breakpoints,
) -> tuple[float, int]:
    """Return the optimal step length, and the case whose breakpoint it is, or `NO_CASE`.

    A step of length t leaves case i the slack `slacks[i] - t * rates[i]`. The search is a weighted
    quickselect over the breakpoints.
    """
    count = _find_breakpoints(slacks, rates, costs, breakpoints)
    hinge_slope, min_length = line.hinge_slope, 0.0
    while count > 0:
        # If the rows are sorted by class and value, the middle one would be an extreme pivot.
        pivot_index = count * 3 // 8
        pivot = breakpoints.step_lengths[pivot_index]
        increase_before, increase_at = _sum_slope_increases(breakpoints, count, pivot)
        slope_before = hinge_slope + increase_before
        ridge_slope = line.ridge_slope + line.curvature * pivot
        if _round_to_zero(slope_before, line) + ridge_slope > 0.0:
            count = _filter_breakpoints(breakpoints, count, pivot, -1.0)
        elif _round_to_zero(slope_before + increase_at, line) + ridge_slope >= 0.0:
            return pivot, breakpoints.cases[pivot_index]
        else:
            hinge_slope, min_length = slope_before + increase_at, pivot
            count = _filter_breakpoints(breakpoints, count, pivot, 1.0)
    if line.curvature == 0.0:
        return min_length, NO_CASE
    stationary_length = -(_round_to_zero(hinge_slope, line) + line.ridge_slope) / line.curvature
    return max(min_length, stationary_length), NO_CASE
