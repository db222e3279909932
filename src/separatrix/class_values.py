"""Parameters that give a number for each class, by label or in the order of sorted labels."""

import re
from collections.abc import Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from separatrix.exceptions import InputError
from separatrix.messages import format_list
from separatrix.option_names import format_option

_LABEL_VALUE_PATTERN = re.compile(r"(.+?)[=:]([^,=:]+)(?:,|$)")


def sort_labels(labels: Sequence[Any]) -> list[Any]:
    """Return the labels in the order of `classes_`. Labels of mixed types sort as text."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=str)


def align_class_values(
    parameter: str, values: Any, classes: Sequence[Any], default: float | None = 1.0
) -> tuple[float, ...]:
    """Return a positive number for each of `classes`, in their order.

    `values` is a mapping or Series indexed by label, or a sequence in the order of the sorted
    labels. A class that a mapping omits gets `default`; None makes that an error.
    """
    name = format_option(parameter)
    class_list = format_list(map(repr, classes), limit=10)
    if not hasattr(values, "items"):
        sequence = np.asarray(values, dtype=object)
        if sequence.shape != (len(classes),):
            raise InputError(
                f"{name} must be {len(classes)} positive numbers, one for each class, or a mapping "
                f"from the labels {class_list}; got {values!r}."
            )
        values = dict(zip(sort_labels(classes), sequence.tolist(), strict=True))
    value_by_label: dict[Any, Any] = dict(values.items())
    for label, value in value_by_label.items():
        if label not in classes:
            raise InputError(f"{name} has the key {label!r}, but the classes are {class_list}.")
        if not (isinstance(value, Real) and 0 < float(value) < inf):
            raise InputError(
                f"{name} must have positive numbers, got {value!r} for the class {label!r}."
            )
    if default is None and (omitted := [c for c in classes if c not in value_by_label]):
        raise InputError(f"{name} has no value for {format_list(map(repr, omitted))}.")
    return tuple(float(value_by_label.get(label, default or 0)) for label in classes)


def label_class_values(values: Sequence[float], classes: Sequence[Any]) -> Any:
    """Return numbers in the order of `classes` as a parameter value: by label unless sorted."""
    is_sorted = list(classes) == sort_labels(classes)
    return list(values) if is_sorted else dict(zip(classes, values, strict=True))


def parse_label_values(text: str, classes: Sequence[Any]) -> Mapping[Any, float] | None:
    """Parse "died=5,survived=1", ignoring case if need be. Return None for any other text."""
    label_by_text = {str(label).casefold(): label for label in classes}
    label_by_text |= {str(label): label for label in classes}
    pairs = _LABEL_VALUE_PATTERN.findall(text)
    if not pairs or _LABEL_VALUE_PATTERN.sub("", text).strip():
        return None
    value_by_label = {}
    for name, number in pairs:
        key = name.strip() if name.strip() in label_by_text else name.strip().casefold()
        try:
            value_by_label[label_by_text[key]] = float(number)
        except (KeyError, ValueError):
            return None
    return value_by_label if len(value_by_label) == len(pairs) else None
