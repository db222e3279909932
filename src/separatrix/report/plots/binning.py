"""Bins with round edges. No edge is derived exactly from a case's value, so none discloses one."""

import numpy as np

from separatrix.arrays import FloatArray

_ROUND_MANTISSAS = np.array([1, 2, 5, 10])


def round_up_step(step: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that is at least `step`."""
    steps = _ROUND_MANTISSAS * 10.0 ** np.floor(np.log10(step))
    return float(steps[np.argmax(steps >= step * (1 - 1e-9))])


def compute_bin_edges(values: FloatArray, low: float, high: float, max_count: int) -> FloatArray:
    """Return multiples of a round width that cover `low` to `high` in about `max_count` bins.

    A bin is at least twice as wide as the resolution of `values`, so that it does not identify
    a single value of a discrete variable.
    """
    differences = np.diff(np.unique(values))
    resolution = differences.min() if len(differences) > 1 else 0.0
    # The last term keeps the edges distinct in floating point.
    min_width = max((high - low) / max_count, 2 * resolution, 1e-12 * max(abs(low), abs(high)))
    width = round_up_step(min_width or 1.0)
    return width * np.arange(np.floor(low / width), np.floor(high / width) + 2)
