"""Formatting of numbers, durations and names in documents."""

import math
import unicodedata

from separatrix.messages import format_count

MISSING = "-"
_MAX_SUBSET_LABEL_LENGTH = 200
_BIDIRECTIONAL_CONTROLS = ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI")


def escape_control_characters(text: str) -> str:
    """Replace control characters with escape sequences, so that a terminal cannot run them."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control_character(char) else char for char in text)


def _is_control_character(char: str) -> bool:
    reorders_text = unicodedata.bidirectional(char) in _BIDIRECTIONAL_CONTROLS
    return reorders_text or unicodedata.category(char) in ("Cc", "Cs")


def format_subset_label(label: str) -> str:
    """Truncate a very long label such as `a+b+c` at a plus sign."""
    end = label.find("+", _MAX_SUBSET_LABEL_LENGTH)
    return label if end < 0 else f"{label[:end]}+..."


def format_number(value: float, digits: int = 4) -> str:
    """Format with `digits` significant digits, or with more if the integer part is longer."""
    if math.isnan(value):
        return MISSING
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def format_fixed(value: float, decimals: int = 4) -> str:
    return MISSING if math.isnan(value) else f"{value:z.{decimals}f}"


def format_frequency(value: float) -> str:
    """Format a count of cases, which is fractional if the weights are."""
    return f"{value:,.0f}" if float(value).is_integer() else format_number(value, 6)


def format_points(rate: float, decimals: int = 1) -> str:
    """Format a rate in percentage points, without the percent sign."""
    return format_fixed(100 * rate, decimals)


def format_percent(rate: float) -> str:
    """Format a rate as a percentage. Only 0 gives 0.0%, and only 1 gives 100.0%."""
    if math.isnan(rate):
        return MISSING
    if 1e-9 < rate < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= rate < 1 - 1e-9 else f"{format_points(rate)}%"


def format_p_value(value: float) -> str:
    return "<0.0001" if value < 0.0001 else format_fixed(value)


def format_p_statement(value: float) -> str:
    return "p < 0.0001" if value < 0.0001 else f"p = {format_fixed(value)}"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return format_count(max(1, round(seconds)), "second")
    if seconds < 5400:
        return format_count(round(seconds / 60), "minute")
    return f"{seconds / 3600:,.1f} hours"


def format_error_count(count: float) -> str:
    return f"{format_frequency(count)} error{'' if count == 1 else 's'}"
