"""`compare`: many methods on many subsets of the variables, by Shinmura's k-fold resampling.

The steps, each in its own module, are `planning`, `resampling`, `screening`, the `evaluation` of
each candidate, and the `summary`. docs/architecture.md lists the modules that they use.
"""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from separatrix.dataset import Dataset
from separatrix.io.array_encoding import as_matrix
from separatrix.io.atomic import PathLike
from separatrix.io.inputs import build_dataset
from separatrix.methods.resolution import MethodChoice
from separatrix.model.fitted_model import FittedModel
from separatrix.parallel.cluster import use_dask_scheduler
from separatrix.parallel.context import CancellationToken
from separatrix.parallel.executor import run_in_background
from separatrix.parallel.progress import ProgressCallback
from separatrix.parallel.threads import validate_n_jobs
from separatrix.preprocessing.preprocessor import apply_log
from separatrix.preprocessing.subsets import (
    SubsetChoice,
    get_listed_labels,
    is_subset_list,
    parse_variables,
)
from separatrix.study.checkpoint import Checkpoint
from separatrix.study.class_copies import drop_class_copies
from separatrix.study.config import StudyOptions
from separatrix.study.evaluation import CandidateEvaluator
from separatrix.study.execution import run_tasks
from separatrix.study.planning import plan_study
from separatrix.study.resampling import draw_replicates
from separatrix.study.result import Study
from separatrix.study.scoring import CandidateScorer
from separatrix.study.screening import screen_replicates
from separatrix.study.summary import summarize_study


def compare(
    X: Any,
    y: Any,
    methods: MethodChoice = "auto",
    subsets: SubsetChoice = "auto",
    folds: int = 100,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    *,
    criterion: str | Mapping[Any, float] = "auto",
    positive: Any = None,
    effort: float = 1,
    paper: bool = False,
    separable_only: bool = False,
    max_size: int | None = None,
    force_in: str | Iterable[str] | None = None,
    log: str | Iterable[str] | None = None,
    reference: Mapping[str, Any] | None = None,
    impute: bool = False,
    groups: Any = None,
    sample_weight: Any = None,
    max_work: int | None = None,
    checkpoint: PathLike | None = None,
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
) -> Study:
    """Compare methods on subsets of the variables, and recommend a rule.

    Each candidate is fitted to the sample and to every fold, to estimate how it performs on new
    cases. The results depend on `random_state`, and never on `n_jobs` or the machine's speed.

    Parameters
    ----------
    X : array-like or DataFrame of shape (row_count, variable_count)
        The predictors.
    y : array-like of shape (row_count,)
        The classes, of which there may be up to 50.
    methods : "auto", str, list or mapping, default="auto"
        Keys such as "rip", and any scikit-learn classifiers; a mapping gives these their names.
        "auto" is Shinmura's eight methods and the penalized ones.
    subsets : "auto", "all", "stepwise", "separating", int or list, default="auto"
        An int is a maximum size, and a list is like `["a+b", ["a", "c"]]`. "auto" is every subset
        if the work budget allows, and otherwise all variables and a few stepwise subsets.
        "separating" is three minimal separating sets, which each fold searches for again.
    folds : int, default=100
        The number of resampled replicates.
    random_state : int or None, default=0
        The seed of the folds.
    n_jobs : int or None, default=-1
        The number of threads; -1 is one for each core.
    criterion : str or mapping, default="auto"
        What to minimize: "errors", "balanced", each class's cost, "sensitivity=0.95" or
        "specificity=0.9". "auto" is "errors" for classes of similar size, and else "balanced".
    positive : label, optional
        The class of interest. Of three or more classes, it is compared with the rest.
    effort : float, default=1
        Multiplies the work budget.
    paper : bool, default=False
        Run Shinmura's study: his eight methods, with their own thresholds, under plain errors, on
        every subset of up to 10 variables and on a stepwise path of more. The study then prints
        and saves his Tables 1 to 6, which are `Study.paper_tables`.
    separable_only : bool, default=False
        Whether those tables list only the linearly separable subsets.
    max_size : int, optional
        The most variables in a subset.
    force_in : list of str, optional
        Variables that are in every subset.
    log : list of str, optional
        Variables that enter every rule as their logarithm.
    reference : mapping, optional
        The reference level of each named category.
    impute : bool, default=False
        Whether to fill missing values, in the study and in its models.
    groups : array-like of shape (row_count,), optional
        Each case's subject. A subject's cases stay together in the folds.
    sample_weight : array-like of shape (row_count,), optional
        Frequency weights: a row of weight 50 is resampled as 50 cases.
    max_work : int, optional
        The work limit of each exact search, in units of about a nanosecond.
    checkpoint : path, optional
        A directory that keeps finished work, from which the same call resumes.
    overwrite : bool, default=False
        Whether `checkpoint` may be a directory that holds a study of other data.
    progress : callable, optional
        Called about ten times a second with an object that has `done`, `total` and `seconds_left`.

    Returns
    -------
    Study

    Examples
    --------
    >>> from separatrix import compare, load_dataset
    >>> X, y = load_dataset("banknote")
    >>> study = compare(X, y, methods=["rip", "fisher"], subsets=["Top", "Bottom+Diagonal"])
    >>> study.recommended[["method", "features", "n_errors"]].to_numpy().tolist()[0]
    ['rip', 'Bottom+Diagonal', 0]
    """
    subsets, force_in = _materialize_iterators(subsets), _materialize_iterators(force_in)
    dataset = build_dataset(
        X,
        y,
        groups,
        positive=positive,
        sample_weight=sample_weight,
        reference=reference,
        impute=impute,
        subsets=get_listed_labels(subsets, force_in),
        allow_multiclass=True,
    )
    dataset = apply_log(dataset, log)
    if not is_subset_list(subsets):
        dataset = drop_class_copies(dataset, kept=parse_variables(dataset, force_in))
    if checkpoint is not None:
        from separatrix.study.serialization import check_study_directory

        check_study_directory(checkpoint, dataset, overwrite=overwrite)
    options = StudyOptions(
        methods=methods,
        subsets=subsets,
        folds=folds,
        random_state=random_state,
        criterion=criterion,
        effort=effort,
        paper=paper,
        separable_only=separable_only,
        max_size=max_size,
        force_in=force_in,
        max_work=max_work,
    )
    table = as_matrix(X)
    study = run_study(dataset, options, n_jobs=n_jobs, checkpoint=checkpoint, progress=progress)
    return replace(
        study,
        fitted_model=_bind_input_columns(study.fitted_model, table),
        shortest_fitted_model=_bind_input_columns(study.shortest_fitted_model, table),
        card_fitted_model=_bind_input_columns(study.card_fitted_model, table),
    )


def run_study(
    dataset: Dataset,
    options: StudyOptions,
    *,
    n_jobs: int | None = -1,
    checkpoint: PathLike | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> Study:
    """Run `compare` on a validated dataset. `scheduler` is the address of a Dask scheduler."""
    n_jobs = validate_n_jobs(n_jobs)
    plan = plan_study(dataset, options)
    config = plan.config
    replicates = draw_replicates(dataset, config.folds, config.seed)
    screening = screen_replicates(dataset, plan, replicates, n_jobs)
    scorer = CandidateScorer(dataset, config, replicates)
    store = None if checkpoint is None else Checkpoint(checkpoint, dataset, config, plan.methods)
    with CancellationToken() as cancellation, store or nullcontext():
        evaluator = CandidateEvaluator(dataset, plan, replicates, screening, scorer, cancellation)
        with use_dask_scheduler(scheduler):
            results = run_tasks(evaluator, n_jobs, store, progress)
        # The summary refits a few folds, and BLAS threads would only slow such small products.
        with threadpool_limits(1):
            return run_in_background(partial(summarize_study, evaluator, results))


def _bind_input_columns(model: FittedModel | None, table: Any) -> FittedModel | None:
    """Return the model so that it also accepts an array with all the columns of `table`."""
    if model is None:
        return None
    has_names, column_count = hasattr(table, "columns"), table.shape[1]
    names = map(str, table.columns) if has_names else (f"x{i}" for i in range(column_count))
    indices = {name: index for index, name in enumerate(names)}
    preprocessor = replace(
        model.preprocessor,
        has_names=has_names,
        input_indices=tuple(indices[variable.name] for variable in model.variables),
        input_count=column_count,
    )
    return replace(model, preprocessor=preprocessor)


def _materialize_iterators(value: Any) -> Any:
    """Return `value` with each iterator in it as a list, so that it can be read twice."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return value
    return [_materialize_iterators(item) for item in value]
