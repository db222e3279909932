import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import separatrix as sx
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset, Variable
from separatrix.estimators.conversion import build_estimator
from separatrix.methods.registry import METHODS
from separatrix.model.calibration import calibrate_model
from separatrix.model.class_calibrator import compute_calibration_scores
from separatrix.model.fit import build_model, fit_model


def build_dataset(X, y):
    variables = tuple(Variable(f"x{index}") for index in range(X.shape[1]))
    row_ids = np.arange(len(y))
    return Dataset(
        X=X,
        y=y.astype(int),
        classes=tuple(range(int(y.max()) + 1)),
        variables=variables,
        row_ids=row_ids,
    )


def fit_calibrated_model(dataset, key, criterion):
    row_count = dataset.row_count
    counts = np.random.default_rng(1).multinomial(row_count, np.full(row_count, 1 / row_count), 20)
    weights = np.vstack([np.ones(row_count), counts])
    method = METHODS[key].bind_classes(dataset.classes)
    batch = method.fit_batch(dataset.X, dataset.y, weights, criterion)
    model = build_model(dataset, method, batch.take([0]), criterion)
    scores = compute_calibration_scores(batch, dataset.X)[1:]
    return calibrate_model(model, dataset, scores, 1.0 * (counts == 0))


@pytest.mark.parametrize("key", ["rip", "svm1", "fisher", "logit"])
def test_risks_approximate_the_true_risks(key, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    true_risks = expit(X @ [1.5, -0.5] - 2)
    dataset = build_dataset(X, rng.random(600) < true_risks)
    estimator = build_estimator(fit_calibrated_model(dataset, key, Criterion("balanced")))
    risks = estimator.predict_proba(X)[:, 1]
    assert risks.mean() == pytest.approx(dataset.y.mean(), abs=0.01)
    assert np.abs(risks - true_risks).mean() < 0.05
    sx.save_model(estimator, tmp_path / "model.json")
    loaded = sx.load_model(tmp_path / "model.json")
    assert loaded.predict_proba(X)[:, 1].tolist() == risks.tolist()
    assert loaded.get_params()["criterion"] == "balanced"


@pytest.mark.parametrize("key", ["svm1", "fisher", "lasso"])
def test_risks_of_four_classes_approximate_the_true_risks(key):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    logits = X @ [[0, 2, -1, 1], [0, 0, 1.5, -2]] + [1, 0, -0.5, -1]
    dataset = build_dataset(X, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
    risks = build_estimator(
        fit_calibrated_model(dataset, key, Criterion("balanced"))
    ).predict_proba(X)
    np.testing.assert_allclose(risks.mean(axis=0), dataset.class_totals / 1000, atol=0.01)
    assert np.abs(risks - softmax(logits, axis=1)).mean() < 0.04


def test_class_absent_from_replicates_gets_finite_risks():
    y = np.repeat([0, 1, 2], [20, 20, 1])
    dataset = build_dataset(np.random.default_rng(0).normal(size=(41, 1)) + 9 * y[:, None], y)
    risks = fit_calibrated_model(dataset, "svm1", None).compute_probabilities(dataset.X)
    assert (risks[:40].argmax(axis=1) == y[:40]).all() and risks.min() > 0 and risks.max() < 1


def test_calibrator_is_platt_scaling_whatever_the_replicates_scale():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 4 == 0
    dataset = build_dataset(rng.normal(size=(80, 1)) + y[:, None], y)
    model = fit_model(dataset, METHODS["fisher"])
    (scores,) = model.classifier.compute_scores(dataset.X)
    replicate_scores = scores * np.array([[1e-3], [50], [np.nan]])
    calibrator = calibrate_model(model, dataset, replicate_scores, np.ones((3, 80))).calibrator
    targets = np.where(y, 21 / 22, 1 / 62)
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(
        np.tile(scores, 2)[:, None], np.repeat([1, 0], 80), np.r_[targets, 1 - targets]
    )
    assert calibrator.slope == pytest.approx(expected.coef_[0, 0], rel=1e-5)
    assert calibrator.intercept == pytest.approx(expected.intercept_[0], rel=1e-5)


def test_separable_classes_get_risks_strictly_between_0_and_1():
    y = np.arange(40) >= 20
    dataset = build_dataset((np.arange(40.0) + 100 * y)[:, None], y)
    risks = fit_calibrated_model(dataset, "hsvm", None).compute_probabilities(dataset.X)[:, 1]
    assert ((risks > 0.5) == y).all() and risks.min() > 0.01 and risks.max() < 0.99


def test_constant_scores_give_the_prevalence():
    dataset = build_dataset(np.ones((40, 1)), np.arange(40) < 10)
    risks = fit_calibrated_model(dataset, "fisher", None).compute_probabilities(dataset.X)
    np.testing.assert_allclose(risks[:, 1], 0.25)
