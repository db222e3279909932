"""The solver's entry points. `newton.py` states the objective."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.elastic_net.leave_one_out import compute_leave_one_out_losses
from separatrix.solvers.elastic_net.newton import minimize_objectives

# Relative to the objective. It leaves an error of about 1e-6 in a standardized coefficient.
DEFAULT_TOLERANCE = 1e-9
# Enough to compare the leave-one-out losses of two strengths.
_PATH_TOLERANCE = 1e-4
# One kernel call takes as many replicates as have this many design cells in total, about 0.1 s.
_CELLS_PER_CALL = 2_000_000


class Penalty(NamedTuple):
    """The L1 and L2 strengths of each replicate; along a path, `[step, replicate]`."""

    l1: FloatArray
    l2: FloatArray

    def take(self, index: object) -> "Penalty":
        """Apply the NumPy `index` to both strengths."""
        return Penalty(self.l1[index], self.l2[index])  # type: ignore[call-overload]


@dataclass(frozen=True)
class ElasticNetProblem:
    """`Z[column, case]` starts with the constant 1, whose entry in `l1_factors` is 0.

    `weights[replicate, case]` holds frequencies, and gives weight to both classes in each row.
    """

    Z: FloatArray
    signs: FloatArray
    weights: FloatArray
    l1_factors: FloatArray
    context: ExecutionContext = field(default_factory=ExecutionContext)

    def fit_intercepts(self) -> FloatArray:
        """Return `coef[replicate, column]` with every slope at 0."""
        coef = np.zeros((len(self.weights), len(self.Z)))
        positive, negative = self.weights @ (self.signs > 0), self.weights @ (self.signs < 0)
        coef[:, 0] = np.log(positive / negative)
        return coef

    def split_replicates(self, replicates: IntArray) -> Iterator[IntArray]:
        """Yield the replicates of each kernel call, checking for cancellation before it."""
        size = max(1, _CELLS_PER_CALL // self.Z.size)
        for start in range(0, len(replicates), size):
            self.context.check_cancelled()
            yield replicates[start : start + size]


def solve_elastic_net(
    problem: ElasticNetProblem, penalty: Penalty, tolerance: float = DEFAULT_TOLERANCE
) -> FloatArray:
    """Return `coef[replicate, column]`, or NaN where the iteration does not converge."""
    coef, replicates = problem.fit_intercepts(), np.arange(len(problem.weights))
    _update_coefficients(problem, penalty, tolerance, replicates[:1], coef)
    if np.isfinite(coef[0, 0]):
        coef[1:] = coef[0]
    _update_coefficients(problem, penalty, tolerance, replicates[1:], coef)
    return coef


def solve_best_on_path(
    problem: ElasticNetProblem, path: Penalty, removed_fractions: FloatArray, max_failed_steps: int
) -> tuple[FloatArray, IntArray]:
    """Return each replicate's coefficients and step index of least leave-one-out loss.

    The strengths in `path` decrease. Leaving out case i removes `removed_fractions[i]` of its
    weight. A replicate stops after `max_failed_steps` consecutive steps without a lower loss.
    """
    coef, replicates = problem.fit_intercepts(), np.arange(len(problem.weights))
    best_coef, best_steps = coef.copy(), np.zeros(len(coef), np.int64)
    best_losses, active = np.full(len(coef), np.inf), replicates
    for step_index in range(len(path.l1)):
        penalty = path.take(step_index)
        _update_coefficients(problem, penalty, _PATH_TOLERANCE, active, coef)
        for chunk in problem.split_replicates(active):
            losses = np.empty(len(chunk))
            compute_leave_one_out_losses(
                problem.Z,
                problem.signs,
                problem.weights[chunk],
                removed_fractions,
                penalty.l2[chunk],
                coef[chunk],
                losses,
            )
            is_better = losses < best_losses[chunk]
            improved = chunk[is_better]
            best_losses[improved], best_steps[improved] = losses[is_better], step_index
            best_coef[improved] = coef[improved]
        active = np.flatnonzero(step_index - best_steps < max_failed_steps)
        if not len(active):
            break
    best_penalty = path.take((best_steps, replicates))
    _update_coefficients(problem, best_penalty, DEFAULT_TOLERANCE, replicates, best_coef)
    return best_coef, best_steps


def _update_coefficients(
    problem: ElasticNetProblem,
    penalty: Penalty,
    tolerance: float,
    replicates: IntArray,
    coef: FloatArray,
) -> None:
    """Minimize the objectives of `replicates` in place, starting from their rows of `coef`."""
    for chunk in problem.split_replicates(replicates):
        chunk_coef, is_converged = coef[chunk], np.empty(len(chunk), np.bool_)
        minimize_objectives(
            problem.Z,
            problem.signs,
            problem.weights[chunk],
            problem.l1_factors,
            penalty.l1[chunk],
            penalty.l2[chunk],
            tolerance,
            chunk_coef,
            is_converged,
        )
        chunk_coef[~is_converged] = np.nan
        coef[chunk] = chunk_coef
