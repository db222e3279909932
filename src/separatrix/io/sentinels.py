"""Detection of undeclared missing-value codes, such as 999 among values near 100."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Variable
from separatrix.exceptions import InputError
from separatrix.io.cell_format import parse_numeric_codes
from separatrix.io.formats.raw_table import format_cell
from separatrix.messages import format_list, format_rows, quote_value
from separatrix.model.feature_ranges import compute_column_extremes
from separatrix.option_names import format_option

# The usual codes: 9, -1, repeated digits such as 88 and 9999, and values such as 998 and 99.9.
_REPEATED_DIGITS = [float(digit * length) for digit in "789" for length in range(2, 16)]
_NEAR_NINES = [10.0**length - offset for length in range(2, 10) for offset in (0.01, 0.1, 2, 3)]
_MAGNITUDES = [9, *_REPEATED_DIGITS, *_NEAR_NINES]
_SENTINELS = np.array(sorted([-1, *_MAGNITUDES, *(-magnitude for magnitude in _MAGNITUDES)]))
# An outlying value that occurs this often is a spike, which a heavy tail would not produce.
_MIN_SPIKE_COUNT = 3


@dataclass(frozen=True)
class Sentinel:
    """A value that looks like a missing-value code; `is_probable` if it can hardly be real."""

    name: str
    value: float
    row_indices: IntArray
    is_probable: bool


def find_sentinels(X: FloatArray, variables: Sequence[Variable]) -> list[Sentinel]:
    """Return the suspected codes among the extremes of the numeric variables. NaN is ignored."""
    extremes = compute_column_extremes(X)
    nearest = _SENTINELS.take(np.searchsorted(_SENTINELS, extremes), mode="clip")
    sides, columns = np.nonzero(nearest == extremes)
    if len(columns) == 0:
        return []
    variable_by_column = [variable for variable in variables for _ in variable.terms]
    sentinels: list[Sentinel] = []
    for column, side in sorted(zip(columns.tolist(), sides.tolist(), strict=True)):
        sentinels += _classify_extreme(
            X[:, column], extremes[side, column], variable_by_column[column]
        )
    return sentinels


def check_sentinels(
    X: FloatArray, variables: Sequence[Variable], row_numbers: IntArray
) -> list[str]:
    """Reject probable missing-value codes, and return a note on the merely possible ones."""
    sentinels = find_sentinels(X, variables)
    if probable := [sentinel for sentinel in sentinels if sentinel.is_probable]:
        raise InputError(
            f"{describe_sentinels(probable, row_numbers)}. If so, add "
            f"{format_sentinel_option('missing', probable)}; for real values, add "
            f"{format_sentinel_option('not_missing', probable)}."
        )
    if not sentinels:
        return []
    return [
        f"{describe_sentinels(sentinels, row_numbers)}, but was used as a number. "
        f"If it is a code, add {format_sentinel_option('missing', sentinels)}."
    ]


def describe_sentinels(sentinels: Sequence[Sentinel], row_numbers: IntArray) -> str:
    """Return, for example, `999 in 'age' (row 3) looks like a code for a missing value`."""
    locations = (
        f"{format_cell(s.value)} in {quote_value(s.name)} "
        f"({format_rows(row_numbers[s.row_indices].tolist())})"
        for s in sentinels
    )
    verb = "looks like a code" if len(sentinels) == 1 else "look like codes"
    return f"{format_list(locations, len(sentinels))} {verb} for a missing value"


def format_sentinel_option(parameter: str, sentinels: Iterable[Sentinel]) -> str:
    """Return the option that declares each value for its own column only."""
    return format_option(parameter, ",".join(f"{s.name}={format_cell(s.value)}" for s in sentinels))


def _classify_extreme(values: FloatArray, code: float, variable: Variable) -> Iterator[Sentinel]:
    """Yield `code` if it is an outlier, with any neighboring codes, such as 998 beside 999."""
    if code == -1:
        is_code = values == code
    else:
        is_code = np.isin(values, _SENTINELS) & (np.abs(values) >= 0.85 * abs(code))
    others = values[~is_code & ~np.isnan(values)]
    if len(others) < max(3, len(values) / 4):
        return
    count = np.count_nonzero(is_code)
    spread = np.ptp(others)
    gap = others.min() - code if code < 0 else code - others.max()
    is_spike = count >= _MIN_SPIKE_COUNT
    is_only_negative = code < -1 and others.min() >= 0
    is_off_scale = code == 9 and count > 1 and np.isin(others, range(6)).all()
    is_distant = gap > 3 * spread > 0 or gap > 100 * np.abs(others).max() > 0
    is_large_spike = is_spike and abs(code) > 900 and gap > spread > 0
    if not (is_only_negative or is_off_scale or is_distant or is_large_spike):
        return
    is_isolated = abs(code) > 900 or (abs(code) > 9 and gap > 10 * spread)
    is_probable = bool(is_spike or is_only_negative or is_isolated)
    real_values = parse_numeric_codes(variable.not_missing)
    for value in np.unique(values[is_code]).tolist():
        if value not in real_values:
            yield Sentinel(variable.name, value, np.flatnonzero(values == value), is_probable)
