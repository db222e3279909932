"""Rousseeuw and Van Driessen's concentration step.

Estimate the mean and covariance of the support, then make the cases that are nearest by that
Mahalanobis distance the new support: the determinant cannot increase. The support is stored as a
weight for each case, so that the last case to enter may contribute only part of its weight.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import allocating_step, step, vector_step
from separatrix.solvers.linalg import dot, factor_cholesky
from separatrix.solvers.order_statistics import select_weighted_quantile
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# A smaller decrease of the log-determinant is rounding error.
MIN_IMPROVEMENT = 1e-10
_BLOCK_SIZE = 512


class McdWorkspace(NamedTuple):
    """Standardized cases `Z[column, case]`, and the state of the search for their `support`.

    The support must have the total weight `support_weight`. `model[:-1]` is the Cholesky factor of
    its covariance plus `ridge` times the identity, and `model[-1]` is its mean.
    """

    Z: FloatArray
    weights: FloatArray
    support_weight: float
    ridge: float
    support: FloatArray
    model: FloatArray
    whitened: FloatArray
    distances: FloatArray
    scratch: FloatArray
    rows: IntArray


@allocating_step
def create_workspace(
    Z: FloatArray, weights: FloatArray, support_weight: float, ridge: float
) -> McdWorkspace:
    column_count, case_count = Z.shape
    return McdWorkspace(
        Z,
        weights,
        support_weight,
        ridge,
        np.empty(case_count),
        np.empty((column_count + 1, column_count)),
        np.empty((column_count, case_count)),
        np.empty(case_count),
        np.empty((2, case_count)),
        np.empty(case_count + 1, np.int64),
    )


@vector_step
def _compute_moments(workspace: McdWorkspace, count: int) -> None:
    """Set `model` to the covariance and the mean of the first `count` of `rows`."""
    column_count, model, centered = len(workspace.Z), workspace.model, workspace.whitened
    weights, weighted_column = workspace.scratch[0], workspace.scratch[1]
    total_weight = 0.0
    for i in range(count):
        weights[i] = workspace.support[workspace.rows[i]]
        total_weight += weights[i]
    for j in range(column_count):
        source, column = workspace.Z[j], centered[j]
        mean = 0.0
        for i in range(count):
            # An unsigned index omits the check for negative indices.
            column[i] = source[np.uint64(workspace.rows[i])]
            mean += weights[i] * column[i]
        mean /= total_weight
        model[column_count, j] = mean
        for i in range(count):
            column[i] -= mean
            weighted_column[i] = weights[i] * column[i]
        for k in range(j + 1):
            product = 0.0
            for i in range(count):
                product += weighted_column[i] * centered[k, i]
            model[j, k] = product / total_weight
        model[j, j] += workspace.ridge


@step
def _compute_min_pivot(model: FloatArray, j: int) -> float:
    return COLLINEARITY_TOLERANCE * (1.0 + dot(model[j, :j], model[j]))


@step
def is_collinear(model: FloatArray, j: int) -> bool:
    """Return whether column j is a combination of the earlier ones within the support."""
    return model[j, j] * model[j, j] < 2 * _compute_min_pivot(model, j)


@step
def fit_rows(workspace: McdWorkspace, count: int) -> float:
    """Fit `model` to the first `count` of `rows`, and return its log-determinant."""
    model, column_count = workspace.model, len(workspace.Z)
    _compute_moments(workspace, count)
    factor_cholesky(model[:column_count], COLLINEARITY_TOLERANCE, COLLINEARITY_TOLERANCE)
    log_determinant = 0.0
    for j in range(column_count):
        if model[j, j] == 0.0:
            model[j, j] = sqrt(_compute_min_pivot(model, j))
        log_determinant += 2 * log(model[j, j])
    return log_determinant


@step
def fit_support(workspace: McdWorkspace) -> float:
    """Fit `model` to `support`, and return its log-determinant."""
    count = 0
    for i in range(len(workspace.support)):
        workspace.rows[count] = i
        count += workspace.support[i] > 0
    return fit_rows(workspace, count)


@vector_step
def compute_distances(workspace: McdWorkspace) -> None:
    """Fill `whitened` and the squared `distances` of every case under `model`."""
    (column_count, case_count), model = workspace.Z.shape, workspace.model
    for start in range(0, case_count, _BLOCK_SIZE):
        stop = min(case_count, start + _BLOCK_SIZE)
        distances = workspace.distances[start:stop]
        for i in range(len(distances)):
            distances[i] = 0.0
        for j in range(column_count):
            source, column = workspace.Z[j, start:stop], workspace.whitened[j, start:stop]
            mean = model[column_count, j]
            for i in range(len(column)):
                column[i] = source[i] - mean
            for k in range(j):
                earlier_column, multiplier = workspace.whitened[k, start:stop], model[j, k]
                for i in range(len(column)):
                    column[i] -= multiplier * earlier_column[i]
            inverse_pivot = 1.0 / model[j, j]
            for i in range(len(column)):
                column[i] *= inverse_pivot
                distances[i] += column[i] * column[i]


@step
def _select_nearest_cases(workspace: McdWorkspace) -> None:
    distances, weights, support = workspace.distances, workspace.weights, workspace.support
    cutoff, remaining_weight = select_weighted_quantile(
        distances, weights, workspace.support_weight, workspace.scratch
    )
    for i in range(len(support)):
        support[i] = weights[i] * (distances[i] < cutoff)
    for i in range(len(support)):
        if distances[i] == cutoff:
            support[i] = min(weights[i], remaining_weight)
            remaining_weight -= support[i]


@step
def run_concentration_steps(workspace: McdWorkspace, max_steps: int) -> float:
    """Iterate from `model` until convergence or `max_steps`, and return the log-determinant."""
    log_determinant = np.inf
    for _ in range(max_steps):
        previous = log_determinant
        compute_distances(workspace)
        _select_nearest_cases(workspace)
        log_determinant = fit_support(workspace)
        if log_determinant > previous - MIN_IMPROVEMENT:
            break
    return log_determinant
