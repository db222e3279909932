"""Shinmura's Tables 1 to 6, against independent fits and against what the paper reports."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from separatrix import QDF, InputError, compare, load_dataset, load_study
from separatrix.cli.main import run_command
from tests.support import TESTS_DIRECTORY, assert_close, load_frame

EQUAL_PRIOR_LDA = LinearDiscriminantAnalysis(priors=[0.5, 0.5])
TABLE_TITLES = [f"Table {number}. " for number in range(1, 7)]


@pytest.fixture(scope="module")
def exam():
    return load_dataset("exam")


@pytest.fixture(scope="module")
def study(exam):
    return compare(*exam, methods="fisher,hsvm,rip", paper=True, n_jobs=1)


@pytest.fixture(scope="module")
def tables(study):
    return study.paper_tables


def test_models_have_the_papers_numbers(tables):
    expected = [
        "1,2,3,4",
        "1,2,4",
        "2,3,4",
        "2,4",
        "1,3,4",
        "1,2,3",
        "1,4",
        "3,4",
        "1,2",
        "2,3",
        "1,3",
    ]
    assert tables.models["variables"].loc[1:11].tolist() == expected
    assert tables.table2.loc["rip"].index.tolist() == list(range(1, 12))
    assert tables.table2.loc["hsvm"].index.tolist() == [1, 2, 3, 4]
    assert tables.table3.columns.unique("model").tolist() == [1, 2, 3, 4]
    assert tables.table4.columns.unique("model").tolist() == [5, 6, 7, 8]
    assert tables.table5.index.unique("method").tolist() == ["rip", "hsvm"]
    assert tables.table6.index.unique("model").tolist() == [1, 4]


def test_table1_counts_the_errors_of_methods_that_the_study_did_not_run(tables, exam):
    X, y = exam
    assert tables.table1["rip"].tolist()[1:] == tables.table1["logistic"].tolist()[1:] == [0, 0, 0]
    assert tables.table1["rip_proven"].all()
    for step in tables.table1.itertuples():
        values = X[step.features.split("+")]
        for count, classifier in [(step.fisher, clone(EQUAL_PRIOR_LDA)), (step.qdf, QDF())]:
            assert count == (classifier.fit(values, y).predict(values) != y).sum()


def test_tables_2_to_5_follow_from_the_exported_folds_and_coefficients(tables, exam):
    X, y = exam
    counts = tables.draw_folds().drop(columns="row").to_numpy().T
    assert (counts.sum(axis=0) == 100).all() and (counts.sum(axis=1) == 124).all()
    exported = tables.compute_fold_coefficients([2, 7]).query("method == 'rip' and fold > 0")
    for model, ranges in [(2, tables.table3), (7, tables.table4)]:
        rules = exported[exported["model"] == model].pivot(
            index="fold", columns="term", values="coefficient"
        )
        scores = rules.to_numpy() @ X.assign(**{"(intercept)": 1})[rules.columns].to_numpy().T
        is_error = scores * np.where(y == "pass", 1, -1) <= 1e-9
        m1, m2 = (is_error * counts).sum(axis=1) / 124, is_error.mean(axis=1)
        assert_close(tables.table2.loc[("rip", model), ["m1", "m2"]], [m1.mean(), m2.mean()])
        assert_close(ranges.loc["rip", model], [[m1.min(), m1.max()], [m2.min(), m2.max()]])
        if model == 2:
            percentiles = tables.table5.loc["rip"].loc[2, rules.columns]
            assert_close(percentiles, rules.quantile([0.975, 0.5, 0.025]))


def test_table2_reproduces_the_papers_findings(tables):
    rip, fisher = tables.table2.loc["rip"], tables.table2.loc["fisher"]
    assert (rip["m1"] == 0).tolist() == [True] * 4 + [False] * 7
    assert rip.index[rip["best"]].tolist() == [4]
    assert rip.loc[4, "m2"] == pytest.approx(0.00863, abs=0.002)
    assert fisher.loc[4, "m2_diff"] == pytest.approx(0.0905, abs=0.01)


def test_table6_has_the_papers_counts_only_for_the_samples_own_interval(tables):
    assert tables.table6.loc[1, "sample outlier"].between(2, 8).all()
    assert (tables.table6.loc[1, "outlier"] > 60).all()


def test_leave_one_out_matches_scikit_learn_for_cases_subjects_and_weights():
    X, y = (values.iloc[::4] for values in load_frame("iris_vv", ["Sepal.Length", "Petal.Width"]))
    subjects, weights = np.arange(25) // 2, np.arange(25) % 2 + 1
    repeated = np.repeat(np.arange(25), weights)
    for options, rows, units in [
        ({}, np.arange(25), np.arange(25)),
        ({"groups": subjects}, np.arange(25), subjects),
        ({"sample_weight": weights}, repeated, np.arange(len(repeated))),
    ]:
        study = compare(X, y, "fisher", [list(X)], folds=2, paper=True, **options)
        predicted = cross_val_predict(
            EQUAL_PRIOR_LDA,
            X.to_numpy()[rows],
            y.to_numpy()[rows],
            groups=units,
            cv=LeaveOneGroupOut(),
        )
        assert_close(study.paper_tables.table2["loo"], [(predicted != y.iloc[rows]).mean()])


def test_leave_one_out_spends_its_budget_on_the_best_models_first(exam, tables):
    assert tables.table2["loo"].notna().all()
    limited = compare(*exam, methods="fisher", folds=5, paper=True, effort=0.001).paper_tables
    assert limited.table2["loo"].notna().tolist() == limited.table2["best"].tolist()
    assert "effort multiplies" in " ".join(str(limited).split())


def test_saved_study_has_the_same_tables_without_its_cases(study, tables, tmp_path):
    (tmp_path / "study.json").write_text(study.to_json())
    loaded = load_study(tmp_path).paper_tables
    assert str(loaded) == str(tables)
    assert json.loads(loaded.to_json()) == json.loads(tables.to_json())
    with pytest.raises(InputError, match="case files"):
        loaded.draw_folds()


def test_version_1_study_has_all_tables_but_not_its_folds():
    tables = load_study(TESTS_DIRECTORY / "saved" / "study-v1.json").paper_tables
    assert len(tables.table1) and tables.table2["loo"].notna().any()
    assert re.findall(r"^Table \d\. ", str(tables), re.M) == TABLE_TITLES
    with pytest.raises(InputError, match="other versions"):
        tables.compute_fold_coefficients()


def test_command_prints_and_saves_the_separable_models(tmp_path, capsys):
    arguments = [
        "compare",
        "exam",
        "--paper",
        "--separable-only",
        "--methods",
        "hsvm",
        "--folds",
        "4",
        "--out",
    ]
    assert run_command([*arguments, str(tmp_path)]) == 0
    assert re.findall(r"^Table \d\. ", capsys.readouterr().out, re.M) == TABLE_TITLES
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(title in page for title in TABLE_TITLES)
    assert pd.read_csv(tmp_path / "case-folds.csv").shape == (124, 5)
    assert set(pd.read_csv(tmp_path / "fold-coefficients.csv")["model"]) == {1, 2, 3, 4}
    assert load_study(tmp_path).paper_tables.models.index.tolist() == [1, 2, 3, 4]


def test_overlapping_classes_and_a_classifier_of_the_users_own():
    X, y = load_frame("iris_vv", ["Sepal.Length", "Petal.Width"])
    tables = compare(X, y, ["lp", EQUAL_PRIOR_LDA], folds=2, paper=True).paper_tables
    assert tables.table3.empty and not tables.table5.empty
    assert tables.table2["loo"].notna().groupby("method").all().to_dict() == {
        "lp": True,
        "LinearDiscriminantAnalysis": False,
    }
    empty = tables.select_separable()
    assert "Tables 2 to 6 are empty" in str(empty) and json.loads(empty.to_json())["table5"] == []


def test_unproven_counts_and_screened_models_are_marked():
    X, y = load_frame("pima", ["glu", "bp", "bmi", "age"])
    tables = compare(X, y, "fisher", "stepwise", 2, paper=True, max_work=1_000).paper_tables
    text = " ".join(str(tables).split())
    assert not tables.table1["rip_proven"].iloc[-1] and "not a proven minimum at p =" in text
    assert "selected on all the cases" in text


def test_invalid_requests_are_rejected(exam, tables):
    with pytest.raises(InputError, match="need paper=True"):
        compare(*exam, separable_only=True)
    with pytest.raises(InputError, match="from 1 to 15, got 16"):
        tables.compute_fold_coefficients([16])
    with pytest.raises(InputError, match="two classes, got 3"):
        _ = compare(*load_dataset("penguins"), "fisher", 1, folds=2, paper=True).paper_tables
