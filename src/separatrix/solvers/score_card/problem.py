"""The input and the result of the score-card search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class CardProblem:
    """Choose at most `max_items` items, their integer points and an integer threshold.

    A case is positive if its total reaches the threshold. The card minimizes the cost of its
    errors, within the allowances. Ties go to fewer items, then to the lower log loss of a logistic
    curve in the total, then to the smaller sum of point magnitudes, then to earlier items.

    Attributes
    ----------
    values : array of shape (item_count, case_count)
        Boolean for conditions, or float64.
    y : array of shape (case_count,)
        1 for the positive class and 0 for the negative class.
    weights : array of shape (replicate_count, case_count)
        Each replicate must have both classes.
    costs, allowances : arrays of shape (replicate_count, 2)
        The cost of an error in each class, and the most error weight that the class may have. A
        class with a finite allowance has cost 0, and the other class has neither.
    item_signs : array of shape (item_count,)
        +1 or -1 where the sign of an item's points is given, else 0.
    item_variables : array of shape (item_count,)
        Each item's variable index.
    forced_variables : tuple of int
        At most `max_items` variables that must have an item on the card.
    """

    values: np.ndarray
    y: IntArray
    weights: FloatArray
    costs: FloatArray
    allowances: FloatArray
    max_items: int
    max_points: int
    item_signs: IntArray
    item_variables: IntArray
    forced_variables: tuple[int, ...]
    max_items_per_variable: int


class CardResult(NamedTuple):
    """`points` is `[replicate, item]`, and the other arrays are `[replicate]`."""

    points: FloatArray
    threshold: FloatArray
    objective: FloatArray
    lower_bound: FloatArray
    is_finished: BoolArray
    work: IntArray
