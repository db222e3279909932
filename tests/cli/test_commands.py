"""compare, separability, describe and simulate, and what all commands share."""

import html
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris

import separatrix as sx
from tests.support import TESTS_DIRECTORY

SMALL_STUDY = "compare iris --methods fisher,lp --folds 5"


def test_version(command):
    assert command("--version") == (0, f"separatrix {sx.__version__}\n", "")


def test_compare_saves_the_functions_tables_and_prints_its_answer(command, omit_figures):
    run = command(f"{SMALL_STUDY} --seed 3 --max-size 2 --jobs 1 --out study")
    expected = sx.compare(*sx.load_dataset("iris"), ["fisher", "lp"], 2, 5, random_state=3)
    pd.testing.assert_frame_equal(sx.load_study("study").errors, expected.errors)
    assert run.status == 0 and "On new cases" in run.out and "Saved" in run.err
    assert "--out" not in run.out
    files = {"report.html", "errors.csv", "coefficients.csv", "study.json", "model.json"}
    files |= {"shortest-model.json", "case-data.json", "case-losses.json", "tables.xlsx"}
    assert {path.name for path in Path("study").iterdir()} == files
    assert "report of a study" in command("describe iris --out study").get_error_message()


def test_compare_takes_a_list_of_subsets(command):
    study = command(f"{SMALL_STUDY} --json --subsets Sepal.Width+Petal.Width,Sepal.Length").json()
    assert {row["features"] for row in study["errors"]} == {
        "Sepal.Width+Petal.Width",
        "Sepal.Length",
    }


def test_many_variables_default_to_stepwise_with_a_note(command):
    wdbc = TESTS_DIRECTORY / "data" / "wdbc.csv"
    run = command("compare --methods fisher --folds 3 --paper --json", wdbc)
    assert run.json()["strategy"] == "stepwise" and "stepwise" in " ".join(run.json()["notes"])
    assert "--subsets stepwise" in command("compare --subsets all", wdbc).get_error_message()


def test_a_study_whose_saving_failed_resumes(command, monkeypatch):
    def raise_disk_full(*arguments, **options):
        raise sx.InputError("No space left on device.")

    with monkeypatch.context() as patch:
        patch.setattr(sx.Study, "save", raise_disk_full)
        first = command(f"{SMALL_STUDY} --json --out study")
    monkeypatch.setattr(sx.Study, "save", lambda *arguments, **options: None)
    second = command(f"{SMALL_STUDY} --json --out study")
    assert first.status == 2 and "Resuming: 30 of 30" in second.err
    assert second.json()["errors"] == json.loads(first.out)["errors"]


@pytest.mark.parametrize(
    "command_line",
    [
        *(f"{name} iris --out ." for name in ("compare", "fit", "describe", "separability")),
        "simulate --out report.html",
        "fit iris --save report.html",
    ],
)
def test_a_foreign_file_is_rejected_before_any_work(command, monkeypatch, command_line):
    monkeypatch.setattr(f"separatrix.cli.{command_line.split()[0]}.run_with_status", None)
    Path("report.html").write_text("mine")
    assert "not overwritten" in command(command_line).get_error_message()
    assert Path("report.html").read_text() == "mine"


def test_describe_takes_priors(command):
    tables = command("describe iris --priors versicolor=0.9 --json").json()
    expected = sx.describe(*sx.load_dataset("iris"), priors=[0.9, 0.1])
    assert tables["test"]["wilks_lambda"] == expected.test.wilks_lambda
    assert tables["leave_one_out"]["confusion"] == expected.leave_one_out.cells.tolist()


def test_unnamed_classes_share_the_remaining_prior(command):
    fit = "fit penguins --method fisher --json --priors"
    assert command(fit, "Adelie=0.5").json() == command(fit, "0.5,0.25,0.25").json()


def test_compare_takes_three_classes(command):
    study = command("compare penguins --methods fisher --max-size 1 --folds 5 --json").json()
    assert study["classes"] == ["Adelie", "Chinstrap", "Gentoo"]


def test_separability_finds_bottom_and_diagonal(command):
    result = command("separability banknote --json").json()
    assert result["minimal"] == [["Bottom", "Diagonal"]]
    assert sum(row["mnm"] == 0 for row in result["table"]) == 16


def test_separability_gives_the_pairs_of_three_classes(command):
    load_iris(as_frame=True).frame.to_csv("flowers.csv", index=False)
    pairs = command("separability flowers.csv --target target --json").json()["pairs"]
    assert [pair["mnm"] for pair in pairs] == [0, 0, 1]


def test_simulate_passes_on_every_parameter(command):
    design = {"p": 3, "n_clean": 20, "n_contaminated": 4, "separation": 1.5}
    design |= {"contamination_mean": -1, "contamination_variance": 4}
    settings = design | {"replications": 20, "train_share": 0.5}
    options = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
    result = command("simulate --methods fisher,qdf --seed 5 --json", *options).json()
    expected = sx.simulate(["fisher", "qdf"], random_state=5, **settings)
    assert result["design"] == design
    assert result["summary"] == expected.summary.to_dict("records")


def test_simulate_splits_the_users_data(command):
    assert command("simulate iris --methods fisher --replications 5 --json").json()["n"] == 100
    assert "do not apply" in command("simulate iris --separation 1").get_error_message()


@pytest.mark.parametrize(
    ("command_line", "page"),
    [
        ("describe exam --out pages", "pages/report.html"),
        ("separability exam --out page.html", "page.html"),
        ("simulate --replications 1 --out pages", "pages/report.html"),
        ("fit exam --method qdf --out a/b/page.HTM", "a/b/page.HTM"),
    ],
)
def test_a_report_has_the_answer_that_was_printed(command, omit_figures, command_line, page):
    run = command(command_line)
    headline = html.unescape(re.search('"headline">(.*?)<', Path(page).read_text("utf-8"))[1])
    assert run.status == 0 and len(headline) > 8
    assert headline.strip() in " ".join(run.out.split())
