"""A rule's outputs on labeled cases, and variances that allow for weights and subjects."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.model.fitted_model import FittedModel, compute_sigmoid


def check_scored_rows(is_scored: BoolArray, dataset: Dataset) -> None:
    if not is_scored.all():
        row = dataset.row_ids[is_scored.argmin()]
        raise InputError(f"Cannot score row {row}: its values are too large.")


@dataclass(frozen=True, kw_only=True)
class PredictedCases:
    """One value per row. Scores and log odds point to the positive class."""

    is_positive: BoolArray
    is_predicted_positive: BoolArray
    scores: FloatArray
    log_odds: FloatArray | None
    weights: FloatArray
    groups: IntArray | None

    @classmethod
    def from_model(cls, model: FittedModel, dataset: Dataset) -> Self:
        """`dataset` has the model's two classes, in either order."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores = model.classifier.compute_scores(dataset.X)[0]
        check_scored_rows(np.isfinite(scores), dataset)
        is_predicted_positive = scores >= 0
        log_odds = model.compute_log_odds(scores) if model.has_probabilities else None
        if dataset.classes != model.classes:
            scores, is_predicted_positive = -scores, ~is_predicted_positive
            log_odds = None if log_odds is None else -log_odds
        return cls(
            is_positive=dataset.y == 1,
            is_predicted_positive=is_predicted_positive,
            scores=scores,
            log_odds=log_odds,
            weights=dataset.weights,
            groups=dataset.groups,
        )

    @cached_property
    def risks(self) -> FloatArray:
        assert self.log_odds is not None
        return compute_sigmoid(self.log_odds)

    @cached_property
    def cell_indices(self) -> IntArray:
        """Each row's index into the flattened confusion matrix."""
        return 2 * self.is_positive + self.is_predicted_positive

    @cached_property
    def confusion(self) -> FloatArray:
        """The weights by `[actual, predicted]` class."""
        return np.bincount(self.cell_indices, self.weights, 4).reshape(2, 2).astype(float)

    @property
    def total_weight(self) -> float:
        return float(self.confusion.sum())

    def select_rows(self, rows: Any) -> Self:
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays.update({name: array[rows] for name, array in arrays.items() if array is not None})
        return type(self)(**arrays)

    def compute_variance(self, influences: FloatArray) -> float:
        """Return the variance of a statistic whose error is the weighted sum of `influences`.

        With subjects it is the cluster-robust variance, but never below that of independent cases.
        """
        weighted = self.weights * influences
        variance = float(weighted @ influences)
        if self.groups is None:
            return variance
        subject_count = int(np.count_nonzero(np.bincount(self.groups)))
        subject_sums = np.bincount(self.groups, weighted)
        correction = subject_count / max(subject_count - 1, 1)
        return max(variance, correction * float(subject_sums @ subject_sums))

    def compute_design_effect(self, values: np.ndarray, mask: BoolArray) -> float:
        """Return the factor by which subjects inflate the variance of a mean over `mask`.

        Constant `values` show no correlation, so then a subject's cases count as identical.
        """
        weights = self.weights * mask
        if self.groups is None or not weights.any():
            return 1.0
        deviations = (values - weights @ values / weights.sum()) * mask
        if np.ptp(values[weights > 0].astype(float)) == 0:
            subject_weights = np.bincount(self.groups, weights)
            return max(1.0, float(subject_weights @ subject_weights / weights.sum()))
        return self.compute_variance(deviations) / float(weights @ deviations**2)
