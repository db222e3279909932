"""Each numeric variable's training range, and notes on new values far outside it."""

from collections.abc import Iterator, Mapping

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset, Variable, iter_column_slices
from separatrix.messages import format_list, format_rows, quote_value

FeatureRanges = Mapping[str, tuple[float, float]]

# A value such as exp(log(100)) must not count as above 100.
_RELATIVE_TOLERANCE = 1e-12
# Powers of ten within this exponent, and their multiples, neither overflow nor underflow.
_MAX_EXPONENT = 300
# With this many cases or more, a majority outside the range is reported at any distance.
_MIN_MAJORITY_COUNT = 10
_MAX_NOTE_COUNT = 5
# If the maximum is more than this many times the minimum, values near 0 are plausible.
_MAX_RANGE_RATIO = 30
_SAMPLE_CELLS = 100_000
_MIN_SAMPLE_ROWS = 1000
# A column with this share of the sample outside its range is checked in full.
_MIN_SAMPLE_SHARE = 0.4
_BLOCK_CELLS = 2**12


def compute_feature_ranges(dataset: Dataset) -> FeatureRanges:
    """Return each numeric variable's minimum and maximum, before any logarithm.

    They are rounded outward, so that a model does not disclose its extreme cases.
    """
    X = dataset.X if dataset.weights.all() else dataset.X[dataset.weights > 0]
    names, limits = _select_numeric(dataset.variables, compute_column_extremes(X))
    limits = limits.clip(-(10.0**_MAX_EXPONENT), 10.0**_MAX_EXPONENT)
    half_widths = (limits[1] - limits[0]) / 2
    lows, highs = 0.0 - _round_up(-limits[0], half_widths), _round_up(limits[1], half_widths)
    return dict(zip(names, zip(lows.tolist(), highs.tolist(), strict=True), strict=True))


def format_range_notes(
    ranges: FeatureRanges, variables: tuple[Variable, ...], X: FloatArray, row_ids: IntArray
) -> list[str]:
    """Return a note for each variable with values far outside its range; `X` is preprocessed."""
    if not ranges or not len(X):
        return []
    names, extremes = _select_numeric(variables, compute_column_extremes(X))
    lows, highs = np.array([ranges.get(name, (-np.inf, np.inf)) for name in names]).T
    # A sample screens for a majority outside, so that most columns of a large table are skipped.
    _, sample = _select_numeric(
        variables, X[:: max(1, min(X.size // _SAMPLE_CELLS, len(X) // _MIN_SAMPLE_ROWS))]
    )
    may_be_majority = ((sample < lows) | (sample > highs)).mean(axis=0) > _MIN_SAMPLE_SHARE
    is_suspect = may_be_majority | _is_far(extremes, lows, highs).any(axis=0)
    suspect_ranges = {names[index]: ranges[names[index]] for index in np.flatnonzero(is_suspect)}
    notes = dict(_iter_notes(suspect_ranges, variables, X, row_ids))
    texts, other_names = list(notes.values())[:_MAX_NOTE_COUNT], list(notes)[_MAX_NOTE_COUNT:]
    if other_names:
        texts.append(f"The same holds for {format_list(map(quote_value, other_names))}.")
    return texts


def _iter_notes(
    ranges: FeatureRanges, variables: tuple[Variable, ...], X: FloatArray, row_ids: IntArray
) -> Iterator[tuple[str, str]]:
    for variable, columns in iter_column_slices(variables):
        if variable.name not in ranges:
            continue
        values = np.exp(X[:, columns.start]) if variable.is_log else X[:, columns.start]
        low, high = ranges[variable.name]
        if (is_far := _find_far_values(values, low, high)).any():
            rows = format_rows(row_ids[is_far].tolist())
            subject = "it" if is_far.sum() == 1 else "its median"
            yield (
                variable.name,
                f"{quote_value(variable.name)} lies far outside the model's range of {low:g} to "
                f"{high:g} in {rows}, where {subject} is {np.median(values[is_far]):.4g}. Check "
                "its units.",
            )


def _find_far_values(values: FloatArray, low: float, high: float) -> BoolArray:
    tolerance = _RELATIVE_TOLERANCE * max(abs(low), abs(high))
    is_outside = (values < low - tolerance) | (values > high + tolerance)
    if len(values) >= _MIN_MAJORITY_COUNT and is_outside.mean() > 0.5:
        return is_outside
    return is_outside & _is_far(values, np.array(low), np.array(high))


def _is_far(values: FloatArray, lows: FloatArray, highs: FloatArray) -> BoolArray:
    """A value is far if it exceeds the range by its width, or is under half a positive minimum.

    The second test catches a larger unit, such as mmol/L for mg/dL, which the first one misses.
    """
    widths = highs - lows
    is_far_from_zero = (lows > 0) & (highs / _MAX_RANGE_RATIO <= lows)
    lower_limits = np.where(is_far_from_zero, np.maximum(lows - widths, lows / 2), lows - widths)
    return (values < lower_limits) | (values > highs + widths)


def compute_column_extremes(X: FloatArray) -> FloatArray:
    """Return each column's minimum and maximum, ignoring NaN.

    Rows are reduced in blocks, because NumPy is slow to reduce many short rows.
    """
    block_size = min(len(X), 1 + _BLOCK_CELLS // X.shape[1])
    block_count = len(X) // block_size
    blocks = X[: block_count * block_size].reshape(block_count, block_size, -1)
    remaining_rows = X[block_count * block_size :]
    candidates = np.vstack([np.fmin.reduce(blocks), np.fmax.reduce(blocks), remaining_rows])
    return np.stack([np.fmin.reduce(candidates), np.fmax.reduce(candidates)])


def _select_numeric(variables: tuple[Variable, ...], X: FloatArray) -> tuple[list[str], FloatArray]:
    """Return the numeric variables' names and their columns of `X`, with logarithms undone."""
    numeric = [(v, columns.start) for v, columns in iter_column_slices(variables) if not v.levels]
    values = X[:, [column for _, column in numeric]]
    is_log = np.array([variable.is_log for variable, _ in numeric], dtype=bool)
    values[:, is_log] = np.exp(values[:, is_log])
    return [variable.name for variable, _ in numeric], values


def _round_up(values: FloatArray, half_widths: FloatArray) -> FloatArray:
    """Round up to a power of ten at most `half_widths`, keeping a nonzero value's first digit."""
    magnitudes = np.abs(values)
    sizes = np.where(half_widths > 0, np.minimum(half_widths, magnitudes), magnitudes)
    exponents = np.floor(np.log10(np.maximum(sizes, 10.0**-_MAX_EXPONENT)))
    # Dividing by a positive power of ten gives the nearest float to the decimal.
    multipliers, divisors = 10.0 ** np.maximum(exponents, 0), 10.0 ** np.maximum(-exponents, 0)
    steps = np.ceil((values - _RELATIVE_TOLERANCE * magnitudes) * divisors / multipliers)
    return steps * multipliers / divisors + 0.0
