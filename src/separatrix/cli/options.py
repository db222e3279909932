"""Options that several commands share, apart from those that select the data."""

from typing import Annotated, Any

import typer

SELECTION_PANEL = "Columns and classes"
READING_PANEL = "Reading the file"
OUTPUT_PANEL = "Output"
EXECUTION_PANEL = "Running"


def define_option(metavar: str, help_text: str, panel: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help_text, rich_help_panel=panel)


def define_flag(flag: str, help_text: str, panel: str | None = None) -> Any:
    return typer.Option(flag, metavar="", help=help_text, rich_help_panel=panel)


Json = Annotated[bool, define_flag("--json", "Print JSON instead of tables.", OUTPUT_PANEL)]
Details = Annotated[
    bool,
    define_flag("--details", "Print the supporting tables as well as the answer.", OUTPUT_PANEL),
]
Out = Annotated[
    str | None,
    define_option(
        "DIR", "Write report.html into this directory, or name an .html file.", OUTPUT_PANEL
    ),
]
Overwrite = Annotated[
    bool, define_flag("--overwrite", "Replace the other results in that directory.", OUTPUT_PANEL)
]
IncludeCases = Annotated[
    bool,
    define_flag("--include-cases", "List and plot individual cases in the report.", OUTPUT_PANEL),
]
Seed = Annotated[int, define_option("N", "The seed of the random numbers.")]
Subsets = Annotated[
    str,
    define_option(
        "CHOICE", "all, stepwise, or a list such as a+b,c. auto is stepwise above 10 variables."
    ),
]
MaxSize = Annotated[int | None, define_option("N", "The most variables in a subset.")]
Jobs = Annotated[
    int, define_option("N", "The number of threads; -1 is one for each core.", EXECUTION_PANEL)
]
Scheduler = Annotated[
    str | None,
    define_option("ADDRESS", "Run on the Dask scheduler at this address.", EXECUTION_PANEL),
]
MaxWork = Annotated[
    float | None,
    define_option(
        "UNITS", "The work limit of each exact search; 1e9 is about a second.", EXECUTION_PANEL
    ),
]
