"""Studies in format version 2 open whole. The files under tests/saved are never edited."""

import json
import shutil

import pandas as pd
import pytest

from separatrix import load_dataset, load_study
from tests.support import TESTS_DIRECTORY, assert_close, load_frame

SAVED_DIRECTORY = TESTS_DIRECTORY / "saved"
NAMES = ["study-v2", "study-v2-multiclass", "study-v2-paper", "study-v2-card"]


def load_cases(name):
    """Return the predictors and the labels from which the study `name` was made."""
    if name == "study-v2-multiclass":
        return tuple(values[::9] for values in load_dataset("penguins"))
    X, y = (values[:40] for values in load_frame("pima", ["glu", "age"]))
    ages = pd.cut(X["age"], [0, 25, 35, 100], labels=["young", "middle", "older"])
    return X.assign(age=ages), y


def is_contained(saved, written):
    """Whether `written` has every value of `saved`. A later format may add fields."""
    if isinstance(saved, dict):
        return all(
            key in written and is_contained(value, written[key])
            for key, value in saved.items()
            if key not in ("format_version", "written_by", "data_digest", "losses_digest")
        )
    if isinstance(saved, list):
        return len(saved) == len(written) and all(map(is_contained, saved, written))
    return saved == written


@pytest.mark.parametrize("has_cases", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_study_keeps_every_field_and_its_models_predict(name, has_cases, tmp_path):
    path = SAVED_DIRECTORY / name / "study.json"
    study = load_study(path if has_cases else shutil.copy(path, tmp_path))
    content, written = json.loads(path.read_text()), json.loads(study.to_json())
    assert study.has_cases == has_cases
    assert [key for key in content if not is_contained({key: content[key]}, written)] == []
    assert study.overall["method"] in study.to_text(details=True)

    X, y = load_cases(name)
    weights = 1 + (name == "study-v2") * (pd.RangeIndex(len(y)) % 2).to_numpy()
    rules = [(study.overall, study.model), (study.shortest, study.shortest_model)]
    for row, model in rules + [(study.card, study.card_model)] * (name == "study-v2-card"):
        assert weights @ (model.predict(X) != y) == row["n_errors"]
        assert_close(model.predict_proba(X).sum(axis=1), [1] * len(y))
    if has_cases:
        assert study.dataset.weights.tolist() == weights.tolist()
        differences = study.versus(*study.overall[["method", "features"]])
        assert_close(differences["high"], study.differences["high"])


def test_paper_study_keeps_its_tables_without_its_cases(tmp_path):
    study = load_study(shutil.copy(SAVED_DIRECTORY / "study-v2-paper" / "study.json", tmp_path))
    assert all(f"Table {number}" in str(study) for number in range(1, 7))
