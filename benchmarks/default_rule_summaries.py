"""The tables that the default rule's benchmark prints. Rates are in per cent."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.default_rule_peers import PEERS
from benchmarks.default_rule_studies import INTERVAL_MEASURES

Summaries = Iterator[tuple[str, pd.DataFrame]]

# A table must give a useful rule if its best peer's AUC exceeds this and each class is this large.
_MIN_USEFUL_AUC, _MIN_CLASS_COUNT = 0.7, 20


def summarize_accuracy(records: pd.DataFrame) -> Summaries:
    rules = ["best", "shortest", *PEERS]
    by_sample = records.pivot(index=["population", "seed"], columns="rule")
    errors = 100 * by_sample["balanced_error"][rules].astype(float)
    areas = 100 * by_sample["auc"][rules].astype(float)
    yield "Balanced error", append_mean(errors.groupby("population").mean())

    differences = errors.sub(errors["best"], axis=0)
    by_population = differences.groupby("population")
    overall = {
        "error above best": differences.mean(),
        "paired SE": np.sqrt((by_population.sem() ** 2).sum()) / by_population.ngroups,
        "least in a table": by_population.mean().min(),
        "AUC": areas.mean(),
        "terms": records.groupby("rule")["term_count"].mean(),
    }
    yield "Means over the tables", pd.DataFrame(overall).loc[rules]

    best = records[records["rule"] == "best"]
    yield "Method of the best rule", best["method"].value_counts().to_frame()
    population_areas = areas.groupby("population").mean().max(axis=1) / 100
    is_useful = best["population"].map(population_areas) > _MIN_USEFUL_AUC
    best = best[is_useful & (best["smaller_class_count"] >= _MIN_CLASS_COUNT)]
    failures = best.assign(studies=1, denied=~best["beats_guessing"].astype(bool))
    counts = failures.groupby("population")[["studies", "is_constant", "denied"]].sum()
    yield "Constant rules, and rules not said to beat guessing", counts


def summarize_coverage(records: pd.DataFrame) -> Summaries:
    """The test rows are a sample too, so the adjusted coverage allows for their error."""
    is_covered, is_covered_adjusted, widths, biases = {}, {}, {}, {}
    # A test measure's variance is the estimate's, times the ratio of the two sample sizes.
    inflation = np.sqrt(1 + records["size"] / records["test_row_count"])
    for measure in INTERVAL_MEASURES:
        estimate, low, high = (records[f"{measure}_{end}"] for end in ("estimate", "low", "high"))
        deviation = records[measure] - estimate
        is_covered[measure] = records[measure].between(low, high)
        is_covered_adjusted[measure] = (estimate + deviation / inflation).between(low, high)
        widths[measure], biases[measure] = high - low, -deviation

    def average(columns: dict[str, pd.Series], *keys: str) -> pd.DataFrame:
        return 100 * pd.DataFrame(columns).groupby([records[key] for key in keys]).mean()

    by_population = average(is_covered_adjusted, "rule", "population")
    yield "Coverage of the test rows' measure", average(is_covered, "rule")
    yield "Adjusted coverage", average(is_covered_adjusted, "rule")
    yield "Least adjusted coverage in a table", by_population.groupby("rule").min()
    yield "Adjusted coverage of the best rule", by_population.loc["best"]
    yield "Mean width", average(widths, "rule")
    yield "Mean estimate minus the test rows' measure", average(biases, "rule")


def summarize_false_claims(records: pd.DataFrame) -> Summaries:
    rates = 100 * records.groupby("population")[["beats_guessing"]].mean()
    yield "Claims to beat guessing with shuffled labels", append_mean(rates)


def append_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean().to_frame("mean").T])
