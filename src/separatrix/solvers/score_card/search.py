"""The state of one replicate's search: its incumbent, its bound and its share of the limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from math import inf
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.parallel.context import SearchProgress
from separatrix.solvers.budget import MAX_UNINTERRUPTED_WORK, SECONDS_PER_WORK_UNIT, Budget
from separatrix.solvers.score_card.kernels.evaluation import is_better_card
from separatrix.solvers.score_card.kernels.state import LOSS, Objective, create_card
from separatrix.solvers.score_card.matching_bound import (
    compute_matching_bound,
    estimate_matching_work,
)
from separatrix.solvers.score_card.problem import CardProblem
from separatrix.solvers.score_card.relaxation import convert_linear_bound, select_linear_costs
from separatrix.solvers.score_card.scanners import Scanner
from separatrix.solvers.score_card.task import ScanTask

# As fractions of the total weight: far above the rounding errors, and far below one case.
_LOSS_TOLERANCE, _LOG_LOSS_TOLERANCE = 1e-12, 1e-9
# The most of the remaining work that the matching bound may take.
_MATCHING_FRACTION = 0.2
# The cost of one call from Python.
_CALL_WORK = 40_000
_SLICE_WORK = MAX_UNINTERRUPTED_WORK // 8
# A resumed scan first recounts every value, so a slice must be several times as long as that.
_MIN_SLICE_WORK_PER_VALUE = 2


class CardSearch:
    """Sets the limits of the slices of scans, and accounts for their results.

    Attributes
    ----------
    remaining_work : float
        The lesser of the unused work limit and the work of one thread in the remaining time.
    """

    best_card: FloatArray
    lower_bound: float

    def __init__(
        self, problem: CardProblem, scanner: Scanner, replicate_index: int, budget: Budget
    ) -> None:
        self.scanner, self.context = scanner, budget.context
        self._replicate_index, self._budget = replicate_index, budget
        self.work = 0
        self.objective = _build_objective(problem, scanner, replicate_index)
        self._reset_incumbent()
        self._work_limit, self._reserved_seconds = budget.replicate_work, 0.0
        if budget.limits.time_limit:
            # Each replicate gets an equal share of the time that the earlier ones have left.
            later_count = budget.replicate_count - replicate_index - 1
            self._reserved_seconds = budget.remaining_seconds * later_count / (later_count + 1)
        self.remaining_work = min(self._work_limit, self._estimate_work_until_deadline())

    def is_within_limits(self, work: float) -> bool:
        """Return whether all threads together can do `work` within the limits."""
        if work <= self.remaining_work:
            return True
        parallel_work = self._estimate_work_until_deadline() * self.context.get_thread_count()
        return work <= min(self._work_limit - self.work, parallel_work)

    def is_better(self, card: FloatArray, incumbent: FloatArray) -> bool:
        values, incumbent_values = card.tolist(), incumbent.tolist()
        return values != incumbent_values and is_better_card(
            values, incumbent_values, self.objective
        )

    def has_reached_bound(self) -> bool:
        return self.best_card[LOSS] <= self.lower_bound + self.objective.loss_tolerance

    def set_work_limit(self, task: ScanTask, min_work: int = 0) -> None:
        """Limit the task's next slice."""
        min_work += _MIN_SLICE_WORK_PER_VALUE * self.scanner.values.size + _CALL_WORK
        task.state.work_limit = int(max(min(_SLICE_WORK, self.remaining_work), min_work))

    def record_slice(self, task: ScanTask) -> None:
        """Add the slice's work, keep its card if it is better, and raise if cancelled."""
        self._add_work(task.state.work + _CALL_WORK)
        if self.is_better(task.scan.best_card, self.best_card):
            self.best_card = task.scan.best_card.copy()
        self.context.check_cancelled()
        if self.context.progress_callback:
            fraction = min(max(self.work / self._work_limit, self._budget.time_fraction), 1.0)
            loss = self.best_card.item(LOSS)
            progress = SearchProgress(loss, self.lower_bound, fraction, self._replicate_index)
            self.context.report_progress(progress)

    def update_relaxation(self) -> None:
        """Fit the Lagrange multiplier of an allowance to the incumbent."""
        if self.objective.has_allowance:
            self._set_relaxation()

    def add_matching_bound(self) -> None:
        """Raise the bound of the first replicate, which users see, if that is cheap enough."""
        values = self.scanner.values
        work = estimate_matching_work(*values.shape)
        is_cheap = work <= _MATCHING_FRACTION * self.remaining_work
        if is_cheap and self._replicate_index == 0 and values.dtype == bool:
            self._raise_bound(
                compute_matching_bound(values, self._row_costs, self.scanner.max_items)
            )
            self._add_work(int(work))

    @contextmanager
    def use_linear_loss(self, costs: FloatArray) -> Iterator[Self]:
        """Yield a search with these costs and no allowance, whose work counts as this one's."""
        trial = copy(self)
        trial.context = replace(self.context, progress_callback=None)
        tolerance = float(_LOSS_TOLERANCE * costs @ self.objective.class_totals)
        trial.objective = self.objective._replace(
            costs=costs, allowances=np.full(2, inf), has_allowance=False, loss_tolerance=tolerance
        )
        trial._reset_incumbent()
        yield trial
        self.work, self.remaining_work = trial.work, trial.remaining_work
        self._set_relaxation()

    def _add_work(self, work: int) -> None:
        self.work += work
        self.remaining_work = min(
            self._work_limit - self.work, self._estimate_work_until_deadline()
        )

    def _reset_incumbent(self) -> None:
        self.best_card, self.lower_bound = _create_initial_card(self.scanner, self.objective), 0.0
        self._set_relaxation()

    def _set_relaxation(self) -> None:
        costs = select_linear_costs(self.objective, self.best_card, self.scanner.values)
        self.scanner.set_objective(self.objective, costs)
        self._linear_costs, self._row_costs = costs, costs[:, None] * self.objective.weights
        # Equal cases of opposite classes cost at least the lesser of their errors.
        self._raise_bound(float(self._row_costs.min(axis=0).sum()))

    def _raise_bound(self, linear_bound: float) -> None:
        bound = convert_linear_bound(linear_bound, self.objective, self._linear_costs)
        self.lower_bound = max(self.lower_bound, bound)

    def _estimate_work_until_deadline(self) -> float:
        """Return the work that one thread can do in the replicate's remaining time."""
        if not self._budget.limits.time_limit:
            return inf
        return (self._budget.remaining_seconds - self._reserved_seconds) / SECONDS_PER_WORK_UNIT


def _build_objective(problem: CardProblem, scanner: Scanner, replicate_index: int) -> Objective:
    indices = problem.y * scanner.row_count + scanner.row_indices
    case_weights, costs = problem.weights[replicate_index], problem.costs[replicate_index]
    weights: np.ndarray = np.bincount(indices, case_weights, 2 * scanner.row_count).reshape(2, -1)
    class_totals, allowances = weights.sum(axis=1), problem.allowances[replicate_index]
    has_integer_weights = bool((weights == weights.round()).all())
    return Objective(
        weights,
        class_totals,
        has_integer_weights,
        costs,
        np.floor(allowances) if has_integer_weights else allowances,
        bool(allowances.min() < inf),
        float(_LOSS_TOLERANCE * costs @ class_totals),
        float(_LOG_LOSS_TOLERANCE * class_totals.sum()),
    )


def _create_initial_card(scanner: Scanner, objective: Objective) -> FloatArray:
    """Return the better card without items; a forced variable makes its loss infinite."""
    if len(scanner.constraints.forced_variables):
        return create_card(scanner.max_items)
    # The threshold 0 misclassifies the negative class, and the threshold 1 the positive class.
    class_totals = objective.class_totals
    losses = np.where(class_totals <= objective.allowances, objective.costs * class_totals, np.inf)
    threshold = int(losses[1] < losses[0] - objective.loss_tolerance)
    return create_card(scanner.max_items, losses[threshold], threshold)
