"""Running tasks on threads or, through a joblib backend, in other processes.

The calling thread only waits, because Python handles Ctrl-C only between calls to compiled code.
"""

import math
import platform
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Generic, Self, TypeVar

import separatrix
from separatrix.exceptions import InputError
from separatrix.parallel.cluster import WorkerMonitor, check_worker_version, format_no_workers
from separatrix.parallel.threads import DaemonThreadPool, resolve_thread_count, validate_n_jobs

Task = TypeVar("Task")
Result = TypeVar("Result")
PollCallback = Callable[[], None]

_POLL_SECONDS = 0.1


def _do_nothing() -> None:
    pass


def map_parallel(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    n_jobs: int | None = -1,
    poll_callback: PollCallback = _do_nothing,
) -> Generator[tuple[int, Result], None, None]:
    """Yield `(index, function(tasks[index]))` for each task, in order of completion.

    The calling thread runs `poll_callback` ten times a second while it waits. Under a process
    backend, `function` and the tasks must be picklable.
    """
    n_jobs = validate_n_jobs(n_jobs)
    calls = [partial(_call_indexed, function, index, task) for index, task in enumerate(tasks)]
    if calls:
        run_calls = _run_in_processes if uses_process_backend() else _run_on_threads
        yield from run_calls(calls, n_jobs, poll_callback)


def run_in_background(
    function: Callable[[], Result],
    poll_callback: PollCallback = _do_nothing,
    timeout: float = math.inf,
) -> Result:
    """Return `function()`, computed on another thread while this one runs `poll_callback`.

    Raise `TimeoutError` after `timeout` seconds. After any exception `function` keeps running
    until it checks its `CancellationToken`.
    """
    deadline = time.monotonic() + timeout
    with DaemonThreadPool(1) as pool:
        future = pool.submit(function)
        while not wait([future], min(_POLL_SECONDS, deadline - time.monotonic())).done:
            if time.monotonic() >= deadline:
                raise TimeoutError
            poll_callback()
    return future.result()


class TaskQueue(Generic[Task, Result]):
    """Runs short tasks concurrently and returns their results in order of submission.

    A scheduler that submits in response to results is therefore deterministic. With
    `thread_count` 1, tasks run on the calling thread.
    """

    def __init__(self, function: Callable[[Task], Result], thread_count: int) -> None:
        self._function = function
        self._pool = DaemonThreadPool(thread_count) if thread_count > 1 else None
        self._pending: deque[tuple[Task, Callable[[], Result]]] = deque()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._pool:
            self._cleanup.enter_context(self._pool)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def __len__(self) -> int:
        return len(self._pending)

    def submit(self, task: Task) -> None:
        call = partial(self._function, task)
        self._pending.append((task, self._pool.submit(call).result if self._pool else call))

    def pop_result(self) -> tuple[Task, Result]:
        """Wait for the oldest task, and return it with its result."""
        task, get_result = self._pending.popleft()
        return task, get_result()


def uses_process_backend() -> bool:
    """Whether the caller has selected a joblib backend that runs tasks in other processes.

    The `multiprocessing` backend cannot stream results, so threads replace it on the same cores.
    """
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    return backend.supports_return_generator and not getattr(backend, "supports_sharedmem", False)


def _call_indexed(function: Callable[[Task], Result], index: int, task: Task) -> tuple[int, Result]:
    return index, function(task)


def _run_on_threads(
    calls: Sequence[Callable[[], Result]], n_jobs: int, poll_callback: PollCallback
) -> Generator[Result, None, None]:
    from threadpoolctl import threadpool_limits

    completed: SimpleQueue[Future[Result]] = SimpleQueue()
    thread_count = min(resolve_thread_count(n_jobs), len(calls)) if len(calls) > 1 else 1
    # BLAS threads would oversubscribe the cores and make sums depend on the machine.
    with threadpool_limits(1), DaemonThreadPool(thread_count) as pool:
        for call in calls:
            pool.submit(call).add_done_callback(completed.put)
        for _ in calls:
            yield _wait_for_completion(completed, poll_callback).result()


def _wait_for_completion(
    completed: SimpleQueue[Future[Result]], poll_callback: PollCallback
) -> Future[Result]:
    while True:
        with suppress(Empty):
            return completed.get(timeout=_POLL_SECONDS)
        poll_callback()


def _run_in_processes(
    calls: Sequence[Callable[[], Result]], n_jobs: int, poll_callback: PollCallback
) -> Generator[Result, None, None]:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    client = getattr(get_active_backend()[0], "client", None)
    monitor = WorkerMonitor(client) if client else None

    def poll() -> None:
        poll_callback()
        if monitor:
            monitor.poll()

    # Arguments would be scattered to one Dask worker and be lost with it. Values bound into the
    # function stay on the scheduler, which can then reassign the task.
    jobs = (delayed(partial(_call_on_worker, separatrix.__version__, call))() for call in calls)
    try:
        results = Parallel(n_jobs, return_as="generator_unordered")(jobs)
    except TimeoutError:
        raise InputError(format_no_workers(client)) from None
    while (result := run_in_background(partial(next, results, None), poll)) is not None:
        yield result


def _call_on_worker(expected_version: str, call: Callable[[], Result]) -> Result:
    """Check the version again, because a worker can join after the run has started."""
    check_worker_version(f"on {platform.node()}", separatrix.__version__, expected_version)
    return call()
