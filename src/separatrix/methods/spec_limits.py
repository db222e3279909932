"""Sharing one fit's limits and progress among the several searches that it consists of."""

from dataclasses import replace
from math import inf
from numbers import Real

from separatrix.methods.parameters import DEFAULT_FIT_WORK
from separatrix.methods.spec import MethodSpec
from separatrix.parallel.context import ExecutionContext, SearchProgress


def divide_limits(method: MethodSpec, part_count: int) -> MethodSpec:
    """Return the method with one part's limits. An invalid limit is left for it to reject."""
    if not method.capabilities.is_exact:
        return method
    limits = {"max_work": method.params.get("max_work", DEFAULT_FIT_WORK)}
    limits["time_limit"] = method.params.get("time_limit")
    valid = {name: v for name, v in limits.items() if isinstance(v, Real) and float(v) > 0}
    return method.configure(**{name: float(limit) / part_count for name, limit in valid.items()})


def scale_progress(
    context: ExecutionContext | None, part_index: int, part_count: int
) -> ExecutionContext | None:
    """Report the fraction of all parts, and no objective, since a part's is not the user's."""
    if context is None or context.progress_callback is None:
        return context

    def report_progress(progress: SearchProgress) -> None:
        fraction = (part_index + progress.budget_fraction) / part_count
        context.report_progress(replace(progress, objective=inf, budget_fraction=fraction))

    return replace(context, progress_callback=report_progress)
