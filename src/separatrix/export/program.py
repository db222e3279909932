"""A model's scoring as a sequence of arithmetic steps, from which both exports are rendered."""

from dataclasses import dataclass

import numpy as np

from separatrix.dataset import iter_column_slices
from separatrix.exceptions import InputError
from separatrix.export.classifiers import (
    add_card_total,
    add_class_scores,
    add_component_scores,
    add_sum_of_terms,
    build_margins,
    format_column_names,
)
from separatrix.export.expressions import MAX_EXPONENT, Expression, Reference, build_call
from separatrix.export.fields import Field, build_field
from separatrix.export.steps import Step, StepList, subtract_scores
from separatrix.messages import quote_value
from separatrix.methods.batch import MulticlassBatch
from separatrix.methods.multiclass import PairwiseBatch
from separatrix.methods.taguchi_unit_space import UnitSpace
from separatrix.model.class_calibrator import ClassCalibrator
from separatrix.model.fitted_model import FittedModel
from separatrix.model.used_variables import drop_unused_variables


@dataclass(frozen=True)
class Results:
    """The steps that a user sees.

    `score_name` is the column of `predict` that `score` matches. `risks` has the others by name,
    and is empty if the model has no probabilities.
    """

    class_index: Reference
    score_name: str
    score: Reference
    risks: dict[str, Reference]


@dataclass(frozen=True)
class Program:
    """A `Reference` counts the values of `fields` first, and then those of `steps`."""

    fields: tuple[Field, ...]
    steps: tuple[Step, ...]
    results: Results


def build_program(model: FittedModel) -> Program:
    """Translate `FittedModel.classify` and `compute_probabilities`, for the variables in use."""
    if (is_absent := np.isneginf(model.classifier.intercept[0])).any():
        raise InputError(
            f"The class {quote_value(model.classes[int(is_absent.argmax())])} has no weight in "
            "this model, so its score has no formula. Fit the model without that class."
        )
    model = drop_unused_variables(model)
    steps = StepList(len(model.variables))
    add_results = (
        _add_multiclass_results if model.positive_index is None else _add_two_class_results
    )
    results = add_results(steps, model, _add_encoded_columns(steps, model))
    fields = tuple(build_field(variable, model) for variable in model.variables)
    return Program(fields, tuple(steps.items), results)


def _add_encoded_columns(steps: StepList, model: FittedModel) -> list[Expression]:
    """Return the value of each column of the preprocessed matrix."""
    names = format_column_names(model)
    columns: list[Expression] = []
    for index, (variable, indices) in enumerate(iter_column_slices(model.variables)):
        value = Reference(index)
        if variable.levels:
            for level_index, name in enumerate(names[indices], 1):
                columns.append(steps.add_step(name, build_call("equal", value, level_index)))
        elif variable.is_log:
            columns.append(steps.add_step(names[indices.start], build_call("log", value)))
        else:
            columns.append(value)
    return columns


def _add_two_class_results(
    steps: StepList, model: FittedModel, columns: list[Expression]
) -> Results:
    """A card shows its total in place of its score, and a unit space shows its distance."""
    classifier = model.classifier
    if model.card:
        total = add_card_total(steps, model, columns)
        score = steps.add_step("score", build_call("add", total, float(classifier.intercept[0])))
        shown = "total_points", total
    elif isinstance(classifier, MulticlassBatch):
        class_scores = add_class_scores(steps, model, columns, []).split()
        score = steps.add_step("score", subtract_scores(class_scores[1], class_scores[0]))
        shown = "score", score
        if model.method == "mt":
            shown = "distance", _add_distance(steps, model, class_scores)
    else:
        score = add_sum_of_terms(steps, classifier, format_column_names(model), columns)
        shown = "score", score
    is_negative = build_call("greater", 0.0, score)
    class_index = steps.add_step("class index", build_call("subtract", 1.0, is_negative))
    risks = {"risk": _add_risk(steps, model, score)} if model.has_probabilities else {}
    return Results(class_index, *shown, risks)


def _add_distance(steps: StepList, model: FittedModel, class_scores: list[Reference]) -> Reference:
    """The reference class scores its constant less half the squared Mahalanobis distance."""
    index = UnitSpace.from_batch(model.classifier).reference_index
    half_square = build_call("subtract", model.classifier.intercept[0, index], class_scores[index])
    mean_square = build_call("multiply", 2 / len(model.terms), half_square)
    return steps.add_step("distance", build_call("sqrt", mean_square))


def _add_risk(steps: StepList, model: FittedModel, score: Reference) -> Reference:
    calibrator = model.effective_calibrator
    exponent = build_call(
        "subtract", -calibrator.intercept, build_call("multiply", calibrator.slope, score)
    )
    odds_against = build_call("exp", build_call("min", exponent, MAX_EXPONENT))
    return steps.add_step("risk", build_call("divide", 1.0, build_call("add", 1.0, odds_against)))


def _add_multiclass_results(
    steps: StepList, model: FittedModel, columns: list[Expression]
) -> Results:
    component_scores = add_component_scores(steps, model, columns)
    class_scores = add_class_scores(steps, model, columns, component_scores)
    class_index = steps.add_step("class index", build_call("argmax", class_scores))
    highest = steps.add_step("highest score", build_call("max", class_scores))
    second = steps.add_step("second score", build_call("second_largest", class_scores))
    score = steps.add_step("score", subtract_scores(highest, second))
    if not model.has_probabilities:
        return Results(class_index, "score", score, {})
    logits = _build_logits(model, class_scores, component_scores)
    return Results(class_index, "score", score, _add_softmax(steps, model, logits))


def _build_logits(
    model: FittedModel, class_scores: Reference, component_scores: list[Reference]
) -> list[Expression]:
    """Translate `compute_calibration_scores` and the calibrator, if the model has one."""
    classifier, calibrator = model.classifier, model.calibrator
    scores: list[Expression] = [*class_scores.split()]
    if isinstance(classifier, PairwiseBatch):
        margins = (build_margins(classifier, component_scores, i) for i in range(len(scores)))
        scores = [build_call("min", *class_margins) for class_margins in margins]
    elif classifier.threshold is not None:
        pairs = zip(scores, classifier.threshold[0], strict=True)
        scores = [build_call("add", score, threshold) for score, threshold in pairs]
    if not isinstance(calibrator, ClassCalibrator):
        return scores
    return [
        build_call("add", intercept, build_call("multiply", calibrator.slope, score))
        for intercept, score in zip(calibrator.intercepts, scores, strict=True)
    ]


def _add_softmax(
    steps: StepList, model: FittedModel, logits: list[Expression]
) -> dict[str, Reference]:
    """Return each class's risk, by the name of its column in `predict`."""
    labels = model.classes
    all_logits = steps.add_steps(zip((f"logit of {c}" for c in labels), logits, strict=True))
    highest = steps.add_step("highest logit", build_call("max", all_logits))
    exponents = (build_call("subtract", logit, highest) for logit in all_logits.split())
    all_odds = steps.add_steps(
        (f"odds of {label}", build_call("exp", build_call("max", exponent, -MAX_EXPONENT)))
        for label, exponent in zip(labels, exponents, strict=True)
    )
    total = steps.add_step("sum of odds", build_call("sum", all_odds))
    return {
        f"risk_{label}": steps.add_step(f"risk of {label}", build_call("divide", odds, total))
        for label, odds in zip(labels, all_odds.split(), strict=True)
    }
