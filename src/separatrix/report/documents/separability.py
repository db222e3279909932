"""Whether the groups separate, by which variables, and otherwise the fewest errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from separatrix.messages import format_count, format_list
from separatrix.option_names import format_option
from separatrix.report.columns import CountColumn, NumberColumn, SubsetColumn, TextColumn
from separatrix.report.document import (
    Block,
    Detail,
    Document,
    Field,
    Figure,
    Paragraph,
    Table,
)
from separatrix.report.documents import data
from separatrix.report.documents.screen import build_detail_section
from separatrix.report.formatting import format_error_count, format_frequency, format_subset_label
from separatrix.report.plots.separability import draw_fewest_errors

if TYPE_CHECKING:
    import pandas as pd

    from separatrix.separation.result import Separability

_MAX_PAIR_NOTES = 10
_MAX_NAMED_VARIABLES = 12
# The default summary lists this many separating sets, and the best subset of this many sizes.
_SCREEN_SET_COUNT, _SCREEN_SIZE_COUNT = 3, 6


def build_document(result: Separability) -> Document:
    if result.pairs is None:
        answer = list(_build_answer(result))
        sections = [
            build_detail_section("Separating sets", _build_set_tables, result),
            build_detail_section("Their rules", _build_rule_table, result),
            build_detail_section("Fewest errors by subset", _build_subset_blocks, result),
        ]
    else:
        answer, sections = list(_build_pairs_answer(result, result.pairs)), []
    settings = [Field("Subsets", result.strategy)]
    sections.append(data.build_reproducibility_section(result.dataset, settings))
    return data.build_document("Separability", result.dataset, answer, sections)


def build_json_content(result: Separability) -> dict[str, Any]:
    fields = data.get_public_fields(result, excluded=["dataset", "pair_results"])
    return data.build_json_content(result.dataset) | fields


def _build_answer(result: Separability) -> Iterator[Block]:
    yield from (_build_separable_answer if result.separable else _build_overlap_answer)(result)
    yield Detail([], [_build_screen_table(result)])
    notes = [Paragraph(note, "note") for note in reversed(result.notes)]
    errors = format_error_count(result.dataset.class_totals.min())
    baseline = Paragraph(
        f"Always naming the larger class makes {errors}. These counts are for the cases at hand; "
        "compare estimates the error on new ones.",
        "note",
    )
    yield from notes
    yield Detail([baseline], [] if notes else [baseline])


def _build_separable_answer(result: Separability) -> Iterator[Block]:
    dataset, sets = result.dataset, result.minimal
    case_count = format_frequency(dataset.class_totals.sum())
    yield Paragraph(
        f"The groups separate: a linear rule can get all {case_count} cases right.", "headline"
    )
    if sets:
        names = format_list(sets[0], limit=_MAX_NAMED_VARIABLES)
        size, bound = len(sets[0]), result.min_size_bound
        if len(sets) == 1 and result.minimal_complete:
            yield Paragraph(f"A subset separates them exactly when it holds {names}.")
        else:
            proof = f"A set needs at least {bound}."
            yield Paragraph(
                f"The smallest separating set found has {format_count(size, 'variable')}: {names}. "
                + ("No smaller set separates them." if size == bound else proof)
            )
    if not result.shuffled_sizes and data.is_separable_by_chance(
        data.count_cases(dataset), len(dataset.terms)
    ):
        yield Paragraph(data.CHANCE_SEPARATION_WARNING, "warning")


def _build_overlap_answer(result: Separability) -> Iterator[Block]:
    yield Paragraph(
        "The groups overlap: no linear rule classifies every case correctly.", "headline"
    )
    best = _sort_by_errors(result.table).iloc[0]
    summary = f"{format_error_count(best['mnm'])}, on {format_subset_label(best['features'])}"
    if result.table["lower_bound"].min() == best["mnm"]:
        yield Paragraph(f"The proven minimum among the subsets studied is {summary}.")
    else:
        advice = f"A larger {format_option('max_work')} might find a better one."
        yield Paragraph(f"The best rule found makes {summary}. {advice}")
    yield Paragraph(
        "Even with all the variables, every linear rule misclassifies at least one of the cases in "
        f"{data.format_row_list(result.dataset, result.witness)}.",
        "note",
    )


def _build_screen_table(result: Separability) -> Table:
    """Return the smallest separating sets or, if there are none, the best subset of each size."""
    if result.minimal:
        sets = result.minimal[:_SCREEN_SET_COUNT]
        caption = f"The smallest of the {len(result.minimal):,} separating sets found. "
        return _build_set_table(result, sets, caption if len(sets) < len(result.minimal) else "")
    rows = _sort_by_errors(result.table).drop_duplicates("size").sort_values("size")
    # Subsets larger than the first with the fewest errors add nothing.
    rows = rows.loc[: rows["mnm"].idxmin()].tail(_SCREEN_SIZE_COUNT)
    return _build_subset_table(rows, "The best subset of each size.")


def _build_set_tables(result: Separability) -> Iterator[Block]:
    if result.disjoint:
        count = len(result.disjoint)
        caption = f"{count:,} sets that share no variable. Each " if count > 1 else "This set "
        caption += "separates the groups and needs all its variables. "
        if result.overlapping:
            remaining = format_count(len(result.overlapping), "variable")
            caption += f"On the other {remaining}, the groups overlap. "
        yield _build_set_table(result, result.disjoint, caption)
    elif result.minimal:
        others = "There are no others." if result.minimal_complete else "There may be others."
        caption = f"Each separates the groups and needs all its variables. {others} "
        yield _build_set_table(result, result.minimal, caption)


def _build_set_table(result: Separability, sets: Sequence[tuple[str, ...]], caption: str) -> Table:
    margins = dict(zip(result.minimal, result.rules["margin"], strict=True))
    columns = [
        CountColumn("Size", map(len, sets)),
        NumberColumn("Margin", (margins[names] for names in sets)),
        SubsetColumn("+".join(names) for names in sets),
    ]
    caption += "The margin is the nearest case's distance from the boundary, in SDs."
    return Table(columns, caption, data.format_json_advice())


def _build_rule_table(result: Separability) -> Iterator[Block]:
    def format_score(row: tuple[dict[str, float], float]) -> str:
        coefficients, intercept = row
        terms = [f"{value:+.10g} * {term}" for term, value in coefficients.items()]
        return " ".join([*terms, f"{intercept:+.10g}"])

    if len(rules := result.rules):
        scores = zip(rules["coefficients"], rules["intercept"], strict=True)
        yield Table(
            [NumberColumn("Margin", rules["margin"]), TextColumn("Score", scores, format_score)],
            f'The widest-margin rules. Above 0 means "{result.dataset.classes[1]}".',
            data.format_json_advice(),
        )


def _build_subset_blocks(result: Separability) -> Iterator[Block]:
    if result.table["size"].nunique() > 1:
        yield Figure(
            partial(draw_fewest_errors, result=result),
            "Each dot is a subset. The line joins the best of each size.",
        )
    caption = "The minimum number of misclassifications (MNM) of a linear rule."
    yield _build_subset_table(_sort_by_errors(result.table), caption)


def _build_subset_table(rows: pd.DataFrame, caption: str) -> Table:
    statuses = (
        "proven" if proven else f"stopped; at least {format_frequency(bound)}"
        for proven, bound in zip(rows["proven"], rows["lower_bound"], strict=True)
    )
    columns = [
        SubsetColumn(rows["features"]),
        CountColumn("Fewest errors", rows["mnm"]),
        CountColumn("Size", rows["size"]),
        TextColumn("Search", statuses),
    ]
    return Table(columns, caption, data.format_json_advice(), sortable=True)


def _sort_by_errors(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["mnm", "size"], kind="stable")


def _build_pairs_answer(result: Separability, pairs: pd.DataFrame) -> Iterator[Block]:
    yield Paragraph(
        f"A linear rule separates {pairs['separable'].sum()} of the {len(pairs)} pairs of classes "
        "without error.",
        "headline",
    )
    yield Table(
        [
            TextColumn("Class", pairs["negative"]),
            TextColumn("Against", pairs["positive"]),
            TextColumn("Separable", ("yes" if value else "no" for value in pairs["separable"])),
            CountColumn("Errors", pairs["mnm"]),
            TextColumn("Search", ("proven" if value else "stopped" for value in pairs["proven"])),
            SubsetColumn(pairs["features"]),
        ],
        "Each pair's smallest subset with the fewest errors, among those studied. A proof belongs "
        "to its pair, and not to a rule for all the classes.",
        data.format_json_advice(),
        sortable=True,
    )
    yield from (Paragraph(note, "note") for note in result.notes[:_MAX_PAIR_NOTES])
