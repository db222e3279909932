"""Encoding of columns as a design matrix."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Variable
from separatrix.exceptions import InputError
from separatrix.io.classes import find_level
from separatrix.io.columns import Column, ColumnType
from separatrix.io.formats.raw_table import format_cell
from separatrix.io.text_matching import NameIndex, casefold_text
from separatrix.limits import check_table_size
from separatrix.messages import format_list, quote_value, suggest_choice
from separatrix.option_names import format_option

# Transposing this many rows at a time stays in the CPU cache. A power of two would not.
_MAX_BLOCK_ROWS = 3000
# On a wide table, this limits the memory of a block's copy.
_MAX_BLOCK_CELLS = 2_000_000


class Predictor:
    """A column used as numbers or as categories. `reference` indexes the column's levels."""

    def __init__(self, column: Column, is_categorical: bool = False) -> None:
        self.column = column
        self.is_categorical = is_categorical or column.type is ColumnType.CATEGORICAL
        self.reference: int | None = None

    @property
    def has_missing(self) -> bool:
        is_complete = not self.is_categorical and self.column.parsed.is_complete
        return not is_complete and bool(self.is_missing.any())

    @cached_property
    def is_missing(self) -> BoolArray:
        if self.is_categorical:
            return self.column.labels.codes < 0
        # An invalid cell is NaN too.
        return np.isnan(self.column.numbers) ^ self.column.parsed.is_invalid

    def validate_cells(self, advice: str, mask: BoolArray | bool = True) -> None:
        if self.is_categorical:
            return
        if self.column.type is ColumnType.DATE:
            name = quote_value(self.column.name)
            raise InputError(f"Column {name} holds dates. Convert them to numbers, such as an age.")
        self.column.check_numbers(advice, mask)

    def encode_rows(self, rows: BoolArray | slice) -> tuple[Variable, FloatArray | IntArray] | None:
        """Return the variable and its values or level codes; None for a single-level category."""
        column = self.column
        missing_codes = tuple(sorted(column.cell_format.missing_codes))
        value_labels = tuple(column.value_labels.items())
        if not self.is_categorical:
            parsed = column.parsed
            variable = Variable(
                column.name,
                missing=missing_codes,
                not_missing=tuple(sorted(column.not_missing)),
                value_labels=value_labels,
                decimal_separator=parsed.decimal_separator,
                is_percentage=parsed.is_percentage,
            )
            return variable, parsed.values[rows]
        labels = column.labels
        if self.reference is not None:
            if not (labels.codes[rows] == self.reference).any():
                raise InputError(
                    f"No analyzed row has the reference level of {quote_value(column.name)}."
                )
            labels = labels.move_to_front(self.reference)
        labels = labels.select_rows(rows)
        if len(labels.levels) < 2:
            return None
        levels = tuple(map(str, labels.levels))
        categories = map(format_cell, (column.schema and column.schema.categories) or ())
        unobserved = tuple(sorted(set(categories) - set(levels) - {""}))
        variable = Variable(
            column.name,
            levels,
            missing=missing_codes,
            unobserved_levels=unobserved,
            value_labels=value_labels,
        )
        return variable, labels.codes


def set_reference_levels(predictors: Sequence[Predictor], reference: object) -> None:
    """Apply the `reference` option: `site=north`, a list of such items, or a mapping."""
    categorical = [predictor for predictor in predictors if predictor.is_categorical]
    names = [predictor.column.name for predictor in categorical]
    index, option = NameIndex(names), format_option("reference")
    for name, level in index.split_assignments(reference):
        if name is None:
            raise InputError(f"{option} must have the form COLUMN=LEVEL, got {level!r}.")
        if len(indices := index.find_indices(name)) != 1:
            raise InputError(
                f"{option} names {quote_value(name)}, which is not a categorical predictor."
                + suggest_choice(name, names)
            )
        predictor = categorical[indices[0]]
        predictor.reference = find_level(predictor.column, level)
        if predictor.reference is None:
            levels = predictor.column.labels.levels
            raise InputError(
                f"{option} names {quote_value(level)}, but the levels of {quote_value(name)} are "
                f"{format_list(map(quote_value, levels), len(levels), 10)}."
            )


def encode_columns(
    predictors: Sequence[Predictor], mask: BoolArray
) -> tuple[FloatArray, tuple[Variable, ...]]:
    """Return the design matrix of the selected rows, with NaN where missing, and its variables."""
    rows = slice(None) if mask.all() else mask
    encoded = [result for predictor in predictors if (result := predictor.encode_rows(rows))]
    variables = tuple(variable for variable, _ in encoded)
    values = [column_values for _, column_values in encoded]
    return build_design_matrix(variables, values, int(np.count_nonzero(mask))), variables


def build_design_matrix(
    variables: Sequence[Variable], values: Sequence[FloatArray | IntArray], row_count: int
) -> FloatArray:
    """Return the matrix. A category's `values` are level codes, and -1 gives NaN indicators."""
    widths = [len(variable.levels) - 1 if variable.levels else 1 for variable in variables]
    check_table_size(row_count, sum(widths))
    X = np.empty((row_count, sum(widths)))
    block_size = min(_MAX_BLOCK_ROWS, 1 + _MAX_BLOCK_CELLS // max(1, X.shape[1]))
    for start in range(0, row_count, block_size):
        rows = slice(start, start + block_size)
        terms: list[np.ndarray] = []
        for variable, column in zip(variables, values, strict=True):
            terms.extend(
                _encode_levels(column[rows], variable) if variable.levels else [column[rows]]
            )
        X[rows] = np.array(terms).T
    return X


def _encode_levels(codes: FloatArray | IntArray, variable: Variable) -> FloatArray:
    """Return `[indicator, row]`."""
    return np.where(codes < 0, np.nan, codes == np.arange(1, len(variable.levels))[:, None])


def describe_similar_levels(predictors: Sequence[Predictor]) -> Iterator[str]:
    """Yield a note for each one-case level that differs from another only in punctuation."""
    for predictor in predictors:
        column = predictor.column
        if not predictor.is_categorical or column.schema is not None:
            continue
        codes, levels = column.labels.codes, column.labels.levels
        counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
        keys = [re.sub(r"[\W_]", "", casefold_text(str(level))) for level in levels]
        frequent = {key: code for code, key in enumerate(keys) if key and counts[code] > 1}
        for code in np.flatnonzero(counts == 1).tolist():
            if keys[code] in frequent:
                yield (
                    f"{quote_value(levels[code])} in column {quote_value(column.name)} occurs only "
                    f"in row {column.row_numbers[np.argmax(codes == code)]} and is a level of its "
                    f"own. Correct it if it means {quote_value(levels[frequent[keys[code]]])}."
                )
