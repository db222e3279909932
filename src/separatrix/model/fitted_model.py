"""One fitted classifier with its preprocessing and calibration: the content of a model file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.criteria import Criterion
from separatrix.dataset import Variable, get_term_names
from separatrix.exceptions import InputError
from separatrix.methods.batch import ExactBatch, MulticlassBatch, ParametricBatch, subtract_scores
from separatrix.methods.points_card import CardBatch
from separatrix.methods.registry import METHODS
from separatrix.model.class_calibrator import ClassCalibrator, compute_calibration_scores
from separatrix.model.feature_ranges import FeatureRanges, format_range_notes
from separatrix.preprocessing.preprocessor import Preprocessor

# The method of a rule that the user already had.
USER_SUPPLIED_METHOD = "given"


@dataclass(frozen=True)
class Calibrator:
    """Maps a decision score to the log odds `intercept + slope * score`."""

    slope: float
    intercept: float


@dataclass(frozen=True)
class Diagnostics:
    """What the fit found on the training cases. It holds no case.

    Attributes
    ----------
    n_errors, n_on_boundary : float, optional
        The weight of the cases on the wrong side or on the boundary, and of the latter alone.
    notes : tuple of str
        The fallbacks that the method needed, and cautions about the criterion.
    """

    n_errors: float | None = None
    n_on_boundary: float | None = None
    notes: tuple[str, ...] = ()


class Classification(NamedTuple):
    """For each case: its index into `FittedModel.classes`, and its score.

    With three or more classes, the score is the highest class score less the second highest.
    `class_scores[class, case]` is None unless the classifier scores each class.
    """

    class_indices: IntArray
    scores: FloatArray
    is_on_boundary: BoolArray
    class_scores: FloatArray | None


@dataclass(frozen=True, kw_only=True)
class FittedModel:
    """A fitted classifier. Its methods take a preprocessed matrix, such as `Dataset.X`.

    Attributes
    ----------
    method : str
        A key of the registry, or `USER_SUPPLIED_METHOD`.
    options : mapping
        The method's parameter values. Scoring does not use them.
    classifier : ParametricBatch
        A batch of one replicate, with the decision threshold folded into its intercept.
    classes : tuple
        The labels. Of two classes the positive one is last.
    criterion : Criterion, optional
        What the classifier was fitted or thresholded for; None for the method's own decision rule.
    calibrator : Calibrator or ClassCalibrator, optional
        If present, it gives the probabilities in place of the method's own.
    feature_ranges : mapping
        Each numeric variable's rounded training range, by name; empty if unknown.
    """

    method: str
    preprocessor: Preprocessor
    classifier: ParametricBatch
    classes: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    criterion: Criterion | None = None
    calibrator: Calibrator | ClassCalibrator | None = None
    feature_ranges: FeatureRanges = field(default_factory=dict)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    target: str = "class"

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.preprocessor.variables

    @property
    def terms(self) -> tuple[str, ...]:
        return get_term_names(self.variables)

    @property
    def positive_index(self) -> int | None:
        return 1 if len(self.classes) == 2 else None

    @property
    def card(self) -> CardBatch | None:
        """The classifier, if it is a score card."""
        return self.classifier if isinstance(self.classifier, CardBatch) else None

    @property
    def search(self) -> ExactBatch | CardBatch | None:
        """The classifier, if it has an `objective`, a `lower_bound` and `proven`."""
        return self.classifier if isinstance(self.classifier, ExactBatch | CardBatch) else None

    @property
    def threshold(self) -> float:
        """The method's own score at the boundary between two classes; NaN if a file lacks it."""
        if self.classifier.threshold is None:
            return 0.0
        (threshold,) = self.classifier.threshold
        return float(threshold[1] - threshold[0] if np.ndim(threshold) else threshold)

    @property
    def has_log_odds(self) -> bool:
        """Whether the method's own scores are log odds."""
        return self.method in METHODS and METHODS[self.method].capabilities.has_log_odds

    @property
    def has_probabilities(self) -> bool:
        if self.calibrator or self.card:
            return True
        return self.has_log_odds and not np.isnan(self.threshold)

    @property
    def effective_calibrator(self) -> Calibrator:
        """The map from score to log odds of a two-class model that `has_probabilities`."""
        if isinstance(self.calibrator, Calibrator):
            return self.calibrator
        if card := self.card:
            intercept, slope = card.risk_coef[0].tolist()
            return Calibrator(slope, intercept - slope * float(card.intercept[0]))
        return Calibrator(slope=1.0, intercept=self.threshold)

    def classify(self, X: FloatArray) -> Classification:
        """Return each case's class and score. A case on the boundary is positive."""
        if not isinstance(self.classifier, MulticlassBatch):
            return _classify_by_sign(self.classifier.compute_scores(X)[0])
        class_scores = self.classifier.compute_class_scores(X)[0]
        if self.positive_index is not None:
            return _classify_by_sign(
                subtract_scores(class_scores[1], class_scores[0]), class_scores
            )
        class_indices, other_scores = class_scores.argmax(axis=0), class_scores.copy()
        other_scores[class_indices, np.arange(len(X))] = -np.inf
        margins = subtract_scores(class_scores.max(axis=0), other_scores.max(axis=0))
        return Classification(class_indices, margins, margins == 0, class_scores)

    def compute_class_scores(self, X: FloatArray) -> FloatArray:
        """Return `[case, class]` for a model of three or more classes."""
        assert isinstance(self.classifier, MulticlassBatch)
        return self.classifier.compute_class_scores(X)[0].T

    def compute_probabilities(self, X: FloatArray) -> FloatArray:
        """Return `[case, class]`: the risks, which no cutoff, cost or criterion changes."""
        if not self.has_probabilities:
            raise InputError(self.explain_missing_probabilities())
        if isinstance(self.calibrator, ClassCalibrator):
            (scores,) = compute_calibration_scores(self.classifier, X)
            return self.calibrator.compute_probabilities(scores).T
        if self.positive_index is None:
            assert isinstance(self.classifier, MulticlassBatch)
            return self.classifier.compute_posteriors(X)[0].T
        return self.convert_to_probabilities(self.classifier.compute_scores(X)[0])

    def convert_to_probabilities(self, scores: FloatArray) -> FloatArray:
        """Return `[case, class]` for the scores of a two-class model that `has_probabilities`."""
        log_odds, probabilities = self.compute_log_odds(scores), np.empty((2, len(scores)))
        probabilities[0], probabilities[1] = compute_sigmoid(-log_odds), compute_sigmoid(log_odds)
        return probabilities.T

    def compute_log_odds(self, scores: FloatArray) -> FloatArray:
        """Convert the decision scores of a two-class model that `has_probabilities`."""
        calibrator = self.effective_calibrator
        return calibrator.intercept + calibrator.slope * scores

    def format_range_notes(self, X: FloatArray, row_ids: IntArray) -> list[str]:
        """Return a note for each variable whose values lie far outside its training range."""
        return format_range_notes(self.feature_ranges, self.variables, X, row_ids)

    def explain_missing_probabilities(self) -> str:
        """Return why `has_probabilities` is false."""
        if self.has_log_odds:
            return (
                "This model's file does not record the cutoff that was folded into its intercept, "
                "as in version 1 files, so it gives scores and classes but no probabilities. Fit "
                "the model again and save it."
            )
        return f"The method {self.method!r} gives no probabilities unless a study calibrates it."


def _classify_by_sign(scores: FloatArray, class_scores: FloatArray | None = None) -> Classification:
    return Classification((scores >= 0).astype(np.int64), scores, scores == 0, class_scores)


def compute_sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return `scipy.special.expit(log_odds)`, without the cost of importing SciPy."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))
