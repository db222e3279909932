"""Detection of duplicate rows that are copies of one case, rather than chance agreements."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.io.notes import ShareableNote
from separatrix.messages import format_count, format_rows

# Duplicates are copies if their count is this many times the expected one and this improbable.
_MIN_EXCESS_RATIO = 5
_MAX_CHANCE_PROBABILITY = 1e-4
_MAX_OMITTED_COLUMN_COUNT = 8
_MAX_SAMPLE_SIZE = 2000


def group_duplicate_rows(dataset: Dataset, opt_out: str) -> Dataset:
    """Return the dataset with the copies of a row in one group, so that no fold separates them.

    `opt_out` is the option that disables this, for the note.
    """
    X = dataset.X
    if not _may_have_copies(X):
        return dataset
    hashes = _hash_rows(X)
    _, first_rows, patterns = np.unique(hashes, return_index=True, return_inverse=True)
    groups = np.arange(len(X)) if dataset.groups is None else dataset.groups
    originals = first_rows[patterns]
    copies = np.flatnonzero(groups != groups[originals])
    if dataset.sample_weight is not None:
        # A frequency table lists each pattern once per class.
        copies = copies[dataset.y[copies] == dataset.y[originals[copies]]]
    # Rows at every column's minimum, such as all zeros, agree because nothing was observed.
    copies = copies[(X[copies] != np.fmin.reduce(X, axis=0)).any(axis=1)]
    if not _exceeds_chance(len(np.unique(patterns[copies])), X[first_rows]):
        return dataset
    note = ShareableNote(
        f"Found {format_count(len(copies), 'row')} equal to an earlier row, which cannot be chance "
        f"({format_rows(dataset.row_ids[copies].tolist())}). Equal rows are resampled together; "
        f"{opt_out} treats them as independent."
    )
    merged_groups = _merge_groups(groups, copies, originals[copies])
    return replace(dataset, groups=merged_groups, notes=(*dataset.notes, note))


def _may_have_copies(X: FloatArray) -> bool:
    """Return False, cheaply, if no rows are equal or if chance alone explains many equal rows."""
    # Unlike a BLAS product, einsum rounds every row alike.
    with np.errstate(over="ignore", invalid="ignore"):
        projections = np.einsum("ij,j->i", X, np.sin(np.arange(1, X.shape[1] + 1) ** 2))
    if np.isfinite(projections).all() and _count_equal_pairs(projections) == 0:
        return False
    if len(X) <= _MAX_SAMPLE_SIZE:
        return True
    # If chance alone gives a pair per row, no count of duplicates can exceed it enough.
    tie_probabilities = np.sort(_estimate_tie_probabilities(X))
    return bool(math.comb(len(X), 2) * np.prod(tie_probabilities[1:]) < len(X))


def _hash_cells(X: FloatArray, first_column: int = 0) -> NDArray[np.uint64]:
    """Return 64-bit hashes that differ between columns, so that a row's hash is their sum."""
    bits = (X + 0.0).view(np.uint64)  # The addition turns -0.0 into 0.0.
    odd_numbers = 2 * np.arange(first_column, first_column + X.shape[1], dtype=np.uint64) + 1
    for multiplier in (odd_numbers * np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)):
        bits ^= bits >> np.uint64(32)
        bits *= multiplier
    return bits ^ (bits >> np.uint64(32))


def _hash_rows(X: FloatArray) -> NDArray[np.uint64]:
    """Return each row's hash, computed in blocks that fit the cache."""
    block_size = max(1, (1 << 15) // X.shape[1])
    starts = range(0, len(X), block_size)
    return np.concatenate([_hash_cells(X[i : i + block_size]).sum(axis=1) for i in starts])


def _count_equal_pairs(values: NDArray) -> int:
    values = np.sort(values)
    is_new = values[1:] != values[:-1]
    if is_new.all():
        return 0
    run_lengths = np.diff(np.flatnonzero(np.r_[True, is_new, True]))
    return int((run_lengths * (run_lengths - 1) // 2).sum())


def _exceeds_chance(duplicate_count: int, distinct_rows: FloatArray) -> bool:
    if duplicate_count == 0:
        return False
    expected_count = max(_estimate_chance_pairs(distinct_rows), 1e-300)
    if duplicate_count < _MIN_EXCESS_RATIO * expected_count:
        return False
    # This far into the Poisson tail, its first term is at least 80 % of it.
    log_probability = (
        duplicate_count * math.log(expected_count)
        - expected_count
        - math.lgamma(duplicate_count + 1)
    )
    return log_probability < math.log(_MAX_CHANCE_PROBABILITY)


def _estimate_chance_pairs(X: FloatArray) -> float:
    """Return the expected number of equal pairs in a sample like these distinct rows.

    It is the largest of two kinds of estimate. One treats the columns as independent, but omits
    the one with the fewest ties, which may be derived from others. The other allows for
    dependence: it counts the pairs that differ in one column only, and multiplies by that column's
    odds of a tie.
    """
    tie_probabilities = _estimate_tie_probabilities(X)
    column_order = np.argsort(tie_probabilities)
    estimates = [math.comb(len(X), 2) * float(np.prod(tie_probabilities[column_order[1:]]))]
    row_hashes = _hash_rows(X)
    for column in column_order[:_MAX_OMITTED_COLUMN_COUNT].tolist():
        partial_hashes = row_hashes - _hash_cells(X[:, [column]], column)[:, 0]
        odds = tie_probabilities[column] / (1 - tie_probabilities[column])
        estimates.append(_count_equal_pairs(partial_hashes) * odds)
    return max(estimates)


def _estimate_tie_probabilities(X: FloatArray) -> FloatArray:
    if len(X) > _MAX_SAMPLE_SIZE:
        X = X[np.random.default_rng(0).choice(len(X), _MAX_SAMPLE_SIZE, replace=False)]
    return np.array([_estimate_tie_probability(column) for column in X.T])


def _estimate_tie_probability(values: FloatArray) -> float:
    """Deduplication removes ties, so pairs of adjacent rounded values serve as a lower bound."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    neighbor_count = np.count_nonzero(steps < 1.5 * steps.min(initial=np.inf))
    return max(_count_equal_pairs(values), int(neighbor_count), 1) / (math.comb(len(values), 2) + 2)


def _merge_groups(groups: IntArray, copies: IntArray, originals: IntArray) -> IntArray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group_count = groups.max() + 1
    edges = np.ones(len(copies)), (groups[copies], groups[originals])
    _, components = connected_components(coo_array(edges, (group_count,) * 2), directed=False)
    return components.astype(np.int64)[groups]
