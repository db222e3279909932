"""Risks for any method: Platt scaling of its out-of-bag scores, for any number of classes."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.model.class_calibrator import ClassCalibrator, compute_softmax
from separatrix.model.fitted_model import Calibrator, FittedModel

_MAX_ITERATIONS = 100
_STEP_TOLERANCE = 1e-9
# Scores are clipped to this many mean absolute deviations, so that no outlier sets the slope.
_MAX_STANDARDIZED_SCORE = 10.0
# Class scores are log probabilities or standardized margins. Their differences are clipped to this.
_MAX_CLASS_SCORE_GAP = 30.0


def calibrate_model(
    model: FittedModel, dataset: Dataset, scores: FloatArray, out_of_bag_weights: FloatArray
) -> FittedModel:
    """Return the model with a calibrator fitted to its replicates' out-of-bag scores.

    `scores` are the replicates' `compute_calibration_scores` on every case, with NaN for a
    replicate that failed. A score card keeps the risks of its own table.
    """
    if model.card:
        return model
    if model.positive_index is None:
        return replace(model, calibrator=_fit_class_calibrator(dataset, scores, out_of_bag_weights))
    model_scores = model.classifier.compute_scores(dataset.X)
    calibrator = _fit_calibrator(dataset, model_scores, scores, out_of_bag_weights)
    return replace(model, calibrator=calibrator)


def _fit_calibrator(
    dataset: Dataset, model_scores: FloatArray, scores: FloatArray, out_of_bag_weights: FloatArray
) -> Calibrator:
    """Standardize each replicate first, since a margin's scale and threshold vary among them."""
    (model_center,), (model_scale,) = _compute_centers_and_scales(model_scores, dataset.weights)
    centers, scales = _compute_centers_and_scales(scores, dataset.weights)
    is_usable = (scales > 0) & np.isfinite(scales) & (model_scale > 0)
    replicates, cases, weights = _select_out_of_bag(dataset, out_of_bag_weights, is_usable)
    standardized = np.zeros((2, len(cases)))
    standardized[1] = (scores[replicates, cases] - centers[replicates]) / scales[replicates]
    standardized = standardized.clip(-_MAX_STANDARDIZED_SCORE, _MAX_STANDARDIZED_SCORE)
    slope, intercepts = _fit_platt_scaling(standardized, cases, weights, dataset)
    slope = slope and float(slope / model_scale)
    return Calibrator(slope, float(intercepts[1] - intercepts[0] - slope * model_center))


def _fit_class_calibrator(
    dataset: Dataset, scores: FloatArray, out_of_bag_weights: FloatArray
) -> ClassCalibrator:
    highest = scores.max(axis=1)
    is_usable = np.isfinite(highest).all(axis=1)
    replicates, cases, weights = _select_out_of_bag(dataset, out_of_bag_weights, is_usable)
    gaps = (scores[replicates, :, cases].T - highest[replicates, cases]).clip(-_MAX_CLASS_SCORE_GAP)
    slope, intercepts = _fit_platt_scaling(gaps, cases, weights, dataset)
    return ClassCalibrator(slope, tuple(intercepts.tolist()))


def _compute_centers_and_scales(
    scores: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each replicate's mean and mean absolute deviation, which is 0 for constant scores."""
    shifted, shares = scores - scores[:, :1], weights / weights.sum()
    means = shifted @ shares
    return scores[:, 0] + means, np.abs(shifted - means[:, None]) @ shares


def _select_out_of_bag(
    dataset: Dataset, out_of_bag_weights: FloatArray, is_usable: BoolArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the replicate, case and weight of each score. A case's weights sum to its own."""
    weights = out_of_bag_weights * is_usable[:, None]
    replicates, cases = np.nonzero(weights)
    shares = weights[replicates, cases] / weights.sum(axis=0)[cases]
    return replicates, cases, shares * dataset.weights[cases]


def _fit_platt_scaling(
    scores: FloatArray, cases: IntArray, weights: FloatArray, dataset: Dataset
) -> tuple[float, FloatArray]:
    """Return the slope and intercepts for `scores[class, i]`, the scores of `cases[i]`.

    Without a positive slope the scores are noise, and the risks are the classes' shares.
    """
    totals = dataset.class_totals
    if cases.size:
        slope, intercepts = _fit_softmax(
            scores, _build_targets(scores, dataset.y[cases], totals), weights
        )
        if slope > 0:
            return slope, intercepts
    return 0.0, np.log(totals.clip(np.finfo(float).tiny))


def _build_targets(scores: FloatArray, y: IntArray, class_totals: FloatArray) -> FloatArray:
    """Return Platt's targets, `[class, i]`, with which separable scores have a finite fit.

    They move the weight of about two cases in all, each part to the case's nearest other class.
    Moving it to remote classes would make every risk too uncertain.
    """
    is_own_class = np.arange(len(scores))[:, None] == y
    nearest_classes = np.where(is_own_class, -np.inf, scores).argmax(axis=0)
    moved_shares = 1 / (class_totals[y] * len(scores) / 2 + 2)
    targets = is_own_class * (1 - moved_shares)
    targets[nearest_classes, np.arange(len(y))] = moved_shares
    return targets


def _fit_softmax(
    scores: FloatArray, targets: FloatArray, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Return the slope and intercepts with the least log loss, by damped Newton steps.

    It does not use the logistic kernel, which a study of other methods would have to compile.
    """
    weighted_targets = targets * weights
    target_sums = np.append(weighted_targets.sum(axis=1), np.vdot(weighted_targets, scores))

    def compute_loss(parameters: FloatArray) -> float:
        logits = parameters[:-1, None] + parameters[-1] * scores
        highest = logits.max(axis=0)
        normalizers = highest + np.log(np.exp(logits - highest).sum(axis=0))
        return float(weights @ normalizers - target_sums @ parameters)

    # The intercepts come first, and the slope last.
    parameters = np.zeros(len(scores) + 1)
    loss = compute_loss(parameters)
    for _ in range(_MAX_ITERATIONS):
        step = _compute_newton_step(parameters, scores, weights, target_sums)
        while np.abs(step).max() > _STEP_TOLERANCE:
            if (new_loss := compute_loss(parameters + step)) < loss:
                parameters, loss = parameters + step, new_loss
                break
            step /= 2
        else:
            break
    return float(parameters[-1]), parameters[:-1]


def _compute_newton_step(
    parameters: FloatArray, scores: FloatArray, weights: FloatArray, target_sums: FloatArray
) -> FloatArray:
    """The first intercept stays 0, because adding a constant to all of them changes nothing."""
    risks = compute_softmax(parameters[:-1, None] + parameters[-1] * scores)
    weighted_risks = risks * weights
    deviations = scores - (risks * scores).sum(axis=0)
    risk_sums = np.append(weighted_risks.sum(axis=1), np.vdot(weighted_risks, scores))
    hessian = np.empty((len(parameters), len(parameters)))
    hessian[:-1, :-1] = np.diag(risk_sums[:-1]) - weighted_risks @ risks.T
    hessian[:-1, -1] = hessian[-1, :-1] = (weighted_risks * deviations).sum(axis=1)
    hessian[-1, -1] = np.vdot(weighted_risks, np.square(deviations))
    return np.append(0.0, np.linalg.lstsq(hessian[1:, 1:], (target_sums - risk_sums)[1:])[0])
