"""Okwonu's comparison of methods over repeated training and validation samples."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from separatrix.messages import format_count, format_list
from separatrix.option_names import format_option
from separatrix.report.columns import CountColumn, NumberColumn, TextColumn
from separatrix.report.document import (
    Block,
    Document,
    Field,
    FieldList,
    Figure,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents import data, joint, rule
from separatrix.report.documents.methods import format_method
from separatrix.report.documents.screen import build_detail_section
from separatrix.report.formatting import (
    MISSING,
    format_fixed,
    format_frequency,
    format_number,
    format_percent,
)
from separatrix.report.plots.intervals import compute_figure_size
from separatrix.report.plots.simulation import draw_accuracies

if TYPE_CHECKING:
    from separatrix.simulation.result import Simulation

# With fewer replications, a test that is not significant says little about the rule.
_MIN_CONCLUSIVE_REPLICATIONS = 10


def build_document(result: Simulation) -> Document:
    sections = [
        Section("Accuracy by method", list(_build_accuracy_blocks(result))),
        build_detail_section("Joint probabilities", _build_mean_tables, result),
        data.build_reproducibility_section(result.dataset, _build_setting_fields(result)),
    ]
    answer = list(_build_answer(result))
    if result.dataset:
        title = format_count(result.replications, "repeated split")
        return data.build_document(title, result.dataset, answer, sections)
    replications = format_count(result.replications, "replication")
    return Document(
        "Simulation", f"{replications} of two contaminated normal groups", answer, sections
    )


def build_json_content(result: Simulation) -> dict[str, Any]:
    fields = data.get_public_fields(result, excluded=["dataset", "accuracies"])
    return (data.build_json_content(result.dataset) if result.dataset else {}) | fields


def _build_answer(result: Simulation) -> Iterator[Block]:
    rows = result.summary.dropna(subset="accuracy")
    if rows.empty:
        yield Paragraph("No method gave a rule.", "headline")
    else:
        # A method that failed on the harder samples has a biased mean, so it cannot be the best.
        complete = rows[rows["replications"] == rows["replications"].max()]
        yield from _build_verdict(result, complete.loc[complete["accuracy"].idxmax()], complete)
    yield from (Paragraph(note, "warning") for note in result.notes)


def _build_verdict(result: Simulation, best: pd.Series, rows: pd.DataFrame) -> Iterator[Block]:
    best_method, accuracy = best["method"], format_percent(best["accuracy"])
    majority_error = float(result.table(best_method).iloc[-1, :2].min())
    other_methods = [method for method in rows["method"] if method != best_method]
    tied = [
        method for method in other_methods if not _is_more_accurate(result, best_method, method)
    ]
    gains = result.accuracies[best_method] - (1 - majority_error)
    if not _is_mean_positive(result, gains) and gains.count() < _MIN_CONCLUSIVE_REPLICATIONS:
        text = (
            f"{format_method(best_method)} classified {accuracy} of new cases correctly in "
            f"{format_count(gains.count(), 'replication')}, too few to compare it with guessing or "
            f"with other methods. Use {format_option('replications', 100)} or more."
        )
    elif not _is_mean_positive(result, gains):
        text = (
            "No rule is shown to beat guessing the larger class. The best, "
            f"{best_method}, gets {accuracy} right."
        )
    elif tied:
        text = (
            f"{format_method(best_method)} classifies {accuracy} of new cases correctly, and these "
            f"results cannot tell it from {format_list(tied, limit=16)}."
        )
    else:
        text = f"{format_method(best_method)} classifies {accuracy} of new cases correctly"
        text += f", more than {format_list(other_methods, limit=16)}." if other_methods else "."
    yield Paragraph(text, "headline")
    error = Field(
        f"Mean error of {best_method}", format_percent(1 - best["accuracy"]), "on validation cases"
    )
    fields = [error, rule.build_guessing_field(majority_error)]
    if result.optimal is not None:
        optimal = f"optimal probability {format_fixed(result.optimal)}"
        fields.append(
            Field("Least error of a linear rule", format_percent(1 - result.optimal), optimal)
        )
    yield FieldList(fields, emphasized=True)


def _is_more_accurate(result: Simulation, best_method: str, other_method: str) -> bool:
    return _is_mean_positive(
        result, result.accuracies[best_method] - result.accuracies[other_method]
    )


def _is_mean_positive(result: Simulation, differences: pd.Series) -> bool:
    """A paired t test, with Nadeau and Bengio's (2003) correction for splits that share cases."""
    run_count = differences.count()
    if run_count < 2:
        return False
    overlap = (1 - result.train_share) / result.train_share if result.dataset else 0
    standard_error = differences.std() * np.sqrt(1 / run_count + overlap)
    return bool(differences.mean() > stdtrit(run_count - 1, 0.975) * standard_error)


def _build_accuracy_blocks(result: Simulation) -> Iterator[Block]:
    rows = result.summary
    yield Table(
        [
            TextColumn("Method", rows["method"]),
            NumberColumn("Mean accuracy", rows["accuracy"], format_fixed),
            NumberColumn("SD", rows["sd"], format_fixed),
            NumberColumn("Monte Carlo error", rows["se"], format_fixed),
            NumberColumn("Correct", rows["method"], partial(_format_mean_count, result)),
            CountColumn("Runs", rows["replications"]),
        ],
        "The probability and mean number of correct classifications of validation cases.",
        sortable=True,
    )
    yield Figure(
        partial(draw_accuracies, result=result),
        "Mean accuracy. The line covers the middle 95% of single runs.",
        compute_figure_size(rows["method"]),
    )


def _format_mean_count(result: Simulation, method: str) -> str:
    """Return the correct cases in Okwonu's form, such as `36.9 of 42`."""
    correct_count, _, case_count = result.table(method, "count").iloc[:, -1]
    if np.isnan(case_count):
        return MISSING
    return f"{round(correct_count, 1):g} of {round(case_count, 1):g}"


def _build_mean_tables(result: Simulation) -> Iterator[Block]:
    def format_cell(pair: np.ndarray) -> str:
        return f"{format_fixed(pair[0])} ({format_fixed(pair[1])})"

    yield Paragraph(
        "Each cell is a mean proportion of the validation cases, with its SD in brackets."
    )
    for method in result.summary.dropna(subset="accuracy")["method"]:
        means = result.table(method)
        cells = np.stack([means, result.table(method, "sd")], axis=-1)
        yield joint.build_outcome_table(
            tuple(means.columns[:2]), cells, format_cell, format_method(method)
        )


def _build_setting_fields(result: Simulation) -> list[Field]:
    design = asdict(result.design) if result.design else {}
    return [
        *(
            Field(name.replace("_", " "), format_number(value, 10))
            for name, value in design.items()
        ),
        Field("Methods", ", ".join(result.summary["method"])),
        Field("Replications", format_frequency(result.replications)),
        Field("Training share", format_number(result.train_share, 10)),
        Field("Seed", str(result.random_state)),
    ]
