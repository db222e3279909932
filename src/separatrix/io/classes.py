"""Selection of a table's class column and of its classes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, IntArray
from separatrix.dataset import Variable
from separatrix.exceptions import InputError
from separatrix.io.cell_format import CellFormat
from separatrix.io.class_condition import ClassCondition, parse_class_condition
from separatrix.io.columns import Column, ColumnType
from separatrix.io.formats.raw_table import TextColumn, format_cell
from separatrix.io.number_parsing import POINT, parse_number
from separatrix.io.positive_class import find_conventional_positive
from separatrix.io.sentinels import check_sentinels
from separatrix.io.text_matching import NameIndex, NamesOption, casefold_text
from separatrix.limits import MAX_CLASS_COUNT
from separatrix.messages import format_count, format_list, quote_value, suggest_choice
from separatrix.option_names import format_option

# A column with more levels is not suggested as the class column.
_MAX_SUGGESTED_LEVEL_COUNT = 10


@dataclass(frozen=True)
class ClassAssignment:
    """The analyzed classes and each row's index into them. Of two, the last is positive.

    Attributes
    ----------
    indices : array
        -1 where the class is missing or is not analyzed.
    is_missing : array
        True where the class is missing.
    is_positive_arbitrary : bool
        Whether only the order of the labels determined the positive class.
    """

    labels: tuple[Any, ...]
    indices: IntArray
    is_missing: BoolArray
    is_positive_arbitrary: bool


def find_default_target(
    columns: Collection[Column], labels: Iterable[str] = (), allow_multiclass: bool = False
) -> Column:
    """Return the only column that has all the `labels`, or else the only one with two values.

    With `allow_multiclass`, failing that, the only text column with few values.
    """
    labels = list(labels)
    candidates = [
        c for c in columns if c.has_at_most_levels(_MAX_SUGGESTED_LEVEL_COUNT if labels else 2)
    ]
    matching = [
        column
        for column in candidates
        if labels and all(find_level(column, label) is not None for label in labels)
    ]
    binary = [column for column in candidates if len(column.labels.levels) == 2]
    # A nearly empty column with two remarks is not a competing class column.
    filled = [column for column in binary if np.mean(column.labels.codes >= 0) > 0.25]
    for selection in (matching, binary, filled):
        if len(selection) == 1:
            return selection[0]
    option = format_option("target")
    if binary:
        raise InputError(
            f"Several columns have two values: {_describe_columns(binary)}. "
            f"Name the class column with {option}."
        )
    candidates = [
        column
        for column in columns
        if column.has_at_most_levels(_MAX_SUGGESTED_LEVEL_COUNT)
        and column.labels.levels
        and not _has_fractions(column.labels.levels)
    ]
    if not candidates:
        names = format_list((quote_value(column.name) for column in columns), limit=15)
        raise InputError(
            f"No column has exactly two values. Name the class column with {option}: {names}. "
            f"If the variables are in rows, give {format_option('transpose', True)}."
        )
    categorical = [
        c for c in candidates if c.type is ColumnType.CATEGORICAL and len(c.labels.levels) > 2
    ]
    if allow_multiclass:
        if len(categorical) == 1:
            return categorical[0]
        if any(len(column.labels.levels) > 2 for column in candidates):
            raise InputError(
                f"Name the class column with {option}: {_describe_columns(candidates)}."
            )
    last_text_column = min(reversed(candidates), key=lambda c: type(c.labels.levels[0]) is not str)
    raise InputError(
        f"No column has exactly two values. Candidates for {option}: "
        f"{_describe_columns(candidates)}. {_explain_class_count(last_text_column)}"
    )


def assign_classes(
    target: Column, positive: Any, classes: NamesOption, allow_multiclass: bool = False
) -> ClassAssignment:
    condition = parse_class_condition(positive) if target.type is ColumnType.NUMERIC else None
    if condition is not None:
        return _assign_by_condition(target, condition, classes)
    codes, levels = target.labels.codes, target.labels.levels
    selected = list(range(len(levels)))
    if classes is not None:
        names = NameIndex(map(str, levels)).split_names(classes)
        selected = list(dict.fromkeys(_require_class(target, name) for name in names))
        if len(selected) < 2 or (len(selected) > 2 and positive is None and not allow_multiclass):
            count = "at least two" if allow_multiclass else "two"
            raise InputError(
                f"{format_option('classes')} must be {count} different labels, "
                f"got {quote_value(classes)}."
            )
    if len(selected) > 2 and positive is None and allow_multiclass:
        return _assign_all_classes(target, selected)
    if len(selected) < 2 or (len(selected) > 2 and positive is None):
        raise InputError(_explain_class_count(target))

    positive_code: int | None
    if positive is not None:
        positive_code = _require_class(target, str(positive))
        if positive_code not in selected:
            raise InputError(
                f"{format_option('positive', positive)} is not among those in "
                f"{format_option('classes')}."
            )
    else:
        positive_code = _find_default_positive(target) if classes is None else selected[-1]
    is_arbitrary = positive_code is None
    positive_code = selected[-1] if positive_code is None else positive_code

    others = [levels[code] for code in selected if code != positive_code]
    label = levels[positive_code]
    labels = (others[0], label) if len(others) == 1 else (f"not {label}", str(label))
    index_by_code = np.full(len(levels) + 1, -1)
    index_by_code[selected] = 0
    index_by_code[positive_code] = 1
    return ClassAssignment(labels, index_by_code[codes], codes < 0, is_arbitrary)


def build_reference_target(row_numbers: IntArray) -> Column:
    """Return a class column for a table that has none, because every row is a normal case."""
    labels = TextColumn(np.full(len(row_numbers), "normal", dtype=object))
    return Column("class", labels, row_numbers, CellFormat())


def assign_reference_class(target: Column) -> ClassAssignment:
    """Assign every row to the negative class, which leaves the positive class empty."""
    codes, (label,) = target.labels.codes, target.labels.levels
    other_label = "not abnormal" if label == "abnormal" else "abnormal"
    return ClassAssignment((label, other_label), codes, codes < 0, is_positive_arbitrary=False)


def _assign_all_classes(target: Column, selected: list[int]) -> ClassAssignment:
    codes, levels = target.labels.codes, target.labels.levels
    labels = tuple(levels[code] for code in selected)
    check_class_count(labels, f"Column {quote_value(target.name)}")
    # A class of one case cannot be estimated, and is usually a typo.
    counts = np.bincount(codes[codes >= 0])
    if singletons := [code for code in selected if counts[code] == 1]:
        cases = (
            f"{quote_value(levels[code])} (row {target.row_numbers[np.argmax(codes == code)]})"
            for code in singletons
        )
        others = [str(levels[code]) for code in selected if counts[code] > 1]
        advice = f", or give {format_option('classes', others)}" if len(others) > 1 else ""
        raise InputError(
            f"Column {quote_value(target.name)} has only one case of "
            f"{format_list(cases, len(singletons))}. Correct the label{advice}."
        )
    index_by_code = np.full(len(levels) + 1, -1)
    index_by_code[selected] = np.arange(len(selected))
    return ClassAssignment(labels, index_by_code[codes], codes < 0, is_positive_arbitrary=False)


def check_class_count(labels: Sequence[Any], description: str) -> None:
    """Reject more than two labels that are measurements rather than classes, or are too many."""
    is_continuous = _has_fractions(labels)
    if not is_continuous and len(labels) <= MAX_CLASS_COUNT:
        return
    middle = labels[len(labels) // 2]
    example = middle if isinstance(middle, str) else f">={format_cell(middle)}"
    cause = (
        "some with fractions" if is_continuous else f"and the limit is {MAX_CLASS_COUNT} classes"
    )
    raise InputError(
        f"{description} has {len(labels):,} distinct values, {cause}. Define two classes, as in "
        f"{format_option('positive', example)}."
    )


def _has_fractions(labels: Iterable[Any]) -> bool:
    return any(isinstance(label, float) and label % 1 for label in labels)


def _assign_by_condition(
    target: Column, condition: ClassCondition, classes: NamesOption
) -> ClassAssignment:
    if classes is not None:
        raise InputError(f"{format_option('classes')} cannot be combined with a condition.")
    target.check_numbers(f"Correct them, or declare them with {format_option('missing')}.")
    variable = Variable(target.name, not_missing=tuple(target.not_missing))
    target.notes += check_sentinels(target.numbers[:, None], [variable], target.row_numbers)
    indices = condition.classify_values(target.numbers, target.name)
    return ClassAssignment(condition.labels, indices, indices < 0, is_positive_arbitrary=False)


def find_level(column: Column, name: str) -> int | None:
    """Return the index of the level that has this label, code or numeric value."""
    levels = column.labels.levels
    index = NameIndex(map(str, levels))
    number = parse_number(casefold_text(name), POINT)
    code = name if number is None else format_cell(number)
    for text in (name, column.value_labels.get(code, code)):
        if len(found := index.find_indices(text)) == 1:
            return found[0]
    return levels.index(number) if number in levels else None


def _find_default_positive(target: Column) -> int | None:
    """Return the conventional positive level, judged by the codes first and then by the labels."""
    code_by_label = {label: code for code, label in target.value_labels.items()}
    levels = target.labels.levels
    by_code = find_conventional_positive([code_by_label.get(level, level) for level in levels])
    return find_conventional_positive(levels) if by_code is None else by_code


def _require_class(target: Column, name: str) -> int:
    levels = target.labels.levels
    if (code := find_level(target, name)) is None:
        raise InputError(
            f"Column {quote_value(target.name)} has no class {quote_value(name)}."
            f"{suggest_choice(name, levels[:1000])} Its classes are "
            f"{format_list(map(quote_value, levels), len(levels), _MAX_SUGGESTED_LEVEL_COUNT)}."
        )
    return code


def _describe_columns(columns: list[Column]) -> str:
    descriptions = (
        f"{quote_value(column.name)} ({format_list(column.labels.levels, limit=3)})"
        for column in columns
    )
    return format_list(descriptions, len(columns), limit=8)


def _explain_class_count(target: Column) -> str:
    codes, levels = target.labels.codes, target.labels.levels
    column = f"Column {quote_value(target.name)}"
    if not levels:
        return f"{column} is empty, and two classes are needed."
    if len(levels) == 1:
        return f"{column} has only one class, {quote_value(levels[0])}, and two classes are needed."
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")

    def describe_class(code: int) -> str:
        # A class of one case is often a typo, so its row is given.
        row = f"row {target.row_numbers[np.argmax(codes == code)]}"
        size = row if counts[code] == 1 else format_count(counts[code], "row")
        return f"{quote_value(levels[code])} ({size})"

    first, second = (str(levels[code]) for code in sorted(order[:2]))
    return (
        f"{column} has {len(levels):,} classes: "
        f"{format_list(map(describe_class, order), len(order), 6)}. "
        f"This analysis takes two. Choose them with {format_option('classes', [first, second])}, "
        f"or set one against the rest with {format_option('positive', second)}."
    )
