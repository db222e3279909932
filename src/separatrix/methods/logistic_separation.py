"""Quasi-complete separation, decided by linear programming.

A case is separated if some hyperplane has it strictly on its own side and no case on the wrong
side. The likelihood increases without bound in that direction, so only the other, overlapping,
cases have a finite estimate.

Every separating direction is orthogonal to the overlapping cases. With many columns, the linear
programs are therefore solved in that null space, which usually has few dimensions.
"""

import numpy as np

from separatrix.arrays import BoolArray, FloatArray
from separatrix.methods.convex_design import (
    build_full_rank_design,
    build_scaled_design,
    convert_to_user_units,
    drop_dependent_columns,
)
from separatrix.methods.hinge import TIE_BREAKING_RIDGE, compute_tie_breaking_ridge
from separatrix.methods.logistic_newton import (
    DEFAULT_CRITERIA,
    find_single_signed_terms,
    has_many_columns,
    run_newton,
    select_replicate,
)
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.conditioning.rank import find_null_space
from separatrix.solvers.convex.design import Design, build_signed_matrix
from separatrix.solvers.convex.hinge import HingeProblem, minimize_hinge_loss
from separatrix.solvers.convex.logistic import OVERLAP_PROVEN, SEPARATED

# A hinge loss with this cost acts as a constraint.
_CONSTRAINT_COST = 1e30
# Newton's method raises a separated case's margin by about 1 per step, so it soon passes this.
_CANDIDATE_MARGIN = 8.0
# Coordinates in the null space are rounded to this many decimals, which removes rounding error.
_NULL_SPACE_DECIMALS = 11


def find_separated_cases(
    X: FloatArray, signs: FloatArray, weights: FloatArray, context: ExecutionContext | None = None
) -> BoolArray:
    """Return `[replicate, case]`: whether the case is separated."""
    design, context = build_scaled_design(X, signs, weights), context or ExecutionContext()
    if not has_many_columns(X):
        return _solve_separation_lp(design, weights, context)
    is_separated = np.empty(weights.shape, dtype=bool)
    for index in range(len(weights)):
        replicate, own_weights = select_replicate(design, index), weights[[index]]
        found = _find_separated_cases_in_null_space(replicate, own_weights, context)
        if found is None:
            found = _solve_separation_lp(replicate, own_weights, context)[0]
        is_separated[index] = found
    return is_separated


def fit_separating_direction(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    is_separated: BoolArray,
    context: ExecutionContext | None = None,
) -> tuple[FloatArray, float]:
    """Return the least standardized coefficients, and the intercept, for one weight vector.

    They give each separated case a margin of at least 1, and the other cases a margin of 0.
    """
    design = build_full_rank_design(X, signs, weights[None])
    ridge = compute_tie_breaking_ridge(design, weights[None])
    solutions = None
    if has_many_columns(X):
        solutions = _fit_direction_in_null_space(design, ridge[0], is_separated, context)
    if solutions is None:
        solutions = _solve_direction_qp(design, ridge, is_separated, context)
    (coef,), (intercept,) = convert_to_user_units(design, solutions)
    return coef, intercept


def _solve_separation_lp(
    design: Design, weights: FloatArray, context: ExecutionContext
) -> BoolArray:
    """Constrain each margin to be nonnegative, and charge for its shortfall from the case's norm.

    Separating directions add, so at the optimum each separated case has no shortfall and every
    other case has a margin of 0.
    """
    design = drop_dependent_columns(design)
    scaled, is_present = (design.X - design.centers) / design.scales, design.is_present
    norms = np.sqrt(1 + np.einsum("ij,ij->i", scaled, scaled))
    doubled_design = design._replace(
        X=np.vstack([design.X, design.X]),
        signs=np.tile(design.signs, 2),
        is_present=np.tile(is_present, 2),
        buffer=np.empty(2 * len(design.buffer)),
    )
    problem = HingeProblem(
        costs=np.hstack([is_present / norms, is_present * _CONSTRAINT_COST]),
        targets=np.append(norms, np.zeros(len(norms))),
        ridge=compute_tie_breaking_ridge(design, weights),
    )
    solutions = minimize_hinge_loss(doubled_design, problem, context)
    margins = design.signs * (solutions[:, :1] + solutions[:, 1:] @ scaled.T)
    return is_present & (margins > norms / 2)


def _solve_direction_qp(
    design: Design, ridge: FloatArray, is_separated: BoolArray, context: ExecutionContext | None
) -> FloatArray:
    costs = np.where(is_separated, 1.0, _CONSTRAINT_COST)[None]
    problem = HingeProblem(costs, is_separated.astype(np.float64), ridge)
    return minimize_hinge_loss(design, problem, context)


def _find_separated_cases_in_null_space(
    design: Design, weights: FloatArray, context: ExecutionContext
) -> BoolArray | None:
    """Exclude candidates until Newton's method proves that the rest overlap, then test those.

    Return None if either step is inconclusive.
    """
    is_present = design.is_present[0]
    is_candidate = _find_cases_separated_by_one_term(design)

    def run_newton_on_rest() -> tuple[FloatArray, int]:
        rest = design._replace(is_present=design.is_present & ~is_candidate)
        solutions, outcomes = run_newton(rest, weights, DEFAULT_CRITERIA, context)
        return solutions, outcomes[0]

    if len(np.unique(design.signs[is_present & ~is_candidate])) < 2:
        return is_present
    solutions, outcome = run_newton_on_rest()
    if outcome == SEPARATED:
        return is_present
    if outcome == OVERLAP_PROVEN:
        return is_candidate
    (coef,), (intercept,) = convert_to_user_units(design, solutions)
    is_candidate |= is_present & (design.signs * (design.X @ coef + intercept) > _CANDIDATE_MARGIN)
    if (is_candidate == is_present).all() or run_newton_on_rest()[1] != OVERLAP_PROVEN:
        return None
    if (projection := _project_onto_null_space(design, is_candidate)) is None:
        return None
    reduced_design = _build_homogeneous_design(projection[1])
    reduced_weights = reduced_design.is_present.astype(np.float64)
    (is_reduced_separated,) = _solve_separation_lp(reduced_design, reduced_weights, context)
    is_candidate[is_candidate] = is_reduced_separated[2:]
    return is_candidate


def _find_cases_separated_by_one_term(design: Design) -> BoolArray:
    """Return cases such as those of a category level that occurs in only one class."""
    Z, rows, _ = build_signed_matrix(design)
    is_separated = np.zeros(len(design.X), dtype=bool)
    while Z.size:
        is_single_signed = find_single_signed_terms(Z.min(axis=1), Z.max(axis=1))
        if not is_single_signed.any():
            break
        is_nonzero = Z[is_single_signed].any(axis=0)
        is_separated[rows[is_nonzero]] = True
        Z, rows = Z[:, ~is_nonzero], rows[~is_nonzero]
    return is_separated


def _project_onto_null_space(
    design: Design, is_candidate: BoolArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return a `basis[axis, term]` of the solutions that give all other cases a margin of 0.

    The second result is `margins[candidate, axis]`. Return None if the basis is inexact or empty.
    """
    (Z, rows, _), columns = build_signed_matrix(design), np.flatnonzero(design.is_kept[0])
    Z = Z[np.append(0, columns + 1)]
    if is_candidate[rows].all():
        return None
    offsets = (design.centers / design.scales)[columns]
    null_space = find_null_space(Z[:, ~is_candidate[rows]], offsets)
    if null_space is None or not len(null_space[1]):
        return None
    basis = np.zeros((len(null_space[1]), design.X.shape[1] + 1))
    basis[:, np.append(0, columns + 1)] = null_space[1]
    return basis, (null_space[1] @ Z[:, is_candidate[rows]]).T.round(_NULL_SPACE_DECIMALS)


def _build_homogeneous_design(margins: FloatArray) -> Design:
    """Return a design whose first two cases, of opposite sign at the origin, fix the intercept."""
    X = np.vstack([np.zeros((2, margins.shape[1])), margins])
    signs = np.append(-1.0, np.ones(len(X) - 1))
    design = build_scaled_design(X, signs, np.ones((1, len(X))))
    return design._replace(centers=np.zeros(X.shape[1]), scales=np.ones(X.shape[1]))


def _fit_direction_in_null_space(
    design: Design, ridge: FloatArray, is_separated: BoolArray, context: ExecutionContext | None
) -> FloatArray | None:
    if (projection := _project_onto_null_space(design, is_separated)) is None:
        return None
    basis, margins = projection
    # In the coordinates `triangle @ multipliers` the ridge is the same on every axis.
    triangle = np.linalg.qr((basis[:, 1:] * np.sqrt(ridge / TIE_BREAKING_RIDGE)).T, mode="r")
    inverse = np.linalg.inv(triangle)
    reduced_design = _build_homogeneous_design(margins @ inverse)
    is_reduced_separated = np.arange(len(margins) + 2) >= 2
    reduced_ridge = np.full((1, len(basis)), TIE_BREAKING_RIDGE)
    reduced = _solve_direction_qp(reduced_design, reduced_ridge, is_reduced_separated, context)
    solutions = reduced[:, 1:] @ inverse.T @ basis
    solutions[np.abs(solutions) < 10.0**-_NULL_SPACE_DECIMALS] = 0.0
    return solutions
