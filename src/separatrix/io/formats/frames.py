"""Conversion of pandas frames: the caller's own, or those from Parquet, SPSS, Stata and SAS."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from functools import cached_property
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import IntArray
from separatrix.io.formats.raw_table import (
    Cell,
    ColumnSchema,
    RawColumn,
    RawTable,
    TextColumn,
    format_cell,
)

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_ROW_COUNT = 10_000


def convert_to_cell(value: Any) -> Cell:
    """Return any value of a typed format as text or a number."""
    if isinstance(value, str | float):
        return value
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | np.integer):
        return int(value) if abs(int(value)) < 2**64 else str(value)
    if isinstance(value, Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


class _PandasTextColumn(TextColumn):
    """A text column that is backed by a pandas array and factorized by pandas."""

    @cached_property
    def _factorization(self) -> tuple[IntArray, list[Cell]]:
        import pandas as pd

        try:
            codes, uniques = self._values.factorize()
        except TypeError:  # Cells that are lists or dictionaries are unhashable.
            codes, uniques = pd.factorize(np.array(list(map(str, self._values)), dtype=object))
        cells = [cell if type(cell) is str else convert_to_cell(cell) for cell in uniques.tolist()]
        if (is_missing := codes < 0).any():
            codes[is_missing] = len(cells)
            cells.append("")
        return codes.astype(np.int64, copy=False), cells


def convert_series(series: pd.Series) -> RawColumn:
    if series.dtype.kind not in "iuf":
        return _PandasTextColumn(series.array)
    numbers = series.to_numpy()
    return numbers if numbers.dtype != object else series.to_numpy(float, na_value=np.nan)


def get_dtype_schema(dtype: Any) -> ColumnSchema | None:
    """Return the levels that a categorical dtype declares; None for other dtypes."""
    if dtype.name != "category":
        return None
    return ColumnSchema(categories=tuple(map(convert_to_cell, dtype.categories.tolist())))


def convert_frame(frame: pd.DataFrame) -> RawTable:
    """Rows are numbered from 1, as in the programs that write these formats."""
    columns = [convert_series(series) for _, series in frame.items()]

    def read_records() -> Iterator[tuple[int, list[str]]]:
        for start in range(0, len(frame), _BLOCK_ROW_COUNT):
            texts = [_format_column(column[start : start + _BLOCK_ROW_COUNT]) for column in columns]
            yield from enumerate(map(list, zip(*texts, strict=True)), start + 1)

    schemas = enumerate(map(get_dtype_schema, frame.dtypes))
    return RawTable(
        headers=[str(name) for name in frame.columns],
        columns=columns,
        row_numbers=np.arange(1, len(frame) + 1),
        read_records=read_records,
        schemas={index: schema for index, schema in schemas if schema},
    )


def _format_column(column: RawColumn) -> list[str]:
    if isinstance(column, TextColumn):
        return [format_cell(column.uniques[code]) for code in column.codes.tolist()]
    return [format_cell(number) for number in column.tolist()]
