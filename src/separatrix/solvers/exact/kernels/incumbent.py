"""The loss of a rule, and the cutoff that the incumbent implies."""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.kernels.state import ReplicateResult, SearchData, SearchState
from separatrix.solvers.jit import inline_step, kernel, step
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE
from separatrix.solvers.views import as_view


@inline_step
def compute_safe_score(rule: FloatArray, offsets: FloatArray) -> float:
    """Return the magnitude above which no case's score is within the boundary tolerance."""
    magnitude = 0.0
    for j in range(len(rule)):
        magnitude += (1.0 + offsets[j]) * abs(rule[j])
    return BOUNDARY_TOLERANCE * magnitude


@inline_step
def is_correct(
    rows: FloatArray,
    row_index: int,
    sign: float,
    margin: float,
    rule: FloatArray,
    offsets: FloatArray,
    safe_score: float,
) -> bool:
    """Whether the case will still be correct after `rule` is converted to the original units."""
    score, magnitude = 0.0, 0.0
    for j in range(len(rule)):
        score += rows[row_index, j] * rule[j]
    if abs(score) > safe_score:
        return sign * score > 0
    for j in range(len(rule)):
        magnitude += (abs(rows[row_index, j]) + offsets[j] * abs(rows[row_index, 0])) * abs(rule[j])
    if margin == 0:
        return sign * score >= -BOUNDARY_TOLERANCE * magnitude
    return sign * score > BOUNDARY_TOLERANCE * magnitude


@inline_step
def get_margin(data: SearchData, point_index: int) -> float:
    """Return 0 if a score of zero is correct, as in IP-OLDF except at the origin, else 1."""
    return 1.0 if data.origin_index < 0 or point_index == data.origin_index else 0.0


@step
def compute_loss(data: SearchData, signed_weights: FloatArray, rule: FloatArray) -> float:
    loss, safe_score = 0.0, compute_safe_score(rule, data.offsets)
    for i in range(len(signed_weights)):
        sign, margin = np.copysign(1.0, signed_weights[i]), get_margin(data, i)
        if not is_correct(data.points, i, sign, margin, rule, data.offsets, safe_score):
            loss += abs(signed_weights[i])
    return loss


@kernel
def evaluate_rule(data: SearchData, signed_weights: FloatArray, rule: FloatArray) -> float:
    """`compute_loss` for callers in Python."""
    return compute_loss(as_view(data), as_view(signed_weights), as_view(rule))


@inline_step
def update_cutoff(state: SearchState, result: ReplicateResult) -> None:
    """Search ties only if they could win the tie-break, which a constant rule always wins."""
    if state.lists_ties and result.objective < state.constant_loss - result.tolerance:
        cutoff = result.objective + result.tolerance
    else:
        cutoff = result.objective - result.tolerance - 1
    state.cutoff = min(cutoff, result.objective_limit)


@inline_step
def count_remaining_errors(state: SearchState) -> float:
    """Return how many more errors of mean weight the node may have."""
    return max(state.cutoff - state.fixed_loss, 0.0) / state.mean_weight
