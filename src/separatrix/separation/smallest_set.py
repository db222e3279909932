"""The smallest separating set of wide data: every smaller subset is refuted, within a budget."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import comb

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Subset
from separatrix.methods.separating_sets import SeparatingSetFinder

# The work of screening one pair of variables, and of one exact test of separability.
_SCREENING_WORK = 300
_EXACT_TEST_WORK = 1_000_000
# Screening a block of pairs stops when testing those that remain is cheaper than further rounds.
_MAX_SCREENING_ROUNDS, _MAX_UNSCREENED_PAIRS = 400, 20
_BLOCK_PAIR_COUNT = 100_000
# Far above the rounding error of a 2 x 2 determinant of rounded differences.
_DETERMINANT_TOLERANCE = 1e-12


def search_smallest_set(
    finder: SeparatingSetFinder, known_size: int, max_work: int, poll_callback: Callable[[], None]
) -> tuple[Subset | None, int]:
    """Return a smallest separating set if one has under `known_size` variables, and a bound.

    No subset with fewer variables than the bound separates.
    """
    variable_count = len(finder.variable_columns)
    for size in range(1, known_size):
        subset_work = {1: 0, 2: _SCREENING_WORK}.get(size, _EXACT_TEST_WORK)
        if comb(variable_count, size) * subset_work > max_work:
            return None, size
        for subset in _iter_candidates(finder, size):
            poll_callback()
            if (max_work := max_work - _EXACT_TEST_WORK) < 0:
                return None, size
            if finder.is_separating(subset):
                return subset, size
    return None, known_size


def _iter_candidates(finder: SeparatingSetFinder, size: int) -> Iterator[Subset]:
    """Yield the subsets of `size` variables, except those that screening shows to overlap."""
    if size == 1:
        return _screen_variables(finder)
    if size == 2:
        return _screen_pairs(finder)
    return combinations(range(len(finder.variable_columns)), size)


def _split_classes(finder: SeparatingSetFinder) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Return each class's values of each variable's first column, and which have only one."""
    X = finder.X[:, [columns[0] for columns in finder.variable_columns]]
    negative, positive = X[finder.signs < 0], X[finder.signs > 0]
    return negative, positive, np.array([len(columns) == 1 for columns in finder.variable_columns])


def _screen_variables(finder: SeparatingSetFinder) -> Iterator[Subset]:
    negative, positive, is_single_column = _split_classes(finder)
    is_separated = (negative.max(axis=0) < positive.min(axis=0)) | (
        positive.max(axis=0) < negative.min(axis=0)
    )
    return ((index,) for index in np.flatnonzero(is_separated | ~is_single_column).tolist())


def _screen_pairs(finder: SeparatingSetFinder) -> Iterator[Subset]:
    """Yield the pairs in whose plane no sampled segments of the two classes cross.

    A crossing proves that the classes' convex hulls meet, so the random sample only affects speed.
    """
    negative, positive, is_single_column = _split_classes(finder)
    variable_count, rng = len(is_single_column), np.random.default_rng(0)
    block_size = max(1, _BLOCK_PAIR_COUNT // variable_count)
    for start in range(0, variable_count, block_size):
        first, second = np.triu_indices(
            min(block_size, variable_count - start), start + 1, variable_count
        )
        first += start
        for _ in range(_MAX_SCREENING_ROUNDS):
            if len(first) <= _MAX_UNSCREENED_PAIRS:
                break
            endpoints = [cases[rng.integers(len(cases), size=2)] for cases in (negative, positive)]
            indices = np.flatnonzero(_is_straddled(endpoints[0], endpoints[1], first, second))
            indices = indices[
                _is_straddled(endpoints[1], endpoints[0], first[indices], second[indices])
            ]
            refuted = indices[is_single_column[first[indices]] & is_single_column[second[indices]]]
            first, second = np.delete(first, refuted), np.delete(second, refuted)
        yield from zip(first.tolist(), second.tolist(), strict=True)


def _is_straddled(
    segment: FloatArray, points: FloatArray, first: IntArray, second: IntArray
) -> BoolArray:
    """Return for each plane whether the two points are certainly on opposite sides of the line."""
    direction = segment[1] - segment[0]
    sides = []
    with np.errstate(over="ignore", invalid="ignore"):
        for offset in points - segment[0]:
            left, right = direction[first] * offset[second], direction[second] * offset[first]
            error_bound = _DETERMINANT_TOLERANCE * np.abs(left) + np.finfo(float).tiny
            sides.append(np.where(np.abs(left - right) > error_bound, np.sign(left - right), 0))
    return sides[0] * sides[1] < 0
