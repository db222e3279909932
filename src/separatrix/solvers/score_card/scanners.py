"""The two kinds of items behind one interface: how to prepare, run and estimate a scan."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from math import comb
from typing import Any, ClassVar

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.aligned_arrays import allocate_aligned, pad_to_lanes
from separatrix.solvers.score_card.kernels import pattern_counts
from separatrix.solvers.score_card.kernels.condition_scan import scan_conditions
from separatrix.solvers.score_card.kernels.pattern_counts import (
    BLOCK_SIZE,
    Conditions,
    PatternGains,
)
from separatrix.solvers.score_card.kernels.point_search import ConditionProblem, ConditionWorkspace
from separatrix.solvers.score_card.kernels.state import (
    Constraints,
    Objective,
    Scan,
    allocate_cells,
)
from separatrix.solvers.score_card.kernels.value_scan import Values, ValueWorkspace, scan_values
from separatrix.solvers.score_card.problem import CardProblem
from separatrix.solvers.score_card.relaxation import build_relaxation

# A stack of boxes grows by one with each halving of a range: of the threshold, or of the points.
_MAX_THRESHOLD_SPLITS, _MAX_POINT_SPLITS = 64, 10


class Scanner(ABC):
    """Holds the distinct rows, which all replicates share, and the current replicate's loss.

    Attributes
    ----------
    values : array of shape (item_count, row_count)
    row_indices : array of shape (case_count,)
        Each case's distinct row.
    has_tight_bounds : bool
        Whether the bounds prune nearly all choices of points under a linear loss.
    sufficient_points : mapping
        For some sizes, the magnitude of points that is enough for every possible decision rule.
    """

    has_tight_bounds: ClassVar[bool]
    sufficient_points: ClassVar[Mapping[int, int]]

    def __init__(self, problem: CardProblem) -> None:
        self.values, self.row_indices = _merge_equal_cases(problem.values)
        self.item_count, self.row_count = self.values.shape
        self.max_items, self.max_points = problem.max_items, problem.max_points
        self.constraints = Constraints(
            problem.item_variables,
            np.where(problem.item_signs > 0, 1, -problem.max_points),
            np.where(problem.item_signs < 0, -1, problem.max_points),
            np.array(problem.forced_variables, dtype=np.int64),
            problem.max_items_per_variable,
        )

    @abstractmethod
    def set_objective(self, objective: Objective, linear_costs: FloatArray) -> None:
        """Prepare the bounds for one replicate."""

    @abstractmethod
    def allocate_workspace(self, size: int) -> Any:
        """Return the arrays for a scan of supports of `size` items."""

    @abstractmethod
    def run_scan(self, scan: Scan, workspace: Any) -> bool:
        """Continue the scan until its work limit, and return whether it has finished."""

    @abstractmethod
    def estimate_work(self, size: int) -> float:
        """Estimate the minimum work of a scan of all supports of `size` items."""


class ConditionScanner(Scanner):
    has_tight_bounds = True
    sufficient_points: ClassVar = {1: 1, 2: 1, 3: 2, 4: 3, 5: 5}

    def __init__(self, problem: CardProblem) -> None:
        super().__init__(problem)
        self._conditions = _build_conditions(self.values)

    def set_objective(self, objective: Objective, linear_costs: FloatArray) -> None:
        relaxation = build_relaxation(objective, linear_costs)
        self._problem = ConditionProblem(self._conditions, objective, relaxation, self.constraints)

    def allocate_workspace(self, size: int) -> ConditionWorkspace:
        pattern_count, block_count = 2**size, len(self._conditions.blocks)
        origin = _pad_to_blocks(self.max_points)
        sums_shape = (2 * pattern_count, origin + _pad_to_blocks(size * self.max_points + 2))
        prefix, parent, table, sums, class_sums = _allocate_float32(
            (block_count, pattern_count // 2, BLOCK_SIZE),
            (block_count, pattern_count // 4, BLOCK_SIZE),
            (pattern_count, BLOCK_SIZE),
            sums_shape,
            (2, *sums_shape),
        )
        return ConditionWorkspace(
            PatternGains(prefix, parent, np.empty(self.row_count, np.int32)),
            table=table,
            sign_masks=np.empty((size, 2), np.int64),
            sums=sums,
            class_sums=class_sums,
            origin=origin,
            max_points=self.max_points,
            row_patterns=np.empty(self.row_count, np.int32),
            cells=allocate_cells(
                _list_patterns(size), np.empty((2, pattern_count)), self.max_items
            ),
        )

    def run_scan(self, scan: Scan, workspace: ConditionWorkspace) -> bool:
        return scan_conditions(scan, self._problem, workspace)

    def estimate_work(self, size: int) -> float:
        # Each prefix updates its changed rows and patterns in the blocks of the later items.
        block_count = 0.5 + self.item_count / (size + 1) / BLOCK_SIZE
        change_count = len(self._conditions.changed_rows) / self.item_count
        prefix_work = 2 * (change_count + 2**size) * block_count
        return comb(self.item_count - 1, size - 1) * prefix_work


class ValueScanner(Scanner):
    has_tight_bounds = False
    sufficient_points: ClassVar = {}

    def set_objective(self, objective: Objective, linear_costs: FloatArray) -> None:
        shares = objective.weights / objective.weights.sum(axis=1, keepdims=True)
        row_shares = shares.mean(axis=0)
        padded_count = pad_to_lanes(self.row_count)
        centered, weights = allocate_aligned((self.item_count, padded_count), (2, padded_count))
        centered[:, : self.row_count] = self.values - np.round(self.values @ row_shares)[:, None]
        weights[:, : self.row_count] = objective.weights
        magnitudes = np.abs(centered[:, : self.row_count])
        mean_magnitudes, max_magnitudes = magnitudes @ row_shares, magnitudes.max(axis=1)
        self._objective = objective
        self._values = Values(self.values, centered, weights, mean_magnitudes, max_magnitudes)

    def allocate_workspace(self, size: int) -> ValueWorkspace:
        weights = self._objective.weights
        return ValueWorkspace(
            boxes=np.empty((_MAX_THRESHOLD_SPLITS + size * _MAX_POINT_SPLITS, 2, size + 1)),
            cells=allocate_cells(np.empty((size, self.row_count)), weights, self.max_items),
        )

    def run_scan(self, scan: Scan, workspace: ValueWorkspace) -> bool:
        return scan_values(scan, self._values, self._objective, self.constraints, workspace)

    def estimate_work(self, size: int) -> float:
        # A support takes at least about 3 ** size boxes, each of which reads every row.
        return comb(self.item_count, size) * 3**size * self.row_count


def create_scanner(problem: CardProblem) -> Scanner:
    return ConditionScanner(problem) if problem.values.dtype == bool else ValueScanner(problem)


def _pad_to_blocks(count: int) -> int:
    """Round up to whole float32 vectors, which have twice the lanes of `pad_to_lanes`."""
    return -(-count // BLOCK_SIZE) * BLOCK_SIZE


def _allocate_float32(*shapes: tuple[int, ...]) -> list[np.ndarray]:
    """Return zeroed arrays that start on cache lines."""
    arrays = allocate_aligned(*((*shape[:-1], shape[-1] // 2) for shape in shapes))
    return [array.view(np.float32) for array in arrays]


@cache
def _list_patterns(size: int) -> FloatArray:
    """Return each item's value in each pattern, `[position, pattern]`."""
    return 1.0 * (np.arange(2**size) >> np.arange(size - 1, -1, -1)[:, None] & 1)


def _merge_equal_cases(values: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """Return the distinct columns of `values[item, case]`, and each case's index among them."""
    # Sorting by a hash makes equal cases neighbors, several times as fast as `np.unique` does.
    order = np.einsum("i,ij->j", np.sin(np.arange(1.0, len(values) + 1)), values).argsort()
    values = values.take(order, axis=1)
    is_first = np.concatenate([[True], (values[:, 1:] != values[:, :-1]).any(axis=0)])
    row_indices = np.empty_like(order)
    row_indices[order] = is_first.cumsum() - 1
    return values.compress(is_first, axis=1), row_indices


def _build_conditions(values: np.ndarray) -> Conditions:
    """Lay out the boolean `values[item, row]` as `pattern_counts` describes."""
    item_count, row_count = values.shape
    lanes = np.ones((_pad_to_blocks(item_count + 1), row_count), bool)
    lanes[-1 - item_count : -1] = values
    (blocks,) = _allocate_float32((len(lanes) // BLOCK_SIZE, row_count, BLOCK_SIZE))
    blocks[:] = lanes.reshape(-1, BLOCK_SIZE, row_count)[::-1].transpose(0, 2, 1)
    changes = np.empty((3, item_count, row_count), bool)
    changes[pattern_counts.PREVIOUS_ITEM] = values ^ np.roll(values, 1, axis=0)
    changes[pattern_counts.ALL_ZEROS], changes[pattern_counts.ALL_ONES] = values, ~values
    counts = np.bitwise_count(np.packbits(changes, axis=2)).sum(axis=2, dtype=np.int64)
    bases = counts.argmin(axis=0)
    indices = np.flatnonzero(changes[bases, np.arange(item_count)])
    changed_rows = (indices % row_count).astype(np.int32)
    signs = 2 * values.take(indices).astype(np.float32) - 1
    change_starts = np.concatenate([[0], counts.min(axis=0).cumsum()])
    return Conditions(values.view(np.uint8), blocks, bases, change_starts, changed_rows, signs)
