"""Writing rows as CSV or as an Excel workbook, according to the file's suffix."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, cast

from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, Signature, open_atomic, open_atomic_binary
from separatrix.io.csv_writer import write_rows

OutputCell = str | float | bool

# CSV text under one of these suffixes would be a damaged file to the program that opens it.
_UNSUPPORTED_SUFFIXES = {
    *(".xls", ".xlsm", ".xlsb", ".ods", ".parquet", ".pq"),
    *(".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"),
}
_MAX_SHEET_ROWS = 1_048_576
_MAX_SHEET_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767


def is_workbook_path(path: PathLike) -> bool:
    """Return whether the path names a workbook; raise for a format that cannot be written."""
    suffix = Path(path).suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"Cannot write {suffix} files. Name a .csv or .xlsx file.")
    return suffix == ".xlsx"


def write_table(
    path: PathLike,
    rows: Iterable[Sequence[OutputCell]],
    signature: Signature,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write the header and the rows atomically.

    For CSV, every cell must be a `str`. In a workbook, a `str` is always a text cell.
    """
    if is_workbook_path(path):
        with open_atomic_binary(path, signature, inputs) as binary_stream:
            _write_workbook(binary_stream, rows)
    else:
        with open_atomic(path, signature, inputs) as stream:
            write_rows(stream, cast(Iterable[Sequence[str]], rows))


def _write_workbook(stream: BinaryIO, rows: Iterable[Sequence[OutputCell]]) -> None:
    from xlsxwriter import Workbook

    with Workbook(stream, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_index, row in enumerate(rows):
            if row_index >= _MAX_SHEET_ROWS or len(row) > _MAX_SHEET_COLUMNS:
                raise InputError(
                    f"A sheet holds {_MAX_SHEET_ROWS:,} rows of {_MAX_SHEET_COLUMNS:,} columns, "
                    "and this table is larger. Name a .csv file."
                )
            for column_index, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(row_index, column_index, cell)
                elif not isinstance(cell, str) and math.isfinite(cell):
                    sheet.write_number(row_index, column_index, cell)
                elif len(text := str(cell)) > _MAX_CELL_LENGTH:
                    raise InputError(
                        f"Row {row_index + 1} has a cell of {len(text):,} characters, and a sheet "
                        f"allows {_MAX_CELL_LENGTH:,}. Name a .csv file."
                    )
                elif text:
                    sheet.write_string(row_index, column_index, text)
