"""Selects the cases that get a column in the tableau, and their priorities for entering."""

from separatrix.solvers.exact.kernels.fractional_packing import get_price
from separatrix.solvers.exact.kernels.fractional_state import (
    BUCKET_COUNT,
    COLUMN_PRICE,
    COLUMN_PRIORITY,
    CURRENT_BASIS,
    ERROR_PROBABILITY,
    RAW_PRICE,
    SLOT_DUAL,
    SLOT_WEIGHT,
    USE_COUNT,
    Packing,
    Tableau,
    as_index,
)
from separatrix.solvers.exact.kernels.incumbent import count_remaining_errors
from separatrix.solvers.exact.kernels.state import FIXED_ERROR, IMPLIED_ERROR, SearchTree
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import FLOAT32_LANE_COUNT

_WIDTH = FLOAT32_LANE_COUNT
# A free case's priority is 1 / cost. Its cost is its price plus a base that favors short conflicts.
_BASE_COST = 0.2
# Spare capacity, shown by a negative raw price, lowers the cost. The error probability raises it.
_SLACK_DISCOUNT, _PROBABILITY_COST = 0.07, 0.14
# Each use in the round raises the cost, because prices respond too slowly to prevent duplicates.
_USE_COST = 0.028
# The fixed cases and the seed rank above every free case, and their price is below every limit.
_FIXED_PRIORITY, FIXED_PRICE = 10.0, -1.0
# This price is above every limit, so its column never enters.
_EXCLUDED_PRICE = 2.0
# A free case gets no column if its price is too high for a conflict, or it is surely correct.
_MAX_COLUMN_PRICE, _MIN_COLUMN_PROBABILITY = 0.6, 0.043
# Fewer errors need fewer cases, so the probability rises by surcharge / (offset + errors).
_PROBABILITY_SURCHARGE, _ERROR_OFFSET = 0.58, 1.9


@inline_step
def update_column(packing: Packing, tableau: Tableau, case_index: int, column: int) -> None:
    """Give the column of a free case the priority that follows from its current price."""
    values, price = packing.case_values, get_price(packing, case_index)
    cost = _BASE_COST + price + _SLACK_DISCOUNT * (values[RAW_PRICE, case_index] - price)
    cost += _PROBABILITY_COST * values[ERROR_PROBABILITY, case_index]
    cost += _USE_COST * values[USE_COUNT, case_index]
    tableau.column_values[COLUMN_PRICE, column] = price
    tableau.column_values[COLUMN_PRIORITY, column] = 1.0 / cost


@inline_step
def _write_column(tree: SearchTree, tableau: Tableau, case_index: int, column: int) -> None:
    sign = -1.0 if tree.cases[case_index].status == FIXED_ERROR else 1.0
    dimension = len(tableau.base_inverse)
    for j in range(dimension):
        tableau.base[j, column] = sign * tree.rows[case_index, j]
    tableau.base[dimension, column] = 0.0
    tableau.column_cases[column] = case_index


@inline_step
def _get_bucket(tree: SearchTree, packing: Packing, case_index: int, min_probability: float) -> int:
    """Return the bucket of the case's price, or -1 if it gets no column."""
    price = get_price(packing, case_index)
    is_relevant = price > 0 or packing.case_values[ERROR_PROBABILITY, case_index] > min_probability
    if not (is_relevant and price < _MAX_COLUMN_PRICE) or tree.cases[case_index].is_extreme:
        return -1
    return int(price * BUCKET_COUNT)


@step
def _write_fixed_columns(tree: SearchTree, tableau: Tableau) -> int:
    """Write the identity, the seed's empty column and the fixed cases. Return the column count."""
    dimension = len(tableau.base_inverse)
    for column in range(dimension + 1):
        for j in range(dimension + 1):
            tableau.base[j, column] = j == column < dimension
        tableau.column_values[COLUMN_PRIORITY, column] = _FIXED_PRIORITY
        tableau.column_values[COLUMN_PRICE, column] = _EXCLUDED_PRICE
    column = dimension + 1
    for k in range(tree.state[0].trail_length):
        i = tree.trail[k].case_index
        if tree.cases[i].status != IMPLIED_ERROR and not tree.cases[i].is_extreme:
            _write_column(tree, tableau, i, column)
            tableau.column_values[COLUMN_PRIORITY, column] = _FIXED_PRIORITY
            tableau.column_values[COLUMN_PRICE, column] = FIXED_PRICE
            column += 1
    return column


@step
def build_tableau(tree: SearchTree, packing: Packing, tableau: Tableau) -> None:
    """Write the base tableau for an empty basis, with the free cases in order of price."""
    dimension, stops = len(tableau.base_inverse), tableau.bucket_stops
    column = _write_fixed_columns(tree, tableau)
    tableau.state[0].fixed_block_count = (column + _WIDTH - 1) // _WIDTH
    min_probability = _MIN_COLUMN_PROBABILITY + _PROBABILITY_SURCHARGE / (
        _ERROR_OFFSET + count_remaining_errors(tree.state[0])
    )
    for bucket in range(BUCKET_COUNT):
        stops[bucket] = 0
    for k in range(packing.state[0].free_count):
        i = as_index(packing.free_cases[k])
        tableau.case_columns[i] = bucket = _get_bucket(tree, packing, i, min_probability)
        packing.case_values[USE_COUNT, i] = 0.0
        stops[max(bucket, 0)] += bucket >= 0
    for bucket in range(BUCKET_COUNT):
        stops[bucket], column = column, column + stops[bucket]
    for k in range(packing.state[0].free_count):
        i = as_index(packing.free_cases[k])
        bucket, tableau.case_columns[i] = tableau.case_columns[i], 0
        if bucket >= 0:
            tableau.case_columns[i] = stops[bucket]
            _write_column(tree, tableau, i, stops[bucket])
            update_column(packing, tableau, i, stops[bucket])
            stops[bucket] += 1
    for padding in range(column, (column + _WIDTH - 1) // _WIDTH * _WIDTH):
        _write_column(tree, tableau, 0, padding)
        tableau.column_values[COLUMN_PRICE, padding] = _EXCLUDED_PRICE
    for slot in range(dimension):
        tableau.basic_cases[CURRENT_BASIS, slot] = -1
        tableau.slot_values[SLOT_WEIGHT, slot] = tableau.slot_values[SLOT_DUAL, slot] = 1.0
    tree.state[0].work += column * (8 + dimension) + 4 * packing.state[0].free_count
