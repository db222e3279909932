"""Factors that scale the covariance of a normal sample's central cases up to the population's.

The small-sample part follows the curves of Pison, Van Aelst and Willems (2002), with the constants
that R's robustbase uses. It makes the p-th root of the determinant unbiased.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaincinv

from separatrix.arrays import FloatArray

# The probability that a normal case is within the cutoff for outliers.
INLIER_PROBABILITY = 0.975


@dataclass(frozen=True)
class CovarianceCorrection:
    """The correction of one MCD estimate, for n cases in p dimensions.

    Attributes
    ----------
    univariate, bivariate : (a, b)
        For p = 1 and 2, the small-sample shortfall of the estimate is exp(a) / n^b.
    at_2_p_squared, at_3_p_squared : (c, d)
        For p > 2 it is c / p^d at n = 2 p^2 and at n = 3 p^2, and a power of n in between.
    min_ratio : float
        Near n = p the curves fall to zero, but simulated estimates stay at about this ratio.
    nominal_fraction : float, optional
        The central fraction for the consistency factor; by default, the fraction kept.
    """

    univariate: tuple[float, float]
    bivariate: tuple[float, float]
    at_2_p_squared: tuple[float, float]
    at_3_p_squared: tuple[float, float]
    min_ratio: float
    nominal_fraction: float | None = None

    def compute_factor(self, p: FloatArray, n: FloatArray, kept_count: FloatArray) -> FloatArray:
        """Return the factor for an estimate from `kept_count` of the `n` cases; 1 if from all."""
        kept_fraction = np.minimum(1, kept_count / n)
        consistency = compute_consistency_factor(p, self.nominal_fraction or kept_fraction)
        return np.where(kept_fraction < 1 - 1e-12, consistency / self._compute_ratio(p, n), 1.0)

    def _compute_ratio(self, p: FloatArray, n: FloatArray) -> FloatArray:
        """Return the expected ratio of the consistent estimate to the true covariance."""
        univariate, bivariate = (np.exp(a) / n**b for a, b in (self.univariate, self.bivariate))
        first, second = (c / p**d for c, d in (self.at_2_p_squared, self.at_3_p_squared))
        multivariate = first * (2 * p**2 / n) ** (np.log(first / second) / np.log(1.5))
        shortfall = np.where(p == 1, univariate, np.where(p == 2, bivariate, multivariate))
        return np.maximum(self.min_ratio, 1 - shortfall)


RAW_CORRECTION = CovarianceCorrection(
    univariate=(0.262024211897096, 0.604756680630497),
    bivariate=(0.673292623522027, 0.691365864961895),
    at_2_p_squared=(1.42764571687802, 1.26263336932151),
    at_3_p_squared=(1.06141115981725, 1.28907991440387),
    min_ratio=0.25,
)
# Reweighting trims the same fraction of the clean cases however many outliers it also removes, so
# the fraction kept would overstate the factor. robustbase does the same from version 0.99-0.
REWEIGHTED_CORRECTION = CovarianceCorrection(
    univariate=(1.11098143415027, 1.5182890270453),
    bivariate=(3.11101712909049, 1.91401056721863),
    at_2_p_squared=(1.02842572724793, 1.67659883081926),
    at_3_p_squared=(0.26800273450853, 1.35968562893582),
    min_ratio=0.45,
    nominal_fraction=INLIER_PROBABILITY,
)


def compute_consistency_factor(p: FloatArray, central_fraction: FloatArray | float) -> FloatArray:
    """Return the factor for the `central_fraction` of a large normal sample in `p` dimensions."""
    return central_fraction / gammainc(p / 2 + 1, gammaincinv(p / 2, central_fraction))
