"""The estimators that search for the fewest errors."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.batch import ExactBatch
from separatrix.methods.parameters import ExactParameters, ProvableParameters
from separatrix.methods.spec import MethodSpec
from separatrix.model.fitted_model import FittedModel


def format_unproven_warning(objective: float, lower_bound: float) -> str:
    return (
        f"The search stopped without a proof. The rule has {objective:.10g} errors, and the "
        f"minimum is at least {lower_bound:.10g}. A larger max_work or time_limit may close the "
        "gap."
    )


class ExactDiscriminant(ExactParameters, Discriminant):
    """The parameters and attributes of the exact search."""

    def _set_model_attributes(self, model: FittedModel) -> None:
        super()._set_model_attributes(model)
        classifier = model.classifier
        if not isinstance(classifier, ExactBatch):
            # A proof belongs to a pair of classes, and says nothing about the vote over all pairs.
            self.objective_ = self.lower_bound_ = np.nan
            self.proven_ = self.tie_broken_ = False
            return
        self.objective_ = float(classifier.objective[0])
        self.lower_bound_ = float(classifier.lower_bound[0])
        self.proven_ = bool(classifier.proven[0])
        self.tie_broken_ = bool(classifier.tie_broken[0])

    def _set_fit_attributes(self, model: FittedModel) -> None:
        if self.proven_:
            return
        if model.positive_index is None:
            unproven_count = (self.pairs_["lower_bound"] < self.pairs_["objective"]).sum()
            if not unproven_count:
                return
            message = (
                f"The search stopped without a proof for {unproven_count} of {len(self.pairs_)} "
                "pairs of classes; see pairs_. A larger max_work or time_limit may close the gaps."
            )
        elif model.criterion and model.criterion.is_constrained:
            label = model.classes[1 - model.criterion.constrained_index]
            message = (
                f"The rule meets {model.criterion} with {self.objective_:.10g} errors in the class "
                f"{label!r}, which is not proven: the minimum is at least {self.lower_bound_:.10g}."
            )
        else:
            message = format_unproven_warning(self.objective_, self.lower_bound_)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn expects a huge class weight to push the hyperplane past the other class.
        # Minimizing errors stops it at the heavier class's last case.
        tags.classifier_tags.poor_score = True
        return tags


@fill_docstring
class RevisedIPOLDF(ProvableParameters, ExactDiscriminant):
    """The linear rule with the fewest errors, proven; of those, the one with the widest margin.

    Parameters
    ----------
    {search_parameters}
    proof : str or path, optional
        A file to which `fit` writes a certificate of the minimum, for `verify`. If the search does
        not finish, `fit` then raises `InputError`.
    {common_parameters}

    Attributes
    ----------
    {exact_attributes}
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import RevisedIPOLDF, load_dataset
    >>> rule = RevisedIPOLDF().fit(*load_dataset("iris"))
    >>> rule.n_errors_, rule.proven_
    (1, True)
    """

    _key = "rip"

    def _fit_model(self, dataset: Dataset, method: MethodSpec, has_names: bool) -> FittedModel:
        if self.proof is None:
            return super()._fit_model(dataset, method, has_names)
        from separatrix.fitting.proof_file import check_proof_request, write_proof

        check_proof_request(self.proof, dataset, method)
        model = super()._fit_model(dataset, method, has_names)
        write_proof(self.proof, dataset, model)
        return model


@fill_docstring
class RevisedIPLPOLDF(ExactDiscriminant):
    """The fewest errors among the rules that keep correct each case with no slack under LP-OLDF.

    The proof is for that narrower problem.

    Parameters
    ----------
    {search_parameters}
    {common_parameters}

    Attributes
    ----------
    {exact_attributes}
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import RevisedIPLPOLDF, load_dataset
    >>> RevisedIPLPOLDF().fit(*load_dataset("iris")).n_errors_
    1
    """

    _key = "iplp"


@fill_docstring
class IPOLDF(ExactDiscriminant):
    """The original IP-OLDF: the intercept is 1, and a case on the hyperplane is not an error.

    So `objective_` can be less than `n_errors_`, and the rule depends on the origin and on which
    class is positive.

    Parameters
    ----------
    {search_parameters}
    {common_parameters}

    Attributes
    ----------
    {exact_attributes}
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import IPOLDF
    >>> rule = IPOLDF().fit([[0], [1], [1], [2]], [1, 1, 0, 0])
    >>> rule.objective_, rule.n_errors_, rule.n_on_boundary_
    (0.0, 2, 2)
    """

    _key = "ip"

    def decision_function(self, X: Any) -> FloatArray:
        """Return each case's score. On the hyperplane it is 2e-308, signed to agree with `predict`.

        This rule nearly always has such cases, and scikit-learn reads 0 as `classes_[0]`.
        """
        scores = super().decision_function(X)
        if scores.ndim > 1:
            return scores
        return np.where(scores == 0, self._orient_scores(np.array(np.finfo(float).tiny)), scores)
