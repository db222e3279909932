"""Revised LP-OLDF and the soft-margin SVM, against exact arithmetic, HiGHS and Clarabel."""

from concurrent.futures import CancelledError

import clarabel
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from separatrix import InputError
from separatrix.methods.batch import FitStatus
from separatrix.methods.hard_margin import fit_hard_margin
from separatrix.methods.hinge import fit_lp, fit_svm
from separatrix.methods.logistic import fit_logistic
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.solvers.convex import hinge
from tests.degenerate_tables import TABLE_KINDS, make_degenerate_table
from tests.support import assert_close, load_arrays, load_reference

SVM = load_reference("svm")["datasets"]
LP = load_reference("lp_oldf")["datasets"]
TIED_KINDS = ["decimals", "likert", "dummies", "duplicated", "zero-inflated", "offset"]


def fit_solution(X, signs, C=None, weights=None):
    """Return the last replicate's solution, intercept first: the SVM's, or without C the LP's."""
    weights = np.ones((1, len(X))) if weights is None else np.atleast_2d(weights)
    batch = fit_lp(X, signs, weights) if C is None else fit_svm(X, signs, weights, C=C)
    assert batch.fitted.all()
    return np.append(batch.intercept[-1], batch.coef[-1])


def compute_objective(solution, X, signs, C=None):
    margins = signs * (solution[0] + X.astype(np.longdouble) @ solution[1:])
    loss = np.maximum(0, 1 - margins).sum()
    return float(loss if C is None else C * loss + solution[1:] @ solution[1:] / 2)


def build_constraints(X, signs):
    """Return A and b of `A @ (solution, slacks) <= b`, on centered columns."""
    n, p = X.shape
    Z = signs[:, None] * np.c_[np.ones(n), X - np.median(X, axis=0)]
    matrix = -np.block([[Z, np.eye(n)], [np.zeros((n, p + 1)), np.eye(n)]])
    return matrix, np.r_[-np.ones(n), np.zeros(n)]


def undo_centering(variables, X):
    coef = np.array(variables[1 : X.shape[1] + 1])
    return np.append(variables[0] - coef @ np.median(X, axis=0), coef)


def solve_with_clarabel(X, signs, ridge, C, max_loss=None):
    n, p = X.shape
    matrix, bounds = build_constraints(X, signs)
    is_slack = np.r_[np.zeros(p + 1), np.ones(n)]
    if max_loss is not None:
        matrix, bounds = np.vstack([matrix, is_slack]), np.append(bounds, max_loss)
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    quadratic = sparse.csc_matrix(np.diag(np.r_[0, ridge * np.ones(p), np.zeros(n)]))
    cones = [clarabel.NonnegativeConeT(len(bounds))]
    matrix = sparse.csc_matrix(matrix)
    solver = clarabel.DefaultSolver(quadratic, C * is_slack, matrix, bounds, cones, settings)
    return undo_centering(solver.solve().x, X)


def solve_with_highs(X, signs):
    costs = np.r_[np.zeros(X.shape[1] + 1), np.ones(len(X))]
    return undo_centering(linprog(costs, *build_constraints(X, signs), bounds=(None, None)).x, X)


@pytest.mark.parametrize("name", SVM)
@pytest.mark.parametrize(("key", "C"), [("C_1", 1), ("C_1e4", 1e4)])
def test_svm_matches_exact_arithmetic(name, key, C):
    X, signs = load_arrays(name, positive=SVM[name]["positive_class"])
    expected, solution = SVM[name][key], fit_solution(X, signs, C)
    assert_close(compute_objective(solution, X, signs, C), expected["objective"])
    assert_close(solution[1:], expected["coef"])
    if expected["intercept_unique"]:
        assert_close(solution[0], expected["intercept"])


@pytest.mark.parametrize("name", LP)
def test_lp_matches_exact_arithmetic(name):
    X, signs = load_arrays(name, positive=LP[name]["positive_class"])
    solution = fit_solution(X, signs)
    assert_close(compute_objective(solution, X, signs), LP[name]["objective"])
    if LP[name]["coef_unique"]:
        assert_close(solution, [LP[name]["intercept"], *LP[name]["coef"]])


@pytest.mark.parametrize("kind", [*TABLE_KINDS, "p-values"])
@pytest.mark.parametrize("C", [None, 1, 1e4])
def test_objective_is_no_worse_than_peers_on_degenerate_data(kind, C):
    for seed in range(4):
        X, signs = make_degenerate_table(kind, seed, (12, 50)[seed % 2], 1 + seed % 4)
        if kind == "missing codes":
            X = np.minimum(X, 99999999)
        if kind == "sum column":
            # The LP drops a column that differs from a sum by rounding, so its peer must too.
            X[:, -1] *= C is not None
        solution = fit_solution(X, signs, C)
        peer = solve_with_highs(X, signs) if C is None else solve_with_clarabel(X, signs, 1, C)
        tolerance = 1e-7 + 1e-15 * (C or 1) * (np.abs(X) @ np.abs(solution[1:])).sum()
        max_objective = compute_objective(peer, X, signs, C) * (1 + 1e-7) + tolerance
        assert compute_objective(solution, X, signs, C) <= max_objective


@pytest.mark.parametrize("fit_function", [fit_lp, fit_logistic])
def test_classes_separated_by_tiny_p_values_have_no_errors(fit_function):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = np.column_stack([10 ** rng.uniform(-300, 0, 60), rng.normal(size=60)])
        signs = np.where(X[:, 0] < 1e-220, 1.0, -1.0)
        batch = fit_function(X, signs, np.ones((1, 60)))
        assert batch.fitted.all()
        assert not batch.find_errors(X, signs).any()


@pytest.mark.parametrize("kind", ["likert", "dummies", "duplicated"])
def test_lp_breaks_ties_by_the_standardized_norm(kind):
    for seed in range(12):
        X, signs = make_degenerate_table(kind, seed, 14, 3)
        solution = fit_solution(X, signs)
        max_loss = compute_objective(solution, X, signs) + 1e-9
        peer = solve_with_clarabel(X, signs, X.var(axis=0), 0, max_loss)
        assert_close(solution[1:], peer[1:], 1e-4)


def test_interval_of_optimal_intercepts_gives_its_midpoint():
    # With so small a C, both cases have slack for every intercept from -1 to 0.9.
    solution = fit_solution(np.array([[0.0], [1.0]]), np.array([-1.0, 1.0]), C=0.1)
    assert_close(solution, [-0.05, 0.1], 1e-12)


@pytest.mark.parametrize("kind", TIED_KINDS)
@pytest.mark.parametrize("C", [None, 1, 1e4])
def test_replicate_equals_its_rows_repeated_in_any_order(kind, C):
    for seed in range(4):
        X, signs = make_degenerate_table(kind, seed, 30, 1 + seed % 4, noise=2)
        rng = np.random.default_rng(seed)
        counts = rng.integers(0, 4, len(X))
        rows = rng.permutation(np.repeat(np.arange(len(X)), counts))
        solution = fit_solution(X, signs, C, np.array([np.ones(len(X)), counts]))
        expected = fit_solution(X[rows], signs[rows], C)
        assert_close(solution[1:], expected[1:])
        assert_close(solution[0], expected[0], 1e-6)


@pytest.mark.parametrize("name", ["pima", "banknote"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_solutions_are_invariant_to_the_scale_of_the_weights(name, scale):
    X, signs = load_arrays(name)
    weights = np.random.default_rng(0).integers(0, 4, len(X)).astype(float)
    for C, scaled_C in ((None, None), (1.0, 1 / scale)):
        expected = fit_solution(X, signs, C, weights)
        assert_close(fit_solution(X, signs, scaled_C, weights * scale), expected)


def test_lp_scores_are_invariant_to_offsets_and_units():
    X, signs = load_arrays("pima")
    rescaled = X * 10.0 ** np.array([-6, 6, 0, 3, -6, 6, 0]) + [0, 0, 1e6, 0, 0, 0, 0]
    expected, solution = fit_solution(X, signs), fit_solution(rescaled, signs)
    assert_close(solution[0] + rescaled @ solution[1:], expected[0] + X @ expected[1:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e9, 1e200])
def test_svm_on_huge_units_equals_the_lp(unit):
    X, signs = load_arrays("pima")
    solution = fit_solution(X * unit, signs, C=1)
    assert_close(solution * np.r_[1, np.full(7, unit)], fit_solution(X, signs))


@pytest.mark.parametrize("sentinel", [99999999, 1e15, 9.97e36])
@pytest.mark.parametrize("C", [None, 1])
def test_correctly_classified_sentinel_value_does_not_change_the_solution(sentinel, C):
    X, signs = load_arrays("pima", positive="Yes")
    extended = np.vstack([X, X[0]])
    extended[-1, 1] = sentinel
    assert_close(fit_solution(extended, np.append(signs, 1), C), fit_solution(X, signs, C))


def test_objective_matches_highs_with_sentinel_values():
    for seed in range(80):
        X, signs = make_degenerate_table("decimals", seed, 15, 2)
        X = np.c_[X, X.sum(axis=1), np.full(len(X), 0.3), X[:, 0]]
        X[np.random.default_rng(seed).random(X.shape) < 0.06] = 99999999
        peer_objective = compute_objective(solve_with_highs(X, signs), X, signs)
        assert compute_objective(fit_solution(X, signs), X, signs) <= peer_objective + 1e-4


@pytest.mark.parametrize("C", [1, 1e4])
def test_svm_converges_with_collinear_columns_in_mixed_units(C):
    for seed in range(100):
        X, signs = make_degenerate_table(("likert", "dummies")[seed % 2], seed, 10, 4)
        X = np.c_[X, X.sum(axis=1), X[:, 0]]
        X *= 10.0 ** np.random.default_rng(seed).choice([-6, 0, 6], 6)
        peer_objective = compute_objective(solve_with_clarabel(X, signs, 1, C), X, signs, C)
        objective = compute_objective(fit_solution(X, signs, C), X, signs, C)
        assert objective <= peer_objective + 1e-7 * max(1, peer_objective)


def test_lp_gives_collinear_and_constant_columns_zero_coefficients():
    X, signs = load_arrays("iris_vv")
    X = X + 1e6
    solution = fit_solution(np.c_[X, X[:, 0] + X[:, 1], np.full(len(X), 0.3)], signs)
    assert_close(solution[1:5], fit_solution(X, signs)[1:])
    assert solution[5:].tolist() == [0, 0]


def test_svm_splits_a_coefficient_between_duplicate_columns():
    X, signs = load_arrays("iris_vv")
    duplicated, scaled = fit_solution(np.c_[X, X], signs, C=1), fit_solution(X * 2**0.5, signs, C=1)
    assert_close(duplicated[1:], np.tile(scaled[1:], 2) / 2**0.5)


@pytest.mark.parametrize("C", [1e-3, 1])
def test_wide_svm_matches_clarabel(C):
    X, signs = make_degenerate_table("decimals", 0, 20, 90)
    assert_close(fit_solution(X, signs, C)[1:], solve_with_clarabel(X, signs, 1, C)[1:], 1e-6)


@pytest.mark.parametrize("is_wide", [False, True])
def test_separable_lp_has_the_maximum_standardized_margin(is_wide):
    X, signs = make_degenerate_table("decimals", 0, 20, 90) if is_wide else load_arrays("banknote")
    expected = fit_hard_margin(X, signs, np.ones((1, len(X))), standardize=True)
    assert fit_solution(X, signs).tolist() == [*expected.intercept, *expected.coef[0]]


def test_uninformative_columns_give_exactly_the_constant_classifier():
    rng = np.random.default_rng(0)
    X = rng.integers(1, 6, (20_000, 3)).astype(float)
    signs = np.where(rng.random(len(X)) < 0.1, 1.0, -1.0)
    assert fit_solution(X, signs).tolist() == pytest.approx([-1, 0, 0, 0], abs=0, rel=1e-12)


def make_table_for_several_slices():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], 10_000)
    return rng.normal(size=(len(signs), 80)) + 0.1 * signs[:, None], signs


def test_solution_that_takes_several_work_slices_is_optimal(monkeypatch):
    results, run_slice = [], hinge._run_slice

    def record_slice(*arguments):
        results.append(run_slice(*arguments))
        return results[-1]

    monkeypatch.setattr(hinge, "_run_slice", record_slice)
    X, signs = make_table_for_several_slices()
    solution = fit_solution(X, signs)
    assert len(results) > 1
    # The active cases must balance the violated ones, with multipliers from 0 to 1.
    Z = signs[:, None] * np.c_[np.ones(len(X)), X]
    slacks = 1 - Z @ solution
    multipliers = np.linalg.solve(Z[np.abs(slacks) < 1e-9].T, -Z[slacks >= 1e-9].sum(axis=0))
    assert ((multipliers > -1e-9) & (multipliers < 1 + 1e-9)).all()


@pytest.mark.parametrize("fit_function", [fit_lp, fit_svm, fit_logistic])
def test_cancellation_stops_a_long_fit(fit_function):
    X, signs = make_table_for_several_slices()
    context = ExecutionContext(cancellation=CancellationToken(is_cancelled=True))
    with pytest.raises(CancelledError):
        fit_function(X, signs, np.ones((1, len(X))), context)


@pytest.mark.parametrize("fit_function", [fit_lp, fit_svm])
def test_one_class_replicate_has_no_solution(fit_function):
    X, signs = load_arrays("iris_vv")
    batch = fit_function(X, signs, np.array([signs > 0, signs != 0], float))
    assert batch.status.tolist() == [FitStatus.ONE_CLASS, FitStatus.FITTED]
    assert np.isnan(batch.coef[0]).all()


@pytest.mark.parametrize("C", [0, -1, np.inf, np.nan, "1"])
def test_invalid_penalty_is_rejected(C):
    with pytest.raises(InputError, match="C must be a positive number"):
        fit_solution(*load_arrays("iris_vv"), C)
