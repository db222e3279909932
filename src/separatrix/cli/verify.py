"""`separatrix verify`."""

from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from separatrix.cli import options
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.output import print_note
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.exceptions import InputError
from separatrix.messages import format_count, format_list, quote_value
from separatrix.report.formatting import escape_control_characters

if TYPE_CHECKING:
    from separatrix.dataset import Dataset
    from separatrix.fitting.proof_file import ProofV1

_MAX_LISTED_TERMS = 100


@add_data_options
def verify(
    proof: Annotated[
        Path, typer.Argument(metavar="PROOF", help="A file from fit --proof.", show_default=False)
    ],
    data: DataOptions,
    as_json: options.Json = False,
) -> None:
    """Check a proof of the fewest errors in exact arithmetic."""
    import json

    from separatrix.fitting.proof_file import read_proof
    from separatrix.fitting.verify import verify_dataset
    from separatrix.io.files import read_file_dataset

    document = read_proof(proof)
    dataset = read_file_dataset(
        data.data, **_restore_read_options(document, proof) | get_read_options(data)
    )
    for text in dataset.notes:
        print_note(text)
    minimum = run_with_status(lambda: verify_dataset(document, dataset), StatusLine("Checking"))
    if as_json:
        claim = {"terms": document.terms, "classes": document.classes, "n": dataset.row_count}
        costs = [float(Fraction(cost)) for cost in document.class_costs]
        print(json.dumps({"verified": True, "minimum": minimum, **claim, "class_costs": costs}))
    else:
        print(escape_control_characters(_format_claim(document, dataset, minimum)))


def get_read_options(data: DataOptions) -> dict[str, Any]:
    """Return the options that the user gave, without the data's path."""
    defaults = asdict(DataOptions(data=data.data))
    return {name: value for name, value in asdict(data).items() if value != defaults[name]}


def _restore_read_options(document: "ProofV1", path: Path) -> dict[str, Any]:
    """Return the options with which the data gives the proof's dataset."""
    import msgspec

    if document.read_options is None:
        # The proof was written in Python, where an array's columns have no names to look for.
        names = {"features": document.variables, "reference": document.reference or None}
        target = {} if document.target == "class" else {"target": document.target}
        return {"impute": document.impute, **target, **(names if document.named else {})}
    try:
        return get_read_options(msgspec.convert(document.read_options | {"data": ""}, DataOptions))
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is damaged: in read_options, {error}.") from error


def _format_claim(document: "ProofV1", dataset: "Dataset", minimum: float) -> str:
    """State all that the proof chose, since a proof of another problem is valid too."""
    classes = format_list(map(quote_value, dataset.classes))
    terms = format_list(map(quote_value, document.terms), limit=_MAX_LISTED_TERMS)
    text = (
        f"Verified: the minimum error count is {minimum:.15g}. No linear rule on {terms} does "
        f"better on these {format_count(dataset.row_count, 'case')} of {classes}."
    )
    if dataset.sample_weight is not None:
        text += " Cases are counted with their weights."
    if document.class_costs != (1, 1):
        pairs = zip(document.class_costs, document.classes, strict=True)
        costs = format_list(f"{cost} in {quote_value(label)}" for cost, label in pairs)
        text += f" An error costs {costs}."
    return text
