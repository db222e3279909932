"""The terms of an additive rule as text, with every digit that the rule uses."""

from collections.abc import Sequence
from decimal import Decimal

from separatrix.dataset import Variable
from separatrix.preprocessing.terms import Factor, Term

_MIN_POSITIONAL_MAGNITUDE = 1e-9


def list_column_variables(variables: Sequence[Variable]) -> list[Variable]:
    """Return the variable of each encoded column."""
    return [variable for variable in variables for _ in variable.terms]


def bracket_indicators(names: Sequence[str], variables: Sequence[Variable]) -> list[str]:
    """Put the names of the levels' indicators in brackets, given every encoded column's name."""
    pairs = zip(names, list_column_variables(variables), strict=True)
    return [f"[{name}]" if variable.levels else name for name, variable in pairs]


def format_exact(value: float) -> str:
    """Return the shortest decimal that reads back as `value`, with an exponent only if extreme."""
    text = repr(float(value) + 0.0)
    if _MIN_POSITIONAL_MAGNITUDE <= abs(value) < 1:
        return format(Decimal(text), "f")
    return text.removesuffix(".0")


def format_term(term: Term, names: Sequence[str]) -> str:
    """Return, for example, `max(0, age - 60)` or `[age > 60]`, given the columns' `names`."""
    name = names[term.column]
    if term.factor:
        return " * ".join(_format_factor(part, names) for part in (term, term.factor))
    if term.kind == "hinge":
        return f"max(0, {_format_difference(term, name)})"
    if term.kind == "step":
        return f"[{name} > {format_exact(term.knot)}]"
    return _format_transform(name, term.log_scale)


def _format_factor(part: Term | Factor, names: Sequence[str]) -> str:
    difference = _format_difference(part, names[part.column])
    return f"({difference})" if part.knot else difference


def _format_difference(part: Term | Factor, name: str) -> str:
    """Return u(x) - u(knot). The transform is odd, so a negative knot changes only the sign."""
    transformed = _format_transform(name, part.log_scale)
    if not part.knot:
        return transformed
    knot = _format_transform(format_exact(abs(part.knot)), part.log_scale)
    return f"{transformed} {'-' if part.knot > 0 else '+'} {knot}"


def _format_transform(argument: str, log_scale: float | None) -> str:
    if log_scale is None:
        return argument
    divisor = "" if log_scale == 1 else f"/{format_exact(log_scale)}"
    return f"log(1 + {argument}{divisor})"
