"""The score-card search against brute force and HiGHS, and under its limits."""

import time
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest

from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import Budget, SolveLimits
from separatrix.solvers.score_card import search, solve
from separatrix.solvers.score_card.kernels.state import unpack_card
from separatrix.solvers.score_card.problem import CardProblem
from separatrix.solvers.score_card.scanners import create_scanner
from separatrix.solvers.score_card.task import ScanTask
from tests.score_card import oracle

KINDS = ("conditions", "integers", "reals")


def build_problem(values, y, **fields):
    defaults = {
        "weights": np.ones((1, len(y))),
        "costs": np.ones((1, 2)),
        "allowances": np.full((1, 2), np.inf),
        "max_items": 5,
        "max_points": 5,
        "item_signs": np.zeros(len(values), np.int64),
        "item_variables": np.arange(len(values)),
        "forced_variables": (),
        "max_items_per_variable": 5,
    }
    return CardProblem(values=values, y=y, **defaults | fields)


def generate_table(rng, kind, item_count, case_count):
    latent = rng.normal(size=(item_count, case_count)) + rng.normal(size=case_count) / 2
    values = {
        "conditions": latent > rng.normal(size=(item_count, 1)),
        "integers": np.round(latent + 3),
        "reals": np.round(latent, 1),
    }[kind]
    scores = rng.normal(size=item_count) @ values + rng.normal(size=case_count) / 2
    ranks = scores.argsort().argsort()
    return values, (ranks >= rng.uniform(0.3, 0.8) * case_count).astype(np.int64)


def generate_problem(seed, kind):
    """A small problem with random weights, criterion and constraints."""
    rng = np.random.default_rng(seed)
    item_count, max_items, max_points = [(6, 3, 2), (4, 2, 4), (5, 5, 2), (18, 2, 1)][seed % 4]
    values, y = generate_table(rng, kind, item_count, case_count := int(rng.integers(20, 60)))
    weights = [
        np.ones(case_count),
        1.0 * rng.integers(0, 4, case_count),
        rng.uniform(0.1, 3, case_count),
    ][rng.integers(3)]
    class_totals = np.bincount(y, weights)
    costs, allowances = [np.ones(2), 1 / class_totals, rng.uniform(1, 3, 2)][seed % 3], [np.inf] * 2
    if rng.random() < 0.35:
        index = rng.integers(2)
        costs = 1.0 * (np.arange(2) != index)
        allowances[index] = class_totals[index] * rng.choice([1e-12, 0.101, 0.301])
    variables = np.sort(rng.integers(0, item_count, item_count))
    return build_problem(
        values,
        y,
        weights=weights[None],
        costs=costs[None],
        allowances=np.array([allowances]),
        max_items=max_items,
        max_points=max_points,
        item_signs=rng.integers(-1, 2, item_count) * rng.integers(2),
        item_variables=variables,
        forced_variables=tuple(np.unique(rng.choice(variables, rng.choice([0, 0, 1, 2])))),
        max_items_per_variable=int(rng.choice([1, 2, max_items])),
    )


def solve_problem(problem, context=None, **limits):
    return solve.solve_card(problem, SolveLimits(**limits), context or ExecutionContext())


def assert_matches_brute_force(problem):
    result = solve_problem(problem)
    expected_loss, tied_cards = oracle.find_best_cards(problem)
    assert result.is_finished[0]
    assert result.objective[0] == result.lower_bound[0] == pytest.approx(expected_loss, abs=1e-9)
    assert (tied_cards == result.points).all(axis=1).any()
    is_error = ((result.points @ problem.values)[0] + 1e-6 >= result.threshold) != problem.y
    errors = np.bincount(problem.y, is_error * problem.weights[0])
    assert errors @ problem.costs[0] == pytest.approx(expected_loss, abs=1e-9)
    assert (errors <= problem.allowances[0]).all()
    actual = oracle.compute_key(problem, result.points[0])
    for points in tied_cards[:8]:
        other = oracle.compute_key(problem, points)
        assert actual.log_loss < other.log_loss + 1e-5
        assert actual.log_loss < other.log_loss - 1e-9 or actual.point_sum <= other.point_sum


@pytest.fixture
def without_local_search(monkeypatch):
    """The local search solves most small problems, and would hide a fault of the enumeration."""
    monkeypatch.setattr(solve.LocalSearch, "_apply_improving_moves", lambda *_: None)


@pytest.fixture(scope="module")
def large_problem():
    return build_problem(*generate_table(np.random.default_rng(0), "conditions", 32, 300))


@pytest.mark.parametrize("kind", KINDS)
def test_card_matches_brute_force(kind):
    for seed in range(8):
        assert_matches_brute_force(generate_problem(seed, kind))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("without_local_search")
def test_enumeration_in_tiny_slices_matches_brute_force(kind, monkeypatch):
    monkeypatch.setattr(search, "_SLICE_WORK", 300)
    monkeypatch.setattr(search, "_CALL_WORK", 100)
    for seed in range(12, 20):
        assert_matches_brute_force(generate_problem(seed, kind))


@pytest.mark.parametrize(
    ("kind", "item_count", "max_items", "max_points"),
    [
        ("conditions", 20, 3, 3),
        ("conditions", 6, 5, 5),
        ("conditions", 4, 3, 20),
        ("integers", 5, 4, 5),
    ],
)
@pytest.mark.usefixtures("without_local_search")
def test_error_count_matches_highs(kind, item_count, max_items, max_points):
    values, y = generate_table(np.random.default_rng(1), kind, item_count, 30)
    result = solve_problem(build_problem(values, y, max_items=max_items, max_points=max_points))
    assert result.is_finished[0]
    assert result.objective[0] == oracle.solve_slim(values.T, y, max_items, max_points).error_count


def test_resumed_scan_restarts_later_points_when_it_skips_a_sign():
    values = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    problem = build_problem(
        values, np.array([0, 0, 1, 0]), max_points=1, item_signs=np.array([1, 0])
    )
    scanner = create_scanner(problem)
    card_search = search.CardSearch(
        problem, scanner, 0, Budget(SolveLimits(), 1, ExecutionContext())
    )
    task = ScanTask(scanner, 2)
    task.start([], 0, card_search.best_card, skips_ties=False)
    task.scan.points[:], task.state.has_open_support = (-1, 1), True
    card_search.set_work_limit(task)
    assert task.run_slice()
    assert unpack_card(task.scan.best_card) == ([0, 1], [1, -1])


@pytest.mark.parametrize("max_work", [np.inf, 8e6])
def test_card_does_not_depend_on_thread_count(large_problem, max_work):
    first, second = (
        solve_problem(large_problem, ExecutionContext(n_jobs), max_work=max_work)
        for n_jobs in (1, 3)
    )
    assert first.is_finished[0] == (max_work == np.inf)
    np.testing.assert_equal(tuple(first), tuple(second))


def test_stopped_search_has_valid_bound(large_problem):
    values = np.tile(large_problem.values[:, :150], 2)
    problem = replace(large_problem, values=values)
    stopped, finished = solve_problem(problem, max_work=1), solve_problem(problem)
    assert not stopped.is_finished[0]
    assert 0 < stopped.lower_bound[0] <= finished.objective[0] <= stopped.objective[0]


def test_matching_bound_is_valid_and_beats_equal_cases():
    gains = []
    for seed in range(40):
        problem = generate_problem(seed, "conditions")
        budget = Budget(SolveLimits(), 1, ExecutionContext())
        card_search = search.CardSearch(problem, create_scanner(problem), 0, budget)
        first_bound = card_search.lower_bound
        card_search.add_matching_bound()
        assert card_search.lower_bound <= solve_problem(problem).objective[0] + 1e-9
        gains.append(card_search.lower_bound - first_bound)
    assert np.count_nonzero(gains) >= 10


def test_search_without_a_proof_has_a_matching_bound():
    values = np.random.default_rng(0).random((400, 200)) < 0.1
    result = solve_problem(build_problem(values, np.arange(200) % 2), max_work=1e8)
    assert not result.is_finished[0]
    assert 0 < result.lower_bound[0] < result.objective[0]


@pytest.mark.parametrize("kind", KINDS)
def test_smallest_budget_gives_a_card_within_the_constraints(kind):
    values, y = generate_table(np.random.default_rng(0), kind, 3, 20_000)
    constraint = {"costs": np.array([[1.0, 0.0]]), "allowances": np.array([[np.inf, 100]])}
    problem = build_problem(values, y, forced_variables=(0, 1, 2), **constraint)
    result = solve_problem(problem, max_work=1)
    assert result.points.all()
    assert y @ ((result.points @ values)[0] + 1e-6 < result.threshold) <= 100


def test_time_limit_ends_the_search():
    values, y = generate_table(np.random.default_rng(0), "conditions", 400, 500)
    problem = build_problem(values, y, max_items=8)
    solve_problem(problem, max_work=1)
    start_time = time.process_time()
    result = solve_problem(problem, time_limit=0.05)
    assert time.process_time() - start_time < 2
    assert not result.is_finished[0]


def test_cancellation_ends_the_search(large_problem):
    reports = []

    def cancel_at_third_report(progress):
        reports.append(progress)
        context.cancellation.is_cancelled = len(reports) == 3

    context = ExecutionContext(progress_callback=cancel_at_third_report)
    with pytest.raises(CancelledError):
        solve_problem(large_problem, context)
    assert len(reports) == 3
    assert reports[0].objective >= reports[-1].objective >= reports[-1].lower_bound
