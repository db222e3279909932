"""Fisher's rule made resistant to outliers."""

from dataclasses import fields, replace
from typing import cast

import numpy as np

from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.batch import LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.parameters import RobustParameters
from separatrix.methods.robust import RobustBatch, RobustMulticlassBatch
from separatrix.model.fitted_model import FittedModel


@fill_docstring
class RobustFisherLDF(RobustParameters, Discriminant):
    """Fisher's rule on each class's minimum covariance determinant (MCD) estimates, pooled.

    Parameters
    ----------
    reweight : bool, default=True
        Estimate again from all the cases that the raw MCD accepts, which is more efficient.
    random_state : int, default=0
        The seed of the search for the half-sets.
    {gaussian_parameters}
    {common_parameters}

    Attributes
    ----------
    outliers_ : ndarray of int
        The indices of the training cases that lie too far from their own class.
    distances_ : ndarray of shape (n_samples,)
        Each training case's squared robust distance from its own class. A pickle omits it.
    support_ : ndarray of bool, of shape (n_samples,)
        Whether each training case is in its class's half-set. A pickle omits it.
    means_, covariances_ : ndarray of shapes (n_classes, n_terms) and (n_classes, n_terms, n_terms)
        The robust estimates for each of `classes_`.
    regularised_ : ndarray of bool, of shape (n_classes,)
        Whether ties made a class's half-set singular, so that it was given a ridge.
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import RobustFisherLDF, load_dataset
    >>> X, y = load_dataset("iris")
    >>> X.iloc[7, 0] = 49.0  # a misplaced decimal point
    >>> 7 in RobustFisherLDF().fit(X, y).outliers_
    True
    """

    _key = "mcd"
    _case_attributes = ("distances_", "support_")

    def _set_fit_attributes(self, model: FittedModel) -> None:
        classifier = cast(RobustBatch | RobustMulticlassBatch, model.classifier)
        self.outliers_ = np.flatnonzero(classifier.is_outlier[0])
        self.distances_ = classifier.distances[0]
        self.support_ = classifier.support_weights[0] > 0
        assert classifier.means is not None
        self.means_ = classifier.means[0, self._class_order]
        self.covariances_ = classifier.covariances[0, self._class_order]
        self.regularised_ = classifier.is_regularized[0, self._class_order]

    def _get_case_free_model(self) -> FittedModel:
        model = self.model_
        rule_type = LinearMulticlassBatch if model.positive_index is None else LinearBatch
        rule = {field.name: getattr(model.classifier, field.name) for field in fields(rule_type)}
        return replace(model, classifier=rule_type(**rule))
