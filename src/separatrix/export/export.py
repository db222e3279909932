"""`export_model`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, open_atomic_binary, write_text
from separatrix.model.fitted_model import FittedModel


def export_model(model: Any, path: PathLike) -> None:
    """Write a fitted model as a workbook with live formulas, or as an offline calculator.

    Either file gives the same class, score and risk as `predict`, and holds no training case.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package, such as `Study.model` or the result of `load_model`.
    path : str or path
        A name that ends in `.xlsx` for a workbook, or in `.html` for a web page. An existing file
        is replaced only if it is an earlier export, and a workbook only if nobody has saved it
        since.

    Raises
    ------
    InputError
        If the model is not fitted, has no formula, or does not fit in a sheet.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from separatrix import FisherLDF, load_dataset
    >>> model = FisherLDF().fit(*load_dataset("iris"))
    >>> with TemporaryDirectory() as directory:
    ...     export_model(model, path := Path(directory, "iris.html"))
    ...     path.read_text("utf-8").count("<input ")
    4
    """
    fitted_model = getattr(model, "model_", None)
    if not isinstance(fitted_model, FittedModel):
        raise InputError(
            f"model must be a fitted separatrix estimator, got {type(model).__name__}. "
            "Fit it first, or read a model file with load_model."
        )
    write_export(fitted_model, path)


def write_export(model: FittedModel, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        from separatrix.export.workbook import WORKBOOK_SIGNATURE, write_workbook

        with open_atomic_binary(path, WORKBOOK_SIGNATURE, inputs) as stream:
            write_workbook(stream, model)
    elif suffix in (".html", ".htm"):
        from separatrix.export.calculator import CALCULATOR_SIGNATURE, render_calculator

        write_text(path, render_calculator(model), CALCULATOR_SIGNATURE, inputs)
    else:
        raise InputError(
            f"Cannot export to {path}: the name must end in .xlsx for a workbook, or in .html for "
            "a calculator."
        )
