"""A score card's totals in each class, and its risk curve. Both show counts, not single cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from separatrix.dataset import Dataset
from separatrix.methods.points_card import CardBatch
from separatrix.model.score_card import count_cases_by_total
from separatrix.report.plots.scores import draw_class_bars
from separatrix.report.plots.style import ACCENT_COLOR, TEXT_COLOR, add_legend, apply_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_BIN_COUNT = 40
_MIN_MARKER_AREA, _MAX_MARKER_AREA = 8, 90


def draw_totals(ax: Axes, card: CardBatch, dataset: Dataset) -> None:
    """Draw a histogram of each class's totals, with the threshold on an edge of the bins."""
    scores = card.compute_scores(dataset.X)[0]
    width = np.ceil((np.ptp(scores) + 1) / _MAX_BIN_COUNT)
    steps = np.arange(scores.min() // width, scores.max() // width + 2)
    threshold = -card.intercept[0]
    edges = threshold + width * steps
    with apply_style(ax):
        totals = scores + threshold
        entries = draw_class_bars(ax, totals, dataset.y, dataset.weights, edges, dataset.classes)
        line = ax.axvline(threshold, color=TEXT_COLOR, linewidth=1.2)
        ax.set_xlabel("Total points")
        ax.locator_params(axis="x", integer=True)
        add_legend(ax, [*entries, ("threshold", line)])


def draw_risk_by_total(ax: Axes, card: CardBatch, dataset: Dataset) -> None:
    risks = card.compute_risk_table(dataset.variables)
    class_counts = count_cases_by_total(card, dataset)
    counts = class_counts.sum(axis=0)
    is_observed = counts > 0
    rates = class_counts[1, is_observed] / counts[is_observed]
    areas = np.interp(counts[is_observed], [0, counts.max()], [_MIN_MARKER_AREA, _MAX_MARKER_AREA])
    with apply_style(ax):
        ax.fill_between(
            risks.total, 100 * risks.low, 100 * risks.high, color=ACCENT_COLOR, alpha=0.2, lw=0
        )
        (curve,) = ax.plot(risks.total, 100 * risks.risk, color=ACCENT_COLOR, linewidth=1.8)
        markers = ax.scatter(risks.total[is_observed], 100 * rates, areas, TEXT_COLOR, zorder=3)
        ax.set(xlabel="Total points", ylabel="Risk (%)")
        ax.locator_params(axis="x", integer=True)
        add_legend(ax, [("risk", curve), ("observed rate", markers)])
