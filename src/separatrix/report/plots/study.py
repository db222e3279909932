"""Forest plots of a study's losses and coefficients."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.report.plots.intervals import draw_intervals
from separatrix.report.study_view import StudyView
from separatrix.report.terms import rename_terms

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_TERMS = 24


def draw_losses(ax: Axes, view: StudyView) -> None:
    rows, baseline = view.method_rows, view.study.guessing_loss
    estimates, lows, highs = view.loss.scale * rows[["loss", "loss_low", "loss_high"]].to_numpy().T
    # Including a distant baseline would compress the intervals.
    is_off_scale = view.loss.scale * baseline > 3 * highs.max() > 0
    draw_intervals(
        ax,
        view.methods,
        estimates,
        lows,
        highs,
        axis_label=view.loss.format_axis_label(f"{view.loss.title} on new cases"),
        reference=view.loss.scale * baseline,
        reference_label=f"guessing: {view.loss.format_value(baseline)}"
        + (", off the scale" if is_off_scale else ""),
    )
    ax.set_xlim(0, 1.15 * highs.max() if is_off_scale else None)


def draw_differences(ax: Axes, view: StudyView, rows: pd.DataFrame) -> None:
    """`rows` are rows of `Study.differences`."""
    draw_intervals(
        ax,
        list(rows["method"]),
        *(view.loss.scale * rows[name].to_numpy() for name in ("difference", "low", "high")),
        axis_label=view.loss.format_axis_label("Difference from the best rule"),
        reference=0,
        reference_label="the best rule",
    )


def draw_recalls(ax: Axes, view: StudyView) -> None:
    recalls = 100 * view.study.recalls
    draw_intervals(
        ax,
        [*map(str, recalls.index)],
        *recalls[["recall", "recall_low", "recall_high"]].to_numpy().T,
        axis_label="Recall on new cases (%)",
        reference=recalls["recall"].mean(),
        reference_label="mean over the classes",
    )


def select_largest_terms(view: StudyView, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `StudyView.get_coefficients` to plot, with printed term names."""
    slopes = rows.iloc[:-1].dropna(subset="unit")
    slopes = slopes.loc[slopes["unit"].abs().nlargest(MAX_TERMS).index]
    return slopes.assign(term=rename_terms(slopes["term"], view.dataset.variables))


def draw_coefficients(ax: Axes, terms: pd.DataFrame) -> None:
    """`terms` comes from `select_largest_terms`."""
    draw_intervals(
        ax,
        list(terms["term"]),
        *(terms[name].to_numpy() for name in ("unit", "unit_low", "unit_high")),
        axis_label="Standardized coefficient",
        reference=0,
    )
