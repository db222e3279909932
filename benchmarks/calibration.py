"""Measure the bias and coverage of the paper's methods' estimates on known populations.

    python -m benchmarks.calibration [--out DIR] [--seed N] [--share 0.1] [--design stepwise]

Each finished run is appended to a file in DIR, and the same command resumes from there. Delete
that file after changing the code. The full grid takes about half an hour on one core.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.calibration_populations import POPULATIONS
from benchmarks.calibration_runs import Scenario, score_run
from benchmarks.calibration_tables import format_report
from separatrix.methods.registry import PAPER_METHODS

RUN_COUNT = 100
# Runs of the two exact methods where a study takes seconds or minutes; zero leaves them out.
_EXACT_RUNS = {(124, 5): 60, (124, 10): 15, (400, 5): 6, (400, 10): 0}
_EXACT_RUNS_BY_POPULATION = {
    "gaussian": _EXACT_RUNS | {(400, 10): 1},
    "no-signal": {(124, 5): 10, (124, 10): 0, (400, 5): 0, (400, 10): 0},
    "unbalanced": {(400, 5): 30, (400, 10): 20},
    "separable": {},
}
_MCD_RUNS = {2: 80, 5: 30, 10: 20}


def generate_scenarios() -> Iterator[Scenario]:
    for population, row_count, variable_count in [
        *product(POPULATIONS, (40, 124, 400), (2, 5, 10)),
        *product(["repeated"], (40, 124, 400), [2]),
        ("gaussian", 2000, 2),
    ]:
        exact_runs = _EXACT_RUNS_BY_POPULATION.get(population, _EXACT_RUNS)
        exact_count = exact_runs.get((row_count, variable_count), RUN_COUNT)
        costly_counts = {"rip": exact_count, "iplp": exact_count, "mcd": _MCD_RUNS[variable_count]}
        run_counts = _assign_runs(RUN_COUNT) | costly_counts
        yield Scenario("one", population, row_count, variable_count, run_counts)
    for population, (row_count, run_count) in product(POPULATIONS, ((40, 50), (124, 25))):
        yield Scenario("all", population, row_count, 4, _assign_runs(run_count))
        yield Scenario("stepwise", population, row_count, 10, _assign_runs(run_count), max_size=4)
    yield Scenario("stepwise", "no-signal", 60, 200, _assign_runs(50))
    yield Scenario("stepwise", "gaussian", 60, 200, _assign_runs(20))


def _assign_runs(run_count: int) -> dict[str, int]:
    return dict.fromkeys(PAPER_METHODS, run_count)


def collect_runs(scenarios: list[Scenario], seed: int, path: Path) -> pd.DataFrame:
    """Return a row per rule and run. Scenarios alternate, so a stopped job has some of each."""
    records = _load_completed_runs(path)
    with path.open("a") as stream:
        for run_index, scenario in product(range(RUN_COUNT), scenarios):
            key = scenario.name, run_index
            if run_index < max(scenario.run_counts.values()) and key not in records:
                print(f"\rrun {run_index + 1}: {scenario.name:<30}", end="", file=sys.stderr)
                records[key] = score_run(scenario, run_index, seed)
                print(json.dumps([*key, records[key]]), file=stream, flush=True)
    print(file=sys.stderr)
    return pd.DataFrame(
        vars(scenario) | {"run_index": run_index} | record
        for scenario, run_index in product(scenarios, range(RUN_COUNT))
        for record in records.get((scenario.name, run_index), ())
    )


def _load_completed_runs(path: Path) -> dict[tuple[str, int], list[dict]]:
    """Read the file, and truncate a last line that an interruption left incomplete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        stream.seek(0)
        content = stream.read()
        complete_lines = content[: content.rfind(b"\n") + 1]
        stream.truncate(len(complete_lines))
    entries = map(json.loads, complete_lines.splitlines())
    return {(name, run_index): records for name, run_index, records in entries}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("benchmark-results/calibration"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--share", type=float, default=1.0, help="of the runs, from 0 to 1")
    parser.add_argument("--design", nargs="+", choices=["one", "all", "stepwise"])
    arguments = parser.parse_args()
    scenarios = [
        scenario.scale_runs(arguments.share)
        for scenario in generate_scenarios()
        if not arguments.design or scenario.design in arguments.design
    ]
    path = arguments.out / f"runs-{arguments.seed}-{arguments.share:g}.jsonl"
    print(format_report(collect_runs(scenarios, arguments.seed, path)))


if __name__ == "__main__":
    main()
