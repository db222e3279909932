"""Fisher's function on each class's minimum covariance determinant (MCD) estimates, pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.limits import validate_integer
from separatrix.messages import quote_value
from separatrix.methods.batch import as_contiguous_float64
from separatrix.methods.fisher import (
    FisherBatch,
    LinearMulticlassBatch,
    build_classification_functions,
    decompose_pooled_covariance,
    fit_fisher_multiclass,
)
from separatrix.methods.gaussian import ClassMoments, ClassSizes, Priors, convert_signs_to_indices
from separatrix.methods.gaussian_notes import format_column_notes
from separatrix.methods.robust_factors import (
    INLIER_PROBABILITY,
    RAW_CORRECTION,
    REWEIGHTED_CORRECTION,
    CovarianceCorrection,
)
from separatrix.solvers.gaussian.distances import compute_squared_distances
from separatrix.solvers.gaussian.spectrum import Spectrum, compute_reciprocal, get_diagonal
from separatrix.solvers.robust.columns import SEARCHED, UNSEARCHED, ColumnTies, find_column_ties
from separatrix.solvers.robust.mcd import RIDGE, solve_mcd


@dataclass(frozen=True, kw_only=True)
class RobustEstimates:
    """The robust estimates behind a batch of classifiers.

    Attributes
    ----------
    covariances : array of shape (replicate, class, column, column)
    support_weights, distances, is_outlier : array of shape (replicate, case)
        Each training case's weight in its class's MCD support, its squared robust distance from
        that class, and whether it is an outlier.
    is_searched, is_tied, is_singular : array of shape (replicate, class, column)
        The columns that the distances use, those in which half of the class shares one value, and
        those that made the class's covariance singular, so that it was given a ridge.
    """

    covariances: FloatArray
    support_weights: FloatArray
    distances: FloatArray
    is_outlier: BoolArray
    is_searched: BoolArray
    is_tied: BoolArray
    is_singular: BoolArray

    @property
    def is_regularized(self) -> BoolArray:
        """`[replicate, class]`: whether the class's covariance was given a ridge."""
        return np.asarray(self.is_singular.any(axis=2))

    def format_notes(self, classes: Sequence[Any], terms: Sequence[str]) -> tuple[str, ...]:
        has_untied_column = not self.is_tied[0].any(axis=0).all()
        return (
            *format_column_notes(
                "At least half of class {label} has the same value of {columns}, which the MCD "
                "search and the robust distances therefore omit.",
                self.is_tied[0],
                classes,
                terms,
            ),
            *format_column_notes(
                "The MCD covariance matrix of class {label} is singular in {columns}, so a tenth "
                "of each column's robust variance was added to its diagonal.",
                self.is_singular[0],
                classes,
                terms,
            ),
            *(
                f"Class {quote_value(label)} has too few distinct cases for the MCD, so its mean "
                "and covariance matrix are the ordinary ones."
                for label, is_searched in zip(classes, self.is_searched[0], strict=False)
                if has_untied_column and not is_searched.any()
            ),
        )


@dataclass(frozen=True, kw_only=True)
class RobustBatch(RobustEstimates, FisherBatch):
    """Two-class functions, whose `means` are the robust ones."""


@dataclass(frozen=True, kw_only=True)
class RobustMulticlassBatch(RobustEstimates, LinearMulticlassBatch):
    """One classification function per class, whose `means` are the robust ones."""


@dataclass(frozen=True)
class _Estimate:
    moments: ClassMoments
    distances: FloatArray
    is_outlier: BoolArray
    is_singular: BoolArray


def fit_robust_fisher(
    X: FloatArray, signs: FloatArray, weights: FloatArray, **params: Any
) -> RobustBatch:
    batch = fit_robust_fisher_multiclass(X, convert_signs_to_indices(signs), weights, **params)
    return RobustBatch(**vars(batch) | vars(batch.to_linear_batch()))


def fit_robust_fisher_multiclass(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    reweight: bool = True,
    priors: Priors = "equal",
    random_state: int = 0,
) -> RobustMulticlassBatch:
    """With `reweight`, estimate again from all cases that are inliers under the raw estimate."""
    sizes = ClassSizes.from_weights(y, weights)
    mcd = _ClassMcds(X, y, weights, sizes, validate_integer("random_state", random_state, 0))
    estimate = mcd.compute_estimate(mcd.support, RAW_CORRECTION, mcd.is_singular)
    if reweight:
        inlier_weights = mcd.eligible_weights * ~estimate.is_outlier
        no_columns = np.zeros_like(mcd.is_singular)
        estimate = mcd.compute_estimate(inlier_weights, REWEIGHTED_CORRECTION, no_columns)
    moments = estimate.moments
    if len(mcd.distance_columns):
        pooled = decompose_pooled_covariance(moments)
        functions = build_classification_functions(sizes, moments.means, pooled, priors)
    else:
        # With no column searched this is Fisher's function, which has a fast path for wide data.
        eligible_weights = weights * (mcd.eligible_weights > 0)
        functions = fit_fisher_multiclass(X, y, eligible_weights, priors=priors)
    return RobustMulticlassBatch(
        **vars(replace(functions, means=moments.means)),
        covariances=moments.compute_covariances(),
        support_weights=mcd.support,
        distances=estimate.distances,
        is_outlier=estimate.is_outlier,
        is_searched=mcd.is_searched,
        is_tied=mcd.is_tied,
        is_singular=mcd.is_singular | estimate.is_singular,
    )


class _ClassMcds:
    """Every class's MCD support. All weights are in units of one case."""

    def __init__(
        self, X: FloatArray, y: IntArray, weights: FloatArray, sizes: ClassSizes, seed: int
    ) -> None:
        self.X, self.y, self.is_present = X, y, weights > 0
        weights = weights * compute_reciprocal(sizes.unit_weights).take(y, axis=1)
        class_rows = [
            np.flatnonzero(y == class_index) for class_index in range(sizes.totals.shape[1])
        ]
        samples = [(as_contiguous_float64(X[r]), weights.take(r, axis=1)) for r in class_rows]
        is_tied, scales = zip(*(find_column_ties(*sample) for sample in samples), strict=True)
        ties = ColumnTies(np.any(is_tied, axis=0), np.max(scales, axis=0))
        results = [solve_mcd(*sample, ties, seed) for sample in samples]

        self.support, self.eligible_weights = np.zeros((2, *weights.shape))
        for rows, result in zip(class_rows, results, strict=True):
            self.support[:, rows] = result.support
            self.eligible_weights[:, rows] = result.eligible_weights
        roles = np.stack([result.roles for result in results], axis=1)
        self.is_searched, self.is_trimmed = roles == SEARCHED, roles != UNSEARCHED
        self.is_tied = np.stack(is_tied, axis=1)
        self.is_singular = np.stack([result.is_singular for result in results], axis=1)
        self.scales = np.stack([result.scales for result in results], axis=1) * self.is_searched
        self.case_counts = np.stack([r.eligible_weights.sum(axis=1) for r in results], axis=1)
        self.distance_columns = np.flatnonzero(self.is_searched.any(axis=(0, 1)))
        self.dimensions = np.maximum(1.0, self.is_searched.sum(axis=2))

    def compute_estimate(
        self, kept_weights: FloatArray, correction: CovarianceCorrection, is_singular: BoolArray
    ) -> _Estimate:
        """Estimate from `kept_weights`, with a ridge if singular here or in `is_singular`."""
        moments = self._compute_corrected_moments(kept_weights, correction)
        spectrum = self._decompose_searched_columns(moments)
        is_singular = is_singular | (self.is_searched & (get_diagonal(moments.scatter) == 0))
        is_singular[..., self.distance_columns] |= spectrum.find_collinear_columns()
        if is_singular.any():
            ridge = RIDGE * is_singular.any(axis=2) * moments.sizes.dof
            get_diagonal(moments.scatter)[...] += ridge[..., None] * self.scales**2
            spectrum = self._decompose_searched_columns(moments)
        class_distances = compute_squared_distances(
            self.X[:, self.distance_columns],
            moments.means[..., self.distance_columns],
            spectrum.compute_whitening(),
        )
        distances = class_distances[:, self.y, np.arange(len(self.y))]
        cutoffs = chdtri(self.dimensions, 1 - INLIER_PROBABILITY).take(self.y, axis=1)
        is_outlier = self.is_present & ((distances > cutoffs) | (self.eligible_weights == 0))
        return _Estimate(moments, distances, is_outlier, is_singular)

    def _compute_corrected_moments(
        self, kept_weights: FloatArray, correction: CovarianceCorrection
    ) -> ClassMoments:
        moments = ClassMoments.from_data(self.X, self.y, kept_weights)
        # Duplicates of the last case to enter share its weight, yet one case still weighs 1.
        totals = moments.sizes.totals
        moments = replace(moments, sizes=ClassSizes(totals, np.minimum(1.0, totals)))
        factors = correction.compute_factor(
            self.dimensions, np.maximum(1, self.case_counts), np.maximum(1, totals)
        )
        sd_factors = np.where(self.is_trimmed, np.sqrt(factors)[..., None], 1.0)
        moments.scatter[...] *= sd_factors[..., :, None] * sd_factors[..., None, :]
        return moments

    def _decompose_searched_columns(self, moments: ClassMoments) -> Spectrum:
        covariances = moments.select_columns(self.distance_columns).compute_covariances()
        is_searched = self.is_searched[..., self.distance_columns]
        covariances *= is_searched[..., :, None] & is_searched[..., None, :]
        return Spectrum.from_covariance(covariances)
