"""The estimators built on means and covariances."""

from separatrix.estimators.base import Discriminant
from separatrix.estimators.canonical import CanonicalDiscriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.parameters import FisherParameters, GaussianParameters, RdaParameters


@fill_docstring
class FisherLDF(FisherParameters, CanonicalDiscriminant):
    """Fisher's linear discriminant function, on the pooled covariance.

    Like scikit-learn's `LinearDiscriminantAnalysis`, it has `transform` and `predict_log_proba`.

    Parameters
    ----------
    shrinkage : float or "auto", optional
        Shrinks the pooled correlations: 0 keeps them, and 1 drops them.
    {gaussian_parameters}
    {common_parameters}

    Attributes
    ----------
    {canonical_attributes}
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import FisherLDF, load_dataset
    >>> FisherLDF().fit(*load_dataset("iris")).n_errors_
    3
    """

    _key = "fisher"


@fill_docstring
class QDF(GaussianParameters, Discriminant):
    """The quadratic discriminant function: each class has its own covariance.

    Parameters
    ----------
    {gaussian_parameters}
    {common_parameters}

    Attributes
    ----------
    {common_attributes}

    Examples
    --------
    >>> from separatrix import QDF, load_dataset
    >>> QDF().fit(*load_dataset("iris")).n_errors_
    3
    """

    _key = "qdf"


@fill_docstring
class MahalanobisClassifier(GaussianParameters, Discriminant):
    """The nearest class by Mahalanobis distance, each measured with its own covariance.

    Parameters
    ----------
    {gaussian_parameters}
    {common_parameters}

    Attributes
    ----------
    {common_attributes}

    Examples
    --------
    >>> from separatrix import MahalanobisClassifier, load_dataset
    >>> X, y = load_dataset("iris")
    >>> MahalanobisClassifier().fit(X, y).predict(X[:1]).tolist()
    ['versicolor']
    """

    _key = "mahalanobis"


@fill_docstring
class RDA(RdaParameters, Discriminant):
    """Friedman's regularized discriminant analysis, between the quadratic rule and Fisher's.

    Parameters
    ----------
    pooling : float, default=0.5
        Friedman's lambda: 0 keeps each class's covariance, and 1 pools them.
    shrinkage : float or "auto", default="auto"
        Friedman's gamma: 0 keeps the correlations, and 1 drops them.
    {gaussian_parameters}
    {common_parameters}

    Attributes
    ----------
    {common_attributes}

    Examples
    --------
    >>> from separatrix import RDA, load_dataset
    >>> RDA(pooling=1, shrinkage=0).fit(*load_dataset("iris")).n_errors_
    3
    """

    _key = "rda"
