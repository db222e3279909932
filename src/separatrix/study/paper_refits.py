"""The fits that only the paper's tables need: Table 1, leave-one-out, and the folds' rules.

They use a study's cases and settings alone, so they also work on a study that was loaded.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import INTERCEPT, Dataset, Subset
from separatrix.methods.batch import ExactBatch
from separatrix.methods.registry import METHODS
from separatrix.methods.resolution import resolve_methods
from separatrix.methods.spec import MethodSpec
from separatrix.preprocessing.stepwise import StepwiseSelector, get_path_subsets
from separatrix.preprocessing.subsets import MAX_EXHAUSTIVE_VARIABLES
from separatrix.study.config import selects_own_terms
from separatrix.study.fitting import BATCH_CELL_COUNT, ReplicateFitter
from separatrix.study.resampling import draw_replicates, get_case_counts, get_case_weights

if TYPE_CHECKING:
    from separatrix.criteria import Criterion
    from separatrix.study.result import Study

STEPWISE_METHODS = ("rip", "logistic", "fisher", "qdf")
# The work of all leave-one-out fits at `effort=1`, in the units of `methods.work`.
_LEAVE_ONE_OUT_WORK = 1.25e9


class PaperRefitter:
    """Refits the rules of a study that has its cases.

    It skips a classifier that the user supplied, which the study does not store, and a method that
    selects its own terms, for which a subset is not a model in the paper's sense.
    """

    def __init__(self, study: Study) -> None:
        self.study, self.dataset, self.config = study, study.dataset, study.config
        self._case_weights = get_case_weights(study.dataset)
        self._subsets = {study.dataset.format_subset(s): s for s in study.config.subsets}
        keys = [name for name in self.config.methods if name in METHODS]
        specs = resolve_methods(
            [*keys, *STEPWISE_METHODS], self.dataset.classes, self.config.max_work, self.config.seed
        )
        self._methods = {spec.key: spec for spec in specs if not selects_own_terms(spec)}

    @property
    def _criterion(self) -> Criterion | None:
        return None if self.config.paper else self.config.criterion

    def count_stepwise_errors(self) -> pd.DataFrame:
        """Return Table 1: the errors of each of `STEPWISE_METHODS` after each forward step."""
        dataset, force_in = self.dataset, self.config.force_in
        max_size = max(map(len, self.config.subsets))
        if self.config.strategy != "stepwise":
            max_size = min(max_size, MAX_EXHAUSTIVE_VARIABLES)
        selector = StepwiseSelector(dataset, force_in)
        path = selector.find_path(dataset.weights, max(max_size - len(force_in), 0))
        subsets = get_path_subsets(path, force_in)[bool(force_in) :]
        studied = self.study.errors.set_index(["method", "features"])[["n_errors", "proven"]]
        table = pd.DataFrame(
            {
                "p": np.array([len(subset) for subset in subsets], dtype=np.int64),
                "entered": [dataset.variables[step.variable].name for step in path],
                "features": [dataset.format_subset(subset) for subset in subsets],
            }
        )
        proven_flags = {}
        for key in STEPWISE_METHODS:
            results = [
                tuple(studied.loc[key, features])
                if (key, features) in studied.index
                else self._count_sample_errors(self._methods[key], subset)
                for features, subset in zip(table["features"], subsets, strict=True)
            ]
            table[key], proven_flags[key] = np.array(results, dtype=float).reshape(-1, 2).T
        return table.assign(rip_proven=proven_flags["rip"] > 0)

    def compute_leave_one_out(self, rules: Iterable[tuple[str, str]]) -> pd.DataFrame:
        """Return the `loo` error of each `(method, features)` that the work budget still allows."""
        remaining_work = _LEAVE_ONE_OUT_WORK * self.config.paper_effort
        units, removed_weights = self._get_held_out_units()
        unit_count, rows = int(units.max()) + 1, []
        for key, features in rules:
            if key not in self._methods:
                continue
            method, dataset = self._methods[key], self._select_variables(features)
            fit_work = self._estimate_fit_work(method, dataset, remaining_work / unit_count)
            if fit_work * unit_count <= remaining_work:
                remaining_work -= fit_work * unit_count
                error = self._compute_held_out_error(method, dataset, units, removed_weights)
                rows.append((key, features, error))
        return pd.DataFrame(rows, columns=["method", "features", "loo"]).astype({"loo": float})

    def draw_fold_weights(self) -> np.ndarray:
        """Return `[replicate, case]` as the study drew them, with the sample first."""
        return draw_replicates(self.dataset, self.config.folds, self.config.seed).weights

    def iter_fold_coefficients(self, rules: Iterable[tuple[str, str]]) -> Iterator[pd.DataFrame]:
        """Yield each linear rule's `method`, `features`, `fold`, `term` and `coefficient`."""
        weights = self.draw_fold_weights()
        for key, features in rules:
            if key not in self._methods or not self._methods[key].capabilities.is_linear:
                continue
            fold_count = self.config.get_fold_count(self.config.methods.index(key))
            fitter = ReplicateFitter(
                self.dataset, weights[: fold_count + 1], self._methods[key], self._criterion
            )
            fits = fitter.fit_subset(self._subsets[features])
            assert fits.coefficients is not None
            folds = np.flatnonzero(fits.is_fitted)
            terms = (*self._select_variables(features).terms, INTERCEPT)
            yield pd.DataFrame(
                {
                    "method": key,
                    "features": features,
                    "fold": folds.repeat(len(terms)),
                    "term": terms * len(folds),
                    "coefficient": fits.coefficients[folds].ravel(),
                }
            )

    def _select_variables(self, features: str) -> Dataset:
        return self.dataset.select_variables(self._subsets[features])

    def _count_sample_errors(self, method: MethodSpec, subset: Subset) -> tuple[float, bool]:
        """Return the study's `n_errors` and `proven` for a rule that the study did not fit."""
        dataset = self.dataset.select_variables(subset)
        batch = method.fit_batch(dataset.X, dataset.y, self._case_weights[None], self._criterion)
        if not batch.fitted[0]:
            return np.nan, False
        error_count = self._case_weights @ batch.find_errors(dataset.X, dataset.signs)[0]
        return float(np.rint(error_count)), isinstance(batch, ExactBatch) and bool(batch.proven[0])

    def _get_held_out_units(self) -> tuple[IntArray, FloatArray]:
        """Return each row's unit, and the weight that it loses when that unit is left out.

        The unit is a subject if there are groups, and otherwise one of a row's cases.
        """
        if self.dataset.groups is not None:
            return self.dataset.groups, self._case_weights
        case_counts = np.maximum(get_case_counts(self.dataset), 1)
        return np.arange(self.dataset.row_count), self._case_weights / case_counts

    def _estimate_fit_work(self, method: MethodSpec, dataset: Dataset, max_work: float) -> float:
        """Return the work of one fit. An exact search is measured on the sample, to `max_work`."""
        if not method.capabilities.is_exact:
            return method.estimate_work(*dataset.X.shape)
        setup_work = method.configure(max_work=0).estimate_work(*dataset.X.shape)
        if setup_work >= max_work:
            return np.inf
        pilot = method.configure(max_work=int(max_work))
        batch = pilot.fit_batch(dataset.X, dataset.y, self._case_weights[None], self._criterion)
        assert isinstance(batch, ExactBatch) and batch.work is not None
        return setup_work + batch.work[0] if batch.proven[0] else np.inf

    def _compute_held_out_error(
        self, method: MethodSpec, dataset: Dataset, units: IntArray, removed_weights: FloatArray
    ) -> float:
        """A held-out case is an error if it is on the boundary, or if its fit gives no rule."""
        unit_count, error_weight = int(units.max()) + 1, 0.0
        batch_size = max(BATCH_CELL_COUNT // dataset.row_count, 1)
        for start in range(0, unit_count, batch_size):
            is_held_out = units == np.arange(start, min(start + batch_size, unit_count))[:, None]
            weights = self._case_weights - removed_weights * is_held_out
            batch = method.fit_batch(dataset.X, dataset.y, weights, self._criterion)
            is_error = batch.find_errors(dataset.X, dataset.signs) | ~batch.fitted[:, None]
            error_weight += (is_held_out & is_error).any(axis=0) @ self._case_weights
        return error_weight / self._case_weights.sum()
