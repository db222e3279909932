"""The options that name items or variables of a score card: `cuts`, `signs` and `force_in`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Any, cast

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Variable, iter_column_slices
from separatrix.exceptions import InputError
from separatrix.messages import format_list, quote_value, suggest_choice
from separatrix.option_names import format_option
from separatrix.preprocessing.items import Item, Operator, create_cut_item
from separatrix.preprocessing.items_candidates import build_candidate_items, list_level_items

_OPERATOR_PATTERN = re.compile(r">=|<=|!=|==|[<>=≥≤]")
_OPERATOR_SPELLINGS = {"=": "==", "≥": ">=", "≤": "<="}
_SIGN_SPELLINGS = {"+": 1, "1": 1, "+1": 1, "-": -1, "-1": -1, "0": 0}
# Whether an item rises or falls with its variable.
_DIRECTIONS = {"value": 1, ">=": 1, ">": 1, "<": -1, "<=": -1}


class VariableIndex:
    """Finds variables by name."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.first_columns = [columns.start for _, columns in iter_column_slices(variables)]
        self.indices = {variable.name: index for index, variable in enumerate(variables)}

    def get_index(self, name: object, option: str) -> int:
        text = str(name)
        if (index := self.indices.get(text, self.indices.get(text.strip()))) is None:
            raise InputError(
                f"{format_option(option)} names {quote_value(text.strip())}, which is not a "
                f"variable.{suggest_choice(text.strip(), self.indices)} "
                f"The variables are {format_list(map(quote_value, self.indices), limit=15)}."
            )
        return index

    def find_variables(self, columns: Sequence[int]) -> IntArray:
        """Return the index of each encoded column's variable."""
        return np.searchsorted(self.first_columns, columns, side="right") - 1


def resolve_items(
    cuts: Any, X: FloatArray, weights: FloatArray, index: VariableIndex
) -> list[Item]:
    """Return the candidate items that `cuts` specifies."""
    keyword = cuts.strip().lower() if isinstance(cuts, str) else None
    if keyword == "auto":
        return build_candidate_items(X, weights, index.variables)
    if cuts is None or keyword == "none":
        return [Item((column,)) for column in range(X.shape[1])]
    if isinstance(cuts, Mapping):
        items = [
            _create_condition(index, index.get_index(name, "cuts"), None, str(value))
            for name, values in cuts.items()
            for value in np.atleast_1d(np.asarray(values, dtype=object))
        ]
    else:
        items = [_parse_condition(text, index, "cuts") for text in _split_list(cuts, "cuts")]
    if not items:
        raise InputError(f"{format_option('cuts')} must list at least one condition.")
    return list(dict.fromkeys(items))


def resolve_signs(
    signs: Any, items: Sequence[Item], X: FloatArray, index: VariableIndex
) -> IntArray:
    """Return the required sign of each item's points, or 0.

    A key of `signs` is a numeric variable, or a condition such as `site=north`.
    """
    item_signs = np.zeros(len(items), np.int64)
    if signs is None:
        return item_signs
    if hasattr(signs, "items"):
        pairs = list(signs.items())
    else:
        pairs = [text.rpartition("=")[::2] for text in _split_list(signs, "signs")]
    for key, value in pairs:
        sign = _SIGN_SPELLINGS.get(str(value).strip().removesuffix(".0"))
        if sign is None or not str(key):
            raise InputError(
                f"{format_option('signs')} must give + or - for each variable, as in "
                f"'age=+,hdl=-'; got {quote_value(value)}."
            )
        directions = _compute_directions(str(key), items, X, index)
        item_signs[directions != 0] = sign * directions[directions != 0]
    return item_signs


def resolve_forced_variables(force_in: Any, index: VariableIndex) -> list[int]:
    if force_in is None:
        return []
    is_name = isinstance(force_in, str) and force_in in index.indices
    names = [force_in] if is_name else _split_list(force_in, "force_in")
    return [index.get_index(name, "force_in") for name in names]


def _split_list(value: Any, option: str) -> list[str]:
    if isinstance(value, str):
        return [text.strip() for text in value.split(",") if text.strip()]
    if not isinstance(value, Iterable):
        raise InputError(f"{format_option(option)} must be text or a list, got {value!r}.")
    return [str(element) for element in value]


def _compute_directions(
    key: str, items: Sequence[Item], X: FloatArray, index: VariableIndex
) -> IntArray:
    """Return +1 for each item that rises with `key`, -1 for each that falls, and otherwise 0."""
    if key.strip() not in index.indices and _OPERATOR_PATTERN.search(key):
        condition = _parse_condition(key, index, "signs")
        negation = condition.negate_condition()
        is_level = bool(index.variables[index.find_variables(condition.columns)[0]].levels)
        directions = {condition: 1, negation: -1}
        if is_level and len(condition.columns) == 1:
            directions[Item(condition.columns)] = _DIRECTIONS[condition.operator]
        if not directions.keys() & items:
            raise InputError(
                f"{format_option('signs')} names {quote_value(key)}, which is not a candidate item."
            )
        return np.array([directions.get(item, 0) for item in items])
    variable_index = index.get_index(key, "signs")
    variable, columns = index.variables[variable_index], (index.first_columns[variable_index],)
    if variable.levels:
        example = quote_value(f"{variable.name}={variable.levels[-1]}")
        raise InputError(
            f"{quote_value(variable.name)} is a category, so {format_option('signs')} must name "
            f"one of its levels, such as {example}."
        )
    return np.array(
        [_compute_direction(item, X, key) if item.columns == columns else 0 for item in items]
    )


def _compute_direction(item: Item, X: FloatArray, name: str) -> int:
    """An equality rises or falls only if its value is the column's maximum or minimum."""
    if item.operator not in ("==", "!="):
        return _DIRECTIONS[item.operator]
    values = X[:, item.columns[0]]
    if values.min() < item.cut < values.max():
        raise InputError(
            f"{format_option('signs')} gives {quote_value(name)} a direction, but its condition "
            f"on the value {item.cut:g} has none. Name that condition, as in "
            f"{quote_value(f'{name}={item.cut:g}=+')}."
        )
    return 1 if (item.cut >= values.max()) == (item.operator == "==") else -1


def _parse_condition(text: str, index: VariableIndex, option: str) -> Item:
    """Parse `age >= 65` or `site = north`. A name or a level may itself contain an operator."""
    matches = list(_OPERATOR_PATTERN.finditer(text))
    if not matches:
        raise InputError(
            f"{format_option(option)} must be auto, none, or conditions such as "
            f"'age>=65,sex=male'; got {quote_value(text)}."
        )
    match = next((m for m in matches if text[: m.start()].strip() in index.indices), matches[0])
    operator = cast(Operator, _OPERATOR_SPELLINGS.get(match[0], match[0]))
    variable_index = index.get_index(text[: match.start()], option)
    return _create_condition(index, variable_index, operator, text[match.end() :].strip(), option)


def _create_condition(
    index: VariableIndex,
    variable_index: int,
    operator: Operator | None,
    value: str,
    option: str = "cuts",
) -> Item:
    """Without an operator, the condition is `>=` a number or `=` a level."""
    variable, column = index.variables[variable_index], index.first_columns[variable_index]
    name = quote_value(variable.name)
    if variable.levels:
        is_equality = operator in (None, "==", "!=")
        if not is_equality or value not in variable.levels:
            raise InputError(
                f"{name} is a category, so {format_option(option)} needs = or != and one of "
                f"{format_list(map(quote_value, variable.levels), limit=15)}; got "
                f"{quote_value(value if is_equality else f'{operator} {value}')}."
            )
        item = list_level_items(variable, column)[variable.levels.index(value)]
        return item.negate_condition() if operator == "!=" else item
    try:
        cut = float(f"{value[:-1]}e-2" if value.endswith("%") else value)
    except ValueError:
        cut = np.nan
    if not isfinite(cut):
        raise InputError(
            f"{format_option(option)} must compare {name} with a number, got {quote_value(value)}."
        )
    if variable.is_log and (cut <= 0 or operator in ("==", "!=")):
        raise InputError(
            f"{name} enters as its logarithm, so {format_option(option)} needs an inequality with "
            "a number above 0."
        )
    return create_cut_item(variable, column, operator or ">=", cut)
