import numpy as np
import pandas as pd
import pytest

from separatrix import SparseAdditiveClassifier, compare
from tests.study.helpers import draw_gaussian_classes
from tests.support import assert_close, load_frame

FAST_METHODS = "additive,ridge,lasso,fisher,logistic"


def test_default_rule_stays_without_evidence_against_it():
    study = compare(*load_frame("pima"), "additive,fisher,logistic,lp", folds=30)
    assert (study.overall["method"], study.overall["size"]) == ("additive", 7)
    assert study.selection_reason == "default"


def test_clearly_better_rule_replaces_the_default():
    X = np.random.default_rng(0).normal(size=(200, 2))
    study = compare(X, X[:, 0] * X[:, 1] > 0, "additive,qdf", folds=20)
    assert (study.overall["method"], study.selection_reason) == ("qdf", "evidence")


def test_ridge_replaces_the_default_on_many_weak_linear_effects():
    X, y = draw_gaussian_classes(200, np.full(40, 0.6))
    assert compare(X, y, "additive,ridge", folds=30).overall["method"] == "ridge"


def test_shortest_rule_drops_the_noise_and_is_tied_with_the_best():
    X, y = draw_gaussian_classes(300, [1.5, 1.5, 0, 0, 0], positive_share=0.3)
    study = compare(X, y, FAST_METHODS, folds=30)
    assert (study.shortest["features"], study.shortest["n_terms"]) == ("v0+v1", 2)
    assert study.overall["n_terms"] > 2
    assert study.differences.loc[study.shortest.name, "tied"]
    assert (study.shortest_model.predict(X) != y).sum() == study.shortest["n_errors"]


@pytest.mark.parametrize("method", ["rip", "svm1", "fisher", "additive"])
def test_model_gives_calibrated_risks(method):
    X, y = draw_gaussian_classes(400, [1.2, 0.8], positive_share=0.2)
    model = compare(X, y, method, [list(X)], folds=20).model
    new_cases, _ = draw_gaussian_classes(5000, [1.2, 0.8], positive_share=0.2, seed=1)
    log_odds = new_cases @ [1.2, 0.8] - (1.2**2 + 0.8**2) / 2 + np.log(0.2 / 0.8)
    errors = model.predict_proba(new_cases)[:, 1] - 1 / (1 + np.exp(-log_odds))
    assert abs(errors.mean()) < 0.025
    assert np.abs(errors).mean() < 0.06


def test_methods_with_the_same_scores_get_the_same_threshold():
    X, y = draw_gaussian_classes(500, [1.0, 1.0], positive_share=0.1)
    for criterion in ("errors", "balanced", "sensitivity=0.9"):
        errors = compare(X, y, "fisher,logit", [list(X)], 20, criterion=criterion).errors
        assert np.ptp(errors["sensitivity"]) < 0.05


def test_constraint_is_noted_and_an_overfitted_rule_does_not_win():
    X, y = draw_gaussian_classes(100, np.r_[1.5, np.zeros(19)], positive_share=0.3, seed=2)
    study = compare(X, y, "logit", [["v0"], list(X)], criterion="sensitivity=0.95")
    assert study.errors["loss"].idxmin() == 1
    assert study.overall["features"] == "v0"
    assert "59 positive cases" in study.notes[0]


def test_positive_class_swaps_sensitivity_and_specificity():
    X, y = load_frame("pima", ["glu", "bmi"])
    default, swapped = (
        compare(X, y, "logit", [list(X)], criterion="errors", positive=label).overall
        for label in (None, "No")
    )
    assert default["sensitivity"] < 0.6 < 0.8 < default["specificity"]
    assert swapped["specificity"] == pytest.approx(default["sensitivity"], abs=0.02)


@pytest.mark.parametrize("subsets", ["auto", "stepwise", ["v0"]])
def test_forced_variable_is_in_every_rule(subsets):
    X, y = draw_gaussian_classes(200, [1.5, 1, 0, 0])
    study = compare(X, y, FAST_METHODS, subsets, folds=10, force_in=["v3"])
    assert study.errors["features"].str.contains("v3").all()
    assert study.selection_frequencies.set_index("variable")["frequency"]["v3"] == 1


def test_log_reference_and_imputation_reach_the_model():
    X, y = draw_gaussian_classes(200, [1.5, 1])
    table = X.assign(v0=np.exp(X["v0"]), site=np.resize(["a", "b", "c"], 200))
    table.loc[::10, "v1"] = np.nan
    options = {"log": ["v0"], "reference": {"site": "b"}, "impute": True}
    study = compare(table, y, "logit", [list(table)], folds=10, **options)
    assert list(study.coefficients["term"])[:4] == ["log(v0)", "v1", "site=a", "site=c"]
    assert (study.model.predict(table) != y).sum() == study.overall["n_errors"]


def test_listed_subsets_ignore_missing_values_in_other_columns():
    X, y = draw_gaussian_classes(60, [1, 1])
    expected = compare(X, y, "fisher", "v0+v1", folds=5).errors
    actual = compare(X.assign(other=np.nan), y, "fisher", "v0+v1", folds=5).errors
    pd.testing.assert_frame_equal(actual, expected)


def test_stepwise_interval_is_that_of_the_printed_rule():
    X, y = draw_gaussian_classes(300, np.r_[1.5, np.zeros(11)])
    X["v1"] = X["v0"] + 0.1 * X["v1"]
    study = compare(X, y, "logit", "stepwise", max_size=1)
    term = study.coefficients.iloc[0]
    assert 0.3 < term["selection_frequency"] < 0.95
    assert (term["sign"], term["ci_low"] > 0.8) == ("+", True)
    frequencies = study.selection_frequencies
    assert set(frequencies["variable"][:2]) == {"v0", "v1"}
    assert_close(frequencies["frequency"][:2].sum(), 1)


def test_noise_rarely_gets_a_sign_with_three_positives():
    signs = []
    for seed in range(20):
        X, y = draw_gaussian_classes(40, np.zeros(3), positive_share=0.075, seed=seed)
        table = compare(X, y, "fisher", 1, folds=10, random_state=seed).coefficients
        signs += list(table["sign"][table["term"] != "(intercept)"])
    assert np.mean(np.array(signs) != "0") <= 0.05


def test_slope_fixed_by_the_spacing_of_values_has_only_a_sign():
    X, y = load_frame("banknote", ["Length"])
    term = compare(X, y, "rip").coefficients.iloc[0]
    assert (term["estimate"], term["ci_low"], term["ci_high"]) == (pytest.approx(20), 0, np.inf)


@pytest.mark.parametrize("values", [[2.5, 7], ["no", "yes"]])
def test_copy_of_the_class_is_left_out_unless_listed(values):
    X, y = draw_gaussian_classes(60, [1, 1])
    X["outcome"] = np.array(values)[y]
    study = compare(X, y, "fisher", folds=5)
    assert not study.errors["features"].str.contains("outcome").any()
    assert "Left out 'outcome': a copy of the class" in study.dataset.notes[-1]
    assert compare(X, y, "fisher", ["v0", "outcome"], folds=5).overall["features"] == "outcome"


@pytest.mark.parametrize(
    "convert",
    [np.asarray, pd.DataFrame, lambda X: pd.DataFrame(X.values), lambda X: X.values.tolist()],
)
def test_model_on_a_subset_takes_all_the_original_columns(convert):
    X, y = draw_gaussian_classes(100, [0, 2, 0, 2])
    study = compare(convert(X), y, "fisher", [[1, 3]], folds=5)
    for cases in (convert(X), X.values, X.values[:, [1, 3]]):
        assert (study.model.predict(cases) != y).sum() == study.overall["n_errors"]


def test_constant_rule_is_not_recommended_if_another_exists():
    X, y = draw_gaussian_classes(100, np.zeros(3), positive_share=0.3)
    methods = {"constant": SparseAdditiveClassifier(sparsity=10), "ridge": "ridge"}
    study = compare(X, y, methods, folds=10)
    assert list(study.errors["n_terms"]) == [0, 3]
    assert (study.overall["method"], study.beats_guessing) == ("ridge", False)
