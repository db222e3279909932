"""Encoding of new cases with a fitted model's variables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Variable
from separatrix.exceptions import InputError
from separatrix.io.array_encoding import as_matrix, get_frame_columns
from separatrix.io.columns import Column
from separatrix.io.formats.raw_table import TextColumn, factorize_column, format_cell
from separatrix.io.labels import STRAY_PUNCTUATION, parse_label
from separatrix.io.predictors import build_design_matrix
from separatrix.io.sentinels import describe_sentinels, find_sentinels, format_sentinel_option
from separatrix.io.tables import Table
from separatrix.io.text_matching import NameIndex, casefold_text, normalize_text
from separatrix.messages import format_list, quote_value, suggest_choice

# Level codes for a cell that has no level.
_MISSING, _UNSEEN = -1, -2
_MAX_REASON_COUNT = 3


@dataclass(frozen=True)
class NewCases:
    """`problems` maps the index of each row that cannot be scored to the reason.

    Those rows of `X` hold zeros. Elsewhere, NaN marks a missing value that may be imputed.
    """

    X: FloatArray
    problems: dict[int, str]
    notes: tuple[str, ...] = ()


def encode_table_cases(
    variables: Sequence[Variable], table: Table, allow_missing: bool = False
) -> NewCases:
    """Encode a file's rows. A row with a probable missing-value code, such as 999, is a problem."""
    columns = _match_columns(variables, table.columns)
    names = {column.name for column in columns}
    for name, original_name in table.original_names.items():
        if original_name in names and name not in names:
            raise InputError(
                f"The data has more than one column named {quote_value(original_name)}."
            )
    X, reasons = _encode_columns(variables, columns, allow_missing)
    notes = table.collect_notes(columns)
    declared = [
        replace(variable, not_missing=(*variable.not_missing, *column.not_missing))
        for variable, column in zip(variables, columns, strict=True)
    ]
    if sentinels := find_sentinels(X, declared):
        notes.append(
            f"{describe_sentinels(sentinels, table.row_numbers)}. If so, add "
            f"{format_sentinel_option('missing', sentinels)}; for real values, add "
            f"{format_sentinel_option('not_missing', sentinels)}."
        )
    for sentinel in sentinels:
        for index in sentinel.row_indices.tolist() if sentinel.is_probable else ():
            reasons[index].append(
                f"{sentinel.name} {format_cell(sentinel.value)} looks like a missing-value code"
            )
    return _build_cases(X, reasons, notes)


def encode_frame_cases(
    variables: Sequence[Variable], X: Any, allow_missing: bool = False
) -> NewCases:
    """Encode a frame's rows. Its columns are matched by name; an integer name, as text."""
    columns = _match_columns(variables, get_frame_columns(as_matrix(X)))
    return _build_cases(*_encode_columns(variables, columns, allow_missing), notes=[])


def _build_cases(X: FloatArray, reasons: dict[int, list[str]], notes: list[str]) -> NewCases:
    problems = {index: "; ".join(reasons[index][:_MAX_REASON_COUNT]) for index in sorted(reasons)}
    X[list(problems)] = 0
    return NewCases(X, problems, tuple(notes))


def _match_columns(variables: Sequence[Variable], columns: Sequence[Column]) -> list[Column]:
    name_index = NameIndex(column.name for column in columns)
    matches = {variable.name: name_index.find_indices(variable.name) for variable in variables}
    use_counts = Counter(index for indices in matches.values() for index in indices)
    if absent := [name for name, indices in matches.items() if not indices]:
        unused = [column.name for index, column in enumerate(columns) if index not in use_counts]
        raise InputError(
            f"The model needs {format_list(map(quote_value, absent))}, which the data does not "
            f"have.{suggest_choice(absent[0], unused)} Its columns are "
            f"{format_list((quote_value(column.name) for column in columns), limit=15)}."
        )
    for name, indices in matches.items():
        if len(indices) > 1 or use_counts[indices[0]] > 1:
            raise InputError(
                f"Cannot tell which column is {quote_value(name)}. Name it exactly, once."
            )
    return [columns[indices[0]] for indices in matches.values()]


def _encode_columns(
    variables: Sequence[Variable], columns: Sequence[Column], allow_missing: bool
) -> tuple[FloatArray, dict[int, list[str]]]:
    """Return the design matrix, with NaN for unusable cells, and each row's problems."""
    reasons: dict[int, list[str]] = defaultdict(list)
    all_values: list[FloatArray | IntArray] = []
    for variable, column in zip(variables, columns, strict=True):
        column.add_missing_codes(variable.missing)
        if variable.levels:
            codes = _encode_levels(variable, column)
            all_values.append(codes)
            is_missing, errors = codes == _MISSING, {"is an unseen category": codes == _UNSEEN}
        else:
            numbers, is_missing, errors = _encode_numbers(variable, column)
            all_values.append(numbers)
        for description, is_invalid in errors.items():
            for index in np.flatnonzero(is_invalid).tolist():
                text = quote_value(column.get_text(index))
                reasons[index].append(f"{variable.name} {text} {description}")
        for index in () if allow_missing else np.flatnonzero(is_missing).tolist():
            reasons[index].append(f"{variable.name} is missing")
    return build_design_matrix(variables, all_values, len(columns[0].raw)), reasons


def _encode_numbers(
    variable: Variable, column: Column
) -> tuple[FloatArray, BoolArray, dict[str, BoolArray]]:
    """Return the values, a mask of the missing ones, and a mask for each kind of error."""
    if variable.value_labels and isinstance(column.raw, TextColumn):
        # A labeled scale may have been exported as its labels.
        code_by_label = {casefold_text(label): code for code, label in variable.value_labels}
        cells = [code_by_label.get(casefold_text(format_cell(c)), c) for c in column.raw.uniques]
        raw = TextColumn(np.array(cells, dtype=object)[column.raw.codes])
        column = Column(column.name, raw, column.row_numbers, column.cell_format)
    parsed = column.parsed
    errors = {"is not a number": parsed.is_invalid}
    if variable.is_percentage and not parsed.is_percentage:
        errors["has no percent sign, unlike the training data"] = np.abs(parsed.values) > 1
    return parsed.values, np.isnan(parsed.values) & ~parsed.is_invalid, errors


def _encode_levels(variable: Variable, column: Column) -> IntArray:
    """Return each row's index into the variable's levels, or `_MISSING` or `_UNSEEN`."""
    row_codes, cells = factorize_column(column.raw)
    texts = [format_cell(cell) for cell in cells]
    # Parsing makes 1.0 match the level or code 1, and gives None for a missing value.
    parsed = [parse_label(cell, column.cell_format) for cell in cells]
    level_codes = dict.fromkeys(variable.unobserved_levels, 0)
    level_codes |= {level: code for code, level in enumerate(variable.levels)}
    own_labels = column.value_labels

    by_label = _match_texts(
        [own_labels.get(text, text) for text in texts], parsed, level_codes, column
    )
    label_by_code = dict(variable.value_labels)
    coded_levels = {c: level_codes[v] for c, v in label_by_code.items() if v in level_codes}
    by_code = _match_texts(texts, parsed, coded_levels or level_codes, column)
    # A label that is itself a number may be another level's code.
    if not own_labels and ((by_label != by_code) & (by_label >= 0) & (by_code >= 0)).any():
        label_count, code_count = np.count_nonzero(by_label >= 0), np.count_nonzero(by_code >= 0)
        if label_count == code_count:
            raise InputError(
                f"Cannot tell whether column {quote_value(column.name)} holds the model's codes or "
                "its value labels, which are numbers too. Use a file that has the value labels."
            )
        return (by_label if label_count > code_count else by_code)[row_codes]
    return np.where(by_label >= 0, by_label, np.maximum(by_label, by_code))[row_codes]


def _match_texts(
    texts: list[str], parsed: list[Any], level_codes: dict[str, int], column: Column
) -> IntArray:
    """Match exactly, then ignoring letter case and stray punctuation where that is unambiguous."""
    codes_by_key = defaultdict(set)
    for level, code in level_codes.items():
        codes_by_key[_get_spelling_key(level)].add(code)

    def match_text(text: str, value: Any) -> int:
        if casefold_text(text) in column.cell_format.missing_codes:
            return _MISSING
        for spelling in (text, normalize_text(text)):
            if spelling in level_codes:
                return level_codes[spelling]
        if value is None:
            return _MISSING
        for spelling in (text, str(value)):
            if len(codes := codes_by_key.get(_get_spelling_key(spelling), ())) == 1:
                return next(iter(codes))
        return _UNSEEN

    return np.array(list(map(match_text, texts, parsed)), dtype=np.int64)


def _get_spelling_key(text: str) -> str:
    key = casefold_text(text)
    stripped = key.strip(STRAY_PUNCTUATION)
    return key if not stripped or stripped[0].isdigit() else stripped
