"""From a table file to the labeled cases that `run_validation` takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io import dataset_builder
from separatrix.io.class_condition import parse_class_condition
from separatrix.io.classes import assign_classes, find_default_target, find_level
from separatrix.io.columns import Column, ColumnType
from separatrix.io.dataset_builder import DataSelection
from separatrix.io.new_cases import encode_table_cases
from separatrix.io.notes import ShareableNote
from separatrix.io.subjects import encode_subjects, find_subject_column
from separatrix.io.tables import Table
from separatrix.io.text_matching import NameIndex
from separatrix.messages import format_count, format_list, format_rows, quote_value
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.validation.result import UNSCORED_REASON
from separatrix.validation.subgroups import Subgroups

_MAX_LISTED_ROWS = 3


class LabeledTable(NamedTuple):
    """One dataset per model, all with the same rows."""

    datasets: list[Dataset]
    subgroups: Subgroups | None


class _RowFilter:
    """The rows that are still included, and how many were excluded for each reason."""

    def __init__(self, row_count: int) -> None:
        self.mask = np.full(row_count, True)
        self.excluded_counts: Counter[str] = Counter()

    def exclude(self, rows: BoolArray | list[int], reason: str) -> None:
        if count := int(np.count_nonzero(self.mask[rows])):
            self.excluded_counts[reason] += count
            self.mask[rows] = False


def read_labeled_cases(
    table: Table, models: Sequence[FittedModel], selection: DataSelection, by: str | None
) -> LabeledTable:
    """Keep the rows that have a class and that every model can score, and note the others."""
    classes, notes = models[0].classes, list[str]()
    target = _find_target(table, models[0], selection.target)
    y = _encode_classes(target, classes, selection.classes)
    rows = _RowFilter(len(y))
    rows.exclude(target.labels.codes < 0, f"with no {quote_value(target.name)}")
    rows.exclude(y < 0, "of other classes")

    weights = None
    if weight_column := dataset_builder.get_weight_column(table, selection.weights, notes):
        weights = dataset_builder.read_weights(weight_column, rows.mask)
        rows.exclude(~(weights > 0), "with no positive weight")
    groups = _encode_groups(table, models, selection.group, y, notes)
    if groups is not None:
        rows.exclude(groups < 0, "with no subject")
    matrices = [_encode_predictors(table, model, rows, notes) for model in models]
    for reason, count in rows.excluded_counts.items():
        notes.append(ShareableNote(f"Left out {format_count(count, 'row')} {reason}."))
    if not (mask := rows.mask).any():
        raise InputError(" ".join(["No row can be used.", *notes]))

    dataset = Dataset(
        X=matrices[0][mask],
        y=y[mask],
        classes=classes,
        variables=models[0].variables,
        row_ids=table.row_numbers[mask],
        sample_weight=None if weights is None else weights[mask],
        groups=None if groups is None else dataset_builder.renumber_groups(groups[mask]),
        target=target.name,
        source=table.source,
        notes=tuple(dict.fromkeys(notes)),
        excluded_row_counts=tuple(rows.excluded_counts.items()),
    )
    subgroups = None
    if by is not None:
        column = table.get_column(by)
        subgroups = Subgroups(column.name, column.labels.levels, column.labels.codes[mask])
    return LabeledTable([replace(dataset, X=X[mask]) for X in matrices], subgroups)


def match_class(model: FittedModel, name: str | None) -> Any:
    """Return the model's label that is spelled `name`, or None for None."""
    if name is None:
        return None
    indices = NameIndex(map(str, model.classes)).find_indices(name)
    if len(indices) != 1:
        raise InputError(
            f"{format_option('positive')} must be one of the model's classes, "
            f"{format_list(map(quote_value, model.classes))}; got {quote_value(name)}."
        )
    return model.classes[indices[0]]


def _find_target(table: Table, model: FittedModel, name: str | None) -> Column:
    if name is not None:
        return table.get_column(name)
    if table.name_index.find_indices(model.target):
        return table.get_column(model.target)
    predictors = _find_predictor_columns(table, [model])
    columns = [column for column in table.columns if column not in predictors]
    if not columns:
        raise InputError(f"The data has no class column, such as {quote_value(model.target)}.")
    return find_default_target(columns, map(str, model.classes))


def _find_predictor_columns(table: Table, models: Sequence[FittedModel]) -> set[Column]:
    names = (variable.name for model in models for variable in model.variables)
    return {table.columns[i] for name in names for i in table.name_index.find_indices(name)}


def _encode_classes(target: Column, classes: tuple[Any, ...], selected_labels: Any) -> IntArray:
    """Return each row's index into `classes`, or -1. Labels are never matched by guessing."""
    levels, codes = target.labels.levels, target.labels.codes
    if len(classes) > 2:
        return _encode_many_classes(target, classes, selected_labels)
    condition = parse_class_condition(classes[1])
    if condition and target.type is ColumnType.NUMERIC and selected_labels is None:
        return condition.classify_values(target.numbers, target.name)
    negative, positive = (find_level(target, str(label)) for label in classes)
    if selected_labels is not None:
        assignment = assign_classes(target, None, selected_labels)
        selected_codes = [find_level(target, str(label)) for label in assignment.labels]
        is_reversed = selected_codes == [positive, negative]
        return np.array([1, 0, -1])[assignment.indices] if is_reversed else assignment.indices
    is_one_against_rest = classes[0] == f"not {classes[1]}" and positive is not None
    unknown = [level for code, level in enumerate(levels) if code not in (negative, positive)]
    if unknown and not is_one_against_rest:
        advice = (
            f"Give its labels for those two, in that order, with {format_option('classes')}."
            if None in (negative, positive)
            else f"Add {format_option('classes', classes)} to leave the other rows out."
        )
        raise InputError(f"{_describe_unknown_labels(target, unknown, classes)} {advice}")
    return np.where(codes < 0, -1, codes == positive)


def _encode_many_classes(
    target: Column, classes: tuple[Any, ...], selected_labels: Any
) -> IntArray:
    if selected_labels is not None:
        raise InputError(f"{format_option('classes')} needs a model of two classes.")
    levels = target.labels.levels
    index_by_code = {find_level(target, str(label)): index for index, label in enumerate(classes)}
    if unknown := [level for code, level in enumerate(levels) if code not in index_by_code]:
        raise InputError(_describe_unknown_labels(target, unknown, classes))
    return np.array([*(index_by_code[code] for code in range(len(levels))), -1])[
        target.labels.codes
    ]


def _describe_unknown_labels(target: Column, unknown: list[Any], classes: tuple[Any, ...]) -> str:
    return (
        f"Column {quote_value(target.name)} holds {format_list(map(quote_value, unknown))}, "
        f"but the model's classes are {format_list(map(quote_value, classes))}."
    )


def _encode_groups(
    table: Table, models: Sequence[FittedModel], option: Any, y: IntArray, notes: list[str]
) -> IntArray | None:
    if column := dataset_builder.get_optional_column(table, option):
        return encode_subjects(column, table.read_text)
    predictors = _find_predictor_columns(table, models)
    columns = (column for column in table.columns if column not in predictors)
    if option is None and (found := find_subject_column(columns, y, table.read_text)):
        notes.append(
            ShareableNote(
                f"Took the repeated values of {quote_value(found[0].name)} as subjects, which the "
                f"intervals allow for; {format_option('group', 'none')} treats the rows as "
                "independent."
            )
        )
        return found[1]
    return None


def _encode_predictors(
    table: Table, model: FittedModel, rows: _RowFilter, notes: list[str]
) -> FloatArray:
    """Return the preprocessed matrix, and exclude the rows that cannot be scored."""
    preprocessor = model.preprocessor
    cases = encode_table_cases(model.variables, table, allow_missing=preprocessor.imputes)
    notes += cases.notes
    problems = preprocessor.find_invalid_rows(cases.X) | cases.problems
    if indices := [index for index in sorted(problems) if rows.mask[index]]:
        reasons = (f"row {table.row_numbers[index]} ({problems[index]})" for index in indices)
        notes.append(
            f"Could not score {format_count(len(indices), 'row')}: "
            f"{format_list(reasons, len(indices), _MAX_LISTED_ROWS)}."
        )
        rows.exclude(indices, UNSCORED_REASON)
    if imputed_rows := table.row_numbers[rows.mask & np.isnan(cases.X).any(axis=1)].tolist():
        notes.append(ShareableNote(f"Imputed missing values in {format_rows(imputed_rows)}."))
    return preprocessor.transform(cases.X)
