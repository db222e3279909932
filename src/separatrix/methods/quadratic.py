"""Classifiers with one covariance per class: quadratic, regularized, and nearest class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.methods.batch import FitStatus, MulticlassBatch
from separatrix.methods.gaussian import (
    ClassMoments,
    Priors,
    compute_log_priors,
    convert_signs_to_indices,
    validate_fraction,
)
from separatrix.methods.gaussian_notes import format_column_notes, format_small_class_notes
from separatrix.methods.parameters import DEFAULT_POOLING
from separatrix.methods.quadratic_singular import (
    fill_constant_columns,
    pool_small_classes,
    whiten_classes,
)
from separatrix.solvers.gaussian.distances import compute_squared_distances
from separatrix.solvers.gaussian.spectrum import compute_reciprocal, get_diagonal


@dataclass(frozen=True, kw_only=True)
class QuadraticBatch(MulticlassBatch):
    """Class c scores `intercept[c] - |whitening[c] @ (x - means[c])|^2 / 2`.

    `means` is `[replicate, class, column]`, and `whitening` has one more axis of columns. The other
    fields record the fit's fallbacks, and are None in a loaded model.

    Attributes
    ----------
    is_constant, is_collinear : array of shape (replicate, class, column)
        The columns that are constant, or linearly dependent, within this class but not all.
    case_counts, pooled_fractions : array of shape (replicate, class)
        The class's size, and the fraction of its covariance that is the pooled covariance.
    """

    means: FloatArray
    whitening: FloatArray
    is_constant: BoolArray | None = None
    is_collinear: BoolArray | None = None
    case_counts: FloatArray | None = None
    pooled_fractions: FloatArray | None = None

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        distances = compute_squared_distances(X, self.means, self.whitening)
        return self.intercept[..., None] - distances / 2

    @property
    def has_fallback(self) -> bool:
        """Whether any covariance differs from the sample's because a class is small or singular."""
        flags = (self.is_constant, self.is_collinear, self.pooled_fractions)
        return any(flag is not None and flag.any() for flag in flags)

    def format_notes(self, classes: Sequence[Any], terms: Sequence[str]) -> tuple[str, ...]:
        if not self.has_fallback:
            return ()
        notes: list[str] = []
        if self.case_counts is not None and self.pooled_fractions is not None:
            notes += format_small_class_notes(
                classes, self.case_counts[0], self.pooled_fractions[0]
            )
        if self.is_constant is not None and self.is_collinear is not None:
            notes += format_column_notes(
                "In class {label}, there is no variation in {columns}, so the variance there is "
                "derived from that of the other cases.",
                self.is_constant[0],
                classes,
                terms,
            )
            notes += format_column_notes(
                "In class {label}, a combination of {columns} is constant, so the class takes the "
                "pooled variance in that direction.",
                self.is_collinear[0],
                classes,
                terms,
            )
        return tuple(notes)


def fit_qdf_multiclass(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    priors: Priors = "equal",
    uses_determinants: bool = True,
) -> QuadraticBatch:
    """Fit the normal-theory classifier, in which each class's covariance has divisor n - 1."""
    moments = ClassMoments.from_data(X, y, weights)
    covariances, pooled_fractions = pool_small_classes(moments)
    return _build_batch(
        X, y, weights, moments, covariances, priors, uses_determinants, pooled_fractions
    )


def fit_mahalanobis_multiclass(
    X: FloatArray, y: IntArray, weights: FloatArray, *, priors: Priors = "equal"
) -> QuadraticBatch:
    """Fit QDF without its determinants: with equal priors, the nearest class wins."""
    return fit_qdf_multiclass(X, y, weights, priors=priors, uses_determinants=False)


def fit_rda_multiclass(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    pooling: float = DEFAULT_POOLING,
    shrinkage: float | str = "auto",
    priors: Priors = "equal",
) -> QuadraticBatch:
    """Fit Friedman's classifier, with his lambda as `pooling` and his gamma as `shrinkage`.

    The shrinkage target is a multiple of the pooled variances, so units do not matter.
    """
    validate_fraction("pooling", pooling)
    if shrinkage != "auto":
        validate_fraction("shrinkage", shrinkage)
    moments = ClassMoments.from_data(X, y, weights)

    def mix_with_pooled(values: FloatArray) -> FloatArray:
        return (1 - pooling) * values + pooling * values.sum(axis=1, keepdims=True)

    sizes, pooled = moments.sizes, moments.compute_pooled_covariance()
    inverse_dof = compute_reciprocal(mix_with_pooled(sizes.dof))
    covariances = mix_with_pooled(moments.scatter) * inverse_dof[..., None, None]
    if isinstance(shrinkage, str):
        gamma = _estimate_shrinkage(pooled, np.maximum(0, sizes.case_counts - 1).sum(axis=1))
    else:
        gamma = np.full(len(pooled), shrinkage)
    pooled_variances = get_diagonal(pooled)[:, None, :]
    variance_ratios = get_diagonal(covariances) * compute_reciprocal(pooled_variances)
    varying_counts = np.maximum(1, np.count_nonzero(pooled_variances, axis=2, keepdims=True))
    targets = variance_ratios.sum(axis=2, keepdims=True) / varying_counts * pooled_variances
    covariances *= 1 - gamma[:, None, None, None]
    get_diagonal(covariances)[...] += gamma[:, None, None] * targets
    return _build_batch(X, y, weights, moments, covariances, priors, uses_determinants=True)


def fit_qdf(X: FloatArray, signs: FloatArray, weights: FloatArray, **params: Any) -> QuadraticBatch:
    return fit_qdf_multiclass(X, convert_signs_to_indices(signs), weights, **params)


def fit_rda(X: FloatArray, signs: FloatArray, weights: FloatArray, **params: Any) -> QuadraticBatch:
    return fit_rda_multiclass(X, convert_signs_to_indices(signs), weights, **params)


def fit_mahalanobis(
    X: FloatArray, signs: FloatArray, weights: FloatArray, **params: Any
) -> QuadraticBatch:
    return fit_mahalanobis_multiclass(X, convert_signs_to_indices(signs), weights, **params)


def _build_batch(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    moments: ClassMoments,
    covariances: FloatArray,
    priors: Priors,
    uses_determinants: bool,
    pooled_fractions: FloatArray | None = None,
) -> QuadraticBatch:
    """Return the plug-in classifiers for `covariances`, which are modified if singular."""
    totals, status, means = moments.sizes.totals, moments.sizes.status, moments.means
    is_present = totals > 0
    is_constant = fill_constant_columns(covariances, moments, X, y, weights)
    whitening, log_determinants, is_collinear = whiten_classes(covariances, totals)
    intercept = compute_log_priors(totals, priors)
    if uses_determinants:
        # Only differences matter, and without their common part the intercepts have no units.
        smallest = log_determinants.min(axis=1, keepdims=True, where=is_present, initial=np.inf)
        intercept -= (log_determinants - smallest) / 2
    is_unfitted = status != FitStatus.FITTED.value
    means[is_unfitted] = whitening[is_unfitted] = intercept[is_unfitted] = np.nan
    return QuadraticBatch(
        status=status,
        means=means,
        whitening=whitening,
        intercept=intercept,
        is_constant=is_constant & is_present[..., None],
        is_collinear=is_collinear & is_present[..., None],
        case_counts=moments.sizes.case_counts,
        pooled_fractions=pooled_fractions,
    )


def _estimate_shrinkage(pooled: FloatArray, dof: FloatArray) -> FloatArray:
    """Return the fraction of the squared correlations that is sampling error, for normal data."""
    inverse_sd = compute_reciprocal(np.sqrt(get_diagonal(pooled)))
    pair_scales = inverse_sd[:, :, None] * inverse_sd[:, None, :]
    get_diagonal(pair_scales)[...] = 0.0
    squares = np.square(pooled * pair_scales)
    noise = (np.square(1 - squares) * (pair_scales > 0)).sum(axis=(1, 2)) * compute_reciprocal(dof)
    return noise * compute_reciprocal(np.maximum(noise, squares.sum(axis=(1, 2))))
