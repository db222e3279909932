"""From an estimator's arguments to a `Dataset` or a matrix, by scikit-learn's conventions.

Its checks require some phrases in the messages. Plain numeric arrays skip its own
validation, which take longer than a small fit.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from separatrix.arrays import FloatArray, IntArray
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io import frame_metadata
from separatrix.io.array_encoding import (
    as_matrix,
    encode_labels,
    encode_predictors,
    validate_sample_weight,
)
from separatrix.io.class_condition import ClassCondition, parse_class_condition
from separatrix.io.new_cases import encode_frame_cases
from separatrix.messages import format_list, quote_value
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.preprocessor import Preprocessor, apply_log, impute_missing_values


def build_training_dataset(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    *,
    positive: Any,
    impute: bool,
    log: str | Sequence[str] | None,
    reference: Mapping[str, Any] | None,
) -> Dataset:
    """Validate and preprocess the arguments of `fit`. No row or column is dropped.

    An argument that is not given takes the value that `read_dataset` attached to `X` or `y`.
    """
    if metadata := frame_metadata.get_metadata(X, y):
        impute = impute or metadata.get("impute", False)
        sample_weight = _resolve_row_values(X, y, "sample_weight", sample_weight)
        groups = _resolve_row_values(X, y, "groups", groups)
    matrix, variables = encode_predictors(_validate_matrix(X), reference, impute)
    condition = parse_class_condition(positive)
    classes, class_indices = _encode_classes(y, len(matrix), condition)
    if condition and classes == condition.labels:
        positive = condition.labels[1]
    if len(classes) == 1:
        raise InputError(f"y has only one class, {quote_value(classes[0])}, and two are needed.")
    if metadata and positive is None:
        positive = _find_attached_positive(y, classes)
    has_groups = groups is not None and groups is not False
    dataset = Dataset(
        X=matrix,
        y=class_indices,
        classes=classes,
        variables=variables,
        row_ids=np.arange(len(matrix)),
        sample_weight=validate_sample_weight(sample_weight, len(matrix)),
        groups=encode_labels(groups, "groups", len(matrix))[1] if has_groups else None,
        target=_get_target_name(y),
    ).set_positive_class(positive)
    return apply_log(impute_missing_values(dataset) if impute else dataset, log)


def build_labeled_dataset(
    X: Any, y: Any, sample_weight: Any, model: FittedModel, estimator_name: str
) -> Dataset:
    """Return new cases, preprocessed, with their labels as indices into the model's classes."""
    cases = encode_new_cases(X, model.preprocessor, estimator_name)
    sample_weight = _resolve_row_values(X, y, "sample_weight", sample_weight)
    labels, label_indices = _encode_classes(y, len(cases), parse_class_condition(model.classes[-1]))
    if unknown := [label for label in labels if label not in model.classes]:
        raise InputError(
            f"y holds {format_list(map(repr, unknown))}, but the rule's classes are "
            f"{format_list(map(repr, model.classes))}."
        )
    return Dataset(
        X=cases.copy() if cases is X else cases,
        y=np.array([model.classes.index(label) for label in labels])[label_indices],
        classes=model.classes,
        variables=model.variables,
        row_ids=np.arange(len(cases)),
        sample_weight=validate_sample_weight(sample_weight, len(cases)),
        target=_get_target_name(y),
    )


def encode_new_cases(X: Any, preprocessor: Preprocessor, estimator_name: str) -> FloatArray:
    """Return `X` preprocessed: a frame's columns matched by name, an array's by position."""
    if preprocessor.input_count and not (hasattr(X, "columns") and preprocessor.has_names):
        X = _select_input_columns(X, preprocessor)
    if _needs_name_matching(X, preprocessor):
        cases = encode_frame_cases(preprocessor.variables, X, preprocessor.imputes)
        matrix, problems = cases.X, cases.problems
    else:
        matrix, problems = _encode_by_position(X, preprocessor, estimator_name), {}
    if problems := preprocessor.find_invalid_rows(matrix) | problems:
        reasons = (f"row {index} ({problems[index]})" for index in sorted(problems))
        raise InputError(f"Cannot score {format_list(reasons, len(problems), 3)}, counting from 0.")
    return preprocessor.transform(matrix)


def _select_input_columns(X: Any, preprocessor: Preprocessor) -> Any:
    """Return the model's columns of a table as wide as the study's; any other table as it is."""
    table, indices = as_matrix(X), list(preprocessor.input_indices)
    if table.shape[1] != preprocessor.input_count:
        return X
    if isinstance(table, np.ndarray):
        return table[:, indices]
    return table.iloc[:, indices].set_axis([v.name for v in preprocessor.variables], axis=1)


def _encode_by_position(X: Any, preprocessor: Preprocessor, estimator_name: str) -> FloatArray:
    variables = preprocessor.variables
    if preprocessor.has_categories:
        names = [quote_value(variable.name) for variable in variables if variable.levels]
        raise InputError(
            f"X must be a frame, because the model encodes {format_list(names)} from text."
        )
    # The sum of squares is the fastest test for finite values.
    if _is_float_matrix(X) and X.shape[1] == len(variables) and np.isfinite(np.vdot(X, X)):
        return X
    matrix, input_variables = encode_predictors(
        _validate_matrix(X), allow_missing=preprocessor.imputes
    )
    if names := [quote_value(variable.name) for variable in input_variables if variable.levels]:
        raise InputError(
            f"X has text or categories in {format_list(names)}, where the model needs numbers."
        )
    if matrix.shape[1] != len(variables):
        raise InputError(
            f"X has {matrix.shape[1]} features, but {estimator_name} is expecting "
            f"{preprocessor.input_count or len(variables)} features as input."
        )
    return matrix


def is_scorable_matrix(X: Any, preprocessor: Preprocessor) -> bool:
    """Return whether `encode_new_cases` would return `X` itself, provided that it is finite."""
    is_transformed = preprocessor.imputes or preprocessor.takes_logs or preprocessor.has_categories
    return (
        not (is_transformed or preprocessor.input_count)
        and _is_float_matrix(X)
        and X.shape[1] == len(preprocessor.variables)
    )


def _is_float_matrix(X: Any) -> bool:
    """Return whether `X` has the type that kernels take, and so needs no copy."""
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    return is_matrix and X.dtype == np.float64 and X.flags.carray


def _needs_name_matching(X: Any, preprocessor: Preprocessor) -> bool:
    """Return False for an array, and for a frame of exactly the model's plain numeric columns."""
    if not hasattr(X, "columns"):
        return False
    variables = preprocessor.variables
    if any(v.levels or v.missing or v.value_labels or v.is_percentage for v in variables):
        return True
    return preprocessor.has_names and list(map(str, X.columns)) != [v.name for v in variables]


def _resolve_row_values(X: Any, y: Any, parameter: str, value: Any) -> Any:
    return frame_metadata.get_row_values(X, y, parameter) if value is None else value


def _find_attached_positive(y: Any, classes: tuple[Any, ...]) -> Any:
    """Return the class that `read_dataset` attached. Types must match, since False equals 0."""
    attached = frame_metadata.get_positive_class(y)
    is_class = any(type(label) is type(attached) and label == attached for label in classes)
    return attached if is_class and len(classes) == 2 else None


def _validate_matrix(X: Any) -> Any:
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"
    if not (is_plain or hasattr(X, "columns") or isinstance(X, np.ma.MaskedArray)):
        try:
            X = check_array(X, accept_sparse=True, dtype=np.float64, ensure_all_finite=False)
        except ValueError as error:
            is_empty = str(error).startswith("Found array with 0")
            problem = "is empty" if is_empty else "must be a frame or a table of numbers"
            raise InputError(f"X {problem}. {error}") from None
    return as_matrix(X)


def _encode_classes(
    y: Any, row_count: int, condition: ClassCondition | None
) -> tuple[tuple[Any, ...], IntArray]:
    """Return the sorted labels, or those of `condition` on numbers, and each case's index."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if not hasattr(y, "shape") and hasattr(y, "__array__"):
        y = np.asarray(y)
    if np.shape(y)[1:] == (1,):
        y = column_or_1d(y, warn=True)
    classes, class_indices = encode_labels(y, "y", row_count)
    if condition and all(isinstance(label, Real) for label in classes):
        values = np.array(classes, dtype=np.float64)[class_indices]
        return condition.labels, condition.classify_values(values, "y")
    if len(classes) > 2 and any(isinstance(label, float) and label % 1 for label in classes):
        examples = format_list(classes, limit=3)
        raise InputError(f"y is continuous ({examples}), but a classifier needs class labels.")
    return tuple(classes), class_indices


def _get_target_name(y: Any) -> str:
    return str(getattr(y, "name", None) or "class")
