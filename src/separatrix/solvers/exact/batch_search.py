"""Runs the search on each replicate of a batch, in stages that an easy replicate never reaches.

One worker searches alone, continues after a run of annealing, and is then joined by the scheduler.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.budget import Budget
from separatrix.solvers.exact.heuristics.restarts import LocalSearchPool, is_small_table
from separatrix.solvers.exact.scheduler import (
    AuxiliaryWorkers,
    PortfolioScheduler,
    ProgressReporter,
)
from separatrix.solvers.exact.worker import Worker

# The work after which annealing starts early on a small table. A later replicate needs it less,
# because the earlier ones' rules limit its objective.
_FIRST_ANNEALING_START, _LATER_ANNEALING_START = 150_000, 600_000
# A study's default `max_work`. Fits with no more than this are mostly too short for an early start
# to amortize the compilation of the annealing.
_MAX_STUDY_WORK = 2_000_000_000
# The work after which a replicate goes to the scheduler, which has the fractional packing. After an
# easy first replicate it is higher, so that an occasional hard one does not cause a compilation.
_SCHEDULER_START, _EASY_BATCH_SCHEDULER_START = 3_000_000, 40_000_000
# It goes there at once if its errors times its variables exceed this measured crossover.
_MAX_SERIAL_DIFFICULTY = 90
# The serial search uses at most this fraction of the budget, so that the heuristics also run.
_MAX_SERIAL_FRACTION = 0.25
# One simplex run, which proves a wide table separable, takes about this times dimension ** 3.
_SIMPLEX_RUN_WORK = 4
# The work between two progress reports.
_SLICE_WORK = 50_000_000


@dataclass(frozen=True)
class SearchOutcome:
    """Per replicate, in integer weights and without the unavoidable loss.

    `cell_rules` has a rule inside each optimal cell, and `cell_replicates` its replicate.
    `is_complete` says that the search ran to its end and has a rule for each such cell.
    """

    rules: FloatArray
    objective: FloatArray
    lower_bound: FloatArray
    is_complete: BoolArray
    work: IntArray
    cell_rules: FloatArray
    cell_replicates: IntArray


def search_batch(
    worker: Worker, budget: Budget, work_limit: int, report_progress: ProgressReporter
) -> FloatArray:
    """Search each replicate for about `work_limit` units; return the bounds of the stopped ones."""
    state, replicate_count = worker.state, len(worker.rules)
    bounds = np.zeros(replicate_count)
    auxiliary_workers: AuxiliaryWorkers | None = None
    heuristics: LocalSearchPool | None = None
    while (index := state.replicate_index) < replicate_count:
        if heuristics and heuristics.replicate_index != index:
            heuristics = None
        # The kernel continues with the next replicate only if the same limit applies to it.
        state.replicate_stop = replicate_count if index and not heuristics else index + 1
        limit = _select_stage_limit(worker, work_limit, has_annealed=heuristics is not None)
        state.replicate_work_limit = limit
        if worker.replicate_work < limit:
            worker.run(_SLICE_WORK)
            if (index := state.replicate_index) < replicate_count:
                objective = worker.get_result(index).objective
                report_progress(index, objective, 0.0, worker.replicate_work)
        elif heuristics is None:
            heuristics = LocalSearchPool(worker, budget.context.get_thread_count())
            heuristics.improve_worker(work_limit - worker.replicate_work)
        else:
            auxiliary_workers = auxiliary_workers or AuxiliaryWorkers(
                worker, budget.context.get_thread_count()
            )
            scheduler = PortfolioScheduler(worker, auxiliary_workers, heuristics, work_limit)
            bounds[index] = scheduler.run(report_progress)
            worker.assign_replicates(index + 1, replicate_count)
        if budget.time_fraction >= 1:
            break
    return bounds


def _select_stage_limit(worker: Worker, work_limit: int, *, has_annealed: bool) -> int:
    """Return the replicate's work at which its current stage ends."""
    state, dimension = worker.state, worker.rules.shape[1]
    result = worker.get_result(state.replicate_index)
    if not state.lists_ties and result.objective_limit < 1:
        # Feasibility is one simplex run, which the later stages cannot speed up.
        return work_limit
    is_easy_batch = (
        state.replicate_index and worker.get_result(0).work < _EASY_BATCH_SCHEDULER_START
    )
    limit = _EASY_BATCH_SCHEDULER_START if is_easy_batch else _SCHEDULER_START
    # Cones find good rules by themselves, and never use the fractional packing.
    if not state.cone_count:
        max_difficulty = _MAX_SERIAL_DIFFICULTY * state.mean_weight
        if not has_annealed:
            limit = _select_annealing_start(worker, work_limit)
        elif min(result.objective, result.objective_limit) * (dimension - 1) > max_difficulty:
            return 0
    simplex_work = min(_SIMPLEX_RUN_WORK * dimension**3, _EASY_BATCH_SCHEDULER_START)
    return min(max(limit, simplex_work), int(_MAX_SERIAL_FRACTION * work_limit) + 1)


def _select_annealing_start(worker: Worker, work_limit: int) -> int:
    if not is_small_table(worker.problem):
        return _SCHEDULER_START
    if worker.state.replicate_index == 0:
        return _FIRST_ANNEALING_START if work_limit > _MAX_STUDY_WORK else _SCHEDULER_START
    has_first_annealed = worker.get_result(0).work > _SCHEDULER_START
    return _LATER_ANNEALING_START if has_first_annealed else _SCHEDULER_START


def collect_outcome(worker: Worker, stopped_bounds: FloatArray) -> SearchOutcome:
    fields = worker.result_fields
    objective, unattained_objective = fields["objective"], fields["unattained_objective"]
    finished_bounds = np.minimum(objective, np.maximum(fields["objective_limit"] + 1, 0))
    bounds = np.where(fields["is_finished"], finished_bounds, stopped_bounds)
    max_optimum = objective + fields["tolerance"]
    cell_rules, cell_replicates = worker.rules[:0], np.empty(0, np.int64)
    if worker.cells:
        cells = np.concatenate(worker.cells)
        cell_replicates = cells[:, 0].astype(np.int64)
        is_optimal = cells[:, 1] <= max_optimum[cell_replicates]
        cell_rules, cell_replicates = cells[is_optimal, 2:], cell_replicates[is_optimal]
    return SearchOutcome(
        worker.rules,
        objective,
        np.minimum(bounds, unattained_objective),
        fields["is_finished"] & (unattained_objective > max_optimum),
        fields["work"].copy(),
        cell_rules,
        cell_replicates,
    )
