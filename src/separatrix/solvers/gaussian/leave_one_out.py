"""Each case's scores after its removal from the class moments, without refitting.

Removing the weight u of a case with deviation d from a class of total weight n multiplies the
deviation by n / (n - u), and subtracts `u n / (n - u) d d'` from the scatter matrix, whose inverse
then follows from the Sherman-Morrison formula. A case to which that does not apply gets NaN.
"""

from math import log, nan
from typing import NamedTuple

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.linalg import dot
from separatrix.solvers.views import as_view

# A case with a higher leverage alone determines a direction, and the update loses its accuracy.
MAX_LEVERAGE = 1 - 1e-6


class Removal(NamedTuple):
    """By case, the class `y` and the removed `weights`; by class, the `totals` and the `dof`."""

    y: IntArray
    weights: FloatArray
    totals: FloatArray
    dof: FloatArray


@step
def _compute_downdate(
    removal: Removal, i: int, squared_distance: float
) -> tuple[float, float, float, float]:
    """Return the effects of removing case i, which is at `squared_distance` from its class mean.

    They are the factors of its deviation and of the degrees of freedom, the multiple of `d d'`
    that the covariance loses, and 1 minus the case's leverage.
    """
    weight, total, dof = removal.weights[i], removal.totals[removal.y[i]], removal.dof[removal.y[i]]
    growth = total / (total - weight)
    downdate = weight * growth / dof
    leverage = downdate * squared_distance
    is_updatable = weight < total and weight < dof and leverage < MAX_LEVERAGE
    return growth, 1 - weight / dof, downdate, 1 - leverage if is_updatable else nan


@kernel
def subtract_class_means(
    X: FloatArray, y: IntArray, means: FloatArray, start: int, deviations: FloatArray
) -> None:
    """Fill `deviations` for the cases from `start`."""
    X, means, deviations = as_view(X), as_view(means), as_view(deviations)
    for i in range(len(deviations)):
        case, mean = X[start + i], means[y[start + i]]
        for j in range(len(case)):
            deviations[i, j] = case[j] - mean[j]


@kernel
def fill_fisher_scores(
    removal: Removal,
    mean_distances: FloatArray,
    log_priors: FloatArray,
    start: int,
    projections: FloatArray,
    scores: FloatArray,
) -> None:
    """Fill `scores[case, class]` for the cases from `start`.

    A row of `projections` is a case's whitened deviation from its class mean, followed by the inner
    products of that with the whitened means. `mean_distances` are their squared distances.
    """
    removal, projections, scores = as_view(removal), as_view(projections), as_view(scores)
    axis_count = projections.shape[1] - len(log_priors)
    for i in range(start, start + len(projections)):
        row, own_class = projections[i - start], removal.y[i]
        own_distance, products = dot(row[:axis_count], row), row[axis_count:]
        growth, dof_ratio, downdate, residual = _compute_downdate(removal, i, own_distance)
        correction = downdate / residual
        for c in range(len(log_priors)):
            projection = own_distance + (products[own_class] - products[c])
            distance = 2 * projection - own_distance + mean_distances[own_class, c]
            distance += correction * projection * projection
            distance *= growth * growth if c == own_class else 1.0
            scores[i, c] = log_priors[c] - 0.5 * dof_ratio * distance


@kernel
def fill_quadratic_scores(
    removal: Removal,
    class_scores: FloatArray,
    intercepts: FloatArray,
    ranks: FloatArray,
    scores: FloatArray,
) -> None:
    """Fill `scores[case, class]` from `class_scores[class, case]`, of which only one changes.

    `ranks` are those of the covariances, or 0 if the `intercepts` omit their determinants.
    """
    removal, class_scores, scores = as_view(removal), as_view(class_scores), as_view(scores)
    for i in range(len(scores)):
        for c in range(len(intercepts)):
            scores[i, c] = class_scores[c, i]
        own_class = removal.y[i]
        distance = 2 * (intercepts[own_class] - class_scores[own_class, i])
        growth, dof_ratio, _, residual = _compute_downdate(removal, i, distance)
        distance *= dof_ratio * growth * growth / residual
        if ranks[own_class]:
            distance += log(residual) - ranks[own_class] * log(dof_ratio)
        scores[i, own_class] = intercepts[own_class] - distance / 2
