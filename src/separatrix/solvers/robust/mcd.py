"""The support with the minimum covariance determinant, for one class and a batch of weights.

Rows are sorted and duplicates merged, so the result is the same for any row order, and for a
repeated row as for an integer weight.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array, IntArray
from separatrix.solvers.jit import allocating_step, kernel, step
from separatrix.solvers.linalg import copy_vector, fill_vector, sum_vector
from separatrix.solvers.robust.columns import (
    SEARCHED,
    UNSEARCHED,
    ColumnTies,
    exclude_gross_outliers,
    find_collinear_columns,
    mark_collinear_columns,
    standardize_columns,
    take_searched_columns,
)
from separatrix.solvers.robust.concentration import create_workspace
from separatrix.solvers.robust.search import MAX_STARTS, search_support
from separatrix.solvers.robust.univariate import find_univariate_support

# The fraction of each column's robust variance that is added if a support is singular.
RIDGE = 0.1


class McdResult(NamedTuple):
    """The first axis of each field is the replicate.

    Attributes
    ----------
    support : array of shape (replicate, case)
        Each case's weight in the support; all eligible weight if no column is searched.
    eligible_weights : array of shape (replicate, case)
        The weights, with zero for gross outliers in unsearched columns.
    roles, scales : array of shape (replicate, column)
        Each column's role and robust SD.
    is_singular : array of shape (replicate, column)
        The columns that made the support singular, so that the search was repeated with `RIDGE`.
    """

    support: FloatArray
    eligible_weights: FloatArray
    roles: Int8Array
    scales: FloatArray
    is_singular: BoolArray


def solve_mcd(X: FloatArray, weights: FloatArray, ties: ColumnTies, seed: int) -> McdResult:
    """Search each replicate, without the columns that `ties` marks."""
    (replicate_count, row_count), column_count = weights.shape, X.shape[1]
    order = _sort_rows(X)
    X, weights = X.take(order, axis=0), weights.take(order, axis=1)
    # Each start reads the same random numbers for any number of rows and columns.
    start_shape = (min(column_count, row_count) + 1, MAX_STARTS)
    start_uniforms = np.random.default_rng([seed, 0]).random(start_shape).T.copy()
    shuffle_uniforms = np.random.default_rng([seed, 1]).random((row_count,))
    result = McdResult(
        support=np.zeros(weights.shape),
        eligible_weights=np.zeros(weights.shape),
        roles=np.zeros((replicate_count, column_count), np.int8),
        scales=np.zeros((replicate_count, column_count)),
        is_singular=np.zeros((replicate_count, column_count), bool),
    )
    # The loop is in Python so that Ctrl-C takes effect between replicates.
    for index in range(replicate_count):
        _solve_replicate(X, weights[index], ties, start_uniforms, shuffle_uniforms, result, index)
        searched_columns = np.flatnonzero(result.roles[index] == SEARCHED)
        if len(searched_columns) == 1:
            j, rows = searched_columns[0], np.flatnonzero(result.eligible_weights[index])
            eligible_weights = result.eligible_weights[index, rows]
            support_weight = _compute_support_weight(eligible_weights.sum(), 1)
            result.support[index, rows] = find_univariate_support(
                X[rows, j], eligible_weights, result.scales[index, j], support_weight
            )
    inverse_order = np.argsort(order)
    return result._replace(
        support=result.support.take(inverse_order, axis=1),
        eligible_weights=result.eligible_weights.take(inverse_order, axis=1),
    )


def _sort_rows(X: FloatArray) -> IntArray:
    order = np.argsort(X[:, 0])
    return order if np.diff(X[order, 0]).all() else np.lexsort(X.T[::-1])


@kernel
def _compute_support_weight(total_weight: float, column_count: int) -> float:
    """Return the support size h with the highest breakdown point."""
    return min(total_weight, np.floor((total_weight + column_count + 1) / 2 + 1e-9))


@step
def _are_rows_equal(X: FloatArray, first: int, second: int) -> bool:
    difference_count = 0
    for j in range(X.shape[1]):
        difference_count += X[first, j] != X[second, j]
    return difference_count == 0


@allocating_step
def _merge_duplicate_rows(
    X: FloatArray, weights: FloatArray, point_indices: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the distinct weighted rows as `Z[column, point]` and their weights.

    `X` is sorted. `point_indices[row]` receives each weighted row's point.
    """
    point_count, previous_row = 0, -1
    for i in range(len(X)):
        if weights[i] > 0:
            point_count += previous_row < 0 or not _are_rows_equal(X, i, previous_row)
            point_indices[i], previous_row = point_count - 1, i
    Z, point_weights = np.empty((X.shape[1], point_count)), np.empty(point_count)
    fill_vector(point_weights, 0.0)
    for i in range(len(X)):
        if weights[i] > 0:
            point_weights[point_indices[i]] += weights[i]
            for j in range(X.shape[1]):
                Z[j, point_indices[i]] = X[i, j]
    return Z, point_weights


@allocating_step
def _select_columns(Z: FloatArray, weights: FloatArray, roles: Int8Array) -> FloatArray:
    """Return the columns to search: none, unless the distinct points exceed their count plus 1."""
    searched, point_count = take_searched_columns(Z, roles), 0
    for i in range(len(weights)):
        point_count += weights[i] > 0
    if point_count > len(searched) + 1:
        mark_collinear_columns(searched, weights, roles)
    else:
        for j in range(len(roles)):
            roles[j] = UNSEARCHED
    return take_searched_columns(Z, roles)


@kernel
def _solve_replicate(
    X: FloatArray,
    weights: FloatArray,
    ties: ColumnTies,
    start_uniforms: FloatArray,
    shuffle_uniforms: FloatArray,
    result: McdResult,
    index: int,
) -> None:
    """Fill row `index` of `result`, except for the support of a single searched column."""
    point_indices = np.empty(len(X), np.int64)
    Z, point_weights = _merge_duplicate_rows(X, weights, point_indices)
    if len(point_weights) == 0:
        return
    roles, own_ties = result.roles[index], ColumnTies(ties.is_tied[index], ties.scales[index])
    standardize_columns(Z, point_weights, own_ties, roles, result.scales[index])
    eligible_weights, support = np.empty(len(point_weights)), np.empty(len(point_weights))
    exclude_gross_outliers(Z, point_weights, roles, eligible_weights)
    copy_vector(eligible_weights, support)
    searched = _select_columns(Z, eligible_weights, roles)
    if len(searched) > 1:
        support_weight = _compute_support_weight(sum_vector(eligible_weights), len(searched))
        for ridge in (0.0, RIDGE):
            workspace = create_workspace(searched, eligible_weights, support_weight, ridge)
            search_support(workspace, start_uniforms, shuffle_uniforms, support)
            if ridge or not find_collinear_columns(
                workspace.model, roles, result.is_singular[index]
            ):
                break
    for i in range(len(X)):
        if weights[i] > 0:
            point = point_indices[i]
            result.eligible_weights[index, i] = weights[i] * (eligible_weights[point] > 0)
            result.support[index, i] = weights[i] * (support[point] / point_weights[point])
