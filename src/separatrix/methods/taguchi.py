"""Fitting the Mahalanobis-Taguchi (MT) method to one reference class, the unit space."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import fdtri

from separatrix.arrays import FloatArray
from separatrix.exceptions import InputError
from separatrix.messages import format_count, format_list, quote_value
from separatrix.methods.batch import FitStatus
from separatrix.methods.gaussian import ClassMoments
from separatrix.methods.gaussian_notes import format_column_notes
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.option_names import format_option
from separatrix.solvers.gaussian.spectrum import Spectrum, decompose_covariance, get_diagonal

# A column that is constant in the unit space gets this fraction of its largest magnitude as its
# SD, so that any other value is abnormal.
_CONSTANT_COLUMN_SD = 1e-7
# Classes whose weights differ by less than this fraction of the total are of equal size.
_TIE_TOLERANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class TaguchiBatch(QuadraticBatch):
    """The class `reference_index` scores minus half its squared Mahalanobis distance.

    The other class scores a constant, minus half the limit of that squared distance.
    """

    reference_index: int

    def format_notes(self, classes: Sequence[Any], terms: Sequence[str]) -> tuple[str, ...]:
        assert self.is_constant is not None and self.is_collinear is not None
        constant_note = (
            "The reference class {label} has a single value of {columns}, so a case with any other "
            "value is flagged."
        )
        collinear_note = (
            "In the reference class {label}, {columns} are linearly dependent, so a case that "
            "departs from that relation is flagged."
        )
        return (
            *format_column_notes(constant_note, self.is_constant[0], classes, terms),
            *format_column_notes(collinear_note, self.is_collinear[0], classes, terms),
        )

    def explain_failure(self, classes: Sequence[Any], terms: Sequence[str]) -> str:
        assert self.case_counts is not None and self.is_constant is not None
        index = self.reference_index
        cases = format_count(round(self.case_counts[0, index]), "case")
        size = f"The reference class {quote_value(classes[index])} has {cases}"
        varying = list(map(quote_value, compress(terms, ~self.is_constant[0, index])))
        if self.case_counts[0, index] < 2:
            return f"{size}, and the unit space needs more cases than its {len(terms):,} columns."
        return (
            f"{size}, so the covariance matrix of the {format_count(len(varying), 'column')} that "
            f"vary in it ({format_list(varying, limit=10)}) is singular. The unit space "
            f"needs at least {len(varying) + 1:,} cases: add reference cases, or use fewer columns."
        )


def fit_taguchi(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    *,
    reference_sign: float | None = None,
    false_alarm_rate: float = 0.01,
) -> TaguchiBatch:
    """Fit the cases of `reference_sign` alone: by default the larger class, or else the negative.

    A replicate fails unless it has more reference cases than columns that vary among them.
    """
    if not (isinstance(false_alarm_rate, Real) and 0 < false_alarm_rate < 1):
        raise InputError(
            f"{format_option('false_alarm_rate')} must be above 0 and below 1, got "
            f"{false_alarm_rate!r}."
        )
    if reference_sign is None:
        reference_sign = 1.0 if (weights @ signs).sum() > _TIE_TOLERANCE * weights.sum() else -1.0
    reference = int(reference_sign > 0)
    moments = ClassMoments.from_data(
        X, np.full(len(X), reference), weights * (signs == reference_sign)
    )
    covariance = moments.compute_covariances()[:, reference]
    is_constant, is_collinear = np.zeros((2, *moments.means.shape), dtype=bool)
    is_constant[:, reference] = get_diagonal(covariance) == 0
    if is_constant.any():
        get_diagonal(covariance)[...] += is_constant[:, reference] * _compute_constant_variances(X)
    decomposition = decompose_covariance(covariance)
    if isinstance(decomposition, Spectrum) and decomposition.is_null.any():
        is_collinear[:, reference] = decomposition.find_collinear_columns()

    case_counts = moments.sizes.case_counts[:, reference]
    constant_counts = is_constant[:, reference].sum(axis=1)
    is_fitted = case_counts > np.maximum(1, X.shape[1] - constant_counts)
    limits = compute_prediction_limit(
        np.where(is_fitted, case_counts, np.nan),
        np.maximum(1, decomposition.rank - constant_counts),
        float(false_alarm_rate),
    )
    whitening, intercept = np.zeros_like(moments.scatter), np.zeros(moments.sizes.totals.shape)
    whitening[:, reference] = decomposition.compute_whitening()
    intercept[:, 1 - reference] = -limits / 2
    return TaguchiBatch(
        status=np.where(is_fitted, FitStatus.FITTED, FitStatus.FAILED).astype(np.int8),
        means=moments.means,
        whitening=whitening,
        intercept=intercept,
        is_constant=is_constant,
        is_collinear=is_collinear,
        case_counts=moments.sizes.case_counts,
        reference_index=reference,
    )


def compute_prediction_limit(case_count: Any, rank: Any, false_alarm_rate: float) -> Any:
    """Return the squared distance that a new normal case exceeds at `false_alarm_rate`.

    It follows from Hotelling's distribution for `case_count` reference cases in `rank` dimensions.
    """
    n, p = case_count, rank
    # The reciprocal of the lower quantile stays accurate where 1 - false_alarm_rate rounds to 1.
    return p * (n + 1) * (n - 1) / (n * (n - p)) / fdtri(n - p, p, false_alarm_rate)


def _compute_constant_variances(X: FloatArray) -> FloatArray:
    magnitudes = np.abs(X).max(axis=0)
    return np.square(_CONSTANT_COLUMN_SD * np.where(magnitudes > 0, magnitudes, 1.0))
