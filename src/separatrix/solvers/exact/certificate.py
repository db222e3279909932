"""Repeats a finished search, and records its tree as the steps of a certificate.

docs/proof-files.md defines the steps. The search uses the fractional packing throughout, and
omits cones and fixing by slack, which the format cannot express.
"""

from typing import Any

import numpy as np

from separatrix.arrays import IntArray
from separatrix.solvers.budget import Budget, LimitExceededError, SolveLimits
from separatrix.solvers.exact.kernels.fractional_state import PackingState
from separatrix.solvers.exact.kernels.state import (
    BACKTRACK,
    FIXED_CORRECT,
    FIXED_ERROR,
    FREE,
    GENERATE_CONFLICTS,
    OPEN_NODE,
)
from separatrix.solvers.exact.presolve.merging import MergedProblem
from separatrix.solvers.exact.problem import MinErrorsProblem
from separatrix.solvers.exact.solve import solve_min_errors
from separatrix.solvers.exact.worker import Worker
from separatrix.solvers.records import as_structured_array

Step = list[Any]

# The work between two checks of the limits and of cancellation.
_SLICE_WORK = 10_000_000
# The work of the Python code around one node, and around one call of `solve_min_errors`.
_NODE_WORK, _SOLVE_WORK = 30_000, 500_000


class CertificateRecorder:
    """Proves that every rule's loss exceeds the `objective_limit` of `worker`.

    A case is named by its point's first row, counted from 1. Raises `LimitExceededError` at a
    limit of `budget`, or when the worker's conflict log is full.
    """

    def __init__(self, worker: Worker, merged: MergedProblem, budget: Budget) -> None:
        self._worker, self._budget = worker, budget
        self._packing = worker.fractional_workspace[0]
        self._node = PackingState.view(self._packing.state)
        self._statuses = as_structured_array(worker.tree.cases)["status"]
        self._trail_cases = as_structured_array(worker.tree.trail)["case_index"]
        # The tree's cases are the points with a nonzero signed weight, in order.
        points = np.flatnonzero(merged.signed_weights[0])
        self._row_numbers = merged.find_first_cases()[points] + 1
        self._X, self._signed_weights = merged.points[points], merged.signed_weights[0, points]
        self._steps: list[Step] = []
        self._conflicts: list[list[int]] = []
        # The index in `_conflicts` of each logged conflict that a step uses.
        self._conflict_indices: dict[int, int] = {}

    def record_certificate(self) -> dict[str, Any]:
        worker, state = self._worker, self._worker.state
        state.uses_fractional_packing = self._node.records_proof = True
        worker.compile_fractional_kernel()
        while state.stage <= OPEN_NODE:
            worker.run_search_kernel(_SLICE_WORK)
        # The trail indices of the open branches, and of the first entry of the current node.
        open_branches, node_start = [], 0
        while True:
            self._run_node()
            for index in range(node_start, state.trail_length):
                case = self._trail_cases[index]
                row_number = int(self._row_numbers[case])
                if self._statuses[case] == FIXED_ERROR:
                    self._steps.append(["branch", row_number])
                    open_branches.append(index)
                else:
                    (conflict,) = self._register_conflicts([int(self._packing.implying_ids[case])])
                    self._steps.append(["error", row_number, conflict])
            node_start = state.trail_length
            if state.stage == OPEN_NODE:
                continue
            self._record_leaf()
            if not open_branches:
                break
            node_start = open_branches.pop() + 1
        self._read_conflict_log()
        share_scale = int(self._node.share_scale)
        return {"share_scale": share_scale, "conflicts": self._conflicts, "steps": self._steps}

    def _add_work(self, work: int) -> None:
        state, budget = self._worker.state, self._budget
        state.work += work
        budget.context.check_cancelled()
        is_log_full = self._node.logged_count > len(self._packing.conflict_log)
        if is_log_full or state.work > budget.replicate_work or budget.time_fraction > 1:
            raise LimitExceededError

    def _run_node(self) -> None:
        while True:
            self._worker.run_fractional_kernel(_SLICE_WORK)
            self._add_work(_NODE_WORK)
            if self._worker.state.stage != GENERATE_CONFLICTS:
                return

    def _register_conflicts(self, conflict_ids: list[int]) -> list[int]:
        """Return the conflicts' indices in the certificate, reserving an entry for each new one."""
        for conflict_id in conflict_ids:
            if conflict_id not in self._conflict_indices:
                self._conflict_indices[conflict_id] = len(self._conflicts)
                self._conflicts.append([])
        return [self._conflict_indices[conflict_id] for conflict_id in conflict_ids]

    def _read_conflict_log(self) -> None:
        rows = self._packing.conflict_log[list(self._conflict_indices)]
        signed_rows = np.sign(rows[:, 1:]) * self._row_numbers[np.abs(rows[:, 1:]) - 1]
        entries = zip(rows[:, 0].tolist(), signed_rows.tolist(), strict=True)
        for index, (size, row) in zip(self._conflict_indices.values(), entries, strict=True):
            self._conflicts[index] = row[:size]

    def _record_leaf(self) -> None:
        state, node, packing = self._worker.state, self._node, self._packing
        if state.stage != BACKTRACK:
            self._record_subtree(self._statuses[: state.case_count].copy())
            state.stage = BACKTRACK
        elif node.infeasible_id >= 0:
            self._steps.append(["infeasible", *self._register_conflicts([node.infeasible_id])])
        else:
            # The largest shares suffice, and each conflict left out is one fewer to verify.
            order = np.argsort(-packing.integer_shares[: node.conflict_count], kind="stable")
            gap = (state.cutoff - state.fixed_loss) * node.share_scale
            count = packing.integer_shares[order].cumsum().searchsorted(gap, side="right") + 1
            used = order[: count if gap >= 0 else 0]
            conflicts = self._register_conflicts(packing.conflict_ids[used].tolist())
            self._steps.append(["bound", conflicts, packing.integer_shares[used].tolist()])

    def _record_subtree(self, root_statuses: IntArray) -> None:
        """Finish a node in which the tableau finds no conflict, by packing disjoint conflicts."""
        weights, scale = np.abs(self._signed_weights), int(self._node.share_scale)
        pending = [root_statuses]
        while pending:
            statuses = pending.pop()
            gap = self._worker.state.cutoff - weights[statuses >= FIXED_ERROR].sum()
            is_included, conflicts, shares = np.ones(len(weights), np.bool_), [], []
            branching_case, free_cases = -1, np.zeros(1, np.int64)
            while gap >= 0 and (cases := self._find_conflict(statuses, is_included)) is not None:
                conflicts.append(len(self._conflicts) - 1)
                free_cases = cases[statuses[cases] == FREE]
                if len(free_cases) == 0:
                    break
                branching_case = free_cases[0] if branching_case < 0 else branching_case
                share = weights[free_cases].min()
                shares.append(int(share) * scale)
                gap, is_included[free_cases] = gap - share, False
            if len(free_cases) == 0:
                self._steps.append(["infeasible", conflicts[-1]])
            elif gap < 0:
                self._steps.append(["bound", conflicts, shares])
            else:
                assert branching_case >= 0, "A rule beats the objective that is to be certified."
                del self._conflicts[conflicts[0] :]
                self._steps.append(["branch", int(self._row_numbers[branching_case])])
                for status in (FIXED_CORRECT, FIXED_ERROR):
                    pending.append(statuses.copy())
                    pending[-1][branching_case] = status

    def _find_conflict(self, statuses: IntArray, is_included: np.ndarray) -> IntArray | None:
        """Append a conflict among the included cases to the certificate, and return its cases."""
        directions = np.where(statuses >= FIXED_ERROR, -1, 1)
        signs = np.sign(self._signed_weights) * directions
        problem = MinErrorsProblem(
            self._X, signs, is_included[None] * 1.0, maximize_margin="none", finds_conflict=True
        )
        result = solve_min_errors(problem, SolveLimits(), objective_limit=0)
        self._add_work(_SOLVE_WORK + int(result.work[0]))
        if (cases := result.conflict_cases) is not None:
            self._conflicts.append((self._row_numbers[cases] * directions[cases]).tolist())
        return cases
