"""A classifier, as a batch of one, to and from the `rule` of a model file."""

from collections.abc import Sequence
from math import inf
from typing import Any

import msgspec
import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import ExactBatch, FitStatus, LinearBatch, ParametricBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import OneVsRestBatch, PairwiseBatch, list_pairs
from separatrix.methods.points_card import CardBatch
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.persistence.model_schema import (
    AdditiveRule,
    CardRiskSchema,
    CardRule,
    ItemSchema,
    OneVsRestRule,
    PairwiseRule,
    Rule,
    TermSchema,
)
from separatrix.persistence.model_schema_v1 import (
    LinearByClassRuleV1,
    LinearRuleV1,
    QuadraticRuleV1,
    SearchV1,
)
from separatrix.persistence.versioning import require
from separatrix.preprocessing.items import Item
from separatrix.preprocessing.terms import Term


def encode_rule(classifier: ParametricBatch) -> Rule:
    intercept = classifier.intercept[0].tolist()
    match classifier:
        case QuadraticBatch(means=means, whitening=whitening):
            constants = _encode_constants(intercept)
            return QuadraticRuleV1(means[0].tolist(), whitening[0].tolist(), constants)
        case PairwiseBatch(components=components, scales=scales):
            constants = _encode_constants(intercept)
            return PairwiseRule(_encode_components(components), scales[0].tolist(), constants)
        case OneVsRestBatch(components=components):
            return OneVsRestRule(_encode_components(components), _encode_constants(intercept))
        case LinearMulticlassBatch(coef=coef):
            return LinearByClassRuleV1(coef[0].tolist(), _encode_constants(intercept))
        case AdditiveBatch(terms=terms, coef=coef):
            schemas = msgspec.convert(terms, list[TermSchema], from_attributes=True)
            return AdditiveRule(schemas, coef[0].tolist(), intercept)
        case CardBatch():
            return _encode_card(classifier)
        case ExactBatch(coef=coef):
            return LinearRuleV1(coef[0].tolist(), intercept, _encode_search(classifier))
        case LinearBatch(coef=coef):
            return LinearRuleV1(coef[0].tolist(), intercept)
    raise TypeError(f"A model file cannot hold a {type(classifier).__name__}.")


def decode_rule(rule: Rule, class_count: int, column_count: int) -> ParametricBatch:
    """Raise `ValueError` if a shape does not match the counts, or a number is not finite."""
    status = np.array([FitStatus.FITTED], dtype=np.int8)
    match rule:
        case QuadraticRuleV1():
            shape = (class_count, column_count)
            return QuadraticBatch(
                status=status,
                means=decode_array("means", rule.means, shape),
                whitening=decode_array("whitening", rule.whitening, (*shape, column_count)),
                intercept=_decode_constants(rule.constants, class_count),
            )
        case PairwiseRule():
            pair_count = len(list_pairs(class_count))
            return PairwiseBatch(
                status=status,
                components=_decode_components(rule.rules, pair_count, column_count),
                scales=decode_array("scales", rule.scales, (pair_count,)),
                intercept=_decode_constants(rule.constants, class_count),
            )
        case OneVsRestRule():
            intercept = _decode_constants(rule.constants, class_count)
            components = _decode_components(rule.rules, class_count, column_count)
            has_rule = np.concatenate([component.fitted for component in components])
            require((has_rule | np.isinf(intercept)).all(), "a class has no rule")
            return OneVsRestBatch(status=status, components=components, intercept=intercept)
        case LinearByClassRuleV1():
            return LinearMulticlassBatch(
                status=status,
                coef=decode_array("coefficients", rule.coefficients, (class_count, column_count)),
                intercept=_decode_constants(rule.constants, class_count),
            )
    require(class_count == 2, "its rule needs exactly two classes")
    intercept = decode_array("intercept", rule.intercept, ())
    if isinstance(rule, CardRule):
        return _decode_card(rule, column_count)
    if isinstance(rule, AdditiveRule):
        terms = msgspec.convert(rule.terms, tuple[Term, ...], from_attributes=True)
        columns = [column for term in terms for column in term.columns]
        require(all(0 <= c < column_count for c in columns), "a term's column does not exist")
        coef = decode_array("coefficients", rule.coefficients, (len(terms),))
        return AdditiveBatch(status=status, terms=terms, coef=coef, intercept=intercept)
    coef = decode_array("coefficients", rule.coefficients, (column_count,))
    if rule.search is None:
        return LinearBatch(status=status, coef=coef, intercept=intercept)
    return ExactBatch(status=status, coef=coef, intercept=intercept, **_decode_search(rule.search))


def decode_array(name: str, values: Any, shape: tuple[int, ...]) -> FloatArray:
    """Return finite numbers of the given shape, as a batch of one."""
    message = f"{name!r} should hold {' x '.join(map(str, shape)) or 1} finite number(s)"
    # An object array has a shape even if the rows differ in length.
    require(np.array(values, dtype=object).shape == shape, message)
    numbers = np.array([values], dtype=np.float64)
    require(np.isfinite(numbers).all(), message)
    return numbers


def _encode_search(batch: ExactBatch | CardBatch) -> SearchV1:
    return SearchV1(*(getattr(batch, name)[0].item() for name in SearchV1.__struct_fields__))


def _decode_search(search: SearchV1) -> dict[str, Any]:
    return {name: np.array([value]) for name, value in msgspec.structs.asdict(search).items()}


def _encode_card(card: CardBatch) -> CardRule:
    return CardRule(
        items=msgspec.convert(card.items, list[ItemSchema], from_attributes=True),
        points=card.points[0].astype(int).tolist(),
        intercept=card.intercept[0].item(),
        search=_encode_search(card),
        risk=CardRiskSchema(
            card.risk_coef[0].tolist(),
            card.risk_covariance[0].tolist(),
            card.total_range[0].tolist(),
        ),
    )


def _decode_card(rule: CardRule, column_count: int) -> CardBatch:
    items = msgspec.convert(rule.items, tuple[Item, ...], from_attributes=True)
    columns = [column for item in items for column in item.columns]
    require(all(0 <= c < column_count for c in columns), "an item's column does not exist")
    require(all(rule.points), "an item has 0 points")
    total_range = decode_array("total_range", rule.risk.total_range, (2,))
    require(total_range[0, 0] <= total_range[0, 1], "its total_range is not in ascending order")
    return CardBatch(
        status=np.array([FitStatus.FITTED], dtype=np.int8),
        items=items,
        points=decode_array("points", rule.points, (len(items),)),
        intercept=decode_array("intercept", rule.intercept, ()),
        **_decode_search(rule.search),
        risk_coef=decode_array("coefficients", rule.risk.coefficients, (2,)),
        risk_covariance=decode_array("covariance", rule.risk.covariance, (2, 2)),
        total_range=total_range,
    )


def _encode_components(components: tuple[ParametricBatch, ...]) -> list[Any]:
    return [encode_rule(component) if component.fitted[0] else None for component in components]


def _decode_components(
    rules: Sequence[Rule | None], rule_count: int, column_count: int
) -> tuple[ParametricBatch, ...]:
    require(len(rules) == rule_count, f"'rules' should hold {rule_count} rules")
    unfitted = LinearBatch(
        status=np.array([FitStatus.ONE_CLASS], dtype=np.int8),
        coef=np.full((1, column_count), np.nan),
        intercept=np.full(1, np.nan),
    )
    return tuple(decode_rule(rule, 2, column_count) if rule else unfitted for rule in rules)


def _encode_constants(constants: list[float]) -> list[float | None]:
    return [None if value == -inf else value for value in constants]


def _decode_constants(constants: list[float | None], class_count: int) -> FloatArray:
    is_null = np.array([value is None for value in constants])
    require(not is_null.all(), "no class can be predicted")
    numbers = decode_array("constants", [value or 0.0 for value in constants], (class_count,))
    return np.where(is_null, -inf, numbers)
