"""Where a simulation's training and validation cases come from."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.special import ndtr

from separatrix import limits
from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.option_names import format_option

# Replications are fitted in batches. Simulated ones are stacked in one matrix, so each fit also
# scans the other replications' rows at weight 0. Splits of a dataset share its rows.
_MAX_STACKED_ROWS = 2_500
_MAX_BATCH_CELLS = 1_000_000
_MAX_BATCH_SIZE = 50
_MAX_PARAMETER_MAGNITUDE = 1e100


@dataclass(frozen=True)
class Splits:
    """The masks have shape `[replication, case]`; `y` holds class indices."""

    X: FloatArray
    y: IntArray
    is_training: BoolArray
    is_validation: BoolArray


@dataclass(frozen=True, kw_only=True)
class ContaminatedNormal:
    """Okwonu's design: two groups of `p` independent variables.

    Each group has `n_clean` cases from N(0, 1) and `n_contaminated` from N(`contamination_mean`,
    `contamination_variance`). The second group is shifted by `separation` in every variable.
    """

    p: int = 2
    n_clean: int = 40
    n_contaminated: int = 10
    contamination_mean: float = 0.9
    contamination_variance: float = 9.0
    separation: float = 2.2264

    def __post_init__(self) -> None:
        limits.validate_integer("p", self.p, 1)
        limits.validate_integer("n_clean", self.n_clean, 0)
        limits.validate_integer("n_contaminated", self.n_contaminated, 0)
        if self.group_size < 2:
            raise InputError(
                f"{format_option('n_clean')} and {format_option('n_contaminated')} must add up to "
                f"at least 2, got {self.group_size}."
            )
        limits.check_table_size(2 * self.group_size, self.p)
        for name in ("contamination_mean", "contamination_variance", "separation"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and abs(float(value)) < _MAX_PARAMETER_MAGNITUDE):
                raise InputError(f"{format_option(name)} must be a finite number, got {value!r}.")
        if self.contamination_variance <= 0:
            raise InputError(
                f"{format_option('contamination_variance')} must be > 0, "
                f"got {self.contamination_variance!r}."
            )

    @property
    def group_size(self) -> int:
        return self.n_clean + self.n_contaminated

    @property
    def batch_size(self) -> int:
        return _limit_batch_size(_MAX_STACKED_ROWS // (2 * self.group_size), self.p)

    @property
    def classes(self) -> tuple[str, str]:
        return "group 1", "group 2"

    def draw_splits(self, split_count: int, train_share: float, rng: np.random.Generator) -> Splits:
        size = self.group_size
        X = rng.standard_normal((split_count, 2, size, self.p))
        X[:, :, self.n_clean :] *= self.contamination_variance**0.5
        X[:, :, self.n_clean :] += self.contamination_mean
        X[:, 1] += self.separation
        is_training = _draw_training_mask(2 * split_count, size, train_share, rng).ravel()
        is_own_case = np.repeat(np.eye(split_count, dtype=bool), 2 * size, axis=1)
        y = np.tile(np.repeat([0, 1], size), split_count)
        return Splits(
            X.reshape(-1, self.p), y, is_own_case & is_training, is_own_case & ~is_training
        )

    def compute_optimal_accuracy(self) -> float:
        """Return the accuracy of the best linear rule, a threshold on the sum of the variables."""
        proportions = np.array([self.n_clean, self.n_contaminated]) / self.group_size
        means = np.array([0.0, self.contamination_mean]) * self.p**0.5
        sds = np.array([1.0, self.contamination_variance**0.5])
        shift = self.separation * self.p**0.5

        def compute_cdf(thresholds: FloatArray) -> FloatArray:
            return ndtr((thresholds[:, None] - means) / sds) @ proportions

        grid = (means + np.linspace(-8, 8, 4001)[:, None] * sds).ravel()
        thresholds = np.concatenate([grid, grid + shift])
        return float(
            0.5 + np.abs(compute_cdf(thresholds) - compute_cdf(thresholds - shift)).max() / 2
        )


class RepeatedSplits:
    """Random splits of a dataset within each class. The cases of one subject stay together."""

    def __init__(self, dataset: Dataset) -> None:
        rows = _expand_frequency_weights(dataset)
        self.classes, self.X, self.y = dataset.classes, dataset.X[rows], dataset.y[rows]
        self.subjects = np.arange(len(self.y)) if dataset.groups is None else dataset.groups[rows]
        has_negative, has_positive = (np.bincount(self.subjects, self.y == k) > 0 for k in (0, 1))
        mixed = np.flatnonzero(has_negative & has_positive)
        negative = np.flatnonzero(has_negative & ~has_positive)
        positive = np.flatnonzero(has_positive & ~has_negative)
        self.strata = negative, positive, mixed
        for label, stratum in zip(self.classes, (negative, positive), strict=True):
            if max(len(stratum), len(mixed)) < 2:
                unit = "cases" if dataset.groups is None else "subjects"
                raise InputError(
                    f"The class {label!r} has too few {unit} to be split into a training and a "
                    "validation part."
                )

    @property
    def batch_size(self) -> int:
        return _limit_batch_size(_MAX_BATCH_CELLS // len(self.y), self.X.shape[1])

    def draw_splits(self, split_count: int, train_share: float, rng: np.random.Generator) -> Splits:
        subject_mask = np.zeros((split_count, self.subjects.max() + 1), dtype=bool)
        for stratum in self.strata:
            subject_mask[:, stratum] = _draw_training_mask(
                split_count, len(stratum), train_share, rng
            )
        is_training = subject_mask.take(self.subjects, axis=1)
        return Splits(self.X, self.y, is_training, ~is_training)


Source = ContaminatedNormal | RepeatedSplits


def _limit_batch_size(batch_size: int, column_count: int) -> int:
    """Some methods store a covariance matrix for each replication."""
    return max(1, min(batch_size, _MAX_BATCH_SIZE, _MAX_BATCH_CELLS // column_count**2))


def _draw_training_mask(
    split_count: int, unit_count: int, train_share: float, rng: np.random.Generator
) -> BoolArray:
    """Return `[split, unit]`, with at least one unit in each part if there are two."""
    training_count = max(1, min(unit_count - 1, round(train_share * unit_count)))
    return rng.permuted(np.tile(np.arange(unit_count) < training_count, (split_count, 1)), axis=1)


def _expand_frequency_weights(dataset: Dataset) -> IntArray | slice:
    """Return each case's row index: a row of weight 50 is split as 50 cases."""
    weights = dataset.sample_weight
    if weights is None:
        return slice(None)
    if (fractional := np.flatnonzero(weights % 1)).size:
        raise InputError(
            f"simulate splits individual cases, so {format_option('sample_weight')} must hold "
            f"integers; row {dataset.row_ids[fractional[0]]} has {weights[fractional[0]]:g}."
        )
    limits.check_table_size(int(weights.sum()), dataset.X.shape[1])
    return np.repeat(np.arange(len(weights)), weights.astype(np.int64))
