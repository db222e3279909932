"""Saving a study to its directory, and reading it back."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace as replace_fields

from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path
from separatrix.io.csv_writer import format_csv
from separatrix.option_names import format_option
from separatrix.persistence import case_files, file_names
from separatrix.persistence.model_file import format_model
from separatrix.persistence.study_directory import (
    IDENTITY_FORMAT,
    check_study_paths,
    write_study_files,
)
from separatrix.persistence.study_schema import (
    CASE_DATA_FORMAT,
    CASE_LOSSES_FORMAT,
    STUDY_FORMAT,
    CaseDataV1,
    StudyV1,
    StudyV2,
)
from separatrix.persistence.versioning import require
from separatrix.reportable import REPORT_FILE, TABLES_FILE
from separatrix.study.checkpoint import get_checkpoint_path
from separatrix.study.paper_tables import format_fold_files
from separatrix.study.serialization_reader import build_study
from separatrix.study.serialization_v1 import upgrade_document
from separatrix.study.serialization_writer import stream_study

if TYPE_CHECKING:
    from separatrix.study.result import Study


def encode_study(study: Study) -> str:
    """Return the text of study.json, without the digests of the case files."""
    return "".join(stream_study(study))


def check_study_directory(
    directory: PathLike,
    dataset: Dataset,
    *,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Reject a directory in which a study of `dataset` must not be saved."""
    directory = as_path(directory)
    check_study_paths(directory, inputs)
    if overwrite:
        return
    if (directory / file_names.STUDY_FILE).exists():
        if _read_data_digest(directory) == case_files.compute_data_digest(dataset):
            return
        content = "a study of other data"
    elif (directory / file_names.MODEL_FILE).exists():
        content = f"a {file_names.MODEL_FILE} that belongs to no study"
    else:
        return
    raise InputError(
        f"{directory} holds {content}. Choose another directory, or add "
        f"{format_option('overwrite', True)} to replace it."
    )


def save_study(
    study: Study,
    directory: PathLike,
    *,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    include_cases: bool = False,
) -> None:
    """Write all of the study's files, and delete its checkpoint.

    `include_cases` adds a second report, which lists and plots the cases.
    """
    directory = as_path(directory)
    check_study_directory(directory, study.dataset, inputs=inputs, overwrite=overwrite)
    contents: dict[str, Iterable[str] | bytes] = {
        file_names.ERRORS_FILE: [format_csv(study.errors)],
        file_names.COEFFICIENTS_FILE: [format_csv(study.coefficients)],
        REPORT_FILE: [study.to_html()],
        TABLES_FILE: study.to_xlsx(),
    }
    models = {
        file_names.MODEL_FILE: study.fitted_model,
        file_names.SHORTEST_MODEL_FILE: study.shortest_fitted_model,
        file_names.CARD_MODEL_FILE: study.card_fitted_model,
    }
    contents |= {name: [format_model(model)] for name, model in models.items() if model}
    contents |= format_fold_files(study)
    if include_cases:
        contents[file_names.CASE_REPORT_FILE] = [study.to_html(include_cases=True)]
    digests = {}
    if study.losses is not None:
        contents[file_names.CASE_DATA_FILE] = case_files.stream_case_data(study.dataset)
        contents[file_names.CASE_LOSSES_FILE] = case_files.stream_case_losses(study.losses)
        digests["data_digest"] = case_files.compute_data_digest(study.dataset)
        digests["losses_digest"] = case_files.compute_digest("", study.losses)
    contents[file_names.STUDY_FILE] = stream_study(study, **digests)
    write_study_files(directory, contents)
    get_checkpoint_path(directory, study.dataset, study.config).unlink(missing_ok=True)


def read_study(path: PathLike) -> Study:
    """Read a study's directory or its study.json, with its cases if both case files are there."""
    path = as_path(path)
    path = path / file_names.STUDY_FILE if path.is_dir() else path
    with STUDY_FORMAT.read(path) as document:
        if isinstance(document, StudyV1):
            return _build_version_1_study(document)
        study = build_study(document)
    return _attach_case_files(study, document, path.parent)


def _build_version_1_study(document: StudyV1) -> Study:
    study = build_study(upgrade_document(document))
    cases = [replace_fields(case, y={-1: 0, 1: 1}.get(case.y, -1)) for case in document.cases]
    content = CaseDataV1(notes=document.data_notes, cases=cases)
    return replace(
        study,
        dataset=case_files.attach_cases(study.dataset, content, document.n),
        losses=case_files.decompress_losses(document.losses, len(study.errors), document.n),
    )


def _attach_case_files(study: Study, document: StudyV2, directory: Path) -> Study:
    data_path = directory / file_names.CASE_DATA_FILE
    losses_path = directory / file_names.CASE_LOSSES_FILE
    if not (document.data_digest and data_path.exists() and losses_path.exists()):
        return study
    mismatch = "it was edited or belongs to another study; move it to open this study without it"
    with CASE_DATA_FORMAT.read(data_path) as content:
        dataset = case_files.attach_cases(study.dataset, content, document.n)
        require(case_files.compute_data_digest(dataset) == document.data_digest, mismatch)
    with CASE_LOSSES_FORMAT.read(losses_path) as content:
        losses = case_files.decompress_losses(content.losses, len(study.errors), document.n)
        require(case_files.compute_digest("", losses) == document.losses_digest, mismatch)
    return replace(study, dataset=dataset, losses=losses)


def _read_data_digest(directory: Path) -> str | None:
    """Return the digest of the saved study's data, or None if it cannot be determined."""
    with suppress(InputError), IDENTITY_FORMAT.read(directory / file_names.STUDY_FILE) as identity:
        if identity.data_digest:
            return identity.data_digest
        study = read_study(directory)
        return case_files.compute_data_digest(study.dataset) if study.has_cases else None
    return None
