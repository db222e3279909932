"""Studies of three or more classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix

from separatrix import InputError, compare, load_dataset, load_model, load_study
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from separatrix.persistence import study_schema
from separatrix.persistence.study_directory import find_study_files
from separatrix.study.config import StudyOptions
from separatrix.study.planning import plan_study
from separatrix.study.resampling import draw_replicates
from tests.study.helpers import assert_same_study
from tests.support import assert_close


def draw_classes(class_sizes, spacing=2.0, seed=0):
    """Return classes whose means lie along v0, with the noise variables v1 and v2."""
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 3))
    X[:, 0] += spacing * y
    return pd.DataFrame(X).add_prefix("v"), y


@pytest.fixture(scope="module")
def penguins():
    return tuple(values[::3] for values in load_dataset("penguins"))


@pytest.fixture(scope="module")
def penguin_study(penguins, tmp_path_factory):
    directory = tmp_path_factory.mktemp("penguins")
    return compare(*penguins, folds=10, checkpoint=directory), directory


def test_default_study_gives_models_and_tables_that_agree(penguins, penguin_study):
    (X, y), (study, _) = penguins, penguin_study
    assert (study.criterion, study.beats_guessing) == ("balanced", True)
    assert study.guessing_loss == pytest.approx(2 / 3)
    assert tuple(study.errors) == study_schema.MULTICLASS_ERROR_COLUMNS_V2
    assert not study.errors["proven"].any()
    for row, model in ((study.overall, study.model), (study.shortest, study.shortest_model)):
        assert (model.predict(X) != y).sum() == row["n_errors"]
        assert_close(model.predict_proba(X).sum(axis=1), np.ones(len(y)))
    shares, recalls = study.confusion_matrix.to_numpy(), study.recalls["recall"]
    assert list(recalls.index) == ["Adelie", "Chinstrap", "Gentoo"]
    assert_close(shares.sum(axis=1), y.value_counts(normalize=True)[recalls.index])
    assert_close(shares.diagonal() / shares.sum(axis=1), recalls)
    assert_close(1 - shares.trace(), study.overall["error"])
    assert_close([1 - recalls.mean()] * 2, study.overall[["balanced_error", "loss"]].astype(float))


@pytest.mark.usefixtures("omit_figures")
def test_study_resumes_and_reopens(penguins, penguin_study):
    study, directory = penguin_study
    reports = []
    resumed = compare(*penguins, folds=10, checkpoint=directory, progress=reports.append)
    assert reports[-1].resumed == reports[-1].total
    assert_same_study(resumed, study)
    resumed.save(directory)
    assert directory / "errors.csv" in find_study_files(directory)
    assert_same_study(load_study(directory), study)
    X = penguins[0]
    assert_close(
        load_model(directory / "model.json").predict_proba(X), study.model.predict_proba(X)
    )


def test_fold_errors_match_a_loop_over_scikit_learn():
    X, y = draw_classes([40, 25, 15, 20])
    study = compare(X, y, "fisher", [list(X)], folds=20, criterion="balanced")
    fold_counts = draw_replicates(study.dataset, 20, seed=0).weights[1:]
    lda = LinearDiscriminantAnalysis(priors=np.full(4, 0.25), solver="svd")
    rows_by_fold = [np.repeat(np.arange(len(y)), counts) for counts in fold_counts]
    predicted = np.array([lda.fit(X.iloc[rows], y[rows]).predict(X) for rows in rows_by_fold])
    is_error, is_oob = predicted != y, fold_counts == 0
    assert_close(study.overall["m1"], (is_error * fold_counts).mean())
    assert_close(study.overall["m2"], is_error.mean())
    assert_close(study.overall["oob"], np.mean((is_error * is_oob).sum(0) / is_oob.sum(0)))
    expected = confusion_matrix(np.tile(y, (20, 1))[is_oob], predicted[is_oob]) * (1 - np.eye(4))
    actual = study.confusion_matrix.to_numpy() * (1 - np.eye(4))
    assert_close(*(errors / errors.sum(axis=1, keepdims=True) for errors in (actual, expected)))


def test_estimates_are_near_the_truth_under_costs():
    sizes, costs = np.array([300, 200, 100]), {0: 1, 1: 1, 2: 4}
    study = compare(*draw_classes(sizes), "fisher,ridge", [["v0"]], 20, criterion=costs)
    X_new, y_new = draw_classes(50 * sizes, seed=1)
    predicted = study.model.predict(X_new)
    true_loss = np.mean((predicted != y_new) * np.array([1, 1, 4])[y_new])
    assert study.overall["loss_low"] < true_loss < study.overall["loss_high"] < true_loss + 0.1
    expected = confusion_matrix(y_new, predicted, normalize="all")
    np.testing.assert_allclose(study.confusion_matrix, expected, atol=0.025)


def test_every_multiclass_method_runs():
    X, y = draw_classes([12, 12, 12], spacing=10)
    keys = [key for key, method in METHODS.items() if method.supports_multiclass]
    study = compare(X, y, [*keys, LinearDiscriminantAnalysis()], [["v0", "v1"]], folds=3)
    assert len(study.errors) == len(keys) + 1
    # IP-OLDF leaves cases on its boundary, and the raw MCD ignores half of each class.
    assert set(study.errors.query("n_errors > 0")["method"]) <= {"ip", "mcd-raw"}
    assert study.separable == ((0, 1),)


def test_stepwise_selection_is_repeated_in_each_fold():
    y = np.arange(60) % 4
    X = np.random.default_rng(0).normal(size=(60, 300))
    study = compare(X, y, "fisher", "stepwise", 20, max_size=3)
    assert study.overall["n_errors"] < 0.65 * 60
    assert study.overall["error_low"] < 0.75 < study.overall["error_high"]
    assert not study.beats_guessing


def test_weights_and_subjects_set_the_width_of_the_intervals():
    X, y = draw_classes([15, 15, 15])
    copies = np.repeat(np.arange(45), 8)

    def compute_width(X, y, **options):
        row = compare(X, y, "fisher", [["v0"]], 40, **options).overall
        return row["balanced_error_high"] - row["balanced_error_low"]

    repeated = compute_width(X.iloc[copies], y[copies], groups=False)
    assert compute_width(X, y, sample_weight=np.full(45, 8)) == pytest.approx(repeated, rel=0.2)
    assert compute_width(X.iloc[copies], y[copies], groups=copies) > 2 * repeated


def test_imputation_and_forced_variables_reach_the_model():
    X, y = draw_classes([30, 30, 30])
    X.loc[::9, "v0"] = np.nan
    study = compare(X, y, "lasso", folds=5, impute=True, force_in="v2")
    assert "v2" in study.model.feature_names_in_
    assert (study.model.predict(X) != y).sum() == study.overall["n_errors"]


def test_large_table_keeps_ridge_before_the_additive_variants():
    X, y = np.random.default_rng(0).normal(size=(10_000, 15)), np.arange(10_000) % 6
    plan = plan_study(build_dataset(X, y, allow_multiclass=True), StudyOptions())
    assert {"additive", "ridge", "fisher"} <= set(plan.config.methods)
    assert "additive-" in plan.omission_note


def test_fifty_small_classes():
    X, y = draw_classes([2, *[4] * 49], spacing=4)
    plan = plan_study(build_dataset(X, y, allow_multiclass=True), StudyOptions())
    assert "left out rip/iplp/lp" in plan.omission_note and "fisher" in plan.config.methods
    study = compare(X, y, "fisher", [["v0"]], folds=20)
    X_new, y_new = draw_classes([40] * 50, spacing=4, seed=1)
    true_error = np.mean(study.model.predict(X_new) != y_new)
    assert study.overall["loss_low"] < true_error < study.overall["loss_high"]
    assert (study.recalls["recall_high"] - study.recalls["recall_low"] > 0.4).all()


@pytest.mark.parametrize(
    ("class_sizes", "options", "message"),
    [
        ([9, 9, 1], {}, "class 2 has only one case.*merge it"),
        ([9, 9, 9], {"methods": "points"}, "points takes two classes.*positive=2"),
        ([9, 9, 9], {"criterion": "sensitivity=0.9"}, "needs two classes"),
    ],
)
def test_invalid_input(class_sizes, options, message):
    with pytest.raises(InputError, match=message):
        compare(*draw_classes(class_sizes), **options)


def test_plan_omits_a_multinomial_fit_beyond_its_parameter_limit():
    X, y = np.random.default_rng(0).normal(size=(200, 160)), np.arange(200) % 20
    plan = plan_study(build_dataset(X, y, allow_multiclass=True), StudyOptions(effort=200))
    assert "additive" in plan.config.methods and "ridge" not in plan.config.methods
