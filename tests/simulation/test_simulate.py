import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy.special import ndtr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from separatrix import InputError, simulate
from separatrix.methods.registry import METHODS
from separatrix.simulation.sources import ContaminatedNormal
from tests.support import assert_close, load_frame


def test_the_default_reproduces_okwonus_figures():
    result = simulate(replications=400)
    accuracy = result.summary.set_index("method").accuracy
    assert result.optimal == pytest.approx(0.8907, abs=1e-4)
    assert accuracy[["fisher", "mcd-raw"]].tolist() == pytest.approx([0.8765, 0.8668], abs=0.008)
    assert accuracy["mcd-raw"] < accuracy["mcd"] < result.optimal
    assert result.summary.sd.between(0.04, 0.07).all()
    assert result.table("fisher", "count").loc["total"].tolist() == [21, 21, 42]
    assert_close(result.table("mcd").loc["correct", "total"], accuracy["mcd"])
    assert_close(result.table("mcd", "sd").loc["correct", "total"], result.accuracies.mcd.std())
    assert "0.89" in repr(result) and f"{42 * accuracy['fisher']:.1f} of 42" in repr(result)


def test_draws_follow_every_design_parameter():
    settings = {"p": 3, "n_clean": 3000, "n_contaminated": 2000, "separation": -4.0}
    design = ContaminatedNormal(**settings, contamination_mean=30.0, contamination_variance=4.0)
    splits = design.draw_splits(1, 0.25, np.random.default_rng(0))
    second = splits.X[splits.y > 0]
    assert splits.is_training.sum() == 2500
    assert_close(
        [second[:3000].mean(), second[3000:].mean(), second[3000:].std()], [-4, 26, 2], 0.03
    )


def test_without_contamination_the_optimum_is_the_normal_one():
    result = simulate("fisher", 40, p=4, n_clean=2000, n_contaminated=0, separation=-1)
    assert result.optimal == pytest.approx(ndtr(1), abs=1e-6)
    assert result.summary.accuracy[0] == pytest.approx(ndtr(1), abs=0.005)


def test_stacked_replications_equal_a_loop_over_scikit_learn():
    result = simulate(["fisher", LinearDiscriminantAnalysis()], 30)
    assert_close(result.accuracies.fisher, result.accuracies.LinearDiscriminantAnalysis)


def test_every_method_runs_and_missing_rules_are_counted():
    result = simulate(list(METHODS), 12)
    summary = result.summary.set_index("method")
    assert summary.drop(["hsvm", "ip", "mt"]).accuracy.between(0.75, 0.95).all()
    assert summary.replications["hsvm"] < 12 == summary.drop("hsvm").replications.min()
    assert "hsvm gave no rule" in result.notes[0]
    assert "hsvm" in repr(result)


def test_tables_depend_on_the_seed_but_not_on_threads_or_machines():
    local = simulate("fisher", 110, n_jobs=1)
    pd.testing.assert_frame_equal(simulate("fisher", 110, n_jobs=3).tables, local.tables)
    assert not simulate("fisher", 110, random_state=1).tables.equals(local.tables)
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=False, **options) as cluster:
        remote = simulate("fisher", 110, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 5
    pd.testing.assert_frame_equal(remote.tables, local.tables)


def test_splits_of_the_users_data():
    X, y = load_frame("pima")
    result = simulate("fisher,qdf", 200, X=X, y=y, train_share=0.75)
    assert result.optimal is None
    assert result.table("qdf", "count").loc["total"].to_dict() == {"No": 33, "Yes": 17, "total": 50}
    assert result.summary.accuracy.between(0.68, 0.78).all()


def test_a_subjects_cases_stay_in_one_part():
    subject = np.repeat(np.arange(40), 4)
    X, y = np.random.default_rng(0).normal(size=(40, 3))[subject], subject % 2
    ungrouped, grouped = (
        simulate([KNeighborsClassifier(1)], 10, X=X, y=y, groups=groups).summary.accuracy[0]
        for groups in (False, subject)
    )
    assert grouped < 0.7 < 0.9 < ungrouped


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replications": 10**9}, "limit"),
        ({"replications": 0}, "replications"),
        ({"n_clean": 10**9}, "limit"),
        ({"train_share": 58}, "between 0 and 1"),
        ({"contamination_variance": 0}, "contamination_variance"),
        ({"separation": np.nan}, "separation"),
        ({"methods": "fischer"}, "Did you mean"),
        ({"methods": np.eye(3)}, "by name"),
        ({"positive": 1}, "both X and y"),
        ({"X": np.eye(4), "y": [0, 0, 1, 1], "sample_weight": [1, 1, 2.5, 1]}, "row 2 has 2.5"),
        ({"X": np.eye(4)}, "both X and y"),
        ({"X": np.eye(4), "y": [0, 0, 0, 1]}, "too few cases"),
        ({"X": np.eye(4), "y": [0, 0, 1, 1], "p": 3}, "do not apply"),
    ],
)
def test_invalid_parameters_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)


def test_frequency_weights_equal_repeated_rows():
    X, y = load_frame("iris_vv")
    weights = np.arange(100) % 3 + 1
    rows = np.repeat(np.arange(100), weights)
    weighted = simulate("fisher", 20, X=X, y=y, sample_weight=weights)
    repeated = simulate("fisher", 20, X=X.iloc[rows], y=y.iloc[rows], groups=False)
    pd.testing.assert_frame_equal(weighted.tables, repeated.tables)


def test_positive_class_is_listed_last():
    X, y = load_frame("pima")
    table = simulate("fisher", 5, X=X, y=y, positive="No").table("fisher")
    assert list(table) == ["Yes", "No", "total"]
