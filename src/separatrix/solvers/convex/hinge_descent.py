"""Active-set descent on `sum(ridge * solution^2) / 2 + sum(costs * max(0, targets - margins))`.

The active cases' margins equal their targets. A step goes to the minimum over the free directions
or, from there, releases one active case. It passes any number of breakpoints and activates the case
at which it stops. With a negligible ridge this is Barrodale and Roberts' long-step simplex method.
"""

from math import sqrt
from typing import NamedTuple

from separatrix.arrays import FloatArray
from separatrix.solvers.convex.hinge_directions import (
    FREE,
    DirectionBasis,
    activate_case,
    clear_active_entries,
    conjugate_to_free_directions,
    dot_with_magnitude,
)
from separatrix.solvers.convex.hinge_line_search import (
    NO_CASE,
    Breakpoints,
    LineDerivatives,
    minimize_along_line,
)
from separatrix.solvers.jit import step, vector_step
from separatrix.solvers.linalg import add_scaled, combine_rows, dot, fill_vector, weighted_dot

# A slack that marks a case as violated and changes no sum.
_TINY_SLACK = 1e-300


class DescentState(NamedTuple):
    """One replicate's problem and iterate.

    `slacks` is `targets` minus the margins, and `rates` is the margins' derivative along
    `direction`. `hinge_magnitudes` holds the total magnitude of each gradient entry's terms.
    """

    Z: FloatArray
    costs: FloatArray
    targets: FloatArray
    slacks: FloatArray
    rates: FloatArray
    solution: FloatArray
    hinge_gradient: FloatArray
    hinge_magnitudes: FloatArray
    ridge_gradient: FloatArray
    direction: FloatArray
    min_cost: float


@vector_step
def _sum_violated_terms(
    values: FloatArray, costs: FloatArray, slacks: FloatArray
) -> tuple[float, float]:
    """Return the sum of `costs * values` over positive `slacks`, and of its magnitudes."""
    total = magnitude = 0.0
    for i in range(len(values)):
        term = costs[i] * values[i]
        term = term if slacks[i] > 0.0 else 0.0
        total += term
        magnitude += abs(term)
    return total, magnitude


@step
def _compute_gradients(state: DescentState, ridge: FloatArray) -> None:
    """An incremental update would keep the rounding error of each outlier that left the sum."""
    for j in range(len(ridge)):
        total, magnitude = _sum_violated_terms(state.Z[j], state.costs, state.slacks)
        # In a column without violated cases the magnitude alone is zero, and rounding error in a
        # direction's other entries would then count as a slope.
        state.hinge_gradient[j], state.hinge_magnitudes[j] = -total, magnitude + state.min_cost
        state.ridge_gradient[j] = ridge[j] * state.solution[j]


@step
def _compute_slopes(
    state: DescentState, vector: FloatArray, extra_slope: float, tolerance: float
) -> tuple[float, float, float]:
    """Return the hinge slope plus `extra_slope`, the ridge slope, and the first one's tolerance.

    Both slopes are zero if their sum is within rounding error.
    """
    hinge_slope, hinge_magnitude = dot_with_magnitude(
        vector, state.hinge_gradient, state.hinge_magnitudes
    )
    ridge_slope, ridge_magnitude = dot_with_magnitude(
        vector, state.ridge_gradient, state.ridge_gradient
    )
    hinge_tolerance, ridge_tolerance = tolerance * hinge_magnitude, tolerance * ridge_magnitude
    hinge_slope += extra_slope
    if abs(hinge_slope) <= hinge_tolerance:
        return 0.0, (ridge_slope if abs(ridge_slope) > ridge_tolerance else 0.0), hinge_tolerance
    if abs(hinge_slope + ridge_slope) <= hinge_tolerance + ridge_tolerance:
        return 0.0, 0.0, hinge_tolerance
    return hinge_slope, ridge_slope, hinge_tolerance


@step
def _set_newton_direction(
    state: DescentState, basis: DirectionBasis, tolerance: float
) -> LineDerivatives:
    """Set `state.direction` to the Newton step within the free directions."""
    vectors, active_cases, ridge = basis.vectors, basis.active_cases, basis.ridge
    fill_vector(state.direction, 0.0)
    line = LineDerivatives(0.0, 0.0, 0.0, 0.0)
    for k in range(len(active_cases)):
        if active_cases[k] != FREE:
            continue
        hinge_slope, ridge_slope, hinge_tolerance = _compute_slopes(
            state, vectors[k], 0.0, tolerance
        )
        curvature = weighted_dot(ridge, vectors[k], vectors[k])
        if curvature > 0.0:
            length = -(hinge_slope + ridge_slope) / curvature
            add_scaled(state.direction, length, vectors[k])
            line = LineDerivatives(
                line.hinge_slope + length * hinge_slope,
                line.ridge_slope + length * ridge_slope,
                line.curvature + length * length * curvature,
                line.hinge_tolerance + abs(length) * hinge_tolerance,
            )
    return line


@step
def _compute_edge_slopes(
    state: DescentState, basis: DirectionBasis, k: int, sign: float, tolerance: float
) -> LineDerivatives:
    """Return the slopes along `sign` times direction k."""
    case = basis.active_cases[k]
    # The negative direction takes the active case below its target, so its cost starts to count.
    extra_slope = -state.costs[case] if sign < 0.0 and case != FREE else 0.0
    hinge_slope, ridge_slope, hinge_tolerance = _compute_slopes(
        state, basis.vectors[k], extra_slope, tolerance
    )
    return LineDerivatives(sign * hinge_slope, sign * ridge_slope, 0.0, hinge_tolerance)


@step
def _find_steepest_edge(
    state: DescentState, basis: DirectionBasis, tolerance: float
) -> tuple[int, float]:
    """Return the steepest active or zero-curvature direction and its sign; 0 if none descends."""
    vectors, active_cases, ridge = basis.vectors, basis.active_cases, basis.ridge
    best_slope, best_index, best_sign = 0.0, 0, 0.0
    for k in range(len(active_cases)):
        if active_cases[k] == FREE and weighted_dot(ridge, vectors[k], vectors[k]) > 0.0:
            continue
        for sign in (1.0, -1.0):
            line = _compute_edge_slopes(state, basis, k, sign, tolerance)
            slope = line.hinge_slope + line.ridge_slope
            if slope < 0.0:
                slope /= sqrt(dot(vectors[k], vectors[k]))
            if slope < best_slope:
                best_slope, best_index, best_sign = slope, k, sign
    return best_index, best_sign


@step
def _set_steepest_edge_direction(
    state: DescentState, basis: DirectionBasis, tolerance: float
) -> LineDerivatives:
    """Set `state.direction` to the steepest edge and release its case; zero slopes if optimal."""
    vectors, active_cases, ridge = basis.vectors, basis.active_cases, basis.ridge
    for _ in range(len(active_cases)):
        k, sign = _find_steepest_edge(state, basis, tolerance)
        if sign == 0.0:
            break
        if active_cases[k] != FREE:
            conjugate_to_free_directions(basis, k)
        line = _compute_edge_slopes(state, basis, k, sign, tolerance)
        if line.hinge_slope + line.ridge_slope >= 0.0:
            continue
        if active_cases[k] != FREE:
            # For the negative direction the slope already includes this case's cost.
            state.slacks[active_cases[k]] = _TINY_SLACK if sign < 0.0 else 0.0
            active_cases[k] = FREE
        fill_vector(state.direction, 0.0)
        add_scaled(state.direction, sign, vectors[k])
        curvature = weighted_dot(ridge, state.direction, state.direction)
        return LineDerivatives(line.hinge_slope, line.ridge_slope, curvature, line.hinge_tolerance)
    return LineDerivatives(0.0, 0.0, 0.0, 0.0)


@step
def _are_all_within(values: FloatArray, bound: float) -> bool:
    i = 0
    while i < len(values) and abs(values[i]) <= bound:
        i += 1
    return i == len(values)


@step
def run_descent_steps(
    state: DescentState,
    basis: DirectionBasis,
    breakpoints: Breakpoints,
    tolerance: float,
    max_steps: int,
) -> tuple[int, bool]:
    """Take up to `max_steps` steps. Return their count, and whether no direction descends."""
    is_stationary = False
    for step_count in range(max_steps):
        _compute_gradients(state, basis.ridge)
        line = _set_newton_direction(state, basis, tolerance)
        if is_stationary or line.curvature == 0.0:
            line = _set_steepest_edge_direction(state, basis, tolerance)
            if line.hinge_slope + line.ridge_slope == 0.0:
                return step_count, True
        combine_rows(state.Z, state.direction, state.rates)
        clear_active_entries(basis, state.rates)
        length, case = minimize_along_line(
            line, state.slacks, state.rates, state.costs, breakpoints
        )
        add_scaled(state.solution, length, state.direction)
        add_scaled(state.slacks, -length, state.rates)
        if case != NO_CASE:
            state.slacks[case] = 0.0
            activate_case(basis, state.Z, case, state.direction)
        # After a step that changed no margin, another Newton step would follow rounding error.
        is_stationary = case == NO_CASE and _are_all_within(state.rates, 10 * tolerance / length)
    return max_steps, False
