"""FAST-MCD: many random starts, one concentration step each, and the best few run to convergence.

With many cases the starts run in small subsamples, and ever fewer candidates go on to larger ones.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import allocating_step, step
from separatrix.solvers.linalg import copy_vector, fill_vector, sum_vector
from separatrix.solvers.robust.concentration import (
    MIN_IMPROVEMENT,
    McdWorkspace,
    create_workspace,
    fit_rows,
    fit_support,
    run_concentration_steps,
)
from separatrix.solvers.robust.exchange import run_exchanges

MAX_STARTS = 500
_MIN_STARTS = 80
# The limits on concentration steps after a start, for a candidate and for a finalist.
_SCREENING_STEPS, _REFINING_STEPS, _MAX_STEPS = 1, 2, 100
_MAX_SUBSAMPLES = 5
_MIN_SUBSAMPLE_SIZE = 300
_SUBSAMPLE_GROWTH = 8
_MAX_CASES_FOR_EXCHANGES = 3_000
_MAX_EXCHANGES = 200
# With many columns, the starts and each finalist's exchanges are limited to this many products.
_WORK_LIMIT = 1_000_000_000


class Candidates(NamedTuple):
    """The models with the smallest log-determinants so far. An empty slot has an infinite one."""

    models: FloatArray
    log_determinants: FloatArray


@allocating_step
def _create_candidates(capacity: int, column_count: int) -> Candidates:
    log_determinants = np.empty(capacity)
    fill_vector(log_determinants, np.inf)
    return Candidates(np.empty((capacity, column_count + 1, column_count)), log_determinants)


@step
def _copy_model(source: FloatArray, target: FloatArray) -> None:
    for row in range(len(source)):
        copy_vector(source[row], target[row])


@step
def _insert_candidate(candidates: Candidates, model: FloatArray, log_determinant: float) -> None:
    """Replace the worst candidate by `model`, unless `model` is worse or a duplicate."""
    log_determinants, worst = candidates.log_determinants, 0
    for index in range(len(log_determinants)):
        if abs(log_determinants[index] - log_determinant) <= MIN_IMPROVEMENT:
            return
        if log_determinants[index] > log_determinants[worst]:
            worst = index
    if log_determinant < log_determinants[worst]:
        log_determinants[worst] = log_determinant
        _copy_model(model, candidates.models[worst])


@step
def _draw_without_replacement(order: IntArray, index: int, uniform: float) -> int:
    """Do step `index` of a Fisher-Yates shuffle of `order`, and return the drawn value."""
    other = index + int(uniform * (len(order) - index))
    order[index], order[other] = order[other], order[index]
    return order[index]


@allocating_step
def _create_range(count: int) -> IntArray:
    """Return `np.arange(count)`, which is slow to compile."""
    order = np.empty(count, np.int64)
    for i in range(count):
        order[i] = i
    return order


@step
def _refine_candidates(
    workspace: McdWorkspace, candidates: Candidates, max_steps: int, refined: Candidates
) -> None:
    for index in range(len(candidates.models)):
        if candidates.log_determinants[index] < np.inf:
            _copy_model(candidates.models[index], workspace.model)
            log_determinant = run_concentration_steps(workspace, max_steps)
            _insert_candidate(refined, workspace.model, log_determinant)


@step
def _set_standard_model(model: FloatArray) -> None:
    """Set the covariance to the identity and the mean to zero, which is the column medians."""
    for row in range(len(model)):
        for j in range(model.shape[1]):
            model[row, j] = row == j


@allocating_step
def _run_starts(workspace: McdWorkspace, uniforms: FloatArray, candidates: Candidates) -> None:
    """Start from `column_count + 1` random cases per row of `uniforms`, and from the medians.

    The last start resists many outliers in many columns, where no random start is free of them.
    """
    column_count, case_count = workspace.Z.shape
    order = _create_range(case_count)
    screened = _create_candidates(2 * len(candidates.models), column_count)
    for start_index in range(len(uniforms)):
        for i in range(column_count + 1):
            workspace.rows[i] = _draw_without_replacement(order, i, uniforms[start_index, i])
            workspace.support[workspace.rows[i]] = 1.0
        fit_rows(workspace, column_count + 1)
        log_determinant = run_concentration_steps(workspace, _SCREENING_STEPS)
        _insert_candidate(screened, workspace.model, log_determinant)
    _refine_candidates(workspace, screened, _REFINING_STEPS, candidates)
    _set_standard_model(workspace.model)
    log_determinant = run_concentration_steps(workspace, 2 * _REFINING_STEPS)
    _insert_candidate(candidates, workspace.model, log_determinant)


@allocating_step
def _create_subsample(workspace: McdWorkspace, rows: IntArray) -> McdWorkspace:
    """Return a workspace for `rows`, whose support has the same fraction of their weight."""
    Z, weights = np.empty((len(workspace.Z), len(rows))), np.empty(len(rows))
    for i in range(len(rows)):
        weights[i] = workspace.weights[rows[i]]
        for j in range(len(Z)):
            Z[j, i] = workspace.Z[j, rows[i]]
    support_fraction = workspace.support_weight / sum_vector(workspace.weights)
    return create_workspace(Z, weights, support_fraction * sum_vector(weights), workspace.ridge)


@allocating_step
def _search_subsamples(
    workspace: McdWorkspace, size: int, start_uniforms: FloatArray, shuffle_uniforms: FloatArray
) -> Candidates:
    column_count, case_count = workspace.Z.shape
    order = _create_range(case_count)
    for i in range(case_count):
        _draw_without_replacement(order, i, shuffle_uniforms[i])
    subsample_count = min(_MAX_SUBSAMPLES, case_count // size)
    union = _create_subsample(workspace, order[: subsample_count * size])
    start_count = len(start_uniforms) // subsample_count
    # With few columns a step is cheap, so more candidates can continue.
    capacity = max(10, 80 // column_count)
    candidates = _create_candidates(capacity, column_count)
    for index in range(subsample_count):
        local_candidates = _create_candidates(capacity, column_count)
        subsample = _create_subsample(workspace, order[index * size : (index + 1) * size])
        uniforms = start_uniforms[index * start_count : (index + 1) * start_count]
        _run_starts(subsample, uniforms, local_candidates)
        _refine_candidates(union, local_candidates, _REFINING_STEPS, candidates)
    size *= subsample_count
    while size * 2 <= case_count:
        size = min(case_count, size * _SUBSAMPLE_GROWTH)
        refined = _create_candidates(max(1, len(candidates.models) // 3), column_count)
        subsample = _create_subsample(workspace, order[:size])
        _refine_candidates(subsample, candidates, 2 * _REFINING_STEPS, refined)
        candidates = refined
    return candidates


@allocating_step
def search_support(
    workspace: McdWorkspace,
    start_uniforms: FloatArray,
    shuffle_uniforms: FloatArray,
    best_support: FloatArray,
) -> None:
    """Fill `best_support[case]`, and leave its model in `workspace`.

    `start_uniforms[MAX_STARTS, column_count + 1]` and `shuffle_uniforms[case]` are in [0, 1).
    """
    column_count, case_count = workspace.Z.shape
    squared_count = column_count * column_count
    subsample_size = max(_MIN_SUBSAMPLE_SIZE, 5 * column_count)
    step_work = min(case_count, 2 * subsample_size) * squared_count
    step_limit = max(2 * _MAX_SUBSAMPLES, _WORK_LIMIT // step_work)
    # More columns make an outlier-free start rarer, and more cases make more local minima.
    start_count = min(MAX_STARTS, max(_MIN_STARTS, case_count, 8 * squared_count), step_limit)
    uniforms = start_uniforms[:start_count]
    if case_count >= 4 * subsample_size:
        finalists = _search_subsamples(workspace, subsample_size, uniforms, shuffle_uniforms)
    else:
        finalists = _create_candidates(max(8, start_count // 20), column_count)
        _run_starts(workspace, uniforms, finalists)
    best_log_determinant = np.inf
    for index in range(len(finalists.models)):
        if finalists.log_determinants[index] == np.inf:
            continue
        _copy_model(finalists.models[index], workspace.model)
        log_determinant = run_concentration_steps(workspace, _MAX_STEPS)
        if case_count <= _MAX_CASES_FOR_EXCHANGES:
            max_exchanges = min(_MAX_EXCHANGES, step_limit)
            log_determinant = run_exchanges(workspace, log_determinant, max_exchanges)
        if log_determinant < best_log_determinant:
            best_log_determinant = log_determinant
            copy_vector(workspace.support, best_support)
    copy_vector(best_support, workspace.support)
    fit_support(workspace)
