"""The result of `separability`."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from separatrix.dataset import Dataset
from separatrix.reportable import Reportable, ReportKind


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Separability(Reportable):
    """The minimum number of misclassifications (MNM) of each subset of the variables.

    Subsets are tuples of variable names. Cases are identified by their row in the file, or by
    their index in `X`.

    Attributes
    ----------
    dataset : Dataset
        The analyzed data.
    strategy : {"all", "stepwise", "list"}
        How the subsets were chosen.
    table : DataFrame
        One row per subset: `features`, `size`, `mnm`, `lower_bound`, `proven` and `witness`.
    separable : bool
        Whether all the variables together separate the classes.
    witness : tuple of int
        If they do not, at most p + 2 cases that no linear rule classifies correctly.
    minimal : list of tuple of str
        Separating subsets from which no variable can be removed.
    minimal_complete : bool
        Whether `minimal` has every such subset.
    min_size_bound : int or None
        No subset with fewer variables separates, so `minimal[0]` is proven smallest if it has this
        size. None if `minimal` is empty.
    rules : DataFrame
        The widest-margin rule of each subset in `minimal`: `features`, `size`, `margin`,
        `intercept` and `coefficients`.
    disjoint : tuple of tuple of str
        For wide data, minimal subsets with no variable in common, in the order found.
    overlapping : tuple of str
        The variables in none of `disjoint`, which together do not separate the classes.
    shuffled_sizes : tuple of int or None
        For wide data, the size of the first such subset under each permutation of the labels;
        None if nothing separates that permutation.
    steps : DataFrame or None
        The forward stepwise path, if it chose the subsets.
    pairs : DataFrame or None
        With three or more classes, one row per pair: `negative`, `positive`, `n`, `separable`, and
        the `mnm`, `proven` and `features` of its best subset. `table` and `rules` then cover all
        pairs, and `separable` says whether every pair separates.
    pair_results : dict
        With three or more classes, each pair's own result, by its two labels.
    notes : tuple of str
        What was left out or not proven.

    Examples
    --------
    >>> from separatrix import load_dataset, separability
    >>> result = separability(*load_dataset("iris"))
    >>> result.separable, int(result.table["mnm"].min())
    (False, 1)
    """

    report_kind: ClassVar[ReportKind] = ReportKind.SEPARABILITY

    dataset: Dataset
    strategy: str
    table: pd.DataFrame
    separable: bool
    witness: tuple[int, ...]
    minimal: list[tuple[str, ...]]
    minimal_complete: bool
    rules: pd.DataFrame
    min_size_bound: int | None = None
    disjoint: tuple[tuple[str, ...], ...] = ()
    overlapping: tuple[str, ...] = ()
    shuffled_sizes: tuple[int | None, ...] = ()
    steps: pd.DataFrame | None = None
    pairs: pd.DataFrame | None = None
    pair_results: dict[tuple[Any, ...], "Separability"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
