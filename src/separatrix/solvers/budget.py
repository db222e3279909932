"""The limits on one solve, and the accounting of work and time against them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import TypeVar

from separatrix.exceptions import InputError
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.parallel.executor import run_in_background

Result = TypeVar("Result")

SECONDS_PER_WORK_UNIT = 1e-9
# A sum of two work counts must fit in a 64-bit integer.
UNLIMITED_WORK = 2**61
# The longest computation between two checks of the time limit and of cancellation, about 0.1 s.
MAX_UNINTERRUPTED_WORK = 100_000_000
# Each step outside the search may use this much per batch, about 10 ms, however small `max_work`
# is. A small table therefore always gets a useful rule.
MIN_BATCH_WORK = 10_000_000


_paused_seconds = 0.0


@contextmanager
def pause_clocks() -> Iterator[None]:
    """Exclude the block, which compiles a kernel, from the time limits of all threads."""
    global _paused_seconds
    start_time = _read_clock()
    yield
    _paused_seconds = time.perf_counter() - start_time


def _read_clock() -> float:
    return time.perf_counter() - _paused_seconds


class LimitExceededError(Exception):
    """A step that cannot return a partial result does not fit in the limits."""


@dataclass(frozen=True)
class SolveLimits:
    """`max_work` applies to each replicate, and `time_limit`, in seconds, to the whole batch."""

    max_work: float = inf
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.max_work, Real) and self.max_work > 0):
            raise InputError(
                f"{format_option('max_work')} must be a number > 0, got {self.max_work!r}."
            )
        seconds = self.time_limit
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise InputError(
                f"{format_option('time_limit')} must be a number of seconds > 0, got {seconds!r}."
            )


class Budget:
    """Tracks the time since its creation, and the setup work that all replicates share."""

    def __init__(
        self, limits: SolveLimits, replicate_count: int, context: ExecutionContext
    ) -> None:
        self.limits, self.replicate_count, self.context = limits, replicate_count, context
        self._start_time = _read_clock()
        self._setup_work = 0

    @property
    def replicate_work(self) -> int:
        """The work left for each replicate after its share of the setup; at least 1."""
        work = self.limits.max_work - self._setup_work / self.replicate_count
        return int(min(max(work, 1), UNLIMITED_WORK))

    @property
    def elapsed_seconds(self) -> float:
        return _read_clock() - self._start_time

    @property
    def remaining_seconds(self) -> float:
        return (self.limits.time_limit or inf) - self.elapsed_seconds

    @property
    def time_fraction(self) -> float:
        return self.elapsed_seconds / (self.limits.time_limit or inf)

    def add_setup_work(self, work: int) -> None:
        self._setup_work += work

    def run_setup_step(self, function: Callable[[], Result], work: int) -> Result:
        """Return `function()`, which cannot pause, or raise `LimitExceededError`."""
        total_work = max(self.limits.max_work * self.replicate_count, MIN_BATCH_WORK)
        if self._setup_work + work > total_work:
            raise LimitExceededError
        self._setup_work += work
        if work <= MAX_UNINTERRUPTED_WORK:
            return function()
        try:
            return run_in_background(function, self.context.check_cancelled, self.remaining_seconds)
        except TimeoutError:
            raise LimitExceededError from None
