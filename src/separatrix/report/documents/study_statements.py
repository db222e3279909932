"""The sentences that a study's short and full answers share."""

from collections.abc import Iterator

import pandas as pd

from separatrix.methods.registry import METHODS
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.report.document import Paragraph
from separatrix.report.documents.methods import SEARCH_METHODS, format_method_phrase
from separatrix.report.formatting import format_percent
from separatrix.report.study_view import StudyView

_MAX_NAMED_VARIABLES = 4


def build_headline(view: StudyView, subject: str, row: pd.Series) -> Paragraph:
    """State the loss of the rule in `row`, which `subject` names, as in "A rule on age"."""
    loss, classes = view.loss, view.dataset.classes
    if view.is_binary:
        task = f"{_format_class(view, classes[1])} from {_format_class(view, classes[0])}"
    else:
        task = f"the {len(classes)} classes apart"
    return Paragraph(
        f"{subject} tells {task}. Expect its {loss.name} on new cases to be about "
        f"{loss.format_value(row['loss'])}, against {loss.format_value(view.study.guessing_loss)} "
        "by guessing.",
        "headline",
    )


def build_best_rule_headline(view: StudyView) -> Iterator[Paragraph]:
    """Yield the headline and, if no rule beats guessing, advice on the best candidate."""
    study, best, loss = view.study, view.study.overall, view.loss
    variables = format_variables(view, best, view.model)
    if study.beats_guessing:
        is_card = view.model is not None and view.model.card is not None
        yield build_headline(view, f"A {'score card' if is_card else 'rule'} on {variables}", best)
        return
    guessing_loss = loss.format_value(study.guessing_loss)
    if view.is_informative:
        headline = (
            f"No rule is shown to beat guessing on the {loss.name}, which is {guessing_loss} by "
            f"{loss.guessing}."
        )
        advice = (
            f"Its {'AUC' if view.is_binary else 'balanced error'} shows that it does carry "
            f"information about the class, so another {format_option('criterion')} may suit it."
        )
    else:
        headline = (
            f"No rule beats guessing by more than chance could explain. The {loss.name} of "
            f"{loss.guessing} is {guessing_loss}."
        )
        advice = "Do not rely on it."
    yield Paragraph(headline, "headline")
    method = format_method_phrase(best["method"])
    yield Paragraph(f"The best candidate comes from {method} on {variables}. {advice}")


def build_constant_rule_statement(view: StudyView, class_index: int) -> Iterator[Paragraph]:
    """The study's estimates describe the folds' rules, which need not be constant."""
    study, classes = view.study, view.dataset.classes
    yield Paragraph(
        f'No rule beats guessing: the best candidate names "{classes[class_index]}" for every '
        "case.",
        "headline",
    )
    confusion = [
        [total * (index == class_index) for index in range(len(classes))]
        for total in study.class_totals
    ]
    loss = view.loss.format_value(float(study.config.criterion.compute_loss(confusion)))
    rates = (
        f", its sensitivity {format_percent(class_index)} and its specificity "
        f"{format_percent(1 - class_index)}"
    )
    text = (
        f"That rule comes from {format_method_phrase(study.overall['method'])}. Its "
        f"{view.loss.name} is {loss}{rates if view.is_binary else ''}."
    )
    if study.config.criterion.kind == "errors":
        text += f" To weight the classes equally, use {format_option('criterion', 'balanced')}."
    yield Paragraph(text)


def build_majority_warning(view: StudyView) -> Iterator[Paragraph]:
    study = view.study
    is_error_rate = study.config.criterion.kind == "errors"
    if study.beats_guessing and is_error_rate and not study.beats_majority:
        yield Paragraph(
            "The rule does carry information about the class, but these data do not show that it "
            f"makes fewer errors than {view.loss.guessing}.",
            "warning",
        )


def build_unproven_warning(view: StudyView, row: pd.Series) -> Iterator[Paragraph]:
    """Warn if the rule in `row` comes from a two-class exact search that did not finish."""
    if view.is_binary and row["method"] in SEARCH_METHODS and not row["proven"]:
        kind = "card" if METHODS[row["method"]].capabilities.is_card else "linear rule"
        yield Paragraph(
            f"The search stopped without a proof, so another {kind} may fit these cases better.",
            "warning",
        )


def build_proof_statement(view: StudyView, row: pd.Series) -> Iterator[Paragraph]:
    """Yield the warning of an unfinished search for the rule in `row`, or a card's proof."""
    yield from build_unproven_warning(view, row)
    if view.study.card is not None and row.name == view.study.card.name and row["proven"]:
        yield Paragraph(
            "It is proven that no card on the same candidate items, within the same limits, does "
            "better on these cases."
        )


def format_variables(view: StudyView, row: pd.Series, model: FittedModel | None) -> str:
    """Name a few variables, and count more, since the rule itself lists them."""
    names, total = view.get_used_names(row, model), len(view.dataset.variables)
    if len(names) <= _MAX_NAMED_VARIABLES:
        return view.format_names(names) or "no variable"
    if len(names) == total:
        return f"all {total:,} variables"
    return f"{len(names):,} of the {total:,} variables"


def _format_class(view: StudyView, label: object) -> str:
    """A code such as 1 means nothing without the name of its column."""
    is_code = str(label).replace(".", "").lstrip("-").isdigit() or str(label) in ("True", "False")
    # A pandas expression such as `X.age > 50` inherits the name of a predictor.
    is_named = all(variable.name != view.dataset.target for variable in view.dataset.variables)
    return f"{view.dataset.target} = {label}" if is_code and is_named else f'"{label}"'
