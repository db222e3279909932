"""The scan of supports of numeric items, by branch and bound on boxes of points and thresholds.

A row is certainly an error if every card in the box misclassifies it. The items are centered on
integers near the class boundary, which keeps the threshold an integer and the bound tight.
"""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import simd_kernel, step
from separatrix.solvers.linalg import copy_vector
from separatrix.solvers.score_card.kernels.evaluation import compute_loss_limit, evaluate_card
from separatrix.solvers.score_card.kernels.state import (
    TOTAL_TOLERANCE,
    Cells,
    Constraints,
    Objective,
    Scan,
)
from separatrix.solvers.score_card.kernels.supports import (
    advance_prefix,
    get_point_range,
    is_allowed_prefix,
)
from separatrix.solvers.simd import (
    LANE_COUNT,
    broadcast,
    compare_less,
    load,
    maximum,
    minimum,
    reduce_sum,
    select,
)
from separatrix.solvers.views import as_view

_NODE_WORK = 40


class Values(NamedTuple):
    """The numeric items on the distinct rows.

    Attributes
    ----------
    raw : array of shape (item_count, row_count)
    centered, weights : arrays of shape (item_count, padded_count) and (2, padded_count)
        The centered items and each class's weights, padded with zeros to whole vectors.
    spreads, max_magnitudes : arrays of shape (item_count,)
        The typical and the largest magnitude of each centered item.
    """

    raw: FloatArray
    centered: FloatArray
    weights: FloatArray
    spreads: FloatArray
    max_magnitudes: FloatArray


class ValueWorkspace(NamedTuple):
    """`boxes[index, end, dimension]` is a stack; a box's last dimension is the threshold."""

    boxes: FloatArray
    cells: Cells


@step
def _push_root_box(
    scan: Scan, values: Values, constraints: Constraints, workspace: ValueWorkspace
) -> None:
    box, size, max_total = workspace.boxes[0], len(scan.support), 1.0
    scan.state[0].box_count = 1
    for position in range(size):
        low, high = get_point_range(scan, position, constraints)
        box[0, position], box[1, position] = low, high
        max_total += max(-low, high) * values.max_magnitudes[scan.support[position]]
        if low > high:
            scan.state[0].box_count = 0
    box[0, size], box[1, size] = -np.ceil(max_total), np.ceil(max_total)


@step
def _sum_certain_errors(support: IntArray, box: FloatArray, values: Values) -> tuple[float, float]:
    """Return each class's error weight that no card in the box avoids."""
    size, zero = len(support), broadcast(0.0)
    high_threshold = broadcast(box[1, size] - TOTAL_TOLERANCE / 2)
    low_threshold = broadcast(box[0, size] - 2 * TOTAL_TOLERANCE)
    negative_errors = positive_errors = zero
    for row in range(0, values.centered.shape[1], LANE_COUNT):
        min_total = max_total = zero
        for position in range(size):
            x = load(values.centered, (support[position], row))
            first, second = broadcast(box[0, position]) * x, broadcast(box[1, position]) * x
            min_total = min_total + minimum(first, second)
            max_total = max_total + maximum(first, second)
        negative, positive = load(values.weights, (0, row)), load(values.weights, (1, row))
        negative_errors = negative_errors + select(
            compare_less(high_threshold, min_total), negative, zero
        )
        positive_errors = positive_errors + select(
            compare_less(max_total, low_threshold), positive, zero
        )
    return reduce_sum(negative_errors), reduce_sum(positive_errors)


@step
def _can_improve(scan: Scan, box: FloatArray, values: Values, objective: Objective) -> bool:
    errors = _sum_certain_errors(scan.support, box, values)
    scan.state[0].work += _NODE_WORK + values.centered.shape[1] * (len(scan.support) + 2) // 6
    if errors[0] > objective.allowances[0] or errors[1] > objective.allowances[1]:
        return False
    loss = objective.costs[0] * errors[0] + objective.costs[1] * errors[1]
    return loss <= compute_loss_limit(scan, objective)


@step
def _select_dimension(scan: Scan, box: FloatArray, values: Values) -> int:
    """Return the dimension that moves the scores most, or -1 if all the points are fixed."""
    size, best_dimension, best_extent = len(scan.support), -1, -1.0
    for position in range(size):
        width = box[1, position] - box[0, position]
        extent = width * values.spreads[scan.support[position]]
        if width > 0 and extent > best_extent:
            best_dimension, best_extent = position, extent
    if best_dimension >= 0 and box[1, size] - box[0, size] > best_extent:
        return size
    return best_dimension


@step
def _split_box(box: FloatArray, upper_box: FloatArray, dimension: int) -> None:
    """Leave the lower half in `box`. A range of points that contains 0 is split there."""
    copy_vector(box[0], upper_box[0])
    copy_vector(box[1], upper_box[1])
    low, high = box[0, dimension], box[1, dimension]
    if dimension < box.shape[1] - 1 and low < 0 < high:
        box[1, dimension], upper_box[0, dimension] = -1.0, 1.0
    else:
        box[1, dimension] = np.floor((low + high) / 2)
        upper_box[0, dimension] = box[1, dimension] + 1


@step
def _search_boxes(
    scan: Scan, values: Values, objective: Objective, workspace: ValueWorkspace
) -> bool:
    """Empty the stack of boxes; return False if paused."""
    state, boxes = scan.state[0], workspace.boxes
    for position in range(len(scan.support)):
        copy_vector(values.raw[scan.support[position]], workspace.cells.values[position])
    while state.box_count:
        box = boxes[state.box_count - 1]
        dimension = _select_dimension(scan, box, values)
        if not _can_improve(scan, box, values, objective):
            state.box_count -= 1
        elif dimension >= 0:
            _split_box(box, boxes[state.box_count], dimension)
            state.box_count += 1
        else:
            for position in range(len(scan.support)):
                scan.points[position] = int(box[0, position])
            evaluate_card(scan, workspace.cells, objective)
            state.box_count -= 1
        if state.work >= state.work_limit:
            return False
    return True


@simd_kernel
def scan_values(
    scan: Scan,
    values: Values,
    objective: Objective,
    constraints: Constraints,
    workspace: ValueWorkspace,
) -> bool:
    """Continue the scan until `work_limit`, and return whether it has finished."""
    scan, values, objective = as_view(scan), as_view(values), as_view(objective)
    constraints, workspace = as_view(constraints), as_view(workspace)
    state, size = scan.state[0], len(scan.support)
    while state.work < state.work_limit:
        if is_allowed_prefix(scan.support, size, constraints):
            if not state.has_open_support:
                _push_root_box(scan, values, constraints, workspace)
            state.has_open_support = not _search_boxes(scan, values, objective, workspace)
            if state.has_open_support:
                return False
        state.work += _NODE_WORK
        if advance_prefix(scan, size, len(values.raw)) < 0:
            return True
    return False
