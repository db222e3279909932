"""The enumeration of supports under the constraints."""

from separatrix.arrays import IntArray
from separatrix.solvers.jit import step
from separatrix.solvers.score_card.kernels.state import Constraints, Scan


@step
def _count_variable_items(
    support: IntArray, length: int, variable: int, constraints: Constraints
) -> int:
    count = 0
    for position in range(length):
        count += constraints.variables[support[position]] == variable
    return count


@step
def is_allowed_prefix(support: IntArray, length: int, constraints: Constraints) -> bool:
    """Return whether `support[:length]` can be completed to a support within the constraints."""
    for position in range(1, length):
        for earlier in range(position):
            if support[earlier] == support[position]:
                return False
        variable = constraints.variables[support[position]]
        count = _count_variable_items(support, position, variable, constraints)
        if count >= constraints.max_items_per_variable:
            return False
    missing_count = 0
    for index in range(len(constraints.forced_variables)):
        variable = constraints.forced_variables[index]
        missing_count += _count_variable_items(support, length, variable, constraints) == 0
    return missing_count <= len(support) - length


@step
def advance_prefix(scan: Scan, length: int, item_count: int) -> int:
    """Move to the first support after those that share `support[:length]`.

    Return the first position that changed, or -1 at the end of the scan.
    """
    support, position = scan.support, length - 1
    while position >= scan.state[0].fixed_count:
        if support[position] < item_count - len(support) + position:
            first_item = support[position] + 1
            for later in range(position, len(support)):
                support[later] = first_item + later - position
            return position
        position -= 1
    return -1


@step
def get_point_range(scan: Scan, position: int, constraints: Constraints) -> tuple[int, int]:
    """Return the lowest and highest points at `position`. Zero is excluded even between them."""
    item = scan.support[position]
    low = max(scan.min_points[position], constraints.min_points[item])
    high = min(scan.max_points[position], constraints.max_points[item])
    return low + (low == 0), high - (high == 0)
