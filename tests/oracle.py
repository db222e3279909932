"""Reference answers for small tables, by brute force in rational arithmetic with no tolerance."""

from fractions import Fraction
from functools import wraps
from itertools import combinations, product
from math import gcd, lcm

import numpy as np


def _cache_by_values(function):
    """Solve each table once, though the tests compare it with every search strategy."""
    results = {}

    @wraps(function)
    def get_result(*arrays):
        key = repr([np.asarray(array).tolist() for array in arrays])
        if key not in results:
            results[key] = function(*arrays)
        return results[key]

    return get_result


def read_fractions(X):
    """Return the rows as the decimals that they print as."""
    return [[Fraction(str(value)) for value in row] for row in X]


def _dot(a, b):
    return sum(u * v for u, v in zip(a, b, strict=True))


def _build_integer_vectors(X, signs):
    vectors = {}
    for index, (row, sign) in enumerate(zip(read_fractions(X), signs, strict=True)):
        scale = int(sign) * lcm(*(value.denominator for value in row))
        vectors[index] = (*(int(value * scale) for value in row), scale)
    return vectors


def _project_vectors(normal, vectors):
    """Restrict `vectors` to the hyperplane of `normal`; list its multiples by their direction."""
    axis = next(j for j, value in enumerate(normal) if value)
    sign = 1 if normal[axis] > 0 else -1
    projections, parallel_indices = {}, ([], [])
    for index, z in vectors.items():
        projection = [
            sign * (normal[axis] * z[j] - z[axis] * normal[j]) for j in range(len(z)) if j != axis
        ]
        if divisor := gcd(*projection):
            projections[index] = tuple(value // divisor for value in projection)
        else:
            parallel_indices[z[axis] > 0].append(index)
    return projections, parallel_indices


def _minimize_loss(vectors, weights, cache):
    """Every cell of the arrangement has a facet: solve within each hyperplane, then leave it."""
    key = tuple(vectors)
    if key not in cache:
        losses = []
        for normal in set(vectors.values()):
            projections, parallel_indices = _project_vectors(normal, vectors)
            parallel_loss = min(sum(weights[i] for i in side) for side in parallel_indices)
            losses.append(parallel_loss + _minimize_loss(projections, weights, cache))
        cache[key] = min(losses, default=0)
    return cache[key]


@_cache_by_values
def compute_min_errors(X, signs, weights=None):
    """Return the least weight that a linear rule misclassifies or puts on its hyperplane."""
    weights = [1] * len(signs) if weights is None else [Fraction(str(w)) for w in weights]
    return _minimize_loss(_build_integer_vectors(X, signs), weights, {})


def _solve_linear_system(matrix, right_side):
    """Run Gauss-Jordan elimination; return None if `matrix` is singular."""
    rows = [
        [*map(Fraction, row), Fraction(value)]
        for row, value in zip(matrix, right_side, strict=True)
    ]
    for k in range(len(rows)):
        pivot_row = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot_row is None:
            return None
        rows[k], rows[pivot_row] = rows[pivot_row], rows[k]
        rows[k] = [value / rows[k][k] for value in rows[k]]
        for i in range(len(rows)):
            if i != k:
                rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
    return [row[-1] for row in rows]


def _generate_min_norm_rules(rows, variances, support_size):
    """Yield the minimum-norm rule for each support set and each choice of scores +1 and -1."""
    precisions = [1 / variance if variance else 0 for variance in variances]
    for support in combinations(rows, support_size):
        scaled = [[v * q for v, q in zip(row, precisions, strict=True)] for row in support]
        matrix = [[*(_dot(a, b) for b in support), 1] for a in scaled]
        matrix.append([1] * support_size + [0])
        for scores in product((1, -1), repeat=support_size):
            if solution := _solve_linear_system(matrix, [*scores, 0]):
                coef = [_dot(solution[:-1], column) for column in zip(*scaled, strict=True)]
                yield coef, solution[-1]


@_cache_by_values
def find_max_margin_optimum(X, signs):
    """Return (coefficients, intercept) with the fewest errors, then the least standardized norm.

    That rule has the least norm among those that score +1 or -1 at some p + 1 or fewer points.
    """
    rows, signs = read_fractions(X), [int(sign) for sign in signs]
    columns, points = list(zip(*rows, strict=True)), sorted(set(map(tuple, rows)))
    variances = [_dot(c, c) / len(rows) - (sum(c) / len(rows)) ** 2 for c in columns]
    candidates = []
    for support_size in range(1, len(columns) + 2):
        for coef, intercept in _generate_min_norm_rules(points, variances, support_size):
            pairs = zip(rows, signs, strict=True)
            margins = [sign * (_dot(row, coef) + intercept) for row, sign in pairs]
            if not any(0 <= margin < 1 for margin in margins):
                norm = _dot([b * b for b in coef], variances)
                candidates.append((sum(margin < 0 for margin in margins), norm, coef, -intercept))
    _, _, coef, negated_intercept = min(candidates)
    return coef, -negated_intercept


@_cache_by_values
def compute_min_errors_with_unit_intercept(X, signs):
    """Solve IP-OLDF, whose optimum is attained on an intersection of the cases' hyperplanes."""
    rows, column_count = read_fractions(X), len(X[0])
    candidates = [[0] * column_count]
    for support_size in range(1, column_count + 1):
        for support in combinations(rows, support_size):
            gram = [[_dot(a, b) for b in support] for a in support]
            if multipliers := _solve_linear_system(gram, [-1] * support_size):
                columns = zip(*support, strict=True)
                candidates.append([_dot(multipliers, column) for column in columns])
    cases = list(zip(rows, map(int, signs), strict=True))
    return min(sum(sign * (_dot(row, coef) + 1) < 0 for row, sign in cases) for coef in candidates)
