"""Any scikit-learn classifier as a method."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.arrays import FloatArray, Int8Array, IntArray
from separatrix.criteria import compute_class_totals
from separatrix.exceptions import InputError, NotSeparableError
from separatrix.methods.batch import FitStatus, MulticlassBatch, ParametricBatch
from separatrix.methods.parameters import DEFAULT_CUTOFF
from separatrix.methods.spec import Capabilities, MethodSpec

# Keeps the log odds of a tree's probabilities, which can be 0 or 1, finite.
_MIN_PROBABILITY = 1e-300
_MIN_MARGIN = 1e-9
_MIN_SCORE = np.finfo(np.float64).tiny


@dataclass(frozen=True, kw_only=True)
class ExternalBatch(ParametricBatch):
    """`classifiers` is an object array of fitted classifiers, with None where the fit failed."""

    classifiers: np.ndarray
    positive: Any
    uses_probabilities: bool

    def compute_scores(self, X: FloatArray) -> FloatArray:
        scores = np.full((len(self.status), len(X)), np.nan)
        for replicate_index in np.flatnonzero(self.fitted):
            classifier = self.classifiers[replicate_index]
            is_positive = np.asarray(classifier.predict(X)).ravel() == self.positive
            raw_scores = self._compute_raw_scores(classifier, X, is_positive)
            # The sign follows `predict`, which may apply a threshold of its own.
            scores[replicate_index] = np.where(
                is_positive, np.maximum(raw_scores, _MIN_SCORE), np.minimum(raw_scores, -_MIN_SCORE)
            )
        return scores + self.intercept[:, None]

    def _compute_raw_scores(
        self, classifier: Any, X: FloatArray, is_positive: np.ndarray
    ) -> FloatArray:
        """Return the log odds, or else the decision function, or else +1 and -1."""
        classes = list(getattr(classifier, "classes_", ()))
        has_scores = hasattr(classifier, "decision_function") and not self.uses_probabilities
        if len(classes) != 2 or not (has_scores or hasattr(classifier, "predict_proba")):
            return np.where(is_positive, 1.0, -1.0)
        orientation = 1 if classes[1] == self.positive else -1
        if has_scores:
            return orientation * np.asarray(classifier.decision_function(X)).ravel()
        probabilities = np.asarray(classifier.predict_proba(X), dtype=np.float64)
        return orientation * np.diff(np.log(np.maximum(probabilities, _MIN_PROBABILITY)))[:, 0]


@dataclass(frozen=True, kw_only=True)
class ExternalMulticlassBatch(MulticlassBatch):
    """As `ExternalBatch`, for three or more `classes`."""

    classifiers: np.ndarray
    classes: tuple[Any, ...]
    uses_probabilities: bool

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        """Return the log probabilities, or else 1 for the predicted class and 0 for the others."""
        scores = np.zeros((*self.intercept.shape, len(X)))
        for index in np.flatnonzero(self.fitted):
            classifier, replicate_scores = self.classifiers[index], scores[index]
            predicted = np.asarray(classifier.predict(X)).ravel()
            is_predicted = np.array([predicted == label for label in self.classes])
            if self.uses_probabilities:
                rows = [self.classes.index(label) for label in classifier.classes_]
                replicate_scores[:] = np.log(_MIN_PROBABILITY)
                replicate_scores[rows] = np.log(
                    np.maximum(classifier.predict_proba(X), _MIN_PROBABILITY)
                ).T
            # The class from `predict` must score highest, whatever the probabilities.
            margin = _MIN_MARGIN if self.uses_probabilities else 1.0
            replicate_scores[:] = np.where(
                is_predicted, replicate_scores.max(axis=0) + margin, replicate_scores
            )
        return scores + self.intercept[..., None]


def wrap_classifier(classifier: Any, seed: int) -> MethodSpec:
    """Return the method for a clone whose unset random states are `seed`, so that runs repeat."""
    clone = _clone_classifier(classifier)
    params = clone.get_params() if hasattr(clone, "get_params") else {}
    for name, value in params.items():
        if name.endswith("random_state") and value is None:
            clone.set_params(**{name: seed % 2**32})
    # The last part of the name covers the steps of a pipeline.
    settings = {name.split("__")[-1]: value for name, value in params.items() if value is not None}
    has_own_costs = (
        not settings.keys().isdisjoint({"class_weight", "costs"})
        or settings.get("cutoff", DEFAULT_CUTOFF) != DEFAULT_CUTOFF
    )
    # The Bayes threshold assumes probabilities under the sample's class shares.
    has_log_odds = hasattr(clone, "predict_proba") and "priors" not in settings
    return MethodSpec(
        key="external",
        title=type(classifier).__name__,
        estimator=type(classifier).__name__,
        function="external.fit_external",
        multiclass_function="external.fit_external_multiclass",
        # Under plain errors an external classifier keeps its own `predict`.
        params={"classifier": clone, "uses_probabilities": has_log_odds}
        | ({"criterion": "errors"} if has_own_costs else {}),
        capabilities=Capabilities(is_linear=False, is_external=True, has_log_odds=has_log_odds),
    )


def fit_external(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    classifier: Any,
    uses_probabilities: bool,
    name: str,
    classes: tuple[Any, ...],
) -> ExternalBatch:
    status, classifiers = _fit_clones(
        classifier, X, (signs > 0).astype(int), weights, name, classes
    )
    return ExternalBatch(
        status=status,
        intercept=np.zeros(len(weights)),
        classifiers=classifiers,
        positive=classes[1],
        uses_probabilities=uses_probabilities,
    )


def fit_external_multiclass(
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    *,
    classifier: Any,
    uses_probabilities: bool,
    name: str,
    classes: tuple[Any, ...],
) -> ExternalMulticlassBatch:
    status, classifiers = _fit_clones(classifier, X, y, weights, name, classes)
    intercept = np.where(compute_class_totals(y, weights, len(classes)) > 0, 0.0, -np.inf)
    intercept[status != FitStatus.FITTED] = np.nan
    return ExternalMulticlassBatch(
        status=status,
        intercept=intercept,
        classifiers=classifiers,
        classes=classes,
        uses_probabilities=uses_probabilities,
    )


def _fit_clones(
    classifier: Any,
    X: FloatArray,
    y: IntArray,
    weights: FloatArray,
    name: str,
    classes: tuple[Any, ...],
) -> tuple[Int8Array, np.ndarray]:
    """Fit a clone per replicate to the user's labels; return the statuses and the clones."""
    labels = np.array(classes)[y]
    class_counts = np.count_nonzero(compute_class_totals(y, weights, len(classes)), axis=1)
    status = np.where(class_counts > 1, FitStatus.FITTED, FitStatus.ONE_CLASS).astype(np.int8)
    classifiers = np.full(len(weights), None)
    for replicate_index in np.flatnonzero(status == FitStatus.FITTED):
        clone = _clone_classifier(classifier)
        try:
            _fit_weighted(clone, X, labels, weights[replicate_index], name)
        except NotSeparableError:
            status[replicate_index] = FitStatus.NOT_SEPARABLE
        except (ValueError, ArithmeticError) as error:
            # A replicate that omits no case is the sample itself, whose failure is an error.
            if weights[replicate_index].all():
                raise InputError(f"{name} cannot fit this data: {error}") from error
            status[replicate_index] = FitStatus.FAILED
        else:
            classifiers[replicate_index] = clone
    return status, classifiers


def _fit_weighted(
    classifier: Any, X: FloatArray, labels: np.ndarray, weights: FloatArray, name: str
) -> None:
    """Pass integer weights as repeated rows, which every classifier accepts."""
    if (weights == np.rint(weights)).all():
        rows = np.repeat(np.arange(len(X)), weights.astype(int))
        classifier.fit(X[rows], labels[rows])
        return
    rows = np.flatnonzero(weights)
    try:
        classifier.fit(X[rows], labels[rows], sample_weight=weights[rows])
    except TypeError as error:
        raise InputError(f"{name} does not accept fractional weights: {error}") from error


def _clone_classifier(classifier: Any) -> Any:
    clone = getattr(classifier, "__sklearn_clone__", None)
    return clone() if clone else deepcopy(classifier)
