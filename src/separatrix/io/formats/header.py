"""Detection of the header and the decimal separator in the first rows of a sheet or text file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from separatrix.exceptions import InputError
from separatrix.io.formats.options import ModelHints
from separatrix.io.formats.raw_table import Record, format_cell, is_blank_record, is_filled
from separatrix.io.formats.row_profile import RowProfile, get_key, sample_data_rows
from separatrix.io.missing_values import is_missing_number
from separatrix.io.number_parsing import (
    COMMA,
    POINT,
    are_unlike_decimals,
    detect_decimal_separator,
    parse_choice_lists,
)
from separatrix.io.text_matching import NameIndex, casefold_text
from separatrix.messages import format_rows
from separatrix.option_names import format_option

# The header must be among this many rows.
HEAD_ROW_COUNT = 200
_MAX_SUBHEADER_COUNT = 2
# Below a survey question, such a cell gives the type of the answer and not a name.
_ANSWER_TYPE = re.compile(r".*\b(response|answer)")
_UNIT = re.compile(
    r"[(\[{].*|.*[%°$€£¥].*|[^\W\d]{1,6}/\w{1,3}"
    r"|[kcmμnd]?[glms]|mmhg|years?|yrs?|months?|weeks?|days?|hours?|min|eur|usd|units?"
)


@dataclass(frozen=True)
class Layout:
    """`headers` is None for a table without a header. Data starts at row index `data_start`."""

    headers: list[str] | None
    data_start: int
    notes: tuple[str, ...] = ()

    def get_headers(self, column_count: int) -> list[str]:
        return self.headers or [f"V{number}" for number in range(1, column_count + 1)]


def find_layout(
    head: Sequence[Record],
    header_row: int | None,
    hints: ModelHints,
    is_space_delimited: bool = False,
) -> Layout:
    """Locate the header and the first case. In space-delimited text, titles have many cells."""
    filled = [index for index, record in enumerate(head) if not is_blank_record(record)]
    if not filled:
        raise InputError("The table is empty.")
    if header_row == 0:
        return Layout(None, 0)
    if header_row is not None and header_row - 1 not in filled:
        raise InputError(
            f"{format_option('header_row', header_row)} is an empty row or beyond the last row."
        )
    profile = RowProfile([head[index] for index in sample_data_rows(filled)])

    def build_layout(index: int, headers: list[str], notes: tuple[str, ...]) -> Layout:
        subheaders = _find_subheaders(head, [i for i in filled if i > index], profile)
        if hints.column_names:
            # A new case must not be lost, so here a row is skipped only on positive evidence.
            subheaders = list(
                takewhile(lambda i: _is_description_row(head[i], headers), subheaders)
            )
        notes += _format_skipped_rows(subheaders, "of units or descriptions below the header")
        return Layout(headers, max([index, *subheaders]) + 1, notes)

    if header_row is not None:
        return build_layout(header_row - 1, list(map(format_cell, head[header_row - 1])), ())

    data_start = _find_first_case(head, filled, profile)
    header_index = _detect_header(head, filled, data_start, profile, is_space_delimited)
    headers = [] if header_index is None else _merge_header_rows(head, header_index)
    if not _has_names(headers, hints.column_names):
        for index in filled:
            if _has_names(cells := list(map(format_cell, head[index])), hints.column_names):
                header_index, headers = index, cells
                break
    if header_index is None:
        assert data_start is not None
        skipped = _format_skipped_rows([i for i in filled if i < data_start], "above the table")
        note = (
            "Found no header, so the columns are V1, V2 and so on "
            f"({format_option('header_row')} names one)."
        )
        return Layout(None, data_start, (*skipped, note))
    skipped = _format_skipped_rows([i for i in filled if i < header_index], "above the header")
    return build_layout(header_index, headers, skipped)


def detect_table_separator(records: Sequence[Record]) -> str | None:
    """Return the decimal separator of the text cells. Select-all answers (1,2) are ignored."""
    possible_lists = []

    def iter_candidate_keys() -> Iterator[str]:
        for column in zip_longest(*records, fillvalue=""):
            texts = [cell for cell in column if isinstance(cell, str)]
            keys = [casefold_text(text) for text in texts if POINT in text or COMMA in text]
            if parse_choice_lists(key for key in keys if not is_missing_number(key)):
                all_keys = {casefold_text(format_cell(cell)) for cell in column}
                if answers := parse_choice_lists(k for k in all_keys if not is_missing_number(k)):
                    possible_lists.append(answers)
                    continue
            yield from keys

    separator = detect_decimal_separator(iter_candidate_keys())
    if separator is None and possible_lists and not any(map(are_unlike_decimals, possible_lists)):
        return COMMA
    return separator


def _detect_header(
    head: Sequence[Record],
    filled: list[int],
    data_start: int | None,
    profile: RowProfile,
    is_space_delimited: bool,
) -> int | None:
    """Return the index of the header's last row, or None if the table has no header."""
    preceding = [i for i in filled if data_start is None or i < data_start]
    candidates = [i for i in preceding if profile.is_header_candidate(head[i], is_space_delimited)]
    if candidates:
        prefers_last = is_space_delimited and data_start is not None
        index = _select_header(head, candidates, profile, prefers_last)
    elif data_start is None:
        index = preceding[0]
    elif profile.is_numeric_header(head[data_start], [head[i] for i in filled if i > data_start]):
        index = data_start
    else:
        return None
    if index + 1 in preceding and profile.completes_header(head[index + 1], head[index]):
        return index + 1
    return index


def _find_first_case(head: Sequence[Record], filled: list[int], profile: RowProfile) -> int | None:
    data_indices = (index for index in filled if profile.is_data(head[index]))
    first = next(data_indices, None)
    # A title such as "Results, 2024" resembles data, but a header follows it.
    if first == filled[0] and len(filled) > 2 and profile.is_all_text(head[filled[1]]):
        return next(data_indices, first)
    return first


def _select_header(
    head: Sequence[Record], candidates: list[int], profile: RowProfile, prefers_last: bool
) -> int:
    """Return the highest-ranked row; of ties, the first below any blank row, or the last."""
    ranks = {index: profile.rank_header(head[index]) for index in candidates}
    best_rank = max(ranks.values())
    best = [index for index in candidates if ranks[index] == best_rank]
    if not profile.numeric_columns:
        return best[0]
    if prefers_last:
        return best[-1]
    last_blank = max((i for i in range(best[-1]) if is_blank_record(head[i])), default=-1)
    return next(index for index in best if index > last_blank)


def _find_subheaders(head: Sequence[Record], later: list[int], profile: RowProfile) -> list[int]:
    if not any(profile.is_data(head[index]) for index in later):
        return []
    return list(takewhile(lambda i: profile.is_subheader(head[i]), later[:_MAX_SUBHEADER_COUNT]))


def _is_description_row(record: Record, headers: list[str]) -> bool:
    """Return whether the row has a unit, or a cell that repeats its column's name."""
    keys = [get_key(record, column) for column in range(len(headers))]
    # A row of only dashes and empty cells marks dimensionless columns, and is not a case.
    return set(keys) == {"", "-"} or any(
        _UNIT.fullmatch(key) or _ANSWER_TYPE.fullmatch(key) or key == casefold_text(header)
        for key, header in zip(keys, headers, strict=True)
        # One letter is as likely a label, such as M for male, as a unit.
        if not is_missing_number(key) and (len(key) > 1 or not key.isalpha())
    )


def _has_names(cells: list[str], names: Sequence[str]) -> bool:
    return all(map(NameIndex(cells).find_indices, names))


def _merge_header_rows(head: Sequence[Record], index: int) -> list[str]:
    """Return the row's names, completed from the row above where they identify no column."""
    lower = list(map(format_cell, head[index]))
    upper = list(map(format_cell, head[index - 1])) if index else []
    if len(upper) != len(lower) or sum(map(is_filled, upper)) < 2:
        return lower
    keys = list(map(casefold_text, lower))
    key_counts = Counter(keys)
    names, group_name = [], ""
    for column, (name, key) in enumerate(zip(lower, keys, strict=True)):
        # An upper cell applies up to the next filled one, as a merged cell does.
        group_name = upper[column] if is_filled(upper[column]) else group_name
        is_single_column = all(map(is_filled, upper[column : column + 2]))
        if not key:
            name = upper[column]
        elif key_counts[key] > 1 or _ANSWER_TYPE.fullmatch(key):
            name = group_name if is_single_column else f"{group_name} {name}"
        names.append(name)
    return names


def _format_skipped_rows(indices: Sequence[int], description: str) -> tuple[str, ...]:
    return (f"Skipped {format_rows(i + 1 for i in indices)} {description}.",) if indices else ()
