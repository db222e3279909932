"""`PaperTables`: a study as Tables 1 to 6 of Shinmura (2015)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import pandas as pd

from separatrix.dataset import INTERCEPT
from separatrix.exceptions import InputError
from separatrix.io.csv_writer import format_csv
from separatrix.persistence import file_names
from separatrix.reportable import Reportable, ReportKind
from separatrix.study.paper_models import build_model_table, select_detailed_models
from separatrix.study.paper_refits import PaperRefitter
from separatrix.study.tables import select_best_m2
from separatrix.versions import get_software_versions

if TYPE_CHECKING:
    from separatrix.study.result import Study

_PAPER_ORDER = ("rip", "hsvm", "svm4", "svm1", "iplp", "lp", "logistic", "fisher")
_PERCENTILE_LABELS = {"high": "97.5%", "median": "median", "low": "2.5%"}
_REGRESSION_LABELS = {
    "pseudo_low": "2.5%",
    "pseudo_high": "97.5%",
    "outside_pseudo": "outlier",
    "low": "sample 2.5%",
    "high": "sample 97.5%",
    "outside": "sample outlier",
}
# Table 5 has the methods of mathematical programming, so it omits these.
_STATISTICAL_METHODS = ("logistic", "fisher")
_FOLD_COEFFICIENT_COLUMNS = ["method", "model", "features", "fold", "term", "coefficient"]


@dataclass(frozen=True, eq=False, repr=False)
class PaperTables(Reportable):
    """Tables 1 to 6 of Shinmura (2015) for a study of two classes: `Study.paper_tables`.

    Printing it gives the paper's layout. In the frames, rates are fractions. Each table is computed
    on first use.

    Attributes
    ----------
    models : pandas.DataFrame
        The studied subsets by model number: the separable ones first, and larger before smaller.
    table1 : pandas.DataFrame or None
        The errors of `rip`, `logistic`, `fisher` and `qdf` after each forward step, and
        `rip_proven`. None if the study has neither its cases nor a saved copy of this table.
    table2 : pandas.DataFrame
        By method and model: `m1`, `m2`, `diff`, `m1_diff`, `m2_diff`, the leave-one-out error
        `loo`, and `best`, which marks the method's least M2.
    table3, table4 : pandas.DataFrame
        The ranges of the folds' errors for separable and for other models: rows by method and
        sample, and columns by model and `min` or `max`.
    table5 : pandas.DataFrame
        The percentiles of the folds' coefficients, by method and model, with a column per term.
    table6 : pandas.DataFrame
        The regression's 95 % intervals, and the number of folds outside them, by model.

    Examples
    --------
    >>> from separatrix import compare, load_dataset
    >>> study = compare(*load_dataset("exam"), methods=["rip"], folds=10, paper=True)
    >>> study.paper_tables.select_separable().models["variables"].tolist()
    ['1,2,3,4', '1,2,4', '2,3,4', '2,4']
    """

    report_kind: ClassVar[ReportKind] = ReportKind.PAPER_TABLES

    study: Study
    separable_only: bool = False

    def __post_init__(self) -> None:
        if self.study.dataset.positive_index is None:
            class_count = len(self.study.dataset.classes)
            raise InputError(f"The paper's tables need two classes, got {class_count}.")

    def select_separable(self) -> Self:
        """Return the tables for the separable models alone."""
        return replace(self, separable_only=True)

    @cached_property
    def models(self) -> pd.DataFrame:
        return build_model_table(self.study, self.separable_only)

    @cached_property
    def table1(self) -> pd.DataFrame | None:
        saved = self.study.saved_paper_tables.get("paper_steps")
        if saved is None and self.study.has_cases:
            return self._refitter.count_stepwise_errors()
        return saved

    @cached_property
    def table2(self) -> pd.DataFrame:
        rules = self._rules.merge(self._leave_one_out, how="left", on=["method", "features"])
        columns = ["features", "m1", "m2", "diff", "m1_diff", "m2_diff", "loo", "best"]
        return rules.set_index(["method", "model"])[columns]

    @cached_property
    def table3(self) -> pd.DataFrame:
        return self._build_range_table(self._detailed_models.query("separable"))

    @cached_property
    def table4(self) -> pd.DataFrame:
        return self._build_range_table(self._detailed_models.query("not separable"))

    @cached_property
    def table5(self) -> pd.DataFrame:
        models = self._detailed_models
        if models["separable"].any():
            models = models.query("separable")
        rows = self._join_models(self.study.coefficients, models)
        is_statistical = rows["method"].isin(_STATISTICAL_METHODS)
        rows = rows if is_statistical.all() else rows[~is_statistical]
        return self._pivot_terms(rows, ["method", "model"], _PERCENTILE_LABELS)

    @cached_property
    def table6(self) -> pd.DataFrame:
        # The paper has the first model, and the best model of its first method.
        numbers = [*self.models.index[:1], *self._rules.query("best")["model"].head(1)]
        models = self.models.loc[sorted(set(numbers))]
        rows = self._join_models(self.study.regression, models)
        return self._pivot_terms(rows, ["model"], _REGRESSION_LABELS)

    def draw_folds(self) -> pd.DataFrame:
        """Return how often each case occurs in each fold: its `row`, then `fold_1` and so on."""
        self._check_folds_reproducible()
        weights = self._refitter.draw_fold_weights()[1:]
        folds = pd.DataFrame(weights.T, columns=range(1, len(weights) + 1)).add_prefix("fold_")
        folds.insert(0, "row", self.study.dataset.row_ids)
        return folds

    def compute_fold_coefficients(self, models: list[int] | None = None) -> pd.DataFrame:
        """Return the coefficients of each fold's linear rule. Fold 0 is the whole sample.

        Parameters
        ----------
        models : list of int, optional
            Model numbers. The default is the models of Tables 3 and 4.

        Returns
        -------
        pandas.DataFrame
            A row for each `method`, `model`, `fold` and `term`, with `features` and `coefficient`.
        """
        self._check_folds_reproducible()
        numbers = self._detailed_models.index if models is None else list(models)
        if unknown := [number for number in numbers if number not in self.models.index]:
            raise InputError(
                f"models must be numbers from 1 to {len(self.models)}, got {unknown[0]!r}."
            )
        rules = self._rules[self._rules["model"].isin(numbers)]
        blocks = list(self._refitter.iter_fold_coefficients(_get_rule_keys(rules)))
        if not blocks:
            return pd.DataFrame(columns=_FOLD_COEFFICIENT_COLUMNS)
        return self._join_models(pd.concat(blocks), self.models)[_FOLD_COEFFICIENT_COLUMNS]

    @cached_property
    def _refitter(self) -> PaperRefitter:
        return PaperRefitter(self.study)

    @cached_property
    def _detailed_models(self) -> pd.DataFrame:
        return select_detailed_models(self._listed_models)

    @cached_property
    def _listed_models(self) -> pd.DataFrame:
        """The paper omits the models of one variable. They stay if they separate or are best."""
        models = self.models
        is_best = models["features"].isin(self.study.best_m2["features"])
        is_exhaustive = self.study.config.strategy == "all"
        return models[(models["size"] > 1) | models["separable"] | is_best | (not is_exhaustive)]

    @cached_property
    def _rules(self) -> pd.DataFrame:
        """The rows of `Study.errors` for the listed models, with `model` and `best`."""
        rules = self._join_models(self.study.errors, self._listed_models)
        return rules.assign(best=rules.index.isin(select_best_m2(rules).index))

    @cached_property
    def _leave_one_out(self) -> pd.DataFrame:
        saved = self.study.saved_paper_tables.get("paper_leave_one_out")
        if saved is not None:
            return saved
        if not self.study.has_cases:
            return self._rules[["method", "features"]].assign(loo=float("nan"))
        by_priority = self._rules.sort_values(["best", "model"], ascending=[False, True])
        return self._refitter.compute_leave_one_out(_get_rule_keys(by_priority))

    def _join_models(self, rows: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
        """Return the `rows` of these models with their `model` number, by method and then model."""
        rows = rows.merge(models["features"].reset_index(), on="features")
        if "method" not in rows:
            return rows.sort_values("model", kind="stable", ignore_index=True)
        order = sorted(self.study.config.methods, key=_get_paper_rank)
        rows["method_rank"] = rows["method"].map(order.index)
        return rows.sort_values(["method_rank", "model"], ignore_index=True)

    def _build_range_table(self, models: pd.DataFrame) -> pd.DataFrame:
        rules = self._rules[self._rules["model"].isin(models.index)]
        samples, limits = {"training": "m1", "validation": "m2"}, ["min", "max"]
        table = pd.DataFrame(
            index=pd.MultiIndex.from_product(
                [rules["method"].unique(), samples], names=["method", "sample"]
            ),
            columns=pd.MultiIndex.from_product([models.index, limits], names=["model", "limit"]),
            dtype=float,
        )
        values = rules.set_index(["method", "model"]).to_dict("index")
        table[:] = [
            [
                values.get((method, model), {}).get(f"{samples[sample]}_{limit}", float("nan"))
                for model, limit in table.columns
            ]
            for method, sample in table.index
        ]
        return table

    def _pivot_terms(
        self, rows: pd.DataFrame, keys: list[str], statistics: dict[str, str]
    ) -> pd.DataFrame:
        """Return a row for each of `keys` and `statistics`, and a column for each term."""
        names = [*keys, "statistic"]
        index, records = [], []
        for key, group in rows.groupby(keys, sort=False):
            for column, label in statistics.items():
                index.append((*key, label))
                records.append(dict(zip(group["term"], group[column], strict=True)))
        used_terms = set(rows["term"])
        terms = [term for term in (*self.study.dataset.terms, INTERCEPT) if term in used_terms]
        return pd.DataFrame(
            records, pd.MultiIndex.from_tuples(index, names=names), terms, dtype=float
        )

    def _check_folds_reproducible(self) -> None:
        if not self.study.has_cases:
            raise InputError(
                "The folds need the case files, and the study was loaded without them."
            )
        if not _has_current_versions(self.study):
            raise InputError(
                "This study was run with other versions of separatrix or NumPy, which may draw "
                "other folds. Run it again to get them."
            )


def get_tables_to_save(study: Study) -> dict[str, pd.DataFrame]:
    """Return the tables that study.json stores because they cannot be rebuilt without the cases."""
    if study.config.paper_models == "none":
        return {}
    tables = study.paper_tables
    steps = {} if tables.table1 is None else {"paper_steps": tables.table1}
    return steps | {"paper_leave_one_out": tables._leave_one_out}


def format_fold_files(study: Study) -> dict[str, list[str]]:
    """Return the text of the CSV files of the folds and of their coefficients, by file name."""
    if study.config.paper_models == "none" or not (
        study.has_cases and _has_current_versions(study)
    ):
        return {}
    tables = study.paper_tables
    return {
        file_names.CASE_FOLDS_FILE: [format_csv(tables.draw_folds())],
        file_names.FOLD_COEFFICIENTS_FILE: [format_csv(tables.compute_fold_coefficients())],
    }


def _has_current_versions(study: Study) -> bool:
    current = get_software_versions()
    return all(study.versions.get(name) == current[name] for name in ("separatrix", "numpy"))


def _get_paper_rank(method: str) -> int:
    return _PAPER_ORDER.index(method) if method in _PAPER_ORDER else len(_PAPER_ORDER)


def _get_rule_keys(rules: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(rules["method"], rules["features"], strict=True))
