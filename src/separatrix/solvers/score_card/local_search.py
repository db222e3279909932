"""Iterated local search. A move keeps some of a card's items and tries all the ways to add more."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from math import inf
from random import Random

from separatrix.arrays import FloatArray
from separatrix.solvers.score_card.kernels.state import LOSS, create_card, unpack_card
from separatrix.solvers.score_card.search import CardSearch
from separatrix.solvers.score_card.task import ScanTask

# A move is a pair: the items that it keeps and the number of items that it adds.
Move = tuple[tuple[int, ...], int]
# The numbers of items that moves remove and add, in the order in which they are tried.
Exchanges = tuple[tuple[int, int], ...]

_SMALL_EXCHANGES = ((0, 1), (1, 1))
_FIRST_EXCHANGES = (*_SMALL_EXCHANGES, (0, 2))
_ALL_EXCHANGES = (*_FIRST_EXCHANGES, (1, 2), (2, 2), (2, 1))
# Moves add two items only if a scan of all pairs is cheap, or takes this fraction of the work.
_CHEAP_PAIR_WORK, _PAIR_WORK_FRACTION = 250_000, 0.002
# A move tries every vector of points for a support only up to this many vectors. The second limit
# applies if the bounds prune nearly all of them.
_MAX_VECTOR_COUNT, _MAX_PRUNED_VECTOR_COUNT = 1_000, 200_000
# Restarts end after this many in a row have failed to lower the loss.
_MAX_FAILED_RESTARTS = 300
# A search that has stopped may still use this much work to choose among the points of its card.
_TIE_BREAK_WORK = 3_000_000


class LocalSearch:
    """Improves the incumbent of `search`, with the same moves on any machine."""

    def __init__(self, search: CardSearch) -> None:
        self._search, self._scanner = search, search.scanner
        self._max_size = min(self._scanner.max_items, self._scanner.item_count)
        self._tasks: dict[int, ScanTask] = {}
        self._completed_moves: set[Move] = set()
        has_tight_bounds = self._scanner.has_tight_bounds and not search.objective.has_allowance
        self._max_vector_count = _MAX_PRUNED_VECTOR_COUNT if has_tight_bounds else _MAX_VECTOR_COUNT
        max_pair_work = max(_PAIR_WORK_FRACTION * search.remaining_work, _CHEAP_PAIR_WORK)
        adds_pairs = self._scanner.estimate_work(2) <= max_pair_work
        self._first_exchanges, self._all_exchanges = (
            tuple((removed, added) for removed, added in exchanges if adds_pairs or added == 1)
            for exchanges in (_FIRST_EXCHANGES, _ALL_EXCHANGES)
        )

    def find_first_card(self) -> None:
        """Add items greedily, and exchange them one at a time."""
        if self._search.best_card[LOSS] == inf:
            self._find_forced_card()
        self._apply_improving_moves(self._search.best_card, self._first_exchanges)

    def improve_incumbent(self) -> None:
        """Descend from the incumbent until no exchange of one or two items improves it."""
        self._search.update_relaxation()
        self._apply_improving_moves(self._search.best_card, self._all_exchanges)

    def evaluate_card(self, card: FloatArray) -> None:
        """Keep the items and points of `card`, with their best threshold, if they are better."""
        items, points = unpack_card(card)
        if items:
            task = self._get_task(len(items))
            task.start(items, 0, self._search.best_card, skips_ties=True)
            task.scan.min_points[:] = task.scan.max_points[:] = points
            while not self._run_slice(task):
                pass

    def run_restarts(self, work_limit: float) -> None:
        """Descend from random supports until a limit, or until the restarts no longer succeed."""
        search, failure_count = self._search, 0
        stop_work = search.work + work_limit
        while failure_count < _MAX_FAILED_RESTARTS:
            if search.work >= stop_work or search.remaining_work <= 0 or search.has_reached_bound():
                return
            loss = search.best_card[LOSS]
            card = self._apply_move(create_card(self._scanner.max_items), (self._draw_items(), 1))
            self._apply_improving_moves(card, _SMALL_EXCHANGES)
            failure_count += 1
            if search.best_card[LOSS] < loss:
                failure_count = 0
                self.improve_incumbent()

    def break_point_ties(self) -> None:
        """Give the incumbent's items the points with the least log loss, as a proof would."""
        card = self._search.best_card
        if items := unpack_card(card)[0]:
            task = self._get_task(len(items))
            task.start(items, 0, card, skips_ties=False)
            self._restrict_points(task, card)
            self._run_slice(task, _TIE_BREAK_WORK)

    def _find_forced_card(self) -> None:
        """Find a card with one item of each forced variable, ignoring the work and time limits."""
        constraints = self._scanner.constraints
        items = [int((constraints.variables == v).argmax()) for v in constraints.forced_variables]
        task = self._get_task(len(items))
        task.start(items, 0, self._search.best_card, skips_ties=True)
        task.scan.min_points[:], task.scan.max_points[:] = -1, 1
        while self._search.best_card[LOSS] == inf:
            self._run_slice(task)

    @cached_property
    def _random(self) -> Random:
        return Random(0)

    def _draw_items(self) -> tuple[int, ...]:
        """Return an item of each forced variable, two random items and some of the incumbent's."""
        constraints = self._scanner.constraints
        items, _ = unpack_card(self._search.best_card)
        variable_items = {constraints.variables[item]: item for item in items}
        forced = [variable_items[variable] for variable in constraints.forced_variables]
        drawn = [self._random.randrange(self._scanner.item_count) for _ in range(2)]
        kept = self._random.sample(items, self._random.randint(0, max(len(items) - 2, 0)))
        return tuple(dict.fromkeys([*forced, *drawn, *kept]))[: self._max_size - 1]

    def _apply_improving_moves(self, card: FloatArray, exchanges: Exchanges) -> None:
        """Apply improving moves. A move that an earlier descent completed is not repeated."""
        moves = self._iter_moves(card, exchanges)
        while self._search.remaining_work > 0 and (move := next(moves, None)):
            if move in self._completed_moves:
                continue
            self._completed_moves.add(move)
            neighbor = self._apply_move(card, move)
            if self._search.is_better(neighbor, card):
                card, moves = neighbor, self._iter_moves(neighbor, exchanges)

    def _iter_moves(self, card: FloatArray, exchanges: Exchanges) -> Iterator[Move]:
        items, _ = unpack_card(card)
        for removed_count, added_count in exchanges:
            kept_count = len(items) - removed_count
            if kept_count >= 0 and kept_count + added_count <= self._max_size:
                yield from ((kept, added_count) for kept in combinations(items, kept_count))

    def _apply_move(self, card: FloatArray, move: Move) -> FloatArray:
        """Return the best of `card` and its neighbors under `move`."""
        kept_items, added_count = move
        task = self._get_task(len(kept_items) + added_count)
        task.start(kept_items, 0, card, skips_ties=True)
        self._restrict_points(task, card)
        while not self._run_slice(task) and self._search.remaining_work > 0:
            pass
        return task.scan.best_card.copy()

    def _run_slice(self, task: ScanTask, min_work: int = 0) -> bool:
        self._search.set_work_limit(task, min_work)
        is_finished = task.run_slice()
        self._search.record_slice(task)
        return is_finished

    def _restrict_points(self, task: ScanTask, card: FloatArray) -> None:
        """If there are many choices of points, let those of a kept item change by at most 1."""
        scan = task.scan
        if (2 * scan.max_points.item(0)) ** task.size <= self._max_vector_count:
            return
        points = dict(zip(*unpack_card(card), strict=True))
        for position, item in enumerate(scan.support[: task.state.fixed_count]):
            scan.min_points[position] = points.get(item, 0) - 1
            scan.max_points[position] = points.get(item, 0) + 1

    def _get_task(self, size: int) -> ScanTask:
        if size not in self._tasks:
            self._tasks[size] = ScanTask(self._scanner, size)
        return self._tasks[size]
