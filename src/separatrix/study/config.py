"""A study's options as given, its resolved settings, and the unit of its work."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from separatrix.criteria import Criterion
from separatrix.dataset import Subset
from separatrix.methods.resolution import MethodChoice
from separatrix.methods.spec import MethodSpec
from separatrix.preprocessing.subsets import SubsetChoice

# The methods that select or shrink their own terms, in order of preference as a study's default.
PENALIZED_METHODS = ("additive", "ridge", "lasso")
# Further settings of the additive rule in a default study, in order of priority.
ADDITIVE_VARIANTS: dict[str, dict[str, Any]] = {
    "additive-products": {"interactions": True},
    "additive-sparse": {"sparsity": 0.8},
    "additive-sparser": {"sparsity": 2.0},
}

# The models in Shinmura's tables; with "none", a study neither prints nor saves those tables.
PaperModels = Literal["none", "all", "separable"]
SelectionReason = Literal["default", "evidence", "separation", "smallest"]


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == "auto"


def is_penalized(method: MethodSpec) -> bool:
    return method.key in PENALIZED_METHODS


def selects_own_terms(method: MethodSpec) -> bool:
    """Whether the method needs no search over subsets, and so runs on all the variables."""
    return is_penalized(method) or method.capabilities.is_card


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """The parameters of `compare` that decide what is studied, before validation."""

    methods: MethodChoice = "auto"
    subsets: SubsetChoice = "auto"
    folds: int = 100
    random_state: int | None = 0
    criterion: Any = "auto"
    effort: float = 1
    paper: bool = False
    separable_only: bool = False
    max_size: int | None = None
    force_in: str | Iterable[str] | None = None
    max_work: int | None = None


class Candidate(NamedTuple):
    """One method on one subset, as indices into `StudyConfig.methods` and `.subsets`."""

    method_index: int
    subset_index: int


@dataclass(frozen=True, kw_only=True)
class StudyConfig:
    """The settings with which a study ran.

    Attributes
    ----------
    methods : tuple of str
        The methods' names in the tables.
    strategy : {"all", "list", "stepwise", "separating"}
        How `subsets` were chosen.
    subsets : tuple of tuple of int
        The studied subsets, as indices of variables.
    folds, seed : int
        The number of resampled replicates, and their random seed.
    max_work : int
        The work limit of each exact search.
    criterion : Criterion
        The loss by which candidates are compared.
    paper : bool
        Whether each method kept its own threshold instead of being fitted for `criterion`.
    paper_models : {"none", "all", "separable"}
        The models in Shinmura's tables, if the study prints and saves them.
    paper_effort : float
        The multiplier of the work budget of their leave-one-out errors.
    effort : float or None
        The multiplier of the work budget, or None if the study was not planned.
    force_in : tuple of int
        The variables in every subset.
    method_folds : tuple of int
        The number of folds on which each method ran; empty if all ran on `folds`.
    """

    methods: tuple[str, ...]
    strategy: str
    subsets: tuple[Subset, ...]
    folds: int
    seed: int
    max_work: int
    criterion: Criterion = field(default_factory=Criterion)
    paper: bool = False
    paper_models: PaperModels = "none"
    paper_effort: float = field(default=1.0, compare=False, repr=False)
    effort: float | None = None
    force_in: Subset = ()
    method_folds: tuple[int, ...] = ()

    @property
    def is_screened(self) -> bool:
        """Whether the subsets were selected on the data, so that each fold selects its own."""
        return self.strategy in ("stepwise", "separating")

    def get_fold_count(self, method_index: int) -> int:
        return self.method_folds[method_index] if self.method_folds else self.folds
