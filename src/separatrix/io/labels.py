"""Encoding of a column as categories: classes, subjects or the levels of a predictor."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, IntArray
from separatrix.io.cell_format import CellFormat
from separatrix.io.formats.raw_table import (
    Cell,
    ColumnSchema,
    RawColumn,
    TextColumn,
    factorize_column,
    format_cell,
)
from separatrix.io.missing_values import is_missing, is_missing_number
from separatrix.io.number_parsing import POINT, parse_plain_numbers
from separatrix.io.text_matching import casefold_text, normalize_text

# Signs such as + - < > * % distinguish real levels; these characters do not.
STRAY_PUNCTUATION = " .,;:!'\"`_/\\"
# Pairs of alleles, casefolded: aa, a/a, aabb. The Roman numeral ii is not one.
_GENOTYPE = re.compile(r"(?!ii$)(?:([a-z])/?\1)+")


@dataclass(frozen=True)
class Labels:
    """Row `i` has `levels[codes[i]]`, or is missing if its code is -1.

    The levels are in declared order if there is one, and otherwise sorted. `merged_spellings`
    lists the spellings that were counted as a more frequent one.
    """

    codes: IntArray
    levels: list[Any]
    merged_spellings: tuple[str, ...] = ()

    def select_rows(self, rows: BoolArray | slice) -> "Labels":
        """Return the selected rows, with only the levels that occur in them."""
        codes = self.codes[rows]
        is_present = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        levels = [self.levels[code] for code in np.flatnonzero(is_present).tolist()]
        return Labels(np.append(np.cumsum(is_present) - 1, -1)[codes], levels)

    def move_to_front(self, code: int) -> "Labels":
        """Return the same labels with `levels[code]` as the first level."""
        order = [code, *(other for other in range(len(self.levels)) if other != code)]
        return Labels(np.append(np.argsort(order), -1)[self.codes], [self.levels[i] for i in order])


def infer_labels(raw: RawColumn, cell_format: CellFormat) -> Labels:
    """The levels are numbers if all cells are, and otherwise text with spellings merged."""
    if not isinstance(raw, TextColumn):
        is_absent = np.isnan(raw) | np.isin(raw, cell_format.missing_numbers)
        uniques = np.unique(raw[~is_absent])
        codes = np.where(is_absent, -1, np.searchsorted(uniques, raw))
        return Labels(codes, [_convert_integral_float(number) for number in uniques.tolist()])

    values = [parse_label(cell, cell_format) for cell in raw.uniques]
    numbers = [None if isinstance(value, str) else value for value in values]
    words = {casefold_text(value) for value in values if isinstance(value, str)}
    # Among counts without a 0, "none" means zero and is not a missing value.
    has_zero_as_word = "none" in words and 0 not in numbers
    if set(numbers) - {None} and all(map(is_missing_number, words)) and not has_zero_as_word:
        return _merge_equal_keys(raw, numbers, numbers)
    texts = [None if value is None else str(value) for value in values]
    labels = _merge_equal_keys(raw, texts, _compute_spelling_keys(texts))
    merged_spellings = {text for text in texts if text} - set(labels.levels)
    return replace(labels, merged_spellings=tuple(sorted(merged_spellings)))


def apply_declared_labels(raw: RawColumn, schema: ColumnSchema, cell_format: CellFormat) -> Labels:
    """Each declared code or category is one level, whatever its label resembles."""
    declared: dict[str, Any] = dict(schema.value_labels)
    declared |= {format_cell(category): category for category in schema.categories or ()}
    codes, uniques = factorize_column(raw)
    texts = [format_cell(cell) for cell in uniques]

    def is_absent(text: str, cell: Cell) -> bool:
        key = casefold_text(text)
        if not key or key in cell_format.missing_codes or cell in cell_format.missing_numbers:
            return True
        return text not in declared and is_missing(key)

    present = {text: c for text, c in zip(texts, uniques, strict=True) if not is_absent(text, c)}
    levels = {text: label for text, label in declared.items() if text in present}
    levels |= {text: text for text in present if text not in declared}
    code_by_text = {text: code for code, text in enumerate(levels)}
    level_codes = np.array([code_by_text.get(text, -1) for text in texts], dtype=np.int64)
    return Labels(level_codes[codes], list(map(_convert_integral_float, levels.values())))


def parse_label(cell: Cell, cell_format: CellFormat) -> Cell | None:
    """Return None if missing, or a number for a plain one, so that 1 and 1.0 are one label."""
    text = normalize_text(format_cell(cell))
    if cell_format.is_missing(key := casefold_text(text)):
        return None
    if isinstance(cell, str):
        numbers = parse_plain_numbers([key], cell_format.decimal_separator or POINT)
        # As a label, 1E5 is a code such as a well on a plate.
        if numbers is None or re.fullmatch(r"\d+e\d+", key):
            return text
        cell = int(key) if key.isdecimal() and len(key) < 100 else numbers[0]
    return None if cell in cell_format.missing_numbers else _convert_integral_float(cell)


def _compute_spelling_keys(texts: Sequence[str | None]) -> list[tuple[str, str] | None]:
    """Return sortable keys that are equal for spellings of one level.

    Letter case and stray punctuation are ignored, except where letter case is the information.
    """
    key_by_text = {text: casefold_text(text) for text in texts if text is not None}
    all_keys = set(key_by_text.values())
    spellings = defaultdict(set)
    for text, key in key_by_text.items():
        if (stripped := key.strip(STRAY_PUNCTUATION)) in all_keys and not stripped[0].isdigit():
            key_by_text[text] = stripped
        spellings[key_by_text[text]].add(text)

    def is_case_sensitive(key: str) -> bool:
        has_heterozygote = any(not text.islower() and not text.isupper() for text in spellings[key])
        is_genotype = has_heterozygote and _GENOTYPE.fullmatch(key) is not None
        return is_genotype or (len(spellings) == 1 and len(key) <= 2)

    case_sensitive = {k for k in spellings if len(spellings[k]) > 1 and is_case_sensitive(k)}
    keys: dict[str | None, tuple[str, str]] = {
        text: (key, text.strip(STRAY_PUNCTUATION) if key in case_sensitive else "")
        for text, key in key_by_text.items()
    }
    return [keys.get(text) for text in texts]


def _merge_equal_keys(raw: TextColumn, values: Sequence[Any], keys: Sequence[Any]) -> Labels:
    """Return one level per key, named by its most frequent value. A key of None is missing."""
    value_by_key: dict[Any, Any] = {}
    for code in np.argsort(-raw.count_uniques(), kind="stable").tolist():
        value_by_key.setdefault(keys[code], values[code])
    sorted_keys = sorted(value_by_key.keys() - {None})
    code_by_key = {None: -1} | {key: code for code, key in enumerate(sorted_keys)}
    codes = np.array([code_by_key[key] for key in keys], dtype=np.int64)
    return Labels(codes[raw.codes], [value_by_key[key] for key in sorted_keys])


def _convert_integral_float(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
