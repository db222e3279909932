"""The accuracy of each method in a simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.report.plots.intervals import draw_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.simulation.result import Simulation


def draw_accuracies(ax: Axes, result: Simulation) -> None:
    accuracies = 100 * result.accuracies
    draw_intervals(
        ax,
        list(accuracies.columns),
        accuracies.mean().to_numpy(),
        *accuracies.quantile([0.025, 0.975]).to_numpy(),
        axis_label="Validation cases classified correctly (%)",
        reference=100 * (result.optimal or 1),
        reference_label="the best linear rule" if result.optimal else "",
    )
