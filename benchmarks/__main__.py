"""Run each benchmark job and its peers under the same conditions."""

import argparse
import csv
import json
from dataclasses import asdict, fields
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.timing import Result, Settings

SUITES = (
    "exact",
    "exact_samples",
    "families",
    "score_cards",
    "score_cards_proofs",
    "estimators",
    "estimator_shapes",
    "robust",
    "penalized",
    "analyses",
    "taguchi",
    "validation",
    "study",
    "planning",
    "commands",
)
# A faster peer is mostly call overhead, so its ratio is printed but not ranked.
MIN_RANKED_PEER_SECONDS = 0.005


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--data", type=Path, action="append", default=[], help="a CSV directory")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"))
    parser.add_argument("--seed", type=int, default=0, help="for the generated inputs")
    parser.add_argument("--timeout", type=float, default=30.0, help="seconds for one exact fit")
    parser.add_argument("--quick", action="store_true", help="the small inputs only")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(sorted(unknown))}")
    return arguments


def format_result(result: Result) -> str:
    ratio = f"{result.ratio:9.1f}x" if result.ratio else " " * 10
    if result.is_extrapolated:
        ratio += " (extrapolated)"
    peers = ", ".join(f"{name} {seconds:.3g}" for name, seconds in result.peers.items())
    label = f"{result.job:14} {result.input:30} {result.interface:9}"
    return f"{label} {result.seconds:9.4f} s {ratio}  {peers}  {result.note}".rstrip()


def write_results(path: Path, results: list[Result]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*(field.name for field in fields(Result)), "ratio"])
        writer.writeheader()
        for result in results:
            writer.writerow(
                asdict(result) | {"peers": json.dumps(result.peers), "ratio": result.ratio}
            )


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(
        tuple(arguments.data), arguments.out, arguments.seed, arguments.timeout, arguments.quick
    )
    settings.output_directory.mkdir(parents=True, exist_ok=True)
    ranked = []
    for suite in arguments.suites or SUITES:
        print(f"\n{suite}", flush=True)
        module, results = import_module(f"benchmarks.{suite}"), []
        with threadpool_limits(1):
            for result in module.run_suite(settings):
                print(format_result(result), flush=True)
                results.append(result)
        write_results(settings.output_directory / f"{suite}.csv", results)
        ranked += [
            r for r in results if min(r.peers.values(), default=0) >= MIN_RANKED_PEER_SECONDS
        ]
    if ranked:
        print("\nThe lowest ratios among jobs that take their fastest peer 5 ms or more")
    for result in sorted(ranked, key=lambda result: result.ratio)[:5]:
        print(format_result(result))


if __name__ == "__main__":
    main()
