"""The parts of a document that describe the dataset."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import IntArray
from separatrix.dataset import Dataset
from separatrix.io.notes import ShareableNote
from separatrix.messages import format_count, format_list
from separatrix.option_names import format_option, is_command_running
from separatrix.report.document import (
    Block,
    CaseLevel,
    Deferred,
    Document,
    Field,
    FieldList,
    Paragraph,
    Section,
)
from separatrix.report.formatting import format_frequency, format_percent
from separatrix.versions import get_software_versions

if TYPE_CHECKING:
    from separatrix.study.result import Study

CHANCE_SEPARATION_WARNING = (
    "With so few cases for so many variables, even random labels would often separate."
)
_MAX_LISTED_ITEMS = 60
_MAX_NAMED_CLASSES = 5
# The answer carries a warning if missing values removed more than this fraction of the rows.
_MAX_SILENT_DROPPED_FRACTION = 0.1


@dataclass(eq=False)
class SampleSize:
    """The counts of a dataset, which a study keeps when it is loaded without its cases."""

    class_totals: Sequence[float]
    row_count: int
    subject_count: int | None


def count_cases(dataset: Dataset) -> SampleSize:
    subject_count = None if dataset.groups is None else int(dataset.groups.max()) + 1
    return SampleSize(dataset.class_totals.tolist(), dataset.row_count, subject_count)


def count_study_cases(study: Study) -> SampleSize:
    return SampleSize(study.class_totals, study.row_count, study.subject_count)


def build_document(
    title: str,
    dataset: Dataset,
    answer: Sequence[Block],
    sections: Sequence[Section],
    size: SampleSize | None = None,
) -> Document:
    """Add the subtitle, warnings and notes that every analysis of `dataset` has."""
    size = size or count_cases(dataset)
    answer = [*answer, *_build_dropped_rows_warning(dataset, size)]
    return Document(
        title, _format_summary(dataset, size), answer, [_build_notes_section(dataset), *sections]
    )


def build_json_content(dataset: Dataset) -> dict[str, Any]:
    return {
        "source": dataset.source,
        "target": dataset.target,
        "classes": dataset.classes,
        "features": [variable.name for variable in dataset.variables],
        "n": dataset.row_count,
        "data_notes": dataset.notes,
    }


def get_public_fields(result: object, excluded: Sequence[str]) -> dict[str, Any]:
    fields = vars(result).items()
    return {name: value for name, value in fields if name[0] != "_" and name not in excluded}


def convert_count(frequency: float) -> float:
    """Return an integer frequency as an `int`, so that JSON has 3 and not 3.0."""
    return int(frequency) if float(frequency).is_integer() else frequency


def format_json_advice() -> str:
    return f"{'--json' if is_command_running() else 'to_json()'} lists them all."


def format_row_title(dataset: Dataset) -> str:
    return "File row" if dataset.source else "Position (from 0)"


def format_row_list(
    dataset: Dataset, row_ids: Sequence[int] | IntArray, limit: int = _MAX_LISTED_ITEMS
) -> str:
    noun = ("row" if dataset.source else "position") + ("" if len(row_ids) == 1 else "s")
    origin = "" if dataset.source else " (from 0)"
    labels = format_row_labels(dataset, row_ids[:limit])
    return f"{noun}{origin} {format_list(labels, len(row_ids), limit=limit)}"


def format_row_labels(dataset: Dataset, row_ids: Sequence[int] | IntArray) -> list[str]:
    """Return each row's number, with its case's ID if the user named an ID column."""
    if dataset.case_ids is None:
        return [*map(str, row_ids)]
    id_by_row = dict(zip(dataset.row_ids.tolist(), dataset.case_ids, strict=True))
    return [f"{row_id} ({id_by_row[row_id]})" for row_id in row_ids]


def _format_summary(dataset: Dataset, size: SampleSize) -> str:
    """Name the file without its directory, which the reader of a report should not see."""
    source = "standard input" if dataset.source == "-" else PurePath(dataset.source).name
    totals = np.array(size.class_totals)
    pairs = zip(totals, dataset.classes, strict=True)
    if len(totals) <= _MAX_NAMED_CLASSES:
        sizes = format_list(
            f'{format_frequency(total)} "{label}"' for total, label in pairs if total
        )
    else:
        limits = dict.fromkeys(map(format_frequency, (totals.min(), totals.max())))
        sizes = f"{len(totals)} classes of {' to '.join(limits)}"
    cases = f"{format_frequency(totals.sum())} case{'' if totals.sum() == 1 else 's'} ({sizes})"
    if totals.sum() != size.row_count:
        cases += f" in {format_count(size.row_count, 'weighted row')}"
    return f"{source}, {cases}" if source else cases


def _build_dropped_rows_warning(dataset: Dataset, size: SampleSize) -> Iterator[Paragraph]:
    dropped_count = dataset.dropped_row_count
    total_count = size.row_count + dropped_count
    if dropped_count > _MAX_SILENT_DROPPED_FRACTION * total_count:
        columns = format_list(f"{name} ({count:,})" for name, count in dataset.missing_counts)
        yield Paragraph(
            f"{dropped_count:,} of {total_count:,} rows "
            f"({format_percent(dropped_count / total_count)}) were left out for missing values in "
            f"{columns}, so the result describes complete cases only. To keep those rows, exclude "
            f"such columns or use {format_option('impute', True)}.",
            "warning",
        )


def _build_notes_section(dataset: Dataset) -> Section:
    """The command has already printed the notes to stderr, so its summary omits them."""
    notes = [Paragraph(note, "note") for note in dataset.notes]
    shareable = [note for note in notes if isinstance(note.text, ShareableNote)]
    if omitted_count := len(notes) - len(shareable):
        omitted = format_count(omitted_count, "note")
        shareable.append(Paragraph(f"This report omits {omitted} that may quote the data.", "note"))
    blocks = [CaseLevel(notes, shareable)]
    return Section("Notes on the data", blocks, in_summary=not is_command_running())


def is_separable_by_chance(size: SampleSize, column_count: int) -> bool:
    """Half of all labelings of 2 (p + 1) cases in general position separate (Cover, 1965)."""
    return size.row_count <= 2 * (column_count + 1)


def build_separation_statement(size: SampleSize, means: str, column_count: int) -> Paragraph:
    """`means` completes the sentence, as in "with this rule"."""
    case_count = format_frequency(sum(size.class_totals))
    text = f"The groups separate: all {case_count} cases can be classified correctly {means}."
    if is_separable_by_chance(size, column_count):
        return Paragraph(f"{text} {CHANCE_SEPARATION_WARNING}", "warning")
    return Paragraph(text)


def build_reproducibility_section(
    dataset: Dataset | None,
    settings: Sequence[Field] = (),
    versions: Mapping[str, str] | None = None,
    size: SampleSize | None = None,
) -> Section:
    """`versions` are those that produced the result; the default is those running now."""

    def build_blocks() -> Iterator[Block]:
        pairs = (versions or get_software_versions()).items()
        software = Field("Software", ", ".join(f"{name} {value}" for name, value in pairs))
        fields = _build_dataset_fields(dataset, size or count_cases(dataset)) if dataset else ()
        yield FieldList([*fields, *settings, software])

    return Section("To repeat this", [Deferred(build_blocks)], in_summary=False)


def _build_dataset_fields(dataset: Dataset, size: SampleSize) -> Iterator[Field]:
    yield Field("Data", _format_summary(dataset, size))
    positive = f'; the positive class is "{dataset.classes[1]}"' if dataset.positive_index else ""
    yield Field("Class column", f"{dataset.target}{positive}")
    names = (variable.name for variable in dataset.variables)
    yield Field("Variables", format_list(names, limit=_MAX_LISTED_ITEMS))
    if dataset.dropped_row_count:
        yield Field("Rows left out", f"{dataset.dropped_row_count:,}", "for missing values")
    if size.subject_count is not None:
        yield Field("Subjects", f"{size.subject_count:,}")
    if not dataset.row_count:
        return
    digest = hashlib.sha256(np.ascontiguousarray(dataset.X).data)
    digest.update((2.0 * dataset.y - 1).tobytes())
    checksum = digest.hexdigest()[:16]
    yield Field("Checksum", checksum, "the start of the SHA-256 of the numbers analyzed")
