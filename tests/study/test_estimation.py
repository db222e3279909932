"""The estimates against known truth. The bounds allow for few runs; the benchmark has more."""

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from benchmarks.calibration_runs import Scenario, score_run
from separatrix import compare
from separatrix.criteria import Criterion
from separatrix.io.inputs import build_dataset
from separatrix.study import estimation
from separatrix.study.averaging import CaseAverager
from separatrix.study.estimation import AucStatistics, BootstrapStatistics, RuleStatistics
from tests.study.helpers import draw_gaussian_classes
from tests.support import assert_close, load_frame


def estimate_error(apparent, oob, case_count=100, method="fisher"):
    """Return (estimate, low, high) for two equal classes with these error rates."""
    values = apparent, oob, 0.632 * apparent + 0.368 * oob, 0, 0, case_count
    statistics = RuleStatistics(
        BootstrapStatistics(*(np.full((1, 5), float(value)) for value in values)),
        AucStatistics(*np.full((3, 1), 0.5)),
        error_shares=1 - np.eye(2)[None],
        oob_weights=np.array([estimation.get_oob_weight(method)]),
        is_constant=np.array([False]),
    )
    averager = CaseAverager(build_dataset([[0], [1]], [0, 1]), Criterion())
    return np.ravel(
        estimation.estimate_measures(statistics, averager, Criterion()).measures["error"]
    )


def test_smooth_rule_gets_632_plus_and_an_agresti_coull_interval(monkeypatch):
    monkeypatch.setattr(estimation, "_MAX_VARIANCE_REDUCTION", 0)
    estimate, low, high = estimate_error(0.1, 0.2)
    overfitting = (0.2 - 0.1) / (0.5 - 0.1)
    correction = 0.1 * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    assert_close(estimate, 0.368 * 0.1 + 0.632 * 0.2 + correction)
    discounted = estimate - 0.15 * (estimate - 0.1)
    assert_close(low, proportion_confint(100 * discounted, 100, method="agresti_coull")[0])
    assert_close(high, proportion_confint(100 * estimate, 100, method="agresti_coull")[1])


def test_stable_rule_on_a_large_sample_gets_the_binomial_interval():
    _, low, high = estimate_error(0.1, 0.1, 10**6)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.1 * 0.9 / 10**6), rel=1e-3)


@pytest.mark.parametrize("oob", [0, 0.04])
def test_rule_without_errors_gets_the_out_of_bag_error(oob):
    estimate, low, high = estimate_error(0, oob)
    assert_close(estimate, oob)
    assert high - low > 0.02


@pytest.mark.parametrize(("apparent", "oob"), [(0.3, 0.55), (0.5, 0.52), (0, 0.7)])
def test_out_of_bag_error_is_capped_at_the_no_information_rate(apparent, oob):
    assert_close(estimate_error(apparent, oob)[0], 0.5)


def test_hard_margin_estimate_exceeds_its_out_of_bag_error():
    assert 0.11 < estimate_error(0, 0.1, method="hsvm")[0] < 0.12
    assert_close(estimate_error(0, 0.5, method="hsvm")[0], 0.5)


@pytest.mark.parametrize(
    ("criterion", "loss_weights", "guessing_loss"),
    [
        ("errors", (0.66, 0.34), 0.34),
        ("balanced", (0.5, 0.5), 0.5),
        ({"Yes": 5}, (0.66, 5 * 0.34), 0.66),
        ("sensitivity=0.9", (1, 0), 0.9),
    ],
)
def test_measures_agree_with_the_class_rates(criterion, loss_weights, guessing_loss):
    X, y = load_frame("pima", ["glu", "bmi"])
    study = compare(X, y, "rip,fisher,additive", folds=20, criterion=criterion)
    for table in (study.errors, study.recommended):
        class_errors = 1 - table[["specificity", "sensitivity"]].to_numpy()
        assert_close(table["error"], class_errors @ [0.66, 0.34])
        assert_close(table["balanced_error"], class_errors.mean(axis=1))
        assert_close(table["loss"], class_errors @ loss_weights)
    assert_close(study.guessing_loss, guessing_loss)
    assert study.beats_guessing or criterion == "errors"
    (true_negative, false_positive), (false_negative, true_positive) = study.confusion_matrix.values
    assert_close(false_positive + false_negative, study.overall["error"])
    assert_close(study.overall["ppv"], true_positive / (true_positive + false_positive))
    assert_close(study.overall["npv"], true_negative / (true_negative + false_negative))


def collect_runs(design, population, shape, method, run_count, **options):
    scenario = Scenario(design, population, *shape, {method: run_count}, folds=30, **options)
    records = [score_run(scenario, run_index, seed=77)[-1] for run_index in range(run_count)]
    return {name: np.array([record[name] for record in records]) for name in records[0]}


def compute_coverage(runs):
    truth = runs["true_error"]
    return np.mean((runs["error_low"] <= truth) & (truth <= runs["error_high"]))


def test_exact_rule_interval_covers_where_m2_is_biased():
    runs = collect_runs("one", "gaussian", (40, 5), "rip", 30)
    assert compute_coverage(runs) >= 0.88
    assert abs(np.mean(runs["error"] - runs["true_error"])) < 0.025
    assert np.mean(runs["m2"] - runs["true_error"]) < -0.06
    assert runs["signed_noise_count"].sum() <= 0.07 * runs["noise_term_count"].sum()


def test_recommended_error_is_corrected_for_selection():
    runs = collect_runs("all", "no-signal", (40, 4), "fisher", 30)
    assert np.mean(runs["uncorrected_error"]) < 0.445
    assert np.mean(runs["error"]) > 0.46
    assert compute_coverage(runs) >= 0.85


def test_stepwise_finds_nothing_in_200_noise_variables():
    runs = collect_runs("stepwise", "no-signal", (60, 200), "fisher", 5, max_size=3)
    assert np.mean(runs["m2"]) < 0.4
    assert (runs["uncorrected_error"] > 0.4).all()
    assert compute_coverage(runs) == 1
    assert not runs["beats_guessing"].any()
    assert not runs["signed_noise_count"].any()


def test_copies_of_a_subject_add_no_information():
    X, y = draw_gaussian_classes(30, np.full(8, 0.3))
    groups = np.repeat(np.arange(30), 6)
    options = {"methods": "lp", "subsets": [range(8)], "folds": 35}
    single = compare(X, y, **options).overall
    grouped = compare(X.iloc[groups], y[groups], groups=groups, **options).overall
    ungrouped = compare(X.iloc[groups], y[groups], groups=False, **options).overall
    for column in ("error", "error_low", "error_high", "auc_low", "sensitivity_low"):
        assert grouped[column] == pytest.approx(single[column], abs=0.01)
    assert ungrouped["error"] < single["error"] - 0.1


def test_paired_differences_distinguish_real_differences_from_ties():
    study = compare(*load_frame("banknote"), "lp,fisher", ["Length", "Diagonal"])
    assert study.overall["features"] == "Diagonal"
    assert len(study.tied_methods) == 1
    differences = study.versus("fisher", "Diagonal")
    assert list(differences["tied"]) == [False, True, False, True]
    assert (differences["low"][~differences["tied"]] > 0.2).all()


def test_beats_guessing_is_judged_under_the_criterion():
    X, y = draw_gaussian_classes(400, [1.0], positive_share=0.05)
    balanced = compare(X, y, "fisher")
    assert (balanced.criterion, balanced.majority_error) == ("balanced", 0.05)
    assert balanced.beats_guessing and not balanced.beats_majority
    assert not compare(X, y, "lp", criterion="errors").beats_guessing


def test_constant_rule_has_exactly_the_loss_of_guessing():
    X, y = draw_gaussian_classes(200, [0.3, 0.3], positive_share=0.1)
    row = compare(X, y, "lp", [list(X)], criterion="errors").overall
    assert row["n_terms"] == 0
    assert_close(row[["loss", "sensitivity", "specificity", "auc"]].astype(float), [0.1, 0, 1, 0.5])


def test_perfect_fit_to_noise_has_an_auc_near_one_half():
    X, y = draw_gaussian_classes(60, np.zeros(600))
    row = compare(X, y, "ridge", folds=30).overall
    assert row["auc_low"] < 0.5 <= row["auc"] < 0.6
