"""A study's case-level data: the cases themselves, and each rule's loss on each case."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from separatrix.dataset import Dataset
from separatrix.persistence.study_schema import (
    CASE_DATA_FORMAT,
    CASE_LOSSES_FORMAT,
    Case,
    CaseDataV1,
    CaseLossesV1,
)
from separatrix.persistence.tables import stream_json
from separatrix.persistence.versioning import require

Losses = NDArray[np.uint8]


def compute_digest(text: str, *arrays: np.ndarray | None) -> str:
    digest = hashlib.sha256(text.encode(errors="backslashreplace"))
    for array in arrays:
        digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()


def compute_data_digest(dataset: Dataset) -> str:
    """Identify the predictors, labels and weights, whichever class is the positive one."""
    labels, label_indices = np.unique(list(map(str, dataset.classes)), return_inverse=True)
    text = "\n".join([*labels, *dataset.terms])
    return compute_digest(text, dataset.X, label_indices[dataset.y], dataset.sample_weight)


def stream_case_data(dataset: Dataset) -> Iterator[str]:
    def list_values(array: np.ndarray | None) -> list[Any]:
        return [None] * dataset.row_count if array is None else array.tolist()

    arrays = dataset.row_ids, dataset.case_ids, dataset.y, dataset.groups, dataset.sample_weight
    cases = (
        Case(row=row, id=case_id, y=y, subject=subject, weight=weight, x=x.tolist())
        for x, row, case_id, y, subject, weight in zip(
            dataset.X, *map(list_values, arrays), strict=True
        )
    )
    fields = CASE_DATA_FORMAT.build_header(CaseDataV1) | {"notes": dataset.notes}
    return stream_json(fields, {"cases": cases}, _encode_item)


def stream_case_losses(losses: Losses) -> Iterator[str]:
    rows = (zlib.compress(row.tobytes(), level=1) for row in losses)
    return stream_json(
        CASE_LOSSES_FORMAT.build_header(CaseLossesV1), {"losses": rows}, _encode_item
    )


def _encode_item(item: Case | bytes) -> str:
    return msgspec.json.encode(item).decode()


def attach_cases(dataset: Dataset, content: CaseDataV1, row_count: int) -> Dataset:
    """Return `dataset` with the cases in `content`, or raise `ValueError` if they do not fit."""
    cases, column_count = content.cases, len(dataset.terms)
    require(
        len(cases) == row_count
        and all(len(case.x) == column_count for case in cases)
        and {case.y for case in cases} == set(range(len(dataset.classes))),
        "its cases do not match the study's variables and classes",
    )

    # The text of a note does not show that it is shareable; its type does.
    shareable_notes = {note: note for note in dataset.notes}

    def build_optional_array(values: list[Any], dtype: type) -> Any:
        return None if None in values else np.array(values, dtype=dtype)

    return replace(
        dataset,
        X=np.array([case.x for case in cases], dtype=float),
        y=np.array([case.y for case in cases], dtype=np.int64),
        row_ids=np.array([case.row for case in cases], dtype=np.int64),
        case_ids=build_optional_array([case.id for case in cases], object),
        groups=build_optional_array([case.subject for case in cases], np.int64),
        sample_weight=build_optional_array([case.weight for case in cases], float),
        notes=tuple(shareable_notes.get(note, note) for note in content.notes),
    )


def decompress_losses(rows: Sequence[bytes], rule_count: int, row_count: int) -> Losses:
    try:
        content = b"".join(zlib.decompressobj().decompress(row, row_count + 1) for row in rows)
    except zlib.error as error:
        raise ValueError("its losses cannot be decompressed") from error
    require(len(content) == rule_count * row_count, "its losses do not match the table of errors")
    return np.frombuffer(content, np.uint8).reshape(rule_count, row_count)
