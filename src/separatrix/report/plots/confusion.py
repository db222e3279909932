"""A confusion matrix as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.report.plots.style import GRAY, TEXT_COLOR, apply_style, format_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more classes the cells are too small to annotate, and a color bar gives their values.
_MAX_ANNOTATED_CLASSES = 12
_MAX_HORIZONTAL_LABEL_CHARACTERS = 36
# A square-root color scale resolves the small rates off the diagonal.
_COLOR_EXPONENT = 0.5


def compute_confusion_size(class_count: int) -> tuple[float, float]:
    return (4.4, 3.6) if class_count <= _MAX_ANNOTATED_CLASSES else (8.8, 8.0)


def draw_confusion_matrix(ax: Axes, rates: FloatArray, classes: Sequence[Any]) -> None:
    """Draw `rates[actual, predicted]`, each row of which sums to 1."""
    from matplotlib.colors import PowerNorm

    labels, positions = format_labels(classes, 16), np.arange(len(classes))
    edges, norm = np.arange(len(classes) + 1) - 0.5, PowerNorm(_COLOR_EXPONENT, 0, 100)
    is_crowded = len(labels) * max(map(len, labels)) > _MAX_HORIZONTAL_LABEL_CHARACTERS
    with apply_style(ax):
        # An image of 50 x 50 cells is far smaller than as many SVG paths.
        image = ax.imshow(100 * rates, cmap="Blues", norm=norm, aspect="auto", interpolation="none")
        ax.hlines(edges, edges[0], edges[-1], color=GRAY, linewidth=0.3, alpha=0.4)
        ax.vlines(edges, edges[0], edges[-1], color=GRAY, linewidth=0.3, alpha=0.4)
        ax.set_xticks(positions, labels, rotation=90 * is_crowded)
        ax.set_yticks(positions, labels)
        ax.set(xlabel="Predicted class", ylabel="Actual class")
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        if len(classes) > _MAX_ANNOTATED_CLASSES:
            ax.figure.colorbar(image, ax=ax, label="Share of the actual class (%)", aspect=40)
            return
        for row, column in np.argwhere(rates >= 0.005):
            percent = 100 * rates[row, column]
            color = "white" if norm(percent) > 0.6 else TEXT_COLOR
            ax.text(column, row, f"{percent:.0f}", color=color, ha="center", va="center")
