"""What a classifier minimizes: errors, balanced errors, costs, or errors under a constraint."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, inf, log
from typing import Any, Literal, Self

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.class_values import align_class_values, parse_label_values
from separatrix.exceptions import InputError
from separatrix.messages import format_count, format_list, quote_value
from separatrix.option_names import format_option

# `auto` is plain errors if the smallest class has at least this fraction of an equal share.
_MIN_SHARE_RATIO = 0.8
_CONSTRAINT_PATTERN = re.compile(r"\s*(sensitivity|specificity)\s*>?=\s*([^,=]*)", re.IGNORECASE)
# Absorbs rounding in a product such as (1 - 0.9) * 10, which must allow one error.
_WEIGHT_TOLERANCE = 1e-12
# Scores closer than this, relative to their magnitude, are tied: no threshold lies between them.
_SCORE_TOLERANCE = 1e-9
_GUARANTEE_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Criterion:
    """The loss that a classifier minimizes. `str` gives the text that `parse` reads.

    Attributes
    ----------
    kind : {"errors", "balanced", "costs", "sensitivity", "specificity"}
        The last two are constraints: they minimize the other class's error rate.
    costs : tuple of float
        For "costs", the cost of an error in each of `classes`.
    target : float
        For a constraint, the lowest acceptable sensitivity or specificity.
    classes : tuple
        The labels, in the order of `Dataset.classes`.

    Examples
    --------
    >>> criterion = Criterion.parse("died=5", ["survived", "died"], [90, 10])
    >>> str(criterion), float(criterion.compute_loss([[80, 10], [2, 8]]))
    ('survived=1,died=5', 0.2)
    """

    kind: Literal["errors", "balanced", "costs", "sensitivity", "specificity"] = "errors"
    costs: tuple[float, ...] = ()
    target: float = 0.0
    classes: tuple[Any, ...] = field(default=(), compare=False)

    @classmethod
    def parse(
        cls, value: object, classes: Sequence[Any], class_totals: Sequence[float] | FloatArray
    ) -> Self:
        """Convert a `criterion` argument. `class_totals`, each class's weight, resolves "auto"."""
        classes = tuple(classes)
        if isinstance(value, Criterion):
            value = replace(value, classes=value.classes or classes).to_argument()
        if isinstance(value, str):
            keyword = value.strip().lower()
            if keyword == "auto":
                equal_share = sum(class_totals) / len(classes)
                is_even = min(class_totals) >= _MIN_SHARE_RATIO * equal_share - _WEIGHT_TOLERANCE
                keyword = "errors" if is_even else "balanced"
            if keyword in ("errors", "balanced"):
                return cls("errors" if keyword == "errors" else "balanced", classes=classes)
            if match := _CONSTRAINT_PATTERN.fullmatch(value):
                return cls._parse_constraint(match[1].lower(), match[2], classes)
        costs = parse_label_values(value, classes) if isinstance(value, str) else value
        if not hasattr(costs, "items"):
            example = quote_value(f"{classes[-1]}=5")
            raise InputError(
                f"{format_option('criterion')} must be auto, errors, balanced, sensitivity=0.95, "
                f"specificity=0.9, or costs by class such as {example}; got {quote_value(value)}. "
                f"The classes are {format_list(map(quote_value, classes))}."
            )
        return cls("costs", align_class_values("criterion", costs, classes), classes=classes)

    @classmethod
    def _parse_constraint(cls, kind: Any, text: str, classes: tuple[Any, ...]) -> Self:
        if len(classes) != 2:
            raise InputError(f"A required {kind} needs two classes, got {len(classes)}.")
        try:
            target = float(text)
        except ValueError:
            target = np.nan
        if not 0 < target <= 1:
            raise InputError(
                f"The {kind} in {format_option('criterion')} must be above 0 and at most 1, as in "
                f"{kind}=0.95; got {quote_value(text)}."
            )
        return cls(kind, target=target, classes=classes)

    @classmethod
    def from_class_weight(cls, class_weight: object, classes: Sequence[Any]) -> Self:
        """Convert scikit-learn's `class_weight`. A class that a mapping omits costs 1."""
        classes = tuple(classes)
        if class_weight is None:
            return cls("errors", classes=classes)
        if isinstance(class_weight, str) and class_weight == "balanced":
            return cls("balanced", classes=classes)
        if not hasattr(class_weight, "items"):
            raise InputError(
                f"class_weight must be 'balanced' or a weight for each class, got {class_weight!r}."
            )
        costs = align_class_values("class_weight", class_weight, classes)
        return cls("costs", costs, classes=classes)

    def __str__(self) -> str:
        if self.is_constrained:
            return f"{self.kind}={self.target:.15g}"
        if self.kind == "costs":
            labels = self.classes or range(len(self.costs))
            pairs = zip(labels, self.costs, strict=True)
            return ",".join(f"{label}={cost:.15g}" for label, cost in pairs)
        return self.kind

    def to_argument(self) -> str | dict[Any, float]:
        """Return the `criterion` argument that means this, whatever the labels' types and text."""
        if self.kind == "costs":
            return dict(zip(self.classes, self.costs, strict=True))
        return str(self)

    @property
    def is_constrained(self) -> bool:
        return self.kind in ("sensitivity", "specificity")

    @property
    def constrained_index(self) -> int:
        """The index of the class whose error rate a constraint limits."""
        return int(self.kind == "sensitivity")

    def compute_class_costs(self, y: IntArray, weights: FloatArray) -> FloatArray:
        """Return the cost of one error, `[replicate, class]`, for `weights[replicate, case]`.

        A constraint has no costs of its own, so it gets the balanced ones.
        """
        class_count = max(int(y.max()) + 1, len(self.costs), len(self.classes), 2)
        if self.kind in ("errors", "costs"):
            return np.tile(self.costs or np.ones(class_count), (len(weights), 1))
        totals = compute_class_totals(y, weights, class_count)
        equal_share = totals.sum(axis=1, keepdims=True) / class_count
        return np.divide(equal_share, totals, out=np.zeros_like(totals), where=totals > 0)

    def compute_case_costs(self, y: IntArray, weights: FloatArray) -> FloatArray:
        """Return `weights[replicate, case]` times the cost of an error in each case's class."""
        if self.kind == "errors":
            return weights
        return weights * self.compute_class_costs(y, weights).take(y, axis=1)

    def compute_loss_weights(self, class_totals: FloatArray) -> FloatArray:
        """Return `[..., class]`: what one error adds to the loss; NaN where that is undefined."""
        totals = np.asarray(class_totals, dtype=np.float64)
        if self.kind in ("errors", "costs"):
            numerators = np.array(self.costs or np.ones(totals.shape[-1]))
            denominators = totals.sum(axis=-1, keepdims=True)
        elif self.kind == "balanced":
            numerators, denominators = np.ones(totals.shape[-1]) / totals.shape[-1], totals
        else:
            numerators = 1.0 * (np.arange(2) != self.constrained_index)
            denominators = totals[..., [1 - self.constrained_index]]
        return numerators / np.where(denominators > 0, denominators, np.nan)

    def compute_loss(self, confusion_counts: Any) -> FloatArray:
        """Return the loss for `confusion_counts[..., actual, predicted]`.

        It is the error rate, the mean of the classes' error rates, the mean cost per case, or,
        under a constraint, the other class's error rate.
        """
        counts = np.asarray(confusion_counts, dtype=np.float64)
        totals = counts.sum(axis=-1)
        errors = totals - np.diagonal(counts, axis1=-2, axis2=-1)
        return (self.compute_loss_weights(totals) * errors).sum(axis=-1)

    def compute_error_allowance(self, y: IntArray, weights: FloatArray) -> FloatArray:
        """Return `[replicate]`: the most error weight that a constraint allows in its class."""
        totals = weights @ (y == self.constrained_index)
        # The second term keeps a tiny target from allowing every case to be an error.
        return totals * min(1 - self.target + _WEIGHT_TOLERANCE, 1 - _WEIGHT_TOLERANCE)

    def select_thresholds(self, scores: FloatArray, y: IntArray, weights: FloatArray) -> FloatArray:
        """Return each replicate's best threshold for its own `scores[replicate, case]`.

        A threshold lies midway between two scores, or 1 beyond them all.
        """
        if self.is_constrained:
            orientation = 2 * self.constrained_index - 1
            return orientation * _select_constrained_thresholds(
                orientation * scores,
                y == self.constrained_index,
                weights,
                self.compute_error_allowance(y, weights),
            )
        from separatrix.solvers.convex.thresholds import select_min_error_thresholds

        return select_min_error_thresholds(scores, 2.0 * y - 1, self.compute_case_costs(y, weights))

    def format_notes(self, class_totals: Sequence[float] | FloatArray) -> tuple[str, ...]:
        """Return a note if the constrained class is too small to guarantee the constraint.

        Even the lowest of n scores misses `target` on new cases with probability `target ** n`
        (Tong, Feng and Li, 2018).
        """
        if not self.is_constrained:
            return ()
        if self.target == 1:
            return (f"No sample can guarantee a {self.kind} of 1 on new cases.",)
        required_count = ceil(log(1 - _GUARANTEE_CONFIDENCE) / log(self.target))
        case_count = int(class_totals[self.constrained_index])
        if case_count >= required_count:
            return ()
        class_name = "positive" if self.constrained_index else "negative"
        return (
            f"The threshold gives a {self.kind} of at least {self.target:g} on the training "
            f"cases, and new cases may fall short. To guarantee it with 95 % confidence takes at "
            f"least {format_count(required_count, f'{class_name} case')}, and the data have "
            f"{case_count:,}.",
        )


def _select_constrained_thresholds(
    scores: FloatArray, is_constrained: np.ndarray, weights: FloatArray, allowance: FloatArray
) -> FloatArray:
    """Return thresholds with at most `allowance` of the constrained class's weight below them.

    Of those that leave the most of the other class below, it is the lowest, because giving up
    further constrained cases would gain nothing.
    """
    own_scores, own_weights = scores[:, is_constrained], weights[:, is_constrained]
    order = np.argsort(own_scores, axis=1)
    cumulative_weights = np.take_along_axis(own_weights, order, axis=1).cumsum(axis=1)
    rank = (cumulative_weights > allowance[:, None]).argmax(axis=1, keepdims=True)
    pivot = np.take_along_axis(own_scores, np.take_along_axis(order, rank, axis=1), axis=1)

    is_present = weights > 0
    tolerance = _SCORE_TOLERANCE * np.maximum(1.0, np.abs(pivot))
    is_correct_other = is_present & ~is_constrained & (scores < pivot - tolerance)
    lower = np.where(is_correct_other, scores, -inf).max(axis=1, keepdims=True)
    is_above = is_present & (scores > np.minimum(lower + tolerance, pivot - tolerance))
    upper = np.where(is_above, scores, inf).min(axis=1, keepdims=True)
    lower = np.where(lower == -inf, upper - 2, lower)
    return ((lower + upper) / 2)[:, 0]


def compute_class_totals(y: IntArray, weights: FloatArray, class_count: int) -> FloatArray:
    """Return each class's weight, `[replicate, class]`."""
    return weights @ (y[:, None] == np.arange(class_count))
