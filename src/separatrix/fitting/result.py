"""`FitResult`: one fitted rule, and how it classifies a sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.methods.parameters import LogisticParameters
from separatrix.methods.registry import METHODS
from separatrix.metrics.joint_counts import JointTable, count_cells
from separatrix.model.fitted_model import FittedModel
from separatrix.reportable import Reportable, ReportKind

if TYPE_CHECKING:
    import pandas as pd

    from separatrix.fitting.logistic_inference import LogisticInference


@dataclass(frozen=True, eq=False)
class ScoredCases:
    """A rule's score and predicted class index for each case, as `FittedModel.classify` gives.

    Counts use the dataset's frequency weights.
    """

    dataset: Dataset
    scores: FloatArray
    predicted: IntArray

    @classmethod
    def from_model(cls, model: FittedModel, dataset: Dataset) -> Self:
        class_indices, scores, *_ = model.classify(dataset.X)
        return cls(dataset, scores, class_indices)

    @property
    def weights(self) -> FloatArray:
        return self.dataset.weights

    @cached_property
    def is_misclassified(self) -> BoolArray:
        """Whether `predict` is wrong, for which a score of 0 means the positive class."""
        return (self.predicted != self.dataset.y) & (self.weights > 0)

    @cached_property
    def joint(self) -> JointTable:
        dataset = self.dataset
        cells = count_cells(dataset.y, self.predicted, len(dataset.classes), self.weights)
        return JointTable(classes=dataset.classes, cells=cells)

    @property
    def n_on_boundary(self) -> float:
        return float(self.weights[self.scores == 0].sum())

    @property
    def has_every_class(self) -> bool:
        return bool(self.dataset.class_totals.all())

    @property
    def majority_error(self) -> float:
        """The error rate of always predicting the largest class."""
        totals = np.sort(self.dataset.class_totals)
        return float(totals[:-1].sum() / totals.sum())

    def compute_standard_deviations(self) -> FloatArray:
        """Return each column's standard deviation."""
        X, total = self.dataset.X, self.weights.sum()
        deviations = X - self.weights @ X / total
        return np.sqrt(self.weights @ np.square(deviations, out=deviations) / (total - 1))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitResult(Reportable):
    """What an estimator's `summary` returns. Print it, or call `save_report(path)`.

    Attributes
    ----------
    joint_table : JointTable
        Okwonu's counts, with joint and marginal probabilities.
    misclassified : DataFrame
        The `row`, `class` and `score` of each case that `predict` gets wrong.
    is_training_data : bool
        Whether the rule was fitted to these cases.
    leave_one_out_error : float or None
        For a Gaussian rule on its training cases, the error rate when each is left out in turn.
    leave_one_out_method : str or None
        "leave-one-out", "leave-one-subject-out", or "10-fold cross-validation" where those would
        be slow.
    inference : LogisticInference or None
        For a logistic rule on its training cases, the standard errors and tests.
    outliers : array of int or None
        For a robust rule on its training cases, the indices of those that it excluded.
    notes : tuple of str
        The fallbacks that the fit needed, and cautions about its criterion.

    Examples
    --------
    >>> from separatrix import FisherLDF, load_dataset
    >>> summary = FisherLDF().fit(*load_dataset("iris")).summary()
    >>> summary.misclassified["row"].tolist(), summary.joint_table.accuracy
    ([20, 33, 83], 0.97)
    """

    report_kind: ClassVar[ReportKind] = ReportKind.FIT

    model: FittedModel
    scored_cases: ScoredCases | None = None
    is_training_data: bool = True
    leave_one_out_error: float | None = None
    leave_one_out_method: str | None = None
    outliers: IntArray | None = None

    @property
    def cases(self) -> ScoredCases | None:
        """`scored_cases` of a two-class rule, whose scores have a sign; else None."""
        return None if self.model.positive_index is None else self.scored_cases

    @property
    def has_inference(self) -> bool:
        method = METHODS.get(self.model.method)
        is_logistic = method is not None and method.parameter_type is LogisticParameters
        return is_logistic and self.is_training_data and self.cases is not None

    @cached_property
    def inference(self) -> LogisticInference | None:
        """It takes longer than the fit, so it is computed on first use."""
        if not self.has_inference:
            return None
        from separatrix.fitting.logistic_inference import compute_logistic_inference

        firth = bool(self.model.options.get("firth"))
        return compute_logistic_inference(self.get_scored_cases().dataset, firth=firth)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.model.diagnostics.notes

    @property
    def joint_table(self) -> JointTable:
        return self.get_scored_cases().joint

    @property
    def misclassified(self) -> pd.DataFrame:
        import pandas as pd

        cases = self.get_scored_cases()
        dataset, rows = cases.dataset, cases.is_misclassified
        labels = [dataset.classes[index] for index in dataset.y[rows]]
        ids = {} if dataset.case_ids is None else {"id": dataset.case_ids[rows]}
        return pd.DataFrame(
            {"row": dataset.row_ids[rows], **ids, "class": labels, "score": cases.scores[rows]}
        )

    def get_scored_cases(self) -> ScoredCases:
        """Return `scored_cases`, or raise `InputError` if the summary has none."""
        if self.scored_cases is None:
            raise InputError("This needs the cases: use summary(X, y).")
        return self.scored_cases
