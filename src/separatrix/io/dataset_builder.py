"""Conversion of a table to a `Dataset`: class, predictors, weights, subjects and complete rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset, Variable
from separatrix.exceptions import InputError
from separatrix.io.class_condition import parse_class_condition
from separatrix.io.classes import (
    ClassAssignment,
    assign_classes,
    assign_reference_class,
    build_reference_target,
    find_default_target,
    find_level,
)
from separatrix.io.columns import Column, ColumnType
from separatrix.io.default_predictors import select_default_predictors
from separatrix.io.duplicates import group_duplicate_rows
from separatrix.io.leakage import describe_class_leaks
from separatrix.io.notes import ShareableNote
from separatrix.io.positive_class import describe_default_positive
from separatrix.io.predictors import (
    Predictor,
    describe_similar_levels,
    encode_columns,
    set_reference_levels,
)
from separatrix.io.sentinels import check_sentinels
from separatrix.io.subjects import encode_subjects, find_subject_column
from separatrix.io.tables import Table, is_bundled_name
from separatrix.io.text_matching import NamesOption
from separatrix.messages import format_count, format_list, format_rows, quote_value
from separatrix.option_names import format_option


@dataclass(frozen=True, kw_only=True)
class DataSelection:
    """Which columns and classes to analyze; `read_dataset` documents the fields.

    `id` is the column that names the cases in lists. `subsets` are the labels of the only subsets
    that a study will fit; other columns are then unused. `allow_multiclass` says that the
    analysis takes more than two classes, and `allow_one_class` that it needs only reference cases.
    """

    target: str | None = None
    features: NamesOption = None
    exclude: NamesOption = None
    categorical: NamesOption = None
    reference: object = None
    positive: Any = None
    classes: NamesOption = None
    group: str | bool | None = None
    weights: str | bool | None = None
    id: str | None = None
    impute: bool = False
    allow_multiclass: bool = False
    allow_one_class: bool = False
    subsets: Iterable[object] | None = None


@dataclass
class _RowSelection:
    """The rows that remain eligible, and the count of those excluded for each reason."""

    mask: BoolArray
    notes: list[str]
    excluded_counts: tuple[tuple[str, int], ...] = ()

    def exclude_rows(self, is_excluded: BoolArray, reason: str) -> None:
        if count := int(np.count_nonzero(self.mask & is_excluded)):
            self.notes.append(f"Left out {format_count(count, 'row')} {reason}.")
            self.excluded_counts += ((reason, count),)
            self.mask = self.mask & ~is_excluded


@dataclass(frozen=True)
class _ColumnRoles:
    """The columns that the options name. `features` is empty for the default predictors."""

    target: Column
    features: set[Column]
    excluded: set[Column]
    categorical: set[Column]
    group: Column | None
    weight: Column | None
    case_id: Column | None


def build_table_dataset(table: Table, selection: DataSelection) -> Dataset:
    """Return the dataset. With `selection.impute`, its `X` has NaN for missing values."""
    notes: list[str] = []
    roles = _resolve_roles(table, selection, notes)
    if _allows_one_class(selection) and len(roles.target.labels.levels) == 1:
        classes = assign_reference_class(roles.target)
    else:
        classes = assign_classes(
            roles.target, selection.positive, selection.classes, selection.allow_multiclass
        )
    roles, groups = _find_groups(table, roles, classes, selection.group is None, notes)
    predictors = _select_predictors(table, roles, classes, notes)
    notes[:0] = _describe_default_target(table, selection, roles.target, classes, predictors)

    rows = _RowSelection(np.full(len(classes.indices), True), notes)
    rows.exclude_rows(classes.is_missing, f"with no {quote_value(roles.target.name)}")
    rows.exclude_rows(classes.indices < 0, "of other classes")
    weights = None
    if roles.weight is not None:
        weights = read_weights(roles.weight, rows.mask)
        rows.exclude_rows(~(weights > 0), "with no positive weight")
    if groups is not None:
        rows.exclude_rows(groups < 0, "with no subject")
    _validate_predictors(predictors, rows.mask)
    set_reference_levels(predictors, selection.reference)
    missing_masks = {p.column.name: p.is_missing for p in predictors if p.has_missing}
    required_masks = {} if selection.impute else missing_masks
    mask = _select_complete_rows(table, classes, rows.mask, required_masks, notes)

    X, variables = _encode_predictors(predictors, mask, notes)
    dataset = Dataset(
        X=X,
        y=classes.indices[mask],
        classes=classes.labels,
        variables=variables,
        row_ids=table.row_numbers[mask],
        case_ids=None if roles.case_id is None else table.read_case_ids(roles.case_id)[mask],
        sample_weight=None if weights is None else weights[mask],
        groups=None if groups is None else renumber_groups(groups[mask]),
        target=roles.target.name,
        source=table.source,
        dropped_row_count=int(np.count_nonzero(rows.mask & ~mask)),
        excluded_row_counts=rows.excluded_counts,
        missing_counts=_count_missing(missing_masks, rows.mask),
    )
    all_notes = [
        *table.collect_notes([roles.target, *(predictor.column for predictor in predictors)]),
        *map(ShareableNote, notes),
        *describe_similar_levels(predictors),
        *check_sentinels(X, variables, dataset.row_ids),
        *describe_class_leaks(dataset),
    ]
    if classes.is_positive_arbitrary and not is_bundled_name(table.source):
        all_notes.append(describe_default_positive(classes.labels))
    dataset = replace(dataset, notes=tuple(all_notes))
    if _is_disabled(table, selection.group):
        return dataset
    return group_duplicate_rows(dataset, format_option("group", "none"))


def describe_default_groups(name: str, parameter: str, opt_out: object) -> str:
    return ShareableNote(
        f"Took the repeated values of {quote_value(name)} as subjects, whose rows are resampled "
        f"together; {format_option(parameter, opt_out)} treats the rows as independent."
    )


def renumber_groups(codes: IntArray) -> IntArray:
    return np.unique(codes, return_inverse=True)[1]


def _resolve_roles(table: Table, selection: DataSelection, notes: list[str]) -> _ColumnRoles:
    features = set(table.get_columns(selection.features))
    excluded = set(table.get_columns(selection.exclude))
    group = get_optional_column(table, selection.group)
    weight = get_weight_column(table, selection.weights, notes)
    case_id = get_optional_column(table, selection.id)
    # A range or a pattern may happen to include the class column or another with a role.
    items = table.name_index.split_names(selection.features)
    named_features = {table.get_column(item) for item in items if not table.expand_item(item)}
    target = _get_target(table, selection, {*features, *excluded, group, weight, case_id})
    features -= {group, weight, case_id} - named_features
    if target in (group, weight, *named_features):
        raise InputError(
            f"{quote_value(target.name)} is the class column, so it can have no other role."
        )
    if features == {target}:
        raise InputError(f"{format_option('features')} matches only the class column.")
    features = _restrict_to_subsets(table, features, selection.subsets) - {target}
    categorical = set(table.get_columns(selection.categorical))
    return _ColumnRoles(target, features, excluded, categorical, group, weight, case_id)


def _describe_default_target(
    table: Table,
    selection: DataSelection,
    target: Column,
    classes: ClassAssignment,
    predictors: Sequence[Predictor],
) -> Iterator[str]:
    """Yield a note if the class column was detected and another might have been meant."""
    name, option = quote_value(target.name), format_option("target")
    has_alternatives = len(classes.labels) > 2 or any(p.is_categorical for p in predictors)
    if target not in table.columns:
        yield f"Took every row as a reference case; {option} names a class column."
    elif selection.target is None and selection.allow_one_class:
        option = format_option("target", "none")
        yield f"Took {name} as the class column; {option} makes every row a reference."
    elif selection.target is None and has_alternatives and not is_bundled_name(table.source):
        yield f"Took {name} as the class column; {option} names another."


def _find_groups(
    table: Table,
    roles: _ColumnRoles,
    classes: ClassAssignment,
    use_detection: bool,
    notes: list[str],
) -> tuple[_ColumnRoles, IntArray | None]:
    """Return the roles with any detected subject column, and each row's subject code."""
    if roles.group is not None:
        return roles, encode_subjects(roles.group, table.read_text)
    reserved = {roles.target, roles.weight, *roles.features, *roles.categorical}
    candidates = [column for column in table.columns if use_detection and column not in reserved]
    found = find_subject_column(candidates, classes.indices, table.read_text, roles.case_id)
    if found is None:
        return roles, None
    notes.append(describe_default_groups(found[0].name, "group", "none"))
    return replace(roles, group=found[0]), found[1]


def _select_predictors(
    table: Table, roles: _ColumnRoles, classes: ClassAssignment, notes: list[str]
) -> list[Predictor]:
    reserved = {roles.target, roles.group, roles.weight, roles.case_id}
    predictors = [
        Predictor(column, column in roles.categorical)
        for column in table.columns
        if (column in roles.features if roles.features else column not in reserved)
        and column not in roles.excluded
    ]
    if not roles.features:
        predictors, new_notes = select_default_predictors(predictors, table, roles.target, classes)
        notes += new_notes
    return predictors


def _encode_predictors(
    predictors: Sequence[Predictor], mask: BoolArray, notes: list[str]
) -> tuple[FloatArray, tuple[Variable, ...]]:
    X, variables = encode_columns(predictors, mask)
    if constant := {p.column.name for p in predictors} - {v.name for v in variables}:
        names = format_list(map(quote_value, sorted(constant)))
        notes.append(f"Left out {names}: only one category remains.")
    if not variables:
        reasons = " ".join(["No column is left to predict from.", *notes])
        raise InputError(f"{reasons} See {format_option('features')}.")
    return X, variables


def _allows_one_class(selection: DataSelection) -> bool:
    return selection.allow_one_class and selection.positive is None and selection.classes is None


def _is_disabled(table: Table, option: str | bool | None) -> bool:
    """Return whether the option is False, or is `none` and no column has that name."""
    if isinstance(option, str):
        return option.casefold() == "none" and not table.name_index.find_indices(option)
    return option is False


def get_optional_column(table: Table, option: str | bool | None) -> Column | None:
    return None if option is None or _is_disabled(table, option) else table.get_column(option)


def get_weight_column(table: Table, option: str | bool | None, notes: list[str]) -> Column | None:
    if option is None and (option := table.raw.weight_column) is not None:
        notes.append(
            f"Used the file's weight variable {quote_value(option)} as frequency weights; "
            f"{format_option('weights', 'none')} counts each row once."
        )
    return get_optional_column(table, option)


def _get_target(table: Table, selection: DataSelection, reserved: set[Column | None]) -> Column:
    if _allows_one_class(selection):
        has_no_classes = selection.target is None and not any(
            column.has_at_most_levels(2) and len(column.labels.levels) == 2
            for column in table.columns
            if column not in reserved
        )
        if has_no_classes or _is_disabled(table, selection.target):
            return build_reference_target(table.row_numbers)
    if selection.target is not None:
        return table.get_column(selection.target)
    if len(table.columns) == 1:
        raise InputError(
            f"The table has one column, {quote_value(table.columns[0].name)}, but needs a class "
            f"and a predictor. If its cells were not separated, give {format_option('delimiter')}."
        )
    labels = table.name_index.split_names(selection.classes)
    labels += [] if selection.positive is None else [str(selection.positive)]
    candidates = [column for column in table.columns if column not in reserved]
    if parse_class_condition(selection.positive) and not any(
        column.type is ColumnType.CATEGORICAL and find_level(column, selection.positive) is not None
        for column in candidates
    ):
        raise InputError(
            f"{format_option('positive', selection.positive)} is a condition. Name its column "
            f"with {format_option('target')}."
        )
    return find_default_target(candidates or table.columns, labels, selection.allow_multiclass)


def _restrict_to_subsets(
    table: Table, features: set[Column], subsets: Iterable[object] | None
) -> set[Column]:
    """Return the columns that `subsets` names, or `features` if a name in it is unknown.

    The study reports the unknown name.
    """
    indices = None if subsets is None else table.name_index.find_subset_indices(subsets)
    named_columns = {table.columns[index] for index in indices or ()}
    return (
        named_columns if named_columns and (not features or named_columns <= features) else features
    )


def _validate_predictors(predictors: Sequence[Predictor], mask: BoolArray) -> None:
    advice = (
        f"Correct them, declare them with {format_option('missing')}, or name the column in "
        f"{format_option('exclude')} or {format_option('categorical')}."
    )
    for predictor in predictors:
        predictor.validate_cells(advice, mask)


def read_weights(column: Column, mask: BoolArray) -> FloatArray:
    column.check_numbers("A weight is the number of cases that a row stands for.", mask)
    if (is_negative := mask & (column.numbers < 0)).any():
        rows = format_rows(column.row_numbers[is_negative].tolist())
        raise InputError(f"The weight column {quote_value(column.name)} is negative in {rows}.")
    return column.numbers


def _count_missing(masks: dict[str, BoolArray], rows: BoolArray) -> tuple[tuple[str, int], ...]:
    counts = {name: int(np.count_nonzero(m & rows)) for name, m in masks.items()}
    return tuple(sorted((item for item in counts.items() if item[1]), key=lambda item: -item[1]))


def _select_complete_rows(
    table: Table,
    classes: ClassAssignment,
    is_eligible: BoolArray,
    missing_masks: dict[str, BoolArray],
    notes: list[str],
) -> BoolArray:
    """Return the eligible rows without a missing value, and add a note on the others."""
    mask, advice = is_eligible.copy(), ""
    if counts := _count_missing(missing_masks, is_eligible):
        for name, _ in counts:
            mask &= ~missing_masks[name]
        dropped_rows = table.row_numbers[is_eligible & ~mask].tolist()
        columns = format_list(f"{quote_value(name)} ({count:,})" for name, count in counts)
        notes.append(
            f"Dropped {format_count(len(dropped_rows), 'row')} of "
            f"{np.count_nonzero(is_eligible):,} with missing values in {columns}: "
            f"{format_rows(dropped_rows)}."
        )
        advice = (
            f" Leave out the most incomplete columns with {format_option('exclude')}, or give "
            f"{format_option('impute', True)}."
        )
    for index, label in enumerate(classes.labels):
        is_in_class = classes.indices == index
        if is_in_class.any() and not (is_in_class & mask).any():
            raise InputError(f"{notes[-1]} No case of class {quote_value(label)} is left.{advice}")
    return mask
