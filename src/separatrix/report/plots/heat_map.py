"""The heat map of a study's estimates by method and subset."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.report.plots.intervals import compute_row_heights, format_row_labels
from separatrix.report.plots.style import GRAY, TEXT_COLOR, apply_style
from separatrix.report.study_view import StudyView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SUBSETS = 64
MAX_NARROW_SUBSETS = 8
_MAX_VARIABLES = 24
# With at most this many subsets, each cell is annotated with its value.
_MAX_ANNOTATED_SUBSETS = 20
# A square-root color scale resolves the small losses, among which the choice is made.
_COLOR_EXPONENT = 0.5


def compute_heat_map_size(view: StudyView, max_subsets: int = MAX_SUBSETS) -> tuple[float, float]:
    variables = _select_variables(view, view.rank_subsets(max_subsets))
    row_count = len(view.methods) + compute_row_heights(format_row_labels(variables)).sum()
    return 8.8 if max_subsets > MAX_NARROW_SUBSETS else 4.4, max(2.4, 1.2 + 0.22 * row_count)


def draw_heat_map(ax: Axes, view: StudyView, max_subsets: int = MAX_SUBSETS) -> None:
    """Draw one column per subset, best first: a cell per method, and a dot per variable."""
    subsets = view.rank_subsets(max_subsets)
    rows = view.study.errors[view.study.errors["features"].isin(subsets)]
    cells = rows.groupby(["method", "features"])["loss"].first().unstack()
    losses = view.loss.scale * cells.reindex(index=view.methods, columns=subsets).to_numpy()
    variables = _select_variables(view, subsets)
    name_sets = [set(view.get_names(label)) for label in subsets]
    labels = format_row_labels(variables)
    heights = compute_row_heights(labels)
    positions = len(view.methods) - 0.1 + heights.cumsum() - heights / 2
    with apply_style(ax):
        _draw_cells(ax, losses, view.loss.format_axis_label(f"Unadjusted {view.loss.name}"))
        for name, position in zip(variables, positions, strict=True):
            columns = [i for i, names in enumerate(name_sets) if name in names]
            ax.axhline(position, color=GRAY, linewidth=0.4, alpha=0.5)
            ax.plot(columns, np.full(len(columns), position), "o", color=TEXT_COLOR, markersize=4)
        best = subsets.index(view.study.overall["features"])
        ax.axvspan(best - 0.5, best + 0.5, fill=False, ec=TEXT_COLOR, zorder=3, clip_on=False)
        ax.set_yticks([*range(len(view.methods)), *positions], [*view.methods, *labels])
        ax.set(xticks=[], xlim=(-0.5, len(subsets) - 0.5))
        ax.set_ylim(positions[-1] + heights[-1] / 2 + 0.1, -0.5)
        ax.set_xlabel("Subsets of variables, best first")
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)


def _select_variables(view: StudyView, subsets: list[str]) -> list[str]:
    """Return the names of the variables in the best `subsets`, in the order of the data."""
    smallest_first = sorted(subsets, key=lambda label: len(view.get_names(label)) > _MAX_VARIABLES)
    names = dict.fromkeys(name for label in smallest_first for name in view.get_names(label))
    selected = set(list(names)[:_MAX_VARIABLES])
    return [variable.name for variable in view.dataset.variables if variable.name in selected]


def _draw_cells(ax: Axes, losses: FloatArray, label: str) -> None:
    from matplotlib.colors import PowerNorm

    low = np.nanmin(losses)
    high = max(np.nanmax(losses), 1.1 * low) or 1.0
    norm = PowerNorm(_COLOR_EXPONENT, low, high)
    edges = (np.arange(size + 1) - 0.5 for size in losses.shape[::-1])
    mesh = ax.pcolormesh(*edges, losses, cmap="YlGnBu", norm=norm, edgecolors="w", linewidth=0.3)
    colorbar = ax.figure.colorbar(mesh, ax=ax, location="top", label=label, pad=0.02, aspect=40)
    colorbar.ax.set_frame_on(False)
    # Evenly spaced in color, since evenly spaced values would leave the low end without ticks.
    ticks = low + (high - low) * np.linspace(0, 1, 5) ** (1 / _COLOR_EXPONENT)
    decimals = max(0, int(np.ceil(-np.log10(ticks[1] - ticks[0]))), int(high < 100))
    colorbar.set_ticks(ticks.tolist(), labels=[f"{tick:.{decimals}f}" for tick in ticks])
    rows, columns = np.nonzero(np.isnan(losses))
    ax.plot(columns, rows, "x", color=GRAY, markersize=3, markeredgewidth=0.6)
    if losses.shape[1] <= _MAX_ANNOTATED_SUBSETS:
        for row, column in np.argwhere(np.isfinite(losses)):
            value = losses[row, column]
            color = "white" if norm(value) > 0.55 else TEXT_COLOR
            text = f"{value:.1f}" if high >= 1 else f"{value:.2f}"
            ax.text(column, row, text, color=color, ha="center", va="center", size=8)
