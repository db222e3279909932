"""The distribution of the Mahalanobis-Taguchi distances in each class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from separatrix.report.plots.scores import draw_class_bars
from separatrix.report.plots.style import TEXT_COLOR, add_legend, apply_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.fitting.taguchi import DistanceSummary

_BINS_PER_THRESHOLD, _MAX_BIN_COUNT = 12, 60


def draw_distance_histogram(ax: Axes, summary: DistanceSummary) -> None:
    """The threshold is a bin edge, and the last bar includes all larger distances."""
    dataset, distances = summary.cases.dataset, summary.distances
    threshold = summary.unit_space.threshold
    width = threshold / _BINS_PER_THRESHOLD
    bin_count = np.clip(np.ceil(distances.max() / width), _BINS_PER_THRESHOLD + 2, _MAX_BIN_COUNT)
    edges = width * np.arange(bin_count + 1)
    clipped = np.minimum(distances, edges[-1])
    with apply_style(ax):
        entries = draw_class_bars(ax, clipped, dataset.y, dataset.weights, edges, dataset.classes)
        line = ax.axvline(threshold, color=TEXT_COLOR, linewidth=1.2)
        suffix = " (the last bar includes all beyond it)" if distances.max() > edges[-1] else ""
        ax.set_xlabel(f"Distance{suffix}")
        add_legend(ax, [*entries, ("threshold", line)])
