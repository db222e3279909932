"""The options that select a command's data, declared once for all commands."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from separatrix.cli.options import READING_PANEL, SELECTION_PANEL, define_flag, define_option

if TYPE_CHECKING:
    from separatrix.dataset import Dataset, Variable
    from separatrix.io.tables import Table


def _define_selection_option(metavar: str, text: str) -> Any:
    return define_option(metavar, text, SELECTION_PANEL)


def _define_reading_option(metavar: str, text: str) -> Any:
    return define_option(metavar, text, READING_PANEL)


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The location of a table and the settings for reading it."""

    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA",
            help="A table with a row for each case: CSV, Excel, SPSS, Stata, SAS or Parquet, or - "
            "for standard input. The bundled tables are banknote, iris, penguins and exam.",
        ),
    ]
    sheet: Annotated[
        str | None, _define_reading_option("NAME", "The workbook's sheet, by name or number.")
    ] = None
    missing: Annotated[
        str | None,
        _define_reading_option("A,B", "More codes for a missing value, such as 999 or Age=0."),
    ] = None
    not_missing: Annotated[
        str | None,
        _define_reading_option("A,B", "Real values that look like such codes, as in Income=9999."),
    ] = None
    decimal: Annotated[
        str | None, _define_reading_option("NAME", "The decimal separator: point or comma.")
    ] = None
    delimiter: Annotated[
        str | None,
        _define_reading_option("CHAR", "What separates the cells: a character, tab or space."),
    ] = None
    encoding: Annotated[
        str | None, _define_reading_option("NAME", "The text encoding, such as cp1250.")
    ] = None
    header_row: Annotated[
        int | None,
        _define_reading_option("N", "The row with the column names; 0 if there is none."),
    ] = None
    transpose: Annotated[
        bool,
        define_flag(
            "--transpose", "The file has variables in rows, as gene data do.", READING_PANEL
        ),
    ] = False
    id: Annotated[
        str | None, _define_selection_option("COL", "The column that names the cases in lists.")
    ] = None

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The files that no output may replace."""
        return ("/dev/stdin" if self.data == "-" else self.data,)

    def read_table(self, variables: Sequence["Variable"] = ()) -> "Table":
        """`variables` are those of the model that will score the rows."""
        from separatrix.io.formats.options import ReadOptions
        from separatrix.io.tables import open_table

        options = {field.name: getattr(self, field.name) for field in fields(ReadOptions)}
        return open_table(self.data, ReadOptions(**options), variables)


@dataclass(frozen=True, kw_only=True)
class DataOptions(FileOptions):
    """A table, and which of its columns and classes to analyze."""

    target: Annotated[
        str | None,
        _define_selection_option("COL", "The class column. Default: the only one with two values."),
    ] = None
    features: Annotated[
        str | None,
        _define_selection_option("A,B", "Use only these predictors, as in age,Q4:Q20,X*."),
    ] = None
    exclude: Annotated[str | None, _define_selection_option("A,B", "Leave these columns out.")] = (
        None
    )
    categorical: Annotated[
        str | None, _define_selection_option("A,B", "Treat these numeric columns as categories.")
    ] = None
    reference: Annotated[
        str | None, _define_selection_option("COL=LEVEL", "The reference level of a category.")
    ] = None
    positive: Annotated[
        str | None,
        _define_selection_option("LABEL", "The class of interest, or a condition as in '>=28'."),
    ] = None
    classes: Annotated[
        str | None,
        _define_selection_option("A,B", "Use only these classes; of two, B is positive."),
    ] = None
    group: Annotated[
        str | None,
        _define_selection_option("COL", "The subject column, or none. Default: a repeated ID."),
    ] = None
    weights: Annotated[
        str | None, _define_selection_option("COL", "The column of frequency weights, or none.")
    ] = None
    impute: Annotated[
        bool,
        define_flag("--impute", "Fill missing values instead of dropping rows.", SELECTION_PANEL),
    ] = False

    def read_dataset(
        self,
        subsets: Iterable[object] | None = None,
        allow_multiclass: bool = False,
        allow_one_class: bool = False,
    ) -> "Dataset":
        """The arguments are the fields of `DataSelection` that the command itself decides."""
        from separatrix.io.files import read_file_dataset

        return read_file_dataset(
            **asdict(self),
            subsets=subsets,
            allow_multiclass=allow_multiclass,
            allow_one_class=allow_one_class,
        )


def add_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `data` parameter, for Typer, with the fields of its dataclass.

    Annotate it `DataOptions` or `FileOptions`, or `DataOptions | None` if DATA is optional.
    """
    command_parameters = dict(inspect.signature(command, eval_str=True).parameters)
    annotation = command_parameters["data"].annotation
    options_class, *none_type = get_args(annotation) or (annotation,)
    data_parameters = dict(inspect.signature(options_class).parameters)
    if none_type:
        data_parameters["data"] = data_parameters["data"].replace(default=None)

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        values = {name: arguments.pop(name) for name in data_parameters}
        command(data=None if values["data"] is None else options_class(**values), **arguments)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (command_parameters | data_parameters).values()
    ]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
