"""The tables of the canonical functions, for any number of classes."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from separatrix.arrays import FloatArray
from separatrix.dataset import INTERCEPT, Dataset
from separatrix.descriptive.analysis import DiscriminantAnalysis
from separatrix.descriptive.hypothesis_tests import MeansTest
from separatrix.methods.fisher import decompose_pooled_covariance
from separatrix.solvers.gaussian.selection import select_classes
from separatrix.solvers.gaussian.spectrum import compute_reciprocal, get_diagonal


def compute_raw_coefficients(analysis: DiscriminantAnalysis) -> FloatArray:
    """Return `[term + 1, function]`, with the intercept last."""
    assert analysis.canonical is not None
    canonical = analysis.canonical
    return analysis.expand_to_terms(canonical.coef, -canonical.center @ canonical.coef)


def compute_standardized_coefficients(analysis: DiscriminantAnalysis) -> FloatArray:
    """Return `[term, function]`: the raw coefficients times the pooled within-class SDs."""
    assert analysis.moments is not None
    variances = get_diagonal(analysis.moments.compute_pooled_covariance()[0])
    return compute_raw_coefficients(analysis)[:-1] * np.sqrt(variances)[:, None]


def compute_structure_matrix(analysis: DiscriminantAnalysis, is_total: bool = False) -> FloatArray:
    """Return `[term, function]` correlations, within classes or, with `is_total`, overall."""
    assert analysis.moments is not None and analysis.canonical is not None
    moments, coef = analysis.moments, analysis.canonical.coef
    scatter = moments.compute_total_scatter()[1][0] if is_total else moments.scatter[0].sum(axis=0)
    products = scatter[:, analysis.columns] @ coef
    score_scatter = (coef * products[analysis.columns]).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return products / np.sqrt(get_diagonal(scatter)[:, None] * score_scatter)


def compute_classification_functions(analysis: DiscriminantAnalysis) -> FloatArray:
    """Return `[term + 1, class]`: Fisher's functions of the uncentered variables, as SPSS does."""
    assert analysis.moments is not None
    moments = analysis.moments.select_columns(analysis.columns)
    coef = decompose_pooled_covariance(moments).solve(moments.means)[0]
    intercepts = np.log(analysis.priors) - (coef * moments.means[0]).sum(axis=1) / 2
    return analysis.expand_to_terms(coef.T, intercepts)


def build_function_table(analysis: DiscriminantAnalysis, test: MeansTest | None) -> pd.DataFrame:
    """Row k tests that the functions from k onward have no differences between the classes."""
    eigenvalues, totals = analysis.eigenvalues, analysis.column_moments.totals
    column_count, skipped_counts = len(analysis.columns), np.arange(len(eigenvalues))
    log_lambdas = -np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    chi2 = -(totals.sum() - 1 - (column_count + len(totals)) / 2) * log_lambdas
    df = (column_count - skipped_counts) * (len(totals) - 1 - skipped_counts)
    if analysis.dataset.groups is not None:
        # Only the overall test has a version that counts subjects.
        chi2[:] = np.nan
        if test:
            chi2[0], df[0] = test.chi2, test.df1
    table = {
        "eigenvalue": eigenvalues,
        "variance_share": eigenvalues * compute_reciprocal(eigenvalues.sum()),
        "canonical_correlation": np.sqrt(eigenvalues / (1 + eigenvalues)),
        "wilks_lambda": np.exp(log_lambdas),
        "chi2": chi2,
        "df": df,
        "p_value": chdtrc(df, chi2),
    }
    return pd.DataFrame(table, index=build_function_index(len(eigenvalues)))


def build_case_table(analysis: DiscriminantAnalysis) -> pd.DataFrame:
    """Return each case's classes, canonical scores, distance and posteriors, indexed by row."""
    dataset = analysis.dataset
    X = dataset.X[:, analysis.columns]
    posteriors = analysis.functions.compute_posteriors(X)[0]
    predicted = select_classes(analysis.functions.compute_class_scores(X)[0])
    labels = np.array(dataset.classes, dtype=object)
    table = {"actual": labels[dataset.y], "predicted": labels[predicted]}
    if analysis.canonical is not None:
        scores = analysis.canonical.compute_scores(X)
        distances = np.square(scores - analysis.canonical.centroids[predicted]).sum(axis=1)
        table |= {f"score_{index + 1}": column for index, column in enumerate(scores.T)}
        table |= {"squared_distance": distances, "p_value": chdtrc(scores.shape[1], distances)}
    table |= {f"posterior_{label}": row for label, row in zip(labels, posteriors, strict=True)}
    return pd.DataFrame(table, index=pd.Index(dataset.row_ids, name="row"))


def build_function_index(function_count: int) -> pd.Index:
    return pd.RangeIndex(1, function_count + 1, name="function")


def build_class_index(dataset: Dataset) -> pd.Index:
    return pd.Index(dataset.classes, name="class", tupleize_cols=False)


def build_term_frame(dataset: Dataset, values: FloatArray, columns: pd.Index) -> pd.DataFrame:
    """Index `values` by term; one further row is the intercept."""
    terms = [*dataset.terms, INTERCEPT][: len(values)]
    return pd.DataFrame(values, index=pd.Index(terms, name="term"), columns=columns)
