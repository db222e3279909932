"""From the `methods` argument of a public function to method specifications."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from separatrix.exceptions import InputError
from separatrix.methods.external import wrap_classifier
from separatrix.methods.parameters import BEST_CUTOFF
from separatrix.methods.registry import METHODS, get_method
from separatrix.methods.spec import MethodSpec

MethodChoice = str | Iterable[Any] | Mapping[str, Any]


def resolve_methods(
    methods: MethodChoice, classes: Sequence[Any], max_work: int, seed: int
) -> tuple[MethodSpec, ...]:
    """Convert "a,b", or keys and classifiers in a list or in a mapping from their names.

    `max_work` applies to each method with a search that does not set its own.
    """
    specs: dict[str, MethodSpec] = {}
    for name, entry in _assign_names(methods):
        if isinstance(entry, str):
            spec = get_method(entry)
        elif name in METHODS or name in specs:
            raise InputError(f"The name {name!r} is taken; give the classifier another.")
        else:
            spec = replace(_convert_classifier(entry, classes, seed), alias=name)
        default_work = spec.default_max_work
        if default_work and spec.params.get("max_work", default_work) == default_work:
            spec = spec.configure(max_work=max_work)
        specs[spec.name] = spec.bind_classes(classes)
    if not specs:
        raise InputError(f"methods must have at least one of {', '.join(METHODS)}.")
    return tuple(specs.values())


def _convert_classifier(classifier: Any, classes: Sequence[Any], seed: int) -> MethodSpec:
    is_classifier = hasattr(classifier, "fit") and hasattr(classifier, "predict")
    if isinstance(classifier, type) or not is_classifier:
        raise InputError(f"A method is a key, such as 'rip', or a classifier, got {classifier!r}.")
    # The package's own estimators run batched, as their keys do.
    spec = getattr(classifier, "_batched_method", None)
    if spec is None:
        return wrap_classifier(classifier, seed)
    # All methods share the study's dataset, so one estimator cannot reshape it.
    conflicts = {
        "positive": classifier.positive not in (None, classes[-1]),
        "log": classifier.log is not None,
        "reference": classifier.reference is not None,
    }
    for name, is_conflict in conflicts.items():
        if is_conflict:
            raise InputError(
                f"{classifier!r} sets {name}, which applies to all methods alike. Pass "
                f"{name}={getattr(classifier, name)!r} beside methods instead."
            )
    if spec.params.get("proof") is not None:
        raise InputError(f"{classifier!r} sets proof, which is for a single fit. Remove it here.")
    if spec.params.get("cutoff") == BEST_CUTOFF and spec.params.get("criterion") is None:
        # The key `logistic` follows the study's criterion, but an estimator keeps its cutoff.
        return spec.configure(criterion="errors")
    return spec


def _assign_names(methods: MethodChoice) -> list[tuple[str, Any]]:
    if isinstance(methods, Mapping):
        return [(str(name), entry) for name, entry in methods.items()]
    if isinstance(methods, str):
        methods = [key for key in methods.split(",") if key.strip()]
    entries = [methods] if hasattr(methods, "fit") or not isinstance(methods, Iterable) else methods
    type_counts: Counter[str] = Counter()
    named_entries = []
    for entry in entries:
        type_name = type(entry).__name__
        type_counts[type_name] += 1
        suffix = f"-{type_counts[type_name]}" if type_counts[type_name] > 1 else ""
        named_entries.append((type_name + suffix, entry))
    return named_entries
