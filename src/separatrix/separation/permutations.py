"""How many variables it takes to separate permuted labels, as a baseline for wide data."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from separatrix.arrays import IntArray
from separatrix.dataset import Dataset
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.parallel.executor import map_parallel
from separatrix.parallel.progress import ProgressTracker

PERMUTATION_COUNT = 20


def compute_shuffled_sizes(
    dataset: Dataset, finder: SeparatingSetFinder, seed: int, n_jobs: int, tracker: ProgressTracker
) -> tuple[int | None, ...]:
    """Return the size of each permutation's first separating set, or None if it has none."""
    rngs = (np.random.default_rng([seed, index]) for index in range(PERMUTATION_COUNT))
    labels = [permute_labels(dataset, rng) for rng in rngs]
    sizes = {}
    for index, size in map_parallel(
        partial(_find_first_size, finder), labels, n_jobs, tracker.report
    ):
        sizes[index] = size
        tracker.advance()
    return tuple(sizes[index] for index in range(PERMUTATION_COUNT))


def permute_labels(dataset: Dataset, rng: np.random.Generator) -> IntArray:
    """Permute labels between subjects of one class, and within subjects of both classes.

    Splitting a subject's label would make the permuted labels harder to separate than real ones.
    Rows of zero weight keep their labels.
    """
    is_present, permuted = dataset.weights > 0, dataset.y.copy()
    y = dataset.y[is_present]
    if dataset.groups is None:
        permuted[is_present] = rng.permutation(y)
        return permuted
    groups = dataset.groups[is_present]
    positive_counts, case_counts = np.bincount(groups, y), np.bincount(groups)
    is_mixed = (positive_counts > 0) & (positive_counts < case_counts)
    is_pure = ~is_mixed & (case_counts > 0)
    subject_labels = (positive_counts > 0).astype(np.int64)
    subject_labels[is_pure] = rng.permutation(subject_labels[is_pure])
    within_subject = np.empty_like(y)
    within_subject[np.argsort(groups)] = y[np.lexsort((rng.random(len(y)), groups))]
    permuted[is_present] = np.where(is_mixed[groups], within_subject, subject_labels[groups])
    return permuted


def format_chance_note(
    dataset: Dataset, first_size: int, shuffled_sizes: Sequence[int | None]
) -> str:
    """Compare the first separating set's size with the sizes under permuted labels."""
    sizes = [size for size in shuffled_sizes if size is not None]
    shuffle_count = len(shuffled_sizes)
    if not sizes:
        return (
            f"None of {shuffle_count} shuffles of the labels can be separated, unlike the real "
            "labels."
        )
    as_small_count = sum(size <= first_size for size in sizes)
    return (
        f"With {len(dataset.variables):,} variables for {dataset.row_count:,} cases, even random "
        f"labels separate: {len(sizes)} of {shuffle_count} shuffles did, typically with "
        f"{np.median(sizes):g} variables ({min(sizes)} to {max(sizes)}). The first set for the "
        f"real labels has {first_size}, and {as_small_count or 'none'} of the shuffles needed as "
        "few."
    )


def _find_first_size(finder: SeparatingSetFinder, y: IntArray) -> int | None:
    first_set = next(finder.replace_labels(y).find_disjoint_sets(), None)
    return None if first_set is None else len(first_set)
