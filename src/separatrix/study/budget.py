"""The work budget of a planned study, and its allocation to methods and subsets.

Work is counted in the machine-independent units of `methods.work`, so a plan is reproducible. All
amounts refer to a study of `_NOMINAL_FOLDS` folds, so `folds` scales a plan without changing it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from separatrix.dataset import Dataset, Subset
from separatrix.limits import MAX_SUBSETS
from separatrix.methods.batch import ExactBatch
from separatrix.methods.multiclass import PairwiseBatch
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.spec import MethodSpec
from separatrix.methods.work import get_call_work
from separatrix.preprocessing.subsets import count_subsets, plan_subsets
from separatrix.study.config import (
    ADDITIVE_VARIANTS,
    PENALIZED_METHODS,
    StudyConfig,
    selects_own_terms,
)
from separatrix.study.resampling import get_case_weights

# Enough for every method on the 63 subsets of 200 cases that nearly separate.
_BASE_WORK = 7e9
_NOMINAL_FOLDS = 100
# With fewer folds, Monte Carlo error would widen an interval by more than about 5 %.
_MIN_FOLDS = 20

# When not all subsets fit, these fractions of the budget go to the penalized methods, to the other
# methods, and to the folds' stepwise paths. More for the others rarely changes the answer.
_PENALIZED_FRACTION, _OTHER_FRACTION, _SCREENING_FRACTION = 0.5, 0.25, 0.2
# An exact method's share, relative to that of any other method.
_EXACT_SHARE_WEIGHT = 3
# A method may exceed its share by this factor in order to run on all variables.
_MAX_OVERRUN = 3
# An exact method with this share searches for `_BASE_SEARCH_WORK` per fit. The limit grows as the
# square root of the share, so that more effort buys both longer searches and more subsets.
_BASE_EXACT_SHARE, _BASE_SEARCH_WORK = 4.5e8, 1e6
# A fold's score card is searched for this long per cell of `X`, within these limits. The sample's
# card is the one printed, so it gets longer, which is often enough for a proof.
_CARD_WORK_PER_CELL, _CARD_WORK_RANGE = 1_000, (2e7, 2e8)
_SAMPLE_CARD_WORK = 1e9
# Indices along the stepwise path, in the order in which a method takes them.
_PATH_PRIORITY = (2, 0, 1, 4, 7)

_SCORING_WORK_PER_CANDIDATE, _SCORING_WORK_PER_CELL = 1_000_000, 30
_SCREENING_WORK_PER_CELL = 30
# Folds share stepwise subsets, so refitting them takes about this many calls per fold.
_CALLS_PER_FOLD = 0.5
# A fold has fewer distinct cases than the sample, so its exact search is shorter.
_FOLD_SEARCH_RATIO = 0.5


class Allocation(NamedTuple):
    """A method's subsets, and its number of folds out of `_NOMINAL_FOLDS`."""

    subsets: tuple[Subset, ...]
    nominal_folds: int

    def scale_folds(self, folds: int) -> int:
        return max(folds * self.nominal_folds // _NOMINAL_FOLDS, min(folds, _MIN_FOLDS))


def is_variant(method: MethodSpec) -> bool:
    return method.key == "additive" and method.name in ADDITIVE_VARIANTS


@dataclass(frozen=True)
class WorkBudget:
    """Decides which candidates a study of `dataset` runs. `effort` multiplies the budget."""

    dataset: Dataset
    effort: float

    @property
    def total_work(self) -> float:
        return _BASE_WORK * self.effort

    @property
    def fold_card_work(self) -> int:
        """The `max_work` of a fold's score card."""
        work = np.clip(_CARD_WORK_PER_CELL * self.dataset.X.size, *_CARD_WORK_RANGE)
        return ceil(self.effort * work)

    @property
    def sample_card_work(self) -> int:
        return ceil(self.effort * _SAMPLE_CARD_WORK)

    def covers_all_subsets(
        self, methods: Sequence[MethodSpec], max_size: int | None, config: StudyConfig
    ) -> bool:
        """Whether every method fits on every subset, with every exact search finished."""
        subset_count = count_subsets(len(self.dataset.variables), max_size, config.force_in)
        if subset_count > min(self.total_work / _SCORING_WORK_PER_CANDIDATE, MAX_SUBSETS):
            return False
        subsets = plan_subsets(self.dataset, "all", max_size, config.force_in).subsets
        exact_methods = [method for method in methods if method.capabilities.is_exact]
        searchless_methods = [
            m.configure(max_work=0) if m.capabilities.is_exact else m for m in methods
        ]
        has_superset = len(subsets[-1]) == len(self.dataset.variables)
        remaining_work = self.total_work
        for method in searchless_methods:
            for subset in subsets[-1:] if has_superset and selects_own_terms(method) else subsets:
                remaining_work -= self._estimate_work(method, subset, _NOMINAL_FOLDS)
                if remaining_work < 0:
                    return False
        if not exact_methods:
            return True
        search_count = len(exact_methods) * _NOMINAL_FOLDS * _FOLD_SEARCH_RATIO
        return self._run_pilot(exact_methods[0], subsets, config, remaining_work / search_count)

    def get_grid_search_limit(self, methods: Sequence[MethodSpec], subset_count: int) -> int:
        """Return `max_work` for the exact methods when they must run on `subset_count` subsets."""
        exact_count = sum(method.capabilities.is_exact for method in methods)
        fit_count = exact_count * subset_count * _NOMINAL_FOLDS
        return _clip_search_limit(max(self.total_work / 2 / fit_count, _BASE_SEARCH_WORK))

    def get_screened_search_limit(self, methods: Sequence[MethodSpec]) -> int:
        """Return `max_work` for the exact methods when `allocate_work` selects their subsets."""
        share = _EXACT_SHARE_WEIGHT * self._compute_unit_share(methods)
        return _clip_search_limit(_BASE_SEARCH_WORK * sqrt(share / _BASE_EXACT_SHARE))

    def allocate_work(
        self,
        methods: Sequence[MethodSpec],
        path: Sequence[Subset],
        all_variables: Subset | None,
        may_omit_methods: bool,
    ) -> dict[str, Allocation]:
        """Return each method's allocation by name.

        If `may_omit_methods`, a penalized method other than the first gets none if it does not fit.
        Beyond two classes, where voting over pairs can be very costly, neither does any other.
        """
        largest = all_variables or path[-1]
        # A score card counts as penalized here, since it too runs on one subset.
        penalized = list(filter(selects_own_terms, methods))
        if may_omit_methods:
            penalized = self._select_within_budget(penalized, largest)
        # They share one subset and the same folds, so that their comparison is paired.
        pairs = [(method, largest) for method in penalized]
        fold_count = self._find_fold_count(pairs, self.total_work * _PENALIZED_FRACTION)
        allocations = {method.name: Allocation((largest,), fold_count) for method in penalized}

        others = [method for method in methods if not selects_own_terms(method)]
        # Some method must run on the largest subset; without a penalized one, the cheapest does.
        cheapest = min(others, key=lambda m: self._estimate_work(m, largest, 1), default=None)
        indices = dict.fromkeys([*_PATH_PRIORITY, *range(len(path))])
        shortlist = [path[i] for i in indices if i < len(path) and path[i] != largest]
        unit_share = self._compute_unit_share(methods)
        for method in others:
            share = unit_share * _get_share_weight(method)
            is_required = method is cheapest and not penalized
            max_work = _MAX_OVERRUN * (self.total_work if is_required else share)
            covers_largest = self._estimate_work(method, largest, _MIN_FOLDS) <= max_work
            subsets = [largest, *shortlist] if covers_largest or not shortlist else shortlist
            least_work = self._estimate_work(
                method, subsets[0], _MIN_FOLDS, self._is_screened(subsets[0])
            )
            if least_work <= max_work or not (may_omit_methods and len(self.dataset.classes) > 2):
                allocations[method.name] = self._allocate_share(method, subsets, share)
        return allocations

    def _run_pilot(
        self, method: MethodSpec, subsets: Sequence[Subset], config: StudyConfig, max_work: float
    ) -> bool:
        """Whether `method` proves its optimum on the sample, on all subsets, within `max_work`."""
        weights = get_case_weights(self.dataset)[None]
        for subset in reversed(subsets):
            X = self.dataset.select_variables(subset).X
            limited = method.configure(max_work=_clip_search_limit(max_work), time_limit=None)
            batch = limited.fit_batch(X, self.dataset.y, weights, config.criterion)
            for part in batch.components if isinstance(batch, PairwiseBatch) else [batch]:
                assert isinstance(part, ExactBatch) and part.work is not None
                max_work -= part.work[0]
                if max_work < 0 or not part.proven[0]:
                    return False
        return True

    def _compute_unit_share(self, methods: Sequence[MethodSpec]) -> float:
        """Return the work of a method that is neither penalized nor exact."""
        others = [method for method in methods if not selects_own_terms(method)]
        fraction = _OTHER_FRACTION + (_PENALIZED_FRACTION if len(others) == len(methods) else 0)
        return self.total_work * fraction / max(sum(map(_get_share_weight, others)), 1)

    def _select_within_budget(
        self, methods: Sequence[MethodSpec], subset: Subset
    ) -> list[MethodSpec]:
        """Return the first penalized method, and each other that fits."""
        remaining_work = self.total_work * _PENALIZED_FRACTION
        selected: list[MethodSpec] = []
        methods = sorted(methods, key=lambda method: PENALIZED_METHODS.index(method.key))
        if len(self.dataset.classes) > 2:
            # Only ridge fits all classes jointly, so it adds more than an additive variant does.
            methods.sort(key=lambda method: is_variant(method) or method.key == "lasso")
        for method in methods:
            work = self._estimate_work(method, subset, _MIN_FOLDS)
            if not selected or work <= remaining_work:
                selected.append(method)
                remaining_work -= work
        return selected

    def _allocate_share(
        self, method: MethodSpec, subsets: Sequence[Subset], share: float
    ) -> Allocation:
        """Take the first of `subsets`, and then each that still fits in `share`."""
        fold_count = self._find_fold_count([(method, subset) for subset in subsets[:2]], share)
        chosen: list[Subset] = []
        for subset in subsets:
            work = self._estimate_work(method, subset, fold_count, self._is_screened(subset))
            if not chosen or work <= share:
                chosen.append(subset)
                share -= work
        return Allocation(tuple(chosen), fold_count)

    def _find_fold_count(self, pairs: Sequence[tuple[MethodSpec, Subset]], share: float) -> int:
        """Return the most folds, in tens, at which the pairs and their screening fit."""
        needs_screening = any(self._is_screened(subset) for _, subset in pairs)
        path_work = needs_screening * _SCREENING_WORK_PER_CELL * self.dataset.X.size
        for fold_count in range(_NOMINAL_FOLDS, _MIN_FOLDS, -10):
            work = sum(
                self._estimate_work(m, s, fold_count, self._is_screened(s)) for m, s in pairs
            )
            if work <= share and fold_count * path_work <= self.total_work * _SCREENING_FRACTION:
                return fold_count
        return _MIN_FOLDS

    def _is_screened(self, subset: Subset) -> bool:
        return len(subset) < len(self.dataset.variables)

    def _estimate_work(
        self, method: MethodSpec, subset: Subset, fold_count: int, is_screened: bool = False
    ) -> float:
        """Return the work of one candidate. If screened, each fold also fits its own subset."""
        row_count = self.dataset.row_count
        fit_work: float = method.estimate_work(
            row_count, len(self.dataset.get_column_indices(subset))
        )
        if is_screened:
            fit_work = 2 * fit_work + _CALLS_PER_FOLD * get_call_work(method)
        replicate_work = fit_work + _SCORING_WORK_PER_CELL * row_count
        fixed_work = _SCORING_WORK_PER_CANDIDATE + get_call_work(method)
        return fixed_work + (fold_count + 1) * replicate_work


def _get_share_weight(method: MethodSpec) -> int:
    return _EXACT_SHARE_WEIGHT if method.capabilities.is_exact else 1


def _clip_search_limit(max_work: float) -> int:
    return int(min(max(max_work, 1), DEFAULT_REPLICATE_WORK))
