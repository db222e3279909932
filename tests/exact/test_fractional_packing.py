"""The fractional packing against the greedy one, and its certificates against the checker."""

import numpy as np
import pytest

from separatrix import InputError
from separatrix.methods import exact_proof
from separatrix.methods.exact import fit_iplp, fit_rip
from separatrix.parallel.context import ExecutionContext
from separatrix.proof.checker import Case, check_certificate, compute_digest
from tests.degenerate_tables import ALL_TABLE_KINDS, make_degenerate_table
from tests.exact.helpers import fit_one, force_fractional_packing
from tests.support import load_arrays


@pytest.mark.parametrize("fit_function", [fit_rip, fit_iplp])
@pytest.mark.parametrize("kind", ["decimals", "likert", "dummies", "zero-inflated", "epoch"])
def test_rules_equal_those_of_the_greedy_packing(monkeypatch, kind, fit_function):
    X, signs = make_degenerate_table(kind, 0, 70, 6)
    rng = np.random.default_rng(0)
    weights = np.vstack((np.ones(70), rng.poisson(1, 70), rng.lognormal(size=70)))
    expected = fit_function(X, signs, weights)
    force_fractional_packing(monkeypatch)
    batch = fit_function(X, signs, weights)
    assert batch.tie_broken.all()
    np.testing.assert_array_equal(batch.coef, expected.coef)


def test_values_too_close_for_float32_are_left_to_the_greedy_packing(monkeypatch):
    force_fractional_packing(monkeypatch)
    X, signs = make_degenerate_table("close small values", 202, 300, 2)
    assert fit_one(X, signs, max_work=1e8).proven[0]


@pytest.mark.parametrize("seed", [85, 113])
def test_nodes_too_thin_for_float32_are_left_to_the_greedy_packing(seed):
    """Branching in such a node without a bound takes over ten times this `max_work`."""
    rng = np.random.default_rng(seed)
    levels, offset = rng.integers(0, 5, (110, 5)), {85: 3e-5, 113: 3e-6}[seed]
    X = levels + offset * rng.integers(0, 2, (110, 5)) * (rng.random((110, 5)) < 0.1)
    signs = np.where(X[:, 0] + X[:, 1] - 4 + 2 * rng.normal(size=110) > 0, 1, -1)
    assert fit_one(X, signs, max_work=2e8).proven[0]


def test_rule_is_invariant_to_thread_count():
    X, signs = load_arrays("pima")
    parallel_batch = fit_one(X, signs, context=ExecutionContext(n_jobs=3))
    assert (parallel_batch.objective[0], parallel_batch.tie_broken[0]) == (34, True)
    np.testing.assert_array_equal(parallel_batch.coef, fit_one(X, signs).coef)


def certify_minimum(X, signs, weights, max_work=1e10):
    """Return the minimum that the independent checker accepts, and the one from the search."""
    batch = fit_one(X, signs, weights)
    objective, rule = int(batch.objective[0]), np.append(batch.coef[0], batch.intercept[0])
    limits = {"max_work": max_work, "time_limit": None, "context": ExecutionContext()}
    certificate = exact_proof.build_certificate(X, signs, weights, objective, rule, **limits)
    cases = list(map(Case, X.tolist(), (signs > 0).tolist(), weights.tolist()))
    certificate |= {
        "data_sha256": compute_digest(cases),
        "class_costs": [1, 1],
        "minimum": objective,
        "intercept": rule[-1],
        "coefficients": rule[:-1],
    }
    return check_certificate(certificate, cases), objective


@pytest.mark.parametrize("kind", ALL_TABLE_KINDS)
def test_checker_accepts_certificates_of_degenerate_tables(kind):
    has_extreme_rows = kind in ("missing codes", "p-values", "wide ranges")
    for seed, shape in enumerate([(14, 1), (14, 2)] if has_extreme_rows else [(60, 1), (60, 4)]):
        X, signs = make_degenerate_table(kind, seed, *shape)
        weights = 1.0 + np.arange(len(X)) % (3 if seed else 1)
        checked_minimum, objective = certify_minimum(X, signs, weights)
        assert checked_minimum == objective


def test_certificate_rejects_columns_that_are_collinear_only_to_within_rounding():
    X, signs = make_degenerate_table("decimals", 0, 30, 2)
    with pytest.raises(InputError, match="collinear only to within rounding"):
        certify_minimum(np.column_stack((X, X[:, 0] / 7)), signs, np.ones(30))


def test_certificate_is_rejected_past_its_limits(monkeypatch):
    X, signs = make_degenerate_table("decimals", 0, 80, 4)
    with pytest.raises(InputError, match="did not finish within max_work"):
        certify_minimum(X, signs, np.ones(80), max_work=1e5)
    monkeypatch.setattr(exact_proof, "MAX_CONFLICT_COUNT", 10)
    with pytest.raises(InputError, match="10 conflicts"):
        certify_minimum(X, signs, np.ones(80))
