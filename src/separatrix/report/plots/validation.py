"""The ROC curve, calibration plot and decision curve of a validation. None shows a single case."""

from __future__ import annotations

from typing import TYPE_CHECKING

from separatrix.report.plots.risks import draw_risk_histogram
from separatrix.report.plots.style import (
    ACCENT_COLOR,
    CLASS_COLORS,
    GRAY,
    TEXT_COLOR,
    add_legend,
    apply_style,
)
from separatrix.validation.cases import PredictedCases

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from separatrix.validation.result import Validation


def draw_roc_curve(ax: Axes, result: Validation) -> None:
    assert result.roc_curve is not None
    curve, estimates = 100 * result.roc_curve, result.measures["estimate"]
    rule_point = 100 * (1 - estimates["specificity"]), 100 * estimates["sensitivity"]
    with apply_style(ax):
        ax.plot([0, 100], [0, 100], color=GRAY, linestyle=":", linewidth=1)
        (line,) = ax.plot(100 - curve["specificity"], curve["sensitivity"], color=ACCENT_COLOR)
        (point,) = ax.plot(*rule_point, "o", color=TEXT_COLOR)
        ax.set(xlabel="100 - specificity (%)", ylabel="Sensitivity (%)")
        add_legend(ax, [(f"ROC, area {estimates['auc']:.3f}", line), ("the rule", point)])


def draw_calibration(ax: Axes, table: pd.DataFrame) -> None:
    risk, observed, low, high = 100 * table[["risk", "observed", "low", "high"]].to_numpy().T
    limit = max(risk.max(), high.max())
    with apply_style(ax):
        (diagonal,) = ax.plot([0, limit], [0, limit], color=GRAY, linestyle=":", linewidth=1)
        ax.vlines(risk, low, high, color=ACCENT_COLOR, linewidth=1.2)
        (points,) = ax.plot(risk, observed, "o", color=ACCENT_COLOR, markersize=4.5)
        ax.set(xlabel="Predicted risk (%)", ylabel="Observed rate (%)")
        add_legend(ax, [("groups of cases", points), ("perfect calibration", diagonal)])


def draw_risks(ax: Axes, result: Validation) -> None:
    dataset = result.dataset
    risks = PredictedCases.from_model(result.model, dataset).risks
    draw_risk_histogram(ax, risks, dataset.y, dataset.weights, dataset.classes)


def draw_decision_curve(ax: Axes, table: pd.DataFrame) -> None:
    styles = {
        "model": ("the rule", ACCENT_COLOR, "-"),
        "against": ("the other rule", CLASS_COLORS[0], "-"),
        "treat_all": ("treat all", GRAY, "--"),
        "treat_none": ("treat none", TEXT_COLOR, ":"),
    }
    peak = max(table.drop(columns="threshold").to_numpy().max(), 0.01)
    with apply_style(ax):
        entries = [
            (label, ax.plot(100 * table["threshold"], table[name], color=color, linestyle=style)[0])
            for name, (label, color, style) in styles.items()
            if name in table
        ]
        ax.set(xlabel="Risk threshold (%)", ylabel="Net benefit")
        ax.set(xlim=(0, 100), ylim=(-0.15 * peak, 1.1 * peak))
        add_legend(ax, entries)
