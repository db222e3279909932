"""Decision regions: where in a plane each class has the highest score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.report.plots.style import TEXT_COLOR, get_class_color

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def build_grid(ax: Axes, size: int) -> tuple[FloatArray, FloatArray]:
    """Return `size` values of x and of y that span the current limits of `ax`."""
    return np.linspace(*ax.get_xlim(), size), np.linspace(*ax.get_ylim(), size)


def draw_regions(ax: Axes, x: FloatArray, y: FloatArray, scores: FloatArray) -> Any:
    """Shade the regions of `scores[class, y, x]`. Return a boundary's legend handle, or None."""
    second, first = np.sort(scores, axis=0)[-2:]
    handle = None
    for index in np.unique(scores.argmax(axis=0)).tolist():
        lead = scores[index] - np.where(scores[index] == first, second, first)
        lead = np.nan_to_num(lead, posinf=1, neginf=-1)
        levels = [0, 2 * lead.max() + 1]
        ax.contourf(x, y, lead, levels, colors=get_class_color(index), alpha=0.07, zorder=0)
        if lead.min() < 0 < lead.max():
            contour = ax.contour(x, y, lead, [0], colors=TEXT_COLOR, linewidths=0.9, zorder=1)
            handle = contour.legend_elements()[0][0]
    return handle
