"""The thread count that `n_jobs` stands for, and the pool that runs every worker thread."""

from collections.abc import Callable
from concurrent.futures import Future
from numbers import Integral
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

from separatrix.exceptions import InputError
from separatrix.option_names import format_option

Result = TypeVar("Result")


def validate_n_jobs(n_jobs: int | None) -> int:
    """Return `n_jobs` as a nonzero int; None means 1."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"{format_option('n_jobs')} must be an integer >= 1, or -1 for all cores, "
            f"got {n_jobs!r}."
        )
    return int(n_jobs)


def resolve_thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn, -1 means every core within the CPU affinity and quota, -2 all but one.

    A negative `n_jobs` imports joblib, which takes longer than a small fit, so call this only
    where threads are about to start.
    """
    n_jobs = validate_n_jobs(n_jobs)
    if n_jobs > 0:
        return n_jobs
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + n_jobs)


class DaemonThreadPool:
    """A thread pool that is never joined, neither at the end of its block nor at process exit.

    `ThreadPoolExecutor` joins its threads, so Ctrl-C or a timeout would have to wait for a
    running kernel or for the compiler. Tasks that have not started when the block ends are
    cancelled.
    """

    def __init__(self, thread_count: int) -> None:
        self._thread_count, self._is_closed = thread_count, False
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        for _ in range(self._thread_count):
            Thread(target=self._run_tasks, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        for _ in range(self._thread_count):
            self._queue.put(None)

    def submit(self, function: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.put((future, function))
        return future

    def _run_tasks(self) -> None:
        for future, function in iter(self._queue.get, None):
            if self._is_closed:
                future.cancel()
                continue
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
