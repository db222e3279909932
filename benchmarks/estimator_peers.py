"""Other tools' ways to fit the non-exact rules.

Each takes `(x, y, timeout)` with y = +1 or -1.
A linear one returns its coefficients, intercept first.
"""

import clarabel
import numpy as np
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import linprog
from sklearn.covariance import EmpiricalCovariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.svm import SVC

TOLERANCE = 1e-8


def build_signed_design(x, y):
    return y[:, None] * np.column_stack([np.ones(len(y)), x])


def get_coefficients(estimator):
    return np.append(estimator.intercept_, estimator.coef_)


def solve_lp_with_highs(x, y, timeout, *, method):
    """The dual, whose few rows make it far quicker than the problem as it is stated."""
    z = build_signed_design(x, y)
    result = linprog(
        -np.ones(len(y)),
        A_eq=z.T,
        b_eq=np.zeros(z.shape[1]),
        bounds=(0, 1),
        method=method,
        options={"time_limit": timeout, "presolve": False},
    )
    return -result.eqlin.marginals if result.success else np.full(z.shape[1], np.nan)


def solve_with_clarabel(curvature, linear, constraints, bounds, timeout):
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit, settings.max_threads = False, timeout, 1
    cones = [clarabel.NonnegativeConeT(len(bounds))]
    quadratic, rows = sparse.csc_matrix(sparse.diags(curvature)), sparse.csc_matrix(constraints)
    solver = clarabel.DefaultSolver(quadratic, linear, rows, bounds, cones, settings)
    return np.array(solver.solve().x)


def solve_hinge_with_clarabel(x, y, timeout, *, ridge, C):
    n, p = x.shape
    slack = sparse.eye(n)
    solution = solve_with_clarabel(
        np.concatenate([[0], np.full(p, ridge / C), np.zeros(n)]),
        np.append(np.zeros(p + 1), np.ones(n)),
        -sparse.bmat([[build_signed_design(x, y), slack], [None, slack]]),
        np.append(-np.ones(n), np.zeros(n)),
        timeout,
    )
    return solution[: p + 1]


def solve_hard_margin_with_clarabel(x, y, timeout):
    n, p = x.shape
    return solve_with_clarabel(
        np.append(0, np.ones(p)), np.zeros(p + 1), -build_signed_design(x, y), -np.ones(n), timeout
    )


def fit_svc(x, y, timeout, *, C):
    """libsvm has no time limit, so `timeout` is converted to an iteration limit."""
    iterations = int(1e8 * timeout / x.size)
    return get_coefficients(SVC(kernel="linear", C=C, tol=1e-6, max_iter=iterations).fit(x, y))


def fit_sklearn_logistic(x, y, timeout, *, solver):
    model = LogisticRegression(C=np.inf, solver=solver, tol=TOLERANCE, max_iter=1000)
    return get_coefficients(model.fit(x, y))


def fit_statsmodels_logistic(x, y, timeout):
    design = np.column_stack([np.ones(len(y)), x])
    return sm.Logit(y > 0, design, check_rank=False).fit(disp=False, tol=TOLERANCE).params


def fit_with_best_threshold(peer, x, y, timeout):
    coefficients = peer(x, y, timeout)
    false_positive_rate, true_positive_rate, thresholds = roc_curve(
        y, coefficients[0] + x @ coefficients[1:]
    )
    errors = false_positive_rate * (y < 0).sum() + (1 - true_positive_rate) * (y > 0).sum()
    return np.append(coefficients[0] - thresholds[errors.argmin()], coefficients[1:])


def fit_statsmodels_firth(x, y, timeout):
    """No peer has Firth's estimate, so this is the usual scoring loop on statsmodels' parts."""
    design = np.column_stack([np.ones(len(y)), x])
    model = sm.Logit(y > 0, design, check_rank=False)
    coefficients, step = np.zeros(design.shape[1]), np.inf
    while np.abs(step).max() > TOLERANCE:
        probability, covariance = (
            model.predict(coefficients),
            np.linalg.inv(-model.hessian(coefficients)),
        )
        leverage = (
            probability * (1 - probability) * np.einsum("ij,ij->i", design @ covariance, design)
        )
        step = covariance @ (model.score(coefficients) + (leverage * (0.5 - probability)) @ design)
        coefficients = coefficients + step
    return coefficients


def fit_sklearn_lda(x, y, timeout, *, solver):
    return get_coefficients(LinearDiscriminantAnalysis(solver=solver, priors=[0.5, 0.5]).fit(x, y))


def fit_sklearn_qda(x, y, timeout, **options):
    return QuadraticDiscriminantAnalysis(priors=[0.5, 0.5], **options).fit(x, y)


def fit_sklearn_covariances(x, y, timeout):
    return [EmpiricalCovariance().fit(x[y == side]) for side in (-1, 1)]
