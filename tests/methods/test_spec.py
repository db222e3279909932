"""`MethodSpec.fit_batch` under each criterion, and estimators as methods."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import separatrix as sx
from separatrix.criteria import Criterion
from separatrix.methods.registry import METHODS
from separatrix.methods.resolution import resolve_methods
from tests.support import assert_close, load_arrays, load_frame

OVERLAP_KEYS = [key for key in METHODS if key not in ("hsvm", "mt")]


@pytest.fixture(scope="module")
def replicates():
    """`X`, `y` and weights: the sample, three bootstrap replicates, and one without positives."""
    X, signs = load_arrays("pima", ["glu", "bmi"])
    y = (signs > 0).astype(np.int64)
    counts = np.random.default_rng(0).multinomial(len(y), np.full(len(y), 1 / len(y)), 3)
    return X, y, np.vstack([np.ones(len(y)), counts, 1 - y])


def compute_error_rates(batch, X, y, weights):
    """Return `[replicate, class]` for all but the last replicate."""
    errors = (weights * ((batch.compute_scores(X) >= 0) != y))[:-1]
    return errors @ np.eye(2)[y] / (weights[:-1] @ np.eye(2)[y])


def configure_small_method(key):
    return METHODS[key].configure(max_items=2) if key == "points" else METHODS[key]


def resolve_method(entry, classes=("No", "Yes")):
    return resolve_methods([entry], classes, max_work=10**9, seed=0)[0]


@pytest.mark.parametrize("key", OVERLAP_KEYS)
@pytest.mark.parametrize("kind", ["sensitivity", "specificity"])
def test_every_replicate_meets_a_constraint(key, kind, replicates):
    criterion = Criterion(kind, target=0.9)
    batch = configure_small_method(key).fit_batch(*replicates, criterion)
    assert batch.fitted.tolist() == [True] * 4 + [False]
    rates = compute_error_rates(batch, *replicates)
    assert (rates[:, criterion.constrained_index] <= 0.1 + 1e-12).all()
    assert (rates[:, 1 - criterion.constrained_index] < 0.9).all()


@pytest.mark.parametrize("key", OVERLAP_KEYS)
def test_costs_trade_specificity_for_sensitivity(key, replicates):
    plain, costly = (
        compute_error_rates(
            configure_small_method(key).fit_batch(*replicates, criterion), *replicates
        )
        for criterion in (Criterion(), Criterion("costs", (1, 6)))
    )
    assert (costly[:, 1] < plain[:, 1]).all() and (costly[:, 0] > plain[:, 0]).all()


def test_balanced_threshold_is_the_logit_of_each_prevalence(replicates):
    X, y, weights = replicates
    plain = METHODS["logit"].fit_batch(X, y, weights[:-1])
    balanced = METHODS["logit"].fit_batch(X, y, weights[:-1], Criterion("balanced"))
    assert_close(balanced.threshold, logit(weights[:-1] @ y / len(y)))
    assert_close(balanced.compute_log_odds(X), plain.compute_scores(X))


@pytest.mark.parametrize("key", ["fisher", "qdf", "mcd"])
def test_gaussian_criteria_equal_the_matching_priors(key, replicates):
    X, y, weights = replicates

    def compute_scores(criterion=None, **params):
        method = METHODS[key].configure(**params)
        return method.fit_batch(X, y, weights[:-1], criterion).compute_scores(X)

    assert_close(compute_scores(Criterion()), compute_scores(priors="proportional"))
    assert_close(compute_scores(Criterion("balanced"), priors=[0.9, 0.1]), compute_scores())
    assert_close(
        compute_scores(Criterion("costs", (1, 3)), priors=[0.9, 0.1]),
        compute_scores(priors=[0.9, 0.3]),
    )


@pytest.mark.parametrize(
    "estimator",
    [
        sx.RevisedIPOLDF(class_weight={"Yes": 3}),
        sx.LogisticLDF(cutoff=0.2),
        sx.LogisticLDF(cutoff="min_errors"),
        sx.FisherLDF(costs=[1, 2]),
        sx.SoftMarginSVM(criterion="balanced"),
        LogisticRegression(class_weight={"Yes": 3}),
    ],
    ids=repr,
)
def test_estimator_keeps_its_own_costs(estimator, replicates):
    X, y, weights = replicates
    criterion = Criterion("specificity", target=0.99)
    scores = resolve_method(estimator).fit_batch(X, y, weights[:1], criterion).compute_scores(X)
    assert_close(scores[0], estimator.fit(X, np.where(y, "Yes", "No")).decision_function(X), 1e-6)


def enumerate_error_pairs(X, y):
    """Return (false positives, false negatives) of all lines among points in general position."""
    pairs = set()
    for first, second in combinations(range(len(X)), 2):
        direction = X[second] - X[first]
        sides = (X - X[first]) @ [direction[1], -direction[0]]
        for is_positive in (sides > 0, sides < 0):
            is_error = is_positive != y
            is_error[[first, second]] = False
            pairs.add((int(is_error[y == 0].sum()), int(is_error[y == 1].sum())))
    return pairs


def test_constrained_search_is_proven_only_at_the_true_minimum():
    proven_count = 0
    for seed in range(30):
        rng, y = np.random.default_rng(seed), np.arange(30) % 2
        X = rng.normal(size=(30, 2)) + 0.7 * y[:, None]
        allowance = seed % 4
        criterion = Criterion("sensitivity", target=1 - allowance / 15)
        batch = METHODS["rip"].fit_batch(X, y, np.ones((1, 30)), criterion)
        minimum = min(fp for fp, fn in enumerate_error_pairs(X, y) if fn <= allowance)
        is_error = (batch.compute_scores(X)[0] >= 0) != y
        assert is_error[y == 1].sum() <= allowance
        assert batch.lower_bound[0] <= minimum <= batch.objective[0] == is_error[y == 0].sum()
        assert batch.proven[0] == (batch.lower_bound[0] == batch.objective[0])
        assert batch.proven[0] or allowance > 0
        proven_count += batch.proven[0]
    assert 15 < proven_count < 30


@pytest.mark.parametrize("key", ["iplp", "ip"])
def test_restricted_searches_claim_no_constrained_bound(key, replicates):
    X, y, weights = replicates
    batch = METHODS[key].fit_batch(X, y, weights[:1], Criterion("sensitivity", target=0.9))
    assert (batch.lower_bound[0], batch.proven[0]) == (0, False)


def test_external_scores_are_continuous_and_follow_the_criterion(replicates):
    X, y, weights = replicates
    classes = ("well", "ill")
    reference = LogisticRegression().fit(X, y).decision_function(X)
    method = resolve_method(LogisticRegression(), classes)
    scores = method.fit_batch(X, y, weights[:1], Criterion("balanced")).compute_scores(X)
    assert_close(scores[0], reference - logit(y.mean()), 1e-3)
    batch = resolve_method(SVC(), classes).fit_batch(*replicates, Criterion("sensitivity", (), 0.9))
    rates = compute_error_rates(batch, *replicates)
    assert (rates < [0.9, 0.1 + 1e-12]).all()


def test_external_classifier_receives_fractional_weights(replicates):
    X, y, weights = replicates
    halves = weights[1:2] / 2
    scores = resolve_method(LogisticRegression()).fit_batch(X, y, halves).compute_scores(X)
    assert_close(scores[0], LogisticRegression().fit(X, y, halves[0]).decision_function(X), 1e-3)


def test_compare_runs_an_estimator_batched(monkeypatch):
    X, y = load_frame("pima", ["glu"])
    monkeypatch.setattr(sx.RevisedIPOLDF, "fit", lambda *_: pytest.fail("fitted one at a time"))
    methods = {"weighted": sx.RevisedIPOLDF(class_weight="balanced"), "rip": "rip"}
    errors = sx.compare(X, y, methods, folds=10, criterion="balanced").errors.set_index("method")
    by_estimator, by_key = errors.loc["weighted"], errors.loc["rip"]
    assert (by_estimator.m1, by_estimator.m2) == (by_key.m1, by_key.m2)


class InvertedFisher(sx.FisherLDF):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, np.where(y == "Yes", "No", "Yes"), sample_weight)


def test_compare_does_not_bypass_a_subclass():
    X, y = load_frame("pima", ["glu"])
    errors = sx.compare(X, y, ["fisher", InvertedFisher()], folds=5, criterion="balanced").errors
    m2 = errors.set_index("method").m2
    assert m2["fisher"] < 0.3 and m2["InvertedFisher"] > 0.4


@pytest.mark.parametrize("params", [{"log": ["glu"]}, {"positive": "No"}, {"reference": {"a": 1}}])
def test_estimator_cannot_reshape_the_shared_dataset(params):
    with pytest.raises(sx.InputError, match=f"sets {next(iter(params))}, which applies to all"):
        resolve_method(sx.FisherLDF(**params))


def test_taguchi_keeps_its_false_alarm_threshold(replicates):
    X, y, weights = replicates
    method = METHODS["mt"].bind_classes(("No", "Yes"))
    plain, balanced = (
        method.fit_batch(X, y, weights[:2], c) for c in (None, Criterion("balanced"))
    )
    assert (plain.compute_scores(X) == balanced.compute_scores(X)).all()
    with pytest.raises(sx.InputError, match="takes no criterion"):
        method.configure(criterion="balanced").fit_batch(X, y, weights)
    with pytest.raises(sx.InputError, match="reference_class must be one of the classes"):
        method.configure(reference_class="no").fit_batch(X, y, weights)
