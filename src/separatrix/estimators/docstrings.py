"""The documentation of the parameters and attributes that estimators share, written once."""

from inspect import cleandoc
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

_SECTIONS = {
    "common_parameters": """
    positive : label, optional
        The class of interest, to which a case on the boundary belongs. The default is the one that
        `read_dataset` attached to `y`, or else the label that sorts last. For a numeric `y` it may
        be a condition such as ">=28", which gives the classes "<28" and ">=28".
    criterion : str or mapping, optional
        What to minimize: "errors", "balanced", "auto", a cost for each label, "sensitivity=0.95"
        or "specificity=0.9". None is the method's own decision rule.
    impute : bool, default=False
        Fill missing values, in `fit` and in new cases, with the training median or mode.
    log : list of str, optional
        The variables that enter as their natural logarithm.
    reference : mapping, optional
        The reference level of each category that it names.
    """,
    "common_attributes": """
    classes_ : ndarray
        The sorted labels, which scores and probabilities follow.
    positive_ : label
        The positive class; None with more than two classes.
    n_errors_, n_on_boundary_ : float
        The weight of the training cases on the wrong side or on the boundary, and of the latter.
    notes_ : tuple of str
        The fallbacks that the fit needed. `fit` also gives each as a warning.
    """,
    "linear_attributes": """
    coef_, intercept_ : ndarray of shapes (1, n_terms) and (1,)
        The rule in the units of `X`. With more than two classes there is a row for each, or for
        each row of `pairs_` if the method votes over pairs of classes.
    terms_ : tuple of str
        The name of each column of `coef_`.
    """,
    "canonical_attributes": """
    means_ : ndarray of shape (n_classes, n_terms)
        The class means. A model file lacks them, and so these attributes and `transform`.
    scalings_, xbar_, explained_variance_ratio_ : ndarray
        The canonical functions' coefficients, center, and shares of the between-class variance.
    """,
    "search_parameters": """
    max_work : int, default=60_000_000_000
        The search's limit in work units, so that results are the same on any machine. The default
        is about a minute.
    time_limit : float, optional
        A limit in seconds as well, excluding compilation.
    n_jobs : int, default=1
        The thread count, or -1 for every core. A finished search gives the same rule with any.
    class_weight : mapping or "balanced", optional
        The cost of an error in each class. It multiplies `sample_weight`.
    """,
    "class_weight_parameter": """
    class_weight : mapping or "balanced", optional
        The cost of an error in each class: like `criterion`, but it also weights `n_errors_`.
    """,
    "exact_attributes": """
    objective_, lower_bound_ : float
        The weight of the rule's errors, and a weight that no rule can get below. Under a
        sensitivity or specificity constraint they count the other class's errors.
    proven_ : bool
        Whether they are equal. If not, `fit` gives a `ConvergenceWarning`. With more than two
        classes it is False, and the frame `pairs_` has these four for each pair.
    tie_broken_ : bool
        Whether the search also finished choosing among the optimal rules.
    """,
    "gaussian_parameters": """
    priors : "equal", "proportional", mapping or sequence, default="equal"
        Each class's share of new cases: by label, or in the order of `classes_`.
    costs : mapping or sequence, optional
        The cost of misclassifying a case of each class. It moves decisions, not probabilities.
    """,
}


def fill_docstring(estimator_type: Estimator) -> Estimator:
    """Replace each line such as `{common_parameters}` in the class's docstring by its text."""
    docstring = cleandoc(estimator_type.__doc__ or "")
    for name, text in _SECTIONS.items():
        docstring = docstring.replace(f"{{{name}}}", cleandoc(text))
    estimator_type.__doc__ = docstring
    return estimator_type
