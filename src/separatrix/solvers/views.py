"""Lightweight views of a kernel's arrays, which compile faster than Numba's array types.

Numba passes an array as seven or more values, and a named tuple as all the values of its arrays.
It emits code to unpack them at every call and index expression, and that code dominates the
compilation of a kernel with many steps. A kernel therefore converts its arguments with `as_view`:

- A C-contiguous array becomes a pointer and a shape. It supports `len`, `shape`, and integer
  indices, which must not be negative. Fewer indices than axes give a view of the remaining axes.
  A view of one axis also supports `[start:stop]`, with `0 <= start <= stop`.
- A named tuple becomes one pointer to its converted fields, on the kernel's stack.

Views own no memory. A function must therefore convert only its own arguments, which its caller
keeps alive, and a kernel must not return a view.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr,
    lower_getattr_generic,
    models,
    register_model,
)

from separatrix.solvers.numba_internals import AttributeTemplate, cgutils

Value = TypeVar("Value")


class _ArrayView(types.Buffer):
    pass


@register_model(_ArrayView)
class _ArrayViewModel(models.StructModel):
    def __init__(self, manager: Any, view_type: _ArrayView) -> None:
        shape_type = types.UniTuple(types.intp, view_type.ndim)
        members = [("data", types.CPointer(view_type.dtype)), ("shape", shape_type)]
        super().__init__(manager, view_type, members)


class _TupleView(types.Type):
    def __init__(self, tuple_type: Any) -> None:
        self.tuple_type = tuple_type
        self.field_types = [_get_view_type(field_type) for field_type in tuple_type]
        super().__init__(name=f"{tuple_type.instance_class.__name__}View")

    @property
    def key(self) -> Any:
        return self.tuple_type


@register_model(_TupleView)
class _TupleViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view_type: _TupleView) -> None:
        fields = [manager.lookup(item).get_value_type() for item in view_type.field_types]
        self.struct_type = ir.LiteralStructType(fields)
        super().__init__(manager, view_type, self.struct_type.as_pointer())


def _get_view_type(value_type: Any) -> Any:
    if isinstance(value_type, types.BaseNamedTuple):
        return _TupleView(value_type)
    if isinstance(value_type, types.Array):
        if value_type.layout != "C":
            raise TypeError(f"as_view needs a C-contiguous array, got {value_type}.")
        return _ArrayView(value_type.dtype, value_type.ndim, "C")
    return value_type


def _emit_view(context: Any, builder: Any, value_type: Any, value: Any) -> Any:
    view_type = _get_view_type(value_type)
    if isinstance(view_type, _ArrayView):
        model = context.data_model_manager[value_type]
        members = [model.get(builder, value, name) for name in ("data", "shape")]
        return cgutils.make_anonymous_struct(builder, members)
    if isinstance(view_type, _TupleView):
        fields = [
            _emit_view(context, builder, field_type, builder.extract_value(value, index))
            for index, field_type in enumerate(value_type)
        ]
        return cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, fields))
    return value


@intrinsic
def _as_view(_: Any, value_type: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return _emit_view(context, builder, value_type, operands[0])

    return _get_view_type(value_type)(value_type), emit


as_view = cast(Callable[[Value], Value], _as_view)


def tag_access(instruction: Any, memory_kind: Any) -> Any:
    """Tell LLVM that a load or store cannot alias those of another `memory_kind`."""
    module = instruction.module
    root, offset = module.add_metadata(["views"]), ir.IntType(64)(0)
    node = module.add_metadata([str(memory_kind), root, offset])
    instruction.set_metadata("tbaa", module.add_metadata([node, node, offset]))
    return instruction


@infer_getattr
class _TupleViewAttributes(AttributeTemplate):
    key = _TupleView

    def generic_resolve(self, view_type: _TupleView, name: str) -> Any:
        return dict(zip(view_type.tuple_type.fields, view_type.field_types, strict=True)).get(name)


@lower_getattr_generic(_TupleView)
def _emit_field(context: Any, builder: Any, view_type: _TupleView, view: Any, name: str) -> Any:
    index = view_type.tuple_type.fields.index(name)
    return tag_access(builder.load(cgutils.gep_inbounds(builder, view, 0, index)), "field")


@infer_getattr
class _ArrayViewAttributes(AttributeTemplate):
    key = _ArrayView

    def resolve_shape(self, view_type: _ArrayView) -> Any:
        return types.UniTuple(types.intp, view_type.ndim)


@lower_getattr(_ArrayView, "shape")
def _emit_shape(context: Any, builder: Any, view_type: _ArrayView, view: Any) -> Any:
    return builder.extract_value(view, 1)


@lower_builtin(len, _ArrayView)
def _emit_length(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    return builder.extract_value(operands[0], [1, 0])


def emit_address(
    context: Any, builder: Any, signature: Any, operands: Any, item_count: int = 1
) -> Any:
    """Return the address of `view[index]`, the first two operands, for `item_count` items."""
    (view_type, index_type), (view, index) = signature.args[:2], operands[:2]
    is_tuple = isinstance(index_type, types.BaseTuple)
    index_types = list(index_type) if is_tuple else [index_type]
    offset = None
    for axis in range(view_type.ndim):
        if axis > 0:
            offset = builder.mul(offset, builder.extract_value(view, [1, axis]), flags=["nsw"])
        if axis >= len(index_types):
            continue
        item = builder.extract_value(index, axis) if is_tuple else index
        item = context.cast(builder, item, index_types[axis], types.intp)
        if context.enable_boundscheck:
            length = builder.extract_value(view, [1, axis])
            if axis == view_type.ndim - 1:
                length = builder.sub(length, length.type(item_count - 1))
            cgutils.do_boundscheck(context, builder, item, length)
        offset = builder.add(offset, item, flags=["nsw"]) if axis > 0 else item
    return builder.gep(builder.extract_value(view, 0), [offset], inbounds=True)


@lower_builtin(operator.getitem, _ArrayView, types.Integer)
@lower_builtin(operator.getitem, _ArrayView, types.BaseTuple)
def _emit_getitem(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    address, item_type = emit_address(context, builder, signature, operands), signature.return_type
    if isinstance(item_type, _ArrayView):
        axes = range(signature.args[0].ndim)[-item_type.ndim :]
        shape = [builder.extract_value(operands[0], [1, axis]) for axis in axes]
        return cgutils.make_anonymous_struct(builder, [address, cgutils.pack_array(builder, shape)])
    if isinstance(item_type, types.Record):
        return address
    item = tag_access(builder.load(address), item_type)
    return context.data_model_manager[item_type].from_data(builder, item)


@lower_builtin(operator.getitem, _ArrayView, types.slice2_type)
def _emit_slice(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    if signature.args[0].ndim != 1:
        raise TypeError(f"Only a view of one axis can be sliced, got {signature.args[0]}.")
    view, bounds = operands[0], context.make_helper(builder, signature.args[1], operands[1])
    length = builder.extract_value(view, [1, 0])
    stop = builder.select(builder.icmp_signed("<", bounds.stop, length), bounds.stop, length)
    address = builder.gep(builder.extract_value(view, 0), [bounds.start], inbounds=True)
    shape = cgutils.pack_array(builder, [builder.sub(stop, bounds.start)])
    return cgutils.make_anonymous_struct(builder, [address, shape])


@lower_builtin(operator.setitem, _ArrayView, types.Integer, types.Any)
@lower_builtin(operator.setitem, _ArrayView, types.BaseTuple, types.Any)
def _emit_setitem(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    address, item_type = (
        emit_address(context, builder, signature, operands),
        signature.args[0].dtype,
    )
    item = context.cast(builder, operands[2], signature.args[2], item_type)
    item = context.data_model_manager[item_type].as_data(builder, item)
    tag_access(builder.store(item, address), item_type)
    return context.get_dummy_value()
