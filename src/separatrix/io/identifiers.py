"""Distinguishing identifiers, row numbers and dates stored as numbers from measurements."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.io import column_names
from separatrix.io.columns import Column, ColumnType

_MIN_ACRONYM_LEVEL_COUNT = 13
_MIN_SERIAL_DATE = 5000
# The spreadsheet serial numbers of 1 January 2010 and 1 January 2035.
_RECENT_SERIAL_DATES = 40179, 49310
_MAX_STUDY_DAYS = 3660
# Integers of equal length, with at least this many digits, are phone or account numbers.
_MIN_CODE_DIGIT_COUNT = 9


def are_integers(numbers: FloatArray) -> bool:
    """Return whether all values are integers or NaN. The first few usually rule that out."""
    if any(value % 1 > 0 for value in numbers[:8].tolist()):
        return False
    return not (numbers > np.floor(numbers)).any()


def is_named_identifier(column: Column) -> bool:
    """Return whether the name marks an identifier and the values do not contradict it."""
    if not column_names.is_identifier_like(name := column.name):
        return False
    is_numeric = column.type is ColumnType.NUMERIC
    if column_names.is_subject_identifier_name(name):
        return True
    if column_names.is_subject_name(name):
        # A few levels are rather school subjects or species.
        return not column.has_at_most_levels(4 if is_numeric else 7)
    if column_names.is_specimen_name(name):
        is_identifier = not column.has_at_most_levels(4 if is_numeric else 7)
    elif column_names.is_identifier_acronym(name):
        is_identifier = not column.has_at_most_levels(_MIN_ACRONYM_LEVEL_COUNT - 1)
    else:
        is_identifier = column_names.is_identifier_name(name)
    # An inner diameter or an infectious dose may be named ID too, but has fractions.
    return is_identifier and (not is_numeric or are_integers(column.numbers))


def is_numeric_date(name: str, numbers: FloatArray) -> bool:
    """Return whether the values are serial days, YYYYMMDD or epoch time.

    Without a date's name, only integer serial days from a few recent years qualify.
    """
    if numbers[0] <= _MIN_SERIAL_DATE:
        return False
    minimum, maximum = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if column_names.is_date_name(name):
        return bool(minimum > _MIN_SERIAL_DATE)
    earliest, latest = _RECENT_SERIAL_DATES
    is_recent = earliest <= minimum < maximum <= min(latest, minimum + _MAX_STUDY_DAYS)
    return bool(is_recent and are_integers(numbers) and not column_names.is_measurement_name(name))


def is_numeric_identifier(name: str, numbers: FloatArray, class_indices: IntArray) -> bool:
    """Return whether the values number the cases rather than measure them.

    `class_indices` is -1 in rows without a class.
    """
    if not are_integers(numbers) or column_names.is_measurement_name(name):
        return False
    is_present = ~np.isnan(numbers)
    numbers, class_indices = numbers[is_present], class_indices[is_present]
    has_counter_name = column_names.is_counter_name(name)
    row_count = len(numbers)
    if row_count < (4 if has_counter_name else 8):
        return False
    minimum, maximum = numbers.min(), numbers.max()
    if _is_contact_number(name, minimum, maximum):
        return True
    steps = np.diff(numbers)
    # This allows for a count that restarts in each class or skips some cases.
    if max(np.mean(steps == 1), np.mean(steps == -1)) > 0.9:
        return True
    span = maximum - minimum + 1
    if span < 0.8 * row_count:
        return False
    distinct_count = len(np.unique(numbers))
    if has_counter_name:
        return distinct_count >= 0.8 * row_count
    # Small values at equal steps, such as 10, 20, 30, were set by design.
    if distinct_count < row_count or ((steps == steps[0]).all() and minimum < 1000):
        return False
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    if is_monotonic and _is_sorted_by_class(class_indices):
        return True
    # Measurements in so narrow a range would nearly always have ties. A small study may have
    # one case per age, however, so further evidence is required.
    is_dense = row_count >= 12 and span <= row_count**2 / 16 + row_count / 2
    is_contiguous_by_class = span == row_count and _is_sorted_by_class(
        class_indices[np.argsort(numbers)]
    )
    has_further_evidence = row_count > 60 or not 1 < minimum < 1000 or is_contiguous_by_class
    return bool(is_dense and has_further_evidence)


def _is_contact_number(name: str, minimum: float, maximum: float) -> bool:
    if minimum >= 500 and column_names.is_contact_name(name):
        return True
    digit_count = len(f"{minimum:.0f}")
    return minimum > 0 and _MIN_CODE_DIGIT_COUNT <= digit_count == len(f"{maximum:.0f}") <= 16


def _is_sorted_by_class(class_indices: IntArray) -> bool:
    # One class against the rest may lie between two of the others.
    return int(np.count_nonzero(np.diff(class_indices[class_indices >= 0]))) <= max(
        2, class_indices.max()
    )
