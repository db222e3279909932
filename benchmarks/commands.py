"""The command line: its start-up, its first-run compilation, and its jobs on a CSV file.

Start-up is timed in new processes. The jobs are timed in this one, so they omit start-up and
include reading the file and printing the result. They use the quick methods, where those costs
matter. Each peer's time includes that of `pandas.read_csv` on the same file.
"""

import gc
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks import analyses, estimators
from benchmarks.timing import Result, Settings, measure_seconds, measure_warm_seconds
from separatrix.cli import main

_STARTUP_COMMANDS = (
    "--help",
    "fit banknote --save rule.json",
    "predict rule.json banknote",
    "describe banknote",
    "compare banknote",
)
_FIRST_RUN_COMMANDS = ("fit banknote", "compare banknote")
_PEER_IMPORTS = "import pandas, sklearn.discriminant_analysis"
_QUICK_METHODS = ("fisher", "qdf", "logit")
_WIDE_SIZE = (200, 5_000)


def run_suite(settings: Settings) -> Iterator[Result]:
    # The jobs and their peers run in this process, which needs the command's own setting.
    gc.set_threshold(main.GC_THRESHOLD)
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        directory = Path(name)
        yield from _measure_start_up(directory)
        for n, p in estimators.QUICK_SIZES if settings.quick else estimators.SIZES:
            table = _CsvTable(directory / "data.csv", n, p, settings.seed)
            yield from _measure_fits(table, settings)
            yield table.measure_job("describe", analyses.measure_describe(table.x, table.y).peers)
            yield from _measure_scoring(table, directory / "model.json")
        if not settings.quick:
            yield _measure_wide_fit(_CsvTable(directory / "wide.csv", *_WIDE_SIZE, settings.seed))
            yield from _measure_first_runs(directory)


class _CsvTable:
    """Two normal groups, as arrays and as a file. `y` is 0 or 1."""

    def __init__(self, path: Path, n: int, p: int, seed: int) -> None:
        self.path = path
        self.x, self.y = analyses.generate_gaussian_classes(np.random.default_rng(seed), n, p)
        cases = pd.DataFrame(self.x).add_prefix("x").assign(group=np.where(self.y, "b", "a"))
        cases.to_csv(path, index=False, float_format="%.6g")
        self._read_seconds = measure_warm_seconds(partial(pd.read_csv, path))

    def measure_job(self, job: str, peers: dict[str, float], *leading_arguments: Path) -> Result:
        """`job` is the command and its options. `peers` are times without reading the file."""
        run_job = partial(_run_command, *job.split(), *leading_arguments, self.path)
        return Result(
            job,
            f"{len(self.x):,} x {self.x.shape[1]:,}",
            "command",
            measure_warm_seconds(run_job, min_duration=1),
            {name: seconds + self._read_seconds for name, seconds in peers.items()},
        )


def _run_command(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as notes:
        status = main.run_command([str(argument) for argument in arguments])
    if status:
        raise RuntimeError(notes.getvalue())


def _run_python(directory: Path, *arguments: str, **environment: str) -> None:
    options = {"cwd": directory, "env": os.environ | environment}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options)


def _measure_start_up(directory: Path) -> Iterator[Result]:
    import_seconds = measure_seconds(partial(_run_python, directory, "-c", _PEER_IMPORTS), 2)
    note = f"importing pandas and scikit-learn alone takes {import_seconds:.2f} s"
    for command_line in _STARTUP_COMMANDS:
        run_process = partial(_run_python, directory, "-m", "separatrix", *command_line.split())
        seconds = measure_warm_seconds(run_process, min_duration=1)
        yield Result("whole process", command_line, "command", seconds, note=note)


def _measure_first_runs(directory: Path) -> Iterator[Result]:
    for command_line in _FIRST_RUN_COMMANDS:
        arguments = ("-m", "separatrix", *command_line.split())
        start = time.perf_counter()
        _run_python(directory, *arguments, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=directory))
        seconds = time.perf_counter() - start
        yield Result("first run", command_line, "command", seconds, note="with nothing compiled")


def _measure_fits(table: _CsvTable, settings: Settings) -> Iterator[Result]:
    for job in estimators.generate_jobs():
        if job.key in _QUICK_METHODS:
            fit = estimators.measure_job(job, table.x, 2.0 * table.y - 1, settings.timeout)
            yield table.measure_job(f"fit --method {job.key}", fit.peers)


def _measure_wide_fit(table: _CsvTable) -> Result:
    seconds = measure_warm_seconds(partial(LinearDiscriminantAnalysis().fit, table.x, table.y))
    return table.measure_job("fit --method fisher", {"scikit-learn svd": seconds})


def _measure_scoring(table: _CsvTable, model_path: Path) -> Iterator[Result]:
    _run_command("fit", table.path, "--method", "fisher", "--save", model_path)
    cases, rule = pd.read_csv(table.path), LinearDiscriminantAnalysis().fit(table.x, table.y)

    def run_peer() -> None:
        x = cases.drop(columns="group").to_numpy()
        scores, risks = rule.decision_function(x), rule.predict_proba(x)[:, 1]
        predicted = np.where(scores >= 0, "b", "a")
        cases.assign(predicted=predicted, score=scores, risk=risks).to_csv(index=False)

    peers = {"pandas and scikit-learn": measure_warm_seconds(run_peer)}
    yield table.measure_job("predict", peers, model_path)
    yield table.measure_job("validate", {}, model_path)
