"""The exact search against rational arithmetic. `make` also runs these with bounds checks."""

from fractions import Fraction

import numpy as np
import pytest

from separatrix.methods.exact import fit_ip, fit_iplp, fit_rip
from separatrix.methods.hinge import fit_lp
from tests import oracle
from tests.degenerate_tables import ALL_TABLE_KINDS, make_degenerate_table
from tests.exact.helpers import assert_proven, fit_one
from tests.support import load_reference

pytestmark = pytest.mark.usefixtures("each_search")

KINDS_WITH_TIES = [
    "likert",
    "dummies",
    "mixed",
    "duplicated",
    "offset",
    "sum column",
    "zero-inflated",
]


@pytest.mark.parametrize("case", load_reference("hard_cases")["cases"], ids=lambda c: c["name"])
def test_objective_matches_stored_hard_cases(case):
    X, signs = np.array(case["x"], float), np.array(case["y"], float)
    assert_proven(fit_one(X, signs), X, signs, case["mnm"])


@pytest.mark.parametrize("kind", ALL_TABLE_KINDS)
def test_objective_matches_oracle(kind):
    for seed in range(2, 10):
        shape = [(14, 1), (14, 2), (10, 3)][seed % 3]
        X, signs = make_degenerate_table(kind, seed, *shape, noise=2)
        assert_proven(fit_one(X, signs), X, signs, oracle.compute_min_errors(X, signs))


def test_optimum_that_no_float_rule_attains_is_bounded_and_unproven():
    # Only a hyperplane between the first two cases has no error, and their scores differ by 1e-200.
    X = np.array([[1e-200, 1], [2e-200, 1], [0.4, 2], [0.6, 2], [0.4, 0], [-0.4, 0], [-0.6, 0]])
    signs = np.array([1, -1, 1, -1, -1, -1, 1])
    batch = fit_one(X, signs)
    assert batch.lower_bound[0] == oracle.compute_min_errors(X, signs) == 0
    assert (batch.objective[0], batch.proven[0]) == (1, False)


@pytest.mark.parametrize("kind", KINDS_WITH_TIES)
def test_tie_break_matches_oracle(kind):
    for seed in range(6):
        X, signs = make_degenerate_table(kind, seed, 8, 1 + seed % 2, noise=2)
        coef, intercept = oracle.find_max_margin_optimum(X, signs)
        batch = fit_one(X, signs)
        assert batch.tie_broken[0]
        np.testing.assert_allclose(batch.coef[0], np.array(coef, float), rtol=1e-6, atol=1e-6)
        scores = np.array(oracle.read_fractions(X)) @ coef + intercept
        np.testing.assert_allclose(batch.compute_scores(X)[0], scores.astype(float), atol=1e-6)


@pytest.mark.parametrize("kind", ["decimals", "likert", "duplicated"])
def test_objective_matches_oracle_with_real_weights(kind):
    for seed in range(10):
        X, signs = make_degenerate_table(kind, seed, 14, 2, noise=2)
        weights = np.round(np.random.default_rng(seed).lognormal(size=14), (1, 3, 15)[seed % 3])
        batch = fit_one(X, signs, weights)
        expected = oracle.compute_min_errors(X, signs, weights)
        assert batch.proven[0]
        assert batch.objective[0] == pytest.approx(float(expected))


@pytest.mark.parametrize("fit_function", [fit_rip, fit_iplp, fit_ip])
@pytest.mark.parametrize("column_count", [2, 7])
def test_rule_is_invariant_to_weight_scale(fit_function, column_count):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, signs = rng.normal(size=(30, column_count)), np.resize([1.0, -1.0], 30)
        weights = (np.ones(30), rng.integers(2, 5, 30), rng.lognormal(size=30))[seed]
        expected = fit_one(X, signs, weights, fit_function)
        for scale in (1e-300, 1e-19, 1 / 7, 1e19, 1e300):
            batch = fit_one(X, signs, weights * scale, fit_function)
            assert batch.proven[0]
            assert batch.objective[0] / scale == pytest.approx(expected.objective[0])
            np.testing.assert_allclose(batch.coef, expected.coef, rtol=1e-6)


@pytest.mark.parametrize("kind", ["decimals", "likert", "duplicated", "dummies"])
def test_iplp_matches_oracle_with_lp_cases_required(kind):
    for seed in range(10):
        X, signs = make_degenerate_table(kind, seed, 16, 2, noise=0.3 * (seed % 4))
        lp_scores = fit_one(X, signs, fit_function=fit_lp).compute_scores(X)[0]
        is_required = lp_scores * signs >= 1 - 1e-7
        expected = oracle.compute_min_errors(X, signs, np.where(is_required, 100, 1))
        batch = fit_one(X, signs, fit_function=fit_iplp)
        assert_proven(batch, X, signs, expected)
        assert not batch.find_errors(X, signs)[0, is_required].any()


@pytest.mark.parametrize("kind", ["decimals", "likert", "duplicated", "zero-inflated", "p-values"])
def test_ip_matches_oracle(kind):
    for seed in range(8):
        X, signs = make_degenerate_table(kind, seed, 12, 1 + seed % 2, noise=2)
        batch = fit_one(X, signs, fit_function=fit_ip)
        assert batch.proven[0]
        assert batch.intercept[0] == 1
        assert batch.objective[0] == oracle.compute_min_errors_with_unit_intercept(X, signs)


def test_oracle_reads_values_as_decimals():
    X = [["0.1", "0.7"], ["0.2", "0.8"], ["0.3", "0.9"]]
    assert oracle.read_fractions(X)[0][0] == Fraction(1, 10)
    assert oracle.compute_min_errors(X, [1, -1, 1]) == 1
