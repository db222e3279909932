"""The workbook renderer: each table of a document on its own sheet, after a sheet of contents."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from separatrix.dataset import INTERCEPT
from separatrix.io import atomic
from separatrix.report.columns import Column, NumberColumn, TextColumn
from separatrix.report.document import Block, Collapsible, Document, FieldList, Formula, Table
from separatrix.report.formatting import escape_control_characters
from separatrix.reportable import TABLES_SIGNATURE

# Excel's limits.
_MAX_SHEET_NAME_LENGTH = 31
_INVALID_SHEET_NAME_CHARACTERS = re.compile(r"[\[\]:*?/\\']")
_MAX_ROWS = 1_000_000
_MAX_EXACT_DIGITS = 15

_MAX_COLUMN_WIDTH = 60
_HEADER_ROW = 3
_NUMBER_PATTERN = re.compile(r"-?\d[\d,]*(\.(?P<decimals>\d+))?(?P<percent>%?)")


def render_workbook(document: Document) -> bytes:
    """Return an .xlsx file of the tables, without case-level blocks and as they are printed."""
    tables = list(_collect_tables(document.to_report(include_cases=False)))
    output = BytesIO()
    with Workbook(output, {"in_memory": True}) as workbook:
        writer = _SheetWriter(workbook)
        names = [_format_sheet_name(number, title) for number, (title, _) in enumerate(tables, 1)]
        contents = Table(
            [
                TextColumn("Sheet", names),
                TextColumn("Table", (title for title, _ in tables)),
                TextColumn("Caption", (table.caption for _, table in tables)),
            ],
            f"{document.title}: {document.subtitle}",
        )
        writer.write_table("Contents", TABLES_SIGNATURE, contents)
        for name, (title, table) in zip(names, tables, strict=True):
            writer.write_table(name, title, table)
    return output.getvalue()


def write_workbook(path: atomic.PathLike, content: bytes) -> None:
    with atomic.open_atomic_binary(path, TABLES_SIGNATURE) as stream:
        stream.write(content)


def _collect_tables(document: Document) -> Iterator[tuple[str, Table]]:
    yield from _find_tables("The answer", document.answer)
    for section in document.sections:
        yield from _find_tables(section.title, section.blocks)


def _find_tables(title: str, blocks: Iterable[Block]) -> Iterator[tuple[str, Table]]:
    for block in blocks:
        match block:
            case Table():
                yield title, block
            case Collapsible():
                yield from _find_tables(block.title, block.blocks)
            case FieldList(fields=fields):
                columns: list[Column] = [
                    TextColumn("Item", (field.label for field in fields)),
                    TextColumn("Value", (field.value for field in fields)),
                    TextColumn("Detail", (field.detail for field in fields)),
                ]
                yield title, Table(columns, block.caption)
            case Formula(terms=terms):
                columns = [
                    TextColumn("Term", (term.name or INTERCEPT for term in terms)),
                    NumberColumn(
                        "Coefficient", (t.sign.strip("+") + t.magnitude for t in terms), str
                    ),
                ]
                yield title, Table(columns, block.interpretation)


def _format_sheet_name(number: int, title: str) -> str:
    """The number makes the name unique."""
    name = _INVALID_SHEET_NAME_CHARACTERS.sub("", f"{number} {escape_control_characters(title)}")
    return name[:_MAX_SHEET_NAME_LENGTH].rstrip()


class _SheetWriter:
    def __init__(self, workbook: Workbook) -> None:
        self.workbook = workbook
        self.title_format = workbook.add_format({"bold": True})
        self.header_formats = {
            is_numeric: workbook.add_format({"bold": True, "bottom": 1, "align": alignment})
            for is_numeric, alignment in [(False, "left"), (True, "right")]
        }
        self.right_aligned = workbook.add_format({"align": "right"})
        self.number_formats: dict[str, Any] = {}

    def write_table(self, name: str, title: str, table: Table) -> None:
        """Text goes through `write_string`, so that it is never read as a formula or a link."""
        sheet = self.workbook.add_worksheet(name)
        sheet.write_string(0, 0, escape_control_characters(title), self.title_format)
        sheet.write_string(1, 0, escape_control_characters(table.caption))
        sheet.freeze_panes(_HEADER_ROW + 1, 0)
        for index, column in enumerate(table.columns):
            texts = [column.title, *column.format_cells(_MAX_ROWS)]
            header, *cells = map(escape_control_characters, texts)
            sheet.set_column(index, index, min(max(map(len, texts)) + 2, _MAX_COLUMN_WIDTH))
            sheet.write_string(_HEADER_ROW, index, header, self.header_formats[column.is_numeric])
            for row, cell in enumerate(cells, _HEADER_ROW + 1):
                if column.is_numeric:
                    self._write_numeric_cell(sheet, row, index, cell)
                else:
                    sheet.write_string(row, index, cell)

    def _write_numeric_cell(self, sheet: Any, row: int, column: int, text: str) -> None:
        """Write a plain number as a number with its printed decimals, and an interval as text."""
        match = _NUMBER_PATTERN.fullmatch(text)
        if not match or sum(map(str.isdigit, text)) > _MAX_EXACT_DIGITS:
            sheet.write_string(row, column, text, self.right_aligned)
            return
        code = "#,##0" if "," in text else "0"
        code += f".{'0' * len(match['decimals'])}" if match["decimals"] else ""
        code += match["percent"]
        if code not in self.number_formats:
            self.number_formats[code] = self.workbook.add_format({"num_format": code})
        value = float(text.replace(",", "").replace("%", "e-2"))
        sheet.write_number(row, column, value, self.number_formats[code])
