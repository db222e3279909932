"""What the exact search guarantees when a limit or an interrupt stops it."""

import time
from concurrent.futures import CancelledError

import numpy as np
import pytest

from separatrix import InputError
from separatrix.methods.exact import fit_ip, fit_iplp, fit_rip
from separatrix.methods.hard_margin import fit_hard_margin
from separatrix.methods.registry import METHODS, PAPER_METHODS
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.solvers.budget import SolveLimits
from separatrix.solvers.exact.problem import MinErrorsProblem
from separatrix.solvers.exact.solve import solve_min_errors
from tests.exact.helpers import fit_one
from tests.support import load_arrays

X, SIGNS = load_arrays("pima_full")


def make_table_with_many_levels(row_count, level_count):
    rng = np.random.default_rng(0)
    measurements, levels = rng.normal(size=(row_count, 3)), np.arange(row_count) % level_count
    signs = np.where(measurements[:, 0] + rng.normal(size=row_count) > 0, 1.0, -1.0)
    return np.column_stack((measurements, levels[:, None] == np.arange(1, level_count))), signs


def test_lower_bound_is_valid_and_rises_with_max_work():
    X, signs = load_arrays("pima")
    batches = [fit_one(X, signs, max_work=work) for work in (1, 2e6, 2e7)]
    bounds = [batch.lower_bound[0] for batch in batches]
    assert bounds[0] < bounds[1] < bounds[2] < 34
    assert not any(batch.proven[0] or batch.tie_broken[0] for batch in batches)
    assert all(batch.objective[0] == batch.find_errors(X, signs).sum() >= 34 for batch in batches)


def test_proof_that_nearly_finishes_leaves_a_useful_bound():
    batch = fit_one(*load_arrays("pima"), max_work=1.2e8)
    assert not batch.proven[0]
    assert batch.lower_bound[0] >= 21


@pytest.mark.parametrize("max_work", [1, 5e7])
def test_stopped_rip_is_no_worse_than_other_linear_methods(max_work):
    X, signs = load_arrays("pima")
    weights = np.random.default_rng(0).integers(1, 4, (2, 200)).astype(float)
    batch = fit_rip(X, signs, weights, max_work=max_work)
    assert not batch.proven.any()
    assert batch.compute_scores(X).all()
    for key in set(PAPER_METHODS) - {"rip", "hsvm"}:
        method = METHODS[key].configure(max_work=max_work / 16) if key == "iplp" else METHODS[key]
        other = method.fit_batch(X, (signs > 0).astype(int), weights)
        assert (batch.objective <= (other.find_errors(X, signs) * weights).sum(axis=1)).all(), key


def test_stopped_iplp_is_no_worse_than_lp():
    lp_batch = METHODS["lp"].fit_batch(X, (SIGNS > 0).astype(int), np.ones((1, len(X))))
    batch = fit_one(X, SIGNS, fit_function=fit_iplp, max_work=1)
    assert batch.objective[0] <= lp_batch.find_errors(X, SIGNS).sum()


def test_result_is_no_worse_than_its_initial_solution():
    good_batch = fit_one(X, SIGNS, max_work=1e8)
    rules = np.column_stack((good_batch.coef, good_batch.intercept))
    problem = MinErrorsProblem(X, SIGNS, np.ones((1, len(X))))
    result = solve_min_errors(problem, SolveLimits(1), initial_solutions=rules)
    assert result.objective[0] <= good_batch.objective[0]
    assert solve_min_errors(problem, SolveLimits(1)).objective[0] > good_batch.objective[0]


def test_stopped_replicates_do_not_learn_from_held_out_cases():
    rng = np.random.default_rng(0)
    noise, signs = rng.normal(size=(120, 25)), np.resize([1.0, -1.0], 120)
    weights = np.vstack((np.ones(120), rng.poisson(1, (40, 120))))
    batch = fit_rip(noise, signs, weights, max_work=3e5)
    error_rates = batch.find_errors(noise, signs)
    assert error_rates[0].mean() < 0.35
    assert error_rates[weights == 0].mean() > 0.43


def test_work_of_stopped_replicates_is_close_to_max_work():
    weights = np.random.default_rng(0).poisson(1, (10, len(X))).astype(float)
    result = solve_min_errors(MinErrorsProblem(X, SIGNS, weights), SolveLimits(4e6))
    assert ((result.work > 3e6) & (result.work < 5e6)).all()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_stopped_search_is_deterministic(n_jobs):
    context = ExecutionContext(n_jobs=n_jobs)
    first, second = (fit_one(X, SIGNS, max_work=1e8, context=context) for _ in range(2))
    np.testing.assert_array_equal(first.coef, second.coef)
    assert first.lower_bound[0] == second.lower_bound[0] > 0


def test_short_search_finds_a_near_optimal_rule():
    assert fit_one(X, SIGNS, max_work=1.5e9).objective[0] <= 148


def test_time_limit_stops_the_search():
    reports = []
    context = ExecutionContext(progress_callback=reports.append)
    batch = fit_one(X, SIGNS, time_limit=0.3, context=context)
    assert not batch.proven[0]
    assert reports[-1].budget_fraction >= 1
    assert 0 <= batch.lower_bound[0] < batch.objective[0]


@pytest.mark.parametrize("fit_function", [fit_rip, fit_iplp, fit_ip])
def test_steps_that_exceed_max_work_are_skipped_on_a_wide_design(monkeypatch, fit_function):
    monkeypatch.delattr(np.linalg, "eigh")
    wide, signs = make_table_with_many_levels(3000, 1000)
    batch = fit_one(wide, signs, fit_function=fit_function, max_work=1e8)
    assert not batch.proven[0]
    assert batch.lower_bound[0] == 0
    assert batch.objective[0] == batch.find_errors(wide, signs).sum() <= (signs < 0).sum()


def test_search_on_a_wide_design_reports_progress_and_stops_at_max_work():
    wide, signs = make_table_with_many_levels(1000, 300)
    reports = []
    context = ExecutionContext(progress_callback=reports.append)
    problem = MinErrorsProblem(wide, signs, np.ones((1, len(wide))))
    result = solve_min_errors(problem, SolveLimits(3e8), context=context)
    assert result.work[0] < 3.3e8
    assert np.diff([0] + [report.budget_fraction for report in reports]).max() < 0.5
    assert result.objective[0] < 0.2 * len(wide)


def test_hard_margin_on_a_wide_design_can_be_cancelled():
    wide = np.random.default_rng(0).normal(size=(400, 500))
    context = ExecutionContext(cancellation=CancellationToken(is_cancelled=True))
    with pytest.raises(CancelledError):
        fit_one(wide, np.resize([1, -1], 400), fit_function=fit_hard_margin, context=context)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_interrupt_leaves_no_thread_running(n_jobs):
    def raise_interrupt(progress):
        if progress.lower_bound > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_one(
            X, SIGNS, context=ExecutionContext(n_jobs=n_jobs, progress_callback=raise_interrupt)
        )
    start_time = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - start_time < 0.2


@pytest.mark.parametrize("limit", [{"max_work": 0}, {"max_work": np.nan}, {"time_limit": -1}])
def test_invalid_limits_are_rejected(limit):
    with pytest.raises(InputError, match=f"{next(iter(limit))} must be"):
        fit_one(X, SIGNS, **limit)


def test_table_whose_weights_all_cancel_is_solved_at_the_smallest_limit():
    batch = fit_one([[0], [0], [1], [1]], [1, -1, 1, -1], max_work=1)
    assert (batch.objective[0], batch.proven[0]) == (2, True)
