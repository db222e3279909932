"""A `RawTable` from rows that are already in memory: a sheet's, or a transposed file's."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from separatrix.exceptions import InputError
from separatrix.io.formats.header import HEAD_ROW_COUNT, detect_table_separator, find_layout
from separatrix.io.formats.options import ModelHints, ReadOptions
from separatrix.io.formats.raw_table import (
    RawTable,
    Record,
    build_columns,
    format_cell,
    is_blank_record,
    is_filled,
)
from separatrix.limits import check_table_size


def convert_records(
    records: Iterable[Record], options: ReadOptions, hints: ModelHints, delimiter: str | None = None
) -> RawTable:
    """Return the table. The records must have equal lengths, unless `options.transpose` is set."""
    rows = _transpose_records(records) if options.transpose else list(records)
    head = rows[: HEAD_ROW_COUNT + (options.header_row or 0)]
    layout = find_layout(head, options.header_row, hints)
    numbered_rows = enumerate(rows[layout.data_start :], layout.data_start + 1)
    body = {number: row for number, row in numbered_rows if not is_blank_record(row)}
    cases, column_count = list(body.values()), len(rows[0])
    separator = (
        options.decimal_separator
        or detect_table_separator(cases[:HEAD_ROW_COUNT])
        or hints.decimal_separator
    )
    table = RawTable(
        headers=layout.get_headers(column_count),
        columns=build_columns(cases, column_count, separator),
        row_numbers=np.array(list(body), dtype=np.int64),
        read_records=lambda: ((n, list(map(format_cell, row))) for n, row in body.items()),
        decimal_separator=separator,
        delimiter=delimiter,
        notes=layout.notes,
    )
    if not options.transpose:
        return table
    note = "Read the file transposed, so a row number below is the number of a column in the file."
    return replace(table, notes=(note, *table.notes))


def _transpose_records(records: Iterable[Record]) -> list[Record]:
    """Return the columns as rows, without titles and comments, which would be empty variables."""
    variables = [
        record
        for record in records
        if any(map(is_filled, record[1:])) and not format_cell(record[0]).startswith("# ")
    ]
    if not variables:
        raise InputError("The table is empty.")
    # R omits the cell above the row names.
    if len(variables) > 1 and len(variables[0]) == len(variables[1]) - 1:
        variables[0] = ["", *variables[0]]
    check_table_size(max(map(len, variables)) - 1, len(variables))
    return list(zip_longest(*variables, fillvalue=""))
