"""The minimum number of errors against the size of the subset."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.report.plots.style import ACCENT_COLOR, TEXT_COLOR, apply_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.separation.result import Separability


def draw_fewest_errors(ax: Axes, result: Separability) -> None:
    points = result.table[["size", "mnm"]].drop_duplicates()
    minima = points.groupby("size")["mnm"].min()
    with apply_style(ax):
        ax.plot(points["size"], points["mnm"], "o", color=ACCENT_COLOR, alpha=0.45, markersize=4)
        ax.plot(minima.index, minima, color=TEXT_COLOR, linewidth=1.4)
        ax.set(xlabel="Variables in the subset", ylabel="Fewest errors")
        ax.locator_params(integer=True)
