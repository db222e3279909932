"""The input fields of an exported model, with the texts that each one accepts."""

from collections import defaultdict
from dataclasses import dataclass

from separatrix.dataset import Variable
from separatrix.io.cell_format import parse_numeric_codes
from separatrix.io.missing_values import MISSING_TOKENS, NUMERIC_MISSING_TOKENS
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms_text import format_exact

_USUAL_MISSING_CODES = (-9999.0, -999.0, -99.0, -9.0, 99.0, 999.0, 9999.0, 99999.0)


@dataclass(frozen=True)
class Field:
    """One variable as a user enters it. A category's value is the index of its level.

    Attributes
    ----------
    choices : tuple of str
        A category's levels; empty for a number.
    exact_values, lowercase_values : dict
        The value of each accepted text: as spelled, and failing that, in lower case.
    missing_texts : tuple of str
        The lower-case texts that otherwise mean a missing value.
    suspect_numbers : tuple of float
        Usual missing-value codes that were not declared but cannot be real values either.
    fill_value : float, optional
        What replaces a missing value, if the model imputes.
    limits : (float, float), optional
        The range of the training data.
    """

    name: str
    choices: tuple[str, ...]
    exact_values: dict[str, float]
    lowercase_values: dict[str, float]
    missing_texts: tuple[str, ...]
    missing_numbers: tuple[float, ...]
    suspect_numbers: tuple[float, ...]
    fill_value: float | None
    limits: tuple[float, float] | None
    is_log: bool
    is_percentage: bool

    def format_value(self, value: float) -> str:
        if self.choices:
            return self.choices[int(value)]
        return f"{100 * value:g}%" if self.is_percentage else format_exact(value)

    def describe_input(self) -> str:
        """Return the hint beside the field: its range, and what an empty field means."""
        hints = []
        if self.limits:
            hints.append("Training range: {} to {}.".format(*map(self.format_value, self.limits)))
        if self.fill_value is not None:
            hints.append(f"If empty: {self.format_value(self.fill_value)}.")
        return " ".join(hints)


def build_field(variable: Variable, model: FittedModel) -> Field:
    exact_values = _map_levels(variable) if variable.levels else _map_scale_labels(variable)
    values_by_lowercase = defaultdict(set)
    for text, value in exact_values.items():
        values_by_lowercase[text.lower()].add(value)
    # Among numbers "none" may mean zero, so it is reported rather than imputed.
    tokens = MISSING_TOKENS if variable.levels else NUMERIC_MISSING_TOKENS - {"none"}
    missing_texts = {text.lower() for text in (*tokens, *variable.missing)}
    return Field(
        name=variable.name,
        choices=(*variable.levels, *variable.unobserved_levels),
        exact_values=exact_values,
        lowercase_values={
            text: values.pop()
            for text, values in values_by_lowercase.items()
            if len(values) == 1 and text not in missing_texts
        },
        missing_texts=tuple(sorted(missing_texts - {""})),
        missing_numbers=tuple(parse_numeric_codes(variable.missing)),
        suspect_numbers=_list_suspect_numbers(variable, model),
        fill_value=_get_fill_value(variable),
        limits=model.feature_ranges.get(variable.name),
        is_log=variable.is_log,
        is_percentage=variable.is_percentage,
    )


def _map_levels(variable: Variable) -> dict[str, float]:
    """A label takes precedence over an equal code, because the list of choices shows labels."""
    values = dict.fromkeys(variable.unobserved_levels, 0.0)
    values |= {level: float(index) for index, level in enumerate(variable.levels)}
    coded = {code: values[label] for code, label in variable.value_labels if label in values}
    return coded | values


def _map_scale_labels(variable: Variable) -> dict[str, float]:
    return {
        label: number
        for code, label in variable.value_labels
        if code not in variable.missing
        for number in parse_numeric_codes([code])
    }


def _list_suspect_numbers(variable: Variable, model: FittedModel) -> tuple[float, ...]:
    """`predict` compares a code with the file's other values; here only the range is known."""
    if variable.name not in model.feature_ranges:
        return ()
    low, high = model.feature_ranges[variable.name]
    margin = 3 * (high - low)
    declared = parse_numeric_codes([*variable.missing, *variable.not_missing])
    return tuple(
        code
        for code in _USUAL_MISSING_CODES
        if code not in declared and (code < 0 <= low or not low - margin <= code <= high + margin)
    )


def _get_fill_value(variable: Variable) -> float | None:
    if not variable.fill_values:
        return None
    if not variable.levels:
        return variable.fill_values[0]
    return float(sum(index * value for index, value in enumerate(variable.fill_values, 1)))
