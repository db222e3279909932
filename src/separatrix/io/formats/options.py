"""The settings that control how a file is read."""

from dataclasses import dataclass

from separatrix.exceptions import InputError
from separatrix.io.number_parsing import COMMA, POINT
from separatrix.limits import validate_integer
from separatrix.option_names import format_option

_DECIMAL_SEPARATORS = {"point": POINT, "dot": POINT, POINT: POINT, "comma": COMMA, COMMA: COMMA}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's overrides of what is otherwise detected; `read_table` documents them."""

    sheet: str | int | None = None
    missing: object = None
    not_missing: object = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    transpose: bool = False

    def __post_init__(self) -> None:
        if self.header_row is not None:
            validate_integer("header_row", self.header_row, 0)
        if self.decimal is not None and str(self.decimal).lower() not in _DECIMAL_SEPARATORS:
            raise InputError(
                f"{format_option('decimal')} must be point or comma, got {self.decimal!r}."
            )

    @property
    def decimal_separator(self) -> str | None:
        return self.decimal and _DECIMAL_SEPARATORS[self.decimal.lower()]


@dataclass(frozen=True)
class ModelHints:
    """What a fitted model knows about a file of new cases. Empty for training data.

    A cell that equals one of `levels`, such as NA for a region, is not missing.
    `decimal_separator` applies only if the file's own cells do not determine one.
    """

    column_names: tuple[str, ...] = ()
    levels: frozenset[str] = frozenset()
    decimal_separator: str | None = None
