"""`Study`, the result of `compare`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from separatrix.dataset import Dataset, Subset
from separatrix.exceptions import InputError
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.subsets import SubsetChoice, plan_subsets
from separatrix.reportable import Reportable, ReportKind
from separatrix.study.config import SelectionReason, StudyConfig
from separatrix.study.differences import build_difference_table

if TYPE_CHECKING:
    from separatrix.io.atomic import PathLike
    from separatrix.study.paper_tables import PaperTables


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Study(Reportable):
    """The result of `compare`. Printing it gives the answer.

    Rates are fractions. The manual's page on error rates defines every column.

    Attributes
    ----------
    overall : pandas.Series
        The best rule's row of `errors`, with estimates that allow for its selection.
    shortest : pandas.Series or None
        The same for the rule with the fewest terms that the data cannot tell from the best.
        None in a study saved in format version 1.
    card : pandas.Series or None
        The same for the score card, if the method `points` was studied.
    recalls, shortest_recalls : pandas.DataFrame
        For each class, the `recall` of the best or the shortest rule on new cases, with
        `recall_low` and `recall_high`. The second is None if `shortest` is.
    confusion_matrix : pandas.DataFrame
        The best rule's estimated shares of each actual and predicted class, on new cases.
    beats_guessing : bool
        Whether the best rule is shown to do better under the criterion than any guess.
    selection_reason : {"default", "evidence", "separation", "smallest"}
        Why `overall` was selected: no rule was clearly better than the default; this one was; a
        few variables separate the classes; or, without a penalized method, it has the fewest
        variables among the best.
    selection_frequencies : pandas.DataFrame or None
        For each `variable`, the `frequency` with which the folds' selected rules use it.
    errors : pandas.DataFrame
        A row for each studied method and subset that gave a rule on the whole sample. Beyond two
        classes it lacks the AUC, sensitivity, specificity and predictive values.
    recommended, best_m2 : pandas.DataFrame
        One row of `errors` for each method, under the same index: the study's choice, with
        estimates that allow for it, and Shinmura's choice by the least M2.
    differences : pandas.DataFrame
        Each row's loss minus that of `overall`, with a paired interval.
    coefficients : pandas.DataFrame
        A row for each term of each linear rule in `errors`; empty beyond two classes.
    regression : pandas.DataFrame
        How many folds' regression coefficients fall outside the classical intervals; empty
        beyond two classes.
    steps : pandas.DataFrame or None
        The forward stepwise path, if that chose the subsets.
    separable : tuple of tuple of int
        The studied subsets on which a linear rule separates each pair of classes.
    fitted_model, shortest_fitted_model, card_fitted_model : FittedModel or None
        The content of the model files of `model`, `shortest_model` and `card_model`.
    config : StudyConfig
        The resolved settings.
    plan_note : str
        What a planned study omitted and how to get it; empty if it omitted nothing.
    notes : tuple of str
        Further qualifications of the results.
    seconds, versions : mapping
        Each method's time, summed over threads, and the versions of the software.
    class_totals : tuple of float
        The number of cases in each class.
    row_count, subject_count : int
        The numbers of rows and of subjects; `subject_count` is None without groups.
    dataset : Dataset
        The data. It has no rows if the study was loaded without its case files.
    losses : array of shape (len(errors), row_count) or None
        Each case's out-of-bag error rate, scaled from 0 to 255; None without the case files.

    Examples
    --------
    >>> from separatrix import compare, load_dataset
    >>> study = compare(*load_dataset("iris"), methods=["fisher"])
    >>> len(study.errors), study.criterion, study.beats_guessing
    (15, 'errors', True)
    """

    report_kind: ClassVar[ReportKind] = ReportKind.STUDY

    config: StudyConfig
    dataset: Dataset
    losses: NDArray[np.uint8] | None
    class_totals: tuple[float, ...]
    row_count: int
    subject_count: int | None
    errors: pd.DataFrame
    coefficients: pd.DataFrame
    best_m2: pd.DataFrame
    recommended: pd.DataFrame
    differences: pd.DataFrame
    regression: pd.DataFrame
    steps: pd.DataFrame | None
    overall: pd.Series
    shortest: pd.Series | None = None
    card: pd.Series | None = None
    recalls: pd.DataFrame
    shortest_recalls: pd.DataFrame | None = None
    confusion_matrix: pd.DataFrame
    selection_reason: SelectionReason = "smallest"
    selection_frequencies: pd.DataFrame | None = None
    fitted_model: FittedModel | None
    shortest_fitted_model: FittedModel | None = None
    card_fitted_model: FittedModel | None = None
    beats_guessing: bool
    separable: tuple[Subset, ...]
    seconds: Mapping[str, float]
    versions: Mapping[str, str]
    notes: tuple[str, ...]
    plan_note: str = ""
    # What study.json stores of `paper_tables`, by table name; empty unless the study was loaded.
    saved_paper_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def paper_tables(self) -> PaperTables:
        """The study as Tables 1 to 6 of Shinmura (2015). It needs two classes."""
        from separatrix.study.paper_tables import PaperTables

        return PaperTables(self, separable_only=self.config.paper_models == "separable")

    @cached_property
    def model(self) -> Any:
        """The rule of `overall` as a fitted estimator; None for a classifier of the user's own."""
        return _build_estimator(self.fitted_model)

    @cached_property
    def shortest_model(self) -> Any:
        """The rule of `shortest` as a fitted estimator, or None."""
        return _build_estimator(self.shortest_fitted_model)

    @cached_property
    def card_model(self) -> Any:
        """The rule of `card` as a fitted `PointsScore`, or None."""
        return _build_estimator(self.card_fitted_model)

    @property
    def card_cost(self) -> pd.Series | None:
        """The card's loss minus the best rule's: `difference`, its `low` and `high`, and `tied`."""
        if self.card is None:
            return None
        return self.differences.loc[self.card.name, ["difference", "low", "high", "tied"]]

    @property
    def criterion(self) -> str:
        """What the study minimized, in the form that the `criterion` parameter accepts."""
        return str(self.config.criterion)

    @property
    def has_cases(self) -> bool:
        """False if the study was loaded without its case files."""
        return self.losses is not None

    @property
    def guessing_loss(self) -> float:
        """The least loss of any rule that ignores the variables."""
        return float(self.overall["guessing_loss"])

    @property
    def majority_error(self) -> float:
        """The error rate of always predicting the largest class."""
        return float(self.overall["majority_error"])

    @property
    def beats_majority(self) -> bool:
        """Whether the best rule's whole error interval lies below `majority_error`."""
        return bool(self.overall["error_high"] < self.majority_error)

    @property
    def tied_methods(self) -> tuple[str, ...]:
        """The other methods whose recommended rule the data cannot tell from the best rule."""
        others = self.differences.loc[self.recommended.index.drop(self.overall.name)]
        return tuple(others["method"][others["tied"]])

    @property
    def minimal_separable(self) -> tuple[Subset, ...]:
        """The subsets in `separable` that contain no other one."""
        minimal: list[Subset] = []
        for subset in sorted(self.separable, key=len):
            if not any(set(smaller) <= set(subset) for smaller in minimal):
                minimal.append(subset)
        return tuple(minimal)

    def versus(self, method: str, features: SubsetChoice | None = None) -> pd.DataFrame:
        """Return each row's loss minus that of one rule, with a paired 95 % interval.

        Parameters
        ----------
        method : str
            The rule's method.
        features : str or list of str, optional
            The rule's subset. The default is the method's recommended subset.

        Returns
        -------
        pandas.DataFrame
            The columns of `differences`.
        """
        if self.losses is None:
            raise InputError("versus needs the case files, and the study was loaded without them.")
        rows = self.recommended if features is None else self.errors
        is_match = rows["method"] == method
        if features is not None:
            (subset,) = plan_subsets(self.dataset, [features]).subsets  # type: ignore[list-item]
            is_match &= rows["features"] == self.dataset.format_subset(subset)
        if not is_match.any():
            subset_text = "" if features is None else f" on {features!r}"
            raise InputError(f"The study has no rule of the method {method!r}{subset_text}.")
        return build_difference_table(
            self.errors, self.losses, self.dataset, self.config.criterion, is_match.idxmax()
        )

    def to_json(self) -> str:
        """Return the settings and tables as strict JSON, without any case."""
        from separatrix.study.serialization import encode_study

        return encode_study(self)

    def save(
        self,
        directory: PathLike,
        inputs: Iterable[PathLike] = (),
        *,
        overwrite: bool = False,
        include_cases: bool = False,
    ) -> None:
        """Write the study, its tables, its models and its report into `directory`.

        Parameters
        ----------
        directory : path
            Created if necessary. This study's checkpoint, if it is there, is removed.
        inputs : iterable of path
            Files that must never be replaced.
        overwrite : bool, default=False
            Whether to replace a study of other data.
        include_cases : bool, default=False
            Whether to write case-report.html too, which lists and plots individual cases.
        """
        from separatrix.study.serialization import save_study

        save_study(self, directory, inputs=inputs, overwrite=overwrite, include_cases=include_cases)


def load_study(path: PathLike) -> Study:
    """Reopen a saved study.

    Parameters
    ----------
    path : path
        The study's directory, or its study.json.

    Returns
    -------
    Study

    Examples
    --------
    >>> import tempfile
    >>> from separatrix import compare, load_dataset, load_study
    >>> study = compare(*load_dataset("iris"), methods=["fisher"], subsets=1)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     study.save(directory)
    ...     load_study(directory).errors.equals(study.errors)
    True
    """
    from separatrix.study.serialization import read_study

    return read_study(path)


def _build_estimator(model: FittedModel | None) -> Any:
    if model is None:
        return None
    # Imported on first use, because the estimators import scikit-learn.
    from separatrix.estimators.conversion import build_estimator

    return build_estimator(model)
