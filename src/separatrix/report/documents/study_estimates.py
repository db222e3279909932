"""A rule's estimated performance on new cases, as fields with 95 % intervals."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from separatrix.report.document import Block, Field, FieldList, Paragraph
from separatrix.report.formatting import format_fixed, format_percent
from separatrix.report.losses import BALANCED_ERROR_DEFINITION
from separatrix.report.study_view import StudyView

format_auc = partial(format_fixed, decimals=2)

_MAX_SCREEN_RECALLS = 5
_LOWEST_RECALL_COUNT = 3

Formatter = Callable[[float], str]


def format_interval(row: pd.Series, name: str, formatter: Formatter) -> str:
    return f"{formatter(row[f'{name}_low'])} to {formatter(row[f'{name}_high'])}"


def format_estimate(row: pd.Series, name: str, formatter: Formatter) -> str:
    """Return, for example, `12.0% (95% interval 9.1% to 15.6%)`."""
    return f"{formatter(row[name])} (95% interval {format_interval(row, name, formatter)})"


def build_estimate_blocks(view: StudyView, row: pd.Series) -> Iterator[Block]:
    """Yield the measures of `row` with full labels, and their definitions."""
    loss, classes = view.loss, view.dataset.classes
    labels = {"loss": f"{loss.title} on new cases", **get_other_error_labels(view)}
    if view.is_binary:
        labels |= {
            "auc": "AUC",
            "sensitivity": f'Sensitivity ("{classes[1]}")',
            "specificity": f'Specificity ("{classes[0]}")',
            "ppv": "PPV",
            "npv": "NPV",
        }
    fields = _build_fields(view, row, labels, "95% interval ")
    guessing_loss = loss.format_value(view.study.guessing_loss)
    fields.insert(1, Field(f"{loss.title} by guessing", guessing_loss, loss.guessing))
    yield FieldList(fields, emphasized=True)
    sentences = ["All are estimates for new cases.", loss.definition]
    if "balanced_error" in labels:
        sentences.append(BALANCED_ERROR_DEFINITION)
    if pd.notna(row.get("ppv")):
        prevalence = format_percent(view.study.class_totals[1] / sum(view.study.class_totals))
        sentences.append(
            f'PPV and NPV are the shares of "{classes[1]}" and "{classes[0]}" answers that are '
            f'right, where {prevalence} of cases are "{classes[1]}", as here.'
        )
    yield Paragraph(" ".join(filter(None, sentences)), "note")


def build_compact_estimates(view: StudyView, row: pd.Series) -> FieldList:
    """Return the measures of `row` with short labels. Beyond two classes it is the best rule."""
    labels = {"loss": view.loss.title, **get_other_error_labels(view)}
    if view.is_binary:
        labels |= {"sensitivity": "Sensitivity", "specificity": "Specificity"}
        fields = _build_fields(view, row, labels | {"auc": "AUC", "ppv": "PPV", "npv": "NPV"})
        remark = f' (the positive class is "{view.dataset.classes[1]}")'
    else:
        recalls, remark = view.study.recalls, ""
        if len(recalls) > _MAX_SCREEN_RECALLS:
            recalls = recalls.nsmallest(_LOWEST_RECALL_COUNT, "recall")
            remark = f" (only the {_LOWEST_RECALL_COUNT} lowest recalls are shown)"
        fields = _build_fields(view, row, labels)
        for label, recall in recalls.iterrows():
            fields += _build_fields(view, recall, {"recall": f'Recall ("{label}")'})
    return FieldList(fields, emphasized=True, caption=f"On new cases, with 95% intervals{remark}:")


def get_other_error_labels(view: StudyView) -> dict[str, str]:
    """Return the error measures that accompany the loss of three or more classes."""
    labels = {"errors": ("error", "Error"), "balanced": ("balanced_error", "Balanced error")}
    labels.pop(view.study.config.criterion.kind, None)
    return {} if view.is_binary else dict(labels.values())


def _build_fields(
    view: StudyView, row: pd.Series, labels: dict[str, str], interval_prefix: str = ""
) -> list[Field]:
    """A study saved in format version 1 has NaN for the AUC and the predictive values."""
    formatters: dict[str, Formatter] = {"loss": view.loss.format_value, "auc": format_auc}
    fields = []
    for name, label in labels.items():
        if pd.notna(row[f"{name}_low"]):
            formatter = formatters.get(name, format_percent)
            interval = interval_prefix + format_interval(row, name, formatter)
            fields.append(Field(label, formatter(row[name]), interval))
    return fields
