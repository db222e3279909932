"""The blocks that state one rule, and the fields that several documents print beside it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from separatrix.dataset import Variable
from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_list
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import LinearBatch
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.model.fitted_model import USER_SUPPLIED_METHOD, FittedModel
from separatrix.model.used_variables import list_used_variables
from separatrix.preprocessing.terms_text import bracket_indicators
from separatrix.report.document import Block, Detail, Field, Paragraph
from separatrix.report.documents import additive, rule_multiclass, score_card
from separatrix.report.documents.rule_length import collapse_long_rule
from separatrix.report.formatting import format_number, format_percent
from separatrix.report.formula import build_formula, format_coefficients
from separatrix.report.terms import format_level, format_terms

_LEAVE_ONE_OUT = "leave-one-out"
_MAX_LINEAR_TERMS = 40
_MAX_LISTED_LEVELS = 40
_MAX_LISTED_FILLS = 80
# More digits than a knot or a cut has, so that the printed value is on the same side of it.
_FILL_DIGITS = 6


def build_statement(model: FittedModel, cases: ScoredCases | None) -> list[Block]:
    """Return the rule, with a note on its notation."""
    return [*build_rule(model, cases), *build_notation_note([model])]


def build_rule(model: FittedModel, cases: ScoredCases | None) -> list[Block]:
    """Return the rule in a form that a reader can apply by hand, if it has one."""
    classifier, dataset = model.classifier, cases.dataset if cases else None
    if isinstance(classifier, QuadraticBatch):
        return [Paragraph("This rule is not linear: predict applies it from a saved model.")]
    if model.positive_index is None:
        return rule_multiclass.build_rule_blocks(model, dataset.X if dataset else None)
    if model.card:
        return score_card.build_card_blocks(model, dataset)
    if isinstance(classifier, AdditiveBatch):
        return [Detail(additive.build_rule_blocks(model), [additive.build_additive_formula(model)])]
    assert isinstance(classifier, LinearBatch)
    build_blocks = partial(_build_linear_rule, model, cases)
    return collapse_long_rule(
        build_blocks, int(np.count_nonzero(classifier.coef)), _MAX_LINEAR_TERMS
    )


def _build_linear_rule(model: FittedModel, cases: ScoredCases | None) -> list[Block]:
    names = bracket_indicators(format_terms(model.variables), model.variables)
    return [build_formula(format_decimals(model, cases), names, model.classes)]


def format_decimals(model: FittedModel, cases: ScoredCases | None) -> list[str]:
    """Return a linear rule's printed coefficients. A user-supplied rule is never rounded."""
    assert isinstance(model.classifier, LinearBatch)
    if cases is None or model.method == USER_SUPPLIED_METHOD:
        return format_coefficients(model.classifier, None)
    return format_coefficients(model.classifier, cases.dataset.X, cases.scores)


def build_notation_note(models: Sequence[FittedModel]) -> Iterator[Paragraph]:
    """Yield one note on the brackets, logarithms and imputed values of the printed `models`."""
    parts = (part for model in models for part in rule_multiclass.get_components(model) or [model])
    printed_models = [part for part in parts if not isinstance(part.classifier, QuadraticBatch)]
    # A card's conditions name their levels and are in the user's units, so they need no note.
    formula_models = [model for model in printed_models if not model.card]
    sentences = list(_explain_formula_notation(formula_models))
    imputed_variables = [v for v in _list_noted_variables(printed_models) if v.fill_values]
    if fills := list(map(_format_fill_values, imputed_variables)):
        sentences.append(f"For a missing value, use {format_list(fills, limit=_MAX_LISTED_FILLS)}.")
    if sentences:
        yield Paragraph(" ".join(dict.fromkeys(sentences)), "note")


def _explain_formula_notation(models: Sequence[FittedModel]) -> Iterator[str]:
    variables = _list_noted_variables(models)
    if references := [format_level(v, v.levels[0]) for v in variables if v.levels]:
        yield "A term in square brackets is 1 if true, else 0."
        yield f"Nothing is added when {format_list(references, limit=_MAX_LISTED_LEVELS)}."
    for model in models:
        if isinstance(model.classifier, AdditiveBatch):
            yield from additive.explain_notation(model)
    if any(variable.is_log for variable in variables):
        yield "log is the natural logarithm."


def _list_noted_variables(models: Sequence[FittedModel]) -> list[Variable]:
    """Return each category, logarithm or imputed variable that any of `models` uses, once."""

    def needs_note(variable: Variable) -> bool:
        return bool(variable.levels or variable.is_log or variable.fill_values)

    # Most wide tables have no such variable, and finding the used ones takes milliseconds there.
    models = [model for model in models if any(map(needs_note, model.variables))]
    used_variables = (v for model in models for v in list_used_variables(model))
    return list(dict.fromkeys(filter(needs_note, used_variables)))


def _format_fill_values(variable: Variable) -> str:
    values = variable.fill_values
    if not variable.levels:
        return f"{variable.name} = {format_number(values[0], _FILL_DIGITS)}"
    level_index = values.index(1) + 1 if 1 in values else 0
    return f'{variable.name} = "{variable.levels[level_index]}"'


def build_guessing_field(majority_error: float, class_count: int = 2) -> Field:
    detail = f"always naming the {'larger' if class_count == 2 else 'largest'} class"
    return Field("Error by guessing", format_percent(majority_error), detail)


def build_leave_one_out_field(error_rate: float, method: str | None) -> Field:
    label = f"{(method or _LEAVE_ONE_OUT).capitalize()} error"
    return Field(label, format_percent(error_rate), "a fairer guide to new cases")


def format_validation(method: str | None) -> str:
    """Return the phrase that says how the held-out cases were chosen."""
    return "when each is left out in turn" if method in (None, _LEAVE_ONE_OUT) else f"by {method}"
