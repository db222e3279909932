"""Hawkins' exchange of one case for another, which improves on a converged concentration step.

Let a and b be the squared distances of the leaving and the entering case, c their inner product
and t the fraction of the support's weight that moves. The determinant is then multiplied by
1 - t (1 + t) a + t (1 - t) b + 2 t^2 c - t^2 (a b - c^2).
"""

from separatrix.solvers.jit import step
from separatrix.solvers.robust.concentration import (
    MIN_IMPROVEMENT,
    McdWorkspace,
    compute_distances,
    fit_support,
)


@step
def _bound_relative_change(t: float, a: float, b: float) -> float:
    """Return the determinant's factor minus 1 at its minimum over c, which is at c = -1."""
    return t * ((1 - t) * b - (1 + t) * a - t * (a * b + 1))


@step
def _apply_best_exchange(workspace: McdWorkspace) -> bool:
    """Update `support`, or return False if no exchange decreases the determinant."""
    support, distances = workspace.support, workspace.distances
    max_distance = 0.0
    for i in range(len(support)):
        max_distance = max(max_distance, distances[i] * (support[i] > 0))
    best_change, best_leaving, best_entering, best_weight = -MIN_IMPROVEMENT, -1, -1, 0.0
    for entering in range(len(support)):
        unused_weight, b = workspace.weights[entering] - support[entering], distances[entering]
        max_fraction = unused_weight / workspace.support_weight
        if unused_weight <= 0 or _bound_relative_change(max_fraction, max_distance, b) >= 0:
            continue
        for leaving in range(len(support)):
            weight = min(unused_weight, support[leaving])
            t = weight / workspace.support_weight
            change = _bound_relative_change(t, distances[leaving], b)
            if change < best_change and leaving != entering:
                c = 0.0
                for j in range(len(workspace.whitened)):
                    c += workspace.whitened[j, leaving] * workspace.whitened[j, entering]
                change += t * t * (c + 1) * (c + 1)
                if change < best_change:
                    best_change, best_weight = change, weight
                    best_leaving, best_entering = leaving, entering
    if best_leaving < 0:
        return False
    support[best_leaving] -= best_weight
    support[best_entering] += best_weight
    return True


@step
def run_exchanges(workspace: McdWorkspace, log_determinant: float, max_exchanges: int) -> float:
    """Apply the best exchange until none helps or `max_exchanges`; return the log-determinant."""
    for _ in range(max_exchanges):
        compute_distances(workspace)
        if not _apply_best_exchange(workspace):
            break
        previous, log_determinant = log_determinant, fit_support(workspace)
        if log_determinant > previous - MIN_IMPROVEMENT:
            break
    return log_determinant
