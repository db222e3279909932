"""The fitted quantities from which a `Description` computes its larger tables on demand."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.methods.canonical import CanonicalFunctions
from separatrix.methods.fisher import LinearMulticlassBatch, center_class
from separatrix.methods.gaussian import ClassMoments
from separatrix.solvers.gaussian.spectrum import get_diagonal


@dataclass(frozen=True)
class ColumnMoments:
    """`totals[class]` of the weights, and `means` and `sums_of_squares`, both `[class, column]`."""

    totals: FloatArray
    means: FloatArray
    sums_of_squares: FloatArray

    @property
    def sd(self) -> FloatArray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.sqrt(self.sums_of_squares / (self.totals[:, None] - 1))


def compute_moments(dataset: Dataset) -> tuple[ColumnMoments, ClassMoments | None]:
    """Return each column's moments, and the scatter matrices too if the cases outnumber columns."""
    if dataset.X.shape[1] > dataset.row_count - len(dataset.classes):
        return _compute_column_moments(dataset), None
    moments = ClassMoments.from_data(dataset.X, dataset.y, dataset.weights[None])
    sums_of_squares = get_diagonal(moments.scatter[0])
    return ColumnMoments(moments.sizes.totals[0], moments.means[0], sums_of_squares), moments


def _compute_column_moments(dataset: Dataset) -> ColumnMoments:
    """Compute each column's moments alone, which is feasible for any number of columns."""
    shape = (len(dataset.classes), dataset.X.shape[1])
    moments = ColumnMoments(np.empty(shape[0]), np.empty(shape), np.empty(shape))
    for class_index in range(shape[0]):
        rows = np.flatnonzero(dataset.y == class_index)
        moments.means[class_index], deviations = center_class(dataset.X, rows, dataset.weights)
        with np.errstate(over="ignore"):
            deviations *= deviations
        moments.totals[class_index] = dataset.weights[rows].sum()
        moments.sums_of_squares[class_index] = dataset.weights[rows] @ deviations
    return moments


@dataclass(frozen=True, kw_only=True)
class DiscriminantAnalysis:
    """Fisher's functions on the admitted `columns` of `dataset`, whose cases all have weight.

    `moments` covers all columns, and is None for wide data. `canonical` covers the admitted ones,
    and is None for wide data and if the classes differ in a direction without variance.
    """

    dataset: Dataset
    column_moments: ColumnMoments
    priors: FloatArray
    columns: IntArray
    functions: LinearMulticlassBatch
    moments: ClassMoments | None = None
    canonical: CanonicalFunctions | None = None

    @property
    def eigenvalues(self) -> FloatArray:
        """Each canonical function's ratio of between-class to within-class sums of squares."""
        assert self.canonical is not None
        totals = self.column_moments.totals
        return self.canonical.between_variances * totals.sum() / (totals.sum() - len(totals))

    def expand_to_terms(self, values: FloatArray, intercept: FloatArray | float) -> FloatArray:
        """Return `[term + 1, ...]`: `values` at `columns`, NaN elsewhere, and `intercept` last."""
        expanded = np.full((self.dataset.X.shape[1] + 1, *values.shape[1:]), np.nan)
        expanded[self.columns], expanded[-1] = values, intercept
        return expanded
