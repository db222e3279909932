"""Shinmura's resampling: copy the sample k times, shuffle within each class, split into k folds.

A replicate is a weight vector over the shared `X`. Replicate 0 is the sample and the others are
the folds.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.option_names import format_option

# NumPy's hypergeometric sampler draws from fewer than this many items.
_MAX_COPY_COUNT = 10**9


@dataclass(frozen=True)
class Replicates:
    """The sample and its folds.

    Attributes
    ----------
    weights : array of shape (fold_count + 1, row_count)
        Each row's weight in each replicate. Without sample weights, its count in one byte.
    oob_weights : array of shape (fold_count + 1, row_count)
        Each row's out-of-bag weight. Without sample weights, whether its count is zero.
    min_class_size : int
        The number of cases, or subjects, in the smallest class.
    """

    weights: np.ndarray
    oob_weights: np.ndarray
    min_class_size: int

    @property
    def fold_count(self) -> int:
        return len(self.weights) - 1


def has_fractional_weights(dataset: Dataset) -> bool:
    return dataset.sample_weight is not None and bool((dataset.sample_weight % 1).any())


def get_case_counts(dataset: Dataset) -> FloatArray:
    """Return the number of cases in each row: its integer weight, or else 1."""
    return np.sign(dataset.weights) if has_fractional_weights(dataset) else dataset.weights


def get_case_weights(dataset: Dataset) -> FloatArray:
    """Return the rows' weights. Fractional weights are not counts, so their mean is scaled to 1."""
    weights = dataset.weights
    return weights / weights.mean() if has_fractional_weights(dataset) else weights


def draw_replicates(dataset: Dataset, fold_count: int, seed: int) -> Replicates:
    """Draw folds in which each case occurs `fold_count` times in total.

    The sampling unit is the subject if there are groups, and otherwise the row, which represents
    as many cases as its integer weight. Units are stratified by the set of classes they contain.
    """
    if dataset.groups is None:
        unit_indices, unit_sizes = np.arange(dataset.row_count), get_case_counts(dataset)
    else:
        unit_indices, unit_sizes = dataset.groups, np.ones(dataset.groups.max() + 1)
    has_class = np.zeros((len(unit_sizes), len(dataset.classes)), dtype=bool)
    is_weighted = dataset.weights > 0
    has_class[unit_indices[is_weighted], dataset.y[is_weighted]] = True
    class_sizes = unit_sizes @ has_class
    _check_class_sizes(dataset, class_sizes, fold_count)

    strata = has_class @ 2 ** np.arange(len(dataset.classes))
    counts = _draw_counts(unit_sizes.astype(np.int64), strata, fold_count, seed)
    is_single = unit_sizes.max() == 1
    oob_counts = counts == 0 if is_single else _compute_oob_counts(counts, unit_sizes)
    if dataset.groups is not None:
        counts, oob_counts = (a.take(unit_indices, axis=1) for a in (counts, oob_counts))
    if dataset.sample_weight is not None and is_single:
        case_weights = get_case_weights(dataset)
        counts, oob_counts = counts * case_weights, oob_counts * case_weights
    return Replicates(counts, oob_counts, int(class_sizes.min()))


def _draw_counts(unit_sizes: IntArray, strata: IntArray, fold_count: int, seed: int) -> np.ndarray:
    """Return `[replicate, unit]`. Drawing from the remaining copies is equivalent to a shuffle."""
    rng = np.random.default_rng(seed)
    dtype = np.uint8 if unit_sizes.max() == 1 else np.uint32
    counts = np.tile(unit_sizes.astype(dtype), (fold_count + 1, 1))
    for stratum in np.unique(strata[strata > 0]):
        units = np.flatnonzero(strata == stratum)
        remaining_copies, draw_count = fold_count * unit_sizes[units], unit_sizes[units].sum()
        for fold_counts in counts[1:]:
            fold_counts[units] = drawn = rng.multivariate_hypergeometric(
                remaining_copies, draw_count
            )
            remaining_copies -= drawn
    return counts


def _compute_oob_counts(counts: np.ndarray, unit_sizes: FloatArray) -> FloatArray:
    """Return the expected number of each unit's cases that none of its `counts` draws selected."""
    oob_counts = unit_sizes * (1 - 1 / np.maximum(unit_sizes, 1)) ** counts
    oob_counts[0] = 0
    return oob_counts


def _check_class_sizes(dataset: Dataset, class_sizes: FloatArray, fold_count: int) -> None:
    unit = "case" if dataset.groups is None else "subject"
    advice = " Remove it or merge it with another class." if len(class_sizes) > 2 else ""
    for label, size in zip(dataset.classes, class_sizes, strict=True):
        if size < 2:
            raise InputError(
                f"The class {label!r} has {'only one' if size else 'no'} {unit}, so its error "
                f"cannot be estimated. A study needs at least two {unit}s in each class.{advice}"
            )
    if class_sizes.max() * fold_count >= _MAX_COPY_COUNT:
        raise InputError(
            f"{format_option('sample_weight')} counts {class_sizes.max():,.0f} cases in one class, "
            f"and the limit for {fold_count:,} folds is {(_MAX_COPY_COUNT - 1) // fold_count:,}. "
            "If the weights are not counts of cases, divide them by their mean."
        )
