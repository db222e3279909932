"""Merges equal rows into points, and converts the weights to integers."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.exact.presolve import kernels
from separatrix.solvers.exact.presolve.binning import bin_single_column
from separatrix.solvers.exact.problem import MinErrorsProblem


@dataclass(frozen=True)
class IntegerWeights:
    """The original weights are `values[replicate, case] * units[replicate]`.

    The search sees only `values`, so its result does not depend on the scale of the weights. Two
    sums of `values` are equal if they differ by at most `tolerances[replicate]`.
    """

    values: FloatArray
    units: FloatArray
    tolerances: FloatArray


@dataclass(frozen=True)
class MergedProblem:
    """The distinct rows, in an order that does not depend on the order of the cases.

    Attributes
    ----------
    points : ndarray
        `[point, column]`.
    point_indices : ndarray
        The point of each case, unless the cases were binned.
    total_weights, signed_weights, shared_weights : ndarray
        `[replicate, point]`: the sum, the difference and the lesser of the two classes' weights.
        The lesser is an error under every rule. A required point has an infinite signed weight.
    tolerances : ndarray
        As in `IntegerWeights`.
    origin_index : int
        In IP-OLDF the point at the origin, else -1.
    """

    points: FloatArray
    point_indices: IntArray
    total_weights: FloatArray
    signed_weights: FloatArray
    shared_weights: FloatArray
    tolerances: FloatArray
    origin_index: int

    def find_first_cases(self) -> IntArray:
        """Return the index of each point's first case."""
        first_cases = np.full(len(self.points), len(self.point_indices))
        np.minimum.at(first_cases, self.point_indices, np.arange(len(self.point_indices)))
        return first_cases

    def compute_column_scales(self) -> FloatArray:
        """Return each replicate's standard deviations, or in IP-OLDF its root mean squares."""
        scales = np.empty((len(self.total_weights), self.points.shape[1]))
        is_centered = self.origin_index < 0
        kernels.compute_root_mean_squares(self.points, self.total_weights, is_centered, scales)
        return scales


def quantize_weights(weights: FloatArray) -> IntegerWeights:
    values, (units, tolerances) = np.empty_like(weights), np.empty((2, len(weights)))
    kernels.quantize_weights(weights, values, units, tolerances)
    return IntegerWeights(values, units, tolerances)


def merge_cases(
    problem: MinErrorsProblem, integer_weights: IntegerWeights, *, allow_binning: bool
) -> MergedProblem:
    X, signs, weights = problem.X, problem.signs, integer_weights.values
    is_required, tolerances = problem.is_required, integer_weights.tolerances
    if problem.has_unit_intercept:
        X, signs, weights, is_required = _append_origin(X, signs, weights)
    elif allow_binning and is_required is None and len(weights) == 1 and tolerances[0] == 0:
        X, signs, weights = bin_single_column(X, signs, weights)

    # In IP-OLDF a point on the hyperplane is correct for both classes, so they stay apart.
    hashes = (
        (signs > 0).astype(np.uint64) if problem.has_unit_intercept else np.zeros(len(X), np.uint64)
    )
    kernels.hash_rows(X.view(np.uint64), hashes)
    points, point_indices = np.empty_like(X), np.empty(len(X), np.int64)
    point_count = kernels.merge_equal_rows(X, hashes, hashes.argsort(), points, point_indices)

    positive, negative = np.zeros((2, len(weights), point_count))
    kernels.add_class_weights(signs, weights, point_indices, positive, negative)
    total = positive + negative
    if is_required is not None:
        infinities = np.where(is_required, np.inf, 0.0)
        kernels.add_class_weights(signs, infinities, point_indices, positive, negative)
    signed, shared = positive - negative, np.minimum(positive, negative)
    if tolerances.any():
        signed[(np.abs(signed) <= tolerances[:, None]) & (shared > 0)] = 0.0
    origin_index = int(point_indices[-1]) if problem.has_unit_intercept else -1
    return MergedProblem(
        points[:point_count], point_indices, total, signed, shared, tolerances, origin_index
    )


def _append_origin(
    X: FloatArray, signs: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, BoolArray]:
    """The intercept is the score at the origin, so a required case there keeps it positive."""
    weights = np.column_stack((weights, np.zeros(len(weights))))
    is_required = np.zeros(weights.shape, np.bool_)
    is_required[:, -1] = True
    return np.vstack((X, np.zeros(X.shape[1]))), np.append(signs, 1.0), weights, is_required
