"""Fitting one method to the sample and to each fold."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array, IntArray
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset, Subset
from separatrix.methods.batch import ClassifierBatch, ExactBatch, LinearBatch, ParametricBatch
from separatrix.methods.points_card import CardBatch
from separatrix.methods.spec import MethodSpec
from separatrix.model.class_calibrator import compute_calibration_scores
from separatrix.model.used_variables import find_used_columns
from separatrix.parallel.context import CancellationToken, ExecutionContext, SearchProgress
from separatrix.study.config import is_penalized, selects_own_terms
from separatrix.study.predictions import compute_case_log_losses, predict_cases

# The most weights in one call of `fit_batch`. This bounds memory and the delay of a cancellation.
BATCH_CELL_COUNT = 2**19
# A case's scores count as one cell for every this many classes.
_CLASSES_PER_CELL = 8
# The exact search checks for cancellation itself, and has a high fixed cost per call.
_MIN_EXACT_BATCH_SIZE = 16
# Scores are kept for this many folds divided by the square root of the row count, because ranking
# them for the AUC is costly. The penalized methods have few candidates, so they get more.
_SCORED_FOLD_SCALE, _PENALIZED_SCORED_FOLD_SCALE = 500, 1_500
_MIN_SCORED_FOLDS = 12


@dataclass
class ReplicateFits:
    """One candidate's results. The first axis of each array is the replicate.

    Attributes
    ----------
    class_indices, is_on_boundary : array of shape (replicate_count, row_count)
        Each case's predicted class, and whether that class is tied with another.
    scores : array of shape (scored_count, row_count) or None
        For two classes, the decision scores of the first replicates. They have single precision,
        so that scores that differ only by rounding error are tied.
    log_losses : array of shape (replicate_count, row_count) or None
        For a penalized method, each case's log loss.
    coefficients : array of shape (replicate_count, column_count + 1) or None
        For a linear rule of two classes, the slopes and then the intercept.
    is_column_used : array of shape (replicate_count, column_count)
        Whether the classifier depends on the column.
    classifier : ClassifierBatch
        The classifier of the sample, as a batch of one.
    calibration_scores : list of array
        For the first replicates, the scores that `calibrate_model` takes, if they were requested.
    """

    is_fitted: BoolArray
    is_proven: BoolArray
    class_indices: Int8Array
    is_on_boundary: BoolArray
    scores: np.ndarray | None
    log_losses: np.ndarray | None
    coefficients: FloatArray | None
    is_column_used: BoolArray
    classifier: ClassifierBatch | None = None
    calibration_scores: list[FloatArray] = field(default_factory=list)


@dataclass(frozen=True)
class ReplicateFitter:
    """Fits `method` to the replicates `weights[replicate, case]`, of which the first is the sample.

    `criterion` is passed to the method, and log losses are computed only with `class_costs`.
    `sample_max_work` replaces the method's `max_work` in the fit of the sample.
    `progress_callback` receives the number of newly completed fits, which may be a fraction.
    """

    dataset: Dataset
    weights: np.ndarray
    method: MethodSpec
    criterion: Criterion | None = None
    class_costs: FloatArray | None = None
    force_in: Subset = ()
    sample_max_work: int | None = None
    cancellation: CancellationToken = field(default_factory=CancellationToken)
    progress_callback: Callable[[float], None] = lambda fit_count: None

    def fit_subset(self, subset: Subset, calibration_count: int = 0) -> ReplicateFits:
        """Fit every replicate, and keep the calibration scores of the first `calibration_count`."""
        replicate_count, row_count = shape = self.weights.shape
        column_count = len(self.dataset.get_column_indices(subset))
        is_binary = self.dataset.positive_index is not None
        is_linear = is_binary and self.method.capabilities.is_linear
        has_log_losses = is_penalized(self.method) and self.class_costs is not None
        scores_shape = self._count_scored_replicates(), row_count
        fits = ReplicateFits(
            is_fitted=np.zeros(replicate_count, bool),
            is_proven=np.zeros(replicate_count, bool),
            class_indices=np.zeros(shape, np.int8),
            is_on_boundary=np.zeros(shape, bool),
            scores=np.empty(scores_shape, np.float32) if is_binary else None,
            log_losses=np.empty(shape, np.float32) if has_log_losses else None,
            coefficients=np.empty((replicate_count, column_count + 1)) if is_linear else None,
            is_column_used=np.empty((replicate_count, column_count), bool),
        )
        for indices, batch, X in self.fit_batches(subset, np.arange(replicate_count)):
            self._store_predictions(fits, indices, batch, X)
            if indices[0] == 0:
                fits.classifier = batch.take([0])
            if indices[0] < calibration_count:
                first_batch = batch.take(np.flatnonzero(indices < calibration_count))
                fits.calibration_scores.extend(compute_calibration_scores(first_batch, X))
            if isinstance(batch, ExactBatch | CardBatch):
                fits.is_proven[indices] = batch.proven & batch.fitted
            if fits.coefficients is not None:
                assert isinstance(batch, LinearBatch)
                fits.coefficients[indices, :-1] = batch.coef
                fits.coefficients[indices, -1] = batch.intercept
            fits.is_column_used[indices] = find_used_columns(batch, column_count)
        return fits

    def refit_screened(self, fits: ReplicateFits, subsets: Sequence[Subset]) -> ReplicateFits:
        """Return a copy of `fits` with the predictions of each replicate on its own subset."""
        indices_by_subset = self.group_replicates(subsets)
        self.progress_callback(len(indices_by_subset.pop(subsets[0])))
        screened_fits = deepcopy(fits)
        for subset, replicate_indices in indices_by_subset.items():
            for indices, batch, X in self.fit_batches(subset, replicate_indices):
                self._store_predictions(screened_fits, indices, batch, X)
        return screened_fits

    def compute_calibration_scores(self, subsets: Sequence[Subset]) -> FloatArray:
        """Return the scores that `calibrate_model` takes. Each replicate has its own subset."""
        scores: dict[int, FloatArray] = {}
        for subset, replicate_indices in self.group_replicates(subsets).items():
            for indices, batch, X in self.fit_batches(subset, replicate_indices):
                scores.update(zip(indices, compute_calibration_scores(batch, X), strict=True))
        return np.array([scores[index] for index in range(len(self.weights))])

    def group_replicates(self, subsets: Sequence[Subset]) -> dict[Subset, IntArray]:
        """Return the indices of the replicates that use each distinct subset."""
        indices_by_subset = defaultdict(list)
        for replicate_index, subset in enumerate(subsets[: len(self.weights)]):
            indices_by_subset[subset].append(replicate_index)
        return {subset: np.array(indices) for subset, indices in indices_by_subset.items()}

    def fit_batches(
        self, subset: Subset, replicate_indices: IntArray
    ) -> Iterator[tuple[IntArray, ClassifierBatch, FloatArray]]:
        """Yield each batch's replicate indices, its classifiers, and the subset's columns."""
        X = self.dataset.X.take(self.dataset.get_column_indices(subset), axis=1)
        method = self._configure_method(subset)
        if self.sample_max_work and replicate_indices[0] == 0:
            indices, replicate_indices = np.split(replicate_indices, [1])
            sample_method = method.configure(max_work=self.sample_max_work)
            yield indices, self._fit_batch(sample_method, X, indices), X
        batch_size = self._get_batch_size()
        for start in range(0, len(replicate_indices), batch_size):
            indices = replicate_indices[start : start + batch_size]
            yield indices, self._fit_batch(method, X, indices), X

    def _store_predictions(
        self, fits: ReplicateFits, indices: IntArray, batch: ClassifierBatch, X: FloatArray
    ) -> None:
        class_indices, is_on_boundary, scores = predict_cases(batch, X, len(self.dataset.classes))
        fits.class_indices[indices], fits.is_on_boundary[indices] = class_indices, is_on_boundary
        fits.is_fitted[indices] = batch.fitted
        if fits.scores is not None:
            is_scored = indices < len(fits.scores)
            with np.errstate(over="ignore"):
                fits.scores[indices[is_scored]] = scores[is_scored]
        if fits.log_losses is not None:
            assert isinstance(batch, ParametricBatch) and self.class_costs is not None
            fits.log_losses[indices] = compute_case_log_losses(
                batch, scores, self.dataset.y, self.class_costs
            )

    def _fit_batch(self, method: MethodSpec, X: FloatArray, indices: IntArray) -> ClassifierBatch:
        reported_count = 0.0

        def report_fits(fit_count: float) -> None:
            nonlocal reported_count
            self.progress_callback(max(fit_count - reported_count, 0.0))
            reported_count = max(fit_count, reported_count)

        def report_search(progress: SearchProgress) -> None:
            report_fits(progress.replicate_index + min(progress.budget_fraction, 1.0))

        context = ExecutionContext(progress_callback=report_search, cancellation=self.cancellation)
        context.check_cancelled()
        # Such a method takes its knots, cuts and scales from the first replicate of each call.
        prepends_sample = selects_own_terms(self.method) and indices[0] != 0
        weights = self.weights[np.r_[0, indices] if prepends_sample else indices].astype(float)
        batch = method.fit_batch(X, self.dataset.y, weights, self.criterion, context)
        report_fits(len(indices))
        return batch.take(np.arange(1, len(weights))) if prepends_sample else batch

    def _configure_method(self, subset: Subset) -> MethodSpec:
        """Bind the variables, and exempt the forced ones from a selection that could drop them."""
        method = self.method.bind_variables([self.dataset.variables[index] for index in subset])
        if not (self.force_in and selects_own_terms(method)):
            return method
        get_columns = self.dataset.get_column_indices
        is_forced = np.isin(get_columns(subset), get_columns(self.force_in))
        return method.configure(forced_columns=tuple(np.flatnonzero(is_forced).tolist()))

    def _count_scored_replicates(self) -> int:
        scale = _PENALIZED_SCORED_FOLD_SCALE if is_penalized(self.method) else _SCORED_FOLD_SCALE
        fold_count = max(int(scale / sqrt(self.dataset.row_count)), _MIN_SCORED_FOLDS)
        return min(fold_count + 1, len(self.weights))

    def _get_batch_size(self) -> int:
        if self.method.capabilities.is_external:
            return 1
        min_size = _MIN_EXACT_BATCH_SIZE if self.method.capabilities.is_exact else 1
        cells_per_case = ceil(len(self.dataset.classes) / _CLASSES_PER_CELL)
        return max(BATCH_CELL_COUNT // (self.dataset.row_count * cells_per_case), min_size)
