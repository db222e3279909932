"""The input and the output of `solve_min_errors`."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray

# Sums of weights in the original units are accurate to this, with up to a million cases.
_SUM_TOLERANCE = 1e-9


@dataclass(frozen=True)
class MinErrorsProblem:
    """For each replicate, minimize the weight of the cases with `sign * score <= 0`.

    Attributes
    ----------
    X, signs, weights : ndarray
        `X[case, column]`, `signs[case]` of +1 or -1, and `weights[replicate, case]`.
    is_required : ndarray, optional
        `[replicate, case]`: the cases that a rule must classify correctly.
    has_unit_intercept : bool
        Solve IP-OLDF: the intercept is 1, and a case with a score of zero is correct.
    maximize_margin : {"all_optima", "one_optimum", "none"}
        The rules among which the one with the maximum margin is returned. "all_optima" lists
        every optimal set of errors, so its result does not depend on the path of the search.
    standardize_margin : bool
        Measure the margin on standardized columns.
    finds_conflict : bool
        Set `SolveResult.conflict_cases`, for a problem of one replicate.
    """

    X: FloatArray
    signs: FloatArray
    weights: FloatArray
    is_required: BoolArray | None = None
    has_unit_intercept: bool = False
    maximize_margin: Literal["all_optima", "one_optimum", "none"] = "all_optima"
    standardize_margin: bool = True
    finds_conflict: bool = False


@dataclass(frozen=True)
class SolveResult:
    """The first axis of each array is the replicate, except in `conflict_cases`.

    Attributes
    ----------
    rules : ndarray
        The coefficients in the units of `X`, then the intercept. If `objective_limit` is 0 and no
        replicate is separable, they are NaN and the objectives are infinite.
    objective : ndarray
        The weight of each rule's errors, recounted from `rules`.
    lower_bound : ndarray
        No rule has a smaller objective.
    is_proven : ndarray
        Whether `objective` equals `lower_bound`.
    has_max_margin : ndarray
        Whether the rule is proven and has the maximum margin that the problem asks for.
    work : ndarray
        The work units that the search used.
    conflict_cases : ndarray or None
        If `objective_limit` is 0 and no rule meets it, the sorted indices of at most
        `column_count + 2` cases that no rule classifies correctly.
    """

    rules: FloatArray
    objective: FloatArray
    lower_bound: FloatArray
    is_proven: BoolArray
    has_max_margin: BoolArray
    work: IntArray
    conflict_cases: IntArray | None = None

    def replace_rules(self, replicate_indices: IntArray, other: "SolveResult") -> Self:
        """Return the result with the better rules of `other`, a second solve of some replicates."""
        rules, objective = self.rules.copy(), self.objective.copy()
        rules[replicate_indices], objective[replicate_indices] = other.rules, other.objective
        lower_bound, is_proven = self.lower_bound.copy(), self.is_proven.copy()
        old_bound = self.lower_bound[replicate_indices]
        check_lower_bound(other.objective - old_bound, _SUM_TOLERANCE * old_bound)
        new_bound = np.minimum(np.maximum(old_bound, other.lower_bound), other.objective)
        lower_bound[replicate_indices] = new_bound
        is_proven[replicate_indices] = new_bound == other.objective
        return replace(
            self, rules=rules, objective=objective, lower_bound=lower_bound, is_proven=is_proven
        )


def check_lower_bound(gaps: FloatArray, tolerances: FloatArray) -> None:
    """Raise `AssertionError` if an objective minus its lower bound is negative."""
    if (gaps < -tolerances).any():
        raise AssertionError(
            "The exact search has a bug: a rule's objective is below the lower bound. "
            "Please report it with the data."
        )
