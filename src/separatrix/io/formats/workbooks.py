"""Excel and OpenDocument spreadsheets."""

import io
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from separatrix.exceptions import InputError
from separatrix.io.formats.frames import convert_to_cell
from separatrix.io.formats.header import HEAD_ROW_COUNT
from separatrix.io.formats.options import ModelHints, ReadOptions
from separatrix.io.formats.raw_table import (
    RawTable,
    Record,
    format_cell,
    is_filled,
)
from separatrix.io.formats.records import convert_records
from separatrix.io.formats.workbook_archive import WorkbookArchive
from separatrix.io.number_parsing import is_number
from separatrix.io.text_matching import NameIndex, casefold_text
from separatrix.limits import check_table_size
from separatrix.messages import format_list, quote_value, suggest_choice
from separatrix.option_names import format_option

# A sheet with this many rows of numbers is the data; a cover page or a codebook has fewer.
_MIN_NUMERIC_ROW_COUNT = 10
# Cells of these types need no conversion.
_CELL_TYPES = frozenset({float, str})


def read_workbook(data: bytes, options: ReadOptions, hints: ModelHints) -> RawTable:
    archive = WorkbookArchive(data)
    archive.check_part_sizes()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            names = workbook.sheet_names
            if options.sheet is None:
                name = _find_data_sheet(workbook, archive)
            else:
                name = _find_named_sheet(names, str(options.sheet))
            records, column_count = _read_records(workbook, archive, name)
        hidden_cells = archive.describe_hidden_cells(name, len(records), column_count)
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"Cannot read the file as a spreadsheet: {error}.") from error

    notes = []
    if options.sheet is None and len(names) > 1:
        notes.append(
            f"Read the sheet {quote_value(name)} of {format_list(map(quote_value, names))}; "
            f"{format_option('sheet')} selects another."
        )
    if hidden_cells:
        notes.append(
            f"The sheet has hidden or filtered cells ({hidden_cells}), and they were read too. "
            "Delete them to leave them out."
        )
    table = convert_records(records, options, hints)
    return replace(table, notes=(*notes, *table.notes))


def _find_named_sheet(names: list[str], sheet: str) -> str:
    """`sheet` is a name, or a number counted from 1."""
    if indices := NameIndex(names).find_indices(sheet):
        return names[indices[0]]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(
        f"There is no sheet {quote_value(sheet)}.{suggest_choice(sheet, names)} "
        f"The sheets are {format_list(map(quote_value, names), limit=20)}."
    )


def _find_data_sheet(workbook: CalamineWorkbook, archive: WorkbookArchive) -> str:
    """Return the first visible sheet with enough rows of numbers, or else the one with most."""
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ] or workbook.sheet_names
    if len(names) == 1:
        return names[0]
    row_counts = {}
    for name in names:
        head, _ = _read_records(workbook, archive, name, HEAD_ROW_COUNT)
        records = [record for record in head if sum(map(is_filled, record)) > 1]
        numeric_row_count = sum(
            any(is_number(casefold_text(format_cell(cell))) for cell in record)
            for record in records
        )
        if numeric_row_count >= _MIN_NUMERIC_ROW_COUNT:
            return name
        row_counts[name] = numeric_row_count, len(records)
    return max(row_counts, key=row_counts.__getitem__)


def _read_records(
    workbook: CalamineWorkbook, archive: WorkbookArchive, name: str, row_limit: int | None = None
) -> tuple[list[Record], int]:
    """Return the rows without leading empty columns, and the number of the last used column."""
    archive.check_sheet_size(name)
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged_ranges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    if row_limit is None:
        check_table_size(sheet.height - 1, sheet.width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, nrows=row_limit)
    # A vertically merged cell, such as a class label beside its cases, applies to each row.
    for (top, column), (bottom, last_column) in merged_ranges:
        if column == last_column and rows and column < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    left = sheet.start[1] if sheet.start else 0
    records: list[Record] = [
        row[left:]
        if _CELL_TYPES.issuperset(map(type, row))
        else [*map(convert_to_cell, row[left:])]
        for row in rows
    ]
    return records, left + sheet.width
