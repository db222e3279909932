"""A lower bound from pairs of similar rows in opposite classes.

A card classifies both rows of a pair correctly only if one of its items raises the total of the
positive row above that of the negative row. Give each pair a share of both rows' error costs.
The shares' sum, less the most that `max_items` items with one sign each can separate, is then a
lower bound. It holds for any matching; a greedy one avoids the items that already separate most.
"""

import numpy as np

from separatrix.arrays import FloatArray

# The rows of the cheaper class are matched in this many batches, with new prices for each.
_BATCH_COUNT = 24
_PASS_COUNT = 3
# Each batch chooses its partners among at most this many rows.
_MAX_PARTNER_COUNT = 2_000
# How sharply the prices concentrate on the items with the highest loads.
_PRICE_SHARPNESS = 20.0
_ROW_WORK = 8_000


def estimate_matching_work(item_count: int, row_count: int) -> float:
    distance_work = min(row_count / 2, _MAX_PARTNER_COUNT) * item_count / 25
    return _PASS_COUNT * (row_count / 2 + 10 * _BATCH_COUNT) * (_ROW_WORK + distance_work)


def compute_matching_bound(values: np.ndarray, row_costs: FloatArray, max_items: int) -> float:
    """Return the bound for 0/1 `values[item, row]` and the error costs `row_costs[class, row]`."""
    rows, equal_costs = values.T.astype(np.float32, order="C"), row_costs.min(axis=0)
    # A row's two classes are a pair that no item separates. The cheaper class comes first.
    row_costs = (row_costs - equal_costs)[row_costs.sum(axis=1).argsort()]
    best_bound, prior_loads = 0.0, np.zeros((2, len(values)))
    for _ in range(_PASS_COUNT):
        share_sum, loads = _match_rows(rows, row_costs, prior_loads, max_items)
        best_bound = max(best_bound, share_sum - np.sort(loads.max(axis=0))[-max_items:].sum())
        prior_loads = (prior_loads + loads) / 2
    return float(equal_costs.sum() + best_bound)


def _match_rows(
    rows: np.ndarray, row_costs: FloatArray, prior_loads: FloatArray, max_items: int
) -> tuple[float, FloatArray]:
    """Return the sum of the shares, and the part that each `[sign, item]` separates."""
    share_sum, loads, capacities = 0.0, np.zeros_like(prior_loads), row_costs[1].copy()
    (own_indices,) = row_costs[0].nonzero()
    batch_count = max(_BATCH_COUNT, 8 * len(own_indices) // _MAX_PARTNER_COUNT)
    for start in range(min(batch_count, len(own_indices))):
        indices, (partners,) = own_indices[start::batch_count], capacities.nonzero()
        if not len(partners):
            break
        partners = partners[:: 1 + len(partners) // _MAX_PARTNER_COUNT]
        prices = _compute_prices(prior_loads + loads, max_items).astype(np.float32)
        own, others = rows[indices], rows[partners]
        distances = (own @ prices[0])[:, None] + others @ prices[1]
        distances -= own * prices.sum(axis=0) @ others.T
        pairs = _match_batch(distances, row_costs[0, indices], capacities[partners])
        own_positions, partner_positions, shares = pairs
        np.subtract.at(capacities, partners[partner_positions], shares)
        capacities.clip(0, out=capacities)
        differences = own[own_positions] - others[partner_positions]
        share_sum += shares.sum()
        loads += shares @ (differences > 0), shares @ (differences < 0)
    return share_sum, loads


def _compute_prices(loads: FloatArray, max_items: int) -> FloatArray:
    """Return a soft indicator of the `max_items` highest loads."""
    prices = np.exp(_PRICE_SHARPNESS * loads / (loads.max() or 1.0))
    return max_items * prices / prices.sum()


def _match_batch(
    distances: np.ndarray, demands: FloatArray, capacities: FloatArray
) -> tuple[list[int], list[int], FloatArray]:
    """Give each row its nearest partners; at a distance of 1 a pair no longer raises the bound."""
    own_positions, partner_positions, shares = [], [], []
    penalties, remaining = np.zeros(len(capacities), np.float32), capacities.tolist()
    for position, demand in enumerate(demands.tolist()):
        while demand > 0:
            row_distances = distances[position] + penalties
            partner = int(row_distances.argmin())
            if row_distances[partner] >= 1:
                break
            share = min(demand, remaining[partner])
            demand, remaining[partner] = demand - share, remaining[partner] - share
            if remaining[partner] <= 0:
                penalties[partner] = np.inf
            own_positions.append(position)
            partner_positions.append(partner)
            shares.append(share)
    return own_positions, partner_positions, np.array(shares)
