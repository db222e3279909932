"""Simulated annealing on its own, against optima that other solvers proved."""

import numpy as np
import pytest

from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import Budget, SolveLimits
from separatrix.solvers.exact.heuristics.restarts import LocalSearch
from separatrix.solvers.exact.presolve.scaling import scale_problem
from tests.support import load_arrays


def run_annealing(X, signed_weights, work_limit):
    """Return the best rule's objective, and which cases it misclassifies in the original units."""
    problem = scale_problem(X, -1, Budget(SolveLimits(), 1, ExecutionContext()))
    search = LocalSearch(problem, signed_weights, mean_weight=1.0, seed=0)
    search.best.rule, search.max_step_work = problem.regress_on_points(np.sign(signed_weights)), 1e8
    search.run(work_limit)
    rule = problem.unscale_rules(search.best.rule[None])[0]
    return search.best.objective, (X @ rule[:-1] + rule[-1]) * signed_weights < 0


@pytest.mark.parametrize(
    ("name", "expected_errors"), [("wdbc", 0), ("urine", 7), ("pima", 34), ("ionosphere", 6)]
)
def test_annealing_reaches_the_optimum(name, expected_errors):
    objective, is_error = run_annealing(*load_arrays(name), work_limit=200_000_000)
    assert objective == is_error.sum() == expected_errors


def test_annealing_keeps_required_cases_correct():
    X, signs = load_arrays("pima")
    _, is_error = run_annealing(X, signs, work_limit=5_000_000)
    required_cases = np.flatnonzero(is_error)[:4]
    signed_weights = signs.copy()
    signed_weights[required_cases] *= np.inf
    objective, is_error = run_annealing(X, signed_weights, work_limit=5_000_000)
    assert objective == is_error.sum() < (signs > 0).sum()
    assert not is_error[required_cases].any()


def test_annealing_ignores_cases_without_weight():
    X, signs = load_arrays("urine")
    weights = np.random.default_rng(0).poisson(1, len(X))
    objective, is_error = run_annealing(X, signs * weights, work_limit=20_000_000)
    assert objective == is_error @ weights < 7
