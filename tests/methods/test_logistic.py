"""Logistic regression and its separation test, against R, HiGHS and the score equations."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit

from separatrix import InputError
from separatrix.methods import logistic_newton, logistic_separation
from separatrix.methods.batch import FitStatus
from separatrix.methods.hard_margin import fit_hard_margin
from separatrix.methods.logistic import SEPARATED_LOG_ODDS, Separation
from separatrix.methods.logistic_separation import find_separated_cases
from separatrix.methods.registry import METHODS
from tests.degenerate_tables import TABLE_KINDS, make_degenerate_table
from tests.support import assert_close, load_arrays, load_reference

LOGISTIC = load_reference("logistic")["datasets"]
FIRTH = load_reference("firth")["datasets"]
for_each_variant = pytest.mark.parametrize(
    "params", [{}, {"cutoff": "min_errors"}, {"firth": True}]
)


def fit_weighted(X, signs, weights, **params):
    method = METHODS["logit"].configure(**params)
    return method.fit_batch(X, (signs > 0).astype(np.int64), np.array(weights, float, ndmin=2))


def fit_unweighted(X, signs, **params):
    batch = fit_weighted(X, signs, np.ones(len(X)), **params)
    assert batch.fitted.all()
    return batch


def get_solution(batch):
    return np.append(batch.intercept[-1], batch.coef[-1])


def find_separated_cases_with_highs(X, signs):
    n, p = X.shape
    Z = signs[:, None] * np.c_[np.ones(n), X]
    bounds = [(None, None)] * (p + 1) + [(0, 1)] * n
    costs = np.r_[np.zeros(p + 1), -np.ones(n)]
    return linprog(costs, np.c_[-Z, np.eye(n)], np.zeros(n), bounds=bounds).x[p + 1 :] > 0.5


def assert_score_equations_hold(X, signs, batch, tolerance):
    residuals = signs * expit(-signs * batch.compute_scores(X)[0])
    columns = np.c_[np.ones(len(X)), X - np.median(X, axis=0)]
    magnitudes = np.abs(residuals) @ np.abs(columns)
    assert (np.abs(residuals @ columns) <= tolerance * magnitudes + 1e-7).all()


@pytest.mark.parametrize("name", [name for name in LOGISTIC if LOGISTIC[name]["mle_exists"]])
def test_estimate_matches_glm(name):
    batch = fit_unweighted(*load_arrays(name, positive=LOGISTIC[name]["positive_class"]))
    assert_close(get_solution(batch), LOGISTIC[name]["coef"])
    assert batch.separation[0] == Separation.NONE


@pytest.mark.parametrize("name", FIRTH)
def test_firth_estimate_matches_brglm2(name):
    batch = fit_unweighted(*load_arrays(name, positive=FIRTH[name]["positive_class"]), firth=True)
    assert_close(get_solution(batch), FIRTH[name]["coef"])


def test_complete_separation_gives_a_multiple_of_the_maximum_margin_solution():
    X, signs = load_arrays("banknote")
    batch = fit_unweighted(X, signs)
    max_margin = fit_hard_margin(X, signs, np.ones((1, len(X))), standardize=True)
    assert batch.separation[0] == Separation.COMPLETE
    assert_close(get_solution(batch), SEPARATED_LOG_ODDS * get_solution(max_margin), 1e-12)


def test_quasi_complete_separation_keeps_the_finite_estimates():
    X, signs = load_arrays("endometrial", positive="high")
    batch, finite_terms = fit_unweighted(X, signs), [0, 2, 3]
    assert batch.separation[0] == Separation.QUASI_COMPLETE
    expected = np.take(LOGISTIC["endometrial"]["coef"], finite_terms)
    assert_close(get_solution(batch)[finite_terms], expected)
    assert batch.compute_scores(X)[0, X[:, 0] == 1].min() == pytest.approx(SEPARATED_LOG_ODDS)


@pytest.fixture(params=[False, True], ids=["few columns", "many columns"])
def use_each_solver(request, monkeypatch):
    """Run a test on small tables with both the kernel and the solvers for many columns."""
    if request.param:
        monkeypatch.setattr(logistic_newton, "_MIN_COLUMNS_FOR_TRUNCATION", 1)


@pytest.mark.usefixtures("use_each_solver")
@pytest.mark.parametrize("kind", ["likert", "dummies", "duplicated", "zero-inflated"])
def test_separated_cases_match_highs(kind):
    seen_kinds = set()
    for seed in range(24):
        X, signs = make_degenerate_table(kind, seed, 16, 1 + seed % 4, (0.2, 0.7)[seed % 3 > 0])
        expected, batch = find_separated_cases_with_highs(X, signs), fit_unweighted(X, signs)
        assert (find_separated_cases(X, signs, np.ones((1, len(X))))[0] == expected).all()
        assert batch.separation[0] == int(expected.any()) + int(expected.all())
        assert ((signs * batch.compute_scores(X)[0])[expected] > SEPARATED_LOG_ODDS - 1e-9).all()
        seen_kinds.add(batch.separation[0])
    assert len(seen_kinds) == 3


@pytest.mark.usefixtures("use_each_solver")
@pytest.mark.parametrize("kind", [*TABLE_KINDS, "p-values"])
def test_score_equations_hold_on_degenerate_data(kind):
    for seed in range(6):
        X, signs = make_degenerate_table(kind, seed, 60, 1 + seed % 4, noise=2)
        X = np.minimum(X, 99999999) if kind == "missing codes" else X
        assert_score_equations_hold(X, signs, fit_unweighted(X, signs), 1e-5)


def test_score_equations_hold_with_many_correlated_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 150)) + rng.normal(size=(1500, 1))
    signs = np.where(rng.random(1500) < expit(2 * (X[:, 0] - X[:, 1])), 1.0, -1.0)
    X[:, -1] = X[:, 0] + X[:, 1]
    for columns in (X[:, :-1].copy(), X):
        batch = fit_unweighted(columns, signs)
        assert_score_equations_hold(columns, signs, batch, 1e-9)
    assert batch.coef[0, -1] == 0


@pytest.mark.parametrize("reference_level", ["mixed", "one class", "absent"])
def test_many_levels_are_solved_in_the_null_space_as_by_the_full_lp(reference_level, monkeypatch):
    rng = np.random.default_rng(0)
    levels = np.arange(600) % 105
    X = np.column_stack([rng.normal(size=600), levels[:, None] == np.arange(1, 105)])
    signs = np.where(rng.random(600) < expit(X[:, 0]), 1.0, -1.0)
    signs[levels == 0] = 1 if reference_level == "one class" else [1, -1] * 3
    weights = (levels > 0) | (reference_level != "absent")
    with monkeypatch.context() as patch:
        patch.setattr(logistic_newton, "_MIN_COLUMNS_FOR_TRUNCATION", 1000)
        expected = fit_weighted(X, signs, weights)

    def solve_small_problem(design, *arguments):
        assert len(design.X) < 300
        return minimize_hinge_loss(design, *arguments)

    minimize_hinge_loss = logistic_separation.minimize_hinge_loss
    monkeypatch.setattr(logistic_separation, "minimize_hinge_loss", solve_small_problem)
    batch = fit_weighted(X, signs, weights)
    assert batch.separation[0] == expected.separation[0] == Separation.QUASI_COMPLETE
    assert_close(get_solution(batch), get_solution(expected), 1e-6)


@pytest.mark.parametrize(
    ("sentinel", "columns"), [(99999999, [1]), (9.97e36, [1]), (99999999, [1, 4]), (1e14, [1, 4])]
)
def test_correctly_classified_sentinel_value_does_not_change_the_estimate(sentinel, columns):
    X, signs = load_arrays("pima", positive="Yes")
    extended = np.vstack([X, X[0]])
    extended[-1, columns] = sentinel
    batch = fit_unweighted(extended, np.append(signs, 1))
    assert_close(get_solution(batch), get_solution(fit_unweighted(X, signs)))


@pytest.mark.usefixtures("use_each_solver")
@pytest.mark.parametrize("kind", ["decimals", "likert", "dummies", "duplicated", "zero-inflated"])
@for_each_variant
def test_replicate_equals_its_rows_repeated_in_any_order(kind, params):
    for seed in range(4):
        X, signs = make_degenerate_table(kind, seed, 24, 1 + seed % 4)
        rng = np.random.default_rng(seed)
        counts = rng.integers(0, 4, len(X))
        rows = rng.permutation(np.repeat(np.arange(len(X)), counts))
        batch = fit_weighted(X, signs, [np.ones(len(X)), counts], **params)
        expected = fit_unweighted(X[rows], signs[rows], **params)
        assert_close(get_solution(batch), get_solution(expected), 1e-6)


@pytest.mark.parametrize("name", ["pima", "endometrial", "banknote"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_estimate_is_invariant_to_the_scale_of_the_weights(name, scale):
    X, signs = load_arrays(name)
    batch = fit_weighted(X, signs, np.full(len(X), scale), cutoff="min_errors")
    assert_close(get_solution(batch), get_solution(fit_unweighted(X, signs, cutoff="min_errors")))


@for_each_variant
def test_scores_are_invariant_to_offsets_units_and_collinear_columns(params):
    X, signs = load_arrays("pima")
    rescaled = X * 10.0 ** np.array([-6, 6, 0, 3, -6, 6, 0]) + [0, 0, 1e6, 0, 0, 0, 1e6]
    rescaled = np.c_[rescaled, rescaled[:, 2] * 0.1 + rescaled[:, 6], np.full(len(X), 0.3)]
    batch = fit_unweighted(rescaled, signs, **params)
    expected = fit_unweighted(X, signs, **params).compute_scores(X)
    assert_close(batch.compute_scores(rescaled), expected)
    assert batch.coef[0, 7:].tolist() == [0, 0]


@pytest.mark.parametrize("firth", [False, True])
def test_large_sample_gives_the_estimate_of_its_frequency_table(firth):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 6, (40_000, 2)).astype(float)
    signs = np.where(rng.random(len(X)) < expit(X[:, 0] - X[:, 1]), 1.0, -1.0)
    cells, counts = np.unique(np.c_[X, signs], axis=0, return_counts=True)
    expected = fit_weighted(cells[:, :2].copy(), cells[:, 2].copy(), counts, firth=firth)
    assert_close(get_solution(fit_unweighted(X, signs, firth=firth)), get_solution(expected), 1e-9)


@pytest.mark.parametrize("cells", np.array([[7, 2, 0, 5], [7000, 2000, 300, 5000]]))
def test_firth_adds_one_half_to_each_cell_of_a_two_by_two_table(cells):
    X, signs = np.array([[0.0], [0], [1], [1]]), np.array([-1.0, 1, -1, 1])
    log_odds = np.log((cells[1::2] + 0.5) / (cells[::2] + 0.5))
    batch = fit_weighted(X, signs, cells, firth=True)
    assert_close(get_solution(batch), [log_odds[0], log_odds[1] - log_odds[0]], 1e-9)


def test_wide_firth_is_saturated_and_uses_every_column():
    X, signs = make_degenerate_table("decimals", 0, 12, 40)
    batch = fit_unweighted(X, signs, firth=True)
    assert_close(batch.compute_scores(X)[0], signs * np.log(3))
    assert batch.coef.all()


@pytest.mark.parametrize("kind", ["decimals", "likert", "dummies"])
def test_min_errors_cutoff_matches_enumeration(kind):
    for seed in range(10):
        X, signs = make_degenerate_table(kind, seed, 40, 2, noise=2)
        weights = np.random.default_rng(seed).integers(1, 4, len(X))
        scores = fit_weighted(X, signs, weights).compute_scores(X)[0].round(8)
        thresholds = np.append(scores, np.inf)[:, None]
        error_counts = ((scores >= thresholds) != (signs > 0)) @ weights
        batch = fit_weighted(X, signs, weights, cutoff="min_errors")
        assert batch.find_errors(X, signs)[0] @ weights == error_counts.min()
        assert batch.compute_scores(X).all()


def test_cutoff_moves_the_decision_and_not_the_log_odds():
    X, signs = load_arrays("pima")
    log_odds = fit_unweighted(X, signs).compute_scores(X)
    batch = fit_unweighted(X, signs, cutoff=0.2)
    assert ((batch.compute_scores(X) > 0) == (expit(log_odds) > 0.2)).all()
    assert_close(batch.compute_log_odds(X), log_odds)


def test_even_odds_are_on_the_boundary():
    X, signs = np.array([[0.0], [0], [1], [1], [1]]), np.array([-1.0, 1, -1, 1, 1])
    scores = fit_unweighted(X, signs).compute_scores(X)[0]
    assert (scores == 0).tolist() == [True, True, False, False, False]


@for_each_variant
def test_one_class_replicate_has_no_solution(params):
    X, signs = load_arrays("iris_vv")
    batch = fit_weighted(X, signs, [signs > 0, signs != 0], **params)
    assert batch.status.tolist() == [FitStatus.ONE_CLASS, FitStatus.FITTED]
    assert np.isnan(batch.compute_scores(X)[0]).all()


@pytest.mark.parametrize("cutoff", [0, 1, np.nan, "best", None])
def test_invalid_cutoff_is_rejected(cutoff):
    with pytest.raises(InputError, match="cutoff must be a probability"):
        fit_unweighted(*load_arrays("iris_vv"), cutoff=cutoff)
