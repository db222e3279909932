"""The scan of every support of one size, on any number of threads.

The results of slices are processed in order of submission, and the number of slices in progress
does not depend on the thread count. The card therefore does not depend on it either, even when the
work limit ends the search.
"""

from itertools import combinations, islice
from math import comb

import numpy as np

from separatrix.parallel.executor import TaskQueue
from separatrix.solvers.score_card.search import CardSearch
from separatrix.solvers.score_card.task import ScanTask

_MAX_ACTIVE_TASK_COUNT = 32
# A scan with less estimated work than this is not split, since each part has a fixed cost.
_MIN_SPLIT_WORK = 5_000_000
# Above this, tasks fix two items and not one, since the first item's task would be too long.
_MIN_PAIR_SPLIT_WORK = 5_000_000_000


def enumerate_supports(search: CardSearch, size: int) -> bool:
    """Return whether every support of `size` items was searched within the limits."""
    scanner = search.scanner
    work = scanner.estimate_work(size)
    fixed_count = min((work > _MIN_SPLIT_WORK) + (work > _MIN_PAIR_SPLIT_WORK), size - 1)
    prefixes = combinations(range(scanner.item_count - size + fixed_count), fixed_count)
    thread_count = search.context.get_thread_count() if fixed_count else 1
    with TaskQueue(ScanTask.run_slice, min(thread_count, _MAX_ACTIVE_TASK_COUNT)) as queue:

        def submit_slice(task: ScanTask) -> None:
            task.scan.best_card[:] = search.best_card
            search.set_work_limit(task)
            queue.submit(task)

        def submit_prefix(task: ScanTask, prefix: tuple[int, ...]) -> None:
            task.start(prefix, max(prefix, default=-1) + 1, search.best_card, skips_ties=False)
            submit_slice(task)

        for prefix in islice(prefixes, _MAX_ACTIVE_TASK_COUNT):
            submit_prefix(ScanTask(scanner, size), prefix)
        while len(queue) and search.remaining_work > 0:
            task, is_finished = queue.pop_result()
            search.record_slice(task)
            if not is_finished:
                submit_slice(task)
            elif next_prefix := next(prefixes, None):
                submit_prefix(task, next_prefix)
        return not len(queue)


def estimate_enumeration_work(search: CardSearch, size: int) -> float:
    """Estimate the minimum work of `enumerate_supports`, allowing for the constraints."""
    scanner, constraints = search.scanner, search.scanner.constraints
    if constraints.max_items_per_variable >= size and not len(constraints.forced_variables):
        return scanner.estimate_work(size)
    # The coefficient of x ** k in this product of polynomials counts the supports of k items.
    counts = np.ones(1)
    for variable, item_count in enumerate(np.bincount(constraints.variables).tolist()):
        factor = [comb(item_count, k) for k in range(constraints.max_items_per_variable + 1)]
        factor[0] = variable not in constraints.forced_variables
        counts = np.convolve(counts, np.array(factor, dtype=np.float64))[: size + 1]
    return scanner.estimate_work(size) * counts[size:].sum() / comb(scanner.item_count, size)
