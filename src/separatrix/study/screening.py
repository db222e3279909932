"""Selecting subsets within each fold, so that the estimates allow for the screening."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset, Subset
from separatrix.methods.separating_sets import SeparatingSetFinder
from separatrix.parallel.executor import map_parallel
from separatrix.preprocessing.stepwise import StepwiseSelector, get_path_subsets
from separatrix.study.planning import StudyPlan
from separatrix.study.resampling import Replicates
from separatrix.study.separating import find_fold_sets

# The folds are screened in this many tasks, since a process backend sends the data with each.
_TASK_COUNT = 8


@dataclass(frozen=True)
class Screening:
    """For each screened subset's index, the subset that each replicate chose in as many steps."""

    replicate_subsets: dict[int, list[Subset]]
    variable_count: int

    def compute_frequencies(self, subset_index: int) -> FloatArray:
        """Return `[variable]`: the fraction of the folds whose subset contains the variable."""
        fold_subsets = self.replicate_subsets[subset_index][1:]
        counts = np.bincount(np.concatenate(fold_subsets), minlength=self.variable_count)
        return counts / len(fold_subsets)


def screen_replicates(
    dataset: Dataset, plan: StudyPlan, replicates: Replicates, n_jobs: int
) -> Screening:
    """Find each fold's stepwise path, or its separating sets, for the screened candidates."""
    config = plan.config
    screened = [c for c in plan.candidates if c.subset_index in plan.path_indices]
    if not screened:
        return Screening({}, len(dataset.variables))
    fold_count = max(config.get_fold_count(candidate.method_index) for candidate in screened)
    if config.strategy == "separating":
        finder = SeparatingSetFinder(dataset)
        find_paths = partial(find_fold_sets, finder, config.force_in, len(config.subsets))
    else:
        max_length = max(len(config.subsets[i]) for i in plan.path_indices) - len(config.force_in)
        find_paths = partial(_find_paths, StepwiseSelector(dataset, config.force_in), max_length)
    blocks = np.array_split(replicates.weights[1 : fold_count + 1], min(fold_count, _TASK_COUNT))
    paths_by_block = dict(map_parallel(find_paths, blocks, n_jobs))
    paths = [path for index in range(len(blocks)) for path in paths_by_block[index]]
    replicate_subsets = {
        index: [config.subsets[index], *(path[min(path_index, len(path) - 1)] for path in paths)]
        for index, path_index in plan.path_indices.items()
    }
    return Screening(replicate_subsets, len(dataset.variables))


def _find_paths(
    selector: StepwiseSelector, max_length: int, fold_weights: np.ndarray
) -> list[tuple[Subset, ...]]:
    """Return each fold's subsets. If all its variables are constant, any subset will do."""
    paths = (selector.find_path(weights.astype(float), max_length) for weights in fold_weights)
    return [get_path_subsets(path, selector.force_in) or ((0,),) for path in paths]
