"""Results go to standard output; notes and errors go to standard error."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from separatrix.exceptions import InputError
from separatrix.option_names import format_option
from separatrix.persistence.file_names import STUDY_FILE
from separatrix.report.formatting import escape_control_characters

if TYPE_CHECKING:
    from separatrix.cli.data_options import DataOptions, FileOptions
    from separatrix.dataset import Dataset
    from separatrix.reportable import Reportable

_MIN_WIDTH = 40
_MAX_WIDTH = 80


def _get_terminal_width() -> int:
    return min(max(shutil.get_terminal_size().columns, _MIN_WIDTH), _MAX_WIDTH)


def print_note(text: str) -> None:
    """Print to standard error. A write error, such as a closed pipe, is ignored."""
    lines = [escape_control_characters(line) for line in text.split("\n")]
    if sys.stderr.isatty():
        wrapper = textwrap.TextWrapper(
            _get_terminal_width(), break_long_words=False, break_on_hyphens=False
        )
        lines = [wrapper.fill(line) for line in lines]
    with suppress(OSError):
        print(*lines, sep="\n", file=sys.stderr, flush=True)


def _print_result(result: Reportable, as_json: bool, details: bool, has_report: bool) -> None:
    if as_json:
        print(result.to_json(), flush=True)
        return
    from separatrix.report.documents import build_document
    from separatrix.report.terminal import render_text

    use_color = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    document, encoding = build_document(result), sys.stdout.encoding or "utf-8"
    width = _get_terminal_width()
    typer.echo(render_text(document, width, use_color, encoding, details, has_report=has_report))


def load_dataset(
    data: DataOptions, subsets: Iterable[str] | None = None, *, allow_multiclass: bool = False
) -> Dataset:
    """Read the dataset, or only the columns in `subsets`, and print the reader's notes."""
    dataset = data.read_dataset(subsets, allow_multiclass=allow_multiclass)
    for text in dataset.notes:
        print_note(text)
    return dataset


def resolve_report_path(
    out: str | None, data: FileOptions | None, may_replace_study: bool = False
) -> Path | None:
    """Return the report's path for `--out`, or reject it before any work starts."""
    from separatrix.io.atomic import as_path, check_output
    from separatrix.reportable import REPORT_FILE, REPORT_SIGNATURE

    if out is None:
        return None
    path = as_path(out) if is_html_path(out) else as_path(out) / REPORT_FILE
    check_output(path, REPORT_SIGNATURE, data.input_paths if data else ())
    is_study_report = path.name == REPORT_FILE and path.with_name(STUDY_FILE).exists()
    if is_study_report and path.exists() and not may_replace_study:
        raise InputError(
            f"{path} is the report of a study, so it is not overwritten. Name another page, as in "
            f"{format_option('out', path.with_name('other.html'))}."
        )
    return path


def is_html_path(out: str) -> bool:
    return out.lower().endswith((".html", ".htm"))


def emit_result(
    result: Reportable,
    as_json: bool,
    report_path: Path | None,
    save: Callable[[], None] | None = None,
    include_cases: bool = False,
    details: bool = False,
    saves_report: bool = False,
) -> None:
    """Print the result and write its files. The files are written even if printing fails.

    `saves_report` says that `save` writes the report, as a study's does.
    """
    try:
        _print_result(result, as_json, details, saves_report or report_path is not None)
    finally:
        if save:
            save()
        if report_path:
            result.save_report(report_path, include_cases=include_cases)
            print_note(f"The report is in {report_path}.")
