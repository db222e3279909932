"""CSV, TSV and whitespace-delimited tables."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from separatrix.arrays import IntArray
from separatrix.exceptions import InputError
from separatrix.io.formats.dialect import apply_delimiter, detect_dialect
from separatrix.io.formats.file_content import FileContent
from separatrix.io.formats.frames import convert_series
from separatrix.io.formats.header import (
    HEAD_ROW_COUNT,
    Layout,
    detect_table_separator,
    find_layout,
)
from separatrix.io.formats.options import ModelHints, ReadOptions
from separatrix.io.formats.raw_table import (
    Cell,
    RawColumn,
    RawTable,
    TextColumn,
    build_columns,
    is_blank_record,
    is_filled,
    match_text_cells,
)
from separatrix.io.formats.records import convert_records
from separatrix.io.formats.text_source import TextSource, take_head
from separatrix.io.missing_values import MISSING_TOKENS
from separatrix.io.number_parsing import POINT, is_number
from separatrix.io.text_matching import casefold_text
from separatrix.limits import check_table_size
from separatrix.option_names import format_option

# A table of numbers has too few letters to distinguish more encodings than these.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "shift_jis", "euc_jp"),
]
_MIN_ENCODING_SAMPLE_BYTES = 1 << 16
# Up to this size a file is parsed once, as text. Above it, a second, typed pass is faster.
_MAX_SINGLE_PASS_BYTES = 100_000
# pandas parses in blocks of rows, at a cost per block and column. A wide file up to this size is
# parsed as one block instead.
_MAX_SINGLE_BLOCK_BYTES = 20_000_000
# Given to pandas as the decimal separator, this makes it convert only integers.
_NO_DECIMAL_SEPARATOR = "\x01"


def read_delimited(content: FileContent, options: ReadOptions, hints: ModelHints) -> RawTable:
    encoding = options.encoding or _detect_encoding(content)
    try:
        table = _read_source(TextSource(content, encoding), options, hints)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file cannot be read as {encoding!r} text: {error}. "
            f"Give the right {format_option('encoding')}."
        ) from error
    if options.encoding or encoding.startswith(("ascii", "utf")):
        return table
    note = (
        f"Read the text as {encoding}. If names look wrong, give the right "
        f"{format_option('encoding')}."
    )
    return replace(table, notes=(note, *table.notes))


def _detect_encoding(content: FileContent) -> str:
    from chardet import detect

    # The ASCII at the end of a long file says nothing about its encoding.
    data = content.read_bytes(content.ascii_start + _MIN_ENCODING_SAMPLE_BYTES)
    result = detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False)
    return result["encoding"] or "utf-8"


def _read_source(source: TextSource, options: ReadOptions, hints: ModelHints) -> RawTable:
    if len(re.findall("[\x01-\x08]", source.read_text(1000))) > 2:
        raise InputError(
            f"This is not a table in a known format, or its text needs {format_option('encoding')}."
        )
    if options.delimiter is None:
        source = detect_dialect(source)
    else:
        source = apply_delimiter(source, options.delimiter)
    if options.transpose:
        return convert_records(source.iter_records(), options, hints, source.delimiter)
    is_space_delimited = source.delimiter == " "
    is_single_pass = source.content.size <= _MAX_SINGLE_PASS_BYTES
    header_row = options.header_row or 0
    all_records = source.iter_records()
    head = list(all_records) if is_single_pass else take_head(all_records, header_row)

    layout = find_layout(
        head[: HEAD_ROW_COUNT + header_row], options.header_row, hints, is_space_delimited
    )
    if is_space_delimited and layout.headers is None and layout.data_start:
        layout = _read_aligned_header(layout, source, len(head[layout.data_start]))
    numbered_records = islice(enumerate(head, 1), layout.data_start, None)
    body = {number: record for number, record in numbered_records if not is_blank_record(record)}
    records = list(body.values())
    headers = _align_headers(layout, records, source)
    row_count = (
        len(body) if is_single_pass else source.content.newline_count - layout.data_start - 1
    )
    check_table_size(row_count, len(headers))
    _check_row_lengths(body.items(), len(headers), is_space_delimited)

    separator = (
        options.decimal_separator
        or detect_table_separator(records[:HEAD_ROW_COUNT])
        or hints.decimal_separator
    )
    # While the separator is unknown, only integers are safe to convert.
    parsing_separator = separator or (POINT if source.delimiter == "," else None)
    table = RawTable(
        headers=headers,
        columns=[],
        row_numbers=np.array(list(body), dtype=np.int64),
        read_records=lambda: enumerate(source.iter_records(), 1),
        decimal_separator=separator,
        delimiter=source.delimiter,
        notes=layout.notes,
    )
    if is_single_pass:
        return replace(table, columns=build_columns(records, len(headers), parsing_separator))
    column_count = max(map(len, [headers, *records]))
    columns, numbers = _read_typed_columns(
        source, layout.data_start, column_count, parsing_separator, MISSING_TOKENS - hints.levels
    )
    return _validate_rows(replace(table, columns=columns, row_numbers=numbers), source)


def _read_aligned_header(layout: Layout, source: TextSource, column_count: int) -> Layout:
    """Return the layout with the header split at runs of spaces, if that names every column."""
    line = next(islice(source.iter_lines(), layout.data_start - 1, None))
    names = re.split(r"\s{2,}|\t", line.strip())
    return Layout(names, layout.data_start) if len(names) == column_count else layout


def _align_headers(layout: Layout, records: Sequence[list[str]], source: TextSource) -> list[str]:
    """Return the headers, adjusted for NumPy's comment sign and for R's unnamed row labels."""
    headers = layout.get_headers(max(map(len, records), default=1))
    is_commented = source.delimiter == " " and headers[0] == "#"
    if is_commented and all(len(record) < len(headers) for record in records):
        return headers[1:]
    labels = {record[0] for record in records if len(record) == len(headers) + 1}
    has_row_labels = (
        0 < len(labels) == len(records)
        and 2 * sum(bool(record[-1]) for record in records) > len(records)
        and all(label.isdigit() or not is_number(casefold_text(label)) for label in labels)
    )
    if has_row_labels and not (source.delimiter == "," and _allows_decimal_commas(records, source)):
        return ["", *headers]
    return headers


def _allows_decimal_commas(records: Sequence[list[str]], source: TextSource) -> bool:
    """Return whether an unquoted decimal comma could explain the extra cell in every row."""
    records = records[:HEAD_ROW_COUNT]
    has_quoted_labels = f'\n"{records[0][0]}",' in source.read_text(100_000)
    if has_quoted_labels or detect_table_separator(records) == POINT:
        return False
    return any(
        all(record[i - 1].strip(" -").isdigit() and record[i].isdigit() for record in records)
        for i in range(1, len(records[0]))
    )


def _check_row_lengths(
    records: Iterable[tuple[int, list[str]]], column_count: int, is_space_delimited: bool
) -> None:
    for row_number, record in records:
        is_too_long = len(record) > column_count and not is_blank_record(record[column_count:])
        # With spaces as the delimiter, an empty cell shifts the later cells to the left.
        is_too_short = is_space_delimited and 1 < len(record) < column_count
        if (is_too_long or is_too_short) and not record[0].startswith("#"):
            advice = (
                "Quote any cell that contains the delimiter, and name every column."
                if is_too_long
                else "Write NA for each missing value."
            )
            raise InputError(
                f"Row {row_number} has {len(record)} cells, but the header has {column_count}. "
                + advice
            )


def _read_typed_columns(
    source: TextSource,
    data_start: int,
    column_count: int,
    decimal_separator: str | None,
    missing_tokens: Iterable[str],
) -> tuple[list[RawColumn], IntArray]:
    """Return the columns and row numbers from `data_start` on, with plain numbers parsed in C."""
    import pandas as pd

    is_wide = source.content.newline_count < column_count
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                # Given a path, pandas reads a long file on several threads.
                source.content.path or source.content.open(),
                # pandas parses UTF-8 without decoding it first.
                encoding="utf-8" if source.encoding == "ascii" else source.encoding,
                compression=None,
                skiprows=data_start,
                header=None,
                sep=r"\s+" if source.delimiter == " " else source.delimiter,
                quotechar=source.quote,
                skipinitialspace=source.has_padded_delimiters,
                skip_blank_lines=False,
                names=range(column_count),
                index_col=False,
                decimal=decimal_separator or _NO_DECIMAL_SEPARATOR,
                na_values=list(missing_tokens),
                keep_default_na=False,
                low_memory=not is_wide or source.content.size > _MAX_SINGLE_BLOCK_BYTES,
            )
    except pd.errors.ParserError:
        # Some row is too long. That is valid if its extra cells are empty or it is a comment.
        records = list(source.iter_records())[data_start:]
        _check_row_lengths(
            enumerate(records, data_start + 1), column_count, source.delimiter == " "
        )
        columns = build_columns(records, column_count, decimal_separator)
    else:
        columns = [convert_series(series) for _, series in frame.items()]
    return columns, np.arange(len(columns[0])) + data_start + 1


def _validate_rows(table: RawTable, source: TextSource) -> RawTable:
    """Drop blank rows and reject ragged ones. The file is parsed again only if it may have any."""
    column_count, is_space_delimited = len(table.headers), source.delimiter == " "
    extra_columns = table.columns[column_count:]
    table = replace(table, columns=table.columns[:column_count])
    # A blank row is empty in every column; a short space-delimited row, in the last one.
    tested_columns = table.columns[-1:] if is_space_delimited else table.columns
    indices = np.arange(len(table.row_numbers))
    for column in sorted(tested_columns, key=lambda column: isinstance(column, TextColumn)):
        if len(indices):
            indices = indices[match_text_cells(column[indices], _is_blank_cell)]
    candidates = set(table.row_numbers[indices].tolist())
    for column in extra_columns:
        candidates.update(table.row_numbers[~match_text_cells(column, _is_blank_cell)].tolist())
    if not candidates:
        return table
    records = {n: record for n, record in enumerate(source.iter_records(), 1) if n in candidates}
    _check_row_lengths(records.items(), column_count, is_space_delimited)
    blank_rows = [number for number, record in records.items() if is_blank_record(record)]
    return table.select_rows(~np.isin(table.row_numbers, blank_rows))


def _is_blank_cell(cell: Cell) -> bool:
    return not is_filled(cell)
