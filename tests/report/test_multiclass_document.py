"""The document of a rule for three or more classes."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris

import separatrix as sx
from separatrix.descriptive.describe import describe_dataset
from separatrix.fitting.fit import fit_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from separatrix.report.documents import build_document
from tests.report.helpers import get_blocks, render_unwrapped


@pytest.fixture(scope="module")
def iris():
    data = load_iris()
    return pd.DataFrame(data.data, columns=list("abcd")), data.target_names[data.target]


def build_multiclass_dataset(X, y):
    return build_dataset(X, y, groups=False, allow_multiclass=True)


def fit_multiclass(key, X, y, **params):
    return fit_dataset(build_multiclass_dataset(X, y), METHODS[key].configure(**params))


def compute_printed_scores(summary, X):
    """Return the scores from the answer's table of coefficients, with its headings as columns."""
    table = next(b for b in build_document(summary).to_report(False).answer if b.kind == "table")
    coefficients = np.array([row[1:] for row in table.format_rows(0)], dtype=float)
    scores = X[table.columns[0].values[:-1]].to_numpy() @ coefficients[:-1] + coefficients[-1]
    return pd.DataFrame(scores, columns=[column.title for column in table.columns[1:]])


@pytest.mark.parametrize("key", ["fisher", "ridge", "lasso"])
def test_printed_class_functions_give_the_predicted_classes(iris, key):
    X, y = iris[0] + 1000, iris[1]
    summary = fit_multiclass(key, X, y)
    predicted = np.unique(y)[summary.model.classify(X.to_numpy()).class_indices]
    assert list(compute_printed_scores(summary, X).idxmax(axis=1)) == list(predicted)
    errors = np.flatnonzero(predicted != y).tolist()
    assert f"misclassifies {len(errors)} of 150 cases" in render_unwrapped(summary)
    content = json.loads(summary.to_json())
    assert content["misclassified_rows"] == errors and len(content["coefficients"]) == 3


def test_printed_pairs_vote_for_the_predicted_classes_and_only_pairs_are_proven(iris):
    X, y = iris
    estimator = sx.RevisedIPOLDF().fit(X, y)
    summary = estimator.summary()
    scores = compute_printed_scores(summary, X)
    votes = pd.DataFrame({t: np.where(scores[t] >= 0, *t.split(" or ")) for t in scores})
    assert list(votes.mode(axis=1)[0]) == list(estimator.predict(X))
    assert "proven" not in str(summary).split("Pairs\n")[0]
    assert ("virginica or versicolor", "1", "1", "proven") in get_blocks(summary, "Pairs")[
        0
    ].format_rows(9)
    assert [part["objective"] for part in json.loads(summary.to_json())["components"]] == [0, 0, 1]


@pytest.mark.parametrize("class_weight", [None, {"virginica": 3}])
def test_additive_rule_has_a_table_for_each_class(iris, class_weight):
    summary = fit_multiclass("additive", *iris, class_weight=class_weight)
    text = render_unwrapped(summary)
    assert all(f'The score of "{label}"' in text for label in set(iris[1]))
    assert ("w / (1 + exp(-score))" in text) == bool(class_weight)


def test_printed_weights_and_rounded_formulas_give_the_predicted_classes(iris):
    X, y = iris
    summary = fit_multiclass("lasso", X, y, class_weight={"virginica": 3})
    weights = [*map(float, re.findall(r'([\d.]+) for "', render_unwrapped(summary)))]
    winners = (weights * expit(compute_printed_scores(summary, X))).to_numpy().argmax(axis=1)
    assert len(set(weights)) == 2 and not re.search(r"\d{8}", str(summary))
    assert list(winners) == list(summary.model.classify(X.to_numpy()).class_indices)


@pytest.mark.usefixtures("skip_plots")
def test_page_has_the_confusion_matrix_and_the_cases_by_class(iris):
    summary = sx.QDF().fit(*iris).summary()
    row = get_blocks(summary, "Classification")[0].format_rows(3)[1]
    assert row == ("versicolor", "0 (0.0%)", "48 (96.0%)", "2 (4.0%)")
    assert "setosa (n = 50)" in summary.to_html() and "positive class" not in summary.to_html()
    assert "Leave-one-out error" in str(summary) and "Sensitivity" not in str(summary)


def test_description_prints_the_canonical_tables(iris):
    result = describe_dataset(build_multiclass_dataset(*iris))
    text, content = render_unwrapped(result), json.loads(result.to_json())
    # The proportions of trace and the leave-one-out errors of MASS's lda.
    assert "1 32.19 99.1%" in text and "2 0.2854 0.9%" in text
    assert "misclassifies 3 of 150 cases (2.0%) when each is left out" in text
    log_determinant = np.linalg.slogdet(iris[0][iris[1] == "setosa"].cov())[1]
    assert f"setosa {log_determinant:.4g}" in text and "Stepwise selection" in text
    assert "on 2 and 147 degrees" in text and " nan" not in text and "Hotelling" not in text
    assert content["canonical_functions"]["1"]["eigenvalue"] == pytest.approx(32.1919, abs=1e-4)
    assert content["class_means"]["a"]["setosa"] == pytest.approx(5.006)
    predicted = compute_printed_scores(result, iris[0]).idxmax(axis=1)
    assert list(predicted) == list(result.cases["predicted"])
    assert "Casewise" not in result.to_html() and "Casewise" in result.to_html(include_cases=True)


@pytest.mark.usefixtures("skip_plots")
def test_wide_description_prints_false_discovery_rates():
    X = np.random.default_rng(0).normal(size=(24, 60))
    result = describe_dataset(build_multiclass_dataset(X, np.arange(24) % 3))
    assert "q is the false discovery rate" in render_unwrapped(result)
    assert json.loads(result.to_json())["centroids"] is None and result.to_html(include_cases=True)
