"""Damped Newton steps for one weight vector.

With the summed log loss L and `parameters[class, term]`, whose term 0 is the intercept, they
minimize `L + strength * sum(parameters[:, 1:] ** 2) / 2`. Adding one vector to every class's
parameters changes no probability, so the parameters are kept centered over the classes.
"""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.parallel.context import ExecutionContext
from separatrix.solvers.gaussian.spectrum import get_diagonal, invert_lower_triangle
from separatrix.solvers.multinomial.hessian import compute_loss_hessian

# The limits of a selected strength, per unit of total weight. At the lower one separated cases get
# log odds of 15 to 20, and at the upper one the slopes are negligible.
MIN_STRENGTH, _MAX_STRENGTH = 1e-9, 100.0
# Per unit of total weight. It keeps the Hessian positive definite despite rounding error.
_DAMPING = 1e-12
_MAX_ITERATIONS = 300
_MAX_HALVINGS = 40
# The iteration stops when a step's predicted gain per unit of total weight is below this.
_GAIN_TOLERANCE = 1e-14
# The Hessian is reused while each step's gain is below this fraction of the previous gain.
_MAX_GAIN_RATIO = 0.03
_MAX_STRENGTH_UPDATES = 60
# The selection stops when the strength changes by less than the first fraction, after a step that
# gains less than the second fraction of the objective.
_STRENGTH_TOLERANCE, _COARSE_GAIN_TOLERANCE = 0.02, 1e-3
# With this many cases per parameter, a fit to 1 case in 16 costs less than one step, and saves
# several.
_MIN_CASES_PER_PARAMETER_TO_SUBSAMPLE, _SUBSAMPLE_FRACTION = 200, 1 / 16


class MultinomialSolver:
    """The current solution for `Z[term, case]`, the class indices `y` and positive `weights`."""

    def __init__(
        self,
        Z: FloatArray,
        y: IntArray,
        weights: FloatArray,
        initial_parameters: FloatArray,
        context: ExecutionContext,
    ) -> None:
        self.Z, self.y, self.weights, self.context = Z, y, weights, context
        self.total_weight = float(weights.sum())
        self.own_cells = y * len(y) + np.arange(len(y))
        self.parameters = initial_parameters - initial_parameters.mean(axis=0)
        self.loss, self.probabilities = self._evaluate_loss(self.parameters)
        self.inverse_factor: np.ndarray = np.empty((0, 0))

    def warm_start_from_subsample(self) -> None:
        """If there are many cases, move toward the solution for a random subsample of them."""
        if len(self.y) < _MIN_CASES_PER_PARAMETER_TO_SUBSAMPLE * self.parameters.size:
            return
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self.y)) < _SUBSAMPLE_FRACTION)
        weights = self.weights[rows] / self.weights[rows].mean()
        subsample = MultinomialSolver(
            self.Z.take(rows, axis=1), self.y[rows], weights, self.parameters, self.context
        )
        if np.bincount(subsample.y, minlength=len(self.parameters)).all():
            subsample.select_strength(1.0)
            self._search_line(self.parameters - subsample.parameters, 0.0)

    def minimize_objective(self, strength: float) -> None:
        tolerance, previous_gain = _GAIN_TOLERANCE * self.total_weight, np.inf
        is_factor_stale = not self.inverse_factor.size
        for _ in range(_MAX_ITERATIONS):
            if is_factor_stale:
                self._factor_hessian(strength)
            step, gain = self._compute_step(strength)
            if not is_factor_stale and gain > _MAX_GAIN_RATIO * previous_gain:
                self._factor_hessian(strength)
                step, gain = self._compute_step(strength)
                is_factor_stale = True
            if gain <= tolerance:
                self.parameters = self.parameters - step
                return
            if not self._search_line(step, strength) and is_factor_stale:
                return
            is_factor_stale, previous_gain = False, gain

    def select_strength(self, strength: float) -> float:
        """Return the strength that maximizes the Laplace approximation to the evidence.

        Newton steps alternate with MacKay's update: the effective number of slopes, divided by
        their sum of squares.
        """
        class_count, term_count = self.parameters.shape
        limits = (MIN_STRENGTH * self.total_weight, _MAX_STRENGTH * self.total_weight)
        for _ in range(_MAX_STRENGTH_UPDATES):
            self._factor_hessian(strength)
            step, gain = self._compute_step(strength)
            self._search_line(step, strength)
            squares = np.square(self.parameters[:, 1:]).sum()
            if not squares > 0:
                break
            effective_count = (class_count - 1) * (term_count - 1) - self._sum_shrinkage(strength)
            previous, strength = strength, min(max(effective_count / squares, limits[0]), limits[1])
            is_near_minimum = gain <= _COARSE_GAIN_TOLERANCE * (self.loss + previous * squares / 2)
            if is_near_minimum and abs(strength / previous - 1) < _STRENGTH_TOLERANCE:
                break
        return float(strength)

    def compute_penalty_share(self, strength: float) -> float:
        """Return the number of slopes that the penalty determines, rather than the data."""
        self._factor_hessian(strength)
        return self._sum_shrinkage(strength)

    def _sum_shrinkage(self, strength: float) -> float:
        """Return `strength` times the trace of the slopes' block of the inverse Hessian."""
        class_count, term_count = self.parameters.shape
        variances = np.einsum("ij,ij->j", self.inverse_factor, self.inverse_factor)
        trace = variances.reshape(class_count, term_count)[:, 1:].sum()
        # The shifts common to all classes are not slopes of the model.
        shift_trace = (term_count - 1) / (strength + class_count * self.total_weight)
        return float(strength * (trace - shift_trace))

    def _evaluate_loss(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss and `probabilities[class, case]`."""
        scores = parameters @ self.Z
        scores -= scores.max(axis=0)
        own_scores = scores.take(self.own_cells)
        odds = np.exp(scores, out=scores)
        totals = odds.sum(axis=0)
        odds *= 1 / totals
        return float(self.weights @ (np.log(totals) - own_scores)), odds

    def _factor_hessian(self, strength: float) -> None:
        """Set `inverse_factor`, with added curvature along the shifts common to all classes."""
        blocks = compute_loss_hessian(self.Z, self.weights, self.probabilities)
        np.einsum("ajbj->ajb", blocks)[...] += self.total_weight
        hessian = blocks.reshape(self.parameters.size, -1)
        ridge = np.full(self.parameters.shape, strength)
        ridge[:, 0] = 0.0
        get_diagonal(hessian)[...] += ridge.ravel() + _DAMPING * self.total_weight
        self.inverse_factor = np.asarray(np.linalg.cholesky(hessian), np.float64)
        invert_lower_triangle(self.inverse_factor)

    def _compute_step(self, strength: float) -> tuple[FloatArray, float]:
        """Return the step to subtract, and twice its predicted gain."""
        self.context.check_cancelled()
        residuals = self.probabilities * self.weights
        # Summing the other classes keeps the digits that 1 - probability would lose.
        residuals.put(self.own_cells, 0.0)
        residuals.put(self.own_cells, -residuals.sum(axis=0))
        gradient = residuals @ self.Z.T
        gradient[:, 1:] += strength * self.parameters[:, 1:]
        whitened = self.inverse_factor @ gradient.ravel()
        return (whitened @ self.inverse_factor).reshape(gradient.shape), float(whitened @ whitened)

    def _search_line(self, step: FloatArray, strength: float) -> bool:
        """Halve `step` until it lowers the objective; return whether it did."""

        def compute_penalty(parameters: FloatArray) -> float:
            return strength * float(np.square(parameters[:, 1:]).sum()) / 2

        objective = self.loss + compute_penalty(self.parameters)
        for halving_count in range(_MAX_HALVINGS):
            trial = self.parameters - step / 2**halving_count
            loss, probabilities = self._evaluate_loss(trial)
            if loss + compute_penalty(trial) < objective:
                self.parameters, self.loss, self.probabilities = trial, loss, probabilities
                return True
        return False
