"""The blocks that state a score card: its items, its threshold and the risk at each total."""

from functools import partial

import numpy as np

from separatrix.dataset import Dataset
from separatrix.model.fitted_model import FittedModel
from separatrix.model.score_card import (
    compute_risk_table,
    count_cases_by_total,
    get_card,
    has_only_conditions,
    list_card_rows,
)
from separatrix.report.columns import (
    Column,
    CountColumn,
    IntervalColumn,
    NumberColumn,
    PercentColumn,
    TextColumn,
)
from separatrix.report.document import Block, Detail, Figure, Paragraph, Table
from separatrix.report.formatting import format_percent
from separatrix.report.plots.score_card import draw_risk_by_total, draw_totals

RISK_TABLE_NOTE = (
    "The risks are a logistic curve in the total, and assume that the classes are as common as in "
    "the training sample. The intervals assume independent cases, and do not allow for the search "
    "that chose the card."
)
# The default screen has room for this many totals in one row.
_MAX_SUMMARY_TOTALS = 15


def build_card_blocks(model: FittedModel, dataset: Dataset | None) -> list[Block]:
    """Return the card and its risks. `dataset`, on the model's variables, adds observed counts."""
    if not (rows := list_card_rows(model)):
        return [Paragraph(format_instructions(model))]
    items = Table(
        [
            TextColumn("Item", (row.condition for row in rows)),
            NumberColumn("Points", (row.points for row in rows), str),
        ],
        format_instructions(model),
        is_complete=True,
    )
    risks: list[Block] = [_build_risk_table(model, dataset), Paragraph(RISK_TABLE_NOTE, "note")]
    return [items, Detail(risks, [_build_transposed_risk_table(model)])]


def format_instructions(model: FittedModel) -> str:
    """Return how to compute the total, and which totals mean which class."""
    card, (negative, positive) = get_card(model), model.classes
    min_total = int(card.min_total[0])
    if not card.items:
        label = positive if min_total <= 0 else negative
        return f'The card has no item: it classifies every case as "{label}".'
    addition = "Add the points" if has_only_conditions(card) else "Add each value times its points"
    return f'{addition}. A total of {min_total} or more means "{positive}"; less, "{negative}".'


def _build_risk_table(model: FittedModel, dataset: Dataset | None) -> Table:
    card, (negative, positive) = get_card(model), model.classes
    risks = compute_risk_table(model)
    columns: list[Column] = [
        NumberColumn("Total", risks.total, str),
        TextColumn(
            "Class", (positive if t >= card.min_total[0] else negative for t in risks.total)
        ),
        PercentColumn("Risk", risks.risk),
        IntervalColumn("95% interval", risks.low, risks.high, format_percent),
    ]
    if dataset is not None and has_only_conditions(card):
        counts = count_cases_by_total(card, dataset)
        columns += [
            CountColumn("Cases", counts.sum(axis=0)),
            CountColumn(f'"{positive}"', counts[1]),
        ]
    return Table(columns, f'The risk of "{positive}" at each total.', is_complete=True)


def _build_transposed_risk_table(model: FittedModel) -> Table:
    """Return one column for each total, or for an evenly spaced selection around the threshold."""
    card = get_card(model)
    totals, *rates = compute_risk_table(model)
    stride = -(-len(totals) // _MAX_SUMMARY_TOTALS)
    start = int(np.searchsorted(totals, card.min_total[0])) % stride
    columns = [
        NumberColumn(str(totals[index]), (rate[index] for rate in rates), _format_whole_percent)
        for index in range(start, len(totals), stride)
    ]
    title = "Total" if stride == 1 else "Selected totals"
    titles = TextColumn(title, ["Risk (%)", "Lower 95% limit", "Upper 95% limit"])
    return Table([titles, *columns], is_complete=True)


def _format_whole_percent(rate: float) -> str:
    return "<1" if rate < 0.005 else ">99" if rate >= 0.995 else f"{100 * rate:.0f}"


def build_totals_figure(model: FittedModel, dataset: Dataset) -> Figure:
    draw = partial(draw_totals, card=get_card(model), dataset=dataset)
    return Figure(draw, f'The totals of each class. Right of the line means "{model.classes[1]}".')


def build_risk_figure(model: FittedModel, dataset: Dataset) -> Figure:
    return Figure(
        partial(draw_risk_by_total, card=get_card(model), dataset=dataset),
        f'The risk of "{model.classes[1]}" with its 95% interval, and the rate observed in these '
        "cases. A larger marker means more cases.",
    )
