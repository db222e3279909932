"""Inverting covariance matrices that may be singular, independently of the columns' units.

Every matrix is first converted to correlations. Leading axes are batch axes. A direction whose
variance among the standardized columns is at most `COLLINEARITY_TOLERANCE` is a null direction.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# From this many columns a Cholesky factorization is much cheaper than an eigendecomposition.
_MIN_COLUMNS_FOR_CHOLESKY = 32
_LOWER_MASK = np.tri(_MIN_COLUMNS_FOR_CHOLESKY)
# A smaller squared loading of a standardized column is rounding error.
_MIN_SQUARED_LOADING = 1e-6


def get_diagonal(matrices: FloatArray) -> FloatArray:
    """Return a writable view of the diagonals."""
    return np.einsum("...jj->...j", matrices)


def compute_reciprocal(values: FloatArray) -> FloatArray:
    """Return 1 / `values`, with zero where `values` is zero."""
    return 1.0 / np.where(values != 0, values, np.inf)


def compute_correlation(covariance: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the correlations and 1 / SD. A constant column is uncorrelated, with 1 / SD zero."""
    inverse_sd = compute_reciprocal(np.sqrt(get_diagonal(covariance)))
    correlation = covariance * inverse_sd[..., :, None] * inverse_sd[..., None, :]
    get_diagonal(correlation)[...] = 1.0
    return correlation, inverse_sd


def find_loading_columns(directions: FloatArray) -> BoolArray:
    """Return `[..., column]`: whether any of `directions[..., direction, column]` involves it."""
    return np.square(directions).sum(axis=-2) > _MIN_SQUARED_LOADING


def _compute_log_variance_product(inverse_sd: FloatArray) -> FloatArray:
    return -2 * np.log(np.where(inverse_sd > 0, inverse_sd, 1.0)).sum(axis=-1)


@dataclass(frozen=True)
class Spectrum:
    """`eigenvalues[..., axis]` and `eigenvectors[..., column, axis]` of a correlation matrix.

    A column whose `inverse_sd` is zero is ignored. If there are fewer axes than columns, the
    remaining directions are null. `shrinkage` is the variance that `shrink` added to each axis.
    """

    inverse_sd: FloatArray
    eigenvalues: FloatArray
    eigenvectors: FloatArray
    shrinkage: FloatArray | None = None

    @classmethod
    def from_covariance(cls, covariance: FloatArray) -> Self:
        correlation, inverse_sd = compute_correlation(covariance)
        return cls(inverse_sd, *np.linalg.eigh(correlation))

    @classmethod
    def from_rows(cls, rows: FloatArray, variances: FloatArray) -> Self:
        """Decompose `rows.T @ rows` through the smaller `rows @ rows.T`. Overwrites `rows`."""
        inverse_sd = compute_reciprocal(np.sqrt(variances))
        rows *= inverse_sd
        eigenvalues, left_vectors = np.linalg.eigh(rows @ rows.T)
        is_kept = eigenvalues > COLLINEARITY_TOLERANCE
        loadings = left_vectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])
        return cls(inverse_sd, eigenvalues[is_kept], (loadings.T @ rows).T)

    @property
    def is_null(self) -> BoolArray:
        return self.eigenvalues <= COLLINEARITY_TOLERANCE

    @property
    def rank(self) -> np.ndarray:
        return np.count_nonzero(self.inverse_sd, axis=-1) - self.is_null.sum(axis=-1)

    @property
    def _floored_eigenvalues(self) -> FloatArray:
        return np.maximum(self.eigenvalues, COLLINEARITY_TOLERANCE)

    def shrink(self, fractions: FloatArray) -> Self:
        """Return the spectrum, for `solve`, of the correlations mixed with the identity matrix."""
        shrinkage = np.asarray(fractions)[..., None]
        eigenvalues = (1 - shrinkage) * self.eigenvalues + shrinkage
        return replace(self, eigenvalues=eigenvalues, shrinkage=shrinkage)

    def find_collinear_columns(self) -> BoolArray:
        """Return `[..., column]`: whether the column has a part in a null direction."""
        return find_loading_columns(self.eigenvectors.swapaxes(-1, -2) * self.is_null[..., None])

    def solve(self, vectors: FloatArray) -> FloatArray:
        """Multiply each of `vectors[..., vector, column]` by the inverse covariance.

        Null directions get the variance `shrinkage`, and at least `COLLINEARITY_TOLERANCE`.
        """
        inverse_sd = self.inverse_sd[..., None, :]
        transposed = self.eigenvectors.swapaxes(-1, -2)
        standardized = vectors * inverse_sd
        coordinates = np.where(self.is_null[..., None, :], 0.0, standardized @ self.eigenvectors)
        null_part = standardized - coordinates @ transposed
        # A null component within one SD is rounding error, not a difference between the classes.
        squared_norms = np.square(standardized).sum(axis=-1, keepdims=True)
        noise = COLLINEARITY_TOLERANCE * np.maximum(1.0, COLLINEARITY_TOLERANCE * squared_norms)
        null_part *= np.square(null_part).sum(axis=-1, keepdims=True) > noise
        range_part = coordinates / self._floored_eigenvalues[..., None, :] @ transposed
        shrinkage = 0.0 if self.shrinkage is None else self.shrinkage[..., None]
        return (range_part + null_part / np.maximum(shrinkage, COLLINEARITY_TOLERANCE)) * inverse_sd

    def compute_whitening(self) -> FloatArray:
        """Return `[..., axis, column]`, which maps deviations to uncorrelated scores of SD 1."""
        axis_sd = np.sqrt(self._floored_eigenvalues)[..., :, None]
        return self.eigenvectors.swapaxes(-1, -2) / axis_sd * self.inverse_sd[..., None, :]

    def compute_log_determinant(self) -> FloatArray:
        """Return the log-determinant of the covariance of the columns that are not ignored."""
        log_product = np.log(self._floored_eigenvalues).sum(axis=-1)
        return log_product + _compute_log_variance_product(self.inverse_sd)


@dataclass(frozen=True)
class InverseCholesky:
    """The inverse Cholesky factor of nonsingular correlations, with the methods of `Spectrum`."""

    inverse_sd: FloatArray
    inverse_factor: FloatArray

    @property
    def is_null(self) -> BoolArray:
        return np.zeros(self.inverse_sd.shape, dtype=bool)

    @property
    def rank(self) -> np.ndarray:
        return np.count_nonzero(self.inverse_sd, axis=-1)

    def solve(self, vectors: FloatArray) -> FloatArray:
        inverse_sd = self.inverse_sd[..., None, :]
        whitened = vectors * inverse_sd @ self.inverse_factor.swapaxes(-1, -2)
        return whitened @ self.inverse_factor * inverse_sd

    def compute_whitening(self) -> FloatArray:
        return self.inverse_factor * self.inverse_sd[..., None, :]

    def compute_log_determinant(self) -> FloatArray:
        log_product = -2 * np.log(get_diagonal(self.inverse_factor)).sum(axis=-1)
        return log_product + _compute_log_variance_product(self.inverse_sd)


Decomposition = Spectrum | InverseCholesky


def decompose_covariance(covariance: FloatArray) -> Decomposition:
    """Return the cheaper decomposition; always a `Spectrum` if any matrix is singular."""
    correlation, inverse_sd = compute_correlation(covariance)
    if covariance.shape[-1] >= _MIN_COLUMNS_FOR_CHOLESKY:
        with suppress(np.linalg.LinAlgError):
            factor = np.asarray(np.linalg.cholesky(correlation), dtype=np.float64)
            invert_lower_triangle(factor)
            # The trace of the inverse is an upper bound on 1 / (smallest eigenvalue).
            inverse_traces = np.einsum("...ij,...ij->...", factor, factor)
            if (inverse_traces < 1 / COLLINEARITY_TOLERANCE).all():
                return InverseCholesky(inverse_sd, factor)
    return Spectrum(inverse_sd, *np.linalg.eigh(correlation))


def invert_lower_triangle(lower: FloatArray) -> None:
    """Invert in place by blocks. `np.linalg.inv` ignores the zeros and is much slower."""
    size = lower.shape[-1]
    if size <= _MIN_COLUMNS_FOR_CHOLESKY:
        np.multiply(np.linalg.inv(lower), _LOWER_MASK[:size, :size], out=lower)
        return
    half = size // 2
    first, second = lower[..., :half, :half], lower[..., half:, half:]
    invert_lower_triangle(first)
    invert_lower_triangle(second)
    lower[..., half:, :half] = -second @ lower[..., half:, :half] @ first
