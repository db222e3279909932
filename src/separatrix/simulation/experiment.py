"""Okwonu's evaluation: fit on a training part, classify a validation part, and repeat."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix.arrays import BoolArray
from separatrix.methods.batch import ExactBatch
from separatrix.methods.spec import MethodSpec
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.parallel.executor import map_parallel
from separatrix.parallel.progress import ProgressCallback, ProgressTracker
from separatrix.simulation.sources import Source


class ValidationCounts(NamedTuple):
    """The outcomes of several replications."""

    class_sizes: np.ndarray  # [replication, class]
    correct_counts: np.ndarray  # [replication, method, class]
    is_fitted: BoolArray  # [replication, method]
    is_unproven: BoolArray  # [replication, method]


@dataclass(frozen=True)
class Experiment:
    source: Source
    methods: tuple[MethodSpec, ...]
    replications: int
    train_share: float
    seed: int

    def run_replications(self, n_jobs: int, progress: ProgressCallback | None) -> ValidationCounts:
        batch_starts = range(0, self.replications, self.source.batch_size)
        tracker = ProgressTracker(self.replications, progress)
        results = {}
        with CancellationToken() as cancellation:
            run_batch = partial(self._run_batch, ExecutionContext(cancellation=cancellation))
            for index, counts in map_parallel(run_batch, batch_starts, n_jobs, tracker.report):
                results[index] = counts
                tracker.advance(len(counts.class_sizes))
        batches = [results[index] for index in sorted(results)]
        return ValidationCounts(*map(np.concatenate, zip(*batches, strict=True)))

    def _run_batch(self, context: ExecutionContext, start: int) -> ValidationCounts:
        """Each batch has its own random stream, so results do not depend on the scheduling."""
        split_count = min(self.source.batch_size, self.replications - start)
        rng = np.random.default_rng([self.seed, start])
        splits = self.source.draw_splits(split_count, self.train_share, rng)
        weights = splits.is_training.astype(np.float64)
        is_negative, is_positive = (splits.is_validation & (splits.y == k) for k in (0, 1))
        correct_counts = np.zeros((split_count, len(self.methods), 2), dtype=np.int32)
        is_fitted, is_unproven = np.zeros((2, split_count, len(self.methods)), dtype=bool)
        for index, method in enumerate(self.methods):
            context.check_cancelled()
            batch = method.fit_batch(splits.X, splits.y, weights, context=context)
            scores = batch.compute_scores(splits.X)
            correct_counts[:, index, 0] = np.count_nonzero(is_negative & (scores < 0), axis=1)
            correct_counts[:, index, 1] = np.count_nonzero(is_positive & (scores >= 0), axis=1)
            is_fitted[:, index] = batch.fitted
            if isinstance(batch, ExactBatch):
                is_unproven[:, index] = batch.fitted & ~batch.proven
        class_sizes = np.count_nonzero([is_negative, is_positive], axis=2).T
        return ValidationCounts(class_sizes, correct_counts, is_fitted, is_unproven)
