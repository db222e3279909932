"""The part of a study's document that follows Shinmura (2015): his choice, and his tables."""

from functools import partial

from separatrix.report.columns import NumberColumn, TextColumn
from separatrix.report.document import Deferred, Detail, Section, Table
from separatrix.report.documents import paper
from separatrix.report.formatting import format_fixed, format_points
from separatrix.report.study_view import StudyView

_build_rate_column = partial(NumberColumn, formatter=partial(format_points, decimals=2))


def build_paper_sections(view: StudyView) -> list[Section]:
    study = view.study
    choice = Section(
        "Shinmura's choice: the least M2",
        [Detail([Deferred(lambda: [_build_least_m2_table(view)])])],
        in_summary=bool(study.separable) or not study.plan_note,
    )
    has_tables = study.config.paper_models != "none"
    return [choice, *(paper.build_sections(study.paper_tables) if has_tables else [])]


def _build_least_m2_table(view: StudyView) -> Table:
    rows = view.study.best_m2
    seconds = (view.study.seconds[method] for method in rows["method"])
    return Table(
        [
            TextColumn("Method", rows["method"]),
            TextColumn("Variables", rows["features"], view.format_subset),
            _build_rate_column("M1", rows["m1"]),
            _build_rate_column("M2", rows["m2"]),
            _build_rate_column("Diff", rows["diff"]),
            NumberColumn("Seconds", seconds, partial(format_fixed, decimals=2)),
        ],
        "M1 is the mean error on the folds and M2 on the whole sample, in per cent. M2 counts "
        "cases that the rule was fitted to, so it understates the error on new ones.",
        sortable=True,
    )
