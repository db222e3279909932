"""The values, knots and text of an additive rule's terms."""

from collections import Counter

import numpy as np
import pytest

from separatrix.preprocessing.terms import Factor, Term, evaluate_terms
from separatrix.preprocessing.terms_dictionary import build_candidate_terms
from separatrix.preprocessing.terms_text import format_term


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        (Term(0, "linear"), "a", [-6, 0, 2, 6]),
        (Term(0, "linear", log_scale=2), "log(1 + a/2)", np.log([1 / 4, 1, 2, 4])),
        (Term(0, "hinge", -1), "max(0, a + 1)", [0, 1, 3, 7]),
        (Term(0, "hinge", 2, 1), "max(0, log(1 + a) - log(1 + 2))", np.log([1, 1, 1, 7 / 3])),
        (Term(0, "step", 2), "[a > 2]", [0, 0, 0, 1]),
        (Term(0, "step", 5.2e-5), "[a > 0.000052]", [0, 0, 1, 1]),
        (Term(0, "product", 2, factor=Factor(1, 0)), "(a - 2) * b", [-8, 0, 0, 4]),
    ],
)
def test_term_values_and_text(term, text, expected):
    X = np.array([[-6.0, 1], [0, 0], [2, 1], [6, 1]])
    np.testing.assert_allclose(evaluate_terms([term], X)[0], expected, atol=1e-15)
    assert format_term(term, ["a", "b"]) == text


def test_logarithm_is_finite_and_increasing_for_all_values():
    X = np.array([[-1e308], [-1], [0], [1e-300], [1e308]])
    (values,) = evaluate_terms([Term(0, "linear", log_scale=1e-300)], X)
    assert np.isfinite(values).all() and (np.diff(values) > 0).all()


def test_knots_are_rounded_quantiles():
    values = np.linspace(0.123, 199.877, 1000)
    terms = build_candidate_terms(values[:, None], np.ones(1000))
    assert [t.knot for t in terms if t.kind == "hinge"] == [20, 60, 100, 140, 180]
    assert [t.knot for t in terms if t.kind == "step"] == list(range(20, 200, 20))


def test_an_extreme_value_does_not_coarsen_the_knots():
    values = np.r_[-9999, np.arange(99) % 5 + 1.0]
    terms = build_candidate_terms(values[:, None], np.ones(100))
    assert [t.knot for t in terms if t.kind == "step"] == [1, 2, 3, 4]


def test_only_skewed_numeric_columns_get_a_logarithm():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(5, 1, 500), rng.normal(size=500), rng.random(500) < 0.05, np.ones(500)]
    terms = build_candidate_terms(X, np.ones(500))
    assert [t.log_scale for t in terms if t.kind == "linear"] == [40, None, None, None]
    assert [t.kind for t in terms if t.column >= 2] == ["linear", "linear"]


@pytest.mark.parametrize(("column_count", "terms_per_column"), [(107, 15), (108, 4), (501, 1)])
def test_many_columns_get_fewer_knots(column_count, terms_per_column):
    X = np.tile(np.arange(100.0)[:, None], column_count)
    counts = Counter(term.column for term in build_candidate_terms(X, np.ones(100)))
    assert counts == dict.fromkeys(range(column_count), terms_per_column)
