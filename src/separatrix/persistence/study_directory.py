"""A study's directory: which files may be replaced, and replacing them together."""

import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path, check_output, open_atomic, open_atomic_binary
from separatrix.persistence import file_names, study_schema
from separatrix.persistence.model_file import MODEL_SIGNATURE
from separatrix.persistence.versioning import FileFormat
from separatrix.reportable import REPORT_FILE, REPORT_SIGNATURE, TABLES_FILE, TABLES_SIGNATURE


def _build_header_signature(*column_lists: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\A({'|'.join(map(','.join, column_lists))})\n")


_SIGNATURES: dict[str, str | re.Pattern[str]] = {
    file_names.STUDY_FILE: study_schema.STUDY_FORMAT.signature,
    file_names.MODEL_FILE: MODEL_SIGNATURE,
    file_names.SHORTEST_MODEL_FILE: MODEL_SIGNATURE,
    file_names.CARD_MODEL_FILE: MODEL_SIGNATURE,
    file_names.ERRORS_FILE: _build_header_signature(
        study_schema.ERROR_COLUMNS_V1,
        study_schema.ERROR_COLUMNS_V2,
        study_schema.MULTICLASS_ERROR_COLUMNS_V2,
    ),
    file_names.COEFFICIENTS_FILE: _build_header_signature(
        study_schema.COEFFICIENT_COLUMNS_V1, study_schema.COEFFICIENT_COLUMNS_V2
    ),
    file_names.FOLD_COEFFICIENTS_FILE: re.compile(
        r"\Amethod,model,features,fold,term,coefficient\n"
    ),
    file_names.CASE_FOLDS_FILE: re.compile(r"\Arow,fold_1,fold_2[,\n]"),
    file_names.CASE_DATA_FILE: study_schema.CASE_DATA_FORMAT.signature,
    file_names.CASE_LOSSES_FILE: study_schema.CASE_LOSSES_FORMAT.signature,
    file_names.CASE_REPORT_FILE: REPORT_SIGNATURE,
    TABLES_FILE: TABLES_SIGNATURE,
    REPORT_FILE: REPORT_SIGNATURE,
}


class StudyIdentity(Struct):
    """The one field of a study file that identifies its data; version 1 lacks it."""

    data_digest: str | None = None


IDENTITY_FORMAT = FileFormat(
    "study", dict.fromkeys(study_schema.STUDY_FORMAT.schemas, StudyIdentity)
)


def check_study_paths(directory: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Reject a directory in which saving would replace an input or another program's file."""
    inputs = tuple(inputs)
    for name, signature in _SIGNATURES.items():
        check_output(as_path(directory) / name, signature, inputs)


def find_study_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that separatrix wrote for a study."""
    paths = []
    for name, signature in _SIGNATURES.items():
        with suppress(InputError):
            check_output(directory / name, signature)
            paths.append(directory / name)
    return [path for path in paths if path.exists()]


def write_study_files(directory: Path, contents: Mapping[str, Iterable[str] | bytes]) -> None:
    """Write `contents` by file name, and delete an earlier study's other files.

    No file is replaced until all are written, so a failure leaves the earlier study intact.
    """
    with ExitStack() as pending_files:
        for name, content in contents.items():
            open_file: Any = open_atomic_binary if isinstance(content, bytes) else open_atomic
            stream = pending_files.enter_context(open_file(directory / name, _SIGNATURES[name]))
            stream.writelines([content] if isinstance(content, bytes) else content)
            stream.flush()
    for name in _SIGNATURES.keys() - contents.keys():
        (directory / name).unlink(missing_ok=True)
