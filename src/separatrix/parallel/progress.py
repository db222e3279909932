"""Counting completed tasks, and estimating the time that the others need."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_REPORT_INTERVAL_SECONDS = 0.1
# An estimate from a shorter measurement is mostly noise.
_MIN_MEASUREMENT_SECONDS = 1.0


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback receives.

    Attributes
    ----------
    done, total : int
        The numbers of completed tasks and of all tasks.
    resumed : int
        How many of the completed tasks were loaded from a checkpoint.
    seconds_left : float or None
        The estimated remaining time, or None until it can be estimated.
    notes : tuple of str
        What the run has to say about its plan.

    Examples
    --------
    >>> from separatrix import compare, load_dataset
    >>> reports = []
    >>> study = compare(*load_dataset("iris"), ["fisher"], "all", progress=reports.append)
    >>> reports[-1].done, reports[-1].total
    (15, 15)
    """

    done: int
    total: int
    resumed: int = 0
    seconds_left: float | None = None
    notes: tuple[str, ...] = ()


ProgressCallback = Callable[[Progress], None]


class ProgressTracker:
    """Reports to `callback` at the start, at the end and at most ten times a second between.

    Use it on the thread that calls `map_parallel`, with `report` as the `poll_callback`.
    `estimate_remaining_ratio` returns remaining work / completed work, or None if that is unknown;
    by default all tasks are assumed to take equally long.
    """

    def __init__(
        self,
        total: int,
        callback: ProgressCallback | None,
        *,
        resumed: int = 0,
        notes: tuple[str, ...] = (),
        estimate_remaining_ratio: Callable[[], float | None] | None = None,
    ) -> None:
        self.total, self.done, self.resumed, self.notes = total, resumed, resumed, notes
        self._callback, self._estimate_remaining_ratio = callback, estimate_remaining_ratio
        self.restart_clock()
        self.report(force=True)

    def restart_clock(self) -> None:
        """Exclude the time so far, such as compilation, from the estimate."""
        self._start_time = self._report_time = time.monotonic()
        self._done_at_start = self.done

    def advance(self, task_count: int = 1) -> None:
        is_first = self.done == self.resumed
        self.done += task_count
        if is_first and not self._estimate_remaining_ratio:
            self.restart_clock()  # The first task includes compilation.
        self.report(force=self.done == self.total)

    def report(self, force: bool = False) -> None:
        now = time.monotonic()
        if self._callback and (force or now - self._report_time >= _REPORT_INTERVAL_SECONDS):
            self._report_time = now
            seconds_left = self._estimate_seconds_left(now - self._start_time)
            self._callback(Progress(self.done, self.total, self.resumed, seconds_left, self.notes))

    def _estimate_seconds_left(self, elapsed_seconds: float) -> float | None:
        if self.done == self.total:
            return 0.0
        if elapsed_seconds < _MIN_MEASUREMENT_SECONDS:
            return None
        ratio = (self._estimate_remaining_ratio or self._compute_remaining_task_ratio)()
        return None if ratio is None else ratio * elapsed_seconds

    def _compute_remaining_task_ratio(self) -> float | None:
        measured_count = self.done - self._done_at_start
        return (self.total - self.done) / measured_count if measured_count else None
