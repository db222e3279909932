"""The first run: announcing that the solvers are being compiled, and using a second core for it.

Numba compiles one function at a time in a process. So this module, run as a program, compiles
methods into the disk cache while the command compiles others. Whatever it has not finished when
the command needs it, the command compiles itself.
"""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from separatrix.cli.output import print_note
from separatrix.methods.registry import METHODS
from separatrix.parallel.threads import resolve_thread_count

if TYPE_CHECKING:
    from separatrix.arrays import FloatArray

_COMPILATION_NOTE = "First run: compiling the solvers for this computer. Later runs are quick."
_NO_CACHE_NOTE = (
    "Compiling the solvers. No directory can keep them for the next run; set NUMBA_CACHE_DIR to a "
    "writable one to save this wait."
)
# The job that compiles the presolve and the tie-break of the exact methods, without their search.
_TIE_BREAK_JOB = "tie-break"
# Its kernel is quick to compile, and leaving it to the command balances the two processes.
_SMALLEST_METHOD = "fisher"


@contextmanager
def monitor_compilation(methods: Sequence[str], n_jobs: int) -> Iterator[None]:
    """At the first cache miss, print a note and start a process that helps compile `methods`."""
    from numba.core import event

    class CompilationListener(event.Listener):
        has_started = False

        def on_start(self, compilation: event.Event) -> None:
            if self.has_started:
                return
            self.has_started = True
            dispatcher = compilation.data["dispatcher"]
            has_cache = bool(dispatcher.stats.cache_path)
            print_note(_COMPILATION_NOTE if has_cache else _NO_CACHE_NOTE)
            jobs = select_helper_jobs(methods)
            if has_cache and jobs and resolve_thread_count(n_jobs) > 1:
                from separatrix.parallel.processes import run_helper_process

                cleanup.enter_context(run_helper_process(__name__, jobs))
                # The search takes longest, so start it now and leave its presolve to the helper.
                if jobs == [_TIE_BREAK_JOB] and ".exact." in dispatcher.__module__:
                    compile_search()

        def on_end(self, compilation: event.Event) -> None:
            pass

    with ExitStack() as cleanup, event.install_listener("numba:compile", CompilationListener()):
        yield


def select_helper_jobs(methods: Sequence[str]) -> list[str]:
    """Return the second process's jobs in order: method keys, and `_TIE_BREAK_JOB`.

    The exact search takes as long to compile as all other methods, so it is left to the command,
    and the second process takes the others in the order in which the command then needs them.
    Without it, the two processes start from opposite ends of `methods` and meet between.
    """
    keys = list(dict.fromkeys(name.strip().lower() for name in methods))
    exact_keys = {key for key, spec in METHODS.items() if spec.capabilities.is_exact} | {"hsvm"}
    jobs = [key for key in keys[1:] if key in METHODS and key not in exact_keys]
    if exact_keys.isdisjoint(keys):
        return jobs[::-1]
    return [*(key for key in jobs if key != _SMALLEST_METHOD), _TIE_BREAK_JOB]


def compile_search() -> None:
    """Compile the exact search by calling it on an empty batch, which needs no presolve."""
    import numpy as np

    from separatrix.solvers.exact.kernels.search import advance_search
    from separatrix.solvers.exact.kernels.state import ReplicateResult, SearchData, allocate_search

    matrix = np.zeros((1, 2))
    data = SearchData(
        points=matrix,
        raw_points=matrix,
        is_extreme_row=np.zeros(1, bool),
        hyperplane_masks=np.zeros(1, np.int64),
        offsets=matrix[0],
        moments=matrix,
        first_orthant=np.zeros((1, 1, 1)),
        origin_index=-1,
        pivot_tolerance=0.0,
        cone_tolerance=0.0,
    )
    advance_search(data, *allocate_search(1, 2), matrix, ReplicateResult.allocate(1), matrix, 0)


def run_jobs(jobs: Sequence[str]) -> None:
    """Compile each job's kernels on a tiny dataset. Thresholding is left to the command."""
    import numpy as np

    X, y, weights = (
        np.random.default_rng(0).normal(size=(40, 2)),
        np.arange(40) % 2,
        np.ones((1, 40)),
    )
    for job in jobs:
        if job == _TIE_BREAK_JOB:
            _run_tie_break(X, 2.0 * y - 1, weights)
        else:
            METHODS[job].call_fit_function(X, y, weights, None).compute_scores(X)


def _run_tie_break(X: "FloatArray", signs: "FloatArray", weights: "FloatArray") -> None:
    import numpy as np

    from separatrix.parallel.context import ExecutionContext
    from separatrix.solvers.budget import Budget, SolveLimits
    from separatrix.solvers.exact.max_margin.selection import RuleSelector
    from separatrix.solvers.exact.presolve.merging import merge_cases, quantize_weights
    from separatrix.solvers.exact.presolve.scaling import scale_problem
    from separatrix.solvers.exact.problem import MinErrorsProblem

    problem = MinErrorsProblem(X, signs, weights)
    merged = merge_cases(problem, quantize_weights(weights), allow_binning=False)
    budget = Budget(SolveLimits(1), 1, ExecutionContext())
    scale_problem(merged.points, merged.origin_index, budget)
    selector = RuleSelector(merged, merged.compute_column_scales(), budget, has_extreme_rows=False)
    selector.add_candidates(np.zeros(1, np.int64), np.ones((1, 3)), np.ones(1, np.int64))


if __name__ == "__main__":
    # The process is short-lived, and collecting would take a twentieth of its time.
    gc.disable()
    run_jobs(sys.argv[1:])
