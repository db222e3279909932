"""The shape of a table's data rows, against which title, header and unit rows are recognized."""

from collections.abc import Sequence
from typing import TypeVar

from separatrix.io.formats.raw_table import Record, format_cell, is_filled
from separatrix.io.missing_values import is_missing_number
from separatrix.io.number_parsing import is_measurement
from separatrix.io.text_matching import casefold_text

# In a wide table, only this many columns at each end are inspected.
_EDGE_COLUMN_COUNT = 12
_SAMPLE_ROW_COUNT = 20

Row = TypeVar("Row")


def sample_data_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """Return evenly spaced rows, omitting the first third, where titles and headers are."""
    later_rows = rows[len(rows) // 3 :]
    return later_rows[:: len(later_rows) // _SAMPLE_ROW_COUNT + 1]


def get_key(record: Record, column: int) -> str:
    """Return the casefolded cell; a short record counts as padded with empty cells."""
    return casefold_text(format_cell(record[column])) if column < len(record) else ""


def _get_filled_width(record: Record) -> int:
    return next((n for n in range(len(record), 0, -1) if is_filled(record[n - 1])), 0)


def _is_mostly_numeric(keys: list[str]) -> bool:
    is_numeric = [is_measurement(key) for key in keys if not is_missing_number(key)]
    return any(is_numeric) and 2 * sum(is_numeric) >= len(is_numeric)


class RowProfile:
    """Which columns the sampled rows fill, which of them are numeric, and the others' labels."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.width = max(map(_get_filled_width, records))
        middle = range(_EDGE_COLUMN_COUNT, self.width - _EDGE_COLUMN_COUNT)
        inspected = [column for column in range(self.width) if column not in middle]
        keys = {c: [key for record in records if (key := get_key(record, c))] for c in inspected}
        self.filled_columns = [
            c for c in inspected if 2 * len(keys[c]) >= len(records)
        ] or inspected
        self.numeric_columns = [c for c in self.filled_columns if _is_mostly_numeric(keys[c])]
        # The first column may hold row labels, which need no name.
        self._named_columns = self.filled_columns[1:] or self.filled_columns
        cases = [record for record in records if self.is_data(record)]
        self._labels: dict[int, list[str]] = {}
        for column in sorted(set(self.filled_columns) - set(self.numeric_columns)):
            column_keys = (get_key(case, column) for case in cases)
            if labels := [key for key in column_keys if not is_missing_number(key)]:
                self._labels[column] = labels

    def is_data(self, record: Record) -> bool:
        keys = [get_key(record, column) for column in self.numeric_columns]
        number_count = sum(map(is_measurement, keys))
        word_count = sum(not is_missing_number(key) for key in keys) - number_count
        filled_count = sum(bool(get_key(record, column)) for column in self.filled_columns)
        is_setting = get_key(record, 0).endswith(":")
        return (
            0 < number_count >= word_count
            and 2 * filled_count > len(self.filled_columns)
            and not is_setting
        )

    def is_all_text(self, record: Record) -> bool:
        return self.is_subheader(record) and all(get_key(record, c) for c in self._named_columns)

    def is_subheader(self, record: Record) -> bool:
        """Return whether the row holds units or descriptions, rather than an incomplete case."""
        keys = [key for column in self.numeric_columns if (key := get_key(record, column))]
        if any(map(is_measurement, keys)) or self._has_repeated_label(record):
            return False
        if not keys and self.numeric_columns and not get_key(record, self.filled_columns[0]):
            keys = [key for column in self._labels if (key := get_key(record, column))]
        return any(key == "-" or not is_missing_number(key) for key in keys)

    def completes_header(self, lower: Record, upper: Record) -> bool:
        """Return whether `lower` names the columns that `upper` only groups."""
        unnamed = [column for column in self._named_columns if not get_key(upper, column)]
        unnamed = [column for column in unnamed if column in self.numeric_columns[1:]] or unnamed
        return (
            bool(unnamed) and self.is_subheader(lower) and all(get_key(lower, c) for c in unnamed)
        )

    def is_header_candidate(self, record: Record, is_space_delimited: bool) -> bool:
        if is_space_delimited and _get_filled_width(record) > self.width + (record[0] == "#"):
            return False
        if self._lacks_all_numbers(record) and self._has_repeated_label(record):
            return False
        return 2 * self._count_names(record) >= len(self._named_columns)

    def rank_header(self, record: Record) -> tuple[int, ...]:
        """Return a sort key that is higher for more names and less resemblance to a case."""
        has_number = any(is_measurement(get_key(record, column)) for column in self.filled_columns)
        return (
            not self._lacks_all_numbers(record),
            self._count_names(record),
            not has_number,
            not self._has_repeated_label(record),
        )

    def is_numeric_header(self, record: Record, later_records: Sequence[Record]) -> bool:
        """Return whether a first row with numbers, such as years or wavelengths, is a header."""
        keys = [get_key(record, column) for column in self.numeric_columns]
        if not all(is_measurement(key) or is_missing_number(key) for key in keys):
            return True
        is_counting = keys[:3] in (["0", "1", "2"], ["1", "2", "3"])
        if is_counting and all(map(str.isdecimal, keys)) and len(set(keys)) == len(keys):
            return True
        for column in self._labels:
            labels = [get_key(later, column) for later in later_records]
            is_categorical = 2 * len(set(labels)) <= len(labels)
            if is_categorical and get_key(record, column) not in {*labels, ""}:
                return True
        return False

    def _lacks_all_numbers(self, record: Record) -> bool:
        columns = [column for column in self.numeric_columns if column in self._named_columns]
        return bool(columns) and all(is_missing_number(get_key(record, c)) for c in columns)

    def _count_names(self, record: Record) -> int:
        return sum(not is_missing_number(get_key(record, c)) for c in self._named_columns)

    def _has_repeated_label(self, record: Record) -> bool:
        """Return whether a cell equals a label that several sampled cases have in its column."""
        return any(keys.count(get_key(record, c)) > 1 for c, keys in self._labels.items())
