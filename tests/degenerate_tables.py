"""Seeded tables of the kinds that are numerically hard for a floating-point search.

Each generator takes a random generator and a shape (row_count, column_count).
"""

import numpy as np


def _round_significant(values, digits):
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values)


def _generate_decimals(rng, shape):
    return np.round(rng.normal(5, 1, shape), 1)


def _generate_lattice(rng, shape):
    return rng.integers(0, 4, shape).astype(float)


def _generate_offsets(rng, shape):
    return np.round(_generate_lattice(rng, shape) / 10 + rng.choice([214.8, 1e6], shape[1]), 1)


def _generate_timestamps(rng, shape):
    X = _generate_decimals(rng, shape)
    X[:, 0] = 1.7e9 + rng.integers(0, rng.choice([600, 10**8]), len(X))
    return X


def _generate_mixed_scales(rng, shape):
    scales = 10.0 ** rng.choice([-6, 0, 6], shape[1])
    return _round_significant(_generate_decimals(rng, shape) * scales, 6)


def _generate_outlier(rng, shape):
    X = _generate_decimals(rng, shape)
    X[0, : rng.integers(1, shape[1] + 1)] = 1e9
    return X


def _generate_missing_codes(rng, shape):
    X = (_generate_decimals if rng.random() < 0.7 else _generate_lattice)(rng, shape)
    X[rng.random(shape) < rng.choice([0.05, 0.2])] = 10.0 ** rng.integers(8, 16) - 1
    return X


def _generate_indicators_and_decimals(rng, shape):
    """One measurement, and either a category's indicators or independent ones."""
    X, (row_count, column_count) = _generate_decimals(rng, shape), shape
    levels = rng.integers(0, column_count, (row_count, 1)) == np.arange(1, column_count)
    X[:, 1:] = levels if rng.random() < 0.5 else rng.random(levels.shape) < 0.4
    return X


def _generate_duplicates(rng, shape):
    return _generate_lattice(rng, shape)[rng.integers(0, shape[0] // 2, shape[0])]


def _generate_zero_inflated(rng, shape):
    return _generate_decimals(rng, shape) * (rng.random(shape) < 0.4)


def _generate_sum_column(rng, shape):
    X = np.round(_generate_decimals(rng, (shape[0], max(shape[1], 2))) + rng.choice([0, 1e6]), 1)
    X[:, -1] = np.round(X[:, :-1].sum(axis=1), 1)
    return X


def _generate_rounded_sum(rng, shape):
    X = np.round(rng.lognormal(1, 1, (shape[0], max(shape[1], 2))), 7)
    X[:, -1] = _round_significant(X[:, :-1].sum(axis=1), 6)
    return X


def _generate_p_values(rng, shape):
    """Uniform values mixed with values as small as 1e-300, beside measurements."""
    X = np.round(rng.normal(5, 1, shape), 4)
    exponents = rng.uniform(-rng.choice([20, 60, 300]), 0, len(X))
    is_significant = rng.random(len(X)) < rng.choice([0.3, 0.6, 1.0])
    X[:, 0] = _round_significant(np.where(is_significant, 10**exponents, rng.random(len(X))), 4)
    return X


def _generate_wide_ranges(rng, shape):
    """Every column spans up to 200 orders of magnitude, with one sign or both."""
    exponents = rng.uniform(-1, 1, shape) * rng.choice([12, 30, 100])
    return _round_significant(10**exponents * rng.choice([1, rng.choice([-1, 1])], shape), 4)


def _generate_close_small_values(rng, shape):
    """Values near 1e-6 that differ in their tenth digit, below a median near 5."""
    X = np.round(rng.normal(5, 1, shape), 4)
    small_count = len(X) // 3
    X[:small_count, 0] = _round_significant(1e-6 + 1e-15 * rng.permutation(small_count), 12)
    return X


TABLE_KINDS = {
    "decimals": _generate_decimals,
    "likert": lambda rng, shape: rng.integers(1, 6, shape).astype(float),
    "dummies": lambda rng, shape: rng.integers(0, 2, shape).astype(float),
    "mixed": _generate_indicators_and_decimals,
    "duplicated": _generate_duplicates,
    "zero-inflated": _generate_zero_inflated,
    "offset": _generate_offsets,
    "epoch": _generate_timestamps,
    "scales": _generate_mixed_scales,
    "outlier": _generate_outlier,
    "missing codes": _generate_missing_codes,
    "sum column": _generate_sum_column,
    "rounded sum": _generate_rounded_sum,
    "heavy tails": lambda rng, shape: _round_significant(rng.lognormal(0, 4, shape), 3),
}
# Columns whose values span more orders of magnitude than a float has digits.
WIDE_RANGE_KINDS = {
    "p-values": _generate_p_values,
    "wide ranges": _generate_wide_ranges,
    "close small values": _generate_close_small_values,
}
ALL_TABLE_KINDS = TABLE_KINDS | WIDE_RANGE_KINDS


def make_degenerate_table(kind, seed, row_count, column_count, noise=1.0):
    """Return (X, signs). The signs follow the columns' ranks less closely as `noise` grows."""
    rng = np.random.default_rng([seed, row_count, column_count])
    X = ALL_TABLE_KINDS[kind](rng, (row_count, column_count))
    ranks = (X[:, None] > X).mean(axis=1) + (X[:, None] >= X).mean(axis=1)
    signal = ranks @ rng.normal(size=X.shape[1])
    scores = signal + noise * (signal.std() + 1e-9) * rng.normal(size=row_count)
    return np.ascontiguousarray(X), np.where(scores.argsort().argsort() < row_count // 2, -1.0, 1.0)
