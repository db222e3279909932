"""The fit function of the score card: criteria, replicates, non-negative points and risks."""

import numpy as np
import pytest
import statsmodels.api as sm

from separatrix import InputError
from separatrix.criteria import Criterion
from separatrix.methods.batch import FitStatus
from separatrix.methods.points import fit_points
from separatrix.preprocessing.items import Item
from tests.support import load_arrays

X, SIGNS = load_arrays("pima")
Y = (SIGNS > 0).astype(np.int64)
ONES = np.ones((1, len(X)))


def fit_card(X=X, signs=SIGNS, weights=None, **params):
    weights = np.ones((1, len(X))) if weights is None else weights
    return fit_points(X, signs, weights, **{"max_items": 3} | params)


def test_biopsy_is_proven_at_14_errors():
    X, signs = load_arrays("biopsy")
    card = fit_card(X, signs, max_items=5, cuts=None)
    assert card.proven[0]
    assert card.objective[0] == card.find_errors(X, signs).sum() == 14


@pytest.mark.parametrize("cuts", ["auto", None])
@pytest.mark.parametrize("text", ["errors", "balanced", "1=3", "sensitivity=0.9", "specificity=1"])
def test_objective_is_the_loss_of_the_predictions(text, cuts):
    criterion = Criterion.parse(text, (0, 1), np.bincount(Y))
    card = fit_card(criterion=criterion, cuts=cuts)
    errors = np.bincount(Y, card.predict_indices(X)[0] != Y)
    costs = criterion.compute_class_costs(Y, ONES)[0]
    if criterion.is_constrained:
        index = criterion.constrained_index
        assert 1 - errors[index] / np.sum(index == Y) >= criterion.target
        costs = np.arange(2) != index
    assert card.tie_broken[0]
    assert card.objective[0] == card.lower_bound[0] == pytest.approx(errors @ costs)
    assert cuts is None or card.points.min() > 0


def test_replicates_match_fits_to_repeated_rows():
    counts = np.random.default_rng(0).poisson(1, (3, len(X)))
    counts[1, Y == 1] = 0
    cuts = {"x1": [110, 130, 150], "x4": [28, 35], "x6": [25, 40]}
    batch = fit_card(weights=1.0 * counts, cuts=cuts)
    assert batch.status.tolist() == [FitStatus.FITTED, FitStatus.ONE_CLASS, FitStatus.FITTED]
    for index in (0, 2):
        expected = fit_card(X.repeat(counts[index], 0), SIGNS.repeat(counts[index]), cuts=cuts)
        actual = batch.take([index])
        assert actual.items == expected.items
        np.testing.assert_array_equal(actual.compute_scores(X), expected.compute_scores(X))
        np.testing.assert_allclose(actual.compute_risk_table(()), expected.compute_risk_table(()))


def test_constraints_are_met():
    card = fit_card(force_in="x2", item_signs={"x2": -1}, max_items_per_variable=1, max_work=1e7)
    operators = {item.columns: item.operator for item in card.items}
    assert len(operators) == len(card.items)
    assert operators[2,] == "<"


def test_risk_table_matches_logistic_regression_on_platt_targets():
    card = fit_card()
    table, counts = card.compute_risk_table(()), np.bincount(Y)
    targets = np.where(Y, 1 - 1 / (counts[1] + 2), 1 / (counts[0] + 2))
    model = sm.GLM(targets, sm.add_constant(card.compute_totals(X)[0]), sm.families.Binomial())
    expected = model.fit().get_prediction(sm.add_constant(table.total)).summary_frame()
    np.testing.assert_allclose(np.column_stack(table[1:]), expected.iloc[:, [0, 2, 3]], atol=1e-6)
    assert card.min_total[0] in table.total


@pytest.mark.parametrize(("sign", "expected_cut"), [(1, 1), (-1, 0)])
def test_binary_column_is_written_as_an_equality(sign, expected_cut):
    assert fit_card(1.0 * Y[:, None], sign * SIGNS).items == (Item((0,), "==", expected_cut),)


def test_replicate_without_cases_has_no_card():
    assert fit_card(weights=0 * ONES).status.tolist() == [FitStatus.ONE_CLASS]


def test_constant_columns_give_a_card_without_items():
    card = fit_card(np.ones_like(X))
    assert (card.items, card.objective[0], card.proven[0]) == ((), Y.sum(), True)
    assert card.compute_risk_table(()).risk == pytest.approx([Y.mean()], abs=0.01)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_items": 13}, "max_items must be at most 12"),
        ({"max_points": 0}, "max_points must be an integer >= 1"),
        ({"force_in": "x0,x1", "max_items": 1}, "names 2 variables, but max_items is 1"),
        ({"force_in": "x0", "cuts": "x1>100"}, "'x0', which has no candidate item"),
        ({"X": X * 1e12, "cuts": None}, "'x1' has values beyond 1e"),
    ],
)
def test_invalid_parameter_is_rejected(params, message):
    with pytest.raises(InputError, match=message):
        fit_card(**params)
