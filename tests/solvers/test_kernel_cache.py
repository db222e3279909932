"""A corrupt or unwritable kernel cache costs only a recompilation."""

import errno
from pathlib import Path

import pytest
from numba import config
from numba.core.caching import IndexDataCacheFile

from separatrix.solvers.jit import kernel, step


@step
def double_value(value):
    return 2 * value


def create_kernel():
    """Return a new dispatcher for the same cache entry, as a new process would have."""

    def compute_odd_number(index):
        return double_value(index) + 1

    return kernel(compute_odd_number)


def is_loaded_from_cache():
    dispatcher = create_kernel()
    assert dispatcher(3) == 7
    return bool(dispatcher.stats.cache_hits)


@pytest.fixture(autouse=True)
def use_temporary_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(config, "CACHE_LOCATOR_CLASSES", "", raising=False)


@pytest.mark.parametrize(("suffix", "kept_fraction"), [("nbi", 0), ("nbc", 0.5)])
def test_truncated_cache_file_is_rebuilt(tmp_path, suffix, kept_fraction):
    assert not is_loaded_from_cache()
    (path,) = Path(tmp_path).rglob(f"*.{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept_fraction)])
    assert not is_loaded_from_cache()
    assert is_loaded_from_cache()


@pytest.mark.parametrize("method", ["_save_index", "_save_data"])
def test_failed_cache_write_does_not_stop_the_call(monkeypatch, method):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, method, raise_disk_full)
        assert not is_loaded_from_cache()
    assert not is_loaded_from_cache()
    assert is_loaded_from_cache()
