"""A rule's decision boundary in the plane of two columns, over the cases or their counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.fitting.result import ScoredCases
from separatrix.methods.batch import ClassifierBatch, LinearBatch, MulticlassBatch
from separatrix.report.formatting import format_frequency, format_number
from separatrix.report.plots.binning import compute_bin_edges
from separatrix.report.plots.regions import build_grid, draw_regions
from separatrix.report.plots.style import (
    TEXT_COLOR,
    add_legend,
    apply_style,
    format_labels,
    get_class_color,
)
from separatrix.report.terms import format_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 1500
# With more classes, the markers of a cell overlap and the colors repeat.
MAX_CLASSES = 7
_GRID_SIZE = 80
_MAX_BINS = 10
_MAX_MEASURED_COLUMNS = 12
# With at most this many cells, each marker is annotated with its count.
_MAX_ANNOTATED_CELLS = 6
_CLASS_MARKERS = ("^", "o", "s", "D", "v")


def select_leading_columns(dataset: Dataset, classifier: ClassifierBatch) -> list[int]:
    """Return the indices of the two most influential columns, or of the only column."""
    deviations = dataset.X.std(axis=0)
    if isinstance(classifier, LinearBatch):
        influence = np.abs(classifier.coef[0]) * deviations
    else:
        influence = _measure_influence(dataset, classifier, deviations)
    return sorted(np.argsort(-influence, kind="stable")[:2].tolist())


def _measure_influence(
    dataset: Dataset, classifier: ClassifierBatch, deviations: FloatArray
) -> FloatArray:
    """Return how much the classes' scores move apart when each column is held at its mean.

    Only the columns whose class means differ most are measured; the others get 0.
    """
    stride = 1 + dataset.row_count // MAX_POINTS
    X, y = dataset.X[::stride], dataset.y[::stride]
    standardized = (X - X.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    between_class_squares = sum(
        standardized[y == index].sum(axis=0) ** 2 / np.sum(y == index) for index in np.unique(y)
    )
    scores, influence = _compute_class_scores(classifier, X), np.zeros(X.shape[1])
    for column in np.argsort(-between_class_squares, kind="stable")[:_MAX_MEASURED_COLUMNS]:
        held = X.copy()
        held[:, column] = X[:, column].mean()
        influence[column] = (_compute_class_scores(classifier, held) - scores).std(axis=0).mean()
    return influence


def draw_case_scatter(
    ax: Axes, cases: ScoredCases, classifier: ClassifierBatch, columns: Sequence[int]
) -> None:
    """Draw each case. Columns with only two values are drawn as counts, since their cases coincide.

    With one column, each class occupies a horizontal strip.
    """
    dataset, rng = cases.dataset, np.random.default_rng(0)
    if all(len(np.unique(dataset.X[:, column])) <= 2 for column in columns):
        draw_binned_counts(ax, cases, classifier, columns)
        return
    rows = np.sort(rng.permutation(np.flatnonzero(cases.weights))[:MAX_POINTS])
    x = dataset.X[rows, columns[0]]
    if len(columns) > 1:
        y = dataset.X[rows, columns[1]]
    else:
        y = dataset.y[rows] + rng.uniform(-0.25, 0.25, len(rows))
    area = 18 if len(rows) <= 400 else 7
    with apply_style(ax):
        entries = []
        for index, label in enumerate(format_labels(dataset.classes)):
            in_class = dataset.y[rows] == index
            color, marker = get_class_color(index), _get_class_marker(index)
            points = ax.scatter(x[in_class], y[in_class], area, color, marker=marker)
            points.set(alpha=0.7, linewidth=0)
            entries.append((label, points))
        if (is_error := cases.is_misclassified[rows]).any():
            rings = ax.scatter(x[is_error], y[is_error], 3 * area, "none", edgecolors=TEXT_COLOR)
            rings.set_linewidth(0.6)
            entries.append(("misclassified", rings))
        ax.locator_params(axis="x", nbins=6)
        _label_axes(ax, dataset, columns)
        add_legend(ax, entries + _draw_regions(ax, dataset, classifier, columns))


@dataclass(eq=False)
class _Bins:
    """Each case's bin, and each bin's center. A two-valued column has one bin per value."""

    indices: IntArray
    centers: FloatArray
    width: float
    is_two_valued: bool

    @property
    def limits(self) -> tuple[float, float]:
        return self.centers[0] - self.width / 2, self.centers[-1] + self.width / 2


def _assign_bins(values: FloatArray) -> _Bins:
    """The first and last bins also hold the values beyond them."""
    distinct, indices = np.unique(values, return_inverse=True)
    if len(distinct) <= 2:
        return _Bins(indices, distinct, np.ptp(distinct) or max(1, abs(distinct[0])), True)
    low, high = np.quantile(values, [0.03, 0.97], method="nearest")
    edges = compute_bin_edges(values, low, high, _MAX_BINS)
    indices = np.searchsorted(edges[1:-1], values, side="right")
    return _Bins(indices, (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0], False)


def draw_binned_counts(
    ax: Axes, cases: ScoredCases, classifier: ClassifierBatch, columns: Sequence[int]
) -> None:
    """Draw one marker per class and grid cell, with an area proportional to its count of cases."""
    dataset, is_plane = cases.dataset, len(columns) > 1
    x_bins = _assign_bins(dataset.X[:, columns[0]])
    class_count = len(dataset.classes)
    if is_plane:
        y_bins = _assign_bins(dataset.X[:, columns[1]])
    else:
        y_bins = _Bins(dataset.y, np.arange(float(class_count)), 1.0, False)
    counts = np.zeros((class_count, len(x_bins.centers), len(y_bins.centers)))
    np.add.at(counts, (dataset.y, x_bins.indices, y_bins.indices), cases.weights)
    # The classes' markers are offset within a cell, vertically if only that axis is two-valued.
    is_vertical = y_bins.is_two_valued and not x_bins.is_two_valued
    x_offset = 0.8 / class_count * x_bins.width * (is_plane and not is_vertical)
    y_offset = 0.4 / class_count * y_bins.width * (is_plane and is_vertical)
    max_area = min(30, 150 / max(counts.shape[1:])) ** 2 * 2 / class_count
    with apply_style(ax):
        entries = []
        for index, label in enumerate(format_labels(dataset.classes)):
            i, j = np.nonzero(counts[index])
            shift = index - (class_count - 1) / 2
            x, y = x_bins.centers[i] + shift * x_offset, y_bins.centers[j] + shift * y_offset
            cell_counts = counts[index, i, j]
            areas = np.maximum(7, max_area * cell_counts / counts.max())
            color, marker = get_class_color(index), _get_class_marker(index)
            ax.scatter(x, y, areas, color, marker=marker, alpha=0.7, linewidth=0)
            entries.append((label, ax.plot([], [], marker, color=color, alpha=0.7)[0]))
            if counts[index].size <= _MAX_ANNOTATED_CELLS:
                _annotate_counts(ax, np.c_[x, y], cell_counts, areas)
        ax.set(xlim=x_bins.limits, ylim=y_bins.limits)
        ax.locator_params(axis="x", nbins=6)
        for axis, bins in [(ax.xaxis, x_bins), (ax.yaxis, y_bins)]:
            if bins.is_two_valued:
                axis.set_ticks(bins.centers, [*map(format_number, bins.centers)])
        _label_axes(ax, dataset, columns)
        add_legend(ax, entries + _draw_regions(ax, dataset, classifier, columns))


def _annotate_counts(ax: Axes, points: FloatArray, counts: FloatArray, areas: FloatArray) -> None:
    for point, count, area in zip(points, counts, areas, strict=True):
        offset = (0, np.sqrt(area) / 2 + 3)
        ax.annotate(format_frequency(count), point, offset, textcoords="offset points", ha="center")


def _label_axes(ax: Axes, dataset: Dataset, columns: Sequence[int]) -> None:
    terms = format_terms(dataset.variables)
    labels = format_labels([terms[column] for column in columns], 36, 2)
    ax.set_xlabel(labels[0])
    if len(columns) > 1:
        ax.set_ylabel(labels[1])
    else:
        ax.set_yticks(range(len(dataset.classes)), format_labels(dataset.classes, 12, 2))


def _draw_regions(
    ax: Axes, dataset: Dataset, classifier: ClassifierBatch, columns: Sequence[int]
) -> list[tuple[str, Any]]:
    """Shade each class's region, with the other columns at their means; return legend entries."""
    x, y = build_grid(ax, _GRID_SIZE)
    grid_row = np.tile(dataset.X.mean(axis=0), (_GRID_SIZE, 1))
    grid_row[:, columns[0]] = x
    scores = np.empty((len(dataset.classes), _GRID_SIZE, _GRID_SIZE))
    for index, height in enumerate(y):
        grid_row[:, list(columns[1:])] = height
        scores[:, index] = _compute_class_scores(classifier, grid_row)
    handle = draw_regions(ax, x, y, scores)
    label = "boundary (score 0)" if len(scores) == 2 else "boundary"
    return [(label, handle)] if handle else []


def _compute_class_scores(classifier: ClassifierBatch, X: FloatArray) -> FloatArray:
    """Return `[class, case]`. Of two classes, the negative one scores 0."""
    if isinstance(classifier, MulticlassBatch):
        return classifier.compute_class_scores(X)[0]
    return np.stack([np.zeros(len(X)), classifier.compute_scores(X)[0]])


def _get_class_marker(class_index: int) -> str:
    return _CLASS_MARKERS[class_index % len(_CLASS_MARKERS)]
