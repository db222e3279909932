"""How one table writes numbers and missing values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from separatrix.exceptions import InputError
from separatrix.io import missing_values
from separatrix.io.formats.raw_table import format_cell
from separatrix.io.number_parsing import (
    COMMA,
    POINT,
    detect_decimal_separator,
    is_ambiguous_number,
    parse_number,
)
from separatrix.option_names import format_option


def parse_numeric_codes(codes: Iterable[str]) -> list[float]:
    """Return the values of the casefolded codes that are numbers."""
    numbers = (parse_number(code, COMMA if COMMA in code else POINT) for code in codes)
    return [number for number in numbers if number is not None]


@dataclass(frozen=True)
class CellFormat:
    """`is_explicit` is true if the user gave the separator. `missing_codes` are casefolded."""

    decimal_separator: str | None = None
    is_explicit: bool = False
    delimiter: str | None = None
    missing_codes: frozenset[str] = frozenset()

    @cached_property
    def missing_numbers(self) -> list[float]:
        return parse_numeric_codes(self.missing_codes)

    def is_missing(self, key: str) -> bool:
        return missing_values.is_missing(key) or key in self.missing_codes

    def is_missing_number(self, key: str) -> bool:
        return missing_values.is_missing_number(key) or key in self.missing_codes

    def detect_column_separator(self, keys: Sequence[str]) -> tuple[str | None, str | None]:
        """Return a column's decimal separator, if known, and a cell whose value depends on it."""
        if self.is_explicit:
            return self.decimal_separator, None
        keys = [key for key in keys if POINT in key or COMMA in key]
        separator = detect_decimal_separator(keys) or self.decimal_separator
        if separator is None and self.delimiter == ",":
            keys = [key for key in keys if COMMA in key]
        candidates = (key for key in keys if not (separator and separator in key))
        return separator, next(filter(is_ambiguous_number, candidates), None)

    def check_ambiguous_number(
        self, keys: Sequence[str], separator: str | None, ambiguous_key: str, location: str
    ) -> str:
        """Return a note on how a cell such as 1,234 is read; raise if that would be a guess."""
        numbers = (parse_number(k, separator or POINT) for k in keys if not is_ambiguous_number(k))
        magnitudes = [abs(number) for number in numbers if number is not None]
        if separator is None:
            is_resolved = POINT in ambiguous_key and self.delimiter != ";" and not magnitudes
        else:
            # Among values under 100, 1,234 is as likely a typo for 1.234 as it is 1234.
            is_resolved = max(magnitudes, default=100) >= 100
        values = {s: format_cell(parse_number(ambiguous_key, s) or 0) for s in (POINT, COMMA)}
        if not is_resolved:
            raise InputError(
                f"{ambiguous_key!r} in {location} could be {values[POINT]} or {values[COMMA]}. "
                f"Give {format_option('decimal', 'point')} for the first, or "
                f"{format_option('decimal', 'comma')} for the second."
            )
        return (
            f"Read {ambiguous_key!r} in {location} as {values[separator or POINT]} "
            f"(see {format_option('decimal')})."
        )
