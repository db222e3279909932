"""The flow from the rows read to the rows analyzed, and the cases' characteristics by class."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.dataset import Dataset, Variable
from separatrix.report.columns import Column, CountColumn, NumberColumn, TextColumn
from separatrix.report.document import Block, Deferred, Section, Table
from separatrix.report.documents.data import SampleSize
from separatrix.report.formatting import (
    MISSING,
    format_fixed,
    format_frequency,
    format_number,
    format_percent,
)
from separatrix.report.terms import format_level

# The statistics of fewer rows would disclose the values of individual cases.
_MIN_SUMMARIZED_ROWS = 5
_MAX_VARIABLES = 100
_MAX_LEVELS = 20
# With more classes, the table of characteristics has a row for each class.
_MAX_CLASS_COLUMNS = 7
# Above this absolute skewness a variable is summarized by its quartiles.
_MAX_SYMMETRIC_SKEWNESS = 1.0

_format_statistic = partial(format_number, digits=3)


def build_cohort_section(dataset: Dataset, size: SampleSize) -> Section:
    def build_blocks() -> Iterator[Block]:
        yield _build_flow_table(dataset, size)
        if dataset.row_count:
            yield _build_characteristics_table(dataset)

    return Section("The cases", [Deferred(build_blocks)], in_summary=False)


def _build_flow_table(dataset: Dataset, size: SampleSize) -> Table:
    exclusions = list(dataset.excluded_row_counts)
    if dataset.dropped_row_count:
        exclusions.append(("with missing values", dataset.dropped_row_count))
    steps: list[tuple[str, float]] = [
        ("Rows read", size.row_count + sum(count for _, count in exclusions)),
        *((f"Left out: rows {reason}", count) for reason, count in exclusions),
        ("Rows analyzed", size.row_count),
    ]
    if size.subject_count is not None:
        steps.append(("Subjects analyzed", size.subject_count))
    if len(dataset.classes) <= _MAX_CLASS_COLUMNS:
        pairs = zip(dataset.classes, size.class_totals, strict=True)
        steps += [(f'Cases of "{label}"', total) for label, total in pairs]
    labels, counts = zip(*steps, strict=True)
    columns = [TextColumn("Step", labels), CountColumn("Count", counts)]
    return Table(columns, "From the rows read to the cases analyzed.")


def _build_characteristics_table(dataset: Dataset) -> Table:
    is_counted = dataset.weights > 0
    class_rows = [
        np.flatnonzero(is_counted & (dataset.y == i)) for i in range(len(dataset.classes))
    ]
    is_suppressed = min(map(len, class_rows)) < _MIN_SUMMARIZED_ROWS
    if is_suppressed:
        # With the total, the other classes would give the small class's statistics by subtraction.
        class_rows = [indices[:0] for indices in class_rows]
    groups = [(rows, dataset.weights[rows]) for rows in (*class_rows, np.flatnonzero(is_counted))]
    missing_counts = dict(dataset.missing_counts)
    rows = []
    for index, variable in enumerate(dataset.variables[:_MAX_VARIABLES]):
        X = dataset.X[:, dataset.get_column_indices((index,))]
        for label, values, summarize in _list_summaries(variable, X, dataset.weights):
            cells = [
                summarize(values[indices], weights)
                if len(indices) >= _MIN_SUMMARIZED_ROWS
                else MISSING
                for indices, weights in groups
            ]
            rows.append((label, *cells, missing_counts.pop(variable.name, 0)))
    labels, *group_cells, missing = zip(*rows, strict=True)
    totals = [*dataset.class_totals, dataset.class_totals.sum()]
    pairs = zip([*dataset.classes, "All"], totals, strict=True)
    group_names = [f"{name} (n = {format_frequency(total)})" for name, total in pairs]
    if any(missing):
        group_names.append("Missing")
        group_cells.append(tuple(f"{count:,}" if count else "" for count in missing))
    if len(dataset.classes) <= _MAX_CLASS_COLUMNS:
        columns = _build_columns("Variable", labels, group_names, group_cells)
    else:
        columns = _build_columns("Class", group_names, labels, zip(*group_cells, strict=True))
    return Table(columns, _format_caption(dataset, is_suppressed))


def _build_columns(
    row_title: str, row_labels: Iterable[str], titles: Iterable[str], cells: Iterable[Iterable[str]]
) -> list[Column]:
    """`cells` holds each column's text."""
    columns = (NumberColumn(*pair, str) for pair in zip(titles, cells, strict=True))
    return [TextColumn(row_title, row_labels), *columns]


def _format_caption(dataset: Dataset, is_suppressed: bool) -> str:
    sentences = ["The cases analyzed, by class."]
    if dataset.missing_counts and dataset.variables[0].fill_values:
        sentences.append("The statistics include the imputed values.")
    elif dataset.missing_counts:
        sentences.append('"Missing" counts rows that were left out.')
    if is_suppressed:
        sentences.append(
            f"A class has fewer than {_MIN_SUMMARIZED_ROWS} cases, so the statistics by class "
            "would disclose their values."
        )
    if len(dataset.variables) > _MAX_VARIABLES:
        sentences.append(f"These are the first {_MAX_VARIABLES} variables.")
    return " ".join(sentences)


def _list_summaries(
    variable: Variable, X: FloatArray, weights: FloatArray
) -> Iterator[tuple[str, FloatArray, Callable[[FloatArray, FloatArray], str]]]:
    """Yield each row's label, its values, and the function from values and weights to a cell."""
    if variable.levels:
        indicators = np.c_[1 - X.sum(axis=1), X]
        for index in np.sort(np.argsort(-(weights @ indicators), kind="stable")[:_MAX_LEVELS]):
            label = f"{format_level(variable, variable.levels[index])}, n (%)"
            yield label, indicators[:, index], _format_share
        return
    values = np.exp(X[:, 0]) if variable.is_log else X[:, 0]
    if ((values == 0) | (values == 1)).all():
        yield f"{variable.name} is 1, n (%)", values, _format_share
    elif abs(_compute_skewness(values, weights)) > _MAX_SYMMETRIC_SKEWNESS:
        yield f"{variable.name}, median (quartiles)", values, _format_quartiles
    else:
        formatter = _select_formatter(_compute_mean_and_sd(values, weights)[1])
        yield f"{variable.name}, mean (SD)", values, partial(_format_mean, formatter)


def _compute_skewness(values: FloatArray, weights: FloatArray) -> float:
    deviations = values - np.average(values, weights=weights)
    deviations /= np.abs(deviations).max() or 1.0
    squares = weights * deviations * deviations / weights.sum()
    return float((squares * deviations).sum() / (squares.sum() ** 1.5 or 1.0))


def _format_share(indicator: FloatArray, weights: FloatArray) -> str:
    count = float((weights * indicator).sum())
    return f"{format_frequency(count)} ({format_percent(count / weights.sum())})"


def _compute_mean_and_sd(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
    mean, total = float(np.average(values, weights=weights)), weights.sum()
    variance = (weights * np.square(values - mean)).sum() / (total - 1 if total > 1 else total)
    return mean, float(np.sqrt(variance))


def _select_formatter(deviation: float) -> Callable[[float], str]:
    """Return the format that shows at least two significant digits of `deviation`."""
    if not 1e-6 < deviation < 1e12:
        return _format_statistic
    decimals = max(int(deviation < 100), 1 - int(np.floor(np.log10(deviation))))
    return partial(format_fixed, decimals=decimals)


def _format_mean(formatter: Callable[[float], str], values: FloatArray, weights: FloatArray) -> str:
    mean, deviation = map(formatter, _compute_mean_and_sd(values, weights))
    return f"{mean} ({deviation})"


def _format_quartiles(values: FloatArray, weights: FloatArray) -> str:
    """Average the two candidates where a quartile falls between cases, as SAS and R's type 2 do."""
    order = np.argsort(values)
    cumulative_weights = weights[order].cumsum()
    targets = cumulative_weights[-1] * np.array([0.5, 0.25, 0.75])
    lower = values[order[cumulative_weights.searchsorted(targets, "left")]]
    upper = values[order[cumulative_weights.searchsorted(targets, "right")]]
    median, first, third = map(_format_statistic, (lower + upper) / 2)
    return f"{median} ({first} to {third})"
