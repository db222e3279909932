"""The entry point of the exact search: presolve, search, select a rule, and recount its errors."""

from dataclasses import replace
from math import inf

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.parallel.context import ExecutionContext, SearchProgress
from separatrix.solvers.budget import MIN_BATCH_WORK, Budget, LimitExceededError, SolveLimits
from separatrix.solvers.exact.batch_search import SearchOutcome, collect_outcome, search_batch
from separatrix.solvers.exact.max_margin.selection import RuleSelector
from separatrix.solvers.exact.presolve.merging import (
    IntegerWeights,
    MergedProblem,
    merge_cases,
    quantize_weights,
)
from separatrix.solvers.exact.presolve.scaling import ScaledProblem, scale_problem
from separatrix.solvers.exact.problem import MinErrorsProblem, SolveResult, check_lower_bound
from separatrix.solvers.exact.worker import Worker
from separatrix.solvers.scoring import compute_linear_scores

# The search leaves this fraction of each replicate's work to the tie-break.
_TIE_BREAK_FRACTION = 1 / 16
# The search, its list of cells and the tie-break each accept a loss within one tolerance.
_TOLERANCE_MULTIPLE = 3


def solve_min_errors(
    problem: MinErrorsProblem,
    limits: SolveLimits,
    *,
    initial_solutions: FloatArray | None = None,
    objective_limit: float = inf,
    context: ExecutionContext | None = None,
) -> SolveResult:
    """Find each replicate's linear rule with the least weight of errors, and prove it.

    Parameters
    ----------
    problem : MinErrorsProblem
        The replicates should resemble the first, whose optimal rule limits their objectives.
    limits : SolveLimits
        They cover presolve and the tie-break as well as the search.
    initial_solutions : ndarray, optional
        One rule per replicate, in the format of `SolveResult.rules`, or NaN. No result is worse.
    objective_limit : float
        Rules with a greater objective are not searched for. With 0 the search tests separability.
    context : ExecutionContext, optional
        Threads, progress and cancellation.

    Raises
    ------
    AssertionError
        If a rule's objective is below the lower bound, which would be a bug in the search.
    """
    budget = Budget(limits, len(problem.weights), context or ExecutionContext())
    is_used = np.asarray(problem.weights.any(axis=0))
    problem = _select_cases(problem, is_used)
    weights = quantize_weights(problem.weights)
    if objective_limit == 0:
        # Rounding up keeps every positive weight positive, so a loss of zero needs no tolerance.
        weights.tolerances[:] = 0.0
    merged = merge_cases(problem, weights, allow_binning=objective_limit == inf)
    # Each replicate makes a few passes over the table, for its scales and its recount.
    budget.add_setup_work(len(problem.X) * (30 + 2 * problem.X.shape[1]) * len(problem.weights))
    unavoidable_loss = merged.shared_weights.sum(axis=1)

    try:
        scaled = scale_problem(
            merged.points, merged.origin_index, budget, allows_cones=objective_limit > 0
        )
    except LimitExceededError:
        rules = _select_without_search(problem, merged, budget, initial_solutions)
        zeros = np.zeros(len(rules), np.int64)
        return _build_result(problem, weights, rules, unavoidable_loss, zeros > 0, zeros)

    worker = _create_worker(problem, merged, scaled, initial_solutions)
    if objective_limit < inf:
        integer_limits = np.floor(
            objective_limit / weights.units * (1 + 1e-15) + weights.tolerances
        )
        worker.result_fields["objective_limit"] = integer_limits - unavoidable_loss
    outcome = _run_search(worker, budget, weights.units, unavoidable_loss)
    lower_bound = outcome.lower_bound + unavoidable_loss
    if objective_limit == 0 and lower_bound.all():
        conflict_cases = None
        if problem.finds_conflict:
            conflict_cases = is_used.nonzero()[0][_find_conflict_cases(problem, merged, worker)]
        return _build_infeasible_result(
            problem, lower_bound * weights.units, outcome, conflict_cases
        )
    rules, has_max_margin = _select_rules(
        problem, merged, worker, outcome, budget, initial_solutions
    )
    return _build_result(problem, weights, rules, lower_bound, has_max_margin, outcome.work)


def _select_cases(problem: MinErrorsProblem, is_used: BoolArray) -> MinErrorsProblem:
    if np.count_nonzero(is_used) in (0, len(is_used)):
        return problem
    is_required = problem.is_required
    return replace(
        problem,
        X=problem.X[is_used],
        signs=problem.signs[is_used],
        weights=problem.weights.compress(is_used, axis=1),
        is_required=None if is_required is None else is_required.compress(is_used, axis=1),
    )


def _create_worker(
    problem: MinErrorsProblem,
    merged: MergedProblem,
    scaled: ScaledProblem,
    initial_solutions: FloatArray | None,
) -> Worker:
    worker = Worker(
        scaled, merged.signed_weights, lists_ties=problem.maximize_margin == "all_optima"
    )
    worker.result_fields["tolerance"] = merged.tolerances
    if initial_solutions is None:
        targets = merged.signed_weights[0]
        if problem.is_required is not None or problem.has_unit_intercept:
            targets = np.where(np.isinf(targets), np.sign(targets), targets)
        worker.rules[0] = scaled.regress_on_points(targets)
    else:
        worker.rules[:] = scaled.scale_rules(initial_solutions, merged.points)
        worker.rules[~np.isfinite(worker.rules).all(axis=1)] = 0.0
    return worker


def _run_search(
    worker: Worker, budget: Budget, units: FloatArray, unavoidable_loss: FloatArray
) -> SearchOutcome:
    work_limit = budget.replicate_work - int(_TIE_BREAK_FRACTION * budget.replicate_work)

    def report_progress(index: int, objective: float, bound: float, work: int) -> float:
        unit, offset = float(units[index]), float(unavoidable_loss[index])
        time_fraction = budget.time_fraction
        fraction = min(max(work / work_limit, time_fraction), 1.0)
        progress = SearchProgress(
            unit * (objective + offset), unit * (bound + offset), fraction, index
        )
        budget.context.report_progress(progress)
        return time_fraction

    return collect_outcome(worker, search_batch(worker, budget, work_limit, report_progress))


def _create_selector(
    problem: MinErrorsProblem, merged: MergedProblem, budget: Budget, *, has_extreme_rows: bool
) -> RuleSelector:
    if problem.standardize_margin:
        scales = merged.compute_column_scales()
    else:
        scales = np.ones((len(problem.weights), problem.X.shape[1]))
    return RuleSelector(merged, scales, budget, has_extreme_rows=has_extreme_rows)


def _select_rules(
    problem: MinErrorsProblem,
    merged: MergedProblem,
    worker: Worker,
    outcome: SearchOutcome,
    budget: Budget,
    initial_solutions: FloatArray | None,
) -> tuple[FloatArray, BoolArray]:
    """Return the rules in the original units, and whether each has the maximum margin."""
    scaled, is_started = worker.problem, outcome.objective < inf
    if budget.limits.time_limit and not is_started.all():
        outcome.rules[~is_started] = 0.0
        outcome.rules[~is_started, 0] = _select_constant_rules(merged)[~is_started]
    meets_limit = outcome.objective <= worker.result_fields["objective_limit"]
    needs_selection = meets_limit | ~outcome.is_complete
    if initial_solutions is None and (
        problem.maximize_margin == "none" or not needs_selection.any()
    ):
        return scaled.unscale_rules(outcome.rules), np.zeros(len(is_started), np.bool_)

    has_extreme_rows = bool(scaled.data.is_extreme_row.any())
    selector = _create_selector(problem, merged, budget, has_extreme_rows=has_extreme_rows)
    min_work = max(
        _TIE_BREAK_FRACTION * budget.replicate_work, MIN_BATCH_WORK / len(is_started) / 2
    )
    work_limits = np.maximum(budget.replicate_work - outcome.work, int(min_work)) * needs_selection
    if problem.has_unit_intercept:
        selector.set_search_losses(outcome.objective)
    if len(outcome.cell_rules):
        cell_rules = scaled.unscale_rules(outcome.cell_rules)
        selector.add_candidates(outcome.cell_replicates, cell_rules, work_limits)
    is_pending = ~outcome.is_complete | (selector.losses > outcome.objective)
    if (indices := is_pending.nonzero()[0]).size:
        selector.add_candidates(indices, scaled.unscale_rules(outcome.rules[indices]), work_limits)
    if initial_solutions is not None:
        is_pending = ~outcome.is_complete & ~np.isnan(initial_solutions[:, -1])
        if (indices := is_pending.nonzero()[0]).size:
            selector.add_candidates(indices, initial_solutions[indices], work_limits)
    return selector.rules, selector.has_max_margin & outcome.is_complete


def _select_constant_rules(merged: MergedProblem) -> FloatArray:
    """Return the intercept, +1 or -1, of each replicate's better constant rule."""
    weights = merged.signed_weights
    return np.where(weights.clip(min=0).sum(axis=1) >= -weights.clip(max=0).sum(axis=1), 1.0, -1.0)


def _select_without_search(
    problem: MinErrorsProblem,
    merged: MergedProblem,
    budget: Budget,
    initial_solutions: FloatArray | None,
) -> FloatArray:
    """Return the better of the constant rule and the initial solution."""
    rules = np.zeros((len(problem.weights), problem.X.shape[1] + 1))
    rules[:, -1] = _select_constant_rules(merged)
    if initial_solutions is None:
        return rules
    selector = _create_selector(problem, merged, budget, has_extreme_rows=False)
    for candidates in (rules, initial_solutions):
        indices = np.flatnonzero(~np.isnan(candidates[:, -1]))
        selector.add_candidates(indices, candidates[indices], np.ones(len(rules), np.int64))
    return selector.rules


def _build_result(
    problem: MinErrorsProblem,
    weights: IntegerWeights,
    rules: FloatArray,
    integer_bound: FloatArray,
    has_max_margin: BoolArray,
    work: IntArray,
) -> SolveResult:
    """Recount the errors of `rules` on the original cases, and compare them with the bound."""
    if problem.has_unit_intercept:
        rules = rules / rules[:, -1:]
    margins = np.empty(problem.weights.shape)
    compute_linear_scores(problem.X, rules[:, :-1].copy(), rules[:, -1].copy(), margins)
    margins *= problem.signs
    is_error = ~(margins >= 0 if problem.has_unit_intercept else margins > 0)
    gap = np.vecdot(weights.values, is_error) - integer_bound
    tolerance = _TOLERANCE_MULTIPLE * weights.tolerances
    # IP-OLDF credits the cases within `BOUNDARY_TOLERANCE`, which may be errors as decimals.
    # Its objective can therefore be below a valid bound, and is then not proven.
    credited_weight = np.vecdot(weights.values, margins == 0) if problem.has_unit_intercept else 0
    check_lower_bound(gap + credited_weight, tolerance)
    objective, is_proven = np.vecdot(problem.weights, is_error), np.abs(gap) <= tolerance
    bound = np.maximum(integer_bound - weights.tolerances, 0.0) * weights.units
    lower_bound = np.where(is_proven, objective, np.minimum(bound, objective))
    return SolveResult(rules, objective, lower_bound, is_proven, has_max_margin & is_proven, work)


def _build_infeasible_result(
    problem: MinErrorsProblem,
    lower_bound: FloatArray,
    outcome: SearchOutcome,
    conflict_cases: IntArray | None,
) -> SolveResult:
    """Skip the selection and the recount, which take a third of a small separability test."""
    rules = np.full((len(lower_bound), problem.X.shape[1] + 1), np.nan)
    is_proven = np.zeros(len(rules), np.bool_)
    objective = lower_bound + inf
    return SolveResult(
        rules, objective, lower_bound, is_proven, is_proven, outcome.work, conflict_cases
    )


def _find_conflict_cases(
    problem: MinErrorsProblem, merged: MergedProblem, worker: Worker
) -> IntArray:
    """Return two equal cases of opposite classes, or the cases of the search's last conflict."""
    if merged.shared_weights.any():
        cases = np.flatnonzero(merged.point_indices == merged.shared_weights[0].argmax())
        signs = problem.signs[cases]
        return np.sort(cases[[signs.argmin(), signs.argmax()]])
    return np.sort(merged.find_first_cases()[worker.get_conflict_points()])
