"""The frozen schema of version 1 model files. It must never change."""

from typing import Any

from msgspec import Struct

Label = str | bool | int | float


class VariableV1(Struct):
    name: str
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class SearchV1(Struct):
    objective: float
    lower_bound: float
    proven: bool
    tie_broken: bool


class LinearRuleV1(Struct, tag="linear", omit_defaults=True):
    coefficients: list[float]
    intercept: float
    search: SearchV1 | None = None


class LinearByClassRuleV1(Struct, tag="linear-by-class"):
    """A null constant stands for minus infinity: the class is never predicted."""

    coefficients: list[list[float]]
    constants: list[float | None]


class QuadraticRuleV1(Struct, tag="quadratic"):
    means: list[list[float]]
    whitening: list[list[list[float]]]
    constants: list[float | None]


class LabelMappingV1(Struct):
    """An option that maps labels to numbers, since JSON keys can only be text."""

    pairs: list[tuple[Label, Any]]


class ModelV1(Struct):
    method: str
    options: dict[str, Label | list[Any] | LabelMappingV1 | None]
    target: str
    classes: tuple[Label, ...]
    variables: list[VariableV1]
    named: bool
    rule: LinearRuleV1 | LinearByClassRuleV1 | QuadraticRuleV1
    n_errors: int | float | None
    n_on_boundary: int | float | None
