"""The widest-margin rule of each separating subset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from separatrix.dataset import Dataset, Subset
from separatrix.methods.hard_margin import fit_hard_margin

_COLUMNS = ["features", "size", "margin", "intercept", "coefficients"]


def build_rule_table(dataset: Dataset, subsets: Sequence[Subset]) -> pd.DataFrame:
    """`margin` is the distance from the boundary to the nearest case, in standard deviations."""
    rows, weights = [], dataset.weights
    for subset in subsets:
        selected = dataset.select_variables(subset)
        X = selected.X
        rule = fit_hard_margin(X, dataset.signs, weights[None], standardize=True)
        coef = rule.coef[0]
        variances = weights @ np.square((X - weights @ X / weights.sum()) * coef) / weights.sum()
        smallest_score = (dataset.signs * rule.compute_scores(X)[0])[weights > 0].min()
        margin = smallest_score / np.sqrt(variances.sum())
        coefficients = dict(zip(selected.terms, coef.tolist(), strict=True))
        label = dataset.format_subset(subset)
        rows.append((label, len(subset), margin, rule.intercept[0], coefficients))
    return pd.DataFrame(rows, columns=_COLUMNS)
