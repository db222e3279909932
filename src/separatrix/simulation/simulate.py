"""Okwonu's Monte Carlo comparison, on his contaminated normal groups or on the user's data."""

from numbers import Real
from typing import Any

from separatrix import limits
from separatrix.dataset import Dataset
from separatrix.exceptions import InputError
from separatrix.io.inputs import build_dataset
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.resolution import MethodChoice, resolve_methods
from separatrix.option_names import format_option
from separatrix.parallel.cluster import use_dask_scheduler
from separatrix.parallel.progress import ProgressCallback
from separatrix.simulation.experiment import Experiment
from separatrix.simulation.result import Simulation
from separatrix.simulation.sources import ContaminatedNormal, RepeatedSplits
from separatrix.simulation.tables import build_simulation

DEFAULT_METHODS = ("fisher", "mcd-raw", "mcd")
DEFAULT_TRAIN_SHARE = 0.58
MAX_REPLICATIONS = 1_000_000


def simulate(
    methods: MethodChoice = DEFAULT_METHODS,
    replications: int = 1000,
    random_state: int = 0,
    *,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    train_share: float = DEFAULT_TRAIN_SHARE,
    p: int = ContaminatedNormal.p,
    n_clean: int = ContaminatedNormal.n_clean,
    n_contaminated: int = ContaminatedNormal.n_contaminated,
    contamination_mean: float = ContaminatedNormal.contamination_mean,
    contamination_variance: float = ContaminatedNormal.contamination_variance,
    separation: float = ContaminatedNormal.separation,
    max_work: int = DEFAULT_REPLICATE_WORK,
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> Simulation:
    """Fit each method on `train_share` of each group, classify the rest, and repeat.

    Each replication draws two contaminated normal groups, as in Okwonu's design, or splits `X`
    and `y` if they are given. All methods see the same cases.

    Parameters
    ----------
    methods : list of str or classifiers, default ("fisher", "mcd-raw", "mcd")
        Method keys or scikit-learn classifiers.
    replications : int, default 1000
        The number of training and validation samples.
    random_state : int, default 0
        The seed. The tables do not depend on `n_jobs` or `scheduler`.
    X, y : array-like, optional
        Predictors and labels to split instead of simulated data.
    groups : array-like, optional
        Each case's subject. A subject's cases stay in one part.
    positive : label, optional
        The class of interest in `y`, which is listed last.
    sample_weight : array-like of int, optional
        Frequency weights. A row of weight 50 is split as 50 cases.
    train_share : float, default 0.58
        The proportion of each group in the training part.
    p : int, default 2
        The number of simulated variables.
    n_clean, n_contaminated : int, default 40 and 10
        The numbers of N(0, 1) cases and of contaminated cases in each simulated group.
    contamination_mean, contamination_variance : float, default 0.9 and 9
        The distribution of the contaminated cases in each variable.
    separation : float, default 2.2264
        The shift of the second group in each variable.
    max_work : int, optional
        The work limit of each exact search, in units of about a nanosecond.
    n_jobs : int, default -1
        The number of threads; -1 uses every core.
    scheduler : str, optional
        The address of a Dask scheduler.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> result = simulate(["fisher"], replications=200)
    >>> round(result.optimal, 3), bool(0.86 < result.summary.accuracy[0] < result.optimal)
    (0.891, True)
    """
    if getattr(methods, "shape", ())[1:]:
        raise InputError("Give your data by name: simulate(X=X, y=y).")
    design = ContaminatedNormal(
        p=p,
        n_clean=n_clean,
        n_contaminated=n_contaminated,
        contamination_mean=contamination_mean,
        contamination_variance=contamination_variance,
        separation=separation,
    )
    has_data = any(value is not None for value in (X, y, groups, positive, sample_weight))
    if has_data and (X is None or y is None):
        raise InputError("To split your own data, give both X and y.")
    dataset = None
    if has_data:
        dataset = build_dataset(X, y, groups, positive=positive, sample_weight=sample_weight)
    return run_simulation(
        dataset,
        design,
        methods=methods,
        replications=replications,
        random_state=random_state,
        train_share=train_share,
        max_work=max_work,
        n_jobs=n_jobs,
        scheduler=scheduler,
    )


def run_simulation(
    dataset: Dataset | None,
    design: ContaminatedNormal,
    *,
    methods: MethodChoice = DEFAULT_METHODS,
    replications: int = 1000,
    random_state: int = 0,
    train_share: float = DEFAULT_TRAIN_SHARE,
    max_work: int = DEFAULT_REPLICATE_WORK,
    n_jobs: int = -1,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> Simulation:
    """Split `dataset`, or draw from `design` if it is None. `progress` counts replications."""
    replications = limits.validate_integer("replications", replications, 1)
    if replications > MAX_REPLICATIONS:
        raise InputError(
            f"The limit is {MAX_REPLICATIONS:,} replications, got {replications:,}. That many "
            "already determine each probability to within 0.001."
        )
    seed = limits.validate_integer("random_state", random_state, 0)
    if not (isinstance(train_share, Real) and 0 < train_share < 1):
        raise InputError(
            f"{format_option('train_share')} must lie between 0 and 1, got {train_share!r}."
        )
    if dataset is not None and design != ContaminatedNormal():
        raise InputError("The parameters of the simulated groups do not apply to your own data.")
    source = design if dataset is None else RepeatedSplits(dataset)
    specs = resolve_methods(methods, source.classes, max_work, seed)
    experiment = Experiment(source, specs, replications, float(train_share), seed)
    with use_dask_scheduler(scheduler):
        counts = experiment.run_replications(n_jobs, progress)
    return build_simulation(experiment, counts, dataset)
