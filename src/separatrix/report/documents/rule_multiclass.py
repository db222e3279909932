"""The blocks that state a rule for three or more classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import LinearBatch
from separatrix.methods.multiclass import CompositeBatch, OneVsRestBatch, PairwiseBatch, list_pairs
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.report.columns import CountColumn, TextColumn
from separatrix.report.document import Block, Paragraph, Table
from separatrix.report.documents import data
from separatrix.report.documents.class_scores import (
    build_additive_blocks,
    build_coefficient_block,
    build_linear_blocks,
)
from separatrix.report.documents.rule_length import collapse_long_rule
from separatrix.report.formula import format_coefficients

# A rule with more coefficients is collapsed in a report and omitted from the default summary.
_MAX_PRINTED_COEFFICIENTS = 120


def get_components(model: FittedModel) -> list[FittedModel]:
    """Return the two-class rules that a composite model combines; none for any other model."""
    batch = model.classifier
    if isinstance(batch, PairwiseBatch):
        pairs = [(model.classes[i], model.classes[j]) for i, j in list_pairs(len(model.classes))]
    elif isinstance(batch, OneVsRestBatch):
        pairs = [("the rest", label) for label in model.classes]
    else:
        return []
    return [
        replace(model, classifier=component, classes=pair, criterion=None, calibrator=None)
        for component, pair in zip(batch.components, pairs, strict=True)
    ]


def get_class_functions(model: FittedModel) -> FloatArray | None:
    """Return `[class, term]`, the intercept last, if each class's score is linear."""
    batch = model.classifier
    if isinstance(batch, OneVsRestBatch) and not np.ptp(batch.intercept):
        return None if model.method == "additive" else _stack_components(batch)
    if (coef := getattr(batch, "coef", None)) is None:
        return None
    return np.column_stack([coef[0], batch.intercept[0]])


def build_rule_blocks(model: FittedModel, X: FloatArray | None) -> list[Block]:
    """Return a rule that is not quadratic, with digits that keep the class of each row of `X`."""
    batch = model.classifier
    if isinstance(batch, CompositeBatch):
        parts = cast("Sequence[LinearBatch | AdditiveBatch]", batch.components)
        count = sum(int(np.count_nonzero(part.coef)) + 1 for part in parts)
        if isinstance(batch, PairwiseBatch):
            build_blocks = partial(_build_pair_blocks, model, X)
        elif model.method == "additive":
            build_blocks = partial(build_additive_blocks, model, get_components(model), X)
        else:
            build_blocks = partial(build_linear_blocks, model, _stack_components(batch), X)
    else:
        functions = get_class_functions(model)
        assert functions is not None
        count, build_blocks = functions.size, partial(build_linear_blocks, model, functions, X)
    return collapse_long_rule(build_blocks, count, _MAX_PRINTED_COEFFICIENTS)


def _stack_components(batch: CompositeBatch) -> FloatArray:
    """Return `[component, term]` of linear components, with the intercept last."""
    parts = cast("Sequence[LinearBatch]", batch.components)
    return np.array([[*part.coef[0], *part.intercept] for part in parts])


def _build_pair_blocks(model: FittedModel, X: FloatArray | None) -> list[Block]:
    components = get_components(model)
    titles = [f"{part.classes[1]} or {part.classes[0]}" for part in components]
    decimals = [format_coefficients(cast(LinearBatch, part.classifier), X) for part in components]
    return [
        build_coefficient_block(model, titles, decimals),
        Paragraph(
            "A score of 0 or more is a vote for the first class in its name, and below 0 for the "
            "second. The class with the most votes wins; predict breaks a tie by the scores."
        ),
    ]


def build_pair_search_statement(model: FittedModel) -> Iterator[Paragraph]:
    """Yield whether each pair's exact search finished. The vote itself is never proven."""
    searches = [part.search for part in get_components(model) if part.search]
    if stopped_count := sum(not search.proven[0] for search in searches):
        yield Paragraph(
            f"The search stopped before it finished for {stopped_count:,} of {len(searches):,} "
            f"pairs of classes, so better rules may exist. A larger "
            f"{format_option('time_limit')} or {format_option('max_work')} may find them.",
            "warning",
        )
    elif searches and model.diagnostics.n_errors:
        yield Paragraph(
            "Each pair's search finished, but another rule may have fewer errors in all."
        )


def build_proof_table(model: FittedModel) -> Iterator[Table]:
    """Yield what the exact search proved of each pair, which is nothing about the vote."""
    searches = [(part.classes, part.search) for part in get_components(model) if part.search]
    if searches:
        yield Table(
            [
                TextColumn("Pair", (f"{pair[1]} or {pair[0]}" for pair, _ in searches)),
                CountColumn("Objective", (batch.objective[0] for _, batch in searches)),
                CountColumn("Lower bound", (batch.lower_bound[0] for _, batch in searches)),
                TextColumn("Search", ("proven" if b.proven[0] else "stopped" for _, b in searches)),
            ],
            "The errors that each pair's search counted, on the cases of those two classes. A "
            "proof holds for its pair only: a rule with fewer errors in all may exist.",
            data.format_json_advice(),
        )
