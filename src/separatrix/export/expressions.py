"""Arithmetic expressions, which become spreadsheet formulas or are evaluated by a web page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Operator = Literal[
    "add", "subtract", "multiply", "divide", "abs", "sign", "log", "exp", "sqrt", "max", "min",
    "greater", "equal", "if", "sum", "sum_abs", "sum_squares", "argmax", "second_largest",
]  # fmt: skip
# A spreadsheet reports an error where the exponential overflows.
MAX_EXPONENT = 700.0


@dataclass(frozen=True)
class Reference:
    """The value of step `index`, or with `count`, the values of that many consecutive steps."""

    index: int
    count: int | None = None

    def split(self) -> list["Reference"]:
        """Return a reference to each of the steps."""
        return [Reference(self.index + offset) for offset in range(self.count or 1)]


@dataclass(frozen=True)
class Call:
    operator: Operator
    arguments: tuple["Expression", ...]


Expression = float | Reference | Call

# A comparison gives 1 or 0. `templates/calculator.js` defines the same operators.
_FORMULA_TEMPLATES: dict[Operator, str] = {
    "subtract": "({0}-{1})",
    "multiply": "({0}*{1})",
    "divide": "({0}/{1})",
    "abs": "ABS({0})",
    "sign": "SIGN({0})",
    "log": "LN({0})",
    "exp": "EXP({0})",
    "sqrt": "SQRT({0})",
    "greater": "IF({0}>{1},1,0)",
    "equal": "IF({0}={1},1,0)",
    "if": "IF({0},{1},{2})",
    "sum": "SUM({0})",
    "sum_abs": "SUMPRODUCT(ABS({0}))",
    "sum_squares": "SUMSQ({0})",
    "argmax": "(MATCH(MAX({0}),{0},0)-1)",
    "second_largest": "LARGE({0},2)",
}


def build_call(operator: Operator, *arguments: Expression) -> Call:
    return Call(operator, arguments)


def format_formula(expression: Expression, format_reference: Callable[[Reference], str]) -> str:
    """Return the expression in spreadsheet syntax."""
    if isinstance(expression, Reference):
        return format_reference(expression)
    if not isinstance(expression, Call):
        text = repr(float(expression)).removesuffix(".0").upper()
        return f"({text})" if text.startswith("-") else text
    arguments = [format_formula(argument, format_reference) for argument in expression.arguments]
    if expression.operator == "add":
        return f"({'+'.join(arguments)})"
    if expression.operator in ("max", "min"):
        return f"{expression.operator.upper()}({','.join(arguments)})"
    return _FORMULA_TEMPLATES[expression.operator].format(*arguments)


def encode_expression(expression: Expression) -> Any:
    """Return the expression as JSON: a number, or a list that starts with the operator."""
    if isinstance(expression, Reference):
        if expression.count is None:
            return ["step", expression.index]
        return ["steps", expression.index, expression.count]
    if isinstance(expression, Call):
        return [expression.operator, *map(encode_expression, expression.arguments)]
    return float(expression)
