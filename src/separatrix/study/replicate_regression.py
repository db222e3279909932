"""Shinmura's Table 6: how many folds' regression coefficients fall outside classical intervals.

The paper's interval is that of the pseudo-population, the sample copied k times, which is about
the square root of k times too narrow. The interval for the sample's own size is given beside it.
"""

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.methods.least_squares import fit_regression
from separatrix.study.fitting import BATCH_CELL_COUNT

REGRESSION_COUNT_COLUMNS = ("outside_pseudo", "outside")
REGRESSION_COLUMNS = (
    *("estimate", "pseudo_low", "pseudo_high", "outside_pseudo"),
    *("low", "high", "outside"),
)


def summarize_regressions(X: FloatArray, signs: FloatArray, weights: np.ndarray) -> FloatArray:
    """Return `[term, REGRESSION_COLUMNS]`, with the intercept last.

    `weights[0]` is the sample and the other rows are its folds. An undetermined coefficient is NaN
    and is never counted as outside.
    """
    fold_count = len(weights) - 1
    classical = fit_regression(X, signs, np.outer([float(fold_count), 1.0], weights[0]))
    batches = np.array_split(weights[1:], min(fold_count, 1 + weights.size // BATCH_CELL_COUNT))
    coef = np.vstack([fit_regression(X, signs, batch.astype(float)).coef for batch in batches])
    columns = [classical.coef[1]]
    for low, high in zip(*classical.compute_intervals(), strict=True):
        columns += [low, high, np.sum((coef < low) | (coef > high), axis=0)]
    return np.roll(np.column_stack(columns), -1, axis=0)
