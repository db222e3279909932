"""A linear rule that the user already has, such as a pass mark."""

from collections.abc import Sequence
from dataclasses import replace
from math import log
from numbers import Real
from typing import Any, Self

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Variable
from separatrix.estimators.base import ModelEstimator
from separatrix.exceptions import InputError
from separatrix.methods.batch import FitStatus, LinearBatch
from separatrix.model.fitted_model import USER_SUPPLIED_METHOD, Calibrator, Diagnostics, FittedModel
from separatrix.preprocessing.preprocessor import Preprocessor


class FixedRule(ModelEstimator):
    """A rule whose coefficients `fit` does not change."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the rule's errors on these cases. The rule does not change."""
        model = replace(self._build_model(), diagnostics=Diagnostics())
        self._set_model(model)
        dataset = self._build_labeled_dataset(X, y, sample_weight)
        self._set_model(replace(model, target=dataset.target), dataset)
        return self

    def _build_model(self) -> FittedModel:
        raise NotImplementedError


class FileRule(FixedRule):
    """A user's rule from a model file, which may have categories, logarithms and steps."""

    def __init__(self, model: FittedModel) -> None:
        self.model = model

    def _build_model(self) -> FittedModel:
        return self.model


class GivenRule(FixedRule):
    """The estimator that `linear_rule` returns, whose docstring describes the parameters."""

    def __init__(
        self,
        coefficients: Any,
        intercept: float,
        classes: Sequence[Any],
        cutoff: float | None = None,
    ) -> None:
        self.coefficients = coefficients
        self.intercept = intercept
        self.classes = classes
        self.cutoff = cutoff

    def _build_model(self) -> FittedModel:
        has_names = hasattr(self.coefficients, "keys")
        values = list(dict(self.coefficients).values()) if has_names else self.coefficients
        coef = _validate_numbers("coefficients", values)
        intercept = _validate_numbers("intercept", self.intercept)
        if len(intercept) != 1:
            raise InputError(f"intercept must be one number, got {self.intercept!r}.")
        classes = tuple(np.array(self.classes, dtype=object).ravel().tolist())
        if len(classes) != 2 or classes[0] == classes[1]:
            raise InputError(
                f"classes must be two labels, the negative one first, got {self.classes!r}."
            )
        names = self.coefficients.keys() if has_names else (f"x{j}" for j in range(len(coef)))
        status = np.array([FitStatus.FITTED], dtype=np.int8)
        threshold = 0.0 if self.cutoff is None else _compute_threshold(self.cutoff)
        return FittedModel(
            method=USER_SUPPLIED_METHOD,
            preprocessor=Preprocessor(tuple(Variable(str(name)) for name in names), has_names),
            classifier=LinearBatch(status=status, coef=coef[None], intercept=intercept - threshold),
            classes=classes,
            calibrator=None if self.cutoff is None else Calibrator(slope=1.0, intercept=threshold),
        )


def linear_rule(
    coefficients: Any, intercept: float, classes: Sequence[Any], *, cutoff: float | None = None
) -> GivenRule:
    """Return a fitted estimator for a linear rule that you already have.

    Parameters
    ----------
    coefficients : sequence or mapping
        One number per column, by position or by column name.
    intercept : float
        The constant term.
    classes : sequence of two labels
        The rule predicts `classes[1]`, its `positive_`, where intercept + coefficients . x >= 0.
    cutoff : float, optional
        Declares that the formula gives log odds, as a published logistic model does. The rule then
        has `predict_proba`, and predicts `classes[1]` where the risk is at least `cutoff`.

    Returns
    -------
    estimator
        Its `summary(X, y)` evaluates the rule on labeled cases, and its `fit` only counts errors.

    Examples
    --------
    >>> from separatrix import linear_rule
    >>> pass_mark = linear_rule([1, 1], -50, ["fail", "pass"])
    >>> pass_mark.predict([[20, 29], [20, 30]]).tolist()
    ['fail', 'pass']
    >>> published = linear_rule([0.05], -4, [False, True], cutoff=0.2)
    >>> published.predict_proba([[60]]).round(2).tolist(), published.predict([[60]]).tolist()
    ([[0.73, 0.27]], [True])
    """
    rule = GivenRule(coefficients, intercept, classes, cutoff)
    rule._set_model(rule._build_model())
    return rule


def build_supplied_rule(model: FittedModel) -> FixedRule:
    """Return a loaded model as `linear_rule` would give it, if its arguments can express it."""
    classifier = model.classifier
    is_plain = all(variable == Variable(variable.name) for variable in model.variables)
    rule: FixedRule = FileRule(model)
    if isinstance(classifier, LinearBatch) and is_plain and model.calibrator is None:
        coefficients = classifier.coef[0].tolist()
        if model.preprocessor.has_names:
            coefficients = dict(zip(model.terms, coefficients, strict=True))
        rule = GivenRule(coefficients, classifier.intercept[0].item(), model.classes)
    rule._set_model(model)
    return rule


def _compute_threshold(cutoff: object) -> float:
    if not (isinstance(cutoff, Real) and 0 < float(cutoff) < 1):
        raise InputError(f"cutoff must be a probability between 0 and 1, got {cutoff!r}.")
    return log(float(cutoff) / (1 - float(cutoff)))


def _validate_numbers(name: str, values: Any) -> FloatArray:
    message = f"{name} must be finite numbers in one row, got {values!r}."
    try:
        numbers = np.array(values, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        raise InputError(message) from None
    if numbers.shape != (1, numbers.size) or not numbers.size or not np.isfinite(numbers).all():
        raise InputError(message)
    return numbers[0]
