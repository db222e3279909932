"""What the Gaussian classifiers share: class sizes, class moments and priors.

`y[case]` holds class indices, and of two classes the negative is first. Priors have that order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray, Int8Array, IntArray
from separatrix.exceptions import InputError
from separatrix.methods.batch import as_contiguous_float64, build_class_status
from separatrix.option_names import format_option
from separatrix.solvers.gaussian.moments import compute_class_moments
from separatrix.solvers.gaussian.spectrum import compute_reciprocal, get_diagonal
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# "equal", "proportional", or a positive number for each class. Callers validate it.
Priors = str | Sequence[float] | FloatArray

# The limit on the total size of one batch's covariance matrices.
MAX_COVARIANCE_CELLS = 25_000_000
# The variance given to a column that is constant in every class, relative to its squared range.
_SEPARATING_VARIANCE = 1e-14


@dataclass(frozen=True)
class ClassSizes:
    """`totals[replicate, class]` of the weights, and the `unit_weights` that count as one case.

    The unit is 1, or the class's mean weight if that is smaller, so weights may sum to 1.
    """

    totals: FloatArray
    unit_weights: FloatArray

    @classmethod
    def from_weights(cls, y: IntArray, weights: FloatArray) -> Self:
        class_count = max(2, y.max() + 1)
        if len(weights) == 1:
            totals = np.bincount(y, weights[0], class_count)[None].astype(np.float64)
            row_counts = np.bincount(y, weights[0] > 0, class_count)
        else:
            indicators = (y == np.arange(class_count)[:, None]).astype(np.float64).T
            totals, row_counts = weights @ indicators, (weights > 0) @ indicators
        return cls(totals, np.minimum(1.0, totals / np.maximum(1.0, row_counts)))

    @cached_property
    def dof(self) -> FloatArray:
        """The degrees of freedom of each class's scatter matrix, in units of weight."""
        return self.totals - self.unit_weights

    @cached_property
    def case_counts(self) -> FloatArray:
        return self.totals * compute_reciprocal(self.unit_weights)

    @property
    def status(self) -> Int8Array:
        has_two_classes = np.count_nonzero(self.totals, axis=1) > 1
        return build_class_status(has_two_classes)


@dataclass(frozen=True)
class ClassMoments:
    """`means[replicate, class, column]`, and the `scatter` matrices of products about them."""

    sizes: ClassSizes
    means: FloatArray
    scatter: FloatArray

    @classmethod
    def from_data(cls, X: FloatArray, y: IntArray, weights: FloatArray) -> Self:
        sizes = ClassSizes.from_weights(y, weights)
        _check_covariance_size(sizes.totals.size, X.shape[1])
        means, scatter = compute_class_moments(
            as_contiguous_float64(X), y, as_contiguous_float64(weights), sizes.totals.shape[1]
        )
        sums_of_squares = get_diagonal(scatter)
        check_overflow(sums_of_squares)
        rounding_errors = ROUNDING_TOLERANCE * np.abs(means) * np.sqrt(sizes.totals)[..., None]
        is_varying = np.sqrt(sums_of_squares) > rounding_errors
        if not is_varying.all():
            scatter *= is_varying[..., :, None] & is_varying[..., None, :]
        return cls(sizes, means, scatter)

    def compute_covariances(self) -> FloatArray:
        """Return each class's covariance, with divisor n - 1; zero for a class of one case."""
        return self.scatter * compute_reciprocal(self.sizes.dof)[..., None, None]

    def compute_pooled_covariance(self) -> FloatArray:
        """Return `[replicate, column, column]`, with divisor n - class_count."""
        inverse_dof = compute_reciprocal(self.sizes.dof.sum(axis=1))
        return self.scatter.sum(axis=1) * inverse_dof[:, None, None]

    def compute_total_scatter(self) -> tuple[FloatArray, FloatArray]:
        """Return each class mean's deviation from the grand mean, and the scatter about that."""
        totals, within = self.sizes.totals, self.scatter.sum(axis=1)
        variances = get_diagonal(within)
        is_varying = variances + compute_separating_variances(variances, self.means, totals) > 0
        deviations = (self.means - self.means[:, :1]) * is_varying[:, None]
        proportions = totals * compute_reciprocal(totals.sum(axis=1, keepdims=True))
        deviations -= proportions[:, None] @ deviations
        return deviations, within + deviations.swapaxes(1, 2) @ (totals[..., None] * deviations)

    def select_columns(self, columns: IntArray) -> Self:
        scatter = self.scatter.take(columns, axis=2).take(columns, axis=3)
        return type(self)(self.sizes, self.means.take(columns, axis=2), scatter)


def _check_covariance_size(matrix_count: int, column_count: int) -> None:
    if matrix_count * column_count**2 > MAX_COVARIANCE_CELLS:
        max_columns = int((MAX_COVARIANCE_CELLS / matrix_count) ** 0.5)
        raise InputError(
            f"{column_count:,} columns are too many for a method that stores each class's "
            f"covariance matrix: the limit here is {max_columns:,}. Use fewer columns or a linear "
            "method."
        )


def validate_fraction(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{format_option(name)} must be a number from 0 to 1, got {value!r}.")


def convert_signs_to_indices(signs: FloatArray) -> IntArray:
    return (signs > 0).astype(np.int64)


def check_overflow(sums_of_squares: FloatArray) -> None:
    if not np.isfinite(sums_of_squares).all():
        column_number = np.nonzero(~np.isfinite(sums_of_squares))[-1][0] + 1
        raise InputError(
            f"Column {column_number} has values too large to square. Use a larger unit."
        )


def compute_separating_variances(
    variances: FloatArray, means: FloatArray, totals: FloatArray
) -> FloatArray:
    """Return `[replicate, column]`: a tiny variance where `variances` is 0 but `means` differ."""
    if variances.all():
        return np.zeros_like(variances)
    reference_means = np.take_along_axis(means, totals.argmax(axis=1)[:, None, None], axis=1)
    ranges = np.ptp(np.where(totals[..., None] > 0, means, reference_means), axis=1)
    is_separating = (variances == 0) & (ranges > ROUNDING_TOLERANCE * np.abs(reference_means[:, 0]))
    return np.where(is_separating, _SEPARATING_VARIANCE * ranges**2, 0.0)


def compute_log_priors(totals: FloatArray, priors: Priors) -> FloatArray:
    """Return `[replicate, class]`: log(prior / largest prior); -inf for an empty class."""
    if isinstance(priors, str):
        ratios = np.sign(totals) if priors == "equal" else totals
    else:
        ratios = (totals > 0) * np.asarray(priors, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(ratios / ratios.max(axis=1, keepdims=True))
