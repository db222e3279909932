"""The functions that read a file: as a frame, as `(X, y)`, or as a `Dataset`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.dataset import Dataset, iter_column_slices
from separatrix.io.atomic import PathLike
from separatrix.io.columns import Column, ColumnType
from separatrix.io.dataset_builder import DataSelection, build_table_dataset
from separatrix.io.formats.options import ReadOptions
from separatrix.io.frame_metadata import ROW_INDEX_NAME, attach_metadata
from separatrix.io.identifiers import are_integers, is_named_identifier
from separatrix.io.tables import Table, open_table
from separatrix.io.text_matching import NamesOption
from separatrix.option_names import format_option
from separatrix.preprocessing.preprocessor import impute_missing_values

if TYPE_CHECKING:
    import pandas as pd

CodesOption = str | float | Iterable[object] | Mapping[str, object] | None


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    missing: CodesOption = None,
    categorical: NamesOption = None,
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    transpose: bool = False,
) -> pd.DataFrame:
    """Read every row and column of a file, parsed as the commands parse it.

    Parameters
    ----------
    path : str or path
        A text table, a spreadsheet, or a Parquet, SPSS, Stata or SAS file; `-` for standard
        input; or the name of a bundled data set.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. By default, the first with a table.
    missing : str, list or mapping, optional
        Further missing-value codes: `999` for every column, or `"age=999"` or `{"age": 999}`
        for one.
    categorical : str or list of str, optional
        Columns to read as categories although they hold numbers.
    decimal : {"point", "comma"}, optional
        The decimal separator. By default it is detected.
    delimiter : str, optional
        One character, `"tab"` or `"space"`. By default it is detected.
    encoding : str, optional
        The text encoding, such as `"cp1250"`. By default it is detected.
    header_row : int, optional
        The number, from 1, of the row with the column names; 0 if there is none.
    transpose : bool, default False
        The file has a row for each variable and a column for each case.

    Returns
    -------
    pandas.DataFrame
        The table, with NaN for missing values. `attrs["notes"]` lists what was skipped or
        detected.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message names the row and the remedy.

    See Also
    --------
    read_dataset : Also selects the class, the predictors and the complete rows.

    Examples
    --------
    >>> table = read_table("iris")
    >>> table.shape
    (100, 5)
    >>> table.iloc[0].tolist()[-1], float(table["Petal.Width"].max())
    ('versicolor', 2.5)
    """
    import pandas as pd

    options = ReadOptions(
        sheet=sheet,
        missing=missing,
        decimal=decimal,
        delimiter=delimiter,
        encoding=encoding,
        header_row=header_row,
        transpose=transpose,
    )
    table = open_table(path, options)
    categorical_columns = set(table.get_columns(categorical))
    frame = pd.DataFrame(
        {c.name: _convert_column(table, c, c in categorical_columns) for c in table.columns}
    )
    frame.attrs["notes"] = table.collect_notes(table.columns)
    return frame


def read_dataset(
    path: PathLike,
    *,
    target: str | None = None,
    features: NamesOption = None,
    exclude: NamesOption = None,
    positive: Any = None,
    classes: NamesOption = None,
    group: str | bool | None = None,
    weights: str | bool | None = None,
    reference: str | Iterable[str] | Mapping[str, object] | None = None,
    impute: bool = False,
    not_missing: CodesOption = None,
    **read_options: Any,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a file as `(X, y)`, prepared as the commands prepare it.

    Identifiers, dates and incomplete rows are left out. The positive class, subjects and weights
    are attached to the result, and `compare`, `describe` and the other functions use them.

    Parameters
    ----------
    path : str or path
        As in `read_table`.
    target : str, optional
        The class column. By default, the only column with two values.
    features, exclude : str or list of str, optional
        The only predictors to use, or columns to leave out. An item may be a range such as
        `"Q4:Q20"` or a pattern such as `"Q1*"`.
    positive : label, optional
        The positive class. Among three or more classes, it is compared with the rest. On a
        numeric column it may be a condition, such as `">=28"`.
    classes : str or list, optional
        The classes whose rows are used. Of two, the last is positive. By default, all.
    group : str or False, optional
        The column that identifies subjects. By default, a repeated identifier; False for none.
    weights : str or False, optional
        The column of frequency weights. By default, an SPSS file's weight variable.
    reference : str or mapping, optional
        The reference levels of categories, as `"site=north"` or `{"site": "north"}`.
    impute : bool, default False
        Keep incomplete rows, with NaN in `X`, for the analysis to fill.
    not_missing : str, list or mapping, optional
        Real values that resemble missing-value codes, as `"income=9999"`.
    **read_options
        The options of `read_table`.

    Returns
    -------
    X : pandas.DataFrame
        The predictors, indexed by the file's row numbers. `attrs["notes"]` lists what was left
        out or detected.
    y : pandas.Series
        The class labels.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message names the row and the remedy.

    Examples
    --------
    >>> X, y = read_dataset("iris", features=["Petal.Length", "Petal.Width"])
    >>> X.shape, y.name
    ((100, 2), 'Species')
    >>> X.loc[2].tolist(), y.loc[2]
    ([4.7, 1.4], 'versicolor')
    """
    import pandas as pd

    selection = DataSelection(
        target=target,
        features=features,
        exclude=exclude,
        categorical=read_options.pop("categorical", None),
        reference=reference,
        positive=positive,
        classes=classes,
        group=group,
        weights=weights,
        impute=impute,
        allow_multiclass=True,
    )
    table = open_table(path, ReadOptions(not_missing=not_missing, **read_options))
    dataset = build_table_dataset(table, selection)
    index = pd.Index(dataset.row_ids, name=ROW_INDEX_NAME)
    X = pd.DataFrame(_decode_variables(dataset), index=index)
    y = pd.Series(np.array(dataset.classes)[dataset.y], index, name=dataset.target)
    attach_metadata(X, y, dataset, impute)
    return X, y


def read_file_dataset(data: PathLike, **options: Any) -> Dataset:
    """Return a file's dataset. `options` are the fields of `ReadOptions` and `DataSelection`."""
    selected = {f.name: options.pop(f.name) for f in fields(DataSelection) if f.name in options}
    selection = DataSelection(**selected)
    dataset = build_table_dataset(open_table(data, ReadOptions(**options)), selection)
    return impute_missing_values(dataset) if selection.impute else dataset


def _convert_column(table: Table, column: Column, is_categorical: bool) -> Any:
    import pandas as pd

    if column.type is ColumnType.EMPTY:
        return np.full(len(column.row_numbers), np.nan)
    if column.type is ColumnType.NUMERIC and not is_categorical:
        if not is_named_identifier(column):
            option = format_option("categorical")
            column.check_numbers(f"Correct them, or name the column in {option}.")
            numbers = column.numbers
            is_integer = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
            return numbers.astype(np.int64) if is_integer else numbers
        if not are_integers(column.numbers):
            # As numbers, the identifiers 1.1 and 1.10 would be equal.
            cells = table.read_case_ids(column)
            return np.where(np.isnan(column.numbers) & ~column.parsed.is_invalid, np.nan, cells)
    labels = column.labels
    if is_categorical or (column.schema and column.type is ColumnType.CATEGORICAL):
        return pd.Categorical.from_codes(labels.codes, labels.levels)
    levels = [*labels.levels, np.nan] if (labels.codes < 0).any() else labels.levels
    return np.array(levels, dtype=object if isinstance(levels[0], str) else None)[labels.codes]


def _decode_variables(dataset: Dataset) -> dict[str, Any]:
    """Return each variable's values, with indicators converted back to a categorical."""
    import pandas as pd

    columns = {}
    for variable, indices in iter_column_slices(dataset.variables):
        if variable.levels:
            codes = dataset.X[:, indices] @ np.arange(1, len(variable.levels))
            codes = np.nan_to_num(codes, nan=-1).astype(np.int64)
            categories = [*variable.levels, *variable.unobserved_levels]
            columns[variable.name] = pd.Categorical.from_codes(codes, categories)
        else:
            columns[variable.name] = dataset.X[:, indices.start]
    return columns
