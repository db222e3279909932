"""Running a study's tasks: their order, their threads, and their checkpoint records."""

import json
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from separatrix.model.fit import build_model
from separatrix.parallel.executor import map_parallel, uses_process_backend
from separatrix.parallel.progress import ProgressCallback, ProgressTracker
from separatrix.parallel.threads import resolve_thread_count
from separatrix.persistence.model_file import decode_model, encode_model
from separatrix.study.checkpoint import Checkpoint
from separatrix.study.config import Candidate
from separatrix.study.evaluation import CandidateEvaluator, SubsetResult, TaskResult
from separatrix.study.planning import StudyPlan
from separatrix.study.progress import RemainingWorkEstimator
from separatrix.study.scoring import CandidateMetrics

_PILOT_SUBSET_COUNT = 8
_MAX_WORKING_BYTES = 500_000_000
# A running task's peak memory, in copies of the replicates' weights and of `X`.
_WEIGHT_COPIES, _DATA_COPIES = 6, 8


def run_tasks(
    evaluator: CandidateEvaluator,
    n_jobs: int | None,
    checkpoint: Checkpoint | None,
    progress_callback: ProgressCallback | None,
) -> dict[Candidate, TaskResult]:
    """Return the result of each candidate, from `checkpoint` if it has one."""
    plan = evaluator.plan
    records = checkpoint.load_tasks() if checkpoint else {}
    results = {
        c: _decode_result(records[key])
        for c in plan.candidates
        if (key := _format_key(c)) in records
    }
    pending = [candidate for candidate in _order_candidates(plan) if candidate not in results]
    estimator = RemainingWorkEstimator(plan, pending)
    tracker = ProgressTracker(
        len(plan.candidates),
        progress_callback,
        resumed=len(results),
        estimate_remaining_ratio=estimator.estimate_remaining_ratio,
    )

    def evaluate_locally(candidate: Candidate) -> TaskResult:
        return evaluator.evaluate_candidate(candidate, estimator.start_candidate(candidate))

    def poll_study() -> None:
        if checkpoint:
            checkpoint.commit_if_due()
        tracker.report()

    is_local = not uses_process_backend()
    if is_local:
        method_indices = sorted({candidate.method_index for candidate in pending})
        list(map_parallel(evaluator.load_kernels, method_indices, 1, tracker.report))
        tracker.restart_clock()
        n_jobs = _limit_thread_count(evaluator, n_jobs)
    evaluate = evaluate_locally if is_local else evaluator.evaluate_candidate
    with closing(map_parallel(evaluate, pending, n_jobs, poll_study)) as completed:
        for index, result in completed:
            candidate = pending[index]
            results[candidate] = result
            if checkpoint:
                arrays = _encode_result(evaluator, candidate, result)
                checkpoint.add_task(_format_key(candidate), arrays)
            estimator.finish_candidate(candidate, result.seconds)
            tracker.advance()
    return results


def _limit_thread_count(evaluator: CandidateEvaluator, n_jobs: int | None) -> int:
    """Unless `n_jobs` is a thread count, use only as many cores as `_MAX_WORKING_BYTES` allows."""
    thread_count = resolve_thread_count(n_jobs)
    if thread_count == n_jobs:
        return thread_count
    weight_bytes, data_bytes = evaluator.replicates.weights.nbytes, evaluator.dataset.X.nbytes
    task_bytes = _WEIGHT_COPIES * weight_bytes + _DATA_COPIES * data_bytes
    return min(thread_count, max(2, _MAX_WORKING_BYTES // task_bytes))


def _order_candidates(plan: StudyPlan) -> list[Candidate]:
    """Start with a few subsets of various sizes, for an early time estimate.

    The others follow from the largest down, so that no long task runs alone at the end.
    """
    subsets = plan.config.subsets
    by_size = sorted(range(len(subsets)), key=lambda index: -len(subsets[index]))
    pilot_ranks = np.linspace(0, len(by_size) - 1, _PILOT_SUBSET_COUNT).astype(int)
    pilot = [by_size[rank] for rank in np.roll(pilot_ranks, _PILOT_SUBSET_COUNT // 2)]
    order = dict.fromkeys(by_size if len(by_size) <= _PILOT_SUBSET_COUNT else pilot + by_size)
    ranks = {subset_index: rank for rank, subset_index in enumerate(order)}
    return sorted(plan.candidates, key=lambda candidate: ranks[candidate.subset_index])


def _format_key(candidate: Candidate) -> str:
    return f"{candidate.method_index} {candidate.subset_index}"


def _encode_result(
    evaluator: CandidateEvaluator, candidate: Candidate, result: TaskResult
) -> list[np.ndarray]:
    """Return a JSON header as bytes, the subset's regression table, and the metrics."""
    plan, model = evaluator.plan, None
    if result.classifier is not None:
        dataset = evaluator.dataset.select_variables(plan.config.subsets[candidate.subset_index])
        method = plan.methods[candidate.method_index]
        model = encode_model(build_model(dataset, method, result.classifier, plan.fit_criterion))
    is_separable, regression = result.subset_result or (None, np.empty(0))
    header = json.dumps([result.seconds, is_separable, model]).encode()
    return [np.frombuffer(header, np.uint8), regression, *(result.metrics or ())]


def _decode_result(arrays: Sequence[np.ndarray]) -> TaskResult:
    header, regression, *metrics = arrays
    seconds, is_separable, model = json.loads(header.tobytes())
    return TaskResult(
        seconds,
        None if is_separable is None else SubsetResult(is_separable, regression),
        CandidateMetrics(*metrics) if metrics else None,
        decode_model(model).classifier if model else None,
    )
