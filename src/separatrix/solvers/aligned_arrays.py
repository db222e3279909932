"""Arrays whose layout suits the vectors of `simd.py`."""

from ctypes import addressof, c_char
from math import prod

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.simd import LANE_COUNT


def pad_to_lanes(length: int) -> int:
    return -(-length // LANE_COUNT) * LANE_COUNT


def allocate_aligned(*shapes: tuple[int, ...]) -> list[FloatArray]:
    """Return zeroed arrays that start on cache lines. Untouched pages cost no time or memory."""
    buffer = np.zeros(sum(map(prod, shapes)) + LANE_COUNT)
    start = -addressof(c_char.from_buffer(buffer.data)) // buffer.itemsize % LANE_COUNT
    arrays = []
    for shape in shapes:
        arrays.append(buffer[start : (start := start + prod(shape))].reshape(shape))
    return arrays
