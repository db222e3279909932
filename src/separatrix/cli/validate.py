"""`separatrix validate`: a saved rule's performance on labeled cases."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from separatrix.cli import options, output
from separatrix.cli.data_options import FileOptions, add_data_options
from separatrix.cli.options import define_option
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.persistence.file_names import MODEL_FILE

if TYPE_CHECKING:
    from separatrix.validation.result import Validation


def _define_column_option(metavar: str, help_text: str) -> Any:
    return define_option(metavar, help_text, options.SELECTION_PANEL)


@dataclass(frozen=True, kw_only=True)
class LabeledFileOptions(FileOptions):
    """A table of labeled cases. The model decides the predictors."""

    target: Annotated[
        str | None, _define_column_option("COL", "The class column. Default: the model's.")
    ] = None
    positive: Annotated[
        str | None, _define_column_option("LABEL", "The class of interest. Default: the model's.")
    ] = None
    classes: Annotated[
        str | None,
        _define_column_option(
            "A,B", "The data's labels for the model's two classes; B is positive."
        ),
    ] = None
    group: Annotated[
        str | None,
        _define_column_option("COL", "The subject column, or none. Default: a repeated ID."),
    ] = None
    weights: Annotated[
        str | None, _define_column_option("COL", "The column of frequency weights, or none.")
    ] = None


@add_data_options
def validate(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or a study's directory.")
    ],
    data: LabeledFileOptions,
    prevalence: Annotated[
        float | None,
        define_option("P", "State predictive values for this share of positive cases."),
    ] = None,
    by: Annotated[str | None, define_option("COL", "Also measure each subgroup.")] = None,
    against: Annotated[
        Path | None, define_option("MODEL", "Compare with this rule on the same cases.")
    ] = None,
    out: options.Out = None,
    details: options.Details = False,
    as_json: options.Json = False,
) -> None:
    """Measure a saved rule on new cases whose classes are known."""
    from separatrix.io.dataset_builder import DataSelection
    from separatrix.model.used_variables import drop_unused_variables
    from separatrix.persistence.model_file import read_model
    from separatrix.validation.files import match_class, read_labeled_cases
    from separatrix.validation.validate import run_validation

    report_path = output.resolve_report_path(out, data)
    paths = [path / MODEL_FILE if path.is_dir() else path for path in (model, against) if path]
    models = [drop_unused_variables(read_model(path)) for path in paths]
    positive = match_class(models[0], data.positive)
    table = data.read_table([variable for model in models for variable in model.variables])
    selection = DataSelection(
        target=data.target, classes=data.classes, group=data.group, weights=data.weights
    )
    datasets, subgroups = read_labeled_cases(table, models, selection, by)
    for note in datasets[0].notes:
        output.print_note(note)

    def run_analysis() -> "Validation":
        return run_validation(
            models[0],
            datasets[0],
            positive=positive,
            prevalence=prevalence,
            subgroups=subgroups,
            against=(models[1], datasets[1]) if against else None,
        )

    validation = run_with_status(run_analysis, StatusLine("Validating"))
    output.emit_result(validation, as_json, report_path, details=details)
