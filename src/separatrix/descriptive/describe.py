"""`describe`: the tables that SPSS, SAS and R print for a discriminant analysis."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.descriptive.analysis import (
    ColumnMoments,
    DiscriminantAnalysis,
    compute_moments,
)
from separatrix.descriptive.hypothesis_tests import (
    BoxM,
    MeansTest,
    compute_box_m,
    compute_means_test,
)
from separatrix.descriptive.result import Description
from separatrix.descriptive.subject_tests import adjust_means_test
from separatrix.descriptive.tables import build_coefficient_table, build_regression_table
from separatrix.descriptive.tolerance import MIN_TOLERANCE, select_columns_by_tolerance
from separatrix.descriptive.variable_table import build_variable_table
from separatrix.exceptions import InputError
from separatrix.io.inputs import build_dataset
from separatrix.messages import format_count, format_list, quote_value
from separatrix.methods.canonical import compute_canonical_functions
from separatrix.methods.fisher import build_fisher_batch, fit_fisher_multiclass
from separatrix.methods.gaussian import ClassMoments, compute_log_priors
from separatrix.methods.leave_one_out import HeldOutErrors, estimate_held_out_errors
from separatrix.methods.registry import get_method
from separatrix.metrics.joint_counts import JointTable, count_cells
from separatrix.solvers.gaussian.selection import select_classes

# The work allowed for leave-one-out refits, in multiply-adds: a few seconds.
_MAX_REFIT_WORK = 20_000_000_000
_MAX_LISTED_TERMS = 8


def describe(
    X: Any,
    y: Any,
    priors: Any = "equal",
    *,
    positive: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Description:
    """Compute class statistics, tests, coefficients and classification tables for Fisher's rule.

    Parameters
    ----------
    X : array or DataFrame of shape (row_count, variable_count)
        The predictors. Text columns are categories.
    y : array of shape (row_count,)
        Each case's class.
    priors : "equal", "proportional", mapping or sequence, default "equal"
        How common each class is among new cases, by label or in the order of the sorted labels.
    positive : label, optional
        Of two classes, the one that scores higher; of more, the one to set against the rest. By
        default, the one that `read_dataset` chose, the positive one of a usual pair such as case
        and control, or the one that sorts last.
    sample_weight : array of shape (row_count,), optional
        Frequency weights.
    groups : array of shape (row_count,), optional
        Each case's subject. Tests then count subjects, and leave-one-out omits whole subjects.

    Returns
    -------
    Description

    Examples
    --------
    >>> from separatrix import load_dataset
    >>> description = describe(*load_dataset("iris"))
    >>> round(description.test.wilks_lambda, 4), description.leave_one_out.n_errors
    (0.2161, 3)
    """
    dataset = build_dataset(
        X, y, groups, positive=positive, sample_weight=sample_weight, allow_multiclass=True
    )
    return describe_dataset(dataset, priors)


def describe_dataset(dataset: Dataset, priors: Any = "equal") -> Description:
    sample, notes = _prepare_sample(dataset)
    column_moments, moments = compute_moments(sample)
    variables = build_variable_table(sample, column_moments)
    varying_columns = np.flatnonzero(variables["sd"])
    if not len(varying_columns):
        raise InputError("Every variable is constant, so there is nothing to describe.")
    analysis = _fit_analysis(sample, column_moments, moments, varying_columns, priors)
    test, box_m = _compute_tests(analysis)
    resubstitution, held_out = _classify_cases(analysis)
    is_binary, regression, r_squared = len(dataset.classes) == 2, None, None
    if is_binary and analysis.moments is not None:
        regression, r_squared = build_regression_table(analysis)
    notes += (
        *_format_column_notes(analysis, varying_columns),
        *_format_test_notes(analysis, test, box_m),
        *_format_held_out_notes(held_out),
    )
    return Description(
        dataset=dataset,
        groups=_build_class_table(analysis),
        variables=variables,
        coefficients=build_coefficient_table(analysis) if is_binary else None,
        resubstitution=resubstitution,
        leave_one_out=JointTable(classes=dataset.classes, cells=held_out.cells)
        if held_out
        else None,
        leave_one_out_method=held_out.description if held_out else None,
        test=test,
        box_m=box_m,
        regression=regression,
        r_squared=r_squared,
        notes=notes,
        _analysis=analysis,
    )


def _prepare_sample(dataset: Dataset) -> tuple[Dataset, tuple[str, ...]]:
    """Return the cases that have weight, and notes on how they are counted."""
    notes: tuple[str, ...] = ()
    if dataset.sample_weight is not None:
        rows = np.flatnonzero(dataset.weights)
        weights = dataset.weights[rows]
        if weights.mean() < 1:
            weights = weights / weights.mean()
            notes += ("The weights average less than 1, so they were scaled to average 1.",)
        dataset = replace(
            dataset,
            X=dataset.X[rows],
            y=dataset.y[rows],
            row_ids=dataset.row_ids[rows],
            sample_weight=weights,
            groups=None if dataset.groups is None else dataset.groups[rows],
        )
        if (empty := np.flatnonzero(dataset.class_totals == 0)).size:
            label = quote_value(dataset.classes[empty[0]])
            raise InputError(f"Every case of class {label} has zero weight.")
    if dataset.groups is not None:
        subjects = format_count(len(np.unique(dataset.groups)), "subject")
        notes += (
            f"The cases come from {subjects}. The tests and intervals count subjects, and "
            "leave-one-out omits a whole subject at a time. Box's M assumes independent cases and "
            "is omitted.",
        )
    return dataset, notes


def _fit_analysis(
    dataset: Dataset,
    column_moments: ColumnMoments,
    moments: ClassMoments | None,
    varying_columns: IntArray,
    priors: Any,
) -> DiscriminantAnalysis:
    totals = column_moments.totals
    priors = _resolve_priors(dataset, totals, priors)
    canonical = None
    # Beyond the pooled covariance's degrees of freedom, any labels can be fitted exactly.
    if len(varying_columns) > totals.sum() - len(totals):
        columns, moments = varying_columns, None
        X = _take_columns(dataset, columns)
        functions = fit_fisher_multiclass(X, dataset.y, dataset.weights[None], priors=priors)
    else:
        moments = moments or ClassMoments.from_data(dataset.X, dataset.y, dataset.weights[None])
        columns, has_separating_column = select_columns_by_tolerance(moments)
        functions = build_fisher_batch(moments.select_columns(columns), priors)
        if not has_separating_column:
            means = moments.means[0][:, columns]
            canonical = compute_canonical_functions(functions.coef[0], means, totals)
    return DiscriminantAnalysis(
        dataset=dataset,
        column_moments=column_moments,
        priors=priors,
        columns=columns,
        functions=functions,
        moments=moments,
        canonical=canonical,
    )


def _resolve_priors(dataset: Dataset, totals: FloatArray, priors: Any) -> FloatArray:
    method = get_method("fisher").bind_classes(dataset.classes).configure(priors=priors)
    ratios = np.exp(compute_log_priors(totals[None], method.resolve_priors())[0])
    return ratios / ratios.sum()


def _take_columns(dataset: Dataset, columns: IntArray) -> FloatArray:
    return dataset.X if len(columns) == dataset.X.shape[1] else dataset.X.take(columns, axis=1)


def _compute_tests(analysis: DiscriminantAnalysis) -> tuple[MeansTest | None, BoxM | None]:
    if analysis.moments is None:
        return None, None
    eigenvalues = np.array([np.inf]) if analysis.canonical is None else analysis.eigenvalues
    test = compute_means_test(eigenvalues, analysis.column_moments.totals, len(analysis.columns))
    if analysis.dataset.groups is not None:
        return adjust_means_test(test, analysis.dataset, analysis.columns), None
    return test, compute_box_m(analysis.moments.select_columns(analysis.columns))


def _classify_cases(analysis: DiscriminantAnalysis) -> tuple[JointTable, HeldOutErrors | None]:
    """Return the classification tables of the training cases and of the held-out ones."""
    dataset, functions = analysis.dataset, analysis.functions
    X, classes = _take_columns(dataset, analysis.columns), dataset.classes
    if len(classes) == 2:
        predicted = (functions.to_linear_batch().compute_scores(X)[0] >= 0).astype(np.int64)
    else:
        predicted = select_classes(functions.compute_class_scores(X)[0])
    cells = count_cells(dataset.y, predicted, len(classes), dataset.sample_weight)
    method = get_method("fisher").configure(priors=dict(zip(classes, analysis.priors, strict=True)))
    admitted = replace(dataset, X=X, variables=())
    if analysis.moments is not None:
        scatter = analysis.moments.select_columns(analysis.columns).scatter
        functions = replace(functions, scatter=scatter)
    held_out = estimate_held_out_errors(admitted, method, functions, _MAX_REFIT_WORK)
    return JointTable(classes=classes, cells=cells), held_out


def _build_class_table(analysis: DiscriminantAnalysis) -> pd.DataFrame:
    totals, canonical = analysis.column_moments.totals, analysis.canonical
    return pd.DataFrame(
        {
            "class": analysis.dataset.classes,
            "n": totals.astype(np.int64) if (totals == np.rint(totals)).all() else totals,
            "prior": analysis.priors,
            "centroid": np.nan if canonical is None else canonical.centroids[:, 0],
        }
    )


def _format_column_notes(
    analysis: DiscriminantAnalysis, varying_columns: IntArray
) -> Iterator[str]:
    terms = analysis.dataset.terms
    columns_by_reason = {
        "being constant": sorted({*range(len(terms))} - {*varying_columns.tolist()}),
        f"a tolerance below {MIN_TOLERANCE} within groups, being all but a combination of earlier "
        "columns": sorted({*varying_columns.tolist()} - {*analysis.columns.tolist()}),
    }
    for reason, columns in columns_by_reason.items():
        if columns:
            names = format_list([terms[column] for column in columns], limit=_MAX_LISTED_TERMS)
            yield f"Left out of the multivariate tables for {reason}: {names}."


def _format_test_notes(
    analysis: DiscriminantAnalysis, test: MeansTest | None, box_m: BoxM | None
) -> Iterator[str]:
    if analysis.moments is None:
        yield (
            f"{len(analysis.columns):,} columns are too many for "
            f"{analysis.column_moments.totals.sum():,.0f} cases: any labels could be fitted "
            "exactly, so the multivariate tests, the canonical function and the regression do not "
            "exist. Judge the rule by leave-one-out, never by resubstitution."
        )
        return
    if analysis.canonical is None and len(analysis.dataset.classes) == 2:
        yield (
            "The groups differ in a direction in which neither varies, so they separate perfectly: "
            "the distance between them is infinite, and the canonical function has no scale."
        )
    elif analysis.canonical is None:
        yield (
            "Some groups differ in a direction in which none varies, so they separate perfectly: "
            "the distance between them is infinite, and the canonical functions have no scale."
        )
    if test is None:
        yield "The test of equal means needs more subjects for this many variables and groups."
    if box_m is None and analysis.dataset.groups is None:
        yield "Box's M does not exist, because a group's covariance matrix is singular."


def _format_held_out_notes(held_out: HeldOutErrors | None) -> Iterator[str]:
    if held_out is None:
        yield "Leave-one-out is omitted: at this size it would need too many refits."
    elif not held_out.description.startswith("leave-one"):
        yield (
            "Leaving out each in turn would need too many refits, so the leave-one-out table is "
            f"from {held_out.description}."
        )
