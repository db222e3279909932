"""The points that one variable adds to the score of an additive rule."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.report.plots.style import (
    ACCENT_COLOR,
    add_legend,
    apply_style,
    format_label,
    format_labels,
    get_class_color,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.report.documents.additive_curves import Contribution


def draw_curve(ax: Axes, name: str, values: FloatArray, points: FloatArray, span: float) -> None:
    """Draw `points` against `values` on a vertical axis that is about `span` long."""
    with apply_style(ax):
        ax.plot(values, points, color=ACCENT_COLOR, linewidth=2)
        ax.set(xlabel=format_label(name, 44), ylabel="Points", ylim=_center_limits(points, span))
        ax.locator_params(nbins=5)
        ax.grid(axis="y", alpha=0.3)


def draw_levels(
    ax: Axes, name: str, levels: Sequence[str], points: FloatArray, span: float
) -> None:
    """Draw one marker for each level, on a horizontal axis that is about `span` long."""
    with apply_style(ax):
        positions = np.arange(len(levels))
        ax.plot(points, positions, "o", color=ACCENT_COLOR)
        ax.set_yticks(positions, format_labels(levels, 18))
        ax.set(xlim=_center_limits(points, span), ylim=(len(levels) - 0.5, -0.5))
        ax.set(xlabel="Points", ylabel=format_label(name, 24, max_lines=2))
        ax.grid(alpha=0.3)


def draw_class_curves(
    ax: Axes, contributions: Mapping[int, Contribution], classes: Sequence[Any]
) -> None:
    """Draw one variable's contribution to each class that uses it, given by class index."""
    labels, entries = format_labels(classes, 16), []
    with apply_style(ax):
        for index, contribution in contributions.items():
            if contribution.curve is None:
                values, points = np.arange(len(contribution.points)) + 0.0, contribution.points
                ax.set_xticks(values, format_labels(contribution.labels, 12))
            else:
                values, points = contribution.curve
            style = "-" if contribution.curve else "o:"
            (line,) = ax.plot(values, points - points[0], style, color=get_class_color(index))
            entries.append((labels[index], line))
            ax.set(xlabel=format_label(contribution.name, 44), ylabel="Points")
        ax.grid(axis="y", alpha=0.3)
        add_legend(ax, entries)


def _center_limits(points: FloatArray, span: float) -> tuple[float, float]:
    center = (points.min() + points.max()) / 2
    return center - 0.55 * span, center + 0.55 * span
