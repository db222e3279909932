"""The exact evaluation of one card, and its comparison with the incumbent."""

from collections.abc import Callable, Sequence
from math import floor, inf

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import step
from separatrix.solvers.linalg import add_scaled, copy_vector, fill_vector, sum_vector
from separatrix.solvers.score_card.kernels.risk_curve import minimize_log_loss
from separatrix.solvers.score_card.kernels.state import (
    FIRST_ITEM,
    LOG_LOSS,
    LOSS,
    POINT_SUM,
    RADIX_BITS,
    SIZE,
    TOTAL_TOLERANCE,
    Cells,
    Objective,
    Scan,
)

_EVALUATION_WORK_PER_CELL = 12
_LOG_LOSS_WORK_PER_CELL = 130
_UNKNOWN_LOG_LOSS = 1e308


def is_better_card(card: Sequence[float], incumbent: Sequence[float], objective: Objective) -> bool:
    """Compare by loss, then item count, then log loss, then sum of points, then item indices."""
    for index in range(len(card)):
        tolerance = objective.log_loss_tolerance if index == LOG_LOSS else 0.0
        tolerance = objective.loss_tolerance if index == LOSS else tolerance
        if abs(card[index] - incumbent[index]) > tolerance:
            return card[index] < incumbent[index]
    return False


_is_better_card: Callable[..., bool] = step(is_better_card)


@step
def compute_loss_limit(scan: Scan, objective: Objective) -> float:
    """Return the highest loss with which a card of the scan's size can replace the incumbent."""
    if len(scan.support) + scan.state[0].skips_ties > scan.best_card[SIZE]:
        return scan.best_card[LOSS] - objective.loss_tolerance
    return scan.best_card[LOSS] + objective.loss_tolerance


@step
def _sort_cells(cells: Cells) -> int:
    """Radix-sort the cells by `sort_keys`, and return the row of `sort_orders` with the result."""
    keys, orders, starts = cells.sort_keys, cells.sort_orders, cells.bucket_starts
    min_key = max_key = keys[0]
    for cell in range(len(keys)):
        min_key, max_key = min(min_key, keys[cell]), max(max_key, keys[cell])
        orders[0, cell] = cell
    source = shift = 0
    mask = 2**RADIX_BITS - 1
    while (max_key - min_key) >> shift:
        bucket_count = min((max_key - min_key) >> shift, mask) + 1
        for bucket in range(bucket_count + 1):
            starts[bucket] = 0
        for cell in range(len(keys)):
            starts[((keys[cell] - min_key) >> shift & mask) + 1] += 1
        for bucket in range(bucket_count):
            starts[bucket + 1] += starts[bucket]
        for rank in range(len(keys)):
            cell = orders[source, rank]
            bucket = (keys[cell] - min_key) >> shift & mask
            orders[1 - source, starts[bucket]] = cell
            starts[bucket] += 1
        source, shift = 1 - source, shift + RADIX_BITS
    return source


@step
def _select_threshold(cells: Cells, order: IntArray, objective: Objective) -> tuple[float, int]:
    """Return the least loss within the allowances, and its threshold.

    A tie goes to fewer errors and then to the lower threshold, which lies midway between totals.
    """
    costs, allowances, tolerance = objective.costs, objective.allowances, objective.loss_tolerance
    negative_errors, positive_errors = sum_vector(cells.weights[0]), 0.0
    best_loss, best_errors, best_threshold = inf, inf, 0
    previous_key, is_first = 0, True
    for rank in range(len(order) + 1):
        negative = positive = 0.0
        key = previous_key + 1
        if rank < len(order):
            cell = order[rank]
            negative, positive = cells.weights[0, cell], cells.weights[1, cell]
            key = cells.sort_keys[cell]
            if negative + positive == 0.0:
                continue
        else:
            negative_errors = 0.0
        is_allowed = negative_errors <= allowances[0] and positive_errors <= allowances[1]
        if is_allowed and (is_first or key > previous_key):
            loss = costs[0] * negative_errors + costs[1] * positive_errors
            errors = negative_errors + positive_errors
            is_tied = loss <= best_loss + tolerance
            if loss < best_loss - tolerance or (is_tied and errors < best_errors - tolerance):
                best_loss, best_errors = loss, errors
                best_threshold = key if is_first else (previous_key + key) // 2 + 1
        negative_errors, positive_errors = negative_errors - negative, positive_errors + positive
        previous_key, is_first = key, False
    return best_loss, best_threshold


@step
def _write_items(scan: Scan, card: FloatArray) -> None:
    size = len(scan.support)
    card[SIZE] = size
    for position in range(size):
        rank = 0
        for other in range(size):
            rank += scan.support[other] < scan.support[position]
        card[FIRST_ITEM + 2 * rank] = scan.support[position]
        card[FIRST_ITEM + 2 * rank + 1] = scan.points[position]
        card[POINT_SUM] += abs(scan.points[position])


@step
def evaluate_card(scan: Scan, cells: Cells, objective: Objective) -> None:
    """Give `scan.points` their best threshold, and keep the card if it beats the incumbent."""
    totals, card, state = cells.totals, cells.card, scan.state[0]
    fill_vector(totals, 0.0)
    for position in range(len(scan.points)):
        add_scaled(totals, float(scan.points[position]), cells.values[position])
    for cell in range(len(totals)):
        cells.sort_keys[cell] = floor(totals[cell] + TOTAL_TOLERANCE)
    loss, threshold = _select_threshold(cells, cells.sort_orders[_sort_cells(cells)], objective)
    state.work += _EVALUATION_WORK_PER_CELL * len(totals)
    if loss > compute_loss_limit(scan, objective):
        return
    fill_vector(card, 0.0)
    card[LOSS], card[len(card) - 1] = loss, threshold
    if state.skips_ties:
        card[LOG_LOSS] = _UNKNOWN_LOG_LOSS
    # Without errors in either class, the infimum of the log loss is 0.
    elif loss > objective.loss_tolerance or objective.costs[0] * objective.costs[1] == 0.0:
        card[LOG_LOSS] = minimize_log_loss(totals, cells.weights)[0]
        state.work += _LOG_LOSS_WORK_PER_CELL * len(totals)
    _write_items(scan, card)
    if _is_better_card(card, scan.best_card, objective):
        copy_vector(card, scan.best_card)
