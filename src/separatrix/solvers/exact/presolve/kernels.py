"""The passes over a table that merging and scaling need."""

from math import frexp, ldexp, sqrt

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.solvers.jit import kernel, step
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE

# Integers up to this have exact sums in floating point, with one bit to spare.
_MAX_TOTAL_WEIGHT = 2.0**52
# Large enough for balanced class weights on a million cases.
_MAX_DENOMINATOR = 2.0**20
# A row is extreme if a value is this many scales from its center. The cube of this ratio is near
# the reciprocal of the rounding error.
_MAX_ORDINARY_DEVIATION = 1e4
# A row is also extreme if a nonzero value is this many times smaller than its column's center or
# scale. The square of this ratio is near the reciprocal of the rounding error.
_MAX_ORDINARY_RATIO = 1e7
# Centering costs a value over four bits if the value is this many times smaller than the center.
_SMALL_VALUE_RATIO = 16.0
# A scaled value is at most 2 ** this, so that neither it nor its reciprocal leaves the float range.
_MAX_EXPONENT = 1000


@step
def _is_near_integer(value: float) -> bool:
    return abs(value - np.rint(value)) <= ROUNDING_TOLERANCE * value


@step
def _find_denominator(ratio: float) -> float:
    """Return the least integer q that makes `ratio * q` an integer, by continued fractions."""
    previous, denominator, remainder = 0.0, 1.0, ratio
    while denominator <= _MAX_DENOMINATOR and not _is_near_integer(ratio * denominator):
        remainder = 1.0 / (remainder - np.floor(remainder))
        previous, denominator = denominator, np.floor(remainder) * denominator + previous
    return denominator


@step
def _find_weight_unit(weights: FloatArray) -> float:
    """Return the largest number of which all weights are multiples, or 0 if there is none."""
    smallest, total, are_integers = np.inf, 0.0, True
    for weight in weights:
        smallest, total = min(smallest, weight if weight > 0 else np.inf), total + weight
        are_integers &= weight == np.rint(weight)
    if total == 0:
        return 1.0
    if are_integers and total < _MAX_TOTAL_WEIGHT:
        divisor = int(smallest)
        for weight in weights:
            remainder = int(weight) if divisor > 1 else 0
            while remainder:
                divisor, remainder = remainder, divisor % remainder
        return float(divisor)
    denominator = 1.0
    for weight in weights:
        denominator *= _find_denominator(weight / smallest * denominator)
        if not (
            denominator <= _MAX_DENOMINATOR and total / smallest * denominator < _MAX_TOTAL_WEIGHT
        ):
            return 0.0
    return smallest / denominator


@kernel
def quantize_weights(
    weights: FloatArray, integer_weights: FloatArray, units: FloatArray, tolerances: FloatArray
) -> None:
    """Write each replicate's weights as integer multiples of its unit.

    Weights without a common unit are rounded up to the finest grid that has exact sums. Each then
    changes by less than one unit, so the tolerance of a sum is the number of cases.
    """
    for replicate in range(len(weights)):
        source, target = weights[replicate], integer_weights[replicate]
        unit = _find_weight_unit(source)
        if unit > 0:
            for i in range(len(source)):
                target[i] = np.rint(source[i] / unit)
            units[replicate], tolerances[replicate] = unit, 0.0
            continue
        largest, relative_total = 0.0, 0.0
        for weight in source:
            largest = max(largest, weight)
        for weight in source:
            relative_total += weight / largest
        resolution = _MAX_TOTAL_WEIGHT / relative_total
        for i in range(len(source)):
            target[i] = max(np.ceil(source[i] / largest * resolution), 1.0 * (source[i] > 0))
        units[replicate], tolerances[replicate] = largest / resolution, len(source)


@kernel
def hash_rows(bits: np.ndarray, hashes: np.ndarray) -> None:
    """Mix each row's bits into `hashes`, treating -0.0 as 0.0."""
    for i in range(len(bits)):
        value = hashes[i]
        for j in range(bits.shape[1]):
            is_zero = bits[i, j] << np.uint64(1) == 0
            value ^= np.uint64(0) if is_zero else bits[i, j]
            for _ in range(2):
                value = (value ^ value >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
        hashes[i] = value


@kernel
def merge_equal_rows(
    X: FloatArray, hashes: np.ndarray, order: IntArray, points: FloatArray, point_indices: IntArray
) -> int:
    """Copy the distinct rows to `points` in `order`, record each row's point, and count them."""
    point_count = 0
    for rank in range(len(order)):
        row = order[rank]
        is_duplicate = rank > 0 and hashes[row] == hashes[order[rank - 1]]
        for j in range(X.shape[1]):
            points[point_count, j] = X[row, j] + 0.0
            is_duplicate = is_duplicate and points[point_count - 1, j] == X[row, j]
        point_count += not is_duplicate
        point_indices[row] = point_count - 1
    return point_count


@kernel
def add_class_weights(
    signs: FloatArray,
    weights: FloatArray,
    point_indices: IntArray,
    positive_weights: FloatArray,
    negative_weights: FloatArray,
) -> None:
    for replicate in range(len(weights)):
        for row in range(len(signs)):
            if signs[row] > 0:
                positive_weights[replicate, point_indices[row]] += weights[replicate, row]
            else:
                negative_weights[replicate, point_indices[row]] += weights[replicate, row]


@kernel
def compute_root_mean_squares(
    X: FloatArray, weights: FloatArray, is_centered: bool, result: FloatArray
) -> None:
    """Write each replicate's weighted root mean squares, about the means if `is_centered`."""
    row_count, column_count = X.shape
    scratch = np.zeros((3, column_count))
    factors, origins, means = scratch[0], scratch[1], scratch[2]
    for i in range(row_count):
        for j in range(column_count):
            factors[j] = max(factors[j], abs(X[i, j]))
    for j in range(column_count):
        # A power of two keeps the squares in range without changing their rounding.
        factors[j] = ldexp(1.0, min(-frexp(factors[j])[1], _MAX_EXPONENT))
    for replicate in range(len(weights)):
        row_weights, squares, first_row, total = weights[replicate], result[replicate], 0, 1e-300
        while first_row < row_count - 1 and row_weights[first_row] == 0:
            first_row += 1
        for j in range(column_count):
            # Subtracting a value that is present makes a constant column's result exactly 0.
            origins[j], means[j], squares[j] = X[first_row, j] * is_centered, 0.0, 0.0
        for i in range(row_count):
            weight = row_weights[i]
            total += weight
            for j in range(column_count if is_centered else 0):
                means[j] += weight * ((X[i, j] - origins[j]) * factors[j])
        for j in range(column_count):
            means[j] /= total
        for i in range(row_count):
            weight = row_weights[i]
            for j in range(column_count):
                squares[j] += weight * ((X[i, j] - origins[j]) * factors[j] - means[j]) ** 2
        for j in range(column_count):
            squares[j] = sqrt(squares[j] / total) / factors[j]


@kernel
def inspect_columns(
    X: FloatArray,
    centers: FloatArray,
    scales: FloatArray,
    small_values: FloatArray,
    small_counts: IntArray,
) -> None:
    """Round `scales` to powers of two, and list the values that are small beside their center.

    Dividing by a power of two is exact. Zero is listed at most once per column.
    """
    scratch = np.zeros((2, len(centers)))
    largest, zero_counts = scratch[0], scratch[1]
    for i in range(len(X)):
        for j in range(len(centers)):
            value = X[i, j]
            largest[j] = max(largest[j], abs(value))
            if _SMALL_VALUE_RATIO * abs(value) < abs(centers[j]):
                zero_counts[j] += value == 0
                if value != 0 or zero_counts[j] == 1:
                    small_values[j, small_counts[j]] = value
                    small_counts[j] += 1
    for j in range(len(centers)):
        min_exponent = max(frexp(largest[j])[1] - _MAX_EXPONENT, -_MAX_EXPONENT)
        scales[j] = ldexp(1.0, max(frexp(scales[j])[1] - 1, min_exponent))


@kernel
def normalize_rows(
    X: FloatArray,
    centers: FloatArray,
    scales: FloatArray,
    points: FloatArray,
    is_extreme_row: BoolArray,
) -> None:
    """Write the unit vectors in the directions (1, (x - center) / scale)."""
    for i in range(len(X)):
        points[i, 0], largest, has_tiny_value = 1.0, 1.0, False
        for j in range(len(centers)):
            points[i, j + 1] = (X[i, j] - centers[j]) / scales[j]
            largest = max(largest, abs(points[i, j + 1]))
            typical_magnitude = max(abs(centers[j]), scales[j])
            has_tiny_value |= 0 < _MAX_ORDINARY_RATIO * abs(X[i, j]) < typical_magnitude
        is_extreme_row[i] = largest > _MAX_ORDINARY_DEVIATION or has_tiny_value
        sum_of_squares = 0.0
        for j in range(points.shape[1]):
            sum_of_squares += (points[i, j] / largest) ** 2
        factor = 1.0 / largest / sqrt(sum_of_squares)
        for j in range(points.shape[1]):
            points[i, j] *= factor
