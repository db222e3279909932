"""Reading a file of any supported format as a table of named columns."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from separatrix.dataset import Variable
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path
from separatrix.io.cell_format import CellFormat
from separatrix.io.column_names import find_metadata_names
from separatrix.io.columns import Column, ColumnType
from separatrix.io.datasets import CREDITS, get_dataset_path
from separatrix.io.formats.delimited import read_delimited
from separatrix.io.formats.file_content import scan_file, scan_stream
from separatrix.io.formats.non_data_rows import remove_non_data_rows
from separatrix.io.formats.options import ModelHints, ReadOptions
from separatrix.io.formats.parquet import PARQUET_SUFFIXES, read_parquet
from separatrix.io.formats.raw_table import Cell, RawTable, TextColumn, format_cell
from separatrix.io.formats.records import convert_records
from separatrix.io.formats.statistical import STATISTICAL_SUFFIXES, read_statistical_file
from separatrix.io.identifiers import is_named_identifier
from separatrix.io.notes import ShareableNote
from separatrix.io.text_matching import NameIndex, NamesOption, casefold_text, normalize_text
from separatrix.messages import format_list, quote_value, suggest_choice
from separatrix.option_names import format_option

# Zip and OLE containers. The suffix is unreliable, since many .xls exports are plain text.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_COLUMN_NOTE_COUNT = 6


class Table:
    """A file's columns under normalized, unique names. Empty unnamed columns are omitted.

    Attributes
    ----------
    headers : list of str
        Each column's header as written.
    original_names : dict
        Maps each generated name to the empty or repeated header that it replaces.
    """

    def __init__(self, raw: RawTable, options: ReadOptions, source: str) -> None:
        self.raw = raw
        self.source = source
        self.is_transposed = options.transpose
        self.row_numbers = raw.row_numbers
        headers = [normalize_text(header) for header in raw.headers]
        names = _make_unique_names(headers)
        cell_format = CellFormat(raw.decimal_separator, bool(options.decimal), raw.delimiter)
        columns = [
            Column(name, raw.columns[index], raw.row_numbers, cell_format, raw.schemas.get(index))
            for index, name in enumerate(names)
        ]
        self._raw_indices = [
            index
            for index, column in enumerate(columns)
            if headers[index] or column.type is not ColumnType.EMPTY
        ]
        self.columns = [columns[index] for index in self._raw_indices]
        self.headers = [raw.headers[index] for index in self._raw_indices]
        self.original_names = {
            names[index]: headers[index]
            for index in self._raw_indices
            if names[index] != headers[index]
        }
        self.name_index = NameIndex(column.name for column in self.columns)
        for column, code in self._expand_assignments(options.missing):
            column.add_missing_codes([code])
        for column, code in self._expand_assignments(options.not_missing):
            column.not_missing.add(casefold_text(code))

    @cached_property
    def metadata_names(self) -> set[str]:
        return find_metadata_names(column.name for column in self.columns)

    def is_unnamed(self, column: Column) -> bool:
        return self.original_names.get(column.name) == ""

    def get_column(self, name: object) -> Column:
        matches = [self.columns[index] for index in self.name_index.find_indices(str(name))]
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = format_list(quote_value(column.name) for column in matches)
            raise InputError(
                f"{quote_value(name)} matches the columns {choices}. Spell it exactly."
            )
        names = [column.name for column in self.columns]
        raise InputError(
            f"There is no column {quote_value(name)}.{suggest_choice(str(name), names)} "
            f"The columns are {format_list(map(quote_value, names), limit=15)}."
        )

    def get_columns(self, names: NamesOption) -> list[Column]:
        """Return the columns in a list of names, ranges (`Q4:Q20`) and patterns (`Q1*`)."""
        items = self.name_index.split_names(names)
        return [c for item in items for c in self.expand_item(item) or [self.get_column(item)]]

    def expand_item(self, item: str) -> list[Column]:
        """Return the columns of a range or a pattern; none if `item` is a name or matches none."""
        if self.name_index.find_indices(item):
            return []
        for match in re.finditer(":", item):
            ends = [
                self.name_index.find_indices(n)
                for n in (item[: match.start()], item[match.end() :])
            ]
            if all(len(indices) == 1 for indices in ends):
                first, last = sorted(indices[0] for indices in ends)
                return self.columns[first : last + 1]
        # Brackets are literal, since names such as "Q1 [a]" have them.
        pattern = casefold_text(item).replace("[", "[[]")
        return [c for c in self.columns if fnmatchcase(casefold_text(c.name), pattern)]

    def read_text(self, column: Column) -> TextColumn:
        """Return a column's cells as written, by reading the file's records again."""
        index = self.columns.index(column)
        return TextColumn(np.array([record[index] for record in self.iter_records()], dtype=object))

    def read_case_ids(self, column: Column) -> np.ndarray:
        """Return each row's identifier as text, so that 007 keeps its zeros."""
        text = column.raw if isinstance(column.raw, TextColumn) else self.read_text(column)
        names = [normalize_text(format_cell(cell)) for cell in text.uniques]
        return np.array(names, dtype=object)[text.codes]

    def iter_records(self, parse_numbers: bool = False) -> Iterator[list[Cell]]:
        """Yield each row's cells as written; with `parse_numbers`, measurements as floats."""
        numeric_columns = [
            (index, _get_unambiguous_numbers(column))
            for index, column in enumerate(self.columns if parse_numbers else ())
            if column.type is ColumnType.NUMERIC and not is_named_identifier(column)
        ]
        indices, raw_width = self._raw_indices, len(self.raw.headers)
        for row_index, record in enumerate(self.raw.iter_records()):
            cells: list[Cell] = [*record]
            if not len(record) == raw_width == len(indices):
                cells = [record[index] if index < len(record) else "" for index in indices]
            for index, numbers in numeric_columns:
                if (number := numbers[row_index]) == number:
                    cells[index] = number
            yield cells

    def collect_notes(self, used_columns: Iterable[Column]) -> list[str]:
        """Return the notes on the file as a whole and on the columns that were used."""
        notes = [note for column in used_columns for note in dict.fromkeys(column.notes)]
        if len(notes) > _MAX_COLUMN_NOTE_COUNT:
            notes[_MAX_COLUMN_NOTE_COUNT - 1 :] = ["More columns were read likewise."]
        if repeated := [quote_value(name) for name, old in self.original_names.items() if old]:
            notes.append(f"Repeated column names got their column number: {format_list(repeated)}.")
        return [*map(ShareableNote, self.raw.notes), *notes]

    def _expand_assignments(self, option: object) -> Iterator[tuple[Column, str]]:
        """Yield (column, value) for an option such as `age=0,999`; a bare value applies to all."""
        for name, value in self.name_index.split_assignments(option):
            for column in self.columns if name is None else [self.get_column(name)]:
                yield column, value


def open_table(data: PathLike, options: ReadOptions, variables: Sequence[Variable] = ()) -> Table:
    """Read a path, `-` for standard input, or the name of a bundled data set.

    For new cases, a model's `variables` locate the header and resolve ambiguous numbers.
    """
    source = "standard input" if data == "-" else os.fspath(data)
    separators = (variable.decimal_separator for variable in variables)
    hints = ModelHints(
        column_names=tuple(variable.name for variable in variables),
        levels=frozenset(level for variable in variables for level in variable.levels),
        decimal_separator=next(filter(None, separators), None),
    )
    try:
        raw = _read_raw_table(os.fspath(data), options, hints)
    except OSError as error:
        suggestion = _suggest_file(Path(source)) if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"Cannot read {source}: {error.strerror or error}.{suggestion}") from error
    if not len(raw.row_numbers):
        raise InputError(f"The table is empty: {source} has a header but no rows of data.")
    return Table(raw, options, source)


def is_bundled_name(data: PathLike) -> bool:
    """Return whether `data` names a bundled data set and no file has that name."""
    return os.fspath(data).lower() in CREDITS and not as_path(data).is_file()


def _read_raw_table(data: str, options: ReadOptions, hints: ModelHints) -> RawTable:
    if is_bundled_name(data):
        options = replace(options, encoding="utf-8", delimiter=",", decimal="point", header_row=1)
        raw = read_delimited(scan_file(get_dataset_path(data.lower())), options, hints)
        return replace(raw, notes=(CREDITS[data.lower()],))
    path = as_path(data)
    if (suffix := path.suffix.lower()) in (*PARQUET_SUFFIXES, *STATISTICAL_SUFFIXES):
        # Opening the file raises the same OSError as for the other formats.
        path.open("rb").close()
        is_parquet = suffix in PARQUET_SUFFIXES
        raw = read_parquet(path) if is_parquet else read_statistical_file(path, options.encoding)
        if not options.transpose:
            return raw
        options = replace(options, decimal="point")
        return convert_records([raw.headers, *raw.iter_records()], options, hints)
    content = scan_stream(sys.stdin.buffer) if data == "-" else scan_file(path)
    if content.read_bytes(4) in _WORKBOOK_SIGNATURES:
        from separatrix.io.formats.workbooks import read_workbook

        return remove_non_data_rows(read_workbook(content.read_bytes(), options, hints))
    if options.sheet is not None:
        raise InputError(f"{format_option('sheet')} is for spreadsheets, and this is a text file.")
    return remove_non_data_rows(read_delimited(content, options, hints))


def _get_unambiguous_numbers(column: Column) -> list[float]:
    """Return the values, with NaN for cells that are ambiguous or too long for a float."""
    try:
        return np.where(np.abs(column.numbers) < 1e15, column.numbers, np.nan).tolist()
    except InputError:
        return [np.nan] * len(column.raw)


def _suggest_file(path: Path) -> str:
    files = [file.name for file in path.parent.glob(f"{glob.escape(path.name[:1])}*")]
    return suggest_choice(path.name, [*files, *CREDITS]) or (
        "" if path.suffix else f" The bundled data sets are {format_list(CREDITS)}."
    )


def _make_unique_names(headers: list[str]) -> list[str]:
    names, seen_headers, all_headers = [], {""}, set(headers)
    for number, header in enumerate(headers, 1):
        name = header
        if header in seen_headers:
            name = f"{header}.{number}" if header else f"column {number}"
            while name in all_headers:
                name += "_"
        seen_headers.add(header)
        names.append(name)
    return names
