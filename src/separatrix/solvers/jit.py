"""The decorators for compiled code. No other module calls `numba.njit`.

`kernel` marks a function that Python calls. The `step` decorators mark functions that only
compiled code calls; calling one from Python crashes the interpreter. A kernel may call steps in
its own directory and in the files directly under `solvers/`.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit

from separatrix.solvers.numba_compiler import (
    KernelCompiler,
    SimdKernelCompiler,
    StepCompiler,
    ignore_literal_arguments,
)
from separatrix.solvers.numba_internals import enable_disk_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# These LLVM flags let reductions vectorize, and preserve the semantics of NaN and infinity.
_REASSOCIATION_FLAGS = {"reassoc", "contract", "nsz"}
# Numba's rewrites serve array expressions and `raise`, and would take a sixth of the compilation.
_COMMON_OPTIONS = {
    "no_rewrites": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


@cache
def _compute_source_digest(directory: Path) -> int:
    sources = sorted({*directory.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


def _compile_kernel(function: Function, compiler: type[KernelCompiler]) -> Function:
    # Numba's cache key omits callees in other files and NUMBA_BOUNDSCHECK, so the name has both.
    digest = _compute_source_digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ += f"_{digest:08x}{'_checked' if config.BOUNDSCHECK else ''}"
    dispatcher = njit(fastmath=False, pipeline_class=compiler, **_COMMON_OPTIONS)(function)
    enable_disk_cache(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, release the GIL, and cache the result on disk."""
    return _compile_kernel(function, KernelCompiler)


def simd_kernel(function: Function) -> Function:
    """Mark a `kernel` whose loops are short or use explicit SIMD, so LLVM must not expand them."""
    return _compile_kernel(function, SimdKernelCompiler)


def _compile_step(function: Function, **options: Any) -> Function:
    options = {"fastmath": False, "_nrt": False, **_COMMON_OPTIONS, **options}
    dispatcher = njit(no_cpython_wrapper=True, pipeline_class=StepCompiler, **options)(function)
    ignore_literal_arguments(dispatcher)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Mark a helper without reference counting, which cannot allocate or return arrays."""
    return _compile_step(function)


def inline_step(function: Function) -> Function:
    """Mark a `step` in a hot loop, where passing its arrays would cost as much as its work."""
    return _compile_step(function, forceinline=True)


def vector_step(function: Function) -> Function:
    """Mark a `step` whose sums may be reassociated, so that its loops vectorize."""
    return _compile_step(function, fastmath=_REASSOCIATION_FLAGS)


def allocating_step(function: Function) -> Function:
    """Mark a helper with reference counting, which may allocate and return arrays."""
    return _compile_step(function, _nrt=True)
