"""Other solvers of the minimum-error problem, each on one thread."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from scipy import sparse

# The constant of Shinmura's equation 6.
BIG_M = 10_000.0


@dataclass(frozen=True)
class PeerResult:
    """`error_count` is recounted from the peer's rule where it gives one; None after a timeout."""

    seconds: float
    error_count: int | None


Peer = Callable[[np.ndarray, np.ndarray, float], PeerResult]


def _build_signed_rows(X, signs):
    return signs[:, None] * np.column_stack((X, np.ones(len(X))))


def _build_integer_program(Z):
    """Return the matrix of Z w + M e >= 1 and the costs, with the columns of w before e."""
    row_count, dimension = Z.shape
    matrix = sparse.hstack((Z, BIG_M * sparse.eye(row_count)), format="csr")
    return matrix, np.r_[np.zeros(dimension), np.ones(row_count)]


@cache
def _warm_up(solve) -> None:
    """Keep the peer's import and first-call costs off the clock, as ours are."""
    solve(_build_signed_rows(np.arange(4.0)[:, None], np.array([1, -1, 1, -1])), 10.0)


def _time_integer_solver(solve, X, signs, timeout) -> PeerResult:
    _warm_up(solve)
    Z = _build_signed_rows(X, signs)
    start_time = time.perf_counter()
    rule = solve(Z, timeout)
    seconds = time.perf_counter() - start_time
    if rule is None:
        return PeerResult(timeout, None)
    return PeerResult(seconds, int((Z @ rule <= 0).sum()))


def _solve_with_highs(Z, timeout):
    import highspy

    (row_count, dimension), (matrix, costs) = Z.shape, _build_integer_program(Z)
    solver, variable_count = highspy.Highs(), dimension + row_count
    for option, value in {"output_flag": False, "threads": 1, "time_limit": timeout}.items():
        solver.setOptionValue(option, value)
    solver.addVars(variable_count, np.where(costs, 0, -np.inf), np.where(costs, 1, np.inf))
    solver.changeColsCost(variable_count, np.arange(variable_count), costs)
    binary_columns = np.arange(dimension, variable_count)
    solver.changeColsIntegrality(row_count, binary_columns, np.ones(row_count, np.uint8))
    bounds = (np.ones(row_count), np.full(row_count, np.inf))
    solver.addRows(row_count, *bounds, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        return np.array(solver.getSolution().col_value[:dimension])
    return None


def _solve_with_scip(Z, timeout):
    from pyscipopt import Model, quicksum

    model = Model()
    model.hideOutput()
    model.setParam("limits/time", timeout)
    coefficients = [model.addVar(lb=None) for _ in Z[0]]
    for row in Z:
        score = quicksum(value * term for value, term in zip(row, coefficients, strict=True))
        model.addCons(score + BIG_M * model.addVar(vtype="B", obj=1) >= 1)
    model.optimize()
    if model.getStatus() == "optimal":
        return np.array([model.getVal(term) for term in coefficients])
    return None


def _solve_with_gurobi(Z, timeout):
    import gurobipy

    matrix, costs = _build_integer_program(Z)
    with gurobipy.Env(params={"OutputFlag": 0, "Threads": 1, "TimeLimit": timeout}) as environment:
        model = gurobipy.Model(env=environment)
        lower_bounds, variable_types = np.where(costs, 0, -np.inf), np.where(costs, "B", "C")
        variables = model.addMVar(len(costs), lb=lower_bounds, obj=costs, vtype=variable_types)
        model.addConstr(matrix @ variables >= 1)
        model.optimize()
        return variables.X[: Z.shape[1]] if model.Status == gurobipy.GRB.OPTIMAL else None


_DEPTH_SCRIPT = """
suppressMessages(library(ddalpha))
z <- as.matrix(read.table(commandArgs(TRUE)[1]))
invisible(depth.halfspace(c(0, 0), rbind(diag(2), -diag(2)), exact = TRUE))
cat("ready\\n")
times <- c()
while (sum(times) < 0.2) {
  start <- Sys.time()
  depth <- depth.halfspace(rep(0, ncol(z)), z, exact = TRUE)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), round(depth * nrow(z)))
"""


def _time_ddalpha(X, signs, timeout) -> PeerResult:
    """The minimum is the row count times the Tukey depth of the origin. Start-up is not timed."""
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(f"{directory}/z.txt", _build_signed_rows(X, signs))
        command = ["Rscript", "-e", _DEPTH_SCRIPT.strip(), f"{directory}/z.txt"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()
            try:
                process.wait(timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                return PeerResult(timeout, None)
            seconds, error_count = process.stdout.read().split()
    return PeerResult(float(seconds), int(error_count))


def _has_ddalpha() -> bool:
    if not shutil.which("Rscript"):
        return False
    return not subprocess.run(["Rscript", "-e", "library(ddalpha)"], capture_output=True).returncode


def find_installed_peers() -> dict[str, Peer]:
    solvers = {
        "Gurobi": (_solve_with_gurobi, "gurobipy"),
        "SCIP": (_solve_with_scip, "pyscipopt"),
        "HiGHS": (_solve_with_highs, "highspy"),
    }
    peers = {
        name: partial(_time_integer_solver, solve)
        for name, (solve, module) in solvers.items()
        if find_spec(module)
    }
    return peers | ({"ddalpha": _time_ddalpha} if _has_ddalpha() else {})
