"""Stepwise selection by Wilks' lambda, with tests to enter and to remove, as in SPSS."""

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray
from separatrix.descriptive.analysis import DiscriminantAnalysis
from separatrix.descriptive.hypothesis_tests import compute_wilks_test
from separatrix.exceptions import InputError
from separatrix.solvers.gaussian.spectrum import get_diagonal

_COLUMNS = ["action", "term", "partial_f", "wilks_lambda", "f", "df1", "df2", "p_value"]


def build_stepwise_table(
    analysis: DiscriminantAnalysis, f_to_enter: float, f_to_remove: float
) -> pd.DataFrame:
    """Return a row per step. A removal, if any variable qualifies, precedes the next entry."""
    if not 0 <= f_to_remove <= f_to_enter:
        raise InputError(
            f"f_to_remove must be from 0 to f_to_enter, got {f_to_remove!r} and {f_to_enter!r}."
        )
    assert analysis.moments is not None
    moments = analysis.moments.select_columns(analysis.columns)
    within, total = moments.scatter[0].sum(axis=0), moments.compute_total_scatter()[1][0]
    totals, terms = analysis.column_moments.totals, analysis.dataset.terms
    case_count, between_dof = totals.sum(), len(totals) - 1
    is_entered, log_lambda, steps = np.zeros(len(within), dtype=bool), 0.0, []
    # As in SPSS, twice the number of variables limits the steps.
    for _ in range(2 * len(within)):
        # The factor by which entering or removing each variable multiplies Wilks' lambda.
        ratios = get_diagonal(within) / get_diagonal(total)
        residual_dof = case_count - len(totals) - is_entered.sum() + is_entered
        partial_f = (np.where(is_entered, ratios, 1 / ratios) - 1) * residual_dof / between_dof
        j = np.where(is_entered, partial_f, np.inf).argmin()
        if not (is_entered[j] and partial_f[j] < f_to_remove):
            j = np.where(is_entered, -np.inf, partial_f).argmax()
            if is_entered[j] or not partial_f[j] >= f_to_enter:
                break
        is_entered[j], log_lambda = not is_entered[j], log_lambda + np.log(ratios[j])
        for matrix in (within, total):
            _sweep_variable(matrix, j)
        test = compute_wilks_test(log_lambda, case_count, int(is_entered.sum()), between_dof)
        action, term = "entered" if is_entered[j] else "removed", terms[analysis.columns[j]]
        steps.append([action, term, partial_f[j], np.exp(log_lambda), *map(test.get, _COLUMNS[4:])])
    return pd.DataFrame(steps, pd.RangeIndex(1, len(steps) + 1, name="step"), _COLUMNS)


def _sweep_variable(matrix: FloatArray, j: np.intp) -> None:
    """Apply Goodnight's sweep operator in place. It is its own inverse."""
    pivot = matrix[j, j]
    row, column = matrix[j] / pivot, matrix[:, j].copy()
    matrix -= np.outer(column, row)
    matrix[j], matrix[:, j], matrix[j, j] = row, -column / pivot, 1 / pivot
