"""The arrays that the kernels share. A support is the set of items on a card."""

from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.records import Record, RecordArray, define_record

# A card is one float64 vector, ordered so that the better card is the lexicographically smaller:
# these four keys, then each item's index and points by ascending index, and last the threshold.
LOSS, SIZE, LOG_LOSS, POINT_SUM, FIRST_ITEM = range(5)
THRESHOLD = -1
# A total that is at most this far below an integer threshold reaches it, despite rounding errors.
TOTAL_TOLERANCE = 1e-6


class Objective(NamedTuple):
    """The loss of one replicate. Arrays over classes have the negative class first.

    Attributes
    ----------
    weights : array of shape (2, row_count)
        Each class's weight in each distinct row.
    class_totals, costs, allowances : arrays of shape (2,)
        Each class's weight, the cost of an error in it, and the most error weight that it may have.
    loss_tolerance, log_loss_tolerance : float
        Differences up to these are ties.
    """

    weights: FloatArray
    class_totals: FloatArray
    has_integer_weights: bool
    costs: FloatArray
    allowances: FloatArray
    has_allowance: bool
    loss_tolerance: float
    log_loss_tolerance: float


class Constraints(NamedTuple):
    """Which cards are allowed.

    Attributes
    ----------
    variables, min_points, max_points : arrays of shape (item_count,)
        Each item's variable index, and the range of its points.
    forced_variables : array
        The variables that must have an item on the card.
    """

    variables: IntArray
    min_points: IntArray
    max_points: IntArray
    forced_variables: IntArray
    max_items_per_variable: int


@define_record
class ScanState(Record):
    """A scan's settings and progress.

    Attributes
    ----------
    skips_ties : bool
        Only a lower loss or fewer items count as better, and no log loss is computed.
    has_open_support : bool
        The scan paused within the points of the cursor's support.
    """

    fixed_count: int
    skips_ties: bool
    work: int
    work_limit: int
    has_open_support: bool
    box_count: int


class Scan(NamedTuple):
    """A resumable search of the supports that begin with `support[:fixed_count]`.

    Attributes
    ----------
    support : array of shape (size,)
        The cursor. Its other items ascend, and advance in lexicographic order.
    min_points, max_points, points : arrays of shape (size,)
        For each position in the support: the range of points to search, and the current points.
    best_card : array
        The incumbent, which the scan overwrites with any better card.
    """

    support: IntArray
    min_points: IntArray
    max_points: IntArray
    points: IntArray
    best_card: FloatArray
    state: RecordArray[ScanState]


class Cells(NamedTuple):
    """The cases of one support, grouped into cells of equal values, and space to evaluate a card.

    `values` is `[position in the support, cell]` and `weights` is `[class, cell]`.
    """

    values: FloatArray
    weights: FloatArray
    totals: FloatArray
    sort_keys: IntArray
    sort_orders: IntArray
    bucket_starts: IntArray
    card: FloatArray


RADIX_BITS = 8


def allocate_cells(values: FloatArray, weights: FloatArray, max_items: int) -> Cells:
    cell_count = values.shape[1]
    return Cells(
        values,
        weights,
        totals=np.empty(cell_count),
        sort_keys=np.empty(cell_count, np.int64),
        sort_orders=np.empty((2, cell_count), np.int64),
        bucket_starts=np.empty(2**RADIX_BITS + 1, np.int64),
        card=create_card(max_items),
    )


def create_card(max_items: int, loss: float = np.inf, threshold: float = 0.0) -> FloatArray:
    """Return a card without items."""
    card = np.zeros(FIRST_ITEM + 2 * max_items + 1)
    card[LOSS], card[THRESHOLD] = loss, threshold
    return card


def unpack_card(card: FloatArray) -> tuple[list[int], list[int]]:
    """Return the card's items and their points."""
    pairs = card[FIRST_ITEM : FIRST_ITEM + 2 * int(card[SIZE])].astype(np.int64).tolist()
    return pairs[::2], pairs[1::2]
