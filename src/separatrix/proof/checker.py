"""Checks a certificate of the minimum error count, in exact arithmetic.

This module uses only the standard library. docs/proof-files.md defines the format.

The argument. Rows with equal values merge into a point. Point i is the vector z = s * (1, x), where
s is the sign of its positive weight minus its negative weight. A linear rule b can be perturbed off
every point without adding errors, so each point is correct (z . b > 0) or an error (z . b < 0). A
conflict is a set of vectors that cannot all have a positive product with b. The certificate is a
tree that branches on single points, and each of its leaves shows by conflicts that no rule there
has a loss below the claimed minimum. The certificate's own rule attains that minimum.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from hashlib import sha256
from math import gcd, lcm
from operator import mul
from typing import Any

Vector = Sequence[int]


class ProofError(ValueError):
    """The certificate is not valid for the data; the message names the step."""


@dataclass(frozen=True)
class Case:
    """One row of the data."""

    values: Sequence[float]
    is_positive: bool
    weight: float = 1.0


def check_certificate(certificate: Mapping[str, Any], cases: Sequence[Case]) -> Fraction:
    """Return the proven minimum weight of errors, or raise `ProofError`."""
    is_same_data = certificate["data_sha256"] == compute_digest(cases)
    _require(is_same_data, "data", "the values, classes or weights are not those of the proof")
    cases = [case for case in cases if case.weight > 0]
    class_costs = [Fraction(cost) for cost in certificate["class_costs"]]
    _require(len(class_costs) == 2 and min(class_costs) > 0, "class_costs", "not two costs above 0")
    weights, unit = compute_integer_weights(cases, class_costs)
    minimum = Fraction(certificate["minimum"])
    loss = compute_loss(cases, weights, certificate["intercept"], certificate["coefficients"])
    _require(loss * unit == minimum, "rule", f"its errors weigh {loss * unit}, not {minimum}")

    vectors, point_weights, initial_loss = _merge_cases(cases, weights)
    conflicts, share_scale = certificate["conflicts"], certificate["share_scale"]
    for index, conflict in enumerate(conflicts):
        _check_conflict(conflict, vectors, f"conflict {index}")
    _require(_is_integer(share_scale) and share_scale > 0, "share_scale", "not an integer above 0")
    _Tree(conflicts, point_weights, share_scale, loss).check_steps(
        certificate["steps"], initial_loss
    )
    return minimum


def round_decimal(value: float) -> Fraction:
    """Return the value's decimal of 15 significant digits."""
    return Fraction(f"{value:.15g}")


def compute_digest(cases: Iterable[Case]) -> str:
    """Return the SHA-256 of one line per case: class, weight and values. Adding 0 removes -0."""
    rows = ((case.is_positive, case.weight, *case.values) for case in cases)
    lines = (",".join(f"{value + 0.0:.15g}" for value in row) + "\n" for row in rows)
    return sha256("".join(lines).encode()).hexdigest()


def compute_integer_weights(
    cases: Sequence[Case], class_costs: Sequence[Fraction]
) -> tuple[list[int], Fraction]:
    """Return each case's weight times its class's cost as coprime integers, and their unit."""
    keys = [(case.weight, case.is_positive) for case in cases]
    costs = {key: round_decimal(key[0]) * class_costs[key[1]] for key in set(keys)}
    denominator = lcm(*(cost.denominator for cost in costs.values()))
    unit = Fraction(gcd(*(int(cost * denominator) for cost in costs.values())), denominator)
    multiples = {key: int(cost / unit) for key, cost in costs.items()}
    return [multiples[key] for key in keys], unit


def compute_loss(
    cases: Sequence[Case], weights: Sequence[int], intercept: float, coefficients: Sequence[float]
) -> int:
    """Return the weight of the cases that are on the wrong side of a rule or on its boundary."""
    _require(len(coefficients) == len(cases[0].values), "rule", "not one coefficient per column")
    rows, scales = _scale_columns([(1, *case.values) for case in cases])
    rule = [Fraction(b) / s for b, s in zip((intercept, *coefficients), scales, strict=True)]
    denominator = lcm(*(b.denominator for b in rule))
    integer_rule = [int(b * denominator) for b in rule]
    return sum(
        weight
        for row, case, weight in zip(rows, cases, weights, strict=True)
        if _dot(row, integer_rule) * (1 if case.is_positive else -1) <= 0
    )


def _scale_columns(rows: Sequence[Sequence[float]]) -> tuple[list[Vector], list[int]]:
    """Return the rows' decimals with each column multiplied up to integers, and the multipliers."""
    columns, scales = [], []
    for column in zip(*rows, strict=True):
        decimals = {value: round_decimal(value) for value in set(column)}
        scale = lcm(*(decimal.denominator for decimal in decimals.values()))
        integers = {value: d.numerator * scale // d.denominator for value, d in decimals.items()}
        columns.append([integers[value] for value in column])
        scales.append(scale)
    return list(zip(*columns, strict=True)), scales


def _merge_cases(
    cases: Sequence[Case], weights: Sequence[int]
) -> tuple[dict[int, Vector], dict[int, int], int]:
    """Return the vectors z at +i and -z at -i, the points' weights, and the unavoidable loss.

    A point's number i is that of its first case, from 1.
    """
    rows, _ = _scale_columns([(1, *case.values) for case in cases])
    points: dict[Vector, tuple[int, list[int]]] = {}
    for number, (row, case, weight) in enumerate(zip(rows, cases, weights, strict=True), start=1):
        points.setdefault(row, (number, [0, 0]))[1][case.is_positive] += weight
    vectors: dict[int, Vector] = {}
    point_weights, initial_loss = {}, 0
    for row, (number, (negative, positive)) in points.items():
        initial_loss += min(negative, positive)
        if positive != negative:
            sign = 1 if positive > negative else -1
            vectors[sign * number], vectors[-sign * number] = row, [-value for value in row]
            point_weights[number] = abs(positive - negative)
    return vectors, point_weights, initial_loss


def _check_conflict(conflict: Sequence[int], vectors: Mapping[int, Vector], step: str) -> None:
    """Require multipliers >= 0, not all zero, with which the conflict's vectors sum to zero."""
    are_points = all(_is_integer(member) and member in vectors for member in conflict)
    _require(conflict and are_points, step, "it names no point, or one that does not exist")
    matrix = list(zip(*(vectors[member] for member in conflict), strict=True))
    multipliers = _find_null_vector(matrix)
    is_convex = any(multipliers) and min(multipliers) >= 0
    is_zero = not any(_dot(row, multipliers) for row in matrix)
    _require(is_convex and is_zero, step, "a linear rule satisfies all of its points")


def _find_null_vector(matrix: Sequence[Vector]) -> list[int]:
    """Propose multipliers by Bareiss elimination. The caller checks them, so this is untrusted."""
    rows, pivot_rows, previous_pivot = list(matrix), [], 1
    while (index := next((i for i, row in enumerate(rows) if row and row[0]), None)) is not None:
        pivot, *tail = rows.pop(index)
        pivot_rows.append((pivot, tail))
        rows = [
            [(pivot * a - row[0] * b) // previous_pivot for a, b in zip(row[1:], tail, strict=True)]
            for row in rows
        ]
        previous_pivot = pivot
    # The first column without a pivot depends on those before it; later ones get a zero.
    multipliers = [abs(previous_pivot)]
    for pivot, tail in reversed(pivot_rows):
        multipliers.insert(0, -_dot(tail, multipliers) // pivot)
    return (multipliers + [0] * len(matrix[0]))[: len(matrix[0])]


class _Tree:
    """Checks that the steps, a tree in preorder, exclude every loss below `minimum`."""

    def __init__(
        self,
        conflicts: Sequence[Sequence[int]],
        weights: Mapping[int, int],
        share_scale: int,
        minimum: int,
    ) -> None:
        self.conflicts, self.weights = conflicts, weights
        self.share_scale, self.minimum = share_scale, minimum
        # The points fixed at the current node, in the order in which they were fixed.
        self.is_error: dict[int, bool] = {}
        self.step = ""

    def check_steps(self, steps: Iterable[Sequence[Any]], loss: int) -> None:
        # Each entry is a subtree still to come: its count of fixed points, its loss, and the point
        # that it takes to be correct.
        pending: list[tuple[int, int, int]] = []
        is_complete = False
        for index, step in enumerate(steps):
            self.step = f"step {index}"
            _require(not is_complete, self.step, "it follows the end of the tree")
            match step:
                case ["branch", point]:
                    is_point = _is_integer(point) and point in self.weights
                    _require(is_point and point not in self.is_error, self.step, "no free point")
                    pending.append((len(self.is_error), loss, point))
                    self.is_error[point], loss = True, loss + self.weights[point]
                    continue
                case ["error", point, conflict]:
                    is_implied = _is_integer(point) and self.find_free_points(conflict) == {point}
                    _require(is_implied, self.step, "its conflict does not imply that error")
                    self.is_error[point], loss = True, loss + self.weights[point]
                    continue
                case ["infeasible", conflict]:
                    is_violated = not self.find_free_points(conflict)
                    _require(is_violated, self.step, "its conflict has a free point")
                case ["bound", [*conflicts], [*shares]] if len(conflicts) == len(shares):
                    self.check_bound(conflicts, shares, loss)
                case _:
                    raise ProofError(f"{self.step}: it is not a branch, error, infeasible or bound")
            # The step was a leaf, so the next subtree begins.
            is_complete = not pending
            if pending:
                fixed_count, loss, point = pending.pop()
                while len(self.is_error) > fixed_count:
                    self.is_error.popitem()
                self.is_error[point] = False
        _require(is_complete, "steps", "they end before the tree does")

    def find_free_points(self, index: int) -> set[int]:
        """Return the conflict's unfixed points, of which one at least must be an error here."""
        exists = _is_integer(index) and 0 <= index < len(self.conflicts)
        _require(exists, self.step, "it names a conflict that does not exist")
        free_points = set()
        for member in self.conflicts[index]:
            is_error = self.is_error.get(abs(member))
            if member > 0 and is_error is None:
                free_points.add(member)
            elif is_error is not (member < 0):
                raise ProofError(f"{self.step}: conflict {index} does not apply to this node")
        return free_points

    def check_bound(self, conflicts: Sequence[int], shares: Sequence[int], loss: int) -> None:
        """Each conflict has a free error, whose weight covers the shares of all its conflicts."""
        loads: Counter[int] = Counter()
        for conflict, share in zip(conflicts, shares, strict=True):
            _require(_is_integer(share) and share > 0, self.step, "a share is not an integer > 0")
            for point in self.find_free_points(conflict):
                loads[point] += share
        fits = all(load <= self.weights[point] * self.share_scale for point, load in loads.items())
        _require(fits, self.step, "the shares of a point's conflicts exceed its weight")
        # Losses are integers, so a bound above `minimum - 1` is a bound of `minimum`.
        is_pruned = sum(shares) > (self.minimum - 1 - loss) * self.share_scale
        _require(is_pruned, self.step, "its bound is below the claimed minimum")


def _dot(first: Vector, second: Vector) -> int:
    return sum(map(mul, first, second))


def _is_integer(value: object) -> bool:
    return type(value) is int


def _require(condition: object, step: str, reason: str) -> None:
    if not condition:
        raise ProofError(f"{step}: {reason}")
