"""The best score card by brute force, and by HiGHS on SLIM's integer program."""

from itertools import combinations, product
from typing import NamedTuple

import highspy
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


class CardKey(NamedTuple):
    loss: float
    size: int
    log_loss: float
    point_sum: int


def compute_log_loss(totals, y, weights):
    """The least log loss of a logistic curve that rises with the total."""
    x = (totals - totals.mean()) / (totals.std() or 1)

    def compute_loss_and_gradient(parameters):
        log_odds = parameters[0] + parameters[1] * x
        residuals = weights * (expit(log_odds) - y)
        loss = weights @ (np.logaddexp(0, log_odds) - y * log_odds)
        return loss, np.array([residuals.sum(), residuals @ x])

    bounds, options = [(None, None), (0, None)], {"ftol": 1e-15, "gtol": 1e-10}
    return minimize(compute_loss_and_gradient, [0, 0], jac=True, bounds=bounds, options=options).fun


def iter_point_vectors(problem):
    """Yield every allowed card's points, as one `[card, item]` array for each support."""
    item_count, limit = len(problem.values), problem.max_points
    for size in range(problem.max_items + 1):
        for support in map(list, combinations(range(item_count), size)):
            variables = problem.item_variables[support].tolist()
            if set(problem.forced_variables) - set(variables):
                continue
            if any(variables.count(v) > problem.max_items_per_variable for v in variables):
                continue
            choices = [
                [p for p in range(-limit, limit + 1) if p and p * sign >= 0]
                for sign in problem.item_signs[support]
            ]
            vectors = list(product(*choices))
            points = np.zeros((len(vectors), item_count))
            points[:, support] = vectors
            yield points


def compute_losses(problem, points, replicate_index=0):
    """Each card's least loss over all integer thresholds."""
    totals = np.floor(np.round(points @ problem.values, 8))
    thresholds = np.union1d(totals, totals + 1)
    is_positive = totals[:, None, :] >= thresholds[:, None]
    weights, y = problem.weights[replicate_index], problem.y
    errors = np.stack([is_positive @ (weights * (1 - y)), ~is_positive @ (weights * y)], axis=-1)
    is_allowed = (errors <= problem.allowances[replicate_index]).all(axis=-1)
    return np.where(is_allowed, errors @ problem.costs[replicate_index], np.inf).min(axis=1)


def compute_key(problem, points, replicate_index=0):
    loss = compute_losses(problem, points[None], replicate_index)[0]
    weights = problem.weights[replicate_index]
    log_loss = compute_log_loss(points @ problem.values, problem.y, weights)
    return CardKey(loss, np.count_nonzero(points), log_loss, np.abs(points).sum())


def find_best_cards(problem, replicate_index=0):
    """Return the least loss, and the points of the cards with that loss and the fewest items."""
    blocks = list(iter_point_vectors(problem))
    losses = np.concatenate([compute_losses(problem, block, replicate_index) for block in blocks])
    cards = np.concatenate(blocks)[losses <= losses.min() + 1e-9]
    sizes = np.count_nonzero(cards, axis=1)
    return losses.min(), cards[sizes == sizes.min()]


class SlimResult(NamedTuple):
    error_count: float
    lower_bound: float
    is_proven: bool


def solve_slim(X, y, max_items, max_points, timeout=np.inf):
    """Solve SLIM's integer program on integer `X` with HiGHS, on one thread.

    Equal cases are merged, and each has its own big-M constant.
    """
    cases, counts = np.unique(np.column_stack([X, y]).astype(int), axis=0, return_counts=True)
    max_totals = max_points * np.sort(np.abs(cases[:, :-1]), axis=1)[:, -max_items:].sum(axis=1)
    max_threshold = max_totals.max() + 1
    solver = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "time_limit": timeout}.items():
        solver.setOptionValue(option, value)
    points = solver.addIntegrals(X.shape[1], lb=-max_points, ub=max_points)
    is_used, is_error = solver.addBinaries(X.shape[1]), solver.addBinaries(len(cases))
    threshold = solver.addIntegral(lb=-max_threshold, ub=max_threshold)
    solver.addConstrs(points <= max_points * is_used)
    solver.addConstrs(points >= -max_points * is_used)
    solver.addConstr(is_used.sum() <= max_items)
    for case, max_total, error in zip(cases.tolist(), max_totals, is_error, strict=True):
        *values, label = case
        score = solver.qsum(v * p for v, p in zip(values, points, strict=True) if v) - threshold
        big_m = int(max_total + max_threshold + 1)
        solver.addConstr((2 * label - 1) * score + big_m * error >= 1 - label)
    solver.minimize((is_error * counts).sum())
    info, is_proven = solver.getInfo(), solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return SlimResult(np.round(info.objective_function_value), info.mip_dual_bound, is_proven)
