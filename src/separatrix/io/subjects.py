"""Detection of the column that identifies subjects, whose rows must be resampled together."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from separatrix.arrays import BoolArray, IntArray
from separatrix.io import column_names
from separatrix.io.columns import Column, ColumnType
from separatrix.io.formats.raw_table import RawColumn, TextColumn, factorize_column, format_cell
from separatrix.io.identifiers import are_integers, is_named_identifier
from separatrix.io.text_matching import casefold_text

# With fewer distinct values, a column such as `site_id` is a category rather than a subject.
MIN_SUBJECT_COUNT = 8
_MAX_CHANCE_PROBABILITY = 1e-3


def encode_subjects(column: Column, read_text: Callable[[Column], TextColumn] | None) -> IntArray:
    """Return one code per distinct identifier, and -1 where it is missing.

    Identifiers are compared as text, so 1.1 and 1.10 differ. `read_text` returns a numeric
    column's cells as the file has them.
    """
    raw = column.raw
    if not isinstance(raw, TextColumn):
        if read_text is None or are_integers(column.numbers):
            return np.where(np.isnan(column.numbers), -1, np.unique(raw, return_inverse=True)[1])
        raw = read_text(column)
    keys = [casefold_text(format_cell(cell)) for cell in raw.uniques]
    # In a column of integers, 7 and 7.0 are the same subject.
    if all("." not in key.removesuffix(".0") for key in keys):
        keys = [key.removesuffix(".0") for key in keys]
    present_keys = sorted({key for key in keys if not column.cell_format.is_missing(key)})
    code_by_key = {key: code for code, key in enumerate(present_keys)}
    return np.array([code_by_key.get(key, -1) for key in keys], dtype=np.int64)[raw.codes]


def find_subject_column(
    columns: Iterable[Column],
    class_indices: IntArray,
    read_text: Callable[[Column], TextColumn] | None = None,
    case_id: Column | None = None,
) -> tuple[Column, IntArray] | None:
    """Return an identifier that repeats among the rows with a class, and its subject codes.

    `case_id` is an identifier whatever its name. A row without a value is its own subject.
    """
    has_class = class_indices >= 0
    candidates = []
    for column in columns:
        is_identifier = column is case_id or is_named_identifier(column)
        if not (is_identifier or is_nested_in_classes(column, class_indices)):
            continue
        if column.type in (ColumnType.EMPTY, ColumnType.DATE) or not _has_repeats(column.raw):
            continue
        codes = encode_subjects(column, read_text)
        row_counts = np.bincount(codes[has_class & (codes >= 0)])
        subject_count = int(np.count_nonzero(row_counts))
        has_subject_name = is_identifier and (
            column_names.is_subject_identifier_name(column.name)
            or column_names.is_subject_name(column.name)
        )
        min_subject_count = 2 if has_subject_name else MIN_SUBJECT_COUNT
        if subject_count >= min_subject_count and row_counts.max() > 1:
            # `patient_id` comes before `visit_id` and `site_id`; otherwise the most subjects.
            candidates.append(((has_subject_name, subject_count), column, codes))
    if not candidates:
        return None
    _, column, codes = max(candidates, key=lambda candidate: candidate[0])
    return column, np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def is_nested_in_classes(column: Column, class_indices: IntArray) -> bool:
    """Return whether many labels each occur in one class only, too often to be chance."""
    if column.type is not ColumnType.CATEGORICAL:
        return False
    # If subjects have several rows, a random sample of this size holds hundreds of repeats.
    row_count = len(column.raw)
    if (sample_size := 20 * math.isqrt(row_count)) < row_count / 4:
        sample = np.random.default_rng(0).choice(row_count, sample_size, replace=False)
        if not _has_repeats(column.raw[sample]):
            return False
    codes, uniques = factorize_column(column.raw)
    if not MIN_SUBJECT_COUNT <= len(uniques) < len(codes):
        return False
    keys = (format_cell(cell).strip().casefold() for cell in uniques)
    is_labeled: BoolArray = ~np.array(list(map(column.cell_format.is_missing, keys)))[codes]
    is_used = is_labeled & (class_indices >= 0)
    codes, class_indices = codes[is_used], class_indices[is_used]
    class_by_code = np.full(len(uniques), -1)
    class_by_code[codes] = class_indices
    label_count = np.count_nonzero(class_by_code >= 0)
    if label_count < MIN_SUBJECT_COUNT or (class_by_code[codes] != class_indices).any():
        return False
    match_probability = np.sum((np.bincount(class_indices) / len(codes)) ** 2)
    return bool(match_probability ** (len(codes) - label_count) < _MAX_CHANCE_PROBABILITY)


def _has_repeats(raw: RawColumn) -> bool:
    if isinstance(raw, TextColumn):
        return len(raw.uniques) < len(raw)
    values = np.sort(raw)
    return bool((values[1:] == values[:-1]).any())
