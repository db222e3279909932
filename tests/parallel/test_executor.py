import os
import threading
import time

import joblib
import pytest

from separatrix import InputError
from separatrix.parallel.executor import TaskQueue, map_parallel, run_in_background
from separatrix.parallel.threads import resolve_thread_count


def test_map_parallel_indexes_results_and_propagates_errors():
    assert dict(map_parallel(abs, [-3, 1, -2], n_jobs=2)) == {0: 3, 1: 1, 2: 2}
    with pytest.raises(ValueError, match="invalid literal"):
        list(map_parallel(int, ["1", "x"]))


def test_interrupt_neither_waits_for_running_tasks_nor_starts_queued_ones():
    release, started = threading.Event(), []

    def wait_for_release(task):
        started.append(task)
        release.wait(30)

    def raise_interrupt():
        if started:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(map_parallel(wait_for_release, range(5), 1, raise_interrupt))
    release.set()
    time.sleep(0.1)
    assert started == [0]


def test_background_task_returns_raises_or_times_out():
    assert run_in_background(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        run_in_background(lambda: 1 / 0)
    release = threading.Event()
    with pytest.raises(TimeoutError):
        run_in_background(release.wait, timeout=0.01)
    release.set()


@pytest.mark.parametrize("thread_count", [1, 3])
def test_task_queue_returns_results_in_submission_order(thread_count):
    delays = [0.05, 0.0, 0.02]
    with TaskQueue(lambda delay: time.sleep(delay) or -delay, thread_count) as queue:
        for delay in delays:
            queue.submit(delay)
        assert [queue.pop_result() for _ in delays] == [(delay, -delay) for delay in delays]
        assert not queue


def test_thread_count_follows_scikit_learn():
    assert [resolve_thread_count(n_jobs) for n_jobs in (None, 3, -10_000)] == [1, 3, 1]
    with pytest.raises(InputError, match="n_jobs must be"):
        resolve_thread_count(0)


def test_thread_count_respects_joblibs_cpu_limit(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert resolve_thread_count(-1) == 1


@pytest.mark.parametrize(
    ("backend", "uses_processes"),
    [("threading", False), ("multiprocessing", False), ("loky", True)],
)
def test_every_joblib_backend_works(backend, uses_processes):
    with joblib.parallel_config(backend=backend):
        results = dict(map_parallel(lambda task: (task, os.getpid()), "ab", n_jobs=2))
    assert [results[index][0] for index in (0, 1)] == ["a", "b"]
    assert (results[0][1] != os.getpid()) == uses_processes
