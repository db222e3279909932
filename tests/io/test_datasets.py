from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from separatrix import InputError, load_dataset
from separatrix.io.files import read_file_dataset
from tests.support import load_frame
from tools.make_exam import make_exam


@pytest.mark.parametrize(("name", "source"), [("banknote", "banknote"), ("iris", "iris_vv")])
def test_bundled_data_match_published_values(name, source):
    X, y = load_dataset(name)
    expected, labels = load_frame(source)
    pd.testing.assert_frame_equal(X, expected)
    pd.testing.assert_series_equal(y, labels)


@pytest.mark.parametrize(
    ("name", "credit"), [("banknote", "Flury"), ("iris", "Anderson"), ("exam", "synthetic")]
)
def test_command_and_loader_give_same_data_and_credit(name, credit):
    X, y = load_dataset(name)
    dataset = read_file_dataset(name)
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.signs > 0, y == max(y))
    assert dataset.notes == (X.attrs["credit"],)
    assert credit in dataset.notes[0]


def test_penguins_have_three_classes_and_published_means():
    X, y = load_dataset("penguins")
    dataset = read_file_dataset("penguins", allow_multiclass=True)
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.classes == ("Adelie", "Chinstrap", "Gentoo")
    assert dataset.notes == (X.attrs["credit"],)
    assert X.groupby(y)["body_mass_g"].mean().round().tolist() == [3701, 3733, 5076]


def test_unknown_name_lists_the_data_sets():
    with pytest.raises(InputError, match="banknote, iris, penguins, exam"):
        load_dataset("notes")


def test_exam_matches_documented_shape():
    X, y = load_dataset("exam")
    total = X.sum(axis=1)
    assert X.shape == (124, 4)
    assert ((total >= 36) == (y == "pass")).all()
    assert (total == 36).sum() >= 2
    assert (y == "fail").mean() == pytest.approx(0.1, abs=0.01)


def test_exam_separates_exactly_when_t2_and_t4_are_both_included():
    X, y = load_dataset("exam")
    for size in range(1, 5):
        for subset in combinations(X, size):
            z = np.where(y == "pass", 1, -1)[:, None] * np.c_[X[list(subset)], np.ones(len(X))]
            result = linprog(z[0] * 0, -z, -np.ones(len(z)), bounds=(None, None), method="highs")
            feasible, infeasible = 0, 2
            assert result.status == (feasible if {"T2", "T4"} <= set(subset) else infeasible)


def test_exam_matches_generator():
    X, y = load_dataset("exam")
    pd.testing.assert_frame_equal(make_exam(), X.assign(Result=y), check_dtype=False)
