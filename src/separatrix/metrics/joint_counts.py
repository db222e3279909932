"""Okwonu's table of correct and incorrect classifications, as counts and probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.reportable import Reportable, ReportKind

OUTCOMES = ("correct", "misclassified", "total")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class JointTable(Reportable):
    """Correct and incorrect classifications by class.

    Attributes
    ----------
    classes : tuple
        The labels.
    cells : ndarray of shape (class_count, class_count)
        `cells[a, b]` counts the cases of `classes[a]` that were classified as `classes[b]`.
    counts, probabilities, confusion : DataFrame
        The table with its margins, the same divided by `n`, and the confusion matrix.
    n, n_errors, accuracy : float
        The numbers of cases and of errors, and the proportion classified correctly.

    Examples
    --------
    >>> from separatrix import joint_table
    >>> table = joint_table(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    >>> table.n_errors, table.accuracy
    (1, 0.75)
    """

    report_kind: ClassVar[ReportKind] = ReportKind.JOINT_TABLE

    classes: tuple[Any, ...]
    cells: np.ndarray

    @property
    def confusion(self) -> pd.DataFrame:
        """Actual classes in rows, predicted ones in columns."""
        return pd.DataFrame(
            self.cells,
            index=pd.Index(self.classes, name="actual"),
            columns=pd.Index(self.classes, name="predicted"),
        )

    @property
    def counts(self) -> pd.DataFrame:
        """A row for each of `OUTCOMES`; a column for each class, and one for their total."""
        table = add_margins(self.cells.diagonal(), self.cells.sum(axis=1))
        return pd.DataFrame(table, index=list(OUTCOMES), columns=build_column_labels(self.classes))

    @property
    def probabilities(self) -> pd.DataFrame:
        """Joint probabilities, with the marginal ones in the last row and column."""
        return self.counts / self.n

    @property
    def n(self) -> float:
        return self.cells.sum().item()

    @property
    def n_errors(self) -> float:
        return (self.cells.sum() - self.cells.trace()).item()

    @property
    def accuracy(self) -> float:
        return self.cells.trace().item() / self.n


def add_margins(correct_counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Return `[..., outcome, class + 1]` from two arrays of shape `[..., class]`."""
    table = np.stack([correct_counts, class_sizes - correct_counts, class_sizes], axis=-2)
    return np.concatenate([table, table.sum(axis=-1, keepdims=True)], axis=-1)


def build_column_labels(classes: Sequence[Any]) -> list[Any]:
    return [*classes, "all groups" if "total" in classes else "total"]


def count_cells(
    actual: IntArray, predicted: IntArray, class_count: int, weights: FloatArray | None
) -> np.ndarray:
    """Return the confusion matrix of two arrays of class indices."""
    cells = np.bincount(actual * class_count + predicted, weights, class_count**2)
    return cells.reshape(class_count, class_count)
