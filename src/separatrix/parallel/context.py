"""What a caller passes to a fit: the thread count, a progress callback and cancellation."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Self

from separatrix.parallel.threads import resolve_thread_count


@dataclass(frozen=True)
class SearchProgress:
    """The state of a search on the replicate `replicate_index` of a batch."""

    objective: float
    lower_bound: float
    budget_fraction: float
    replicate_index: int = 0


@dataclass
class CancellationToken:
    """A picklable flag. As a context manager it cancels the workers that outlive the block."""

    is_cancelled: bool = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_cancelled = True


@dataclass(frozen=True)
class ExecutionContext:
    """Passed down from a public function to the solvers."""

    n_jobs: int | None = 1
    progress_callback: Callable[[SearchProgress], None] | None = None
    cancellation: CancellationToken = field(default_factory=CancellationToken)

    def get_thread_count(self) -> int:
        """Resolve `n_jobs`. Call this only where threads start: -1 costs an import of joblib."""
        return resolve_thread_count(self.n_jobs)

    def check_cancelled(self) -> None:
        if self.cancellation.is_cancelled:
            raise CancelledError

    def report_progress(self, progress: SearchProgress) -> None:
        """Solvers call this between work slices, several times a second. It raises to cancel."""
        self.check_cancelled()
        if self.progress_callback:
            self.progress_callback(progress)
