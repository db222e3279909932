"""An estimator's summary."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import LeaveOneOut, cross_val_score

import separatrix as sx
from tests.support import load_frame


def test_boundary_case_is_misclassified_only_if_predict_is_wrong():
    summary = sx.linear_rule([1], -36, ["fail", "pass"]).summary(
        [[30], [36], [36], [40]], ["fail", "fail", "pass", "pass"]
    )
    assert summary.misclassified.to_numpy().tolist() == [[1, "fail", 0]]
    assert summary.joint_table.n_errors == 1
    assert "misclassifies 1 of 4" in str(summary) and "fitted to" not in str(summary)


def test_weights_count_as_repeated_rows():
    X, y = sx.load_dataset("iris")
    weights = np.arange(len(y)) % 4
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = sx.LogisticLDF().fit(X, y, sample_weight=weights).summary()
    repeated = sx.LogisticLDF().fit(X.iloc[rows], y.iloc[rows]).summary()
    assert (
        weighted.joint_table.counts.to_numpy().tolist()
        == repeated.joint_table.counts.to_numpy().tolist()
    )
    np.testing.assert_allclose(weighted.inference.table["se"], repeated.inference.table["se"])
    assert set(weighted.misclassified["row"]) == set(rows[repeated.misclassified["row"]])


def test_summary_of_new_cases_omits_the_proof():
    X, y = sx.load_dataset("iris")
    rule = sx.RevisedIPOLDF().fit(X[::2], y[::2])
    summary = rule.summary(X[1::2], y[1::2])
    content = json.loads(summary.to_json())
    assert content["n_errors"] == (rule.predict(X[1::2]) != y[1::2]).sum() != rule.n_errors_
    assert "proven" not in str(summary) and "proven" not in content


def test_robust_summary_lists_an_injected_outlier():
    X, y = sx.load_dataset("iris")
    X.iloc[7] *= 10
    summary = sx.RobustFisherLDF().fit(X, y).summary()
    assert 7 in summary.outliers and 7 in json.loads(summary.to_json())["outlier_rows"]
    assert f" {len(summary.outliers)} cases" in summary.to_text(details=True)


def test_loaded_model_prints_full_precision(tmp_path):
    rule = sx.FisherLDF().fit(*sx.load_dataset("iris"))
    sx.save_model(rule, tmp_path / "model.json")
    summary = sx.load_model(tmp_path / "model.json").summary()
    assert f"{rule.coef_[0, -1].item()!r} * Petal.Width" in str(summary)
    with pytest.raises(sx.InputError, match=r"summary\(X, y\)"):
        _ = summary.joint_table


def test_multiclass_summary():
    summary = sx.FisherLDF().fit(*load_iris(return_X_y=True)).summary()
    assert "misclassifies 3 of 150 cases" in str(summary) and summary.to_html()
    assert summary.misclassified["row"].tolist() == [70, 83, 133]


@pytest.mark.filterwarnings("error")
def test_single_new_case_gives_no_separation_claim():
    X, y = sx.load_dataset("iris")
    page = sx.SoftMarginSVM(C=3).fit(X, y).summary(X[:1], y[:1]).to_html()
    assert "Soft-margin SVM, C = 3<" in page and "The groups separate" not in page


@pytest.mark.parametrize(
    "estimator",
    [sx.FisherLDF(), sx.QDF(costs=[1, 5]), sx.RDA(), sx.MahalanobisClassifier(positive="No")],
    ids=repr,
)
def test_leave_one_out_error_matches_refitting(estimator):
    X, y = load_frame("pima", ["glu", "bmi", "age"])
    X, y = X.to_numpy()[:30], np.array(y[:30].tolist())
    expected = 1 - cross_val_score(estimator, X, y, cv=LeaveOneOut()).mean()
    summary = estimator.fit(X, y).summary()
    assert summary.leave_one_out_error == pytest.approx(expected)
    assert "leave-one-out" in str(summary).lower()


def test_singular_class_is_reported_everywhere(tmp_path):
    X, y = load_frame("pima", ["glu", "bmi"])
    X["dose"] = np.where(y == "Yes", 1.0, np.arange(len(y)) % 3)
    with pytest.warns(UserWarning, match="dose") as caught:
        fitted = sx.QDF().fit(X, y)
    assert "Yes" in str(caught[0].message)
    sx.save_model(fitted, tmp_path / "model.json")
    assert sx.load_model(tmp_path / "model.json").notes_ == fitted.notes_ == fitted.summary().notes
    assert " ".join(fitted.notes_[0].split()) in " ".join(str(fitted.summary()).split())


def test_logistic_inference_is_computed_only_for_the_details():
    summary = sx.LogisticLDF().fit(*sx.load_dataset("iris")).summary()
    summary.to_text()
    assert "inference" not in vars(summary)
    assert "Null deviance" in summary.to_text(details=True)
