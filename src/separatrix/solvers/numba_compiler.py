"""Numba's compiler without the work that kernels do not need, for a shorter first run.

Nothing here changes how other code in the process is compiled.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.targetconfig import ConfigStack

# These passes handle features that no kernel uses, or only produce diagnostics.
_UNUSED_PASSES = {
    "AnnotateTypes",
    "FindLiterallyCalls",
    "InlineClosureLikes",
    "InlineInlinables",
    "LiteralPropagationSubPipelinePass",
    "LiteralUnroll",
    "MakeFunctionToJitFunction",
    "RewriteDynamicRaises",
    "WithLifting",
}

_resolve_call = types.BaseFunction.get_call_type
_resolved_calls: dict[Any, Any] = {}


def _resolve_call_once(function: Any, context: Any, args: Any, keywords: Any) -> Any:
    """Memoize the signature of a built-in call such as `a[i]`, for which Numba tries 20 templates.

    The key has the options that the implementation inherits from its caller.
    """
    options = ConfigStack.top_or_none()
    if keywords or options is None:
        return _resolve_call(function, context, args, keywords)
    key = (function, tuple(args), options.nrt, bool(options.fastmath))
    if key not in _resolved_calls:
        signature = _resolve_call(function, context, args, keywords)
        _resolved_calls[key] = signature, function.get_impl_key(signature)
    signature, function._impl_keys[signature.args] = _resolved_calls[key]
    return signature


@contextmanager
def _speed_up_compilation() -> Iterator[None]:
    """Memoize calls and pause the garbage collector. The caller holds Numba's compiler lock."""
    previous_resolver, was_collecting = types.BaseFunction.get_call_type, gc.isenabled()
    types.BaseFunction.get_call_type = _resolve_call_once
    gc.disable()
    try:
        yield
    finally:
        types.BaseFunction.get_call_type = previous_resolver
        if was_collecting:
            gc.enable()


class _KernelLibrary(JITCodeLibrary):
    """LLVM IR that is optimized once, after all its steps are linked in."""

    expands_loops = True

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = options.loop_vectorization = self.expands_loops
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _SimdKernelLibrary(_KernelLibrary):
    """LLVM IR whose loops are neither unrolled nor vectorized."""

    expands_loops = False


class _StepLibrary(_KernelLibrary):
    """LLVM IR that is linked into its callers, and never optimized or executed on its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # After finalization Numba stores a pointer in the machine code, which does not exist here.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class KernelCompiler(Compiler):
    """The pipeline for functions that Python calls."""

    library_class: type[JITCodeLibrary] = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            item for item in pipeline.passes if item[0].__name__ not in _UNUSED_PASSES
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        with _speed_up_compilation():
            return super().compile_extra(function)


class SimdKernelCompiler(KernelCompiler):
    """The pipeline for kernels whose loops are short or use explicit SIMD."""

    library_class = _SimdKernelLibrary


class StepCompiler(KernelCompiler):
    """The pipeline for functions that only compiled code calls.

    By default Numba optimizes each function together with all its callees and generates machine
    code for it, so a helper at call depth d is compiled d + 1 times. Here only the kernel is.
    """

    library_class = _StepLibrary


def ignore_literal_arguments(dispatcher: Any) -> None:
    """Compile a step once for each type of argument, not once more for each constant."""
    get_call_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: get_call_template(
        tuple(map(types.unliteral, args)), keywords
    )
