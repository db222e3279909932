"""A text file's bytes with their encoding and dialect, and their division into records."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import TextIO, TypeVar

from separatrix.exceptions import InputError
from separatrix.io.formats.file_content import FileContent
from separatrix.io.formats.header import HEAD_ROW_COUNT

_BYTE_ORDER_MARK = "\ufeff"
_MAX_CELL_LENGTH = 2**31 - 1
# The head ends early once it has this many rows and this many characters or cells.
_MIN_HEAD_ROW_COUNT = 25
_MAX_HEAD_SIZE = 20_000

Row = TypeVar("Row", str, list[str])


@dataclass(frozen=True)
class TextSource:
    """Bytes, and how to decode them and to split them into cells."""

    content: FileContent
    encoding: str
    delimiter: str = ","
    quote: str = '"'

    @cached_property
    def has_padded_delimiters(self) -> bool:
        """Whether spaces after a delimiter are part of it, rather than of the next cell."""
        start = self.read_text(100_000)
        padded_count, count = start.count(f"{self.delimiter} "), start.count(self.delimiter)
        has_padded_quote = f"{self.delimiter} {self.quote}" in start
        return self.delimiter == " " or has_padded_quote or 2 * padded_count > count

    def read_text(self, size: int = -1) -> str:
        with self._open_text() as stream:
            return stream.read(size)

    def iter_lines(self) -> Iterator[str]:
        with self._open_text() as stream:
            yield stream.readline().removeprefix(_BYTE_ORDER_MARK)
            yield from stream

    def iter_records(self) -> Iterator[list[str]]:
        """Yield every row as text, including blank rows, which count toward row numbers."""
        # The csv module's limit on a cell's length is global, so it is never lowered.
        csv.field_size_limit(max(csv.field_size_limit(), min(self.content.size, _MAX_CELL_LENGTH)))
        lines = (line.replace("\0", "") for line in self.iter_lines())
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").rstrip(" \n") + "\n" for line in lines)
        records = csv.reader(
            # The added empty line is a record of its own, unless a quotation is still open.
            chain(lines, ["\n"]),
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=self.has_padded_delimiters,
        )
        row_number, last_record = 1, next(records)
        for record in records:
            yield last_record or [""]
            row_number, last_record = row_number + 1, record
        if last_record:
            raise InputError(f"A quotation mark opens in row {row_number} and is never closed.")

    def _open_text(self) -> TextIO:
        return io.TextIOWrapper(self.content.open(), self.encoding)


def take_head(rows: Iterable[Row], extra_row_count: int = 0) -> list[Row]:
    """Return the first lines or records, and fewer of them if they are long."""
    head, size = [], 0
    for row in islice(rows, HEAD_ROW_COUNT + extra_row_count):
        head.append(row)
        size += len(row)
        if size > _MAX_HEAD_SIZE and len(head) >= _MIN_HEAD_ROW_COUNT + extra_row_count:
            break
    return head
