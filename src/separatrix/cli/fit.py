"""`separatrix fit`: one rule, with its tables."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from separatrix.cli import options, output, values
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.method_options import (
    add_method_options,
    parse_method_options,
    validate_method_options,
)
from separatrix.cli.options import OUTPUT_PANEL, define_option
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.cli.verify import get_read_options
from separatrix.exceptions import InputError
from separatrix.methods.registry import get_method
from separatrix.parallel.context import ExecutionContext, SearchProgress
from separatrix.report.formatting import format_frequency

if TYPE_CHECKING:
    from separatrix.cli.fit_outputs import FitOutputs

_CRITERION_HELP = (
    "What to minimize: errors, balanced, auto, costs such as died=5,survived=1, sensitivity=0.95 "
    "or specificity=0.9. Default: the method's own rule."
)


@add_data_options
@add_method_options
def fit(
    *,
    data: DataOptions,
    method: Annotated[str, define_option("KEY", "The method; the keys are listed below.")] = "rip",
    criterion: Annotated[str | None, define_option("CHOICE", _CRITERION_HELP)] = None,
    log: Annotated[
        str | None, define_option("A,B", "Use the logarithm of these variables.")
    ] = None,
    method_options: dict[str, Any],
    seed: options.Seed = 0,
    save: Annotated[
        str | None, define_option("FILE", "Save the model for predict.", OUTPUT_PANEL)
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    include_cases: options.IncludeCases = False,
    details: options.Details = False,
    as_json: options.Json = False,
    jobs: options.Jobs = -1,
) -> None:
    """Fit one rule, and show its formula and its errors."""
    from separatrix.cli.fit_outputs import FitOutputs
    from separatrix.fitting.fit import fit_dataset
    from separatrix.fitting.proof_file import check_proof_request, write_proof
    from separatrix.preprocessing.preprocessor import apply_log

    spec = get_method(method)
    method_options = validate_method_options(spec, method_options)
    outputs = FitOutputs.from_options(save, out, data, overwrite)
    dataset = data.read_dataset(
        allow_multiclass=spec.supports_multiclass,
        allow_one_class="reference_class" in spec.parameter_names,
    )
    dataset = apply_log(dataset, log)
    for text in dataset.notes:
        output.print_note(text)
    if "reference_class" in spec.parameter_names and data.positive is not None:
        spec = spec.configure(reference_class=dataset.classes[0])
    shared_options = values.drop_unset(criterion=criterion, random_state=seed, n_jobs=jobs)
    spec = spec.configure(
        **parse_method_options(method_options, dataset.classes),
        **{name: value for name, value in shared_options.items() if name in spec.parameter_names},
    )
    if (proof_path := spec.params.get("proof")) is not None:
        _check_proof_path(proof_path, outputs)
        check_proof_request(proof_path, dataset, spec, data.input_paths)
    status = _SearchStatus()
    context = ExecutionContext(progress_callback=status.show_search_progress)
    result = run_with_status(
        lambda: fit_dataset(dataset, spec, context), status, methods=[spec.key], n_jobs=jobs
    )
    # The text says so itself, but a script that reads the JSON might not look at `proven`.
    if as_json and (search := result.model.search) and not search.proven[0]:
        output.print_note("The rule is not proven to be the best: see lower_bound.")
    outputs.emit_fit(result, result.model, as_json, include_cases, details)
    if proof_path is not None:
        arguments = (dataset, result.model, None, get_read_options(data), data.input_paths)
        run_with_status(
            lambda: write_proof(proof_path, *arguments), StatusLine("Writing the proof")
        )
        output.print_note(f"The proof is in {proof_path}.")


def _check_proof_path(path: str, outputs: "FitOutputs") -> None:
    resolved_path = Path(path).expanduser().resolve()
    for other_path in filter(None, (outputs.model_path, outputs.report_path)):
        if other_path.resolve().is_relative_to(resolved_path):
            raise InputError(f"--proof and another output both name {path}. Rename one of them.")


class _SearchStatus(StatusLine):
    def __init__(self) -> None:
        super().__init__("Fitting")

    def show_search_progress(self, progress: SearchProgress) -> None:
        if math.isfinite(progress.objective):
            objective, bound = map(format_frequency, (progress.objective, progress.lower_bound))
            self.text = f"Fewest errors so far {objective}; lower bound {bound}"
            self.fraction = progress.budget_fraction
            self.interrupt_message = (
                f"{self.text}. With --time-limit, the best rule so far is shown."
            )
