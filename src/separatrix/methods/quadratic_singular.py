"""Classes whose covariance matrix is singular (Shinmura's Problem 3) or rests on too few cases.

A generalized inverse would ignore the very direction that identifies such a class, and a tiny
variance would assign it every case that shares its constant value. Neither is used.
"""

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.methods.gaussian import ClassMoments, compute_separating_variances
from separatrix.solvers.gaussian.spectrum import (
    Spectrum,
    compute_reciprocal,
    decompose_covariance,
    find_loading_columns,
    get_diagonal,
)
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE, ROUNDING_TOLERANCE

# An upper bound on the rounding error of a correlation. Whitening magnifies it.
_CORRELATION_ERROR = 10 * ROUNDING_TOLERANCE


def pool_small_classes(moments: ClassMoments) -> tuple[FloatArray, FloatArray]:
    """Return the class covariances, and the fraction of each that is the pooled covariance.

    With `dof` degrees of freedom in `rank` dimensions, a class's new cases have on average
    `dof / (dof - rank - 1)` times their true squared distance, so a small class would lose them.
    The pooled covariance makes up the `2 * (rank + 1)` degrees at which that factor is 2.
    """
    covariances, dof = moments.compute_covariances(), moments.sizes.case_counts - 1
    is_present = moments.sizes.totals > 0
    if not (is_present & (dof < 2 * (covariances.shape[-1] + 1))).any():
        return covariances, np.zeros_like(dof)
    pooled = moments.compute_pooled_covariance()
    rank = decompose_covariance(pooled).rank[:, None]
    # Rounding removes the error of fractional weights, so that a class at the limit is left as is.
    fractions = (1 - dof / (2 * (rank + 1))).round(12).clip(0) * is_present * (rank > 0)
    covariances *= 1 - fractions[..., None, None]
    covariances += fractions[..., None, None] * pooled[:, None]
    return covariances, fractions


def fill_constant_columns(
    covariances: FloatArray, moments: ClassMoments, X: FloatArray, y: IntArray, weights: FloatArray
) -> BoolArray:
    """Give a variance to each column that is constant in a class but not overall, and return those.

    If a fraction f of the cases in the classes where it varies have the same value, the value is
    1 / f times as likely in this class. An SD of f times theirs gives its density about that ratio.
    """
    variances = get_diagonal(covariances)
    is_constant = variances == 0
    if not is_constant.any():
        return is_constant
    totals, dof = moments.sizes.totals, moments.sizes.dof
    varying_dof = dof[..., None] * ~is_constant
    other_variances = (variances * varying_dof).sum(axis=1)
    other_variances *= compute_reciprocal(varying_dof.sum(axis=1))
    # A class of n cases cannot show that f is below 1 / n.
    min_fractions = 1 - dof * compute_reciprocal(totals)
    for c, j in np.argwhere((is_constant & (other_variances[:, None] > 0)).any(axis=0)):
        replicates = np.flatnonzero(is_constant[:, c, j])
        values = moments.means[replicates, c, j, None]
        other_weights = weights[replicates] * ~is_constant[replicates, :, j][:, y]
        is_equal = np.abs(X[:, j] - values) <= 2 * ROUNDING_TOLERANCE * np.abs(values)
        fractions = (other_weights * is_equal).sum(axis=1)
        fractions *= compute_reciprocal(other_weights.sum(axis=1))
        fractions = np.maximum(fractions, min_fractions[replicates, c])
        variances[replicates, c, j] = fractions**2 * other_variances[replicates, j]
    variances += compute_separating_variances(other_variances, moments.means, totals)[:, None]
    return is_constant & (variances > 0)


def whiten_classes(
    covariances: FloatArray, totals: FloatArray
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Return each class's whitening matrix, log-determinant, and columns collinear in it alone."""
    own = decompose_covariance(covariances)
    whitening, log_determinants = own.compute_whitening(), own.compute_log_determinant()
    is_collinear = np.zeros(covariances.shape[:-1], dtype=bool)
    is_singular = own.is_null.any(axis=(1, 2))
    if is_singular.any():
        whitening[is_singular], log_determinants[is_singular], is_collinear[is_singular] = (
            _whiten_relative_to_pooled(covariances[is_singular], totals[is_singular])
        )
    return whitening, log_determinants, is_collinear


def _whiten_relative_to_pooled(
    covariances: FloatArray, totals: FloatArray
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """As `whiten_classes`, giving a class the pooled variance in its own null directions."""
    proportions = totals * compute_reciprocal(totals.sum(axis=1, keepdims=True))
    pooled = Spectrum.from_covariance(np.einsum("kc,kcij->kij", proportions, covariances))
    pooled_whitening = pooled.compute_whitening()[:, None]
    projection = pooled_whitening * ~pooled.is_null[:, None, :, None]
    variances, axes = np.linalg.eigh(projection @ covariances @ projection.swapaxes(-1, -2))
    smallest = pooled.eigenvalues.min(axis=1, where=~pooled.is_null, initial=1.0)
    is_null = variances <= COLLINEARITY_TOLERANCE + _CORRELATION_ERROR / smallest[:, None, None]
    variances[is_null] = 1.0
    whitening = axes.swapaxes(-1, -2) / np.sqrt(variances)[..., None] @ pooled_whitening
    # The projection removes the directions that are null in every class.
    null_directions = (axes.swapaxes(-1, -2) * is_null[..., None]) @ projection
    null_directions *= compute_reciprocal(pooled.inverse_sd)[:, None, None, :]
    return whitening, np.log(variances).sum(axis=-1), find_loading_columns(null_directions)
