"""The Mahalanobis-Taguchi method of quality control."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.exceptions import InputError
from separatrix.methods.parameters import TaguchiParameters
from separatrix.methods.spec import MethodSpec
from separatrix.methods.taguchi_unit_space import UnitSpace

# The labels of a fit without `y`, the reference class first.
_DEFAULT_CLASSES = ("normal", "abnormal")


@fill_docstring
class MahalanobisTaguchi(TaguchiParameters, Discriminant):
    """Flag the cases that lie far from one reference class, the unit space.

    Only the reference class is fitted, so `fit(X)` without `y` takes every row as a reference
    case, and `predict` then gives "normal" or "abnormal".

    Parameters
    ----------
    reference_class : label, optional
        The class of the good cases. The default is the class other than `positive` if that is
        given, and otherwise the larger class.
    false_alarm_rate : float, default=0.01
        The probability that a new reference case is flagged, if those cases are normally
        distributed. The threshold allows for the size of the sample.
    {common_parameters}

    Attributes
    ----------
    reference_class_ : label
        The class of the unit space.
    threshold_ : float
        The distance beyond which a case is flagged.
    {common_attributes}

    Examples
    --------
    >>> from separatrix import MahalanobisTaguchi, load_dataset
    >>> X, y = load_dataset("banknote")
    >>> rule = MahalanobisTaguchi().fit(X[y == "genuine"])
    >>> int((rule.predict(X[y == "counterfeit"]) == "abnormal").sum())
    99
    """

    _key = "mt"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the unit space to the reference class of `y`, or without `y` to every row."""
        return super().fit(X, y, sample_weight, groups)

    def compute_distances(self, X: Any) -> FloatArray:
        """Return each case's distance, which is about 1 for a reference case.

        It is the square root of the squared Mahalanobis distance per term, as in R's MTSYS.
        """
        return self._unit_space.compute_distances(self._encode_cases(X))

    def compute_contributions(self, X: Any) -> pd.DataFrame:
        """Return how much each case's squared Mahalanobis distance falls without each term.

        For a reference case each value is about chi-squared on 1 degree of freedom, so a flagged
        case's largest values name the terms that disagree with its other terms.
        """
        contributions = np.square(self._unit_space.compute_residuals(self._encode_cases(X)))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(contributions, index, list(self.terms_))

    def compute_gains(self, X: Any = None) -> pd.Series:
        """Return each term's signal-to-noise gain in decibels; a useful term's is positive.

        Parameters
        ----------
        X : array or frame, optional
            Abnormal cases. The default is the training cases outside the reference class.
        """
        unit_space, dataset = self._unit_space, self._training_data
        if X is not None:
            cases = self._encode_cases(X)
            weights = np.ones(len(cases))
        elif dataset is not None:
            cases, weights = dataset.X, dataset.weights * (dataset.y != unit_space.reference_index)
        if (X is None and dataset is None) or not weights.any():
            raise InputError("The gains need abnormal cases. Pass them as X.")
        gains = unit_space.compute_gains(cases[weights > 0], weights[weights > 0])
        return pd.Series(gains, pd.Index(self.terms_, name="term"), name="gain")

    @property
    def threshold_(self) -> float:
        return self._unit_space.threshold

    @property
    def reference_class_(self) -> Any:
        return self._get_model().classes[self._unit_space.reference_index]

    @property
    def _unit_space(self) -> UnitSpace:
        return UnitSpace.from_batch(self._get_model().classifier)

    def _build_training_dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        if y is not None:
            return super()._build_training_dataset(X, y, sample_weight, groups)
        if self.reference_class is not None or self.positive is not None:
            raise InputError("reference_class and positive name classes of y, but y is None.")
        # Encoding the predictors needs two classes, so placeholders are replaced afterwards.
        placeholders = np.arange(np.shape(X)[0]) % 2
        dataset = super()._build_training_dataset(X, placeholders, sample_weight, groups)
        return replace(dataset, y=np.zeros_like(dataset.y), classes=_DEFAULT_CLASSES)

    def _build_method_spec(self, classes: tuple[Any, ...] = ()) -> MethodSpec:
        method = super()._build_method_spec(classes)
        if classes and self.reference_class is None and self.positive is not None:
            return method.configure(reference_class=classes[0])
        return method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        # The other class plays no part in the fit, so accuracy on it is not optimized.
        tags.classifier_tags.poor_score = True
        return tags
