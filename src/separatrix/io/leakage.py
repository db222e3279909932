"""Detection of predictors that reveal the class: copies of it, its consequences, row numbers."""

from collections.abc import Iterator

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.io.notes import ShareableNote
from separatrix.messages import format_list, quote_value

_MAX_CHANCE_PROBABILITY = 1e-3
# This many rows rule out nearly all columns before whole columns are read.
_SCREENING_ROW_COUNT = 20
_MIN_COUNTER_ROW_COUNT = 10


def is_class_copy(codes: IntArray, class_codes: IntArray) -> bool:
    """Return whether two encodings agree up to renaming, beyond chance. -1 is missing."""
    is_known = (codes >= 0) & (class_codes >= 0)
    codes, class_codes = codes[is_known], class_codes[is_known]
    if len(codes) == 0:
        return False
    pair_count = np.count_nonzero(np.bincount(codes * (class_codes.max() + 1) + class_codes))
    class_counts = np.bincount(class_codes)
    class_counts = class_counts[class_counts > 0]
    if not 1 < pair_count == len(class_counts) == np.count_nonzero(np.bincount(codes)):
        return False
    log_probability = np.sum(class_counts * np.log(class_counts / len(codes)))
    return bool(log_probability < np.log(_MAX_CHANCE_PROBABILITY))


def describe_class_leaks(dataset: Dataset) -> Iterator[str]:
    """Yield notes on the columns that are constant in both classes, or in one."""
    X = dataset.X
    class_masks = [dataset.y == index for index in range(len(dataset.classes))]
    if not all(mask.any() for mask in class_masks):
        return
    constant_columns = [_find_constant_columns(X, np.flatnonzero(mask)) for mask in class_masks]
    if not any(constant_columns):
        return
    terms = dataset.terms
    first_rows = X[[np.argmax(mask) for mask in class_masks]]
    always_constant = set.intersection(*constant_columns)
    if copies := sorted(c for c in always_constant if np.ptp(first_rows[:, c]) > 0):
        names = format_list(quote_value(terms[column]) for column in copies)
        yield ShareableNote(
            f"The class can be read directly from {names}. "
            "If that is the class in another form, leave it out."
        )
    # Among many classes, a value that one class never has is common and no sign of a leak.
    for index, mask in enumerate(class_masks if len(class_masks) == 2 else ()):
        columns = np.array(sorted(constant_columns[index] - always_constant), dtype=np.int64)
        differing_counts = np.count_nonzero(X[:, columns] != first_rows[index, columns], axis=0)
        # The chance that all differing rows fall outside this class, for any of the columns.
        probabilities = X.shape[1] * (1 - mask.mean()) ** differing_counts
        if leaks := columns[probabilities < _MAX_CHANCE_PROBABILITY].tolist():
            values = (f"{quote_value(terms[c])} is {first_rows[index, c]:g}" for c in leaks)
            yield ShareableNote(
                f"In every case of class {quote_value(dataset.classes[index])}, "
                f"{format_list(values, len(leaks))}. If a column is recorded only after the class "
                "is known, leave it out, or the error for new cases will be underestimated."
            )


def describe_row_counters(dataset: Dataset) -> Iterator[str]:
    """Yield a note on the columns that only count the rows."""
    X, last = dataset.X, _MIN_COUNTER_ROW_COUNT - 1
    if len(X) <= last:
        return
    candidates = np.flatnonzero(X[last] - X[0] == last).tolist()
    if counters := [column for column in candidates if (np.diff(X[:, column]) == 1).all()]:
        terms = dataset.terms
        yield ShareableNote(
            f"X has row numbers in {format_list(quote_value(terms[c]) for c in counters)}. Drop "
            "them, or rows that are sorted by class will seem to be predicted perfectly."
        )


def _find_constant_columns(X: FloatArray, rows: IntArray) -> set[int]:
    first_row = X[rows[0]]
    columns = np.flatnonzero((X[rows[:_SCREENING_ROW_COUNT]] == first_row).all(axis=0))
    if len(columns):
        columns = columns[(X[np.ix_(rows, columns)] == first_row[columns]).all(axis=0)]
    return set(columns.tolist())
