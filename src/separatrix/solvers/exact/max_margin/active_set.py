"""The maximum margin for given sides, by Goldfarb and Idnani's dual active-set method.

Minimize sum((scale * coef) ** 2) subject to side * (x . coef + intercept) >= margin. The first
active point, the anchor, eliminates the intercept. The constraint normals are therefore differences
of original rows, and an offset in a column costs no accuracy. The norm only rises, so a run can
stop at a limit on it. All state is in `ActiveSet`, so a run can also pause and resume.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, Int8Array, IntArray
from separatrix.solvers.jit import step
from separatrix.solvers.linalg import add_scaled, dot, fill_vector
from separatrix.solvers.records import Record, RecordArray, define_record

# The outcome of a run. REJECTED means infeasible, above the norm limit, or cycling.
RUNNING, OPTIMAL, REJECTED = range(3)
# Partial pricing: a chunk of this many points stays in the CPU cache for several steps.
_CHUNK_SIZE = 1024
# A margin is met to within this, plus the rounding error of a score with a large intercept.
_MARGIN_TOLERANCE, _INTERCEPT_TOLERANCE = 1e-11, 1e-14
# A run takes a few steps per active point, so one that exceeds this limit is cycling.
_MAX_STEPS_PER_POINT = 200


@define_record
class ActiveSetState(Record):
    margin: float
    squared_norm: float
    active_count: int
    is_entering: bool  # whether the point in slot `active_count` is being added
    orthogonal_count: int  # the slots below this have valid rows of `directions`
    chunk_start: int
    satisfied_count: int  # points priced since the last violation
    step_count: int
    work: int


class ActiveSet(NamedTuple):
    """The workspace of a run. Slot 0 holds the anchor, which has no normal."""

    state: RecordArray[ActiveSetState]
    sides: Int8Array  # the sign that each point's score must have; 0 leaves it free
    point_indices: IntArray
    multipliers: FloatArray
    rates: FloatArray  # the decrease of each multiplier per unit of the entering one
    directions: FloatArray  # Q of the QR factorization of the normals, by rows
    triangle: FloatArray  # R transposed
    inverse_scales: FloatArray  # 0 for a constant column
    solution: FloatArray  # scale * coef
    rule: FloatArray  # the coefficients, then the intercept


def allocate_active_set(point_count: int, column_count: int) -> ActiveSet:
    slot_count = min(point_count, column_count + 1) + 2
    return ActiveSet(
        ActiveSetState.allocate(),
        np.empty(point_count, np.int8),
        np.empty(slot_count, np.int64),
        np.empty(slot_count),
        np.empty(slot_count),
        np.empty((slot_count, column_count)),
        np.empty((slot_count, slot_count)),
        np.empty(column_count),
        np.empty(column_count),
        np.empty(column_count + 1),
    )


@step
def _orthogonalize_normal(X: FloatArray, active: ActiveSet, slot: int) -> None:
    """Extend the QR factorization by the normal in `slot`, by Gram-Schmidt with two passes."""
    point, anchor = active.point_indices[slot], active.point_indices[0]
    direction = active.directions[slot]
    for j in range(len(direction)):
        direction[j] = active.sides[point] * (X[point, j] - X[anchor, j]) * active.inverse_scales[j]
    for k in range(slot):
        active.triangle[slot, k] = 0.0
    for _ in range(2):
        for k in range(1, slot):
            projection = dot(direction, active.directions[k])
            add_scaled(direction, -projection, active.directions[k])
            active.triangle[slot, k] += projection
    length = sqrt(dot(direction, direction)) if slot <= len(direction) else 0.0
    active.triangle[slot, slot] = length
    for j in range(len(direction)):
        direction[j] = direction[j] / length if length > 0 else 0.0
    active.state[0].work += slot * (20 + len(direction))


@step
def _select_leaving_slot(active: ActiveSet) -> tuple[int, float]:
    """Return the slot whose multiplier reaches zero first, and the step length at which it does."""
    state, sides, point_indices = active.state[0], active.sides, active.point_indices
    count = state.active_count
    balance = float(sides[point_indices[count]])
    leaving_slot, step_length = -1, np.inf
    for slot in range(count - 1, -1, -1):
        if slot > 0:
            rate = active.triangle[count, slot]
            for k in range(slot + 1, count):
                rate -= active.triangle[k, slot] * active.rates[k]
            rate /= active.triangle[slot, slot]
            balance -= sides[point_indices[slot]] * rate
        else:
            # With a margin of 0 the anchor is the origin, an equality constraint that never leaves.
            rate = 0.0 if state.margin == 0 else sides[point_indices[0]] * balance
        active.rates[slot] = rate
        if rate > 0 and active.multipliers[slot] < step_length * rate:
            leaving_slot, step_length = slot, active.multipliers[slot] / rate
    return leaving_slot, max(step_length, 0.0)


@step
def _write_rule(X: FloatArray, active: ActiveSet) -> None:
    anchor = active.point_indices[0]
    for j in range(X.shape[1]):
        active.rule[j] = active.solution[j] * active.inverse_scales[j]
    active.rule[X.shape[1]] = active.sides[anchor] - dot(X[anchor], active.rule)


@step
def _compute_violation(X: FloatArray, active: ActiveSet, point: int) -> float:
    anchor, score = active.point_indices[0], 0.0
    for j in range(X.shape[1]):
        score += (X[point, j] - X[anchor, j]) * active.inverse_scales[j] * active.solution[j]
    return active.state[0].margin - active.sides[point] * (score + active.sides[anchor])


@step
def _finish_entering(X: FloatArray, active: ActiveSet) -> None:
    """Activate the entering point, and remove the rounding error from the active margins."""
    state = active.state[0]
    state.active_count += 1
    for slot in range(1, state.active_count):
        violation = _compute_violation(X, active, active.point_indices[slot])
        add_scaled(
            active.solution, violation / active.triangle[slot, slot], active.directions[slot]
        )
    state.squared_norm = 0.0
    for j in range(len(active.solution)):
        state.squared_norm += active.solution[j] * active.solution[j]
    state.is_entering, state.satisfied_count = False, 0
    state.step_count += 1
    state.work += state.active_count * (10 + 2 * X.shape[1])


@step
def _take_step(X: FloatArray, active: ActiveSet) -> bool:
    """Step until the entering point is satisfied or another leaves. Return False if infeasible."""
    state = active.state[0]
    count = state.active_count
    length = active.triangle[count, count]
    leaving_slot, partial_step = _select_leaving_slot(active)
    violation = _compute_violation(X, active, active.point_indices[count])
    full_step = violation / length**2 if length > 0 else np.inf
    step_length = min(full_step, partial_step)
    if not step_length < np.inf:
        return False
    add_scaled(active.solution, step_length * length, active.directions[count])
    for slot in range(count):
        active.multipliers[slot] -= step_length * active.rates[slot]
    active.multipliers[count] += step_length
    state.work += 50 + count * count
    if full_step > partial_step:
        for slot in range(leaving_slot, count):
            active.point_indices[slot] = active.point_indices[slot + 1]
            active.multipliers[slot] = active.multipliers[slot + 1]
        state.active_count, state.orthogonal_count = count - 1, max(leaving_slot, 1)
    if full_step <= partial_step or state.active_count == 0:
        _finish_entering(X, active)
    return True


@step
def _price_chunk(X: FloatArray, active: ActiveSet) -> None:
    """Start adding the most violated point of the current chunk, or else move to the next chunk."""
    state, sides = active.state[0], active.sides
    _write_rule(X, active)
    start, stop = state.chunk_start, min(state.chunk_start + _CHUNK_SIZE, len(X))
    intercept, entering_point = active.rule[X.shape[1]], -1
    min_score = state.margin - _MARGIN_TOLERANCE - _INTERCEPT_TOLERANCE * abs(intercept)
    for i in range(start, stop):
        score = sides[i] * (dot(X[i], active.rule) + intercept) + 2.0 * (sides[i] == 0)
        if score < min_score:
            is_active = False
            for slot in range(state.active_count):
                is_active |= active.point_indices[slot] == i
            if not is_active:
                entering_point, min_score = i, score
    state.work += (stop - start) * (3 + X.shape[1] // 4)
    if entering_point < 0:
        state.satisfied_count += stop - start
        state.chunk_start = stop % len(X)
    else:
        active.point_indices[state.active_count] = entering_point
        active.multipliers[state.active_count] = 0.0
        state.is_entering, state.orthogonal_count = True, state.active_count


@step
def start_active_set(active: ActiveSet, origin_index: int) -> None:
    """Start a run on `active.sides`. With an origin, its score is 1 and the margin is 0."""
    state, point_count, anchor = active.state[0], len(active.sides), max(origin_index, 0)
    while anchor < point_count and active.sides[anchor] == 0:
        anchor += 1
    fill_vector(active.solution, 0.0)
    fill_vector(active.rule, 0.0)
    active.rule[len(active.solution)] = 1.0
    active.point_indices[0], active.multipliers[0] = anchor, 0.0
    state.margin, state.squared_norm = 0.0 if origin_index >= 0 else 1.0, 0.0
    state.active_count, state.is_entering, state.chunk_start, state.step_count = 1, False, 0, 0
    state.satisfied_count = point_count if anchor == point_count else 0


@step
def advance_active_set(
    X: FloatArray, active: ActiveSet, max_squared_norm: float, stop_work: int
) -> int:
    """Continue until the work reaches `stop_work`. If OPTIMAL, the result is `active.rule`."""
    state = active.state[0]
    max_step_count = _MAX_STEPS_PER_POINT * len(active.point_indices)
    while state.squared_norm <= max_squared_norm and state.step_count <= max_step_count:
        if state.satisfied_count >= len(X):
            return OPTIMAL if state.squared_norm < np.inf else REJECTED
        if state.work >= stop_work:
            return RUNNING
        if not state.is_entering:
            _price_chunk(X, active)
        elif state.orthogonal_count <= state.active_count:
            _orthogonalize_normal(X, active, state.orthogonal_count)
            state.orthogonal_count += 1
        elif not _take_step(X, active):
            break
    return REJECTED
