"""Okwonu's joint probability table for any classifier's predictions."""

from typing import Any

import numpy as np
import pandas as pd

from separatrix.arrays import FloatArray, IntArray
from separatrix.exceptions import InputError
from separatrix.metrics.joint_counts import JointTable, count_cells

# More distinct values than this are scores, not labels.
_MAX_LABEL_COUNT = 1_000


def joint_table(
    y_true: Any, y_pred: Any, sample_weight: Any = None, *, positive: Any = None
) -> JointTable:
    """Tabulate correct and incorrect classifications by class, with their joint probabilities.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_cases,)
        The actual and predicted labels, paired by their order and not by a frame's index.
    sample_weight : array-like of shape (n_cases,), optional
        Frequency weights.
    positive : label, optional
        The class of interest, which is listed last. By default the classes are sorted.

    Returns
    -------
    JointTable

    Examples
    --------
    >>> actual = ["one"] * 21 + ["two"] * 21
    >>> predicted = ["one"] * 19 + ["two"] * 22 + ["one"]
    >>> joint_table(actual, predicted).probabilities.round(4)
                      one     two   total
    correct        0.4524  0.4762  0.9286
    misclassified  0.0476  0.0238  0.0714
    total          0.5000  0.5000  1.0000
    """
    actual, actual_labels = _factorize_labels("y_true", y_true)
    predicted, predicted_labels = _factorize_labels("y_pred", y_pred)
    if len(actual) != len(predicted):
        raise InputError(f"y_true has {len(actual):,} labels but y_pred has {len(predicted):,}.")
    classes = _merge_classes(actual_labels, predicted_labels)
    if positive is not None:
        if positive not in classes:
            raise InputError(f"positive must be one of {list(classes)[:5]}, got {positive!r}.")
        classes = tuple(sorted(classes, key=lambda label: label == positive))
    weights = None if sample_weight is None else _validate_weights(sample_weight, len(actual))
    cells = count_cells(
        np.array([classes.index(label) for label in actual_labels])[actual],
        np.array([classes.index(label) for label in predicted_labels])[predicted],
        len(classes),
        weights,
    )
    return JointTable(classes=classes, cells=cells)


def _factorize_labels(name: str, labels: Any) -> tuple[IntArray, list[Any]]:
    if not isinstance(labels, pd.Series):
        # Without the dtype, a list such as ["a", nan] would become text throughout.
        labels = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
        if labels.shape[1:] == (1,):
            labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise InputError(f"{name} must hold one label for each case; its shape is {labels.shape}.")
    codes, distinct_labels = pd.factorize(labels)
    if codes.min() < 0:
        raise InputError(f"{name} has no label at index {codes.argmin()}.")
    if len(distinct_labels) > _MAX_LABEL_COUNT:
        raise InputError(
            f"{name} has {len(distinct_labels):,} different values. Give labels, not scores."
        )
    return codes, [v.item() if isinstance(v, np.generic) else v for v in distinct_labels.tolist()]


def _merge_classes(actual: list[Any], predicted: list[Any]) -> tuple[Any, ...]:
    """Reject predicted labels that are not in `actual`, unless it has only one class."""
    unknown = [label for label in predicted if label not in actual]
    if unknown and (
        len(actual) + len(unknown) > 2 or isinstance(unknown[0], str) != isinstance(actual[0], str)
    ):
        known = ", ".join(map(repr, actual[:5]))
        raise InputError(
            f"y_pred has the label {unknown[0]!r}, which is not a class of y_true ({known})."
        )
    return tuple(sorted(actual + unknown, key=lambda label: (isinstance(label, str), label)))


def _validate_weights(values: Any, case_count: int) -> FloatArray:
    message = (
        f"sample_weight must be {case_count:,} finite numbers, none negative and not all zero."
    )
    try:
        weights = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(message) from None
    if weights.shape != (case_count,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(message)
    return weights
