"""An input's bytes, with what one pass over them shows."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from separatrix.exceptions import InputError
from separatrix.io.formats.header import HEAD_ROW_COUNT
from separatrix.limits import MAX_CELLS, MAX_ROWS

# A chunk fits the processor's cache, so that scanning it costs less than reading it.
_CHUNK_BYTES = 1 << 18
# Up to this size the scan is quick, and the exact check of the table's size comes soon enough.
_UNCHECKED_BYTES = 1 << 26
# The cell count is extrapolated from the delimiters in this fraction of each chunk.
_SAMPLING_RATIO = 64


@dataclass(frozen=True)
class FileContent:
    """The bytes of a regular file, which stay on disk, or of a stream, which are in `data`.

    Attributes
    ----------
    ascii_start : int
        An offset from which all bytes are ASCII.
    """

    path: Path | None
    data: bytes
    size: int
    newline_count: int
    ascii_start: int

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.path else io.BytesIO(self.data)

    def read_bytes(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


def scan_file(path: Path) -> FileContent:
    with path.open("rb") as stream:
        return scan_stream(stream, path.absolute() if path.is_file() else None)


def scan_stream(stream: BinaryIO, path: Path | None = None) -> FileContent:
    """Read to the end, but raise as soon as the table exceeds a size limit.

    `path` is a regular file with the stream's bytes. Without it, they are kept in memory.
    """
    buffer = io.BytesIO()
    size = newline_count = cell_count = ascii_start = 0
    while chunk := stream.read(_CHUNK_BYTES):
        if path is None:
            buffer.write(chunk)
        size += len(chunk)
        newline_count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        if not chunk.isascii():
            ascii_start = size
        if size > _UNCHECKED_BYTES:
            sample = chunk[: _CHUNK_BYTES // _SAMPLING_RATIO]
            cell_count += _SAMPLING_RATIO * max(map(sample.count, b",;\t"))
            _check_estimated_size(newline_count, cell_count)
    return FileContent(path, buffer.getvalue(), size, newline_count, ascii_start)


def _check_estimated_size(line_count: int, cell_count: int) -> None:
    if line_count > MAX_ROWS + HEAD_ROW_COUNT or cell_count > 1.1 * MAX_CELLS:
        raise InputError(
            f"The data exceeds the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
            "Use a random sample of its rows."
        )
