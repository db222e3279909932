"""Estimates, from the rules that a node's simplex runs visited, which cases are errors.

Every conflict needs a probable error, so the most conflicts fit if each has exactly one. The
children therefore seed each conflict with the likeliest error and prefer probably correct cases
for the rest. The estimates affect only the size of a proof, never its validity.
"""

from math import sqrt

from separatrix.arrays import FloatArray
from separatrix.solvers import simd
from separatrix.solvers.exact.kernels.state import (
    FREE,
    MAX_SAMPLE_COUNT,
    MEAN_RULE,
    NodeWorkspace,
    SearchTree,
)
from separatrix.solvers.jit import inline_step, step
from separatrix.solvers.simd import LANE_COUNT, broadcast, load, store

# The slope of the sigmoid from a standardized score to a probability, tuned for the node count.
SIGMOID_SLOPE = 1.4
# Just under 0.5, so that no probability is 1, which would give a case a pricing priority of 0.
_SIGMOID_AMPLITUDE = 0.4999
# The branching score peaks at a probability of 8/9: the branch in which such a case is correct is
# pruned quickly, and the other still gains information.
_BRANCHING_EXPONENT = 8


@inline_step
def _compute_dot(left: FloatArray, left_row: int, right: FloatArray, right_row: int) -> float:
    products = broadcast(0.0)
    for k in range(0, left.shape[1], LANE_COUNT):
        products = simd.multiply_add(
            load(left, (left_row, k)), load(right, (right_row, k)), products
        )
    return simd.reduce_sum(products)


@inline_step
def _compute_quadratic_form(matrix: FloatArray, vectors: FloatArray, row: int) -> float:
    result = broadcast(0.0)
    for k in range(0, matrix.shape[1], LANE_COUNT):
        product = broadcast(0.0)
        for j in range(len(matrix)):
            product = simd.multiply_add(broadcast(vectors[row, j]), load(matrix, (j, k)), product)
        result = simd.multiply_add(product, load(vectors, (row, k)), result)
    return simd.reduce_sum(result)


@step
def _center_samples(
    samples: FloatArray, sample_count: int, moments: FloatArray, scratch: FloatArray
) -> None:
    """Normalize the sampled rules, write their mean to `scratch`, and subtract it from them."""
    width, weight = samples.shape[1], broadcast(1.0 / sample_count)
    for k in range(0, width, LANE_COUNT):
        store(scratch, (MEAN_RULE, k), broadcast(0.0))
    for sample in range(sample_count):
        squared_length = abs(_compute_quadratic_form(moments, samples, sample))
        factor = broadcast(1.0 / sqrt(squared_length + 1e-300))
        for k in range(0, width, LANE_COUNT):
            direction = load(samples, (sample, k)) * factor
            store(samples, (sample, k), direction)
            mean = simd.multiply_add(direction, weight, load(scratch, (MEAN_RULE, k)))
            store(scratch, (MEAN_RULE, k), mean)
    for sample in range(sample_count):
        for k in range(0, width, LANE_COUNT):
            store(samples, (sample, k), load(samples, (sample, k)) - load(scratch, (MEAN_RULE, k)))


@inline_step
def _compute_covariance(deviations: FloatArray, sample_count: int, covariance: FloatArray) -> None:
    for j in range(len(covariance)):
        for k in range(0, deviations.shape[1], LANE_COUNT):
            products = broadcast(0.0)
            for sample in range(sample_count):
                deviation = broadcast(deviations[sample, j])
                products = simd.multiply_add(deviation, load(deviations, (sample, k)), products)
            store(covariance, (j, k), products * broadcast(1.0 / sample_count))


@step
def estimate_error_probabilities(
    tree: SearchTree, workspace: NodeWorkspace, moments: FloatArray, slope: float
) -> int:
    """Write the probabilities for the node's children; return the case to branch on, or -1.

    That is a case in a conflict that is a probable error and whose score varies within the node.
    """
    state, rows, samples = tree.state[0], tree.rows, workspace.samples
    dimension, sample_count = len(moments), max(min(state.sample_count, MAX_SAMPLE_COUNT), 1)
    _center_samples(samples, sample_count, moments, tree.scratch)
    # A variance costs d * d from the covariance matrix, and d per sample without it.
    uses_covariance = dimension <= MAX_SAMPLE_COUNT
    if uses_covariance:
        _compute_covariance(samples, sample_count, workspace.covariance)
    level = state.depth % len(workspace.error_probabilities)
    best_case, best_score = -1, -1.0
    for i in range(state.case_count):
        if tree.cases[i].status != FREE:
            continue
        mean, variance = slope * _compute_dot(rows, i, tree.scratch, MEAN_RULE), 0.0
        if uses_covariance:
            variance = _compute_quadratic_form(workspace.covariance, rows, i)
        else:
            for sample in range(sample_count):
                variance += _compute_dot(rows, i, samples, sample) ** 2 / sample_count
        if not 1e-30 < variance < 1e30:
            mean, variance = 0.0, 1e-30
        probability = 0.5 - _SIGMOID_AMPLITUDE * mean / sqrt(variance + mean * mean)
        workspace.error_probabilities[level, i] = probability
        score = probability**_BRANCHING_EXPONENT * (1.0 - probability) * variance
        if tree.cases[i].is_in_conflict and score > best_score:
            best_case, best_score = i, score
    state.work += state.case_count * (8 + min(dimension, MAX_SAMPLE_COUNT) * rows.shape[1] // 16)
    state.work += sample_count * (16 + dimension * rows.shape[1] // 8)
    return best_case
