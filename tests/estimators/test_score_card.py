"""`PointsScore`'s attributes. The search itself is tested with the method."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import separatrix as sx
from tests.support import assert_close, load_frame


@pytest.fixture(scope="module")
def patients():
    X, y = load_frame("pima", ["glu", "bmi", "age", "bp"])
    return X.assign(age=pd.cut(X["age"], [0, 25, 40, 99], labels=[*"abc"]).astype(str)), y


def evaluate_condition(condition, X):
    name, operator, value = condition.split(" ")
    value = repr(value) if name == "age" else value
    return X.eval(f"{name} {'==' if operator == '=' else operator} {value}")


@pytest.mark.parametrize("params", [{}, {"positive": "No", "log": "glu"}])
def test_printed_card_reproduces_classes_and_risks(patients, params):
    X, y = patients
    fitted = sx.PointsScore(max_items=3, force_in=["age"], **params).fit(X, y)
    card = fitted.card_
    assert list(card) == ["variable", "condition", "points"] and (card["points"] > 0).all()
    totals = sum(row.points * evaluate_condition(row.condition, X) for row in card.itertuples())
    assert totals.tolist() == fitted.compute_totals(X).tolist()
    assert ((totals >= fitted.threshold_) == (fitted.predict(X) == fitted.positive_)).all()
    assert fitted.proven_ and fitted.objective_ == (fitted.predict(X) != y).sum()
    risks = fitted.predict_proba(X)[:, fitted.classes_.tolist().index(fitted.positive_)]
    assert_close(fitted.risk_table_.set_index("total")["risk"][totals], risks)
    assert not hasattr(fitted, "coef_")


@pytest.mark.parametrize("positive", ["Yes", "No"])
def test_cuts_none_gives_a_linear_form(patients, positive):
    X, y = patients
    X = X[["age"]].assign(glu=X["glu"] // 30, is_thin=1.0 * (X["bmi"] < 28))
    fitted = sx.PointsScore(cuts=None, positive=positive, force_in=list(X)).fit(X, y)
    encoded = pd.get_dummies(X, prefix_sep="=")[list(fitted.terms_)].to_numpy(float)
    assert_close(encoded @ fitted.coef_[0] + fitted.intercept_, fitted.decision_function(X))


def test_new_cases_need_only_the_variables_on_the_card(patients):
    X, y = patients
    fitted = sx.PointsScore(max_items=1).fit(X, y)
    expected = fitted.predict_proba(X).tolist()
    assert fitted.predict_proba(X[["glu"]]).tolist() == expected
    assert fitted.predict_proba(X.assign(bp=np.nan)).tolist() == expected


@pytest.mark.parametrize(
    "params",
    [
        {"cuts": ["glu>=130", "age=c", "bmi>30"], "signs": {"bmi": 1}},
        {"cuts": {"glu": [100, 150], "bmi": [30]}, "criterion": "sensitivity=0.8"},
        {"max_items": 2, "class_weight": {"Yes": 3}, "max_items_per_variable": 1},
    ],
)
def test_clone_of_loaded_card_repeats_the_fit(patients, params, tmp_path):
    fitted = sx.PointsScore(**params).fit(*patients)
    sx.save_model(fitted, tmp_path / "card.json")
    loaded = sx.load_model(tmp_path / "card.json")
    assert loaded.get_params() == fitted.get_params()
    for restored in (loaded, clone(loaded).fit(*patients)):
        pd.testing.assert_frame_equal(restored.card_, fitted.card_)
        pd.testing.assert_frame_equal(restored.risk_table_, fitted.risk_table_)


def test_stopped_search_warns_and_reports_a_bound(patients):
    with pytest.warns(ConvergenceWarning, match="at least"):
        fitted = sx.PointsScore(max_work=100_000).fit(*patients)
    assert not fitted.proven_ and fitted.lower_bound_ < fitted.objective_ == fitted.n_errors_
