"""Logistic regression with many columns, by truncated Newton steps on BLAS.

Forming the information matrix costs as much as dozens of products with it. So conjugate gradients
solve for each step, preconditioned at first by the diagonal. The matrix is factored only near the
solution or when they are slow, in single precision if its conditioning allows. Gradients and
margins are in double precision, so the solution has full accuracy.
"""

from math import inf

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.special import expit

from separatrix.arrays import FloatArray
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.convex.logistic import (
    FINAL_STEP_SIZE,
    MARGIN_DISCOUNT,
    MAX_OVERSHOOT,
    NOT_CONVERGED,
    OVERLAP_PROVEN,
    PIVOT_TOLERANCE,
    SAFE_STEP_SIZE,
    SEPARATED,
)
from separatrix.solvers.jit import kernel, vector_step
from separatrix.solvers.linalg import add_scaled, dot

# A relative pivot above this is far above single-precision rounding error, and shows full rank.
_SINGLE_PRECISION_PIVOT_TOLERANCE = 1e-3
# After a step this small the curvatures change little, so one factor serves all later steps.
_FACTOR_STEP_SIZE = 1.5
# Conjugate gradients stop at these relative residuals, without a factor and with one.
_COARSE_TOLERANCE, _FINE_TOLERANCE = 0.5, 0.01
# They may take about as long as a new factor would: this many iterations, plus one per 32 terms.
_MIN_ITERATIONS, _TERMS_PER_ITERATION = 6, 32


@vector_step
def _add_four_cases(
    cases: np.ndarray, curvatures: np.ndarray, vector: np.ndarray, product: np.ndarray
) -> None:
    case0, case1, case2, case3 = cases[0], cases[1], cases[2], cases[3]
    # The sums must have the arrays' precision, or the loop would convert every value.
    sum0 = sum1 = sum2 = sum3 = vector.dtype.type(0)
    for j in range(len(vector)):
        sum0 += case0[j] * vector[j]
        sum1 += case1[j] * vector[j]
        sum2 += case2[j] * vector[j]
        sum3 += case3[j] * vector[j]
    sum0, sum1 = sum0 * curvatures[0], sum1 * curvatures[1]
    sum2, sum3 = sum2 * curvatures[2], sum3 * curvatures[3]
    for j in range(len(product)):
        product[j] += sum0 * case0[j] + sum1 * case1[j] + sum2 * case2[j] + sum3 * case3[j]


@kernel
def _add_information_product(
    cases: np.ndarray, curvatures: np.ndarray, vector: np.ndarray, product: np.ndarray
) -> None:
    """Add `cases.T @ (curvatures * (cases @ vector))`, reading `cases` from memory only once."""
    unrolled_count = len(cases) // 4 * 4
    for i in range(0, unrolled_count, 4):
        _add_four_cases(cases[i:], curvatures[i:], vector, product)
    for i in range(unrolled_count, len(cases)):
        add_scaled(product, curvatures[i] * dot(vector, cases[i]), cases[i])


class _NewtonSystem:
    """Solves `Z @ diag(curvatures) @ Z.T @ step = gradient`, in the precision of `self.Z`."""

    def __init__(self, Z: FloatArray, curvatures: FloatArray) -> None:
        self.Z: np.ndarray = Z.astype(np.float32, order="F")
        self.diagonal = np.einsum("ji,ji->j", self.Z, self.Z) * curvatures.mean()
        self.factor: np.ndarray | None = None
        self.factor_curvatures = curvatures

    def update_factor(self, curvatures: FloatArray) -> bool:
        """Return False if the matrix is too ill-conditioned for the current precision."""
        scaled = self.Z * np.sqrt(curvatures).astype(self.Z.dtype)
        information = scaled @ scaled.T
        factor, info = get_lapack_funcs("potrf", [information])(information.T, lower=True)
        self.factor, self.factor_curvatures = factor, curvatures
        is_single = self.Z.dtype == np.float32
        tolerance = _SINGLE_PRECISION_PIVOT_TOLERANCE if is_single else PIVOT_TOLERANCE
        return info == 0 and (factor.diagonal() ** 2 > tolerance * information.diagonal()).all()

    def apply_preconditioner(self, vector: FloatArray) -> FloatArray:
        if self.factor is None:
            return vector / self.diagonal
        solve_triangle = get_blas_funcs("trsv", [self.factor])
        whitened = solve_triangle(self.factor, vector, lower=True)
        return solve_triangle(self.factor, whitened, lower=True, trans=1).astype(np.float64)

    def solve(self, curvatures: FloatArray, gradient: FloatArray) -> tuple[FloatArray, bool]:
        """Return the approximate step, and whether conjugate gradients converged in time."""
        Z, step, residual = self.Z, np.zeros_like(gradient), gradient.copy()
        case_weights = curvatures.astype(Z.dtype)
        direction = self.apply_preconditioner(residual)
        squared_norm = residual @ direction
        tolerance = _COARSE_TOLERANCE if self.factor is None else _FINE_TOLERANCE
        final_norm = tolerance**2 * squared_norm
        for _ in range(_MIN_ITERATIONS + len(Z) // _TERMS_PER_ITERATION):
            if not squared_norm > final_norm:
                return step, True
            product = np.zeros(len(Z), Z.dtype)
            _add_information_product(Z.T, case_weights, direction.astype(Z.dtype), product)
            if not (curvature := direction @ product) > 0:
                break
            step += squared_norm / curvature * direction
            residual -= squared_norm / curvature * product
            preconditioned = self.apply_preconditioner(residual)
            previous_norm, squared_norm = squared_norm, residual @ preconditioned
            direction = preconditioned + squared_norm / previous_norm * direction
        return step, False

    def is_overlap_proven(self, residuals: FloatArray, gradient: FloatArray) -> bool:
        """Return whether the residuals stay positive when corrected to make the gradient zero.

        An old factor hides the drift of separated cases from the step size, but not from this test.
        """
        if self.factor is None:
            return False
        changes = self.apply_preconditioner(gradient).astype(self.Z.dtype) @ self.Z
        return bool((self.factor_curvatures * np.abs(changes) <= residuals / 2).all())


def maximize_likelihood_truncated(
    Z: FloatArray,
    weights: FloatArray,
    solution: FloatArray,
    max_steps: int,
    context: ExecutionContext,
    has_full_rank: bool,
) -> int | None:
    """Improve `solution`, and return how the iteration ended.

    Unless the caller knows that `Z` `has_full_rank`, a single-precision factorization must show it;
    return None if that fails.
    """
    margins = solution @ Z
    residuals, curvatures = _compute_derivatives(margins, weights)
    system = _NewtonSystem(Z, curvatures)
    for _ in range(max_steps):
        context.check_cancelled()
        if (margins > 0).all():
            return SEPARATED
        gradient = Z @ residuals
        direction, is_solved = system.solve(curvatures, gradient)
        changes = direction @ Z
        size = (np.abs(changes) / (1 + MARGIN_DISCOUNT * np.abs(margins))).max()
        if not size < inf:
            break
        if size <= FINAL_STEP_SIZE and is_solved and system.is_overlap_proven(residuals, gradient):
            solution += direction
            return OVERLAP_PROVEN
        length, min_slope = 1.0, -MAX_OVERSHOOT * (gradient @ direction)
        residuals, curvatures = _compute_derivatives(margins + changes, weights)
        while length * size > SAFE_STEP_SIZE and residuals @ changes < min_slope:
            length /= 2
            residuals, curvatures = _compute_derivatives(margins + length * changes, weights)
        solution += length * direction
        margins += length * changes
        max_size = _FACTOR_STEP_SIZE if system.factor is None else FINAL_STEP_SIZE
        if (size <= max_size or not is_solved) and not system.update_factor(curvatures):
            if not has_full_rank:
                return None
            system.Z = np.asfortranarray(Z)
            if not system.update_factor(curvatures):
                break
    return NOT_CONVERGED


def _compute_derivatives(margins: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    residuals = weights * expit(-margins)
    return residuals, residuals * expit(margins)
