"""Which of a table's columns are predictors when the user does not name them."""

from collections.abc import Sequence

import numpy as np

from separatrix.io import column_names
from separatrix.io.classes import ClassAssignment
from separatrix.io.columns import Column, ColumnType
from separatrix.io.identifiers import is_named_identifier, is_numeric_date, is_numeric_identifier
from separatrix.io.leakage import is_class_copy
from separatrix.io.predictors import Predictor
from separatrix.io.subjects import is_nested_in_classes
from separatrix.io.tables import Table
from separatrix.messages import format_list, quote_value
from separatrix.option_names import format_option

# A column with more levels is used only on request, since each level costs a coefficient.
_MAX_LEVEL_COUNT = 30
_IDENTIFIER_REASON = "row numbers or IDs"


def select_default_predictors(
    candidates: Sequence[Predictor], table: Table, target: Column, classes: ClassAssignment
) -> tuple[list[Predictor], list[str]]:
    """Return the default predictors, and one note per reason for leaving columns out."""
    by_reason: dict[str | None, list[Predictor]] = {None: []}
    for candidate in candidates:
        by_reason.setdefault(_find_exclusion_reason(candidate, table, classes), []).append(
            candidate
        )
    selected = by_reason.pop(None)
    if len(candidates) == 1 and _IDENTIFIER_REASON in by_reason:
        # A table's only predictor may be a designed sequence, such as doses 1, 2, 3.
        column = candidates[0].column
        is_named = is_named_identifier(column) or column_names.is_counter_name(column.name)
        if not (is_named or table.is_unnamed(column)):
            return list(candidates), []
    copies = [predictor for predictor in selected if _is_copy_of_class(predictor, target, classes)]
    if copies:
        by_reason[f"a copy of the class ({format_option('features')} includes it)"] = copies
        selected = [predictor for predictor in selected if predictor not in copies]
    notes = [
        f"Left out {format_list(quote_value(p.column.name) for p in predictors)}: {reason}."
        for reason, predictors in by_reason.items()
    ]
    return selected, notes


def _find_exclusion_reason(
    predictor: Predictor, table: Table, classes: ClassAssignment
) -> str | None:
    column = predictor.column
    if column.type is ColumnType.EMPTY:
        return "no values"
    if column.type is ColumnType.DATE and not predictor.is_categorical:
        return "dates or times"
    if is_named_identifier(column):
        return _IDENTIFIER_REASON
    if column.name in table.metadata_names:
        return "metadata of the survey or registry"
    if predictor.is_categorical:
        max_level_count = min(_MAX_LEVEL_COUNT, max(len(column.row_numbers) // 2, 3))
        if not column.has_at_most_levels(max_level_count):
            if table.is_transposed and column is table.columns[0]:
                return "the top row, which names the cases"
            return "names, IDs or free text, with too many distinct values"
        if is_nested_in_classes(column, classes.indices):
            return "many labels that each occur in one class only"
    elif is_numeric_date(column.name, column.numbers):
        return "dates or times"
    elif is_numeric_identifier(column.name, column.numbers, classes.indices):
        return _IDENTIFIER_REASON
    if predictor.has_missing and np.mean(predictor.is_missing[classes.indices >= 0]) > 0.5:
        return "missing in most rows"
    if predictor.is_categorical and len(column.labels.levels) == 1:
        return "the same text in every row"
    return "no name in the header" if table.is_unnamed(column) else None


def _is_copy_of_class(predictor: Predictor, target: Column, classes: ClassAssignment) -> bool:
    """Return whether the predictor recodes the analyzed classes, or all the target's levels."""
    column = predictor.column
    if not column.has_at_most_levels(len(target.labels.levels)):
        return False
    codes = column.labels.codes
    return is_class_copy(codes, classes.indices) or is_class_copy(codes, target.labels.codes)
