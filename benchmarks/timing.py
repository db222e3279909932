"""Settings, results and timing for the benchmark suites.

A suite is a module with `run_suite(settings) -> Iterator[Result]`.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_MAX_REPETITIONS = 100


@dataclass(frozen=True)
class Settings:
    """`data_directories` hold CSV files with the class last. `timeout` limits one fit of a peer."""

    data_directories: tuple[Path, ...]
    output_directory: Path
    seed: int = 0
    timeout: float = 30.0
    quick: bool = False


@dataclass(frozen=True)
class Result:
    """One job on one input, through the `interface` "estimator", "function" or "command".

    `is_extrapolated` means that the peers were timed on a part of the job and scaled.
    """

    job: str
    input: str
    interface: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    note: str = ""
    is_extrapolated: bool = False

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time divided by ours."""
        return min(self.peers.values()) / self.seconds if self.peers else None


def measure_seconds(function: Callable[[], object], min_duration: float = 0.3) -> float:
    """Return the shortest of the runs that fill `min_duration` seconds, with no warm-up run."""
    durations: list[float] = []
    while sum(durations) < min_duration and len(durations) < _MAX_REPETITIONS:
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def measure_warm_seconds(function: Callable[[], object], min_duration: float = 0.3) -> float:
    """As `measure_seconds`, after one untimed run that does the imports and fills the caches."""
    function()
    return measure_seconds(function, min_duration)


def convert_rss_to_megabytes(max_rss: int) -> float:
    """`ru_maxrss` is in bytes on macOS and in kilobytes elsewhere."""
    return max_rss / (1e6 if sys.platform == "darwin" else 1e3)
