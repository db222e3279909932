"""`separatrix compare FILE --target COL` with no other option, as a whole compiled process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.populations import POPULATIONS, load_population, split_rows
from benchmarks.timing import Result, Settings, convert_rss_to_megabytes

_SAMPLE_SIZE = 200
_POPULATION_COUNT = 8
_TARGET = "outcome"


def run_suite(settings: Settings) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "data.csv"
        for index, (name, table) in enumerate(generate_tables(settings)):
            table.to_csv(path, index=False)
            if index == 0:
                measure_process(path)  # Fills the compilation cache.
            seconds, megabytes = measure_process(path)
            label = f"{name} {len(table):,} x {table.shape[1] - 1:,}"
            yield Result("compare", label, "command", seconds, note=f"peak {megabytes:.0f} MB")


def generate_tables(settings: Settings) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, population in list(POPULATIONS.items())[: 2 if settings.quick else _POPULATION_COUNT]:
        X, y = load_population(population)
        rows, _ = split_rows(y, _SAMPLE_SIZE, settings.seed)
        yield name, X.assign(**{_TARGET: y}).iloc[rows]
    if settings.quick:
        return
    rng = np.random.default_rng(settings.seed)
    yield "long", generate_overlapping_classes(rng, 5_000, 30)
    sites = [f"site{level}" for level in rng.integers(0, 300, 5_000)]
    yield "300 levels", generate_overlapping_classes(rng, 5_000, 29).assign(site=sites)
    yield "wide", generate_overlapping_classes(rng, 200, 5_000)
    yield "6 classes", generate_several_classes(rng, 1_000, 15, 6)


def generate_overlapping_classes(
    rng: np.random.Generator, row_count: int, column_count: int
) -> pd.DataFrame:
    """Normal predictors, of which the first ten carry a weak signal; 30 % of cases are positive."""
    y = (rng.random(row_count) < 0.3).astype(int)
    X = rng.normal(size=(row_count, column_count))
    X[:, :10] += np.outer(y, np.linspace(0.8, 0.1, 10))
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(**{_TARGET: y})


def generate_several_classes(
    rng: np.random.Generator, row_count: int, column_count: int, class_count: int
) -> pd.DataFrame:
    """Normal predictors around random class means, which overlap."""
    y = np.arange(row_count) % class_count
    means = rng.normal(scale=0.4, size=(class_count, column_count))
    X = rng.normal(size=(row_count, column_count)) + means[y]
    return pd.DataFrame(X.round(3)).add_prefix("x").assign(**{_TARGET: y})


def measure_process(path: Path) -> tuple[float, float]:
    """Return the command's wall time in seconds and its peak memory in megabytes."""
    command = [sys.executable, "-m", "separatrix", "compare", path, "--target", _TARGET]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        notes = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(notes)
    return time.perf_counter() - start, convert_rss_to_megabytes(usage.ru_maxrss)
