"""Reducing one candidate's fits to the few small arrays from which the tables are built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset, Subset
from separatrix.metrics.auc import compute_auc
from separatrix.study.averaging import MAX_STORED_LOSS, CaseAverager
from separatrix.study.coefficients import (
    PERCENTILE_NAMES,
    SUMMARY_COLUMNS,
    compute_percentiles,
    summarize_coefficients,
)
from separatrix.study.config import StudyConfig
from separatrix.study.estimation import AucStatistics, BootstrapStatistics
from separatrix.study.fitting import BATCH_CELL_COUNT, ReplicateFits
from separatrix.study.resampling import Replicates
from separatrix.study.rule_terms import count_terms

M1_PERCENTILES = tuple(f"m1_{name}" for name in PERCENTILE_NAMES)
M2_PERCENTILES = tuple(f"m2_{name}" for name in PERCENTILE_NAMES)
COUNT_COLUMNS = ("n_errors", "n_on_boundary", "proven", "folds", "proven_folds", "n_terms")
SUMMARY_VALUE_COLUMNS = (
    *(*COUNT_COLUMNS, "m1", "m2", *M1_PERCENTILES, *M2_PERCENTILES),
    *("oob_low", "oob_high"),
)


class CandidateMetrics(NamedTuple):
    """What a study keeps of one candidate.

    Attributes
    ----------
    values : array
        The columns `SUMMARY_VALUE_COLUMNS` of the table of errors.
    error_statistics, auc_statistics : array
        The stacked fields of a `BootstrapStatistics` and of an `AucStatistics`. The second is
        empty beyond two classes.
    error_shares : array of shape (class_count, class_count)
        The fraction of each class's out-of-bag errors that goes to each other class.
    coefficients : array of shape (term_count, len(SUMMARY_COLUMNS))
        Empty unless the rule is linear and has two classes.
    losses : array of shape (row_count,)
        Each case's out-of-bag error rate, from 0 to `MAX_STORED_LOSS`.
    log_losses : array of shape (row_count,)
        Each case's out-of-bag log loss; empty unless the method is penalized.
    variable_frequencies : array of shape (len(subset),)
        The fraction of the folds whose rule uses each variable.
    """

    values: FloatArray
    error_statistics: FloatArray
    auc_statistics: FloatArray
    error_shares: FloatArray
    coefficients: FloatArray
    losses: np.ndarray
    log_losses: np.ndarray
    variable_frequencies: FloatArray


class _ErrorTotals(NamedTuple):
    """Weights of errors and of out-of-bag cases, by replicate and class, and by case."""

    sample_errors: FloatArray
    oob_errors: FloatArray
    oob_totals: FloatArray
    case_oob_errors: FloatArray
    case_oob_totals: FloatArray


class CandidateScorer:
    """Computes the `CandidateMetrics` of the candidates of one study."""

    def __init__(self, dataset: Dataset, config: StudyConfig, replicates: Replicates) -> None:
        self.dataset, self.config, self.replicates = dataset, config, replicates
        self.averager = averager = CaseAverager(dataset, config.criterion)
        # A small study's weights are converted once, and not for each candidate.
        self._weights, self._oob_weights = (
            weights.astype(float) if weights.size <= BATCH_CELL_COUNT else weights
            for weights in (replicates.weights, replicates.oob_weights)
        )
        self._replicate_totals = replicates.weights.sum(axis=1)
        self._class_weights = averager.class_indicators * averager.case_weights[:, None]
        self._column_moments = _compute_column_moments(dataset.X, averager.case_weights)
        self._y = dataset.y.astype(np.int8)
        (self.class_costs,) = config.criterion.compute_class_costs(
            dataset.y, averager.case_weights[None]
        )

    def score_fits(
        self,
        subset: Subset,
        fits: ReplicateFits,
        screened_fits: ReplicateFits | None = None,
        screening_frequencies: FloatArray | None = None,
    ) -> CandidateMetrics:
        """Score `fits`, in which every replicate used `subset`.

        If `subset` was screened, the estimates for new cases come from `screened_fits`, in which
        each fold used its own, and `screening_frequencies[variable]` says how often it was chosen.
        """
        predictions = screened_fits or fits
        totals = self._sum_errors(predictions)
        losses = self.averager.compute_case_means(totals.case_oob_errors, totals.case_oob_totals)
        frequencies = self._compute_variable_frequencies(subset, fits)
        if screening_frequencies is not None:
            frequencies *= screening_frequencies[list(subset)]
        return CandidateMetrics(
            values=np.append(self._compute_paper_values(fits), _compute_oob_range(totals)),
            error_statistics=np.array(self._compute_error_statistics(totals, losses)),
            auc_statistics=np.array(self._compute_auc_statistics(predictions) or ()),
            error_shares=self._compute_error_shares(predictions),
            coefficients=self._summarize_coefficients(subset, fits, screening_frequencies),
            losses=np.rint(MAX_STORED_LOSS * losses).astype(np.uint8),
            log_losses=self._compute_log_losses(predictions, totals.case_oob_totals),
            variable_frequencies=frequencies,
        )

    def _get_fitted_blocks(self, fits: ReplicateFits) -> Sequence[IntArray | slice]:
        """Return the fitted replicates, in blocks that bound the size of temporary arrays."""
        block_size = max(BATCH_CELL_COUNT // self.dataset.row_count, 1)
        indices = np.flatnonzero(fits.is_fitted)
        if len(fits.is_fitted) == len(indices) <= block_size:
            return [slice(len(indices))]  # A slice selects without copying.
        return [indices[start : start + block_size] for start in range(0, len(indices), block_size)]

    def _find_errors(
        self, fits: ReplicateFits, block: IntArray | slice | int, includes_boundary: bool
    ) -> FloatArray:
        """Return 1 for each error. The paper counts a case on the boundary as one too."""
        is_error = fits.class_indices[block] != self._y
        if includes_boundary:
            is_error |= fits.is_on_boundary[block]
        return is_error.astype(float)

    def _sum_errors(self, fits: ReplicateFits) -> _ErrorTotals:
        indicators = self.averager.class_indicators
        by_replicate, by_case = [], np.zeros((2, self.dataset.row_count))
        for block in self._get_fitted_blocks(fits):
            errors = self._find_errors(fits, block, includes_boundary=self.config.paper)
            oob_weights = self._oob_weights[block].astype(float, copy=False)
            sample_errors = errors @ self._class_weights
            errors *= oob_weights
            by_replicate.append([sample_errors, errors @ indicators, oob_weights @ indicators])
            ones = np.ones(len(errors))  # A product is several times as fast as a sum.
            by_case += ones @ errors, ones @ oob_weights
        return _ErrorTotals(*np.concatenate(by_replicate, axis=1), *by_case)

    def _compute_error_statistics(
        self, totals: _ErrorTotals, losses: FloatArray
    ) -> BootstrapStatistics:
        averager = self.averager
        sample_rates = totals.sample_errors / averager.class_totals @ averager.rate_weights
        return BootstrapStatistics(
            apparent=sample_rates[0],
            oob=averager.compute_means(losses),
            on_sample=sample_rates.mean(axis=0),
            on_sample_variance=_compute_variance(sample_rates),
            oob_variance=_compute_variance(
                _compute_oob_class_rates(totals) @ averager.rate_weights
            ),
            case_count=averager.count_effective_cases(losses, totals.case_oob_totals > 0),
        )

    def _compute_error_shares(self, fits: ReplicateFits) -> FloatArray:
        class_count = len(self.dataset.classes)
        is_error = 1 - np.eye(class_count)
        if class_count == 2:
            return is_error
        counts = np.zeros(class_count**2)
        for block in self._get_fitted_blocks(fits):
            cells = self.dataset.y * class_count + fits.class_indices[block]
            counts += np.bincount(cells.ravel(), self._oob_weights[block].ravel(), len(counts))
        errors = counts.reshape(is_error.shape) * is_error
        errors = np.where(errors.any(axis=1, keepdims=True), errors, is_error)
        return errors / errors.sum(axis=1, keepdims=True)

    def _compute_auc_statistics(self, fits: ReplicateFits) -> AucStatistics | None:
        if fits.scores is None:
            return None
        weights = self._oob_weights[: len(fits.scores)].astype(float)
        weights[0] = self.averager.case_weights
        areas = compute_auc(fits.scores, self.dataset.y, weights)
        oob_areas = areas[1:][~np.isnan(areas[1:])]
        oob_mean = oob_areas.mean() if len(oob_areas) else np.array(0.5)
        return AucStatistics(areas[0], oob_mean, _compute_variance(oob_areas))

    def _compute_log_losses(self, fits: ReplicateFits, case_oob_totals: FloatArray) -> np.ndarray:
        if fits.log_losses is None:
            return np.empty(0, np.float32)
        sums = np.zeros(self.dataset.row_count)
        for block in self._get_fitted_blocks(fits):
            sums += (fits.log_losses[block] * self._oob_weights[block]).sum(axis=0, dtype=float)
        default = np.log(len(self.dataset.classes))
        means = self.averager.compute_case_means(sums, case_oob_totals, default)
        return means.astype(np.float32)

    def _compute_paper_values(self, fits: ReplicateFits) -> FloatArray:
        """Return the counts, and M1 and M2: each fold's error on itself and on the sample."""
        case_weights, rates = self.averager.case_weights, []
        for block in self._get_fitted_blocks(fits):
            errors = self._find_errors(fits, block, includes_boundary=True)
            fold_errors = np.einsum("kn,kn->k", errors, self._weights[block])
            m1, m2 = fold_errors / self._replicate_totals[block], errors @ case_weights
            rates.append(np.column_stack([m1, m2 / case_weights.sum()]))
        fold_rates = np.concatenate(rates)[1:]
        assert fits.classifier is not None
        counts = (
            case_weights @ self._find_errors(fits, 0, includes_boundary=True),
            case_weights @ fits.is_on_boundary[0],
            fits.is_proven[0],
            len(fold_rates),
            fits.is_proven[1:].sum(),
            count_terms(fits.classifier, fits.is_column_used.shape[1], len(self.dataset.classes)),
        )
        means = fold_rates.mean(axis=0) if len(fold_rates) else [np.nan, np.nan]
        return np.concatenate([counts, means, compute_percentiles(fold_rates).T.ravel()])

    def _compute_variable_frequencies(self, subset: Subset, fits: ReplicateFits) -> FloatArray:
        if fits.is_column_used.all() and fits.is_fitted[1:].any():
            return np.ones(len(subset))
        offsets = np.cumsum([0, *self._get_widths(subset)[:-1]])
        is_used = np.logical_or.reduceat(fits.is_column_used[fits.is_fitted], offsets, axis=1)
        return is_used[1:].sum(axis=0) / max(len(is_used) - 1, 1)

    def _get_widths(self, subset: Subset) -> list[int]:
        return [len(self.dataset.variables[variable].terms) for variable in subset]

    def _summarize_coefficients(
        self, subset: Subset, fits: ReplicateFits, screening_frequencies: FloatArray | None
    ) -> FloatArray:
        if fits.coefficients is None:
            return np.empty((0, len(SUMMARY_COLUMNS)))
        columns = self.dataset.get_column_indices(subset)
        frequencies, screened_count = np.ones(len(columns)), 1
        if fits.log_losses is not None:
            frequencies = fits.is_column_used[1:].mean(axis=0)
        if screening_frequencies is not None:
            frequencies *= screening_frequencies[list(subset)].repeat(self._get_widths(subset))
            screened_count = len(screening_frequencies)
        return summarize_coefficients(
            fits.coefficients[fits.is_fitted],
            self._column_moments[:, columns],
            frequencies,
            self.replicates.min_class_size,
            screened_count,
        )


def _compute_column_moments(X: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the columns' weighted means and standard deviations."""
    means = weights @ X / weights.sum()
    return np.array([means, np.sqrt(weights @ np.square(X - means) / (weights.sum() - 1))])


def _compute_variance(values: FloatArray) -> FloatArray:
    """Return the variance along the first axis, or 0 if there are no values.

    On a candidate's small arrays, products have a third of the overhead of `np.var`.
    """
    shares = np.full(len(values), 1 / max(len(values), 1))
    return shares @ np.square(values - shares @ values)


def _compute_oob_class_rates(totals: _ErrorTotals) -> FloatArray:
    """Return `[fold, class]` for the folds that left out cases of at least two classes.

    With many small classes, few folds leave out a case of each. Such a class gets its mean rate.
    """
    is_usable = np.count_nonzero(totals.oob_totals, axis=1) > 1
    errors, weights = totals.oob_errors[is_usable], totals.oob_totals[is_usable]
    if weights.all():
        return errors / weights
    mean_rates = errors.sum(axis=0) / np.where(weights.any(axis=0), weights.sum(axis=0), 1)
    return np.divide(errors, weights, out=np.tile(mean_rates, (len(errors), 1)), where=weights > 0)


def _compute_oob_range(totals: _ErrorTotals) -> FloatArray:
    """Return the 2.5 and 97.5 % points of the folds' out-of-bag error rates."""
    errors, weights = totals.oob_errors.sum(axis=1), totals.oob_totals.sum(axis=1)
    rates = errors[weights > 0] / weights[weights > 0]
    return compute_percentiles(rates[:, None])[[1, 3], 0]
