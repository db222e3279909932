"""Estimators to and from model files."""

from separatrix.estimators.base import ModelEstimator
from separatrix.estimators.conversion import build_estimator
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike
from separatrix.persistence.model_file import read_model, write_model


def save_model(estimator: ModelEstimator, path: PathLike) -> None:
    """Write a fitted estimator as JSON, for `load_model` or `separatrix predict`.

    The file holds the rule and its settings, and none of the training cases.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator of this package, or the result of `linear_rule`.
    path : str or path
        An existing file is replaced only if it is a model file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from separatrix import FisherLDF, load_dataset, load_model, save_model
    >>> with TemporaryDirectory() as directory:
    ...     save_model(FisherLDF().fit(*load_dataset("iris")), f"{directory}/rule.json")
    ...     load_model(f"{directory}/rule.json").n_errors_
    3
    """
    if not isinstance(estimator, ModelEstimator):
        raise InputError(
            f"estimator must be one of separatrix's estimators, got a {type(estimator).__name__}."
        )
    write_model(path, estimator.model_)


def load_model(path: PathLike) -> ModelEstimator:
    """Read a model file of any version.

    Parameters
    ----------
    path : str or path
        A file from `save_model` or `separatrix fit --save`, or a study's `model.json`.

    Returns
    -------
    estimator
        A fitted estimator with the same scores and labels as when it was saved.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from separatrix import LogisticLDF, load_dataset, load_model, save_model
    >>> X, y = load_dataset("iris")
    >>> with TemporaryDirectory() as directory:
    ...     save_model(LogisticLDF(positive="versicolor").fit(X, y), f"{directory}/rule.json")
    ...     rule = load_model(f"{directory}/rule.json")
    >>> rule.classes_.tolist(), rule.positive_, rule.score(X, y)
    (['versicolor', 'virginica'], 'versicolor', 0.98)
    """
    return build_estimator(read_model(path))
