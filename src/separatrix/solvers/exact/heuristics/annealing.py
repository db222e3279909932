"""Simulated annealing on the vertices of the arrangement of the cases' hyperplanes.

A case is satisfied if its score reaches a margin near 1, and its slack is the excess. At a vertex,
d basic cases have no slack. A move releases one of them and follows that edge, in either direction,
to a case that then becomes basic. As in WalkSAT, the edge is chosen to approach one violated case,
the target, because a blind walk seldom reaches one in many dimensions.

The results are only proposals, which the caller recounts, so float32 suffices.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import Float32Array, FloatArray, IntArray
from separatrix.solvers import simd
from separatrix.solvers.aligned_arrays import allocate_aligned, pad_to_lanes
from separatrix.solvers.jit import inline_step, simd_kernel, step
from separatrix.solvers.records import Record, RecordArray, define_record
from separatrix.solvers.simd import (
    FLOAT32_LANE_COUNT,
    LANE_COUNT,
    broadcast,
    broadcast_float32,
    load,
    store,
)
from separatrix.solvers.views import as_view

# Rows of `Walk.case_values`. A case's rate is the change of its slack per unit step along the edge,
# and its key is the reciprocal of the step at which that slack is zero.
_WEIGHT, _SLACK, _RATE, _KEY = range(4)
# Rows of `Walk.vectors`. `_CASE` is a case's coordinates, and `_MULTIPLIERS` its rate on each edge.
RULE, BEST_RULE, _CASE, _MULTIPLIERS = range(4)

_WIDTH = FLOAT32_LANE_COUNT
# The starting rule is scaled to this mean absolute score, beside which a margin of 1 is negligible.
_MEAN_SCORE = 400.0
# The noise added to a move's loss, in errors, falls geometrically between these over a run. It is
# multiplied by sqrt(1 + errors per dimension), which is about the roughness of the loss.
_INITIAL_NOISE, _FINAL_NOISE = 2.3, 0.42
# A line search ends when the loss exceeds its best by this many errors plus this multiple of noise.
_STOP_EXCESS, _STOP_NOISE_MULTIPLE = 1.4, 0.7
# A step that is longer, relative to the rule, could pivot on a rate that is only rounding error.
_MAX_RELATIVE_STEP = 7.0
# The target is the least violated of this many random violated cases.
_TOURNAMENT_SIZE = 5
# Knuth's multiplier for a congruential generator modulo 2 ** 64, whose state must be odd.
_RANDOM_MULTIPLIER = 6364136223846793005


@define_record
class WalkState(Record):
    random_state: int
    work: int
    move_index: int  # 0 starts a run from the rule in row RULE
    move_count: int
    cooling: float  # the noise's factor, from `_INITIAL_NOISE` to `_FINAL_NOISE`
    loss: float
    best_loss: float
    target_case: int
    target_stop: int  # the `move_index` at which the target is replaced


class Walk(NamedTuple):
    state: RecordArray[WalkState]
    columns: Float32Array  # [coordinate, case], padded with cases of weight 0
    case_values: Float32Array  # a basic case has an infinite slack, so that it is never a candidate
    edges: FloatArray  # row k raises the score of slot k's case by 1, and keeps the other slots'
    vectors: FloatArray
    basic_cases: IntArray  # -1 in an empty slot


def create_walk(cases: FloatArray, weights: FloatArray, seed: int) -> Walk:
    """`cases` are signed points, and `weights` are finite and in errors."""
    case_count, dimension = cases.shape
    # Each float64 of the aligned allocation holds two float32 values.
    half_length, width = pad_to_lanes((case_count + 1) // 2), pad_to_lanes(dimension)
    columns, case_values, edges, vectors = allocate_aligned(
        (dimension, half_length),
        (_KEY + 1, half_length),
        (dimension, width),
        (_MULTIPLIERS + 1, width),
    )
    walk = Walk(
        WalkState.allocate(),
        columns.view(np.float32),
        case_values.view(np.float32),
        edges,
        vectors,
        np.empty(dimension, np.int64),
    )
    walk.columns[:, :case_count], walk.case_values[_WEIGHT, :case_count] = cases.T, weights
    WalkState.view(walk.state).random_state = 2 * seed + 1
    return walk


@inline_step
def _draw_uniform(state: WalkState) -> float:
    state.random_state *= _RANDOM_MULTIPLIER
    return (state.random_state >> 33 & 2**31 - 1) / 2**31


@step
def _compute_rates(walk: Walk, direction: FloatArray) -> None:
    """Write each case's rate and key along `direction`."""
    columns, values = walk.columns, walk.case_values
    for start in range(0, columns.shape[1], _WIDTH):
        rates = broadcast_float32(0.0)
        for j in range(len(columns)):
            coordinates = load(columns, (j, start))
            rates = simd.multiply_add(coordinates, broadcast_float32(direction[j]), rates)
        store(values, (_RATE, start), rates)
        store(
            values, (_KEY, start), (broadcast_float32(0.0) - rates) / load(values, (_SLACK, start))
        )
    walk.state[0].work += columns.shape[1] * (len(columns) + 4) // 16


@step
def _take_step(walk: Walk, step_length: float) -> None:
    """Update the slacks by their rates, and sum the weights of the violated cases."""
    values, zero = walk.case_values, broadcast_float32(0.0)
    losses = zero
    for start in range(0, values.shape[1], _WIDTH):
        rates, slacks = load(values, (_RATE, start)), load(values, (_SLACK, start))
        slacks = simd.multiply_add(rates, broadcast_float32(step_length), slacks)
        store(values, (_SLACK, start), slacks)
        is_violated = simd.compare_less(slacks, zero)
        losses = losses + simd.select(is_violated, load(values, (_WEIGHT, start)), zero)
    walk.state[0].loss = simd.reduce_sum(losses)


@step
def _start_run(walk: Walk) -> None:
    """Scale the rule, and empty the basis. Random margins keep every vertex nondegenerate."""
    state, values, rule = walk.state[0], walk.case_values, walk.vectors[RULE]
    _compute_rates(walk, rule)
    total_score = 1e-30
    for i in range(values.shape[1]):
        total_score += abs(values[_RATE, i])
        values[_SLACK, i] = -1.0 - _draw_uniform(state) if values[_WEIGHT, i] > 0 else np.inf
    factor = _MEAN_SCORE * values.shape[1] / total_score
    _take_step(walk, factor)
    for k in range(len(walk.edges)):
        rule[k], walk.basic_cases[k] = rule[k] * factor, -1
        for j in range(len(walk.edges)):
            walk.edges[k, j] = j == k
    state.best_loss, state.cooling, state.target_stop = np.inf, _INITIAL_NOISE, 0
    state.work += 3 * values.shape[1]


@step
def _compute_multipliers(walk: Walk, case_index: int) -> None:
    vectors, edges = walk.vectors, walk.edges
    for j in range(len(edges)):
        vectors[_CASE, j] = walk.columns[j, case_index]
    for k in range(len(edges)):
        products = broadcast(0.0)
        for j in range(0, edges.shape[1], LANE_COUNT):
            products = simd.multiply_add(load(edges, (k, j)), load(vectors, (_CASE, j)), products)
        vectors[_MULTIPLIERS, k] = simd.reduce_sum(products)
    walk.state[0].work += len(edges) * (3 + edges.shape[1] // 4)


@step
def _select_target(walk: Walk) -> None:
    """Replace the target, for about d / 2 moves. Some case must be violated."""
    state, slacks, best_slack = walk.state[0], walk.case_values[_SLACK], -np.inf
    for _ in range(_TOURNAMENT_SIZE):
        i = int(_draw_uniform(state) * len(slacks))
        while not slacks[i] < 0:
            i, state.work = i + 1 if i + 1 < len(slacks) else 0, state.work + 1
        if slacks[i] >= best_slack:
            state.target_case, best_slack = i, slacks[i]
    state.target_stop = state.move_index + len(walk.edges) // 2 + 1


@step
def _select_slot(walk: Walk) -> int:
    """Return a slot whose edge raises the target's slack, at random but favoring a high rate."""
    state = walk.state[0]
    if state.move_index >= state.target_stop or walk.case_values[_SLACK, state.target_case] >= 0:
        _select_target(walk)
    _compute_multipliers(walk, state.target_case)
    best_slot, best_merit = -1, 0.0
    for k in range(len(walk.edges)):
        rate = walk.vectors[_MULTIPLIERS, k]
        merit = (rate if walk.basic_cases[k] >= 0 else abs(rate)) * _draw_uniform(state)
        if merit > best_merit:
            best_slot, best_merit = k, merit
    if best_slot < 0:
        best_slot, state.target_stop = state.move_index % len(walk.edges), 0
    return best_slot


@step
def _pop_nearest_case(walk: Walk, sign: float, min_key: float) -> int:
    """Return the next case on the edge in the direction of `sign`, or -1 if none is near enough."""
    values, signs = walk.case_values, broadcast_float32(sign)
    best_keys = broadcast_float32(0.0)
    for start in range(0, values.shape[1], _WIDTH):
        best_keys = simd.maximum(load(values, (_KEY, start)) * signs, best_keys)
    best_key = simd.reduce_max(best_keys)
    walk.state[0].work += 15 + values.shape[1] // 16
    for start in range(0, values.shape[1] if best_key > min_key else 0, _WIDTH):
        mask = simd.compare_equal(load(values, (_KEY, start)) * signs, broadcast_float32(best_key))
        if mask:
            i = start + simd.find_first_lane(mask)
            values[_KEY, i] = 0.0
            return i
    return -1


@inline_step
def _compute_norm(vector: FloatArray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += abs(vector[j])
    return total


@step
def _search_edge(walk: Walk, slot: int) -> int:
    """Return the case on the slot's edge with the least loss plus noise, or -1."""
    state, values, leaving_case = walk.state[0], walk.case_values, walk.basic_cases[slot]
    noise = state.cooling * sqrt(state.best_loss / len(walk.edges) + 1)
    max_length = _MAX_RELATIVE_STEP * _compute_norm(walk.vectors[RULE])
    min_key = _compute_norm(walk.edges[slot]) / max_length
    best_case, best_merit = -1, np.inf
    for sign in (1.0, -1.0):
        change = float(values[_WEIGHT, leaving_case]) if sign < 0 and leaving_case >= 0 else 0.0
        while change < best_merit + _STOP_EXCESS + _STOP_NOISE_MULTIPLE * noise:
            i = _pop_nearest_case(walk, sign, min_key)
            if i < 0:
                break
            # At its own vertex a case is satisfied, and beyond it its status is reversed.
            weight, is_violated = values[_WEIGHT, i], values[_SLACK, i] < 0
            merit = change - weight * is_violated + noise * _draw_uniform(state)
            change += -weight if is_violated else weight
            if merit < best_merit:
                best_case, best_merit = i, merit
    return best_case


@step
def _pivot(walk: Walk, slot: int, entering_case: int) -> None:
    values, edges, vectors = walk.case_values, walk.edges, walk.vectors
    step_length = -values[_SLACK, entering_case] / values[_RATE, entering_case]
    if walk.basic_cases[slot] >= 0:
        values[_SLACK, walk.basic_cases[slot]] = 0.0
    values[_SLACK, entering_case], walk.basic_cases[slot] = np.inf, entering_case
    _take_step(walk, step_length)
    _compute_multipliers(walk, entering_case)
    reciprocal = broadcast(1.0 / vectors[_MULTIPLIERS, slot])
    for j in range(0, edges.shape[1], LANE_COUNT):
        edge = load(edges, (slot, j))
        rule = simd.multiply_add(edge, broadcast(step_length), load(vectors, (RULE, j)))
        store(vectors, (RULE, j), rule)
        edge = edge * reciprocal
        for k in range(len(edges)):
            multiplier = broadcast(-vectors[_MULTIPLIERS, k])
            store(edges, (k, j), simd.multiply_add(edge, multiplier, load(edges, (k, j))))
        store(edges, (slot, j), edge)


@simd_kernel
def advance_walk(walk: Walk, work_limit: int) -> int:
    """Continue the run for about `work_limit` units, past its first move. Return the work done."""
    walk = as_view(walk)
    state = walk.state[0]
    state.work = 0
    if state.move_index == 0:
        _start_run(walk)
    cooling_rate = (_FINAL_NOISE / _INITIAL_NOISE) ** (1.0 / state.move_count)
    while True:
        if state.loss < state.best_loss:
            state.best_loss = state.loss
            for j in range(len(walk.edges)):
                walk.vectors[BEST_RULE, j] = walk.vectors[RULE, j]
        if state.loss == 0:
            state.move_index = state.move_count
        if state.move_index == state.move_count or (state.move_index and state.work >= work_limit):
            return state.work
        slot = _select_slot(walk)
        _compute_rates(walk, walk.edges[slot])
        entering_case = _search_edge(walk, slot)
        if entering_case >= 0:
            _pivot(walk, slot, entering_case)
        state.move_index, state.cooling = state.move_index + 1, state.cooling * cooling_rate
        state.work += 60
