"""A study's document agrees with the study and with itself."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from separatrix import compare, load_dataset, load_study
from separatrix.methods.registry import METHODS
from separatrix.report.documents.methods import build_method_table
from tests.report.helpers import classify_by_formula, generate_noise, get_blocks, render_unwrapped

MEASURES = {
    "Balanced error on new cases": "loss",
    'Sensitivity ("Yes")': "sensitivity",
    'Specificity ("No")': "specificity",
    "PPV": "ppv",
    "NPV": "npv",
}


@pytest.mark.parametrize(
    ("criterion", "objective", "guessing"),
    [
        ("errors", "the error rate", "Error by guessing 34.0%"),
        ("auto", "the balanced error", "Balanced error by guessing 50.0%"),
        ("Yes=5", "the mean cost of errors", "Mean cost by guessing 0.660"),
        ("sensitivity=0.9", "false positives at 90% sensitivity", "rate by guessing 90.0%"),
        ("specificity=0.8", "false negatives at 80% specificity", "rate by guessing 80.0%"),
    ],
)
def test_first_line_names_the_criterion(pima, criterion, objective, guessing):
    study = compare(*pima, methods=["logit"], subsets=["glu+age"], criterion=criterion, folds=10)
    assert f"minimizing {objective}" in str(study).splitlines()[0]
    assert guessing in render_unwrapped(study)


def test_answer_has_every_measure_with_its_interval(pima_study):
    best, text = pima_study.overall, render_unwrapped(pima_study)
    for label, name in MEASURES.items():
        value, low, high = (f"{best[name + suffix]:.1%}" for suffix in ("", "_low", "_high"))
        assert f"{label} {value} (95% interval {low} to {high})" in text
    assert f"AUC {best['auc']:.2f} (95% interval {best['auc_low']:.2f} to" in text


def test_best_rule_has_one_value_for_each_measure(pima_study):
    best = pima_study.overall
    for title, names in [
        ("Errors by method", {"Balanced error": "loss"}),
        ("Errors by class", {"Sensitivity": "sensitivity", "Specificity": "specificity"}),
    ]:
        table = get_blocks(pima_study, title)[0]
        row = next(row for row in table.format_rows(20) if row[0] == best["method"])
        cells = dict(zip((column.title for column in table.columns), row, strict=True))
        assert [cells[label] for label in names] == [f"{best[n]:.1%}" for n in names.values()]


def test_difference_plot_matches_its_table(pima_study):
    table, figure = get_blocks(pima_study, "Paired comparison")
    figure.draw(ax := Figure().add_subplot())
    expected = [float(row[1]) for row in table.format_rows(20)]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), expected, atol=0.051)


def test_shortest_rule_is_printed_with_its_cost(pima):
    X, y = pima
    study = compare(X, y, methods=["additive", "logit"], subsets=["glu+age+ped", list(X)], folds=20)
    best, shortest, text = study.overall, study.shortest, render_unwrapped(study)
    assert shortest.name != best.name
    assert f"has {shortest['n_terms']} terms in place of {best['n_terms']}." in text
    cost = round(100 * shortest["loss"], 1) - round(100 * best["loss"], 1)
    assert (f"adds about {cost:.1f} percentage points" if cost > 0 else "is no higher") in text
    printed_rule = study.to_text(details=True).split("The shortest rule")[1]
    assert classify_by_formula(printed_rule, X) == list(study.shortest_model.predict(X) == "Yes")


def test_selection_frequencies_are_listed(pima_study):
    text = render_unwrapped(pima_study)
    name, frequency = pima_study.selection_frequencies.iloc[0]
    assert f"{name} {frequency:.0%} yes" in text


def test_methods_are_explained_and_a_missing_one_has_a_reason(pima_study):
    assert "hsvm has no row because it needs groups that separate" in render_unwrapped(pima_study)
    explanations = build_method_table(METHODS).columns[1].values
    assert len(set(explanations)) == len(METHODS) and "As you gave it." not in explanations


@pytest.mark.usefixtures("skip_plots")
def test_constant_rule_is_not_given_the_estimates_of_other_rules():
    X, _ = generate_noise(80, 1)
    study = compare(X, np.arange(80) % 5 == 0, methods=["lp"], criterion="errors", folds=10)
    answer = render_unwrapped(study).split("Errors by method")[0]
    assert 'names "False" for every case' in answer and "x0" not in answer
    assert "error is 20.0%, its sensitivity 0.0% and its specificity 100.0%" in answer
    assert "Sensitivity" not in study.to_html().split("</section>")[0]


def test_coefficient_table_has_the_digits_of_the_formula():
    X, y = load_dataset("banknote")
    study = compare(X[["Length"]], y, methods=["rip"], folds=10)
    slope, intercept = (
        float(row[1]) for row in get_blocks(study, "Coefficients")[0].format_rows(2)
    )
    assert list(slope * X["Length"] + intercept >= 0) == list(study.model.predict(X) == "genuine")


def test_separable_data_get_a_linear_rule_and_shinmuras_choice(banknote_study):
    answer = render_unwrapped(banknote_study).split("Errors by method")[0]
    assert "score =" in answer and "by a linear rule on Bottom and Diagonal" in answer
    assert "Shinmura's choice, by the least M2" in answer


def test_plan_note_is_in_the_answer(pima_study):
    text = render_unwrapped(replace(pima_study, plan_note="Nine subsets were skipped."))
    assert text.index("Nine subsets were skipped.") < text.index("Errors by method")


def test_study_without_case_files_has_the_same_estimates(pima_study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("separatrix.report.plots.svg.render_svg", lambda figure: b"")
        pima_study.save(tmp_path)
    for path in tmp_path.glob("case-*"):
        path.unlink()
    study = load_study(tmp_path)
    assert not study.has_cases and "opened without its case file" in study.to_html()
    percentages = [re.findall(r"[\d.]+%", str(each)) for each in (study, pima_study)]
    assert percentages[0] == percentages[1] and '200 cases (132 "No"' in render_unwrapped(study)


def test_version_1_study_prints_without_the_newer_measures():
    study = load_study(Path(__file__).parents[1] / "saved" / "study-v1.json")
    text, page = render_unwrapped(study), study.to_html()
    assert f"Error on new cases {study.overall['error']:.1%}" in text
    assert "AUC" not in text and "PPV" not in page and not re.search(r"\bnan\b", text)


def test_wide_study_prints_compactly():
    X, y = generate_noise(30, 600)
    study = compare(pd.DataFrame(X), y, methods=["ridge", "fisher"], folds=4)
    assert len(study.to_text(details=True).splitlines()) < 150
