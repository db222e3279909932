"""Standard errors, Wald intervals and likelihood statistics for logistic regression."""

from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import INTERCEPT, Dataset
from separatrix.messages import format_count
from separatrix.methods.convex_design import build_full_rank_design
from separatrix.methods.logistic import LogisticBatch, Separation, fit_logistic
from separatrix.methods.logistic_separation import find_separated_cases, fit_separating_direction
from separatrix.methods.sandwich import compute_clustered_se

SEPARATION_NAMES = {
    Separation.NONE: "none",
    Separation.QUASI_COMPLETE: "quasi-complete",
    Separation.COMPLETE: "complete",
}
# A smaller standardized coefficient in a linear dependency among columns is rounding error.
_MIN_DEPENDENCY_COEFFICIENT = 1e-7


@dataclass(frozen=True, kw_only=True)
class LogisticInference:
    """Inference for the fitted model, before any threshold is folded into its intercept.

    Attributes
    ----------
    table : DataFrame
        A row per term, the intercept first: `term`, `estimate`, `se`, `z`, `p_value`, the 95 % Wald
        interval `ci_low` and `ci_high`, and `odds_ratio`, `odds_low` and `odds_high`.
    separation : {"none", "quasi-complete", "complete"}
    separated_rows : array of int
        The cases that separation predicts with certainty.
    infinite, aliased : tuple of str
        The terms whose estimate is infinite, and those that earlier terms reproduce. Neither kind
        has a standard error.
    notes : tuple of str
        How the standard errors allow for subject groups, if there are any.
    """

    table: pd.DataFrame
    firth: bool
    separation: str
    separated_rows: IntArray
    infinite: tuple[str, ...]
    aliased: tuple[str, ...]
    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    notes: tuple[str, ...] = ()


def compute_logistic_inference(dataset: Dataset, *, firth: bool = False) -> LogisticInference:
    """Fit the model and test each term. With subject groups the tests are cluster-robust."""
    X, signs, weights = dataset.X, dataset.signs, dataset.weights
    unpenalized = fit_logistic(X, signs, weights[None])
    batch = fit_logistic(X, signs, weights[None], firth=True) if firth else unpenalized
    assert unpenalized.separation is not None
    separation = Separation(unpenalized.separation[0])
    is_separated = (weights > 0) & (separation == Separation.COMPLETE)
    if separation == Separation.QUASI_COMPLETE:
        is_separated = find_separated_cases(X, signs, weights[None])[0]

    # In the limit, a separated case adds nothing to the likelihood or to the information.
    informative_weights = weights if firth else weights * ~is_separated
    margins = signs * batch.compute_scores(X)[0]
    # Adding 0.0 turns -0.0 into 0.0.
    log_likelihood = -float(informative_weights @ np.logaddexp(0, -margins)) + 0.0
    estimates = np.append(batch.intercept, batch.coef)
    is_in_model = np.append(True, build_full_rank_design(X, signs, weights[None]).is_kept)
    se, dof = _compute_standard_errors(dataset, informative_weights, margins, is_in_model, firth)
    is_infinite = np.isnan(se) & (is_in_model | (estimates != 0))
    is_infinite &= is_separated.any() and not firth
    if is_infinite.any():
        estimates[is_infinite] = _compute_limits(dataset, is_separated, unpenalized)[is_infinite]
    is_aliased = ~is_in_model & ~is_infinite
    if firth and estimates[is_aliased].any():
        # On wide data the solution uses all the columns, and the cases determine none of them.
        se[:], is_aliased[:] = np.nan, False
    estimates[is_aliased] = np.nan

    terms = np.array([INTERCEPT, *dataset.terms], dtype=object)
    totals = np.bincount(dataset.y, weights)
    return LogisticInference(
        table=_build_wald_table(terms, estimates, se, dof),
        firth=firth,
        separation=SEPARATION_NAMES[separation],
        separated_rows=dataset.row_ids[is_separated],
        infinite=tuple(terms[is_infinite]),
        aliased=tuple(terms[is_aliased]),
        log_likelihood=log_likelihood,
        deviance=abs(2 * log_likelihood),
        null_deviance=float(-2 * totals @ np.log(totals / totals.sum())),
        aic=2 * (int(is_in_model.sum()) - log_likelihood),
        notes=() if dof == inf else (_format_subject_note(int(dof)),),
    )


def _format_subject_note(dof: int) -> str:
    return (
        f"The standard errors are cluster-robust over {format_count(dof + 1, 'subject')}, and the "
        f"tests and intervals use t with {format_count(dof, 'degree')} of freedom. The deviance "
        "and AIC assume independent cases."
    )


def _compute_standard_errors(
    dataset: Dataset, weights: FloatArray, margins: FloatArray, is_in_model: BoolArray, firth: bool
) -> tuple[FloatArray, float]:
    """Return each term's standard error, NaN if it is inestimable, and the degrees of freedom."""
    se, rows = np.full(len(is_in_model), np.nan), weights > 0
    if not rows.any() or not np.isfinite(margins).all():
        return se, inf
    weights, margins = weights[rows], margins[rows]
    design = build_full_rank_design(dataset.X[rows], dataset.signs[rows], weights[None])
    is_independent = np.append(True, design.is_kept) & is_in_model
    scaled = np.column_stack([np.ones(len(weights)), (design.X - design.centers) / design.scales])
    # The user's intercept is this contrast of the coefficients of `scaled`.
    intercept_contrast = np.append(1.0, -design.centers / design.scales)

    odds = np.exp(-np.abs(margins))
    root_curvatures = np.sqrt(weights * odds) / (1 + odds)
    columns = scaled[:, is_independent]
    inverse_factor = np.linalg.inv(np.linalg.qr(root_curvatures[:, None] * columns, mode="r"))
    # The covariance matrix of the estimates is `loadings @ loadings.T`.
    loadings = inverse_factor / np.append(1.0, design.scales)[is_independent, None]
    loadings[0] = intercept_contrast[is_independent] @ inverse_factor
    se[is_independent], dof = np.linalg.norm(loadings, axis=1), inf
    if dataset.groups is not None:
        whitened = columns @ inverse_factor
        error_probabilities = np.where(margins > 0, odds, 1.0) / (1 + odds)
        residuals = weights * error_probabilities
        influences = (design.signs * residuals)[:, None] * (whitened @ loadings.T)
        clustered_se, dof = compute_clustered_se(influences, dataset.groups[rows])
        # Under separation Firth's residuals are small by construction, so the sandwich is too.
        se[is_independent] = np.maximum(clustered_se, se[is_independent]) if firth else clustered_se

    is_dependent = is_in_model & ~is_independent
    if is_dependent.any():
        is_estimable = _find_estimable_terms(
            scaled, intercept_contrast, is_independent, is_dependent
        )
        se[is_independent] = np.where(is_estimable, se[is_independent], np.nan)
    return se, dof


def _find_estimable_terms(
    scaled: FloatArray,
    intercept_contrast: FloatArray,
    is_independent: BoolArray,
    is_dependent: BoolArray,
) -> BoolArray:
    """Return the independent terms that have no part in reproducing a dependent one.

    Any other term can change, together with a dependent one, without changing a score.
    """
    normalized = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    coef = np.linalg.lstsq(normalized[:, is_independent], normalized[:, is_dependent])[0]
    coef[0] = intercept_contrast[is_independent] @ coef - intercept_contrast[is_dependent]
    return (np.abs(coef) < _MIN_DEPENDENCY_COEFFICIENT).all(axis=1)


def _compute_limits(dataset: Dataset, is_separated: BoolArray, batch: LogisticBatch) -> FloatArray:
    """Return infinity with each term's sign in the separating direction; NaN where that is 0."""
    coef, intercept = batch.coef[0], batch.intercept[0]
    if (dataset.weights[~is_separated] > 0).any():
        coef, intercept = fit_separating_direction(
            dataset.X, dataset.signs, dataset.weights, is_separated
        )
    direction = np.append(intercept, coef)
    return np.where(direction == 0, np.nan, np.copysign(np.inf, direction))


def _build_wald_table(
    terms: np.ndarray, estimates: FloatArray, se: FloatArray, dof: float
) -> pd.DataFrame:
    """With infinite `dof` the reference distribution is the normal."""
    from scipy.special import stdtr, stdtrit

    half_widths = stdtrit(dof, 0.975) * se
    low, high = estimates - half_widths, estimates + half_widths
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        z, odds = estimates / se, np.exp([estimates, low, high])
    return pd.DataFrame(
        {
            "term": terms,
            "estimate": estimates,
            "se": se,
            "z": z,
            "p_value": 2 * stdtr(dof, -np.abs(z)),
            "ci_low": low,
            "ci_high": high,
            "odds_ratio": odds[0],
            "odds_low": odds[1],
            "odds_high": odds[2],
        }
    )
