"""DataFrames as JSON records with declared column types, written one record per line."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from separatrix.persistence.strict_json import encode_number
from separatrix.persistence.versioning import require

ColumnType = Literal["text", "integer", "number", "boolean"]
ColumnTypes = dict[str, ColumnType]
# A number may be null for NaN, or "inf" or "-inf". The key "row" holds the index.
Record = dict[str, str | bool | int | float | None]

_DTYPES = {"text": str, "integer": np.int64, "number": float, "boolean": bool}
_TYPES_BY_DTYPE_KIND: dict[str, ColumnType] = {"i": "integer", "f": "number", "b": "boolean"}
# The standard encoder writes ASCII, which `--json` needs whatever the terminal's encoding.
_encode_ascii = json.JSONEncoder(allow_nan=False).encode


def get_column_types(table: pd.DataFrame) -> ColumnTypes:
    return {
        name: _TYPES_BY_DTYPE_KIND.get(dtype.kind, "text") for name, dtype in table.dtypes.items()
    }


def iterate_records(table: pd.DataFrame) -> Iterator[Record]:
    names = ["row", *table.columns]
    for values in table.itertuples(name=None):
        yield dict(zip(names, map(encode_number, values), strict=True))


def convert_row_to_record(row: pd.Series) -> Record:
    return next(iterate_records(row.to_frame().T.infer_objects()))


def build_table(name: str, records: list[Record], column_types: ColumnTypes) -> pd.DataFrame:
    """Return the table `name`, or raise `ValueError` if a record does not fit `column_types`."""
    keys = {"row", *column_types}
    require(all(record.keys() >= keys for record in records), f"a row of {name} lacks a column")

    def build_column(column: str, column_type: ColumnType) -> pd.Series:
        values = pd.Series([record[column] for record in records], dtype=object)
        is_nullable = column_type in ("number", "text")
        require(is_nullable or values.notna().all(), f"{column} in {name} has a null")
        return values.astype(_DTYPES[column_type])

    columns = {column: build_column(column, kind) for column, kind in column_types.items()}
    return pd.DataFrame(columns).set_axis(build_column("row", "integer").to_numpy())


def stream_json(
    fields: Mapping[str, Any],
    arrays: Mapping[str, Iterable[Any]],
    encode_item: Callable[[Any], str] = _encode_ascii,
) -> Iterator[str]:
    """Yield a JSON object in chunks, so that long `arrays` are never in memory as text."""
    yield "{\n" + ",\n".join(f'"{name}": {_encode_ascii(value)}' for name, value in fields.items())
    for name, items in arrays.items():
        yield f',\n"{name}": ['
        for index, item in enumerate(items):
            yield (",\n" if index else "\n") + encode_item(item)
        yield "\n]"
    yield "\n}\n"
