"""The report's plots as public Matplotlib functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from separatrix.exceptions import InputError
from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_list, quote_value, suggest_choice
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.subsets import plan_subsets
from separatrix.report.documents.description import build_fisher_model
from separatrix.report.plots import boundary, heat_map, scores, separability, simulation
from separatrix.report.plots import study as study_plots
from separatrix.report.study_view import StudyView
from separatrix.reportable import Reportable, ReportKind

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.study.result import Study


def plot_errors(result: Any, ax: Axes | None = None) -> Axes:
    """Plot each method's estimate with its interval, or the fewest errors by subset size.

    Parameters
    ----------
    result : Study, Simulation or Separability
        A study gives each method's loss on new cases, a simulation each method's accuracy, and
        a separability result the minimum number of errors of each subset.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from separatrix import compare, load_dataset, plot_errors
    >>> ax = plot_errors(compare(*load_dataset("iris"), methods=["fisher", "qdf"]))
    >>> ax.get_xlabel(), [label.get_text() for label in ax.get_yticklabels()]
    ('Error on new cases (%)', ['fisher', 'qdf'])
    """
    match _get_report_kind(result):
        case ReportKind.SIMULATION:
            simulation.draw_accuracies(ax := ax or _create_axes(), result)
        case ReportKind.SEPARABILITY:
            separability.draw_fewest_errors(ax := ax or _create_axes(), result)
        case _:
            view = _build_view(result)
            study_plots.draw_losses(ax := ax or _create_axes(), view)
    return ax


def plot_subsets(study: Study, ax: Axes | None = None) -> Axes:
    """Plot a heat map of the estimated loss by method and subset, for the best 64 subsets.

    Parameters
    ----------
    study : Study
        The result of `compare`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from separatrix import compare, load_dataset, plot_subsets
    >>> ax = plot_subsets(compare(*load_dataset("iris"), methods=["fisher", "qdf"]))
    >>> ax.collections[0].get_array().shape
    (2, 15)
    """
    view = _build_view(study)
    heat_map.draw_heat_map(ax := ax or _create_axes(heat_map.compute_heat_map_size(view)), view)
    return ax


def plot_coefficients(
    study: Study,
    method: str | None = None,
    features: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a linear rule's standardized coefficients with their 95 % intervals.

    Parameters
    ----------
    study : Study
        The result of `compare`.
    method : str, optional
        A method of the study. The default is that of the best rule.
    features : str or sequence of str, optional
        A subset of the study, as "a+b" or a list. The default is the method's recommended subset.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the study has no such linear rule.

    Examples
    --------
    >>> from separatrix import compare, load_dataset, plot_coefficients
    >>> study = compare(*load_dataset("iris"), methods=["fisher"])
    >>> ax = plot_coefficients(study, "fisher", "Sepal.Width+Petal.Width")
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Petal.Width', 'Sepal.Width']
    """
    view = _build_view(study)
    method = method or study.overall["method"]
    if method not in view.methods:
        raise InputError(
            f"method must be one of the study's, {format_list(view.methods, limit=16)}; "
            f"got {method!r}."
        )
    label = view.method_rows.set_index("method")["features"][method]
    if features is not None:
        label = study.dataset.format_subset(plan_subsets(study.dataset, [features]).subsets[0])
    if not view.is_binary:
        raise InputError(f"This plot needs two classes, got {len(study.dataset.classes)}.")
    rows = view.get_coefficients(method, label)
    if rows.empty:
        raise InputError(f"The study has no linear rule of {method} on {label}.")
    terms = study_plots.select_largest_terms(view, rows)
    study_plots.draw_coefficients(ax := ax or _create_axes(), terms)
    return ax


def plot_scores(result: Any, ax: Axes | None = None) -> Axes:
    """Plot a histogram of each class's scores.

    Parameters
    ----------
    result : estimator, FitResult, Description or Study
        A fitted two-class rule with its cases. Of a study, the best rule is drawn.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from separatrix import FisherLDF, load_dataset, plot_scores
    >>> ax = plot_scores(FisherLDF().fit(*load_dataset("iris")))
    >>> [int(bars.get_data().values.sum()) for bars in ax.patches]
    [50, 50]
    """
    cases = _get_two_class_cases(result)
    scores.draw_histogram(ax := ax or _create_axes(), cases)
    return ax


def plot_roc(result: Any, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve on the rule's cases, and mark the rule's own threshold.

    Parameters
    ----------
    result : estimator, FitResult, Description or Study
        A fitted rule with cases of both classes. Of a study, the best rule is drawn.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from separatrix import FisherLDF, load_dataset, plot_roc
    >>> ax = plot_roc(FisherLDF().fit(*load_dataset("iris")))
    >>> ax.get_legend().get_texts()[0].get_text()
    'AUC on these cases 0.997'
    """
    cases = _get_two_class_cases(result)
    if not cases.has_every_class:
        raise InputError("A ROC curve needs cases of both classes.")
    scores.draw_roc(ax := ax or _create_axes(), cases)
    return ax


def plot_boundary(
    result: Any, features: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the cases and each class's decision region in the plane of two variables.

    The other variables are held at their means. Unlike a report, this plot shows the values of
    individual cases: up to 1,500, drawn at random.

    Parameters
    ----------
    result : estimator, FitResult, Description or Study
        A fitted rule with its cases. Of a study, the best rule is drawn.
    features : sequence of str, optional
        One or two of the rule's terms. The default is the two most influential.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from separatrix import QDF, load_dataset, plot_boundary
    >>> rule = QDF().fit(*load_dataset("iris"))
    >>> plot_boundary(rule, ["Sepal.Width", "Petal.Width"]).get_ylabel()
    'Petal.Width'
    """
    model, cases = _get_scored_rule(result)
    if features is None:
        columns = boundary.select_leading_columns(cases.dataset, model.classifier)
    else:
        names = [features] if isinstance(features, str) else features
        columns = _find_columns(names, cases.dataset.terms)
    boundary.draw_case_scatter(ax := ax or _create_axes(), cases, model.classifier, columns)
    return ax


def _create_axes(size: tuple[float, float] | None = None) -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def _get_report_kind(result: object) -> ReportKind | None:
    return result.report_kind if isinstance(result, Reportable) else None


def _build_view(result: Any) -> StudyView:
    if _get_report_kind(result) is not ReportKind.STUDY:
        raise InputError(f"This plot needs the result of compare, got a {type(result).__name__}.")
    return StudyView(result)


def _get_scored_rule(result: Any) -> tuple[FittedModel, ScoredCases]:
    match _get_report_kind(result):
        case ReportKind.FIT:
            return result.model, result.get_scored_cases()
        case ReportKind.STUDY:
            view = StudyView(result)
            if view.model and view.cases:
                return view.model, view.cases
        case ReportKind.DESCRIPTION:
            if model := build_fisher_model(result):
                return model, ScoredCases.from_model(model, result.dataset)
        case _ if callable(getattr(result, "summary", None)):
            return _get_scored_rule(result.summary())
    raise InputError(
        "result must be a fitted separatrix estimator, a description, or a study that has its "
        "cases and whose best rule comes from one of separatrix's methods."
    )


def _get_two_class_cases(result: Any) -> ScoredCases:
    model, cases = _get_scored_rule(result)
    if len(model.classes) > 2:
        raise InputError(f"This plot needs two classes, got {len(model.classes)}.")
    return cases


def _find_columns(names: Sequence[str], terms: tuple[str, ...]) -> list[int]:
    if not 1 <= len(set(names)) == len(names) <= 2:
        raise InputError(f"features must name one term or two different terms, got {names!r}.")
    for name in names:
        if name not in terms:
            raise InputError(
                f"The rule has no term {quote_value(name)}.{suggest_choice(str(name), terms)}"
            )
    return [terms.index(name) for name in names]
