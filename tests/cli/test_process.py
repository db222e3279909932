"""The command as a process: what it imports, and how it handles environment failures."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import separatrix
from separatrix.cli.compilation import run_jobs, select_helper_jobs
from tests.support import TESTS_DIRECTORY

COMMAND = [sys.executable, "-m", "separatrix"]
QUICK_FIT = ["fit", "iris", "--method", "fisher"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")


def start_command(arguments, stdout=subprocess.PIPE, **environment):
    options = {"stdout": stdout, "stderr": subprocess.PIPE, "env": os.environ | environment}
    if os.name == "posix":
        # A background job ignores SIGINT, and its children would inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **options)


@pytest.fixture
def validate_arguments(tmp_path):
    """A command line that compiles only one small kernel."""
    data_path, model_path = tmp_path / "data.csv", tmp_path / "model.json"
    data_path.write_text("x,y\n1.5,不合格\n2,不合格\n4,合格\n5.5,合格\n", encoding="utf-8")
    separatrix.save_model(
        separatrix.FisherLDF().fit(*separatrix.read_dataset(data_path)), model_path
    )
    return ["validate", model_path, data_path]


@pytest.mark.parametrize(
    ("arguments", "forbidden_modules"),
    [
        (["fit", "--help"], {"numpy", "pandas", "numba", "rich.console"}),
        (["fit", "banknote"], {"sklearn", "matplotlib", "jinja2", "joblib", "dask", "scipy.stats"}),
    ],
)
def test_start_up_imports_only_what_it_needs(arguments, forbidden_modules):
    _, errors = start_command(arguments, PYTHONPROFILEIMPORTTIME="1").communicate()
    imported = {line.split("|")[-1].strip() for line in errors.splitlines()}
    assert "typer" in imported and not imported & forbidden_modules


@posix_only
def test_two_first_runs_at_once_on_an_ascii_terminal(tmp_path, validate_arguments):
    environment = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONIOENCODING": "ascii"}
    processes = [start_command(validate_arguments, **environment) for _ in range(2)]
    (first, first_notes), (second, second_notes) = (process.communicate() for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert first == second and r"\u5408\u683c" in first
    assert "First run: compiling" in first_notes + second_notes


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (["rip"], ["tie-break"]),
        (["fisher"], []),
        (["rip", "iplp", " LP", "hsvm", "unknown", "fisher"], ["lp", "tie-break"]),
        (["rip", "lp", "logit", "ridge"], ["lp", "logit", "ridge", "tie-break"]),
        (["lp", "logit", "ridge"], ["ridge", "logit"]),
    ],
)
def test_second_process_takes_the_later_methods_and_the_tie_break(methods, expected):
    assert select_helper_jobs(methods) == expected


def test_tie_break_job_compiles_the_signature_that_fits_use():
    from separatrix.solvers.exact.max_margin.tie_break import advance_tie_break

    run_jobs(["tie-break"])
    assert advance_tie_break.signatures
    separatrix.RevisedIPOLDF().fit(*separatrix.load_dataset("iris"))
    assert len(advance_tie_break.signatures) == 1


def test_a_second_process_compiles_all_that_its_methods_need(tmp_path):
    environment = {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "separatrix.cli.compilation", "fisher"]
    subprocess.run(command, env=os.environ | environment, check=True)
    # A summary's leave-one-out kernel is not part of the method, so only the fit is repeated.
    cached_files = set(tmp_path.rglob("*.nbc"))
    fit = "from separatrix import *; X, y = load_dataset('iris'); FisherLDF().fit(X, y).predict(X)"
    subprocess.run([sys.executable, "-c", fit], env=os.environ | environment, check=True)
    assert cached_files and set(tmp_path.rglob("*.nbc")) == cached_files


@posix_only
def test_read_only_installation_without_a_home_directory(tmp_path, validate_arguments):
    package = Path(separatrix.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    # A file named __pycache__ prevents even root from creating the cache directory.
    for module in tmp_path.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], os.devnull) | {"NUMBA_CACHE_DIR": ""}
    process = start_command(validate_arguments, PYTHONPATH=str(tmp_path), **environment)
    output, notes = process.communicate()
    assert process.returncode == 0 and "of 4 cases" in output
    assert "set NUMBA_CACHE_DIR" in notes


@posix_only
def test_a_closed_pipe_prints_no_error_and_the_model_is_still_saved(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    process = start_command([*QUICK_FIT, "--save", tmp_path / "model.json"], stdout=writer)
    os.close(writer)
    _, errors = process.communicate()
    assert process.returncode == 1 and "Error" not in errors and (tmp_path / "model.json").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_one_message():
    with Path("/dev/full").open("w") as full_device:
        process = start_command(["--version"], stdout=full_device)
    assert process.communicate()[1] == "Error: Cannot write the output: No space left on device.\n"
    assert process.returncode == 1


@posix_only
def test_a_long_fit_shows_its_bound_and_ends_at_ctrl_c():
    arguments = ["fit", TESTS_DIRECTORY / "data" / "pima_full.csv", "--jobs", 1]
    with start_command(arguments) as process:
        assert any("lower bound" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert process.returncode == 130 and "Stopped. Fewest errors so far" in errors
    assert "Traceback" not in errors
