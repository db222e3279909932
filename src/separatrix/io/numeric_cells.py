"""Conversion of a column's cells to numbers, with detection of cells whose value is ambiguous."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.io.cell_format import CellFormat
from separatrix.io.formats.raw_table import Cell, RawColumn, TextColumn, format_cell
from separatrix.io.number_parsing import POINT, parse_number
from separatrix.io.text_matching import casefold_text
from separatrix.messages import quote_value
from separatrix.option_names import format_option

_ACCOUNTING_NEGATIVE = re.compile(r"\(\d[\d., ]*\)|\d[\d., ]*-")
_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}


@dataclass(slots=True)
class ParsedNumbers:
    """A column as numbers.

    Attributes
    ----------
    values : array
        NaN where a cell is missing or invalid.
    is_invalid : array
        True where a cell is neither a finite number nor missing.
    is_complete : bool
        Whether every cell is a finite number.
    advice : str
        How to correct the invalid cells, if their cause is known.
    is_percentage : bool
        Whether some cells have a percent sign.
    decimal_separator : str, optional
        The separator, if the user gave it or if the value of some cell depends on it.
    """

    values: FloatArray
    is_invalid: BoolArray
    is_complete: bool
    advice: str = ""
    is_percentage: bool = False
    decimal_separator: str | None = None
    notes: tuple[str, ...] = ()


@lru_cache(maxsize=1)
def get_empty_mask(row_count: int) -> BoolArray:
    """Return a read-only mask of no rows, which all complete columns share."""
    return np.broadcast_to(False, row_count)


def parse_numeric_cells(
    raw: RawColumn, cell_format: CellFormat, name: str, row_numbers: IntArray
) -> ParsedNumbers:
    remembered_separator = cell_format.decimal_separator if cell_format.is_explicit else None
    if not isinstance(raw, TextColumn):
        values = _mask_missing_codes(raw.astype(float, copy=False), cell_format)
        return ParsedNumbers(*_split_invalid(values), decimal_separator=remembered_separator)

    keys = [casefold_text(cell) if isinstance(cell, str) else cell for cell in raw.uniques]
    texts = [key for key in keys if isinstance(key, str)]
    separator, ambiguous_key = cell_format.detect_column_separator(texts)
    notes = []
    if ambiguous_key is not None:
        row_number = row_numbers[np.argmax(raw.codes == keys.index(ambiguous_key))]
        location = f"row {row_number} of column {quote_value(name)}"
        all_texts = list(map(format_cell, keys))
        notes = [cell_format.check_ambiguous_number(all_texts, separator, ambiguous_key, location)]
        remembered_separator = separator

    values = np.array([_parse_key(key, separator or POINT, cell_format) for key in keys], float)
    values = _mask_missing_codes(values, cell_format)
    has_percent = np.array([isinstance(key, str) and key.endswith("%") for key in keys])
    advice = ""
    if (is_unscaled := _find_unscaled_percentages(values, has_percent)).any():
        values[is_unscaled] = np.inf
        advice = "Other cells have a percent sign, and 55% is 0.55. Write it in all cells or none."
    elif "none" in texts and "none" not in cell_format.missing_codes:
        is_none = np.array([key == "none" for key in keys])
        if _allows_none_as_zero(raw, values, is_none):
            values[is_none] = np.inf
            option = format_option("missing", f"{name}=none")
            advice = f"If 'none' means zero, write 0; if it means a missing value, give {option}."
    elif any(map(_ACCOUNTING_NEGATIVE.fullmatch, texts)):
        advice = "If such a cell is a negative number, write it with a minus sign in front."
    return ParsedNumbers(
        *_split_invalid(values[raw.codes]),
        advice=advice,
        is_percentage=bool(has_percent.any()),
        decimal_separator=remembered_separator,
        notes=tuple(notes),
    )


def _parse_key(key: Cell, decimal_separator: str, cell_format: CellFormat) -> float:
    """Return NaN for a missing cell and infinity for an invalid one."""
    if not isinstance(key, str):
        return key
    if cell_format.is_missing_number(key):
        return np.nan
    number = parse_number(key, decimal_separator)
    return _BOOLEAN_VALUES.get(key, np.inf) if number is None else number


def _mask_missing_codes(values: FloatArray, cell_format: CellFormat) -> FloatArray:
    codes = cell_format.missing_numbers
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _split_invalid(values: FloatArray) -> tuple[FloatArray, BoolArray, bool]:
    """Return the first three fields of `ParsedNumbers`. An invalid cell is infinite in `values`."""
    if np.count_nonzero(np.isfinite(values)) == len(values):
        return values, get_empty_mask(len(values)), True
    is_invalid = np.isinf(values)
    return np.where(is_invalid, np.nan, values) if is_invalid.any() else values, is_invalid, False


def _find_unscaled_percentages(values: FloatArray, has_percent: BoolArray) -> BoolArray:
    """Return a mask of cells such as 55 beside 55%. A cell such as 0.55 is on the right scale."""
    is_nonzero = np.isfinite(values) & (values != 0)
    if not (has_percent & is_nonzero).any():
        return np.zeros(len(values), dtype=bool)
    magnitudes = np.abs(values)
    fractions = magnitudes[has_percent & is_nonzero]
    # A factor of 10 is midway between the two scales.
    threshold = min(10 * float(np.median(fractions)), max(1, 2 * fractions.max()))
    return is_nonzero & ~has_percent & (magnitudes > threshold)


def _allows_none_as_zero(raw: TextColumn, values: FloatArray, is_none: BoolArray) -> bool:
    """Return whether "none" could mean 0: among small counts, or as a frequent amount."""
    numbers = values[np.isfinite(values)]
    if len(numbers) == 0 or numbers.min() < 0:
        return False
    # Python writes a missing value as None, and then writes zero as 0.
    if numbers.min() == 0 and all(raw.uniques[i] == "None" for i in np.flatnonzero(is_none)):
        return False
    are_counts = numbers.min() <= 2 and not (numbers % 1).any()
    is_frequent = 10 * raw.count_uniques()[is_none].sum() > len(raw)
    return bool(are_counts or (is_frequent and 2 * numbers.min() <= numbers.max()))
