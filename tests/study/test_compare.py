import _thread
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

from separatrix import InputError, compare, load_dataset
from separatrix.methods.registry import METHODS, PAPER_METHODS
from separatrix.study import fitting
from separatrix.study.resampling import draw_replicates
from tests.study.helpers import assert_same_study
from tests.support import assert_close, load_frame

PERCENTILE_NAMES = ["min", "low", "median", "high", "max"]


@pytest.fixture(scope="module")
def banknote_study():
    return compare(*load_frame("banknote"), folds=10)


def test_default_banknote_study_proves_every_subset(banknote_study):
    errors = banknote_study.errors.set_index(["method", "features"])
    labels = errors.loc["rip"].index
    separating = {label for label in labels if {"Bottom", "Diagonal"} <= set(label.split("+"))}
    assert len(separating) == 16
    assert set(errors.loc["rip"].query("n_errors == 0").index) == separating
    assert set(errors.loc["hsvm"].index) == separating
    minimal = map(banknote_study.dataset.format_subset, banknote_study.minimal_separable)
    assert list(minimal) == ["Bottom+Diagonal"]
    assert len(errors.loc[list(PAPER_METHODS)]) == 7 * 63 + 16
    assert (errors.loc[["rip", "iplp"], "proven_folds"] == 10).all()
    assert (errors.loc[list(PAPER_METHODS), "m1_diff"] >= -1e-12).all()
    assert (banknote_study.beats_guessing, banknote_study.plan_note) == (True, "")
    assert list(banknote_study.seconds) == list(banknote_study.recommended["method"])


def test_paper_method_wins_on_separable_data(banknote_study):
    exam_study = compare(*load_dataset("exam"), folds=30)
    assert (exam_study.overall["features"], exam_study.criterion) == ("T2+T4", "balanced")
    for study in (banknote_study, exam_study):
        assert study.selection_reason == "separation"
        assert study.overall["method"] in PAPER_METHODS


@pytest.mark.parametrize(
    "name", ["error", "balanced_error", "loss", "auc", "sensitivity", "specificity"]
)
def test_interval_contains_estimate_and_has_width(banknote_study, name):
    for table in (banknote_study.errors, banknote_study.recommended):
        low, estimate, high = (table[name + suffix] for suffix in ("_low", "", "_high"))
        assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1)).all()
        assert (high - low > 0.01).all()


def test_best_m2_is_the_minimum(banknote_study):
    expected = banknote_study.errors.groupby("method", sort=False)["m2"].min()
    assert_close(banknote_study.best_m2["m2"], expected, 1e-12)


def test_model_is_the_overall_row_and_takes_the_users_columns(banknote_study):
    method, features, error_count = banknote_study.overall[["method", "features", "n_errors"]]
    terms = banknote_study.coefficients.set_index(["method", "features"]).sort_index()
    classifier = banknote_study.fitted_model.classifier
    expected = terms.loc[(method, features), "estimate"]
    assert_close([*classifier.coef[0], *classifier.intercept], expected)
    X, y = load_frame("banknote")
    assert (banknote_study.model.predict(X) != y).sum() == error_count


def test_paper_values_match_a_loop_over_scikit_learn():
    X, y = load_frame("pima", ["glu", "bmi"])
    study = compare(X, y, ["fisher"], ["glu+bmi"], folds=30, random_state=4, paper=True)
    fold_counts = draw_replicates(study.dataset, 30, seed=4).weights[1:]
    is_error, slopes, oob_areas = [], [], []
    for counts in fold_counts:
        rows = np.repeat(np.arange(len(y)), counts)
        lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(X.iloc[rows], y.iloc[rows])
        is_error.append(lda.predict(X) != y)
        slopes.append(lda.coef_[0] / np.linalg.norm(lda.coef_[0] * X.std()) * X.std())
        oob_areas.append(roc_auc_score(y[counts == 0], lda.decision_function(X[counts == 0])))
    is_error, is_oob, row = np.array(is_error), fold_counts == 0, study.errors.iloc[0]
    m1_rates, m2_rates = (is_error * fold_counts).mean(axis=1), is_error.mean(axis=1)
    for name, rates in {"m1": m1_rates, "m2": m2_rates}.items():
        assert_close(row[name], rates.mean())
        expected = np.quantile(rates, [0, 0.025, 0.5, 0.975, 1])
        assert_close([row[f"{name}_{point}"] for point in PERCENTILE_NAMES], expected)
    assert_close(row["oob"], np.mean((is_error & is_oob).sum(axis=0) / is_oob.sum(axis=0)))
    apparent_auc = roc_auc_score(y, LinearDiscriminantAnalysis().fit(X, y).decision_function(X))
    auc_gap = apparent_auc - np.mean(oob_areas)
    oob_weight = 0.7 / (1 - 0.3 * auc_gap / (apparent_auc - 0.5))
    assert_close(row["auc"], apparent_auc - oob_weight * auc_gap)
    terms = study.coefficients.iloc[:2]
    assert_close(np.sum(terms["unit"] ** 2), 1)
    low, high = np.quantile(slopes, [0.025, 0.975], axis=0)
    assert (terms["unit_low"] <= low).all() and (high <= terms["unit_high"]).all()
    assert list(terms["sign"]) == ["+", "+"]


def test_regression_table_on_banknote():
    X, y = load_frame("banknote")
    table = compare(X, y, ["fisher"], [list(X)]).regression
    assert list(table["term"]) == [*X, "(intercept)"]
    assert 80 <= table["outside_pseudo"].mean() <= 90
    assert 4 <= table["outside"].mean() <= 12


@pytest.mark.parametrize("subsets", ["auto", "stepwise"])
def test_tables_depend_on_seed_and_not_on_jobs_or_batch_size(subsets, monkeypatch):
    def run_study(**options):
        return compare(*load_frame("iris_vv"), subsets=subsets, folds=10, **options)

    expected = run_study(n_jobs=1)
    assert_same_study(run_study(n_jobs=3), expected)
    assert not run_study(random_state=1).errors.equals(expected.errors)
    monkeypatch.setattr(fitting, "BATCH_CELL_COUNT", 400)
    assert_frame_equal(run_study().errors, expected.errors)


def test_every_method_runs_and_only_linear_ones_have_coefficients():
    study = compare(*load_frame("banknote"), list(METHODS), ["Bottom+Diagonal"], folds=5)
    assert list(study.errors["method"]) == list(METHODS)
    expected = {key for key, method in METHODS.items() if method.capabilities.is_linear}
    assert set(study.coefficients["method"]) == expected


def test_study_without_linear_methods():
    study = compare(*load_frame("iris_vv"), "qdf", 1, folds=5)
    assert study.coefficients.empty
    assert study.errors["m1_diff"].isna().all()


def test_category_enters_with_all_its_indicators():
    X, y = load_frame("pima", ["glu", "age"])
    X = X.assign(age=pd.cut(X["age"], [0, 25, 35, 100], labels=list("abc")))
    terms = compare(X, y, "fisher", folds=5).coefficients.query("features == 'glu+age'")["term"]
    assert list(terms) == ["glu", "age=b", "age=c", "(intercept)"]


def test_external_classifier_gets_the_same_folds_and_stays_unfitted():
    lda = LinearDiscriminantAnalysis(priors=[0.5, 0.5])
    errors = compare(*load_frame("iris_vv"), ["fisher", lda], 1, folds=10).errors
    expected, actual = (rows[["m1", "m2", "error", "auc"]] for _, rows in errors.groupby("method"))
    assert_close(actual, expected)
    assert not hasattr(lda, "coef_")


def test_external_classifiers_are_named_and_seeded_and_can_win():
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.hypot(*X.T) > 1.2

    def run_study():
        return compare(X, y, ["fisher", SVC(), SVC(C=0.01), ExtraTreeClassifier()], [[0, 1]], 10)

    study = run_study()
    assert study.config.methods == ("fisher", "SVC", "SVC-2", "ExtraTreeClassifier")
    assert (study.overall["method"], study.model) == ("SVC", None)
    assert "fisher" not in study.tied_methods
    assert_same_study(run_study(), study)


class NeedsFirstCase(LinearDiscriminantAnalysis):
    def fit(self, X, y):
        if X[0, 0] != 0:
            raise ValueError("the first case is absent")
        return super().fit(X, y)


def test_failed_fold_is_excluded_from_the_count():
    X, y = np.arange(20.0)[:, None], np.arange(20) // 10
    study = compare(X, y, NeedsFirstCase(), folds=30)
    has_first_case = draw_replicates(study.dataset, 30, seed=0).weights[1:, 0] > 0
    assert study.overall["folds"] == has_first_case.sum() < 30
    assert study.overall["m2"] < 0.1
    with pytest.raises(InputError, match="NeedsFirstCase cannot fit this data: the first case"):
        compare(X + 1, y, NeedsFirstCase())


@pytest.mark.parametrize("seed", range(4))
def test_smallest_study_has_wide_intervals(seed):
    study = compare([[0], [1], [2], [3]], list("aabb"), folds=2, random_state=seed)
    assert (study.errors["error_high"] - study.errors["error_low"] > 0.4).all()
    assert study.differences[["low", "high"]].notna().all(axis=None)
    assert not study.beats_guessing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 10**9}, "limit for 100 rows is 10,000 folds"),
        ({"folds": 1}, "folds must be an integer >= 2"),
        ({"folds": 2.5}, "folds must be an integer"),
        ({"random_state": -1}, "random_state must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"effort": 0}, "effort must be a positive number"),
        ({"criterion": "accuracy"}, "criterion must be"),
        ({"force_in": ["Petal.Widht"]}, "Did you mean 'Petal.Width'"),
        ({"force_in": "Petal.Width,Petal.Length", "max_size": 1}, "force_in names 2 variables"),
        ({"methods": ["fischer"]}, "Did you mean 'fisher'"),
        ({"methods": []}, "at least one"),
        ({"methods": [SVC]}, "or a classifier"),
        ({"methods": {"rip": SVC()}}, "is taken"),
        ({"methods": "hsvm"}, "No studied subset gave a rule"),
        ({"methods": [SVC()], "sample_weight": np.full(100, 1.5)}, "must hold integers"),
        ({"sample_weight": np.full(100, 10**7)}, "limit for 100 folds is 9,999,999"),
    ],
)
def test_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        compare(*load_frame("iris_vv"), **options)


def test_progress_ends_complete():
    reports = []
    compare(*load_frame("iris_vv"), "fisher,lp", folds=5, progress=reports.append)
    first, last = ((r.done, r.total, r.seconds_left) for r in (reports[0], reports[-1]))
    assert (first, last) == ((0, 30, None), (30, 30, 0))


@pytest.fixture
def default_interrupt_handler():
    """A shell ignores SIGINT in its background jobs, and `interrupt_main` would then do nothing."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.usefixtures("default_interrupt_handler")
def test_long_task_has_a_time_estimate_and_stops_on_interrupt():
    X, y = load_frame("pima_full")
    reports, thread_count = [], threading.active_count()

    def interrupt_on_estimate(progress):
        if progress.seconds_left:
            reports.append(progress)
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        compare(X, y, "rip", [list(X)], folds=1000, progress=interrupt_on_estimate)
    assert reports[0].done == 0
    assert reports[0].seconds_left > 100
    deadline = time.monotonic() + 60
    while threading.active_count() > thread_count and time.monotonic() < deadline:
        time.sleep(0.02)
    assert threading.active_count() <= thread_count
