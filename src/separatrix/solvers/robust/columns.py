"""Standardizing one class for the MCD search, and selecting the columns that the search uses."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array
from separatrix.solvers.jit import allocating_step, kernel, step
from separatrix.solvers.linalg import copy_vector, sum_vector
from separatrix.solvers.order_statistics import compute_median_and_deviation
from separatrix.solvers.robust.concentration import create_workspace, fit_support, is_collinear
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# A column's role. If half of a class shares one value, a support could be singular, so the column
# is UNSEARCHED. A COLLINEAR column is a combination of earlier ones.
UNSEARCHED, SEARCHED, COLLINEAR = 0, 1, 2

# The median absolute deviation of a standard normal variable.
_NORMAL_MAD = 0.6744897501960817
# Standardized values are rounded to multiples of 1 / this, so that a change of units gives
# identical values and breaks ties identically.
_GRID_RESOLUTION = 2.0**24
_MAX_STANDARDIZED_VALUE = 1e30
# In an unsearched column, a value beyond 10.5 median nonzero deviations is a gross outlier.
_GROSS_OUTLIER_CUTOFF = 10.5 * _NORMAL_MAD


class ColumnTies(NamedTuple):
    """Per column, whether half of a class shares one value, and the robust SD.

    All classes must treat a tied column alike, or their means would not be comparable.
    """

    is_tied: BoolArray
    scales: FloatArray


def find_column_ties(X: FloatArray, weights: FloatArray) -> ColumnTies:
    """Return `[replicate, column]` arrays for one class. Fewer than three cases have no ties."""
    shape = (len(weights), X.shape[1])
    ties = ColumnTies(np.zeros(shape, dtype=bool), np.zeros(shape))
    _fill_column_ties(X, weights, ties)
    return ties


@kernel
def _fill_column_ties(X: FloatArray, weights: FloatArray, ties: ColumnTies) -> None:
    row_count, column_count = X.shape
    scratch, rows = np.empty((6, row_count)), np.empty(row_count, np.int64)
    values, case_weights = scratch[4], scratch[5]
    for replicate_index in range(len(weights)):
        count = 0
        for i in range(row_count):
            rows[count], case_weights[count] = i, weights[replicate_index, i]
            count += case_weights[count] > 0
        total_weight = sum_vector(case_weights[:count])
        for j in range(column_count if total_weight > 2.5 else 0):
            for i in range(count):
                values[i] = X[rows[i], j]
            _, deviation, deviating_weight = compute_median_and_deviation(
                values[:count], case_weights[:count], scratch
            )
            ties.is_tied[replicate_index, j] = deviating_weight <= total_weight / 2 * (1 + 1e-12)
            ties.scales[replicate_index, j] = deviation / _NORMAL_MAD


@allocating_step
def standardize_columns(
    Z: FloatArray, weights: FloatArray, ties: ColumnTies, roles: Int8Array, scales: FloatArray
) -> None:
    """Center `Z[column, case]` on its medians and divide by robust SDs; fill `roles`, `scales`."""
    scratch = np.empty((4, Z.shape[1]))
    for j in range(len(Z)):
        median, deviation, _ = compute_median_and_deviation(Z[j], weights, scratch)
        roles[j], scales[j] = SEARCHED, deviation / _NORMAL_MAD
        if ties.is_tied[j]:
            roles[j], scales[j] = UNSEARCHED, ties.scales[j]
        for i in range(Z.shape[1]):
            difference = Z[j, i] - median
            is_nonzero = scales[j] > 0 and abs(difference) > ROUNDING_TOLERANCE * abs(median)
            value = difference / scales[j] if is_nonzero else 0.0
            value = max(-_MAX_STANDARDIZED_VALUE, min(_MAX_STANDARDIZED_VALUE, value))
            Z[j, i] = np.rint(value * _GRID_RESOLUTION) / _GRID_RESOLUTION


@step
def exclude_gross_outliers(
    Z: FloatArray, weights: FloatArray, roles: Int8Array, eligible_weights: FloatArray
) -> None:
    """Fill `eligible_weights`: zero for gross outliers, provided that they are a minority."""
    for i in range(len(weights)):
        eligible_weights[i] = weights[i]
        for j in range(len(Z)):
            if roles[j] == UNSEARCHED and abs(Z[j, i]) > _GROSS_OUTLIER_CUTOFF:
                eligible_weights[i] = 0.0
    if sum_vector(eligible_weights) <= sum_vector(weights) / 2:
        copy_vector(weights, eligible_weights)


@allocating_step
def take_searched_columns(Z: FloatArray, roles: Int8Array) -> FloatArray:
    searched, count = np.empty(Z.shape), 0
    for j in range(len(Z)):
        if roles[j] == SEARCHED:
            copy_vector(Z[j], searched[count])
            count += 1
    return searched[:count]


@step
def find_collinear_columns(model: FloatArray, roles: Int8Array, is_found: BoolArray) -> bool:
    """Fill `is_found[column]` from a `model` of the searched columns; return whether any is."""
    searched_index, has_any = 0, False
    for j in range(len(roles)):
        is_found[j] = roles[j] == SEARCHED and is_collinear(model, searched_index)
        searched_index += roles[j] == SEARCHED
        has_any |= is_found[j]
    return has_any


@allocating_step
def mark_collinear_columns(searched: FloatArray, weights: FloatArray, roles: Int8Array) -> None:
    """Set the role of each of the `searched` columns that depends on earlier ones to COLLINEAR."""
    workspace = create_workspace(searched, weights, 0.0, 0.0)
    # Any positive weights give the same dependencies. These limit an outlier's influence.
    for i in range(len(weights)):
        squared_norm = 1.0
        for j in range(len(searched)):
            squared_norm += searched[j, i] * searched[j, i]
        workspace.support[i] = (weights[i] > 0) / squared_norm
    fit_support(workspace)
    searched_index = 0
    for j in range(len(roles)):
        if roles[j] == SEARCHED:
            roles[j] = COLLINEAR if is_collinear(workspace.model, searched_index) else SEARCHED
            searched_index += 1
