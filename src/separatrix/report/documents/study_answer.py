"""A study's full answer: the best rule, its estimates, the shortest rule and the caveats."""

from collections.abc import Iterator

import pandas as pd

from separatrix.messages import format_count, format_list
from separatrix.report.document import Block, Paragraph
from separatrix.report.documents import rule
from separatrix.report.documents import study_statements as statements
from separatrix.report.documents.methods import format_method_phrase
from separatrix.report.documents.study_card import build_full_card_answer
from separatrix.report.documents.study_estimates import (
    build_estimate_blocks,
    format_auc,
    format_estimate,
)
from separatrix.report.documents.study_separation import build_separation_blocks
from separatrix.report.study_view import StudyView

_MAX_LISTED_TIES = 6


def build_full_answer(view: StudyView) -> Iterator[Block]:
    if view.constant_class_index is None:
        yield from _build_best_rule(view)
        yield from build_estimate_blocks(view, view.study.overall)
        yield from statements.build_majority_warning(view)
        yield from statements.build_proof_statement(view, view.study.overall)
        if view.study.beats_guessing:
            yield from _build_tie_statement(view)
            yield from _build_shortest_rule(view)
    else:
        yield from statements.build_constant_rule_statement(view, view.constant_class_index)
    if (card := view.distinct_card_row) is not None:
        yield from build_full_card_answer(view, card)
    yield from build_separation_blocks(view)
    if view.study.plan_note:
        yield Paragraph(view.study.plan_note, "note")


def _build_best_rule(view: StudyView) -> Iterator[Block]:
    study = view.study
    yield from statements.build_best_rule_headline(view)
    if study.beats_guessing:
        method = format_method_phrase(study.overall["method"])
        yield Paragraph(f"This best rule comes from {method}.")
    if view.model is not None:
        yield from rule.build_rule(view.model, view.cases)
    models = [view.model, study.shortest_fitted_model if study.beats_guessing else None]
    yield from rule.build_notation_note([model for model in models if model])


def _build_tie_statement(view: StudyView) -> Iterator[Paragraph]:
    study = view.study
    differences = study.differences.drop(study.overall.name)
    other_methods = differences[differences.index.isin(study.recommended.index)]
    tied_subset_count = differences["tied"][differences["method"] == study.overall["method"]].sum()
    ties = []
    if len(tied := study.tied_methods) > _MAX_LISTED_TIES:
        ties.append(f"the rules of {len(tied)} other methods")
    elif tied:
        ties.append(f"the rule{'s' * (len(tied) > 1)} of {format_list(tied, limit=len(tied))}")
    if tied_subset_count:
        ties.append(f"this method on {format_count(tied_subset_count, 'other subset')}")
    if ties:
        yield Paragraph(
            "It is a sound choice, not a clear winner: the data cannot tell it from "
            f"{', nor from '.join(ties)}."
        )
    elif len(other_methods) and (other_methods["low"] > 0).all():
        yield Paragraph(f"Its {view.loss.name} is clearly below that of each other method's rule.")


def _build_shortest_rule(view: StudyView) -> Iterator[Block]:
    study, loss = view.study, view.loss
    best, shortest, model = study.overall, study.shortest, study.shortest_fitted_model
    if shortest is None:
        return
    if shortest.name == best.name:
        yield Paragraph("No rule with fewer terms comes within one standard error of it.")
        return
    if study.card is not None and shortest.name == study.card.name:
        yield Paragraph("The score card is the shortest rule within one standard error of it.")
        return
    yield Paragraph(
        f"The shortest rule has {format_count(int(shortest['n_terms']), 'term')} in place of "
        f"{int(best['n_terms']):,}. {_format_shortening_cost(view, shortest)}",
        "headline",
    )
    auc = (
        f", and its AUC is {format_estimate(shortest, 'auc', format_auc)}" if view.is_binary else ""
    )
    yield Paragraph(
        f"The data cannot tell it from the best rule. It comes from "
        f"{format_method_phrase(shortest['method'])}, on "
        f"{statements.format_variables(view, shortest, model)}. Its {loss.name} on new cases is "
        f"{format_estimate(shortest, 'loss', loss.format_value)}{auc}."
    )
    if model is not None:
        yield from rule.build_rule(model, view.score_cases(model))


def _format_shortening_cost(view: StudyView, shortest: pd.Series) -> str:
    if (cost := view.loss.format_increase(view.study.overall["loss"], shortest["loss"])) is None:
        return f"Its estimated {view.loss.name} is no higher."
    return f"That adds about {cost} to the {view.loss.name}."
