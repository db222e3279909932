"""Which subsets of the variables separate the classes, and how many errors the others force."""

from functools import partial
from typing import Any

import pandas as pd

from separatrix import limits
from separatrix.dataset import Dataset, Subset
from separatrix.io.inputs import build_dataset
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.option_names import format_option
from separatrix.parallel.progress import ProgressCallback, ProgressTracker
from separatrix.preprocessing.subsets import (
    MAX_EXHAUSTIVE_VARIABLES,
    SubsetChoice,
    get_listed_labels,
    plan_subsets,
)
from separatrix.separation.pairs import analyze_pairs
from separatrix.separation.permutations import (
    PERMUTATION_COUNT,
    compute_shuffled_sizes,
    format_chance_note,
)
from separatrix.separation.result import Separability
from separatrix.separation.rules import build_rule_table
from separatrix.separation.smallest_set import search_smallest_set
from separatrix.separation.subset_search import (
    build_mnm_table,
    find_witness_rows,
    has_separating_parent,
    propagate_bounds,
    search_subsets,
)

# Up to this many variables there are few subsets, so each gets a multiple of the usual work limit.
_SMALL_VARIABLE_COUNT = 7
_SMALL_PROBLEM_WORK_FACTOR = 5


def separability(
    X: Any,
    y: Any,
    subsets: SubsetChoice | None = None,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    max_size: int | None = None,
    max_work: int | None = None,
    random_state: int = 0,
    n_jobs: int = -1,
) -> Separability:
    """Find each subset's minimum number of misclassifications, and the subsets that separate.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_cases, n_variables)
        The predictors.
    y : array-like of shape (n_cases,)
        The labels. Three or more classes are analyzed in pairs.
    subsets : {"all", "stepwise"}, int or list, optional
        The subsets to search; an int is the largest size. The default is all subsets of up to
        15 variables, and a forward stepwise path of more.
    positive : label, optional
        The class of interest. Among three or more, it is compared with the rest.
    sample_weight : array-like of shape (n_cases,), optional
        Frequency weights; errors are then sums of weights.
    groups : array-like of shape (n_cases,), optional
        Each case's subject. Permutations of the labels keep a subject's cases together.
    max_size : int, optional
        The most variables in a subset.
    max_work : int, optional
        The work limit of each subset's search, in units of about a nanosecond.
    random_state : int, default 0
        The seed of the label permutations that wide data is compared with.
    n_jobs : int, default -1
        The number of threads; -1 uses every core.

    Returns
    -------
    Separability

    Examples
    --------
    >>> from separatrix import load_dataset
    >>> separability(*load_dataset("banknote")).minimal
    [('Bottom', 'Diagonal')]
    """
    dataset = build_dataset(
        X,
        y,
        groups,
        positive=positive,
        sample_weight=sample_weight,
        subsets=get_listed_labels(subsets or "all"),
        allow_multiclass=True,
    )
    if subsets is None:
        subsets = "all" if 2 ** len(dataset.variables) - 1 <= limits.MAX_SUBSETS else "auto"
    return run_separability(
        dataset,
        subsets=subsets,
        max_size=max_size,
        max_work=max_work,
        random_state=random_state,
        n_jobs=n_jobs,
    )


def run_separability(
    dataset: Dataset,
    *,
    subsets: SubsetChoice = "auto",
    max_size: int | None = None,
    max_work: int | None = None,
    random_state: int = 0,
    n_jobs: int = -1,
    progress: ProgressCallback | None = None,
) -> Separability:
    """`progress` counts subsets and, on wide data, permutations and partitioned variables."""
    if len(dataset.classes) > 2:
        analyze_pair = partial(
            run_separability,
            subsets=subsets,
            max_size=max_size,
            max_work=max_work,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        return analyze_pairs(dataset, analyze_pair, progress)
    variable_count = len(dataset.variables)
    seed = limits.validate_integer("random_state", random_state, 0)
    max_work = _resolve_work_limit(max_work, variable_count)
    plan = plan_subsets(dataset, subsets, max_size)
    witness = find_witness_rows(dataset)
    is_complete = bool(witness) or len(plan.subsets) == 2**variable_count - 1
    is_wide = not is_complete and variable_count > MAX_EXHAUSTIVE_VARIABLES
    step_count = len(plan.subsets) + is_wide * (variable_count + PERMUTATION_COUNT)
    tracker = ProgressTracker(step_count, progress)

    bounds = search_subsets(dataset, plan.subsets, max_work, n_jobs, tracker)
    table = build_mnm_table(dataset, plan.subsets, propagate_bounds(bounds))
    minimal = [
        subset
        for subset in plan.subsets
        if bounds[subset].upper == 0 and not has_separating_parent(subset, bounds)
    ]
    notes = [*plan.notes, *_format_unproven_notes(table)]
    if variable_count > MAX_EXHAUSTIVE_VARIABLES:
        notes.append(_format_selection_note("stepwise" if witness else "separating"))

    disjoint: list[Subset] = []
    shuffled_sizes: tuple[int | None, ...] = ()
    min_size_bound = min(map(len, minimal), default=None)
    if not is_complete:
        finder = SeparatingSetFinder(dataset)
        if plan.strategy != "all":
            minimal = [finder.prune_subset(subset) for subset in minimal]
        if is_wide:
            shuffled_sizes = compute_shuffled_sizes(dataset, finder, seed, n_jobs, tracker)
            disjoint = _partition_variables(finder, tracker)
            notes.append(format_chance_note(dataset, len(disjoint[0]), shuffled_sizes))
        minimal, min_size_bound = _add_smallest_set(finder, minimal + disjoint, max_work, tracker)
    overlapping = sorted(set(range(variable_count)).difference(*disjoint)) if is_wide else []
    minimal.sort(key=len)

    def get_names(subset: Subset) -> tuple[str, ...]:
        return tuple(dataset.variables[index].name for index in subset)

    return Separability(
        dataset=dataset,
        strategy=plan.strategy,
        table=table,
        separable=not witness,
        witness=witness,
        minimal=list(map(get_names, minimal)),
        minimal_complete=is_complete,
        min_size_bound=min_size_bound,
        rules=build_rule_table(dataset, minimal),
        disjoint=tuple(map(get_names, disjoint)),
        overlapping=get_names(tuple(overlapping)),
        shuffled_sizes=shuffled_sizes,
        steps=plan.steps,
        notes=tuple(notes),
    )


def _resolve_work_limit(max_work: int | None, variable_count: int) -> int:
    if max_work is not None:
        return limits.validate_integer("max_work", max_work, 1)
    is_small = variable_count <= _SMALL_VARIABLE_COUNT
    return DEFAULT_REPLICATE_WORK * (_SMALL_PROBLEM_WORK_FACTOR if is_small else 1)


def _partition_variables(finder: SeparatingSetFinder, tracker: ProgressTracker) -> list[Subset]:
    subsets = []
    for subset in finder.find_disjoint_sets():
        subsets.append(subset)
        tracker.advance(len(subset))
    tracker.advance(tracker.total - tracker.done)
    return subsets


def _add_smallest_set(
    finder: SeparatingSetFinder, subsets: list[Subset], max_work: int, tracker: ProgressTracker
) -> tuple[list[Subset], int | None]:
    """Return the distinct `subsets` with any smaller separating set, and `min_size_bound`."""
    if not subsets:
        return [], None
    smaller, bound = search_smallest_set(finder, min(map(len, subsets)), max_work, tracker.report)
    return list(dict.fromkeys([smaller, *subsets] if smaller else subsets)), bound


def _format_unproven_notes(table: pd.DataFrame) -> list[str]:
    unproven_count = int((~table["proven"]).sum())
    note = (
        f"The search reached its work limit on {unproven_count:,} of the subsets. There mnm is the "
        "best count found, and the true minimum is at least lower_bound. Raise "
        f"{format_option('max_work')} to search longer."
    )
    return [note] if unproven_count else []


def _format_selection_note(strategy: str) -> str:
    return (
        "These subsets were selected on all the cases, so a study of their variables alone would "
        "underestimate the error on new cases. Run compare on all the variables with "
        f"{format_option('subsets', strategy)}, which repeats the selection in each fold."
    )
