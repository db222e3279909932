"""Three or more classes: votes over pairs, multinomial models and one class against the rest."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import separatrix as sx
from separatrix.criteria import Criterion
from separatrix.methods.batch import LinearBatch
from separatrix.methods.multiclass import PairwiseBatch
from separatrix.methods.registry import METHODS
from separatrix.methods.resolution import resolve_methods
from tests.estimators.factory import create_estimator
from tests.support import assert_close

OVERLAP_KEYS = [key for key in METHODS if METHODS[key].supports_multiclass and key != "hsvm"]


@pytest.fixture(scope="module")
def overlapping():
    """Four classes of unequal size in three columns of unequal scale."""
    rng, y = np.random.default_rng(0), np.repeat(np.arange(4), [50, 30, 20, 12])
    centers = np.array([[0, 0, 0], [2, 0, 1], [0, 2, 1], [2, 2, -1]])
    return (rng.normal(size=(len(y), 3)) + centers[y]) * [1, 100, 0.01] + 50, y


@pytest.mark.parametrize("key", OVERLAP_KEYS)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_saved_and_pickled_models_predict_identically(key, tmp_path):
    X, y = load_iris(return_X_y=True)
    labels = np.array(["setosa", "versicolor", "virginica"])[y]
    fitted = create_estimator(key, criterion={"virginica": 1.5}).fit(X, labels)
    assert fitted.n_errors_ == (fitted.predict(X) != labels).sum() < (40 if key == "ip" else 10)
    assert fitted.summary().joint_table.n_errors == fitted.n_errors_
    sx.save_model(fitted, tmp_path / "model.json")
    for restored in (sx.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert (restored.decision_function(X) == fitted.decision_function(X)).all()
        if hasattr(fitted, "predict_proba"):
            assert_close(restored.predict_proba(X), fitted.predict_proba(X), 1e-12)


@pytest.mark.parametrize("key", OVERLAP_KEYS)
def test_replicates_may_lack_classes(key, overlapping):
    X, y = overlapping
    weights = 1.0 * np.array([y >= 0, y != 1, y > 1, y == 2])
    batch = METHODS[key].bind_classes(range(4)).fit_batch(X, y, weights, Criterion("balanced"))
    assert batch.fitted.tolist() == [True, True, True, False]
    predicted = batch.predict_indices(X)
    assert 1 not in predicted[1] and set(predicted[2]) <= {2, 3}
    assert (batch.take([1]).predict_indices(X) == predicted[1]).all()


@pytest.mark.parametrize("key", [key for key in OVERLAP_KEYS if key != "ip"])
def test_cost_raises_the_recall_of_its_class(key, overlapping):
    X, y = overlapping
    plain, costly = (
        create_estimator(key, criterion=criterion).fit(X, y).predict(X)[y == 2] == 2
        for criterion in ("errors", {2: 20})
    )
    assert costly.sum() > plain.sum()


def test_pairs_are_the_two_class_fits(overlapping):
    X, y = overlapping
    fitted = sx.RevisedIPOLDF().fit(X, y)
    assert len(fitted.pairs_) == 6 and fitted.pairs_["proven"].all() and not fitted.proven_
    assert "proven" not in str(fitted.summary()).split("\n\n")[1]
    for index, pair in enumerate(fitted.pairs_.itertuples()):
        rows = np.isin(y, [pair.negative, pair.positive])
        expected = sx.RevisedIPOLDF().fit(X[rows], y[rows])
        assert pair.objective == expected.n_errors_
        assert_close(fitted.coef_[index], expected.coef_[0])


def test_votes_match_scikit_learn(overlapping):
    X, y = scale(overlapping[0]), overlapping[1]
    fitted, peer = sx.SoftMarginSVM().fit(X, y), SVC(kernel="linear", tol=1e-9).fit(X, y)
    assert_close(fitted.coef_, -peer.coef_, 1e-4)
    assert (fitted.decision_function(X).round() == peer.decision_function(X).round()).all()


def test_tied_votes_go_to_the_greatest_standardized_margin():
    status = np.zeros(1, np.int8)
    # Class 1 beats 0, 0 beats 2, and 2 beats 1.
    components = tuple(
        LinearBatch(status=status, coef=np.zeros((1, 1)), intercept=np.array([score]))
        for score in (1.0, -2.0, 4.0)
    )
    for scales, expected in (([1, 1, 1], 2), ([1, 1, 8], 0), ([1, 2, 4], 0), ([0.1, 1, 1], 1)):
        batch = PairwiseBatch(
            status=status,
            intercept=np.zeros((1, 3)),
            components=components,
            scales=np.array([scales]),
        )
        assert batch.predict_indices(np.zeros((1, 1))) == expected


def test_hard_margin_names_the_overlapping_pair():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(sx.NotSeparableError, match="The groups '1' and '2' overlap") as caught:
        sx.HardMarginSVM().fit(X, y)
    assert set(y[list(caught.value.cases)]) == {1, 2}
    assert sx.HardMarginSVM().fit(*load_wine(return_X_y=True)).n_errors_ == 0


@pytest.mark.parametrize("strength", [None, 3.0])
def test_multinomial_matches_scikit_learn(strength, overlapping):
    X, y = overlapping
    weights = np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), weights)
    estimator = sx.PenalizedLogisticLDF(strength=strength) if strength else sx.LogisticLDF()
    peer = LogisticRegression(C=1 / strength if strength else 1e12, tol=1e-12, max_iter=1000)
    expected = peer.fit(scale(X[rows]), y[rows]).predict_proba(scale(X[rows]))
    assert_close(estimator.fit(X, y, weights).predict_proba(X[rows]), expected, 1e-5)
    assert not estimator.notes_


@pytest.mark.parametrize("shape", [(4000, 2), (200, 50)], ids=["subsampled start", "BLAS Hessian"])
def test_multinomial_gradient_is_zero_on_large_tables(shape):
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=shape))
    y = (np.c_[X[:, :2], np.zeros(len(X))] + rng.gumbel(size=(len(X), 3))).argmax(axis=1)
    fitted = sx.PenalizedLogisticLDF(strength=2.0).fit(X, y)
    residuals = fitted.predict_proba(X) - np.eye(3)[y]
    gradient = np.c_[residuals.sum(axis=0), residuals.T @ X + 2.0 * fitted.coef_]
    assert np.abs(gradient).max() < 1e-5


@pytest.mark.parametrize("key", ["lp", "svm1"])
def test_pairs_solved_as_one_batch_equal_separate_fits(key, overlapping):
    X, y = overlapping
    weights = np.tile(np.arange(len(y)) % 3, (2, 1)).astype(float)
    method = METHODS[key].bind_classes(range(4))
    batched, separate = (method.fit_batch(X, y, w) for w in (weights[:1], weights))
    assert_close(batched.compute_class_scores(X)[0], separate.compute_class_scores(X)[0], 1e-6)


def test_multinomial_reports_separation():
    with pytest.warns(UserWarning, match="Some classes separate"):
        fitted = sx.LogisticLDF().fit(*load_iris(return_X_y=True))
    assert fitted.n_errors_ == 2 and np.isfinite(fitted.coef_).all()


def test_ridge_strength_follows_the_signal_on_wide_data():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    noise, new_noise = rng.normal(size=(2, 60, 500))
    shifts = 0.4 * rng.normal(size=(3, 500))[y]
    fitted = sx.PenalizedLogisticLDF().fit(noise + shifts, y)
    assert fitted.score(new_noise + shifts, y) > 0.95
    assert sx.PenalizedLogisticLDF().fit(noise[:, :5], y).strength_ > fitted.strength_


def test_one_against_the_rest_normalizes_the_two_class_risks(overlapping):
    X, y = overlapping
    fitted = sx.LogisticLDF(firth=True).fit(X, y)
    risks = np.transpose(
        [sx.LogisticLDF(firth=True).fit(X, y == c).predict_proba(X)[:, 1] for c in range(4)]
    )
    assert_close(fitted.predict_proba(X), risks / risks.sum(axis=1, keepdims=True))
    assert_close(expit(X @ fitted.coef_.T + fitted.intercept_), risks)


def test_best_cutoffs_lower_the_training_errors(overlapping):
    best, plain = (sx.LogisticLDF(cutoff).fit(*overlapping) for cutoff in ("min_errors", 0.5))
    assert best.n_errors_ < plain.n_errors_
    with pytest.raises(sx.InputError, match="cutoff needs two classes"):
        sx.LogisticLDF(0.2).fit(*overlapping)


@pytest.mark.parametrize("classifier", [RandomForestClassifier(5, random_state=0), SVC()], ids=repr)
def test_external_classifier_keeps_its_predictions(classifier, overlapping):
    X, y = overlapping
    labels = ("d", "c", "b", "a")
    (method,) = resolve_methods([classifier], labels, max_work=1, seed=0)
    predicted = method.fit_batch(X, y, np.ones((1, len(y))), Criterion()).predict_indices(X)[0]
    expected = classifier.fit(X, np.array(labels)[y]).predict(X)
    assert (np.array(labels)[predicted] == expected).all()


def test_class_count_is_limited():
    with pytest.raises(sx.InputError, match="at most 50 classes, got 51"):
        sx.SoftMarginSVM().fit(np.arange(102.0)[:, None], np.arange(102) % 51)
