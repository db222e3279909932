"""`Description`: the result of `describe`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.descriptive import canonical_tables
from separatrix.descriptive.analysis import DiscriminantAnalysis
from separatrix.descriptive.hypothesis_tests import BoxM, MeansTest
from separatrix.descriptive.stepwise import build_stepwise_table
from separatrix.metrics.joint_counts import JointTable
from separatrix.reportable import Reportable, ReportKind
from separatrix.solvers.gaussian.spectrum import compute_correlation


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Description(Reportable):
    """The classical tables of a discriminant analysis.

    Whatever cannot be computed is NaN or None, and `notes` says why.

    Attributes
    ----------
    groups : DataFrame
        Each class's `n`, `prior` and `centroid` on the first function; of two, the negative first.
    variables : DataFrame
        Each term's `mean`, `sd`, `wilks_lambda`, `f`, `df1`, `df2`, `p_value` and false discovery
        rate `q_value`. With two classes, also each class's mean and SD.
    coefficients : DataFrame
        With two classes, for each term and then the intercept: `fisher`, in log odds; the canonical
        function's `raw`, `standardised`, `structure` and `structure_total`; and the classification
        functions.
    resubstitution, leave_one_out : JointTable
        The classification tables of the training cases and of held-out cases.
    leave_one_out_method : str
        "leave-one-out", "leave-one-subject-out", or, if those need too many refits,
        "10-fold cross-validation".
    test : MeansTest
        The test of equal mean vectors.
    box_m : BoxM
        The test of equal covariance matrices.
    regression : DataFrame
        With two classes, least squares on y = +1/-1: each term's `estimate`, `se`, `t`, `p_value`,
        `low` and `high`.
    r_squared : float
        That regression's coefficient of determination.
    notes : tuple of str
        What was omitted or adjusted, and why.

    Examples
    --------
    >>> from separatrix import describe, load_dataset
    >>> describe(*load_dataset("iris")).groups["n"].tolist()
    [50, 50]
    """

    report_kind: ClassVar[ReportKind] = ReportKind.DESCRIPTION

    dataset: Dataset
    groups: pd.DataFrame
    variables: pd.DataFrame
    coefficients: pd.DataFrame | None
    resubstitution: JointTable
    leave_one_out: JointTable | None
    leave_one_out_method: str | None
    test: MeansTest | None = None
    box_m: BoxM | None = None
    regression: pd.DataFrame | None = None
    r_squared: float | None = None
    notes: tuple[str, ...] = ()
    _analysis: DiscriminantAnalysis

    @property
    def class_means(self) -> pd.DataFrame:
        """Each term's mean in each class."""
        return self._build_term_by_class_frame(self._analysis.column_moments.means.T)

    @property
    def class_sds(self) -> pd.DataFrame:
        """Each term's standard deviation in each class."""
        return self._build_term_by_class_frame(self._analysis.column_moments.sd.T)

    @property
    def pooled_covariance(self) -> pd.DataFrame | None:
        """The pooled within-class covariance matrix."""
        if (moments := self._analysis.moments) is None:
            return None
        covariance, terms = moments.compute_pooled_covariance()[0], pd.Index(self.dataset.terms)
        return canonical_tables.build_term_frame(self.dataset, covariance, terms)

    @property
    def pooled_correlation(self) -> pd.DataFrame | None:
        """The pooled within-class correlation matrix; NaN for a term without variance."""
        if (covariance := self.pooled_covariance) is None:
            return None
        correlation, inverse_sd = compute_correlation(covariance.to_numpy())
        correlation[inverse_sd == 0] = correlation[:, inverse_sd == 0] = np.nan
        return pd.DataFrame(correlation, covariance.index, covariance.columns)

    @property
    def canonical_functions(self) -> pd.DataFrame | None:
        """Each function's `eigenvalue`, `variance_share` and `canonical_correlation`.

        `wilks_lambda`, `chi2`, `df` and `p_value` test that function together with all later ones.
        """
        if self._analysis.canonical is None:
            return None
        return canonical_tables.build_function_table(self._analysis, self.test)

    @property
    def raw_coefficients(self) -> pd.DataFrame | None:
        """Each canonical function's coefficients, with the intercept last."""
        return self._build_term_by_function_frame(canonical_tables.compute_raw_coefficients)

    @property
    def standardized_coefficients(self) -> pd.DataFrame | None:
        """The raw coefficients times the pooled within-class standard deviations."""
        return self._build_term_by_function_frame(
            canonical_tables.compute_standardized_coefficients
        )

    @property
    def structure_matrix(self) -> pd.DataFrame | None:
        """Each term's pooled within-class correlation with each canonical function."""
        return self._build_term_by_function_frame(canonical_tables.compute_structure_matrix)

    @property
    def centroids(self) -> pd.DataFrame | None:
        """Each class's mean score on each canonical function."""
        if (canonical := self._analysis.canonical) is None:
            return None
        functions = canonical_tables.build_function_index(canonical.centroids.shape[1])
        classes = canonical_tables.build_class_index(self.dataset)
        return pd.DataFrame(canonical.centroids, classes, functions, copy=True)

    @property
    def classification_functions(self) -> pd.DataFrame | None:
        """Fisher's function for each class, with the intercept last. The largest value wins."""
        if self._analysis.canonical is None:
            return None
        functions = canonical_tables.compute_classification_functions(self._analysis)
        return self._build_term_by_class_frame(functions)

    @property
    def cases(self) -> pd.DataFrame:
        """Each case's `actual` and `predicted` class, canonical scores and posteriors.

        `squared_distance` is from the predicted class's centroid, and `p_value` is the probability
        that a case of that class lies farther.
        """
        return canonical_tables.build_case_table(self._analysis)

    def select_stepwise(
        self, f_to_enter: float = 3.84, f_to_remove: float = 2.71
    ) -> pd.DataFrame | None:
        """Select terms stepwise by Wilks' lambda. The other tables keep all the terms.

        Parameters
        ----------
        f_to_enter, f_to_remove : float, default 3.84 and 2.71
            The partial F at which a term enters, and below which it is removed.

        Returns
        -------
        DataFrame or None
            For each step the `action`, the `term` and its `partial_f`, and the selection's
            `wilks_lambda`, `f`, `df1`, `df2` and `p_value`, which ignores the selection. None with
            subject groups, and where there are no canonical functions.

        Examples
        --------
        >>> from separatrix import describe, load_dataset
        >>> describe(*load_dataset("iris")).select_stepwise()["term"][1]
        'Petal.Width'
        """
        if self._analysis.canonical is None or self.dataset.groups is not None:
            return None
        return build_stepwise_table(self._analysis, f_to_enter, f_to_remove)

    def _build_term_by_class_frame(self, values: FloatArray) -> pd.DataFrame:
        classes = canonical_tables.build_class_index(self.dataset)
        return canonical_tables.build_term_frame(self.dataset, values.copy(), classes)

    def _build_term_by_function_frame(
        self, compute_values: Callable[[DiscriminantAnalysis], FloatArray]
    ) -> pd.DataFrame | None:
        if self._analysis.canonical is None:
            return None
        values = compute_values(self._analysis)
        functions = canonical_tables.build_function_index(values.shape[1])
        return canonical_tables.build_term_frame(self.dataset, values, functions)
