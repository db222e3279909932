"""Explicit SIMD: a vector of 8 float64 or 16 float32 values as one Numba value.

Why: the inner loops of the search run over a rule's coefficients, typically 3 to 30. That is too
short for LLVM's loop vectorizer, which spends longer in its prologue and epilogue than in the loop.

How: each function here emits a few LLVM instructions on a 512-bit vector, which LLVM splits
into the registers of the host CPU (one with AVX-512, two with AVX2, four with NEON or SSE2). No
instruction is specific to a CPU. Arrays that are loaded pad their last axis to a multiple of
the lane count, so no loop has a remainder. A comparison returns an integer with one bit per lane,
so masks combine with `&`, `|` and `~`, and a zero mask is false.

The functions exist only in compiled code. Their bodies run at compile time and receive an
`llvmlite` instruction builder followed by the operands.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from separatrix.solvers.numba_internals import cgutils
from separatrix.solvers.views import emit_address, tag_access

LANE_COUNT, FLOAT32_LANE_COUNT = 8, 16
Vector = Any

_LLVM_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, scalar_type: Any, llvm_type: Any) -> None:
        super().__init__(name=f"Vector({scalar_type})")
        self.scalar_type, self.llvm_type = scalar_type, llvm_type


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """Tells Numba to keep a `_VectorType` value in an LLVM vector register."""

    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.llvm_type)


_FLOAT64_VECTOR = _VectorType(types.float64, ir.VectorType(ir.DoubleType(), LANE_COUNT))
_FLOAT32_VECTOR = _VectorType(types.float32, ir.VectorType(ir.FloatType(), FLOAT32_LANE_COUNT))
_VECTOR_TYPES = {types.float64: _FLOAT64_VECTOR, types.float32: _FLOAT32_VECTOR}
# Placeholders in a signature for the operands' vector type and for its scalar type.
_vector, _scalar = object(), object()


def _define_operation(*signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *operands)` into a function for compiled code.

    `signature` is the result type and then the operand types.
    """

    def resolve_signature(vector_type: _VectorType) -> Any:
        placeholders = {_vector: vector_type, _scalar: vector_type.scalar_type}
        result_type, *operand_types = (placeholders.get(item, item) for item in signature)
        return result_type(*operand_types)

    def infer_types(a: Any, b: Any = None, c: Any = None) -> Any:
        return resolve_signature(_FLOAT32_VECTOR if _FLOAT32_VECTOR in (a, b) else _FLOAT64_VECTOR)

    def register(emit: Callable[..., Any]) -> Any:
        def reject_call() -> None:
            raise TypeError(f"{emit.__name__} can be called only from compiled code.")

        reject_call.__name__ = reject_call.__qualname__ = emit.__name__
        type_callable(reject_call)(lambda _: infer_types)
        for operand_types in {resolve_signature(item).args for item in _VECTOR_TYPES.values()}:
            lower_builtin(reject_call, *operand_types)(
                lambda _, builder, __, operands: emit(builder, *operands)
            )
        return reject_call

    return register


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(
        lambda _: lambda a, b: a if isinstance(a, _VectorType) and a == b else None
    )
    lower_builtin(function, _VectorType, _VectorType)(
        lambda _, builder, __, operands: getattr(builder, instruction)(*operands)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _emit_call(builder: Any, name: str, *operands: Any) -> Any:
    """Call the LLVM intrinsic `name`, whose result has the type of its first operand."""
    vector_type = operands[0].type
    name += f".v{vector_type.count}{vector_type.element.intrinsic_name}"
    signature = ir.FunctionType(vector_type, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _emit_shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(_LLVM_INDEX, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, indices)


def _emit_reduction(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lanes pairwise in a fixed order, so that sums are the same on every CPU."""
    distance = lane_count = vector.type.count
    while distance := distance // 2:
        partners = _emit_shuffle(builder, vector, [lane ^ distance for lane in range(lane_count)])
        vector = combine(vector, partners)
    return builder.extract_element(vector, _LLVM_INDEX(0))


def _create_selector(builder: Any, comparison: str) -> Callable[[Any, Any], Any]:
    """Compare and select is one instruction on x86, unlike `llvm.minnum` with its NaN rules."""
    return lambda a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _emit_mask(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _emit_address(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    llvm_type = _VECTOR_TYPES[signature.args[0].dtype].llvm_type
    address = emit_address(context, builder, signature, operands, llvm_type.count)
    return builder.bitcast(address, llvm_type.as_pointer())


@intrinsic
def load(_: Any, view: Any, index: Any) -> Any:
    """Return the vector that starts at `view[index]`; `index` is a tuple."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _emit_address(context, builder, signature, operands)
        return tag_access(builder.load(address, align=4), view.dtype)

    return _VECTOR_TYPES[view.dtype](view, index), emit


@intrinsic
def store(_: Any, view: Any, index: Any, vector: Any) -> Any:
    """Write `vector` to the elements that start at `view[index]`."""

    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _emit_address(context, builder, signature, operands)
        tag_access(builder.store(operands[2], address, align=4), view.dtype)
        return context.get_dummy_value()

    return types.none(view, index, vector), emit


def _emit_broadcast(builder: Any, value: Any, lane_count: int) -> Any:
    undefined = ir.Constant(ir.VectorType(value.type, lane_count), ir.Undefined)
    vector = builder.insert_element(undefined, value, _LLVM_INDEX(0))
    return _emit_shuffle(builder, vector, [0] * lane_count)


@_define_operation(_FLOAT64_VECTOR, types.float64)
def broadcast(builder: Any, value: Any) -> Any:
    """Return `value` in every lane of a float64 vector."""
    return _emit_broadcast(builder, value, LANE_COUNT)


@_define_operation(_FLOAT32_VECTOR, types.float32)
def broadcast_float32(builder: Any, value: Any) -> Any:
    return _emit_broadcast(builder, value, FLOAT32_LANE_COUNT)


@_define_operation(_vector, _vector, _vector, _vector)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused where the CPU supports it."""
    return _emit_call(builder, "llvm.fmuladd", a, b, c)


@_define_operation(_vector, _vector)
def absolute(builder: Any, a: Any) -> Any:
    return _emit_call(builder, "llvm.fabs", a)


@_define_operation(_vector, _vector, _vector)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _create_selector(builder, "<")(a, b)


@_define_operation(_vector, _vector, _vector)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _create_selector(builder, ">")(a, b)


@_define_operation(types.int64, _vector, _vector)
def compare_less(builder: Any, a: Any, b: Any) -> Any:
    """Return the mask of the lanes in which a < b."""
    return _emit_mask(builder, "<", a, b)


@_define_operation(types.int64, _vector, _vector)
def compare_equal(builder: Any, a: Any, b: Any) -> Any:
    """Return the mask of the lanes in which a == b."""
    return _emit_mask(builder, "==", a, b)


@_define_operation(_vector, types.int64, _vector, _vector)
def select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes of `mask` and `b` in the others."""
    bits = builder.trunc(mask, ir.IntType(a.type.count))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), a.type.count)), a, b)


@_define_operation(types.int64, types.int64)
def find_first_lane(builder: Any, mask: Any) -> Any:
    """Return the index of the lowest set bit of `mask`."""
    return builder.cttz(mask, ir.IntType(1)(0))


@_define_operation(types.int64, types.int64)
def count_lanes(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@_define_operation(_scalar, _vector, types.int64)
def extract_lane(builder: Any, vector: Any, lane: Any) -> Any:
    return builder.extract_element(vector, lane)


@_define_operation(_scalar, _vector)
def reduce_min(builder: Any, vector: Any) -> Any:
    return _emit_reduction(builder, vector, _create_selector(builder, "<"))


@_define_operation(_scalar, _vector)
def reduce_max(builder: Any, vector: Any) -> Any:
    return _emit_reduction(builder, vector, _create_selector(builder, ">"))


@_define_operation(_scalar, _vector)
def reduce_sum(builder: Any, vector: Any) -> Any:
    return _emit_reduction(builder, vector, builder.fadd)


@_define_operation(_vector, _vector, _vector)
def permute(builder: Any, vector: Any, lanes: Any) -> Any:
    """Return the vector whose lane k is `vector[lanes[k]]`."""
    indices = builder.fptosi(lanes, ir.VectorType(ir.IntType(64), vector.type.count))
    result = ir.Constant(vector.type, ir.Undefined)
    for lane in map(_LLVM_INDEX, range(vector.type.count)):
        value = builder.extract_element(vector, builder.extract_element(indices, lane))
        result = builder.insert_element(result, value, lane)
    return result


@_define_operation(_FLOAT32_VECTOR, _FLOAT32_VECTOR, _FLOAT32_VECTOR)
def divide_roughly(builder: Any, a: Any, b: Any) -> Any:
    """Return a / b to within 13 %, for positive values, by subtracting their bit patterns.

    Where a is 0, the result is negative, NaN, or below 1e-37 / b.
    """
    integer_type = ir.VectorType(_LLVM_INDEX, FLOAT32_LANE_COUNT)
    a_bits, b_bits, one_bits = (builder.bitcast(x, integer_type) for x in (a, b, a.type(1.0)))
    return builder.bitcast(builder.sub(builder.add(a_bits, one_bits), b_bits), a.type)


@_define_operation(_FLOAT32_VECTOR, _FLOAT32_VECTOR, types.int64, types.int64)
def attach_indices(builder: Any, vector: Any, first_index: Any, index_mask: Any) -> Any:
    """Replace the bits of `index_mask` in each lane by `first_index | lane`.

    The maximum of such values then carries its own index, which saves a search for it.
    """
    first_index, index_mask = (
        _emit_broadcast(builder, builder.trunc(value, _LLVM_INDEX), FLOAT32_LANE_COUNT)
        for value in (first_index, index_mask)
    )
    indices = builder.or_(first_index, first_index.type(list(range(FLOAT32_LANE_COUNT))))
    bits = builder.and_(builder.bitcast(vector, indices.type), builder.not_(index_mask))
    return builder.bitcast(builder.or_(bits, indices), vector.type)


@_define_operation(types.int64, types.float32, types.int64)
def read_index(builder: Any, value: Any, index_mask: Any) -> Any:
    """Return the index that `attach_indices` gave to `value`."""
    bits = builder.zext(builder.bitcast(value, _LLVM_INDEX), index_mask.type)
    return builder.and_(bits, index_mask)
