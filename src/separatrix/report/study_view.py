"""The quantities that a study's text, tables and plots share, each derived in one place."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_list
from separatrix.model.fitted_model import FittedModel
from separatrix.model.used_variables import list_used_variables
from separatrix.report.formatting import format_subset_label
from separatrix.report.losses import build_loss_format

if TYPE_CHECKING:
    from separatrix.study.result import Study

_MAX_LISTED_VARIABLES = 12
# The set of all the variables is listed by name only if its label has at most this length.
_MAX_FULL_SUBSET_LABEL_LENGTH = 24


class StudyView:
    """A study, with its best rule's `model` and the format of its `loss`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.dataset = study.dataset
        self.model = study.fitted_model
        self.is_binary = len(self.dataset.classes) == 2
        self.methods: list[str] = study.recommended["method"].tolist()
        self.loss = build_loss_format(study.config.criterion, self.dataset.classes)
        self._subset_by_label = {self.dataset.format_subset(s): s for s in study.config.subsets}

    @cached_property
    def cases(self) -> ScoredCases | None:
        """The best rule's scores on the study's cases."""
        return self.score_cases(self.model)

    @cached_property
    def method_rows(self) -> pd.DataFrame:
        """A row for each method. A rule that the answer states keeps the answer's figures."""
        records = self.study.recommended.to_dict("index")
        for row in (self.study.shortest, self.study.card, self.study.overall):
            if row is not None and row.name in records:
                records[row.name] = row.to_dict()
        return pd.DataFrame(records.values(), index=list(records))

    @cached_property
    def constant_class_index(self) -> int | None:
        """The class that the best rule gives to every case, if there is one."""
        if self.cases is not None:
            predicted = self.cases.predicted
            return int(predicted[0]) if (predicted == predicted[0]).all() else None
        if self.is_binary and self.model is not None and not self.study.overall["n_terms"]:
            return int(self.model.classifier.intercept[0] >= 0)
        return None

    @property
    def is_informative(self) -> bool:
        """Whether the best rule is shown to depend on the class, whatever its loss."""
        best = self.study.overall
        if self.is_binary:
            return bool(best["auc_low"] > 0.5)
        return bool(best["balanced_error_high"] < 1 - 1 / len(self.dataset.classes))

    @property
    def distinct_shortest_row(self) -> pd.Series | None:
        """The shortest rule's row, unless that is the best rule."""
        return self._exclude_best(self.study.shortest)

    @property
    def distinct_card_row(self) -> pd.Series | None:
        """The score card's row, unless that is the best rule."""
        return self._exclude_best(self.study.card)

    def _exclude_best(self, row: pd.Series | None) -> pd.Series | None:
        return None if row is None or row.name == self.study.overall.name else row

    def score_cases(self, model: FittedModel | None) -> ScoredCases | None:
        """Return None if there is no model, or the study was loaded without its cases."""
        if model is None or not self.study.has_cases:
            return None
        index_by_name = {variable.name: i for i, variable in enumerate(self.dataset.variables)}
        subset = tuple(index_by_name[variable.name] for variable in model.variables)
        return ScoredCases.from_model(model, self.dataset.select_variables(subset))

    def get_names(self, subset_label: str) -> list[str]:
        """Return the names of the variables in a subset."""
        return [self.dataset.variables[index].name for index in self._subset_by_label[subset_label]]

    def get_used_names(self, row: pd.Series, model: FittedModel | None) -> list[str]:
        """Return the variables of a rule, without those to which its fit gave no term."""
        if model is None:
            return self.get_names(row["features"])
        return [variable.name for variable in list_used_variables(model)]

    def format_subset(self, subset_label: str) -> str:
        """Return a subset as a table's cell."""
        names = self.get_names(subset_label)
        if self._is_long_full_subset(names):
            return f"all {len(names):,}"
        return format_subset_label(subset_label)

    def format_names(self, names: list[str]) -> str:
        """Return variables as part of a sentence."""
        if self._is_long_full_subset(names):
            return f"all {len(names):,} variables"
        return format_list(names, limit=_MAX_LISTED_VARIABLES)

    def _is_long_full_subset(self, names: list[str]) -> bool:
        is_long = len("+".join(names)) > _MAX_FULL_SUBSET_LABEL_LENGTH
        return is_long and 2 < len(names) == len(self.dataset.variables)

    def get_coefficients(self, method: str, subset_label: str) -> pd.DataFrame:
        """Return one rule's terms, the intercept last; no rows unless the rule is linear."""
        table = self.study.coefficients
        return table[(table["method"] == method) & (table["features"] == subset_label)]

    def rank_subsets(self, limit: int) -> list[str]:
        """Return the labels of the best rule's subset and of those with the lowest mean loss."""
        losses = self.study.errors.groupby("features", sort=False)["loss"].mean()
        ranking = losses.sort_values(kind="stable").index
        selected = {*list(dict.fromkeys([self.study.overall["features"], *ranking]))[:limit]}
        return [label for label in ranking if label in selected]
