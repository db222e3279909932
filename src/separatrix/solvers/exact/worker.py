"""One thread's search: the Python driver of the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.aligned_arrays import pad_to_lanes
from separatrix.solvers.budget import UNLIMITED_WORK, pause_clocks
from separatrix.solvers.exact.exact_simplex import ExactSimplex
from separatrix.solvers.exact.kernels.fractional_search import advance_fractional_search
from separatrix.solvers.exact.kernels.fractional_state import (
    MAX_FRACTIONAL_DIMENSION,
    MAX_FRACTIONAL_POINT_COUNT,
    Packing,
    PackingStack,
    Tableau,
    allocate_fractional_search,
    copy_packing_stack,
)
from separatrix.solvers.exact.kernels.search import advance_search
from separatrix.solvers.exact.kernels.state import (
    BACKTRACK,
    NEXT_CONE,
    OPEN_FRACTIONAL_NODE,
    PAUSED,
    START,
    ReplicateResult,
    SearchState,
    allocate_search,
)
from separatrix.solvers.exact.presolve.scaling import ScaledProblem
from separatrix.solvers.records import as_structured_array


class _ConeSettings(NamedTuple):
    min_errors: float
    max_tree_cases: int


# By dimension, the measured crossovers between cones and the tree. The number of cones grows
# exponentially with the dimension, and the tree's size with the errors.
_CONE_SETTINGS = {
    2: _ConeSettings(1, 4),
    3: _ConeSettings(4, 6),
    4: _ConeSettings(28, 8),
    5: _ConeSettings(170, 10),
    6: _ConeSettings(1000, 16),
}
_NO_CONES = _ConeSettings(np.inf, 0)
# The fractional packing ignores extreme rows, and its bound misses their errors.
_MAX_EXTREME_FRACTION = 0.01
# It also misses the conflicts between scaled values that are closer than this resolution.
_FLOAT32_RESOLUTION, _MAX_NEAR_TIE_FRACTION, _TIE_SAMPLE_SIZE = 1e-5, 0.1, 512


@dataclass
class Incumbent:
    """The best known rule, in scaled coordinates."""

    objective: float
    rule: FloatArray

    def update(self, objective: float, rule: FloatArray) -> None:
        if objective < self.objective:
            self.objective, self.rule = objective, rule.copy()


class Worker:
    """Searches each row of `signed_weights` in turn, and improves `results` and `rules`.

    With `lists_ties`, `cells` collects a rule inside each cell that may be optimal. A positive
    `conflict_log_size` allocates the conflict log of a certificate.
    """

    def __init__(
        self,
        problem: ScaledProblem,
        signed_weights: FloatArray,
        *,
        lists_ties: bool = False,
        conflict_log_size: int = 0,
    ) -> None:
        point_count, dimension = problem.data.points.shape
        self.problem, self.signed_weights = problem, signed_weights
        self.rules = np.zeros((len(signed_weights), dimension))
        self.results = ReplicateResult.allocate(len(signed_weights))
        self.result_fields = fields = as_structured_array(self.results)
        fields["objective"] = fields["unattained_objective"] = fields["objective_limit"] = np.inf
        self.cells: list[FloatArray] = []
        self.tree, self._workspace, self._cone_stack = allocate_search(point_count, dimension)
        self.state = state = SearchState.view(self.tree.state)
        state.lists_ties, state.replicate_stop = lists_ties, len(signed_weights)
        state.replicate_work_limit = UNLIMITED_WORK
        min_errors, state.max_tree_cases = _CONE_SETTINGS.get(dimension, _NO_CONES)
        # Indicator columns make conflicts small, which favors the tree.
        state.min_cone_errors = min_errors * max(problem.indicator_count, 1)
        self._conflict_log_size = conflict_log_size
        self._exact_simplex = ExactSimplex(problem, self.tree)
        self._exact_run: Iterator[int] | None = None

    @property
    def is_done(self) -> bool:
        return self.state.replicate_index >= self.state.replicate_stop

    @property
    def replicate_work(self) -> int:
        return self.state.work - self.state.replicate_start_work

    def get_result(self, replicate_index: int) -> ReplicateResult:
        return ReplicateResult.view(self.results, replicate_index)

    def get_incumbent(self, replicate_index: int) -> Incumbent:
        objective = self.get_result(replicate_index).objective
        return Incumbent(objective, self.rules[replicate_index].copy())

    def set_incumbent(self, replicate_index: int, incumbent: Incumbent) -> None:
        self.get_result(replicate_index).objective = incumbent.objective
        self.rules[replicate_index] = incumbent.rule

    def get_conflict_points(self) -> IntArray:
        """Return the points of the last conflict found."""
        conflict = self.tree.conflict[: self.state.conflict_size]
        return as_structured_array(self.tree.cases)["point_index"][conflict]

    def assign_replicates(self, start: int, stop: int) -> None:
        """Abandon the current search. With `start == stop` the worker is idle."""
        state, self._exact_run = self.state, None
        state.replicate_index, state.replicate_stop = start, stop
        state.stage, state.replicate_start_work = START, state.work
        state.uses_fractional_packing = False

    def run(self, work_limit: int) -> int:
        """Run about `work_limit` units; return early on completion or at `replicate_work_limit`.

        Return the work done.
        """
        state, start_work = self.state, self.state.work
        while (remaining_work := start_work + work_limit - state.work) > 0:
            if self.is_done or self.replicate_work >= state.replicate_work_limit:
                break
            if state.stage >= OPEN_FRACTIONAL_NODE:
                self.run_fractional_kernel(remaining_work)
            elif self._exact_run is None:
                self.run_search_kernel(remaining_work)
            elif (work := next(self._exact_run, None)) is None:
                self._exact_run = None
            else:
                state.work += work
        return state.work - start_work

    @cached_property
    def fractional_workspace(self) -> tuple[Packing, PackingStack, Tableau]:
        (point_count, dimension), samples = self.problem.data.points.shape, self._workspace.samples
        return allocate_fractional_search(point_count, dimension, samples, self._conflict_log_size)

    def compile_fractional_kernel(self) -> None:
        """Call the kernel with no work, so that its compilation counts against no time limit."""
        with pause_clocks():
            self.run_fractional_kernel(0)

    def run_fractional_kernel(self, work_limit: int) -> None:
        arrays = (self.problem.data, self.tree, self._workspace, *self.fractional_workspace)
        advance_fractional_search(*arrays, self.results, self.rules, work_limit)

    @cached_property
    def supports_fractional_packing(self) -> bool:
        """Whether the table fits the tableau, which omits extreme rows and needs margins > 0."""
        data = self.problem.data
        return (
            data.origin_index < 0
            and len(data.points) <= MAX_FRACTIONAL_POINT_COUNT
            and data.points.shape[1] <= MAX_FRACTIONAL_DIMENSION
            and data.is_extreme_row.mean() <= _MAX_EXTREME_FRACTION
            and self._compute_near_tie_fraction() <= _MAX_NEAR_TIE_FRACTION
        )

    def _compute_near_tie_fraction(self) -> float:
        """Return the largest fraction of a column's values that float32 cannot tell apart."""
        values = np.sort(self.problem.data.raw_points[:_TIE_SAMPLE_SIZE], axis=0)
        gaps = np.diff(values, axis=0) / self.problem.scales
        is_near_tie = (gaps > 0) & (gaps < _FLOAT32_RESOLUTION)
        return float(is_near_tie.sum(axis=0).max(initial=0) / len(values))

    def run_search_kernel(self, work_limit: int) -> None:
        state, workspace = self.state, self._workspace
        arrays = (self.problem.data, self.tree, workspace, self._cone_stack, self.signed_weights)
        if advance_search(*arrays, self.results, self.rules, work_limit):
            self._exact_run = self._exact_simplex.solve_feasibility()
        if state.cell_count and state.lists_ties:
            self.cells.append(workspace.cells[: state.cell_count].copy())
        state.cell_count = 0

    def share_work(self, idle_worker: "Worker") -> None:
        """Give `idle_worker` every second open cone or branch, if there is one."""
        # At BACKTRACK a worker could share its last branch, and two workers would swap it forever.
        if self.is_done or self.state.stage in (START, BACKTRACK):
            return
        if self.state.cone_count > 1:
            self._share_cones(idle_worker)
        elif self.state.stage != NEXT_CONE:
            self._share_branches(idle_worker)
        idle_worker.state.is_solving, idle_worker.state.exact_outcome = False, PAUSED

    def _share_cones(self, idle_worker: "Worker") -> None:
        count, source, target = self.state.cone_count, self._cone_stack, idle_worker._cone_stack
        shared_count, kept_count = count // 2, count - count // 2
        as_structured_array(idle_worker.tree.state)[:] = self.tree.state
        idle_worker.state.stage, idle_worker.state.cone_count = NEXT_CONE, shared_count
        self.state.cone_count = kept_count
        cones = as_structured_array(source.cones), as_structured_array(target.cones)
        for own, other in (cones, (source.geometry, target.geometry)):
            other[:shared_count] = own[0 : count - 1 : 2]
            own[:kept_count] = np.delete(own[:count], np.s_[: count - 1 : 2], axis=0)
        top_cone = cones[1][shared_count - 1]
        list_stop = pad_to_lanes(top_cone["list_start"] + top_cone["list_length"])
        target.lists[:, :list_stop] = source.lists[:, :list_stop]

    def _share_branches(self, idle_worker: "Worker") -> None:
        is_open = as_structured_array(self.tree.trail)["has_open_branch"]
        open_branches = np.flatnonzero(is_open[: self.state.trail_length])
        if len(open_branches) == 0:
            return
        # No array of the tree has more rows in use than there are cases, plus the seed's.
        count = self.state.case_count + 1
        for source, target in zip(self.tree, idle_worker.tree, strict=True):
            np.asarray(target)[:count] = np.asarray(source)[:count]
        probabilities = self._workspace.error_probabilities
        idle_worker._workspace.error_probabilities[:, :count] = probabilities[:, :count]
        if self.state.saved_depth >= 0:
            stacks = self.fractional_workspace[1], idle_worker.fractional_workspace[1]
            copy_packing_stack(*stacks, self.state.saved_depth)
        idle_worker.state.stage, idle_worker.state.cone_count = BACKTRACK, 0
        is_open[open_branches[::2]] = False
        as_structured_array(idle_worker.tree.trail)["has_open_branch"][open_branches[1::2]] = False
