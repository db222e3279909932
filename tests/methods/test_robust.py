"""The MCD search and the robust Fisher function, against robustbase, rrcov and enumeration."""

from itertools import combinations

import numpy as np
import pytest

from separatrix.exceptions import InputError
from separatrix.methods.fisher import fit_fisher
from separatrix.methods.robust import fit_robust_fisher, fit_robust_fisher_multiclass
from separatrix.solvers.robust.columns import ColumnTies
from separatrix.solvers.robust.mcd import solve_mcd
from tests.support import assert_close, load_arrays, load_reference

MCD = load_reference("mcd")["datasets"]
CLASS_SIGNS = {"negative": -1, "positive": 1}


def fit_unweighted(X, signs, **params):
    return fit_robust_fisher(X, signs, np.ones((1, len(X))), **params)


def format_notes(batch):
    return batch.format_notes(("good", "bad"), [f"x{j}" for j in range(batch.coef.shape[1])])


def find_support(X):
    no_ties = ColumnTies(np.zeros((1, X.shape[1]), dtype=bool), np.zeros((1, X.shape[1])))
    return solve_mcd(X, np.ones((1, len(X))), no_ties, 0).support[0] > 0


def compute_log_determinant(X):
    return np.linalg.slogdet(np.atleast_2d(np.cov(X.T)))[1]


def make_normal_classes(class_size, column_count, shift=2.0, seed=0):
    signs = np.repeat([-1.0, 1.0], class_size)
    noise = np.random.default_rng(seed).normal(size=(2 * class_size, column_count))
    return noise + shift * (signs[:, None] > 0), signs


def load_reference_data(name):
    return load_arrays(name, MCD[name]["variables"], MCD[name]["positive_class"])


@pytest.mark.parametrize("name", MCD)
def test_determinant_is_no_worse_than_robustbase(name):
    X, signs = load_reference_data(name)
    for seed in range(3):
        is_in_support = fit_unweighted(X, signs, random_state=seed).support_weights[0] > 0
        for class_name, sign in CLASS_SIGNS.items():
            support, expected = X[is_in_support & (signs == sign)], MCD[name][class_name]
            assert len(support) == expected["h"]
            assert compute_log_determinant(support) <= expected["max_log_determinant"] + 1e-9


@pytest.mark.parametrize("name", MCD)
def test_reweighting_the_support_of_robustbase_gives_its_estimates(name, monkeypatch):
    X, signs = load_reference_data(name)
    pending_classes = list(CLASS_SIGNS)

    def solve_with_reference_support(*arguments):
        class_name = pending_classes.pop(0)
        rows = np.flatnonzero(signs == CLASS_SIGNS[class_name]) + 1
        is_in_support = np.isin(rows, MCD[name][class_name]["support_rows"])
        return solve_mcd(*arguments)._replace(support=1.0 * is_in_support[None])

    monkeypatch.setattr("separatrix.methods.robust.solve_mcd", solve_with_reference_support)
    batch = fit_unweighted(X, signs)
    for class_index, (class_name, sign) in enumerate(CLASS_SIGNS.items()):
        expected = MCD[name][class_name]
        assert_close(batch.means[0, class_index], expected["center"])
        assert_close(batch.covariances[0, class_index], expected["cov"])
        outlier_rows = np.flatnonzero(batch.is_outlier[0] & (signs == sign)) + 1
        assert outlier_rows.tolist() == expected["outlier_rows"]
    # rrcov weights each covariance by its count of inliers, and this package by the cases kept.
    expected_scores = X @ MCD[name]["linda_coef"] + MCD[name]["linda_intercept"]
    differences = batch.compute_scores(X)[0] - expected_scores
    assert differences.std() < 0.05 * expected_scores.std()


@pytest.mark.parametrize("column_count", [1, 2, 3])
def test_small_samples_reach_the_enumerated_optimum(column_count):
    rng = np.random.default_rng(column_count)
    for _ in range(8):
        X = rng.standard_t(3, size=(10, column_count))
        supports = combinations(range(10), (10 + column_count + 1) // 2)
        expected = min(compute_log_determinant(X[list(support)]) for support in supports)
        assert_close(compute_log_determinant(X[find_support(X)]), expected)


@pytest.mark.parametrize("shape", [(100, 1), (100, 4), (1000, 5), (8000, 3)])
@pytest.mark.parametrize("distance", [12, 1e9])
def test_forty_percent_contamination_is_flagged_and_costs_no_accuracy(shape, distance):
    X, signs = make_normal_classes(*shape)
    is_clean = np.arange(len(X)) >= 0.2 * len(X)
    X[~is_clean] += distance
    batch, clean_batch = fit_unweighted(X, signs), fit_fisher(X, signs, 1.0 * is_clean[None])
    assert batch.is_outlier[0, ~is_clean].all()
    assert batch.is_outlier[0, is_clean].mean() < 0.07
    error_rate, clean_rate = (
        fitted.find_errors(X, signs)[0, is_clean].mean() for fitted in (batch, clean_batch)
    )
    assert error_rate < clean_rate + 0.03


def test_contamination_does_not_inflate_the_reweighted_variances():
    X, signs = make_normal_classes(4000, 2)
    X[:1000] += 50
    assert np.diagonal(fit_unweighted(X, signs).covariances[0, 0]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("shape", "run_count", "reweight"),
    [((40, 3), 150, False), ((100, 1), 300, False), ((5000, 4), 2, False), ((5000, 4), 2, True)],
)
def test_estimates_are_nearly_unbiased_on_normal_data(shape, run_count, reweight):
    batches = [
        fit_unweighted(*make_normal_classes(*shape, seed=seed), reweight=reweight)
        for seed in range(run_count)
    ]
    scales = np.linalg.det([batch.covariances for batch in batches]) ** (1 / shape[1])
    assert scales.mean() == pytest.approx(1, abs=0.06)
    means = np.mean([batch.means[0] for batch in batches], axis=(0, 2))
    assert means == pytest.approx([0, 2], abs=0.05)


@pytest.mark.parametrize("column_count", [1, 2, 3])
def test_tied_distances_are_invariant_to_units_and_row_order(column_count):
    rng = np.random.default_rng(0)
    X, signs = rng.integers(1, 8, (80, column_count)).astype(float), np.repeat([-1.0, 1.0], 40)
    order, rescaled = rng.permutation(80), X * 0.037 + 11.1
    scores = fit_unweighted(rescaled[order], signs[order]).compute_scores(rescaled)
    assert_close(scores, fit_unweighted(X, signs).compute_scores(X))


def test_indicator_column_is_not_searched_and_makes_no_outliers():
    X, signs = make_normal_classes(200, 2)
    indicator = np.random.default_rng(1).random(400) < np.where(signs > 0, 0.6, 0.4)
    X = np.column_stack([X, indicator])
    batch = fit_unweighted(X, signs)
    assert batch.is_searched[0].tolist() == [[True, True, False]] * 2
    assert batch.is_outlier.mean() < 0.06
    assert batch.find_errors(X, signs).mean() < 0.12


@pytest.mark.parametrize("reweight", [False, True])
def test_skewed_column_tied_in_one_class_keeps_its_sign_and_is_noted(reweight):
    X, signs = make_normal_classes(300, 2, shift=0)
    rng = np.random.default_rng(2)
    values = np.ceil(rng.lognormal(1, 1.2, 600))
    X[:, 1] = values * (rng.random(600) < np.where(signs > 0, 0.65, 0.45))
    batch = fit_unweighted(X, signs, reweight=reweight)
    assert batch.coef[0, 1] > 0
    (note,) = format_notes(batch)
    assert "half of class 'good' has the same value of 'x1'" in note


def test_gross_error_in_a_mostly_zero_column_is_an_outlier():
    X, signs = make_normal_classes(100, 2)
    X[:, 1] = np.maximum(0, X[:, 1] - 2.5)
    X[150, 1] = 99999
    batch = fit_unweighted(X, signs)
    assert batch.is_outlier[0, 150]
    assert batch.means[0, 1, 1] < 1


@pytest.mark.parametrize("reweight", [False, True])
def test_support_on_a_hyperplane_is_regularized_and_noted(reweight):
    X, signs = make_normal_classes(60, 2)
    is_on_line = np.arange(120) % 3 > 0
    X[is_on_line, 1] = X[is_on_line, 0] + 0.05 * signs[is_on_line]
    batch = fit_unweighted(X, signs, reweight=reweight)
    assert np.linalg.eigvalsh(batch.covariances).min() > 0.01
    assert batch.find_errors(X, signs).mean() < 0.2
    for label, note in zip(("good", "bad"), format_notes(batch), strict=True):
        assert f"class '{label}' is singular in" in note
        assert "'x1'" in note


def test_class_too_small_to_search_is_noted():
    X, signs = make_normal_classes(40, 4)
    (note,) = format_notes(fit_unweighted(X[:45], signs[:45]))
    assert note.startswith("Class 'bad' has too few distinct cases")


def test_resampled_small_tied_classes_always_give_finite_scores():
    rng = np.random.default_rng(0)
    for _ in range(60):
        class_size, column_count = rng.integers(2, 12), rng.integers(1, 6)
        X = np.round(rng.normal(size=(2 * class_size, column_count)), rng.integers(0, 2))
        signs = np.repeat([-1.0, 1.0], class_size)
        counts = rng.multinomial(class_size, np.ones(class_size) / class_size, (10, 2))
        weights = counts.reshape(10, -1) * rng.choice([1, 0.37])
        batch = fit_robust_fisher(X, signs, weights, reweight=bool(rng.integers(2)))
        assert batch.fitted.all()
        assert np.isfinite(batch.compute_scores(X)).all()


def test_negative_seed_is_rejected():
    with pytest.raises(InputError, match="random_state"):
        fit_unweighted(*make_normal_classes(10, 2), random_state=-1)


def test_support_of_a_large_sample_is_the_central_half():
    """A sorted column's deviations from its median are also the worst order for quickselect."""
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    is_in_support = find_support(X)
    assert is_in_support.sum() == 50_001
    radius = np.linalg.norm(X[is_in_support], axis=1).max()
    assert radius == pytest.approx(np.sqrt(2 * np.log(2)), abs=0.08)


def test_three_classes_have_the_estimates_of_their_pairs_and_resist_outliers():
    y = np.arange(300) % 3
    clean = np.random.default_rng(0).normal(size=(300, 3)) + 4 * np.eye(3)[y]
    X = clean + 1000 * (np.arange(300) < 45)[:, None]
    batch = fit_robust_fisher_multiclass(X, y, np.ones((1, 300)))
    pair = fit_unweighted(X[y > 0], np.where(y[y > 0] == 2, 1.0, -1.0))
    assert_close(batch.means[:, 1:], pair.means)
    assert_close(batch.covariances[:, 1:], pair.covariances)
    assert batch.is_outlier[0, :45].all()
    assert (batch.compute_class_scores(clean)[0].argmax(axis=0) == y).mean() > 0.98
