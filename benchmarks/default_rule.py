"""The default study on samples of real tables, judged on the rows that each sample leaves out.

    python -m benchmarks.default_rule accuracy --tables held-out --samples 20

`accuracy` compares the recommended rule with scikit-learn's classifiers, `coverage` checks the
intervals, and `shuffled` counts claims to beat guessing when the labels are permuted. Each result
is cached in `--out`, so a run resumes, and `accuracy` and `coverage` share their studies.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks import default_rule_summaries as summaries
from benchmarks.default_rule_peers import evaluate_peers
from benchmarks.default_rule_samples import ALL_POPULATIONS, HELD_OUT_POPULATIONS, SampleKey
from benchmarks.default_rule_studies import evaluate_shuffled_study, evaluate_study
from benchmarks.populations import POPULATIONS

Evaluator = Callable[[SampleKey], list[dict[str, Any]]]

TABLE_GROUPS = {"development": POPULATIONS, "held-out": HELD_OUT_POPULATIONS}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.default_rule",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("task", choices=("accuracy", "coverage", "shuffled"))
    parser.add_argument(
        "--tables", nargs="+", choices=[*TABLE_GROUPS, *ALL_POPULATIONS], default=["held-out"]
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[200], help="cases in a sample")
    parser.add_argument("--samples", type=int, default=20, help="for each table and size")
    parser.add_argument("--effort", type=float, default=1.0, help="the study's effort")
    parser.add_argument("--noise-columns", type=int, default=0, help="added by the shuffled task")
    parser.add_argument("--jobs", type=int, default=1, help="processes of one thread each")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results/default-rule"))
    return parser.parse_args()


def load_or_evaluate(evaluate: Evaluator, key: SampleKey, directory: Path) -> pd.DataFrame:
    path = directory / f"{key.population}-{key.size}-{key.seed}.json"
    if not path.exists():
        with threadpool_limits(1):
            text = json.dumps(evaluate(key))
        temporary = path.with_suffix(".part")
        temporary.write_text(text)
        temporary.replace(path)
    return pd.DataFrame(json.loads(path.read_text())).assign(**key._asdict())


def collect_records(
    evaluate: Evaluator, cache_name: str, arguments: argparse.Namespace
) -> pd.DataFrame:
    """Seeds vary slowest, so an interrupted run leaves every table equally many samples."""
    names = [name for group in arguments.tables for name in TABLE_GROUPS.get(group, [group])]
    directory = arguments.out / cache_name
    directory.mkdir(parents=True, exist_ok=True)
    frames = Parallel(arguments.jobs)(
        delayed(load_or_evaluate)(evaluate, SampleKey(name, size, seed), directory)
        for seed, size, name in product(range(arguments.samples), arguments.sizes, names)
    )
    return pd.concat(frames, ignore_index=True)


def main() -> None:
    arguments = parse_arguments()
    effort, noise_count = arguments.effort, arguments.noise_columns
    if arguments.task == "shuffled":
        evaluate = partial(evaluate_shuffled_study, effort=effort, noise_column_count=noise_count)
        records = collect_records(evaluate, f"shuffled-{effort:g}-{noise_count}", arguments)
        summarize = summaries.summarize_false_claims
    else:
        evaluate = partial(evaluate_study, effort=effort)
        records = collect_records(evaluate, f"studies-{effort:g}", arguments)
        summarize = summaries.summarize_coverage
    if arguments.task == "accuracy":
        records = pd.concat([records, collect_records(evaluate_peers, "peers", arguments)])
        summarize = summaries.summarize_accuracy
    for size, size_records in records.groupby("size"):
        for title, table in summarize(size_records):
            print(f"\n{title}; n = {size:,}, {arguments.samples} samples of each table")
            print(table.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
