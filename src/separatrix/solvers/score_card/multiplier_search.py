"""A good first card under an allowance, from local searches with trial Lagrange multipliers.

The bounds prune little under an allowance until the incumbent is nearly optimal. With a linear
loss they are exact, so those searches are fast.
"""

from math import inf

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.score_card.kernels.state import THRESHOLD, TOTAL_TOLERANCE, unpack_card
from separatrix.solvers.score_card.local_search import LocalSearch
from separatrix.solvers.score_card.search import CardSearch

_TRIAL_COUNT = 6
# The multiplier changes by this factor until it has been both too low and too high.
_EXPANSION_FACTOR = 3.0


def search_multipliers(search: CardSearch, local_search: LocalSearch) -> None:
    """Bisect on the multiplier, and offer each trial's card with a threshold that is allowed."""
    weights, allowances = search.objective.weights, search.objective.allowances
    index = int(allowances.argmin())
    multiplier, low, high = weights[1 - index].sum() / weights[index].sum(), 0.0, inf
    for _ in range(_TRIAL_COUNT):
        with search.use_linear_loss(np.where(np.arange(2) == index, multiplier, 1.0)) as trial:
            LocalSearch(trial).find_first_card()
        local_search.evaluate_card(trial.best_card)
        if search.remaining_work <= 0:
            return
        if _count_class_errors(trial.best_card, search, index) > allowances[index]:
            low = multiplier
            multiplier = multiplier * _EXPANSION_FACTOR if high == inf else (low * high) ** 0.5
        else:
            high = multiplier
            multiplier = multiplier / _EXPANSION_FACTOR if low == 0 else (low * high) ** 0.5


def _count_class_errors(card: FloatArray, search: CardSearch, class_index: int) -> float:
    items, points = unpack_card(card)
    totals = np.array(points, dtype=np.float64) @ search.scanner.values[items]
    is_error = (totals + TOTAL_TOLERANCE >= card[THRESHOLD]) != class_index
    return search.objective.weights[class_index] @ is_error
