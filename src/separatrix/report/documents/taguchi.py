"""A Mahalanobis-Taguchi model: its threshold, the flagged cases, and the variables that matter."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.arrays import IntArray
from separatrix.fitting.taguchi import MAX_GAIN_COLUMNS, DistanceSummary
from separatrix.methods.parameters import TaguchiParameters
from separatrix.methods.taguchi_unit_space import UnitSpace
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.report.columns import Column, NumberColumn, TextColumn
from separatrix.report.document import (
    MAX_PAGE_ROWS,
    Block,
    CaseLevel,
    Deferred,
    Detail,
    Field,
    FieldList,
    Figure,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents import data, joint
from separatrix.report.documents.screen import build_detail_section
from separatrix.report.formatting import format_fixed, format_frequency, format_percent
from separatrix.report.plots.taguchi import draw_distance_histogram
from separatrix.report.terms import format_terms

if TYPE_CHECKING:
    from separatrix.fitting.result import FitResult

_SCREEN_CASE_COUNT, _SCREEN_GAIN_COUNT = 3, 8
_format_distance = partial(format_fixed, decimals=2)


def build_answer_and_sections(fit: FitResult) -> tuple[list[Block], list[Section]]:
    unit_space, summary = UnitSpace.from_batch(fit.model.classifier), _summarize_distances(fit)
    answer: list[Block] = [
        *_build_statement(fit.model, unit_space),
        *(Paragraph(note, "warning") for note in fit.notes),
        FieldList(list(_build_fields(fit.model, unit_space, summary)), emphasized=True),
    ]
    if summary is None:
        return answer, []
    answer += [*_build_cautions(fit.model, summary), *_build_gain_blocks(summary)]
    answer += _build_flagged_blocks(summary)
    caption = "The distances of each class. Cases to the right of the line are flagged."
    histogram = Figure(partial(draw_distance_histogram, summary=summary), caption)
    return answer, [
        build_detail_section("Distances", lambda: [_build_distance_table(summary), histogram]),
        build_detail_section(
            "Joint probabilities", lambda: [joint.build_joint_table(summary.cases.joint)]
        ),
    ]


def build_json_content(fit: FitResult) -> dict[str, Any]:
    model, summary = fit.model, _summarize_distances(fit)
    unit_space = UnitSpace.from_batch(model.classifier)
    content = {
        "reference_class": model.classes[unit_space.reference_index],
        "threshold": unit_space.threshold,
        "false_alarm_rate": _get_false_alarm_rate(model),
    }
    if summary is None:
        return content
    dataset, indices, gains = summary.cases.dataset, summary.flagged_indices, summary.gains
    return content | {
        "held_out_false_alarms": summary.held_out_alarm_count,
        "gains": None if gains is None else dict(zip(model.terms, gains, strict=True)),
        "flagged_rows": dataset.row_ids[indices],
        "flagged_distances": summary.distances[indices],
        "flagged_contributors": unit_space.format_contributors(dataset.X[indices], model.terms),
    }


def _get_false_alarm_rate(model: FittedModel) -> float:
    return model.options.get("false_alarm_rate", TaguchiParameters.false_alarm_rate)


def _summarize_distances(fit: FitResult) -> DistanceSummary | None:
    if fit.scored_cases is None:
        return None
    unit_space, rate = UnitSpace.from_batch(fit.model.classifier), _get_false_alarm_rate(fit.model)
    return DistanceSummary(unit_space, fit.scored_cases, rate, fit.is_training_data)


def _build_statement(model: FittedModel, unit_space: UnitSpace) -> Iterator[Paragraph]:
    reference, other = (model.classes[unit_space.reference_index - shift] for shift in (0, 1))
    yield Paragraph(
        f'A case is flagged as "{other}" if its distance from the reference class "{reference}" '
        f"exceeds {_format_distance(unit_space.threshold)}.",
        "headline",
    )
    yield Paragraph(
        f"The distance is sqrt(Mahalanobis D^2 / {len(model.terms):,}), and is about 1 for a "
        "reference case.",
        "note",
    )


def _build_fields(
    model: FittedModel, unit_space: UnitSpace, summary: DistanceSummary | None
) -> Iterator[Field]:
    rate = f"{100 * _get_false_alarm_rate(model):g}%"
    yield Field("False-alarm rate", rate, "for new reference cases, if normally distributed")
    if summary is None:
        return
    reference, cells = unit_space.reference_index, summary.cases.joint.cells

    def format_fraction(count: float, class_index: int) -> str:
        total = cells[class_index].sum()
        counts = f"{format_frequency(count)} of {format_frequency(total)}"
        return f"{counts}, {format_percent(count / total)}"

    for index in (reference, 1 - reference):
        if not cells[index].any():
            continue
        value, detail = format_fraction(cells[index, 1 - reference], index), ""
        held_out_count = summary.held_out_alarm_count
        if index == reference and summary.is_training_data and held_out_count is not None:
            detail = f"{format_frequency(held_out_count)} when each is left out in turn"
        yield Field(f'"{model.classes[index]}" flagged', value, detail)


def _build_cautions(model: FittedModel, summary: DistanceSummary) -> Iterator[Paragraph]:
    if summary.has_excess_alarms:
        yield Paragraph(
            "More reference cases are flagged than that rate allows. They include outliers or are "
            "not normally distributed, so expect more false alarms.",
            "warning",
        )
    is_tied = summary.cases.dataset.class_totals.min() == summary.reference_count
    if summary.is_training_data and is_tied and model.options.get("reference_class") is None:
        other = model.classes[1 - summary.unit_space.reference_index]
        yield Paragraph(
            f'The classes are of equal size. If "{other}" is the good one, add '
            f"{format_option('reference_class', other)}.",
            "warning",
        )


def _build_gain_blocks(summary: DistanceSummary) -> list[Block]:
    gains, terms = summary.gains, format_terms(summary.cases.dataset.variables)
    if gains is None:
        text = (
            f"Signal-to-noise gains are omitted above {MAX_GAIN_COLUMNS} terms; the estimator's "
            "compute_gains gives them."
        )
        is_omitted = len(terms) > MAX_GAIN_COLUMNS and not summary.is_reference.all()
        return [Paragraph(text, "note")] if is_omitted else []
    order = np.argsort(-gains, kind="stable").tolist()
    table = Table(
        [
            TextColumn("Term", (terms[index] for index in order)),
            NumberColumn("Gain (dB)", gains[order], partial(format_fixed, decimals=2)),
        ],
        "Signal-to-noise gains. A term with a positive gain helps to detect the abnormal cases.",
        data.format_json_advice(),
    )
    entries = [f"{terms[index]} {gains[index]:+.1f}" for index in order[:_SCREEN_GAIN_COUNT]]
    ellipsis = ", ..." if len(order) > _SCREEN_GAIN_COUNT else "."
    text = f"Signal-to-noise gains in dB (positive is useful): {', '.join(entries)}{ellipsis}"
    return [Detail([table], [Paragraph(text)])]


def _build_flagged_blocks(summary: DistanceSummary) -> list[Block]:
    dataset, indices = summary.cases.dataset, summary.flagged_indices
    if not len(indices):
        return [Paragraph("No case is flagged.")]
    caption = "The most distant flagged cases. A contributor's SDs allow for the other terms."

    def build_table(row_count: int) -> list[Block]:
        columns = _build_flagged_columns(summary, indices[:row_count])
        return [Table(columns, caption, "predict lists every case.")]

    tables = build_table(_SCREEN_CASE_COUNT)
    if len(indices) > _SCREEN_CASE_COUNT:
        tables = [Detail([Deferred(partial(build_table, MAX_PAGE_ROWS))], tables)]
    rows = data.format_row_list(dataset, np.sort(dataset.row_ids[indices]))
    sentence = Paragraph(f"The rule flags {rows}.")
    return [CaseLevel(tables, [sentence])]


def _build_flagged_columns(summary: DistanceSummary, indices: IntArray) -> list[Column]:
    dataset = summary.cases.dataset
    rows = data.format_row_labels(dataset, dataset.row_ids[indices].tolist())
    columns: list[Column] = [NumberColumn("Row" if dataset.source else "Index", rows, str)]
    if not summary.is_reference.all():
        columns.append(TextColumn("Class", (dataset.classes[y] for y in dataset.y[indices])))
    contributors = summary.unit_space.format_contributors(
        dataset.X[indices], format_terms(dataset.variables)
    )
    return [
        *columns,
        NumberColumn("Distance", summary.distances[indices], _format_distance),
        TextColumn("Contributors", contributors),
    ]


def _build_distance_table(summary: DistanceSummary) -> Table:
    dataset, percents = summary.cases.dataset, (0, 25, 50, 75, 100)
    class_indices = np.flatnonzero(dataset.class_totals)
    quantiles = [
        np.percentile(
            summary.distances[is_in_class],
            percents,
            weights=dataset.weights[is_in_class],
            method="inverted_cdf",
        )
        for is_in_class in (dataset.y == class_indices[:, None]) & (dataset.weights > 0)
    ]
    titles = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum")
    return Table(
        [
            TextColumn("Class", (dataset.classes[index] for index in class_indices)),
            *(
                NumberColumn(title, values, _format_distance)
                for title, values in zip(titles, np.transpose(quantiles), strict=True)
            ),
        ]
    )
