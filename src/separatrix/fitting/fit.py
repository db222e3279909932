"""One rule fitted to the whole sample, with its tables."""

from typing import TYPE_CHECKING

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset
from separatrix.fitting.result import FitResult, ScoredCases
from separatrix.methods.parameters import GaussianParameters
from separatrix.methods.registry import METHODS
from separatrix.methods.spec import MethodSpec
from separatrix.model.fit import add_training_statistics, fit_uncounted_model
from separatrix.model.fitted_model import FittedModel
from separatrix.parallel.context import ExecutionContext

if TYPE_CHECKING:
    from separatrix.methods.leave_one_out import HeldOutErrors


def fit_dataset(
    dataset: Dataset, method: MethodSpec, context: ExecutionContext | None = None
) -> FitResult:
    """Fit `method` and summarize it on `dataset`."""
    model = fit_uncounted_model(dataset, method, context=context)
    classification = model.classify(dataset.X)
    cases = ScoredCases(dataset, classification.scores, classification.class_indices)
    model = add_training_statistics(model, dataset, classification)
    return _build_training_result(model, cases, classification.class_scores)


def summarize_training(model: FittedModel, dataset: Dataset | None) -> FitResult:
    """Summarize a model on the dataset that it was fitted to; a loaded model has none."""
    if dataset is None:
        return FitResult(model=model)
    return _build_training_result(model, ScoredCases.from_model(model, dataset))


def _build_training_result(
    model: FittedModel, cases: ScoredCases, class_scores: FloatArray | None = None
) -> FitResult:
    dataset = cases.dataset
    is_outlier = getattr(model.classifier, "is_outlier", None)
    held_out = _estimate_held_out_errors(model, dataset, class_scores)
    held_out_rate = held_out.error_count / float(held_out.cells.sum()) if held_out else None
    return FitResult(
        model=model,
        scored_cases=cases,
        leave_one_out_error=held_out_rate,
        leave_one_out_method=held_out.description if held_out else None,
        outliers=None if is_outlier is None else np.flatnonzero(is_outlier[0]),
    )


def summarize_new_cases(model: FittedModel, dataset: Dataset) -> FitResult:
    """Summarize a model on cases that it was not fitted to."""
    cases = ScoredCases.from_model(model, dataset)
    return FitResult(model=model, scored_cases=cases, is_training_data=False)


def _estimate_held_out_errors(
    model: FittedModel, dataset: Dataset, class_scores: FloatArray | None
) -> "HeldOutErrors | None":
    method = METHODS.get(model.method)
    if method is None or not issubclass(method.parameter_type, GaussianParameters):
        return None
    from separatrix.methods.leave_one_out import estimate_held_out_errors

    method = method.configure(**model.options)
    return estimate_held_out_errors(dataset, method, model.classifier, class_scores=class_scores)
