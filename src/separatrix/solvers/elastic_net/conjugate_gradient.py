"""A Newton step without the Hessian matrix, for a problem with many columns and no L1 penalty."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.elastic_net.cases import Cases
from separatrix.solvers.jit import allocating_step, step
from separatrix.solvers.linalg import add_scaled, combine_rows, copy_vector, dot
from separatrix.solvers.views import as_view

# Relative to the gradient's squared norm.
_SQUARED_RESIDUAL_TOLERANCE = 1e-4
# One iteration for this many columns costs in total about as much as building the Hessian.
_COLUMNS_PER_ITERATION = 8


@step
def _multiply_by_hessian(
    cases: Cases,
    design: FloatArray,
    l2_strength: float,
    vector: FloatArray,
    case_values: FloatArray,
    product: FloatArray,
) -> None:
    design, vector, case_values = as_view(design), as_view(vector), as_view(case_values)
    combine_rows(design, vector, case_values)
    for i in range(len(case_values)):
        case_values[i] *= cases.curvatures[i]
    for a in range(len(design)):
        product[a] = dot(case_values, design[a]) + (l2_strength * vector[a] if a > 0 else 0.0)


@allocating_step
def take_newton_step(
    cases: Cases, design: FloatArray, l2_strength: float, gradient: FloatArray, coef: FloatArray
) -> bool:
    """Subtract `inverse(H) @ gradient` from `coef` by conjugate gradients, overwriting `gradient`.

    Return whether that converged within the cost of building the Hessian.
    """
    direction, product = np.empty(len(coef)), np.empty(len(coef))
    case_values = np.empty(len(cases.rows))
    copy_vector(gradient, direction)
    squared_norm = dot(gradient, gradient)
    limit = _SQUARED_RESIDUAL_TOLERANCE * squared_norm
    for _ in range(len(coef) // _COLUMNS_PER_ITERATION):
        if squared_norm <= limit:
            break
        _multiply_by_hessian(cases, design, l2_strength, direction, case_values, product)
        step_size = squared_norm / dot(direction, product)
        add_scaled(coef, -step_size, direction)
        add_scaled(gradient, -step_size, product)
        previous_norm, squared_norm = squared_norm, dot(gradient, gradient)
        for a in range(len(coef)):
            direction[a] = gradient[a] + squared_norm / previous_norm * direction[a]
    return squared_norm <= limit
