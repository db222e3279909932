"""The least-squares regression of the signs on X, whose slopes are proportional to Fisher's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from separatrix.arrays import BoolArray, FloatArray
from separatrix.methods.gaussian import (
    ClassMoments,
    convert_signs_to_indices,
)
from separatrix.solvers.gaussian.spectrum import Spectrum, compute_reciprocal
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE


@dataclass(frozen=True)
class RegressionBatch:
    """One regression per replicate. `coef` and `se` are `[replicate, term]`, intercept first.

    A coefficient that is not estimable, such as that of a constant or collinear column, is NaN.
    """

    coef: FloatArray
    se: FloatArray
    df_residual: FloatArray
    sigma: FloatArray
    r_squared: FloatArray

    def compute_intervals(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        half_widths = stdtrit(self.df_residual, (1 + level) / 2)[:, None] * self.se
        return self.coef - half_widths, self.coef + half_widths

    def compute_t_tests(self) -> tuple[FloatArray, FloatArray]:
        """Return each coefficient's t statistic and two-sided p-value; NaN for an exact fit."""
        t = self.coef / np.where(self.se > 0, self.se, np.nan)
        return t, 2 * stdtr(self.df_residual[:, None], -np.abs(t))


def fit_regression(X: FloatArray, signs: FloatArray, weights: FloatArray) -> RegressionBatch:
    """Weights are frequencies, so a weight of 100 gives the intervals of 100 copies."""
    replicate_count, column_count = len(weights), X.shape[1]
    if column_count >= len(X):
        by_term = np.full((2, replicate_count, 1 + column_count), np.nan)
        return RegressionBatch(*by_term, *np.full((3, replicate_count), np.nan))
    return solve_regression(ClassMoments.from_data(X, convert_signs_to_indices(signs), weights))


def solve_regression(moments: ClassMoments) -> RegressionBatch:
    """Return the regressions that two classes' moments determine."""
    total_weight = moments.sizes.totals.sum(axis=1)
    proportions = moments.sizes.totals * compute_reciprocal(total_weight)[:, None]
    mean_deviations, scatter = moments.compute_total_scatter()
    mean_differences = mean_deviations[:, 1] - mean_deviations[:, 0]
    response_scatter = 4 * total_weight * proportions.prod(axis=1)

    spectrum = Spectrum.from_covariance(scatter)
    whitening = spectrum.compute_whitening() * ~spectrum.is_null[..., None]
    effects = np.einsum("kaj,kj->ka", whitening, mean_differences * response_scatter[:, None] / 2)
    r_squared = np.square(effects).sum(axis=1) * compute_reciprocal(response_scatter)
    r_squared[r_squared > 1 - COLLINEARITY_TOLERANCE] = 1.0
    df_residual = total_weight - spectrum.rank - 1
    residual_scatter = (1 - r_squared) * response_scatter
    sigma = np.sqrt(residual_scatter / np.where(df_residual > 0, df_residual, np.nan))

    # Each coefficient is a contrast of the slopes: the intercept's is minus the column means.
    column_means = np.einsum("kc,kcj->kj", proportions, moments.means)
    identity = np.broadcast_to(np.eye(scatter.shape[1]), scatter.shape)
    contrasts = np.concatenate([-column_means[:, None], identity], axis=1)
    loadings = contrasts @ whitening.swapaxes(1, 2)
    coef = np.einsum("kta,ka->kt", loadings, effects)
    variances = np.square(loadings).sum(axis=2)
    coef[:, 0] += proportions[:, 1] - proportions[:, 0]
    variances[:, 0] += compute_reciprocal(total_weight)
    is_inestimable = _find_inestimable_terms(contrasts, spectrum)
    coef[is_inestimable] = variances[is_inestimable] = np.nan
    return RegressionBatch(coef, sigma[:, None] * np.sqrt(variances), df_residual, sigma, r_squared)


def _find_inestimable_terms(contrasts: FloatArray, spectrum: Spectrum) -> BoolArray:
    """Return `[replicate, term]`: whether the term's contrast has a part in the null space."""
    is_inestimable = np.zeros(contrasts.shape[:2], dtype=bool)
    if spectrum.is_null.any():
        squares = np.square(contrasts * spectrum.inverse_sd[:, None] @ spectrum.eigenvectors)
        null_squares = (squares * spectrum.is_null[:, None]).sum(axis=2)
        is_inestimable = null_squares > COLLINEARITY_TOLERANCE * squares.sum(axis=2)
    is_inestimable[:, 1:] |= spectrum.inverse_sd == 0
    return is_inestimable
