"""What the spreadsheet library does not report: a sheet's size before loading, and hidden cells."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from separatrix.exceptions import InputError
from separatrix.messages import format_list, format_rows

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_SHEET_CELLS = 100_000_000
MAX_SHEET_BYTES = 4_000_000_000
# `<c r="A1"/>` is the shortest cell that a spreadsheet program writes.
_MIN_CELL_BYTES = 11
_CHUNK_BYTES = 1 << 20
_ODS_CONTENT = "content.xml"
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_HIDDEN_ELEMENT = re.compile(rb'<(?:\w+:)?(row|col) ([^>]*\bhidden="(?:1|true)"[^>]*)')
_ODS_SHEET_OR_HIDDEN_ELEMENT = re.compile(
    rb'<table:table [^>]*table:name="([^"]*)"'
    rb'|<table:table-(row|column) [^>]*table:visibility="(?:collapse|filter)"'
)


class WorkbookArchive:
    """The parts of an .xlsx, .xlsb or .ods file. An .xls file has none, and is always small."""

    def __init__(self, data: bytes) -> None:
        self._parts: dict[str, str] = {}
        self._archive: ZipFile | None = None
        # The spreadsheet library reports a damaged file.
        with suppress(BadZipFile, KeyError, ElementTree.ParseError):
            self._archive = ZipFile(io.BytesIO(data)) if data.startswith(ZIP_SIGNATURE) else None
            self._parts = _map_sheet_parts(self._archive) if self._archive else {}

    def check_part_sizes(self) -> None:
        """Reject the file by its uncompressed size, before the library opens it."""
        parts = self._archive.infolist() if self._archive else []
        if (size := max((part.file_size for part in parts), default=0)) > MAX_SHEET_BYTES:
            raise InputError(
                f"The workbook has a part of {size:,} bytes uncompressed and the limit is "
                f"{MAX_SHEET_BYTES:,}. Save the sheet as CSV."
            )

    def check_sheet_size(self, name: str) -> None:
        """Reject an .xlsx sheet by its declared range, if the file is large enough to fill it."""
        if self._archive is None or name not in self._parts:
            return
        part = self._archive.getinfo(self._parts[name])
        with self._archive.open(part) as stream:
            match = _DIMENSION.search(stream.read(4096))
        if match is None:
            return
        row_count, column_count = int(match[2]), _parse_column_letters(match[1].decode())
        if min(row_count * column_count, part.file_size // _MIN_CELL_BYTES) > MAX_SHEET_CELLS:
            raise InputError(
                f"The sheet has {row_count:,} rows of {column_count:,} columns and the limit is "
                f"{MAX_SHEET_CELLS:,} cells. Save it as CSV, or with fewer rows or columns."
            )

    def describe_hidden_cells(self, name: str, row_count: int, column_count: int) -> str:
        """Return, for example, `rows 3 and 4 and column B`; empty if the used range has none."""
        if name not in self._parts:
            return self._describe_hidden_ods_cells(name)
        rows: list[int] = []
        columns: list[int] = []
        for chunk in self._iter_chunks(self._parts[name]):
            for tag, text in _HIDDEN_ELEMENT.findall(chunk) if b"hidden=" in chunk else ():
                numbers = {key: int(value) for key, value in re.findall(rb'(\w+)="(\d+)"', text)}
                if tag == b"col":
                    columns += range(numbers[b"min"], min(numbers[b"max"], column_count) + 1)
                elif numbers.get(b"r", row_count + 1) <= row_count:
                    rows.append(numbers[b"r"])
        letters = format_list(map(_format_column_letters, columns), len(columns))
        descriptions = [format_rows(rows)] if rows else []
        descriptions += [f"column{'s' if len(columns) > 1 else ''} {letters}"] if columns else []
        return "; ".join(descriptions)

    def _describe_hidden_ods_cells(self, name: str) -> str:
        if self._archive is None or _ODS_CONTENT not in self._archive.namelist():
            return ""
        sheet_name, kinds = "", set()
        for chunk in self._iter_chunks(_ODS_CONTENT):
            for opened_sheet, kind in _ODS_SHEET_OR_HIDDEN_ELEMENT.findall(chunk):
                sheet_name = unescape(opened_sheet.decode()) or sheet_name
                if kind and sheet_name == name:
                    kinds.add(f"some {kind.decode()}s")
        return "; ".join(sorted(kinds))

    def _iter_chunks(self, part: str) -> Iterator[bytes]:
        """Yield the part's XML in chunks that end between tags."""
        assert self._archive is not None
        remainder = b""
        with self._archive.open(part) as stream:
            while data := stream.read(_CHUNK_BYTES):
                chunk, _, remainder = (remainder + data).rpartition(b">")
                yield chunk


def _map_sheet_parts(archive: ZipFile) -> dict[str, str]:
    """Return the archive path of each sheet of an .xlsx file."""
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.attrib["Id"]: item.attrib["Target"] for item in relationships}
    paths = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for attribute, value in sheet.attrib.items():
            if attribute.endswith("}id"):
                target = targets[value]
                paths[sheet.attrib["name"]] = target[1:] if target[0] == "/" else f"xl/{target}"
    return {name: path for name, path in paths.items() if path in archive.NameToInfo}


def _parse_column_letters(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _format_column_letters(number: int) -> str:
    quotient, remainder = divmod(number - 1, 26)
    return (_format_column_letters(quotient) if quotient else "") + chr(ord("A") + remainder)
