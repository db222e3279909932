"""Fisher's linear discriminant function: (x - (m1 + m0) / 2)' S^-1 (m1 - m0) + log prior odds.

S is the pooled covariance. If it is singular, a null direction in which the class means differ
dominates the function, and one in which they do not differ is ignored.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.methods.batch import FitStatus, LinearBatch, MulticlassBatch
from separatrix.methods.gaussian import (
    ClassMoments,
    ClassSizes,
    Priors,
    check_overflow,
    compute_log_priors,
    compute_separating_variances,
    convert_signs_to_indices,
    validate_fraction,
)
from separatrix.solvers.gaussian.spectrum import (
    Decomposition,
    Spectrum,
    compute_reciprocal,
    decompose_covariance,
    get_diagonal,
)
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# None, a fraction from 0 to 1, or "auto".
Shrinkage = float | str | None

# Replicates are fitted in chunks with about this many cells of pooled covariance.
_CHUNK_CELLS = 2_000_000
# Up to this many columns the batched covariance path is faster, however few the rows.
_MAX_NARROW_COLUMNS = 40
# The scatter matrices are kept only if they are this much smaller than the table.
_MIN_CELLS_PER_SCATTER_CELL = 50


@dataclass(frozen=True, kw_only=True)
class FisherBatch(LinearBatch):
    """Two-class functions, with the optional fields of a `LinearMulticlassBatch`."""

    means: FloatArray | None = None
    totals: FloatArray | None = None
    scatter: FloatArray | None = None


@dataclass(frozen=True, kw_only=True)
class LinearMulticlassBatch(MulticlassBatch):
    """One classification function per class; `coef` is `[replicate, class, column]`.

    A fresh Gaussian fit also has the class `means`, of the same shape, and the class `totals`. A
    single fit to a long table keeps the class `scatter` matrices too, for its leave-one-out error.
    """

    coef: FloatArray
    means: FloatArray | None = None
    totals: FloatArray | None = None
    scatter: FloatArray | None = None

    def select_columns(self, columns: IntArray) -> Self:
        """Return the batch for `X[:, columns]`. It must not depend on the other columns."""
        means = None if self.means is None else self.means.take(columns, axis=-1)
        return replace(self, coef=self.coef.take(columns, axis=-1), means=means, scatter=None)

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        scores = X @ self.coef.swapaxes(1, 2)
        scores += self.intercept[:, None]
        return scores.swapaxes(1, 2)

    def to_linear_batch(self) -> FisherBatch:
        """For two classes, return the second class's function minus the first's."""
        return FisherBatch(
            status=self.status,
            means=self.means,
            totals=self.totals,
            scatter=self.scatter,
            coef=self.coef[:, -1] - self.coef[:, 0],
            intercept=self.intercept[:, -1] - self.intercept[:, 0],
        )


def fit_fisher(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    priors: Priors = "equal",
    shrinkage: Shrinkage = None,
) -> FisherBatch:
    """Fit two classes. The scores are log odds."""
    y = convert_signs_to_indices(signs)
    batch = fit_fisher_multiclass(X, y, weights, priors=priors, shrinkage=shrinkage)
    return batch.to_linear_batch()


def fit_fisher_multiclass(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    priors: Priors = "equal",
    shrinkage: Shrinkage = None,
) -> LinearMulticlassBatch:
    """`shrinkage` multiplies the pooled correlations by 1 minus its value."""
    if shrinkage is not None and shrinkage != "auto":
        validate_fraction("shrinkage", shrinkage)
    row_count, column_count = X.shape
    is_wide = column_count > max(row_count, _MAX_NARROW_COLUMNS)
    chunk_size = 1 if is_wide else max(1, _CHUNK_CELLS // column_count**2)
    batches = []
    for start in range(0, len(weights), chunk_size):
        chunk_weights = weights[start : start + chunk_size]
        if is_wide:
            batches.append(_fit_wide_replicate(X, y, chunk_weights[0], priors, shrinkage))
        else:
            moments = ClassMoments.from_data(X, y, chunk_weights)
            batch = build_fisher_batch(moments, priors, shrinkage)
            is_long = (
                len(weights) == 1 and X.size > _MIN_CELLS_PER_SCATTER_CELL * moments.scatter.size
            )
            batches.append(replace(batch, scatter=moments.scatter) if is_long else batch)
    if len(batches) == 1:
        return batches[0]
    names = [name for name, value in vars(batches[0]).items() if value is not None]
    arrays = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in names}
    return LinearMulticlassBatch(**arrays)


def build_fisher_batch(
    moments: ClassMoments, priors: Priors, shrinkage: Shrinkage = None
) -> LinearMulticlassBatch:
    pooled: Decomposition
    if shrinkage:
        spectrum = Spectrum.from_covariance(_compute_pooled_covariance(moments))
        pooled = _shrink_correlations(spectrum, moments.sizes, shrinkage)
    else:
        pooled = decompose_pooled_covariance(moments)
    return build_classification_functions(moments.sizes, moments.means, pooled, priors)


def decompose_pooled_covariance(moments: ClassMoments) -> Decomposition:
    return decompose_covariance(_compute_pooled_covariance(moments))


def _compute_pooled_covariance(moments: ClassMoments) -> FloatArray:
    """Return the pooled covariance, with a tiny variance for each column that separates alone."""
    pooled = moments.compute_pooled_covariance()
    variances = get_diagonal(pooled)
    variances += compute_separating_variances(variances, moments.means, moments.sizes.totals)
    return pooled


def build_classification_functions(
    sizes: ClassSizes, means: FloatArray, pooled: Decomposition, priors: Priors
) -> LinearMulticlassBatch:
    """Return the plug-in functions. The means are centered first, so that large offsets cancel."""
    is_present = np.sign(sizes.totals)[:, None, :]
    center = is_present @ means / np.maximum(1.0, is_present.sum(axis=2, keepdims=True))
    coef = pooled.solve((means - center) * is_present.swapaxes(1, 2))
    intercept = compute_log_priors(sizes.totals, priors) - (coef * (means + center)).sum(axis=2) / 2
    status = sizes.status
    is_unfitted = status != FitStatus.FITTED.value
    coef[is_unfitted] = intercept[is_unfitted] = np.nan
    return LinearMulticlassBatch(
        status=status, coef=coef, intercept=intercept, means=means, totals=sizes.totals
    )


def _fit_wide_replicate(
    X: FloatArray, y: IntArray, weights: FloatArray, priors: Priors, shrinkage: Shrinkage
) -> LinearMulticlassBatch:
    """Fit one weight vector without forming the covariance matrix."""
    sizes = ClassSizes.from_weights(y, weights[None])
    means = np.zeros((*sizes.totals.shape, X.shape[1]))
    class_deviations = [np.empty((0, X.shape[1]))]
    for class_index in np.flatnonzero(sizes.totals[0]):
        rows = np.flatnonzero((y == class_index) & (weights > 0))
        means[0, class_index], deviations = center_class(X, rows, weights)
        deviations *= np.sqrt(weights[rows] * compute_reciprocal(sizes.dof.sum()))[:, None]
        class_deviations.append(deviations)
    deviations = np.concatenate(class_deviations)
    variances = np.einsum("ij,ij->j", deviations, deviations)[None]
    check_overflow(variances)
    variances += compute_separating_variances(variances, means, sizes.totals)
    pooled = Spectrum.from_rows(deviations, variances[0])
    if shrinkage:
        pooled = _shrink_correlations(pooled, sizes, shrinkage)
    return build_classification_functions(sizes, means, pooled, priors)


def _shrink_correlations(pooled: Spectrum, sizes: ClassSizes, shrinkage: float | str) -> Spectrum:
    """With "auto", shrink by the fraction of the squared correlations that is sampling error.

    A correlation r has a sampling variance of at most (1 - r^2) / dof. This needs only the sum of
    the squares, which the eigenvalues give without forming the matrix.
    """
    dof = np.maximum(0, sizes.case_counts - 1).sum(axis=1)
    if not isinstance(shrinkage, str):
        return pooled.shrink(np.full(len(dof), shrinkage))
    squares = (pooled.eigenvalues * (pooled.eigenvalues - 1)).sum(axis=-1)
    column_count = np.count_nonzero(pooled.inverse_sd, axis=-1)
    noise = np.maximum(0, column_count * (column_count - 1) - squares) * compute_reciprocal(dof)
    return pooled.shrink(noise * compute_reciprocal(np.maximum(noise, squares)))


def center_class(
    X: FloatArray, rows: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the weighted mean of `X[rows]` and the deviations from it.

    The deviations of a column that is constant to within rounding error are exactly zero.
    """
    origin, deviations = X[rows[0]], X.take(rows, axis=0)
    deviations -= origin
    shift = weights[rows] / weights[rows].sum() @ deviations
    deviations -= shift
    rms_deviations = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(rows))
    deviations[:, rms_deviations <= ROUNDING_TOLERANCE * np.abs(origin)] = 0.0
    return origin + shift, deviations
