"""Fisher's function and the quadratic classifiers, against R's MASS and on degenerate data."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from separatrix.exceptions import InputError
from separatrix.methods.batch import FitStatus
from separatrix.methods.fisher import fit_fisher, fit_fisher_multiclass
from separatrix.methods.quadratic import fit_qdf, fit_qdf_multiclass, fit_rda
from separatrix.methods.registry import METHODS
from tests.support import assert_close, load_arrays, load_reference

LDA, QDA = load_reference("lda")["datasets"], load_reference("qda")["datasets"]
QUADRATIC_KEYS = ["qdf", "rda", "mahalanobis"]
for_each_method = pytest.mark.parametrize("key", ["fisher", *QUADRATIC_KEYS, "mcd", "mcd-raw"])


def make_unit_weights(labels):
    return np.ones((1, len(labels)))


def fit_method(key, X, signs, weights=None, **params):
    weights = make_unit_weights(signs) if weights is None else np.atleast_2d(weights)
    return METHODS[key].configure(**params).fit_batch(X, (signs > 0).astype(np.int64), weights)


def compute_scores(key, X, signs, X_new=None, weights=None, **params):
    batch = fit_method(key, X, signs, weights, **params)
    return batch.compute_scores(X if X_new is None else X_new)[0]


def format_notes(key, X, signs):
    terms = [f"x{j}" for j in range(X.shape[1])]
    return fit_method(key, X, signs).format_notes(("good", "bad"), terms)


def make_normal_classes(row_count=120, column_count=3, shift=1.5):
    signs = np.where(np.arange(row_count) % 2, 1.0, -1.0)
    noise = np.random.default_rng(0).normal(size=(row_count, column_count))
    return noise + shift * (signs[:, None] > 0), signs


@pytest.mark.parametrize("priors", ["equal", "proportional"])
@pytest.mark.parametrize("name", LDA)
def test_fisher_matches_mass(name, priors):
    X, signs = load_arrays(name, LDA[name]["variables"], LDA[name]["positive_class"])
    expected = LDA[name][f"{priors}_priors"]
    batch = fit_fisher(X, signs, make_unit_weights(signs), priors=priors)
    assert_close(batch.coef[0], expected["coef"])
    assert_close(batch.intercept[0], expected["intercept"])
    error_rows = np.flatnonzero(batch.find_errors(X, signs)) + 1
    assert error_rows.tolist() == expected["misclassified"]["rows"]


@pytest.mark.parametrize("priors", ["equal", "proportional"])
@pytest.mark.parametrize("name", QDA)
def test_qdf_matches_mass(name, priors):
    X, signs = load_arrays(name, QDA[name]["variables"], QDA[name]["positive_class"])
    expected = QDA[name][f"{priors}_priors"]
    batch = fit_qdf(X, signs, make_unit_weights(signs), priors=priors)
    assert_close(batch.compute_scores(X)[0, :5], expected["log_odds_first5"])
    assert_close(batch.compute_posteriors(X)[0, 1, :5], expected["posterior_first5"])
    error_rows = np.flatnonzero(batch.find_errors(X, signs)) + 1
    assert error_rows.tolist() == expected["misclassified"]["rows"]


@pytest.mark.parametrize("column_count", [7, 40, 75])
def test_weighted_scores_match_numpy_for_each_linear_algebra_path(column_count):
    X, signs = make_normal_classes(1400, column_count, shift=0.2)
    X = X @ np.random.default_rng(1).normal(size=(column_count, column_count))
    weights = np.random.default_rng(2).integers(0, 4, len(X))
    means, covariances, scatter = [], [], 0
    for sign in (-1, 1):
        rows = np.repeat(X[signs == sign], weights[signs == sign], axis=0)
        means.append(rows.mean(axis=0))
        covariances.append(np.cov(rows.T))
        scatter += covariances[-1] * (len(rows) - 1)

    def compute_distance_difference(matrices):
        negative, positive = (
            np.vecdot(X - mean, np.linalg.solve(matrix, (X - mean).T).T)
            for mean, matrix in zip(means, matrices, strict=True)
        )
        return (negative - positive) / 2

    nearest = compute_distance_difference(covariances)
    expected = {
        "fisher": compute_distance_difference([scatter / (weights.sum() - 2)] * 2),
        "mahalanobis": nearest,
        "qdf": nearest - np.diff(np.linalg.slogdet(covariances)[1]) / 2,
    }
    for key, scores in expected.items():
        assert_close(compute_scores(key, X, signs, weights=1.0 * weights), scores, 1e-6)


def test_rda_spans_qdf_fisher_and_the_diagonal_classifier():
    X, signs = load_arrays("pima")

    def compute_rda_scores(pooling, shrinkage):
        return compute_scores("rda", X, signs, pooling=pooling, shrinkage=shrinkage)

    assert_close(compute_rda_scores(0, 0), compute_scores("qdf", X, signs))
    assert_close(compute_rda_scores(1, 0), compute_scores("fisher", X, signs))
    diagonal_scores = sum(compute_scores("fisher", X[:, [j]], signs) for j in range(X.shape[1]))
    assert_close(compute_rda_scores(1, 1), diagonal_scores)


def test_default_rda_keeps_strong_correlations_and_shrinks_noise():
    X, signs = load_arrays("crabs_sex")
    assert fit_rda(X, signs, make_unit_weights(signs)).find_errors(X, signs).sum() <= 10
    X, signs = make_normal_classes(1050, 40, shift=0.5)
    error_rates = {
        key: np.mean(compute_scores(key, X[:50], signs[:50], X[50:]) * signs[50:] <= 0)
        for key in QUADRATIC_KEYS
    }
    assert error_rates["rda"] < 0.15 < error_rates["qdf"]


def test_three_classes_match_scikit_learn_and_mass():
    X, y = load_iris(return_X_y=True)
    peer = LinearDiscriminantAnalysis().fit(X, y)
    fisher = fit_fisher_multiclass(X, y, make_unit_weights(y))
    assert list(fisher.compute_class_scores(X)[0].argmax(axis=0)) == list(peer.predict(X))
    assert_close(fisher.compute_posteriors(X)[0].T, peer.predict_proba(X), 0.01)
    scores = fit_qdf_multiclass(X, y, make_unit_weights(y)).compute_class_scores(X)[0]
    assert list(np.flatnonzero(scores.argmax(axis=0) != y) + 1) == [71, 84, 134]


@pytest.mark.parametrize("fit_function", [fit_fisher_multiclass, fit_qdf_multiclass])
def test_class_without_weight_has_zero_posterior(fit_function):
    X, y = load_iris(return_X_y=True)
    posteriors = fit_function(X, y, 1.0 * (y > 0)[None]).compute_posteriors(X)[0]
    assert not posteriors[0].any()
    expected = fit_function(X[50:], y[50:] - 1, np.ones((1, 100))).compute_posteriors(X)[0]
    assert_close(posteriors[1:], expected)


@for_each_method
def test_priors_change_the_log_odds_and_costs_only_the_threshold(key):
    X, signs = make_normal_classes()
    default_scores = compute_scores(key, X, signs)
    batch = fit_method(key, X, signs, priors=(0.8, 0.2), costs=(1, 12))
    assert_close(batch.compute_scores(X)[0], default_scores + np.log(3))
    assert_close(batch.compute_log_odds(X)[0], default_scores - np.log(4))


@pytest.mark.parametrize(
    "params",
    [
        {"priors": "flat"},
        {"priors": (1, 0)},
        {"priors": (0.2, 0.3, 0.5)},
        {"costs": ("a", "b")},
        {"costs": (1, np.inf)},
        {"pooling": 2},
        {"shrinkage": "much"},
    ],
)
def test_error_names_the_invalid_parameter(params):
    with pytest.raises(InputError, match=next(iter(params))):
        compute_scores("rda", *make_normal_classes(), **params)


@for_each_method
def test_scores_are_invariant_to_units_and_row_order(key):
    X, signs = load_arrays("pima")
    expected = compute_scores(key, X, signs)
    assert_close(compute_scores(key, X * 1e-6, signs), expected)
    assert_close(compute_scores(key, X * 10.0 ** np.arange(-120, 160, 40), signs), expected)
    assert_close(compute_scores(key, X + 1e6, signs), expected, 1e-6)
    order = np.random.default_rng(0).permutation(len(X))
    assert_close(compute_scores(key, X[order], signs[order], X), expected)


@for_each_method
@pytest.mark.parametrize("shape", [(90, 3), (700, 2), (15, 30), (30, 45)])
def test_integer_weight_equals_repeating_the_row(key, shape):
    X, signs = make_normal_classes(*shape)
    counts = np.random.default_rng(1).integers(0, 5, len(X))
    expected = compute_scores(key, np.repeat(X, counts, axis=0), np.repeat(signs, counts), X)
    assert_close(compute_scores(key, X, signs, weights=1.0 * counts), expected, 1e-6)


@for_each_method
@pytest.mark.parametrize("shape", [(120, 3), (12, 5), (20, 50)])
@pytest.mark.parametrize("weight", [1 / 120, 1e-200])
def test_scores_are_invariant_to_the_scale_of_small_weights(key, shape, weight):
    X, signs = make_normal_classes(*shape)
    scores = compute_scores(key, X, signs, weights=np.full(len(X), weight))
    assert_close(scores, compute_scores(key, X, signs), 1e-6)


@for_each_method
def test_batch_equals_separate_fits_and_flags_one_class_replicates(key):
    X, signs = make_normal_classes()
    weights = np.random.default_rng(2).poisson(1.0, (4, len(X))).astype(float)
    weights[1] *= signs > 0
    weights[3] = 0
    batch = fit_method(key, X, signs, weights)
    assert list(batch.status) == [FitStatus.FITTED, FitStatus.ONE_CLASS] * 2
    assert np.isnan(batch.compute_scores(X)[1::2]).all()
    assert_close(batch.compute_scores(X)[2], compute_scores(key, X, signs, weights=weights[2]))


@for_each_method
def test_constant_column_does_not_change_the_scores(key):
    X, signs = make_normal_classes()
    equal_up_to_rounding = np.where(signs > 0, 0.1 + 0.2, 0.3)
    padded = np.column_stack([np.full(len(X), 0.7), X, equal_up_to_rounding])
    scores = compute_scores(key, padded, signs, padded + np.eye(5)[0])
    assert_close(scores, compute_scores(key, X, signs))


@pytest.mark.parametrize("key", ["fisher", "qdf", "mahalanobis", "mcd", "mcd-raw"])
def test_collinear_columns_do_not_change_the_scores(key):
    X, signs = load_arrays("banknote")
    padded = np.column_stack([X, X[:, 0], X[:, 1] + 0.3 * X[:, 2]])
    assert_close(compute_scores(key, padded, signs), compute_scores(key, X, signs), 1e-6)
    assert format_notes(key, padded, signs) == ()


@for_each_method
@pytest.mark.parametrize("column_count", [3, 60])
def test_column_constant_within_each_class_separates_new_cases(key, column_count):
    X, signs = make_normal_classes(240, column_count, shift=0)
    X[:, 1] = np.where(signs > 0, 0.1, 0.7)
    assert (compute_scores(key, X[:40], signs[:40], X) * signs > 0).all()


@for_each_method
@pytest.mark.parametrize("row_count", [2, 3, 20])
def test_more_columns_than_cases(key, row_count):
    X, signs = make_normal_classes(220, 50)
    is_correct = compute_scores(key, X[:row_count], signs[:row_count], X) * signs > 0
    assert is_correct[:row_count].all()
    assert is_correct[row_count:].mean() > (0.95 if row_count == 20 else 0.5)


@pytest.mark.parametrize("key", QUADRATIC_KEYS)
@pytest.mark.parametrize("is_continuous", [True, False])
def test_column_constant_in_one_class_keeps_both_classes_accurate(key, is_continuous):
    X, signs = make_normal_classes(400, 2)
    rng = np.random.default_rng(3)
    varying = rng.normal(size=len(X)) if is_continuous else rng.random(len(X)) < 0.1
    X = np.column_stack([X, np.where(signs > 0, 0, varying)])
    is_correct = compute_scores(key, X, signs) * signs > 0
    assert min(is_correct[signs > 0].mean(), is_correct[signs < 0].mean()) > 0.78


@pytest.mark.parametrize("key", ["qdf", "mahalanobis"])
def test_notes_name_the_class_and_columns_of_a_singular_covariance(key):
    X, signs = make_normal_classes(column_count=5)
    assert format_notes(key, X, signs) == ()
    X[signs > 0, 4] = 2.0
    X[signs < 0, 2] = X[signs < 0, 0] * 1000
    constant_note, collinear_note = format_notes(key, X, signs)
    assert "class 'bad', there is no variation in 'x4'," in constant_note
    assert "class 'good', a combination of 'x0' and 'x2' is constant" in collinear_note


@pytest.mark.parametrize("key", ["qdf", "mahalanobis"])
@pytest.mark.parametrize("bad_count", [3, 7, 9, 12])
def test_class_too_small_for_its_covariance_keeps_its_new_cases(key, bad_count):
    X, signs = load_arrays("banknote", positive="counterfeit")
    rng = np.random.default_rng(0)
    miss_rates = []
    for _ in range(20):
        good, bad = (rng.permutation(np.flatnonzero(signs == sign)) for sign in (-1, 1))
        rows = np.r_[good[:70], bad[:bad_count]]
        miss_rates.append(
            np.mean(compute_scores(key, X[rows], signs[rows], X[bad[bad_count:]]) < 0)
        )
    assert np.mean(miss_rates) < 0.07
    (note,) = format_notes(key, X[rows], signs[rows])
    assert f"Class 'bad' has {bad_count} cases, too few" in note


@pytest.mark.parametrize("key", ["fisher", *QUADRATIC_KEYS])
def test_constant_columns_of_ionosphere_cost_no_accuracy(key):
    X, signs = load_arrays("ionosphere")
    is_correct = compute_scores(key, X, signs) * signs > 0
    is_correct_without = compute_scores(key, X[:, 2:].copy(), signs) * signs > 0
    for sign in (-1, 1):
        assert is_correct[signs == sign].mean() > is_correct_without[signs == sign].mean() - 0.02


def test_extreme_outlier_in_one_class_does_not_make_the_other_singular():
    X, signs = make_normal_classes(shift=6)
    X[0, 0] = 1e9
    assert (compute_scores("qdf", X, signs) * signs > 0).all()


@pytest.mark.parametrize("key", ["fisher", "qdf"])
def test_midpoint_of_the_means_is_on_the_boundary(key):
    X, signs = np.array([[0.1], [0.2], [0.4], [0.5]]), np.array([-1.0, -1, 1, 1])
    assert compute_scores(key, X, signs, np.array([[0.3]])) == [0.0]


@pytest.mark.filterwarnings("error")
def test_errors_name_the_exceeded_limit():
    X, signs = make_normal_classes(10, 4000)
    assert (compute_scores("fisher", X, signs) * signs > 0).all()
    with pytest.raises(InputError, match="4,000 columns"):
        compute_scores("qdf", X, signs)
    for column_count in (2, 70):
        X, signs = make_normal_classes(100, column_count)
        X[:, 1] *= 1e200
        with pytest.raises(InputError, match="Column 2"):
            compute_scores("fisher", X, signs)
