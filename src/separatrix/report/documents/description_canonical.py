"""A description's canonical functions, pooled matrices, stepwise selection and casewise table."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from separatrix.report.columns import (
    Column,
    CountColumn,
    NumberColumn,
    PercentColumn,
    TextColumn,
)
from separatrix.report.document import (
    Block,
    CaseLevel,
    Collapsible,
    Deferred,
    Figure,
    Section,
    Table,
)
from separatrix.report.documents import data
from separatrix.report.documents.screen import build_detail_section
from separatrix.report.formatting import format_fixed, format_number, format_p_value
from separatrix.report.plots.canonical import draw_canonical_plane
from separatrix.report.terms import rename_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from separatrix.descriptive.result import Description

# The pooled matrices and stepwise selection grow with the square of the number of terms.
_MAX_MATRIX_TERMS = 100
_MAX_PRINTED_MATRIX_TERMS = 30
_JSON_TABLES = (
    *("class_means", "class_sds", "canonical_functions", "raw_coefficients"),
    *("standardized_coefficients", "structure_matrix", "centroids", "classification_functions"),
)

_format_coefficient = partial(format_number, digits=6)


def build_canonical_sections(result: Description) -> list[Section]:
    """Two classes have one function, which the description's own tables already print."""
    sections = [
        build_detail_section("Stepwise selection", _build_stepwise_table, result),
        build_detail_section("Pooled within-group matrices", _build_pooled_matrices, result),
        Section("Each case", list(_build_case_table(result)), in_summary=False),
    ]
    if len(result.dataset.classes) > 2:
        functions = build_detail_section("Canonical functions", _build_function_blocks, result)
        sections.insert(0, functions)
    return sections


def build_canonical_content(result: Description) -> dict[str, Any]:
    """Return the lazily computed tables for JSON."""
    tables = {name: getattr(result, name) for name in _JSON_TABLES}
    if len(result.dataset.terms) <= _MAX_MATRIX_TERMS:
        tables["pooled_covariance"] = result.pooled_covariance
        tables["pooled_correlation"] = result.pooled_correlation
        tables["stepwise"] = result.select_stepwise()
    return {name: None if t is None else _convert_frame(t) for name, t in tables.items()}


def _convert_frame(frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Nest the rows under their labels, which no column's name can then collide with."""
    rows = frame.rename(index=str, columns=str)
    return dict(zip(rows.index, rows.to_dict("records"), strict=True))


def _build_function_blocks(result: Description) -> Iterator[Block]:
    rows, centroids = result.canonical_functions, result.centroids
    if rows is None or centroids is None:
        return
    yield Table(
        [
            TextColumn("Function", rows.index),
            NumberColumn("Eigenvalue", rows["eigenvalue"]),
            PercentColumn("Variance", rows["variance_share"]),
            NumberColumn("Canonical r", rows["canonical_correlation"], format_fixed),
            NumberColumn("Wilks' lambda", rows["wilks_lambda"]),
            NumberColumn("Chi-squared", rows["chi2"]),
            CountColumn("df", rows["df"]),
            NumberColumn("p", rows["p_value"], format_p_value),
        ],
        "Each test is of that function together with all the later ones.",
    )
    yield from _build_plane_figure(result, centroids)
    for frame, caption in [
        (result.standardized_coefficients, "Standardized coefficients."),
        (result.structure_matrix, "The structure matrix: correlations within groups."),
        (result.raw_coefficients, "Raw coefficients."),
        (centroids, "The centroids: each group's mean score."),
    ]:
        if frame is not None:
            yield _build_frame_table(result, frame.add_prefix("Function "), caption)


def _build_plane_figure(result: Description, centroids: pd.DataFrame) -> Iterator[Block]:
    if centroids.shape[1] < 2:
        return
    draw = partial(
        draw_canonical_plane,
        centroids=centroids.to_numpy()[:, :2],
        priors=result.groups["prior"].to_numpy(),
        classes=result.dataset.classes,
    )
    caption = (
        "The centroids and decision regions on the first two functions. Under Fisher's "
        "assumptions, each outline holds 95% of its group."
    )

    def draw_with_cases(ax: Axes) -> None:
        scores = result.cases[["score_1", "score_2"]].to_numpy()
        draw(ax, cases=(scores, result.dataset.y[result.dataset.weights > 0]))

    yield CaseLevel([Figure(draw_with_cases, caption)], [Figure(draw, caption)])


def _build_frame_table(result: Description, frame: pd.DataFrame, caption: str) -> Table:
    """Return a table of `frame`, whose index holds terms or classes."""
    variables = result.dataset.variables
    titles = rename_terms(map(str, frame.columns), variables)
    columns = [
        NumberColumn(title, values, _format_coefficient)
        for title, values in zip(titles, frame.to_numpy().T, strict=True)
    ]
    labels = TextColumn(str(frame.index.name).capitalize(), rename_terms(frame.index, variables))
    return Table([labels, *columns], caption, data.format_json_advice(), sortable=True)


def _build_pooled_matrices(result: Description) -> Iterator[Block]:
    if len(result.dataset.terms) > _MAX_PRINTED_MATRIX_TERMS:
        return
    for title, frame in [
        ("Covariances", result.pooled_covariance),
        ("Correlations", result.pooled_correlation),
    ]:
        if frame is not None:
            table = _build_frame_table(result, frame, f"{title} within groups.")
            yield Collapsible(title, [table], in_summary=True)


def _build_stepwise_table(result: Description) -> Iterator[Table]:
    is_small = len(result.dataset.terms) <= _MAX_MATRIX_TERMS
    rows = result.select_stepwise() if is_small else None
    if rows is None or rows.empty:
        return
    yield Table(
        [
            TextColumn("Term", rename_terms(rows["term"], result.dataset.variables)),
            TextColumn("Action", rows["action"]),
            NumberColumn("Partial F", rows["partial_f"]),
            NumberColumn("Wilks' lambda", rows["wilks_lambda"]),
            NumberColumn("F", rows["f"]),
            NumberColumn("df1", rows["df1"]),
            NumberColumn("df2", rows["df2"]),
            NumberColumn("p", rows["p_value"], format_p_value),
        ],
        "Selection by Wilks' lambda, with F to enter 3.84 and F to remove 2.71. The p-values "
        "ignore the selection, so they are too small. The other tables keep all the terms.",
    )


def _build_case_table(result: Description) -> Iterator[Block]:
    def build_blocks() -> Iterator[Block]:
        rows = result.cases
        columns: list[Column] = [
            NumberColumn(data.format_row_title(result.dataset), rows.index, str)
        ]
        for name in rows:
            column_type = TextColumn if name in ("actual", "predicted") else NumberColumn
            columns.append(column_type(name, rows[name]))
        caption = "Each case's class, canonical scores, distance and posterior probabilities."
        table = Table(columns, caption, "In Python, cases has them all.", sortable=True)
        yield Collapsible("Casewise statistics", [table])

    yield CaseLevel([Deferred(build_blocks)])
