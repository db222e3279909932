"""Logistic regression as a discriminant function."""

from typing import TYPE_CHECKING

import numpy as np

from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.exceptions import InputError
from separatrix.fitting.logistic_inference import SEPARATION_NAMES, compute_logistic_inference
from separatrix.methods.logistic import LogisticBatch
from separatrix.methods.parameters import LogisticParameters
from separatrix.model.fitted_model import FittedModel, compute_sigmoid

if TYPE_CHECKING:
    import pandas as pd


@fill_docstring
class LogisticLDF(LogisticParameters, Discriminant):
    """Logistic regression without a penalty, or with Firth's.

    Where separation makes the estimate infinite, the rule is a finite one that gives every
    separated case log odds of at least 20. With three or more classes the model is multinomial, or
    with `firth` one class against the rest.

    Parameters
    ----------
    cutoff : float or "min_errors", default=0.5
        The probability of `positive_` from which a case is predicted positive; "min_errors" takes
        the one with the least training loss. It moves `intercept_`, and not the probabilities.
    firth : bool, default=False
        Use Firth's penalized likelihood, whose estimates are always finite.
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    cutoff_ : float
        The cutoff that was used; NaN with more than two classes, or if a version 1 model file did
        not record it.
    separation_ : str
        "none", "quasi-complete" or "complete"; None with `firth` or with more than two classes. A
        model file lacks it.
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import LogisticLDF, load_dataset
    >>> LogisticLDF().fit(*load_dataset("banknote")).separation_
    'complete'
    >>> LogisticLDF().fit(*load_dataset("iris")).inference()["se"].round(2).tolist()
    [25.71, 2.39, 4.48, 4.74, 9.74]
    """

    _key = "logit"

    def inference(self) -> "pd.DataFrame":
        """Return each term's estimate, standard error, Wald test, 95 % interval and odds ratio.

        If `fit` had `groups`, the standard errors are cluster-robust.

        Returns
        -------
        DataFrame
            One row per term, for the log odds of `positive_`. The intercept is the model's, before
            a cutoff moves it. An infinite estimate has no standard error or interval.
        """
        firth = bool(self._get_model().options.get("firth"))
        dataset = self._training_data
        if self.positive_ is None:
            raise InputError(f"inference needs two classes, got {len(self.classes_)}.")
        if dataset is None:
            raise InputError(
                "inference needs the training cases, which a model file or a pickle does not hold. "
                "Fit the estimator again."
            )
        return compute_logistic_inference(dataset, firth=firth).table

    def _set_model_attributes(self, model: FittedModel) -> None:
        super()._set_model_attributes(model)
        self.cutoff_ = (
            float(compute_sigmoid(np.array(model.threshold))) if model.positive_index else np.nan
        )

    def _set_fit_attributes(self, model: FittedModel) -> None:
        classifier = model.classifier
        separation = classifier.separation if isinstance(classifier, LogisticBatch) else None
        self.separation_ = None if separation is None else SEPARATION_NAMES[separation[0]]
