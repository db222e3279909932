"""A score card written by hand, with every kind of item, so that its tests need no search."""

import numpy as np

from separatrix.methods.points_card import CardBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.preprocessor import Preprocessor


def build_card_model(variables, points_by_item, min_total, classes=("well", "ill"), proven=True):
    """The log odds are half of the total less `min_total`."""
    card = CardBatch(
        status=np.zeros(1, dtype=np.int8),
        items=tuple(points_by_item),
        points=np.array([list(points_by_item.values())], dtype=float),
        intercept=np.array([0.5 - min_total]),
        objective=np.array([7.0]),
        lower_bound=np.array([7.0 if proven else 3.0]),
        proven=np.array([proven]),
        tie_broken=np.array([proven]),
        risk_coef=np.array([[-min_total / 2, 0.5]]),
        risk_covariance=np.array([np.diag([0.04, 0.0])]),
        total_range=np.array([[0.0, 100.0]]),
    )
    return FittedModel(
        method="points", preprocessor=Preprocessor(variables), classifier=card, classes=classes
    )
