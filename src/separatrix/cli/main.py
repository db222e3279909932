"""The `separatrix` command: its subcommands, error messages and exit statuses."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from io import StringIO, TextIOWrapper
from typing import Annotated, Any, NoReturn

import typer

from separatrix import __version__
from separatrix.cli.compare import compare
from separatrix.cli.describe import describe
from separatrix.cli.export import export
from separatrix.cli.fit import fit
from separatrix.cli.help import Command, CommandGroup
from separatrix.cli.output import print_note
from separatrix.cli.predict import predict
from separatrix.cli.separability import separability
from separatrix.cli.simulate import simulate
from separatrix.cli.validate import validate
from separatrix.cli.verify import verify
from separatrix.exceptions import SeparatrixError
from separatrix.option_names import use_flag_names

EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
# Numba and pandas create many long-lived objects, which the collector need not rescan often.
GC_THRESHOLD = 200_000

app = typer.Typer(
    cls=CommandGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (compare, describe, fit, predict, validate, export, separability, simulate, verify):
    app.command(cls=Command, no_args_is_help=command is not simulate)(command)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"separatrix {__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Find the rule that best tells groups apart, and how often it will be wrong."""


def run_command(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        _invoke_command(arguments)
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except SeparatrixError as error:
        print_note(f"Error: {error}")
        return EXIT_BAD_INPUT
    except BrokenPipeError:
        pass  # The reading process, such as head, closed the pipe.
    except OSError as error:
        print_note(
            f"Error: {error.filename or 'Cannot write the output'}: {error.strerror or error}."
        )
    except MemoryError:
        print_note("Error: The computer ran out of memory. Use fewer rows, variables or folds.")
    return EXIT_FAILURE


@cache
def _build_parser() -> Any:
    return typer.main.get_command(app)


def _invoke_command(arguments: Sequence[str] | None) -> None:
    with warnings.catch_warnings(), use_flag_names():
        warnings.showwarning = lambda message, *_, **__: print_note(f"Warning: {message}")
        try:
            _build_parser().main(arguments, prog_name="separatrix")
        finally:
            sys.stdout.flush()


def main() -> NoReturn:
    gc.set_threshold(GC_THRESHOLD)
    # A stream that the shell closed is None.
    sys.stdout, sys.stderr = sys.stdout or StringIO(), sys.stderr or StringIO()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_status = run_command()
    if exit_status in (EXIT_INTERRUPTED, EXIT_FAILURE):
        # A normal exit would wait for threads in compiled code, or retry the write that failed.
        os._exit(exit_status)
    gc.freeze()
    sys.exit(exit_status)
