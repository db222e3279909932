import numpy as np
import pandas as pd
import polars as pl
import pytest

from separatrix import InputError, joint_table


@pytest.mark.parametrize(
    ("correct_counts", "expected"),
    [
        ((19, 20), [[0.4524, 0.4762, 0.9286], [0.0476, 0.0238, 0.0714], [0.5, 0.5, 1]]),
        ((19, 19), [[0.4524, 0.4524, 0.9048], [0.0476, 0.0476, 0.0952], [0.5, 0.5, 1]]),
    ],
)
def test_okwonus_tables(correct_counts, expected):
    predicted = np.repeat(
        [1, 2, 2, 1],
        [correct_counts[0], 21 - correct_counts[0], correct_counts[1], 21 - correct_counts[1]],
    )
    table = joint_table(np.repeat([1, 2], 21), predicted)
    assert table.probabilities.round(4).to_numpy().tolist() == expected
    assert table.counts.loc["correct"].tolist() == [*correct_counts, sum(correct_counts)]
    assert table.n_errors == 42 - sum(correct_counts)
    assert "0.4524" in repr(table)


@pytest.mark.parametrize(
    "container",
    [list, np.array, pd.Categorical, pl.Series, pd.DataFrame, lambda v: pd.Series(v, [3, 1, 2, 0])],
)
def test_labels_pair_by_order_in_any_container(container):
    table = joint_table(container(["b", "a", "b", "b"]), pd.Series(["a", "a", "b", "b"]))
    assert table.classes == ("a", "b")
    assert table.confusion.to_numpy().tolist() == [[1, 0], [1, 2]]


def test_three_groups_weights_and_a_class_named_total():
    table = joint_table(["part", "total", "none"], ["part", "part", "none"], [2, 1, 5])
    assert table.counts.loc["correct"].to_dict() == {
        "none": 5,
        "part": 2,
        "total": 0,
        "all groups": 7,
    }


def test_a_sample_of_one_class():
    assert joint_table([1, 1, 1, 1], [1.0, 0.0, 1.0, 1.0]).accuracy == 0.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1]), "2 labels"),
        (([], []), "one label for each case"),
        ((["a", np.nan], ["a", "a"]), "index 1"),
        (([0, 1], ["0", "1"]), "not a class"),
        (([0, 1], [0.2, 0.9]), "not a class"),
        (([0, 1], [0, 1], [1, -1]), "sample_weight"),
    ],
)
def test_invalid_input_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        joint_table(*arguments)


def test_positive_class_is_listed_last():
    table = joint_table(["died", "lived", "lived"], ["died", "died", "lived"], positive="died")
    assert table.classes == ("lived", "died")
    assert table.cells.tolist() == [[1, 1], [0, 1]]
    with pytest.raises(InputError, match="positive must be one of"):
        joint_table([0, 1], [0, 1], positive=2)
