"""Which subsets of the variables to study: all, all up to a size, a list, or a stepwise path."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb
from numbers import Integral
from typing import TypeGuard

import pandas as pd

from separatrix import limits
from separatrix.dataset import Dataset, Subset
from separatrix.exceptions import InputError
from separatrix.messages import quote_value, suggest_choice
from separatrix.option_names import format_option
from separatrix.preprocessing.stepwise import StepwiseSelector, build_step_table, get_path_subsets

# "auto" means all subsets of up to this many variables; it is also a path's default length.
MAX_EXHAUSTIVE_VARIABLES = 10
_KEYWORDS = ("auto", "all", "stepwise", "forward", "separating")
# Larger sizes are not counted: the count is then far past any limit, and summing it is slow.
_MAX_COUNTED_SIZE = 50

SubsetChoice = str | int | Iterable[str | Iterable[str | int]]


@dataclass(frozen=True)
class SubsetPlan:
    """`strategy` is "all", "list", "separating" or "stepwise"; only the last has `steps`."""

    strategy: str
    subsets: tuple[Subset, ...]
    steps: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()


def plan_subsets(
    dataset: Dataset, choice: SubsetChoice, max_size: int | None = None, force_in: Subset = ()
) -> SubsetPlan:
    """Resolve `choice`: "all", "stepwise", "auto", a maximum size, or subsets such as "a+b,c".

    Every subset contains the variables `force_in`, which count toward `max_size`.
    """
    max_size = validate_max_size(max_size, force_in)
    variable_count, keyword = len(dataset.variables), get_keyword(choice)
    if keyword == "auto" and _needs_stepwise(variable_count, max_size, force_in):
        note = (
            f"The {variable_count:,} variables have too many subsets to try them all, so forward "
            "stepwise chooses among them."
        )
        return _plan_stepwise(dataset, max_size, force_in, (note,))
    if keyword in ("all", "auto"):
        return _plan_all(variable_count, max_size, force_in)
    if keyword == "separating":
        raise InputError(
            f"{format_option('subsets', keyword)} applies to compare only. On wide data, "
            "separability finds the separating sets without it."
        )
    if keyword:
        return _plan_stepwise(dataset, max_size, force_in, ())
    if _is_size(choice) and choice not in _get_variable_indices(dataset):
        size = limits.validate_integer("subsets", int(choice), 1)  # type: ignore[arg-type]
        size = validate_max_size(min(size, max_size or size), force_in)  # type: ignore[assignment]
        return _plan_all(variable_count, size, force_in)
    if not isinstance(choice, Iterable):
        raise InputError(
            f'{format_option("subsets")} must be "all", "stepwise", a size or a list, '
            f"got {choice!r}."
        )
    return _plan_listed(dataset, choice, max_size or variable_count, force_in)


def get_keyword(choice: SubsetChoice) -> str:
    """Return the strategy that `choice` names, or "" if it is a size or a list."""
    keyword = choice.strip().lower() if isinstance(choice, str) else ""
    return keyword if keyword in _KEYWORDS else ""


def is_subset_list(choice: SubsetChoice) -> TypeGuard[Iterable]:
    return isinstance(choice, Iterable) and not get_keyword(choice) and not _is_size(choice)


def get_listed_labels(
    choice: SubsetChoice, force_in: str | Iterable[str] | None = None
) -> list[str] | None:
    """Return the labels and names that `choice` lists, or None if it needs every column."""
    if not is_subset_list(choice):
        return None
    labels: list = []
    for entries in (choice, force_in or ()):
        for entry in [entries] if isinstance(entries, str) else entries:
            is_group = isinstance(entry, Iterable) and not isinstance(entry, str)
            labels += entry if is_group else [entry]
    # Indices refer to the whole table, so it must keep all its columns.
    return labels if labels and all(isinstance(label, str) for label in labels) else None


def parse_variables(dataset: Dataset, names: str | Iterable[str] | None) -> Subset:
    """Return the indices of the variables in `names`, a list or comma-separated text."""
    indices = _get_variable_indices(dataset)
    entries = _split_entries(names, indices) if names is not None else ()
    return tuple(sorted({_find_variable(name, indices) for name in entries}))


def validate_max_size(max_size: int | None, force_in: Subset) -> int | None:
    if max_size is None:
        return None
    max_size = limits.validate_integer("max_size", max_size, 1)
    if max_size < len(force_in):
        raise InputError(
            f"{format_option('force_in')} names {len(force_in)} variables, but the maximum subset "
            f"size is {max_size}."
        )
    return max_size


def count_subsets(variable_count: int, max_size: int | None, force_in: Subset = ()) -> int:
    """Return the number of subsets that "all" gives, or a lower bound if that is astronomical."""
    sizes = _get_added_sizes(variable_count, max_size, force_in)[:_MAX_COUNTED_SIZE]
    return sum(comb(variable_count - len(force_in), size) for size in sizes)


def _get_added_sizes(variable_count: int, max_size: int | None, force_in: Subset) -> range:
    """Return the numbers of variables that a subset may have beside `force_in`."""
    max_size = min(variable_count, max_size or variable_count)
    return range(0 if force_in else 1, max_size - len(force_in) + 1)


def _is_size(choice: SubsetChoice) -> bool:
    return isinstance(choice, Integral) or (isinstance(choice, str) and choice.strip().isdecimal())


def _needs_stepwise(variable_count: int, max_size: int | None, force_in: Subset) -> bool:
    if max_size is None:
        return variable_count - len(force_in) > MAX_EXHAUSTIVE_VARIABLES
    return count_subsets(variable_count, max_size, force_in) > limits.MAX_SUBSETS


def _plan_all(variable_count: int, max_size: int | None, force_in: Subset) -> SubsetPlan:
    limits.check_subset_count(count_subsets(variable_count, max_size, force_in), variable_count)
    optional = [variable for variable in range(variable_count) if variable not in force_in]
    sizes = _get_added_sizes(variable_count, max_size, force_in)
    added_subsets = (subset for size in sizes for subset in combinations(optional, size))
    return SubsetPlan("all", tuple(tuple(sorted(force_in + added)) for added in added_subsets))


def _plan_stepwise(
    dataset: Dataset, max_size: int | None, force_in: Subset, notes: tuple[str, ...]
) -> SubsetPlan:
    max_length = MAX_EXHAUSTIVE_VARIABLES if max_size is None else max_size - len(force_in)
    path = StepwiseSelector(dataset, force_in).find_path(dataset.weights, max_length)
    subsets = get_path_subsets(path, force_in)
    if not subsets:
        raise InputError(
            "No variable can enter a stepwise path: each is constant or has too many categories."
        )
    if max_size is None and len(path) == max_length < len(dataset.variables) - len(force_in):
        notes += (
            f"The stepwise path stops after {max_length} steps; "
            f"{format_option('max_size')} sets its length.",
        )
    return SubsetPlan("stepwise", subsets, build_step_table(dataset, path, force_in), notes)


def _plan_listed(
    dataset: Dataset, entries: Iterable, max_size: int, force_in: Subset
) -> SubsetPlan:
    label_indices = {name: index for index, name in enumerate(dataset.label_names)}
    indices = label_indices | _get_variable_indices(dataset)

    def parse_subset(entry: object) -> Subset:
        if isinstance(entry, str):
            # A label as the tables print it takes precedence over a variable named like it.
            names = _split_label(entry, label_indices)
            entry = names if label_indices.keys() >= set(names) else _split_label(entry, indices)
        names_or_indices = entry if isinstance(entry, Iterable) else [entry]
        subset = {_find_variable(name, indices) for name in names_or_indices}
        if not subset:
            raise InputError("A subset needs at least one variable.")
        return tuple(sorted(subset.union(force_in)))

    listed = dict.fromkeys(map(parse_subset, _split_entries(entries, indices)))
    subsets = tuple(subset for subset in listed if len(subset) <= max_size)
    if not subsets:
        raise InputError(f"The list has no subset of at most {max_size} variables.")
    limits.check_subset_count(len(subsets), len(dataset.variables))
    return SubsetPlan("list", subsets)


def _get_variable_indices(dataset: Dataset) -> dict[str, int]:
    return {variable.name: index for index, variable in enumerate(dataset.variables)}


def _split_entries(entries: Iterable, indices: Mapping[str, int]) -> Iterable:
    """Split text at commas, unless it is the name of a variable."""
    if not isinstance(entries, str):
        return entries
    return [entries] if entries in indices else [entry.strip() for entry in entries.split(",")]


def _split_label(label: str, indices: Mapping[str, int]) -> list[str]:
    """Split at each "+" that is not part of a variable's name, such as "CD4+"."""
    parts, names = label.split("+"), []
    while parts:
        part_counts = range(len(parts), 0, -1)
        part_count = next((n for n in part_counts if "+".join(parts[:n]).strip() in indices), 1)
        names.append("+".join(parts[:part_count]).strip())
        parts = parts[part_count:]
    return names


def _find_variable(name_or_index: object, indices: Mapping[str, int]) -> int:
    name = str(name_or_index)
    if name in indices:
        return indices[name]
    if isinstance(name_or_index, Integral) and int(name_or_index) in indices.values():
        return int(name_or_index)
    matches = [index for known, index in indices.items() if known.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    hint = suggest_choice(name, [*indices, "all", "stepwise"])
    hint = hint or ' Subsets are "all", "stepwise", a size, or names as in "a+b,c".'
    raise InputError(f"There is no variable {quote_value(name)} to put in a subset.{hint}")
