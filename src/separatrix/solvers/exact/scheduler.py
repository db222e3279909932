"""Runs the proof, the lower bound and the heuristics of a hard replicate, each with its share.

Work is submitted in slices whose results are processed in order of submission, so a run with a
given `max_work` and thread count is the same on any machine.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from separatrix.parallel.executor import TaskQueue
from separatrix.solvers.budget import UNLIMITED_WORK
from separatrix.solvers.exact.heuristics.restarts import LocalSearchPool
from separatrix.solvers.exact.iterative_deepening import IterativeDeepening
from separatrix.solvers.exact.shares import SharePolicy, Shares
from separatrix.solvers.exact.worker import Worker
from separatrix.solvers.exact.worker_pool import WorkerPool

# Called with (replicate index, objective, lower bound, work) between slices. It returns the
# fraction of the time limit that has passed, and raises to cancel.
ProgressReporter = Callable[[int, float, float, int], float]

# A slice is a fraction of the work so far, long enough to hide Python's overhead of about 50 us and
# short enough to spread a new incumbent within 10 ms.
_SLICE_DIVISOR, _MIN_SLICE_WORK, _MAX_SLICE_WORK = 16, 1_000_000, 10_000_000
# A small budget has shorter slices, so that each strategy gets one.
_MIN_SLICE_COUNT = 6
# With cones, the proof starts with this credit, because the other strategies' setup is costly.
_CONE_SETUP_WORK_PER_POINT = 20.0
# A smaller budget per replicate would not repay the compilation of the fractional packing.
_MIN_FRACTIONAL_WORK = 30_000_000


class _Strategy(Protocol):
    """A pool of objects that have `run(work_limit) -> work`."""

    def acquire(self) -> Any: ...

    def release(self, worker: Any, work: int, /) -> None: ...


class _Slice(NamedTuple):
    strategy_index: int
    worker: Any
    work_limit: int

    def run(self) -> int:
        return self.worker.run(self.work_limit)


class AuxiliaryWorkers:
    """The workers besides the main one. They are allocated once and reused by each replicate."""

    def __init__(self, main_worker: Worker, thread_count: int) -> None:
        problem, weights = main_worker.problem, main_worker.signed_weights
        self.thread_count = thread_count
        # The queue holds one spare slice, so that no thread waits for the scheduler.
        self.queue_length = thread_count + (thread_count > 1)
        self.proof = [Worker(problem, weights) for _ in range(self.queue_length - 1)]
        self.bound = [Worker(problem, weights) for _ in range(self.queue_length)]


class PortfolioScheduler:
    """Continues the replicate that `main_worker` is on, by deficit round robin."""

    def __init__(
        self,
        main_worker: Worker,
        workers: AuxiliaryWorkers,
        heuristics: LocalSearchPool,
        work_limit: int,
    ) -> None:
        state = main_worker.state
        self._main_worker, self._workers, self._work_limit = main_worker, workers, work_limit
        self._replicate_index = index = state.replicate_index
        state.replicate_stop, state.replicate_work_limit = index + 1, UNLIMITED_WORK
        result, weights = main_worker.get_result(index), main_worker.signed_weights[index]
        self._heuristics = heuristics
        self._incumbent = incumbent = heuristics.incumbent
        incumbent.update(result.objective, main_worker.rules[index])

        uses_cones = state.cone_count > 0
        self._policy = SharePolicy(uses_cones, main_worker.replicate_work)
        is_fractional = (
            work_limit > _MIN_FRACTIONAL_WORK
            and not uses_cones
            and main_worker.supports_fractional_packing
        )
        if is_fractional:
            main_worker.compile_fractional_kernel()
        self._proof = WorkerPool([main_worker, *workers.proof], index, incumbent, is_fractional)
        if is_fractional:
            self._proof.restart(result.objective_limit)

        workers.bound[0].result_fields[index] = main_worker.result_fields[index]
        bound_pool = WorkerPool(workers.bound, index, incumbent, is_fractional)
        table_size = main_worker.problem.data.points.size
        self._deepening = IterativeDeepening(bound_pool, incumbent, result.tolerance, table_size)

        self._strategies: tuple[_Strategy, ...] = (self._proof, self._deepening, self._heuristics)
        self._min_slice_work = min(_MIN_SLICE_WORK, work_limit // _MIN_SLICE_COUNT + 1)
        # Each strategy's share of the work minus the work it did. The heuristics have just run, and
        # the bound runs as soon as it has a share.
        setup_work = _CONE_SETUP_WORK_PER_POINT * len(weights) * uses_cones
        self._credits = [self._min_slice_work / 2 + setup_work, float(self._min_slice_work), 0.0]

    def run(self, report_progress: ProgressReporter) -> float:
        """Run until the proof or a limit, update the main worker's result, and return the bound."""
        is_running = self._should_continue(report_progress)
        with TaskQueue(_Slice.run, self._workers.thread_count) as queue:
            while is_running or len(queue):
                while is_running and len(queue) < self._workers.queue_length:
                    if (next_slice := self._create_slice()) is None:
                        break
                    queue.submit(next_slice)
                self._finish_slice(*queue.pop_result())
                is_running = is_running and self._should_continue(report_progress)
        self._store_result()
        return self._deepening.bound

    def _should_continue(self, report_progress: ProgressReporter) -> bool:
        work = self._policy.work
        time_fraction = report_progress(
            self._replicate_index, self._incumbent.objective, self._deepening.bound, work
        )
        self._policy.budget_fraction = max(time_fraction, work / self._work_limit)
        return self._policy.budget_fraction < 1 and not self._proof.is_done

    def _select_shares(self) -> Shares:
        proof_work = self._deepening.estimate_proof_work()
        return self._policy.select_shares(proof_work, is_bound_tight=self._deepening.is_done)

    def _create_slice(self) -> _Slice | None:
        """Serve the strategy with the most credit, or the proof if that one is busy."""
        work = self._policy.work
        remaining_work = max((self._work_limit - work) // self._workers.queue_length, 1)
        work_limit = min(max(work // _SLICE_DIVISOR, self._min_slice_work), _MAX_SLICE_WORK)
        # Threads share work only between slices, so shorter ones leave them less time idle.
        work_limit = min(work_limit // min(self._workers.thread_count, 2) + 1, remaining_work)
        self._heuristics.max_step_work = remaining_work
        shares = self._select_shares()
        eligible_indices = (index for index, share in enumerate(shares) if share)
        due_index = max(eligible_indices, key=self._credits.__getitem__)
        for index in (due_index, 0):
            if worker := self._strategies[index].acquire():
                self._credits[index] -= work_limit
                return _Slice(index, worker, work_limit)
        return None

    def _finish_slice(self, finished: _Slice, work: int) -> None:
        old_objective = self._incumbent.objective
        self._deepening.remaining_work = self._policy.total_work - self._policy.work
        self._strategies[finished.strategy_index].release(finished.worker, work)
        self._credits[finished.strategy_index] += finished.work_limit - work
        for index, share in enumerate(self._select_shares()):
            self._credits[index] += share * work
        self._policy.work += work
        self._policy.auxiliary_work += work * (finished.strategy_index > 0)
        if self._incumbent.objective < old_objective:
            self._policy.improvement_work = self._policy.work

    def _store_result(self) -> None:
        main_worker, index = self._main_worker, self._replicate_index
        result = main_worker.get_result(index)
        main_worker.set_incumbent(index, self._incumbent)
        result.is_finished, result.work = self._proof.is_done, self._policy.work
        pools = (self._proof, self._deepening.pool)
        result.unattained_objective = min(pool.unattained_objective for pool in pools)
        for worker in self._workers.proof:
            main_worker.cells += worker.cells
            worker.cells = []
