"""Ridge and lasso logistic regression as an estimator."""

from typing import Any, cast

import numpy as np

from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.multiclass import OneVsRestBatch
from separatrix.methods.parameters import PenalizedParameters
from separatrix.methods.penalized import PenalizedBatch
from separatrix.model.fitted_model import FittedModel


@fill_docstring
class PenalizedLogisticLDF(PenalizedParameters, Discriminant):
    """Logistic regression with a penalty on the slopes b of the standardized variables.

    Parameters
    ----------
    penalty : {"ridge", "lasso"}, default="ridge"
        `strength * sum(b**2) / 2` or `strength * sum(abs(b))` is added to the summed log loss.
    strength : float or "auto", default="auto"
        scikit-learn's `1 / C`, or glmnet's lambda times the number of cases. "auto" takes the
        strength with the least approximate leave-one-out log loss.
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    strength_ : float or ndarray of shape (n_classes,)
        The strength that the fit used; with more than two classes the lasso has one for each.
        A loaded model does not have it.
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import PenalizedLogisticLDF, load_dataset
    >>> lasso = PenalizedLogisticLDF("lasso", strength=10).fit(*load_dataset("banknote"))
    >>> lasso.coef_.round(2)
    array([[ 0.  ,  0.  ,  0.  , -0.71, -0.42,  1.66]])
    """

    _key = "ridge"

    def _set_fit_attributes(self, model: FittedModel) -> None:
        classifier = model.classifier
        if isinstance(classifier, OneVsRestBatch):
            components = [cast(PenalizedBatch, classifier.components[i]) for i in self._class_order]
            self.strength_: Any = np.concatenate([component.strength for component in components])
        else:
            self.strength_ = float(cast(PenalizedBatch, classifier).strength[0])
