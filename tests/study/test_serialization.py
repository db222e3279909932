import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from separatrix import InputError, compare, load_model, load_study
from separatrix.io.notes import ShareableNote
from separatrix.persistence import study_schema
from separatrix.study import serialization
from tests.study.helpers import assert_same_study
from tests.support import TESTS_DIRECTORY, assert_close, load_frame

pytestmark = pytest.mark.usefixtures("omit_figures")

CASE_FILES = {"case-data.json", "case-losses.json"}
MODEL_FILES = {"model.json", "shortest-model.json"}
ALL_FILES = (
    {"report.html", "errors.csv", "coefficients.csv", "study.json", "tables.xlsx"}
    | MODEL_FILES
    | CASE_FILES
)
VERSION_1_FILE = TESTS_DIRECTORY / "saved" / "study-v1.json"
QUICK_SETTINGS = {"methods": "fisher", "subsets": 1, "folds": 5}


def read_files(directory):
    return {path.name: path.read_bytes().decode(errors="replace") for path in directory.iterdir()}


@pytest.fixture(scope="module")
def pima_data():
    X, y = load_frame("pima", ["glu", "age", "bmi"])
    age = pd.cut(X["age"], [0, 25, 35, 100], labels=["若い", "b", "c"])
    return X.assign(age=age).rename(columns={"glu": "=1+1"}), y


@pytest.fixture(scope="module")
def saved_study(pima_data, tmp_path_factory, omit_figures):
    directory = tmp_path_factory.mktemp("study")
    options = {"groups": np.arange(200) // 2, "criterion": {"Yes": 2.5}, "checkpoint": directory}
    study = compare(*pima_data, "lp,fisher,qdf", "stepwise", 10, **options)
    study.save(directory)
    return study, directory


@pytest.fixture
def saved_copy(saved_study, tmp_path):
    return shutil.copytree(saved_study[1], tmp_path / "copy")


def test_round_trip_preserves_the_study(saved_study):
    study, directory = saved_study
    assert set(read_files(directory)) == ALL_FILES
    loaded = load_study(directory)
    assert_same_study(loaded, study)
    np.testing.assert_equal(vars(replace(loaded.dataset)), vars(replace(study.dataset)))
    assert loaded.to_json() == study.to_json()
    assert loaded.to_html() == read_files(directory)["report.html"]
    assert loaded.versus("qdf").equals(study.versus("qdf"))


def test_computed_columns_match_the_latest_schema(saved_study):
    assert tuple(saved_study[0].errors) == study_schema.ERROR_COLUMNS_V2
    assert tuple(saved_study[0].coefficients) == study_schema.COEFFICIENT_COLUMNS_V2


def test_csv_and_model_files_match_the_study(saved_study, pima_data):
    study, directory = saved_study
    errors = pd.read_csv(directory / "errors.csv")
    assert_close(errors["error"], study.errors["error"], 1e-15)
    assert errors["features"][0] == "'=1+1"
    X, y = pima_data
    for name, row in (("model.json", study.overall), ("shortest-model.json", study.shortest)):
        model = load_model(directory / name)
        assert np.sum(model.predict(X[model.feature_names_in_]) != y) == row["n_errors"]


def test_study_opens_prints_and_saves_without_its_case_files(saved_study, saved_copy, tmp_path):
    for name in CASE_FILES:
        (saved_copy / name).unlink()
    study, loaded = saved_study[0], load_study(saved_copy)
    assert not loaded.has_cases
    assert loaded.errors.equals(study.errors)
    assert loaded.confusion_matrix.equals(study.confusion_matrix)
    assert repr(loaded).splitlines()[:4] == repr(study).splitlines()[:4]
    loaded.save(tmp_path / "again")
    assert set(read_files(tmp_path / "again")) == ALL_FILES - CASE_FILES
    with pytest.raises(InputError, match="case files"):
        loaded.versus("qdf")


def test_only_case_files_hold_cell_values(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(50, 10, size=(40, 2)).round(5), columns=["a", "b"])
    study = compare(X, np.arange(40) % 2, "fisher,lp", folds=5)
    dataset = replace(
        study.dataset, notes=("Left out 'Jane Roe'.", ShareableNote("Left out a row."))
    )
    replace(study, dataset=dataset).save(tmp_path)
    values = ["Jane Roe", *map(str, X.to_numpy().ravel())]
    leaking_files = {
        name
        for name, text in read_files(tmp_path).items()
        if any(value in text for value in values)
    }
    assert leaking_files == {"case-data.json"}
    content = json.loads(read_files(tmp_path)["study.json"])
    assert "losses" not in content and content["data_notes"] == ["Left out a row."]


def test_case_files_of_another_study_are_rejected(pima_data, saved_copy, tmp_path):
    compare(*pima_data, "lp,fisher,qdf", "stepwise", 10, random_state=1).save(tmp_path / "other")
    shutil.copy(tmp_path / "other" / "case-losses.json", saved_copy)
    with pytest.raises(InputError, match=r"case-losses\.json is damaged.*another study"):
        load_study(saved_copy)


def test_version_1_opens_with_its_cases(tmp_path):
    study, content = load_study(VERSION_1_FILE), json.loads(VERSION_1_FILE.read_text())
    assert (study.config.methods, study.criterion) == (("rip", "fisher"), "errors")
    assert study.errors["loss"].tolist() == [record["error"] for record in content["errors"]]
    assert study.errors["n_terms"].tolist() == [1, 3, 2, 3]
    assert study.dataset.X.tolist() == [case["x"] for case in content["cases"]]
    model = study.fitted_model
    subset = tuple(study.dataset.variables.index(variable) for variable in model.variables)
    predicted = model.classify(study.dataset.select_variables(subset).X).class_indices
    assert np.sum(predicted != study.dataset.y) == study.overall["n_errors"]
    assert len(study.versus("rip")) == 4 and "<img" in study.to_html()

    shutil.copy(VERSION_1_FILE, tmp_path / "study.json")
    study.save(tmp_path)
    assert load_study(tmp_path).to_json() == study.to_json()
    np.testing.assert_array_equal(load_study(tmp_path).losses, study.losses)


def test_infinite_and_missing_numbers_round_trip(tmp_path):
    content = json.loads(VERSION_1_FILE.read_text())
    content["coefficients"][0].update(ci_low="-inf", ci_high="inf", unit=None)
    (tmp_path / "study.json").write_text(json.dumps(content))
    load_study(tmp_path).save(tmp_path)
    row = load_study(tmp_path).coefficients.iloc[0]
    assert (row["ci_low"], row["ci_high"]) == (-np.inf, np.inf) and np.isnan(row["unit"])


def test_study_of_other_data_is_replaced_only_with_overwrite(pima_data, saved_copy):
    before = read_files(saved_copy)
    X, y = load_frame("iris_vv")
    with pytest.raises(InputError, match=r"other data.*overwrite=True"):
        compare(X, y, **QUICK_SETTINGS, checkpoint=saved_copy, progress=pytest.fail)
    other = compare(X, y, **QUICK_SETTINGS)
    with pytest.raises(InputError, match="other data"):
        other.save(saved_copy)
    assert read_files(saved_copy) == before
    compare(*pima_data, **QUICK_SETTINGS, positive="No").save(saved_copy)
    other.save(saved_copy, overwrite=True)
    assert load_study(saved_copy).row_count == 100


def test_model_without_a_study_is_replaced_only_with_overwrite(saved_study, tmp_path):
    shutil.copy(saved_study[1] / "model.json", tmp_path)
    with pytest.raises(InputError, match="belongs to no study"):
        saved_study[0].save(tmp_path)


def test_foreign_file_prevents_any_write(saved_study, tmp_path):
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(InputError, match="not overwritten"):
        saved_study[0].save(tmp_path, overwrite=True)
    assert read_files(tmp_path) == {"model.json": "mine"}


def test_failed_write_leaves_the_earlier_study_intact(pima_data, saved_copy, monkeypatch):
    def stream_until_disk_is_full(*arguments, **options):
        yield "{"
        raise OSError("No space left on device")

    before = read_files(saved_copy)
    monkeypatch.setattr(serialization, "stream_study", stream_until_disk_is_full)
    with pytest.raises(InputError, match="No space left"):
        compare(*pima_data, **QUICK_SETTINGS).save(saved_copy)
    assert read_files(saved_copy) == before


def test_study_without_models_deletes_the_earlier_ones(saved_study, saved_copy):
    replace(saved_study[0], fitted_model=None, shortest_fitted_model=None).save(saved_copy)
    assert set(read_files(saved_copy)) == ALL_FILES - MODEL_FILES


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda study: study.update(format_version=99), "newer separatrix"),
        (lambda study: study.update(format="other"), "not a separatrix study"),
        (lambda study: study.pop("recommended"), "damaged: .*`recommended`"),
        (lambda study: study["columns"]["errors"].pop("error"), "damaged: .*lacks the columns"),
        (lambda study: study["columns"].clear(), "damaged"),
        (lambda study: study["cases"].pop(), "damaged: its cases"),
        (lambda study: study["cases"][0].update(y=0), "damaged: its cases"),
        (lambda study: study["errors"].pop(), "damaged"),
        (lambda study: study["differences"].clear(), "damaged"),
        (lambda study: study["errors"][0].update(m2="high"), "damaged"),
        (lambda study: study["errors"][0].update(n_errors=None), "damaged"),
        (lambda study: study["errors"][0].pop("m2"), "damaged"),
        (lambda study: study["subsets"].append(["unknown"]), "damaged"),
        (lambda study: study.update(losses=["AAAA"]), "damaged: its losses"),
    ],
)
def test_damaged_or_newer_file_is_rejected(tmp_path, edit, message):
    content = json.loads(VERSION_1_FILE.read_text())
    edit(content)
    (tmp_path / "study.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_study(tmp_path)


def test_missing_or_truncated_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        load_study(tmp_path)
    (tmp_path / "study.json").write_text(VERSION_1_FILE.read_text()[:3000])
    with pytest.raises(InputError, match="damaged"):
        load_study(tmp_path)
