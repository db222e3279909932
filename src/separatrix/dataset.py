"""The validated table that every analysis receives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.exceptions import InputError
from separatrix.messages import format_list

# Indices into `Dataset.variables`, in ascending order.
Subset = tuple[int, ...]
# The intercept's name in tables of terms.
INTERCEPT = "(intercept)"


# Treat it as immutable. `frozen` makes it far slower to create, which matters on wide data.
@dataclass(slots=True, unsafe_hash=True)
class Variable:
    """A numeric predictor, or a category encoded as one indicator per level after the first.

    Attributes
    ----------
    levels : tuple of str
        A category's levels, the reference level first.
    unobserved_levels : tuple of str
        Declared levels without a training case, which are scored as the reference level.
    missing, not_missing : tuple of str
        The values that the user declared to be missing-value codes, or to be real values.
    value_labels : tuple of (str, str)
        The codes and labels of an SPSS or Stata file. New cases may use either.
    decimal_separator : str, optional
        The training file's, which disambiguates numbers in new cases.
    is_percentage : bool
        Whether the training file wrote 55% for 0.55.
    fill_values : tuple of float
        What replaces a missing value in each term, before any logarithm; empty without imputation.
    is_log : bool
        Whether the variable enters as its natural logarithm.
    """

    name: str
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    unobserved_levels: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    value_labels: tuple[tuple[str, str], ...] = ()
    decimal_separator: str | None = None
    is_percentage: bool = False
    fill_values: tuple[float, ...] = ()
    is_log: bool = False

    @property
    def terms(self) -> tuple[str, ...]:
        if self.levels:
            return tuple(f"{self.name}={level}" for level in self.levels[1:])
        return (f"log({self.name})" if self.is_log else self.name,)


@lru_cache(maxsize=4)
def get_anonymous_variables(column_count: int) -> tuple[Variable, ...]:
    """Return an array's variables, `x0` and so on. On wide data, creating them outlasts a fit."""
    return tuple(Variable(f"x{index}") for index in range(column_count))


def get_term_names(variables: Sequence[Variable]) -> tuple[str, ...]:
    """Return the name of each encoded column."""
    names: list[str] = []
    for variable in variables:
        # Skipping `terms` for a plain variable saves milliseconds on wide data.
        if variable.levels or variable.is_log:
            names += variable.terms
        else:
            names.append(variable.name)
    return tuple(names)


def iter_column_slices(variables: Sequence[Variable]) -> Iterator[tuple[Variable, slice]]:
    """Yield each variable with the slice of its encoded columns."""
    start = 0
    for variable in variables:
        stop = start + (len(variable.levels) - 1 if variable.levels else 1)
        yield variable, slice(start, stop)
        start = stop


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Encoded predictors and class indices, with the names that reports need.

    Attributes
    ----------
    X : array of shape (row_count, column_count)
        Finite, C-contiguous float64, after imputation and logarithms.
    y : array of shape (row_count,)
        Each case's index into `classes`.
    classes : tuple
        The labels. Of two classes the positive one is last, so that a positive score always
        means the positive class; only the estimators sort them.
    row_ids : array of shape (row_count,)
        Each case's row number in the user's file, or its index in the user's array.
    case_ids : array of str, of shape (row_count,), optional
        Each case's name, from the column that the user chose with `--id`.
    sample_weight : array of shape (row_count,), optional
        Frequency weights.
    groups : array of shape (row_count,), optional
        Each case's subject index, from 0.
    notes : tuple of str
        What the reader excluded or detected.
    dropped_row_count : int
        The rows that the reader dropped for missing predictor values.
    excluded_row_counts : tuple of (str, int)
        Each other reason for which the reader excluded rows, and its count, in the order applied.
    missing_counts : tuple of (str, int)
        Each incomplete column and its count of missing values, the largest first.
    """

    X: FloatArray
    y: IntArray
    classes: tuple[Any, ...]
    variables: tuple[Variable, ...]
    row_ids: IntArray
    case_ids: np.ndarray | None = None
    sample_weight: FloatArray | None = None
    groups: IntArray | None = None
    target: str = "class"
    source: str = ""
    notes: tuple[str, ...] = ()
    dropped_row_count: int = 0
    excluded_row_counts: tuple[tuple[str, int], ...] = ()
    missing_counts: tuple[tuple[str, int], ...] = ()

    @property
    def row_count(self) -> int:
        return len(self.y)

    @property
    def positive_index(self) -> int | None:
        """The index of the positive class in `classes`; None with more than two classes."""
        return 1 if len(self.classes) == 2 else None

    @cached_property
    def signs(self) -> FloatArray:
        """+1 for the positive class and -1 for the negative class."""
        assert self.positive_index is not None, "signs are defined for two classes only"
        return 2.0 * self.y - 1

    @cached_property
    def weights(self) -> FloatArray:
        """`sample_weight`, or 1 for every case."""
        return np.ones(self.row_count) if self.sample_weight is None else self.sample_weight

    @cached_property
    def class_totals(self) -> FloatArray:
        """The weight of each class."""
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return get_term_names(self.variables)

    @cached_property
    def label_names(self) -> tuple[str, ...]:
        """Variable names in subset labels. If a column `a` exists, the column `a+b` is `(a+b)`."""
        names = {variable.name for variable in self.variables}

        def is_ambiguous(name: str) -> bool:
            return any(
                name[:i] in names for i, character in enumerate(name[:-1]) if character == "+"
            )

        return tuple(f"({v.name})" if is_ambiguous(v.name) else v.name for v in self.variables)

    @cached_property
    def _column_offsets(self) -> list[int]:
        return np.cumsum([0, *(len(variable.terms) for variable in self.variables)]).tolist()

    def get_column_indices(self, subset: Subset) -> IntArray:
        """Return the columns of `X` that encode the variables in `subset`."""
        offsets = self._column_offsets
        columns = [column for v in subset for column in range(offsets[v], offsets[v + 1])]
        return np.array(columns, dtype=np.int64)

    def format_subset(self, subset: Subset) -> str:
        return "+".join(self.label_names[v] for v in subset)

    def select_variables(self, subset: Subset) -> Self:
        """Return the same cases with only the variables in `subset`."""
        X = self.X.take(self.get_column_indices(subset), axis=1)
        return replace(self, X=X, variables=tuple(self.variables[v] for v in subset))

    def set_positive_class(self, positive: Any) -> Self:
        """Return the dataset with the label `positive` as its positive class; None keeps it."""
        if positive is None:
            return self
        if self.positive_index is None or positive not in self.classes:
            raise InputError(
                f"positive must be one of two classes, got {positive!r}; the classes are "
                f"{format_list(map(repr, self.classes))}."
            )
        if positive == self.classes[self.positive_index]:
            return self
        return replace(self, y=1 - self.y, classes=self.classes[::-1])
