"""Conversion between the user's units and the coordinates of the convex solvers."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.methods.batch import (
    FitStatus,
    LinearBatch,
    as_contiguous_float64,
    compute_class_status,
)
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.conditioning.rank import find_independent_columns
from separatrix.solvers.conditioning.scaling import compute_robust_scaling
from separatrix.solvers.convex.design import Design
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE

# The centers and scales affect only rounding error, so a sample of this size determines them.
_SAMPLE_SIZE = 64
# Centering destroys the values that are this many times smaller than their column's others.
_MAX_MAGNITUDE_RATIO = 1e12


def build_scaled_design(X: FloatArray, signs: FloatArray, weights: FloatArray) -> Design:
    """Return the design with all columns, robustly centered and scaled."""
    X, is_present = as_contiguous_float64(X), weights > 0
    rows = np.flatnonzero(is_present.any(axis=0))
    sample = X[rows[:: _select_stride(len(rows), _SAMPLE_SIZE)]]
    centers, scales = compute_robust_scaling(X if len(rows) == len(X) else X[rows], sample)
    is_kept = np.ones((len(weights), X.shape[1]), dtype=bool)
    buffer = np.empty(X.size + len(X))
    return Design(X, as_contiguous_float64(signs), centers, scales, is_present, is_kept, buffer)


def build_full_rank_design(X: FloatArray, signs: FloatArray, weights: FloatArray) -> Design:
    return drop_dependent_columns(build_scaled_design(X, signs, weights))


def drop_dependent_columns(design: Design) -> Design:
    """Return the design without each column that the constant and earlier columns reproduce."""
    X, centers, scales = design.X, design.centers, design.scales
    sample_size = _SAMPLE_SIZE + 4 * X.shape[1]
    if len(X) >= 4 * sample_size:
        # Columns that are independent on some of the cases are independent on all.
        stride = _select_stride(len(X), sample_size)
        sample, is_present = X[::stride].copy(), design.is_present[:, ::stride].copy()
        if find_independent_columns(sample, centers, scales, is_present).all():
            return design
    return design._replace(is_kept=find_independent_columns(X, centers, scales, design.is_present))


def subsample_design(design: Design, case_count: int) -> Design:
    """Return the design with only about `case_count` evenly spaced cases present."""
    is_present = np.zeros_like(design.is_present)
    stride = _select_stride(is_present.shape[1], case_count)
    is_present[:, ::stride] = design.is_present[:, ::stride]
    return design._replace(is_present=is_present)


def _select_stride(row_count: int, sample_size: int) -> int:
    # The stride is odd because many files alternate between the classes.
    return row_count // sample_size | 1


def needs_exact_separation_test(X: FloatArray) -> bool:
    """Return whether to test for complete separation before running a convex solver.

    Wide data are usually separable. In a column that spans many orders of magnitude, such as
    p-values, the classes may be separated by differences that only the exact search resolves.
    """
    if X.shape[1] >= len(X):
        return True
    magnitudes = np.abs(X[:: _select_stride(len(X), _SAMPLE_SIZE)])
    smallest = magnitudes.min(axis=0, where=magnitudes > 0, initial=np.inf)
    return bool((magnitudes.max(axis=0) / _MAX_MAGNITUDE_RATIO > smallest).any())


def convert_to_user_units(design: Design, solutions: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients and the intercepts of `solutions[replicate, term]`."""
    coef = solutions[:, 1:] / design.scales
    intercept = solutions[:, 0] - (coef * design.centers).sum(axis=1)
    # Rounding error in a zero intercept would move a case at the origin off the hyperplane.
    intercept[np.abs(intercept) < BOUNDARY_TOLERANCE] = 0.0
    return coef, intercept


class LinearBatchBuilder:
    """Collects a batch of linear classifiers from solvers that each handle some replicates."""

    def __init__(self, X: FloatArray, signs: FloatArray, weights: FloatArray) -> None:
        self.X, self.signs, self.weights = X, signs, weights
        self.status = compute_class_status(signs, weights)
        self.status[self.status == FitStatus.FITTED.value] = FitStatus.FAILED.value
        self.coef = np.full((len(weights), X.shape[1]), np.nan)
        self.intercept = np.full(len(weights), np.nan)

    @property
    def pending(self) -> IntArray:
        """The indices of the replicates that have both classes but no solution yet."""
        return np.flatnonzero(self.status == FitStatus.FAILED.value)

    def store(self, replicates: IntArray, coef: FloatArray, intercept: FloatArray) -> IntArray:
        """Store the finite solutions for `replicates`, and return the replicates that had one."""
        is_finite = np.isfinite(coef.sum(axis=1) + intercept)
        replicates = replicates[is_finite]
        self.coef[replicates], self.intercept[replicates] = coef[is_finite], intercept[is_finite]
        self.status[replicates] = FitStatus.FITTED.value
        return replicates

    def store_max_margin(
        self, replicates: IntArray, context: ExecutionContext | None, margin: float = 1.0
    ) -> IntArray:
        """Store the maximum standardized margin solution of the separable `replicates`."""
        if not replicates.size:
            return replicates
        # Importing the exact search takes time that overlapping classes need not spend.
        from separatrix.methods.hard_margin import fit_hard_margin

        batch = fit_hard_margin(
            self.X, self.signs, self.weights[replicates], standardize=True, context=context
        )
        return self.store(replicates, margin * batch.coef, margin * batch.intercept)

    def build(self) -> LinearBatch:
        return LinearBatch(status=self.status, coef=self.coef, intercept=self.intercept)
