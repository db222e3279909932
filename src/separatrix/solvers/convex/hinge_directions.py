"""The basis of search directions that the active-set hinge solver maintains.

There is one direction per coefficient. The direction of an active case changes that case's margin
by 1 and no other active case's. A free direction changes no active case's margin. The free
directions are conjugate with respect to the ridge, so the Newton step is a sum over them. Each
update takes time quadratic in the number of coefficients.
"""

from typing import NamedTuple

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import step, vector_step
from separatrix.solvers.linalg import dot, fill_vector, weighted_dot

FREE = -1
# A sum at most this fraction of its terms' magnitudes is zero up to rounding error.
_CANCELLATION_TOLERANCE = 1e-14


class DirectionBasis(NamedTuple):
    """`active_cases[k]` is the case whose margin `vectors[k]` controls, or `FREE`."""

    vectors: FloatArray
    active_cases: IntArray
    ridge: FloatArray


@vector_step
def dot_with_magnitude(
    a: FloatArray, b: FloatArray, b_magnitudes: FloatArray
) -> tuple[float, float]:
    """Return `a @ b` and its terms' total magnitude, given the magnitudes summed into `b`."""
    total = magnitude = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
        magnitude += abs(a[j] * b_magnitudes[j])
    return total, magnitude


@step
def _subtract_scaled(target: FloatArray, factor: float, source: FloatArray) -> None:
    """`target -= factor * source`, with an exact zero wherever the two cancel."""
    for j in range(len(target)):
        value = target[j] - factor * source[j]
        target[j] = value if abs(value) > _CANCELLATION_TOLERANCE * abs(target[j]) else 0.0


@step
def _make_conjugate(target: FloatArray, other: FloatArray, ridge: FloatArray) -> None:
    curvature = weighted_dot(ridge, other, other)
    if curvature > 0.0:
        _subtract_scaled(target, weighted_dot(ridge, target, other) / curvature, other)


@step
def _compute_margin_rate(direction: FloatArray, case_vector: FloatArray) -> float:
    rate, magnitude = dot_with_magnitude(direction, case_vector, case_vector)
    return rate if abs(rate) > _CANCELLATION_TOLERANCE * magnitude else 0.0


@step
def _load_case(Z: FloatArray, case: int, case_vector: FloatArray) -> None:
    for j in range(len(case_vector)):
        case_vector[j] = Z[j, case]


@step
def _pivot_on_direction(vectors: FloatArray, k: int, case_vector: FloatArray) -> None:
    """Make direction k the only one that changes the case's margin, and by exactly 1."""
    inverse_rate = 1.0 / dot(vectors[k], case_vector)
    for j in range(len(case_vector)):
        vectors[k, j] *= inverse_rate
    for other in range(len(vectors)):
        rate = _compute_margin_rate(vectors[other], case_vector)
        if other != k and rate != 0.0:
            _subtract_scaled(vectors[other], rate, vectors[k])


@step
def activate_case(basis: DirectionBasis, Z: FloatArray, case: int, scratch: FloatArray) -> None:
    """Assign a free direction to `case`, if any changes its margin."""
    vectors, active_cases, ridge = basis.vectors, basis.active_cases, basis.ridge
    _load_case(Z, case, scratch)
    # Square-root-free Givens rotations leave one free direction with a nonzero rate.
    pivot, pivot_rate = FREE, 0.0
    for k in range(len(active_cases)):
        rate = _compute_margin_rate(vectors[k], scratch) if active_cases[k] == FREE else 0.0
        if rate == 0.0:
            continue
        if pivot == FREE:
            pivot, pivot_rate = k, rate
            continue
        eliminated = k
        pivot_curvature = weighted_dot(ridge, vectors[pivot], vectors[pivot])
        curvature = weighted_dot(ridge, vectors[k], vectors[k])
        if rate * rate * pivot_curvature > pivot_rate * pivot_rate * curvature:
            pivot, eliminated, pivot_rate, rate = k, pivot, rate, pivot_rate
        _subtract_scaled(vectors[eliminated], rate / pivot_rate, vectors[pivot])
        _make_conjugate(vectors[pivot], vectors[eliminated], ridge)
    if pivot != FREE:
        _pivot_on_direction(vectors, pivot, scratch)
        active_cases[pivot] = case


@step
def conjugate_to_free_directions(basis: DirectionBasis, k: int) -> None:
    """Make direction k conjugate to the free ones; if it is free too, to those before it."""
    vectors, active_cases, ridge = basis.vectors, basis.active_cases, basis.ridge
    for other in range(k if active_cases[k] == FREE else len(active_cases)):
        if active_cases[other] == FREE:
            _make_conjugate(vectors[k], vectors[other], ridge)


@step
def clear_active_entries(basis: DirectionBasis, values: FloatArray) -> None:
    """Set `values[case]` to zero for each active case."""
    for k in range(len(basis.active_cases)):
        if basis.active_cases[k] != FREE:
            values[basis.active_cases[k]] = 0.0


@step
def rebuild_basis(
    basis: DirectionBasis, Z: FloatArray, cases: IntArray, scratch: FloatArray
) -> None:
    """Compute the basis for the active `cases` anew, without earlier updates' rounding error."""
    vectors, active_cases = basis.vectors, basis.active_cases
    for k in range(len(active_cases)):
        fill_vector(vectors[k], 0.0)
        vectors[k, k] = 1.0
        active_cases[k] = FREE
    for k in range(len(cases)):
        if cases[k] != FREE:
            activate_case(basis, Z, cases[k], scratch)
    # Iterative refinement, because an extreme outlier magnifies the first pass's rounding error.
    for k in range(len(active_cases)):
        if active_cases[k] != FREE:
            _load_case(Z, active_cases[k], scratch)
            _pivot_on_direction(vectors, k, scratch)
    for k in range(len(active_cases)):
        conjugate_to_free_directions(basis, k)
