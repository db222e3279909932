"""What a study found about whether its variables separate the classes."""

from collections.abc import Iterator
from dataclasses import replace

from separatrix.messages import format_count
from separatrix.methods.registry import PAPER_METHODS
from separatrix.report.document import Paragraph
from separatrix.report.documents import data
from separatrix.report.documents.methods import format_method_phrase
from separatrix.report.formatting import format_error_count, format_frequency, format_points
from separatrix.report.study_view import StudyView

_MAX_LISTED_SETS = 3


def build_separation_blocks(view: StudyView) -> Iterator[Paragraph]:
    """Yield whether the classes separate and, if that is no accident, Shinmura's choice."""
    if not view.study.separable:
        yield _build_overlap_statement(view)
        return
    statement = _build_separation_statement(view, _MAX_LISTED_SETS)
    if error_count := _count_best_rule_errors(view):
        text = (
            f"{statement.text} The best rule gets {format_frequency(error_count)} wrong: a perfect "
            "fit to these cases need not do better on new ones."
        )
        statement = replace(statement, text=text)
    yield statement
    if view.is_binary and statement.style != "warning":
        yield from _build_least_m2_statement(view)


def build_short_separation_statement(view: StudyView) -> Paragraph:
    """Name only the smallest separating set. The study must have one."""
    ending = ", though not by this rule" if _count_best_rule_errors(view) else ""
    return _build_separation_statement(view, 1, ending)


def _build_separation_statement(view: StudyView, max_sets: int, ending: str = "") -> Paragraph:
    """The paragraph's style is "warning" if chance could explain the separation."""
    dataset, minimal_sets = view.dataset, view.study.minimal_separable
    sets = [
        view.format_names([dataset.variables[index].name for index in subset])
        for subset in minimal_sets[:max_sets]
    ]
    if len(minimal_sets) > max_sets > 1:
        sets.append(format_count(len(minimal_sets) - max_sets, "other set"))
    rules = "a linear rule" if view.is_binary else "pairwise linear rules"
    return data.build_separation_statement(
        data.count_study_cases(view.study),
        f"by {rules} on {'; or on '.join(sets)}{ending}",
        len(dataset.get_column_indices(minimal_sets[0])),
    )


def _count_best_rule_errors(view: StudyView) -> float:
    """Return 0 if the best rule is not recommended, since its errors then need no explanation."""
    if not view.study.beats_guessing:
        return 0
    return view.cases.joint.n_errors if view.cases else view.study.overall["n_errors"]


def _build_overlap_statement(view: StudyView) -> Paragraph:
    subject = "The groups overlap" if view.is_binary else "At least two of the groups overlap"
    text = f"{subject} on every subset studied.{_format_fewest_errors(view)}"
    if max(map(len, view.study.config.subsets)) < len(view.dataset.variables):
        text += " Use separability to see whether all the variables together separate them."
    return Paragraph(text)


def _build_least_m2_statement(view: StudyView) -> Iterator[Paragraph]:
    rows = view.study.best_m2[view.study.best_m2["method"].isin(PAPER_METHODS)]
    if rows.empty:
        return
    # Among the rows that tie as printed, the paper prefers the fewest variables.
    row = rows.round({"m2": 4}).sort_values(["m2", "size"], kind="stable").iloc[0]
    variables = view.format_names(view.get_names(row["features"]))
    yield Paragraph(
        f"Shinmura's choice, by the least M2 ({format_points(row['m2'], 2)}%), is "
        f"{format_method_phrase(row['method'])} on {variables}."
    )


def _format_fewest_errors(view: StudyView) -> str:
    """The exact search's `n_errors` is a minimum only for two classes under plain errors."""
    config, errors = view.study.config, view.study.errors
    rows = errors[errors["method"] == "rip"]
    if rows.empty or config.criterion.kind != "errors" or not view.is_binary:
        return ""
    fewest_errors = format_error_count(rows["n_errors"].min())
    if rows["proven"].all() and len(rows) == len(config.subsets):
        return f" It is proven that no linear rule on them makes fewer than {fewest_errors} here."
    return f" The best rule of rip makes {fewest_errors} here; a longer search might find fewer."
