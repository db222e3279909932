"""Finds degenerate hyperplanes: those that hold many points, as one level of a category does.

Near a rule that scores a whole level as zero, no bisection of a cone decides that level's cases.
Such cones need no search. With one column's coefficient held fixed, each cell of rules has a vertex
whose tight cases span the other columns. So every cell intersects a cone whose undecided cases do
not lie in one hyperplane of those columns.
"""

from functools import cache
from itertools import product

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray

# Each hyperplane is one bit of a signed 64-bit mask.
_MAX_HYPERPLANE_COUNT = 63
# A hyperplane with a smaller fraction of the points leaves a cone that the tree solves quickly.
_MIN_POINT_FRACTION = 0.1


def find_degenerate_hyperplanes(points: FloatArray, sample_size: int) -> tuple[IntArray, int]:
    """Return each point's mask of hyperplanes, and the number of indicator columns.

    The first `sample_size` points select the hyperplanes. The column whose coefficient is held
    fixed is the one with the most distinct values.
    """
    masks, sorted_values = np.zeros(len(points), np.int64), np.sort(points[:sample_size].T)
    if not _find_frequent_values(sorted_values).any():
        return masks, 0
    value_counts = 1 + (sorted_values[:, 1:] > sorted_values[:, :-1]).sum(axis=1)
    is_other_column = np.arange(len(value_counts)) != value_counts.argmax()
    projections, sorted_values = points.T[is_other_column], sorted_values[is_other_column]
    is_maximum = projections == sorted_values[:, -1:]
    indicators = is_maximum[(is_maximum | (projections == sorted_values[:, :1])).all(axis=1)]
    if len(indicators) > 1:
        projections = np.vstack((projections, _build_contrasts(len(indicators)) @ indicators))
        sorted_values = np.sort(projections[:, :sample_size])
    hyperplanes = np.argwhere(_find_frequent_values(sorted_values))[:_MAX_HYPERPLANE_COUNT]
    for bit, (row, index) in enumerate(hyperplanes):
        masks[projections[row] == sorted_values[row, index]] |= 1 << bit
    return masks, len(indicators)


@cache
def _build_contrasts(indicator_count: int) -> FloatArray:
    """Return the sums and differences of two or more indicators, up to their sign."""
    contrasts = np.array(list(product((0.0, 1.0, -1.0), repeat=indicator_count)))
    leading_signs = contrasts[np.arange(len(contrasts)), (contrasts != 0).argmax(axis=1)]
    return contrasts[(leading_signs > 0) & (np.abs(contrasts).sum(axis=1) > 1)]


def _find_frequent_values(sorted_values: FloatArray) -> BoolArray:
    """Mark the first occurrence of each value that fills over `_MIN_POINT_FRACTION` of its row."""
    run_length = max(int(_MIN_POINT_FRACTION * sorted_values.shape[1]), 1)
    run_starts = sorted_values[:, :-run_length]
    is_frequent = run_starts == sorted_values[:, run_length:]
    is_frequent[:, 1:] &= run_starts[:, 1:] > run_starts[:, :-1]
    return is_frequent
