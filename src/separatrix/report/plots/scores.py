"""The distribution of a rule's scores in each class, and its ROC curve."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.fitting.result import ScoredCases
from separatrix.report.plots.binning import compute_bin_edges
from separatrix.report.plots.style import (
    ACCENT_COLOR,
    CLASS_COLORS,
    GRAY,
    TEXT_COLOR,
    add_legend,
    apply_style,
    format_labels,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CURVE_POINTS = 600


def draw_histogram(ax: Axes, cases: ScoredCases) -> None:
    """Zero is a bin edge, so no bar crosses the boundary. The end bars hold the extreme scores."""
    dataset, scores = cases.dataset, cases.scores
    low, high = np.quantile(scores, [0.02, 0.98], method="nearest")
    bin_count = int(np.clip(2.5 * np.sqrt(len(scores)), 10, 50))
    edges = compute_bin_edges(scores, min(low, 0), max(high, 0), bin_count)
    # A negative score must not be clipped into the bar that starts at zero.
    if edges[0] == 0 and scores.min() < 0:
        edges = np.r_[-edges[1], edges]
    clipped = np.clip(scores, edges[0], edges[-1])
    with apply_style(ax):
        entries = draw_class_bars(ax, clipped, dataset.y, cases.weights, edges, dataset.classes)
        line = ax.axvline(0, color=TEXT_COLOR, linewidth=1.2)
        is_clipped = (clipped != scores).any()
        ax.set_xlabel("Score (the end bars include all beyond them)" if is_clipped else "Score")
        ax.locator_params(axis="x", nbins=6)
        add_legend(ax, [*entries, ("boundary (score 0)", line)])


def draw_class_bars(
    ax: Axes,
    values: FloatArray,
    y: IntArray,
    weights: FloatArray,
    edges: FloatArray,
    classes: Sequence[Any],
) -> list[tuple[str, Any]]:
    """Draw overlapping histograms of `values`, one per class, and return their legend entries."""
    entries = []
    for index, label in enumerate(format_labels(classes)):
        heights, _ = np.histogram(values, edges, weights=weights * (y == index))
        bars = ax.stairs(heights, edges, fill=True, color=CLASS_COLORS[index], alpha=0.6)
        entries.append((label, bars))
    ax.set_ylabel("Cases")
    ax.locator_params(axis="y", integer=True)
    return entries


def compute_roc_curve(cases: ScoredCases) -> tuple[FloatArray, FloatArray]:
    """Return the false and true positive rates at each distinct threshold, from 0 to 1."""
    _, ranks = np.unique(-cases.scores, return_inverse=True)
    false_positives, true_positives = (
        np.cumsum(np.r_[0, np.bincount(ranks, cases.weights * (cases.dataset.y == index))])
        for index in (0, 1)
    )
    return false_positives / false_positives[-1], true_positives / true_positives[-1]


def draw_roc(ax: Axes, cases: ScoredCases) -> None:
    fpr, tpr = compute_roc_curve(cases)
    area = np.trapezoid(tpr, fpr)
    indices = np.linspace(0, len(fpr) - 1, min(len(fpr), _MAX_CURVE_POINTS)).round().astype(int)
    rule_fpr, rule_tpr = cases.joint.cells[:, 1] / cases.joint.cells.sum(axis=1)
    with apply_style(ax):
        ax.plot([0, 100], [0, 100], color=GRAY, linestyle=":", linewidth=1)
        (curve,) = ax.plot(100 * fpr[indices], 100 * tpr[indices], color=ACCENT_COLOR, lw=1.8)
        (point,) = ax.plot(100 * rule_fpr, 100 * rule_tpr, "o", color=TEXT_COLOR)
        ax.set_xlabel("100 - specificity on these cases (%)")
        ax.set_ylabel("Sensitivity on these cases (%)")
        add_legend(ax, [(f"AUC on these cases {area:.3f}", curve), ("the rule", point)])
