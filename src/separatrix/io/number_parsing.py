"""Parsing of numbers with a decimal point or comma, thousands separators, currency or percent."""

import re
from collections.abc import Collection, Iterable, Sequence

POINT, COMMA = ".", ","
_CURRENCY_SIGNS = "$€£¥"
# Counting stops when one decimal separator has this many votes.
_DECISIVE_VOTE_COUNT = 25


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    integer = rf"\d+|[1-9]\d{{0,2}}(?P<group>[{thousands} '\u2019])\d{{3}}(?:(?P=group)\d{{3}})*"
    digits = rf"(?:{integer})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(
        rf"(?P<sign>[-+\u2212\u2013]?)(?:[{_CURRENCY_SIGNS}] ?)?(?P<digits>{digits})"
        rf"(?:(?P<exponent>e[-+]?\d+)| ?(?P<percent>%)| ?[{_CURRENCY_SIGNS}])?"
    )


_NUMBER_PATTERNS = {
    POINT: _compile_number_pattern(POINT, COMMA),
    COMMA: _compile_number_pattern(COMMA, POINT),
}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)")
_PLAIN_CHARACTERS = "+-0123456789eE \t"
# The option numbers, 1 to 29, of a select-all survey question.
_CHOICE_LIST = re.compile(r"(?:[1-9]|[12]\d)(?:, ?(?:[1-9]|[12]\d))*")


def parse_number(key: str, decimal_separator: str) -> float | None:
    """Return the number in a casefolded cell, or None. As in a spreadsheet, 12% is 0.12."""
    match = _NUMBER_PATTERNS[decimal_separator].fullmatch(key)
    if match is None:
        return float(key.replace("∞", "inf")) if _INFINITY.fullmatch(key) else None
    digits = match["digits"].replace(match["group"] or " ", "").replace(decimal_separator, ".")
    number = float(digits + ("e-2" if match["percent"] else match["exponent"] or ""))
    return number if match["sign"] in ("", "+") else -number


def parse_plain_numbers(texts: Sequence[str], decimal_separator: str | None) -> list[float] | None:
    """Parse cells that are all undecorated numbers, the common case; otherwise return None."""
    allowed_bytes = (_PLAIN_CHARACTERS + (decimal_separator or "")).encode()
    if "".join(texts).encode(errors="replace").translate(None, allowed_bytes):
        return None
    if decimal_separator == COMMA:
        texts = [text.replace(COMMA, POINT) for text in texts]
    try:
        return list(map(float, texts))
    except ValueError:
        return None


def is_number(key: str) -> bool:
    return bool(
        _NUMBER_PATTERNS[POINT].fullmatch(key)
        or _NUMBER_PATTERNS[COMMA].fullmatch(key)
        or _INFINITY.fullmatch(key)
    )


def is_measurement(key: str) -> bool:
    """Return whether the cell is a number or a censored value such as <0.5."""
    return is_number(key.lstrip("<>=≤≥ "))


def is_ambiguous_number(key: str) -> bool:
    """Return whether the value depends on the decimal separator, as in 1.234 and 1,234."""
    values = parse_number(key, POINT), parse_number(key, COMMA)
    return None not in values and values[0] != values[1]


def detect_decimal_separator(keys: Iterable[str]) -> str | None:
    """Return the majority separator of the cells that parse with only one; None if none do."""
    votes = {POINT: 0, COMMA: 0}
    for key in keys:
        separators = [s for s, pattern in _NUMBER_PATTERNS.items() if pattern.fullmatch(key)]
        if len(separators) == 1:
            votes[separators[0]] += 1
            if votes[separators[0]] == _DECISIVE_VOTE_COUNT:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_choice_lists(keys: Iterable[str]) -> list[list[int]] | None:
    """Parse a column of select-all answers such as `1,3`; return None if it cannot be one."""
    answers = []
    for key in keys:
        if not _CHOICE_LIST.fullmatch(key):
            return None
        answers.append([int(choice) for choice in key.split(COMMA)])
        if len(set(answers[-1])) < len(answers[-1]):
            return None
    return answers if any(len(answer) > 1 for answer in answers) else None


def are_unlike_decimals(answers: Collection[list[int]]) -> bool:
    """Return whether choice lists, judged alone, are implausible as numbers with decimal commas.

    The two parts of real answers come from one set of options, in ascending order.
    """
    if any(len(answer) > 2 for answer in answers):
        return True
    pairs = {(answer[0], answer[1]) for answer in answers if len(answer) == 2}
    last_choices = {last for _, last in pairs}
    return (
        all(first < last for first, last in pairs)
        and len(last_choices) > 1
        and 2 * len(last_choices & {answer[0] for answer in answers}) >= len(last_choices)
    )
