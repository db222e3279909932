"""The list of named arithmetic steps that a program consists of."""

from collections.abc import Iterable
from dataclasses import dataclass

from separatrix.export.expressions import Expression, Reference, build_call
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE


@dataclass(frozen=True)
class Step:
    name: str
    expression: Expression


class StepList:
    def __init__(self, field_count: int) -> None:
        self._field_count = field_count
        self.items: list[Step] = []

    def add_step(self, name: str, expression: Expression) -> Reference:
        self.items.append(Step(name, expression))
        return Reference(self._field_count + len(self.items) - 1)

    def add_steps(self, new_steps: Iterable[tuple[str, Expression]]) -> Reference:
        """Return a reference to all the steps, of which there must be at least one."""
        references = [self.add_step(name, expression) for name, expression in list(new_steps)]
        return Reference(references[0].index, len(references))


def subtract_scores(first: Reference, second: Reference) -> Expression:
    magnitude = build_call("min", build_call("abs", first), build_call("abs", second))
    return round_to_boundary(build_call("subtract", first, second), magnitude)


def round_to_boundary(score: Expression, magnitude: Expression) -> Expression:
    """A score within rounding error of zero is zero, so that a boundary case is positive."""
    tolerance = build_call("multiply", BOUNDARY_TOLERANCE, magnitude)
    return build_call("if", build_call("greater", build_call("abs", score), tolerance), score, 0.0)
