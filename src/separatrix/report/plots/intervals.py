"""A forest plot: one estimate with its interval per row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from separatrix.report.plots.style import (
    ACCENT_COLOR,
    GRAY,
    TEXT_COLOR,
    add_legend,
    apply_style,
    format_labels,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def format_row_labels(names: Iterable[str]) -> list[str]:
    return format_labels(names, width=24, max_lines=2)


def compute_row_heights(labels: Sequence[str]) -> np.ndarray:
    """Return each row's height relative to a row with a one-line label."""
    return np.array([1 + 0.65 * label.count("\n") for label in labels])


def compute_figure_size(names: Iterable[str]) -> tuple[float, float]:
    return 4.4, max(1.7, 1 + 0.26 * compute_row_heights(format_row_labels(names)).sum())


def draw_intervals(
    ax: Axes,
    names: Sequence[str],
    estimates: ArrayLike,
    lows: ArrayLike,
    highs: ArrayLike,
    *,
    axis_label: str,
    reference: float,
    reference_label: str = "",
) -> None:
    """Draw the intervals, and a dashed vertical line at `reference`."""
    labels = format_row_labels(names)
    heights = compute_row_heights(labels)
    positions = heights.cumsum() - heights / 2
    with apply_style(ax):
        ax.hlines(positions, lows, highs, color=ACCENT_COLOR, linewidth=2, alpha=0.55)
        ax.plot(estimates, positions, "o", color=ACCENT_COLOR, markersize=5)
        line = ax.axvline(reference, color=TEXT_COLOR, linestyle="--", linewidth=0.9)
        ax.set_yticks(positions, labels)
        ax.set_ylim(heights.sum() + 0.1, -0.1)
        ax.set_xlabel(axis_label, loc="right")
        ax.locator_params(axis="x", nbins=6)
        ax.grid(axis="x", color=GRAY, alpha=0.2)
        ax.tick_params(axis="y", length=0)
        if reference_label:
            add_legend(ax, [(reference_label, line)])
