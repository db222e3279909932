"""Leave-one-out scores without refitting.

Each function returns `[case, class]` scores, up to a constant for each case. A case has NaN if the
formula does not apply to it.
"""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.methods.batch import as_contiguous_float64
from separatrix.methods.fisher import center_class, decompose_pooled_covariance
from separatrix.methods.gaussian import ClassMoments, ClassSizes
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.solvers.gaussian.leave_one_out import (
    MAX_LEVERAGE,
    Removal,
    fill_fisher_scores,
    fill_quadratic_scores,
    subtract_class_means,
)
from separatrix.solvers.gaussian.spectrum import compute_reciprocal
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

_BLOCK_CELLS = 30_000
# For the conjugate gradient method. The tolerance applies to the squared relative residual.
_MAX_ITERATIONS = 50
_RESIDUAL_TOLERANCE = 1e-16
# Relative to the smallest eigenvalue. It keeps the scores' relative error below about 1e-6.
_MAX_SINGLE_PRECISION_CORRECTION = 10.0


def update_fisher_scores(
    X: FloatArray,
    y: IntArray,
    moments: ClassMoments,
    removed_weights: FloatArray,
    log_priors: FloatArray,
) -> FloatArray:
    """Return the scores of Fisher's functions."""
    X, means = as_contiguous_float64(X), as_contiguous_float64(moments.means[0])
    sizes = moments.sizes
    removal = Removal(y, removed_weights, sizes.totals[0], np.full(len(means), sizes.dof.sum()))
    whitening = decompose_pooled_covariance(moments).compute_whitening()[0]
    mean_differences = (means[:, None] - means) @ whitening.T
    mean_distances = np.square(mean_differences).sum(axis=2)
    loadings = np.vstack([whitening, mean_differences[:, 0] @ whitening]).T
    scores = np.empty((len(X), len(means)))
    buffer = np.empty((min(len(X), max(256, _BLOCK_CELLS // X.shape[1])), X.shape[1]))
    for start in range(0, len(X), len(buffer)):
        deviations = buffer[: len(X) - start]
        subtract_class_means(X, y, means, start, deviations)
        fill_fisher_scores(
            removal, mean_distances, log_priors, start, deviations @ loadings, scores
        )
    return scores


def update_quadratic_scores(
    dataset: Dataset,
    removed_weights: FloatArray,
    classifier: QuadraticBatch,
    class_scores: FloatArray,
    uses_determinants: bool,
) -> FloatArray:
    """Return the scores of a `classifier` with the sample covariances, from its `class_scores`."""
    y, weights, intercepts = dataset.y, dataset.weights, classifier.intercept[0]
    sizes = ClassSizes.from_weights(y, weights[None])
    removal = Removal(y, removed_weights, sizes.totals[0], sizes.dof[0])
    ranks = np.zeros(len(intercepts))
    # The mean squared distance of a class's own cases, with divisor dof, is the rank.
    for index in np.flatnonzero(removal.dof * uses_determinants):
        score_sum = (weights * (y == index)) @ class_scores[index]
        distance_sum = 2 * (intercepts[index] * removal.totals[index] - score_sum)
        ranks[index] = distance_sum / removal.dof[index]
    scores = np.empty(class_scores.shape[::-1])
    fill_quadratic_scores(removal, class_scores, intercepts, np.rint(ranks), scores)
    return scores if classifier.threshold is None else scores + classifier.threshold[0]


def update_wide_fisher_scores(X: FloatArray, y: IntArray) -> FloatArray:
    """Return the scores, without log priors, for two classes with at least n - 1 columns.

    The null directions then dominate Fisher's function, which is therefore proportional to the
    minimum-norm interpolant of the signs on columns standardized within classes. Removing a case
    changes every column's SD, so no closed form exists, and holding the SDs fixed would leak the
    case's label. Instead all n interpolation problems are solved together by conjugate gradients.
    """
    scores, counts = np.full((len(X), 2), np.nan), np.bincount(y)
    if counts.min() < 2 or len(X) < 4:
        return scores
    deviations, means = np.empty_like(X), np.empty((2, X.shape[1]))
    for class_index in (0, 1):
        rows = np.flatnonzero(y == class_index)
        means[class_index], deviations[rows] = center_class(X, rows, np.ones(len(X)))
    squares = np.square(deviations)
    sums_of_squares = squares.sum(axis=0)
    if ((sums_of_squares == 0) & (means[0] != means[1])).any():
        return scores
    inverse_sums = compute_reciprocal(sums_of_squares)
    remaining_fractions = 1 - squares * inverse_sums * (counts / (counts - 1))[y, None]
    is_updatable = remaining_fractions.min(axis=1) > 1 - MAX_LEVERAGE
    remaining_fractions[~is_updatable] = 1.0

    Z = (X - counts @ means / len(X)) * np.sqrt(inverse_sums)
    predictions, squared_norms = _interpolate_without_each_case(
        Z, 2.0 * y - 1, 1 / remaining_fractions
    )
    # With variances for sums of squares, and the variance that null directions are given.
    log_odds = 2 * predictions * (len(X) - 3) / squared_norms / COLLINEARITY_TOLERANCE
    scores[is_updatable, 0], scores[is_updatable, 1] = 0.0, log_odds[is_updatable]
    return scores


def _interpolate_without_each_case(
    Z: FloatArray, targets: FloatArray, column_weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each case's prediction from the others' minimum-norm interpolant, and its norm^2.

    `Z` is centered. Problem i has a free intercept and the kernel matrix
    `Z @ diag(column_weights[i]) @ Z.T`, and is preconditioned with the inverse of `Z @ Z.T`.
    """
    case_count = len(Z)
    gram = Z @ Z.T
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    # Centering makes the first eigenvalue zero. Another means that the rows are dependent.
    if eigenvalues[1] <= COLLINEARITY_TOLERANCE * eigenvalues[-1]:
        return np.full(case_count, np.nan), np.ones(case_count)
    basis = eigenvectors[:, 1:] - eigenvectors[:, 1:].mean(axis=0)
    inverse = basis / eigenvalues[1:] @ basis.T
    # Each kernel matrix is `gram` plus a correction, which if small needs only single precision.
    excess_weights = column_weights - 1
    if excess_weights.max() * eigenvalues[-1] < _MAX_SINGLE_PRECISION_CORRECTION * eigenvalues[1]:
        Z, excess_weights = Z.astype(np.float32), excess_weights.astype(np.float32)

    def apply_preconditioner(vectors: FloatArray) -> FloatArray:
        """Solve for dual coefficients that sum to zero and, in problem i, are zero at case i."""
        solutions = vectors @ inverse
        return solutions - (solutions.diagonal() / inverse.diagonal())[:, None] * inverse

    residuals = np.tile(targets, (case_count, 1))
    dual_coef, directions = np.zeros_like(residuals), apply_preconditioner(residuals)
    residual_norms = initial_norms = np.vecdot(residuals, directions)
    is_active = np.ones(case_count, dtype=bool)
    for _ in range(_MAX_ITERATIONS):
        images = directions @ gram + (directions.astype(Z.dtype) @ Z * excess_weights) @ Z.T
        step_lengths = (
            is_active * residual_norms * compute_reciprocal(np.vecdot(directions, images))
        )
        dual_coef += step_lengths[:, None] * directions
        residuals -= step_lengths[:, None] * images
        # The intercept and case i's own residual do not count, and would only add rounding error.
        intercepts = (residuals.sum(axis=1) - residuals.diagonal()) / (case_count - 1)
        centered = residuals - intercepts[:, None]
        np.fill_diagonal(centered, 0.0)
        preconditioned = apply_preconditioner(centered)
        previous_norms, residual_norms = residual_norms, np.vecdot(centered, preconditioned)
        is_active &= residual_norms > _RESIDUAL_TOLERANCE * initial_norms
        if not is_active.any():
            break
        momenta = is_active * residual_norms * compute_reciprocal(previous_norms)
        directions = preconditioned + momenta[:, None] * directions
    predictions = targets - residuals.diagonal() + intercepts
    return np.where(is_active, np.nan, predictions), dual_coef @ targets
