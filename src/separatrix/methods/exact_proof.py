"""The conflicts and the tree of a certificate for the minimum that `rip` has proven."""

from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.exceptions import InputError
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import Budget, LimitExceededError, SolveLimits
from separatrix.solvers.exact.certificate import CertificateRecorder
from separatrix.solvers.exact.kernels.fractional_state import MAX_FRACTIONAL_POINT_COUNT
from separatrix.solvers.exact.presolve.merging import IntegerWeights, merge_cases
from separatrix.solvers.exact.presolve.scaling import scale_problem
from separatrix.solvers.exact.problem import MinErrorsProblem
from separatrix.solvers.exact.worker import Worker

# A search that generates this many conflicts gives a file of about 50 MB, verified in minutes.
MAX_CONFLICT_COUNT = 2_000_000


def build_certificate(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    objective: int,
    rule: FloatArray,
    *,
    max_work: float,
    time_limit: float | None,
    context: ExecutionContext,
) -> dict[str, Any]:
    """Return `share_scale`, `conflicts` and `steps`, which exclude every loss below `objective`.

    `weights` are positive integers, and `rule` is an optimal rule with its intercept last.
    """
    option, budget = format_option("proof"), Budget(SolveLimits(max_work, time_limit), 1, context)
    values, indices = np.unique(X, return_inverse=True)
    X = np.array([float(f"{value:.15g}") for value in values])[indices].reshape(X.shape)
    problem = MinErrorsProblem(X, signs, weights[None])
    integer_weights = IntegerWeights(problem.weights, np.ones(1), np.zeros(1))
    merged = merge_cases(problem, integer_weights, allow_binning=False)
    objective_limit = objective - 1 - merged.shared_weights.sum()
    if objective_limit < 0:
        return {"share_scale": 1, "conflicts": [], "steps": [["bound", [], []]]}
    if len(merged.points) > MAX_FRACTIONAL_POINT_COUNT:
        raise InputError(
            f"{option} takes at most {MAX_FRACTIONAL_POINT_COUNT:,} distinct rows, "
            f"got {len(merged.points):,}."
        )
    try:
        scaled = scale_problem(merged.points, merged.origin_index, budget)
        if len(scaled.columns) < problem.X.shape[1] and _compute_rank(merged.points) > len(
            scaled.columns
        ):
            raise InputError(
                f"{option} needs exact arithmetic, but some columns are collinear only to within "
                "rounding. Remove the columns that are computed from the others."
            )
        worker = Worker(scaled, merged.signed_weights, conflict_log_size=MAX_CONFLICT_COUNT)
        worker.rules[:] = np.nan_to_num(scaled.scale_rules(rule[None], merged.points))
        worker.get_result(0).objective_limit = objective_limit
        return CertificateRecorder(worker, merged, budget).record_certificate()
    except LimitExceededError:
        raise InputError(
            f"The minimum is proven, but {option} did not finish within "
            f"{format_option('max_work')}, {format_option('time_limit')} and "
            f"{MAX_CONFLICT_COUNT:,} conflicts."
        ) from None


def _compute_rank(points: FloatArray) -> int:
    """Return the exact rank of the centered decimals, by fraction-free elimination."""
    columns = []
    for column in points.T:
        decimals = [Fraction(f"{value:.15g}") for value in column]
        multiple = lcm(*(decimal.denominator for decimal in decimals))
        columns.append([int((decimal - decimals[0]) * multiple) for decimal in decimals])
    matrix, previous_pivot, rank = np.array(columns, dtype=object), 1, 0
    while (nonzeros := np.argwhere(matrix != 0)).size:
        row, column = nonzeros[0]
        pivot = matrix[row, column]
        matrix = (pivot * matrix - np.outer(matrix[:, column], matrix[row])) // previous_pivot
        previous_pivot, rank = pivot, rank + 1
    return rank
