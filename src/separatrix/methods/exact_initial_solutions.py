"""The other linear methods, which supply initial solutions to a search that stops early."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.batch import LinearBatch
from separatrix.methods.registry import METHODS
from separatrix.methods.work import estimate_work
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.parallel.executor import run_in_background
from separatrix.solvers.budget import Budget

# In order of cost. Where `hsvm` has a rule, so does `lp`, with no error.
_BASELINE_KEYS = ("fisher", "logistic", "lp", "svm1", "svm4")


def select_baselines(X: FloatArray, work_limit: float) -> tuple[tuple[str, ...], int]:
    """Return the methods whose estimated work per replicate fits in `work_limit`, and that work."""
    total_work = 0
    for count, key in enumerate(_BASELINE_KEYS):
        work = estimate_work(METHODS[key], *X.shape)
        if total_work + work > work_limit:
            return _BASELINE_KEYS[:count], total_work
        total_work += work
    return _BASELINE_KEYS, total_work


def fit_baselines(
    keys: Sequence[str], X: FloatArray, signs: FloatArray, weights: FloatArray, budget: Budget
) -> dict[str, LinearBatch]:
    """Return the classifiers of the methods that finish within the time limit of `budget`.

    They run on another thread, so that neither the time limit nor Ctrl-C waits for a kernel.
    """
    batches: dict[str, LinearBatch] = {}
    y = (signs > 0).astype(np.int64)

    def fit_all(context: ExecutionContext) -> None:
        for key in keys:
            context.check_cancelled()
            batch = METHODS[key].fit_batch(X, y, weights, context=context)
            assert isinstance(batch, LinearBatch)
            batches[key] = batch

    if keys and budget.remaining_seconds > 0:
        with CancellationToken() as token, suppress(TimeoutError):
            function = partial(fit_all, ExecutionContext(cancellation=token))
            run_in_background(function, budget.context.check_cancelled, budget.remaining_seconds)
    return batches.copy()


def select_best_rules(
    batches: Sequence[LinearBatch], X: FloatArray, signs: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each replicate's rule with the least loss, and that loss; infinite if it has none."""
    rules, losses = np.full((len(weights), X.shape[1] + 1), np.nan), np.full(len(weights), np.inf)
    for batch in batches:
        batch_losses = np.einsum("kn,kn->k", weights, batch.find_errors(X, signs))
        is_better = batch.fitted & (batch_losses < losses)
        rules[is_better] = stack_rules(batch)[is_better]
        losses[is_better] = batch_losses[is_better]
    return rules, losses


def stack_rules(batch: LinearBatch) -> FloatArray:
    """Return the classifiers in the format of `SolveResult.rules`."""
    return np.column_stack((batch.coef, batch.intercept))
