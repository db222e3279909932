"""The one declaration of each method family's parameters.

An estimator inherits its `__init__` from one of these dataclasses. The command line builds its
options from the `Option` annotations, and studies and model files store the fields by name.
This module imports neither NumPy nor a solver, so that `--help` is fast.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Annotated, Any, dataclass_transform

# Work limits of the exact search. One unit is about a nanosecond of one current core.
DEFAULT_FIT_WORK = 60_000_000_000
DEFAULT_REPLICATE_WORK = 2_000_000_000
DEFAULT_POOLING = 0.5
DEFAULT_CUTOFF = 0.5
# The value of `cutoff` that selects the threshold with the least training loss.
BEST_CUTOFF = "min_errors"
# The parameters that shape the `Dataset`, and so never reach a `MethodSpec`.
DATASET_PARAMETERS = ("positive", "impute", "log", "reference")

# A number for each class: by label, or in the order of the sorted labels.
ClassValues = Mapping[Any, float] | Sequence[float]


@dataclass(frozen=True)
class Option:
    """A parameter's command-line form. `option_names.get_flag` spells the flag.

    Attributes
    ----------
    keywords : tuple of str
        The words that it takes besides numbers.
    is_per_class : bool
        Whether it takes a number for each class.
    is_limit : bool
        Whether it only limits the effort, so that a method without it may ignore it.
    is_label : bool
        Whether it names a class.
    is_path : bool
        Whether it names a file.
    is_text : bool
        Whether the method parses the text itself.
    is_integer : bool
        Whether it takes only integers.
    """

    metavar: str
    help: str
    keywords: tuple[str, ...] = ()
    is_per_class: bool = False
    is_limit: bool = False
    is_label: bool = False
    is_path: bool = False
    is_text: bool = False
    is_integer: bool = False


_SHRINKAGE_OPTION = Option("X", "Shrinks the correlations: from 0 to 1, or auto.", ("auto",))
_MAX_WORK_OPTION = Option("UNITS", "The search's work limit; 1e9 is about a second.", is_limit=True)
_TIME_LIMIT_OPTION = Option("SECONDS", "Give the best rule found in this time.", is_limit=True)


@dataclass_transform(eq_default=False)
class _DataclassBase:
    """Makes each subclass a dataclass that keeps scikit-learn's `repr` and identity hashing."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__ == __name__:
            dataclass(eq=False, repr=False)(cls)


class Parameters(_DataclassBase):
    """The parameters of every method."""

    _: KW_ONLY
    positive: Any = None
    criterion: str | Mapping[Any, float] | None = None
    impute: bool = False
    log: str | Sequence[str] | None = None
    reference: Mapping[str, Any] | None = None


class WeightedParameters(Parameters):
    _: KW_ONLY
    class_weight: Annotated[
        Mapping[Any, float] | str | None,
        Option("CHOICE", "balanced, or each error's cost, as in yes=5.", ("balanced",), True),
    ] = None


class ExactParameters(WeightedParameters):
    _: KW_ONLY
    max_work: Annotated[int, _MAX_WORK_OPTION] = DEFAULT_FIT_WORK
    time_limit: Annotated[float | None, _TIME_LIMIT_OPTION] = None
    n_jobs: int | None = 1


class ProvableParameters(ExactParameters):
    _: KW_ONLY
    proof: Annotated[
        str | PathLike[str] | None,
        Option("FILE", "Write a certificate of the minimum, which verify checks.", is_path=True),
    ] = None


class SvmParameters(WeightedParameters):
    C: Annotated[float, Option("C", "The cost of a unit of slack.")] = 1.0


class LogisticParameters(WeightedParameters):
    cutoff: Annotated[float | str, Option("P", "The probability to cut at.")] = DEFAULT_CUTOFF
    _: KW_ONLY
    firth: bool = False


class GaussianParameters(Parameters):
    _: KW_ONLY
    priors: Annotated[
        str | ClassValues,
        Option(
            "CHOICE",
            "equal, proportional, or each class's probability, as in no=0.9,yes=0.1.",
            ("equal", "proportional"),
            is_per_class=True,
        ),
    ] = "equal"
    costs: Annotated[
        ClassValues | None,
        Option("CHOICE", "The cost of missing each class, as in yes=5.", is_per_class=True),
    ] = None


class FisherParameters(GaussianParameters):
    _: KW_ONLY
    shrinkage: Annotated[float | str | None, _SHRINKAGE_OPTION] = None


class RdaParameters(GaussianParameters):
    _: KW_ONLY
    pooling: Annotated[float, Option("X", "Friedman's lambda, from 0 to 1.")] = DEFAULT_POOLING
    shrinkage: Annotated[float | str, _SHRINKAGE_OPTION] = "auto"


class RobustParameters(GaussianParameters):
    _: KW_ONLY
    reweight: bool = True
    random_state: int = 0


class TaguchiParameters(Parameters):
    reference_class: Annotated[
        Any, Option("LABEL", "The class of the good cases. Default: the larger.", is_label=True)
    ] = None
    false_alarm_rate: Annotated[float, Option("P", "The chance of flagging a new good case.")] = (
        0.01
    )


class AdditiveParameters(WeightedParameters):
    sparsity: Annotated[
        float, Option("X", "Added to every term's penalty; larger gives fewer terms.")
    ] = 0.0
    _: KW_ONLY
    interactions: Annotated[
        bool, Option("", "Also offer the product of each pair of variables.")
    ] = False


class PenalizedParameters(WeightedParameters):
    penalty: str = "ridge"
    strength: Annotated[float | str, Option("X", "The penalty's weight, or auto.", ("auto",))] = (
        "auto"
    )


class PointsParameters(WeightedParameters):
    max_items: Annotated[int, Option("N", "The most items on the card.", is_integer=True)] = 5
    max_points: Annotated[int, Option("N", "The most points for one item.", is_integer=True)] = 5
    cuts: Annotated[
        str | Sequence[str] | Mapping[str, Sequence[float]] | None,
        Option(
            "ITEMS",
            "auto, none for the columns as they are, or conditions such as 'age>=65,sex=male'.",
            is_text=True,
        ),
    ] = "auto"
    _: KW_ONLY
    signs: Annotated[
        str | Mapping[str, int] | None,
        Option("SIGNS", "Each variable's direction, as in age=+,hdl=-.", is_text=True),
    ] = None
    force_in: Annotated[
        str | Sequence[str] | None,
        Option("A,B", "Variables that must be on the card.", is_text=True),
    ] = None
    max_items_per_variable: Annotated[
        int | None, Option("N", "The most items of one variable.", is_integer=True)
    ] = None
    max_work: Annotated[int, _MAX_WORK_OPTION] = DEFAULT_FIT_WORK
    time_limit: Annotated[float | None, _TIME_LIMIT_OPTION] = None
    n_jobs: int | None = 1
