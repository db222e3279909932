"""The items of a score card: what they are, their values on given cases, and their text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, inf, log, nextafter
from operator import eq, ge, gt, le, lt, ne
from typing import Literal, Self

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Variable, iter_column_slices
from separatrix.preprocessing.terms_text import format_exact

Operator = Literal[">=", "<", ">", "<=", "==", "!=", "value"]

_LOG_MARGIN = 1e-12
# The significant digits of a value that survive its logarithm and `_LOG_MARGIN`.
_DECODED_DIGITS = 11
_COMPARISONS = {">=": ge, "<": lt, ">": gt, "<=": le, "==": eq, "!=": ne}
_NEGATIONS: dict[Operator, Operator] = {
    ">=": "<",
    "<": ">=",
    ">": "<=",
    "<=": ">",
    "==": "!=",
    "!=": "==",
}


@dataclass(frozen=True)
class Item:
    """A function of x, the sum of the encoded `columns`, which belong to one variable.

    It is 1 where `x <operator> cut` holds and 0 elsewhere; with the operator "value" it is x.
    Only a category's reference level has several columns: all its indicators, whose sum is 0.
    """

    columns: tuple[int, ...]
    operator: Operator = "value"
    cut: float = 0.0

    @property
    def is_condition(self) -> bool:
        return self.operator != "value"

    def holds_at(self, x: float) -> bool:
        return _COMPARISONS[self.operator](x, self.cut)

    def negate_condition(self) -> Self:
        return replace(self, operator=_NEGATIONS[self.operator])

    def renumber_columns(self, new_columns: Mapping[int, int]) -> Self:
        return replace(self, columns=tuple(new_columns[column] for column in self.columns))


def create_cut_item(variable: Variable, column: int, operator: Operator, cut: float) -> Item:
    """Return the condition `x <operator> cut`, with `cut` in the user's units."""
    if variable.is_log:
        # The margin keeps a value that equals `cut` on its side, however its logarithm is rounded.
        cut = log(cut) + (_LOG_MARGIN if operator in (">", "<=") else -_LOG_MARGIN)
    return Item((column,), operator, cut)


def decode_values(values: FloatArray, variable: Variable) -> FloatArray:
    """Return encoded values of a numeric variable in the user's units."""
    if not variable.is_log:
        return values
    scales = 10.0 ** (_DECODED_DIGITS - 1 - np.floor(values / log(10)).clip(-290))
    return np.round(np.exp(values) * scales) / scales


def evaluate_items(items: Sequence[Item], X: FloatArray, dtype: type = np.float64) -> np.ndarray:
    """Return `values[item, case]`."""
    values: np.ndarray = np.empty((len(items), len(X)), dtype)
    columns: tuple[int, ...] = ()
    for item, row in zip(items, values, strict=True):
        if item.columns != columns:
            columns = item.columns
            x = X.take(columns, axis=1).sum(axis=1) if len(columns) > 1 else X[:, columns[0]].copy()
        row[:] = _COMPARISONS[item.operator](x, item.cut) if item.is_condition else x
    return values


def list_possible_totals(
    items: Sequence[Item], points: FloatArray, variables: Sequence[Variable]
) -> IntArray:
    """Return the totals that conditions can give. Those on one variable depend on each other."""
    categories = [columns for v, columns in iter_column_slices(variables) if v.levels]
    groups: dict[tuple[int, ...], list[tuple[Item, int]]] = {}
    for item, item_points in zip(items, points.tolist(), strict=True):
        category = next((c for c in categories if c.start <= item.columns[0] < c.stop), None)
        columns = tuple(range(category.start, category.stop)) if category else item.columns
        groups.setdefault(columns, []).append((item, int(item_points)))
    totals = {0}
    for columns, group in groups.items():
        if len(columns) > 1:
            # Each level is the column of its indicator, and the reference level has none.
            cases: list[list[float]] = [
                [column in item.columns for item, _ in group] for column in (*columns, None)
            ]
        else:
            values = [
                nextafter(item.cut, end) for item, _ in group for end in (-inf, item.cut, inf)
            ]
            cases = [[value] * len(group) for value in values]
        subtotals = {
            sum(p for x, (item, p) in zip(case, group, strict=True) if item.holds_at(x))
            for case in cases
        }
        totals = {total + subtotal for total in totals for subtotal in subtotals}
    return np.array(sorted(totals))


def format_item(item: Item, variables: Sequence[Variable]) -> tuple[str, str]:
    """Return the variable's name and the condition, such as `age >= 60` or `site != north`.

    The condition of a "value" item is the column's name.
    """
    columns = [(variable, index) for variable in variables for index in range(len(variable.terms))]
    variable, term_index = columns[item.columns[0]]
    if not item.is_condition:
        return variable.name, variable.terms[term_index]
    if not variable.levels:
        operator = "=" if item.operator == "==" else item.operator
        return variable.name, f"{variable.name} {operator} {_format_cut(item.cut, variable)}"
    holds_at_zero = item.holds_at(0.0)
    if len(variable.levels) == 2:
        return variable.name, f"{variable.name} = {variable.levels[not holds_at_zero]}"
    # The sum of all the indicators is 0 at the reference level, and 1 at every other level.
    is_reference = len(item.columns) > 1
    operator = "=" if holds_at_zero == is_reference else "!="
    level = variable.levels[0 if is_reference else term_index + 1]
    return variable.name, f"{variable.name} {operator} {level}"


def _format_cut(cut: float, variable: Variable) -> str:
    if variable.is_log:
        cut = float(f"{exp(cut):.{_DECODED_DIGITS}g}")
    if variable.is_percentage:
        return f"{format_exact(float(f'{100 * cut:.15g}'))}%"
    return format_exact(cut)
