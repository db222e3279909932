"""The cases of one replicate, and the logistic loss on them."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.elastic_net.series import compute_log1p, compute_negative_exp
from separatrix.solvers.jit import allocating_step, vector_step
from separatrix.solvers.linalg import combine_rows, compute_weighted_gram
from separatrix.solvers.views import as_view


class Cases(NamedTuple):
    """The cases of nonzero weight: about 63 % of a bootstrap replicate's rows.

    `residuals` and `curvatures` are the weighted loss's first and second derivatives with respect
    to `log_odds`.
    """

    rows: IntArray
    signs: FloatArray
    weights: FloatArray
    log_odds: FloatArray
    residuals: FloatArray
    curvatures: FloatArray


@allocating_step
def gather_cases(signs: FloatArray, weights: FloatArray) -> Cases:
    """Return the cases of nonzero weight. `evaluate_loss` fills the last three fields."""
    rows, values = np.empty(len(signs), np.int64), np.empty((5, len(signs)))
    count = 0
    for i in range(len(signs)):
        rows[count], values[0, count], values[1, count] = i, signs[i], weights[i]
        count += weights[i] > 0.0
    return Cases(
        rows[:count],
        values[0][:count],
        values[1][:count],
        values[2][:count],
        values[3][:count],
        values[4][:count],
    )


@allocating_step
def gather_design(Z: FloatArray, columns: IntArray, rows: IntArray) -> FloatArray:
    """Return `Z[columns][:, rows]`."""
    design = np.empty((len(columns), len(rows)))
    for a in range(len(columns)):
        source, target = as_view(Z)[columns[a]], design[a]
        for i in range(len(rows)):
            target[i] = source[rows[i]]
    return design


@allocating_step
def gather_values(values: FloatArray, indices: IntArray) -> FloatArray:
    """Return `values[indices]`, which takes longer to compile."""
    gathered = np.empty(len(indices))
    for a in range(len(indices)):
        gathered[a] = values[indices[a]]
    return gathered


@allocating_step
def find_support(coef: FloatArray) -> IntArray:
    """Return the indices of the intercept and of the nonzero coefficients."""
    support = np.empty(len(coef), np.int64)
    size = 0
    for j in range(len(coef)):
        support[size] = j
        size += j == 0 or coef[j] != 0.0
    return support[:size]


@vector_step
def evaluate_loss(cases: Cases, design: FloatArray, coef: FloatArray) -> float:
    """Update the log odds and derivatives in `cases` for `coef`, and return the weighted loss."""
    signs, weights, log_odds = cases.signs, cases.weights, cases.log_odds
    residuals, curvatures = cases.residuals, cases.curvatures
    combine_rows(as_view(design), as_view(coef), log_odds)
    loss = 0.0
    for i in range(len(signs)):
        weight, sign = weights[i], signs[i]
        margin = sign * log_odds[i]
        odds = compute_negative_exp(abs(margin))
        larger_probability = 1.0 / (1.0 + odds)
        smaller_probability = odds * larger_probability
        error_probability = smaller_probability if margin > 0.0 else larger_probability
        residuals[i] = -weight * sign * error_probability
        curvatures[i] = weight * smaller_probability * larger_probability
        loss += weight * (compute_log1p(odds) + 0.5 * (abs(margin) - margin))
    return loss


@allocating_step
def compute_hessian(cases: Cases, design: FloatArray, l2_strength: float) -> FloatArray:
    """Return the Hessian of the loss and the L2 penalty. `design[0]` is the intercept's column."""
    hessian = np.empty((len(design), len(design)))
    compute_weighted_gram(design, cases.curvatures, hessian)
    for a in range(1, len(design)):
        hessian[a, a] += l2_strength
        for b in range(a):
            hessian[b, a] = hessian[a, b]
    return hessian
