"""The measures within each subgroup of the cases."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separatrix.arrays import BoolArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.messages import quote_value
from separatrix.option_names import format_option

MAX_SUBGROUPS = 100
MISSING_SUBGROUP = "(missing)"


class Subgroups(NamedTuple):
    """`codes` index `labels`, and are -1 where the variable `name` is missing."""

    name: str
    labels: Sequence[Any]
    codes: IntArray


def encode_subgroups(by: Any, X: Any, row_count: int) -> Subgroups:
    if isinstance(by, str):
        if by not in getattr(X, "columns", ()):
            raise InputError(f"by must be a column of X or one value per case, got {by!r}.")
        by = X[by]
    if np.shape(by) != (row_count,):
        raise InputError(f"by must have {row_count:,} values, got the shape {np.shape(by)}.")
    codes, labels = pd.factorize(pd.Series(by), sort=True)
    return Subgroups(str(getattr(by, "name", None) or "subgroup"), labels.tolist(), codes)


def build_subgroup_table(
    subgroups: Subgroups, dataset: Dataset, measure_subgroup: Callable[[BoolArray], pd.DataFrame]
) -> pd.DataFrame:
    """`measure_subgroup` takes a mask over the rows of `dataset` that have a positive weight."""
    labels = [*subgroups.labels, MISSING_SUBGROUP]
    rows = dataset.weights > 0
    codes = subgroups.codes[rows] % len(labels)
    sizes = np.bincount(codes, dataset.weights[rows])
    if (subgroup_count := np.count_nonzero(sizes)) > MAX_SUBGROUPS:
        raise InputError(
            f"{format_option('by')} gives {subgroup_count:,} subgroups and the limit is "
            f"{MAX_SUBGROUPS}. Group the values of {quote_value(subgroups.name)} into ranges."
        )
    tables = {
        labels[code]: measure_subgroup(codes == code).assign(n=sizes[code])
        for code in np.flatnonzero(sizes)
    }
    return pd.concat(tables, names=["subgroup"])
