"""Imputation and logarithms: learned from a dataset, and applied to new cases.

Neither step uses the class, so a study learns them once and its replicates share one `X`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset, Variable, iter_column_slices
from separatrix.exceptions import InputError
from separatrix.messages import format_count, format_list, format_rows, quote_value, suggest_choice
from separatrix.option_names import format_option


@dataclass(frozen=True)
class Preprocessor:
    """Turns encoded new cases into the matrix that a classifier scores.

    `has_names` is false for a model fitted to an array, whose variable names are generated. If a
    study chose the variables from a table of `input_count` columns, `input_indices` locates them.
    """

    variables: tuple[Variable, ...]
    has_names: bool = True
    input_indices: tuple[int, ...] = ()
    input_count: int = 0

    @cached_property
    def imputes(self) -> bool:
        return any(variable.fill_values for variable in self.variables)

    @cached_property
    def takes_logs(self) -> bool:
        return any(variable.is_log for variable in self.variables)

    @cached_property
    def has_categories(self) -> bool:
        return any(variable.levels for variable in self.variables)

    def select_variables(self, indices: Sequence[int]) -> Self:
        """Return the preprocessor of these variables, which still locates them in a full table."""
        input_indices = self.input_indices or range(len(self.variables))
        return replace(
            self,
            variables=tuple(self.variables[index] for index in indices),
            input_indices=tuple(input_indices[index] for index in indices),
            input_count=self.input_count or len(self.variables),
        )

    def find_invalid_rows(self, X: FloatArray) -> dict[int, str]:
        """Return the reason for each row of `X` that has no logarithm where one is needed."""
        if not self.takes_logs:
            return {}
        return {
            row_index: f"{variable.name} is not above 0, so it has no logarithm"
            for variable, columns in iter_column_slices(self.variables)
            if variable.is_log
            for row_index in np.flatnonzero(X[:, columns] <= 0).tolist()
        }

    def transform(self, X: FloatArray) -> FloatArray:
        """Return `X` with NaN imputed and logarithms taken; an invalid row is not finite."""
        if not (self.imputes or self.takes_logs):
            return X
        X = X.copy()
        for variable, columns in iter_column_slices(self.variables):
            values = X[:, columns]
            if variable.fill_values:
                np.copyto(values, variable.fill_values, where=np.isnan(values))
            if variable.is_log:
                with np.errstate(divide="ignore", invalid="ignore"):
                    np.log(values, out=values)
        return X


def impute_missing_values(dataset: Dataset) -> Dataset:
    """Replace NaN by each variable's median or most frequent level, and record those values.

    Complete variables get a fill value too, since new cases may lack them.
    """
    X, variables, imputed_counts = dataset.X.copy(), [], {}
    for variable, columns in iter_column_slices(dataset.variables):
        values = X[:, columns]
        is_missing = np.isnan(values[:, 0])
        is_observed = ~is_missing & (dataset.weights > 0)
        if not is_observed.any():
            raise InputError(
                f"Column {quote_value(variable.name)} has no value from which to impute."
            )
        compute_fill = _compute_mode_indicators if variable.levels else _compute_median
        fill_values = compute_fill(values[is_observed], dataset.weights[is_observed])
        values[is_missing] = fill_values
        variables.append(replace(variable, fill_values=fill_values))
        if is_missing.any():
            imputed_counts[variable.name] = int(is_missing.sum())
    notes = (*dataset.notes, *_format_imputation_notes(imputed_counts))
    return replace(dataset, X=X, variables=tuple(variables), notes=notes)


def apply_log(dataset: Dataset, names: str | Iterable[str] | None) -> Dataset:
    """Return the dataset with the variables `names`, a list or "a,b", as natural logarithms."""
    if names is None:
        return dataset
    known_names = [variable.name for variable in dataset.variables]
    if isinstance(names, str):
        names = [names] if names in known_names else filter(None, map(str.strip, names.split(",")))
    log_names = set(map(str, names))
    option = format_option("log")
    if unknown_names := sorted(log_names.difference(known_names)):
        raise InputError(
            f"{option} names {quote_value(unknown_names[0])}, which is not a variable."
            f"{suggest_choice(unknown_names[0], known_names)} "
            f"The variables are {format_list(map(quote_value, known_names), limit=15)}."
        )
    X, variables = dataset.X.copy(), list(dataset.variables)
    for index, (variable, columns) in enumerate(iter_column_slices(dataset.variables)):
        if variable.name not in log_names or variable.is_log:
            continue
        name = quote_value(variable.name)
        if variable.levels:
            raise InputError(f"{option} needs numbers, but {name} is a category.")
        if (is_invalid := X[:, columns.start] <= 0).any():
            rows = format_rows(dataset.row_ids[is_invalid].tolist())
            raise InputError(f"{option} needs values above 0, but {name} is 0 or less in {rows}.")
        X[:, columns] = np.log(X[:, columns])
        variables[index] = replace(variable, is_log=True)
    return replace(dataset, X=X, variables=tuple(variables))


def _compute_median(values: FloatArray, weights: FloatArray) -> tuple[float, ...]:
    """Return the lower median: an observed value, so that a 0/1 variable stays 0/1."""
    return (float(np.quantile(values[:, 0], 0.5, weights=weights, method="inverted_cdf")),)


def _compute_mode_indicators(indicators: FloatArray, weights: FloatArray) -> tuple[float, ...]:
    totals = weights @ indicators
    mode_index = np.argmax([weights.sum() - totals.sum(), *totals])
    return tuple(float(index == mode_index) for index in range(1, len(totals) + 1))


def _format_imputation_notes(imputed_counts: dict[str, int]) -> list[str]:
    if not imputed_counts:
        return []
    by_count = sorted(imputed_counts.items(), key=lambda item: -item[1])
    columns = format_list(f"{quote_value(name)} ({count:,})" for name, count in by_count)
    total = format_count(sum(imputed_counts.values()), "missing value")
    return [f"Imputed {total} with the median or the most frequent level: {columns}."]
