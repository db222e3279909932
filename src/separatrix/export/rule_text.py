"""The rule in words and in tables, as both exports print it."""

from collections.abc import Sequence
from dataclasses import dataclass

from separatrix.export.classifiers import format_column_names, list_component_names, list_terms
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import CompositeBatch, PairwiseBatch
from separatrix.methods.taguchi_unit_space import UnitSpace
from separatrix.model.fitted_model import FittedModel
from separatrix.model.score_card import compute_risk_table, list_card_rows
from separatrix.preprocessing.terms import Term
from separatrix.preprocessing.terms_text import format_exact, format_term
from separatrix.report.documents.rule_risks import format_risk_formula
from separatrix.report.documents.score_card import RISK_TABLE_NOTE, format_instructions
from separatrix.report.formatting import format_number, format_percent
from separatrix.report.formula import format_interpretation

_CONSTANT = "(constant)"
_VOTING_RULE = (
    "It votes for its first class if that is 0 or more, and otherwise for its second. A class's "
    "score is its votes, plus a fraction that breaks ties by the rules' standardized scores."
)
_ONE_AGAINST_REST_RULE = (
    "That is the log odds of its class, and the class's score is the logarithm of its probability."
)


@dataclass(frozen=True)
class RuleTable:
    headers: Sequence[str]
    rows: Sequence[Sequence[str | float]]


@dataclass(frozen=True)
class RuleText:
    title: str
    tables: list[RuleTable]
    sentences: list[str]


def build_rule_text(model: FittedModel) -> RuleText:
    if model.card:
        sentences = [format_instructions(model), RISK_TABLE_NOTE]
        return RuleText(f"Score card for {model.target}", _build_card_tables(model), sentences)
    if model.method == "mt":
        return RuleText(f"Unit space for {model.target}", [], _describe_unit_space(model))
    table, sentences = _describe_scores(model)
    sentences += _describe_decision(model)
    terms = [str(row[0]) for row in table.rows]
    if any("[" in term for term in terms):
        sentences.append("A condition in square brackets is 1 if true, else 0.")
    if any("log(" in term for term in terms):
        sentences.append(
            "log is the natural logarithm; for a negative x, log(1 + x) means -log(1 - x)."
        )
    return RuleText(f"Classification rule for {model.target}", [table] if terms else [], sentences)


def _build_card_tables(model: FittedModel) -> list[RuleTable]:
    items = [(row.condition, row.points) for row in list_card_rows(model)]
    risks = [
        (int(total), format_percent(risk), f"{format_percent(low)} to {format_percent(high)}")
        for total, risk, low, high in zip(*compute_risk_table(model), strict=True)
    ]
    return [
        RuleTable(["Item", "Points"], items),
        RuleTable(["Total", f'Risk of "{model.classes[1]}"', "95% interval"], risks),
    ]


def _describe_unit_space(model: FittedModel) -> list[str]:
    unit_space = UnitSpace.from_batch(model.classifier)
    reference = model.classes[unit_space.reference_index]
    flagged = model.classes[1 - unit_space.reference_index]
    return [
        f'The distance is the Mahalanobis-Taguchi distance from the class "{reference}", whose '
        "cases lie at about 1.",
        f'A distance above {format_number(unit_space.threshold)} means "{flagged}".',
    ]


def _describe_scores(model: FittedModel) -> tuple[RuleTable, list[str]]:
    """Return the coefficients, which a quadratic rule lacks, and how they give the scores."""
    classifier, names = model.classifier, format_column_names(model)
    rows: list[Sequence[str | float]]
    if isinstance(classifier, LinearBatch | AdditiveBatch):
        rows = [(format_term(term, names), value) for term, value in list_terms(classifier)]
        rows.append((_CONSTANT, float(classifier.intercept[0])))
        sentence = "The score is the sum of each term times its coefficient."
        return RuleTable(["Term", "Coefficient"], rows), [sentence]
    if isinstance(classifier, LinearMulticlassBatch):
        coefficients = zip(names, classifier.coef[0].T.tolist(), strict=True)
        rows = [(name, *values) for name, values in coefficients if any(values)]
        rows.append((_CONSTANT, *classifier.intercept[0].tolist()))
        sentence = "Each class's score is the sum of each term times its coefficient."
        return RuleTable(["Term", *map(str, model.classes)], rows), [sentence]
    if isinstance(classifier, CompositeBatch):
        rows = _list_component_rows(classifier, names)
        return RuleTable(["Term", *list_component_names(model)], rows), [
            "Each column is a rule, whose score is the sum of each term times its coefficient.",
            _VOTING_RULE if isinstance(classifier, PairwiseBatch) else _ONE_AGAINST_REST_RULE,
        ]
    sentence = "The score is based on squared Mahalanobis distances, and has no short formula."
    return RuleTable([], []), [sentence]


def _list_component_rows(
    classifier: CompositeBatch, names: list[str]
) -> list[Sequence[str | float]]:
    coefficients: dict[Term, list[float]] = {}
    for index, component in enumerate(classifier.components):
        assert isinstance(component, LinearBatch | AdditiveBatch)
        for term, value in list_terms(component):
            coefficients.setdefault(term, [0.0] * len(classifier.components))[index] += value
    terms = sorted(coefficients, key=lambda term: term.column)
    constants = [float(component.intercept[0]) for component in classifier.components]
    rows: list[Sequence[str | float]] = [(format_term(t, names), *coefficients[t]) for t in terms]
    return [*rows, (_CONSTANT, *constants)]


def _describe_decision(model: FittedModel) -> list[str]:
    if model.positive_index is None:
        return ["The class with the highest score wins, and the score shown is its margin."]
    sentences = [format_interpretation(model.classes)]
    if model.has_probabilities:
        sentences.append(format_risk_formula(model, format_exact))
    return sentences
