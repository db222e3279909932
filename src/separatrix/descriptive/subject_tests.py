"""Tests of equal means in which the independent units are subjects, not cases.

If each subject belongs to one class, these are the usual tests on the subjects' means. Otherwise
they are cluster-robust score tests, which for matched pairs have the paired t test's form. Both
are Wilks' test of a regression with one row per subject.
"""

from dataclasses import replace

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.descriptive.hypothesis_tests import MeansTest, compute_wilks_test
from separatrix.methods.sandwich import sum_by_subject
from separatrix.solvers.gaussian.spectrum import Spectrum
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE


def compute_subject_f(dataset: Dataset) -> tuple[FloatArray, int]:
    """Return each column's F statistic over subjects, and its denominator degrees of freedom."""
    predictors, responses = _build_subject_regression(dataset, dataset.X)
    r_squared = np.square(_compute_effects(predictors.swapaxes(0, 1), responses)[0]).sum(
        axis=(1, 2)
    )
    df1, df2 = len(dataset.classes) - 1, len(responses) - len(dataset.classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        f = r_squared / np.maximum(0.0, 1 - r_squared) * df2 / df1
    return np.where(predictors.any(axis=(0, 2)) & (df2 > 0), f, np.nan), df2


def adjust_means_test(test: MeansTest, dataset: Dataset, columns: IntArray) -> MeansTest | None:
    """Return the test of `columns` computed over subjects; None if they are too few."""
    predictors, responses = _build_subject_regression(dataset, dataset.X[:, columns])
    subject_count, response_count = responses.shape
    effects, rank = _compute_effects(predictors.reshape(subject_count, -1), responses)
    if not 0 < rank < subject_count - response_count:
        return None
    unexplained = 1 - np.linalg.eigvalsh(effects.T @ effects)
    is_separated = unexplained.min() <= COLLINEARITY_TOLERANCE
    log_lambda = -np.inf if is_separated else min(0.0, float(np.log(unexplained).sum()))
    statistics = compute_wilks_test(log_lambda, subject_count, int(rank), response_count)
    if len(dataset.classes) == 2:
        statistics["hotelling_t2"] = float(np.expm1(-log_lambda)) * (subject_count - 2)
    return replace(test, **statistics)


def _compute_effects(predictors: FloatArray, responses: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the `responses` in an orthonormal basis of each `predictors[...]`, and its rank."""
    transposed = predictors.swapaxes(-1, -2)
    spectrum = Spectrum.from_covariance(transposed @ predictors)
    effects = spectrum.compute_whitening() @ (transposed @ responses)
    return effects * ~spectrum.is_null[..., None], spectrum.rank


def _build_subject_regression(dataset: Dataset, X: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `predictors[subject, column, contrast]` and orthonormal `responses[subject, :]`."""
    assert dataset.groups is not None
    weights, indicators = dataset.weights, dataset.y[:, None] == np.arange(len(dataset.classes))
    # A constant column becomes exactly zero, and later centering keeps it so.
    X = X - X[0]
    class_totals = sum_by_subject(weights[:, None] * indicators, dataset.groups)
    if (np.count_nonzero(class_totals, axis=1) > 1).any():
        X -= np.average(X, axis=0, weights=weights)
        contrasts = weights[:, None] * (indicators - np.average(indicators, 0, weights))
        scores = [sum_by_subject(X * c[:, None], dataset.groups) for c in contrasts.T[1:]]
        return np.stack(scores, axis=2), np.full((len(class_totals), 1), len(class_totals) ** -0.5)
    means = sum_by_subject(X * weights[:, None], dataset.groups)
    means /= class_totals.sum(axis=1, keepdims=True)
    is_in_class = class_totals[:, 1:] > 0
    responses = np.linalg.qr(is_in_class - is_in_class.mean(axis=0))[0]
    return (means - means.mean(axis=0))[..., None], responses
