"""Storing a study's completed tasks on disk, so that the same study can resume.

SQLite's transactions survive kill -9 and a full disk. The file's name has a digest of the data
and the configuration, so another study's checkpoint is never opened.
"""

import io
import pickle
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

import numpy as np

from separatrix import __version__
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path
from separatrix.methods.spec import MethodSpec
from separatrix.persistence.case_files import compute_digest
from separatrix.persistence.file_names import CHECKPOINT_FILE
from separatrix.study.config import StudyConfig

_COMMIT_INTERVAL_SECONDS = 0.5
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def get_checkpoint_path(directory: PathLike, dataset: Dataset, config: StudyConfig) -> Path:
    settings = repr((__version__, config, dataset.variables, dataset.classes))
    digest = compute_digest(settings, dataset.X, dataset.y, dataset.groups, dataset.sample_weight)
    return as_path(directory) / CHECKPOINT_FILE.format(digest=digest[:24])


class Checkpoint:
    """A context manager that maps task keys to lists of arrays."""

    def __init__(
        self,
        directory: PathLike,
        dataset: Dataset,
        config: StudyConfig,
        methods: Sequence[MethodSpec],
    ) -> None:
        self._path = get_checkpoint_path(directory, dataset, config)
        self._methods_digest = _hash_methods(methods)
        self._pending_rows: list[tuple[str, str, bytes]] = []
        self._commit_time = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # A write error must not hide the exception that ended the study, or discard its result.
        with suppress(InputError):
            self._commit()

    def load_tasks(self) -> dict[str, list[np.ndarray]]:
        """Return the stored tasks. Those that are corrupt are omitted, and so computed again."""
        with self._convert_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                return dict(self._read_tasks())
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in _CORRUPTION_CODES:
                    raise
                self._path.unlink()
                return dict(self._read_tasks())

    def add_task(self, key: str, arrays: Sequence[np.ndarray]) -> None:
        self._pending_rows.append((self._methods_digest, key, _pack_arrays(arrays)))
        self.commit_if_due()

    def commit_if_due(self) -> None:
        if time.monotonic() - self._commit_time >= _COMMIT_INTERVAL_SECONDS:
            self._commit()

    def _commit(self) -> None:
        if self._pending_rows:
            with self._convert_errors(), self._open_transaction() as database:
                database.executemany("REPLACE INTO tasks VALUES (?, ?, ?)", self._pending_rows)
            self._pending_rows = []
            self._commit_time = time.monotonic()

    def _read_tasks(self) -> Iterator[tuple[str, list[np.ndarray]]]:
        query = "SELECT key, arrays FROM tasks WHERE methods = ?"
        with self._open_transaction() as database:
            for key, packed in database.execute(query, [self._methods_digest]):
                with suppress(zlib.error):
                    yield key, _unpack_arrays(packed)

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(str(self._path))) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS tasks"
                " (methods, key, arrays, PRIMARY KEY (methods, key))"
            )
            yield database

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot write the checkpoint {self._path}: {error}. Check the free space and the "
                "permissions there, then run the same study again to resume it."
            ) from error


def _hash_methods(methods: Sequence[MethodSpec]) -> str:
    """The configuration has only the methods' names; their parameters matter too."""
    import joblib

    try:
        return joblib.hash([(method.name, method.key, dict(method.params)) for method in methods])
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"A checkpoint needs picklable methods: {error}") from error


def _pack_arrays(arrays: Sequence[np.ndarray]) -> bytes:
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array, allow_pickle=False)
    # Level 0 does not compress; it adds the checksum.
    return zlib.compress(stream.getvalue(), level=0)


def _unpack_arrays(packed: bytes) -> list[np.ndarray]:
    content = zlib.decompress(packed)
    stream, arrays = io.BytesIO(content), []
    while stream.tell() < len(content):
        arrays.append(np.load(stream))
    return arrays
