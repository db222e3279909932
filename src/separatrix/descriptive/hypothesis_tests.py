"""The significance tests of a discriminant analysis, as SPSS defines them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from separatrix.arrays import FloatArray
from separatrix.methods.gaussian import ClassMoments
from separatrix.solvers.gaussian.spectrum import decompose_covariance, get_diagonal


@dataclass(frozen=True)
class MeansTest:
    """The test of equal mean vectors.

    `f` is Rao's, which is exact for up to three classes, and `chi2` is Bartlett's. `eigenvalue` and
    `canonical_correlation` are the first function's. With more than two classes, `mahalanobis_d2`
    and `hotelling_t2` are NaN.
    """

    wilks_lambda: float
    eigenvalue: float
    canonical_correlation: float
    mahalanobis_d2: float
    hotelling_t2: float
    f: float
    df1: int
    df2: float
    p_value: float
    chi2: float
    chi2_p_value: float


@dataclass(frozen=True)
class BoxM:
    """The test of equal covariance matrices. `df1` applies to both approximations."""

    m: float
    f: float
    df1: int
    df2: float
    p_value: float
    chi2: float
    chi2_p_value: float
    log_determinants: tuple[float, ...]
    pooled_log_determinant: float


def convert_count(total_weight: float) -> float:
    """Return an integral weight as an int, so that it is printed as one."""
    return int(total_weight) if float(total_weight).is_integer() else float(total_weight)


def compute_means_test(eigenvalues: FloatArray, totals: FloatArray, column_count: int) -> MeansTest:
    """An eigenvalue is infinite if the classes differ in a direction without variance."""
    case_count, log_lambda = float(totals.sum()), -float(np.log1p(eigenvalues).sum())
    hotelling_t2 = float(eigenvalues[0]) * (case_count - 2) if len(totals) == 2 else np.nan
    return MeansTest(
        wilks_lambda=float(np.exp(log_lambda)),
        eigenvalue=float(eigenvalues[0]),
        canonical_correlation=float(np.sqrt(1 - 1 / (1 + eigenvalues[0]))),
        mahalanobis_d2=hotelling_t2 * float((1 / totals).sum()),
        hotelling_t2=hotelling_t2,
        **compute_wilks_test(log_lambda, case_count, column_count, len(totals) - 1),
    )


def compute_wilks_test(log_lambda: float, n: float, p: int, q: int) -> dict[str, Any]:
    """Return Rao's F and Bartlett's chi-squared for `n` units, `p` variables and `q` contrasts."""
    multiplier, df1 = n - 1 - (p + q + 1) / 2, p * q
    root = ((df1**2 - 4) / (p**2 + q**2 - 5)) ** 0.5 if min(p, q) > 1 else 1.0
    df2 = convert_count(multiplier * root - (df1 - 2) / 2)
    f = float(np.expm1(-log_lambda / root)) * df2 / df1 if df1 else np.nan
    chi2 = -multiplier * log_lambda
    return {
        "f": f,
        "df1": df1,
        "df2": df2,
        "p_value": float(fdtrc(df1, df2, f)),
        "chi2": chi2,
        "chi2_p_value": float(chdtrc(df1, chi2)),
    }


def compute_box_m(moments: ClassMoments) -> BoxM | None:
    """Return Box's (1949) test, or None if a class's covariance matrix is singular."""
    covariances = np.concatenate(
        [moments.compute_covariances()[0], moments.compute_pooled_covariance()]
    )
    p, dof = covariances.shape[1], moments.sizes.dof[0]
    if dof.min() < p or not get_diagonal(covariances).all():
        return None
    decomposition = decompose_covariance(covariances)
    if decomposition.is_null.any():
        return None
    *log_determinants, pooled_log_determinant = decomposition.compute_log_determinant().tolist()
    m = max(0.0, float(dof.sum() * pooled_log_determinant - dof @ log_determinants))
    # c1, c2 and b are Box's constants.
    q = len(dof) - 1
    df1 = q * p * (p + 1) // 2
    c1 = float((1 / dof).sum() - 1 / dof.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * q)
    c2 = float((dof**-2).sum() - dof.sum() ** -2) * (p - 1) * (p + 2) / (6 * q)
    df2 = (df1 + 2) / abs(c2 - c1**2)
    if c2 > c1**2:
        f = m * (1 - c1 - df1 / df2) / df1
    else:
        b = df2 / (1 - c1 + 2 / df2)
        f = df2 * m / (df1 * (b - m)) if m < b else np.inf
    return BoxM(
        m=m,
        f=f,
        df1=df1,
        df2=df2,
        p_value=float(fdtrc(df1, df2, f)),
        chi2=m * (1 - c1),
        chi2_p_value=float(chdtrc(df1, m * (1 - c1))),
        log_determinants=tuple(log_determinants),
        pooled_log_determinant=pooled_log_determinant,
    )
