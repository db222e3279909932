"""`separatrix export`."""

from pathlib import Path
from typing import Annotated

import typer

from separatrix.cli.output import print_note


def export(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file, or a study's directory.")
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A workbook (.xlsx), or a web calculator (.html)."),
    ],
) -> None:
    """Turn a saved rule into a spreadsheet or a web calculator."""
    from separatrix.export.export import write_export
    from separatrix.persistence.file_names import MODEL_FILE
    from separatrix.persistence.model_file import read_model

    model_path = model / MODEL_FILE if model.is_dir() else model
    write_export(read_model(model_path), out, [model_path])
    print_note(f"Wrote {out}.")
