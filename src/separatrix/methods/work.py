"""A machine-independent model of each method's cost, from which a study plans its work.

One work unit is about a nanosecond of one current core, as in the exact search's `max_work`. The
coefficients were fitted to timings on overlapping classes, from 200 x 2 to 5,000 x 30 and
200 x 1,000, and are accurate to a factor of about two.
"""

from __future__ import annotations

from math import ceil, comb, inf
from typing import TYPE_CHECKING, NamedTuple

from separatrix.limits import MAX_MULTINOMIAL_PARAMETERS

if TYPE_CHECKING:
    from separatrix.methods.spec import MethodSpec

# The cost of one call of `fit_batch`, whatever its number of replicates.
_CALL_WORK = 400_000
_EXACT_CALL_WORK = 1_000_000
# The exact search enumerates at most about this many times row_count ** column_count units.
_ENUMERATION_WORK = 5
_SCAN_WORK_PER_CELL = 5
# Per cubed parameter count, over all the Newton steps of a multinomial fit.
_FACTORIZATION_WORK = 0.3
# The work of adding one case's vote or class score, and of finding the highest.
_VOTE_WORK = 15
# The exact search of one pair of classes has these fixed costs, even under a small `max_work`.
_EXACT_PAIR_CALL_WORK, _EXACT_PAIR_FIT_WORK = 8_000_000, 1_000_000
# A fit that the method would reject exceeds every budget, so no plan includes it.
_PROHIBITIVE_WORK = 10**15


class _CostModel(NamedTuple):
    """Work per fit, per row, per cell of X, and per multiplication in X's Gram matrix.

    An active-set solver applies `per_cell` and `per_product` to its working set only, of at most
    `max_width` columns, and `_SCAN_WORK_PER_CELL` to the others.
    """

    per_fit: float
    per_row: float
    per_cell: float
    per_product: float
    max_width: float = inf


_GAUSSIAN = _CostModel(5_000, 15, 1, 0.17)
_LOGISTIC = _CostModel(5_000, 80, 0, 0.7)
_HINGE = _CostModel(5_000, 80, 0, 2)
# For the exact search this is the cost of presolve and tie-breaking, without the search itself.
_EXACT = _CostModel(50_000, 200, 10, 1)
_ROBUST = _CostModel(0, 0, 1_000, 200)
_MULTINOMIAL = _CostModel(400_000, 250, 15, 0.1)
_COST_MODELS = {
    **dict.fromkeys(("fisher", "qdf", "rda", "mahalanobis", "mt"), _GAUSSIAN),
    **dict.fromkeys(("logistic", "logit"), _LOGISTIC),
    **dict.fromkeys(("lp", "svm1", "svm4", "firth"), _HINGE),
    **dict.fromkeys(("rip", "iplp", "ip", "hsvm"), _EXACT),
    **dict.fromkeys(("mcd", "mcd-raw"), _ROBUST),
    "additive": _CostModel(20_000, 100, 45, 0, max_width=50),
    "lasso": _CostModel(20_000, 200, 60, 0, max_width=100),
    "ridge": _CostModel(20_000, 200, 30, 1),
    "points": _CostModel(500_000, 200, 100, 0),
    # A user's classifier has no known cost; this is that of a typical scikit-learn estimator.
    "external": _CostModel(3_000_000, 1_000, 200, 0),
}


def estimate_work(method: MethodSpec, row_count: int, column_count: int) -> int:
    """Return the work of one replicate's fit. A search is assumed to use its `max_work`."""
    model, class_count = _COST_MODELS[method.key], len(method.classes)
    search_work = int(method.params.get("max_work", 0))
    if method.capabilities.is_exact:
        search_work = min(search_work, _ENUMERATION_WORK * row_count ** min(column_count, 20))
    if class_count <= 2:
        return _apply_model(model, method, row_count, column_count) + search_work
    if method.reduction == "pairwise":
        pair_work = _apply_model(model, method, ceil(2 * row_count / class_count), column_count)
        pair_work += _EXACT_PAIR_FIT_WORK * method.capabilities.is_exact
        # Each pair's rule also votes on every case.
        return _count_parts(method) * (pair_work + _VOTE_WORK * row_count) + search_work
    if method.reduction or not method.capabilities.is_linear:
        return class_count * _apply_model(model, method, row_count, column_count)
    if method.key in ("logit", "logistic", "ridge"):
        parameter_count = class_count * (min(row_count, column_count) + 1)
        return _estimate_multinomial_work(row_count, parameter_count)
    scoring_work = _VOTE_WORK * row_count * class_count
    return _apply_model(model, method, row_count, column_count) + scoring_work


def _estimate_multinomial_work(row_count: int, parameter_count: int) -> int:
    """Newton's method forms and factors a Hessian in the parameters of all classes."""
    if parameter_count > MAX_MULTINOMIAL_PARAMETERS:
        return _PROHIBITIVE_WORK
    model = _MULTINOMIAL
    per_row = model.per_row + parameter_count * (
        model.per_cell + parameter_count * model.per_product
    )
    return int(model.per_fit + row_count * per_row + _FACTORIZATION_WORK * parameter_count**3)


def _apply_model(model: _CostModel, method: MethodSpec, row_count: int, column_count: int) -> int:
    # Linear methods solve a wide problem in the span of its rows; ridge projects X only once.
    rank = min(row_count, column_count) if method.capabilities.is_linear else column_count
    width = rank if method.key == "ridge" else min(column_count, model.max_width)
    per_row = model.per_row + width * (model.per_cell + rank * model.per_product)
    per_row += (column_count - width) * _SCAN_WORK_PER_CELL
    return int(model.per_fit + row_count * per_row)


def _count_parts(method: MethodSpec) -> int:
    """Return the number of two-class problems that one fit solves, or else 1."""
    class_count = len(method.classes)
    if class_count <= 2 or not method.reduction:
        return 1
    return comb(class_count, 2) if method.reduction == "pairwise" else class_count


def get_call_work(method: MethodSpec) -> int:
    """Return the fixed work of one call of `method.fit_batch`."""
    part_count = _count_parts(method)
    if not method.capabilities.is_exact:
        return part_count * _CALL_WORK
    return _EXACT_CALL_WORK if part_count == 1 else part_count * _EXACT_PAIR_CALL_WORK
