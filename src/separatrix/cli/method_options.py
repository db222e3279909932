"""The command-line options of the methods' parameters, built from their `Option` annotations."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Annotated, Any, get_args

from separatrix.cli import values
from separatrix.cli.options import EXECUTION_PANEL, define_option
from separatrix.exceptions import InputError
from separatrix.messages import format_list, quote_value
from separatrix.methods.parameters import Option
from separatrix.methods.registry import METHODS
from separatrix.methods.spec import MethodSpec
from separatrix.option_names import get_flag

_METHOD_PANEL = "Settings of the method"


@dataclass(frozen=True)
class _Declaration:
    """An option, and the keys of the methods that take it."""

    option: Option
    value_type: type
    method_keys: list[str] = field(default_factory=list)


def _get_value_type(option: Option, default: object) -> type:
    if isinstance(default, bool):
        return bool
    if option.is_integer:
        return int
    is_parsed_later = option.is_label or option.is_per_class or option.keywords
    return str if option.is_text or option.is_path or is_parsed_later else float


def _collect_declarations() -> dict[str, _Declaration]:
    declarations: dict[str, _Declaration] = {}
    for method in METHODS.values():
        for parameter in fields(method.parameter_type):
            options = [item for item in get_args(parameter.type) if isinstance(item, Option)]
            # A keyword preset, such as the cutoff of `logistic`, defines the method.
            if options and not isinstance(method.params.get(parameter.name), str):
                declaration = declarations.setdefault(
                    parameter.name,
                    _Declaration(options[0], _get_value_type(options[0], parameter.default)),
                )
                declaration.method_keys.append(method.key)
    return declarations


_DECLARATIONS = _collect_declarations()


def add_method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `method_options` parameter by one option per declared parameter.

    The command receives the options that the user gave, by parameter name.
    """

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        method_options = {name: arguments.pop(name) for name in _DECLARATIONS}
        command(method_options=values.drop_unset(**method_options), **arguments)

    parameters = []
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        if parameter.name == "method_options":
            parameters += [_build_parameter(*item) for item in _DECLARATIONS.items()]
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run_command


def _build_parameter(name: str, declaration: _Declaration) -> inspect.Parameter:
    option = declaration.option
    text, panel = option.help, EXECUTION_PANEL
    if not option.is_limit:
        text, panel = f"{text} For {', '.join(declaration.method_keys)}.", _METHOD_PANEL
    value_type = declaration.value_type
    flag = define_option(option.metavar, text, panel, get_flag(name))
    annotation = Annotated[value_type | None, flag]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def validate_method_options(
    method: MethodSpec, method_options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the options that `method` takes, with its limits resolved. No data is needed yet.

    An option that changes what a rule means is rejected by a method that lacks it.
    """
    for name in method_options:
        declaration = _DECLARATIONS[name]
        if method.key not in declaration.method_keys and not declaration.option.is_limit:
            keys = format_list(declaration.method_keys, limit=len(METHODS))
            raise InputError(f"{get_flag(name)} is for {keys}, not for {method.key}.")
    time_limit = method_options.get("time_limit")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"--time-limit must be a number of seconds above 0, got {time_limit:g}.")
    # A time limit alone lifts the default work limit, which might end the search sooner.
    default_work = method.default_max_work if time_limit is None else values.NO_WORK_LIMIT
    max_work = values.parse_work_limit(method_options.get("max_work"), default_work)
    resolved = {**method_options, "max_work": max_work}
    return {name: value for name, value in resolved.items() if name in method.parameter_names}


def parse_method_options(
    method_options: Mapping[str, Any], classes: Sequence[Any]
) -> dict[str, Any]:
    """Return the options' values as the method's estimator takes them."""
    return {name: _parse_value(name, value, classes) for name, value in method_options.items()}


def _parse_value(name: str, value: Any, classes: Sequence[Any]) -> Any:
    from separatrix.class_values import label_class_values

    option = _DECLARATIONS[name].option
    if option.is_text or option.is_path or not isinstance(value, str):
        return value
    if option.is_label:
        return next((label for label in classes if str(label) == value), value)
    if (keyword := value.strip().lower()) in option.keywords:
        return keyword
    if option.is_per_class:
        numbers: Any = values.parse_class_values(name, value, classes, option.keywords)
        if name == "class_weight":
            return dict(zip(classes, numbers, strict=True))
        return label_class_values(numbers, classes)
    try:
        return float(value)
    except ValueError:
        choices = " or ".join(option.keywords)
        raise InputError(
            f"{get_flag(name)} takes a number or {choices}, got {quote_value(value)}."
        ) from None
