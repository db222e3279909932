"""The calibration's tables, in Markdown. Rates are in per cent."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.calibration_populations import POPULATIONS
from benchmarks.calibration_runs import MEASURES
from separatrix.methods.registry import METHODS

_SCENARIO_COLUMNS = ["design", "population", "row_count", "variable_count"]
# In a mean over scenarios each counts equally, but one with fewer runs counts in proportion.
_FULL_RUN_COUNT = 30
_OVERLAPPING = ["repeated", *(name for name, p in POPULATIONS.items() if p.is_overlapping)]


def format_report(runs: pd.DataFrame) -> str:
    runs = _add_coverage_columns(runs)
    fixed, selected = runs[runs["design"] == "one"], runs[runs["design"] != "one"]
    overall = selected[selected["method"] == "overall"]
    sections = [
        ("One subset: error", fixed, ["method"], _summarize_errors),
        ("One subset: by population, all methods", fixed, ["population"], _summarize_errors),
        (
            "One subset: classes, differences and signs",
            fixed,
            ["method"],
            _summarize_other_measures,
        ),
        ("Recommended rules", selected, ["design", "method"], _summarize_selection),
        (
            "The overall rule",
            overall,
            ["design", "variable_count", "population"],
            _summarize_overall,
        ),
    ]
    tables = {
        title: rows.groupby(keys, observed=True)[rows.columns].apply(summarize).reset_index()
        for title, rows, keys, summarize in sections
        if len(rows)
    }
    tables["Scenarios significantly below 90 % (one-sided 5 %)"] = _find_undercoverage(runs)
    return "\n\n".join(f"## {title}\n\n{_format_table(table)}" for title, table in tables.items())


def _add_coverage_columns(runs: pd.DataFrame) -> pd.DataFrame:
    def is_covered(name: str, truth: str) -> pd.Series:
        return runs[truth].between(runs[f"{name}_low"] - 1e-12, runs[f"{name}_high"] + 1e-12)

    run_counts = runs.groupby([*_SCENARIO_COLUMNS, "method"])["run_index"].transform("size")
    return runs.assign(
        method=pd.Categorical(runs["method"], [*METHODS, "overall"]),
        weight=np.minimum(run_counts, _FULL_RUN_COUNT) / run_counts,
        m2_covered=is_covered("m2", "true_error"),
        **{f"{name}_covered": is_covered(name, f"true_{name}") for name in MEASURES},
    )


def _compute_mean_percent(rows: pd.DataFrame, values: pd.Series) -> float:
    weights = rows["weight"][values.notna()]
    if weights.empty:
        return np.nan
    return 100 * np.average(values.dropna().astype(float), weights=weights)


def _summarize_means(rows: pd.DataFrame, columns: dict[str, pd.Series]) -> dict[str, float]:
    return {title: _compute_mean_percent(rows, values) for title, values in columns.items()}


def _summarize_coverage(rows: pd.DataFrame) -> dict:
    coverage = _compute_mean_percent(rows, rows["error_covered"])
    effective_run_count = rows["weight"].sum() ** 2 / (rows["weight"] ** 2).sum()
    return {
        "runs": f"{len(rows):,}",
        "bias": _compute_mean_percent(rows, rows["error"] - rows["true_error"]),
        "coverage": coverage,
        "its SE": np.sqrt(max(coverage * (100 - coverage), 0) / effective_run_count),
    }


def _summarize_errors(rows: pd.DataFrame) -> pd.Series:
    overlapping = rows[rows["population"].isin(_OVERLAPPING)]
    overlapping_columns = {
        "coverage, overlapping": overlapping["error_covered"],
        "width": overlapping["error_high"] - overlapping["error_low"],
        "out-of-bag width": overlapping["oob_high"] - overlapping["oob_low"],
    }
    m2_columns = {"M2 bias": rows["m2"] - rows["true_error"], "M2 coverage": rows["m2_covered"]}
    return pd.Series(
        _summarize_coverage(rows)
        | _summarize_means(overlapping, overlapping_columns)
        | _summarize_means(rows, m2_columns)
    )


def _summarize_other_measures(rows: pd.DataFrame) -> pd.Series:
    columns = {
        "sensitivity covered": rows["sensitivity_covered"],
        "specificity covered": rows["specificity_covered"],
        "difference covered": rows["difference_covered"],
        "noise given a sign": rows["signed_noise_count"] / rows["noise_term_count"],
    }
    return pd.Series(_summarize_means(rows, columns))


def _summarize_selection(rows: pd.DataFrame) -> pd.Series:
    columns = {
        "bias uncorrected": rows["uncorrected_error"] - rows["true_error"],
        "difference covered": rows["difference_covered"],
        "keeps noise": rows["noise_term_count"] > 0,
    }
    return pd.Series(_summarize_coverage(rows) | _summarize_means(rows, columns))


def _summarize_overall(rows: pd.DataFrame) -> pd.Series:
    columns = {"beats guessing": rows["beats_guessing"]}
    return pd.Series(_summarize_coverage(rows) | _summarize_means(rows, columns))


def _find_undercoverage(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby([*_SCENARIO_COLUMNS, "method"], observed=True)["error_covered"]
    counts = groups.agg(covered="sum", runs="size").reset_index()
    return counts[binom.cdf(counts["covered"], counts["runs"], 0.9) < 0.05]


def _format_table(table: pd.DataFrame) -> str:
    def format_cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return "" if np.isnan(value) else f"{round(value, 1) + 0.0:.1f}"

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(format_cell, row))} |" for row in rows)
