"""The stored values come from R; tools/make_validation_reference.R writes them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.contingency_tables import Table2x2, mcnemar

from separatrix import QDF, FisherLDF, InputError, RevisedLPOLDF, linear_rule, validate
from tests.support import assert_close, load_frame

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
RULE = linear_rule({"glu": 0.04501, "bmi": 0.09}, -9, ["No", "Yes"], cutoff=0.5)
OTHER_RULE = linear_rule({"age": 0.06}, -2.55, ["No", "Yes"], cutoff=0.5)
X, y = load_frame("pima")
THREE_CLASSES = np.digitize(X.age + X.bp / 4, [42, 52])


def make_rule(**options):
    return linear_rule([1.0], 0.0, [0, 1], **options)


@pytest.mark.parametrize("measure", REFERENCE["measures"])
def test_measures_match_r(measure):
    assert_close(validate(RULE, X, y).measures.loc[measure], REFERENCE["measures"][measure], 2e-5)


def test_balanced_error_matches_scikit_learn():
    result = validate(RULE, X, y)
    estimate, low, high = result.balanced_error
    assert_close(1 - estimate, metrics.balanced_accuracy_score(y, RULE.predict(X)))
    assert low < estimate < high and f"{estimate:.1%} ({low:.1%} to {high:.1%})" in repr(result)


def test_brier_score_matches_rms():
    assert_close(validate(RULE, X, y).measures.loc["brier", "estimate"], REFERENCE["brier"])


def test_likelihood_ratios_match_statsmodels():
    result = validate(RULE, X, y)
    cells = result.joint_table.cells
    for name, counts in (("lr_positive", cells[::-1, ::-1]), ("lr_negative", cells[::-1])):
        table = Table2x2(counts)
        assert_close(result.measures.loc[name], [table.riskratio, *table.riskratio_confint()])


@pytest.mark.parametrize(
    ("prevalence", "model", "treat_all"),
    [
        (None, [0.3078947368, 0.2325, 0.115, -0.01], [0.3052631579, 0.175, -0.32, -1.64]),
        (
            0.1,
            [0.0562200957, -0.0252005348, -0.089171123, -0.1473262032],
            [0.0526315789, -0.125, -0.8, -2.6],
        ),
    ],
)
def test_net_benefit_matches_dcurves(prevalence, model, treat_all):
    """The values are those of `dcurves.dca`, version 1.1.7."""
    table = validate(RULE, X, y, prevalence=prevalence).net_benefit.set_index("threshold")
    assert_close(table.loc[[0.05, 0.2, 0.5, 0.75], ["model", "treat_all"]].T, [model, treat_all])


def test_comparison_matches_r():
    table = validate(RULE, X, y, against=OTHER_RULE).comparison
    assert_close(table.loc["auc", ["low", "high"]], REFERENCE["auc_difference"]["interval"])
    assert_close(table.loc["auc", "p_value"], REFERENCE["auc_difference"]["p_value"])
    assert_close(table.loc["error", "p_value"], REFERENCE["error_p_value"])
    assert_close(table["against"], validate(OTHER_RULE, X, y).measures.estimate[table.index])


def test_comparison_aligns_opposite_positive_classes():
    mirrored = linear_rule({"age": -0.06}, 2.55, ["Yes", "No"], cutoff=0.5)
    expected = validate(RULE, X, y, against=OTHER_RULE).comparison
    pd.testing.assert_frame_equal(validate(RULE, X, y, against=mirrored).comparison, expected)


def test_clustered_slope_matches_rms():
    subjects = np.array(REFERENCE["subject"])
    estimate, _, high = validate(RULE, X, y, groups=subjects).measures.loc["calibration_slope"]
    expected_estimate, _, expected_high = REFERENCE["clustered_slope"]
    # rms omits the small-sample factor for 50 subjects.
    assert_close(high - estimate, (expected_high - expected_estimate) * (50 / 49) ** 0.5, 1e-4)


def test_copies_within_subjects_do_not_narrow_the_intervals():
    rows = np.repeat(np.arange(200), 5)
    result = validate(RULE, X.iloc[rows], y.iloc[rows], groups=rows, against=OTHER_RULE)
    expected = validate(RULE, X, y, against=OTHER_RULE)
    for name, count in (("measures", 9), ("comparison", 5)):
        assert_close(getattr(result, name)[:count], getattr(expected, name)[:count], 0.01)


def test_frequency_weights_equal_repeated_rows():
    weights = np.arange(200) % 4
    rows = np.repeat(np.arange(200), weights)
    weighted = validate(RULE, X, y, sample_weight=weights, against=OTHER_RULE, by=X.age > 30)
    copies = X.iloc[rows]
    repeated = validate(RULE, copies, y.iloc[rows], against=OTHER_RULE, by=copies.age > 30)
    for name in ("measures", "calibration", "net_benefit", "comparison", "subgroups"):
        assert_close(getattr(weighted, name), getattr(repeated, name), 1e-5)


def test_positive_swaps_the_class_measures():
    default, swapped = (validate(RULE, X, y, positive=label).measures for label in (None, "No"))
    names = ["error", "auc", "brier", "calibration_slope"]
    assert_close(
        swapped.loc[["specificity", "npv", *names]], default.loc[["sensitivity", "ppv", *names]]
    )


def test_prevalence_restates_only_the_predictive_values():
    default, restated = (validate(RULE, X, y, prevalence=value).measures for value in (None, 0.02))
    sensitivity, specificity = default.estimate[["sensitivity", "specificity"]]
    true_positives, true_negatives = 0.02 * sensitivity, 0.98 * specificity
    ppv = true_positives / (true_positives + 0.98 - true_negatives)
    npv = true_negatives / (true_negatives + 0.02 - true_positives)
    assert_close(restated.estimate[["ppv", "npv"]], [ppv, npv])
    assert (restated.low < restated.estimate).all() and (restated.estimate < restated.high).all()
    assert restated.drop(["ppv", "npv"]).equals(default.drop(["ppv", "npv"]))


def test_subgroups_equal_separate_validations():
    site = pd.Series(np.where(X.age > 30, "older", "younger"), name="site")
    site[y.index[y == "No"][:3]] = None
    result = validate(RULE, X.assign(site=site), y, by="site")
    expected = validate(RULE, X[site == "older"], y[site == "older"]).measures
    assert_close(result.subgroups.loc["older", list(expected)], expected)
    one_class = result.subgroups.loc["(missing)"]
    assert one_class.n.iloc[0] == 3 and one_class.estimate[["sensitivity", "auc"]].isna().all()
    assert "(missing)" in result.to_html()


def test_perfect_rule_has_intervals_of_positive_width():
    scores = np.linspace(-2, 2, 40)
    result = validate(make_rule(cutoff=0.5), scores[:, None], (scores > 0).astype(int))
    measures = result.measures
    assert measures.estimate[["auc", "lr_positive", "lr_negative"]].tolist() == [1, np.inf, 0]
    assert (measures.low < measures.high).drop("calibration_slope").all()
    assert measures.loc["calibration_slope"].isna().all()
    assert json.loads(result.to_json())["measures"]["lr_positive"]["estimate"] == "inf"


def test_boundary_cases_are_positive_and_risks_are_optional():
    result = validate(make_rule(), [[0.0], [0.0], [-1.0], [1.0]], [0, 1, 0, 1])
    assert result.joint_table.cells.tolist() == [[1, 1], [0, 2]]
    assert result.measures.estimate["auc"] == 0.875
    assert result.net_benefit is None and np.isnan(result.measures.estimate["brier"])
    assert "gives no risks" in repr(result)


@pytest.mark.parametrize(
    ("row_count", "scale", "shift"), [(60_000, 1, 0), (300, 40, 0), (300, 1, 60)]
)
def test_calibration_matches_statsmodels_when_large_or_far_off(row_count, scale, shift):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=row_count)
    labels = (rng.random(row_count) < expit(log_odds - 1)).astype(int)
    scores = scale * log_odds + shift
    estimates = validate(make_rule(cutoff=0.5), scores[:, None], labels).measures.estimate
    slope = sm.Logit(labels, sm.add_constant(log_odds)).fit(disp=0).params[1] / scale
    assert_close(estimates["calibration_slope"], slope, 1e-6)
    assert_close(expit(scores + estimates["calibration_intercept"]).mean(), labels.mean(), 1e-5)


def test_report_states_miscalibration_and_changed_units():
    model = FisherLDF(priors="proportional").fit(X[["glu", "bmi"]], y)
    text = " ".join(repr(validate(model, X.assign(glu=X.glu / 18), y)).split())
    assert "risks are too low" in text and "'glu'" in text and "units" in text
    assert "risks are too" not in repr(validate(model, X, y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": LogisticRegression()}, "model must be a fitted separatrix estimator"),
        ({"against": "model.json"}, "against must be"),
        (
            {"model": QDF().fit(X, THREE_CLASSES), "y": THREE_CLASSES, "prevalence": 0.1},
            "two classes",
        ),
        ({"y": y.str.upper()}, "the rule's classes"),
        ({"y": ["No"] * 200}, "no case is 'Yes'"),
        ({"prevalence": 10}, "prevalence must lie between 0 and 1"),
        ({"positive": "Maybe"}, "positive must be"),
        ({"by": "site"}, "by must be a column"),
        ({"by": [1, 2]}, "by must have 200 values"),
        ({"by": np.arange(200)}, "limit is 100"),
        ({"against": make_rule(), "X": X}, "features"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        validate(**{"model": RULE, "X": X, "y": y} | options)


@pytest.mark.parametrize("estimator", [FisherLDF(), RevisedLPOLDF()])
def test_three_classes_match_scikit_learn(estimator):
    model = estimator.fit(X[["age", "glu"]][:100], THREE_CLASSES[:100])
    cohort, labels = X[["age", "glu"]][100:], THREE_CLASSES[100:]
    result, predicted = validate(model, cohort, labels), model.predict(cohort)
    accuracies = (
        f(labels, predicted) for f in (metrics.accuracy_score, metrics.balanced_accuracy_score)
    )
    assert_close(1 - result.measures.estimate, list(accuracies))
    assert (result.measures.low < result.measures.estimate).all()
    assert_close(result.joint_table.cells, metrics.confusion_matrix(labels, predicted))
    estimates = result.class_measures.estimate.unstack()
    assert_close(estimates.ppv, metrics.precision_score(labels, predicted, average=None))
    if hasattr(model, "predict_proba"):
        risks = model.predict_proba(cohort)
        assert_close(
            estimates.auc, metrics.roc_auc_score(labels, risks, multi_class="ovr", average=None)
        )
    assert "Balanced error" in repr(result) and json.loads(result.to_json())["class_measures"]


def test_three_class_subgroups_equal_separate_validations():
    model, weights = FisherLDF().fit(X[["age", "glu"]], THREE_CLASSES), np.arange(200) % 3
    result = validate(model, X[["age", "glu"]], THREE_CLASSES, by=y, sample_weight=weights)
    for label in ("No", "Yes"):
        rows = np.repeat(np.flatnonzero(y == label), weights[y == label])
        expected = validate(model, X[["age", "glu"]].iloc[rows], THREE_CLASSES[rows]).measures
        assert_close(result.subgroups.loc[label], expected.assign(n=len(rows)))
    assert "Subgroups by" in repr(result)


def test_three_class_comparison_matches_paired_tests():
    model, other = (
        estimator.fit(X[:100], THREE_CLASSES[:100]) for estimator in (FisherLDF(), QDF())
    )
    cohort, labels = X[100:], THREE_CLASSES[100:]
    result = validate(model, cohort, labels, against=other)
    errors = pd.DataFrame({"a": model.predict(cohort), "b": other.predict(cohort)}).ne(labels, 0)
    assert_close(
        result.comparison.p_value["error"], mcnemar(pd.crosstab(errors.a, errors.b)).pvalue
    )
    differences = (errors.a.astype(float) - errors.b).groupby(labels)
    standard_error = np.sqrt((differences.var(ddof=0) / differences.size()).sum()) / 3
    expected = differences.mean().mean() + np.array([0, -1, 1]) * 1.959963985 * standard_error
    assert_close(result.comparison.loc["balanced_error", ["difference", "low", "high"]], expected)
    text = " ".join(repr(result).split())
    assert "This rule (fisher) minus the other (qdf)" in text and "paired normal test" in text
    assert "Balanced error by guessing 66.7%" in text
