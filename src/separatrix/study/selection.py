"""Selecting rules, and measuring how much the selection biases their estimates.

Each selection is repeated on every fold's cases and scored on the cases that the fold left out,
without refitting: the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018).
A `row` is an index into the study's table of errors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.metrics.intervals import Z_95
from separatrix.study.averaging import MAX_STORED_LOSS, CaseAverager
from separatrix.study.differences import compute_half_widths, split_blocks
from separatrix.study.resampling import Replicates

# Subsets within this many binomial standard errors of the least loss count as equally good.
_SUBSET_TOLERANCE = 0.5
# A penalized rule replaces the default if its log loss is lower by this many paired standard
# errors. Always taking the least loss is less accurate in samples of a few hundred cases.
_LOG_LOSS_MARGIN = 1.0


class Selection(NamedTuple):
    """For each replicate, the selected row and its mean out-of-bag loss on its cases."""

    rows: IntArray
    losses: FloatArray

    @property
    def row(self) -> int:
        """The row selected on the whole sample."""
        return int(self.rows[0])


@dataclass(frozen=True)
class Selector:
    """Selects among the rows of one study.

    Attributes
    ----------
    losses : array of shape (candidate_count, row_count)
        Each case's out-of-bag error rate, from 0 to `MAX_STORED_LOSS`.
    sizes : array of shape (candidate_count,)
        Each row's number of variables.
    class_weights : array of shape (class_count,)
        The weights of the classes' error rates in the compared loss, summing to 1.
    estimated_losses : array of shape (candidate_count,)
        That loss as the table of errors estimates it.
    """

    losses: np.ndarray
    sizes: IntArray
    class_weights: FloatArray
    estimated_losses: FloatArray
    replicates: Replicates
    averager: CaseAverager

    def select_fixed(self, row: int) -> Selection:
        """Select `row` whatever the data."""
        return self.select_smallest(np.array([row]))

    def select_smallest(self, rows: IntArray) -> Selection:
        """Select the row with the fewest variables among those about as good as the best."""
        return _concatenate_selections(
            [self._find_smallest(rows[None], losses) for losses in self._compute_losses(rows)]
        )

    def select_smallest_among(self, selections: Sequence[Selection]) -> Selection:
        """As `select_smallest`, among the rows of `selections`."""
        return self._find_smallest(*_stack_selections(selections))

    def select_by_log_loss(
        self, selections: Sequence[Selection], log_losses: Mapping[int, np.ndarray]
    ) -> Selection:
        """Select the first of `selections`, unless another has a clearly lower log loss."""
        rows, losses = _stack_selections(selections)
        unique_rows, inverse = np.unique(rows, return_inverse=True)
        differences = np.array([log_losses[row] - log_losses[rows[0, 0]] for row in unique_rows])
        margins = _LOG_LOSS_MARGIN * self._compute_standard_errors(differences)
        blocks = split_blocks(self.replicates.weights, self.losses.shape[1])
        means = np.vstack([self._average_by_replicate(block, differences) for block in blocks])
        inverse = inverse.reshape(rows.shape)
        margins = margins[inverse]
        margins[:, 0] = 0
        return _take_least(np.take_along_axis(means, inverse, axis=1) + margins, rows, losses)

    def select_on_evidence(self, default: Selection, others: Sequence[Selection]) -> Selection:
        """Select `default`, unless another's paired interval shows its loss to be lower."""
        rows, losses = _stack_selections([default, *others])
        margins = self.compute_margins(default.row)[rows]
        margins[:, 0] = 0
        return _take_least(losses + self._compute_offsets()[rows] + margins, rows, losses)

    def select_shortest(self, best: Selection, rows: IntArray, term_counts: IntArray) -> Selection:
        """Select the row with the fewest terms within one paired standard error of `best`."""
        offsets, margins = self._compute_offsets(), self.compute_margins(best.row) / Z_95
        losses = np.column_stack([best.losses, np.vstack(list(self._compute_losses(rows)))])
        all_rows = np.column_stack([best.rows, np.tile(rows, (len(best.rows), 1))])
        estimates = losses + offsets[all_rows]
        counts = term_counts[all_rows]
        is_eligible = (counts < counts[:, :1]) & (estimates <= estimates[:, :1] + margins[all_rows])
        is_eligible[:, 0] = True
        # Estimates differ by less than 2, so the number of terms decides first.
        ranks = np.where(is_eligible, 2 * counts + estimates, np.inf)
        return _take_least(ranks, all_rows, losses)

    def compute_margins(self, baseline_row: int) -> FloatArray:
        """Return half the 95 % interval for each row's difference from `baseline_row`."""
        baseline = self.losses[baseline_row]
        return compute_half_widths(self.losses, baseline, self.averager, self.class_weights)

    def estimate_optimism(self, selection: Selection) -> float:
        """Return the amount by which selection has lowered the selected row's out-of-bag loss."""
        selected_losses = self.losses[selection.row].astype(float)
        excess, oob_totals = np.zeros((2, len(selected_losses)))
        for oob_weights, row in zip(self.replicates.oob_weights, selection.rows, strict=True):
            excess += oob_weights * (self.losses[row] - selected_losses)
            oob_totals += oob_weights
        mean_excess = excess / np.where(oob_totals > 0, oob_totals, 1)
        case_weights = self.averager.compute_case_weights(self.class_weights)
        return float(mean_excess @ case_weights) / MAX_STORED_LOSS

    def _compute_offsets(self) -> FloatArray:
        """Return each row's estimated loss minus its out-of-bag loss."""
        weights = self.averager.compute_case_weights(self.class_weights) / MAX_STORED_LOSS
        blocks = split_blocks(self.losses, self.losses.shape[1])
        return self.estimated_losses - np.concatenate([block @ weights for block in blocks])

    def _compute_losses(self, rows: IntArray) -> list[FloatArray]:
        """Return `[replicate, row]` in blocks of replicates: the mean loss of their cases."""
        row_count = self.losses.shape[1]
        row_blocks = split_blocks(rows, row_count)
        return [
            np.hstack([self._average_by_replicate(weights, self.losses[b]) for b in row_blocks])
            / MAX_STORED_LOSS
            for weights in split_blocks(self.replicates.weights, max(row_count, len(rows)))
        ]

    def _average_by_replicate(self, weights: np.ndarray, values: np.ndarray) -> FloatArray:
        """Return `[replicate, row]` for `values[row, case]`, weighted as in the loss.

        Each class is summed apart, so that integer values give equal sums on every machine.
        """
        case_costs = self.class_weights / self.averager.class_totals
        sums, totals = 0.0, 0.0
        for cost, is_in_class in zip(case_costs, self.averager.class_indicators.T > 0, strict=True):
            class_weights = weights[:, is_in_class].astype(float)
            sums += (
                cost / case_costs.max() * (class_weights @ values[:, is_in_class].T.astype(float))
            )
            totals += cost / case_costs.max() * class_weights.sum(axis=1, keepdims=True)
        return np.divide(sums, totals)

    def _compute_standard_errors(self, values: FloatArray) -> FloatArray:
        """Return the standard error of the weighted mean of each row of `values[row, case]`."""
        averager = self.averager
        class_means = (values * averager.case_weights) @ averager.class_indicators
        residuals = values - (class_means / averager.class_totals)[:, averager.y]
        contributions = residuals * averager.compute_case_weights(self.class_weights)
        if averager.groups is None:
            return np.sqrt(contributions**2 @ (1 / np.maximum(averager.case_counts, 1)))
        return np.array([np.linalg.norm(np.bincount(averager.groups, c)) for c in contributions])

    def _find_smallest(self, rows: IntArray, losses: FloatArray) -> Selection:
        rows = np.broadcast_to(rows, losses.shape)
        averager = self.averager
        case_count = 1 / np.sum(
            self.class_weights**2 / (averager.case_counts @ averager.class_indicators)
        )
        least = losses.min(axis=1, keepdims=True).clip(0, 1)
        is_good = losses <= least + _SUBSET_TOLERANCE * np.sqrt(least * (1 - least) / case_count)
        # Losses are at most 1, so the size decides first.
        return _take_least(np.where(is_good, 2 * self.sizes[rows] + losses, np.inf), rows, losses)


def _stack_selections(selections: Sequence[Selection]) -> tuple[IntArray, FloatArray]:
    """Return the rows and the losses as `[replicate, selection]`."""
    rows, losses = zip(*selections, strict=True)
    return np.column_stack(rows), np.column_stack(losses)


def _concatenate_selections(blocks: Sequence[Selection]) -> Selection:
    rows, losses = zip(*blocks, strict=True)
    return Selection(np.concatenate(rows), np.concatenate(losses))


def _take_least(ranks: FloatArray, rows: IntArray, losses: FloatArray) -> Selection:
    """Select the first column with the least rank in each replicate."""
    indices = np.arange(len(ranks)), ranks.argmin(axis=1)
    return Selection(rows[indices], losses[indices])
