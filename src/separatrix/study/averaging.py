"""Weighted means of per-case values, and the number of independent cases behind each mean."""

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset
from separatrix.study.resampling import get_case_counts, get_case_weights

# Indices into the last axis of rates: the mean over all cases, the mean weighted as in the loss,
# the mean of the classes' means, and each class's mean.
ALL, LOSS, BALANCED, CLASSES = 0, 1, 2, slice(3, None)
# A case's out-of-bag error rate is stored in one byte, in which this value means 100 %.
MAX_STORED_LOSS = 255


class CaseAverager:
    """Averages over the cases of one dataset.

    Attributes
    ----------
    class_totals, class_shares : array of shape (class_count,)
        Each class's weight, and its fraction of the total.
    loss_weights : array of shape (class_count,)
        The coefficients of the classes' error rates in the criterion's loss.
    rate_weights : array of shape (class_count, 3 + class_count)
        Maps the classes' error rates to the rates `ALL`, `LOSS`, `BALANCED` and `CLASSES`. The
        `LOSS` rate is the loss divided by the sum of `loss_weights`, so that it is at most 1.
    """

    def __init__(self, dataset: Dataset, criterion: Criterion) -> None:
        self.y, self.groups = dataset.y, dataset.groups
        self.case_weights, self.case_counts = get_case_weights(dataset), get_case_counts(dataset)
        identity = np.eye(len(dataset.classes))
        self.class_indicators = identity[dataset.y]
        self.class_totals = self.case_weights @ self.class_indicators
        self.class_shares = self.class_totals / self.class_totals.sum()
        self.loss_weights = criterion.compute_loss_weights(self.class_totals) * self.class_totals
        loss_shares = self.loss_weights / self.loss_weights.sum()
        self.rate_weights = np.column_stack(
            [self.class_shares, loss_shares, identity.mean(axis=1), identity]
        )
        # `[rate, case]`, each row summing to 1.
        self._mean_weights = np.array([self.compute_case_weights(w) for w in self.rate_weights.T])
        self._full_counts = self._count_cases(True)

    def compute_case_weights(self, class_weights: FloatArray) -> FloatArray:
        """Return case weights that sum to `class_weights` within each class."""
        return (class_weights / self.class_totals)[self.y] * self.case_weights

    def compute_means(self, values: np.ndarray) -> FloatArray:
        """Return `[..., rate]` for `values[..., case]`."""
        return values @ self._mean_weights.T

    def compute_case_means(
        self, sums: FloatArray, oob_totals: FloatArray, default: float = 0.5
    ) -> FloatArray:
        """Return `sums / oob_totals`. A case that was never out of bag gets its class's mean."""
        was_oob = oob_totals > 0
        means = sums / np.where(was_oob, oob_totals, 1)
        if not was_oob.all():
            weights = self.class_indicators.T * (self.case_weights * was_oob)
            totals = weights.sum(axis=1)
            class_means = np.divide(
                weights @ means, totals, out=np.full_like(totals, default), where=totals > 0
            )
            means[~was_oob] = class_means[self.y[~was_oob]]
        return means

    def count_effective_cases(self, losses: FloatArray, is_included: BoolArray) -> FloatArray:
        """Return `[rate]`: Kish's effective sample size of the included cases."""
        counts = self._full_counts if is_included.all() else self._count_cases(is_included)
        if self.groups is None:
            return counts
        return counts / [
            _compute_design_effect(losses[mask], self.case_counts[mask], self.groups[mask])
            for mask in self._mean_weights > 0
        ]

    def _count_cases(self, is_included: BoolArray | bool) -> FloatArray:
        weights = self._mean_weights * is_included
        squared_sums = np.square(weights) @ (1 / np.maximum(self.case_counts, 1))
        return np.square(weights.sum(axis=1)) / np.where(squared_sums > 0, squared_sums, 1)


def _compute_design_effect(losses: FloatArray, case_counts: FloatArray, groups: IntArray) -> float:
    """Return Kish's design effect of the subjects.

    One fully misclassified subject is added, because few errors cannot show a low correlation.
    """
    subject_sizes = np.bincount(groups, case_counts)
    mean_size = subject_sizes @ subject_sizes / case_counts.sum()
    residuals = losses - np.average(losses, weights=case_counts)
    subject_sums = np.bincount(groups, case_counts * residuals)
    effect = (subject_sums @ subject_sums + mean_size**2) / (case_counts @ residuals**2 + mean_size)
    return float(np.clip(effect, 1, mean_size))
