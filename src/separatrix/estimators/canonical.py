"""The parts of scikit-learn's `LinearDiscriminantAnalysis` that go beyond a classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from separatrix.arrays import FloatArray
from separatrix.estimators.base import Discriminant
from separatrix.methods.canonical import CanonicalFunctions, compute_canonical_functions
from separatrix.solvers.gaussian.spectrum import compute_reciprocal


class CanonicalDiscriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Discriminant):
    """A discriminant with a pooled covariance, which also projects onto its canonical functions."""

    def transform(self, X: Any) -> FloatArray:
        """Return each case's score on each canonical function.

        There is one function fewer than classes, and at most one per term. The scores have mean 0
        over the training cases, and are uncorrelated with variance 1 within classes.
        """
        return self._canonical_functions.compute_scores(self._encode_cases(X))

    def predict_log_proba(self, X: Any) -> FloatArray:
        """Return the logarithm of `predict_proba`, which is at least about -708."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

    @property
    def means_(self) -> FloatArray:
        """The mean of each term in each of `classes_`."""
        return self._get_class_moments()[0][self._class_order]

    @property
    def scalings_(self) -> FloatArray:
        """The raw coefficients of the canonical functions, one column each."""
        return self._canonical_functions.coef

    @property
    def xbar_(self) -> FloatArray:
        """The overall mean of each term, which `transform` subtracts."""
        return self._canonical_functions.center

    @property
    def explained_variance_ratio_(self) -> FloatArray:
        """Each canonical function's share of the variance between the classes."""
        variances = self._canonical_functions.between_variances
        return variances * compute_reciprocal(variances.sum())

    @property
    def _n_features_out(self) -> int:
        return self.scalings_.shape[1]

    @property
    def _canonical_functions(self) -> CanonicalFunctions:
        means, totals = self._get_class_moments()
        coef = self.coef_ if len(means) > 2 else np.vstack([np.zeros_like(self.coef_), self.coef_])
        order = self._class_order
        return compute_canonical_functions(coef, means[order], totals[order])

    def _get_class_moments(self) -> tuple[FloatArray, FloatArray]:
        """Return the class means and total weights, in the model's order of classes."""
        classifier = self._get_model().classifier
        means, totals = getattr(classifier, "means", None), getattr(classifier, "totals", None)
        if means is None or totals is None:
            raise AttributeError(
                "A model file does not hold the class means that means_ and transform need. Fit "
                "the estimator again, or keep it as a pickle."
            )
        return means[0], totals[0]
