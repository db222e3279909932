"""A linear rule as a formula whose rounded coefficients give each case the rule's own class."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.methods.batch import LinearBatch
from separatrix.preprocessing.terms_text import format_exact
from separatrix.report.document import Formula, Term
from separatrix.report.formatting import format_number

_MIN_DIGITS = 4
_SCREENED_CASES = 1000
_MIN_POSITIONAL_VALUE = 1e-9
_ROUND_TRIP_DIGITS = 17
# Rounding may change a score by at most this fraction of the scores' mean absolute deviation,
# so that it rarely changes the class of a new case either.
_MAX_RELATIVE_SCORE_ERROR = 0.01


def format_coefficients(
    classifier: LinearBatch, X: FloatArray | None, scores: FloatArray | None = None
) -> list[str]:
    """Return the coefficients, then the intercept, in the fewest digits that keep every class.

    Without `X` the classes cannot be checked, so no value is rounded. `scores` are those of `X`,
    if the caller already has them.
    """
    values = [*classifier.coef[0].tolist(), float(classifier.intercept[0])]
    if X is not None:
        scores = classifier.compute_scores(X)[0] if scores is None else scores
        tolerance = _MAX_RELATIVE_SCORE_ERROR * np.abs(scores - scores.mean()).mean()
        preserves_classes = partial(_preserves_classes, classifier=classifier, tolerance=tolerance)
        nearest = _select_nearest_cases(np.abs(scores))
        for decimals in _generate_roundings(values, X[scores == 0]):
            if preserves_classes(decimals, X[nearest], scores[nearest]) and (
                len(X) == len(nearest) or preserves_classes(decimals, X, scores)
            ):
                return decimals
    return [format_exact(value) for value in values]


def _generate_roundings(values: list[float], boundary_X: FloatArray) -> Iterator[list[str]]:
    """Yield the coefficients and intercept in `values` with more and more digits.

    A case on the boundary is positive, but rounded terms seldom sum to exactly zero. Raising the
    intercept, by at most the bound on the rounding error, keeps such a case positive.
    """
    *slopes, intercept = values
    term_sum = (np.abs(boundary_X) @ np.abs(slopes) + abs(intercept)).max(initial=0)
    for digits in range(_MIN_DIGITS, _ROUND_TRIP_DIGITS):
        for offset in sorted({0, *(term_sum * 10.0 ** (shift - digits) for shift in (-1, 0, 1))}):
            yield [_format_decimal(value, digits) for value in (*slopes, intercept + offset)]


def format_class_functions(
    functions: FloatArray, X: FloatArray | None, log_weights: FloatArray | None = None
) -> list[list[str]]:
    """Round `functions[class, term]` to the fewest digits that keep each row's winning class.

    The class with the highest score wins, or with `log_weights` the highest weighted probability.
    """
    if X is not None and np.isfinite(functions).all():
        scores = compute_class_scores(functions, X)
        ranked = _weight_scores(scores, log_weights)
        winners = ranked.argmax(axis=1)
        centered = scores - scores.mean(axis=1, keepdims=True)
        tolerance = _MAX_RELATIVE_SCORE_ERROR * np.abs(centered - centered.mean(axis=0)).mean()
        second, first = np.partition(ranked, -2, axis=1).T[-2:]
        nearest = _select_nearest_cases(first - second)

        def preserves_winners(rounded: FloatArray, rows: IntArray | slice) -> bool:
            rounded_scores = compute_class_scores(rounded, X[rows])
            return np.abs(rounded_scores - scores[rows]).max() <= tolerance and np.array_equal(
                _weight_scores(rounded_scores, log_weights).argmax(axis=1), winners[rows]
            )

        for digits in range(_MIN_DIGITS, _ROUND_TRIP_DIGITS):
            decimals = [[_format_decimal(value, digits) for value in row] for row in functions]
            rounded = np.array(decimals, dtype=float)
            if preserves_winners(rounded, nearest) and preserves_winners(rounded, slice(None)):
                return decimals
    return [[format_exact(value) for value in row] for row in functions]


def format_class_weights(log_weights: FloatArray, scores: FloatArray | None) -> list[str]:
    """Return the weights in the fewest digits that keep the winners of `scores[case, class]`."""
    weights = np.exp(log_weights)
    if scores is not None and weights.all():
        winners = _weight_scores(scores, log_weights).argmax(axis=1)
        for digits in range(_MIN_DIGITS, _ROUND_TRIP_DIGITS):
            decimals = [_format_decimal(weight, digits) for weight in weights]
            rounded = np.log(np.array(decimals, dtype=float))
            if np.array_equal(_weight_scores(scores, rounded).argmax(axis=1), winners):
                return decimals
    # The last two digits of a weight are noise from its logarithm.
    return [_format_decimal(weight, _ROUND_TRIP_DIGITS - 2) for weight in weights]


def compute_class_scores(functions: FloatArray, X: FloatArray) -> FloatArray:
    """Return `[case, class]`, given `functions[class, term]` with the intercept last."""
    return X @ functions[:, :-1].T + functions[:, -1]


def _weight_scores(scores: FloatArray, log_weights: FloatArray | None) -> FloatArray:
    """Return the values of which a case's highest gives its class."""
    return scores if log_weights is None else log_weights - np.logaddexp(0, -scores)


def _select_nearest_cases(distances: FloatArray) -> IntArray:
    """Return the cases nearest a boundary. Too few digits usually fail on them, which is cheap."""
    return np.argpartition(distances, min(_SCREENED_CASES, len(distances)) - 1)[:_SCREENED_CASES]


def _format_decimal(value: float, digits: int) -> str:
    """Avoid an exponent, which is easy to miss in a calculation by hand."""
    text = format_number(value, digits)
    return f"{Decimal(text):f}" if _MIN_POSITIONAL_VALUE <= abs(value) < 1 else text


def _preserves_classes(
    decimals: list[str],
    X: FloatArray,
    scores: FloatArray,
    classifier: LinearBatch,
    tolerance: float,
) -> bool:
    parsed = np.array([decimals], dtype=float)
    rounded = LinearBatch(status=classifier.status, coef=parsed[:, :-1], intercept=parsed[:, -1])
    rounded_scores = rounded.compute_scores(X)[0]
    on_boundary = rounded_scores == 0
    return (
        np.array_equal(rounded_scores >= 0, scores >= 0)
        and np.abs(rounded_scores - scores).max() <= tolerance
        and not scores[on_boundary].any()
        and all(_compute_exact_score(decimals, x) == 0 for x in np.unique(X[on_boundary], axis=0))
    )


def _compute_exact_score(decimals: list[str], case: FloatArray) -> Fraction:
    """Evaluate the formula in rational arithmetic, as a calculation by hand does."""
    pairs = zip(decimals, [*case.tolist(), 1], strict=True)
    return sum((Fraction(decimal) * Fraction(repr(value)) for decimal, value in pairs), Fraction())


def build_formula(decimals: Sequence[str], names: Sequence[str], classes: Sequence[Any]) -> Formula:
    """Return a two-class rule, given the `decimals` of `format_coefficients`."""
    return Formula(build_terms(decimals, names), format_interpretation(classes))


def build_terms(decimals: Sequence[str], names: Sequence[str]) -> list[Term]:
    """Omit the terms with a zero coefficient. The last of `decimals` is the intercept."""
    terms = [
        Term("-" if decimal.startswith("-") else "+", decimal.removeprefix("-"), name)
        for decimal, name in zip(decimals, [*names, None], strict=True)
        if float(decimal) != 0
    ]
    return terms or [Term("+", "0", None)]


def format_interpretation(classes: Sequence[Any]) -> str:
    return f'A score of 0 or more means "{classes[1]}"; below 0 means "{classes[0]}".'
