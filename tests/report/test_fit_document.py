"""The document of one fitted rule."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from separatrix import IPOLDF, FisherLDF, LogisticLDF, linear_rule, load_dataset
from separatrix.fitting.fit import fit_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from separatrix.option_names import use_flag_names
from tests.report.helpers import classify_by_formula, fit_method, generate_noise, render_unwrapped
from tests.support import load_frame


def test_students_at_the_pass_mark_are_not_misclassified():
    X, y = load_dataset("exam")
    pass_mark = X.sum(axis=1)[y == "pass"].min()
    text = render_unwrapped(
        linear_rule(dict.fromkeys(X, 1), -pass_mark, ["fail", "pass"]).summary(X, y)
    )
    assert "misclassifies 0 of 124 cases" in text and "on the boundary" in text


def test_ip_reports_the_error_count_of_predict():
    X, y = load_dataset("exam")
    estimator = IPOLDF().fit(X, y)
    errors = np.flatnonzero(estimator.predict(X) != y).tolist()
    summary = estimator.summary()
    text, content = render_unwrapped(summary), json.loads(summary.to_json())
    assert f"misclassifies {len(errors)} of 124" in text and f"gets {len(errors)} cases" in text
    assert (content["n_errors"], content["misclassified_rows"]) == (len(errors), errors)
    assert "This minimum is proven" not in text and "objective is at its proven minimum" in text
    assert classify_by_formula(str(summary), X) == (estimator.predict(X) == "pass").tolist()


def test_leave_one_out_error_and_notes_are_printed():
    result = fit_method("qdf", *load_dataset("iris"))
    diagnostics = replace(result.model.diagnostics, notes=("The covariance is singular.",))
    model = replace(result.model, diagnostics=diagnostics)
    text = render_unwrapped(replace(result, model=model, leave_one_out_error=0.25))
    assert "and 25.0% when each is left out in turn." in text and "covariance is singular." in text
    assert "Leave-one-out error 25.0%" in text


@pytest.mark.parametrize(
    ("max_work", "expected"), [(10**9, "Each pair's search finished"), (1000, "of 3 pairs")]
)
def test_vote_over_pairs_states_its_searches_and_is_never_proven(max_work, expected):
    X = generate_noise(45, 3)[0]
    dataset = build_dataset(X, np.arange(45) % 3, allow_multiclass=True)
    result = fit_dataset(dataset, METHODS["rip"].configure(max_work=max_work))
    text = " ".join(str(result).split())
    assert expected in text and "proven" not in text


@pytest.mark.parametrize("params", [{}, {"criterion": "errors"}, {"cutoff": 0.9}])
def test_balanced_criterion_is_suggested_only_if_the_default_misses_a_small_class(params):
    text = render_unwrapped(
        fit_method("logit", generate_noise(100, 2)[0], np.arange(100) < 10, **params)
    )
    assert ("criterion='balanced' weights the classes equally" in text) == (not params)


def test_long_rule_is_printed_only_in_the_details():
    result = fit_method("fisher", *generate_noise(200, 45))
    assert "has 45 coefficients" in str(result) and "* x44" not in str(result)
    assert "* x44" in result.to_text(details=True)


def test_balanced_objective_is_printed_as_a_rate():
    X, y = load_frame("pima", ["glu"])
    result = fit_method("rip", X, y, criterion="balanced")
    expected = 1 - balanced_accuracy_score(y == "Yes", result.cases.predicted)
    text = render_unwrapped(result)
    assert f"Its balanced error is {expected:.1%}. This minimum is proven" in text
    assert "no linear rule has a lower balanced error" in text


def test_constrained_proof_names_the_constraint():
    text = render_unwrapped(fit_method("rip", *load_dataset("iris"), criterion="sensitivity=1"))
    assert "proven: with a sensitivity of at least 1 on these cases, no linear rule" in text
    assert "False positive rate on these cases 2.0%" in text


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_odds_ratios_are_readable_at_any_scale(scale):
    X, y = load_dataset("iris")
    text = render_unwrapped(LogisticLDF().fit(X[["Sepal.Length"]] * scale, y).summary())
    row = re.search(r"Odds ratio 95% interval -+ Sepal.Length (\S+) (\S+) (\S+) to (\S+)", text)
    step, ratio, low, high = map(float, row.groups())
    # The slope is 2.0129 in R's glm.
    assert ratio == pytest.approx(np.exp(2.0129 * step / scale), rel=1e-3)
    assert 1.1 < low < ratio < high < 100


def test_category_levels_are_quoted():
    X, y = generate_noise(60, 1)
    table = pd.DataFrame({"dose": X[:, 0], "size": np.resize(["20-50", ">50"], 60)})
    text = render_unwrapped(LogisticLDF().fit(table, y).summary())
    assert '* [size is ">50"]' in text and "size=>50" not in text
    assert 'Nothing is added when size is "20-50"' in text


@pytest.mark.parametrize(("dropped_count", "is_reported"), [(11, False), (12, True)])
def test_warns_if_over_a_tenth_of_rows_are_dropped(dropped_count, is_reported):
    dataset = replace(
        build_dataset(*load_dataset("iris")),
        dropped_row_count=dropped_count,
        missing_counts=(("dose", 9), ("age", 3)),
    )
    text = render_unwrapped(fit_dataset(dataset, METHODS["fisher"]))
    warning = "rows (10.7%) were left out for missing values in dose (9) and age (3)"
    assert (warning in text, "impute=True" in text) == (is_reported, is_reported)


def test_advice_names_parameters_in_python_and_flags_in_the_command():
    result = fit_method("rip", *generate_noise(150, 25), max_work=1000)
    text = render_unwrapped(result)
    assert "time_limit or max_work" in text and "to_json()" in text
    assert not re.search(r"--[a-z]", text)
    with use_flag_names():
        text = render_unwrapped(result)
    assert "--time-limit or --max-work" in text and "--json" in text and "to_json" not in text


def test_formula_states_logarithms_and_imputed_values():
    X, y = load_dataset("iris")
    X = X[["Petal.Length", "Petal.Width"]].mask(np.eye(100, 2, dtype=bool))
    estimator = FisherLDF(impute=True, log=["Petal.Width"]).fit(X, y)
    text = render_unwrapped(estimator.summary())
    length, width = X.median()
    assert "* log(Petal.Width)" in text and "natural logarithm" in text
    assert f"use Petal.Length = {length:g} and Petal.Width = {width:g}." in text


def test_additive_rule_is_printed_in_full_with_curves_in_the_page():
    result = fit_method("additive", *load_frame("pima_full"))
    text, content = render_unwrapped(result), json.loads(result.to_json())
    assert len(content["coefficients"]) == len(result.model.classifier.terms) > 5
    assert all(f"{term} {value:g} " in text for term, value in content["coefficients"].items())
    assert "<h2>What each variable adds" in result.to_html()
