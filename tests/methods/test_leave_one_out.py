"""The leave-one-out errors of the Gaussian classifiers, against MASS and against refitting."""

from dataclasses import replace

import numpy as np
import pytest

from separatrix.dataset import Dataset
from separatrix.methods.fisher import fit_fisher
from separatrix.methods.gaussian import ClassMoments
from separatrix.methods.leave_one_out import estimate_held_out_errors
from separatrix.methods.leave_one_out_updates import update_wide_fisher_scores
from separatrix.methods.registry import METHODS
from tests.support import assert_close, load_arrays, load_reference

REFERENCES = {
    "fisher": load_reference("lda")["datasets"],
    "qdf": load_reference("qda")["datasets"],
}


def make_dataset(X, y, **fields):
    classes, row_ids = tuple(range(y.max() + 1)), np.arange(len(y))
    return Dataset(X=X, y=y, classes=classes, variables=(), row_ids=row_ids, **fields)


def make_random_dataset(row_count, column_count, class_count=2, seed=0):
    y = np.arange(row_count) % class_count
    noise = np.random.default_rng(seed).normal(size=(row_count, column_count))
    return make_dataset(noise + 0.3 * y[:, None], y)


def estimate_errors(dataset, key, *limits, **params):
    method = METHODS[key].configure(**params).bind_classes(dataset.classes)
    classifier = method.fit_batch(dataset.X, dataset.y, dataset.weights[None])
    return estimate_held_out_errors(dataset, method, classifier, *limits)


def count_by_refitting(dataset, key, **params):
    method = METHODS[key].configure(**params).bind_classes(dataset.classes)
    cells = np.zeros((len(dataset.classes),) * 2)
    for i in np.flatnonzero(dataset.weights):
        weights = dataset.weights - (np.arange(dataset.row_count) == i)
        batch = method.fit_batch(dataset.X, dataset.y, weights[None])
        if len(cells) == 2:
            predicted = int(batch.compute_scores(dataset.X[[i]])[0, 0] >= 0)
        else:
            predicted = batch.compute_class_scores(dataset.X[[i]]).argmax()
        cells[dataset.y[i], predicted] += dataset.weights[i]
    return cells


@pytest.mark.parametrize("key", REFERENCES)
@pytest.mark.parametrize("priors", ["equal", "proportional"])
@pytest.mark.parametrize("name", REFERENCES["qdf"])
def test_error_counts_match_mass(key, priors, name):
    reference = REFERENCES[key][name]
    X, signs = load_arrays(name, reference["variables"], reference["positive_class"])
    errors = estimate_errors(make_dataset(X, (signs > 0).astype(np.int64)), key, 0, priors=priors)
    expected = reference[f"{priors}_priors"]["loo_misclassified"]
    assert errors.description == "leave-one-out"
    assert errors.cells[0, 1] == expected["in_negative"]
    assert errors.cells[1, 0] == expected["in_positive"]


@pytest.mark.parametrize("key", ["fisher", "qdf", "mahalanobis", "rda"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_weighted_errors_with_costs_match_refitting(key, class_count):
    params = {"priors": [3, 2, 1][:class_count], "costs": [1, 2, 2][:class_count]}
    for seed in range(3):
        dataset = make_random_dataset(60, 3, class_count, seed)
        weights = np.random.default_rng(seed).integers(0, 3, 60).astype(float)
        dataset = replace(dataset, sample_weight=weights)
        cells = estimate_errors(dataset, key, **params).cells
        assert cells.tolist() == count_by_refitting(dataset, key, **params).tolist()


@pytest.mark.parametrize("key", ["fisher", "qdf", "mcd"])
def test_singular_columns_match_refitting(key):
    dataset = make_random_dataset(40, 2)
    X = np.column_stack([dataset.X, np.arange(40) == 5, dataset.X.sum(axis=1)])
    dataset = replace(dataset, X=X)
    assert estimate_errors(dataset, key).cells.tolist() == count_by_refitting(dataset, key).tolist()


@pytest.mark.parametrize("shape", [(30, 29), (30, 45), (21, 400)])
def test_wide_fisher_scores_match_refitting(shape):
    dataset = make_random_dataset(*shape)
    X = dataset.X**3 + 100
    expected = fit_fisher(X, dataset.signs, 1 - np.eye(len(X))).compute_scores(X).diagonal()
    scores = update_wide_fisher_scores(X, dataset.y)[:, 1]
    assert_close(scores / expected, 1, 1e-4)


def test_wide_data_with_duplicate_rows_match_refitting():
    dataset = make_random_dataset(20, 50)
    dataset.X[2] = dataset.X[0]
    expected = count_by_refitting(dataset, "fisher")
    assert estimate_errors(dataset, "fisher").cells.tolist() == expected.tolist()


@pytest.mark.parametrize("max_refit_work", [0, 10**10])
def test_subjects_are_held_out_whole(max_refit_work):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 30))[subjects] + 0.1 * rng.normal(size=(240, 30))
    dataset = make_dataset(X, subjects % 2)
    assert estimate_errors(dataset, "fisher").error_count < 0.15 * 240
    errors = estimate_errors(replace(dataset, groups=subjects), "fisher", max_refit_work)
    assert errors.error_count > 0.35 * 240
    expected = "leave-one-subject-out" if max_refit_work else "10-fold cross-validation"
    assert errors.description == expected


def test_other_methods_have_no_estimate():
    dataset = make_random_dataset(20, 2)
    classifier = fit_fisher(dataset.X, dataset.signs, dataset.weights[None])
    assert estimate_held_out_errors(dataset, METHODS["lp"], classifier) is None


def test_long_table_reuses_the_scatter_matrices_of_its_fit(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 2)), np.arange(400) % 2
    dataset, method = make_dataset(X, y), METHODS["fisher"]
    classifier = method.fit_batch(dataset.X, dataset.y, dataset.weights[None])
    expected = estimate_held_out_errors(dataset, method, replace(classifier, scatter=None))
    monkeypatch.delattr(ClassMoments, "from_data")
    assert (estimate_held_out_errors(dataset, method, classifier).cells == expected.cells).all()
