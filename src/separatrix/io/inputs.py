"""Conversion of a Python caller's `X` and `y` to a `Dataset`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from separatrix.arrays import IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io import column_names, frame_metadata
from separatrix.io.array_encoding import (
    as_matrix,
    encode_labels,
    encode_predictors,
    get_frame_columns,
    validate_sample_weight,
)
from separatrix.io.class_condition import parse_class_condition
from separatrix.io.classes import check_class_count
from separatrix.io.dataset_builder import describe_default_groups, renumber_groups
from separatrix.io.duplicates import group_duplicate_rows
from separatrix.io.leakage import describe_class_leaks, describe_row_counters
from separatrix.io.positive_class import describe_default_positive, find_conventional_positive
from separatrix.io.sentinels import describe_sentinels, find_sentinels
from separatrix.io.subjects import find_subject_column
from separatrix.io.text_matching import NameIndex
from separatrix.messages import format_list, quote_value
from separatrix.preprocessing.preprocessor import impute_missing_values


def build_dataset(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    reference: object = None,
    impute: bool = False,
    subsets: Iterable[object] | None = None,
    allow_multiclass: bool = False,
) -> Dataset:
    """Validate and encode the caller's data. Rows are numbered from 0, and none is dropped.

    An option that is None takes the value that `read_dataset` attached to `X` or `y`. Failing
    that, a repeated identifier in `X` becomes `groups`. False means no groups or no weights.
    With `subsets`, only the columns that those labels name are used. More than two classes need
    `allow_multiclass`, or `positive` to compare one with the rest.
    """
    metadata = frame_metadata.get_metadata(X, y)
    table = as_matrix(X)
    row_count = len(table)
    classes, class_indices, positive = _encode_classes(y, row_count, positive, allow_multiclass)
    notes = list(getattr(X, "attrs", {}).get("notes", ())) if "variables" in metadata else []
    if sample_weight is None:
        sample_weight = frame_metadata.get_row_values(X, y, "sample_weight")
    if groups is None:
        groups = frame_metadata.get_row_values(X, y, "groups")

    # `read_dataset` has already looked for subjects, or was told not to.
    use_detection = groups is not False and "variables" not in metadata
    group_codes = None
    if groups is not None and groups is not False:
        group_codes = encode_labels(groups, "groups", row_count)[1]
    elif use_detection and (found := _find_subjects(table, class_indices)):
        name, group_codes = found
        table = table.loc[:, [str(column) != name for column in table.columns]]
        notes.append(describe_default_groups(name, "groups", False))

    impute = impute or metadata.get("impute", False)
    matrix, variables = encode_predictors(_select_subset_columns(table, subsets), reference, impute)
    dataset = Dataset(
        X=matrix,
        y=class_indices,
        classes=classes,
        variables=variables,
        row_ids=np.arange(row_count),
        sample_weight=validate_sample_weight(sample_weight, row_count),
        groups=group_codes,
        target=str(getattr(y, "name", None) or "class"),
    )
    if dataset.sample_weight is not None and not dataset.class_totals.all():
        label = classes[np.argmin(dataset.class_totals)]
        raise InputError(f"sample_weight is zero for every case of class {quote_value(label)}.")
    if metadata.get("row_count") == row_count:
        dataset = replace(
            dataset,
            dropped_row_count=metadata["dropped_row_count"],
            excluded_row_counts=tuple(map(tuple, metadata["excluded_row_counts"])),
            missing_counts=tuple(map(tuple, metadata["missing_counts"])),
        )
    dataset = _set_positive_class(dataset, positive, frame_metadata.get_metadata(y, X), notes)
    if "variables" not in metadata:
        notes += _describe_suspect_columns(dataset)
    dataset = replace(dataset, notes=tuple(notes))
    if use_detection:
        dataset = group_duplicate_rows(dataset, "groups=False")
    return impute_missing_values(dataset) if impute else dataset


def _encode_classes(
    y: Any, row_count: int, positive: Any, allow_multiclass: bool
) -> tuple[tuple[Any, ...], IntArray, Any]:
    """Return the classes, each row's index into them, and `positive` as one of their labels."""
    classes, indices = encode_labels(y, "y", row_count)
    condition = parse_class_condition(positive)
    if condition and all(isinstance(label, Real) for label in classes):
        indices = condition.classify_values(np.array(classes, dtype=float)[indices], "y")
        return condition.labels, indices, condition.labels[1]
    if len(classes) == 1:
        raise InputError(
            f"y has only one class, {quote_value(classes[0])}, and two classes are needed."
        )
    if len(classes) > 2 and positive is not None:
        if positive not in classes:
            labels = format_list(map(repr, classes), len(classes))
            raise InputError(f"positive must be one of the classes {labels}, got {positive!r}.")
        is_positive = indices == classes.index(positive)
        return (f"not {positive}", str(positive)), is_positive.astype(np.int64), str(positive)
    if len(classes) > 2 and allow_multiclass:
        check_class_count(classes, "y")
    elif len(classes) > 2:
        raise InputError(
            f"y has {len(classes):,} classes "
            f"({format_list(map(quote_value, classes), len(classes))}), and two classes are "
            "needed. Keep the rows of two, or compare one with the rest, as in "
            f"positive={classes[-1]!r}."
        )
    return tuple(classes), indices, positive


def _set_positive_class(
    dataset: Dataset, positive: Any, metadata: dict[str, Any], notes: list[str]
) -> Dataset:
    """Apply `positive`, or else the attached class, or else the convention for the labels."""
    if dataset.positive_index is None:
        return dataset
    attached = metadata.get("positive")
    if positive is not None:
        # The note from `read_dataset` would now be wrong.
        notes[:] = [note for note in notes if " as the positive class; " not in note]
    # `y == 0` keeps the attributes of `y`, and False equals 0.
    elif any(type(label) is type(attached) and label == attached for label in dataset.classes):
        positive = attached
    elif (index := find_conventional_positive(dataset.classes)) is not None:
        positive = dataset.classes[index]
    else:
        notes.append(describe_default_positive(dataset.classes))
    return dataset.set_positive_class(positive)


def _find_subjects(table: Any, class_indices: IntArray) -> tuple[str, IntArray] | None:
    """Return the name and subject codes of a frame's repeated identifier."""
    if isinstance(table, np.ndarray) or table.shape[1] < 2:
        return None
    is_candidate = [column_names.is_identifier_like(str(name)) for name in table.columns]
    if not any(is_candidate):
        return None
    found = find_subject_column(get_frame_columns(table.loc[:, is_candidate]), class_indices)
    return found and (found[0].name, renumber_groups(found[1]))


def _select_subset_columns(table: Any, subsets: Iterable[object] | None) -> Any:
    """Return the columns that `subsets` names, or all if a name is unknown to `table`."""
    if subsets is None or isinstance(table, np.ndarray):
        return table
    indices = NameIndex(map(str, table.columns)).find_subset_indices(subsets)
    return table.iloc[:, sorted(indices)] if indices else table


def _describe_suspect_columns(dataset: Dataset) -> Iterator[str]:
    yield from describe_row_counters(dataset)
    if sentinels := find_sentinels(dataset.X, dataset.variables):
        yield (
            f"{describe_sentinels(sentinels, dataset.row_ids)}, but was used as a number. If it "
            "is a code, replace it with NaN and drop those rows or pass impute=True."
        )
    yield from describe_class_leaks(dataset)
