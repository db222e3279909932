"""A fitted unit space: each case's distance, and the variables that account for it.

As in R's MTSYS, the MT distance of a case is the square root of its squared Mahalanobis distance
divided by the number of columns, so the reference cases' distances are near 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.batch import ClassifierBatch
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.solvers.gaussian.distances import compute_squared_distances
from separatrix.solvers.gaussian.spectrum import decompose_covariance

# A flagged case names its largest residual, and up to two more of at least this many SDs.
_MAX_CONTRIBUTORS, _MIN_NAMED_RESIDUAL = 3, 2.0
# A case exactly at the mean would otherwise make a signal-to-noise ratio infinite.
_MIN_SQUARED_DISTANCE = 1e-12


@dataclass(frozen=True)
class UnitSpace:
    """The reference class's index, mean and whitening matrix, and the limit of the MT distance."""

    reference_index: int
    mean: FloatArray
    whitening: FloatArray
    threshold: float

    @classmethod
    def from_batch(cls, batch: ClassifierBatch) -> Self:
        """Read the first replicate of a batch that `fit_taguchi` returned, or that was loaded."""
        assert isinstance(batch, QuadraticBatch)
        reference = int(batch.whitening[0, 1].any())
        limit = 2 * (batch.intercept[0, reference] - batch.intercept[0, 1 - reference])
        threshold = float(np.sqrt(limit / batch.means.shape[2]))
        return cls(reference, batch.means[0, reference], batch.whitening[0, reference], threshold)

    def compute_distances(self, X: FloatArray) -> FloatArray:
        return np.sqrt(_compute_mean_squares(X, self.mean, self.whitening))

    def compute_residuals(self, X: FloatArray) -> FloatArray:
        """Return `[case, column]`: each value's residual given the case's other values, in SDs.

        Its square is the drop in the squared Mahalanobis distance when that column is omitted.
        """
        gradients = (X - self.mean) @ self.whitening.T @ self.whitening
        return gradients / np.linalg.norm(self.whitening, axis=0)

    def format_contributors(self, X: FloatArray, terms: Sequence[str]) -> list[str]:
        """Return each case's largest residuals, as in `Diagonal (-5.2 SD); Top (+3.1 SD)`."""
        residuals = self.compute_residuals(X)
        columns = np.argsort(-np.abs(residuals), axis=1, kind="stable")[:, :_MAX_CONTRIBUTORS]
        largest = np.take_along_axis(residuals, columns, axis=1)
        return [
            "; ".join(
                f"{terms[column]} ({_format_residual(residual)} SD)"
                for rank, (column, residual) in enumerate(zip(*case, strict=True))
                if rank == 0 or abs(residual) >= _MIN_NAMED_RESIDUAL
            )
            for case in zip(columns.tolist(), largest.tolist(), strict=True)
        ]

    def compute_gains(self, abnormal: FloatArray, weights: FloatArray) -> FloatArray:
        """Return each column's gain in the larger-the-better signal-to-noise ratio, in decibels.

        The gain is the mean ratio over the runs of a two-level orthogonal array that use the
        column, minus the mean over those that omit it. It is NaN for a single column.
        """
        is_used = _build_orthogonal_array(len(self.mean))
        factor = np.linalg.inv(self.whitening)
        covariance, ratios = factor @ factor.T, np.empty(len(is_used))
        for run, columns in enumerate(is_used):
            whitening = decompose_covariance(
                covariance[np.ix_(columns, columns)]
            ).compute_whitening()
            squares = _compute_mean_squares(abnormal[:, columns], self.mean[columns], whitening)
            reciprocals = 1 / np.maximum(squares, _MIN_SQUARED_DISTANCE)
            ratios[run] = -10 * np.log10(np.average(reciprocals, weights=weights))
        with np.errstate(invalid="ignore"):
            used, omitted = (ratios @ mask / mask.sum(axis=0) for mask in (is_used, ~is_used))
        return used - omitted


def _compute_mean_squares(X: FloatArray, mean: FloatArray, whitening: FloatArray) -> FloatArray:
    """Return each case's squared Mahalanobis distance, divided by the number of columns."""
    return compute_squared_distances(X, mean[None, None], whitening[None, None])[0, 0] / len(mean)


def _build_orthogonal_array(column_count: int) -> np.ndarray:
    """Return `[run, column]`: Sylvester's Hadamard matrix, without any run that uses no column."""
    runs = np.arange(2 ** column_count.bit_length())[:, None]
    is_used = np.bitwise_count(runs & np.arange(1, column_count + 1)) % 2 == 0
    return is_used[is_used.any(axis=1)]


def _format_residual(residual: float) -> str:
    return f"{residual:+.1f}" if abs(residual) < 1_000 else f"{residual:+.0e}"
