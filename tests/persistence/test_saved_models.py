"""The files in `saved/` are as their release wrote them. Never edit them: add new ones.

The recorded predictions are what `predict --json` gave for `CASES_PATH` when each file was written.
"""

import json
import operator
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from separatrix import load_model
from separatrix.cli.main import run_command
from separatrix.persistence.model_file import encode_model, read_model
from tests.support import TESTS_DIRECTORY

DIRECTORY = TESTS_DIRECTORY / "persistence" / "saved"
CASES_PATH = DIRECTORY / "version-2-model-cases.csv"
RECORDED_PREDICTIONS = json.loads((DIRECTORY / "version-2-model-predictions.json").read_text())
COMPARISONS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    "value": lambda value, _: value,
}
for_each_file = pytest.mark.parametrize(
    "path", sorted(DIRECTORY.glob("model-*.json")), ids=lambda path: path.stem
)


@pytest.mark.parametrize("path", sorted(DIRECTORY.glob("model-2-*")), ids=lambda path: path.stem)
def test_version_2_gives_the_recorded_predictions(path, capsys):
    assert run_command(["predict", str(path), str(CASES_PATH), "--json"]) == 0
    expected_rows = RECORDED_PREDICTIONS[path.stem]
    for actual, expected in zip(json.loads(capsys.readouterr().out), expected_rows, strict=True):
        for name, value in expected.items():
            assert actual[name] == (
                pytest.approx(value, rel=1e-9) if type(value) is float else value
            )
    estimator, first_case = load_model(path), pd.read_csv(CASES_PATH)[:1]
    assert estimator.predict(first_case).tolist() == [expected_rows[0]["predicted"]]
    assert str(estimator.summary())


@for_each_file
def test_saving_again_loses_no_field(path):
    saved = json.loads(path.read_text())
    encoded = json.loads(json.dumps(encode_model(read_model(path))))
    del saved["written_by"], saved["format_version"]
    assert {name: encoded[name] for name in saved} == saved


def evaluate_term(term, x):
    def transform_value(part, value):
        scale = part.get("log_scale")
        return np.sign(value) * np.log1p(abs(value) / scale) if scale else value

    def subtract_knot(part):
        return transform_value(part, x[part["column"]]) - transform_value(part, part.get("knot", 0))

    match term["kind"]:
        case "linear":
            return transform_value(term, x[term["column"]])
        case "hinge":
            return max(0, subtract_knot(term))
        case "step":
            return x[term["column"]] > term.get("knot", 0)
    return subtract_knot(term) * subtract_knot(term["factor"])


def compute_score(rule, x):
    if rule["type"] == "card":
        values = [
            COMPARISONS[item["operator"]](x[item["columns"]].sum(), item.get("cut", 0))
            for item in rule["items"]
        ]
        return rule["intercept"] + np.dot(values, rule["points"])
    values = [evaluate_term(term, x) for term in rule["terms"]] if "terms" in rule else x
    return rule["intercept"] + np.dot(values, rule["coefficients"])


def compute_margins(rule, x):
    """Return `[class, opponent]`, with NaN on the diagonal."""
    margins = np.full((len(rule["constants"]),) * 2, np.nan)
    pairs = combinations(range(len(margins)), 2)
    for (first, second), part, scale in zip(pairs, rule["rules"], rule["scales"], strict=True):
        margins[second, first] = compute_score(part, x) / scale
        margins[first, second] = -margins[second, first]
    return margins


def compute_class_scores(rule, x):
    match rule["type"]:
        case "linear-by-class":
            scores = rule["coefficients"] @ x
        case "quadratic":
            pairs = zip(rule["whitening"], rule["means"], strict=True)
            scores = -np.square([matrix @ (x - mean) for matrix, mean in pairs]).sum(axis=1) / 2
        case "one-vs-rest":
            scores = -np.logaddexp(0, [-compute_score(part, x) for part in rule["rules"]])
        case "pairwise":
            margins = compute_margins(rule, x)
            sums = np.nansum(margins, axis=1)
            scores = (margins > 0).sum(axis=1) + sums / (3 * (1 + abs(sums)))
        case _:
            return np.array([0, compute_score(rule, x)])
    return rule["constants"] + scores


def compute_risks(content, x):
    rule, calibrator = content["rule"], content["calibrator"]
    scores = compute_class_scores(rule, x)
    if rule["type"] == "card":
        risk = expit(np.dot(rule["risk"]["coefficients"], [1, scores[1] - rule["intercept"]]))
        return [1 - risk, risk]
    if len(scores) == 2 and calibrator:
        return softmax([0, calibrator["intercept"] + calibrator["slope"] * np.diff(scores)[0]])
    threshold = content["threshold"]
    scores += [0, threshold] if len(scores) == 2 and np.isscalar(threshold) else threshold
    if rule["type"] == "pairwise":
        scores = np.nanmin(compute_margins(rule, x), axis=1)
    return softmax(calibrator["intercept"] + calibrator["slope"] * scores if calibrator else scores)


@for_each_file
def test_scores_and_risks_follow_the_documented_format(path):
    content, model = json.loads(path.read_text()), read_model(path)
    rng = np.random.default_rng(0)
    columns = []
    for variable in model.variables:
        if variable.levels:
            columns.append(np.eye(len(variable.levels))[rng.choice(len(variable.levels), 20), 1:])
        else:
            columns.append(rng.uniform(*model.feature_ranges.get(variable.name, (0, 4)), 20))
    X = model.preprocessor.transform(np.column_stack(columns))
    expected = np.array([compute_class_scores(content["rule"], x) for x in X])
    class_indices, scores, *_ = model.classify(X)
    assert class_indices.tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(np.abs(scores), np.diff(np.sort(expected))[:, -1], rtol=1e-9)
    if content["format_version"] > 1 and model.has_probabilities:
        risks = [compute_risks(content, x) for x in X]
        np.testing.assert_allclose(model.compute_probabilities(X), risks, atol=1e-10)
