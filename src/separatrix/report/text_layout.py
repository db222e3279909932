"""Wrapping and aligning text by terminal cells, of which an East Asian character takes two.

Rich measures text that is not ASCII, and is imported only then. Its `Console` and `Table` are not
used, because importing and running them takes longer than fitting most rules.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

COLUMN_GAP = 2
# A text column may wrap to this width, to leave width for the numeric columns.
_MIN_TEXT_WIDTH = 14
# A line may break after a space, or inside a subset such as a+b+c, but not inside 1e+20.
_BREAK_POINT = re.compile(r"(?<= )(?=\S)|(?<=\S\+)(?<!\de\+)(?=\S)")


def measure_width(text: str) -> int:
    """Return the number of cells in `text`, which must have no control characters."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrap_text(text: str, width: int) -> list[str]:
    """Return at least one line. A word is split only if it is wider than `width`."""
    if measure_width(text) <= width:
        return [text]
    return wrap_tokens(_split_words(text, width), width)


def _split_words(text: str, width: int) -> Iterator[str]:
    for word in _BREAK_POINT.split(text):
        if measure_width(word.rstrip()) <= width:
            yield word
        else:
            from rich.cells import chop_cells

            yield from chop_cells(word, width)


def wrap_tokens(tokens: Iterable[str], width: int) -> list[str]:
    """Fill lines with `tokens`, each of which includes its trailing space and is never split."""
    lines = [""]
    for token in tokens:
        if lines[-1] and measure_width(lines[-1] + token.rstrip()) > width:
            lines.append("")
        lines[-1] += token
    return [line.rstrip() for line in lines]


@dataclass(eq=False)
class GridColumn:
    """The text of a table's column. A numeric one is right-aligned, and its cells never wrap."""

    title: str
    cells: Sequence[str]
    is_numeric: bool = False

    @cached_property
    def cell_width(self) -> int:
        return max(map(measure_width, self.cells), default=0)

    @property
    def natural_width(self) -> int:
        return max(1, measure_width(self.title), self.cell_width)

    @cached_property
    def min_width(self) -> int:
        """The width with the title wrapped, and the cells too unless they are numeric."""
        title_width = max(map(measure_width, self.title.split()), default=1)
        if self.is_numeric:
            return max(min(title_width, _MIN_TEXT_WIDTH), self.cell_width)
        return min(max(title_width, self.cell_width), _MIN_TEXT_WIDTH)


def sum_widths(widths: Sequence[int]) -> int:
    """Return the width of columns with the gaps between them."""
    return sum(widths) + COLUMN_GAP * (len(widths) - 1)


def split_columns(columns: Sequence[GridColumn], width: int) -> Iterator[list[GridColumn]]:
    """Split a table into groups that fit `width`. Each group repeats the first column."""
    group = [columns[0]]
    for column in columns[1:]:
        if len(group) > 1 and sum_widths([c.min_width for c in [*group, column]]) > width:
            yield group
            group = [columns[0]]
        group.append(column)
    yield group


def allocate_widths(columns: Sequence[GridColumn], total_width: int) -> list[int]:
    """Start from the minimum widths, then widen the text columns before the numeric titles."""
    widths = [column.min_width for column in columns]
    for index in sorted(range(len(columns)), key=lambda index: columns[index].is_numeric):
        unused_width = max(0, total_width - sum_widths(widths))
        widths[index] = min(columns[index].natural_width, widths[index] + unused_width)
    return widths


def format_header(columns: Sequence[GridColumn], widths: Sequence[int]) -> list[str]:
    """Return the lines of the titles, aligned at the bottom."""
    titles = [wrap_text(c.title, width)[::-1] for c, width in zip(columns, widths, strict=True)]
    return _join_cells(titles, columns, widths)[::-1]


def format_body(columns: Sequence[GridColumn], widths: Sequence[int]) -> Iterator[str]:
    for row in zip(*(column.cells for column in columns), strict=True):
        yield from _join_cells(map(wrap_text, row, widths), columns, widths)


def _join_cells(
    wrapped_cells: Iterable[list[str]], columns: Sequence[GridColumn], widths: Sequence[int]
) -> list[str]:
    return [
        (" " * COLUMN_GAP).join(map(_pad_cell, texts, columns, widths)).rstrip()
        for texts in zip_longest(*wrapped_cells, fillvalue="")
    ]


def _pad_cell(text: str, column: GridColumn, width: int) -> str:
    padding = " " * (width - measure_width(text))
    return padding + text if column.is_numeric else text + padding
