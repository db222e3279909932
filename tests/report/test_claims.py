"""Documents claim no more than their results show."""

from dataclasses import replace

import numpy as np
import pytest

from separatrix import compare, describe, joint_table, load_dataset, separability, simulate
from separatrix.fitting.fit import fit_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from tests.report.helpers import (
    fit_method,
    generate_noise,
    render_unwrapped,
)
from tests.support import load_frame


def test_study_answer_shows_selection_corrected_estimates(banknote_study):
    best, text = banknote_study.overall, render_unwrapped(banknote_study)
    error, low, high = (f"{best[name]:.1%}" for name in ("error", "error_low", "error_high"))
    assert f"Error on new cases {error} (95% interval {low} to {high})" in text
    assert f'Sensitivity ("genuine") {best["sensitivity"]:.1%}' in text
    assert f'Specificity ("counterfeit") {best["specificity"]:.1%}' in text
    assert "by a linear rule on Bottom and Diagonal." in text
    assert "Error by guessing 50.0%" in text


def test_tied_methods_are_reported_as_tied(banknote_study):
    assert "not a clear winner" in render_unwrapped(banknote_study)
    assert "clearly below" not in render_unwrapped(banknote_study)


def test_significant_difference_is_reported():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 1)) * np.where(y, 8, 1)[:, None]
    text = render_unwrapped(compare(X, y, methods=["fisher", "qdf"], folds=20))
    assert "comes from quadratic discriminant" in text and "clearly below" in text


def test_noise_does_not_beat_guessing():
    text = render_unwrapped(
        compare(*generate_noise(60, 30), methods=["fisher"], subsets="stepwise", folds=20)
    )
    assert "No rule beats guessing" in text and "40.0%" in text
    assert "sound choice" not in text and "Forward stepwise" in text


def test_warns_if_error_is_not_below_majority_error():
    y = np.arange(400) % 10 == 0
    X = np.random.default_rng(0).normal(size=(400, 1)) + 1.5 * y[:, None]
    study = compare(X, y, methods=["fisher"], folds=20, paper=True)
    text = render_unwrapped(study)
    assert "No rule is shown to beat guessing on the error, which is 10.0%" in text
    assert "does carry information" in text and "Do not rely on it" not in text
    text = render_unwrapped(replace(study, beats_guessing=True))
    assert "do not show that it makes fewer errors than always naming" in text


@pytest.mark.parametrize("method", ["rip", "iplp", "ip"])
def test_fit_at_work_limit_is_not_reported_as_proven(method):
    result = fit_dataset(
        build_dataset(*generate_noise(150, 7)), METHODS[method].configure(max_work=1000)
    )
    assert not result.model.classifier.proven[0]
    assert "stopped before it finished" in render_unwrapped(result)
    assert "proven" not in str(result) + result._repr_html_()


def test_study_and_separability_at_work_limit_are_not_reported_as_proven():
    X, y = generate_noise(150, 7)
    full_subset = [[f"x{j}" for j in range(7)]]
    study = compare(X, y, methods=["rip", "fisher"], subsets=full_subset, folds=2, max_work=1000)
    assert "without a proof in 2 of 2 fold fits" in render_unwrapped(study)
    assert "proven" not in str(study) + str(separability(X, y, full_subset, max_work=1000))


def test_proof_statement_names_the_searched_family():
    dataset = build_dataset(*load_dataset("iris"))
    assert "proven: no linear rule has an error count below 1." in render_unwrapped(
        fit_dataset(dataset, METHODS["rip"])
    )
    assert "no linear rule that keeps right" in render_unwrapped(
        fit_dataset(dataset, METHODS["iplp"])
    )
    assert "proven" not in render_unwrapped(fit_dataset(dataset, METHODS["lp"]))


def test_warns_of_chance_separation_on_wide_data():
    assert "even random labels" in render_unwrapped(fit_method("hsvm", *generate_noise(20, 30)))
    assert "random labels" not in render_unwrapped(fit_method("hsvm", *load_dataset("banknote")))


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("endometrial", "logit", "Quasi-complete separation"),
        ("endometrial", "firth", "keeps the estimates finite"),
        ("banknote", "logit", "Complete separation"),
    ],
)
def test_logistic_separation_is_reported(name, method, expected):
    assert expected in render_unwrapped(fit_method(method, *load_frame(name)))


def test_overlap_lists_witness_rows():
    result = separability(*load_dataset("iris"))
    assert "The groups overlap" in render_unwrapped(result)
    assert f"{result.witness[-2]} and {result.witness[-1]}." in render_unwrapped(result)
    assert "proven minimum among the subsets studied is 1 error" in render_unwrapped(result)


def test_simulation_reports_only_significant_differences():
    result = simulate(["fisher", "mcd-raw"], replications=300)
    assert "more than mcd-raw" in render_unwrapped(result)
    shuffled = result.accuracies.assign(**{"mcd-raw": result.accuracies["fisher"].to_numpy()[::-1]})
    assert "cannot tell it from mcd-raw" in render_unwrapped(replace(result, accuracies=shuffled))
    chance = simulate(["fisher"], replications=100, separation=0)
    assert "No rule is shown to beat guessing" in render_unwrapped(chance)


def test_description_reports_test_of_equal_means():
    assert "means differ (p < 0.0001)" in render_unwrapped(describe(*load_dataset("iris")))
    assert "are not shown to differ" in render_unwrapped(describe(*generate_noise(60, 2)))
    assert "too many for 20 cases" in render_unwrapped(describe(*generate_noise(20, 50)))


def test_description_with_equal_priors_gives_the_balanced_error():
    y = np.arange(400) % 10 == 0
    X = np.random.default_rng(0).normal(size=(400, 1)) + 1.5 * y[:, None]
    result = describe(X, y, priors="equal")
    cells, text = result.leave_one_out.cells, render_unwrapped(result)
    expected = (cells[0, 1] / 360 + cells[1, 0] / 40) / 2
    assert f"Balanced error {expected:.1%} (leave-one-out; guessing gives 50.0%)" in text
    assert "priors='proportional' does" in text
    assert "Balanced error" not in render_unwrapped(describe(X, y, priors="proportional"))


def test_joint_table_matches_okwonu():
    text = render_unwrapped(
        joint_table(["one"] * 21 + ["two"] * 21, ["one"] * 19 + ["two"] * 22 + ["one"])
    )
    assert "Correct 0.4524 (19) 0.4762 (20) 0.9286 (39)" in text
    assert "Misclassified 0.0476 (2) 0.0238 (1) 0.0714 (3)" in text


def test_one_replication_makes_no_claim_about_guessing():
    text = render_unwrapped(simulate(["fisher", "mcd"], replications=1))
    assert "in 1 replication, too few to compare" in text and "beat guessing" not in text
