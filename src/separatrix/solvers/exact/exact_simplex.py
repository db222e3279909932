"""The dual simplex in integer arithmetic, for the runs that fail in floating point.

Each value is read as its decimal of 15 significant digits, which is how the user wrote it. The
functions are generators that yield the work they do, so that a run can pause.
"""

from collections.abc import Generator, Iterator
from fractions import Fraction
from math import ceil, lcm
from operator import mul

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.exact.kernels.state import (
    BASIC_CASES,
    BLOCK_SIZE,
    CASE_INDEX,
    CONFLICT,
    FEASIBLE,
    FIXED_ERROR,
    RULE,
    SearchState,
    SearchTree,
)
from separatrix.solvers.exact.presolve.scaling import ScaledProblem
from separatrix.solvers.records import as_structured_array
from separatrix.solvers.scoring import BOUNDARY_TOLERANCE

IntegerVector = list[int]

# The most times that the margins are rescaled to a rule's rounding errors; two usually suffice.
_MAX_REWEIGHTING_COUNT = 3
# The largest ratio between two margins, which keeps their products in the float range.
_MAX_MARGIN_RATIO = 1e150
# Margins are multiples of the reciprocal of this, far finer than the smallest, 1e-7.
_MARGIN_DENOMINATOR = 2**128
# A case is violated if its score is below margin / _MARGIN_DIVISOR; any positive score is correct.
_MARGIN_DIVISOR = 8
# The work of NumPy's calls in one iteration, and of converting one value to a fraction.
_ITERATION_WORK, _CONVERSION_WORK = 60_000, 10_000


def _dot(a: IntegerVector, b: IntegerVector) -> int:
    return sum(map(mul, a, b))


def _clear_denominators(values: list[Fraction]) -> IntegerVector:
    multiple = lcm(*(value.denominator for value in values))
    return [value.numerator * (multiple // value.denominator) for value in values]


def _read_decimal(value: float) -> Fraction:
    return Fraction(f"{value:.15g}")


class _IntegerBasis:
    """An inverse stored as `adjugate / determinant`, whose updates divide exactly (Edmonds)."""

    def __init__(self, dimension: int) -> None:
        self.adjugate = [[0] * k + [1] + [0] * (dimension - k - 1) for k in range(dimension)]
        self.determinant = 1
        self.basic_indices = [-1] * dimension
        self._objective = [0] * dimension

    @property
    def row_work(self) -> int:
        """The work of updating one row of the adjugate."""
        return len(self.adjugate) * (300 + self.determinant.bit_length() ** 2 // 300)

    def compute_rule(self, margins: IntegerVector) -> Generator[int, None, IntegerVector]:
        """Return `determinant` times the rule that gives each basic case its margin."""
        rule = []
        for column in zip(*self.adjugate, strict=True):
            rule.append(_dot(margins, list(column)))
            yield self.row_work // 4
        return rule

    def enter_case(self, index: int, row: IntegerVector) -> Generator[int, None, list[int]]:
        """Pivot the case into the basis. If it cannot enter, return the conflict that it forms."""
        multipliers = [_dot(adjugate_row, row) for adjugate_row in self.adjugate]
        slots = range(len(multipliers))
        slot = next((k for k in slots if self.basic_indices[k] < 0 and multipliers[k]), -1)
        if slot >= 0:
            # Any positive dual value is valid; irregular ones prevent ties in the ratio test.
            dual = 1_000_003 + 7919 * slot**3
            self._objective = [c + dual * z for c, z in zip(self._objective, row, strict=True)]
        elif eligible_slots := [k for k in slots if multipliers[k] > 0]:
            ratios = {}
            for k in eligible_slots:
                ratios[k] = Fraction(_dot(self.adjugate[k], self._objective), multipliers[k])
                yield self.row_work // 4
            slot = min(ratios, key=ratios.__getitem__)
        else:
            return [index, *(self.basic_indices[k] for k in slots if multipliers[k] < 0)]
        pivot, pivot_row = abs(multipliers[slot]), self.adjugate[slot]
        if multipliers[slot] < 0:
            pivot_row = [-value for value in pivot_row]
        for k, multiplier in enumerate(multipliers):
            pairs = zip(self.adjugate[k], pivot_row, strict=True)
            self.adjugate[k] = [(pivot * a - multiplier * b) // self.determinant for a, b in pairs]
            yield self.row_work
        self.adjugate[slot], self.determinant = pivot_row, pivot
        self.basic_indices[slot] = index
        return []


class ExactSimplex:
    """Solves the current feasibility problem of `tree`."""

    def __init__(self, problem: ScaledProblem, tree: SearchTree) -> None:
        self._problem, self._tree = problem, tree
        self._dimension = problem.data.points.shape[1]
        self._integer_points: dict[int, IntegerVector] = {}

    def solve_feasibility(self) -> Iterator[int]:
        """Write the outcome, with its rule or its conflict, where the kernel expects them."""
        tree, dimension = self._tree, self._dimension
        state = SearchState.view(tree.state)
        case_indices = _list_constrained_cases(tree, state)
        conflict = yield from self._run_simplex(case_indices, _rank_cases(tree, state, dimension))
        tree.conflict[: len(conflict)] = case_indices[conflict]
        state.conflict_size = len(conflict)
        state.exact_outcome = CONFLICT if conflict else FEASIBLE

    def _run_simplex(
        self, case_indices: IntArray, ranks: IntArray
    ) -> Generator[int, None, list[int]]:
        """Return a conflict as indices into `case_indices`, or write a feasible rule."""
        tree, dimension = self._tree, self._dimension
        cases, ranks = as_structured_array(tree.cases)[case_indices], ranks[case_indices]
        is_error = cases["status"] == FIXED_ERROR
        is_strict = is_error | (cases["margin"] > 0)
        rows = tree.rows[case_indices, :dimension] * np.where(is_error, -1.0, 1.0)[:, None]
        offsets = self._problem.data.offsets[:dimension]
        magnitudes = np.abs(rows) + np.outer(np.abs(rows[:, 0]), offsets)
        margins, reweighting_count = is_strict * cases["strict_margin"], 0
        basis = _IntegerBasis(dimension)

        def get_row(k: int) -> IntegerVector:
            return self._get_integer_row(int(cases["point_index"][k]), rows[k])

        def compute_margin(k: int) -> int:
            return ceil(margins[k] * _MARGIN_DENOMINATOR) * max(map(abs, get_row(k)))

        while True:
            basic_margins = [compute_margin(k) if k >= 0 else 0 for k in basis.basic_indices]
            rule = yield from basis.compute_rule(basic_margins)
            unit_score = basis.determinant * _MARGIN_DENOMINATOR
            divisor = max(unit_score, *map(abs, rule))
            float_rule = np.array([value / divisor for value in rule])
            scores = rows @ float_rule
            errors = BOUNDARY_TOLERANCE * (magnitudes @ np.abs(float_rule)) + np.finfo(float).tiny
            yield _ITERATION_WORK + len(rows) * (20 + dimension)
            # Floating point only narrows down the cases that may be violated.
            candidates = np.flatnonzero(scores <= errors + margins * (unit_score / divisor))
            for k in candidates[np.lexsort((scores[candidates], ranks[candidates]))]:
                is_converted = int(cases["point_index"][k]) in self._integer_points
                yield basis.row_work + (0 if is_converted else _CONVERSION_WORK * dimension)
                if _MARGIN_DIVISOR * _dot(get_row(k), rule) < compute_margin(k) * basis.determinant:
                    if conflict := (yield from basis.enter_case(k, get_row(k))):
                        return conflict
                    break
            else:
                is_robust = (scores > errors)[is_strict].all()
                if is_robust or reweighting_count == _MAX_REWEIGHTING_COUNT:
                    tree.basis[RULE, :dimension] = float_rule
                    return []
                # Rounding would put cases on the hyperplane, so scale the margins to the errors.
                margins = is_strict * np.minimum(errors / errors.min(), _MAX_MARGIN_RATIO)
                reweighting_count += 1

    def _get_integer_row(self, point_index: int, float_row: FloatArray) -> IntegerVector:
        """Return a positive multiple of the exact row that `float_row` approximates."""
        if point_index < 0:  # The facet of a cone is defined by its floats.
            return _clear_denominators([Fraction(value) for value in float_row])
        if point_index not in self._integer_points:
            problem = self._problem
            columns = (problem.data.raw_points[point_index], problem.centers, problem.scales)
            values = [
                (_read_decimal(value) - _read_decimal(center)) / Fraction(scale)
                for value, center, scale in zip(*columns, strict=True)
            ]
            self._integer_points[point_index] = _clear_denominators([Fraction(1), *values])
        row = self._integer_points[point_index]
        return row if float_row[0] > 0 else [-value for value in row]


def _read_case_indices(table: FloatArray, count: int) -> IntArray:
    return table[: count // BLOCK_SIZE + 1, CASE_INDEX].ravel()[:count].astype(np.int64)


def _list_constrained_cases(tree: SearchTree, state: SearchState) -> IntArray:
    fixed_cases = _read_case_indices(tree.fixed_table, state.fixed_count)
    return np.concatenate((fixed_cases, _read_case_indices(tree.active_table, state.active_count)))


def _rank_cases(tree: SearchTree, state: SearchState, dimension: int) -> IntArray:
    """Return the pricing order: the failed run's basis, the fixed cases, then the free ones."""
    ranks = np.full(state.case_count, 2)
    ranks[_read_case_indices(tree.fixed_table, state.fixed_count)] = 1
    basic_cases = tree.basis[BASIC_CASES, :dimension].astype(np.int64)
    ranks[basic_cases[basic_cases >= 0]] = ranks[state.entering_case] = 0
    return ranks
