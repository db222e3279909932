"""The automatic candidate items of a score card. They depend on the predictors, not the classes."""

from collections.abc import Sequence
from math import inf

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Variable, iter_column_slices
from separatrix.preprocessing.items import Item, create_cut_item, decode_values
from separatrix.solvers.score_card.kernels.round_cuts import find_round_cuts

# The quantile levels of the cuts: the full set, then smaller ones for tables with many values.
_CUT_LEVELS = (np.arange(1, 10) / 10, np.array([0.25, 0.5, 0.75]), np.array([0.5]))
_MAX_CELL_COUNT = 50_000_000


def build_candidate_items(
    X: FloatArray, weights: FloatArray, variables: Sequence[Variable]
) -> list[Item]:
    """Return each level of a category, and round-number cuts of each numeric variable."""
    columns, weights = X.T.compress(weights > 0, axis=1), weights[weights > 0]
    first_columns = [(variable, part.start) for variable, part in iter_column_slices(variables)]
    for variable, column in first_columns:
        columns[column] = decode_values(columns[column], variable)
    levels = next(
        (levels for levels in _CUT_LEVELS if len(levels) * X.size <= _MAX_CELL_COUNT),
        _CUT_LEVELS[-1],
    )
    cuts, gaps = np.full((len(columns), len(levels)), inf), np.empty((len(weights), 3))
    find_round_cuts(columns, columns.argsort(axis=1), weights, levels, gaps, cuts)
    items: list[Item] = []
    for variable, column in first_columns:
        if variable.levels:
            items += list_level_items(variable, column)[len(variable.levels) == 2 :]
            continue
        for cut in cuts[column].tolist():
            if cut == -inf:
                items.append(Item((column,), ">", 0.0))
            elif cut < inf:
                items.append(create_cut_item(variable, column, ">=", cut))
    return items


def list_level_items(variable: Variable, first_column: int) -> list[Item]:
    """Return the item of each of the category's levels, the reference level first."""
    columns = tuple(range(first_column, first_column + len(variable.levels) - 1))
    return [Item(columns, "<", 0.5), *(Item((column,), ">=", 0.5) for column in columns)]
