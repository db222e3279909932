"""The candidate items of a score card, their text, and the options that name them."""

import numpy as np
import pytest

from separatrix import InputError
from separatrix.dataset import Variable
from separatrix.preprocessing.items import evaluate_items, format_item, list_possible_totals
from separatrix.preprocessing.items_candidates import build_candidate_items
from separatrix.preprocessing.items_options import VariableIndex, resolve_items, resolve_signs

VARIABLES = (
    Variable("age"),
    Variable("site", levels=("north", "south", "<=west")),
    Variable("sex", levels=("female", "male")),
    Variable("crp", is_log=True),
    Variable("share", is_percentage=True),
)
INDEX = VariableIndex(VARIABLES)
X = np.array([[50, 0, 0, 1, np.log(10), 0.55], [65, 1, 0, 0, 0, 0.5], [70, 0, 1, 0, 5, 0.6]])


def parse_items(cuts):
    return resolve_items(cuts, X, np.ones(len(X)), INDEX)


def format_items(items, variables=VARIABLES):
    return [format_item(item, variables)[1] for item in items]


def list_conditions(values, weights=None, variable=VARIABLES[0]):
    values = np.array(values, dtype=float)
    weights = np.ones(len(values)) if weights is None else weights
    items = build_candidate_items(values[:, None], weights, [variable])
    return [text.removeprefix("age ") for text in format_items(items, [variable])]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.linspace(0.3, 99.7, 500), [f">= {cut}" for cut in range(10, 100, 10)]),
        ([1, 2, 3, 4] * 5, [">= 2", ">= 3", ">= 4"]),
        ([0] * 99 + [1], [">= 1"]),
        ([0] * 95 + [0.013, 0.2, 0.31, 4, 5], ["> 0"]),
        ([-7.3, 2.1], [">= 0"]),
        ([3] * 5, []),
    ],
)
def test_automatic_cuts_are_round_numbers(values, expected):
    assert list_conditions(values) == expected


@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1.0, 1e9, 1e300])
def test_automatic_cuts_are_distinct_and_not_constant(scale):
    values = scale * np.random.default_rng(0).lognormal(size=(200, 1))
    items = build_candidate_items(values, np.ones(200), VARIABLES[:1])
    counts = evaluate_items(items, values).sum(axis=1)
    np.testing.assert_allclose(counts, np.arange(180, 0, -20), atol=9)


def test_weights_act_as_repeated_rows():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(50, 10, 60), rng.integers(0, 4, 60)
    assert list_conditions(values, 1.0 * weights) == list_conditions(values.repeat(weights))


def test_logarithm_does_not_change_the_cuts():
    values = np.random.default_rng(0).integers(1, 300, 100)
    variable = Variable("age", is_log=True)
    assert list_conditions(np.log(values), variable=variable) == list_conditions(values)


@pytest.mark.parametrize(
    ("text", "expected_text", "expected_values"),
    [
        ("age>=65", "age >= 65", [0, 1, 1]),
        (" age ≤ 65 ", "age <= 65", [1, 1, 0]),
        ("age=65", "age = 65", [0, 1, 0]),
        ("site=north", "site = north", [1, 0, 0]),
        ("site != south", "site != south", [1, 0, 1]),
        ("site=<=west", "site = <=west", [0, 0, 1]),
        ("sex!=male", "sex = female", [0, 1, 1]),
        ("crp>=10", "crp >= 10", [1, 0, 1]),
        ("crp>10", "crp > 10", [0, 0, 1]),
        ("share>=55%", "share >= 55%", [1, 0, 1]),
    ],
)
def test_condition_is_parsed_printed_and_negated(text, expected_text, expected_values):
    (item,) = parse_items(text)
    assert format_items([item]) == [expected_text]
    values, negated_values = evaluate_items([item, item.negate_condition()], X)
    assert values.tolist() == (1 - negated_values).tolist() == expected_values


def test_mapping_lists_cuts_and_levels():
    items = parse_items({"age": [50, 65], "site": "south"})
    assert format_items(items) == ["age >= 50", "age >= 65", "site = south"]


def test_signs_follow_the_direction_of_each_condition():
    items = parse_items("age>=50,age<65,age=70,age=50,site=north,site=south,sex=male,crp>3")
    signs = resolve_signs("age=+,site=south=-,sex=female=+", items, X, INDEX)
    assert signs.tolist() == [1, -1, 1, -1, 0, -1, -1, 0]


def test_possible_totals_allow_for_nested_cuts_and_exclusive_levels():
    items = parse_items("age>=50,age>=65,site=north,site=south")
    totals = list_possible_totals(items, np.array([1, 2, 10, 20]), VARIABLES)
    assert totals.tolist() == [0, 1, 3, 10, 11, 13, 20, 21, 23]


@pytest.mark.parametrize(
    ("cuts", "signs", "message"),
    [
        ("agee>3", None, "names 'agee', which is not a variable"),
        ("deciles", None, "must be auto, none, or conditions"),
        ("age>old", None, "must compare 'age' with a number"),
        ("site=east", None, "'site' is a category"),
        ("crp>0", None, "needs an inequality with a number above 0"),
        ([], None, "at least one condition"),
        (5, None, "must be text or a list"),
        ("auto", {"age": 2}, r"must give \+ or -"),
        ("auto", {"site": 1}, "must name one of its levels"),
        ("age=65", "age=+", "on the value 65 has none"),
        ("age>3", "sex=male=+", "not a candidate item"),
    ],
)
def test_invalid_option_is_rejected(cuts, signs, message):
    with pytest.raises(InputError, match=message):
        resolve_signs(signs, parse_items(cuts), X, INDEX)
