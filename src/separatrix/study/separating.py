"""`subsets="separating"`: the search for separating sets, on the sample and again in each fold.

Wide data separates under almost any labels, so sets found on all the cases would look perfect on
the cases that a fold leaves out.
"""

from itertools import islice

import numpy as np

from separatrix.dataset import Dataset, Subset
from separatrix.exceptions import InputError
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.option_names import format_option
from separatrix.preprocessing.subsets import SubsetPlan

# The number of disjoint sets that a study tries at `effort=1`.
_BASE_SET_COUNT = 3


def plan_separating_sets(
    dataset: Dataset, max_size: int | None, force_in: Subset, effort: float
) -> SubsetPlan:
    """Return the first disjoint minimal separating sets of the sample, each with `force_in`."""
    option = format_option("subsets", "separating")
    if dataset.positive_index is None:
        raise InputError(
            f"{option} needs two classes, got {len(dataset.classes)}. Compare one class with the "
            f"rest by {format_option('positive')}, or use {format_option('subsets', 'stepwise')}."
        )
    if max_size is not None:
        raise InputError(
            f"{option} takes no {format_option('max_size')}, because each set has as many "
            "variables as it needs to separate the classes."
        )
    set_count = max(1, round(_BASE_SET_COUNT * effort))
    subsets = _find_sets(SeparatingSetFinder(dataset), force_in, set_count)
    if not subsets:
        raise InputError(
            f"{option} found no set: the classes overlap even on all {len(dataset.variables):,} "
            f"variables. Use {format_option('subsets', 'stepwise')}."
        )
    return SubsetPlan("separating", subsets)


def find_fold_sets(
    finder: SeparatingSetFinder, force_in: Subset, set_count: int, fold_weights: np.ndarray
) -> list[tuple[Subset, ...]]:
    """Return up to `set_count` sets for each fold, found on that fold's cases alone.

    A fold's cases are among the sample's, so it has at least one set.
    """
    return [
        _find_sets(finder.select_cases(weights > 0), force_in, set_count)
        for weights in fold_weights
    ]


def _find_sets(finder: SeparatingSetFinder, force_in: Subset, set_count: int) -> tuple[Subset, ...]:
    sets = islice(finder.find_disjoint_sets(), set_count)
    return tuple(dict.fromkeys(tuple(sorted({*force_in, *subset})) for subset in sets))
