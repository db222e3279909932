"""A printed formula classifies as its rule does."""

from fractions import Fraction

import numpy as np
import pytest

from separatrix.methods.batch import LinearBatch
from separatrix.report.formula import format_class_functions, format_coefficients
from tests.report.helpers import (
    classify_by_formula,
    fit_method,
)
from tests.support import load_frame


def build_classifier(coef, intercept):
    values = {"coef": np.array([coef], float), "intercept": np.array([intercept], float)}
    return LinearBatch(status=np.zeros(1, np.int8), **values)


@pytest.mark.parametrize("method", ["rip", "lp", "svm1", "logistic", "fisher"])
@pytest.mark.parametrize("offset", [0, 1_700_000_000])
def test_printed_formula_preserves_classes(method, offset):
    table, labels = load_frame("banknote", ["Length", "Left", "Right"])
    table = (table + offset).round(1)
    result = fit_method(method, table, labels)
    assert classify_by_formula(str(result), table) == (result.cases.scores >= 0).tolist()


def test_coefficients_use_fewest_digits_that_preserve_classes():
    classifier = build_classifier([1 / 3], -1)
    assert format_coefficients(classifier, np.array([[0.0], [9.0]])) == ["0.3333", "-1"]
    assert format_coefficients(classifier, np.array([[0.0], [3.000001], [9.0]])) == [
        "0.3333333",
        "-1",
    ]


def test_rounding_keeps_the_classes_of_more_cases_than_it_screens():
    rng = np.random.default_rng(0)
    X, functions = rng.normal(size=(20_000, 3)) * [1, 1, 1e3], rng.normal(size=(4, 4))
    rounded = np.array(format_class_functions(functions, X), dtype=float)
    exact, printed = (np.c_[X, np.ones(len(X))] @ values.T for values in (functions, rounded))
    assert (rounded != functions).all() and (exact.argmax(1) == printed.argmax(1)).all()
    decimals = format_coefficients(build_classifier(functions[0, :3], functions[0, 3]), X)
    assert (
        (np.c_[X, np.ones(len(X))] @ np.array(decimals, float) >= 0) == (exact[:, 0] >= 0)
    ).all()


def test_boundary_case_stays_positive():
    x = np.array([[0.0], [2.99], [3.0], [9.0]])
    assert format_coefficients(build_classifier([2], -6), x) == ["2", "-6"]
    slope, constant = map(Fraction, format_coefficients(build_classifier([1 / 3], -1), x))
    assert slope * Fraction("2.99") + constant < 0 <= slope * 3 + constant


def test_coefficients_are_not_rounded_without_cases():
    assert format_coefficients(build_classifier([1 / 3, -44], 0), None) == [repr(1 / 3), "-44", "0"]


def test_small_coefficients_have_no_exponent():
    classifier = build_classifier([-5.26234e-5], 1)
    assert format_coefficients(classifier, np.array([[0.0], [9e4]])) == ["-0.00005262", "1"]
