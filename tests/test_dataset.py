import numpy as np
import pytest

from separatrix.dataset import Dataset, Variable, iter_column_slices


@pytest.fixture
def dataset():
    return Dataset(
        X=np.arange(12.0).reshape(3, 4),
        y=np.array([0, 1, 1]),
        classes=("died", "survived"),
        variables=(Variable("dose", is_log=True), Variable("site", tuple("abc")), Variable("age")),
        row_ids=np.arange(3),
        sample_weight=np.array([5.0, 1.0, 2.0]),
    )


def test_terms_match_column_slices(dataset):
    assert dataset.terms == ("log(dose)", "site=b", "site=c", "age")
    for variable, columns in iter_column_slices(dataset.variables):
        assert dataset.terms[columns] == variable.terms


def test_selection_keeps_all_indicators_of_a_category(dataset):
    selected = dataset.select_variables((1, 2))
    assert (selected.terms, selected.X[0].tolist()) == (("site=b", "site=c", "age"), [1, 2, 3])


def test_positive_class_reorders_cached_values(dataset):
    assert (dataset.signs.tolist(), dataset.class_totals.tolist()) == ([-1, 1, 1], [5, 3])
    reordered = dataset.set_positive_class("died")
    assert reordered.classes == ("survived", "died")
    assert (reordered.signs.tolist(), reordered.class_totals.tolist()) == ([1, -1, -1], [3, 5])
