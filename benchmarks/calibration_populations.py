"""Known populations, in which the true error of any rule can be counted on new cases."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# The distance between the classes' means, in standard deviations. Gaussian classes this far apart
# have a Bayes error of 16 %.
DISTANCE = 2.0
# At this distance the Bayes error is 0.6 %, so most samples separate.
SEPARABLE_DISTANCE = 5.0
MEASURES_PER_SUBJECT = 4


def count_informative(variable_count: int) -> int:
    """The first variables carry the signal, equally; the others are noise."""
    return min(3, (variable_count + 1) // 2)


def _compute_shift(variable_count: int, distance: float = DISTANCE) -> np.ndarray:
    count = count_informative(variable_count)
    return np.where(np.arange(variable_count) < count, distance / np.sqrt(count), 0.0)


def _draw_gaussian(rng, shape, is_positive):
    return rng.standard_normal(shape) + is_positive * _compute_shift(shape[1])


def _draw_unequal_variances(rng, shape, is_positive):
    shift = _compute_shift(shape[1])
    deviations = np.where(shift > 0, 1.4 if is_positive else 0.7, 1.0)
    return rng.standard_normal(shape) * deviations + is_positive * shift


def _draw_heavy_tailed(rng, shape, is_positive):
    """Multivariate t with 3 degrees of freedom."""
    scales = np.sqrt(rng.chisquare(3, (shape[0], 1)) / 3)
    return rng.standard_normal(shape) / scales + is_positive * _compute_shift(shape[1])


def _draw_likert(rng, shape, is_positive):
    centered = _draw_gaussian(rng, shape, is_positive) - _compute_shift(shape[1]) / 2
    return np.clip(np.round(3 + centered), 1, 5)


def _draw_noise(rng, shape, is_positive):
    return rng.standard_normal(shape)


def _draw_separable(rng, shape, is_positive):
    return rng.standard_normal(shape) + is_positive * _compute_shift(shape[1], SEPARABLE_DISTANCE)


@dataclass(frozen=True)
class Population:
    """`draw_cases(rng, shape, is_positive)` returns independent cases of one class."""

    name: str
    draw_cases: Callable[[np.random.Generator, tuple[int, int], bool], np.ndarray]
    positive_share: float = 0.5
    is_overlapping: bool = True

    def get_noise_variables(self, variable_count: int) -> range:
        first = 0 if self.draw_cases is _draw_noise else count_informative(variable_count)
        return range(first, variable_count)

    def draw_sample(self, rng, row_count, variable_count):
        """Return `(X, y)` with fixed class sizes, as in the paper."""
        y = (np.arange(row_count) < round(row_count * self.positive_share)).astype(int)
        positives = self.draw_cases(rng, (y.sum(), variable_count), True)
        negatives = self.draw_cases(rng, (row_count - y.sum(), variable_count), False)
        return np.vstack([positives, negatives]), y


POPULATIONS = {
    population.name: population
    for population in (
        Population("gaussian", _draw_gaussian),
        Population("unequal", _draw_unequal_variances),
        Population("heavy", _draw_heavy_tailed),
        Population("likert", _draw_likert),
        Population("unbalanced", _draw_gaussian, positive_share=0.1),
        Population("no-signal", _draw_noise, is_overlapping=False),
        Population("separable", _draw_separable, is_overlapping=False),
    )
}


def draw_repeated_measures(rng, row_count, variable_count):
    """Return `(X, y, groups)`: Gaussian cases with 70 % of their variance between subjects."""
    subject_count = row_count // MEASURES_PER_SUBJECT
    groups = np.repeat(np.arange(subject_count), MEASURES_PER_SUBJECT)
    y = groups % 2
    subject_effects = np.sqrt(0.7) * rng.standard_normal((subject_count, variable_count))[groups]
    residuals = np.sqrt(0.3) * rng.standard_normal((len(y), variable_count))
    return subject_effects + residuals + np.outer(y, _compute_shift(variable_count)), y, groups


class ValidationSample:
    """Enough new cases to count a linear rule's errors with a standard error under 0.4 points."""

    def __init__(
        self, population: Population, variable_count: int, rng, class_size: int = 20_000
    ) -> None:
        self.negatives = population.draw_cases(rng, (class_size, variable_count), False)
        self.positives = population.draw_cases(rng, (class_size, variable_count), True)

    def compute_class_errors(self, columns, coef, intercept) -> tuple[float, float]:
        """Return the negatives' and the positives' error rates. The boundary is an error."""
        tolerance = 1e-12 * (np.abs(coef).sum() + abs(intercept))
        false_positives = self.negatives[:, columns] @ coef + intercept >= -tolerance
        false_negatives = self.positives[:, columns] @ coef + intercept <= tolerance
        return false_positives.mean(), false_negatives.mean()
