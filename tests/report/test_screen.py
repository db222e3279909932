"""The default summary fits on one screen, and omits nothing that changes a result's meaning."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from separatrix import FisherLDF, compare, describe, load_dataset, validate
from separatrix.option_names import use_flag_names
from separatrix.report.document import Deferred, Detail, Document, Paragraph, Section
from separatrix.report.terminal import render_text
from tests.report.helpers import classify_by_formula, generate_noise, render_screen


def test_detail_is_built_only_when_shown():
    calls = []

    def build_blocks():
        calls.append(1)
        return [Paragraph("long")]

    answer = [Detail([Deferred(build_blocks)], [Paragraph("short")])]
    document = Document("Title", "x", answer, [Section("Evidence", [Detail([Paragraph("more")])])])
    with use_flag_names():
        *lines, advice = render_text(document).splitlines()
    assert lines == ["Title: x", "", "short"] and "--details" in advice and not calls
    assert "--out" in advice and "--out" not in render_text(document, has_report=True)
    expected = ["Title:", "x", "long", "Evidence", "========", "more"]
    assert render_text(document, details=True).split() == expected


def test_summaries_fit_one_screen_with_the_rule_before_the_estimates(banknote_study, pima_study):
    iris = load_dataset("iris")
    one_method_study = compare(*iris, methods=["fisher"], subsets=[list(iris[0])], folds=4)
    for result in (one_method_study, describe(*iris), validate(FisherLDF().fit(*iris), *iris)):
        assert len(str(result).splitlines()) <= 24 < len(result.to_text(details=True).splitlines())
    for study in (banknote_study, pima_study):
        text = str(study)
        assert len(text.splitlines()) <= 30
        assert text.index("score =") < text.index("On new cases") and "Errors by" not in text


def test_screen_has_the_estimates_and_a_row_for_each_of_few_methods(pima_study):
    best, text = pima_study.overall, render_screen(pima_study)
    for label, name in [("Balanced error", "loss"), ("Sensitivity", "sensitivity"), ("NPV", "npv")]:
        value, low, high = (f"{best[name + suffix]:.1%}" for suffix in ("", "_low", "_high"))
        assert f"{label} {value} ({low} to {high})" in text
    assert all(re.search(rf" {method} [\d.]+% ", text) for method in ("lasso", "logit"))


def test_additive_formula_evaluates_to_the_scores(pima):
    X, y = pima
    study = compare(X, y, methods=["additive"], subsets=[list(X)], folds=4)
    formula = " ".join(re.search(r"score = (.*?)\n\n", str(study), re.S)[1].split())
    assert "max(0," in formula and "[" in formula
    expression = formula.replace("[", "(").replace("]", ")")
    scores = eval(expression, {"max": np.maximum, "log": np.log, **X})
    np.testing.assert_allclose(scores, study.model.decision_function(X), atol=1e-9)


def test_long_rule_is_replaced_by_a_notice_and_never_cut():
    X, y = generate_noise(200, 24)
    X = pd.DataFrame(X + y[:, None]).add_prefix("a_variable_with_a_long_name_number_")
    for result in (compare(X, y, methods=["fisher"], subsets=[list(X)], folds=4), describe(X, y)):
        assert "too long for one screen" in str(result) and "score =" not in str(result)
        assert result.to_text(details=True).split("A score of 0")[0].count(" * ") == 24


def test_shortest_rule_replaces_a_best_rule_that_is_too_long():
    X, y = generate_noise(300, 22)
    X[:, 0] += 3 * y
    X = pd.DataFrame(X).add_prefix("a_variable_with_a_long_name_number_")
    study = compare(X, y, methods=["ridge", "fisher"], subsets=[list(X), list(X)[:1]], folds=4)
    long_rule = study.errors.query("method == 'ridge' and size == 22").iloc[0]
    model = compare(X, y, methods=["ridge"], subsets=[list(X)], folds=2).fitted_model
    text = str(replace(study, overall=long_rule, fitted_model=model))
    assert text.index("too long") < text.index("This shorter rule") < text.index("score =")
    assert classify_by_formula(text, X) == list(study.shortest_model.predict(X))


def test_screen_keeps_unproven_search_dropped_rows_and_notes():
    X, y = generate_noise(150, 7)
    X = pd.DataFrame(X + 0.4 * y[:, None]).add_prefix("x")
    study = compare(X, y, methods=["rip"], subsets=[list(X)], folds=2, max_work=1000)
    dataset = replace(study.dataset, dropped_row_count=50, missing_counts=(("x0", 50),))
    text = render_screen(replace(study, dataset=dataset, notes=("A note on the plan.",)))
    assert "stopped without a proof" in text and "A note on the plan." in text
    assert "50 of 200 rows (25.0%) were left out" in text


def test_screen_states_separation(banknote_study):
    assert "by a linear rule on Bottom and Diagonal" in render_screen(banknote_study)
