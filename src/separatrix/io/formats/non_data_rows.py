"""Removal of rows below the header that are not cases: comments, totals, repeated headers."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix.io.formats.raw_table import Cell, RawTable, TextColumn, match_text_cells
from separatrix.io.missing_values import is_missing_number
from separatrix.io.number_parsing import is_measurement, is_number
from separatrix.io.text_matching import casefold_text, normalize_text
from separatrix.messages import format_rows

_MAX_FOOTER_ROW_COUNT = 30
_SUMMARY_LABEL = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|median|sd|std|st\.? ?dev|min|max|minimum|maximum|count"
    r"|summe|gesamt|mittelwert|moyenne|somme|media|合計|平均|計)[.:]?"
)
# A footnote starts with a marker, contains a colon or has at least five words.
_FOOTNOTE = re.compile(r"[#*`(]|.*:|(\S+ ){4}")


def remove_non_data_rows(table: RawTable) -> RawTable:
    is_data = np.ones(len(table.row_numbers), dtype=bool)
    is_data[list(_find_comments_and_headers(table))] = False
    is_data[_find_footer_start(table) :] = False
    if is_data.all():
        return table
    rows = format_rows(table.row_numbers[~is_data].tolist())
    note = f"Skipped {rows}: totals, comments or a repeated header."
    return replace(table.select_rows(is_data), notes=(*table.notes, note))


def _find_comments_and_headers(table: RawTable) -> Iterator[int]:
    first_column = table.columns[0]
    if not isinstance(first_column, TextColumn):
        return
    # Neither kind of row has numbers, so one numeric column rules out nearly all rows.
    numbers = next((c for c in reversed(table.columns) if not isinstance(c, TextColumn)), None)
    indices = np.arange(len(first_column)) if numbers is None else np.flatnonzero(np.isnan(numbers))

    def is_candidate(cell: Cell) -> bool:
        return isinstance(cell, str) and (cell.startswith("# ") or cell == table.headers[0])

    headers = list(map(normalize_text, table.headers))
    for index in indices[match_text_cells(first_column[indices], is_candidate)].tolist():
        cells = table.format_row(index)
        has_number = any(is_number(casefold_text(cell)) for cell in cells)
        is_comment = cells[0].startswith("# ") and not has_number
        if is_comment or list(map(normalize_text, cells)) == headers:
            yield index


def _find_footer_start(table: RawTable) -> int:
    """Return the index of the first trailing total or footnote, or the row count."""
    end = len(table.row_numbers)
    if end < 2 or len(table.columns) < 2:
        return end
    data_index = max(end - _MAX_FOOTER_ROW_COUNT, 0)
    data_cells = table.format_row(data_index)
    while end - 1 > data_index:
        follows_blank_row = table.row_numbers[end - 1] - table.row_numbers[end - 2] > 1
        cells = table.format_row(end - 1)
        if not (
            _is_footer_row(cells, data_cells, follows_blank_row)
            or _is_total_row(table, cells[0], end - 1)
        ):
            break
        end -= 1
    return end


def _is_total_row(table: RawTable, label: str, index: int) -> bool:
    """Return whether the row has a summary label and holds the sums of the rows above."""
    if not _SUMMARY_LABEL.fullmatch(casefold_text(label)):
        return False
    columns = [column for column in table.columns if not isinstance(column, TextColumn)]
    values = [column[index] for column in columns]
    sums = [np.nansum(column[:index]) for column in columns]
    return any(values) and np.allclose(values, sums, rtol=1e-3)


def _is_footer_row(cells: list[str], data_cells: list[str], follows_blank_row: bool) -> bool:
    """`data_cells` is an ordinary row for comparison."""
    filled = [column for column, cell in enumerate(cells) if cell.strip()]
    if not filled:
        return False
    label = casefold_text(cells[filled[0]])
    if is_measurement(label) or is_missing_number(label):
        return False
    is_unlike_data = follows_blank_row or is_number(casefold_text(data_cells[filled[0]]))
    is_only_first_cell = len(filled) == 1 and not any(data_cells[: filled[0]])
    if is_only_first_cell and (is_unlike_data or _FOOTNOTE.match(label)):
        return True
    if not _SUMMARY_LABEL.fullmatch(label):
        return False
    # Sums and means leave the text columns empty; a case that is named Max does not.
    omitted = (casefold_text(d) for c, d in zip(cells, data_cells, strict=True) if not c.strip())
    return is_unlike_data or any(key and not is_number(key) for key in omitted)
