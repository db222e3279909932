"""Runs of simulated annealing, which start from the incumbent and from new rules in turn."""

from functools import cached_property

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.exact.heuristics.annealing import (
    BEST_RULE,
    RULE,
    WalkState,
    advance_walk,
    create_walk,
)
from separatrix.solvers.exact.heuristics.smoothing import minimize_smoothed_loss
from separatrix.solvers.exact.kernels.incumbent import evaluate_rule
from separatrix.solvers.exact.presolve.scaling import ScaledProblem
from separatrix.solvers.exact.worker import Incumbent, Worker

# The moves per dimension of the first run, the increment for each further run, and their limit.
_INITIAL_RUN_LENGTH, _RUN_LENGTH_INCREMENT, _MAX_RUN_LENGTH = 25, 8, 250
# With fewer values than this, smoothing costs more than a run. Least squares then replaces it, and
# the incumbent's run comes first.
_SMALL_TABLE_SIZE = 8_000
# A required case's weight in a starting rule, relative to the largest finite weight.
_REQUIRED_WEIGHT = 10
# The work of the run that interrupts a search on one worker.
_INITIAL_WORK = 100_000
# The work of Python's calls around one call of the kernel.
_CALL_OVERHEAD = 15_000


def is_small_table(problem: ScaledProblem) -> bool:
    return problem.data.points.size < _SMALL_TABLE_SIZE


def _clip_required_weights(signed_weights: FloatArray) -> FloatArray:
    magnitudes = np.abs(signed_weights)
    limit = _REQUIRED_WEIGHT * magnitudes.max(where=magnitudes < np.inf, initial=1.0)
    return np.minimum(np.maximum(signed_weights, -limit), limit)


class LocalSearch:
    """One thread's runs."""

    def __init__(
        self, problem: ScaledProblem, signed_weights: FloatArray, mean_weight: float, seed: int
    ) -> None:
        self._problem, self._signed_weights, self._seed = problem, signed_weights, seed
        points = signed_weights.nonzero()[0]
        weights = signed_weights[points] / mean_weight
        cases = problem.data.points.take(points, axis=0) * np.sign(weights)[:, None]
        # The limit makes a required case outweigh all the others together.
        self._walk = create_walk(cases, np.minimum(np.abs(weights), len(weights)), seed)
        self._state, self._run_count = WalkState.view(self._walk.state), 0
        self._is_small = is_small_table(problem)
        self.best = Incumbent(np.inf, np.zeros(cases.shape[1]))
        self.max_step_work = 0

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def run(self, work_limit: int) -> int:
        work = 0
        while work < work_limit:
            work += self.continue_run(work_limit - work)
        return work

    def continue_run(self, work_limit: int) -> int:
        """Continue the current run, or start the next, and return the work."""
        state, data = self._state, self._problem.data
        work = self._start_run() if state.move_index == state.move_count else 0
        work += advance_walk(self._walk, work_limit - work)
        rule = self._walk.vectors[BEST_RULE, : data.points.shape[1]]
        self.best.update(evaluate_rule(data, self._signed_weights, rule), rule)
        return work + _CALL_OVERHEAD + 2 * data.points.size

    def _start_run(self) -> int:
        """Return the work of finding the starting rule."""
        rule, work = self._select_starting_rule()
        self._walk.vectors[RULE, : len(rule)] = rule
        length = min(_INITIAL_RUN_LENGTH + _RUN_LENGTH_INCREMENT * self._run_count, _MAX_RUN_LENGTH)
        self._state.move_index, self._state.move_count = 0, length * len(rule)
        self._run_count += 1
        return work

    def _select_starting_rule(self) -> tuple[FloatArray, int]:
        """Return a rule and its work. Each new rule but the very first uses random weights."""
        if (self._run_count + self._is_small) % 2:
            return self.best.rule, 0
        weights = _clip_required_weights(self._signed_weights)
        if self._run_count or self._seed:
            exponent = self._generator.uniform(0.2, 1.0)
            weights = weights * self._generator.exponential(size=len(weights)) ** exponent
        if self._is_small:
            return self._problem.regress_on_points(weights), 2 * _CALL_OVERHEAD
        return minimize_smoothed_loss(self._problem, weights, self.max_step_work)


class LocalSearchPool:
    """Up to `search_count` local searches on the replicate that `worker` is on.

    They share `incumbent`. The scheduler sets `max_step_work`, so that one smoothing does not
    overrun a small budget.
    """

    def __init__(self, worker: Worker, search_count: int) -> None:
        self._worker, self.replicate_index = worker, worker.state.replicate_index
        weights, mean_weight = worker.signed_weights[self.replicate_index], worker.state.mean_weight
        self._new_searches = (
            LocalSearch(worker.problem, weights, mean_weight, seed) for seed in range(search_count)
        )
        self._available: list[LocalSearch] = []
        self.incumbent = worker.get_incumbent(self.replicate_index)
        self.max_step_work = 0

    def improve_worker(self, remaining_work: int) -> None:
        """Run the first search briefly, and give the worker its rule and its work."""
        self.max_step_work = remaining_work
        search = self.acquire()
        assert search is not None
        work = search.continue_run(min(_INITIAL_WORK, remaining_work // 2))
        self.release(search, work)
        self._worker.state.work += work
        self._worker.set_incumbent(self.replicate_index, self.incumbent)

    def acquire(self) -> LocalSearch | None:
        search = self._available.pop() if self._available else next(self._new_searches, None)
        if search:
            search.best.update(self.incumbent.objective, self.incumbent.rule)
            search.max_step_work = self.max_step_work
        return search

    def release(self, search: LocalSearch, work: int) -> None:
        self.incumbent.update(search.best.objective, search.best.rule)
        self._available.append(search)
