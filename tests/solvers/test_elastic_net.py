"""The elastic-net solver against glmnet, its optimality conditions and exact refits."""

from concurrent.futures import CancelledError

import numpy as np
import pytest
from scipy.special import expit

from separatrix import load_dataset
from separatrix.parallel.context import CancellationToken, ExecutionContext
from separatrix.solvers.elastic_net.design import StandardizedDesign
from separatrix.solvers.elastic_net.leave_one_out import compute_leave_one_out_losses
from separatrix.solvers.elastic_net.series import compute_log1p, compute_negative_exp
from separatrix.solvers.elastic_net.solve import ElasticNetProblem, Penalty, solve_elastic_net
from separatrix.solvers.jit import kernel

# From glmnet 5.0, by alpha: w <- 0:99 %% 3; coef(glmnet(x, y == "virginica", "binomial",
# weights = w, alpha = alpha, lambda = 2 / sum(w), control = list(thresh = 1e-20)))
GLMNET_IRIS_COEFFICIENTS = {
    0.0: [-10.886749, -0.192504, -1.900096, 2.043061, 4.592101],
    0.5: [-12.678762, 0.0, -1.980339, 2.013473, 5.194482],
    1.0: [-14.261368, 0.0, -2.109259, 1.888032, 6.768300],
}


@kernel
def evaluate_series(values):
    results = np.empty((2, len(values)))
    for i in range(len(values)):
        results[0, i] = compute_negative_exp(values[i])
        results[1, i] = compute_log1p(results[0, i])
    return results


def build_problem(X, y, weights, **options):
    design = StandardizedDesign.standardize_in_place(np.vstack([y * 0.0, X.T]).copy(), weights[0])
    factors = np.r_[0.0, np.ones(X.shape[1])]
    return design, ElasticNetProblem(design.Z, 2.0 * y - 1, weights, factors, **options)


def build_penalty(l1, l2, replicate_count=1):
    return Penalty(np.full(replicate_count, float(l1)), np.full(replicate_count, float(l2)))


@pytest.mark.parametrize(("alpha", "expected"), GLMNET_IRIS_COEFFICIENTS.items())
def test_coefficients_match_glmnet(alpha, expected):
    X, labels = load_dataset("iris")
    weights = np.arange(100.0)[None] % 3
    design, problem = build_problem(X.to_numpy(), (labels == "virginica").to_numpy(), weights)
    solution = solve_elastic_net(problem, build_penalty(2 * alpha, 2 * (1 - alpha)))
    slopes, intercepts = design.unstandardize(solution)
    np.testing.assert_allclose(np.r_[intercepts, slopes[0]], expected, rtol=2e-5, atol=1e-5)
    assert (slopes[0] == 0).tolist() == [value == 0 for value in expected[1:]]


@pytest.mark.parametrize("seed", range(60))
def test_every_replicate_meets_the_optimality_conditions(seed):
    """The tables are long or wide, with correlated, duplicate, constant and separating columns."""
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.choice([12, 60, 300]), rng.choice([4, 25, 200])
    X = rng.standard_t(2, (row_count, column_count))
    X += rng.choice([0, 30]) * rng.normal(size=(row_count, 1))
    y = X[:, 0] + rng.choice([0, 3]) * rng.normal(size=row_count) > np.quantile(X[:, 0], 0.7)
    y[:2] = True, False
    X[:, 2], X[:, 3] = X[:, 1], 7.0
    weights = np.vstack([np.ones(row_count), rng.poisson(1, (4, row_count))])
    weights[:, :2] = 1
    l1, l2 = [(1, 0), (0.02, 0), (0, 1e-3), (3, 4)][seed % 4]
    _, problem = build_problem(X, y, weights)
    coef = solve_elastic_net(problem, build_penalty(l1, l2, 5))

    factors = problem.l1_factors
    gradient = (weights * (expit(coef @ problem.Z) - y)) @ problem.Z.T + l2 * factors * coef
    violations = np.where(
        coef == 0, abs(gradient) - l1 * factors, abs(gradient + l1 * factors * np.sign(coef))
    )
    assert violations.max() < 1e-4 + 1e-3 * (l1 + l2)


@pytest.mark.parametrize(("l1", "l2"), [(0, 5), (2, 0)])
def test_approximate_leave_one_out_loss_is_close_to_refitting(l1, l2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 8))
    y = X[:, 0] - X[:, 1] + rng.logistic(size=150) > 0
    _, problem = build_problem(X, y, np.vstack([np.ones(150), 1 - np.eye(150)]))
    coef = solve_elastic_net(problem, build_penalty(l1, l2, 151))
    losses = np.logaddexp(0, -problem.signs * (coef @ problem.Z))
    apparent, expected = losses[0].sum(), losses[1:].trace()
    actual, ones = np.empty(1), np.ones((1, 150))
    compute_leave_one_out_losses(
        problem.Z, problem.signs, ones, ones[0], np.full(1, float(l2)), coef[:1], actual
    )
    assert actual[0] - apparent == pytest.approx(expected - apparent, rel=0.1)


def test_series_match_numpy():
    values = np.r_[0, np.geomspace(1e-12, 1e300, 300), np.linspace(0, 60, 300)]
    exponentials, logarithms = evaluate_series(values)
    np.testing.assert_allclose(exponentials, np.exp(-values), rtol=0, atol=1e-13)
    np.testing.assert_allclose(logarithms, np.log1p(exponentials), rtol=0, atol=1e-14)


def test_a_cancelled_context_stops_the_solver():
    context = ExecutionContext(cancellation=CancellationToken(is_cancelled=True))
    _, problem = build_problem(np.eye(4), np.arange(4) % 2, np.ones((1, 4)), context=context)
    with pytest.raises(CancelledError):
        solve_elastic_net(problem, build_penalty(1, 1))
