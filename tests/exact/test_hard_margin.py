"""Separability, its counterexamples, and the hard-margin rule."""

import numpy as np
import pytest

from separatrix.methods.batch import FitStatus
from separatrix.methods.hard_margin import find_overlap_witness, fit_hard_margin, is_separable
from tests.degenerate_tables import ALL_TABLE_KINDS, make_degenerate_table
from tests.oracle import compute_min_errors
from tests.support import assert_close, load_arrays, load_reference


@pytest.mark.parametrize(
    ("entry", "features"),
    [("hard_margin", None), ("hard_margin_Bottom_Diagonal", ["Bottom", "Diagonal"])],
)
def test_hard_margin_matches_reference_on_banknote(entry, features):
    expected = load_reference("hard_margin")[entry]
    X, signs = load_arrays("banknote", features, positive="genuine")
    batch = fit_hard_margin(X, signs, np.ones((1, 200)))
    assert_close(batch.coef[0], expected["coef"])
    assert_close(batch.intercept[0], expected["intercept"])


@pytest.mark.parametrize("kind", ALL_TABLE_KINDS)
def test_table_has_either_a_separating_rule_or_a_witness(kind):
    for seed in range(12):
        X, signs = make_degenerate_table(kind, seed, 12, 1 + seed % 3, noise=0.2 * (seed % 4))
        ones = np.ones((1, 12))
        witness, batch = find_overlap_witness(X, signs, ones[0]), fit_hard_margin(X, signs, ones)
        assert is_separable(X, signs, ones)[0] == (witness is None)
        if batch.status[0] == FitStatus.FAILED:
            # The maximum margin, though not separability, can be beyond floating point here.
            assert kind in ("missing codes", "wide ranges")
            assert compute_min_errors(X, signs) == 0
        elif witness is None:
            assert (batch.compute_scores(X) * signs).min() == pytest.approx(1, abs=1e-4)
        else:
            assert batch.status[0] == FitStatus.NOT_SEPARABLE
            assert len(witness) <= X.shape[1] + 2
            assert compute_min_errors(X[witness], signs[witness]) == 1


@pytest.mark.parametrize("min_exponent", [-30, -300])
@pytest.mark.parametrize("tiny_count", [40, 190])
def test_hard_margin_on_p_values_is_the_midpoint_of_the_gap(min_exponent, tiny_count):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        tiny_values = 10 ** rng.uniform(min_exponent, -2, tiny_count)
        values = np.concatenate((tiny_values, rng.random(200 - tiny_count)))
        low, high = np.sort(values)[7:9]
        batch = fit_hard_margin(
            values[:, None], np.where(values < high, -1.0, 1), np.ones((1, 200))
        )
        assert batch.coef[0, 0] == pytest.approx(2 / (high - low))
        assert batch.intercept[0] == pytest.approx(-(high + low) / (high - low))


def test_single_overlapping_case_in_a_long_table_is_found():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    signs, ones = np.where(X[:, 0] > 0.1, 1.0, -1.0), np.ones((1, 20_000))
    assert is_separable(X, signs, ones)[0]
    X[7], signs[7] = (1.0, 0.0), -1.0
    assert not is_separable(X, signs, ones)[0]
    assert 7 in find_overlap_witness(X, signs, ones[0])


def test_wide_tables_with_duplicate_rows_and_collinear_columns_are_separable():
    rng = np.random.default_rng(0)
    for _ in range(100):
        base = np.round(rng.normal(size=(7, 6)), 2)
        X = np.column_stack((base, base[:, 0] + base[:, 1], 3 * base[:, 2]))
        X = X * 10.0 ** rng.integers(-6, 7, 8) + rng.choice([0, 1e3], 8)
        rows = rng.integers(0, 7, 14)
        assert is_separable(X[rows], np.resize([1.0, -1.0], 7)[rows], np.ones((1, 14)))[0]
