"""The coordinates in which the search works, and the conversion of rules to and from them.

Columns are centered, scaled and selected but never combined, so each entry keeps its own relative
rounding error, as the conflict check assumes.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.aligned_arrays import pad_to_lanes
from separatrix.solvers.budget import Budget
from separatrix.solvers.conditioning.scaling import compute_robust_scaling
from separatrix.solvers.exact.kernels.conflict_check import RESIDUAL_TOLERANCE
from separatrix.solvers.exact.kernels.state import (
    COSINES,
    FACETS,
    MAX_CONE_DIMENSION,
    RAYS,
    SearchData,
)
from separatrix.solvers.exact.presolve.degeneracy import find_degenerate_hyperplanes
from separatrix.solvers.exact.presolve.dependent_columns import (
    ERROR_AMPLIFICATION,
    find_independent_columns,
)
from separatrix.solvers.exact.presolve.kernels import inspect_columns, normalize_rows
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE
from separatrix.solvers.simd import LANE_COUNT
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# The points are in hash order, so the first ones are a random sample, large enough for quantiles.
_SAMPLE_SIZE = 2048
# Degenerate hyperplanes are sought only with at least _DEGENERACY_BASE ** column_count points.
_DEGENERACY_BASE = 4
# A column is not centered if two of its small values differ by less than this times its center.
# A rule between them would otherwise come within four digits of `BOUNDARY_TOLERANCE`.
_MIN_CENTERED_GAP = 1e-9
# A pivot must exceed the rounding error of the offsets by this factor, within the range below.
_PIVOT_SAFETY_FACTOR, _MIN_PIVOT_TOLERANCE, _MAX_PIVOT_TOLERANCE = 100, 1e-9, 1e-4
# The floor on eigenvalues of the moments, whose own rounding error is about 1e-16.
_MIN_VARIANCE = 1e-14
# Dividing a coefficient by a smaller scale could overflow, unless the rule is normalized first.
_MIN_SAFE_SCALE = 1e-100


@dataclass(frozen=True)
class ScaledProblem:
    """`columns` are the original columns that the search uses; the others depend on them.

    `whitening` transforms `data.points` to have identity second moments.
    """

    data: SearchData
    column_count: int
    columns: IntArray
    centers: FloatArray
    scales: FloatArray
    whitening: FloatArray
    indicator_count: int

    def regress_on_points(self, targets: FloatArray) -> FloatArray:
        """Return the rules whose scores fit `targets[..., point]` by least squares."""
        return targets @ self.data.points @ self.whitening @ self.whitening.T / targets.shape[-1]

    def scale_rules(self, rules: FloatArray, raw_points: FloatArray) -> FloatArray:
        """Convert rules from the original units. Regression folds in the dropped columns."""
        scores = rules[:, :-1] @ raw_points.T + rules[:, -1:]
        return self.regress_on_points(scores * self.data.points[:, 0])

    def unscale_rules(self, scaled_rules: FloatArray) -> FloatArray:
        """Convert rules to the original units, with the intercept last."""
        if self.scales.min(initial=1.0) < _MIN_SAFE_SCALE:
            exponents = np.frexp(np.abs(scaled_rules).max(axis=1, keepdims=True))[1]
            scaled_rules = np.ldexp(scaled_rules, -exponents)
        rules = np.zeros((len(scaled_rules), self.column_count + 1))
        rules[:, self.columns] = slopes = scaled_rules[:, 1:] / self.scales
        rules[:, -1] = scaled_rules[:, 0] - slopes @ self.centers
        return rules


def scale_problem(
    raw_points: FloatArray, origin_index: int, budget: Budget, *, allows_cones: bool = True
) -> ScaledProblem:
    """Raise `LimitExceededError` if the factorizations do not fit in `budget`."""
    point_count, column_count = raw_points.shape
    centers, scales = _select_centers_and_scales(raw_points)
    points, is_extreme_row = np.empty((point_count, column_count + 1)), np.empty(point_count, bool)
    normalize_rows(raw_points, centers, scales, points, is_extreme_row)
    budget.add_setup_work(column_count * (6 * point_count + 30 * min(point_count, _SAMPLE_SIZE)))

    offsets = np.zeros(column_count + 1)
    offsets[1:] = 2 * np.abs(centers) / scales
    columns, has_full_rank = np.arange(column_count), point_count > column_count
    if has_full_rank:
        moments, variances, axes = _decompose_moments(points, budget)
        offset_error = ERROR_AMPLIFICATION * RESIDUAL_TOLERANCE * offsets.max()
        has_full_rank = variances[0] >= COLLINEARITY_TOLERANCE + offset_error**2
    if not has_full_rank:
        # A constant column is exactly zero after centering, whatever its magnitude.
        offsets[~points.any(axis=0)] = 0.0
        kept = find_independent_columns(points, offsets, is_extreme_row, budget)
        columns, offsets, points = kept[1:] - 1, offsets[kept], points.take(kept, axis=1)
        raw_points = raw_points.take(columns, axis=1)
        points /= np.abs(points).max(axis=1, keepdims=True)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        moments, variances, axes = _decompose_moments(points, budget)

    dimension = len(offsets)
    padded_offsets = np.zeros(pad_to_lanes(dimension))
    padded_moments = np.zeros((dimension, len(padded_offsets)))
    padded_offsets[:dimension], padded_moments[:, :dimension] = offsets, moments
    deviations = np.sqrt(np.maximum(variances, _MIN_VARIANCE))
    orthant, max_score = np.zeros((COSINES + 1, dimension, LANE_COUNT)), 0.0
    hyperplane_masks, indicator_count = np.zeros(point_count, np.int64), 0
    if allows_cones and dimension <= MAX_CONE_DIMENSION:
        _write_first_orthant(deviations, axes, orthant)
        max_score = (1 + offsets) @ np.abs(orthant[RAYS]).sum(axis=1)
        # IP-OLDF never skips degenerate cones, because its optimum may be one ray inside them.
        if dimension > 2 and origin_index < 0 and point_count >= _DEGENERACY_BASE ** len(columns):
            hyperplane_masks, indicator_count = find_degenerate_hyperplanes(
                raw_points, _SAMPLE_SIZE
            )
    pivot_tolerance = _PIVOT_SAFETY_FACTOR * RESIDUAL_TOLERANCE * float(offsets.max())
    data = SearchData(
        points,
        raw_points,
        is_extreme_row,
        hyperplane_masks,
        padded_offsets,
        padded_moments,
        orthant,
        origin_index,
        pivot_tolerance=min(max(pivot_tolerance, _MIN_PIVOT_TOLERANCE), _MAX_PIVOT_TOLERANCE),
        # A rule at the midpoint of two rays is their sum, hence the factor 2.
        cone_tolerance=2 * BOUNDARY_TOLERANCE * float(max_score),
    )
    whitening = axes / deviations
    return ScaledProblem(
        data, column_count, columns, centers[columns], scales[columns], whitening, indicator_count
    )


def _select_centers_and_scales(raw_points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Center each column unless that would merge distinct values, as it does tiny p-values."""
    centers, scales = compute_robust_scaling(raw_points, raw_points[:_SAMPLE_SIZE])
    small_values, small_counts = np.empty(raw_points.shape[::-1]), np.zeros(len(centers), np.int64)
    inspect_columns(raw_points, centers, scales, small_values, small_counts)
    for column in (small_counts > 1).nonzero()[0]:
        values = np.sort(small_values[column, : small_counts[column]])
        gaps = values[1:] - values[:-1]
        if gaps.min(where=gaps > 0, initial=np.inf) < _MIN_CENTERED_GAP * abs(centers[column]):
            centers[column] = 0.0
    return centers, scales


def _decompose_moments(
    points: FloatArray, budget: Budget
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the second moments with their eigenvalues and eigenvectors."""
    point_count, dimension = points.shape
    work = dimension**2 * (point_count // 16 + dimension // 4)
    return budget.run_setup_step(partial(_compute_eigendecomposition, points), work)


def _compute_eigendecomposition(points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    moments = points.T @ points / len(points)
    return moments, *np.linalg.eigh(moments)


@cache
def _build_generic_rotation(dimension: int) -> FloatArray:
    """Return fixed axes in general position, so that no facet of a cone is a case's hyperplane."""
    entries = np.sin(np.arange(1.0, dimension * dimension + 1) ** 2)
    return np.linalg.qr(entries.reshape(dimension, dimension))[0]


def _write_first_orthant(deviations: FloatArray, axes: FloatArray, geometry: FloatArray) -> None:
    """Write the geometry of an orthant in whitened coordinates."""
    dimension = len(deviations)
    rotation = _build_generic_rotation(dimension)
    geometry[RAYS, :, :dimension] = (axes / deviations) @ rotation
    geometry[FACETS, :, :dimension] = ((axes * deviations) @ rotation).T
    geometry[COSINES].flat[:: LANE_COUNT + 1] = 1.0
