"""The measures of a rule for three or more classes: overall, and each class against the rest."""

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.metrics.intervals import Interval, combine_class_intervals
from separatrix.metrics.joint_counts import JointTable, count_cells
from separatrix.model.fitted_model import FittedModel
from separatrix.validation.cases import PredictedCases, check_scored_rows
from separatrix.validation.classification import Estimate, estimate_proportion
from separatrix.validation.comparison import build_multiclass_comparison_table
from separatrix.validation.measures import build_measure_table, tabulate_estimates
from separatrix.validation.result import Validation
from separatrix.validation.subgroups import Subgroups, build_subgroup_table

# Keeps the log odds finite where a probability has underflowed.
_MIN_PROBABILITY = np.finfo(float).tiny


def validate_multiclass(
    model: FittedModel,
    dataset: Dataset,
    subgroups: Subgroups | None,
    against: tuple[FittedModel, Dataset] | None,
) -> Validation:
    """A class with no case gets NaN measures, and is left out of the balanced error."""
    rows = dataset.weights > 0
    predicted, scores = _apply_model(model, dataset.X, dataset)
    outcomes, y = _build_outcomes(predicted, dataset).select_rows(rows), dataset.y[rows]
    notes = [*model.format_range_notes(dataset.X, dataset.row_ids)]

    def measure_class(index: int) -> pd.DataFrame:
        cases = PredictedCases(
            is_positive=dataset.y == index,
            is_predicted_positive=predicted == index,
            scores=scores[index],
            log_odds=scores[index] if model.has_probabilities else None,
            weights=dataset.weights,
            groups=dataset.groups,
        )
        return build_measure_table(cases.select_rows(rows)).drop("error")

    def measure_subgroup(mask: np.ndarray) -> pd.DataFrame:
        return _build_error_table(outcomes.select_rows(mask), y[mask])

    comparison = None
    if against:
        other_model, other_X = against[0], against[1].X
        other_predicted, _ = _apply_model(other_model, other_X, dataset)
        other_outcomes = _build_outcomes(other_predicted, dataset).select_rows(rows)
        comparison = build_multiclass_comparison_table(outcomes, other_outcomes, y)
        notes += other_model.format_range_notes(other_X, dataset.row_ids)

    class_tables = {label: measure_class(index) for index, label in enumerate(dataset.classes)}
    cells = count_cells(dataset.y, predicted, len(dataset.classes), dataset.sample_weight)
    return Validation(
        measures=_build_error_table(outcomes, y),
        class_measures=pd.concat(class_tables, names=["class"]),
        joint_table=JointTable(classes=dataset.classes, cells=cells),
        subgroups=subgroups and build_subgroup_table(subgroups, dataset, measure_subgroup),
        comparison=comparison,
        by=subgroups.name if subgroups else None,
        model=model,
        against_model=against[0] if against else None,
        dataset=dataset,
        notes=tuple(dict.fromkeys(notes)),
    )


def _apply_model(
    model: FittedModel, X: FloatArray, dataset: Dataset
) -> tuple[IntArray, FloatArray]:
    """Return the predicted classes, and scores by `[class, case]` against the other classes.

    Both follow the order of `dataset.classes`. With probabilities the scores are log odds.
    """
    compute = model.compute_probabilities if model.has_probabilities else model.compute_class_scores
    with np.errstate(over="ignore", invalid="ignore"):
        predicted, values = model.classify(X).class_indices, compute(X)
    check_scored_rows(np.count_nonzero(np.isnan(values), axis=1) == 0, dataset)
    dataset_indices = np.array([dataset.classes.index(label) for label in model.classes])
    values = values.T[dataset_indices.argsort()]
    contrast = _compute_log_odds if model.has_probabilities else _compute_score_margins
    return dataset_indices[predicted], contrast(values)


def _compute_log_odds(probabilities: FloatArray) -> FloatArray:
    largest = probabilities.argmax(axis=0), np.arange(probabilities.shape[1])
    complements = 1 - probabilities
    # The largest probability may round to 1, so its complement is the sum of the others.
    others = probabilities.copy()
    others[largest] = 0
    complements[largest] = others.sum(axis=0)
    return np.log(probabilities.clip(_MIN_PROBABILITY) / complements.clip(_MIN_PROBABILITY))


def _compute_score_margins(scores: FloatArray) -> FloatArray:
    """Return each score less the largest score of another class."""
    second_largest, largest = np.partition(scores, -2, axis=0)[-2:]
    return scores - np.where(scores == largest, second_largest, largest)


def _build_outcomes(predicted: IntArray, dataset: Dataset) -> PredictedCases:
    """Return a two-class problem in which every case is positive, so that a miss is an error."""
    return PredictedCases(
        is_positive=np.full(len(predicted), True),
        is_predicted_positive=predicted == dataset.y,
        scores=np.zeros(len(predicted)),
        log_odds=None,
        weights=dataset.weights,
        groups=dataset.groups,
    )


def _build_error_table(outcomes: PredictedCases, y: IntArray) -> pd.DataFrame:
    class_errors = [
        estimate_proportion(outcomes.select_rows(y == index), "error")
        for index in np.flatnonzero(np.bincount(y))
    ]
    balanced = combine_class_intervals(Interval(*np.transpose(class_errors)), 1 / len(class_errors))
    error = estimate_proportion(outcomes, "error")
    return tabulate_estimates({"error": error, "balanced_error": Estimate(*map(float, balanced))})
