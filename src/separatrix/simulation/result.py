"""The result of `simulate`."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.metrics.joint_counts import OUTCOMES
from separatrix.reportable import Reportable, ReportKind
from separatrix.simulation.sources import ContaminatedNormal

_CELL_VALUES = ("probability", "sd", "count")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Simulation(Reportable):
    """Each method's validation results, over the replications in which it gave a rule.

    Attributes
    ----------
    summary : DataFrame
        One row per method: `method`, the mean `accuracy`, its `sd`, its Monte Carlo error `se`,
        and the number of `replications`.
    tables : DataFrame
        The cells of the mean joint tables: `method`, `outcome`, `group`, `probability`, `sd` and
        `count`.
    accuracies : DataFrame
        One row per replication and one column per method.
    design : ContaminatedNormal or None
        The parameters of the simulated groups; None if a dataset was split.
    optimal : float or None
        The accuracy of the best linear rule under `design`.
    dataset : Dataset or None
        The data that was split.
    replications, train_share, random_state
        The arguments of `simulate`.
    notes : tuple of str
        Which methods gave no rule or an unproven one, and how often.

    Examples
    --------
    >>> from separatrix import simulate
    >>> simulate(["fisher", "qdf"], replications=20).accuracies.shape
    (20, 2)
    """

    report_kind: ClassVar[ReportKind] = ReportKind.SIMULATION

    summary: pd.DataFrame
    tables: pd.DataFrame
    accuracies: pd.DataFrame
    design: ContaminatedNormal | None
    optimal: float | None
    dataset: Dataset | None
    replications: int
    train_share: float
    random_state: int
    notes: tuple[str, ...] = ()

    def table(self, method: str, value: str = "probability") -> pd.DataFrame:
        """Return one method's mean joint table, in the layout of Okwonu's paper.

        Parameters
        ----------
        method : str
            A name in `summary`.
        value : {"probability", "sd", "count"}, default "probability"
            The statistic in each cell.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> from separatrix import simulate
        >>> simulate(["fisher"], replications=20).table("fisher", "count").loc["total"].tolist()
        [21.0, 21.0, 42.0]
        """
        cells = self.tables[self.tables["method"] == method]
        if cells.empty:
            raise InputError(f"method must be one of {list(self.accuracies)}, got {method!r}.")
        if value not in _CELL_VALUES:
            raise InputError(f"value must be one of {list(_CELL_VALUES)}, got {value!r}.")
        values = cells[value].to_numpy().reshape(len(OUTCOMES), -1)
        return pd.DataFrame(values, index=list(OUTCOMES), columns=list(cells["group"].iloc[:3]))
