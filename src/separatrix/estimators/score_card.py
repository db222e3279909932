"""The score card as an estimator."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from separatrix.arrays import FloatArray
from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.estimators.exact import format_unproven_warning
from separatrix.methods.parameters import PointsParameters
from separatrix.methods.points_card import CardBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.model.score_card import CardRow, compute_risk_table, get_card, list_card_rows


@fill_docstring
class PointsScore(PointsParameters, Discriminant):
    """The score card with the fewest errors: a few items, integer points and one threshold.

    It takes two classes. Ties go to fewer items, then to the lower log loss, then to smaller
    points.

    Parameters
    ----------
    max_items : int, default=5
        The most items on the card.
    max_points : int, default=5
        The most points for one item.
    cuts : "auto", None, list of str or mapping, default="auto"
        The candidate items. "auto" gives round-number thresholds of the numeric variables, the
        levels of the categories and the 0/1 columns. None takes the columns as they are, so that
        a value is multiplied by its points. A list gives your own conditions, such as
        `["age>=65", "sex=male"]`, and a mapping gives each variable's thresholds.
    signs : mapping, optional
        For each variable that it names, +1 if larger values must point to the positive class, and
        -1 if they must point away from it.
    force_in : list of str, optional
        The variables that must be on the card.
    max_items_per_variable : int, optional
        The most items of one variable.
    {search_parameters}
    {common_parameters}

    Attributes
    ----------
    card_ : DataFrame
        The `variable`, `condition` and `points` of each item. A condition's points are positive,
        and count towards `positive_`.
    threshold_ : int
        The lowest total that is classified as `positive_`.
    risk_table_ : DataFrame
        The `risk` of `positive_` at each `total`, with its 95% interval from `low` to `high`. The
        interval does not allow for the search.
    objective_, lower_bound_ : float
        The weight of the card's errors, and a weight that no card within the limits can get below.
        Under a sensitivity or specificity constraint they count the other class's errors.
    proven_ : bool
        Whether they are equal. If not, `fit` gives a `ConvergenceWarning`.
    tie_broken_ : bool
        Whether the search also finished choosing among the optimal cards.
    coef_, intercept_ : ndarray of shapes (1, n_terms) and (1,)
        With `cuts=None`, the linear form of `decision_function`.
    {common_attributes}

    Examples
    --------
    >>> from separatrix import PointsScore, load_dataset
    >>> rule = PointsScore(max_items=2, max_points=1).fit(*load_dataset("iris"))
    >>> rule.card_
           variable           condition  points
    0  Petal.Length   Petal.Length >= 5       1
    1   Petal.Width  Petal.Width >= 1.8       1
    >>> rule.threshold_, rule.n_errors_, rule.proven_
    (1, 4, True)
    """

    _key = "points"

    def compute_totals(self, X: Any) -> FloatArray:
        """Return each case's total points."""
        model, cases = self._prepare_scoring(X)
        return get_card(model).compute_totals(cases)[0]

    @property
    def card_(self) -> pd.DataFrame:
        return pd.DataFrame(list_card_rows(self._get_model()), columns=CardRow._fields)

    @property
    def risk_table_(self) -> pd.DataFrame:
        return pd.DataFrame(compute_risk_table(self._get_model())._asdict())

    def _set_model_attributes(self, model: FittedModel) -> None:
        super()._set_model_attributes(model)
        card = get_card(model)
        self.threshold_ = int(card.min_total[0])
        self.objective_ = float(card.objective[0])
        self.lower_bound_ = float(card.lower_bound[0])
        self.proven_ = bool(card.proven[0])
        self.tie_broken_ = bool(card.tie_broken[0])
        if self.cuts is None or (isinstance(self.cuts, str) and self.cuts.lower() == "none"):
            coef, intercept = _compute_linear_form(card, len(model.terms))
            self.coef_, self.intercept_ = self._orient_scores(coef), self._orient_scores(intercept)

    def _set_fit_attributes(self, model: FittedModel) -> None:
        if not self.proven_:
            message = format_unproven_warning(self.objective_, self.lower_bound_)
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _has_probabilities(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn expects a huge class weight to give nearly every case that class.
        tags.classifier_tags.poor_score = True
        return tags


def _compute_linear_form(card: CardBatch, column_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients and intercept of a card whose conditions are on 0/1 columns."""
    coef, intercept = np.zeros((1, column_count)), card.compute_scores(np.zeros((1, column_count)))
    for column in {column for item in card.items for column in item.columns}:
        coef[0, column] = (card.compute_scores(np.eye(1, column_count, column)) - intercept).item()
    return coef.round(), intercept[0]
