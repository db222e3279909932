"""The best rule's performance in each of three or more classes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from separatrix.arrays import FloatArray
from separatrix.report.columns import CountColumn, IntervalColumn, PercentColumn, TextColumn
from separatrix.report.document import Block, Collapsible, Figure, Table
from separatrix.report.formatting import MISSING, format_percent
from separatrix.report.plots import study as plots
from separatrix.report.plots.confusion import compute_confusion_size, draw_confusion_matrix
from separatrix.report.plots.intervals import compute_figure_size
from separatrix.report.study_view import StudyView

# With more classes, the confusion matrix is collapsed and the recalls are not plotted.
_MAX_PRINTED_CLASSES = 12
_MIN_NAMED_CONFUSION_RATE = 0.0005


def build_class_blocks(view: StudyView) -> Iterator[Block]:
    classes, shares = view.dataset.classes, view.study.confusion_matrix.to_numpy()
    rates = shares / shares.sum(axis=1, keepdims=True)
    yield _build_recall_table(view, shares, rates)
    matrix = Table(
        [TextColumn("Actual", classes), *map(PercentColumn, map(str, classes), rates.T)],
        "The confusion matrix for new cases: the share of each actual class (row) that the rule "
        "assigns to each class (column).",
        is_complete=True,
    )
    is_small = len(classes) <= _MAX_PRINTED_CLASSES
    yield matrix if is_small else Collapsible("The confusion matrix", [matrix])
    yield Figure(
        partial(draw_confusion_matrix, rates=rates, classes=classes),
        "The confusion matrix for new cases, in per cent of each actual class.",
        compute_confusion_size(len(classes)),
    )
    if is_small:
        yield Figure(
            partial(plots.draw_recalls, view=view),
            "Each class's recall on new cases, with its 95% interval.",
            compute_figure_size(map(str, classes)),
        )


def _build_recall_table(view: StudyView, shares: FloatArray, rates: FloatArray) -> Table:
    recalls, classes = view.study.recalls, view.dataset.classes
    predicted_shares = shares.sum(axis=0)
    precisions = shares.diagonal() / np.where(predicted_shares > 0, predicted_shares, np.nan)

    def format_main_confusion(error_rates: FloatArray) -> str:
        index = error_rates.argmax()
        if error_rates[index] < _MIN_NAMED_CONFUSION_RATE:
            return MISSING
        return f"{classes[index]} ({format_percent(error_rates[index])})"

    return Table(
        [
            TextColumn("Class", classes),
            CountColumn("Cases", view.study.class_totals),
            PercentColumn("Recall", recalls["recall"]),
            IntervalColumn(
                "95% interval", recalls["recall_low"], recalls["recall_high"], format_percent
            ),
            PercentColumn("PPV", precisions),
            TextColumn(
                "Most often taken for", rates - np.diag(rates.diagonal()), format_main_confusion
            ),
        ],
        "Estimates for the best rule on new cases. Recall is the share of a class that the rule "
        "gets right. PPV is the share of the cases assigned to a class that belong to it.",
        sortable=True,
        is_complete=True,
    )
