"""The sparse additive rule as an estimator."""

from typing import cast

import pandas as pd

from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.multiclass import OneVsRestBatch
from separatrix.methods.parameters import AdditiveParameters
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms_text import (
    bracket_indicators,
    format_term,
    list_column_variables,
)


@fill_docstring
class SparseAdditiveClassifier(AdditiveParameters, Discriminant):
    """Penalized logistic regression on linear, hinge and step terms with rounded knots.

    The coefficients have three significant digits, so the printed rule is the one that predicts.

    Parameters
    ----------
    sparsity : float, default=0.0
        Added to the score statistic that a term needs to enter. Larger values give fewer terms.
    interactions : bool, default=False
        Also offer the product of each pair of columns, for up to 60 columns.
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    terms_ : DataFrame
        The `variable`, `term` and `coefficient` of each term. A product is listed under its first
        variable. With more than two classes, each has a rule against the rest, named in a
        leading `class` column.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        With two classes, it and the sum of the terms give `decision_function`.
    {common_attributes}

    Examples
    --------
    >>> from separatrix import SparseAdditiveClassifier, load_dataset
    >>> rule = SparseAdditiveClassifier(sparsity=2).fit(*load_dataset("iris"))
    >>> rule.terms_
           variable          term  coefficient
    0  Petal.Length  Petal.Length        0.752
    1   Petal.Width   Petal.Width        2.540
    """

    _key = "additive"

    def _set_model_attributes(self, model: FittedModel) -> None:
        super()._set_model_attributes(model)
        classifier = model.classifier
        if isinstance(classifier, OneVsRestBatch):
            tables = [
                _tabulate_terms(model, cast(AdditiveBatch, classifier.components[index]))
                for index in self._class_order
            ]
            table = pd.concat(tables, keys=self.classes_.tolist(), names=["class", None])
            self.terms_ = table.reset_index("class").reset_index(drop=True)
        else:
            self.intercept_ = self._orient_scores(classifier.intercept)
            self.terms_ = _tabulate_terms(model, cast(AdditiveBatch, classifier))
            self.terms_["coefficient"] = self._orient_scores(self.terms_["coefficient"])


def _tabulate_terms(model: FittedModel, rule: AdditiveBatch) -> pd.DataFrame:
    variables = list_column_variables(model.variables)
    names = bracket_indicators(model.terms, model.variables)
    return pd.DataFrame(
        {
            "variable": [variables[term.column].name for term in rule.terms],
            "term": [format_term(term, names) for term in rule.terms],
            "coefficient": rule.coef[0],
        }
    )
