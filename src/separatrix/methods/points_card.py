"""Fitted score cards: their totals, their decisions and the risk at each total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Variable
from separatrix.methods.batch import ParametricBatch
from separatrix.preprocessing.items import Item, evaluate_items, list_possible_totals

_Z_95 = NormalDist().inv_cdf(0.975)
# A card of "value" items lists at most about this many totals in its risk table.
_MAX_LISTED_TOTAL_COUNT = 25


class RiskTable(NamedTuple):
    """The probability of the positive class at each total, with its 95 % interval."""

    total: IntArray
    risk: FloatArray
    low: FloatArray
    high: FloatArray


@dataclass(frozen=True, kw_only=True)
class CardBatch(ParametricBatch):
    """A case is positive if its total, `points @ evaluate_items(items, X)`, reaches `min_total`.

    The score is the total plus `intercept`, which is 0.5 - `min_total`, so that no case is on the
    boundary. If totals can be fractional, a small tolerance replaces the 0.5.

    Attributes
    ----------
    points : array of shape (replicate_count, item_count)
        Integers. A condition never has negative points: its negation has positive ones instead.
    objective, lower_bound : arrays of shape (replicate_count,)
        The card's loss, recounted from its points, and a lower bound for every allowed card.
    proven, tie_broken : arrays of shape (replicate_count,)
        Whether the two are equal, and whether the search also finished among the tied cards.
    risk_coef, risk_covariance : arrays of shape (replicate_count, 2) and (replicate_count, 2, 2)
        The intercept and slope of the log odds as a function of the total, and their covariance.
    total_range : array of shape (replicate_count, 2)
        The lowest and highest total of the training cases.
    work : array of shape (replicate_count,), optional
        What each search used, in the units of `max_work`; a model file lacks it.
    """

    items: tuple[Item, ...]
    points: FloatArray
    objective: FloatArray
    lower_bound: FloatArray
    proven: BoolArray
    tie_broken: BoolArray
    risk_coef: FloatArray
    risk_covariance: FloatArray
    total_range: FloatArray
    work: IntArray | None = None

    @property
    def min_total(self) -> FloatArray:
        """Each replicate's integer threshold: the lowest total that is classified as positive."""
        return np.ceil(-self.intercept) + 0.0

    @property
    def term_counts(self) -> IntArray:
        """Each replicate's number of items."""
        return (np.abs(self.points) > 0).sum(axis=1)

    def compute_totals(self, X: FloatArray) -> FloatArray:
        """Return `[replicate, case]`."""
        return self.points @ evaluate_items(self.items, X)

    def compute_scores(self, X: FloatArray) -> FloatArray:
        return self.compute_totals(X) + self.intercept[:, None]

    def compute_log_odds(self, X: FloatArray) -> FloatArray:
        return self.risk_coef[:, :1] + self.risk_coef[:, 1:] * self.compute_totals(X)

    def select_columns(self, columns: IntArray) -> Self:
        """Return the batch for `X[:, columns]`. It must not depend on the other columns."""
        new_columns = {column: index for index, column in enumerate(columns.tolist())}
        batch = self.drop_unused_items()
        items = tuple(item.renumber_columns(new_columns) for item in batch.items)
        return replace(batch, items=items)

    def take(self, replicate_indices: Sequence[int] | IntArray) -> Self:
        return super().take(replicate_indices).drop_unused_items()

    def drop_unused_items(self) -> Self:
        used = np.flatnonzero((np.abs(self.points) > 0).any(axis=0))
        items = tuple(self.items[index] for index in used)
        return replace(self, items=items, points=self.points.take(used, axis=1))

    def compute_risk_table(self, variables: Sequence[Variable]) -> RiskTable:
        """Return the first replicate's risks, with Wald intervals on the scale of the log odds.

        `variables` excludes the totals that would need two levels of one category.
        """
        totals = self._list_totals(variables)
        design = np.column_stack([np.ones(len(totals)), totals])
        log_odds = design @ self.risk_coef[0]
        variances = (design @ self.risk_covariance[0] * design).sum(axis=1)
        half_widths = _Z_95 * np.sqrt(variances.clip(0))
        limits = np.stack([log_odds, log_odds - half_widths, log_odds + half_widths])
        return RiskTable(totals, *np.exp(-np.logaddexp(0, -limits)))

    def _list_totals(self, variables: Sequence[Variable]) -> IntArray:
        """Return every total that the conditions can give, or a grid over the training range."""
        if not all(item.is_condition for item in self.items):
            low, high = floor(self.total_range[0, 0]), ceil(self.total_range[0, 1])
            stride = max(1, ceil((high - low) / _MAX_LISTED_TOTAL_COUNT))
            return np.arange(low + (int(self.min_total[0]) - low) % stride, high + 1, stride)
        return list_possible_totals(self.items, self.points[0], variables)
