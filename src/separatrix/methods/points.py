"""The score card: a few items with small integer points, and a threshold on their total."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.criteria import Criterion
from separatrix.dataset import Variable, get_anonymous_variables
from separatrix.exceptions import InputError
from separatrix.limits import validate_integer
from separatrix.messages import format_count, quote_value
from separatrix.methods.batch import FitStatus, compute_class_status
from separatrix.methods.parameters import DEFAULT_FIT_WORK
from separatrix.methods.points_card import CardBatch
from separatrix.methods.points_result import build_card_batch
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.preprocessing.items import Item, evaluate_items, format_item
from separatrix.preprocessing.items_options import (
    VariableIndex,
    resolve_forced_variables,
    resolve_items,
    resolve_signs,
)
from separatrix.solvers.budget import SolveLimits
from separatrix.solvers.score_card.problem import CardProblem
from separatrix.solvers.score_card.solve import solve_card

# The search holds a table of 2 ** max_items patterns.
MAX_ITEMS = 12
MAX_POINTS = 100
MAX_CANDIDATE_CELLS = 100_000_000
# Up to this magnitude of the columns, float64 holds every integer total exactly.
_MAX_VALUE = 1e12


def fit_points(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    max_items: int = 5,
    max_points: int = 5,
    cuts: Any = "auto",
    item_signs: Any = None,
    force_in: Any = None,
    forced_columns: Sequence[int] = (),
    max_items_per_variable: int | None = None,
    max_work: float = DEFAULT_FIT_WORK,
    time_limit: float | None = None,
    criterion: Criterion | None = None,
    variables: Sequence[Variable] = (),
    context: ExecutionContext | None = None,
) -> CardBatch:
    """Find each replicate's best card under `criterion`, on the candidate items of `weights[0]`.

    `max_work` applies to each replicate, and `time_limit` to the whole batch.
    """
    limits = SolveLimits(max_work, time_limit)
    max_items = _validate_count("max_items", max_items, MAX_ITEMS)
    max_points = _validate_count("max_points", max_points, MAX_POINTS)
    if max_items_per_variable is not None:
        max_items_per_variable = validate_integer(
            "max_items_per_variable", max_items_per_variable, 1
        )
    index = VariableIndex(variables or get_anonymous_variables(X.shape[1]))
    items = resolve_items(cuts, X, weights[0], index)
    forced = {*resolve_forced_variables(force_in, index), *index.find_variables(forced_columns)}
    _check_forced_variables(forced, items, max_items, index)
    # The search needs an item. This one is always false, and so never gets points.
    items = items or [Item((0,), ">=", np.inf)]

    status = compute_class_status(signs, weights)
    y, weights = (signs > 0).astype(np.int64), weights[status == FitStatus.FITTED]
    costs, allowances = _resolve_criterion(criterion or Criterion(), y, weights)
    problem = CardProblem(
        values=_evaluate_candidates(items, X, index.variables),
        y=y,
        weights=weights,
        costs=costs,
        allowances=allowances,
        max_items=max_items,
        max_points=max_points,
        item_signs=resolve_signs(item_signs, items, X, index),
        item_variables=_find_item_variables(items, index),
        forced_variables=tuple(sorted(forced)),
        max_items_per_variable=min(max_items_per_variable or max_items, max_items),
    )
    result = solve_card(problem, limits, context or ExecutionContext())
    return build_card_batch(X, items, index.variables, problem, result, status)


def _validate_count(name: str, value: object, maximum: int) -> int:
    count = validate_integer(name, value, 1)
    if count > maximum:
        raise InputError(f"{format_option(name)} must be at most {maximum}, got {count}.")
    return count


def _find_item_variables(items: Sequence[Item], index: VariableIndex) -> IntArray:
    return index.find_variables([item.columns[0] for item in items])


def _check_forced_variables(
    forced: set[int], items: Sequence[Item], max_items: int, index: VariableIndex
) -> None:
    if len(forced) > max_items:
        raise InputError(
            f"{format_option('force_in')} names {len(forced)} variables, but "
            f"{format_option('max_items')} is {max_items}."
        )
    if missing := forced.difference(_find_item_variables(items, index).tolist()):
        raise InputError(
            f"{format_option('force_in')} names {quote_value(index.variables[min(missing)].name)}, "
            f"which has no candidate item: it is constant, or {format_option('cuts')} omits it."
        )


def _resolve_criterion(
    criterion: Criterion, y: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the cost of an error and the allowed error weight, both `[replicate, class]`."""
    allowances = np.full((len(weights), 2), np.inf)
    if not criterion.is_constrained:
        return criterion.compute_class_costs(y, weights).astype(np.float64), allowances
    allowances[:, criterion.constrained_index] = criterion.compute_error_allowance(y, weights)
    return 1.0 * np.isinf(allowances), allowances


def _evaluate_candidates(
    items: Sequence[Item], X: FloatArray, variables: Sequence[Variable]
) -> np.ndarray:
    """Return `[item, case]`, as booleans if every value is 0 or 1."""
    if len(items) * len(X) > MAX_CANDIDATE_CELLS:
        raise InputError(
            f"A score card would have {format_count(len(items), 'candidate item')} in {len(X):,} "
            f"rows, and the limit is {MAX_CANDIDATE_CELLS:,} items times rows. Use fewer variables "
            f"or rows, or list the items in {format_option('cuts')}."
        )
    if items[0].is_condition:
        return evaluate_items(items, X, bool)
    values = evaluate_items(items, X)
    magnitudes = np.abs(values).max(axis=1)
    if magnitudes.max() > _MAX_VALUE:
        name, _ = format_item(items[magnitudes.argmax()], variables)
        raise InputError(
            f"{quote_value(name)} has values beyond {_MAX_VALUE:g}, which is too large for integer "
            f"points. Rescale it, or use {format_option('cuts', 'auto')}."
        )
    return values.astype(bool) if ((values == 0) | (values == 1)).all() else values
