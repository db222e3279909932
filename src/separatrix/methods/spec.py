"""`MethodSpec`: a method with its parameter values, through which every fit runs.

NumPy and the solvers are imported on first use, so that the command's help can read the registry.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, Self

from separatrix.exceptions import InputError
from separatrix.messages import format_list
from separatrix.methods.parameters import (
    BEST_CUTOFF,
    DATASET_PARAMETERS,
    DEFAULT_CUTOFF,
    Parameters,
)
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext

if TYPE_CHECKING:
    from separatrix.arrays import FloatArray, IntArray
    from separatrix.criteria import Criterion
    from separatrix.dataset import Variable
    from separatrix.methods.batch import ClassifierBatch

_COST_PARAMETERS = ("criterion", "class_weight", "costs")
# The parameters that `fit_batch` or its caller applies, so that no fit function takes them.
_WRAPPER_PARAMETERS = frozenset({*_COST_PARAMETERS, "cutoff", "n_jobs", "proof"})


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What callers may assume of a method.

    Attributes
    ----------
    is_exact : bool
        It runs the exact search and returns an `ExactBatch`.
    is_global_optimum : bool
        Its lower bound holds for every linear classifier.
    is_card : bool
        It returns a `CardBatch`. Its fit function takes the criterion and the variables.
    is_linear : bool
        Its score is linear in the columns.
    is_external : bool
        It wraps a user's classifier.
    has_log_odds : bool
        Its score is a log odds, so it meets a criterion by its threshold, not by case weights.
    has_own_threshold : bool
        Its parameters define its threshold, so no criterion applies.
    takes_context : bool
        Its fit function takes an `ExecutionContext`, for progress and cancellation.
    """

    is_exact: bool = False
    is_global_optimum: bool = False
    is_card: bool = False
    is_linear: bool = True
    is_external: bool = False
    has_log_odds: bool = False
    has_own_threshold: bool = False
    takes_context: bool = False


@dataclass(frozen=True, kw_only=True)
class MethodSpec:
    """A method and its parameter values.

    Attributes
    ----------
    key : str
        The method's key in the registry.
    estimator : str
        The name of its public estimator class.
    function, multiclass_function : str
        Its fit functions, as `module.name` under `methods`.
    reduction : {"pairwise", "one-vs-rest"}, optional
        How `function` handles three or more classes, if there is no `multiclass_function`.
    params : mapping
        The values that override the defaults of `parameter_type`.
    alias : str, optional
        The name in a study's tables, if it differs from `key`.
    classes : tuple
        The labels that `params` refer to; see `bind_classes`.
    variables : tuple of Variable
        The variables of the columns of `X`, which a card's `params` refer to; see `bind_variables`.
    """

    key: str
    title: str
    estimator: str
    function: str
    multiclass_function: str | None = None
    reduction: Literal["pairwise", "one-vs-rest"] | None = None
    parameter_type: type[Parameters] = Parameters
    params: Mapping[str, Any] = field(default_factory=dict)
    capabilities: Capabilities = field(default_factory=Capabilities)
    alias: str | None = None
    classes: tuple[Any, ...] = ()
    variables: tuple[Variable, ...] = ()

    @property
    def name(self) -> str:
        return self.alias or self.key

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return _get_parameter_names(self.parameter_type)  # type: ignore[arg-type]

    @property
    def supports_multiclass(self) -> bool:
        return bool(self.multiclass_function or self.reduction)

    @property
    def default_max_work(self) -> int | None:
        """The default of `max_work`; None for a method without a search to limit."""
        return getattr(self.parameter_type, "max_work", None)

    @property
    def has_fixed_threshold(self) -> bool:
        """Whether `costs` or a numeric `cutoff` sets the threshold."""
        cutoff = self.params.get("cutoff", DEFAULT_CUTOFF)
        return self.params.get("costs") is not None or cutoff not in (DEFAULT_CUTOFF, BEST_CUTOFF)

    @property
    def sets_decision_rule(self) -> bool:
        """Whether `params` say what an error costs, or how to choose the threshold."""
        has_costs = any(self.params.get(name) is not None for name in _COST_PARAMETERS)
        return has_costs or self.params.get("cutoff", DEFAULT_CUTOFF) != DEFAULT_CUTOFF

    def configure(self, **params: Any) -> Self:
        """Return the method with these parameter values."""
        return replace(self, params={**self.params, **params})

    def bind_classes(self, classes: Sequence[Any]) -> Self:
        """Return the method with the labels that resolve parameters such as `class_weight`."""
        return self if self.classes is classes else replace(self, classes=tuple(classes))

    def bind_variables(self, variables: Sequence[Variable]) -> Self:
        """Return the method with the variables that resolve parameters such as `force_in`."""
        return replace(self, variables=tuple(variables)) if self.capabilities.is_card else self

    def resolve_criterion(
        self, default: Criterion | None, class_totals: FloatArray
    ) -> Criterion | None:
        """Return the criterion that `params` set, or else `default`.

        None means the method's own decision rule, with its `priors`, `costs` or `cutoff`.
        """
        from separatrix.criteria import Criterion

        names = [name for name in _COST_PARAMETERS if self.params.get(name) is not None]
        if self.capabilities.has_own_threshold:
            if names:
                raise InputError(
                    f"{self.title} has its own threshold and takes no {format_option(names[0])}."
                )
            return None
        if self.has_fixed_threshold and "costs" not in names:
            names.append("cutoff")
        if len(names) > 1:
            raise InputError(
                f"{format_option(names[0])} and {format_option(names[1])} both say what an error "
                "costs. Give only one of them."
            )
        class_weight = self.params.get("class_weight")
        if (value := self.params.get("criterion")) is not None:
            return Criterion.parse(value, self.classes or (0, 1), class_totals)
        if class_weight is not None:
            return Criterion.from_class_weight(class_weight, self.classes or (0, 1))
        return None if self.has_fixed_threshold else default

    def resolve_priors(self) -> str | FloatArray:
        """Return "equal", "proportional", or the priors in the order of `classes`.

        A method without the parameter models the classes' shares of the sample.
        """
        if not hasattr(self.parameter_type, "priors"):
            return "proportional"
        priors = self.params.get("priors", "equal")
        if not isinstance(priors, str):
            import numpy as np

            from separatrix.class_values import align_class_values

            return np.array(align_class_values("priors", priors, self.classes or (0, 1), None))
        if priors not in ("equal", "proportional"):
            raise InputError(
                f"priors must be 'equal', 'proportional' or one number per class, got {priors!r}."
            )
        return priors

    def estimate_work(self, row_count: int, column_count: int) -> int:
        """Return the expected work of one fit, in the units of `max_work`."""
        from separatrix.methods.work import estimate_work

        return estimate_work(self, row_count, column_count)

    def fit_batch(
        self,
        X: FloatArray,
        y: IntArray,
        weights: FloatArray,
        criterion: Criterion | None = None,
        context: ExecutionContext | None = None,
    ) -> ClassifierBatch:
        """Fit one classifier per row of `weights[replicate, case]`; `y` holds class indices.

        Each replicate is weighted or thresholded for `criterion`, unless `params` set their own.
        """
        if criterion is None and not self.sets_decision_rule:
            return self.call_fit_function(X, y, weights, context)
        from separatrix.methods.thresholding import fit_for_criterion

        return fit_for_criterion(self, X, y, weights, criterion, context)

    def call_fit_function(
        self,
        X: FloatArray,
        y: IntArray,
        weights: FloatArray,
        context: ExecutionContext | None,
        criterion: Criterion | None = None,
    ) -> Any:
        """Return the fit function's batch, before thresholding. Only a card uses `criterion`."""
        if len(self.classes) > 2 and not self.multiclass_function:
            if not self.reduction:
                raise InputError(f"{self.title} takes two classes, got {len(self.classes)}.")
            from separatrix.methods.multiclass import fit_reduction

            return fit_reduction(self, X, y, weights, context)
        params = self._build_function_arguments(context, criterion)
        if len(self.classes) > 2 and self.multiclass_function:
            return _import_function(self.multiclass_function)(X, y, weights, **params)
        return _import_function(self.function)(X, 2.0 * y - 1, weights, **params)

    def _build_function_arguments(
        self, context: ExecutionContext | None, criterion: Criterion | None
    ) -> dict[str, Any]:
        """Return the fit function's keyword arguments, with every class label resolved."""
        params = {k: v for k, v in self.params.items() if k not in _WRAPPER_PARAMETERS}
        if "priors" in params:
            params["priors"] = self.resolve_priors()
        if "reference_class" in params:
            params["reference_sign"] = self._resolve_reference_sign(params.pop("reference_class"))
        if self.capabilities.takes_context:
            params["context"] = context or ExecutionContext()
        if self.capabilities.is_card:
            params |= {"criterion": criterion, "variables": self.variables}
            # In a fit function, `signs` are the classes.
            params["item_signs"] = params.pop("signs", None)
        if self.capabilities.is_external:
            params |= {"name": self.name, "classes": self.classes}
        return params

    def _resolve_reference_sign(self, label: Any) -> float | None:
        if label is None:
            return None
        if label not in self.classes:
            raise InputError(
                f"{format_option('reference_class')} must be one of the classes "
                f"{format_list(map(repr, self.classes))}, got {label!r}."
            )
        return 1.0 if label == self.classes[1] else -1.0


@cache
def _get_parameter_names(parameter_type: type) -> tuple[str, ...]:
    names = (parameter.name for parameter in fields(parameter_type))
    return tuple(name for name in names if name not in DATASET_PARAMETERS)


@cache
def _import_function(path: str) -> Callable[..., ClassifierBatch]:
    module, name = path.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)
