"""The linear loss on which the bounds of the search are computed.

Under an allowance it is a Lagrangian relaxation: the constrained class's cost is replaced by a
multiplier, and a feasible card has loss >= costs . error_weights - multiplier * allowance.
"""

from fractions import Fraction
from math import ceil, floor, log2

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.score_card.kernels.point_search import Relaxation
from separatrix.solvers.score_card.kernels.risk_curve import fit_risk_curve
from separatrix.solvers.score_card.kernels.state import LOSS, THRESHOLD, Objective, unpack_card

# float32 holds every integer up to 2 ** 24. The factor of 2 allows for rounding each gain up.
_MAX_TOTAL_GAIN = 2**23
_MAX_COST_DENOMINATOR = 2**20
# Keeps a product that is an integer up to floating-point error from being rounded to the next.
_ROUNDING_MARGIN = 1e-14
# A bound at most this far above an integer is not rounded up to the next.
_INTEGER_MARGIN = 1e-3
_MAX_LOG_ODDS_SHIFT = 4.0


def select_linear_costs(objective: Objective, card: FloatArray, values: np.ndarray) -> FloatArray:
    """Return the class costs, with a multiplier for the class that has an allowance.

    If either class may have no errors, an extreme multiplier makes the relaxation exact. Otherwise
    it makes the classes cost the same at the boundary of the incumbent `card`.
    """
    costs, weights = objective.costs.copy(), objective.weights
    index = int(objective.allowances.argmin())
    if not objective.has_allowance:
        return costs
    other_cost, allowance = costs[1 - index], objective.allowances[index]
    min_weights = weights.min(axis=1, where=weights > 0, initial=np.inf)
    if allowance < min_weights[index]:
        costs[index] = other_cost * weights[1 - index].sum() / min_weights[index]
    elif card[LOSS] < other_cost * min_weights[1 - index]:
        costs[index] = other_cost * min_weights[1 - index] / (allowance + min_weights[index])
    else:
        log_odds = _compute_boundary_log_odds(card, values, weights)
        costs[index] = other_cost * np.exp(-log_odds if index else log_odds)
    return costs


def _compute_boundary_log_odds(card: FloatArray, values: np.ndarray, weights: FloatArray) -> float:
    items, points = unpack_card(card)
    totals = np.array(points, dtype=np.float64) @ values[items]
    _, intercept, slope = fit_risk_curve(totals, weights)
    prior_log_odds = np.log(weights[1].sum() / weights[0].sum())
    shift = intercept + slope * (card[THRESHOLD] - 0.5) - prior_log_odds
    return prior_log_odds + np.clip(shift, -_MAX_LOG_ODDS_SHIFT, _MAX_LOG_ODDS_SHIFT)


def convert_linear_bound(
    linear_bound: float, objective: Objective, linear_costs: FloatArray
) -> float:
    """Return the lower bound on the loss that follows from one on the linear loss."""
    bound = max(0.0, linear_bound - _compute_allowed_cost(objective, linear_costs))
    if objective.has_allowance and objective.has_integer_weights:
        unit = float(objective.costs.max())
        return unit * ceil(bound / unit - _INTEGER_MARGIN)
    return bound


def build_relaxation(objective: Objective, linear_costs: FloatArray) -> Relaxation:
    """Scale each row's gain and round it up to an integer, so that every bound stays valid."""
    negative, positive = linear_costs[:, None] * objective.weights
    scale = _select_scale(linear_costs, negative.sum() + positive.sum())
    gains = np.ceil(positive * (scale * (1 - _ROUNDING_MARGIN)))
    gains -= np.floor(negative * (scale * (1 + _ROUNDING_MARGIN)))
    base_loss = positive.sum() - _compute_allowed_cost(objective, linear_costs)
    return Relaxation(gains.astype(np.float32), linear_costs, float(base_loss), scale)


def _compute_allowed_cost(objective: Objective, linear_costs: FloatArray) -> float:
    return float(linear_costs @ np.where(objective.allowances < np.inf, objective.allowances, 0.0))


def _select_scale(costs: FloatArray, total_cost: float) -> float:
    """Prefer a scale that makes both costs integers, so that a tie is not taken for a gain."""
    ratio = Fraction(costs[1] / costs[0]).limit_denominator(_MAX_COST_DENOMINATOR)
    scale = ratio.denominator / costs[0]
    return float(scale * 2.0 ** floor(log2(_MAX_TOTAL_GAIN / (total_cost * scale))))
