"""Formatting of counts, lists and values in messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MAX_QUOTED_LENGTH = 40


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quote_value(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}...")


def format_list(items: Iterable[object], total: int | None = None, limit: int = 5) -> str:
    """`a, b and c`, or the first few and how many more. With `total`, only those few are read."""
    if total is None:
        items = list(items)
        total = len(items)
    shown = [str(item) for item in islice(items, limit)]
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def format_rows(rows: Iterable[int]) -> str:
    rows = list(rows)
    return f"row{'' if len(rows) == 1 else 's'} {format_list(rows)}"


def suggest_choice(name: str, choices: Iterable[object]) -> str:
    """` Did you mean 'x'?`, or nothing if no choice is close."""
    choices_by_casefold = {str(choice).casefold(): choice for choice in choices}
    matches = get_close_matches(name.casefold(), choices_by_casefold, n=1)
    return f" Did you mean {quote_value(choices_by_casefold[matches[0]])}?" if matches else ""
