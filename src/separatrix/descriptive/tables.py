"""The two-class coefficient and regression tables, each with the intercept in its last row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from separatrix.dataset import INTERCEPT
from separatrix.descriptive import canonical_tables
from separatrix.descriptive.analysis import DiscriminantAnalysis
from separatrix.methods.gaussian import ClassMoments
from separatrix.methods.least_squares import RegressionBatch, solve_regression
from separatrix.methods.sandwich import compute_clustered_se
from separatrix.solvers.gaussian.spectrum import decompose_covariance

_CANONICAL_COLUMNS = (
    "raw",
    "standardised",
    "structure",
    "structure_total",
    "function_negative",
    "function_positive",
)


def build_coefficient_table(analysis: DiscriminantAnalysis) -> pd.DataFrame:
    fisher = analysis.functions.to_linear_batch()
    canonical_columns = np.full((len(_CANONICAL_COLUMNS), analysis.dataset.X.shape[1] + 1), np.nan)
    if analysis.canonical is not None:
        canonical_columns[0] = canonical_tables.compute_raw_coefficients(analysis)[:, 0]
        canonical_columns[1, :-1] = canonical_tables.compute_standardized_coefficients(analysis).T
        canonical_columns[2, :-1] = canonical_tables.compute_structure_matrix(analysis).T
        canonical_columns[3, :-1] = canonical_tables.compute_structure_matrix(analysis, True).T
        canonical_columns[4:] = canonical_tables.compute_classification_functions(analysis).T
    return pd.DataFrame(
        {
            "term": [*analysis.dataset.terms, INTERCEPT],
            "fisher": analysis.expand_to_terms(fisher.coef[0], fisher.intercept[0]),
            **dict(zip(_CANONICAL_COLUMNS, canonical_columns, strict=True)),
        }
    )


def build_regression_table(analysis: DiscriminantAnalysis) -> tuple[pd.DataFrame, float]:
    """Return the table of the regression of the signs on the admitted columns, and its R^2."""
    assert analysis.moments is not None
    moments = analysis.moments.select_columns(analysis.columns)
    fit = solve_regression(moments)
    if analysis.dataset.groups is not None and fit.r_squared[0] < 1:
        fit = _apply_clustered_se(fit, analysis, moments)
    names = ("estimate", "se", "t", "p_value", "low", "high")
    statistics = (fit.coef, fit.se, *fit.compute_t_tests(), *fit.compute_intervals())
    table = {
        name: analysis.expand_to_terms(values[0, 1:], values[0, 0])
        for name, values in zip(names, statistics, strict=True)
    }
    terms = [*analysis.dataset.terms, INTERCEPT]
    return pd.DataFrame({"term": terms, **table}), float(fit.r_squared[0])


def _apply_clustered_se(
    fit: RegressionBatch, analysis: DiscriminantAnalysis, moments: ClassMoments
) -> RegressionBatch:
    dataset = analysis.dataset
    assert dataset.groups is not None
    weights, total_weight = dataset.weights, dataset.weights.sum()
    means = moments.sizes.totals[0] @ moments.means[0] / total_weight
    centered = dataset.X[:, analysis.columns] - means
    residuals = dataset.signs - weights @ dataset.signs / total_weight - centered @ fit.coef[0, 1:]
    slopes = decompose_covariance(moments.compute_total_scatter()[1][0]).solve(centered)
    influences = np.column_stack([1 / total_weight - slopes @ means, slopes])
    se, dof = compute_clustered_se(influences * (weights * residuals)[:, None], dataset.groups)
    se *= np.sqrt((total_weight - 1) / fit.df_residual[0])
    return replace(fit, se=se[None], df_residual=np.array([float(dof)]))
