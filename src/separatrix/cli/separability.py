"""`separatrix separability`: which variables separate the groups."""

from separatrix.cli import options, output
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.cli.values import parse_work_limit


@add_data_options
def separability(
    data: DataOptions,
    subsets: options.Subsets = "auto",
    max_size: options.MaxSize = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    details: options.Details = False,
    as_json: options.Json = False,
    jobs: options.Jobs = -1,
    max_work: options.MaxWork = None,
) -> None:
    """Find the variables that separate the groups without error."""
    from separatrix.preprocessing.subsets import get_listed_labels
    from separatrix.separation.separability import run_separability

    report = output.resolve_report_path(out, data)
    dataset = output.load_dataset(data, get_listed_labels(subsets), allow_multiclass=True)
    status = StatusLine("Searching")
    result = run_with_status(
        lambda: run_separability(
            dataset,
            subsets=subsets,
            max_size=max_size,
            max_work=parse_work_limit(max_work, None),
            random_state=seed,
            n_jobs=jobs,
            progress=status.show_progress,
        ),
        status,
        methods=["rip"],
        n_jobs=jobs,
    )
    output.emit_result(result, as_json, report, details=details)
