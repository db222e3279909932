"""A study's short answer, which fits on one screen: the rule, its estimates and any warnings."""

from collections.abc import Iterator

from separatrix.messages import format_count
from separatrix.option_names import format_option
from separatrix.report.document import Block, Paragraph
from separatrix.report.documents import rule, screen
from separatrix.report.documents import study_statements as statements
from separatrix.report.documents.methods import format_method_phrase
from separatrix.report.documents.study_card import build_short_card_answer
from separatrix.report.documents.study_estimates import build_compact_estimates, format_estimate
from separatrix.report.documents.study_methods import build_compact_loss_table
from separatrix.report.documents.study_separation import build_short_separation_statement
from separatrix.report.study_view import StudyView
from separatrix.report.terminal import count_lines

# The table of methods is added only if the answer then has at most this many lines.
_MAX_ANSWER_LINES = 26
_MAX_TABULATED_METHODS = 10
# With no shorter rule to show, a slightly overfull screen is better than a screen without a rule.
_MAX_ONLY_RULE_LINES = 20


def build_short_answer(view: StudyView) -> list[Block]:
    caveats = list(_build_caveats(view))
    if (card := view.distinct_card_row) is not None and card[
        "loss_high"
    ] < view.study.guessing_loss:
        return [*build_short_card_answer(view, card), *caveats]
    answer: list[Block]
    if view.constant_class_index is None:
        answer = list(_build_best_rule(view))
    else:
        answer = list(statements.build_constant_rule_statement(view, view.constant_class_index))
    if 1 < len(view.methods) <= _MAX_TABULATED_METHODS:
        table = build_compact_loss_table(view)
        if count_lines([*answer, table, *caveats]) <= _MAX_ANSWER_LINES:
            answer.append(table)
    return [*answer, *caveats]


def _build_best_rule(view: StudyView) -> Iterator[Block]:
    """If the best rule is too long, the shortest rule follows its estimates instead."""
    study = view.study
    rule_blocks: list[Block] = []
    if view.model and (study.beats_guessing or view.is_informative):
        rule_blocks = rule.build_statement(view.model, view.cases)
    shortest_blocks = []
    if study.beats_guessing and not screen.is_rule_shown(rule_blocks):
        shortest_blocks = _build_shortest_rule(view)
    is_shown = not shortest_blocks and screen.is_rule_shown(rule_blocks, _MAX_ONLY_RULE_LINES)
    yield from statements.build_best_rule_headline(view)
    yield from rule_blocks if is_shown else _build_omitted_rule_notice(rule_blocks)
    yield build_compact_estimates(view, study.overall)
    if study.beats_guessing:
        yield _build_alternatives_statement(view, names_shortest=not shortest_blocks)
        yield from shortest_blocks
        if view.is_binary and not (is_shown or shortest_blocks or study.card is not None):
            option = format_option("methods", ["points", "additive"])
            yield Paragraph(f"For a score card of five items, use {option}.", "note")
    yield from statements.build_unproven_warning(view, study.overall)


def _build_omitted_rule_notice(rule_blocks: list[Block]) -> list[Block]:
    """A rule that has no formula starts with a paragraph that says so."""
    if not rule_blocks or isinstance(rule_blocks[0], Paragraph):
        return rule_blocks[:1]
    return [Paragraph(screen.format_long_rule_notice())]


def _build_alternatives_statement(view: StudyView, names_shortest: bool) -> Paragraph:
    """Name the method, and the alternatives that a paired comparison cannot tell from it."""
    study, loss = view.study, view.loss
    ties = [format_count(len(study.tied_methods), "other method")] if study.tied_methods else []
    if names_shortest and (shortest := view.distinct_shortest_row) is not None:
        ties.append(
            f"a rule of {format_count(int(shortest['n_terms']), 'term')} "
            f"({loss.name} {loss.format_value(shortest['loss'])})"
        )
    text = f"The rule comes from {format_method_phrase(study.overall['method'])}."
    if ties:
        text += f" On these data, {' and '.join(ties)} did about as well."
    return Paragraph(text)


def _build_shortest_rule(view: StudyView) -> list[Block]:
    """Return the shortest rule if there is one and it fits on the screen; otherwise no blocks."""
    shortest, model, loss = view.distinct_shortest_row, view.study.shortest_fitted_model, view.loss
    if shortest is None or model is None:
        return []
    estimate = format_estimate(shortest, "loss", loss.format_value)
    text = f"This shorter rule did about as well, with {loss.name} {estimate}:"
    blocks = rule.build_statement(model, view.score_cases(model))
    return [Paragraph(text), *blocks] if screen.is_rule_shown(blocks) else []


def _build_caveats(view: StudyView) -> Iterator[Paragraph]:
    """Yield the statements that change what the result means."""
    study = view.study
    yield from statements.build_majority_warning(view)
    if study.separable:
        # Separation can decide which rule is selected only for two classes.
        statement = build_short_separation_statement(view)
        if view.is_binary or statement.style == "warning":
            yield statement
    yield from (Paragraph(note, "note") for note in study.notes)
