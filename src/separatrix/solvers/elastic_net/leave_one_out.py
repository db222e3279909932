"""The approximate leave-one-out loss of a penalized fit.

Removing a case is approximated by one Newton step from the full fit, on its support. With the
case's residual r, its curvature h, and q = z' inverse(H) z, its log odds move by r q / (1 - h q).
"""

from math import exp, log1p

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.elastic_net.cases import (
    Cases,
    compute_hessian,
    evaluate_loss,
    find_support,
    gather_cases,
    gather_design,
    gather_values,
)
from separatrix.solvers.elastic_net.subproblem import PIVOT_TOLERANCE
from separatrix.solvers.jit import allocating_step, kernel
from separatrix.solvers.linalg import combine_rows, factor_cholesky, fill_vector
from separatrix.solvers.views import as_view

# Keeps 1 - h q positive where the fit interpolates a case.
_MAX_LEVERAGE = 1 - 1e-9


@allocating_step
def _compute_quadratic_forms(hessian: FloatArray, design: FloatArray) -> FloatArray:
    """Return `z' inverse(hessian) z` for each case z of `design`. Both inputs are overwritten."""
    factor_cholesky(hessian, PIVOT_TOLERANCE, 0.0)
    forms, projection = np.empty(design.shape[1]), np.empty(design.shape[1])
    fill_vector(forms, 0.0)
    for a in range(len(design)):
        combine_rows(design, hessian[a][:a], projection)
        row, inverse_pivot = design[a], 1.0 / hessian[a, a] if hessian[a, a] > 0.0 else 0.0
        for i in range(len(row)):
            row[i] = (row[i] - projection[i]) * inverse_pivot
            forms[i] += row[i] * row[i]
    return forms


@allocating_step
def _compute_loss(
    Z: FloatArray, cases: Cases, removed_fractions: FloatArray, l2_strength: float, coef: FloatArray
) -> float:
    Z, cases, columns = as_view(Z), as_view(cases), find_support(coef)
    design = gather_design(Z, columns, cases.rows)
    evaluate_loss(cases, design, gather_values(coef, columns))
    forms = _compute_quadratic_forms(compute_hessian(cases, design, l2_strength), design)
    loss = 0.0
    for i in range(len(forms)):
        form = forms[i] * removed_fractions[cases.rows[i]]
        leverage = min(cases.curvatures[i] * form, _MAX_LEVERAGE)
        log_odds = cases.log_odds[i] + cases.residuals[i] * form / (1.0 - leverage)
        margin = cases.signs[i] * log_odds
        loss += cases.weights[i] * (log1p(exp(-abs(margin))) + max(-margin, 0.0))
    return loss


@kernel
def compute_leave_one_out_losses(
    Z: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    removed_fractions: FloatArray,
    l2_strengths: FloatArray,
    coef: FloatArray,
    losses: FloatArray,
) -> None:
    """Fill `losses[replicate]`. Leaving out case i removes `removed_fractions[i]` of its weight."""
    for index in range(len(weights)):
        cases = gather_cases(signs, weights[index])
        losses[index] = _compute_loss(Z, cases, removed_fractions, l2_strengths[index], coef[index])
