"""`separatrix predict`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from separatrix.cli.data_options import FileOptions, add_data_options
from separatrix.cli.output import print_note


@add_data_options
def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or a study's directory.")
    ],
    data: FileOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv or .xlsx file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of CSV.")] = False,
) -> None:
    """Apply a saved rule to new cases."""
    from separatrix.io.atomic import check_output
    from separatrix.io.csv_writer import write_rows
    from separatrix.io.table_writer import is_workbook_path, write_table
    from separatrix.model.used_variables import drop_unused_variables
    from separatrix.persistence.file_names import MODEL_FILE
    from separatrix.persistence.model_file import read_model
    from separatrix.prediction.predict import PREDICTIONS_SIGNATURE, predict_table

    model_path = model / MODEL_FILE if model.is_dir() else model
    input_paths = (str(model_path), *data.input_paths)
    is_workbook = out is not None and is_workbook_path(out)
    if out is not None:
        check_output(out, PREDICTIONS_SIGNATURE, input_paths)
    fitted_model = drop_unused_variables(read_model(model_path))
    predictions = predict_table(fitted_model, data.read_table(fitted_model.variables), data.id)
    for text in predictions.notes:
        print_note(text)
    if out is not None:
        write_table(out, predictions.iter_records(is_workbook), PREDICTIONS_SIGNATURE, input_paths)
        print_note(f"Wrote {out}.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    if as_json:
        print(predictions.to_json())
    elif out is None:
        write_rows(sys.stdout, predictions.iter_records())
    sys.stdout.flush()
