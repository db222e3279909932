"""A score card model as tables, which the estimator, the documents and the exports share."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.methods.points_card import CardBatch, RiskTable
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.items import format_item


class CardRow(NamedTuple):
    """An item. With `cuts=None`, `condition` may be a column whose value multiplies `points`."""

    variable: str
    condition: str
    points: int


def get_card(model: FittedModel) -> CardBatch:
    """Return the classifier of a model that is known to be a score card."""
    assert isinstance(model.classifier, CardBatch)
    return model.classifier


def list_card_rows(model: FittedModel) -> list[CardRow]:
    """Return one row for each of the card's `items`."""
    card = get_card(model)
    return [
        CardRow(*format_item(item, model.variables), int(points))
        for item, points in zip(card.items, card.points[0], strict=True)
    ]


def has_only_conditions(card: CardBatch) -> bool:
    """Return whether every item is true or false, so that the risk table lists every total."""
    return all(item.is_condition for item in card.items)


def compute_risk_table(model: FittedModel) -> RiskTable:
    """Return the risk at each total that the card can give."""
    return get_card(model).compute_risk_table(model.variables)


def count_cases_by_total(card: CardBatch, dataset: Dataset) -> FloatArray:
    """Return `[class, row]`: the weight of the cases at the nearest total of the risk table."""
    listed_totals = card.compute_risk_table(dataset.variables).total
    midpoints = (listed_totals[:-1] + listed_totals[1:]) / 2
    rows = np.searchsorted(midpoints, card.compute_totals(dataset.X)[0], side="right")
    cells = dataset.y * len(listed_totals) + rows
    return np.bincount(cells, dataset.weights, 2 * len(listed_totals)).reshape(2, -1).astype(float)
