"""Typed mutable records that Python and compiled code share.

A record is declared as a class with annotated fields. Kernels receive a NumPy structured array
and read its items' fields as attributes; Python reads the same memory through `ctypes`.
"""

import ctypes
from functools import cache
from typing import Any, Protocol, Self, TypeVar, cast

import numpy as np

_FIELD_TYPES: dict[type, Any] = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}


class Record(ctypes.Structure):
    """Base class of the records. Decorate each subclass with `define_record`."""

    @classmethod
    def allocate(cls, count: int = 1) -> "RecordArray[Self]":
        """Return `count` records whose fields are zero."""
        # NumPy allocates and exports plain bytes several times faster than a structured array.
        memory = np.zeros(count * ctypes.sizeof(cls), np.uint8)
        return cast(Any, np.ndarray(count, _get_dtype(cls), memory))

    @classmethod
    def view(cls, records: "RecordArray[Self]", index: int = 0) -> Self:
        """Return item `index` of an array from `allocate`. Assignments write to the array."""
        return cls.from_buffer(cast(Any, records).base, index * ctypes.sizeof(cls))


RecordType = TypeVar("RecordType", bound=Record)
ItemType = TypeVar("ItemType", covariant=True)


class RecordArray(Protocol[ItemType]):
    """A structured array as kernels use it."""

    def __getitem__(self, index: int, /) -> ItemType: ...

    def __len__(self) -> int: ...


def define_record(record_type: type[RecordType]) -> type[RecordType]:
    """Derive the memory layout of `record_type` from its `bool`, `int` and `float` annotations."""
    annotations = record_type.__annotations__
    record_type._fields_ = [(name, _FIELD_TYPES[kind]) for name, kind in annotations.items()]
    return record_type


def as_structured_array(records: RecordArray[Record]) -> np.ndarray:
    """Return `records` typed as the NumPy array that it is, for slicing and column access."""
    return cast(np.ndarray, records)


@cache
def _get_dtype(record_type: type[Record]) -> np.dtype:
    return np.dtype(record_type)
