"""A reusable scan with its workspace."""

from collections.abc import Sequence

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.solvers.score_card.kernels.state import Scan, ScanState, create_card
from separatrix.solvers.score_card.scanners import Scanner


class ScanTask:
    """Searches supports of `size` items in slices. `state` is the scan's record."""

    def __init__(self, scanner: Scanner, size: int) -> None:
        self._scanner, self._workspace, self.size = scanner, scanner.allocate_workspace(size), size
        self._cursor = np.empty((4, size), np.int64)
        support, min_points, max_points, points = self._cursor
        card, records = create_card(scanner.max_items), ScanState.allocate()
        self.scan = Scan(support, min_points, max_points, points, card, records)
        self.state = ScanState.view(records)

    def start(
        self, fixed_items: Sequence[int], first_item: int, card: FloatArray, skips_ties: bool
    ) -> None:
        """Start a scan for a card that beats `card`: `fixed_items`, plus items >= `first_item`."""
        size, state = self.size, self.state
        limit = max_points = self._scanner.max_points
        if skips_ties:
            limit = min(limit, self._scanner.sufficient_points.get(size, limit))
        support = [*fixed_items, *range(first_item, first_item + size - len(fixed_items))]
        self._cursor[:] = support, [-limit] * size, [limit] * size, [-max_points] * size
        self.scan.best_card[:] = card
        state.fixed_count, state.skips_ties = len(fixed_items), skips_ties
        state.has_open_support = False

    def run_slice(self) -> bool:
        """Continue until `state.work_limit`, and return whether the scan has finished."""
        self.state.work = 0
        return self._scanner.run_scan(self.scan, self._workspace)
