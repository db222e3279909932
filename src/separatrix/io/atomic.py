"""Atomic file output that never replaces an input or a file that separatrix did not write.

Each kind of output has a signature: text or a pattern that every such file has near its start,
such as a format name or a CSV header. A workbook's signature is matched against its header row.
"""

import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from separatrix.exceptions import InputError

PathLike = str | os.PathLike[str]
Signature = str | re.Pattern[str]

_SIGNATURE_BYTES = 1024
_MAX_HEADER_BYTES = 1 << 24


def as_path(path: PathLike) -> Path:
    """Expand `~`. `Path.expanduser` would fail on a file whose own name starts with one."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_output(path: PathLike, signature: Signature, inputs: Iterable[PathLike] = ()) -> None:
    """Reject a path that cannot or must not be written. Call this before a long job, too."""
    path = as_path(path)
    with _convert_os_errors(path):
        if not path.exists():
            directory = next(parent for parent in path.absolute().parents if parent.exists())
            if not directory.is_dir():
                raise InputError(f"Cannot write {path}: {directory} is a file, not a directory.")
            if not os.access(directory, os.W_OK):
                raise InputError(f"Cannot write {path}: the directory {directory} is read-only.")
        elif not path.is_file():
            raise InputError(f"Cannot write {path}: it is a directory or a device. Name a file.")
        elif any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input, so it is not overwritten. Choose another name.")
        elif not _is_replaceable(path, signature):
            raise InputError(
                f"{path} exists and is not an earlier result of this kind from separatrix, so it "
                "is not overwritten. Choose another name, or move that file."
            )


@contextmanager
def open_atomic_binary(
    path: PathLike, signature: Signature, inputs: Iterable[PathLike] = ()
) -> Iterator[BinaryIO]:
    """Yield a stream that becomes the file at `path` if the block ends without an error."""
    check_output(path, signature, inputs)
    target = as_path(path).resolve()
    temporary = target.with_name(f".separatrix-{secrets.token_hex(6)}.part")
    try:
        with _convert_os_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def open_atomic(
    path: PathLike, signature: Signature, inputs: Iterable[PathLike] = ()
) -> Iterator[TextIO]:
    """Like `open_atomic_binary`, but yield a UTF-8 text stream."""
    with open_atomic_binary(path, signature, inputs) as binary_stream:
        stream = io.TextIOWrapper(binary_stream, encoding="utf-8", newline="")
        yield stream
        # Detaching flushes the text and leaves the file open.
        stream.detach()


def write_text(
    path: PathLike, text: str, signature: Signature, inputs: Iterable[PathLike] = ()
) -> None:
    with open_atomic(path, signature, inputs) as stream:
        stream.write(text)


def _is_replaceable(path: Path, signature: Signature) -> bool:
    with path.open("rb") as stream:
        start = stream.read(_SIGNATURE_BYTES) + stream.readline(_MAX_HEADER_BYTES)
    is_workbook = start.startswith(b"PK\x03\x04")
    text = _read_workbook_header(path, signature) if is_workbook else start.decode(errors="replace")
    return not start or bool(
        signature in text if isinstance(signature, str) else signature.search(text)
    )


def _read_workbook_header(path: Path, signature: Signature) -> str:
    """Return the first row as a CSV line, or nothing if the user may have added to the workbook.

    A pattern matches the whole header of a one-sheet table, so it detects added columns. Plain
    text matches only a title, so that workbook must never have been saved by another program.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    with suppress(CalamineError), CalamineWorkbook.from_path(path) as workbook:
        properties = workbook.workbook_properties
        is_unedited = properties.created == properties.modified
        if is_unedited if isinstance(signature, str) else len(workbook.sheet_names) == 1:
            sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
            return "".join(",".join(map(str, row)) + "\n" for row in sheet.to_python(nrows=1))
    return ""


@contextmanager
def _convert_os_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
