"""`separatrix describe`: the classical tables."""

from typing import Annotated

from separatrix.cli import options, output, values
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.progress import StatusLine, run_with_status

_Priors = Annotated[
    str,
    options.define_option(
        "CHOICE", "equal, proportional, or each class's probability, as in no=0.9,yes=0.1."
    ),
]


@add_data_options
def describe(
    data: DataOptions,
    priors: _Priors = "equal",
    out: options.Out = None,
    include_cases: options.IncludeCases = False,
    details: options.Details = False,
    as_json: options.Json = False,
) -> None:
    """Give the classical tables of discriminant analysis."""
    from separatrix.descriptive.describe import describe_dataset

    report_path = output.resolve_report_path(out, data)
    dataset = output.load_dataset(data, allow_multiclass=True)
    parsed_priors = values.parse_priors(priors, dataset.classes)
    description = run_with_status(
        lambda: describe_dataset(dataset, parsed_priors), StatusLine("Computing the tables")
    )
    output.emit_result(
        description, as_json, report_path, include_cases=include_cases, details=details
    )
