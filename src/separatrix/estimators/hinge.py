"""The estimators whose rules require a functional margin of 1."""

from separatrix.estimators.base import Discriminant
from separatrix.estimators.docstrings import fill_docstring
from separatrix.methods.parameters import SvmParameters, WeightedParameters


@fill_docstring
class RevisedLPOLDF(WeightedParameters, Discriminant):
    """The linear rule with the least sum of slacks, max(0, 1 - y f(x)).

    Of equally good rules it takes the one with the smallest standardized coefficients, which on
    separable data is the widest-margin rule.

    Parameters
    ----------
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import RevisedLPOLDF, load_dataset
    >>> RevisedLPOLDF().fit(*load_dataset("iris")).coef_.round(3)
    array([[-1.2, -8. ,  6.4, 19.2]])
    """

    _key = "lp"


@fill_docstring
class HardMarginSVM(WeightedParameters, Discriminant):
    """The separating rule with the widest margin, on the variables as given.

    If the groups overlap, `fit` raises `NotSeparableError`, whose `cases` prove it.

    Parameters
    ----------
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import HardMarginSVM, load_dataset
    >>> X, y = load_dataset("banknote")
    >>> HardMarginSVM().fit(X[["Bottom", "Diagonal"]], y).coef_.round(6)
    array([[-44.,  48.]])
    """

    _key = "hsvm"


@fill_docstring
class SoftMarginSVM(SvmParameters, Discriminant):
    """The linear rule with the least |b|^2 / 2 + C * (sum of slacks), on the variables as given.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a unit of slack. The intercept is not penalized.
    {class_weight_parameter}
    {common_parameters}

    Attributes
    ----------
    {linear_attributes}
    {common_attributes}

    Examples
    --------
    >>> from separatrix import SoftMarginSVM, load_dataset
    >>> SoftMarginSVM(C=1).fit(*load_dataset("banknote")).n_errors_
    1
    """

    _key = "svm1"
