"""Several workers on the search of one replicate."""

from collections.abc import Sequence

from separatrix.solvers.exact.worker import Incumbent, Worker


class WorkerPool:
    """Continues the search of `workers[0]`, with the others initially idle.

    Workers exchange work and incumbents only in `acquire` and `release`, while they do not run.
    `is_fractional` selects the fractional packing from the next `restart` on.
    """

    def __init__(
        self,
        workers: Sequence[Worker],
        replicate_index: int,
        incumbent: Incumbent,
        is_fractional: bool,
    ) -> None:
        self._is_fractional = is_fractional
        self._workers, self._available = workers, list(workers)
        self._replicate_index, self._incumbent = replicate_index, incumbent
        self._results = [worker.get_result(replicate_index) for worker in workers]
        for worker in workers[1:]:
            worker.assign_replicates(replicate_index + 1, replicate_index + 1)
            worker.result_fields[replicate_index] = workers[0].result_fields[replicate_index]

    @property
    def is_paused(self) -> bool:
        return len(self._available) == len(self._workers)

    @property
    def is_done(self) -> bool:
        return self.is_paused and all(worker.is_done for worker in self._workers)

    @property
    def unattained_objective(self) -> float:
        return min(result.unattained_objective for result in self._results)

    def restart(self, objective_limit: float) -> None:
        stop = self._replicate_index + 1
        for worker, result in zip(self._workers, self._results, strict=True):
            worker.assign_replicates(stop, stop)
            result.objective_limit = objective_limit
        self._workers[0].assign_replicates(self._replicate_index, stop)
        self._workers[0].state.uses_fractional_packing = self._is_fractional

    def acquire(self) -> Worker | None:
        """Return an available worker that has work, after it has shared with the idle ones."""
        worker = next((worker for worker in self._available if not worker.is_done), None)
        if worker is None:
            return None
        self._available.remove(worker)
        for other in self._available:
            if other.is_done:
                worker.share_work(other)
        worker.set_incumbent(self._replicate_index, self._incumbent)
        return worker

    def release(self, worker: Worker, work: int) -> None:
        objective = worker.get_result(self._replicate_index).objective
        self._incumbent.update(objective, worker.rules[self._replicate_index])
        self._available.append(worker)
