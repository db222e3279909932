"""A directory's report and model always describe the same rule."""

from pathlib import Path

import pytest

FIT = "fit iris --method qdf"

pytestmark = pytest.mark.usefixtures("omit_figures")


def read_files(directory="results"):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


@pytest.mark.parametrize(
    ("options", "expected_files"),
    [
        ("--save results/model.json", {"model.json"}),
        ("--out results", {"report.html"}),
        ("--save results/model.json --out results", {"model.json", "report.html"}),
    ],
)
def test_fit_replaces_a_study_only_with_overwrite(command, saved_study, options, expected_files):
    before = read_files()
    assert "--overwrite" in command(f"{FIT} {options}").get_error_message()
    assert read_files() == before
    assert command(f"{FIT} {options} --overwrite").status == 0
    assert set(read_files()) == expected_files


def test_fit_under_other_names_leaves_a_study_intact(command, saved_study):
    before = read_files()
    assert command(f"{FIT} --save results/qdf.json --out results/qdf.html").status == 0
    assert read_files().items() > before.items()


@pytest.mark.parametrize(
    ("options", "expected_file"),
    [("--save results/model.json", "model.json"), ("--out results", "report.html")],
)
def test_fit_replaces_half_of_another_fit_only_with_overwrite(command, options, expected_file):
    both_options = "--save results/model.json --out results"
    assert command(f"fit iris --method fisher {both_options}").status == 0
    assert command(f"fit iris --method rda {both_options}").status == 0
    assert "--overwrite" in command(f"{FIT} {options}").get_error_message()
    assert command(f"{FIT} {options} --overwrite").status == 0
    assert set(read_files()) == {expected_file}


def test_a_report_that_describes_no_model_is_kept(command):
    command("describe iris --out results")
    assert command(f"{FIT} --save results/model.json").status == 0
    assert set(read_files()) == {"model.json", "report.html"}
