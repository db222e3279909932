"""Assembling a `Study` from the results of its tasks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray
from separatrix.exceptions import InputError
from separatrix.model.calibration import calibrate_model
from separatrix.model.fit import build_model
from separatrix.model.fitted_model import FittedModel
from separatrix.model.used_variables import drop_unused_variables
from separatrix.study.class_tables import (
    build_confusion_table,
    build_recall_table,
    compute_confusion_shares,
)
from separatrix.study.config import Candidate, selects_own_terms
from separatrix.study.differences import build_difference_table
from separatrix.study.estimation import RuleStatistics, correct_for_selection, has_discrimination
from separatrix.study.evaluation import CandidateEvaluator, TaskResult
from separatrix.study.recommendation import recommend_rules
from separatrix.study.result import Study
from separatrix.study.selection import Selection, Selector
from separatrix.study.tables import (
    CandidateTable,
    build_estimate_columns,
    build_regression_table,
    select_best_m2,
)
from separatrix.versions import get_software_versions


class _SelectionEstimates(NamedTuple):
    """Estimates that allow for selection. `recalls` is `[selection, class, 3]`."""

    rows: pd.DataFrame
    recalls: FloatArray
    statistics: RuleStatistics


class _SelectedRule(NamedTuple):
    """What a study keeps of its best rule, its shortest rule or its card."""

    row: pd.Series
    recalls: pd.DataFrame
    confusion_matrix: pd.DataFrame
    beats_guessing: bool
    model: FittedModel | None


def summarize_study(
    evaluator: CandidateEvaluator, results: Mapping[Candidate, TaskResult]
) -> Study:
    """Build the tables, select the rules, and calibrate their models."""
    dataset, plan, config = evaluator.dataset, evaluator.plan, evaluator.plan.config
    if not any(result.metrics for result in results.values()):
        raise InputError(
            f"No studied subset gave a rule with {', '.join(config.methods)}. A hard margin "
            "needs groups that separate; try a method that allows errors, such as rip."
        )
    seconds, subset_results = dict.fromkeys(config.methods, 0.0), {}
    for candidate in sorted(results, key=lambda candidate: candidate.subset_index):
        seconds[config.methods[candidate.method_index]] += results[candidate].seconds
        if subset_result := results[candidate].subset_result:
            subset_results[config.subsets[candidate.subset_index]] = subset_result
    separable = tuple(subset for subset, result in subset_results.items() if result.is_separable)

    table = CandidateTable(evaluator, results)
    errors = table.build_error_table()
    recommendation = recommend_rules(table, errors, separable)
    overall, shortest, card = recommendation.overall, recommendation.shortest, recommendation.card
    # One rule has one estimate, even if it is both the best and the shortest, or the card.
    named_selections = {s.row: s for s in (card, shortest, overall) if s is not None}
    selections = [*recommendation.by_method, *named_selections.values()]
    estimates = _estimate_selections(table, errors, recommendation.selector, selections)
    method_count = len(recommendation.by_method)
    rules = {
        row: _build_selected_rule(table, estimates, index)
        for index, row in enumerate(named_selections, start=method_count)
    }
    best_rule, shortest_rule = rules[overall.row], rules[shortest.row]
    card_rule = None if card is None else rules[card.row]
    return Study(
        config=config,
        dataset=dataset,
        losses=table.losses,
        class_totals=tuple(dataset.class_totals.tolist()),
        row_count=dataset.row_count,
        subject_count=None if dataset.groups is None else len(np.unique(dataset.groups)),
        errors=errors,
        coefficients=table.build_coefficient_table(errors),
        best_m2=select_best_m2(errors),
        recommended=estimates.rows.iloc[:method_count],
        differences=build_difference_table(
            errors, table.losses, dataset, config.criterion, overall.row
        ),
        regression=build_regression_table(dataset, subset_results),
        steps=plan.steps,
        overall=best_rule.row,
        shortest=shortest_rule.row,
        card=card_rule.row if card_rule else None,
        recalls=best_rule.recalls,
        shortest_recalls=shortest_rule.recalls,
        confusion_matrix=best_rule.confusion_matrix,
        selection_reason=recommendation.reason,
        selection_frequencies=table.build_frequency_table(overall.rows[1:]),
        fitted_model=best_rule.model,
        shortest_fitted_model=shortest_rule.model,
        card_fitted_model=card_rule.model if card_rule else None,
        beats_guessing=best_rule.beats_guessing,
        separable=separable,
        seconds=seconds,
        versions=dict(get_software_versions()),
        notes=plan.notes,
        plan_note=plan.omission_note,
    )


def _estimate_selections(
    table: CandidateTable, errors: pd.DataFrame, selector: Selector, selections: Sequence[Selection]
) -> _SelectionEstimates:
    rows = np.array([selection.row for selection in selections])
    optimism = np.array([selector.estimate_optimism(selection) for selection in selections])
    statistics = correct_for_selection(
        table.get_statistics(rows), optimism, selector.class_weights, table.averager
    )
    estimates = table.estimate_measures(statistics)
    # One constructor is several times as fast as assigning 25 columns.
    columns = {name: column.array.take(rows) for name, column in errors.items()}
    selected_rows = pd.DataFrame(columns | build_estimate_columns(statistics, estimates), rows)
    return _SelectionEstimates(selected_rows, np.stack(estimates.recalls, axis=-1), statistics)


def _build_selected_rule(
    table: CandidateTable, estimates: _SelectionEstimates, index: int
) -> _SelectedRule:
    dataset, statistics = table.evaluator.dataset, estimates.statistics
    row, recalls = estimates.rows.iloc[index], estimates.recalls[index]
    confusion_shares = compute_confusion_shares(
        recalls[:, 0], statistics.error_shares[index], dataset.class_totals
    )
    return _SelectedRule(
        row=row,
        recalls=build_recall_table(recalls, dataset.classes),
        confusion_matrix=build_confusion_table(confusion_shares, dataset.classes),
        beats_guessing=_is_better_than_guessing(row, has_discrimination(statistics)[index]),
        model=_build_calibrated_model(table, estimates.rows.index[index]),
    )


def _is_better_than_guessing(row: pd.Series, is_discriminating: bool) -> bool:
    """Test the loss's upper limit, or only its estimate if the AUC test has already passed."""
    loss = row["loss"] if is_discriminating else row["loss_high"]
    return bool(row["n_terms"] > 0 and loss < row["guessing_loss"])


def _build_calibrated_model(table: CandidateTable, row: int) -> FittedModel | None:
    """Return the row's own classifier as a model, with risks from its folds' out-of-bag scores."""
    evaluator, plan = table.evaluator, table.plan
    candidate, classifier = table.candidates[row], table.results[row].classifier
    if classifier is None:
        return None
    dataset = evaluator.dataset.select_variables(plan.config.subsets[candidate.subset_index])
    method = plan.methods[candidate.method_index]
    model = build_model(dataset, method, classifier, plan.fit_criterion)
    if not model.card:
        if (scores := table.results[row].calibration_scores) is None:
            scores = evaluator.compute_fold_scores(candidate)
        oob_weights = evaluator.replicates.oob_weights[: len(scores)]
        model = calibrate_model(model, dataset, scores, oob_weights)
    # New cases then need only the variables in the printed rule.
    return drop_unused_variables(model) if selects_own_terms(method) else model
