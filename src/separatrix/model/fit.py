"""One method fitted to one dataset: what an estimator's `fit` and the `fit` command share."""

from dataclasses import replace

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError, NotSeparableError
from separatrix.messages import format_list, quote_value
from separatrix.methods.batch import ClassifierBatch, FitStatus, ParametricBatch
from separatrix.methods.multiclass import PairwiseBatch, list_pairs
from separatrix.methods.spec import MethodSpec
from separatrix.model.feature_ranges import compute_feature_ranges
from separatrix.model.fitted_model import (
    USER_SUPPLIED_METHOD,
    Classification,
    Diagnostics,
    FittedModel,
)
from separatrix.parallel.context import ExecutionContext
from separatrix.parallel.threads import validate_n_jobs
from separatrix.preprocessing.preprocessor import Preprocessor

_MAX_LISTED_ROWS = 40


def fit_model(
    dataset: Dataset,
    method: MethodSpec,
    criterion: Criterion | None = None,
    context: ExecutionContext | None = None,
) -> FittedModel:
    """Fit `method` and count its training errors, or raise `InputError` if there is no solution."""
    return add_training_statistics(
        fit_uncounted_model(dataset, method, criterion, context), dataset
    )


def fit_uncounted_model(
    dataset: Dataset,
    method: MethodSpec,
    criterion: Criterion | None = None,
    context: ExecutionContext | None = None,
    has_names: bool = True,
) -> FittedModel:
    """As `fit_model`, without the training statistics, which can take longer than the fit."""
    if "n_jobs" in method.params:
        n_jobs = validate_n_jobs(method.params["n_jobs"])
        context = replace(context or ExecutionContext(), n_jobs=n_jobs)
    method = method.bind_classes(dataset.classes).bind_variables(dataset.variables)
    classifier = method.fit_batch(dataset.X, dataset.y, dataset.weights[None], criterion, context)
    if int(classifier.status[0]) != FitStatus.FITTED:
        raise _build_fit_error(classifier, dataset, method)
    return _wrap_classifier(dataset, method, classifier, criterion, has_names)


def build_model(
    dataset: Dataset,
    method: MethodSpec,
    classifier: ClassifierBatch,
    criterion: Criterion | None = None,
) -> FittedModel:
    """As `fit_model`, for a batch of one that `method` has already fitted to `dataset`."""
    model = _wrap_classifier(dataset, method.bind_classes(dataset.classes), classifier, criterion)
    return add_training_statistics(model, dataset)


def add_training_statistics(
    model: FittedModel, dataset: Dataset, classification: Classification | None = None
) -> FittedModel:
    """Return the model with its feature ranges and its error counts, times any `class_weight`.

    `classification` is that of `dataset`, if the caller already has it.
    """
    criterion = Criterion.from_class_weight(model.options.get("class_weight"), dataset.classes)
    costs = criterion.compute_case_costs(dataset.y, dataset.weights[None])[0]
    class_indices, _, is_on_boundary, _ = classification or model.classify(dataset.X)
    diagnostics = replace(
        model.diagnostics,
        n_errors=_sum_weights(costs[(class_indices != dataset.y) | is_on_boundary]),
        n_on_boundary=_sum_weights(costs[is_on_boundary]),
    )
    # A rule that the user supplied was not derived from these cases, so they set no range.
    is_supplied = model.method == USER_SUPPLIED_METHOD
    ranges = model.feature_ranges if is_supplied else compute_feature_ranges(dataset)
    return replace(model, diagnostics=diagnostics, feature_ranges=ranges)


def _wrap_classifier(
    dataset: Dataset,
    method: MethodSpec,
    classifier: ClassifierBatch,
    criterion: Criterion | None,
    has_names: bool = True,
) -> FittedModel:
    assert isinstance(classifier, ParametricBatch)
    if criterion or method.sets_decision_rule:
        criterion = method.resolve_criterion(criterion, dataset.class_totals)
    # A shared model must not disclose the path of its proof, or write there when it is refitted.
    options = {name: value for name, value in method.params.items() if name != "proof"}
    notes = classifier.format_notes(dataset.classes, dataset.terms)
    if criterion:
        criterion = replace(criterion, classes=dataset.classes)
        notes += criterion.format_notes(dataset.class_totals)
        is_plain_argument = isinstance(options.get("criterion"), str | dict)
        if options.get("class_weight") is None and not is_plain_argument:
            options["criterion"] = criterion.to_argument()
    return FittedModel(
        method=method.key,
        options=options,
        preprocessor=Preprocessor(dataset.variables, has_names),
        classifier=classifier,
        classes=dataset.classes,
        criterion=criterion,
        diagnostics=Diagnostics(notes=notes),
        target=dataset.target,
    )


def _sum_weights(weights: FloatArray) -> float:
    """Return the sum, as an `int` if it is an integer."""
    total = float(weights.sum())
    return int(total) if total.is_integer() else total


def _build_fit_error(
    classifier: ClassifierBatch, dataset: Dataset, method: MethodSpec
) -> InputError:
    if reason := classifier.explain_failure(dataset.classes, dataset.terms):
        return InputError(reason)
    status = classifier.status[0]
    if status == FitStatus.ONE_CLASS:
        label = quote_value(dataset.classes[int(np.argmin(dataset.class_totals))])
        return InputError(
            f"Every case of class {label} has zero weight, so only one class is left."
        )
    if status == FitStatus.NOT_SEPARABLE:
        return _build_overlap_error(classifier, dataset)
    return InputError(
        f"{method.title} found no rule for these data. Look for too few cases in a class, and for "
        "values that are extreme beside the rest of their column, such as a missing-value code."
    )


def _build_overlap_error(classifier: ClassifierBatch, dataset: Dataset) -> NotSeparableError:
    """Name rows that no linear rule separates, from the first overlapping pair of classes."""
    from separatrix.methods.hard_margin import find_overlap_witness

    pair, subject = (0, 1), "The groups"
    if isinstance(classifier, PairwiseBatch):
        statuses = [component.status[0] for component in classifier.components]
        pair = list_pairs(len(dataset.classes))[statuses.index(FitStatus.NOT_SEPARABLE)]
        subject += " " + format_list(quote_value(dataset.classes[index]) for index in pair)
    signs, is_in_pair = np.where(dataset.y == pair[1], 1.0, -1.0), np.isin(dataset.y, pair)
    witness = find_overlap_witness(dataset.X, signs, dataset.weights * is_in_pair)
    rows = [] if witness is None else sorted(dataset.row_ids[witness].tolist())
    numbering = "" if dataset.source else " (counting from 0)"
    return NotSeparableError(
        f"{subject} overlap, so there is no hard margin: no linear rule gets all of rows "
        f"{format_list(rows, limit=_MAX_LISTED_ROWS)}{numbering} right. Use a soft-margin SVM "
        "(svm1, svm4), or Revised IP-OLDF (rip) for the fewest errors.",
        rows,
    )
