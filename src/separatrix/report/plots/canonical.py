"""The classes in the plane of the first two canonical functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.report.plots.boundary import MAX_POINTS
from separatrix.report.plots.regions import build_grid, draw_regions
from separatrix.report.plots.style import TEXT_COLOR, apply_style, format_labels, get_class_color

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID_SIZE = 200
# A circle of this radius holds 95 % of a standard bivariate normal distribution.
_RADIUS = 2.448


def draw_canonical_plane(
    ax: Axes,
    centroids: FloatArray,
    priors: FloatArray,
    classes: Sequence[Any],
    cases: tuple[FloatArray, IntArray] | None = None,
) -> None:
    """Draw `centroids[class, 2]`, their decision regions and, if given, the cases' scores and y."""
    colors = [*map(get_class_color, range(len(classes)))]
    angles = np.linspace(0, 2 * np.pi, 60)
    with apply_style(ax):
        for (x, y), label, color in zip(centroids, format_labels(classes, 20), colors, strict=True):
            circle = x + _RADIUS * np.cos(angles), y + _RADIUS * np.sin(angles)
            ax.plot(*circle, color=color, linewidth=1.2)
            ax.plot(x, y, "P", color=color, markeredgecolor=TEXT_COLOR, markeredgewidth=0.5)
            ax.annotate(label, (x, y), (0, 6), textcoords="offset points", ha="center")
        if cases is not None:
            rows = np.random.default_rng(0).permutation(len(cases[1]))[:MAX_POINTS]
            scores, point_colors = cases[0][rows], [colors[index] for index in cases[1][rows]]
            ax.scatter(scores[:, 0], scores[:, 1], 9, point_colors, alpha=0.6, linewidth=0)
        _draw_nearest_centroid_regions(ax, centroids, priors)
        ax.set(xlabel="Canonical function 1", ylabel="Canonical function 2")


def _draw_nearest_centroid_regions(ax: Axes, centroids: FloatArray, priors: FloatArray) -> None:
    x, y = build_grid(ax, _GRID_SIZE)
    x_distances = (x - centroids[:, 0, None])[:, None, :]
    y_distances = (y - centroids[:, 1, None])[:, :, None]
    draw_regions(ax, x, y, np.log(priors)[:, None, None] - (x_distances**2 + y_distances**2) / 2)
