"""The status line of a long computation, and its response to Ctrl-C."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from separatrix.cli.compilation import monitor_compilation
from separatrix.cli.output import print_note
from separatrix.parallel.executor import run_in_background
from separatrix.parallel.progress import Progress
from separatrix.report.formatting import format_duration

if TYPE_CHECKING:
    import rich.progress

Result = TypeVar("Result")

# A computation that ends sooner shows no progress bar.
_BAR_DELAY_SECONDS = 0.4
_FIRST_LOG_INTERVAL_SECONDS = 3.0
_MAX_LOG_INTERVAL_SECONDS = 60.0


@dataclass
class StatusLine:
    """What the computation updates and the main thread displays.

    `interrupt_message` is printed after Ctrl-C, and `unit` names the tasks in `show_progress`.
    """

    text: str
    fraction: float | None = None
    interrupt_message: str = ""
    unit: str = "steps"

    def __post_init__(self) -> None:
        self._printed_notes: set[str] = set()

    def show_progress(self, progress: Progress) -> None:
        """A `ProgressCallback`. It prints each of the run's notes once."""
        notes = list(progress.notes)
        if progress.resumed and self.fraction is None:
            notes.append(
                f"Resuming: {progress.resumed:,} of {progress.total:,} {self.unit} are done."
            )
        for note in notes:
            if note not in self._printed_notes:
                self._printed_notes.add(note)
                print_note(note)
        text = f"{progress.done:,} of {progress.total:,} {self.unit} done"
        # Before the first task ends, the estimate is mostly compilation time.
        if progress.done and progress.seconds_left is not None:
            text += f", about {format_duration(progress.seconds_left)} left"
        self.text = text if progress.done < progress.total else "Summarizing"
        self.fraction = progress.done / progress.total if progress.total else None


def run_with_status(
    function: Callable[[], Result],
    status: StatusLine,
    *,
    methods: Sequence[str] = (),
    n_jobs: int = -1,
) -> Result:
    """Return `function()`, and display `status` on standard error meanwhile.

    `methods` are the keys of the methods that it fits, which a first run compiles on two cores.
    """
    try:
        with monitor_compilation(methods, n_jobs), ExitStack() as cleanup:
            display = _ProgressBar(status, cleanup) if sys.stderr.isatty() else _ProgressLog(status)
            return run_in_background(function, display.refresh)
    except KeyboardInterrupt:
        print_note(f"Stopped. {status.interrupt_message}".strip())
        raise


class _ProgressBar:
    """Draws the status on a terminal."""

    def __init__(self, status: StatusLine, cleanup: ExitStack) -> None:
        self._status, self._cleanup = status, cleanup
        self._visible_time = time.monotonic() + _BAR_DELAY_SECONDS
        self._bar: rich.progress.Progress | None = None

    def refresh(self) -> None:
        if time.monotonic() < self._visible_time:
            return
        self._bar = self._bar or self._cleanup.enter_context(_create_bar())
        text, fraction = self._status.text, self._status.fraction
        total = None if fraction is None else 1
        self._bar.update(self._bar.task_ids[0], description=text, completed=fraction, total=total)
        self._bar.refresh()


def _create_bar() -> "rich.progress.Progress":
    from rich import console, progress

    bar = progress.Progress(
        progress.BarColumn(bar_width=16),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    return bar


class _ProgressLog:
    """Logs the status at doubling intervals, so that an early estimate is soon corrected."""

    def __init__(self, status: StatusLine) -> None:
        self._status, self._interval = status, _FIRST_LOG_INTERVAL_SECONDS
        self._logged_text = status.text if status.fraction is None else ""
        self._due_time = time.monotonic() + self._interval

    def refresh(self) -> None:
        if time.monotonic() >= self._due_time and self._status.text != self._logged_text:
            self._logged_text = self._status.text
            print_note(self._logged_text)
            self._interval = min(2 * self._interval, _MAX_LOG_INTERVAL_SECONDS)
            self._due_time = time.monotonic() + self._interval
