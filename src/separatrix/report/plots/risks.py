"""The calibration and distribution of predicted risks. Both are binned, and show no single case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.metrics.intervals import compute_wilson_interval
from separatrix.metrics.risk_groups import group_by_risk
from separatrix.report.plots.scores import draw_class_bars
from separatrix.report.plots.style import ACCENT_COLOR, GRAY, add_legend, apply_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RISK_BIN_COUNT = 20


def draw_calibration(ax: Axes, risks: FloatArray, y: IntArray, weights: FloatArray) -> None:
    """Draw the observed rate against the mean risk in each group, with Wilson intervals."""
    *_, totals, mean_risks, rates = group_by_risk(risks, y, weights)
    _, lows, highs = compute_wilson_interval(rates, totals)
    limit = 100 * min(1, 1.1 * max(highs.max(), mean_risks.max()))
    with apply_style(ax):
        (diagonal,) = ax.plot([0, limit], [0, limit], color=GRAY, linestyle=":", linewidth=1)
        ax.vlines(100 * mean_risks, 100 * lows, 100 * highs, color=ACCENT_COLOR, alpha=0.55)
        (points,) = ax.plot(100 * mean_risks, 100 * rates, "o", color=ACCENT_COLOR, markersize=5)
        ax.set(xlabel="Mean predicted risk (%)", ylabel="Observed rate (%)")
        add_legend(ax, [("group of cases", points), ("perfect calibration", diagonal)])


def draw_risk_histogram(
    ax: Axes, risks: FloatArray, y: IntArray, weights: FloatArray, classes: Sequence[Any]
) -> None:
    edges = np.linspace(0, 100, _RISK_BIN_COUNT + 1)
    with apply_style(ax):
        add_legend(ax, draw_class_bars(ax, 100 * risks, y, weights, edges, classes))
        ax.set_xlabel("Predicted risk (%)")
