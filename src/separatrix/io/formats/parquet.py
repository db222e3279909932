"""Parquet files."""

from importlib import import_module
from pathlib import Path

from separatrix.exceptions import InputError
from separatrix.io.formats.frames import convert_frame
from separatrix.io.formats.optional_readers import import_reader
from separatrix.io.formats.raw_table import RawTable
from separatrix.limits import check_table_size

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_parquet(path: Path) -> RawTable:
    pyarrow = import_reader("pyarrow", path)
    try:
        with import_module("pyarrow.parquet").ParquetFile(path) as file:
            check_table_size(file.metadata.num_rows, file.metadata.num_columns)
            arrow_table = file.read()
            frame = arrow_table.to_pandas()
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error

    # A named index is data, unless it repeats a column.
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame
    # Arrow restores only text categories; pandas's metadata records the numeric ones too.
    declared_columns = (arrow_table.schema.pandas_metadata or {}).get("columns", ())
    categorical = {c["name"] for c in declared_columns if c["pandas_type"] == "categorical"}
    dtypes = {name: "category" for name in frame.columns if str(name) in categorical}
    return convert_frame(frame.astype(dtypes) if dtypes else frame)
