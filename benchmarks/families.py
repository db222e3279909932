"""The exact search on generated tables, with plots of time against cases, variables and errors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from benchmarks.exact import Comparison, compare_with_peers
from benchmarks.exact_peers import find_installed_peers
from benchmarks.timing import Result, Settings

FAMILIES = ("gaussian", "heavy-tailed", "likert", "dummies", "unbalanced", "noise")
# (row count, column count, distance between the class means), in order of difficulty.
SWEEPS = {
    "cases": [(row_count, 2, 2.0) for row_count in (100, 1000, 10_000, 100_000, 1_000_000)],
    "variables": [(150, column_count, 2.0) for column_count in (1, 2, 3, 4, 6, 8)],
    "errors": [(200, 4, distance) for distance in (3.5, 2.5, 1.5, 0.5)],
}


def generate_table(family, row_count, column_count, distance, seed):
    rng, shape = np.random.default_rng([seed, row_count, column_count]), (row_count, column_count)
    signs = np.where(np.arange(row_count) % (10 if family == "unbalanced" else 2), -1, 1)
    X = rng.standard_t(2, shape) if family == "heavy-tailed" else rng.normal(size=shape)
    if family != "noise":
        X += signs[:, None] * distance / 2 / np.sqrt(column_count)
    if family == "likert":
        return np.clip(np.round(X + 3), 1, 5), signs
    return ((X > 0) * 1.0 if family == "dummies" else X), signs


def _compare_on_family(family, size, peers, settings: Settings) -> Comparison:
    X, signs = generate_table(family, *size, settings.seed)
    return compare_with_peers(family, X, signs, peers, settings.timeout)


def _run_sweep(sizes, peers, settings: Settings) -> Iterator[Comparison]:
    """A peer that times out is omitted from the harder tables that follow."""
    for size in sizes:
        comparison = _compare_on_family("gaussian", size, peers, settings)
        remaining_names = comparison.result.peers.keys() - comparison.timed_out_peers
        peers = {name: peer for name, peer in peers.items() if name in remaining_names}
        yield comparison


def _plot_sweeps(sweeps: dict[str, list[Comparison]], settings: Settings) -> None:
    figure, colors = Figure(figsize=(11, 3.4), layout="constrained"), {}
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (sweep, comparisons) in zip(panels, sweeps.items(), strict=True):
        curves = {}
        for size, comparison in zip(SWEEPS[sweep], comparisons, strict=False):
            result = comparison.result
            x = {"cases": size[0], "variables": size[1], "errors": comparison.error_count}[sweep]
            curves.setdefault("separatrix", []).append((x, result.seconds))
            # The slower peers are stopped early, so only the fastest has a time to plot.
            if result.peers:
                curves.setdefault("fastest peer", []).append((x, min(result.peers.values())))
        for name, curve in curves.items():
            color = colors.setdefault(name, f"C{len(colors)}")
            axes.plot(*zip(*curve, strict=True), "o-", label=name, color=color)
        axes.axhline(settings.timeout, color="gray", linestyle=":")
        axes.set(xlabel=sweep, yscale="log", xscale="log" if sweep == "cases" else "linear")
    figure.axes[0].set_ylabel("seconds to a proof (dotted: the timeout)")
    figure.axes[0].legend()
    figure.savefig(settings.output_directory / "exact-scaling.png", dpi=90)


def run_suite(settings: Settings) -> Iterator[Result]:
    peers = find_installed_peers()
    for family in FAMILIES:
        shape = (60, 2) if settings.quick else (120, 6 if family == "dummies" else 3)
        yield _compare_on_family(family, (*shape, 2.0), peers, settings).result
    sweeps: dict[str, list[Comparison]] = {sweep: [] for sweep in SWEEPS}
    for sweep, sizes in SWEEPS.items():
        for comparison in _run_sweep(sizes[:1] if settings.quick else sizes, peers, settings):
            sweeps[sweep].append(comparison)
            yield replace(comparison.result, job=f"rip, {sweep}")
    _plot_sweeps(sweeps, settings)
    if not settings.quick:
        # The integer programs time out on far shorter tables.
        depth_peers = {name: peer for name, peer in peers.items() if name == "ddalpha"}
        for shape in ((1_000_000, 1), (100_000, 3)):
            yield _compare_on_family("gaussian", (*shape, 2.0), depth_peers, settings).result
