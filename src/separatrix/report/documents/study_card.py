"""A study's score card, and what it costs against the best rule."""

from collections.abc import Iterator

import pandas as pd

from separatrix.messages import format_count
from separatrix.report.document import Block, Paragraph, Section
from separatrix.report.documents import rule, score_card
from separatrix.report.documents import study_statements as statements
from separatrix.report.documents.study_estimates import (
    build_compact_estimates,
    build_estimate_blocks,
)
from separatrix.report.study_view import StudyView


def build_short_card_answer(view: StudyView, card: pd.Series) -> Iterator[Block]:
    """Lead with the card, because the user asked for it and another rule is the best."""
    yield statements.build_headline(view, f"A score card of {_format_item_count(card)}", card)
    yield from _build_card(view)
    yield build_compact_estimates(view, card)
    best = view.study.overall
    yield Paragraph(
        f"The best rule ({best['method']}) has {view.loss.name} "
        f"{view.loss.format_value(best['loss'])}, so the card costs {_format_cost(view, card)}. "
        + _format_verdict(view)
    )
    yield from statements.build_unproven_warning(view, card)


def build_full_card_answer(view: StudyView, card: pd.Series) -> Iterator[Block]:
    """Yield the blocks that follow those of the best rule."""
    yield Paragraph(
        f"A score card of {_format_item_count(card)} costs {_format_cost(view, card)} in "
        f"{view.loss.name} against the best rule.",
        "headline",
    )
    yield Paragraph(
        f"{_format_verdict(view)} {_format_paired_difference(view)} The card's items and points "
        "were chosen again in each fold, so its estimates allow for that search."
    )
    yield from _build_card(view)
    yield from build_estimate_blocks(view, card)
    yield from statements.build_proof_statement(view, card)


def build_card_section(view: StudyView) -> Iterator[Section]:
    """Yield the card's plots, unless it is the best rule, which has sections of its own."""
    model = view.study.card_fitted_model
    if model and view.distinct_card_row is not None and (cases := view.score_cases(model)):
        figures = [
            score_card.build_totals_figure(model, cases.dataset),
            score_card.build_risk_figure(model, cases.dataset),
        ]
        yield Section("The score card on these cases", figures, in_summary=False)


def _build_card(view: StudyView) -> list[Block]:
    model = view.study.card_fitted_model
    return rule.build_statement(model, view.score_cases(model)) if model else []


def _format_item_count(card: pd.Series) -> str:
    return format_count(int(card["n_terms"]), "item")


def _format_cost(view: StudyView, card: pd.Series) -> str:
    increase = view.loss.format_increase(view.study.overall["loss"], card["loss"])
    return f"about {increase}" if increase else "nothing"


def _format_verdict(view: StudyView) -> str:
    cost = view.study.card_cost
    assert cost is not None
    if cost["tied"]:
        return "The data cannot tell the two apart."
    return f"A paired comparison shows that the card is {'worse' if cost['low'] > 0 else 'better'}."


def _format_paired_difference(view: StudyView) -> str:
    cost = view.study.card_cost
    assert cost is not None
    difference, low, high = map(view.loss.format_unitless, cost[["difference", "low", "high"]])
    return (
        f"Case by case, its unadjusted {view.loss.name} less the best rule's is {difference}"
        f"{' percentage points' * view.loss.is_rate} (95% interval {low} to {high})."
    )
