"""A `FittedModel` as JSON and back. docs/file-formats.md defines the format."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from separatrix.criteria import Criterion
from separatrix.dataset import get_term_names
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, write_text
from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import ExactBatch, LinearBatch, ParametricBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import OneVsRestBatch, PairwiseBatch
from separatrix.methods.parameters import AdditiveParameters
from separatrix.methods.points_card import CardBatch
from separatrix.methods.quadratic import QuadraticBatch
from separatrix.methods.registry import METHODS
from separatrix.model.class_calibrator import ClassCalibrator
from separatrix.model.fitted_model import USER_SUPPLIED_METHOD, Calibrator, Diagnostics, FittedModel
from separatrix.persistence.model_rules import decode_array, decode_rule, encode_rule
from separatrix.persistence.model_schema import (
    CalibratorSchema,
    ModelV2,
    decode_variable,
    encode_variable,
    migrate_v1,
)
from separatrix.persistence.model_schema_v1 import Label, LabelMappingV1, ModelV1
from separatrix.persistence.versioning import FileFormat, require
from separatrix.preprocessing.preprocessor import Preprocessor

_MODEL_FORMAT = FileFormat("model", {1: ModelV1, 2: ModelV2})
MODEL_SIGNATURE: str = _MODEL_FORMAT.signature


def write_model(path: PathLike, model: FittedModel, inputs: Iterable[PathLike] = ()) -> None:
    """Write the file atomically; it must not be one of `inputs`."""
    write_text(path, format_model(model), MODEL_SIGNATURE, inputs)


def format_model(model: FittedModel) -> str:
    """Return the text of the model's file."""
    return _MODEL_FORMAT.encode(_build_document(model))


def read_model(path: PathLike) -> FittedModel:
    with _MODEL_FORMAT.read(path) as document:
        return _build_model(document)


def encode_model(model: FittedModel) -> dict[str, Any]:
    """Return the file's content, to embed in another JSON file."""
    return _MODEL_FORMAT.to_builtins(_build_document(model))


def decode_model(content: Mapping[str, Any]) -> FittedModel:
    """Read embedded content of any version; raise `ValueError` if it is damaged."""
    return _build_model(_MODEL_FORMAT.convert(content))


def _build_document(model: FittedModel) -> ModelV2:
    classes = tuple(c.item() if isinstance(c, np.generic) else c for c in model.classes)
    if not all(isinstance(label, Label) for label in classes):
        raise InputError(f"A model file's class labels must be text or numbers, got {classes}.")
    if not model.classifier.fitted.all():
        raise InputError("The fit gave no rule, so there is no model to save.")
    threshold = model.classifier.threshold
    return ModelV2(
        method=model.method,
        options={name: _encode_value(value) for name, value in model.options.items()},
        target=model.target,
        classes=classes,
        variables=[encode_variable(variable) for variable in model.variables],
        named=model.preprocessor.has_names,
        input_indices=tuple(map(int, model.preprocessor.input_indices)),
        input_count=model.preprocessor.input_count,
        ranges=dict(model.feature_ranges),
        rule=encode_rule(model.classifier),
        criterion=_encode_value(model.criterion.to_argument() if model.criterion else None),
        threshold=0.0 if threshold is None else _encode_value(threshold[0]),
        calibrator=_encode_calibrator(model.calibrator),
        n_errors=_encode_value(model.diagnostics.n_errors),
        n_on_boundary=_encode_value(model.diagnostics.n_on_boundary),
        notes=model.diagnostics.notes,
    )


def _build_model(document: ModelV1 | ModelV2) -> FittedModel:
    classes, method = document.classes, document.method
    require(len(set(classes)) == len(classes) > 1, "it needs two or more different classes")
    require(
        method in METHODS or method == USER_SUPPLIED_METHOD,
        f"this separatrix has no method {method!r}",
    )
    if isinstance(document, ModelV1):
        document = migrate_v1(document)
    variables = tuple(map(decode_variable, document.variables))
    require(len({v.name for v in variables}) == len(variables) > 0, "its variables are not valid")
    classifier = decode_rule(document.rule, len(classes), len(get_term_names(variables)))
    require(_matches_method(classifier, method, len(classes)), "its rule and method disagree")
    input_indices, input_count = document.input_indices, document.input_count
    is_in_input = all(0 <= index < input_count for index in input_indices)
    require(
        is_in_input and len(input_indices) == (len(variables) if input_count else 0),
        "its input_indices are not valid",
    )
    numeric_names = {variable.name for variable in variables if not variable.levels}
    for name, (low, high) in document.ranges.items():
        require(name in numeric_names and low <= high, f"the range of {name!r} is not valid")
    has_risk_table = isinstance(classifier, CardBatch)
    require(not (has_risk_table and document.calibrator), "a card cannot have a calibrator")
    return FittedModel(
        method=method,
        options={name: _decode_value(value) for name, value in document.options.items()},
        preprocessor=Preprocessor(variables, document.named, input_indices, input_count),
        classifier=_attach_threshold(classifier, document.threshold),
        classes=classes,
        criterion=_decode_criterion(document),
        calibrator=_decode_calibrator(document.calibrator, len(classes)),
        feature_ranges=document.ranges,
        diagnostics=Diagnostics(document.n_errors, document.n_on_boundary, document.notes),
        target=document.target,
    )


def _matches_method(classifier: ParametricBatch, method: str, class_count: int) -> bool:
    """Return whether `decode_rule` gives this type of batch for a rule of `method`."""
    if method == USER_SUPPLIED_METHOD:
        return type(classifier) in (LinearBatch, AdditiveBatch)
    spec = METHODS[method]
    if class_count > 2 and spec.reduction:
        expected_type = PairwiseBatch if spec.reduction == "pairwise" else OneVsRestBatch
        return isinstance(classifier, expected_type) and all(
            _matches_method(part, method, 2) for part in classifier.components if part.fitted[0]
        )
    if spec.parameter_type is AdditiveParameters:
        return type(classifier) is AdditiveBatch
    if spec.capabilities.is_card:
        return type(classifier) is CardBatch
    if not spec.capabilities.is_linear:
        return type(classifier) is QuadraticBatch
    if class_count > 2:
        return type(classifier) is LinearMulticlassBatch
    return type(classifier) is (ExactBatch if spec.capabilities.is_exact else LinearBatch)


def _attach_threshold(
    classifier: ParametricBatch, threshold: float | list[float] | None
) -> ParametricBatch:
    """The file's intercept already includes the threshold; null means that it is unknown."""
    if threshold == 0:
        return classifier
    if threshold is None:
        return replace(classifier, threshold=np.full_like(classifier.intercept, np.nan))
    shape = classifier.intercept.shape[1:]
    return replace(classifier, threshold=decode_array("threshold", threshold, shape))


def _encode_calibrator(calibrator: Calibrator | ClassCalibrator | None) -> CalibratorSchema | None:
    return CalibratorSchema(*astuple(calibrator)) if calibrator else None


def _decode_calibrator(
    schema: CalibratorSchema | None, class_count: int
) -> Calibrator | ClassCalibrator | None:
    if schema is None:
        return None
    shape = () if class_count == 2 else (class_count,)
    (intercept,) = decode_array("calibrator.intercept", schema.intercept, shape).tolist()
    if class_count == 2:
        return Calibrator(schema.slope, intercept)
    return ClassCalibrator(schema.slope, tuple(intercept))


def _decode_criterion(document: ModelV2) -> Criterion | None:
    if document.criterion is None:
        return None
    equal_totals = [1.0] * len(document.classes)
    try:
        return Criterion.parse(_decode_value(document.criterion), document.classes, equal_totals)
    except InputError as error:
        raise ValueError("its criterion is not valid") from error


def _encode_value(value: Any) -> Any:
    """Convert an option to JSON types. A value that JSON lacks, such as infinity, becomes null."""
    if hasattr(value, "items"):
        return LabelMappingV1([(_encode_value(k), _encode_value(v)) for k, v in value.items()])
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_encode_value(item) for item in value]
    is_finite = not isinstance(value, float) or math.isfinite(value)
    return value if isinstance(value, Label) and is_finite else None


def _decode_value(value: Any) -> Any:
    return dict(value.pairs) if isinstance(value, LabelMappingV1) else value
