"""A study as one would write it without separatrix: a loop over HiGHS and scikit-learn."""

import time
import warnings
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.svm import SVC

from benchmarks.analyses import BIG_M, solve_min_errors_with_highs
from benchmarks.estimator_peers import build_signed_design
from separatrix.methods.registry import PAPER_METHODS

# For one integer program.
_TIMEOUT_SECONDS = 10.0
# This takes a few seconds. Without a limit, a fit with C = 10,000 can take minutes.
_SVC_ITERATIONS = 10_000_000


def estimate_loop_seconds(X, y, methods=PAPER_METHODS, folds: int = 100, stride: int = 1) -> float:
    """Time one fold on every `stride`-th subset, on one thread, and scale it to the study."""
    X, y = np.asarray(X, dtype=float), np.where(y == np.unique(y)[1], 1.0, -1.0)
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.choice(np.flatnonzero(y == c), np.sum(y == c)) for c in (-1, 1)])
    columns = range(X.shape[1])
    subsets = [s for size in columns for s in combinations(columns, size + 1)]
    timed_subsets = subsets[stride // 2 :: stride]
    _fit_methods(methods, X[rows[::10]], y[rows[::10]])  # Warm-up.
    seconds = 0.0
    for subset in timed_subsets:
        is_separable = "hsvm" in methods and _solve_min_slacks(X[:, subset], y).sum() < 1e-7
        applicable = [method for method in methods if method != "hsvm" or is_separable]
        start = time.perf_counter()
        _fit_methods(applicable, X[rows][:, subset], y[rows])
        seconds += time.perf_counter() - start
    return seconds * folds * len(subsets) / len(timed_subsets)


def _fit_methods(methods, X, y):
    with warnings.catch_warnings(action="ignore"):
        for method in methods:
            _FIT_FUNCTIONS[method](X, y)


def _solve_min_slacks(X, y):
    design = build_signed_design(X, y)
    row_count, term_count = design.shape
    costs, bounds = (
        np.r_[np.zeros(term_count), np.ones(row_count)],
        [(None, None)] * term_count + [(0, None)] * row_count,
    )
    return linprog(
        costs, -np.hstack([design, np.eye(row_count)]), -np.ones(row_count), bounds=bounds
    ).x[term_count:]


def _fit_iplp(X, y):
    design, has_slack = build_signed_design(X, y), _solve_min_slacks(X, y) > 1e-7
    binary = np.r_[np.zeros(design.shape[1]), np.ones(has_slack.sum())]
    milp(
        binary,
        integrality=binary,
        bounds=Bounds(np.where(binary, 0, -np.inf), np.where(binary, 1, np.inf)),
        constraints=LinearConstraint(
            np.hstack([design, BIG_M * np.eye(len(y))[:, has_slack]]), lb=1
        ),
        options={"time_limit": _TIMEOUT_SECONDS},
    )


def _make_svm_fit(C):
    return lambda X, y: SVC(kernel="linear", C=C, max_iter=_SVC_ITERATIONS).fit(X, y)


_FIT_FUNCTIONS = {
    "rip": lambda X, y: solve_min_errors_with_highs(X, (y > 0).astype(int), _TIMEOUT_SECONDS),
    "iplp": _fit_iplp,
    "lp": _solve_min_slacks,
    "hsvm": _make_svm_fit(1e10),
    "svm4": _make_svm_fit(1e4),
    "svm1": _make_svm_fit(1.0),
    "logistic": lambda X, y: roc_curve(
        y, LogisticRegression(C=np.inf).fit(X, y).decision_function(X)
    ),
    "fisher": lambda X, y: LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(X, y),
}
