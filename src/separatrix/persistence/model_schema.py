"""The schema of version 2 model files, and the migration from version 1.

Version 2 adds rule types to those of version 1. docs/file-formats.md describes both.
"""

from math import log
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

from separatrix.class_values import label_class_values
from separatrix.dataset import Variable
from separatrix.methods.parameters import DEFAULT_CUTOFF
from separatrix.methods.registry import METHODS
from separatrix.persistence.model_schema_v1 import (
    Label,
    LabelMappingV1,
    LinearByClassRuleV1,
    LinearRuleV1,
    ModelV1,
    QuadraticRuleV1,
    SearchV1,
)
from separatrix.persistence.versioning import require


class VariableSchema(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The fields of `Variable`."""

    name: str
    levels: tuple[str, ...] = ()
    unobserved_levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    value_labels: tuple[tuple[str, str], ...] = ()
    decimal_separator: Literal[".", ","] | None = None
    is_percentage: bool = False
    fill_values: tuple[float, ...] = ()
    is_log: bool = False


class CalibratorSchema(Struct):
    """With three or more classes, `intercept` has one number for each."""

    slope: float
    intercept: float | tuple[float, ...]


class FactorSchema(Struct, omit_defaults=True, forbid_unknown_fields=True):
    column: int
    knot: float
    log_scale: Annotated[float, Meta(gt=0)] | None = None


class TermSchema(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The fields of `preprocessing.terms.Term`."""

    column: int
    kind: Literal["linear", "hinge", "step", "product"]
    knot: float = 0.0
    log_scale: Annotated[float, Meta(gt=0)] | None = None
    factor: FactorSchema | None = None


class AdditiveRule(Struct, tag="additive"):
    terms: list[TermSchema]
    coefficients: list[float]
    intercept: float


class ItemSchema(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The fields of `preprocessing.items.Item`."""

    columns: Annotated[tuple[int, ...], Meta(min_length=1)]
    operator: Literal[">=", "<", ">", "<=", "==", "!=", "value"]
    cut: float = 0.0


class CardRiskSchema(Struct):
    """The intercept and slope of the log odds on the total, and their covariance."""

    coefficients: list[float]
    covariance: list[list[float]]
    total_range: list[float]


class CardRule(Struct, tag="card"):
    items: list[ItemSchema]
    points: list[int]
    intercept: float
    search: SearchV1
    risk: CardRiskSchema


class PairwiseRule(Struct, tag="pairwise"):
    """A null rule or constant belongs to a class that had no weight."""

    rules: list[LinearRuleV1 | None]
    scales: list[Annotated[float, Meta(gt=0)]]
    constants: list[float | None]


class OneVsRestRule(Struct, tag="one-vs-rest"):
    rules: list[LinearRuleV1 | AdditiveRule | None]
    constants: list[float | None]


Rule = (
    LinearRuleV1
    | LinearByClassRuleV1
    | QuadraticRuleV1
    | AdditiveRule
    | CardRule
    | PairwiseRule
    | OneVsRestRule
)


class ModelV2(Struct, kw_only=True):
    """The defaults let a hand-written file omit the fields that only a fit produces."""

    method: str
    options: dict[str, Label | list[Any] | LabelMappingV1 | None] = field(default_factory=dict)
    target: str = "class"
    classes: tuple[Label, ...]
    variables: list[VariableSchema]
    named: bool = True
    input_indices: tuple[int, ...] = ()
    input_count: int = 0
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    rule: Rule
    criterion: str | LabelMappingV1 | None = None
    threshold: float | list[float] | None = 0.0
    calibrator: CalibratorSchema | None = None
    n_errors: int | float | None = None
    n_on_boundary: int | float | None = None
    notes: tuple[str, ...] = ()


def encode_variable(variable: Variable) -> VariableSchema:
    return VariableSchema(**{n: getattr(variable, n) for n in VariableSchema.__struct_fields__})


def decode_variable(schema: VariableSchema) -> Variable:
    """Raise `ValueError` if the fields contradict one another."""
    variable = Variable(**structs.asdict(schema))
    subject = f"the variable {variable.name!r}"
    for name in ("levels", "missing"):
        values = getattr(variable, name)
        require(len(set(values)) == len(values), f"{subject} repeats a value in {name!r}")
    require(len(variable.levels) != 1, f"{subject} has only one level")
    require(not (variable.levels and variable.is_log), f"{subject} has levels and a logarithm")
    require(
        len(variable.fill_values) in (0, len(variable.terms)),
        f"{subject} needs one fill value for each term",
    )
    return variable


def migrate_v1(document: ModelV1) -> ModelV2:
    """Return the same rule, with the threshold that its options imply."""
    options = dict(document.options)
    for name in ("priors", "costs"):
        # Version 1 lists follow `classes`; a parameter's list follows the sorted labels.
        if isinstance(values := options.get(name), list) and len(values) == len(document.classes):
            labeled = label_class_values(values, document.classes)
            if isinstance(labeled, dict):
                options[name] = LabelMappingV1(list(labeled.items()))
    class_weight = options.get("class_weight")
    changed_fields: dict[str, Any] = {
        "options": options,
        "variables": [VariableSchema(**structs.asdict(v)) for v in document.variables],
        "criterion": class_weight if isinstance(class_weight, str | LabelMappingV1) else None,
        "threshold": _recover_threshold(document),
    }
    return ModelV2(**structs.asdict(document) | changed_fields)


def _recover_threshold(document: ModelV1) -> float | list[float] | None:
    """Return what `cutoff` or `costs` subtracted from the intercept; None for a fitted cutoff."""
    presets = METHODS[document.method].params if document.method in METHODS else {}
    options = {**presets, **document.options}
    if isinstance(costs := options.get("costs"), list):
        is_valid = all(isinstance(cost, int | float) and cost > 0 for cost in costs)
        require(is_valid and len(costs) == len(document.classes), "its costs are not valid")
        if isinstance(document.rule, LinearRuleV1):
            return log(costs[0] / costs[-1])
        return [-log(cost) for cost in costs]
    cutoff = options.get("cutoff", DEFAULT_CUTOFF)
    return log(cutoff / (1 - cutoff)) if isinstance(cutoff, float) and 0 < cutoff < 1 else None
