"""The model and the report that `fit` writes, which must agree with the files beside them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from separatrix.cli.output import emit_result, print_note, resolve_report_path
from separatrix.exceptions import InputError
from separatrix.io.atomic import PathLike, as_path, check_output
from separatrix.persistence.file_names import MODEL_FILE, STUDY_FILE
from separatrix.persistence.model_file import MODEL_SIGNATURE, write_model
from separatrix.reportable import REPORT_FILE

if TYPE_CHECKING:
    from separatrix.cli.data_options import DataOptions
    from separatrix.model.fitted_model import FittedModel
    from separatrix.reportable import Reportable

_FIT_REPORT_SIGNATURE = '<meta name="result" content="fit">'
_SIGNATURE_BYTES = 1024


@dataclass(frozen=True)
class FitOutputs:
    """The paths to write, and the files that writing them would make stale."""

    model_path: Path | None
    report_path: Path | None
    input_paths: tuple[PathLike, ...]
    stale_paths: tuple[Path, ...]

    @classmethod
    def from_options(
        cls, save: str | None, out: str | None, data: DataOptions, overwrite: bool
    ) -> Self:
        """Validate `--save` and `--out` before any work starts."""
        model_path = None if save is None else as_path(save)
        report_path = resolve_report_path(out, data, may_replace_study=True)
        if model_path:
            check_output(model_path, MODEL_SIGNATURE, data.input_paths)
            if report_path and report_path.resolve().is_relative_to(model_path.resolve()):
                raise InputError(f"--save and --out both name {save}. Give them different names.")
        targets = [path for path in (model_path, report_path) if path]
        stale_paths = _find_stale_paths(targets)
        if stale_paths and not overwrite:
            raise InputError(
                f"{stale_paths[0]} belongs to an earlier result and would disagree with this fit. "
                "Write to another directory, or add --overwrite to delete that result."
            )
        for path in stale_paths:
            if any(path.resolve() == as_path(source).resolve() for source in data.input_paths):
                raise InputError(f"{path} is an input, so it is not deleted.")
        return cls(model_path, report_path, tuple(data.input_paths), stale_paths)

    def emit_fit(
        self,
        result: Reportable,
        model: FittedModel,
        as_json: bool,
        include_cases: bool = False,
        details: bool = False,
    ) -> None:
        """Print `result`, delete the stale files, and write the model and the report."""

        def save_model() -> None:
            for path in self.stale_paths:
                path.unlink(missing_ok=True)
                print_note(f"Deleted {path}.")
            if self.model_path:
                write_model(self.model_path, model, self.input_paths)
                print_note(f"The model is in {self.model_path}.")

        emit_result(result, as_json, self.report_path, save_model, include_cases, details)


def _find_stale_paths(targets: list[Path]) -> tuple[Path, ...]:
    """Return the files of a study or of another fit that belong with one of `targets`."""
    related: list[Path] = []
    for target in targets:
        if target.with_name(STUDY_FILE).exists():
            from separatrix.persistence.study_directory import find_study_files

            study_files = find_study_files(target.parent)
            if target.name in {MODEL_FILE, REPORT_FILE, *(path.name for path in study_files)}:
                related += study_files
        elif target.name == MODEL_FILE:
            related += _find_signed_file(target.with_name(REPORT_FILE), _FIT_REPORT_SIGNATURE)
        elif target.name == REPORT_FILE:
            related += _find_signed_file(target.with_name(MODEL_FILE), MODEL_SIGNATURE)
    replaced = {target.resolve() for target in targets}
    return tuple(path for path in dict.fromkeys(related) if path.resolve() not in replaced)


def _find_signed_file(path: Path, signature: str) -> list[Path]:
    if not path.is_file():
        return []
    with path.open("rb") as stream:
        return [path] if signature.encode() in stream.read(_SIGNATURE_BYTES) else []
