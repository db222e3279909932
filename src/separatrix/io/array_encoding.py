"""Validation and encoding of the arrays and frames that Python callers pass."""

from collections import Counter
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Variable, get_anonymous_variables
from separatrix.exceptions import InputError
from separatrix.io import frame_metadata
from separatrix.io.cell_format import CellFormat
from separatrix.io.columns import Column
from separatrix.io.formats.frames import convert_series, get_dtype_schema
from separatrix.io.predictors import Predictor, encode_columns, set_reference_levels
from separatrix.limits import check_table_size
from separatrix.messages import format_count, format_list, format_rows, quote_value

# A block of this size is still in the CPU cache when its copy is tested.
_BLOCK_CELLS, _MIN_BLOCK_ROWS = 30_000, 32


def as_matrix(X: Any) -> Any:
    """Return `X` as a pandas frame if it has column names or text, else as a numeric array."""
    if hasattr(X, "toarray"):
        check_table_size(*X.shape)
        X = X.toarray()
    if hasattr(X, "to_frame"):
        X = X.to_frame()
    if hasattr(X, "get_columns"):
        X = _convert_polars_frame(X)
    elif not hasattr(X, "iloc"):
        X = _convert_sequence(X)
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    check_table_size(*X.shape)
    return X


def get_frame_columns(frame: Any) -> list[Column]:
    rows, cell_format = np.arange(len(frame)), CellFormat(delimiter=",")
    return [
        Column(str(name), convert_series(series), rows, cell_format, get_dtype_schema(series.dtype))
        for name, series in frame.items()
    ]


def encode_predictors(
    X: Any, reference: object = None, allow_missing: bool = False
) -> tuple[FloatArray, tuple[Variable, ...]]:
    """Return the design matrix of `as_matrix`'s result, and its variables."""
    if isinstance(X, np.ndarray):
        return _encode_numeric_table(
            X, get_anonymous_variables(X.shape[1]), reference, allow_missing
        )
    names = [str(name) for name in X.columns]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"X has more than one column named {format_list(map(quote_value, repeated))}."
        )
    dtype_kinds = {dtype.kind for dtype in X.dtypes.tolist()}
    if "c" in dtype_kinds:
        raise InputError("X has complex numbers, and only real ones can be used.")
    if dtype_kinds - set("biuf"):
        matrix, variables = _encode_mixed_frame(X, reference, allow_missing)
    else:
        values, variables = X.to_numpy(float, na_value=np.nan), tuple(map(Variable, names))
        matrix, variables = _encode_numeric_table(values, variables, reference, allow_missing)
    return matrix, frame_metadata.restore_declarations(X, variables)


def encode_labels(values: Any, name: str, row_count: int) -> tuple[list[Any], IntArray]:
    """Return the sorted distinct values and each row's index into them."""
    if not (hasattr(values, "factorize") and values.ndim == 1):
        values = np.asarray(values, dtype=None if hasattr(values, "shape") else object)
        values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (row_count,):
        size = format_count(len(values), "value") if values.ndim == 1 else f"shape {values.shape}"
        raise InputError(
            f"X has {format_count(row_count, 'row')}, but {name} has {size}; it needs one per row."
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        if values.dtype.kind == "f":
            _reject_missing(np.isnan(values), name)
        labels, codes = _factorize_numbers(values)
    else:
        import pandas as pd

        codes, uniques = pd.factorize(values)
        _reject_missing(codes < 0, name)
        labels = [v.item() if isinstance(v, np.generic) else v for v in uniques.tolist()]
    if np.inf in labels or -np.inf in labels:
        raise InputError(f"{name} has infinity among its labels.")
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        raise InputError(
            f"{name} mixes types of label: {format_list(map(repr, labels))}."
        ) from None
    if order == sorted(order):
        return labels, codes
    return [labels[index] for index in order], np.argsort(order)[codes]


def validate_sample_weight(sample_weight: Any, row_count: int) -> FloatArray | None:
    """Return the weights as a new array. None and False mean no weights."""
    if sample_weight is None or sample_weight is False:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=np.float64).copy()
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise InputError(
            f"X has {format_count(row_count, 'row')}, but sample_weight has shape {weights.shape}."
        )
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        rows = format_rows(np.flatnonzero(~is_valid).tolist())
        raise InputError(f"sample_weight is negative, NaN or infinite in {rows} (counting from 0).")
    if not weights.any():
        raise InputError("Every sample weight is zero, which leaves no case to fit.")
    return weights


def _convert_polars_frame(frame: Any) -> Any:
    import pandas as pd

    if frame.width and all(dtype.is_float() or dtype.is_integer() for dtype in frame.dtypes):
        return pd.DataFrame(frame.to_numpy(order="c"), columns=frame.columns, copy=False)
    columns = {}
    for series in frame.get_columns():
        dtype = "category" if str(series.dtype).startswith("Categorical") else None
        if str(series.dtype).startswith("Enum"):
            dtype = pd.CategoricalDtype(series.dtype.categories.to_list())
        columns[series.name] = pd.Series(series.to_numpy(), dtype=dtype)
    return pd.DataFrame(columns, copy=False)


def _convert_sequence(X: Any) -> Any:
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("X must be a table, but its rows differ in length.") from None
    if isinstance(X, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(X), np.nan, array)
    if array.ndim not in (1, 2):
        raise InputError(f"X must be a table of rows and columns, not {array.ndim}-dimensional.")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "biuf":
        return array
    import pandas as pd

    return pd.DataFrame(array).add_prefix("x").infer_objects()


def _encode_numeric_table(
    values: np.ndarray, variables: tuple[Variable, ...], reference: object, allow_missing: bool
) -> tuple[FloatArray, tuple[Variable, ...]]:
    if reference is not None:
        set_reference_levels([], reference)
    # The copy keeps a result from changing if the caller later edits the array.
    matrix, is_finite = np.empty(values.shape), True
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // values.shape[1])
    for start in range(0, len(values), block_size):
        block = matrix[start : start + block_size]
        block[...] = values[start : start + block_size]
        is_finite &= bool(np.isfinite(block).all())
    if is_finite:
        return matrix, variables
    is_valid = ~np.isinf(matrix) if allow_missing else np.isfinite(matrix)
    if is_valid.all():
        return matrix, variables
    column = int(np.argmin(is_valid.all(axis=0)))
    description = f"Column {quote_value(variables[column].name)}"
    if not allow_missing:
        _reject_missing(np.isnan(matrix[:, column]), description, can_impute=True)
    rows = format_rows(np.flatnonzero(np.isinf(matrix[:, column])).tolist())
    raise InputError(f"{description} has infinity in {rows} (counting from 0).")


def _encode_mixed_frame(
    frame: Any, reference: object, allow_missing: bool
) -> tuple[FloatArray, tuple[Variable, ...]]:
    predictors = [Predictor(column) for column in get_frame_columns(frame)]
    for predictor, dtype in zip(predictors, frame.dtypes, strict=True):
        predictor.is_categorical &= dtype.kind != "b"
        predictor.validate_cells("Correct them, or give the column the category dtype.")
        description = f"Column {quote_value(predictor.column.name)}"
        if not allow_missing:
            _reject_missing(predictor.is_missing, description, can_impute=True)
        if predictor.is_categorical and len(predictor.column.labels.levels) == len(frame) > 3:
            raise InputError(
                f"{description} has different text in every row, like an ID. Drop it from X."
            )
    set_reference_levels(predictors, reference)
    matrix, variables = encode_columns(predictors, np.full(len(frame), True))
    if not variables:
        raise InputError("Every column of X has the same text in all rows.")
    return matrix, variables


def _factorize_numbers(values: np.ndarray) -> tuple[list[Any], IntArray]:
    """Return the sorted distinct values and each one's index. Two values need no sorting."""
    minimum, maximum = values.min(), values.max()
    is_above = values != minimum
    if minimum < maximum and np.count_nonzero(is_above) == np.count_nonzero(values == maximum):
        return [minimum.item(), maximum.item()], is_above.astype(np.int64)
    uniques = np.unique(values)
    return uniques.tolist(), np.searchsorted(uniques, values)


def _reject_missing(is_missing: BoolArray, description: str, can_impute: bool = False) -> None:
    if is_missing.any():
        rows = format_rows(np.flatnonzero(is_missing).tolist())
        raise InputError(
            f"{description} has NaN or a missing value in {rows} (counting from 0). "
            f"Drop those rows{', or pass impute=True' if can_impute else ''}."
        )
