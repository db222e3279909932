"""Which rules a study recommends: one for each method, the best overall, and the shortest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from separatrix.arrays import IntArray
from separatrix.dataset import Subset
from separatrix.study.config import PENALIZED_METHODS, SelectionReason, selects_own_terms
from separatrix.study.differences import compute_compared_losses, compute_comparison_weights
from separatrix.study.planning import find_superset
from separatrix.study.selection import Selection, Selector
from separatrix.study.tables import CandidateTable

# Separation is unlikely to be chance with this many cases of the smallest class per coefficient.
_MIN_CASES_PER_COEFFICIENT = 3
# A rule then qualifies with this many errors, since one case cannot justify a further variable.
_MAX_SEPARATION_ERRORS = 1


@dataclass(frozen=True)
class Recommendation:
    """A study's selections, and the selector that can estimate their optimism."""

    selector: Selector
    by_method: list[Selection]
    overall: Selection
    shortest: Selection
    card: Selection | None
    reason: SelectionReason


def recommend_rules(
    table: CandidateTable, errors: pd.DataFrame, separable: tuple[Subset, ...]
) -> Recommendation:
    """Select among the rows of `errors`. `separable` lists the separating subsets."""
    selector = _build_selector(table, errors)
    by_method = {
        method_index: _select_subset(table, selector, method_index)
        for method_index in np.unique(table.method_indices).tolist()
    }
    term_counts = errors["n_terms"].to_numpy()
    # A constant rule can have the least loss by chance; it is selected only if no other exists.
    nonconstant = {i: selection for i, selection in by_method.items() if term_counts[selection.row]}
    overall, reason = _select_overall(
        table, selector, nonconstant or by_method, errors["n_errors"].to_numpy(), separable
    )
    is_printable = [result.classifier is not None for result in table.results]
    printable_rows = np.flatnonzero(is_printable & (term_counts > 0))
    shortest = overall
    if printable_rows.size:
        shortest = selector.select_shortest(overall, printable_rows, term_counts)
    cards = [s for i, s in by_method.items() if table.plan.methods[i].capabilities.is_card]
    card = selector.select_smallest_among(cards) if cards else None
    return Recommendation(selector, list(by_method.values()), overall, shortest, card, reason)


def _build_selector(table: CandidateTable, errors: pd.DataFrame) -> Selector:
    averager = table.averager
    class_weights = compute_comparison_weights(errors, averager, table.plan.config.criterion)
    estimated_losses = compute_compared_losses(errors, averager, class_weights)
    return Selector(
        losses=table.losses,
        sizes=errors["size"].to_numpy(),
        class_weights=class_weights / class_weights.sum(),
        estimated_losses=estimated_losses / class_weights.sum(),
        replicates=table.evaluator.replicates,
        averager=averager,
    )


def _select_subset(table: CandidateTable, selector: Selector, method_index: int) -> Selection:
    """A method that selects its own terms takes every variable that it can."""
    rows = np.flatnonzero(table.method_indices == method_index)
    if selects_own_terms(table.plan.methods[method_index]):
        subsets = tuple(table.plan.config.subsets[i] for i in table.subset_indices[rows])
        if (superset_index := find_superset(subsets)) is not None:
            return selector.select_fixed(rows[superset_index])
    return selector.select_smallest(rows)


def _select_overall(
    table: CandidateTable,
    selector: Selector,
    by_method: dict[int, Selection],
    error_counts: IntArray,
    separable: tuple[Subset, ...],
) -> tuple[Selection, SelectionReason]:
    keys = {index: table.plan.methods[index].key for index in by_method}
    penalized = [by_method[i] for key in PENALIZED_METHODS for i in by_method if keys[i] == key]
    others = [by_method[i] for i in by_method if keys[i] not in PENALIZED_METHODS]
    if not penalized:
        return selector.select_smallest_among(others), "smallest"

    log_losses = {row: metrics.log_losses for row, metrics in enumerate(table.metrics)}
    best_penalized = selector.select_by_log_loss(penalized, log_losses)
    separating = [s for s in others if error_counts[s.row] <= _MAX_SEPARATION_ERRORS]
    if separating and _has_short_separation(table, separable):
        smallest = selector.select_smallest_among(separating)
        # Screening can find a subset that separates by chance, so its loss must then be no higher.
        is_screened = table.plan.config.is_screened
        margin = 0 if is_screened else selector.compute_margins(best_penalized.row)[smallest.row]
        losses = selector.estimated_losses
        if losses[smallest.row] <= losses[best_penalized.row] + margin:
            return smallest, "separation"
    overall = selector.select_on_evidence(best_penalized, list(by_method.values()))
    return overall, "default" if overall.row == penalized[0].row else "evidence"


def _has_short_separation(table: CandidateTable, separable: tuple[Subset, ...]) -> bool:
    """Whether two classes separate on a subset that is small for the sample size."""
    dataset, replicates = table.evaluator.dataset, table.evaluator.replicates
    if dataset.positive_index is None:
        return False
    max_coefficient_count = replicates.min_class_size / _MIN_CASES_PER_COEFFICIENT
    return any(len(dataset.get_column_indices(s)) + 1 <= max_coefficient_count for s in separable)
