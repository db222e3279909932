"""Shinmura's three integer programs, all solved by the exact search.

Each fit function takes `max_work` per replicate and `time_limit` for the whole batch. The limits
cover every step, including the other methods that supply initial solutions.
"""

from dataclasses import replace
from functools import cache
from math import inf
from typing import Literal

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.batch import ExactBatch, FitStatus, LinearBatch, compute_class_status
from separatrix.methods.exact_initial_solutions import (
    fit_baselines,
    select_baselines,
    select_best_rules,
    stack_rules,
)
from separatrix.methods.parameters import DEFAULT_FIT_WORK
from separatrix.methods.registry import METHODS
from separatrix.methods.work import estimate_work
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import (
    MAX_UNINTERRUPTED_WORK,
    MIN_BATCH_WORK,
    SECONDS_PER_WORK_UNIT,
    Budget,
    SolveLimits,
)
from separatrix.solvers.exact.problem import MinErrorsProblem, SolveResult
from separatrix.solvers.exact.solve import solve_min_errors

# `rip` reserves at most this fraction of its limits for the baseline methods.
_MAX_BASELINE_FRACTION = 1 / 4
# It reserves this fraction for `iplp` and for improving a baseline's rule that beats its own.
_FOLLOW_UP_FRACTION = 1 / 16
# The estimates of the baselines' work are accurate to about this factor.
_TIME_SAFETY_FACTOR = 2
# The LP rule defines the problem of `iplp`, so it may exceed `max_work` up to about 2 s.
_MIN_LP_WORK_LIMIT = 2_000_000_000
# A margin of 1 from the LP solver is accurate to this.
_LP_MARGIN_TOLERANCE = 1e-7
# A step that starts after the deadline gets this time limit, and returns its initial solution.
_MIN_SECONDS = 1e-6


def fit_rip(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    max_work: float = DEFAULT_FIT_WORK,
    time_limit: float | None = None,
    break_ties: bool = True,
    context: ExecutionContext | None = None,
) -> ExactBatch:
    """Minimize the weight of the errors (equation 6), and then maximize the margin.

    A replicate that stops early is no worse than the other linear methods that fit in the limits.
    """
    budget = _create_budget(max_work, time_limit, weights, context)
    problem = MinErrorsProblem(X, signs, weights, maximize_margin=_select_margin_mode(break_ties))
    work_limit = max(_MAX_BASELINE_FRACTION * max_work, MIN_BATCH_WORK / len(weights))
    baseline_keys, baseline_work = select_baselines(X, work_limit)
    baseline_seconds = _TIME_SAFETY_FACTOR * SECONDS_PER_WORK_UNIT * baseline_work * len(weights)
    limits = SolveLimits(
        _subtract_reserve(max_work, baseline_work),
        time_limit and _subtract_reserve(time_limit, baseline_seconds),
    )
    result = solve_min_errors(problem, limits, context=budget.context)
    if not result.is_proven.all():
        result = _improve_by_baselines(problem, result, baseline_keys, budget)
    return _build_batch(problem, result)


def fit_iplp(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    max_work: float = DEFAULT_FIT_WORK,
    time_limit: float | None = None,
    break_ties: bool = True,
    context: ExecutionContext | None = None,
) -> ExactBatch:
    """As `fit_rip`, but the cases to which the LP rule gives a full margin must stay correct.

    If the LP does not fit in the limits, no case is required and nothing is reported as proven.
    """
    budget = _create_budget(max_work, time_limit, weights, context)
    problem = MinErrorsProblem(X, signs, weights, maximize_margin=_select_margin_mode(break_ties))
    lp_work = estimate_work(METHODS["lp"], *X.shape)
    lp_batch = _fit_lp(problem, lp_work, budget)
    search_work = max_work if lp_batch is None else max(max_work - lp_work, 1)
    limits = _get_remaining_limits(budget, search_work)
    if lp_batch is not None:
        return _build_batch(problem, _solve_iplp(problem, lp_batch, limits, budget.context))
    result = solve_min_errors(problem, limits, context=budget.context)
    is_proven = result.objective == 0
    has_max_margin = result.has_max_margin & is_proven
    return _build_batch(
        problem, replace(result, is_proven=is_proven, has_max_margin=has_max_margin)
    )


def fit_ip(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    max_work: float = DEFAULT_FIT_WORK,
    time_limit: float | None = None,
    break_ties: bool = True,
    context: ExecutionContext | None = None,
) -> ExactBatch:
    """Solve equation 5: the intercept is 1, and a case on the hyperplane counts as correct."""
    budget = _create_budget(max_work, time_limit, weights, context)
    problem = MinErrorsProblem(
        X, signs, weights, has_unit_intercept=True, maximize_margin=_select_margin_mode(break_ties)
    )
    return _build_batch(problem, solve_min_errors(problem, budget.limits, context=budget.context))


def _select_margin_mode(break_ties: bool) -> Literal["all_optima", "one_optimum"]:
    return "all_optima" if break_ties else "one_optimum"


def _create_budget(
    max_work: float, time_limit: float | None, weights: FloatArray, context: ExecutionContext | None
) -> Budget:
    limits = SolveLimits(max_work, time_limit)
    if time_limit is not None:
        _compile_kernels()
    return Budget(limits, len(weights), context or ExecutionContext())


@cache
def _compile_kernels() -> None:
    """Call every kernel on a tiny table, so that no compilation counts against `time_limit`."""
    X, signs = np.arange(12.0).reshape(-1, 1), np.resize([1.0, -1.0, -1.0], 12)
    fit_rip(X, signs, np.ones((1, 12)), max_work=1)


def _subtract_reserve(limit: float, baseline_cost: float) -> float:
    return limit * (1 - _FOLLOW_UP_FRACTION - min(baseline_cost / limit, _MAX_BASELINE_FRACTION))


def _get_remaining_limits(budget: Budget, max_work: float, time_fraction: float = 1) -> SolveLimits:
    seconds = max(budget.remaining_seconds * time_fraction, _MIN_SECONDS)
    return SolveLimits(max_work, seconds if seconds < inf else None)


def _fit_lp(problem: MinErrorsProblem, lp_work: int, budget: Budget) -> LinearBatch | None:
    from separatrix.methods.hinge import fit_lp

    X, signs, weights = problem.X, problem.signs, problem.weights
    if lp_work * len(weights) <= MAX_UNINTERRUPTED_WORK:
        return fit_lp(X, signs, weights)
    if lp_work > max(budget.limits.max_work, _MIN_LP_WORK_LIMIT):
        return None
    return fit_baselines(["lp"], X, signs, weights, budget).get("lp")


def _solve_iplp(
    problem: MinErrorsProblem, lp_batch: LinearBatch, limits: SolveLimits, context: ExecutionContext
) -> SolveResult:
    has_full_margin = lp_batch.compute_scores(problem.X) * problem.signs >= 1 - _LP_MARGIN_TOLERANCE
    problem = replace(problem, is_required=has_full_margin & (problem.weights > 0))
    return solve_min_errors(
        problem, limits, initial_solutions=stack_rules(lp_batch), context=context
    )


def _improve_by_baselines(
    problem: MinErrorsProblem, result: SolveResult, baseline_keys: tuple[str, ...], budget: Budget
) -> SolveResult:
    """Search again, from a baseline's rule, on each stopped replicate where one is better.

    The baselines are fitted after the first search, so that they cost a proven replicate nothing.
    """
    X, signs, stopped = problem.X, problem.signs, np.flatnonzero(~result.is_proven)
    problem = replace(problem, weights=problem.weights[stopped], maximize_margin="one_optimum")
    # The progress reports are complete, and these steps would restart them.
    context = replace(budget.context, progress_callback=None)
    work = _FOLLOW_UP_FRACTION * budget.limits.max_work
    batches = fit_baselines(baseline_keys, X, signs, problem.weights, budget)
    if "lp" in batches and budget.remaining_seconds > 0:
        iplp_work = max(work, MIN_BATCH_WORK / budget.replicate_count / 4)
        limits = _get_remaining_limits(budget, iplp_work, time_fraction=0.5)
        batches["iplp"] = _build_batch(
            problem, _solve_iplp(problem, batches["lp"], limits, context)
        )
    rules, losses = select_best_rules(list(batches.values()), X, signs, problem.weights)
    is_better = losses < result.objective[stopped]
    if not is_better.any():
        return result
    second_result = solve_min_errors(
        replace(problem, weights=problem.weights[is_better]),
        _get_remaining_limits(budget, work),
        initial_solutions=rules[is_better],
        context=context,
    )
    return result.replace_rules(stopped[is_better], second_result)


def _build_batch(problem: MinErrorsProblem, result: SolveResult) -> ExactBatch:
    status = compute_class_status(problem.signs, problem.weights)
    is_fitted = status == FitStatus.FITTED.value
    rules = np.where(is_fitted[:, None], result.rules, np.nan)
    return ExactBatch(
        status=status,
        coef=rules[:, :-1].copy(),
        intercept=rules[:, -1].copy(),
        objective=np.where(is_fitted, result.objective, np.nan),
        lower_bound=np.where(is_fitted, result.lower_bound, np.nan),
        proven=result.is_proven & is_fitted,
        tie_broken=result.has_max_margin & is_fitted & (problem.maximize_margin == "all_optima"),
        work=result.work,
    )
