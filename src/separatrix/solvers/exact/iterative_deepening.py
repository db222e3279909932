"""A lower bound that rises with the work: prove that no rule has a given loss, then raise it."""

from math import exp, floor, inf, log

from separatrix.solvers.exact.worker import Incumbent, Worker
from separatrix.solvers.exact.worker_pool import WorkerPool

# Each iteration aims at this multiple of the previous one's work. All earlier iterations then cost
# two thirds of the last.
_TARGET_GROWTH = 2.5
# An unfinished iteration is lost, so it aims at no more than this fraction of the remaining work.
_MAX_REMAINING_FRACTION = 0.5
# An iteration that exceeds this multiple is abandoned for one with a third of its step.
_MAX_GROWTH, _STEP_REDUCTION = 12, 3
# Below this, an iteration's work is mostly overhead and says nothing about the growth rate.
_MIN_ITERATION_WORK = 200_000
# A step is at most this fraction of the incumbent's objective, and at most twice the previous one.
_MAX_STEP_FRACTION = 1 / 8
# The first step shrinks in proportion on a table with more values than this, as nodes cost more.
_SMALL_TABLE_SIZE = 1e4
# The least logarithmic growth assumed per iteration, and the most that `exp` is given.
_MIN_LOG_GROWTH, _MAX_LOG_GROWTH = 0.1, 200


class IterativeDeepening:
    def __init__(
        self, pool: WorkerPool, incumbent: Incumbent, tolerance: float, table_size: int
    ) -> None:
        self.pool, self._incumbent, self._tolerance = pool, incumbent, tolerance
        self.bound, self.remaining_work = 0.0, inf
        self._step = (
            _MAX_STEP_FRACTION * incumbent.objective * min(_SMALL_TABLE_SIZE / table_size, 1)
        )
        self._growth_rate = 0.0  # of log(work), per unit of loss
        self._previous_work, self._work = _MIN_ITERATION_WORK, 0
        self._start_iteration()

    @property
    def is_done(self) -> bool:
        return self.bound >= self._incumbent.objective - self._tolerance

    def estimate_proof_work(self) -> float:
        """Extrapolate the work of the iterations to the incumbent's objective.

        The growth rate rises with the bound, so a distant objective gets up to twice the rate.
        """
        objective = self._incumbent.objective
        gap = objective - self.bound
        log_growth = self._growth_rate * gap * (1 + gap / max(self.bound, gap, 1))
        return self._previous_work * exp(min(log_growth, _MAX_LOG_GROWTH))

    def acquire(self) -> Worker | None:
        return None if self._is_too_costly else self.pool.acquire()

    def release(self, worker: Worker, work: int) -> None:
        self.pool.release(worker, work)
        self._work += work
        if self.pool.is_done:
            self._finish_iteration()
            self._start_iteration()
        elif self._is_too_costly and self.pool.is_paused:
            self._step /= _STEP_REDUCTION
            self._previous_work *= 2
            self._start_iteration()

    @property
    def _is_too_costly(self) -> bool:
        return self._work > _MAX_GROWTH * self._previous_work and self._step > 1

    def _start_iteration(self) -> None:
        self._step, self._work = max(floor(self._step), 1), 0
        self.pool.restart(self.bound + self._step - 1)

    def _finish_iteration(self) -> None:
        objective, work = self._incumbent.objective, max(self._work, _MIN_ITERATION_WORK)
        self.bound = min(self.bound + self._step, objective)
        rate = max(log(work / self._previous_work), _MIN_LOG_GROWTH) / self._step
        self._growth_rate = max(rate, (rate + self._growth_rate) / 2)
        target_growth = min(_TARGET_GROWTH, _MAX_REMAINING_FRACTION * self.remaining_work / work)
        target_step = log(max(target_growth, 1)) / self._growth_rate
        self._step = min(target_step, 2 * self._step, _MAX_STEP_FRACTION * objective)
        self._previous_work = work
