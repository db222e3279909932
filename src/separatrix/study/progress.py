"""Estimating the remaining work of a study from the times of its candidates so far."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from threading import Lock

from separatrix.study.config import Candidate
from separatrix.study.planning import StudyPlan

# The sample's fit is the slowest, so a rate needs this many fits, or else this many seconds.
_MIN_MEASURED_FITS, _MIN_MEASURED_SECONDS = 3, 3.0

# A method's index and a subset's size. Candidates in one group take about equally long.
_GroupKey = tuple[int, int]


@dataclass
class _GroupTiming:
    total_fits: float = 0.0
    completed_fits: float = 0.0
    seconds: float = 0.0

    @property
    def is_measured(self) -> bool:
        is_slow = self.completed_fits > 0 and self.seconds > _MIN_MEASURED_SECONDS
        return is_slow or self.completed_fits >= _MIN_MEASURED_FITS


class RemainingWorkEstimator:
    """Workers call the function from `start_candidate`; the study's thread calls the others."""

    def __init__(self, plan: StudyPlan, candidates: Iterable[Candidate]) -> None:
        self._plan = plan
        self._timings: dict[_GroupKey, _GroupTiming] = defaultdict(_GroupTiming)
        for candidate in candidates:
            self._timings[self._get_group(candidate)].total_fits += self._count_fits(candidate)
        # For each running candidate, its completed fits and their time in seconds.
        self._running: dict[Candidate, tuple[float, float]] = {}
        self._lock = Lock()

    def start_candidate(self, candidate: Candidate) -> Callable[[float], None]:
        """Return the callback that receives the candidate's number of newly completed fits."""
        start_time = time.perf_counter()

        def add_fits(fit_count: float) -> None:
            with self._lock:
                completed_fits = self._running.get(candidate, (0.0, 0.0))[0] + fit_count
                self._running[candidate] = completed_fits, time.perf_counter() - start_time

        return add_fits

    def finish_candidate(self, candidate: Candidate, seconds: float) -> None:
        with self._lock:
            self._running.pop(candidate, None)
        timing = self._timings[self._get_group(candidate)]
        timing.completed_fits += self._count_fits(candidate)
        timing.seconds += seconds

    def estimate_remaining_ratio(self) -> float | None:
        """Return remaining work / completed work, or None if nothing has been measured."""
        timings = {group: replace(timing) for group, timing in self._timings.items()}
        with self._lock:
            for candidate, (fit_count, seconds) in self._running.items():
                timings[self._get_group(candidate)].completed_fits += fit_count
                timings[self._get_group(candidate)].seconds += seconds
        rates = {g: t.seconds / t.completed_fits for g, t in timings.items() if t.is_measured}
        spent_seconds = sum(timing.seconds for timing in timings.values())
        if not rates or not spent_seconds:
            return None
        remaining_seconds = sum(
            (timing.total_fits - timing.completed_fits) * _find_nearest_rate(group, rates)
            for group, timing in timings.items()
        )
        return max(remaining_seconds, 0) / spent_seconds

    def _get_group(self, candidate: Candidate) -> _GroupKey:
        return candidate.method_index, len(self._plan.config.subsets[candidate.subset_index])

    def _count_fits(self, candidate: Candidate) -> int:
        pass_count = 2 if candidate.subset_index in self._plan.path_indices else 1
        return pass_count * (self._plan.config.get_fold_count(candidate.method_index) + 1)


def _find_nearest_rate(group: _GroupKey, rates: dict[_GroupKey, float]) -> float:
    """Return the method's seconds per fit at the nearest measured size, or else the lowest rate."""
    method_index, size = group
    sizes = [measured_size for index, measured_size in rates if index == method_index]
    if not sizes:
        return min(rates.values())
    return rates[method_index, min(sizes, key=lambda measured_size: abs(measured_size - size))]
