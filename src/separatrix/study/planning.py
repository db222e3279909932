"""From a study's options to its candidates: which methods run on which subsets."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import inf
from numbers import Real

import pandas as pd

from separatrix import limits
from separatrix.criteria import Criterion
from separatrix.dataset import Dataset, Subset
from separatrix.exceptions import InputError
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.spec import MethodSpec
from separatrix.option_names import format_option
from separatrix.preprocessing.subsets import (
    SubsetPlan,
    get_keyword,
    parse_variables,
    plan_subsets,
    validate_max_size,
)
from separatrix.study.budget import WorkBudget, is_variant
from separatrix.study.config import (
    Candidate,
    PaperModels,
    StudyConfig,
    StudyOptions,
    is_auto,
    selects_own_terms,
)
from separatrix.study.method_resolution import get_sample_work_limits, resolve_study_methods
from separatrix.study.plan_notes import format_data_notes, format_omission_note
from separatrix.study.separating import plan_separating_sets


@dataclass(frozen=True, kw_only=True)
class StudyPlan:
    """What a study will fit.

    Attributes
    ----------
    methods : tuple of MethodSpec
        The methods named in `config.methods`.
    path_indices : mapping
        For the index of each screened subset, its index along the stepwise path or among the
        separating sets.
    steps : pandas.DataFrame or None
        The table of that path.
    sample_work_limits : mapping
        For a method's index, a `max_work` for the sample that differs from that of the folds.
    omission_note : str
        What the work budget excluded and how to get it; empty if it excluded nothing.
    """

    config: StudyConfig
    methods: tuple[MethodSpec, ...]
    candidates: tuple[Candidate, ...]
    path_indices: Mapping[int, int] = field(default_factory=dict)
    steps: pd.DataFrame | None = None
    sample_work_limits: Mapping[int, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    omission_note: str = ""

    @property
    def fit_criterion(self) -> Criterion | None:
        """The criterion passed to the methods; None lets each keep its own threshold."""
        return None if self.config.paper else self.config.criterion


def plan_study(dataset: Dataset, options: StudyOptions) -> StudyPlan:
    """Validate `options` and decide the candidates."""
    config = _build_base_config(dataset, options)
    budget = WorkBudget(dataset, _validate_effort(options.effort))
    if get_keyword(options.subsets) == "auto" and not options.paper:
        plan = _plan_within_budget(dataset, options, replace(config, effort=budget.effort), budget)
    else:
        plan = _plan_requested_subsets(dataset, options, config, budget)
    limits.check_study_size(dataset.row_count, config.folds, len(plan.candidates))
    return replace(
        plan,
        sample_work_limits=get_sample_work_limits(plan.methods, options, budget),
        notes=(*plan.notes, *format_data_notes(dataset, config)),
    )


def _plan_within_budget(
    dataset: Dataset, options: StudyOptions, config: StudyConfig, budget: WorkBudget
) -> StudyPlan:
    """Plan all subsets if the budget allows, and otherwise screen them."""
    max_size = validate_max_size(options.max_size, config.force_in)
    methods = resolve_study_methods(options, config, budget)
    if not budget.covers_all_subsets(methods, max_size, config):
        return _plan_screened(dataset, options, config, budget, methods)
    subset_plan = plan_subsets(dataset, "all", max_size, config.force_in)
    return _plan_grid(config, methods, subset_plan, selects_own_terms)


def _plan_requested_subsets(
    dataset: Dataset, options: StudyOptions, config: StudyConfig, budget: WorkBudget
) -> StudyPlan:
    """Plan `options.subsets`. The budget limits only the searches of the default methods."""
    max_size = validate_max_size(options.max_size, config.force_in)
    methods = resolve_study_methods(options, config, budget)
    if get_keyword(options.subsets) == "separating":
        subset_plan = plan_separating_sets(dataset, max_size, config.force_in, budget.effort)
    else:
        subset_plan = plan_subsets(dataset, options.subsets, max_size, config.force_in)
    is_exhaustive = options.paper or subset_plan.strategy == "all"
    if is_auto(options.methods) and options.max_work is None and not is_exhaustive:
        max_work = budget.get_grid_search_limit(methods, len(subset_plan.subsets))
        config = replace(config, max_work=max_work, effort=budget.effort)
        methods = resolve_study_methods(options, config, budget)

    def needs_only_superset(method: MethodSpec) -> bool:
        """A card's search already covers all subsets, and its parameters may name any variable."""
        return is_variant(method) or (method.capabilities.is_card and subset_plan.strategy == "all")

    return _plan_grid(config, methods, subset_plan, needs_only_superset)


def _build_base_config(dataset: Dataset, options: StudyOptions) -> StudyConfig:
    """Return the settings that do not depend on the plan."""
    seed = secrets.randbits(32) if options.random_state is None else options.random_state
    max_work = DEFAULT_REPLICATE_WORK if options.max_work is None else options.max_work
    uses_paper_thresholds = bool(options.paper) and is_auto(options.criterion)
    criterion = "errors" if uses_paper_thresholds else options.criterion
    return StudyConfig(
        methods=(),
        strategy="",
        subsets=(),
        folds=limits.validate_integer("folds", options.folds, 2),
        seed=limits.validate_integer("random_state", seed, 0),
        max_work=limits.validate_integer("max_work", max_work, 1),
        criterion=Criterion.parse(criterion, dataset.classes, dataset.class_totals),
        paper=uses_paper_thresholds,
        paper_models=_resolve_paper_models(dataset, options),
        paper_effort=_validate_effort(options.effort),
        force_in=parse_variables(dataset, options.force_in),
    )


def _resolve_paper_models(dataset: Dataset, options: StudyOptions) -> PaperModels:
    has_tables = options.paper and dataset.positive_index is not None
    if options.separable_only and not has_tables:
        raise InputError(
            f"{format_option('separable_only')} limits Shinmura's tables, which need "
            f"{format_option('paper', True)} and two classes."
        )
    if not has_tables:
        return "none"
    return "separable" if options.separable_only else "all"


def _validate_effort(effort: object) -> float:
    if isinstance(effort, bool) or not (isinstance(effort, Real) and 0 < float(effort) < inf):
        raise InputError(f"{format_option('effort')} must be a positive number, got {effort!r}.")
    return float(effort)


def _plan_grid(
    config: StudyConfig,
    methods: tuple[MethodSpec, ...],
    subset_plan: SubsetPlan,
    needs_only_superset: Callable[[MethodSpec], bool],
) -> StudyPlan:
    """Plan every method on every subset, or only on their superset where that suffices."""
    subsets = subset_plan.subsets
    superset_index = find_superset(subsets)
    candidates = tuple(
        Candidate(method_index, subset_index)
        for method_index, method in enumerate(methods)
        for subset_index in range(len(subsets))
        if not needs_only_superset(method) or superset_index in (None, subset_index)
    )
    names = tuple(method.name for method in methods)
    config = replace(config, methods=names, strategy=subset_plan.strategy, subsets=subsets)
    path_length = len(subsets) if config.is_screened else 0
    return StudyPlan(
        config=config,
        methods=methods,
        candidates=candidates,
        path_indices={index: index for index in range(path_length)},
        steps=subset_plan.steps,
        notes=subset_plan.notes,
    )


def find_superset(subsets: tuple[Subset, ...]) -> int | None:
    """Return the index of the subset that contains all the others, if there is one."""
    union = tuple(sorted(set().union(*subsets)))
    return subsets.index(union) if union in subsets else None


def _plan_screened(
    dataset: Dataset,
    options: StudyOptions,
    config: StudyConfig,
    budget: WorkBudget,
    methods: tuple[MethodSpec, ...],
) -> StudyPlan:
    """Plan each method on the subsets of a stepwise path, and all variables, within its share."""
    variable_count = len(dataset.variables)
    path_plan = plan_subsets(dataset, "stepwise", options.max_size, config.force_in)
    path = tuple(subset for subset in path_plan.subsets if len(subset) < variable_count)
    allows_all_variables = (options.max_size or variable_count) >= variable_count
    all_variables = tuple(range(variable_count)) if allows_all_variables else None

    search_limit = budget.get_screened_search_limit(methods)
    limited_methods = resolve_study_methods(options, replace(config, max_work=search_limit), budget)
    allocations = budget.allocate_work(
        limited_methods, path, all_variables, is_auto(options.methods)
    )
    # An explicit `max_work` changes how long each search runs, and not which candidates run.
    if options.max_work is None:
        methods, config = limited_methods, replace(config, max_work=search_limit)

    omitted_names = [method.name for method in methods if method.name not in allocations]
    methods = tuple(method for method in methods if method.name in allocations)
    by_method = [allocations[method.name] for method in methods]
    subsets = tuple(sorted({s for allocation in by_method for s in allocation.subsets}, key=len))
    config = replace(
        config,
        methods=tuple(method.name for method in methods),
        strategy="stepwise",
        subsets=subsets,
        method_folds=tuple(allocation.scale_folds(config.folds) for allocation in by_method),
    )
    return StudyPlan(
        config=config,
        methods=methods,
        candidates=tuple(
            Candidate(method_index, subset_index)
            for method_index, allocation in enumerate(by_method)
            for subset_index, subset in enumerate(subsets)
            if subset in allocation.subsets
        ),
        path_indices={i: path.index(subset) for i, subset in enumerate(subsets) if subset in path},
        steps=path_plan.steps,
        omission_note=format_omission_note(dataset, options, config, methods, omitted_names),
    )
