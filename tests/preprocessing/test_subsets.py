import numpy as np
import pandas as pd
import pytest

from separatrix.exceptions import InputError
from separatrix.io.inputs import build_dataset
from separatrix.preprocessing.stepwise import StepwiseSelector
from separatrix.preprocessing.subsets import count_subsets, get_listed_labels, plan_subsets
from tests.support import assert_close, load_frame

# R 4.2: add1(test = "F") on lm(y ~ .), y = +1/-1, with age cut at 25 and 35; AIC(), BIC() and Cp.
PIMA_PATH = [
    ["glu", 59.01370145, 7.075182593e-13, 499.7967913, 509.6917434, 26.74604869],
    ["npreg", 9.920934738, 0.001888602325, 491.9701845, 505.163454, 18.06637041],
    ["ped", 11.82088875, 0.0007153097731, 482.257797, 498.7493838, 8.003997917],
    ["bmi", 5.868549416, 0.01632798483, 478.3275665, 498.1174707, 4.160707126],
    ["age", 1.595424156, 0.2054856143, 479.048024, 505.4345629, 5.002877035],
    ["skin", 0.001457096949, 0.9695902539, 481.0465062, 510.7313625, 7.001427516],
    ["bp", 0.001427515785, 0.9699005737, 483.0450114, 516.0281851, 9],
]


def build_noise_dataset(row_count, names):
    values = np.random.default_rng(0).normal(size=(row_count, len(names)))
    return build_dataset(pd.DataFrame(values, columns=list(names)), np.arange(row_count) % 2)


def plan_labels(dataset, *choice):
    return [dataset.format_subset(subset) for subset in plan_subsets(dataset, *choice).subsets]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (["all"], ["a", "b", "c", "a+b", "a+c", "b+c", "a+b+c"]),
        (["auto"], ["a", "b", "c", "a+b", "a+c", "b+c", "a+b+c"]),
        (["all", 1], ["a", "b", "c"]),
        ([1], ["a", "b", "c"]),
        (["1"], ["a", "b", "c"]),
        (["all", 2, (1,)], ["b", "a+b", "b+c"]),
        (["a,c", None, (1,)], ["a+b", "b+c"]),
        (["c + a, B"], ["a+c", "b"]),
        ([[("c", "a"), "a+c", [1]]], ["a+c", "b"]),
    ],
)
def test_strategies(choice, expected):
    assert plan_labels(build_noise_dataset(10, "abc"), *choice) == expected


def test_name_may_contain_a_plus():
    assert plan_subsets(build_noise_dataset(10, ["CD4+", "a+b", "a"]), "CD4++a,a+b").subsets == (
        (0, 2),
        (1,),
    )


def test_column_named_like_a_subset_has_a_distinct_label():
    dataset = build_noise_dataset(10, ["a", "b", "a+b"])
    subsets = plan_subsets(dataset, "all").subsets
    labels = [dataset.format_subset(subset) for subset in subsets]
    assert labels[2:5] == ["(a+b)", "a+b", "a+(a+b)"]
    assert plan_subsets(dataset, labels).subsets == subsets
    assert plan_subsets(dataset, [["a+b"]]).subsets == ((2,),)


@pytest.mark.parametrize(
    ("choice", "message"),
    [("stepwize", "Did you mean 'stepwise'"), ([], "no subset"), ([[]], "at least one"), (0, "1")],
)
def test_invalid_choices(choice, message):
    with pytest.raises(InputError, match=message):
        plan_subsets(build_noise_dataset(10, "abc"), choice)


@pytest.mark.parametrize("variable_count", [40, 5000])
def test_too_many_subsets_suggests_stepwise(variable_count):
    with pytest.raises(InputError, match="stepwise"):
        plan_subsets(build_noise_dataset(4, [f"v{j}" for j in range(variable_count)]), "all")


def test_auto_is_stepwise_above_ten_variables_and_says_so():
    plan = plan_subsets(build_noise_dataset(30, "abcdefghijk"), "auto")
    assert plan.strategy == "stepwise"
    assert "forward stepwise" in plan.notes[0]
    assert [len(subset) for subset in plan.subsets] == list(range(1, 11))


def test_stepwise_matches_r_with_a_category():
    X, y = load_frame("pima")
    X["age"] = pd.cut(X["age"], [0, 25, 35, 100], labels=list("abc"))
    steps = plan_subsets(build_dataset(X, y), "stepwise").steps
    assert list(steps["entered"]) == [row[0] for row in PIMA_PATH]
    assert_close(steps[["f", "p_value", "aic", "bic", "cp"]], [row[1:] for row in PIMA_PATH])


def test_stepwise_weights_are_repeated_rows_and_units_do_not_matter():
    X, y = load_frame("pima")
    weights = np.random.default_rng(1).poisson(1, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = StepwiseSelector(build_dataset(X * 1e-6 + 1, y)).find_path(weights.astype(float), 7)
    repeated = StepwiseSelector(build_dataset(X.iloc[rows], y.iloc[rows])).find_path(
        np.ones(len(rows)), 7
    )
    assert [step.variable for step in weighted] == [step.variable for step in repeated]
    assert_close([step.f for step in weighted], [step.f for step in repeated], 1e-6)


def test_constant_and_copied_columns_never_enter_and_a_perfect_one_is_first():
    a, y = np.random.default_rng(2).normal(size=20), np.arange(20) % 2
    X = pd.DataFrame({"constant": 0.1, "a": a, "copy": 3 * a, "perfect": y * 0.3})
    steps = plan_subsets(build_dataset(X, y), "stepwise").steps
    assert list(steps["entered"]) == ["perfect", "a"]
    assert list(steps["f"]) == [np.inf, 0]


def test_forced_variables_start_the_path_and_are_counted():
    dataset = build_dataset(*load_frame("pima"))
    plan = plan_subsets(dataset, "stepwise", 3, force_in=(2,))
    assert [dataset.format_subset(subset) for subset in plan.subsets][:2] == ["bp", "glu+bp"]
    assert list(plan.steps["features"].str.count("[+]")) == [1, 2]
    assert count_subsets(7, 3, (2,)) == len(plan_subsets(dataset, "all", 3, (2,)).subsets) == 22


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("a+b,c", ["a+b,c", "z"]),
        (["a+b", ("c", "d")], ["a+b", "c", "d", "z"]),
        ([[0, 1]], None),
        ("stepwise", None),
        (2, None),
    ],
)
def test_listed_labels(choice, expected):
    assert get_listed_labels(choice, force_in=["z"]) == expected
