"""The variables on which a rule depends, which are the only ones that new cases need."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, IntArray
from separatrix.dataset import Variable, iter_column_slices
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import ClassifierBatch, LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import CompositeBatch
from separatrix.methods.points_card import CardBatch
from separatrix.model.fitted_model import FittedModel


def find_used_columns(batch: ClassifierBatch, column_count: int) -> BoolArray:
    """Return `[replicate, column]`: whether the classifier depends on the column.

    A failed replicate, whose coefficients are NaN, depends on none.
    """
    match batch:
        case LinearBatch():
            return np.abs(batch.coef) > 0
        case LinearMulticlassBatch():
            return np.logical_or.reduce(np.abs(batch.coef) > 0, axis=1)
        case CompositeBatch():
            return reduce(
                np.logical_or, (find_used_columns(c, column_count) for c in batch.components)
            )
        case AdditiveBatch():
            coef, term_columns = batch.coef, [term.columns for term in batch.terms]
        case CardBatch():
            coef, term_columns = batch.points, [item.columns for item in batch.items]
        case _:
            return np.ones((len(batch.status), column_count), bool)
    is_used = np.zeros((len(batch.status), column_count), bool)
    for columns, is_nonzero in zip(term_columns, np.abs(coef.T) > 0, strict=True):
        for column in columns:
            is_used[:, column] |= is_nonzero
    return is_used


def _select_used_variables(model: FittedModel) -> dict[int, slice]:
    """Return the columns of each variable on which the score depends, by its index."""
    slices = [columns for _, columns in iter_column_slices(model.variables)]
    (is_used,) = find_used_columns(model.classifier, slices[-1].stop)
    flags = is_used.tolist()
    return {index: columns for index, columns in enumerate(slices) if any(flags[columns])}


def list_used_variables(model: FittedModel) -> list[Variable]:
    """Return the variables on which the score depends."""
    return [model.variables[index] for index in _select_used_variables(model)]


def drop_unused_variables(model: FittedModel) -> FittedModel:
    """Return the same rule on its used variables. A constant rule keeps them all."""
    slices = _select_used_variables(model)
    if len(slices) in (0, len(model.variables)):
        return model
    columns = np.concatenate([np.arange(part.start, part.stop) for part in slices.values()])
    preprocessor = model.preprocessor.select_variables(list(slices))
    names = {variable.name for variable in preprocessor.variables}
    return replace(
        model,
        preprocessor=preprocessor,
        classifier=_select_columns(model.classifier, columns),
        feature_ranges={n: limits for n, limits in model.feature_ranges.items() if n in names},
    )


def _select_columns(classifier: Any, columns: IntArray) -> Any:
    if isinstance(classifier, CompositeBatch):
        components = tuple(_select_columns(part, columns) for part in classifier.components)
        return replace(classifier, components=components)
    if isinstance(classifier, LinearMulticlassBatch):
        return replace(classifier, coef=classifier.coef.take(columns, axis=2), means=None)
    return classifier.select_columns(columns)
