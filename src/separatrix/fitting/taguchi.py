"""What the summary of a Mahalanobis-Taguchi model states about a sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betainccinv

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.fitting.result import ScoredCases
from separatrix.methods.taguchi_unit_space import UnitSpace

# The gains take up to twice as many matrix decompositions as there are columns.
MAX_GAIN_COLUMNS = 200
# A count of false alarms with a smaller tail probability contradicts the stated rate.
_SIGNIFICANCE_LEVEL = 0.01


@dataclass(frozen=True)
class DistanceSummary:
    """The distances of `cases` from `unit_space`. Counts use the cases' weights."""

    unit_space: UnitSpace
    cases: ScoredCases
    false_alarm_rate: float
    is_training_data: bool

    @cached_property
    def distances(self) -> FloatArray:
        return self.unit_space.compute_distances(self.cases.dataset.X)

    @cached_property
    def is_reference(self) -> BoolArray:
        return self.cases.dataset.y == self.unit_space.reference_index

    @cached_property
    def flagged_indices(self) -> IntArray:
        """The cases beyond the threshold, the most distant first."""
        is_flagged = self.cases.predicted != self.unit_space.reference_index
        indices = np.flatnonzero(is_flagged & (self.cases.weights > 0))
        return indices[np.argsort(-self.distances[indices], kind="stable")]

    @property
    def reference_count(self) -> float:
        return float(self.cases.dataset.class_totals[self.unit_space.reference_index])

    @cached_property
    def gains(self) -> FloatArray | None:
        """Each column's signal-to-noise gain; None without abnormal cases or with too many columns.

        A single column has no gain either.
        """
        X, weights = self.cases.dataset.X, self.cases.weights * ~self.is_reference
        if not (weights.any() and 1 < X.shape[1] <= MAX_GAIN_COLUMNS):
            return None
        return self.unit_space.compute_gains(X[weights > 0], weights[weights > 0])

    @cached_property
    def held_out_alarm_count(self) -> float | None:
        """The number of reference cases that a unit space without them flags, if it is defined.

        A training case is left out by comparing its own distance with the beta limit of Tracy,
        Young and Mason (1992), which is equivalent to refitting.
        """
        weights = self.cases.weights * self.is_reference
        if not self.is_training_data:
            return float(weights[self.flagged_indices].sum())
        if (weights % 1).any():
            return None
        squares, n = np.square(self.distances) * len(self.unit_space.mean), self.reference_count
        # The training cases' squared Mahalanobis distances sum to (n - 1) times the rank.
        rank = round(weights @ squares / (n - 1))
        if not 0 < rank < n - 1:
            return None
        fraction = betainccinv(rank / 2, (n - rank - 1) / 2, self.false_alarm_rate)
        return float(weights @ (squares > fraction * (n - 1) ** 2 / n))

    @property
    def has_excess_alarms(self) -> bool:
        """Whether a binomial test finds more false alarms than `false_alarm_rate` allows."""
        if not (count := self.held_out_alarm_count):
            return False
        tail = betainc(count, self.reference_count - count + 1, self.false_alarm_rate)
        return bool(tail < _SIGNIFICANCE_LEVEL)
