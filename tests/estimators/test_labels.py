"""The positive class, and parameters and columns that are identified by label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

import separatrix as sx
from separatrix.methods.registry import METHODS
from separatrix.persistence.model_file import write_model
from tests.estimators.factory import create_estimator
from tests.support import assert_close, load_frame


@pytest.fixture(scope="module")
def patients():
    """`X` and `y`, in which the rarer class, "died", sorts first."""
    X, y = load_frame("pima", ["glu", "bmi"])
    return X, y.map({"Yes": "died", "No": "survived"}).rename("status")


@pytest.mark.parametrize("key", [key for key in METHODS if key not in ("hsvm", "mt")])
def test_scores_follow_sorted_classes_whichever_is_positive(key, patients, tmp_path):
    X, y = patients
    fitted = create_estimator(key, positive="died", criterion="balanced").fit(X, y)
    recoded = create_estimator(key, criterion="balanced").fit(X, y == "died")
    sx.save_model(fitted, tmp_path / "model.json")
    for estimator in (fitted, sx.load_model(tmp_path / "model.json")):
        assert (estimator.classes_.tolist(), estimator.positive_) == (["died", "survived"], "died")
        assert get_scorer("roc_auc")(estimator, X, y) > 0.55
        assert ((estimator.predict(X) == "died") == recoded.predict(X)).all()
        assert (estimator.decision_function(X) == -recoded.decision_function(X)).all()
        if hasattr(estimator, "coef_"):
            linear_scores = X.to_numpy() @ estimator.coef_[0] + estimator.intercept_
            assert_close(linear_scores, estimator.decision_function(X))
        if hasattr(estimator, "predict_proba"):
            assert (estimator.predict_proba(X) == recoded.predict_proba(X)[:, ::-1]).all()


def test_default_positive_class_sorts_last():
    fitted = sx.FisherLDF().fit([[0], [1], [2], [3]], ["control", "control", "case", "case"])
    assert fitted.positive_ == "control"


def test_unknown_positive_class_is_rejected(patients):
    with pytest.raises(sx.InputError, match="got 'dead'; the classes are 'died' and 'survived'"):
        sx.FisherLDF(positive="dead").fit(*patients)


def test_read_dataset_passes_positive_class_and_weights(patients, tmp_path):
    X, y = patients
    counts = np.arange(len(y)) % 3 + 1
    X.assign(status=y, count=counts).to_csv(tmp_path / "data.csv", index=False)
    data = sx.read_dataset(tmp_path / "data.csv", positive="died", weights="count")
    fitted = sx.LogisticLDF(cutoff=0.2).fit(*data)
    expected = sx.LogisticLDF(cutoff=0.2, positive="died").fit(X, y, counts)
    assert fitted.positive_ == "died"
    assert_close(fitted.decision_function(X), expected.decision_function(X))


def test_groups_widen_logistic_intervals(patients, tmp_path):
    X, y = patients
    rows = np.repeat(np.arange(len(y)), 4)
    X.assign(status=y, family=np.arange(len(y))).iloc[rows].to_csv(tmp_path / "d.csv", index=False)
    expected = sx.LogisticLDF().fit(X, y).inference()["se"]
    by_argument = sx.LogisticLDF().fit(X.iloc[rows], y.iloc[rows], groups=rows).inference()
    by_file = sx.LogisticLDF().fit(*sx.read_dataset(tmp_path / "d.csv", group="family")).inference()
    np.testing.assert_allclose(by_argument["se"], expected, rtol=0.15)
    np.testing.assert_allclose(by_file["se"], by_argument["se"])


@pytest.mark.parametrize("positive", [None, "died"])
@pytest.mark.parametrize("parameter", ["priors", "costs"])
def test_class_values_align_by_label(parameter, positive, patients):
    X, y = patients
    shares = y.value_counts(normalize=True)
    assert shares.index.tolist() == ["survived", "died"]
    expected = sx.FisherLDF(**{parameter: [0.34, 0.66]}).fit(X, y).decision_function(X)
    for value in (shares, shares.to_dict(), [0.34, 0.66]):
        fitted = sx.FisherLDF(**{parameter: value}, positive=positive).fit(X, y)
        assert_close(fitted.decision_function(X), expected)


def test_robust_estimates_follow_sorted_classes(patients):
    fitted = sx.RobustFisherLDF(positive="died").fit(*patients)
    assert_close(fitted.means_, sx.RobustFisherLDF().fit(*patients).means_)


def test_integer_column_names_are_matched_by_name(patients):
    X, y = patients
    X = X.set_axis([0, 1], axis=1)
    fitted = sx.FisherLDF().fit(X, y)
    assert (fitted.decision_function(X[[1, 0]]) == fitted.decision_function(X)).all()
    assert not hasattr(fitted, "feature_names_in_")


def test_declared_level_absent_from_a_fold_is_scored(patients):
    X, y = patients
    X = X.assign(site=pd.Categorical(["c"] * 4 + ["a", "b"] * 98))
    assert (cross_val_score(sx.FisherLDF(), X, y, cv=3, error_score="raise") > 0.6).all()


def test_positive_condition_splits_a_numeric_target(patients):
    X, _ = patients
    fitted = sx.FisherLDF(positive="< 30").fit(X[["glu"]], X.bmi)
    expected = sx.FisherLDF().fit(X[["glu"]], X.bmi < 30)
    assert (fitted.classes_.tolist(), fitted.positive_) == (["<30", ">=30"], "<30")
    assert ((fitted.predict(X) == "<30") == expected.predict(X)).all()
    assert len(fitted.summary(X, X.bmi).misclassified) == expected.n_errors_


def test_model_of_a_subset_takes_the_full_array(patients, tmp_path):
    X, y = patients[0].to_numpy(), patients[1]
    fitted = sx.FisherLDF().fit(X[:, [1]], y)
    preprocessor = replace(fitted.model_.preprocessor, input_indices=(1,), input_count=3)
    write_model(tmp_path / "model.json", replace(fitted.model_, preprocessor=preprocessor))
    loaded = sx.load_model(tmp_path / "model.json")
    for cases in (X[:, [1]], np.c_[X, X[:, 0] * np.nan], pd.DataFrame(X).assign(note="text")):
        assert (loaded.decision_function(cases) == fitted.decision_function(X[:, [1]])).all()
    with pytest.raises(sx.InputError, match="expecting 3 features"):
        loaded.predict(X)
