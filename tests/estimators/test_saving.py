import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from separatrix import InputError, linear_rule, load_dataset, load_model, save_model
from separatrix.cli.main import run_command
from tests.estimators.factory import create_estimator, for_each_key
from tests.support import load_frame


@pytest.fixture
def round_trip(tmp_path):
    def save_and_load(fitted):
        save_model(fitted, tmp_path / "model.json")
        return load_model(tmp_path / "model.json")

    return save_and_load


@for_each_key
def test_loaded_model_scores_identically(key, round_trip):
    X, y = load_dataset("banknote")
    fitted = create_estimator(key).fit(X, y)
    loaded = round_trip(fitted)
    assert (type(loaded), loaded.get_params()) == (type(fitted), fitted.get_params())
    reversed_frame = X[X.columns[::-1]]
    assert loaded.decision_function(reversed_frame).tolist() == fitted.decision_function(X).tolist()
    assert loaded.predict(X).tolist() == fitted.predict(X).tolist()
    for name in ("n_errors_", "n_on_boundary_", "proven_", "lower_bound_", "n_features_in_"):
        assert getattr(loaded, name, None) == getattr(fitted, name, None)
    assert len(loaded.summary(X, y).misclassified) == (fitted.predict(X) != y).sum()


@pytest.mark.parametrize("key", ["fisher", "qdf"])
def test_three_classes_fitted_to_an_array(key, round_trip):
    x, y = load_iris(return_X_y=True)
    fitted = create_estimator(key, priors=[1, 2, 3]).fit(x, y)
    loaded = round_trip(fitted)
    assert loaded.predict_proba(x).tolist() == fitted.predict_proba(x).tolist()
    assert not hasattr(loaded, "feature_names_in_")


@pytest.mark.parametrize(
    ("key", "params"),
    [
        ("svm1", {"C": 3.0}),
        ("logit", {"cutoff": 0.2, "positive": False}),
        ("rip", {"class_weight": {True: 2.0}}),
        ("lp", {"criterion": {True: 2.0}, "log": ["Petal.Width"]}),
        ("fisher", {"priors": pd.Series({True: 0.1, False: 0.9})}),
        ("fisher", {"costs": [1, 3], "positive": False}),
        ("fisher", {"criterion": "sensitivity=0.9"}),
    ],
)
def test_clone_of_loaded_model_repeats_the_fit(key, params, round_trip):
    X, y = load_dataset("iris")
    fitted = create_estimator(key, **params).fit(X, y == "virginica")
    refitted = clone(round_trip(fitted)).fit(X, y == "virginica")
    assert refitted.intercept_ == fitted.intercept_


def test_command_model_predicts_from_text_frame(tmp_path):
    X, y = load_frame("pima", ["glu", "age"])
    X = X.assign(age=np.where(X["age"] > 30, "old", "young"))
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    X.assign(ill=y).to_csv(data, index=False)
    assert run_command(["fit", str(data), "--target=ill", "--method=logit", f"--save={model}"]) == 0
    expected = create_estimator("logit").fit(X, y).predict(X)
    assert load_model(model).predict(pd.read_csv(data)).tolist() == expected.tolist()


def test_model_keeps_missing_value_codes(tmp_path):
    X, y = load_frame("pima", ["glu", "age"])
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    X.assign(ill=y).to_csv(data, index=False)
    assert (
        run_command(["fit", str(data), "--method=fisher", "--missing=999", f"--save={model}"]) == 0
    )
    with pytest.raises(InputError, match="age is missing"):
        load_model(model).predict(X.assign(age=999))


def test_save_rejects_unfitted_and_external_estimators(round_trip):
    with pytest.raises(NotFittedError):
        round_trip(create_estimator("lp"))
    with pytest.raises(InputError, match="got a SVC"):
        round_trip(SVC())


def test_pass_mark_passes_boundary_cases(round_trip):
    X, y = load_dataset("exam")
    rule = linear_rule(dict.fromkeys(X.columns, 1), -36, ["fail", "pass"])
    boundary_count = (X.sum(axis=1) == 36).sum()
    for estimator in (rule, round_trip(rule)):
        assert estimator.predict(X[X.columns[::-1]]).tolist() == y.tolist()
        assert estimator.summary(X, y).misclassified.empty
        assert cross_val_score(estimator, X, y, cv=2).tolist() == [1, 1]
    assert rule.n_errors_ is None
    assert rule.fit(X, y).n_on_boundary_ == boundary_count > 0


def test_linear_rule_keeps_its_positive_class():
    rule = linear_rule(np.array([[2.0]]), np.array([-1.0]), ["well", "ill"])
    assert rule.predict([[0], [0.5], [1]]).tolist() == ["well", "ill", "ill"]
    assert (rule.classes_.tolist(), rule.positive_) == (["ill", "well"], "ill")
    assert rule.decision_function([[1]]).tolist() == [-1]
    with pytest.raises(InputError, match="y holds 'Ill'"):
        rule.summary([[0], [1]], ["well", "Ill"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], 0, [0, 1]), "coefficients must be finite"),
        (([], 0, [0, 1]), "coefficients must be finite"),
        (([1], [0, 1], [0, 1]), "intercept must be one number"),
        (([1], 0, [1, 1]), "classes must be two labels"),
    ],
)
def test_invalid_linear_rule_is_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        linear_rule(*arguments)
