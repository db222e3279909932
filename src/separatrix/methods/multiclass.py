"""Three or more classes from a two-class method: pairwise votes, or one against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from separatrix.arrays import FloatArray, Int8Array, IntArray
from separatrix.criteria import compute_class_totals
from separatrix.exceptions import InputError
from separatrix.limits import MAX_CLASS_COUNT
from separatrix.methods.batch import FitStatus, LinearBatch, MulticlassBatch, ParametricBatch
from separatrix.methods.spec import MethodSpec
from separatrix.methods.spec_limits import divide_limits, scale_progress
from separatrix.parallel.context import ExecutionContext

# With fewer cells in a class, the overhead of a call exceeds the time to minimize a hinge loss.
_MAX_TINY_CLASS_CELLS = 1_500


@dataclass(frozen=True, kw_only=True)
class CompositeBatch(MulticlassBatch):
    """Class scores combined from two-class batches.

    `intercept` is minus infinity for a class that a replicate lacks, and otherwise 0 until a
    threshold is applied. A component that needs such a class has the status `ONE_CLASS`.
    """

    components: tuple[ParametricBatch, ...]

    def take(self, replicate_indices: Sequence[int] | IntArray) -> Self:
        components = tuple(component.take(replicate_indices) for component in self.components)
        return replace(super().take(replicate_indices), components=components)

    def select_columns(self, columns: IntArray) -> Self:
        """Return the batch for `X[:, columns]`. It must not depend on the other columns."""
        components: tuple[Any, ...] = self.components
        return replace(self, components=tuple(c.select_columns(columns) for c in components))


@dataclass(frozen=True, kw_only=True)
class PairwiseBatch(CompositeBatch):
    """One linear component for each of `list_pairs`, in which the later class is positive.

    The class with the most votes wins. A tie goes to the class with the greatest sum of its pairs'
    scores, each divided by `scales[replicate, pair]`, its root mean square on the pair's training
    cases. A tie in that too goes to the first class.
    """

    scales: FloatArray

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        """Return each class's votes, plus its sum of scores mapped into (-1/3, 1/3)."""
        votes, margins = np.zeros((2, *self.intercept.shape, len(X)))
        class_count, start = self.intercept.shape[1], 0
        for negative in range(class_count - 1):
            pairs = slice(start, start := start + class_count - 1 - negative)
            scores = _score_components(self.components[pairs], X)
            is_positive, is_negative = scores >= 0, scores < 0
            votes[:, negative + 1 :] += is_positive
            votes[:, negative] += is_negative.sum(axis=1)
            standardized = np.where(is_positive | is_negative, scores, 0.0)
            standardized /= self.scales[:, pairs, None]
            margins[:, negative + 1 :] += standardized
            margins[:, negative] -= standardized.sum(axis=1)
        return votes + margins / (3 * (1 + np.abs(margins))) + self.intercept[..., None]


@dataclass(frozen=True, kw_only=True)
class OneVsRestBatch(CompositeBatch):
    """One component for each class, whose scores are that class's log odds against the rest."""

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        """Return the logarithms of the components' probabilities, which need not sum to 1."""
        log_odds = np.stack([component.compute_scores(X) for component in self.components], axis=1)
        log_odds[np.isneginf(self.intercept)] = 0.0
        with np.errstate(invalid="ignore"):
            return self.intercept[..., None] - np.logaddexp(0, -log_odds)


def _score_components(components: Sequence[Any], X: FloatArray) -> FloatArray:
    """Return `[replicate, component, case]` in one kernel call; NaN where a fit failed."""
    status, coef, intercept = (
        np.concatenate([getattr(component, name) for component in components])
        for name in ("status", "coef", "intercept")
    )
    intercept[status != FitStatus.FITTED] = np.nan
    scores = LinearBatch(status=status, coef=coef, intercept=intercept).compute_scores(X)
    return scores.reshape(len(components), len(components[0].status), len(X)).swapaxes(0, 1)


def list_pairs(class_count: int) -> list[tuple[int, int]]:
    """Return (0, 1), (0, 2), ..., (1, 2), ...: each pair's negative and positive class."""
    return list(combinations(range(class_count), 2))


def fit_reduction(
    method: MethodSpec,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    context: ExecutionContext | None,
) -> CompositeBatch:
    """Fit the two-class problems of `method.reduction`, which share the method's limits."""
    class_count = len(method.classes)
    if class_count > MAX_CLASS_COUNT:
        raise InputError(
            f"{method.title} takes at most {MAX_CLASS_COUNT} classes, got {class_count}."
        )
    is_present = compute_class_totals(y, weights, class_count) > 0
    intercept = np.where(is_present, 0.0, -np.inf)
    if method.reduction == "pairwise":
        components, scales = _fit_pairs(method, X, y, weights, context)
        status = _combine_statuses(components, is_present)
        intercept[status != FitStatus.FITTED] = np.nan
        return PairwiseBatch(
            status=status, intercept=intercept, components=components, scales=scales
        )
    binary_method = method.bind_classes((False, True))
    if method.key == "additive":
        binary_method = binary_method.configure(design_cache={})
    components = tuple(
        binary_method.call_fit_function(X, (y == index).astype(np.int64), weights, context)
        for index in range(class_count)
    )
    status = _combine_statuses(components, is_present)
    intercept[status != FitStatus.FITTED] = np.nan
    return OneVsRestBatch(status=status, intercept=intercept, components=components)


def _fit_pairs(
    method: MethodSpec,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    context: ExecutionContext | None,
) -> tuple[tuple[ParametricBatch, ...], FloatArray]:
    """Return the components in the order of `list_pairs`, and their `scales[replicate, pair]`."""
    pairs = list_pairs(len(method.classes))
    binary_method = divide_limits(method, len(pairs)).bind_classes((False, True))
    if _has_tiny_hinge_problems(method, X, weights):
        return _fit_pairs_as_replicates(binary_method, X, y, weights[0], pairs, context)
    components, scales = [], np.ones((len(weights), len(pairs)))
    for index, (negative, positive) in enumerate(pairs):
        rows = np.flatnonzero((y == negative) | (y == positive))
        pair_X, pair_weights = X[rows], weights.take(rows, axis=1)
        component = binary_method.call_fit_function(
            pair_X,
            (y[rows] == positive).astype(np.int64),
            pair_weights,
            scale_progress(context, index, len(pairs)),
        )
        components.append(component)
        scales[:, index] = _compute_score_scales(component, pair_X, pair_weights)
    return tuple(components), scales


def _has_tiny_hinge_problems(method: MethodSpec, X: FloatArray, weights: FloatArray) -> bool:
    """Return whether a call for each pair would cost more than solving the pairs' problems."""
    class_size = len(X) / len(method.classes)
    is_tiny = len(weights) == 1 and X.shape[1] < class_size < _MAX_TINY_CLASS_CELLS / X.shape[1]
    return is_tiny and method.function.startswith("hinge.")


def _fit_pairs_as_replicates(
    binary_method: MethodSpec,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    pairs: list[tuple[int, int]],
    context: ExecutionContext | None,
) -> tuple[tuple[ParametricBatch, ...], FloatArray]:
    """As `_fit_pairs`. The pairs with one positive class differ only in weights, so are a batch."""
    batches, scales = {}, {}
    for positive in range(1, pairs[-1][1] + 1):
        rows = np.flatnonzero(y <= positive)
        batch_X, is_positive = X[rows], y[rows] == positive
        pair_weights = weights[rows] * (is_positive | (y[rows] == np.arange(positive)[:, None]))
        batches[positive] = binary_method.call_fit_function(
            batch_X, is_positive.astype(np.int64), pair_weights, context
        )
        scales[positive] = _compute_score_scales(batches[positive], batch_X, pair_weights)
    components = tuple(
        _slice_replicate(batches[positive], negative) for negative, positive in pairs
    )
    return components, np.array([[scales[positive][negative] for negative, positive in pairs]])


def _slice_replicate(batch: LinearBatch, index: int) -> LinearBatch:
    """Return `batch.take([index])` as views, which is ten times faster."""
    rows = slice(index, index + 1)
    return LinearBatch(
        status=batch.status[rows], coef=batch.coef[rows], intercept=batch.intercept[rows]
    )


def _compute_score_scales(batch: ParametricBatch, X: FloatArray, weights: FloatArray) -> FloatArray:
    """Return each replicate's root mean square score, or 1 if that is zero or undefined."""
    squares = (weights * np.square(batch.compute_scores(X))).sum(axis=1)
    has_scale = batch.fitted & (squares > 0) & np.isfinite(squares)
    scales = np.ones(len(weights))
    scales[has_scale] = np.sqrt(squares[has_scale] / weights[has_scale].sum(axis=1))
    return scales


def _combine_statuses(components: Sequence[ParametricBatch], is_present: np.ndarray) -> Int8Array:
    """A replicate fails if it has one class, or if a component that has both its classes fails."""
    statuses = np.array([component.status for component in components])
    statuses[statuses == FitStatus.ONE_CLASS] = FitStatus.FITTED
    has_two_classes = is_present.sum(axis=1) > 1
    return np.where(has_two_classes, statuses.max(axis=0), FitStatus.ONE_CLASS).astype(np.int8)
