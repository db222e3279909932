"""Newton's method on the logistic loss `sum(weights * log(1 + exp(-margins)))`.

Convergence proves that the classes overlap: the residuals are then positive multipliers under which
the columns of Z sum to zero, so by Stiemke's theorem no hyperplane separates any case.
"""

from math import exp, inf
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, Int8Array
from separatrix.solvers.convex.design import (
    Design,
    gather_replicate,
    gather_solution,
    scatter_solution,
)
from separatrix.solvers.jit import allocating_step, kernel, step
from separatrix.solvers.linalg import (
    add_scaled,
    combine_rows,
    compute_weighted_gram,
    dot,
    factor_cholesky,
    fill_vector,
    orthogonalize_column,
    solve_lower,
    solve_lower_transposed,
    sum_vector,
)
from separatrix.solvers.views import as_view

# How an iteration ended. CONVERGED lacks the proof of overlap, because of ill-conditioning.
OVERLAP_PROVEN, CONVERGED, SEPARATED, NOT_CONVERGED = 0, 1, 2, 3

# A Cholesky pivot below this fraction of its diagonal entry has lost too many digits.
PIVOT_TOLERANCE = 1e-9

# Thresholds on `compute_step_size`. The error after a Newton step is about its size squared.
FINAL_STEP_SIZE = 1e-7
# A step below this size that does not halve the previous one is rounding error.
_NOISE_STEP_SIZE = 1e-4
# With this many cells in Z, the factor is most of the work, so it is reused after small steps.
_MIN_CELLS_TO_REUSE_FACTOR, _REUSE_STEP_SIZE = 100_000, 0.01
# Only a step above this size is subject to `StoppingCriteria.min_decrement`.
_DRIFT_STEP_SIZE = 0.02
# A step below this size always decreases the loss.
SAFE_STEP_SIZE = 0.7
# A longer step is halved while the slope at its end exceeds this fraction of the initial descent.
MAX_OVERSHOOT = 0.1
# In a step size, a change of a margin m is divided by 1 + this * |m|.
MARGIN_DISCOUNT = 0.125


class StoppingCriteria(NamedTuple):
    """A long step with a Newton decrement below `min_decrement` per unit weight has converged."""

    max_steps: int
    min_decrement: float = 0.0


class LogisticWorkspace(NamedTuple):
    """One replicate's problem, and its quantities at the current solution.

    `residuals` and `curvatures` are each case's weighted probability of the other class and its
    weighted variance. `factor` is the lower triangular factor of the information matrix.
    """

    Z: FloatArray
    weights: FloatArray
    margins: FloatArray
    residuals: FloatArray
    curvatures: FloatArray
    margin_changes: FloatArray
    basis: FloatArray
    factor: FloatArray


@allocating_step
def create_workspace(Z: FloatArray, all_weights: FloatArray, rows: np.ndarray) -> LogisticWorkspace:
    term_count, case_count = Z.shape
    by_case = np.empty((5, case_count))
    for i in range(case_count):
        by_case[0, i] = all_weights[rows[i]]
    basis, factor = np.empty((term_count, case_count)), np.empty((term_count, term_count))
    return LogisticWorkspace(
        Z, by_case[0], by_case[1], by_case[2], by_case[3], by_case[4], basis, factor
    )


@step
def update_derivatives(workspace: LogisticWorkspace) -> None:
    """Compute `residuals` and `curvatures` from `margins`."""
    margins, weights, residuals = workspace.margins, workspace.weights, workspace.residuals
    # The exponentials have their own loop, so that the second one vectorizes.
    for i in range(len(margins)):
        residuals[i] = exp(-abs(margins[i]))
    for i in range(len(margins)):
        larger_probability = 1.0 / (1.0 + residuals[i])
        smaller_probability = residuals[i] * larger_probability
        residuals[i] = weights[i] * (
            smaller_probability if margins[i] > 0.0 else larger_probability
        )
        workspace.curvatures[i] = weights[i] * smaller_probability * larger_probability


@step
def factor_information(workspace: LogisticWorkspace) -> bool:
    """Compute `factor`, and return whether the information matrix is well conditioned."""
    Z, curvatures, factor = workspace.Z, workspace.curvatures, workspace.factor
    compute_weighted_gram(Z, curvatures, factor)
    if factor_cholesky(factor, PIVOT_TOLERANCE, 0.0) == len(Z):
        return True
    for j in range(len(Z)):
        orthogonalize_column(Z[j], curvatures, workspace.basis, j, factor)
    return False


@step
def compute_step_size(margin_changes: FloatArray, margins: FloatArray) -> float:
    """Return the largest change of a margin, discounted for margins too large to matter."""
    largest = 0.0
    for i in range(len(margin_changes)):
        size = abs(margin_changes[i]) / (1.0 + MARGIN_DISCOUNT * abs(margins[i]))
        largest = size if size > largest else largest
    return largest if abs(dot(margin_changes, margin_changes)) < inf else inf


@step
def _are_all_positive(margins: FloatArray) -> bool:
    error_count = 0
    for i in range(len(margins)):
        error_count += margins[i] <= 0.0
    return error_count == 0


@step
def _search_step_length(workspace: LogisticWorkspace, step_size: float, decrement: float) -> float:
    """Apply the longest acceptable fraction of `margin_changes`, and return that fraction.

    The test uses slopes, which need no logarithms, unlike the loss.
    """
    length, changes = 1.0, workspace.margin_changes
    add_scaled(workspace.margins, length, changes)
    update_derivatives(workspace)
    while (
        length * step_size > SAFE_STEP_SIZE
        and dot(workspace.residuals, changes) < -MAX_OVERSHOOT * decrement
    ):
        length *= 0.5
        add_scaled(workspace.margins, -length, changes)
        update_derivatives(workspace)
    return length


@step
def _run_newton(
    workspace: LogisticWorkspace,
    solution: FloatArray,
    direction: FloatArray,
    criteria: StoppingCriteria,
) -> int:
    """Improve `solution` and return how the iteration ended. `direction` is scratch space."""
    workspace, solution, direction = as_view(workspace), as_view(solution), as_view(direction)
    Z, margins = workspace.Z, workspace.margins
    cell_count = len(Z) * len(margins)
    combine_rows(Z, solution, margins)
    update_derivatives(workspace)
    min_decrement = criteria.min_decrement * sum_vector(workspace.weights)
    previous_size, is_well_conditioned = inf, False
    for _ in range(criteria.max_steps):
        if _are_all_positive(margins):
            return SEPARATED
        if previous_size > _REUSE_STEP_SIZE or cell_count < _MIN_CELLS_TO_REUSE_FACTOR:
            is_well_conditioned = factor_information(workspace)
        for j in range(len(solution)):
            direction[j] = dot(Z[j], workspace.residuals)
        solve_lower(workspace.factor, direction)
        decrement = dot(direction, direction)
        solve_lower_transposed(workspace.factor, direction)
        combine_rows(Z, direction, workspace.margin_changes)
        size = compute_step_size(workspace.margin_changes, margins)
        if size == inf:
            break
        if size <= FINAL_STEP_SIZE or 0.5 * previous_size <= size <= _NOISE_STEP_SIZE:
            add_scaled(solution, 1.0, direction)
            return OVERLAP_PROVEN if is_well_conditioned else CONVERGED
        if size > _DRIFT_STEP_SIZE and decrement < min_decrement:
            return CONVERGED
        length = _search_step_length(workspace, size, decrement)
        add_scaled(solution, length, direction)
        if length < 1.0:
            # Undoing a huge step leaves its rounding error in the margins.
            combine_rows(Z, solution, margins)
            update_derivatives(workspace)
        previous_size = size
    return NOT_CONVERGED


@kernel
def maximize_likelihood(
    design: Design,
    weights: FloatArray,
    criteria: StoppingCriteria,
    solutions: FloatArray,
    outcomes: Int8Array,
    start: int,
    stop: int,
) -> None:
    """Fill `solutions[start:stop]` and `outcomes[start:stop]`.

    Replicate 0 starts from `solutions[0]`, and if it proves overlap it warm-starts the others.
    """
    for index in range(start, stop):
        Z, rows, columns = gather_replicate(design, index)
        workspace = create_workspace(Z, weights[index], rows)
        solution, direction = np.empty(len(Z)), np.empty(len(Z))
        fill_vector(solution, 0.0)
        if index == 0 or outcomes[0] == OVERLAP_PROVEN:
            gather_solution(solutions[0], columns, solution)
        outcomes[index] = _run_newton(workspace, solution, direction, criteria)
        scatter_solution(Z, solution, columns, solutions[index])
