import numpy as np
import pytest

from separatrix import compare
from separatrix.exceptions import InputError
from separatrix.io.inputs import build_dataset
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.registry import PAPER_METHODS
from separatrix.methods.resolution import resolve_methods
from separatrix.preprocessing.subsets import plan_subsets
from separatrix.study.fitting import ReplicateFitter
from separatrix.study.resampling import draw_replicates
from tests.study.helpers import draw_gaussian_classes
from tests.support import assert_close, load_frame

ESTIMATE_COLUMNS = ["m1", "m2", "oob", "loss", "loss_low", "loss_high", "auc", "auc_low"]


def test_folds_keep_class_sizes_and_use_each_case_k_times():
    dataset = build_dataset(*load_frame("pima"))
    weights = draw_replicates(dataset, 100, seed=3).weights.astype(int)
    folds = weights[1:]
    assert (weights[0] == 1).all()
    assert (folds.sum(axis=0) == 100).all()
    assert (folds @ dataset.y == 68).all()
    assert (folds.sum(axis=1) == 200).all()
    assert np.mean(folds == 0) == pytest.approx(np.exp(-1), abs=0.01)


def test_cases_of_a_subject_stay_together():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 25, 90)
    dataset = build_dataset(rng.normal(size=(90, 2)), rng.integers(0, 2, 90), groups)
    folds = draw_replicates(dataset, 50, seed=0).weights[1:]
    assert (folds.sum(axis=0) == 50).all()
    for subject in set(groups):
        assert np.ptp(folds[:, groups == subject], axis=1).max() == 0


@pytest.mark.parametrize(
    ("y", "groups", "unit"), [("aaab", None, "case"), ("aabb", [1, 2, 3, 3], "subject")]
)
def test_class_of_one_is_rejected(y, groups, unit):
    with pytest.raises(InputError, match=f"'b' has only one {unit}"):
        draw_replicates(build_dataset(np.arange(4.0)[:, None], list(y), groups), 10, seed=0)


def test_integer_weights_give_the_estimates_of_repeated_rows():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (2, 1))
    y, weights = np.repeat([0, 1], 4), np.array([160, 50, 40, 10, 15, 25, 30, 50])
    rows = np.repeat(np.arange(8), weights)
    options = {"methods": "logit", "subsets": [[0, 1]], "folds": 400}
    weighted = compare(X, y, sample_weight=weights, **options)
    repeated = compare(X[rows], y[rows], groups=False, **options)
    assert weighted.class_totals == repeated.class_totals == (260, 120)
    assert weighted.overall["n_errors"] == repeated.overall["n_errors"]
    actual, expected = (s.overall[ESTIMATE_COLUMNS].astype(float) for s in (weighted, repeated))
    np.testing.assert_allclose(actual, expected, atol=0.008)


def test_fractional_weights_do_not_inflate_the_sample():
    X, y = draw_gaussian_classes(80, [1, 0.5])
    expected = compare(X, y, "ridge", folds=20)
    actual = compare(X, y, "ridge", folds=20, sample_weight=np.full(80, 1000.5))
    assert_close(actual.errors[ESTIMATE_COLUMNS], expected.errors[ESTIMATE_COLUMNS], 1e-5)
    assert "relative weights" in actual.notes[0]


def test_copied_rows_of_noise_do_not_beat_guessing():
    X, y = draw_gaussian_classes(40, np.zeros(8))
    rows = np.tile(np.arange(40), 4)
    study = compare(X.iloc[rows], y[rows], "fisher", [list(X)])
    assert study.subject_count == 40
    assert not study.beats_guessing
    assert compare(X.iloc[rows], y[rows], "fisher", [list(X)], groups=False).beats_guessing


@pytest.mark.parametrize(
    ("name", "features"), [("iris_vv", None), ("banknote", ["Length", "Left", "Top"])]
)
def test_rip_has_the_fewest_errors_in_each_fold_and_is_monotone(name, features):
    dataset = build_dataset(*load_frame(name, features))
    weights = draw_replicates(dataset, 12, seed=1).weights
    rip, *other_methods = resolve_methods(
        [*PAPER_METHODS, "mcd"], dataset.classes, DEFAULT_REPLICATE_WORK, seed=0
    )

    def count_errors(fits):
        return (((fits.class_indices != dataset.y) | fits.is_on_boundary) * weights).sum(axis=1)

    min_errors = {}
    for subset in plan_subsets(dataset, "all").subsets:
        rip_fits = ReplicateFitter(dataset, weights, rip).fit_subset(subset)
        assert rip_fits.is_proven.all()
        min_errors[subset] = count_errors(rip_fits)
        for method in other_methods:
            fits = ReplicateFitter(dataset, weights, method).fit_subset(subset)
            errors = count_errors(fits)
            assert (min_errors[subset] <= errors)[fits.is_fitted].all(), (method.name, subset)
        for smaller in (other for other in min_errors if set(other) < set(subset)):
            assert (min_errors[subset] <= min_errors[smaller]).all()
