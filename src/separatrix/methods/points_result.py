"""From the search's result to the cards that users get: non-negative points, losses and risks."""

from collections.abc import Sequence

import numpy as np

from separatrix.arrays import FloatArray, Int8Array, IntArray
from separatrix.dataset import Variable
from separatrix.methods.batch import FitStatus
from separatrix.methods.points_card import CardBatch
from separatrix.preprocessing.items import Item, evaluate_items, list_possible_totals
from separatrix.solvers.score_card.kernels.risk_curve import fit_risk_curve
from separatrix.solvers.score_card.kernels.state import TOTAL_TOLERANCE
from separatrix.solvers.score_card.problem import CardProblem, CardResult

# The relative rounding error of a sum of error costs.
_RECOUNT_TOLERANCE = 1e-11


def build_card_batch(
    X: FloatArray,
    items: Sequence[Item],
    variables: Sequence[Variable],
    problem: CardProblem,
    result: CardResult,
    status: Int8Array,
) -> CardBatch:
    """`problem` and `result` hold only the replicates whose `status` is `FITTED`."""
    card_items, points, thresholds = _negate_negative_conditions(items, result)
    card_items = tuple(_simplify_condition(item, X) for item in card_items)
    if all(item.is_condition for item in card_items):
        thresholds = _raise_to_possible_totals(card_items, points, thresholds, variables)
    values = evaluate_items(card_items, X)
    totals = points @ values
    has_integer_totals = (points != 0) @ (values != values.round()).any(axis=1) == 0
    intercept = np.where(has_integer_totals, 0.5, TOTAL_TOLERANCE) - thresholds
    is_error = (totals + intercept[:, None] >= 0) != problem.y
    objective = (is_error * problem.weights * problem.costs[:, problem.y]).sum(axis=1)
    is_proven = objective <= result.lower_bound * (1 + _RECOUNT_TOLERANCE)
    risk_coef, risk_covariance = np.empty((len(points), 2)), np.empty((len(points), 2, 2))
    total_range = np.empty((len(points), 2))
    for index, weights in enumerate(problem.weights):
        risk_coef[index], risk_covariance[index] = _fit_risks(totals[index], problem.y, weights)
        present_totals = totals[index, weights > 0]
        total_range[index] = present_totals.min(), present_totals.max()

    def insert_failed_replicates(array: np.ndarray) -> np.ndarray:
        fill_value = np.nan if array.dtype == np.float64 else 0
        expanded = np.full((len(status), *array.shape[1:]), fill_value, array.dtype)
        expanded[status == FitStatus.FITTED] = array
        return expanded

    return CardBatch(
        status=status,
        items=card_items,
        points=insert_failed_replicates(points),
        intercept=insert_failed_replicates(intercept),
        objective=insert_failed_replicates(objective),
        lower_bound=insert_failed_replicates(np.where(is_proven, objective, result.lower_bound)),
        proven=insert_failed_replicates(is_proven),
        tie_broken=insert_failed_replicates(is_proven & result.is_finished),
        risk_coef=insert_failed_replicates(risk_coef),
        risk_covariance=insert_failed_replicates(risk_covariance),
        total_range=insert_failed_replicates(total_range),
        work=insert_failed_replicates(result.work),
    )


def _negate_negative_conditions(
    items: Sequence[Item], result: CardResult
) -> tuple[tuple[Item, ...], FloatArray, FloatArray]:
    """Return the items in use, their points and the thresholds, with no negative condition."""
    card_items, columns, thresholds = [], [], result.threshold.copy()
    for index in np.flatnonzero(result.points.any(axis=0)).tolist():
        item, points = items[index], result.points[:, index]
        negated_points = np.maximum(-points, 0.0) * item.is_condition
        thresholds += negated_points
        if (points + negated_points).any():
            card_items.append(item)
            columns.append(points + negated_points)
        if negated_points.any():
            card_items.append(item.negate_condition())
            columns.append(negated_points)
    points = np.array(columns).reshape(len(columns), len(thresholds)).T.copy()
    return tuple(card_items), points + 0.0, thresholds  # Adding 0.0 turns -0.0 into 0.0.


def _simplify_condition(item: Item, X: FloatArray) -> Item:
    """Write `= 1` and `= 0` for a 0/1 column, and `= 0` in place of `< 1` for a count."""
    if item.cut != 1:
        return item
    values = X[:, item.columns[0]]
    if not (values == np.abs(values.round())).all():
        return item
    is_binary = values.max() == 1
    if item.operator == "<" or (is_binary and item.operator == "!="):
        return Item(item.columns, "==", 0.0)
    return Item(item.columns, "==", 1.0) if is_binary and item.operator == ">=" else item


def _raise_to_possible_totals(
    items: Sequence[Item], points: FloatArray, thresholds: FloatArray, variables: Sequence[Variable]
) -> FloatArray:
    """Raise each threshold to the next possible total, if any, which changes no prediction."""
    raised = thresholds.copy()
    for index, card_points in enumerate(points):
        card_items = [items[item_index] for item_index in np.flatnonzero(card_points).tolist()]
        totals = list_possible_totals(card_items, card_points[card_points != 0], variables)
        raised[index] = min(totals[totals >= thresholds[index]], default=thresholds[index])
    return raised


def _fit_risks(
    totals: FloatArray, y: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the intercept and slope of the log odds, and their covariance.

    As in Platt scaling, about one case of each class is moved to the other class, so that a card
    without errors has finite log odds.
    """
    totals, indices = np.unique(totals, return_inverse=True)
    counts = np.bincount(y * len(totals) + indices, weights, 2 * len(totals)).reshape(2, -1)
    moved = counts / (counts.sum(axis=1, keepdims=True) + 2)
    _, intercept, slope = fit_risk_curve(totals, counts - moved + moved[::-1])
    odds = np.exp(-np.abs(intercept + slope * totals))
    information = counts.sum(axis=0) * odds / (1 + odds) ** 2
    mean = information @ totals / information.sum()
    sum_of_squares = information @ (totals - mean) ** 2
    slope_variance = 1 / sum_of_squares if np.count_nonzero(information) > 1 else 0.0
    covariance = slope_variance * np.array([[mean**2, -mean], [-mean, 1.0]])
    covariance[0, 0] += 1 / information.sum()
    return np.array([intercept, slope]), covariance
