"""The disk cache, and the private Numba names that other modules need.

This module and `numba_compiler.py` hold every use of Numba's private API. Check them first after a
Numba upgrade.
"""

from contextlib import suppress
from typing import Any

from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate

__all__ = ["AttributeTemplate", "cgutils", "enable_disk_cache"]


class _FaultTolerantCache(FunctionCache):
    """A disk cache in which a corrupt entry or a failed write costs only a recompilation."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # The base class also imports all of Numba's implementations, and through them SciPy, which
        # takes 0.4 s. Machine code needs only the memory allocator.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # Unpickling corrupt data can raise any exception type.
            self._clear_index()
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        try:
            super().save_overload(signature, compile_result)
        except Exception:
            # The index is written first, so it may now name another signature's data file.
            self._clear_index()

    def _clear_index(self) -> None:
        with suppress(OSError):
            self.flush()


def enable_disk_cache(dispatcher: Any) -> None:
    """Cache the dispatcher's machine code on disk, unless no cache directory is writable."""
    with suppress(RuntimeError):
        dispatcher._cache = _FaultTolerantCache(dispatcher.py_func)
