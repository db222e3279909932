"""The minimum number of misclassifications (MNM) of many subsets of the variables.

Adding a variable never raises the MNM, so no superset of a separating subset needs a search.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, groupby

import numpy as np
import pandas as pd

from separatrix.dataset import Dataset, Subset
from separatrix.methods.exact import fit_rip
from separatrix.methods.hard_margin import find_overlap_witness
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.parallel.executor import map_parallel
from separatrix.parallel.progress import ProgressTracker


@dataclass(frozen=True)
class MnmBounds:
    """A rule with `upper` errors is known, and none has fewer than `lower`. Both are weighted."""

    upper: float
    lower: float
    witness: tuple[int, ...] = ()


def search_subsets(
    dataset: Dataset,
    subsets: Sequence[Subset],
    max_work: int,
    n_jobs: int,
    tracker: ProgressTracker,
) -> dict[Subset, MnmBounds]:
    """Search in order of size, and skip the supersets of subsets that separate."""
    bounds: dict[Subset, MnmBounds] = {}
    with CancellationToken() as cancellation:
        context = ExecutionContext(cancellation=cancellation)
        search = partial(search_subset, dataset, max_work, context)
        for _, group in groupby(sorted(subsets, key=len), key=len):
            same_size = list(group)
            pending = [subset for subset in same_size if not has_separating_parent(subset, bounds)]
            bounds |= dict.fromkeys(same_size, MnmBounds(0, 0))
            tracker.advance(len(same_size) - len(pending))
            for index, result in map_parallel(search, pending, n_jobs, tracker.report):
                bounds[pending[index]] = result
                tracker.advance()
    return bounds


def search_subset(
    dataset: Dataset, max_work: int, context: ExecutionContext, subset: Subset
) -> MnmBounds:
    dataset = dataset.select_variables(subset)
    witness = find_witness_rows(dataset)
    if not witness:
        return MnmBounds(0, 0)
    weights = dataset.weights
    batch = fit_rip(
        dataset.X,
        dataset.signs,
        weights[None],
        max_work=max_work,
        context=context,
        break_ties=False,
    )
    upper = float(batch.objective[0])
    # The witness proves that at least one case is misclassified.
    lower = max(float(batch.lower_bound[0]), float(weights[weights > 0].min()))
    return MnmBounds(upper, upper if batch.proven[0] else lower, witness)


def find_witness_rows(dataset: Dataset) -> tuple[int, ...]:
    """Return the rows of cases that no linear rule classifies correctly; empty if separable."""
    cases = find_overlap_witness(dataset.X, dataset.signs, dataset.weights)
    return () if cases is None else tuple(sorted(dataset.row_ids[cases].tolist()))


def has_separating_parent(subset: Subset, bounds: Mapping[Subset, MnmBounds]) -> bool:
    return any(bounds[parent].upper == 0 for parent in _iter_parents(subset, bounds))


def _iter_parents(subset: Subset, bounds: Mapping[Subset, MnmBounds]) -> Iterator[Subset]:
    """Yield the subsets in `bounds` that lack exactly one variable of `subset`."""
    return (parent for parent in combinations(subset, len(subset) - 1) if parent in bounds)


def propagate_bounds(bounds: Mapping[Subset, MnmBounds]) -> dict[Subset, MnmBounds]:
    """Pass upper bounds to supersets and lower bounds to subsets, for searches that stopped."""
    tightened = dict(bounds)
    by_size = sorted(bounds, key=len)
    edges = [(parent, child) for child in by_size for parent in _iter_parents(child, bounds)]
    for parent, child in edges:
        if tightened[parent].upper < tightened[child].upper:
            tightened[child] = replace(tightened[child], upper=tightened[parent].upper)
    for parent, child in reversed(edges):
        if tightened[child].lower > tightened[parent].lower:
            tightened[parent] = replace(tightened[parent], lower=tightened[child].lower)
    return tightened


def build_mnm_table(
    dataset: Dataset, subsets: Sequence[Subset], bounds: Mapping[Subset, MnmBounds]
) -> pd.DataFrame:
    upper, lower = np.array([(bounds[subset].upper, bounds[subset].lower) for subset in subsets]).T
    if not (dataset.weights % 1).any():
        upper, lower = np.rint([upper, lower]).astype(np.int64)
    return pd.DataFrame(
        {
            "features": [dataset.format_subset(subset) for subset in subsets],
            "size": [len(subset) for subset in subsets],
            "mnm": upper,
            "lower_bound": np.minimum(lower, upper),
            "proven": lower >= upper,
            "witness": [bounds[subset].witness for subset in subsets],
        }
    )
