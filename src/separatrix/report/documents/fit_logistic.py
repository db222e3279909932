"""A logistic model's coefficient tests, odds ratios and separation warning."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from separatrix.fitting.result import FitResult, ScoredCases
from separatrix.messages import format_count, format_list
from separatrix.report.columns import IntervalColumn, NumberColumn, TextColumn
from separatrix.report.document import Block, Field, FieldList, Paragraph, Table
from separatrix.report.documents import data, rule
from separatrix.report.formatting import format_fixed, format_number, format_p_value
from separatrix.report.terms import rename_terms

if TYPE_CHECKING:
    from separatrix.fitting.logistic_inference import LogisticInference

# An odds ratio is per 1 unit if the variable's standard deviation lies in this range.
_UNIT_DEVIATION_RANGE = (0.2, 50)
_MAX_ODDS_RATIO = 1e6


def build_separation_warning(fit: FitResult) -> Iterator[Paragraph]:
    # A maximum likelihood fit records whether it found separation, which saves the inference.
    separation = getattr(fit.model.classifier, "separation", None)
    if separation is not None and not separation.any():
        return
    inference = fit.inference
    if inference is None or inference.separation == "none":
        return
    text = (
        f"{inference.separation.capitalize()} separation: the model predicts "
        f"{format_count(len(inference.separated_rows), 'case')} with certainty."
    )
    if inference.firth:
        yield Paragraph(f"{text} Firth's penalty keeps the estimates finite.")
        return
    yield Paragraph(
        f"{text} No finite estimate or interval exists for {format_list(inference.infinite)}. "
        "The formula is a finite substitute; the firth method gives finite estimates.",
        "warning",
    )


def build_inference_blocks(fit: FitResult) -> Iterator[Block]:
    inference, model, cases = fit.inference, fit.model, fit.get_scored_cases()
    assert inference is not None
    rows = inference.table
    # The formula's digits, so that this table gives every case the rule's class too.
    *slopes, intercept = rule.format_decimals(model, cases)
    estimates = [
        decimal if math.isclose(float(decimal), value, rel_tol=1e-3) else format_number(value)
        for decimal, value in zip([intercept, *slopes], rows["estimate"], strict=True)
    ]
    yield Table(
        [
            TextColumn("Term", rename_terms(rows["term"], model.variables)),
            NumberColumn("Estimate", estimates, str),
            NumberColumn("SE", rows["se"]),
            IntervalColumn("95% interval", rows["ci_low"], rows["ci_high"]),
            NumberColumn("z", rows["z"], partial(format_fixed, decimals=2)),
            NumberColumn("p", rows["p_value"], format_p_value),
        ],
        f'The log odds of "{model.classes[1]}", with Wald intervals.',
        data.format_json_advice(),
        sortable=True,
    )
    yield from (Paragraph(note, "note") for note in inference.notes)
    yield from _build_odds_ratio_table(inference, cases)
    if model.threshold:
        yield Paragraph(
            "The formula's constant is this intercept less the threshold, which is "
            f"{format_number(model.threshold)} in log odds.",
            "note",
        )
    if inference.aliased:
        aliased = format_list(inference.aliased)
        yield Paragraph(f"Left out as linear combinations of earlier columns: {aliased}.")
    statistics = {
        "Deviance": inference.deviance,
        "Null deviance": inference.null_deviance,
        "AIC": inference.aic,
    }
    yield FieldList([Field(name, format_fixed(value, 2)) for name, value in statistics.items()])


def _build_odds_ratio_table(inference: LogisticInference, cases: ScoredCases) -> Iterator[Table]:
    rows = inference.table.iloc[1:].assign(step=_select_steps(cases)).dropna(subset="se")
    if rows.empty:
        return
    log_ratios = rows[["estimate", "ci_low", "ci_high"]].mul(rows["step"], axis=0)
    yield Table(
        [
            TextColumn("Term", rename_terms(rows["term"], cases.dataset.variables)),
            NumberColumn("Increase", rows["step"]),
            NumberColumn("Odds ratio", log_ratios["estimate"], format_odds_ratio),
            IntervalColumn(
                "95% interval", log_ratios["ci_low"], log_ratios["ci_high"], format_odds_ratio
            ),
        ],
        "How the given increase in a term multiplies the odds.",
        data.format_json_advice(),
    )


def _select_steps(cases: ScoredCases) -> list[float]:
    """Return each column's increase: 1, or else the power of ten nearest its standard deviation."""
    low, high = _UNIT_DEVIATION_RANGE
    return [
        1.0
        if low <= deviation <= high or not deviation or np.isin(column, (0, 1)).all()
        else 10.0 ** round(math.log10(deviation))
        for column, deviation in zip(
            cases.dataset.X.T, cases.compute_standard_deviations(), strict=True
        )
    ]


def format_odds_ratio(log_ratio: float) -> str:
    if abs(log_ratio) > math.log(_MAX_ODDS_RATIO):
        return f">{_MAX_ODDS_RATIO:,.0f}" if log_ratio > 0 else f"<{1 / _MAX_ODDS_RATIO:.6f}"
    ratio = math.exp(log_ratio)
    return format_fixed(ratio, max(0, 3 - math.floor(math.log10(ratio))))
