"""The result of `validate`."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from separatrix.dataset import Dataset
from separatrix.metrics.intervals import Interval, combine_class_intervals
from separatrix.metrics.joint_counts import JointTable
from separatrix.model.fitted_model import FittedModel
from separatrix.reportable import Reportable, ReportKind

# The key in `Dataset.excluded_row_counts` of rows with a missing or invalid predictor.
UNSCORED_REASON = "that the rule cannot score"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Validation(Reportable):
    """A rule's performance on labeled cases. Rates are fractions, and intervals are 95 %.

    Attributes
    ----------
    measures : DataFrame
        The columns `estimate`, `low` and `high` for `error`, `sensitivity`, `specificity`, `ppv`,
        `npv`, `lr_positive`, `lr_negative`, `auc`, `brier`, `calibration_slope` and
        `calibration_intercept`. The last three are NaN for a rule without risks. With three or
        more classes the rows are `error` and `balanced_error`.
    joint_table : JointTable
        The table of actual by predicted classes.
    class_measures : DataFrame or None
        With three or more classes: the two-class measures of each against the rest, indexed by
        class and measure.
    roc_curve : DataFrame or None
        Up to 500 points of `sensitivity` and `specificity`.
    calibration : DataFrame or None
        For each group of similar risk: `n`, the mean `risk`, and the `observed` rate with its
        `low` and `high` limits.
    net_benefit : DataFrame or None
        The decision curve: `threshold`, `model`, `treat_all` and `treat_none`, and `against` if
        that rule has risks.
    subgroups : DataFrame or None
        With `by`: the columns of `measures`, and `n`, indexed by subgroup and measure.
    comparison : DataFrame or None
        With `against`: both rules' values (`model`, `against`), their `difference` with its `low`
        and `high` limits, and a `p_value`, indexed by measure.
    prevalence : float or None
        The prevalence for which the predictive values and the net benefit are stated.
    by : str or None
        The name of the variable that defines `subgroups`.
    model : FittedModel
        The validated rule.
    against_model : FittedModel or None
        The rule that it was compared with.
    dataset : Dataset
        The cases, with the positive class last.
    notes : tuple of str
        Warnings, such as values far outside the training range.

    Examples
    --------
    >>> from separatrix import FisherLDF, load_dataset, validate
    >>> X, y = load_dataset("iris")
    >>> result = validate(FisherLDF().fit(X[::2], y[::2]), X[1::2], y[1::2])
    >>> result.joint_table.n
    50
    """

    report_kind: ClassVar[ReportKind] = ReportKind.VALIDATION

    measures: pd.DataFrame
    joint_table: JointTable
    class_measures: pd.DataFrame | None = None
    roc_curve: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    net_benefit: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    prevalence: float | None = None
    by: str | None = None
    model: FittedModel
    against_model: FittedModel | None = None
    dataset: Dataset
    notes: tuple[str, ...]

    @property
    def balanced_error(self) -> pd.Series:
        """The mean of the classes' error rates: its `estimate`, `low` and `high`."""
        if self.class_measures is not None:
            return self.measures.loc["balanced_error"]
        recalls = self.measures.loc[["specificity", "sensitivity"]].to_numpy().T
        interval = combine_class_intervals(Interval(*recalls).complement(), 0.5)
        return pd.Series(list(interval), self.measures.columns, dtype=float)
