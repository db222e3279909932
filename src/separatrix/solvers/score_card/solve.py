"""The entry point of the score-card search: a local search, then every support by size."""

from dataclasses import replace

import numpy as np

from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import Budget, SolveLimits
from separatrix.solvers.score_card.enumeration import enumerate_supports, estimate_enumeration_work
from separatrix.solvers.score_card.kernels.risk_curve import fit_risk_curve
from separatrix.solvers.score_card.kernels.state import LOSS, SIZE, THRESHOLD, unpack_card
from separatrix.solvers.score_card.local_search import LocalSearch
from separatrix.solvers.score_card.multiplier_search import search_multipliers
from separatrix.solvers.score_card.problem import CardProblem, CardResult
from separatrix.solvers.score_card.scanners import create_scanner
from separatrix.solvers.score_card.search import CardSearch

# Before a size is enumerated, restarts get fraction * its estimated work - minimum, if positive.
_RESTART_FRACTION, _MIN_RESTART_WORK = 0.05, 500_000
# If no proof is in reach, restarts get that fraction of the remaining work, or this if it is more.
_FULL_RESTART_WORK = 5_000_000_000
# An enumeration seldom takes more than this many times its estimated work.
_MAX_UNDERESTIMATE = 4


def solve_card(problem: CardProblem, limits: SolveLimits, context: ExecutionContext) -> CardResult:
    """Return each replicate's best card within `limits`. The problem needs at least one item."""
    if limits.time_limit is not None:
        _compile_kernels(problem)
    replicate_count = len(problem.weights)
    budget = Budget(limits, replicate_count, context)
    scanner = create_scanner(problem)
    result = CardResult(
        points=np.zeros((replicate_count, scanner.item_count)),
        threshold=np.empty(replicate_count),
        objective=np.empty(replicate_count),
        lower_bound=np.empty(replicate_count),
        is_finished=np.empty(replicate_count, bool),
        work=np.empty(replicate_count, np.int64),
    )
    for index in range(replicate_count):
        search = CardSearch(problem, scanner, index, budget)
        local_search = LocalSearch(search)
        if not (is_finished := _run_search(search, local_search)):
            local_search.break_point_ties()
        card = search.best_card
        items, points = unpack_card(card)
        result.points[index, items] = points
        result.threshold[index], result.objective[index] = card[THRESHOLD], card[LOSS]
        result.lower_bound[index] = (
            card[LOSS] if is_finished else min(search.lower_bound, card[LOSS])
        )
        result.is_finished[index], result.work[index] = is_finished, search.work
    return result


def _run_search(search: CardSearch, local_search: LocalSearch) -> bool:
    """Return whether the search finished."""
    scanner = search.scanner
    if search.objective.has_allowance:
        search_multipliers(search, local_search)
    else:
        local_search.find_first_card()
    local_search.improve_incumbent()
    min_size = max(1, len(scanner.constraints.forced_variables))
    sizes = range(min_size, min(scanner.max_items, scanner.item_count) + 1)
    total_work = sum(estimate_enumeration_work(search, size) for size in sizes)
    if not search.is_within_limits(_MAX_UNDERESTIMATE * total_work):
        search.add_matching_bound()
    if not (can_finish := search.is_within_limits(total_work)):
        local_search.run_restarts(
            max(_FULL_RESTART_WORK, _RESTART_FRACTION * search.remaining_work)
        )
    for size in sizes:
        if size > search.best_card[SIZE] and search.has_reached_bound():
            break
        work = estimate_enumeration_work(search, size)
        # Without a proof in reach, a small size can only replace the card by a shorter one.
        is_useful = can_finish or search.has_reached_bound() or work <= search.work
        if not (is_useful and search.is_within_limits(work)):
            return False
        local_search.run_restarts(_RESTART_FRACTION * work - _MIN_RESTART_WORK)
        search.update_relaxation()
        if not enumerate_supports(search, size):
            return False
    return True


def _compile_kernels(problem: CardProblem) -> None:
    """Solve a tiny problem of the same kind, so that compilation is outside the time limit."""
    tiny_problem = replace(
        problem,
        values=np.array([[0, 1]], problem.values.dtype),
        y=np.arange(2),
        weights=np.ones((1, 2)),
        costs=np.ones((1, 2)),
        allowances=np.full((1, 2), np.inf),
        item_signs=np.zeros(1, np.int64),
        item_variables=np.zeros(1, np.int64),
        forced_variables=(),
    )
    solve_card(tiny_problem, SolveLimits(), ExecutionContext())
    fit_risk_curve(np.arange(2.0), np.ones((2, 2)))
