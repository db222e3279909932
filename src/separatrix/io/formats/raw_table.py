"""The uninterpreted cells of a table, in the form that every file format is read into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from separatrix.arrays import BoolArray, IntArray
from separatrix.io.missing_values import MISSING_TOKENS
from separatrix.io.number_parsing import parse_plain_numbers
from separatrix.io.text_matching import normalize_text

# A cell is text as written, or a number if the file format stores one.
Cell = str | float
Record = Sequence[Cell]


class TextColumn:
    """A column that contains text. Row `i` holds `uniques[codes[i]]`.

    Factorization is lazy, so that a long column of names costs nothing unless it is used.
    """

    def __init__(self, values: Any) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, rows: BoolArray | IntArray | slice) -> Self:
        return type(self)(self._values[rows])

    @property
    def codes(self) -> IntArray:
        return self._factorization[0]

    @property
    def uniques(self) -> list[Cell]:
        return self._factorization[1]

    def count_uniques(self) -> IntArray:
        """Return the number of rows that hold each of `uniques`."""
        return np.bincount(self.codes, minlength=len(self.uniques))

    @cached_property
    def _factorization(self) -> tuple[IntArray, list[Cell]]:
        cells = self._values.tolist()
        code_by_cell = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return np.fromiter(map(code_by_cell.__getitem__, cells), np.int64), list(code_by_cell)


# A column of plain numbers is an array, with NaN for a missing value.
RawColumn = TextColumn | NDArray[Any]


@dataclass(frozen=True)
class ColumnSchema:
    """What a typed format or a data frame declares about a column.

    Attributes
    ----------
    value_labels : mapping
        The label of each code, in code order. Codes are formatted by `format_cell`.
    is_scale : bool
        Whether the labeled codes are quantities, such as the points of a rating scale.
    categories : tuple, optional
        The levels of a categorical type, in declared order.
    """

    value_labels: Mapping[str, str] = field(default_factory=dict)
    is_scale: bool = False
    categories: tuple[Cell, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class RawTable:
    """The header and the non-blank rows below it.

    Attributes
    ----------
    row_numbers : array
        Each row's number in the file.
    read_records : callable
        Yields (row number, cells as written) for at least the rows in `row_numbers`.
    schemas : mapping
        The declarations of a typed format, by column index.
    weight_column : str, optional
        The column that the file declares as its frequency weight.
    """

    headers: list[str]
    columns: list[RawColumn]
    row_numbers: IntArray
    read_records: Callable[[], Iterable[tuple[int, list[str]]]]
    decimal_separator: str | None = None
    delimiter: str | None = None
    schemas: Mapping[int, ColumnSchema] = field(default_factory=dict)
    weight_column: str | None = None
    notes: tuple[str, ...] = ()

    def select_rows(self, mask: BoolArray) -> Self:
        if mask.all():
            return self
        columns = [column[mask] for column in self.columns]
        return replace(self, columns=columns, row_numbers=self.row_numbers[mask])

    def iter_records(self) -> Iterator[list[str]]:
        """Yield the cells of each row as the file has them."""
        numbered_records = iter(self.read_records())
        for expected_number in self.row_numbers.tolist():
            for row_number, record in numbered_records:
                if row_number == expected_number:
                    yield record
                    break

    def format_row(self, index: int) -> list[str]:
        return [format_cell(get_cell(column, index)) for column in self.columns]


def get_cell(column: RawColumn, index: int) -> Cell:
    if isinstance(column, TextColumn):
        return column[index : index + 1].uniques[0]
    return column.item(index)


def format_cell(cell: Cell) -> str:
    """Return the cell as text with all its digits. NaN is empty, and 2.0 is `2`."""
    if isinstance(cell, str):
        return cell
    return "" if cell != cell else repr(cell).removesuffix(".0")


def is_filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(normalize_text(cell))


def is_blank_record(record: Record) -> bool:
    return not any(map(is_filled, record))


def factorize_column(column: RawColumn) -> tuple[IntArray, list[Cell]]:
    """Return each row's index into the distinct cells, and those cells."""
    if isinstance(column, TextColumn):
        return column.codes, column.uniques
    uniques, codes = np.unique(column, return_inverse=True)
    return codes, uniques.tolist()


def match_text_cells(column: RawColumn, predicate: Callable[[Cell], bool]) -> BoolArray:
    """Return a row mask for a predicate that is false for numbers. NaN counts as empty text."""
    if isinstance(column, TextColumn):
        return np.array([predicate(cell) for cell in column.uniques], dtype=bool)[column.codes]
    return np.isnan(column) & predicate("")


def build_columns(
    records: Sequence[Record], column_count: int, decimal_separator: str | None
) -> list[RawColumn]:
    """Transpose the records, padding or truncating each to `column_count` cells.

    Columns of plain numbers become arrays; without `decimal_separator`, only those of integers.
    """
    columns = list(islice(zip_longest(*records, fillvalue=""), column_count))
    columns += [("",) * len(records)] * (column_count - len(columns))
    return [_build_column(cells, decimal_separator) for cells in columns]


def _build_column(cells: Sequence[Any], decimal_separator: str | None) -> RawColumn:
    missing_tokens = MISSING_TOKENS.intersection(cells)
    present = [cell for cell in cells if cell not in missing_tokens] if missing_tokens else cells
    types = set(map(type, present))
    if types == {str}:
        numbers: Sequence[float] | None = parse_plain_numbers(present, decimal_separator)
    else:
        numbers = None if str in types else present
    # Integers above 2**53 are identifiers, whose last digits a float would lose.
    if numbers is None or (len(numbers) and abs(numbers[0]) >= 2**53):
        return TextColumn(np.array(cells, dtype=object))
    if not missing_tokens:
        return np.array(numbers, dtype=float)
    column = np.full(len(cells), np.nan)
    column[[cell not in missing_tokens for cell in cells]] = numbers
    return column
