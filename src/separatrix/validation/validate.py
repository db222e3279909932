"""Validation of a fitted rule: score the cases, then measure, stratify and compare."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io import frame_metadata
from separatrix.io.array_encoding import encode_labels
from separatrix.io.class_condition import parse_class_condition
from separatrix.messages import format_list, quote_value
from separatrix.metrics.joint_counts import JointTable
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.validation import calibration
from separatrix.validation.cases import PredictedCases
from separatrix.validation.comparison import build_comparison_table
from separatrix.validation.discrimination import analyze_roc, build_roc_table
from separatrix.validation.measures import build_measure_table
from separatrix.validation.multiclass import validate_multiclass
from separatrix.validation.result import Validation
from separatrix.validation.subgroups import Subgroups, build_subgroup_table, encode_subgroups


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    positive: Any = None,
    prevalence: float | None = None,
    by: Any = None,
    against: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Validation:
    """Measure a fitted rule's performance on labeled cases, with 95 % intervals.

    Parameters
    ----------
    model : fitted estimator
        One of this package's estimators, or the result of `load_model`, `linear_rule`
        or `Study.model`.
    X : DataFrame or array-like of shape (n_cases, n_variables)
        Cases that the rule was not fitted to.
    y : array-like of shape (n_cases,)
        Their labels.
    positive : label, optional
        The class of interest. The default is the model's.
    prevalence : float, optional
        The share of positive cases for which to state the predictive values and the net benefit.
        The default is their share in `y`.
    by : str or array-like of shape (n_cases,), optional
        A column of `X`, or each case's value, that defines subgroups.
    against : fitted estimator, optional
        A second rule to compare with on the same cases.
    sample_weight : array-like of shape (n_cases,), optional
        Frequency weights.
    groups : array-like of shape (n_cases,), optional
        Each case's subject. The intervals allow for the correlation within subjects.

    Returns
    -------
    Validation

    Examples
    --------
    >>> from separatrix import linear_rule, load_dataset, validate
    >>> rule = linear_rule({"Diagonal": 1.0}, -140.55, ["counterfeit", "genuine"])
    >>> measures = validate(rule, *load_dataset("banknote")).measures
    >>> measures.loc["error"].round(3).tolist()
    [0.01, 0.003, 0.036]
    """
    fitted_model, dataset = _encode_cases(model, "model", X, y, sample_weight)
    if groups is None:
        groups = frame_metadata.get_row_values(X, y, "groups")
    if groups is not None and groups is not False:
        dataset = replace(dataset, groups=encode_labels(groups, "groups", dataset.row_count)[1])
    return run_validation(
        fitted_model,
        dataset,
        positive=positive,
        prevalence=prevalence,
        subgroups=None if by is None else encode_subgroups(by, X, dataset.row_count),
        against=None if against is None else _encode_cases(against, "against", X, y, sample_weight),
    )


def run_validation(
    model: FittedModel,
    dataset: Dataset,
    *,
    positive: Any = None,
    prevalence: float | None = None,
    subgroups: Subgroups | None = None,
    against: tuple[FittedModel, Dataset] | None = None,
) -> Validation:
    """`dataset` is encoded for `model`, and `against` has the same rows encoded for its model."""
    if against and set(against[0].classes) != set(model.classes):
        listed = (format_list(map(quote_value, m.classes)) for m in (model, against[0]))
        raise InputError(f"The two models have different classes: {'; '.join(listed)}.")
    if model.positive_index is None:
        options = {"positive": positive, "prevalence": prevalence}
        if given := [format_option(name) for name, value in options.items() if value is not None]:
            raise InputError(
                f"{format_list(given)} can be used only with two classes, and the model has "
                f"{len(model.classes)}."
            )
        return validate_multiclass(model, dataset, subgroups, against)
    dataset = dataset.set_positive_class(positive)
    _validate_arguments(dataset, prevalence)
    rows = slice(None) if dataset.sample_weight is None else dataset.sample_weight > 0
    cases = PredictedCases.from_model(model, dataset).select_rows(rows)
    roc = analyze_roc(cases)
    assert roc
    measures = build_measure_table(cases, prevalence, roc)
    notes = [*model.format_range_notes(dataset.X, dataset.row_ids)]

    calibration_table = net_benefit = comparison = None
    if model.has_probabilities:
        calibration_table = calibration.build_calibration_table(cases)
        net_benefit = calibration.build_net_benefit_table(cases, prevalence)
    if against:
        other_model, other_X = against[0], against[1].X
        other_dataset = replace(dataset, X=other_X)
        other = PredictedCases.from_model(other_model, other_dataset).select_rows(rows)
        comparison = build_comparison_table(cases, other)
        notes += other_model.format_range_notes(other_X, dataset.row_ids)
        if net_benefit is not None and other_model.has_probabilities:
            net_benefit["against"] = calibration.build_net_benefit_table(other, prevalence)["model"]

    def measure_subgroup(mask: np.ndarray) -> pd.DataFrame:
        return build_measure_table(cases.select_rows(mask), prevalence)

    is_unweighted = dataset.sample_weight is None
    cells = cases.confusion.astype(np.int64) if is_unweighted else cases.confusion
    return Validation(
        measures=measures,
        joint_table=JointTable(classes=dataset.classes, cells=cells),
        roc_curve=build_roc_table(roc),
        calibration=calibration_table,
        net_benefit=net_benefit,
        subgroups=subgroups and build_subgroup_table(subgroups, dataset, measure_subgroup),
        comparison=comparison,
        prevalence=prevalence,
        by=subgroups.name if subgroups else None,
        model=model,
        against_model=against[0] if against else None,
        dataset=dataset,
        notes=tuple(dict.fromkeys(notes)),
    )


def _encode_cases(
    estimator: Any, parameter: str, X: Any, y: Any, sample_weight: Any
) -> tuple[FittedModel, Dataset]:
    if not hasattr(estimator, "_build_labeled_dataset") or isinstance(estimator, type):
        raise InputError(
            f"{parameter} must be a fitted separatrix estimator, as from load_model, linear_rule "
            f"or Study.model; got {type(estimator).__name__}."
        )
    model = estimator.model_
    condition = parse_class_condition(model.classes[-1])
    if condition and (values := np.asarray(y)).dtype.kind in "iuf":
        y = np.array([*condition.labels, None])[condition.classify_values(values, "y")]
    return model, estimator._build_labeled_dataset(X, y, sample_weight)


def _validate_arguments(dataset: Dataset, prevalence: float | None) -> None:
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
        raise InputError(
            f"{format_option('prevalence')} must lie between 0 and 1, got {prevalence!r}."
        )
    totals = zip(dataset.classes, dataset.class_totals, strict=True)
    if absent := [quote_value(label) for label, total in totals if not total]:
        raise InputError(f"Validation needs both classes, and no case is {format_list(absent)}.")
