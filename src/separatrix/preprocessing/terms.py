"""The terms of an additive rule: what they are, and their values on given cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from separatrix.arrays import FloatArray


@dataclass(frozen=True)
class Factor:
    """The second factor of a product: u(x) - u(knot), for the encoded column x."""

    column: int
    knot: float
    log_scale: float | None = None


@dataclass(frozen=True)
class Term:
    """A function of the encoded column x. With u = `transform_values(x, log_scale)`, it is:

    - linear: u(x)
    - hinge: max(0, u(x) - u(knot))
    - step: 1 where x > knot, else 0
    - product: (u(x) - u(knot)) times `factor`, which no other kind has
    """

    column: int
    kind: Literal["linear", "hinge", "step", "product"]
    knot: float = 0.0
    log_scale: float | None = None
    factor: Factor | None = None

    def __post_init__(self) -> None:
        if (self.kind == "product") != (self.factor is not None):
            raise ValueError("a term must have a factor if and only if its kind is 'product'")

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column, self.factor.column) if self.factor else (self.column,)

    def renumber_columns(self, new_columns: Mapping[int, int]) -> Self:
        factor = self.factor and replace(self.factor, column=new_columns[self.factor.column])
        return replace(self, column=new_columns[self.column], factor=factor)


def transform_values(values: FloatArray, log_scale: float | None) -> FloatArray:
    """Return log(1 + x / log_scale), extended to negative x as an odd function; x if no scale."""
    if log_scale is None:
        return values
    # The difference of logarithms cannot overflow, as the quotient can.
    return np.copysign(np.log(log_scale + np.abs(values)) - np.log(log_scale), values)


def evaluate_terms(
    terms: Sequence[Term], X: FloatArray, out: FloatArray | None = None
) -> FloatArray:
    """Return `values[term, case]`."""
    transformed_columns: dict[tuple[int, float | None], FloatArray] = {}

    def transform_column(column: int, log_scale: float | None) -> FloatArray:
        if (key := (column, log_scale)) not in transformed_columns:
            transformed_columns[key] = transform_values(X[:, column].copy(), log_scale)
        return transformed_columns[key]

    def subtract_knot(part: Term | Factor) -> FloatArray:
        knot = transform_values(np.asarray(part.knot), part.log_scale)
        return transform_column(part.column, part.log_scale) - knot

    values = np.empty((len(terms), len(X))) if out is None else out
    for term, row in zip(terms, values, strict=True):
        if term.factor:
            np.multiply(subtract_knot(term), subtract_knot(term.factor), out=row)
        elif term.kind == "hinge":
            np.maximum(subtract_knot(term), 0.0, out=row)
        elif term.kind == "step":
            np.greater(transform_column(term.column, None), term.knot, out=row)
        else:
            row[:] = transform_column(term.column, term.log_scale)
    return values
