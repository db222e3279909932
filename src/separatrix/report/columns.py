"""The column types of a document's tables."""

from collections.abc import Callable, Iterable
from typing import Any

from separatrix.report.formatting import (
    MISSING,
    format_frequency,
    format_number,
    format_percent,
    format_subset_label,
)


class Column:
    """A title and values. A value is formatted only if its row is rendered.

    A renderer may wrap the cells of a text column, and never those of a numeric column.
    """

    is_numeric = False

    def __init__(
        self, title: str, values: Iterable[Any], formatter: Callable[[Any], str] = str
    ) -> None:
        self.title = title
        self.values = list(values)
        self.formatter = formatter

    def format_cells(self, row_limit: int) -> list[str]:
        return [self.formatter(value) for value in self.values[:row_limit]]


class TextColumn(Column):
    """Names or words."""


class SubsetColumn(Column):
    """Subset labels such as `a+b`."""

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__("Variables", labels, format_subset_label)


class NumberColumn(Column):
    is_numeric = True

    def __init__(
        self, title: str, values: Iterable[Any], formatter: Callable[[Any], str] = format_number
    ) -> None:
        super().__init__(title, values, formatter)


class CountColumn(NumberColumn):
    def __init__(self, title: str, values: Iterable[float]) -> None:
        super().__init__(title, values, format_frequency)


class PercentColumn(NumberColumn):
    def __init__(self, title: str, rates: Iterable[float]) -> None:
        super().__init__(title, rates, format_percent)


class IntervalColumn(NumberColumn):
    """Cells of the form `low to high`; `formatter` formats each limit."""

    def __init__(
        self,
        title: str,
        lows: Iterable[float],
        highs: Iterable[float],
        formatter: Callable[[float], str] = format_number,
    ) -> None:
        def format_interval(limits: tuple[float, float]) -> str:
            low, high = map(formatter, limits)
            return MISSING if low == high == MISSING else f"{low} to {high}"

        super().__init__(title, zip(lows, highs, strict=True), format_interval)
