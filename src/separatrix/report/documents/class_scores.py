"""The scores of a rule for three or more classes, as tables or formulas, and which class wins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import INTERCEPT
from separatrix.methods.multiclass import OneVsRestBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms_text import bracket_indicators
from separatrix.report.columns import NumberColumn, TextColumn
from separatrix.report.document import Block, Detail, Formula, Paragraph, Table
from separatrix.report.formula import (
    build_terms,
    compute_class_scores,
    format_class_functions,
    format_class_weights,
)
from separatrix.report.terminal import count_lines
from separatrix.report.terms import format_terms

# A table is easier to read, so formulas replace it on the screen only if they save more lines.
_MAX_EXTRA_TABLE_LINES = 2


def build_linear_blocks(
    model: FittedModel, functions: FloatArray, X: FloatArray | None
) -> list[Block]:
    """Return `functions[class, term]`, rounded so that each row of `X` keeps its class."""
    decimals = format_class_functions(functions, X, _get_log_weights(model))
    scores = None if X is None else compute_class_scores(np.array(decimals, dtype=float), X)
    coefficients = build_coefficient_block(model, [*map(str, model.classes)], decimals)
    return [coefficients, _build_decision_statement(model, scores)]


def build_additive_blocks(
    model: FittedModel, components: Sequence[FittedModel], X: FloatArray | None
) -> list[Block]:
    """Return a one-vs-rest additive rule, given its two-class `components`."""
    from separatrix.report.documents.additive import build_additive_formula, build_term_table

    tables, formulas = [], []
    for component in components:
        label = component.classes[1]
        caption = f'The score of "{label}": each term times its coefficient.'
        tables.append(replace(build_term_table(component), caption=caption))
        formulas.append(Formula(build_additive_formula(component).terms, "", str(label)))
    scores = None
    if X is not None:
        scores = np.column_stack([part.classifier.compute_scores(X)[0] for part in components])
    return [Detail(tables, formulas), _build_decision_statement(model, scores)]


def build_coefficient_block(
    model: FittedModel, titles: Sequence[str], decimals: Sequence[Sequence[str]]
) -> Block:
    """Tabulate the used terms of `decimals[score, term]`. Shorter formulas replace the table."""
    names = bracket_indicators(format_terms(model.variables), model.variables)
    scores = list(zip(titles, decimals, strict=True))
    is_used = np.count_nonzero(np.array(decimals, dtype=float), axis=0) > 0
    is_used[-1] = True
    columns = (NumberColumn(title, compress(row, is_used), str) for title, row in scores)
    table = Table(
        [TextColumn("Term", compress([*names, INTERCEPT], is_used)), *columns],
        "Each score is the sum of each term times the coefficient in its column.",
        is_complete=True,
    )
    formulas = [Formula(build_terms(row, names), "", title) for title, row in scores]
    if count_lines([table]) <= count_lines(formulas) + _MAX_EXTRA_TABLE_LINES:
        return table
    return Detail([table], formulas)


def _get_log_weights(model: FittedModel) -> FloatArray | None:
    """Return the logarithms of a one-vs-rest rule's class weights, or None if they are equal."""
    batch = model.classifier
    has_weights = isinstance(batch, OneVsRestBatch) and np.ptp(batch.intercept)
    return batch.intercept[0] if has_weights else None


def _build_decision_statement(model: FittedModel, scores: FloatArray | None) -> Paragraph:
    """`scores[case, class]` come from the printed coefficients."""
    if (log_weights := _get_log_weights(model)) is None:
        return Paragraph("The class with the highest score wins.")
    pairs = zip(format_class_weights(log_weights, scores), model.classes, strict=True)
    weights = ", ".join(f'{weight} for "{label}"' for weight, label in pairs)
    return Paragraph(
        f"The class with the highest w / (1 + exp(-score)) wins, where w is {weights}."
    )
