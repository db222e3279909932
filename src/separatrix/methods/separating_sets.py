"""Minimal separating sets of variables, for data with too many subsets to enumerate.

A set is selected greedily and then pruned. The greedy choice affects only its size: whether a set
separates is decided by a certificate that allows for rounding, or else by the exact search.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np
from scipy.special import expit

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset, Subset
from separatrix.methods.hard_margin import is_separable
from separatrix.solvers.tolerances import COLLINEARITY_TOLERANCE

# Each set is selected from this many of the remaining columns, the most correlated with the class.
_CANDIDATE_COUNT = 500
# Keeps the coefficients of the logistic model finite under separation.
_RIDGE_PENALTY = 1e-4
_NEWTON_STEP_COUNT = 3
_MAX_STEP_HALVINGS = 10
# The variables are tested for separation once their logistic model has at most this many errors.
_MAX_TESTED_ERRORS = 2
# Statistics are compared at this precision, so that rounding errors never break a tie.
_TIE_DECIMALS = 9
# A certificate must hold if each value changes by this fraction of its column's largest magnitude,
# which is far more than rounding errors and the exact search's boundary tolerance.
_CERTIFICATE_TOLERANCE = 1e-11
# With fewer variables there are too few tests to repay the import of `scipy.optimize`.
_MIN_CERTIFIED_VARIABLES = 11


class SeparatingSetFinder:
    """Finds the separating sets of a dataset of two classes.

    `X` and `signs` hold the cases of positive weight, since weights do not affect separation.
    """

    def __init__(self, dataset: Dataset) -> None:
        term_counts = [len(variable.terms) for variable in dataset.variables]
        self.column_variables = np.repeat(np.arange(len(term_counts)), term_counts)
        self.variable_columns = np.split(np.arange(sum(term_counts)), np.cumsum(term_counts)[:-1])
        self._dataset = dataset
        self._set_cases(dataset.weights > 0)

    def select_cases(self, is_selected: BoolArray) -> Self:
        """Return a finder that sees only the selected rows of the dataset."""
        finder = copy(self)
        finder._set_cases(is_selected)
        return finder

    def replace_labels(self, y: IntArray) -> Self:
        """Return a finder for the same cases, given a class index for each row of the dataset."""
        finder = copy(self)
        finder.signs = 2.0 * y[self._is_selected] - 1
        return finder

    def is_separating(self, variables: Sequence[int]) -> bool:
        if not len(variables):
            return False
        columns = np.concatenate([self.variable_columns[variable] for variable in variables])
        is_wide = len(self.variable_columns) >= _MIN_CERTIFIED_VARIABLES
        if is_wide and len(columns) + 2 <= len(self.signs):
            signed_design = np.vstack([self._standardized[columns] * self.signs, self.signs])
            verdict = _certify_separation(signed_design, self._error_bounds[columns].max())
            if verdict is not None:
                return verdict
        weights = np.ones((1, len(self.signs)))
        return bool(is_separable(self.X.take(columns, axis=1), self.signs, weights)[0])

    def prune_subset(self, variables: Sequence[int]) -> Subset:
        """Remove every redundant variable from a separating set, trying the last ones first.

        A variable that is required once stays required, as the set only shrinks.
        """
        required: list[int] = []
        untried, block_size = list(variables), 1
        while untried:
            block_size = min(block_size, len(untried))
            if self.is_separating(required + untried[:-block_size]):
                del untried[-block_size:]
                block_size *= 2
            elif block_size > 1:
                block_size //= 2
            else:
                required.append(untried.pop())
        return tuple(sorted(required))

    def find_disjoint_sets(self) -> Iterator[Subset]:
        """Yield disjoint minimal separating sets, until the other variables do not separate."""
        correlations = np.round(np.abs(self._standardized @ self.signs), _TIE_DECIMALS)
        remaining = np.argsort(-correlations, kind="stable")
        while len(remaining):
            variables = self._select_forward(remaining[:_CANDIDATE_COUNT])
            if variables is None:
                variables = list(dict.fromkeys(self.column_variables[remaining].tolist()))
                if not self.is_separating(variables):
                    return
            subset = self.prune_subset(variables)
            yield subset
            remaining = remaining[~np.isin(self.column_variables[remaining], subset)]

    def _set_cases(self, is_selected: BoolArray) -> None:
        """Store the cases, and `[column, case]` centered and of unit length, or else zero."""
        self._is_selected = is_selected
        self.X, self.signs = self._dataset.X[is_selected], self._dataset.signs[is_selected]
        columns = (self.X - self.X[0]).T.copy()
        columns -= columns.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(columns, axis=1)
        has_norm = (norms > 0) & (norms < np.inf)
        self._standardized = columns / np.where(has_norm, norms, np.inf)[:, None]
        relative_magnitudes = np.abs(self.X).max(axis=0) / np.where(has_norm, norms, 1)
        self._error_bounds = np.where(
            has_norm, _CERTIFICATE_TOLERANCE * np.maximum(relative_magnitudes, 1), 1.0
        )

    def _select_forward(self, candidate_columns: IntArray) -> list[int] | None:
        """Add variables by the score test of a logistic model until they separate, if they do."""
        signs, candidates = self.signs, self._standardized[candidate_columns]
        candidate_squares = np.square(candidates)
        design, coef = np.full((1, len(signs)), len(signs) ** -0.5), np.zeros(1)
        margins, variables = np.zeros(len(signs)), []
        while len(design) <= len(signs):
            best_index = _select_candidate(candidates, candidate_squares, design, margins, signs)
            if best_index is None:
                break
            if (variable := int(self.column_variables[candidate_columns[best_index]])) in variables:
                break
            variables.append(variable)
            design = np.vstack([design, self._standardized[self.variable_columns[variable]]])
            coef = np.append(coef, np.zeros(len(design) - len(coef)))
            coef, margins = _run_newton_steps(design * signs, coef)
            is_tested = np.count_nonzero(margins <= 0) <= _MAX_TESTED_ERRORS
            if is_tested and self.is_separating(variables):
                return variables
        return None


def _certify_separation(signed_design: FloatArray, error_bound: float) -> bool | None:
    """Return whether some rule has `rule @ signed_design > 0`, or None if rounding might decide.

    By Gordan's theorem, either such a rule exists or a convex combination of the cases is zero.
    Nonnegative least squares gives one of them, which must hold with every entry of
    `signed_design[term, case]` changed by up to `error_bound`.
    """
    from scipy.optimize import nnls

    system = np.vstack([signed_design, np.ones(signed_design.shape[1])])
    target = np.zeros(len(system))
    target[-1] = 1
    try:
        multipliers, _ = nnls(system, target)
        rule = signed_design @ multipliers
        if (rule @ signed_design).min() > error_bound * np.abs(rule).sum():
            return True
        inverse = np.linalg.inv(system[:, multipliers > 0])
    except (RuntimeError, np.linalg.LinAlgError):
        return None
    # The last column of `inverse` holds the multipliers, and this bounds their relative change.
    sensitivity = np.abs(inverse).sum(axis=1).max() * len(system) * error_bound
    return False if inverse[:, -1].min() > 2 * sensitivity * inverse[:, -1].max() else None


def _select_candidate(
    candidates: FloatArray,
    candidate_squares: FloatArray,
    design: FloatArray,
    margins: FloatArray,
    signs: FloatArray,
) -> int | None:
    """Return the index of the candidate with the largest score statistic, if any is positive."""
    error_probabilities = expit(-margins)
    weights = error_probabilities * (1 - error_probabilities) + COLLINEARITY_TOLERANCE
    sqrt_weights = np.sqrt(weights)
    basis = np.linalg.qr((design * sqrt_weights).T)[0]
    residual = signs * error_probabilities / sqrt_weights
    residual -= basis @ (residual @ basis)
    products = candidates @ (sqrt_weights[:, None] * np.column_stack([residual, basis]))
    squared_norms = candidate_squares @ weights
    residual_norms = squared_norms - np.einsum("cb,cb->c", products[:, 1:], products[:, 1:])
    is_independent = residual_norms > COLLINEARITY_TOLERANCE * squared_norms
    statistics = np.square(products[:, 0]) / np.where(is_independent, residual_norms, np.inf)
    if not (largest := statistics.max()) > 0:
        return None
    return int((statistics / largest).round(_TIE_DECIMALS).argmax())


def _run_newton_steps(signed_design: FloatArray, coef: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients and the cases' margins after a few damped Newton steps.

    The model only guides the selection, so it need not converge.
    """

    def compute_loss(values: FloatArray) -> tuple[float, FloatArray]:
        margins = values @ signed_design
        return np.logaddexp(0, -margins).sum() + _RIDGE_PENALTY / 2 * (values @ values), margins

    penalty_hessian = _RIDGE_PENALTY * np.eye(len(coef))
    loss, margins = compute_loss(coef)
    for _ in range(_NEWTON_STEP_COUNT):
        error_probabilities = expit(-margins)
        variances = error_probabilities * (1 - error_probabilities)
        hessian = signed_design * variances @ signed_design.T + penalty_hessian
        step = np.linalg.solve(hessian, signed_design @ error_probabilities - _RIDGE_PENALTY * coef)
        for _ in range(_MAX_STEP_HALVINGS):
            trial_loss, trial_margins = compute_loss(coef + step)
            if trial_loss < loss:
                coef, loss, margins = coef + step, trial_loss, trial_margins
                break
            step /= 2
    return coef, margins
