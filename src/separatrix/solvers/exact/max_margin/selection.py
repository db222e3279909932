"""Runs the tie-break within the limits, and holds each replicate's selected rule."""

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.budget import Budget
from separatrix.solvers.exact.max_margin.active_set import allocate_active_set
from separatrix.solvers.exact.max_margin.tie_break import (
    Selection,
    TieBreakData,
    TieBreakState,
    advance_tie_break,
    allocate_tie_break,
)
from separatrix.solvers.exact.presolve.merging import MergedProblem
from separatrix.solvers.records import as_structured_array

# The work between two checks of the time limit and of cancellation.
_SLICE_WORK = 30_000_000
# The tie-break may run until this multiple of the time limit, which the search may have used up.
_MAX_TIME_FRACTION = 1.03


class RuleSelector:
    """`rules[replicate]` holds the coefficients and the intercept, or NaN before any candidate."""

    def __init__(
        self, merged: MergedProblem, scales: FloatArray, budget: Budget, *, has_extreme_rows: bool
    ) -> None:
        self._data = TieBreakData(
            merged.points, merged.signed_weights, merged.shared_weights, scales, merged.origin_index
        )
        if has_extreme_rows and merged.origin_index < 0:
            self._data = _adapt_to_extreme_values(self._data)
        point_count, column_count = merged.points.shape
        self._budget = budget
        self._workspace = allocate_tie_break(point_count)
        self._active_set = allocate_active_set(point_count, column_count)
        self._selections = Selection.allocate(len(scales))
        self._fields = as_structured_array(self._selections)
        self._fields["loss"] = self._fields["squared_norm"] = self._fields["search_loss"] = np.inf
        self._fields["tolerance"] = merged.tolerances
        self.rules = np.full((len(scales), column_count + 1), np.nan)

    @property
    def losses(self) -> FloatArray:
        """Each rule's loss without the unavoidable part; infinite before any candidate."""
        return self._fields["loss"]

    @property
    def has_max_margin(self) -> BoolArray:
        return np.isfinite(self._fields["squared_norm"]) & ~self._fields["is_truncated"]

    def set_search_losses(self, losses: FloatArray) -> None:
        """State each replicate's optimal loss, which reveals a candidate that rounding spoiled."""
        self._fields["search_loss"] = losses

    def add_candidates(
        self, replicate_indices: IntArray, candidates: FloatArray, work_limits: IntArray
    ) -> None:
        """Try the candidates in order, each replicate's until its entry of `work_limits` is used.

        A replicate's first candidate is always evaluated.
        """
        self._fields["remaining_work"], self._fields["has_candidate"] = work_limits, False
        TieBreakState.view(self._workspace.state).candidate_index = 0
        arguments = (self._data, self._workspace, self._active_set, replicate_indices, candidates)
        while not advance_tie_break(*arguments, self._selections, self.rules, _SLICE_WORK):
            self._budget.context.check_cancelled()
            if self._budget.time_fraction > _MAX_TIME_FRACTION:
                self._fields["remaining_work"] = 0


def _adapt_to_extreme_values(data: TieBreakData) -> TieBreakData:
    """Return an equivalent problem on which the active-set method keeps the smallest values.

    The point with the smallest value comes first and becomes the anchor, because differences from
    it lose no digits. A common factor on the scales keeps squares of 1e-300 in the float range.
    """
    scales = data.scales.max(axis=0)
    magnitudes = np.abs(data.points) / np.where(scales > 0, scales, 1.0)
    minima = magnitudes.min(axis=1, where=magnitudes > 0, initial=magnitudes.max())
    order = minima.argsort(kind="stable")
    exponent = np.frexp([minima.min(), magnitudes.max()])[1].sum() // 2
    return TieBreakData(
        data.points[order],
        data.signed_weights.take(order, axis=1),
        data.shared_weights.take(order, axis=1),
        np.ldexp(data.scales, exponent),
        data.origin_index,
    )
