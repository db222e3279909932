"""Forward stepwise selection by Wilks' lambda, as in stepwise discriminant analysis.

The responses are the +1/-1 indicators of all classes but the first. With two classes, the F to
enter is the partial F of the regression on y = +1/-1. Only the cross-products of entered columns
are formed, which suits wide data.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset, Subset
from separatrix.solvers.conditioning.cholesky import append_cholesky_column, compute_cholesky_factor
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# Variables within this relative difference are tied and the first enters, so that rounding never
# decides the path.
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Step:
    """One variable's entry. `rank` and `rss`, the residual sum of squares, are those after it."""

    variable: int
    f: float
    p_value: float
    rank: int
    rss: float


class StepwiseSelector:
    """Finds one dataset's path under any case weights, starting from the variables `force_in`."""

    def __init__(self, dataset: Dataset, force_in: Subset = ()) -> None:
        self.force_in = force_in
        self._data = _build_regression_data(dataset)
        offsets = accumulate((len(variable.terms) for variable in dataset.variables), initial=0)
        self._column_ranges = [range(start, stop) for start, stop in pairwise(offsets)]

    def find_path(self, weights: FloatArray, max_length: int) -> list[Step]:
        """Return at most `max_length` steps; fewer if no further variable increases the rank."""
        widths = sorted(map(len, self._column_ranges), reverse=True)
        max_rank = sum(widths[: len(self.force_in) + max_length])
        regression = _IncrementalRegression(self._data, weights, self._column_ranges, max_rank)
        for variable in self.force_in:
            regression.add_variable(variable)
        path: list[Step] = []
        while len(path) < max_length and (step := regression.add_best_variable()):
            path.append(step)
        return path


def get_path_subsets(path: list[Step], force_in: Subset = ()) -> tuple[Subset, ...]:
    """Return the subset after each step, preceded by `force_in` if that is not empty."""
    entered = [step.variable for step in path]
    lengths = range(0 if force_in else 1, len(path) + 1)
    return tuple(tuple(sorted([*force_in, *entered[:length]])) for length in lengths)


def build_step_table(dataset: Dataset, path: list[Step], force_in: Subset = ()) -> pd.DataFrame:
    """Return a row per step. AIC and BIC include the likelihood's constant, as in R's `AIC`.

    They and Cp describe the regression on one response, so they are NaN beyond two classes.
    """
    case_count = dataset.weights.sum()
    rss = np.array([step.rss if len(dataset.classes) == 2 else np.nan for step in path])
    rank = np.array([step.rank for step in path])
    with np.errstate(divide="ignore", invalid="ignore"):
        deviance = case_count * (np.log(2 * np.pi * rss / case_count) + 1)
        mallows_cp = rss / _estimate_full_model_variance(dataset) - case_count + 2 * (rank + 1)
    subsets = get_path_subsets(path, force_in)[bool(force_in) :]
    return pd.DataFrame(
        {
            "step": np.arange(1, len(path) + 1),
            "entered": [dataset.variables[step.variable].name for step in path],
            "features": [dataset.format_subset(subset) for subset in subsets],
            "f": [step.f for step in path],
            "p_value": [step.p_value for step in path],
            "aic": deviance + 2 * (rank + 2),
            "bic": deviance + np.log(case_count) * (rank + 2),
            "cp": mallows_cp,
        }
    )


def _build_regression_data(dataset: Dataset) -> FloatArray:
    """Return `X`, scaled to [-1, 1] so that no square overflows, and then the responses."""
    centered = dataset.X - np.median(dataset.X, axis=0)
    scales = np.abs(centered).max(axis=0)
    responses = 2.0 * (dataset.y[:, None] == np.arange(1, len(dataset.classes))) - 1
    return np.column_stack([centered / np.where(scales > 0, scales, 1), responses])


def _center_weighted_rows(data: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the rows with positive weight, centered and multiplied by the weight's square root."""
    is_present = weights > 0
    rows, weights = data[is_present], weights[is_present]
    rows -= rows[0].copy()  # A constant column becomes exactly zero.
    rows -= weights @ rows / weights.sum()
    rows *= np.sqrt(weights)[:, None]
    return rows


def _estimate_full_model_variance(dataset: Dataset) -> float:
    """Return the denominator of Mallows' Cp, or NaN if the columns can fit y exactly."""
    if dataset.X.shape[1] >= dataset.row_count - 1:
        return np.nan
    data = _center_weighted_rows(_build_regression_data(dataset), dataset.weights)
    *pivots, residual_norm = compute_cholesky_factor(
        data.T @ data, COLLINEARITY_TOLERANCE
    ).diagonal()
    residual_df = dataset.weights.sum() - np.count_nonzero(pivots) - 1
    return residual_norm**2 / residual_df if residual_norm else np.nan


class _IncrementalRegression:
    """A pivoted Cholesky factor of the weighted cross-products. The responses end `data`."""

    def __init__(
        self, data: FloatArray, weights: FloatArray, column_ranges: list[range], max_rank: int
    ) -> None:
        self._data = data = _center_weighted_rows(data, weights)
        self._case_count = weights.sum()
        self._column_ranges = column_ranges
        self._first_columns = np.array([columns.start for columns in column_ranges])
        self._responses = np.arange(column_ranges[-1].stop, data.shape[1])
        self._category_grams = {}
        for variable, columns in enumerate(column_ranges):
            if len(columns) > 1:
                block = data[:, [*columns, *self._responses]]
                self._category_grams[variable] = block.T @ block
        self._total_squares = np.einsum("ij,ij->j", data, data)
        self._residual_squares = self._total_squares.copy()
        self._residual_y_products = data[:, self._responses].T @ data
        self._factor = np.zeros((data.shape[1], max_rank))
        self._rank = 0

    @property
    def rss(self) -> float:
        return self._residual_squares[-1] if self._is_independent(-1) else 0.0

    def add_best_variable(self) -> Step | None:
        """Add the variable with the smallest p-value, or return None if none can enter."""
        whitening, min_lambda = self._whiten_responses()
        explained, added_ranks = self._compute_explained_fractions(whitening)
        residual_dfs = self._case_count - 1 - self._rank - added_ranks
        response_count = max(len(whitening), 1)
        eligible = np.flatnonzero((added_ranks > 0) & (residual_dfs > response_count - 1))
        if not len(eligible):
            return None
        explained = np.where(1 - explained <= min_lambda, 1.0, explained)[eligible]
        f, p_values = _compute_rao_f(
            explained, response_count, added_ranks[eligible], residual_dfs[eligible]
        )
        # Categories differ in degrees of freedom, so p-values rank; F decides if they underflow.
        is_smallest = p_values <= p_values.min() * (1 + _TIE_TOLERANCE)
        best = np.argmax(is_smallest & (f >= f[is_smallest].max() * (1 - _TIE_TOLERANCE)))
        self.add_variable(eligible[best])
        return Step(int(eligible[best]), f[best], p_values[best], self._rank, self.rss)

    def add_variable(self, variable: int) -> None:
        for column in self._column_ranges[variable]:
            if self._is_independent(column):
                self._add_column(column)

    def _add_column(self, column: int) -> None:
        self._factor[:, self._rank] = self._data[:, column] @ self._data
        append_cholesky_column(self._factor, self._rank, column, self._residual_squares[column])
        loadings = self._factor[:, self._rank]
        self._residual_squares -= loadings**2
        self._residual_y_products -= loadings[self._responses, None] * loadings
        self._rank += 1

    def _is_independent(self, columns: int | IntArray) -> BoolArray:
        """Whether the columns are not linear combinations of those entered."""
        min_squares = COLLINEARITY_TOLERANCE * self._total_squares[columns]
        return self._residual_squares[columns] > min_squares

    def _whiten_responses(self) -> tuple[FloatArray, float]:
        """Return `[direction, response]`, which gives the responses orthonormal residuals.

        It omits directions that are fitted exactly. The second result is the partial Wilks' lambda
        at or below which a variable would fit one more exactly.
        """
        scales = np.sqrt(self._total_squares[self._responses])
        scales[scales == 0] = np.inf
        products = self._residual_y_products[:, self._responses] / scales / scales[:, None]
        variances, directions = np.linalg.eigh(products)
        is_kept = variances > COLLINEARITY_TOLERANCE
        whitening = directions.T[is_kept] / np.sqrt(variances[is_kept, None]) / scales
        return whitening, COLLINEARITY_TOLERANCE / variances[is_kept].min(initial=np.inf)

    def _compute_explained_fractions(self, whitening: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return 1 minus each variable's partial Wilks' lambda, and its added rank."""
        columns = self._first_columns
        is_independent = self._is_independent(columns)
        denominators = np.where(is_independent, self._residual_squares[columns], np.inf)
        products = whitening @ self._residual_y_products[:, columns]
        fractions = np.square(products).sum(axis=0) / denominators
        added_ranks = is_independent.astype(float)
        for variable in self._category_grams:
            loadings = whitening @ self._compute_category_loadings(variable)
            squared_correlations = np.linalg.eigvalsh(loadings.T @ loadings)
            fractions[variable] = 1 - np.prod(1 - squared_correlations)
            added_ranks[variable] = loadings.shape[1]
        return fractions, added_ranks

    def _compute_category_loadings(self, variable: int) -> FloatArray:
        """Return `[response, direction]` for an orthonormal basis of the category's residuals."""
        columns = np.array([*self._column_ranges[variable], *self._responses])
        response_count = len(self._responses)
        is_kept = self._is_independent(columns)
        is_kept[-response_count:] = True
        loadings = self._factor[columns[is_kept], : self._rank]
        gram = self._category_grams[variable][np.ix_(is_kept, is_kept)] - loadings @ loadings.T
        lower = compute_cholesky_factor(gram, COLLINEARITY_TOLERANCE)
        return lower[-response_count:, np.flatnonzero(lower.diagonal()[:-response_count])]


def _compute_rao_f(
    explained: FloatArray, response_count: int, added_ranks: FloatArray, residual_dfs: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return Rao's F and its p-value for Wilks' lambda = 1 - `explained`.

    It is exact unless both `response_count` and the added rank exceed 2.
    """
    numerator_dfs = response_count * added_ranks
    divisors = response_count**2 + added_ranks**2 - 5
    powers = np.sqrt(np.where(divisors > 0, (numerator_dfs**2 - 4) / np.maximum(divisors, 1), 1))
    denominator_dfs = powers * (residual_dfs + (added_ranks - response_count - 1) / 2)
    denominator_dfs -= numerator_dfs / 2 - 1
    with np.errstate(divide="ignore"):
        f = np.expm1(-np.log1p(-explained) / powers) * denominator_dfs / numerator_dfs
    return f, fdtrc(numerator_dfs, denominator_dfs, f)
