"""From the results of a study's tasks to its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import INTERCEPT, Dataset, Subset, get_term_names
from separatrix.study.averaging import ALL
from separatrix.study.coefficients import PERCENTILE_NAMES, SUMMARY_COLUMNS
from separatrix.study.config import Candidate
from separatrix.study.estimation import (
    AucStatistics,
    BootstrapStatistics,
    Estimates,
    RuleStatistics,
    compute_guessing_loss,
    estimate_measures,
    get_oob_weight,
)
from separatrix.study.evaluation import CandidateEvaluator, SubsetResult, TaskResult
from separatrix.study.replicate_regression import REGRESSION_COLUMNS, REGRESSION_COUNT_COLUMNS
from separatrix.study.scoring import (
    COUNT_COLUMNS,
    M1_PERCENTILES,
    M2_PERCENTILES,
    SUMMARY_VALUE_COLUMNS,
)

# Each row of `coefficients` repeats its subset's label, so a rule's rows grow with the square of
# its size. A rule on more variables than this lists only its largest terms.
_MAX_FULLY_LISTED_VARIABLES, _WIDE_RULE_TERM_COUNT = 500, 100

_INTERVAL_SUFFIXES = ("", "_low", "_high")
ERROR_COLUMNS = (
    *("method", "features", "n_errors", "m1", "m2", "diff", "m1_diff", "m2_diff"),
    *M1_PERCENTILES,
    *M2_PERCENTILES,
    *("oob", "error", "error_low", "error_high", "folds", "proven_folds"),
    *(name + suffix for name in ("sensitivity", "specificity") for suffix in _INTERVAL_SUFFIXES),
    *("oob_low", "oob_high", "majority_error", "size", "n_on_boundary", "proven"),
    *(name + suffix for name in ("loss", "auc", "ppv", "npv") for suffix in _INTERVAL_SUFFIXES),
    *("guessing_loss", "n_terms", "balanced_error", "balanced_error_low", "balanced_error_high"),
)
COEFFICIENT_COLUMNS = (
    *("method", "features", "term", "estimate", *PERCENTILE_NAMES),
    *("ci_low", "ci_high", "sign", "unit", "unit_low", "unit_high", "selection_frequency"),
)


class CandidateTable:
    """The candidates that gave a rule, one per row, in the order of methods and then of subsets."""

    def __init__(
        self, evaluator: CandidateEvaluator, results: Mapping[Candidate, TaskResult]
    ) -> None:
        self.evaluator, self.plan = evaluator, evaluator.plan
        self.averager = evaluator.scorer.averager
        self.candidates = sorted(c for c, result in results.items() if result.metrics)
        self.results = [results[candidate] for candidate in self.candidates]
        self.metrics = [result.metrics for result in self.results if result.metrics]
        self.method_indices, self.subset_indices = np.array(self.candidates).T
        self.losses = np.array([metrics.losses for metrics in self.metrics])
        self._values = dict(
            zip(SUMMARY_VALUE_COLUMNS, np.array([m.values for m in self.metrics]).T, strict=True)
        )
        self._labels = list(map(evaluator.dataset.format_subset, self.plan.config.subsets))

    def get_statistics(self, rows: IntArray) -> RuleStatistics:
        metrics = [self.metrics[row] for row in rows]
        keys = [self.plan.methods[index].key for index in self.method_indices[rows]]
        auc_fields = np.stack([m.auc_statistics for m in metrics], axis=1)
        return RuleStatistics(
            errors=BootstrapStatistics(*np.stack([m.error_statistics for m in metrics], axis=1)),
            auc=AucStatistics(*auc_fields) if auc_fields.size else None,
            error_shares=np.array([m.error_shares for m in metrics]),
            oob_weights=np.array(list(map(get_oob_weight, keys))),
            is_constant=self._values["n_terms"][rows] == 0,
        )

    def estimate_measures(self, statistics: RuleStatistics) -> Estimates:
        return estimate_measures(statistics, self.averager, self.plan.config.criterion)

    def build_error_table(self) -> pd.DataFrame:
        config, values = self.plan.config, self._values
        columns: dict[str, Any] = values | {
            n: np.rint(values[n]).astype(int) for n in COUNT_COLUMNS
        }
        statistics = self.get_statistics(np.arange(len(self.metrics)))
        columns |= build_estimate_columns(statistics, self.estimate_measures(statistics))
        columns |= {
            "method": [config.methods[index] for index in self.method_indices],
            "features": [self._labels[index] for index in self.subset_indices],
            "size": [len(config.subsets[index]) for index in self.subset_indices],
            "proven": values["proven"] > 0,
            "diff": values["m2"] - values["m1"],
            "m1_diff": self._subtract_rip(values["m1"]),
            "m2_diff": self._subtract_rip(values["m2"]),
            "majority_error": np.sort(self.averager.class_shares)[:-1].sum(),
            "guessing_loss": compute_guessing_loss(self.averager, config.criterion),
        }
        return pd.DataFrame({name: columns[name] for name in ERROR_COLUMNS if name in columns})

    def build_coefficient_table(self, errors: pd.DataFrame) -> pd.DataFrame:
        subsets, blocks, terms = self.plan.config.subsets, [], []
        names = [_get_term_names(self.evaluator.dataset, subset) for subset in subsets]
        for metrics, subset_index in zip(self.metrics, self.subset_indices, strict=True):
            listed = _select_listed_terms(metrics.coefficients, len(subsets[subset_index]))
            blocks.append(metrics.coefficients[listed])
            terms += [names[subset_index][index] for index in listed]
        columns: dict[str, Any] = dict(zip(SUMMARY_COLUMNS, np.vstack(blocks).T, strict=True))
        rows = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        columns |= {name: errors[name].array.take(rows) for name in ("method", "features")}
        columns["term"] = pd.array(terms, dtype=str)
        columns["sign"] = np.select([columns["sign"] > 0, columns["sign"] < 0], ["+", "-"], "0")
        return pd.DataFrame({name: columns[name] for name in COEFFICIENT_COLUMNS})

    def build_frequency_table(self, selected_rows: IntArray) -> pd.DataFrame:
        """Return how often the folds' rules use each variable, given the row that each selected."""
        variables, screening = self.evaluator.dataset.variables, self.evaluator.screening
        totals = np.zeros(len(variables))
        for row, count in zip(*np.unique(selected_rows, return_counts=True), strict=True):
            subset_index, frequencies = self.subset_indices[row], np.zeros(len(variables))
            if subset_index in screening.replicate_subsets:
                frequencies = screening.compute_frequencies(subset_index)
            subset = list(self.plan.config.subsets[subset_index])
            frequencies[subset] = self.metrics[row].variable_frequencies
            totals += count * frequencies
        order = np.argsort(-totals, kind="stable")
        names = [variables[index].name for index in order]
        return pd.DataFrame({"variable": names, "frequency": totals[order] / len(selected_rows)})

    def _subtract_rip(self, values: FloatArray) -> FloatArray:
        """Return each value minus that of `rip` on the same subset, or NaN if there is none."""
        config = self.plan.config
        is_rip = np.array(config.methods)[self.method_indices] == "rip"
        rip_values = np.full(len(config.subsets), np.nan)
        rip_values[self.subset_indices[is_rip]] = values[is_rip]
        return values - rip_values[self.subset_indices]


def build_estimate_columns(
    statistics: RuleStatistics, estimates: Estimates
) -> dict[str, FloatArray]:
    """Return the columns of the table of errors that describe new cases."""
    return {"oob": statistics.errors.oob[:, ALL]} | {
        name + suffix: values
        for name, interval in estimates.measures.items()
        for suffix, values in zip(_INTERVAL_SUFFIXES, interval, strict=True)
    }


def _select_listed_terms(coefficients: FloatArray, variable_count: int) -> IntArray:
    """Return the indices of all terms or, for a very wide rule, the largest and the intercept."""
    indices = np.arange(len(coefficients))
    if variable_count <= _MAX_FULLY_LISTED_VARIABLES or not len(coefficients):
        return indices
    magnitudes = np.abs(coefficients[:-1, SUMMARY_COLUMNS.index("unit")])
    largest = np.argsort(-magnitudes, kind="stable")[:_WIDE_RULE_TERM_COUNT]
    return np.append(np.sort(largest), indices[-1])


def select_best_m2(errors: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's choice for each method: the least M2, and the smaller subset on a tie."""
    order = np.lexsort([errors["size"].to_numpy(), errors["m2"].to_numpy().round(12)])
    _, first_indices = np.unique(errors["method"].to_numpy()[order], return_index=True)
    return errors.take(np.sort(order[first_indices]))


def build_regression_table(
    dataset: Dataset, subset_results: Mapping[Subset, SubsetResult]
) -> pd.DataFrame:
    labels: list[str] = []
    terms: list[str] = []
    for subset, result in subset_results.items():
        if len(result.regression):
            labels += [dataset.format_subset(subset)] * len(result.regression)
            terms += _get_term_names(dataset, subset)
    columns = {"features": pd.array(labels, dtype=str), "term": pd.array(terms, dtype=str)}
    values = np.vstack([result.regression for result in subset_results.values()])
    for name, column in zip(REGRESSION_COLUMNS, values.T, strict=True):
        columns[name] = column.astype(int) if name in REGRESSION_COUNT_COLUMNS else column
    return pd.DataFrame(columns)


def _get_term_names(dataset: Dataset, subset: Subset) -> tuple[str, ...]:
    return (*get_term_names([dataset.variables[index] for index in subset]), INTERCEPT)
