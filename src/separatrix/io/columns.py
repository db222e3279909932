"""Interpretation of a column's cells as numbers, labels or dates."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from itertools import filterfalse

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.exceptions import InputError
from separatrix.io.cell_format import CellFormat
from separatrix.io.formats.raw_table import (
    ColumnSchema,
    RawColumn,
    TextColumn,
    format_cell,
    get_cell,
)
from separatrix.io.labels import Labels, apply_declared_labels, infer_labels
from separatrix.io.number_parsing import COMMA, are_unlike_decimals, is_number, parse_choice_lists
from separatrix.io.numeric_cells import ParsedNumbers, parse_numeric_cells
from separatrix.io.text_matching import NameIndex, casefold_text, normalize_text
from separatrix.messages import format_count, format_list, quote_value
from separatrix.option_names import format_option

# A column's type is inferred from about this many of its rows.
_SAMPLE_SIZE = 500
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{1,4}([-/.]) ?\d{1,2}\1 ?\d{1,4}(?:[ t,]+\d{1,2}:\d\d.*)?|\d{4} ?[年년] ?\d.*"
    rf"|\d{{1,2}}\.?[-/ ]?{_MONTH}[-/ ,]*\d{{2,4}}.*|{_MONTH}[- ]\d{{1,4}}(?:,? \d{{4}}.*)?"
    r"|(?:19|20)\d\d-[01]\d|\d\d:[0-5]\d|(?:\d+ days?,? )?\d+:\d\d:\d\d.*"
    r"|(?:19|20)\d\d[- ]?[qmw]\d\d?|q[1-4][- /](?:19|20)\d\d"
)
# A number with a comparison sign or a unit, such as <0.5 or 12 kg.
_ANNOTATED_NUMBER = re.compile(r"[<>=≤≥~( ]*[-+]?\d[\d.,]*(?:[-)*]| ?[^\d\s-][^\d\s]{0,7})?")
_DECIMAL_FRACTION = re.compile(r"-?\d*[.,]\d+")


class ColumnType(Enum):
    NUMERIC = auto()
    CATEGORICAL = auto()
    DATE = auto()
    EMPTY = auto()


class Column:
    """One column of a table. Each interpretation is computed on first use and may add `notes`.

    Attributes
    ----------
    not_missing : set of str
        Values that resemble missing-value codes but that the user declared to be real.
    """

    def __init__(
        self,
        name: str,
        raw: RawColumn,
        row_numbers: IntArray,
        cell_format: CellFormat,
        schema: ColumnSchema | None = None,
    ) -> None:
        self.name = name
        self.raw = raw
        self.row_numbers = row_numbers
        self.cell_format = cell_format
        self.schema = schema
        self.not_missing: set[str] = set()
        self.notes: list[str] = []

    @property
    def value_labels(self) -> dict[str, str]:
        return dict(self.schema.value_labels) if self.schema else {}

    def find_code(self, label: str) -> str:
        """Return the code that has the value label `label`; a code or other text is unchanged."""
        labels = self.value_labels
        indices = () if label in labels else NameIndex(labels.values()).find_indices(label)
        return list(labels)[indices[0]] if len(indices) == 1 else label

    def add_missing_codes(self, codes: Iterable[str]) -> None:
        """Treat these codes or value labels as missing too, and clear the cached results."""
        keys = {casefold_text(self.find_code(code)) for code in codes}
        if keys - self.cell_format.missing_codes:
            missing_codes = self.cell_format.missing_codes | keys
            self.cell_format = replace(self.cell_format, missing_codes=missing_codes)
            for name in ("type", "labels", "parsed"):
                vars(self).pop(name, None)

    @cached_property
    def type(self) -> ColumnType:
        if self._is_declared_categorical():
            return ColumnType.CATEGORICAL if self.labels.levels else ColumnType.EMPTY
        if not isinstance(self.raw, TextColumn):
            is_empty = math.isnan(self.raw[0]) and np.isnan(self.raw).all()
            return ColumnType.EMPTY if is_empty else ColumnType.NUMERIC
        # With an even step, the sample would miss one kind of row where two kinds alternate.
        sample = self.raw[:: len(self.raw) // _SAMPLE_SIZE + 1 | 1]
        counts = self._count_keys(sample) or self._count_keys(self.raw)
        if not counts:
            return ColumnType.CATEGORICAL if self.labels.levels else ColumnType.EMPTY
        if self._has_choice_lists(key for key, _ in counts):
            return ColumnType.CATEGORICAL
        if _matches_majority(is_number, counts):
            return ColumnType.NUMERIC
        if _matches_majority(_DATE.fullmatch, counts):
            return ColumnType.DATE
        # A few annotated numbers, such as <18 and >25, are levels; many are invalid measurements.
        is_continuous = len(counts) > 10 or any(_DECIMAL_FRACTION.fullmatch(k) for k, _ in counts)
        if is_continuous and _matches_majority(_ANNOTATED_NUMBER.fullmatch, counts):
            return ColumnType.NUMERIC
        return ColumnType.CATEGORICAL

    @cached_property
    def labels(self) -> Labels:
        if self.schema is not None:
            return apply_declared_labels(self.raw, self.schema, self.cell_format)
        labels = infer_labels(self.raw, self.cell_format)
        if labels.merged_spellings:
            self.notes.append(
                f"Counted {format_list(map(quote_value, labels.merged_spellings))} in column "
                f"{quote_value(self.name)} with the usual spelling: letter case and stray "
                "punctuation are ignored."
            )
        return labels

    @cached_property
    def parsed(self) -> ParsedNumbers:
        parsed = parse_numeric_cells(self.raw, self.cell_format, self.name, self.row_numbers)
        self.notes += parsed.notes
        return parsed

    @property
    def numbers(self) -> FloatArray:
        """The values, with NaN where a cell is missing or invalid."""
        return self.parsed.values

    def check_numbers(self, advice: str, mask: BoolArray | bool = True) -> None:
        """Raise an error if a cell within `mask` is neither a number nor missing."""
        if self.parsed.is_complete:
            return
        if indices := np.flatnonzero(self.parsed.is_invalid & mask).tolist():
            cells = (
                f"{quote_value(self.get_text(i))} in row {self.row_numbers[i]}" for i in indices
            )
            raise InputError(
                f"Column {quote_value(self.name)} should hold finite numbers, but has "
                f"{format_count(len(indices), 'other cell')}: {format_list(cells, len(indices))}. "
                + (self.parsed.advice or advice)
            )

    def get_text(self, index: int) -> str:
        return normalize_text(format_cell(get_cell(self.raw, index)))

    def has_at_most_levels(self, limit: int) -> bool:
        """Return whether the level count is <= `limit`. The first cells usually rule that out."""
        if isinstance(self.raw, TextColumn):
            level_count = len(infer_labels(self.raw[: 4 * limit + 8], self.cell_format).levels)
        else:
            values = set(filterfalse(math.isnan, self.raw[: 4 * limit].tolist()))
            level_count = len(values) - len(self.cell_format.missing_numbers)
        return level_count <= limit and len(self.labels.levels) <= limit

    def _is_declared_categorical(self) -> bool:
        """Labeled codes are categories, unless they are a scale or only some have labels."""
        if self.schema is None or self.schema.is_scale:
            return False
        is_fully_labeled = set(self.labels.levels) <= set(self.schema.value_labels.values())
        return self.schema.categories is not None or is_fully_labeled

    def _has_choice_lists(self, keys: Iterable[str]) -> bool:
        answers = parse_choice_lists(keys)
        if answers is None or self.cell_format.decimal_separator == COMMA:
            return answers is not None and any(len(answer) > 2 for answer in answers)
        if self.cell_format.decimal_separator is None and not are_unlike_decimals(answers):
            return False
        option = format_option("decimal", "comma")
        self.notes.append(
            f"Read column {quote_value(self.name)} as categories, because cells such as '1,2' "
            f"look like lists of choices. If they are numbers, give {option}."
        )
        return True

    def _count_keys(self, raw: TextColumn) -> list[tuple[str, int]]:
        """Return each distinct non-missing cell, casefolded, with its row count."""
        keys = map(casefold_text, map(format_cell, raw.uniques))
        counts = zip(keys, raw.count_uniques().tolist(), strict=True)
        return [
            (key, count) for key, count in counts if not self.cell_format.is_missing_number(key)
        ]


def _matches_majority(predicate: Callable[[str], object], counts: list[tuple[str, int]]) -> bool:
    """Return whether half of the distinct cells, or half of the rows, satisfy the predicate."""
    matches = [count for key, count in counts if predicate(key)]
    return 2 * len(matches) >= len(counts) or 2 * sum(matches) >= sum(count for _, count in counts)
