"""Connecting to a Dask scheduler, and checking its workers."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from separatrix import __version__
from separatrix.exceptions import InputError

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_CHECK_INTERVAL_SECONDS = 2.0


@contextmanager
def use_dask_scheduler(address: str | None) -> Iterator[None]:
    """Within the block, `map_parallel` uses the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "dask[distributed]".') from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            raise InputError(format_no_workers(client))
        with parallel_config(backend="dask"):
            yield


class WorkerMonitor:
    """Rejects workers with another version of separatrix, and warns while there are none."""

    def __init__(self, client: Any) -> None:
        self._client, self._has_workers = client, True
        self._check_time = time.monotonic()

        # A nested function is pickled by value, so it also runs where separatrix is missing.
        def get_installed_version() -> str | None:
            from importlib import import_module, util

            return import_module("separatrix").__version__ if util.find_spec("separatrix") else None

        for address, version in client.run(get_installed_version).items():
            check_worker_version(address, version, __version__)

    def poll(self) -> None:
        if time.monotonic() - self._check_time < _WORKER_CHECK_INTERVAL_SECONDS:
            return
        had_workers, self._has_workers = self._has_workers, bool(self._client.nthreads())
        self._check_time = time.monotonic()
        if had_workers and not self._has_workers:
            warnings.warn(f"Waiting. {format_no_workers(self._client)}", stacklevel=1)


def check_worker_version(worker: str, worker_version: str | None, expected_version: str) -> None:
    if worker_version != expected_version:
        installed = f"separatrix {worker_version}" if worker_version else "no separatrix"
        raise InputError(
            f"The worker {worker} has {installed}, and this machine has {expected_version}. "
            "Install the same version on every machine, and restart the workers."
        )


def format_no_workers(client: Any) -> str:
    return f"The scheduler has no workers. Start one: dask worker {client.scheduler.address}"
