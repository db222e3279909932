"""The size limits. Each error message names an option that brings the job within its limit."""

from math import comb
from numbers import Integral

from separatrix.exceptions import InputError
from separatrix.option_names import format_option

MAX_ROWS = 10_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_SUBSETS = 32_767
MAX_FOLDS = 10_000
# 50 classes have 1,225 pairs, and a voting method fits each.
MAX_CLASS_COUNT = 50
# A multinomial Newton step solves a dense system of this size at most.
MAX_MULTINOMIAL_PARAMETERS = 3_000
# A study stores one byte per case and fold, and one per case and candidate.
MAX_ROWS_BY_FOLDS = 200_000_000
MAX_ROWS_BY_CANDIDATES = 500_000_000


def validate_integer(name: str, value: object, minimum: int) -> int:
    """Return `value` as an int, or raise an error that names the parameter `name`."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{format_option(name)} must be an integer >= {minimum}, got {value!r}.")
    return int(value)


def check_table_size(row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS:
        raise InputError(
            f"The data has {row_count:,} rows and the limit is {MAX_ROWS:,}. Use a random sample."
        )
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"The data has {column_count:,} columns and the limit is {MAX_COLUMNS:,}. "
            "Save a copy with fewer columns."
        )
    if row_count * column_count > MAX_CELLS:
        raise InputError(
            f"The data has {row_count:,} rows of {column_count:,} columns and the limit is "
            f"{MAX_CELLS:,} cells. Save a copy with fewer columns or a random sample of the rows."
        )


def check_subset_count(subset_count: int, variable_count: int) -> None:
    if subset_count <= MAX_SUBSETS:
        return
    count_text = f"{subset_count:,}" if subset_count < 10**15 else "too many"
    alternatives = f"forward stepwise ({format_option('subsets', 'stepwise')})"
    if max_size := _find_max_subset_size(variable_count):
        alternatives += f", only small subsets ({format_option('max_size', max_size)})"
    raise InputError(
        f"{variable_count:,} variables give {count_text} subsets and the limit is "
        f"{MAX_SUBSETS:,}. Use {alternatives} or fewer variables."
    )


def _find_max_subset_size(variable_count: int) -> int:
    """Return the largest size up to which all subsets are within the limit, or 0."""
    subset_count = 0
    for size in range(1, variable_count + 1):
        subset_count += comb(variable_count, size)
        if subset_count > MAX_SUBSETS:
            return size - 1
    return variable_count


def check_study_size(row_count: int, fold_count: int, candidate_count: int) -> None:
    """`candidate_count` is the number of pairs of a method and a subset."""
    max_folds = min(MAX_FOLDS, MAX_ROWS_BY_FOLDS // row_count)
    if fold_count > max_folds:
        raise InputError(
            f"The limit for {row_count:,} rows is {max_folds:,} folds, not {fold_count:,}. "
            f"Use fewer, such as {format_option('folds', min(100, max_folds))}."
        )
    if row_count * candidate_count > MAX_ROWS_BY_CANDIDATES:
        raise InputError(
            f"The limit for {row_count:,} rows is {MAX_ROWS_BY_CANDIDATES // row_count:,} pairs of "
            f"a method and a subset, not {candidate_count:,}. Use fewer methods, or "
            f"{format_option('subsets', 'stepwise')}."
        )
