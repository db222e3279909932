"""Multinomial logistic regression, by maximum likelihood or with a ridge penalty.

With the summed log loss L and one row of standardized slopes B per class, it minimizes
L + strength * sum(B ** 2) / 2. Maximum likelihood uses a strength so small that it only keeps the
estimate finite under separation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.criteria import compute_class_totals
from separatrix.exceptions import InputError
from separatrix.limits import MAX_MULTINOMIAL_PARAMETERS
from separatrix.methods.batch import FitStatus
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.penalized import validate_parameters
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.multinomial.newton import MIN_STRENGTH, MultinomialSolver
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# Without separation, `compute_penalty_share` is of the order of `MIN_STRENGTH`.
_SEPARATION_SHARE = 1e-4
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, kw_only=True)
class MultinomialBatch(LinearMulticlassBatch):
    """`strength[replicate]` is the ridge's; `is_separated` says that an estimate is infinite."""

    strength: FloatArray
    is_separated: BoolArray

    def format_notes(self, classes: Sequence[Any], terms: Sequence[str]) -> tuple[str, ...]:
        if not self.is_separated[0]:
            return ()
        return (
            "Some classes separate, so the maximum-likelihood coefficients are infinite. This is a "
            "finite rule with nearly the same likelihood, and its risks are too extreme for new "
            "cases; the method ridge avoids that.",
        )


def fit_multinomial(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    firth: bool = False,
    context: ExecutionContext | None = None,
) -> MultinomialBatch:
    """Fit by maximum likelihood."""
    assert not firth, "Firth's method is fitted one class against the rest"
    return _fit_replicates(X, y, weights, None, context)


def fit_multinomial_ridge(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    penalty: str = "ridge",
    strength: float | str = "auto",
    forced_columns: tuple[int, ...] = (),
    context: ExecutionContext | None = None,
) -> MultinomialBatch:
    """With "auto", each replicate's strength maximizes the Laplace approximation to the evidence.

    A ridge keeps every column, so `forced_columns` need nothing.
    """
    validate_parameters(penalty, strength)
    return _fit_replicates(X, y, weights, strength, context)


def _fit_replicates(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    strength: float | str | None,
    context: ExecutionContext | None,
) -> MultinomialBatch:
    """`weights[0]` sets the scales, and its solution is where the other replicates start."""
    context, class_count = context or ExecutionContext(), int(y.max()) + 1
    is_present = compute_class_totals(y, weights, class_count) > 0
    Z, center, basis = _build_design(X, weights)
    if class_count * len(Z) > MAX_MULTINOMIAL_PARAMETERS:
        raise InputError(
            f"A multinomial model of {class_count} classes and {X.shape[1]:,} columns has over "
            f"{MAX_MULTINOMIAL_PARAMETERS:,} parameters. "
            "Use fewer columns, or lasso, additive or fisher."
        )
    status = np.where(is_present.sum(axis=1) > 1, FitStatus.FITTED, FitStatus.ONE_CLASS)
    parameters = np.full((len(weights), class_count, len(Z)), np.nan)
    strengths, is_separated = np.full(len(weights), np.nan), np.zeros(len(weights), dtype=bool)
    start, start_strength = np.zeros(parameters.shape[1:]), 1.0
    for index in np.flatnonzero(status == FitStatus.FITTED):
        rows, classes = np.flatnonzero(weights[index]), is_present[index]
        present_y = (classes.cumsum() - 1)[y[rows]]
        solver = MultinomialSolver(
            Z.take(rows, axis=1), present_y, weights[index, rows], start[classes], context
        )
        if index == 0:
            solver.warm_start_from_subsample()
        if strength == "auto":
            strengths[index] = solver.select_strength(start_strength)
        else:
            strengths[index] = strength or MIN_STRENGTH * solver.total_weight
        solver.minimize_objective(strengths[index])
        if strength is None and index == 0:
            is_separated[0] = solver.compute_penalty_share(strengths[0]) > _SEPARATION_SHARE
        parameters[index], parameters[index, classes] = 0.0, solver.parameters
        if index == 0:
            start, start_strength = parameters[0], strengths[0]

    coef = parameters[..., 1:] @ basis.T
    intercept = parameters[..., 0] - coef @ center
    intercept[~is_present & (status == FitStatus.FITTED)[:, None]] = -np.inf
    return MultinomialBatch(
        status=status.astype(np.int8),
        coef=coef,
        intercept=intercept,
        strength=strengths,
        is_separated=is_separated,
    )


def _build_design(X: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return `Z[term, case]`, the transpose of `[1, (X - center) @ basis]`, `center` and `basis`.

    The basis rotates the standardized columns and drops their null space, which leaves the penalty
    unchanged and gives wide or collinear data a design of full rank.
    """
    is_used = weights.any(axis=0)
    shares = weights[0] / (weights[0].sum() or 1)
    origin = X[shares.argmax()]
    center = origin + shares @ (X - origin)
    deviations = X - center
    magnitudes = np.abs(deviations[is_used]).max(axis=0, initial=0)
    magnitudes[magnitudes == 0] = 1
    scales = magnitudes * np.sqrt(shares @ np.square(deviations / magnitudes))
    scales[scales == 0] = np.inf
    standardized = deviations / scales
    axes = _find_row_space(standardized[is_used])
    return np.vstack([np.ones(len(X)), axes.T @ standardized.T]), center, axes / scales[:, None]


def _find_row_space(matrix: FloatArray) -> FloatArray:
    """Return an orthonormal basis of the span of the rows, as columns."""
    if len(matrix) > matrix.shape[1]:
        # Cross-products are far cheaper than QR, and suffice unless the columns are collinear.
        eigenvalues, eigenvectors = np.linalg.eigh(matrix.T @ matrix)
        if (eigenvalues > COLLINEARITY_TOLERANCE * eigenvalues[-1]).all():
            return eigenvectors
    _, values, axes = np.linalg.svd(np.linalg.qr(matrix, mode="r"), full_matrices=False)
    return axes[values > _RANK_TOLERANCE * values.max(initial=0)].T
