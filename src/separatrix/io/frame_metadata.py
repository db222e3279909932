"""What `read_dataset` attaches to `X` and `y`, so that analyses use what the file declared.

The metadata is in `attrs`, which pandas keeps when rows or columns are selected. It holds only
JSON types, because pandas writes `attrs` into Parquet files.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from separatrix.dataset import Dataset, Variable
from separatrix.exceptions import InputError

ROW_INDEX_NAME = "row"
_KEY = "separatrix"


class _SharedDict(dict[str, Any]):
    """A dictionary that is shared, because pandas deep-copies `attrs` in every operation."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def attach_metadata(X: Any, y: Any, dataset: Dataset, impute: bool) -> None:
    def to_list(values: np.ndarray | None) -> list[float] | None:
        return None if values is None else values.tolist()

    has_row_values = dataset.groups is not None or dataset.sample_weight is not None
    X.attrs["notes"] = list(dataset.notes)
    X.attrs[_KEY] = y.attrs[_KEY] = _SharedDict(
        positive=None if dataset.positive_index is None else dataset.classes[-1],
        impute=impute,
        row_count=dataset.row_count,
        row_numbers=to_list(dataset.row_ids) if has_row_values else None,
        groups=to_list(dataset.groups),
        sample_weight=to_list(dataset.sample_weight),
        dropped_row_count=dataset.dropped_row_count,
        excluded_row_counts=dataset.excluded_row_counts,
        missing_counts=dataset.missing_counts,
        variables={variable.name: _get_declarations(variable) for variable in dataset.variables},
    )


def attach_positive_class(y: Any, positive: Any) -> None:
    y.attrs[_KEY] = _SharedDict(positive=positive)


def get_metadata(*tables: Any) -> dict[str, Any]:
    """Return the metadata of the first argument that has any."""
    attributes = (getattr(table, "attrs", {}) for table in tables)
    return next((attrs[_KEY] for attrs in attributes if _KEY in attrs), {})


def get_positive_class(y: Any) -> Any:
    """Return the attached positive class, or None. It may be absent from a recoded `y`."""
    return get_metadata(y).get("positive")


def get_row_values(X: Any, y: Any, parameter: str) -> np.ndarray | None:
    """Return the attached `groups` or `sample_weight`, aligned by the file's row numbers."""
    carriers = [table for table in (X, y) if get_metadata(table).get(parameter) is not None]
    for table in carriers:
        metadata = get_metadata(table)
        if table.index.name == ROW_INDEX_NAME and table.index.isin(metadata["row_numbers"]).all():
            indices = np.searchsorted(metadata["row_numbers"], table.index.to_numpy())
            return np.array(metadata[parameter])[indices]
    if carriers:
        raise InputError(
            f"The data came from read_dataset with {parameter}, but its index no longer holds "
            f"the file's row numbers. Keep the index, or pass {parameter} (False for none)."
        )
    return None


def restore_declarations(X: Any, variables: Sequence[Variable]) -> tuple[Variable, ...]:
    """Return the variables with the file's missing-value codes, value labels and number format."""
    declarations = get_metadata(X).get("variables")
    if not declarations:
        return tuple(variables)
    return tuple(replace(v, **_convert_lists(declarations.get(v.name, {}))) for v in variables)


def _get_declarations(variable: Variable) -> dict[str, Any]:
    names = ("missing", "not_missing", "value_labels", "decimal_separator", "is_percentage")
    return {name: value for name in names if (value := getattr(variable, name))}


def _convert_lists(value: Any) -> Any:
    """Restore the tuples that a round trip through JSON turned into lists."""
    if isinstance(value, dict):
        return {key: _convert_lists(item) for key, item in value.items()}
    return tuple(map(_convert_lists, value)) if isinstance(value, list) else value
