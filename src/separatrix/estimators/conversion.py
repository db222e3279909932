"""From a `FittedModel` to a fitted estimator."""

from importlib import import_module
from typing import Any

from separatrix.class_values import sort_labels
from separatrix.estimators.base import ModelEstimator
from separatrix.estimators.given import build_supplied_rule
from separatrix.io.class_condition import parse_class_condition
from separatrix.methods.registry import METHODS
from separatrix.model.fitted_model import USER_SUPPLIED_METHOD, FittedModel


def build_estimator(model: FittedModel) -> ModelEstimator:
    """Return a fitted estimator with the model's scores, whose clone repeats the fit."""
    if model.method == USER_SUPPLIED_METHOD:
        return build_supplied_rule(model)
    method = METHODS[model.method]
    options = {**method.params, **model.options}
    params = {name: options[name] for name in method.parameter_names if name in options}
    estimator_type = getattr(import_module(__package__), method.estimator)
    estimator = estimator_type(**params, **_infer_dataset_params(model))
    estimator._set_model(model)
    return estimator


def _infer_dataset_params(model: FittedModel) -> dict[str, Any]:
    """Return the parameters that give the model's positive class and variables."""
    is_sorted = list(model.classes) == sort_labels(model.classes)
    needs_positive = not is_sorted or parse_class_condition(model.classes[1])
    variables = model.variables
    reference = {
        v.name: v.levels[0] for v in variables if v.levels and v.levels[0] != min(v.levels)
    }
    return {
        "positive": model.classes[1] if needs_positive and model.positive_index else None,
        "impute": model.preprocessor.imputes,
        "log": [variable.name for variable in variables if variable.is_log] or None,
        "reference": reference or None,
    }
