"""Canonical discriminant functions: the directions that best separate the class means."""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.gaussian.spectrum import compute_reciprocal

# An eigenvalue below this fraction of the largest is rounding error.
_EIGENVALUE_TOLERANCE = 1e-14


@dataclass(frozen=True)
class CanonicalFunctions:
    """The scores `(X - center) @ coef`, which are uncorrelated with variance 1 within classes.

    `between_variances[function]` is the variance of the `centroids[class, function]`, weighted by
    the class sizes; it decreases. The last class's centroids are not negative.
    """

    center: FloatArray
    coef: FloatArray
    centroids: FloatArray
    between_variances: FloatArray

    def compute_scores(self, X: FloatArray) -> FloatArray:
        return (X - self.center) @ self.coef


def compute_canonical_functions(
    class_coef: FloatArray, means: FloatArray, totals: FloatArray
) -> CanonicalFunctions:
    """Derive them from Fisher's `class_coef[class, column]`, known up to a common vector.

    Those are the inverse pooled covariance times the `means`, so only a class-by-class matrix needs
    decomposing. A function in which the means do not differ has zero coefficients.
    """
    proportions = totals / totals.sum()
    center = proportions @ means
    root_proportions = np.sqrt(proportions)[:, None]
    weighted_coef = (class_coef - proportions @ class_coef) * root_proportions
    eigenvalues, eigenvectors = np.linalg.eigh(
        weighted_coef @ ((means - center) * root_proportions).T
    )
    function_count = min(len(means) - 1, means.shape[1])
    eigenvalues, eigenvectors = eigenvalues[::-1][:function_count], eigenvectors[:, ::-1]
    eigenvalues = np.where(eigenvalues > _EIGENVALUE_TOLERANCE * eigenvalues[0], eigenvalues, 0.0)
    coef = weighted_coef.T @ eigenvectors[:, :function_count]
    coef *= compute_reciprocal(np.sqrt(eigenvalues))
    coef *= np.where((means[-1] - center) @ coef < 0, -1, 1)
    return CanonicalFunctions(center, coef, (means - center) @ coef, eigenvalues)
