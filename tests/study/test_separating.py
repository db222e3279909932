"""`subsets="separating"` repeats the search for separating sets in each fold."""

import numpy as np
import pytest

from separatrix import InputError, compare, load_dataset, load_study
from separatrix.io.inputs import build_dataset
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.study.separating import find_fold_sets


def generate_noise(seed):
    return np.random.default_rng(seed).normal(size=(30, 200)), np.arange(30) % 2


def test_error_on_random_labels_is_one_half():
    options = {"methods": "hsvm", "folds": 15, "n_jobs": 1}
    studies = [
        compare(*generate_noise(seed), subsets="separating", effort=0.3, **options)
        for seed in range(5)
    ]
    assert np.mean([study.overall["error"] for study in studies]) == pytest.approx(0.5, abs=0.08)
    assert not any(study.beats_guessing or study.overall["n_errors"] for study in studies)
    # Studying the sample's own set, without repeating the search, finds a rule in the same noise.
    fixed = compare(*generate_noise(0), subsets=[studies[0].overall["features"]], **options)
    assert fixed.overall["error"] < 0.25


def test_a_real_signal_is_found_and_the_study_reopens(tmp_path):
    X, y = generate_noise(0)
    X[:, 7] += 8 * y
    study = compare(X, y, "hsvm", "separating", folds=10, force_in=["x0"])
    assert len(study.config.subsets) == 3 and all(0 in subset for subset in study.config.subsets)
    assert study.overall["features"] == "x0+x7" and study.overall["error"] < 0.1
    (tmp_path / "study.json").write_text(study.to_json())
    assert load_study(tmp_path).config.strategy == "separating"


def test_fold_sets_do_not_depend_on_the_cases_left_out():
    X, y = generate_noise(0)
    fold_weights = np.random.default_rng(0).integers(0, 3, size=(1, 30))
    is_left_out = fold_weights[0] == 0
    other_data = np.where(is_left_out[:, None], 9 * X[::-1], X), np.where(is_left_out, 1 - y, y)
    original, changed = (
        find_fold_sets(SeparatingSetFinder(build_dataset(*data)), (), 2, fold_weights)
        for data in ((X, y), other_data)
    )
    assert original == changed and len(original[0]) == 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("iris", {}, "overlap even on all 4 variables"),
        ("penguins", {}, "two classes, got 3"),
        ("exam", {"max_size": 2}, "takes no max_size"),
    ],
)
def test_unsuitable_studies_are_rejected(name, options, message):
    with pytest.raises(InputError, match=message):
        compare(*load_dataset(name), subsets="separating", **options)
