"""Parsing of option values that need more than Typer's type conversion."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from separatrix.exceptions import InputError
from separatrix.messages import quote_value
from separatrix.option_names import get_flag

Default = TypeVar("Default")

NO_WORK_LIMIT = 2**61


def parse_work_limit(value: float | None, default: Default) -> int | Default:
    """Convert --max-work, which is read as a float so that 1e9 is accepted."""
    if value is None:
        return default
    if not value >= 1:
        raise InputError(f"--max-work must be at least 1, got {value:g}.")
    return int(min(value, NO_WORK_LIMIT))


def parse_class_values(
    parameter: str, text: str, classes: Sequence[Any], keywords: Sequence[str] = ()
) -> str | list[float]:
    """Return one of `keywords`, or a positive number for each of `classes` from "a=1,b=5" or "1,5".

    A class that is not named gets 1, or for priors an equal share of the remaining probability.
    """
    from separatrix.class_values import parse_label_values

    if text.strip().lower() in keywords:
        return text.strip().lower()
    is_priors = parameter == "priors"
    if value_by_label := parse_label_values(text, classes):
        unnamed_count = max(len(classes) - len(value_by_label), 1)
        default = (1 - sum(value_by_label.values())) / unnamed_count if is_priors else 1
        values = [value_by_label.get(label, default) for label in classes]
    else:
        try:
            values = [float(value) for value in text.split(",")]
        except ValueError:
            values = []
    if len(values) != len(classes) or not all(0 < value < math.inf for value in values):
        choices = "".join(f"{keyword}, or " for keyword in keywords)
        example = quote_value(f"{classes[-1]}={0.2 if is_priors else 3}")
        raise InputError(
            f"{get_flag(parameter)} takes {choices}a number above 0 for each class, as in "
            f"{example}; got {quote_value(text)}."
        )
    return values


def parse_priors(text: str, classes: Sequence[Any]) -> Any:
    """Return "equal", "proportional" or a list in the order of `classes`."""
    return parse_class_values("priors", text, classes, ("equal", "proportional"))


def drop_unset(**options: Any) -> dict[str, Any]:
    """Return the options that the user gave, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}
