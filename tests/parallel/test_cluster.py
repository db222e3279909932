import subprocess
import sys
import time
import warnings

import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

from separatrix import InputError, compare, simulate
from separatrix.parallel import cluster, progress
from separatrix.parallel.executor import map_parallel
from tests.study.helpers import assert_same_study
from tests.support import load_frame


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    http_options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options, scheduler_kwargs=http_options) as local_cluster:
        yield local_cluster.scheduler_address


@pytest.fixture
def start_workers(scheduler, tmp_path):
    arguments = [scheduler, "--nthreads", "2", "--no-nanny", "--local-directory", tmp_path]
    arguments += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    processes = []

    def start_workers(worker_count, setup_code="pass"):
        code = f"{setup_code}; from distributed.cli.dask_worker import main; main()"
        command = [sys.executable, "-c", code, *arguments]
        processes.extend(subprocess.Popen(command) for _ in range(worker_count))
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=120)
        return processes

    yield start_workers
    for process in processes:
        process.kill()
        process.wait()


def test_tables_equal_local_ones_after_a_worker_is_killed(scheduler, start_workers, monkeypatch):
    def kill_worker(report):
        if report.done >= 30:
            workers[0].kill()

    workers = start_workers(2)
    X, y = load_frame("banknote")
    settings = {"methods": "fisher,lp", "subsets": "all", "folds": 20}
    local = compare(X, y, **settings)
    monkeypatch.setattr(progress, "_REPORT_INTERVAL_SECONDS", 0)
    with cluster.use_dask_scheduler(scheduler):
        remote = compare(X, y, **settings, progress=kill_worker)
    assert workers[0].wait(10) != 0
    assert_same_study(remote, local)
    with Client(scheduler) as client:
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0


def test_scheduler_without_workers_is_rejected(scheduler):
    with pytest.raises(InputError, match="no workers"):
        simulate("fisher", 10, scheduler=scheduler)
    with (
        Client(scheduler),
        parallel_config(backend="dask", wait_for_workers_timeout=0.1),
        pytest.raises(InputError, match="no workers"),
    ):
        simulate("fisher", 10)


def test_worker_with_another_version_is_rejected(scheduler, start_workers, monkeypatch):
    start_workers(1, "import separatrix; separatrix.__version__ = '0.0.1'")
    with pytest.raises(InputError, match=r"tcp://127.0.0.1:\d+ has separatrix 0.0.1"):
        simulate("fisher", 10, scheduler=scheduler)
    # A worker that joins after the first check is rejected by its first task.
    monkeypatch.setattr(cluster, "check_worker_version", lambda *arguments: None)
    with pytest.raises(InputError, match=r"has separatrix 0\.0\.1"):
        simulate("fisher", 10, scheduler=scheduler)


def test_losing_the_last_worker_gives_a_warning(scheduler, start_workers, monkeypatch):
    (worker,) = start_workers(1)
    monkeypatch.setattr(cluster, "_WORKER_CHECK_INTERVAL_SECONDS", 0)
    with cluster.use_dask_scheduler(scheduler), warnings.catch_warnings():
        warnings.filterwarnings("error", "Waiting")
        with pytest.raises(UserWarning, match="no workers"):
            list(map_parallel(time.sleep, [30, 30], poll_callback=worker.kill))
