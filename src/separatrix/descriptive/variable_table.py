"""Each variable's means, SDs and one-way analysis of variance."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.descriptive.analysis import ColumnMoments
from separatrix.descriptive.hypothesis_tests import convert_count
from separatrix.descriptive.subject_tests import compute_subject_f
from separatrix.methods.gaussian import check_overflow
from separatrix.solvers.tolerances import ROUNDING_TOLERANCE


def build_variable_table(dataset: Dataset, moments: ColumnMoments) -> pd.DataFrame:
    """The test is NaN for a constant column. Only two classes have columns for each class."""
    totals, means, within = moments.totals, moments.means, moments.sums_of_squares.sum(axis=0)
    case_count, df1 = totals.sum(), len(totals) - 1
    differences = means - means[0]
    differences[np.abs(differences) <= ROUNDING_TOLERANCE * np.abs(means[0])] = 0.0
    mean_difference = totals @ differences / case_count
    with np.errstate(over="ignore"):
        between = totals @ np.square(differences - mean_difference)
    check_overflow(within + between)
    table = {"term": dataset.terms}
    if len(totals) == 2:
        for index, name in enumerate(("negative", "positive")):
            table |= {f"mean_{name}": means[index], f"sd_{name}": moments.sd[index]}
    with np.errstate(divide="ignore", invalid="ignore"):
        df2 = convert_count(case_count - len(totals))
        f, wilks_lambda = between / within * df2 / df1, within / (within + between)
    if dataset.groups is not None:
        f, df2 = compute_subject_f(dataset)
    p_values = fdtrc(df1, df2, f)
    return pd.DataFrame(
        {
            **table,
            "mean": means[0] + mean_difference,
            "sd": np.sqrt((within + between) / (case_count - 1)),
            "wilks_lambda": wilks_lambda,
            "f": f,
            "df1": df1,
            "df2": df2,
            "p_value": p_values,
            "q_value": _compute_q_values(p_values),
        }
    )


def _compute_q_values(p_values: FloatArray) -> FloatArray:
    """Return Benjamini and Hochberg's adjusted p-values; a NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    ratios = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(ratios[::-1])[::-1]
    return q_values
