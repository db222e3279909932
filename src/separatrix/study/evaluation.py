"""One task of a study: fitting and scoring one candidate."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.methods.batch import ClassifierBatch
from separatrix.methods.hard_margin import is_separable
from separatrix.methods.multiclass import list_pairs
from separatrix.methods.work_sharing import FitCache, create_fit_cache, share_fits
from separatrix.parallel.context import CancellationToken
from separatrix.study.config import Candidate, is_penalized
from separatrix.study.fitting import ReplicateFitter
from separatrix.study.planning import StudyPlan
from separatrix.study.predictions import predict_cases
from separatrix.study.replicate_regression import REGRESSION_COLUMNS, summarize_regressions
from separatrix.study.resampling import Replicates
from separatrix.study.scoring import CandidateMetrics, CandidateScorer
from separatrix.study.screening import Screening

# A planned study omits the regression table of a subset with more columns than this.
_MAX_PLANNED_REGRESSION_COLUMNS = 40
_WARM_UP_CASES_PER_CLASS = 10
# With this many folds, nearly every case has several out-of-bag scores for calibration.
_CALIBRATION_FOLDS = 12
# A likely winner keeps those scores, to save a refit, if they have at most this many cells.
_MAX_KEPT_SCORE_CELLS = 2**20


class SubsetResult(NamedTuple):
    """What depends on the subset and not on the method."""

    is_separable: bool
    regression: FloatArray


class TaskResult(NamedTuple):
    """One candidate's results.

    `metrics` and `classifier` are None if the method gives no rule on the sample; an external
    classifier is not kept either. Only the first candidate of each subset has a `subset_result`.
    `calibration_scores` are those of `compute_fold_scores`, if the task kept them.
    """

    seconds: float
    subset_result: SubsetResult | None
    metrics: CandidateMetrics | None = None
    classifier: ClassifierBatch | None = None
    calibration_scores: FloatArray | None = None


@dataclass(frozen=True)
class CandidateEvaluator:
    """The data that all tasks of a study share. It must pickle, for other processes."""

    dataset: Dataset
    plan: StudyPlan
    replicates: Replicates
    screening: Screening
    scorer: CandidateScorer
    cancellation: CancellationToken
    _separability_cache: dict[int, bool] = field(default_factory=dict)
    _fit_cache: FitCache = field(default_factory=create_fit_cache)

    def evaluate_candidate(
        self, candidate: Candidate, progress_callback: Callable[[float], None] | None = None
    ) -> TaskResult:
        method = self.plan.methods[candidate.method_index]
        is_first = self._first_method_indices[candidate.subset_index] == candidate.method_index
        subset_result = self._evaluate_subset(candidate.subset_index) if is_first else None
        start_time = perf_counter()
        # Folds can separate when the sample does not, and fitting them would be wasted.
        if method.key == "hsvm" and not self._is_separable(candidate.subset_index):
            return TaskResult(perf_counter() - start_time, subset_result)
        fitter = self._build_fitter(
            candidate, self.plan.config.get_fold_count(candidate.method_index)
        )
        if progress_callback:
            fitter = replace(fitter, progress_callback=progress_callback)
        subset = self.plan.config.subsets[candidate.subset_index]
        with share_fits(self._fit_cache):
            fits = fitter.fit_subset(subset, self._count_kept_scores(candidate))
        if not fits.is_fitted[0]:
            return TaskResult(perf_counter() - start_time, subset_result)
        if subsets := self.screening.replicate_subsets.get(candidate.subset_index):
            frequencies = self.screening.compute_frequencies(candidate.subset_index)
            screened_fits = fitter.refit_screened(fits, subsets)
            metrics = self.scorer.score_fits(subset, fits, screened_fits, frequencies)
        else:
            metrics = self.scorer.score_fits(subset, fits)
        classifier = None if method.capabilities.is_external else fits.classifier
        scores = np.array(fits.calibration_scores) if fits.calibration_scores else None
        return TaskResult(perf_counter() - start_time, subset_result, metrics, classifier, scores)

    def compute_fold_scores(self, candidate: Candidate) -> FloatArray:
        """Fit the sample and the first folds again, for the scores that calibrate a model."""
        fold_count = self.plan.config.get_fold_count(candidate.method_index)
        fold_count = min(fold_count, _CALIBRATION_FOLDS)
        subsets = self.screening.replicate_subsets.get(candidate.subset_index)
        subsets = subsets or [self.plan.config.subsets[candidate.subset_index]] * (fold_count + 1)
        return self._build_fitter(candidate, fold_count).compute_calibration_scores(subsets)

    def load_kernels(self, method_index: int) -> None:
        """Load or compile a method's kernels on a few cases, outside any task's time."""
        method, dataset = self.plan.methods[method_index], self.dataset
        # A card's parameters may name variables that are not among the few used here.
        if method.capabilities.is_external or method.capabilities.is_card:
            return
        class_rows = (np.flatnonzero(dataset.y == index) for index in range(len(dataset.classes)))
        rows = np.concatenate([indices[:_WARM_UP_CASES_PER_CLASS] for indices in class_rows])
        subset = self.plan.config.subsets[0][:2]
        X = dataset.X[rows].take(dataset.get_column_indices(subset), axis=1)
        # Scoring several replicates takes another kernel than scoring one.
        weights = np.ones((2, len(rows)))
        batch = method.fit_batch(X, dataset.y[rows], weights, self.plan.fit_criterion)
        predict_cases(batch, X, len(dataset.classes))

    @cached_property
    def _first_method_indices(self) -> dict[int, int]:
        return {c.subset_index: c.method_index for c in reversed(self.plan.candidates)}

    def _count_kept_scores(self, candidate: Candidate) -> int:
        """Return the number of replicates whose calibration scores the candidate's task keeps."""
        dataset, replicate_count = self.dataset, _CALIBRATION_FOLDS + 1
        is_kept = (
            is_penalized(self.plan.methods[candidate.method_index])
            and len(self.plan.config.subsets[candidate.subset_index]) == len(dataset.variables)
            and candidate.subset_index not in self.screening.replicate_subsets
            and replicate_count * len(dataset.classes) * dataset.row_count <= _MAX_KEPT_SCORE_CELLS
        )
        return replicate_count if is_kept else 0

    def _build_fitter(self, candidate: Candidate, fold_count: int) -> ReplicateFitter:
        return ReplicateFitter(
            self.dataset,
            self.replicates.weights[: fold_count + 1],
            self.plan.methods[candidate.method_index],
            self.plan.fit_criterion,
            self.scorer.class_costs,
            self.plan.config.force_in,
            self.plan.sample_work_limits.get(candidate.method_index),
            self.cancellation,
        )

    def _select_columns(self, subset_index: int) -> FloatArray:
        return self.dataset.select_variables(self.plan.config.subsets[subset_index]).X

    def _is_separable(self, subset_index: int) -> bool:
        if subset_index not in self._separability_cache:
            X, dataset = self._select_columns(subset_index), self.dataset
            self._separability_cache[subset_index] = _are_pairs_separable(X, dataset)
        return self._separability_cache[subset_index]

    def _evaluate_subset(self, subset_index: int) -> SubsetResult:
        X = self._select_columns(subset_index)
        is_wide = X.shape[1] > _MAX_PLANNED_REGRESSION_COLUMNS
        if self.dataset.positive_index is None or (self.plan.config.effort and is_wide):
            regression = np.empty((0, len(REGRESSION_COLUMNS)))
        else:
            regression = summarize_regressions(X, self.dataset.signs, self.replicates.weights)
        return SubsetResult(self._is_separable(subset_index), regression)


def _are_pairs_separable(X: FloatArray, dataset: Dataset) -> bool:
    """Whether a linear rule separates each pair of classes."""
    for negative, positive in list_pairs(len(dataset.classes)):
        rows = np.flatnonzero((dataset.y == negative) | (dataset.y == positive))
        signs = np.where(dataset.y[rows] == positive, 1.0, -1.0)
        if not is_separable(X[rows], signs, dataset.weights[None, rows])[0]:
            return False
    return True
