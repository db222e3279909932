"""Separability of three or more classes, which is that of each pair."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from separatrix.dataset import Dataset
from separatrix.parallel.progress import ProgressCallback, ProgressTracker
from separatrix.separation.result import Separability

_ROW_FIELDS = ("X", "row_ids", "case_ids", "sample_weight", "groups")


def analyze_pairs(
    dataset: Dataset,
    analyze_pair: Callable[[Dataset], Separability],
    progress: ProgressCallback | None,
) -> Separability:
    index_pairs = list(combinations(range(len(dataset.classes)), 2))
    tracker = ProgressTracker(len(index_pairs), progress)
    results = {}
    for first, second in index_pairs:
        pair = _select_pair(dataset, first, second)
        results[pair.classes] = analyze_pair(pair)
        tracker.advance()

    def concatenate_tables(name: str) -> pd.DataFrame:
        tables = {classes: getattr(result, name) for classes, result in results.items()}
        # An empty table would change the columns' dtypes.
        filled_tables = {classes: table for classes, table in tables.items() if len(table)}
        table = pd.concat(filled_tables or tables, names=["negative", "positive"])
        return table.reset_index(["negative", "positive"]).reset_index(drop=True)

    pair_rows = [_summarize_pair(result) for result in results.values()]
    return Separability(
        dataset=dataset,
        strategy=next(iter(results.values())).strategy,
        table=concatenate_tables("table"),
        separable=all(result.separable for result in results.values()),
        witness=(),
        minimal=[],
        minimal_complete=False,
        rules=concatenate_tables("rules"),
        pairs=pd.DataFrame(pair_rows),
        pair_results=results,
        notes=tuple(dict.fromkeys(_iter_notes(results))),
    )


def _select_pair(dataset: Dataset, negative: int, positive: int) -> Dataset:
    mask = (dataset.y == negative) | (dataset.y == positive)
    arrays = {name: getattr(dataset, name) for name in _ROW_FIELDS}
    return replace(
        dataset,
        **{name: array[mask] for name, array in arrays.items() if array is not None},
        y=(dataset.y[mask] == positive).astype(np.int64),
        classes=(dataset.classes[negative], dataset.classes[positive]),
    )


def _summarize_pair(result: Separability) -> dict[str, object]:
    """Describe the smallest subset that has the fewest errors."""
    best = result.table.sort_values(["mnm", "size"], kind="stable").iloc[0]
    features, error_count = best["features"], best["mnm"]
    is_proven = result.table["lower_bound"].min() == error_count
    if result.minimal:
        features, error_count, is_proven = result.rules["features"].iloc[0], 0, True
    return {
        "negative": result.dataset.classes[0],
        "positive": result.dataset.classes[1],
        "n": result.dataset.class_totals.sum(),
        "separable": result.separable,
        "mnm": error_count,
        "proven": is_proven,
        "features": features,
    }


def _iter_notes(results: dict[tuple, Separability]) -> Iterator[str]:
    """Yield each pair's notes, with the pair's name unless every pair has the same note."""
    for (negative, positive), result in results.items():
        for note in result.notes:
            is_common = all(note in other.notes for other in results.values())
            yield note if is_common else f'"{negative}" and "{positive}": {note}'
