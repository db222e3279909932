"""What every fit function returns: a frozen batch of classifiers, one per replicate.

A fit function is `fit(X, signs, weights, **params)`. `X[case, column]` is finite, `signs[case]` is
+1 or -1, and `weights[replicate, case]` holds frequencies, where zero excludes a case. All three
are C-contiguous float64. A multiclass fit function takes class indices in place of `signs`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, Int8Array, IntArray
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE, compute_linear_scores


class FitStatus(IntEnum):
    """Whether a replicate has a classifier, and if not, why.

    NumPy takes microseconds to convert a member, so code that runs in every fit passes its `value`.
    """

    FITTED = 0
    ONE_CLASS = 1
    NOT_SEPARABLE = 2
    FAILED = 3


_CLASS_STATUSES = np.array([FitStatus.ONE_CLASS, FitStatus.FITTED], np.int8)


@dataclass(frozen=True, kw_only=True)
class ClassifierBatch(ABC):
    """The first axis of each array field is the replicate. A failed replicate holds NaN."""

    status: Int8Array

    @abstractmethod
    def compute_scores(self, X: FloatArray) -> FloatArray:
        """Return `[replicate, case]`: above 0 for the positive class, exactly 0 on the boundary."""

    @property
    def fitted(self) -> BoolArray:
        return self.status == FitStatus.FITTED.value

    def predict_indices(self, X: FloatArray) -> IntArray:
        """Return `[replicate, case]`: the predicted class index, arbitrary if the fit failed."""
        return (self.compute_scores(X) >= 0).astype(np.int64)

    def find_errors(self, X: FloatArray, signs: FloatArray) -> BoolArray:
        """Return `[replicate, case]`: whether the case is on the wrong side or on the boundary."""
        return self.compute_scores(X) * signs <= 0

    def take(self, replicate_indices: Sequence[int] | IntArray) -> Self:
        """Return the batch of the given replicates."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: a[list(replicate_indices)] for name, a in arrays.items()})

    def format_notes(self, classes: Sequence[Any], terms: Sequence[str]) -> tuple[str, ...]:
        """Return a sentence for each fallback that the fit of the first replicate needed."""
        return ()

    def explain_failure(self, classes: Sequence[Any], terms: Sequence[str]) -> str:
        """Return why the first replicate has no classifier, or "" if only `status` says."""
        return ""


@dataclass(frozen=True, kw_only=True)
class ParametricBatch(ClassifierBatch):
    """Classifiers whose score has an intercept, into which the decision threshold is folded.

    `threshold` is the amount that has been subtracted from the method's own intercept; None means
    zero. Folding it in makes the printed formula, the saved one and `compute_scores` the same.
    """

    intercept: FloatArray
    threshold: FloatArray | None = None

    def round_thresholds(
        self, thresholds: FloatArray, scores: FloatArray | None = None
    ) -> FloatArray:
        """Let a method with rounded coefficients round a shift, keeping `scores` on their side."""
        return thresholds

    def shift_threshold(self, shift: FloatArray) -> Self:
        """Return the batch with its threshold raised by `shift`, shaped like `intercept`."""
        threshold = shift if self.threshold is None else self.threshold + shift
        return replace(self, intercept=self.intercept - shift, threshold=threshold)

    def compute_log_odds(self, X: FloatArray) -> FloatArray:
        """Return the scores without the threshold: log odds, if the method has them."""
        scores = self.compute_scores(X)
        return scores if self.threshold is None else scores + self.threshold[:, None]


@dataclass(frozen=True, kw_only=True)
class LinearBatch(ParametricBatch):
    """`coef[replicate, column]` and `intercept[replicate]`, in the user's units."""

    coef: FloatArray

    def select_columns(self, columns: IntArray) -> Self:
        """Return the batch for `X[:, columns]`. It must not depend on the other columns."""
        return replace(self, coef=self.coef.take(columns, axis=1))

    def compute_scores(self, X: FloatArray) -> FloatArray:
        scores = np.empty((len(self.intercept), len(X)))
        compute_linear_scores(
            as_contiguous_float64(X),
            as_contiguous_float64(self.coef),
            as_contiguous_float64(self.intercept),
            scores,
        )
        return scores


@dataclass(frozen=True, kw_only=True)
class MulticlassBatch(ParametricBatch):
    """One score per class, of which the highest wins.

    `intercept` and `threshold` are `[replicate, class]`; a class's threshold is minus its log cost.
    """

    @abstractmethod
    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        """Return `[replicate, class, case]`: log(prior * cost * density), up to a shared term."""

    def compute_scores(self, X: FloatArray) -> FloatArray:
        negative, positive = self.compute_class_scores(X).swapaxes(0, 1)
        return subtract_scores(positive, negative)

    def predict_indices(self, X: FloatArray) -> IntArray:
        if self.intercept.shape[1] == 2:
            return super().predict_indices(X)
        return self.compute_class_scores(X).argmax(axis=1)

    def shift_threshold(self, shift: FloatArray) -> Self:
        """With two classes, `shift` may also be `[replicate]`, as for any other batch."""
        if shift.ndim == 1:
            shift = np.column_stack([np.zeros_like(shift), shift])
        return super().shift_threshold(shift)

    def compute_log_odds(self, X: FloatArray) -> FloatArray:
        scores = self.compute_scores(X)
        return scores if self.threshold is None else scores + np.diff(self.threshold)

    def compute_posteriors(self, X: FloatArray) -> FloatArray:
        """Return `[replicate, class, case]`: the probabilities under the priors, without costs."""
        scores = self.compute_class_scores(X)
        if self.threshold is not None:
            scores = scores + self.threshold[..., None]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, kw_only=True)
class ExactBatch(LinearBatch):
    """Classifiers from the exact search, with what it proved.

    `objective` is the weight of the errors, recounted from the coefficients, and no classifier has
    less than `lower_bound`. `proven` says that the two are equal, and `tie_broken` that the
    maximum-margin classifier among the optimal ones was found too. `work` is what each search
    used, in the units of `max_work`; a model file lacks it.
    """

    objective: FloatArray
    lower_bound: FloatArray
    proven: BoolArray
    tie_broken: BoolArray
    work: IntArray | None = None


def subtract_scores(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return `first - second`, as exactly 0 where the difference is within rounding error."""
    differences = first - second
    tolerances = BOUNDARY_TOLERANCE * np.minimum(np.abs(first), np.abs(second))
    differences[np.abs(differences) <= tolerances] = 0.0
    return differences


def as_contiguous_float64(values: np.ndarray) -> FloatArray:
    """Return the array type that kernels are compiled for; any other would recompile them."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray:
        return values
    return np.require(values, np.float64, ["C", "W", "A", "E"])


def compute_class_status(signs: FloatArray, weights: FloatArray) -> Int8Array:
    """Return `ONE_CLASS` for the replicates in which a class has no weight, else `FITTED`."""
    return build_class_status(np.minimum(weights @ (signs > 0), weights @ (signs < 0)) > 0)


def build_class_status(has_two_classes: BoolArray) -> Int8Array:
    return _CLASS_STATUSES.take(has_two_classes)
