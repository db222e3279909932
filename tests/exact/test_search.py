"""The exact search against stored optima, and its invariances on larger tables."""

import numpy as np
import pytest

from separatrix.criteria import Criterion
from separatrix.methods.batch import FitStatus
from separatrix.methods.exact import fit_ip, fit_iplp, fit_rip
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.budget import Budget, SolveLimits
from separatrix.solvers.exact import solve
from separatrix.solvers.exact.max_margin.selection import RuleSelector
from separatrix.solvers.exact.presolve import binning
from separatrix.solvers.exact.presolve.merging import merge_cases, quantize_weights
from separatrix.solvers.exact.problem import MinErrorsProblem
from tests import oracle
from tests.degenerate_tables import ALL_TABLE_KINDS, make_degenerate_table
from tests.exact.helpers import assert_proven, fit_one, force_cones
from tests.support import TESTS_DIRECTORY, load_arrays, load_reference

REFERENCE = load_reference("mnm")
# The benchmark checks the others: one takes seconds, and two may not be redistributed.
QUICK_INSTANCES = [
    case
    for case in REFERENCE["instances"]
    if case["data"] != "ionosphere" and (TESTS_DIRECTORY / "data" / f"{case['data']}.csv").exists()
]


@pytest.mark.parametrize("case", QUICK_INSTANCES, ids=lambda case: f"{case['data']}-{case['mnm']}")
def test_objective_matches_reference(case):
    X, signs = load_arrays(case["data"], case["features"])
    assert_proven(fit_one(X, signs), X, signs, case["mnm"])


@pytest.mark.parametrize("name", REFERENCE["all_subsets"])
def test_objective_matches_reference_on_every_subset(name):
    for subset, expected_errors in REFERENCE["all_subsets"][name].items():
        X, signs = load_arrays(name, subset.split("+"))
        assert_proven(fit_one(X, signs), X, signs, expected_errors)


def test_earlier_replicates_shorten_the_later_searches():
    X, signs = load_arrays("biopsy")
    weights = np.random.default_rng(0).poisson(1, (5, len(X))).astype(float)
    batch = fit_rip(X, signs, np.vstack((np.ones(len(X)), weights, weights)))
    np.testing.assert_array_equal(batch.coef[1:6], batch.coef[6:])
    assert batch.work[6:].sum() < 0.8 * batch.work[1:6].sum()


def select_rule(X, signs, candidates):
    problem = MinErrorsProblem(np.array(X, float), np.array(signs, float), np.ones((1, len(X))))
    merged = merge_cases(problem, quantize_weights(problem.weights), allow_binning=False)
    budget = Budget(SolveLimits(), 1, ExecutionContext())
    selector = RuleSelector(merged, merged.compute_column_scales(), budget, has_extreme_rows=False)
    replicate_indices = np.zeros(len(candidates), np.int64)
    selector.add_candidates(replicate_indices, np.array(candidates, float), np.array([10**9]))
    return selector.rules[0]


def test_tie_break_keeps_cell_whose_candidate_passes_through_a_point_of_both_classes():
    X, signs = [[0], [1], [2], [5], [5], [8]], [-1, 1, -1, 1, -1, 1]
    coef, intercept = oracle.find_max_margin_optimum(X, signs)
    expected = np.array([*coef, intercept], float)
    np.testing.assert_allclose(select_rule(X, signs, [[1, -0.5], [1, -5]]), expected)


def test_tie_break_is_invariant_to_cell_order_beside_a_huge_column():
    X = [[0, 0], [0, 1], [0, 1e8], [1, -4], [1, -2], [1, 0], [1, 2]]
    signs = [-1, 1, 1, -1, 1, -1, 1]
    cells = [[3.5, 1, -0.5], [-0.5, 1, -0.5]]
    np.testing.assert_array_equal(select_rule(X, signs, cells), select_rule(X, signs, cells[::-1]))


@pytest.mark.parametrize(("signs", "intercept"), [([1, -1, 1, -1], 1), ([-1, 1, -1, -1], -1)])
def test_optimal_constant_rule_wins_tie_break(signs, intercept):
    batch = fit_one([[0], [0], [1], [1]], signs)
    assert (batch.coef[0, 0], batch.intercept[0]) == (0, intercept)


@pytest.mark.parametrize("kind", ["decimals", "likert", "dummies"])
def test_rule_is_invariant_to_row_order_units_and_weight_representation(kind):
    rng = np.random.default_rng(0)
    for seed in range(4):
        X, signs = make_degenerate_table(kind, seed, 60, 3)
        counts = rng.integers(0, 4, 60)
        batch = fit_one(X, signs, counts)
        rows = rng.permutation(np.repeat(np.arange(60), counts))
        np.testing.assert_array_equal(fit_one(X[rows], signs[rows]).coef, batch.coef)
        np.testing.assert_array_equal(fit_one(X, signs, counts / 7).coef, batch.coef)
        transformed = X * [1e-6, np.pi, 1e5] + [0, 1e5, -3]
        scores = fit_one(transformed, signs, counts).compute_scores(transformed)
        np.testing.assert_allclose(scores, batch.compute_scores(X), atol=1e-5)


def test_balanced_weights_are_solved_as_exact_integers():
    X, signs = load_arrays("pima", ["glu", "bmi", "age"])
    y, counts = (signs > 0).astype(int), np.random.default_rng(0).poisson(1.0, (20, len(X))) * 1.0
    weights = Criterion("balanced").compute_case_costs(y, counts)
    other_class_totals = np.where(y, counts @ (1 - y[:, None]), counts @ y[:, None])
    assert not quantize_weights(weights).tolerances.any()
    batch, expected = fit_rip(X, signs, weights), fit_rip(X, signs, counts * other_class_totals)
    assert batch.tie_broken.all()
    np.testing.assert_array_equal(batch.coef, expected.coef)


@pytest.mark.parametrize("features", [["glucose", "mass", "pedigree", "age"], None])
def test_rule_is_invariant_to_thread_count(features):
    X, signs = load_arrays("pima_full", features) if features else load_arrays("biopsy")
    parallel_batch = fit_one(X, signs, context=ExecutionContext(n_jobs=3))
    assert parallel_batch.tie_broken[0]
    np.testing.assert_array_equal(parallel_batch.coef, fit_one(X, signs).coef)


def test_cones_and_conflicts_agree_on_a_long_table(monkeypatch):
    X, signs = make_degenerate_table("decimals", 0, 700, 3)
    expected = fit_one(X, signs)
    force_cones(monkeypatch, False)
    np.testing.assert_array_equal(fit_one(X, signs).coef, expected.coef)


@pytest.mark.parametrize("fit_function", [fit_rip, fit_iplp])
@pytest.mark.parametrize("kind", ["mixed", "likert", "zero-inflated"])
def test_skipping_degenerate_cones_loses_no_optimum(monkeypatch, kind, fit_function):
    for seed in range(6):
        X, signs = make_degenerate_table(kind, seed, 40, 2 + seed % 2, noise=3)
        weights = np.random.default_rng(seed).poisson(1, (8, len(X))).astype(float)
        # Two replicates have all their cases in one hyperplane.
        weights[1] *= X[:, 1] == X[:, 1].min()
        weights[2] *= X[:, 1] == X[:, 1].max()
        force_cones(monkeypatch, False)
        expected = fit_function(X, signs, weights)
        force_cones(monkeypatch, True)
        batch = fit_function(X, signs, weights)
        np.testing.assert_array_equal(batch.objective, expected.objective)
        np.testing.assert_allclose(batch.coef, expected.coef, atol=1e-8)


def test_long_table_with_a_category_is_proven_in_little_work():
    rng = np.random.default_rng(0)
    signs, levels = rng.choice([-1.0, 1.0], 600), rng.integers(0, 3, 600)
    X = np.column_stack((rng.normal(size=600) + signs / 8, levels == 1, levels == 2))
    assert fit_one(X, signs, max_work=10**8).proven[0]


@pytest.mark.parametrize("kind", [kind for kind in ALL_TABLE_KINDS if "sum" not in kind])
def test_binning_changes_no_rule(monkeypatch, kind):
    monkeypatch.setattr(binning, "_BINS_PER_SQRT_ROW_COUNT", 1)
    for seed in range(10):
        X, signs = make_degenerate_table(kind, seed, 80, 1, noise=(0, 0.3, 1, 9, 99)[seed % 5])
        counts = np.random.default_rng(seed).poisson(np.where(signs > 0, 1, 1 + seed // 5))
        monkeypatch.setattr(binning, "_MIN_ROW_COUNT", 1000)
        expected = fit_one(X, signs, counts)
        monkeypatch.setattr(binning, "_MIN_ROW_COUNT", 2)
        batch = fit_one(X, signs, counts)
        assert batch.proven[0] and batch.objective[0] == expected.objective[0]
        np.testing.assert_allclose(batch.coef, expected.coef, rtol=1e-6)
        np.testing.assert_array_equal(batch.find_errors(X, signs), expected.find_errors(X, signs))


@pytest.mark.parametrize("code", [1e8 - 1, 1e11 - 1])
def test_objective_is_invariant_to_the_value_of_a_large_missing_code(code):
    X, signs = make_degenerate_table("decimals", 1, 200, 3)
    is_missing = np.random.default_rng(0).random(X.shape) < 0.1
    batch = fit_one(np.where(is_missing, code, X), signs)
    assert batch.proven[0]
    assert batch.objective[0] == fit_one(np.where(is_missing, 1e7, X), signs).objective[0]


@pytest.mark.parametrize("row_count", [200, 6000])
def test_objective_on_p_values_equals_that_on_their_logarithms(row_count):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        is_significant = rng.random(row_count) < (0.2, 0.5, 0.9)[seed % 3]
        logarithms = -rng.random(row_count) * np.where(is_significant, 300, 1)
        signs = np.where(logarithms + rng.normal(0, 20 * (seed // 3), row_count) < -150, 1.0, -1.0)
        X = 10 ** logarithms[:, None]
        assert_proven(fit_one(X, signs), X, signs, fit_one(logarithms[:, None], signs).objective[0])


def test_rule_below_the_lower_bound_is_an_assertion_error(monkeypatch):
    collect_outcome = solve.collect_outcome

    def inflate_bound(*arguments):
        outcome = collect_outcome(*arguments)
        outcome.lower_bound[:] += 1
        return outcome

    monkeypatch.setattr(solve, "collect_outcome", inflate_bound)
    with pytest.raises(AssertionError, match="below the lower bound"):
        fit_one(*load_arrays("iris_vv"))


@pytest.mark.parametrize(("limit", "expected_bound"), [(10, 11), (24.5, 25), (25, 25)])
def test_objective_limit_ends_the_search_with_the_bound_above_it(limit, expected_bound):
    X, signs = load_arrays("iris_vv", ["Sepal.Length", "Sepal.Width"])
    problem = MinErrorsProblem(X, signs, np.ones((1, len(X))))
    result = solve.solve_min_errors(problem, SolveLimits(), objective_limit=limit)
    assert result.lower_bound[0] == expected_bound <= result.objective[0]


def test_batch_equals_its_replicates_fitted_alone():
    X, signs = load_arrays("banknote", ["Length", "Left", "Top"])
    weights = np.random.default_rng(0).poisson(1, (6, len(X))).astype(float)
    weights[2, signs > 0] = 0
    batch = fit_rip(X, signs, weights)
    assert batch.status[2] == FitStatus.ONE_CLASS
    assert np.isnan(batch.coef[2]).all()
    for index in (0, 1, 3, 4, 5):
        expected = fit_one(X, signs, weights[index])
        np.testing.assert_allclose(batch.coef[index], expected.coef[0], atol=1e-9)


def test_constant_collinear_and_wide_columns_are_handled():
    X, signs = load_arrays("iris_vv", ["Sepal.Length", "Sepal.Width"])
    redundant = np.column_stack((X, np.full(100, 1e9), X[:, 0] * 0.1 + X[:, 1], X[:, 0]))
    batch = fit_one(redundant, signs)
    assert_proven(batch, redundant, signs, 25)
    assert batch.coef[0, 2] == 0
    wide = np.random.default_rng(0).normal(size=(100, 300))
    assert_proven(fit_one(wide, signs), wide, signs, 0)


def test_iplp_with_every_case_required():
    X, signs = load_arrays("banknote")
    assert_proven(fit_one(X, signs, fit_function=fit_iplp, max_work=10**7), X, signs, 0)


@pytest.mark.parametrize("fit_function", [fit_rip, fit_iplp, fit_ip])
def test_rule_is_invariant_to_column_order_on_skewed_data_with_zeros(fit_function):
    """Converting a rule to the original units moves cases off the hyperplane of such a table."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = (rng.lognormal(0, 2, (60, 4)) * (rng.random((60, 4)) < 0.4)).round(2)
        signs = np.where(np.log1p(X).sum(axis=1) + rng.normal(size=60) > 2, 1.0, -1.0)
        weights = rng.poisson(1, (6, 60)) + np.eye(6, 1)
        batch, reversed_batch = (fit_function(x, signs, weights) for x in (X, X[:, ::-1].copy()))
        assert batch.tie_broken.all()
        np.testing.assert_allclose(batch.coef, reversed_batch.coef[:, ::-1], rtol=1e-6, atol=1e-8)


def test_ip_objective_that_relies_on_the_boundary_tolerance_is_not_proven():
    X, signs = make_degenerate_table("missing codes", 17, 30, 3)
    batch = fit_one(X, signs, fit_function=fit_ip)
    assert not batch.proven[0]
    assert batch.lower_bound[0] == batch.objective[0]
