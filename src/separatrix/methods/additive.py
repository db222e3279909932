"""The sparse additive rule: penalized logistic regression on linear, hinge and step terms.

With the summed log loss L, the standardized coefficients b, n cases and the prevalence q, it
minimizes

    L + 3 sum(b ** 2) / (1 + sparsity) ** 2 + sqrt(n q (1 - q)) sum((z + sparsity) abs(b)).

A term's penalty factor z is about the score statistic that it needs to enter the rule, so the
penalty needs no tuning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb, inf, log, sqrt
from numbers import Real
from typing import Self

import numpy as np

from separatrix.arrays import BoolArray, FloatArray, IntArray
from separatrix.exceptions import InputError
from separatrix.methods.batch import (
    FitStatus,
    LinearBatch,
    ParametricBatch,
    compute_class_status,
)
from separatrix.methods.penalized import compute_null_information, mark_failures
from separatrix.option_names import format_option
from separatrix.parallel.context import ExecutionContext
from separatrix.preprocessing.terms import Term, evaluate_terms
from separatrix.preprocessing.terms_dictionary import (
    build_candidate_terms,
    build_product_terms,
    supports_products,
)
from separatrix.solvers.elastic_net.design import StandardizedDesign
from separatrix.solvers.elastic_net.solve import ElasticNetProblem, Penalty, solve_elastic_net

_PENALTY_FACTORS = {"linear": 0.3, "hinge": 0.8, "step": 1.5, "product": 1.5}
_L2_STRENGTH = 6.0
# The factors suit up to this many columns and products, and are raised for more.
_REFERENCE_COLUMN_COUNT = 30
_REFERENCE_PRODUCT_COUNT = 45
# It leaves an error far below the rounding of the coefficients.
_TOLERANCE = 1e-8
# The sum of the pruned standardized coefficients, which bounds the RMS change of the log odds.
_MAX_PRUNED_MAGNITUDE = 0.02
_SIGNIFICANT_DIGITS = 3
_INTERCEPT_DECIMALS = 2
_MAX_INTERCEPT_DECIMALS = 8
_CELLS_PER_BLOCK = 2**20


@dataclass(frozen=True, kw_only=True)
class AdditiveBatch(ParametricBatch):
    """The score is `intercept[replicate] + coef[replicate] @ evaluate_terms(terms, X)`."""

    terms: tuple[Term, ...]
    coef: FloatArray

    @property
    def term_counts(self) -> IntArray:
        """Each replicate's number of nonzero coefficients, without the intercept."""
        return (np.abs(self.coef) > 0).sum(axis=1)

    def select_columns(self, columns: IntArray) -> Self:
        """Return the batch for `X[:, columns]`. It must not depend on the other columns."""
        new_columns = {column: index for index, column in enumerate(columns.tolist())}
        term_indices = np.flatnonzero(self.coef.any(axis=0))
        terms = tuple(self.terms[index].renumber_columns(new_columns) for index in term_indices)
        return replace(self, terms=terms, coef=self.coef.take(term_indices, axis=1))

    def compute_scores(self, X: FloatArray) -> FloatArray:
        linear = LinearBatch(status=self.status, intercept=self.intercept, coef=self.coef)
        scores = np.empty((len(self.status), len(X)))
        block_size = 1 + _CELLS_PER_BLOCK // (1 + len(self.terms))
        for start in range(0, len(X), block_size):
            block = slice(start, start + block_size)
            scores[:, block] = linear.compute_scores(evaluate_terms(self.terms, X[block]).T)
        return scores

    def round_thresholds(
        self, thresholds: FloatArray, scores: FloatArray | None = None
    ) -> FloatArray:
        """Round to two decimals, or to as many more as keep each of `scores` on its side."""
        if scores is None:
            return thresholds.round(_INTERCEPT_DECIMALS)
        rounded, sides = thresholds, np.sign(scores - thresholds[:, None])
        for decimals in range(_MAX_INTERCEPT_DECIMALS, _INTERCEPT_DECIMALS - 1, -1):
            candidates = thresholds.round(decimals)
            distances = (scores - candidates[:, None]) * sides
            is_valid = (distances > 10.0**-_MAX_INTERCEPT_DECIMALS).all(axis=1)
            rounded = np.where(is_valid, candidates, rounded)
        return rounded

    def shift_threshold(self, shift: FloatArray) -> Self:
        """The difference of two short decimals is rounded, so that it prints as one too."""
        shifted = super().shift_threshold(shift)
        is_short = shift == shift.round(_MAX_INTERCEPT_DECIMALS)
        intercept = shifted.intercept
        rounded = intercept.round(_MAX_INTERCEPT_DECIMALS) + 0.0
        return replace(shifted, intercept=np.where(is_short, rounded, intercept))

    def take(self, replicate_indices: Sequence[int] | IntArray) -> Self:
        return super().take(replicate_indices).drop_unused_terms()

    def drop_unused_terms(self) -> Self:
        used = np.flatnonzero((np.abs(self.coef) > 0).any(axis=0))
        terms = tuple(self.terms[index] for index in used)
        return replace(self, terms=terms, coef=self.coef.take(used, axis=1))


def fit_additive(
    X: FloatArray,
    signs: FloatArray,
    weights: FloatArray,
    sparsity: float = 0.0,
    interactions: bool = False,
    forced_columns: tuple[int, ...] = (),
    context: ExecutionContext | None = None,
    design_cache: dict[int, tuple[list[Term], StandardizedDesign]] | None = None,
) -> AdditiveBatch:
    """Fit each replicate, with the knots and scales of `weights[0]`, and round the result.

    The linear terms of `forced_columns` have no L1 penalty. Calls that differ only in `signs` may
    share a `design_cache`, whose key is the index of the replicate that sets the knots.
    """
    _validate_parameters(X, sparsity, interactions)
    status = compute_class_status(signs, weights)
    has_classes = status == FitStatus.FITTED
    intercept = np.full(len(weights), np.nan)
    if not has_classes.any():
        return AdditiveBatch(
            status=status, intercept=intercept, terms=(), coef=np.empty((len(weights), 0))
        )

    weights = weights[has_classes]
    design_cache = {} if design_cache is None else design_cache
    if (key := int(has_classes.argmax())) not in design_cache:
        design_cache[key] = _build_design(X, weights[0], interactions)
    terms, design = design_cache[key]
    factors = _compute_penalty_factors(terms, X.shape[1], sparsity, forced_columns)
    problem = ElasticNetProblem(design.Z, signs, weights, factors, context or ExecutionContext())
    l1_strengths = np.sqrt(compute_null_information(signs, weights))
    # The L2 penalty spreads an effect over correlated terms, so a sparser rule gets less of it.
    l2_strengths = np.full(len(weights), _L2_STRENGTH / (1 + sparsity) / (1 + sparsity))
    penalty = Penalty(l1_strengths, l2_strengths)
    solution = solve_elastic_net(problem, penalty, _TOLERANCE)
    _prune_negligible_terms(solution, factors > 0)

    coef = np.full((len(status), len(terms)), np.nan)
    coef[has_classes], intercept[has_classes] = _round_solution(design, solution)
    status = mark_failures(status, np.isfinite(intercept))
    batch = AdditiveBatch(status=status, intercept=intercept, terms=tuple(terms), coef=coef)
    return batch.drop_unused_terms()


def _build_design(
    X: FloatArray, weights: FloatArray, interactions: bool
) -> tuple[list[Term], StandardizedDesign]:
    terms = build_candidate_terms(X, weights)
    if interactions:
        terms += build_product_terms(X, weights, terms)
    Z = np.empty((1 + len(terms), len(X)))
    evaluate_terms(terms, X, out=Z[1:])
    return terms, StandardizedDesign.standardize_in_place(Z, weights)


def _validate_parameters(X: FloatArray, sparsity: object, interactions: object) -> None:
    if not (isinstance(sparsity, Real) and 0 <= float(sparsity) < inf):
        raise InputError(f"{format_option('sparsity')} must be a number >= 0, got {sparsity!r}.")
    if not isinstance(interactions, bool | np.bool_):
        raise InputError(f"interactions must be True or False, got {interactions!r}.")
    if interactions and not supports_products(*X.shape):
        raise InputError(
            f"{format_option('interactions', True)} would need {comb(X.shape[1], 2):,} products "
            f"of {X.shape[1]:,} columns in {len(X):,} rows, which is too many. Use fewer variables."
        )


def _compute_penalty_factors(
    terms: Sequence[Term], column_count: int, sparsity: float, forced_columns: tuple[int, ...]
) -> FloatArray:
    """Return the factors of the intercept and of `terms`."""
    column_increment = _compute_multiplicity(column_count, _REFERENCE_COLUMN_COUNT)
    factors = {kind: z + sparsity + column_increment for kind, z in _PENALTY_FACTORS.items()}
    factors["product"] += _compute_multiplicity(comb(column_count, 2), _REFERENCE_PRODUCT_COUNT)
    is_forced = [term.kind == "linear" and term.column in forced_columns for term in terms]
    return np.where([True, *is_forced], 0.0, [0.0, *(factors[term.kind] for term in terms)])


def _compute_multiplicity(count: int, reference_count: int) -> float:
    """The largest score statistic among `count` irrelevant terms grows as sqrt(2 log(count))."""
    return sqrt(2 * log(max(count, reference_count))) - sqrt(2 * log(reference_count))


def _prune_negligible_terms(solution: FloatArray, is_penalized: BoolArray) -> None:
    """Zero each replicate's smallest penalized coefficients, up to `_MAX_PRUNED_MAGNITUDE`."""
    for coef in solution:
        (support,) = ((coef != 0) & is_penalized).nonzero()
        magnitudes = np.abs(coef[support])
        order = magnitudes.argsort()
        coef[support[order[magnitudes[order].cumsum() <= _MAX_PRUNED_MAGNITUDE]]] = 0.0


def _round_solution(
    design: StandardizedDesign, solution: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return rounded coefficients, and intercepts that keep the mean log odds despite that."""
    coef, _ = design.unstandardize(solution)
    is_nonzero = coef != 0
    coef[is_nonzero] = [float(f"{c:.{_SIGNIFICANT_DIGITS}g}") for c in coef[is_nonzero].tolist()]
    return coef, np.round(solution[:, 0] - coef @ design.means, _INTERCEPT_DECIMALS) + 0.0
