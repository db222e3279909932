"""The Mahalanobis-Taguchi method, against R's MTSYS and its defining formulas."""

import json
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from separatrix import InputError, MahalanobisTaguchi, load_model, save_model
from separatrix.methods.taguchi import fit_taguchi
from tests.support import assert_close, load_frame


def compute_squared_distances(X, reference):
    deviations = X - reference.mean(axis=0)
    inverse = np.linalg.inv(np.atleast_2d(np.cov(reference.T)))
    return np.vecdot(deviations @ inverse, deviations)


def test_distances_match_mtsys():
    """The expected values are from the test suite of the R package MTSYS."""
    unit_space = load_iris().data[60:100]
    distances = MahalanobisTaguchi().fit(unit_space).compute_distances(unit_space[:8])
    assert distances.round(3).tolist() == [1.351, 0.802, 1.164, 0.643, 1.122, 1.184, 0.91, 1.224]


@pytest.mark.parametrize("reference_count", [8, 30])
def test_false_alarm_rate_allows_for_the_sample_size(reference_count):
    rng, rates = np.random.default_rng(0), []
    weights = np.kron(np.eye(50), np.ones(reference_count))
    for X in rng.normal(size=(10, reference_count * 50, 4)):
        batch = fit_taguchi(X, -np.ones(len(X)), weights, false_alarm_rate=0.05)
        rates.append((batch.compute_scores(rng.normal(size=(400, 4))) > 0).mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_held_out_false_alarms_equal_those_of_refitting():
    X = np.random.default_rng(0).standard_t(3, size=(25, 3))
    batch = fit_taguchi(X, -np.ones(25), 1 - np.eye(25), false_alarm_rate=0.2)
    expected = (batch.compute_scores(X).diagonal() > 0).sum()
    summary = MahalanobisTaguchi(false_alarm_rate=0.2).fit(X).summary()
    content = json.loads(summary.to_json())
    assert content["held_out_false_alarms"] == expected > len(content["flagged_rows"])


@pytest.mark.parametrize("counterfeit_count", [3, 12])
def test_seventy_genuine_notes_catch_the_other_counterfeits(counterfeit_count):
    X, y = load_frame("banknote")
    rng = np.random.default_rng(0)
    for _ in range(10):
        good, bad = (rng.permutation(np.flatnonzero(y == c)) for c in ("genuine", "counterfeit"))
        rows = np.r_[good[:70], bad[:counterfeit_count]]
        rule = MahalanobisTaguchi().fit(X.iloc[rows], y.iloc[rows])
        assert (rule.predict(X.iloc[bad[counterfeit_count:]]) == "counterfeit").mean() >= 0.95


@pytest.mark.parametrize("params", [{"reference_class": "genuine"}, {"positive": "counterfeit"}])
def test_labeled_fit_equals_the_fit_to_the_reference_rows(params):
    X, y = load_frame("banknote")
    rule, unlabeled = MahalanobisTaguchi(**params).fit(X, y), MahalanobisTaguchi()
    unlabeled.fit(X[y == "genuine"])
    assert (rule.reference_class_, unlabeled.reference_class_) == ("genuine", "normal")
    assert_close(rule.compute_distances(X), unlabeled.compute_distances(X))
    is_flagged = rule.compute_distances(X) > rule.threshold_
    assert (is_flagged == (rule.predict(X) == "counterfeit")).all()
    assert (is_flagged == (unlabeled.predict(X) == "abnormal")).all()


def test_positive_class_is_never_the_default_reference():
    X, y = load_frame("banknote")
    assert MahalanobisTaguchi().fit(X[:120], y[:120]).reference_class_ == "genuine"
    rule = MahalanobisTaguchi(positive="genuine").fit(X[:120], y[:120])
    assert rule.reference_class_ == "counterfeit"


def test_report_names_flagged_cases_by_row_only():
    X, y = load_frame("banknote")
    summary = MahalanobisTaguchi("genuine").fit(X, y).summary()
    page = summary.to_html()
    assert "and 42 more" in page and " SD)" not in page and "<img" in page
    assert " SD)" in summary.to_text(details=True)


def test_unlabeled_rule_survives_a_file_and_a_pickle(tmp_path):
    X, y = load_frame("banknote")
    rule = MahalanobisTaguchi().fit(X[y == "genuine"])
    save_model(rule, tmp_path / "model.json")
    for restored in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(rule))):
        assert_close(restored.compute_distances(X), rule.compute_distances(X))
        assert restored.threshold_ == rule.threshold_
        assert (restored.predict(X) == rule.predict(X)).all()


def test_contribution_is_the_drop_in_distance_without_the_column():
    X, y = load_frame("banknote")
    reference = X[y == "genuine"]
    contributions = MahalanobisTaguchi().fit(reference).compute_contributions(X)
    full = compute_squared_distances(X.to_numpy(), reference.to_numpy())
    for column in X:
        reduced = (table.drop(columns=column).to_numpy() for table in (X, reference))
        assert_close(contributions[column], full - compute_squared_distances(*reduced))


def test_gains_match_the_l4_orthogonal_array():
    X, y = load_frame("banknote", ["Length", "Bottom", "Diagonal"])
    good, bad = X[y == "genuine"].to_numpy(), X[y == "counterfeit"].to_numpy()
    runs = np.array([run for run in product([True, False], repeat=3) if sum(run) % 2])
    distances = [compute_squared_distances(bad[:, run], good[:, run]) / run.sum() for run in runs]
    ratios = -10 * np.log10(np.mean(np.reciprocal(distances), axis=1))
    expected = [ratios[column].mean() - ratios[~column].mean() for column in runs.T]
    gains = MahalanobisTaguchi(reference_class="genuine").fit(X, y).compute_gains()
    assert_close(gains, expected)
    assert gains.idxmin() == "Length"


def test_departure_from_a_constant_or_collinear_column_is_flagged():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    X = pd.DataFrame({"first": first, "second": second, "sum": first + second, "flag": 0.0})
    with pytest.warns(UserWarning) as caught:
        rule = MahalanobisTaguchi().fit(X)
    assert "single value of 'flag'" in str(caught[0].message)
    assert "'first', 'second' and 'sum' are linearly dependent" in str(caught[1].message)
    cases = pd.DataFrame([[0.1, 0.2, 0.3, 0], [0.1, 0.2, 0.4, 0], [0.1, 0.2, 0.3, 1]], columns=[*X])
    assert rule.predict(cases).tolist() == ["normal", "abnormal", "abnormal"]


def test_invalid_use_is_rejected():
    X = np.random.default_rng(0).normal(size=(20, 5))
    with pytest.raises(InputError, match="false_alarm_rate"):
        MahalanobisTaguchi(false_alarm_rate=1).fit(X)
    with pytest.raises(InputError, match=r"'normal' has 5 cases.*'x0', .* and 'x4'.*at least 6"):
        MahalanobisTaguchi().fit(X[:5])
    with pytest.raises(InputError, match="'bad' has 1 case, "):
        MahalanobisTaguchi("bad").fit(X, ["bad"] + ["good"] * 19)
    with pytest.raises(InputError, match="y is None"):
        MahalanobisTaguchi(reference_class="good").fit(X)
    with pytest.raises(InputError, match="abnormal cases"):
        MahalanobisTaguchi().fit(X).compute_gains()
