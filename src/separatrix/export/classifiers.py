"""Translation of each kind of classifier into steps that compute its scores."""

from collections.abc import Sequence

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.export.expressions import MAX_EXPONENT, Expression, Reference, build_call
from separatrix.export.steps import StepList, round_to_boundary
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import LinearBatch, ParametricBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import CompositeBatch, PairwiseBatch, list_pairs
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.model.score_card import get_card, list_card_rows
from separatrix.preprocessing.items import Item
from separatrix.preprocessing.terms import Factor, Term, transform_values
from separatrix.preprocessing.terms_text import bracket_indicators, format_term
from separatrix.report.terms import format_terms


def format_column_names(model: FittedModel) -> list[str]:
    return bracket_indicators(format_terms(model.variables), model.variables)


def list_terms(classifier: LinearBatch | AdditiveBatch) -> list[tuple[Term, float]]:
    """Return the terms with nonzero coefficients, in the order in which `predict` adds them."""
    coefficients = classifier.coef[0].tolist()
    if isinstance(classifier, AdditiveBatch):
        terms: Sequence[Term] = classifier.terms
    else:
        terms = [Term(column, "linear") for column in range(len(coefficients))]
    return [pair for pair in zip(terms, coefficients, strict=True) if pair[1] != 0]


def add_card_total(steps: StepList, model: FittedModel, columns: list[Expression]) -> Reference:
    """Add the points of each item of a score card, and their total."""
    summands: list[tuple[str, Expression]] = [
        (
            f"points for {row.condition}",
            build_call("multiply", row.points, _translate_item(item, columns)),
        )
        for item, row in zip(get_card(model).items, list_card_rows(model), strict=True)
    ]
    total = build_call("sum", steps.add_steps(summands)) if summands else 0.0
    return steps.add_step("total points", total)


def _translate_item(item: Item, columns: list[Expression]) -> Expression:
    value = build_call("add", *(columns[column] for column in item.columns))
    match item.operator:
        case "value":
            return value
        case ">":
            return build_call("greater", value, item.cut)
        case "<":
            return build_call("greater", item.cut, value)
        case "==":
            return build_call("equal", value, item.cut)
    return build_call("subtract", 1.0, _translate_item(item.negate_condition(), columns))


def add_sum_of_terms(
    steps: StepList,
    classifier: ParametricBatch,
    names: list[str],
    columns: list[Expression],
    prefix: str = "",
) -> Reference:
    """Add the score of a two-class linear or additive classifier; `prefix` starts each name."""
    assert isinstance(classifier, LinearBatch | AdditiveBatch)
    summands: list[tuple[str, Expression]] = [(f"{prefix}constant", float(classifier.intercept[0]))]
    for term, coefficient in list_terms(classifier):
        product = build_call("multiply", coefficient, _translate_term(term, columns))
        summands.append((f"{prefix}points for {format_term(term, names)}", product))
    points = steps.add_steps(summands)
    score = round_to_boundary(build_call("sum", points), build_call("sum_abs", points))
    return steps.add_step(f"{prefix}score", score)


def list_component_names(model: FittedModel) -> list[str]:
    """Name the two-class rules of a composite classifier, each with its positive class first."""
    labels = model.classes
    if isinstance(model.classifier, PairwiseBatch):
        return [f"{labels[b]} against {labels[a]}" for a, b in list_pairs(len(labels))]
    return [f"{label} against the rest" for label in labels]


def _translate_term(term: Term, columns: list[Expression]) -> Expression:
    def transform_column(part: Term | Factor) -> Expression:
        value = columns[part.column]
        if part.log_scale is None:
            return value
        logarithm = build_call("log", build_call("add", part.log_scale, build_call("abs", value)))
        magnitude = build_call("subtract", logarithm, build_call("log", part.log_scale))
        return build_call("multiply", build_call("sign", value), magnitude)

    def subtract_knot(part: Term | Factor) -> Expression:
        knot = float(transform_values(np.asarray(part.knot), part.log_scale))
        return build_call("subtract", transform_column(part), knot)

    if term.factor:
        return build_call("multiply", subtract_knot(term), subtract_knot(term.factor))
    if term.kind == "hinge":
        return build_call("max", 0.0, subtract_knot(term))
    if term.kind == "step":
        return build_call("greater", columns[term.column], term.knot)
    return transform_column(term)


def add_component_scores(
    steps: StepList, model: FittedModel, columns: list[Expression]
) -> list[Reference]:
    """Add the scores of a composite classifier's two-class rules; any other has none."""
    if not isinstance(model.classifier, CompositeBatch):
        return []
    names = format_column_names(model)
    components = zip(model.classifier.components, list_component_names(model), strict=True)
    return [add_sum_of_terms(steps, part, names, columns, f"{name}: ") for part, name in components]


def add_class_scores(
    steps: StepList,
    model: FittedModel,
    columns: list[Expression],
    component_scores: list[Reference],
) -> Reference:
    """Add the steps of `MulticlassBatch.compute_class_scores`."""
    classifier, scores = model.classifier, []
    for index, label in enumerate(model.classes):
        intercept = float(classifier.intercept[0, index])
        if isinstance(classifier, QuadraticBatch):
            whitening, mean = classifier.whitening[0, index], classifier.means[0, index]
            coordinates = steps.add_steps(
                (f"{label}: coordinate {number}", _build_affine(row, -float(row @ mean), columns))
                for number, row in enumerate(whitening, 1)
            )
            half_distance = build_call("divide", build_call("sum_squares", coordinates), 2.0)
            score: Expression = build_call("subtract", intercept, half_distance)
        elif isinstance(classifier, PairwiseBatch):
            votes = _add_votes(steps, classifier, component_scores, index, str(label))
            score = build_call("add", votes, intercept)
        elif isinstance(classifier, CompositeBatch):
            score = build_call("add", _build_log_sigmoid(component_scores[index]), intercept)
        else:
            assert isinstance(classifier, LinearMulticlassBatch)
            score = _build_affine(classifier.coef[0, index], intercept, columns)
        scores.append((f"score of {label}", score))
    return steps.add_steps(scores)


def _add_votes(
    steps: StepList, classifier: PairwiseBatch, scores: list[Reference], index: int, label: str
) -> Expression:
    """Return the votes for class `index`, plus its tie-breaking margin within (-1/3, 1/3)."""
    votes = []
    pairs = list_pairs(classifier.intercept.shape[1])
    for (negative, positive), score in zip(pairs, scores, strict=True):
        if index in (negative, positive):
            is_negative = build_call("greater", 0.0, score)
            is_positive = build_call("subtract", 1.0, is_negative)
            votes.append(is_positive if index == positive else is_negative)
    margins = build_margins(classifier, scores, index)
    margin = steps.add_step(f"margin of {label}", build_call("add", *margins))
    divisor = build_call("multiply", 3.0, build_call("add", 1.0, build_call("abs", margin)))
    return build_call("add", *votes, build_call("divide", margin, divisor))


def build_margins(
    classifier: PairwiseBatch, scores: list[Reference], class_index: int
) -> list[Expression]:
    """Return the standardized score of the class against each other class."""
    pairs = list_pairs(classifier.intercept.shape[1])
    return [
        build_call("divide", score, scale if class_index == pair[1] else -scale)
        for pair, score, scale in zip(pairs, scores, classifier.scales[0], strict=True)
        if class_index in pair
    ]


def _build_log_sigmoid(log_odds: Reference) -> Expression:
    """Return min(0, z) - log(1 + exp(-|z|)), which cannot overflow."""
    magnitude = build_call("min", build_call("abs", log_odds), MAX_EXPONENT)
    odds = build_call("exp", build_call("subtract", 0.0, magnitude))
    logarithm = build_call("log", build_call("add", 1.0, odds))
    return build_call("subtract", build_call("min", 0.0, log_odds), logarithm)


def _build_affine(
    coefficients: FloatArray, constant: float, columns: list[Expression]
) -> Expression:
    pairs = ((value, index) for index, value in enumerate(coefficients.tolist()) if value != 0)
    return build_call("add", *(build_call("multiply", v, columns[i]) for v, i in pairs), constant)
