"""Two classes from a numeric column and a condition such as `>=28`."""

import re
from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.exceptions import InputError
from separatrix.io.cell_format import parse_numeric_codes
from separatrix.io.formats.raw_table import format_cell
from separatrix.messages import quote_value
from separatrix.option_names import format_option

_CONDITION = re.compile(r"\s*(<=|>=|<|>)\s*(.+?)\s*")
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_COMPLEMENTS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class ClassCondition:
    operator: str
    limit: float

    @property
    def labels(self) -> tuple[str, str]:
        """The negative and the positive class, such as `<28` and `>=28`."""
        limit = format_cell(self.limit)
        return f"{_COMPLEMENTS[self.operator]}{limit}", f"{self.operator}{limit}"

    def classify_values(self, values: FloatArray, name: str) -> IntArray:
        """Return 1 where the condition holds, 0 where it does not, and -1 for NaN."""
        is_met = _COMPARISONS[self.operator](values, self.limit)
        is_present = ~np.isnan(values)
        if not is_met.any() or is_met[is_present].all():
            raise InputError(
                f"{format_option('positive', self.labels[1])} gives only one class, because "
                f"{quote_value(name)} ranges from {np.nanmin(values):g} to {np.nanmax(values):g}."
            )
        return np.where(is_present, is_met, -1)


def parse_class_condition(positive: object) -> ClassCondition | None:
    """Return the condition that `positive` states, or None if it is no condition."""
    if not isinstance(positive, str):
        return None
    match = _CONDITION.fullmatch(positive.replace("≤", "<=").replace("≥", ">="))
    limits = parse_numeric_codes([match[2].casefold()]) if match else []
    return ClassCondition(match[1], limits[0]) if match and limits else None
