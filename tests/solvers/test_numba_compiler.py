"""The lean compiler gives plain Numba's results, and leaves Numba as it found it."""

import gc
import sys
from itertools import product

import numpy as np
from numba import njit, types

from separatrix.solvers.jit import kernel, step


@kernel
def index_array(array, index, start, stop):
    total = len(array[index]) + array[1, start:stop].size
    for i in range(start, stop):
        total += i
    array[index, 0, index] = total
    return array[index, 1, index], array[index], array[1, start:stop], array[0, index, start:]


def test_indices_slices_and_ranges_match_plain_numba():
    reference = njit(index_array.py_func)
    for arguments in product((-2, 1), range(-6, 7, 3), range(-6, 7, 3)):
        array = np.arange(60.0).reshape(3, 4, 5)
        expected = reference(array.copy(), *arguments)
        for pair in zip(index_array(array, *arguments), expected, strict=True):
            np.testing.assert_array_equal(*pair, strict=True)


def test_views_hold_one_reference_to_their_array():
    array = np.zeros((3, 4, 5))
    initial_count = sys.getrefcount(array)
    views = index_array(array, 0, 0, 1)
    assert sys.getrefcount(array) > initial_count
    del views
    assert sys.getrefcount(array) == initial_count


def test_step_is_compiled_once_and_global_state_is_restored():
    @step
    def add_numbers(first, second):
        return max(first + second, 0)

    def compute_sum(value):
        return max(add_numbers(value, 1) + add_numbers(2, value), 0)

    dispatcher = kernel(compute_sum)
    assert dispatcher(4) == 11
    assert len(add_numbers.signatures) == 1
    assert types.BaseFunction.get_call_type.__module__.startswith("numba")
    assert gc.isenabled()
