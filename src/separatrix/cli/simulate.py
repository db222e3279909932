"""`separatrix simulate`: Okwonu's Monte Carlo comparison."""

from typing import Annotated, Any

from separatrix.cli import options, output
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.options import define_option
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.cli.values import drop_unset, parse_work_limit
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK


def _define_design_option(metavar: str, help_text: str, *flags: str) -> Any:
    return define_option(metavar, help_text, "The simulated groups, without DATA", *flags)


@add_data_options
def simulate(
    data: DataOptions | None,
    methods: Annotated[
        str | None, define_option("A,B", "The methods, by key. Default: fisher,mcd-raw,mcd.")
    ] = None,
    replications: Annotated[
        int, define_option("N", "How many times to train and validate.")
    ] = 1000,
    train_share: Annotated[
        float | None, define_option("SHARE", "The share of each group to train on. Default: 0.58.")
    ] = None,
    seed: options.Seed = 0,
    p: Annotated[
        int | None,
        _define_design_option("N", "The number of variables. Default: 2.", "--variables", "--p"),
    ] = None,
    n_clean: Annotated[
        int | None, _define_design_option("N", "N(0, 1) cases per group. Default: 40.")
    ] = None,
    n_contaminated: Annotated[
        int | None, _define_design_option("N", "Contaminated cases per group. Default: 10.")
    ] = None,
    contamination_mean: Annotated[
        float | None, _define_design_option("X", "Their mean. Default: 0.9.")
    ] = None,
    contamination_variance: Annotated[
        float | None, _define_design_option("X", "Their variance. Default: 9.")
    ] = None,
    separation: Annotated[
        float | None,
        _define_design_option("X", "The second group's shift in each variable. Default: 2.2264."),
    ] = None,
    out: options.Out = None,
    details: options.Details = False,
    as_json: options.Json = False,
    jobs: options.Jobs = -1,
    max_work: options.MaxWork = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare methods on simulated groups or repeated splits."""
    from separatrix.simulation.simulate import DEFAULT_METHODS, run_simulation
    from separatrix.simulation.sources import ContaminatedNormal

    report = output.resolve_report_path(out, data)
    design = drop_unset(
        p=p,
        n_clean=n_clean,
        n_contaminated=n_contaminated,
        contamination_mean=contamination_mean,
        contamination_variance=contamination_variance,
        separation=separation,
    )
    dataset = output.load_dataset(data) if data else None
    status = StatusLine("Simulating", unit="replications")
    result = run_with_status(
        lambda: run_simulation(
            dataset,
            ContaminatedNormal(**design),
            **drop_unset(methods=methods, train_share=train_share),
            replications=replications,
            random_state=seed,
            max_work=parse_work_limit(max_work, DEFAULT_REPLICATE_WORK),
            n_jobs=jobs,
            scheduler=scheduler,
            progress=status.show_progress,
        ),
        status,
        methods=methods.split(",") if methods else DEFAULT_METHODS,
        n_jobs=jobs,
    )
    output.emit_result(result, as_json, report, details=details)
