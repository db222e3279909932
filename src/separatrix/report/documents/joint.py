"""Okwonu's joint probability table of correct and incorrect classifications."""

from collections.abc import Callable
from typing import Any

import numpy as np

from separatrix.messages import format_count
from separatrix.metrics.joint_counts import JointTable, add_margins
from separatrix.report.columns import CountColumn, NumberColumn, PercentColumn, TextColumn
from separatrix.report.document import Document, Paragraph, Section, Table
from separatrix.report.documents.data import convert_count
from separatrix.report.formatting import format_fixed, format_frequency, format_percent

_OUTCOMES = ("Correct", "Misclassified", "Total")
_MAX_CONFUSION_CLASSES = 12


def build_document(table: JointTable) -> Document:
    headline = Paragraph(f"{format_error_share(table)} are misclassified.", "headline")
    sections = [Section("Joint probabilities", [build_joint_table(table)])]
    if 2 < len(table.classes) <= _MAX_CONFUSION_CLASSES:
        sections.append(Section("Confusions", [build_confusion_table(table)]))
    subtitle = format_count(len(table.classes), "group")
    return Document("Classification table", subtitle, [headline], sections)


def build_json_content(table: JointTable) -> dict[str, Any]:
    counts = _count_outcomes(table)
    names = [outcome.lower() for outcome in _OUTCOMES]
    return {
        "classes": table.classes,
        "confusion": _convert_counts(table.cells),
        "counts": dict(zip(names, _convert_counts(counts), strict=True)),
        "probabilities": dict(zip(names, counts / table.n, strict=True)),
        "accuracy": table.accuracy,
    }


def format_error_share(table: JointTable) -> str:
    error_count, case_count = format_frequency(table.n_errors), format_frequency(table.n)
    return f"{error_count} of {case_count} cases ({format_percent(1 - table.accuracy)})"


def build_joint_table(table: JointTable, caption: str = "") -> Table:
    def format_cell(count: float) -> str:
        return f"{format_fixed(count / table.n)} ({format_frequency(count)})"

    caption = caption or "Each cell is a proportion of these cases, with its count in brackets."
    return build_outcome_table(table.classes, _count_outcomes(table), format_cell, caption)


def build_outcome_table(
    classes: tuple[Any, ...], cells: np.ndarray, formatter: Callable[[Any], str], caption: str
) -> Table:
    """`cells[outcome, class]` includes the margins, as in the paper."""
    titles = [*map(str, classes), "Total"]
    columns = (NumberColumn(title, cells[:, j], formatter) for j, title in enumerate(titles))
    return Table([TextColumn("", _OUTCOMES), *columns], caption)


def _count_outcomes(table: JointTable) -> np.ndarray:
    return add_margins(table.cells.diagonal(), table.cells.sum(axis=1))


def _convert_counts(counts: np.ndarray) -> list[list[float]]:
    return [[convert_count(count) for count in row] for row in counts.tolist()]


def build_confusion_table(table: JointTable, caption: str = "") -> Table:
    """Return the counts with their row percentages, or with many classes only each one's recall."""
    totals = table.cells.sum(axis=1)
    proportions = table.cells / np.where(totals > 0, totals, np.nan)[:, None]
    if len(table.classes) > _MAX_CONFUSION_CLASSES:
        columns = [CountColumn("Cases", totals), PercentColumn("Correct", proportions.diagonal())]
        return Table([TextColumn("Class", table.classes), *columns], caption, is_complete=True)

    def format_cell(cell: tuple[float, float]) -> str:
        return f"{format_frequency(cell[0])} ({format_percent(cell[1])})"

    predicted = [
        NumberColumn(
            str(label), zip(table.cells[:, j], proportions[:, j], strict=True), format_cell
        )
        for j, label in enumerate(table.classes)
    ]
    text = (
        "Rows are the actual groups, and columns the predicted ones, with each row's percentages."
    )
    return Table([TextColumn("Actual", table.classes), *predicted], f"{caption} {text}".strip())
