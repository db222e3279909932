"""The methods of a study, validated against its data and given their work limits."""

from collections.abc import Sequence
from dataclasses import replace

from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.methods.registry import METHODS, PAPER_METHODS
from separatrix.methods.resolution import resolve_methods
from separatrix.methods.spec import MethodSpec
from separatrix.option_names import format_option
from separatrix.preprocessing.terms_dictionary import supports_products
from separatrix.study.budget import WorkBudget
from separatrix.study.config import (
    ADDITIVE_VARIANTS,
    PENALIZED_METHODS,
    StudyConfig,
    StudyOptions,
    is_auto,
)
from separatrix.study.resampling import has_fractional_weights


def resolve_study_methods(
    options: StudyOptions, config: StudyConfig, budget: WorkBudget
) -> tuple[MethodSpec, ...]:
    """Return the methods of `options.methods`. An exact search gets `config.max_work`."""
    dataset, choice = budget.dataset, options.methods
    if is_auto(choice):
        choice = PAPER_METHODS if options.paper else PAPER_METHODS + PENALIZED_METHODS
    methods = []
    for method in resolve_methods(choice, dataset.classes, config.max_work, config.seed):
        _check_method(method, dataset)
        if options.max_work is None and _is_card_with_limit(method, config.max_work):
            method = method.configure(max_work=budget.fold_card_work)
        methods.append(method)
    if is_auto(options.methods) and not options.paper:
        methods += _list_additive_variants(dataset)
    return tuple(methods)


def get_sample_work_limits(
    methods: Sequence[MethodSpec], options: StudyOptions, budget: WorkBudget
) -> dict[int, int]:
    """Return the sample's `max_work` by index, for the cards whose limit the budget has set."""
    return {
        index: budget.sample_card_work
        for index, method in enumerate(methods)
        if options.max_work is None and _is_card_with_limit(method, budget.fold_card_work)
    }


def _is_card_with_limit(method: MethodSpec, max_work: int) -> bool:
    return method.capabilities.is_card and method.params["max_work"] == max_work


def _check_method(method: MethodSpec, dataset: Dataset) -> None:
    if len(dataset.classes) > 2 and not method.supports_multiclass:
        raise InputError(
            f"The method {method.name} takes two classes, and the data have "
            f"{len(dataset.classes)}. Compare one class with the rest by naming it, as in "
            f"{format_option('positive', dataset.classes[-1])}."
        )
    if method.capabilities.is_external and has_fractional_weights(dataset):
        raise InputError(
            f"{method.name} is fitted to repeated rows, so {format_option('sample_weight')} "
            "must hold integers."
        )


def _list_additive_variants(dataset: Dataset) -> list[MethodSpec]:
    has_products = len(dataset.variables) > 1 and supports_products(*dataset.X.shape)
    return [
        replace(METHODS["additive"].configure(**params), alias=name, classes=dataset.classes)
        for name, params in ADDITIVE_VARIANTS.items()
        if has_products or not params.get("interactions")
    ]
