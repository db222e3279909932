"""A rule's performance on labeled cases that it was not fitted to."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_count
from separatrix.report.columns import (
    Column,
    CountColumn,
    IntervalColumn,
    NumberColumn,
    TextColumn,
)
from separatrix.report.document import (
    Block,
    Deferred,
    Detail,
    Document,
    Field,
    FieldList,
    Figure,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents import cohort, data, joint, rule
from separatrix.report.formatting import (
    MISSING,
    format_fixed,
    format_number,
    format_p_value,
    format_percent,
    format_points,
)
from separatrix.report.plots import validation as plots
from separatrix.validation.result import UNSCORED_REASON, Validation

_format_two_decimals = partial(format_fixed, decimals=2)
_format_three_decimals = partial(format_fixed, decimals=3)
_format_ratio = partial(format_number, digits=3)
_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "error": ("Error", format_percent),
    "balanced_error": ("Balanced error", format_percent),
    "sensitivity": ("Sensitivity", format_percent),
    "specificity": ("Specificity", format_percent),
    "ppv": ("Positive predictive value", format_percent),
    "npv": ("Negative predictive value", format_percent),
    "lr_positive": ("Positive likelihood ratio", _format_ratio),
    "lr_negative": ("Negative likelihood ratio", _format_ratio),
    "auc": ("AUC", _format_three_decimals),
    "brier": ("Brier score", _format_three_decimals),
    "calibration_slope": ("Calibration slope", _format_two_decimals),
    "calibration_intercept": ("Calibration intercept", _format_two_decimals),
}
_KEY_MEASURES = ("sensitivity", "specificity", "ppv", "npv", "auc")
_TABULATED_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75)


def build_document(result: Validation) -> Document:
    if result.class_measures is not None:
        return _build_multiclass_document(result, result.class_measures)
    confusion = _mark_unrequested_table(result, _build_confusion_table(result))
    sections = [
        Section("Measures", [Detail([_build_measure_table(result)])]),
        Section("Two-by-two table", [confusion]),
        *_build_requested_sections(result),
        Section("Discrimination", [_build_roc_figure(result)], in_summary=False),
        Section("Calibration", list(_build_calibration(result)), in_summary=False),
        Section("Decision curve", list(_build_decision_curve(result)), in_summary=False),
        cohort.build_cohort_section(result.dataset, data.count_cases(result.dataset)),
        Section("The rule", [Deferred(partial(_build_rule, result))], in_summary=False),
        data.build_reproducibility_section(result.dataset, list(_build_settings(result))),
    ]
    return data.build_document("Validation", result.dataset, list(_build_answer(result)), sections)


def _build_multiclass_document(result: Validation, class_measures: pd.DataFrame) -> Document:
    dataset, caption = result.dataset, "Each class against the rest."
    build_table = partial(_build_stratified_table, class_measures, "Class", dataset.class_totals)
    details = [build_table(("specificity", "ppv"), caption), build_table(("auc",), caption)]
    if result.model.has_probabilities:
        details.append(build_table(("calibration_slope", "calibration_intercept"), caption))
    recalls = _mark_unrequested_table(result, build_table(("sensitivity",), caption))
    cells = result.joint_table.cells.T
    columns = [
        TextColumn("Actual", dataset.classes),
        *map(CountColumn, map(str, dataset.classes), cells),
    ]
    confusion = Table(columns, "The columns are the predicted classes.", is_complete=True)
    sections = [
        Section("Measures by class", [recalls, Detail(details)]),
        Section("Confusion matrix", [Detail([confusion])]),
        *_build_requested_sections(result),
        data.build_reproducibility_section(dataset, list(_build_settings(result))),
    ]
    return data.build_document("Validation", dataset, list(_build_answer(result)), sections)


def _mark_unrequested_table(result: Validation, table: Table) -> Block:
    """With a comparison or subgroups, the default summary has room only for those tables."""
    return table if result.comparison is None and result.subgroups is None else Detail([table])


def _build_requested_sections(result: Validation) -> list[Section]:
    return [
        Section("Comparison with the other rule", list(_build_comparison(result))),
        Section(f"Subgroups by {result.by}", list(_build_subgroups(result))),
    ]


def build_json_content(result: Validation) -> dict[str, Any]:
    def convert_table(table: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if table is None else table.reset_index()

    return data.build_json_content(result.dataset) | {
        "method": result.model.method,
        "excluded_row_counts": dict(result.dataset.excluded_row_counts),
        "prevalence": result.prevalence,
        "measures": result.measures.to_dict("index"),
        "joint_table": joint.build_json_content(result.joint_table),
        "class_measures": convert_table(result.class_measures),
        "calibration": result.calibration,
        "net_benefit": result.net_benefit,
        "by": result.by,
        "subgroups": convert_table(result.subgroups),
        "comparison": convert_table(result.comparison),
        "notes": result.notes,
    }


def _format_interval(name: str, row: pd.Series) -> str:
    formatter = _MEASURES[name][1]
    if math.isnan(row["low"]):
        return MISSING
    return f"{formatter(row['low'])} to {formatter(row['high'])}"


def _format_estimate(name: str, row: pd.Series) -> str:
    return _MEASURES[name][1](row["estimate"])


def _build_answer(result: Validation) -> Iterator[Block]:
    measures, dataset = result.measures, result.dataset
    interval = _format_interval("error", measures.loc["error"])
    yield Paragraph(
        f"The rule misclassifies {joint.format_error_share(result.joint_table)}; the 95% interval "
        f"is {interval}.",
        "headline",
    )
    rows = [(name, row) for name, row in measures.iterrows() if name in _KEY_MEASURES]
    fields = [_build_measure_field(result, *row) for row in rows]
    class_totals = dataset.class_totals
    majority_error = 1 - class_totals.max() / class_totals.sum()
    # Each baseline follows the measure that it belongs to, and the error is in the headline.
    errors = [
        rule.build_guessing_field(majority_error, len(dataset.classes)),
        _build_measure_field(result, "balanced_error", result.balanced_error),
        Field("Balanced error by guessing", format_percent(1 - 1 / np.count_nonzero(class_totals))),
    ]
    yield FieldList([*errors, *fields], emphasized=True)
    if result.class_measures is None:
        yield from map(Paragraph, _interpret_risks(result))
    yield from (Paragraph(note, "warning") for note in result.notes)
    if unscored_count := dict(dataset.excluded_row_counts).get(UNSCORED_REASON):
        yield Paragraph(
            f"These figures leave out {format_count(unscored_count, 'row')} of "
            f"{unscored_count + dataset.row_count:,} with a missing or invalid value.",
            "warning",
        )


def _build_measure_field(result: Validation, name: str, row: pd.Series) -> Field:
    label = _format_label(result, name)
    return Field(label, _format_estimate(name, row), _format_interval(name, row))


def _format_label(result: Validation, name: str) -> str:
    """Return the short label of a key measure, with the class or prevalence that it refers to."""
    match name:
        case "sensitivity" | "specificity":
            label = result.dataset.classes[int(name == "sensitivity")]
            return f'{_MEASURES[name][0]} ("{label}")'
        case "ppv" | "npv" if result.prevalence is not None:
            return f"{name.upper()} at {_format_prevalence(result)} prevalence"
        case "ppv" | "npv":
            return name.upper()
    return _MEASURES[name][0]


def _interpret_risks(result: Validation) -> Iterator[str]:
    """State only the miscalibration whose interval excludes the ideal value."""
    if not result.model.has_probabilities:
        yield "The rule gives no risks, so there is no calibration or decision curve."
        return
    intercept, slope = (result.measures.loc[f"calibration_{n}"] for n in ("intercept", "slope"))
    if intercept["low"] > 0 or intercept["high"] < 0:
        direction = "low" if intercept["low"] > 0 else "high"
        yield f"On average its risks are too {direction} for these cases."
    if slope["high"] < 0:
        yield "Cases with a higher risk are less often positive; check the coding of the classes."
    elif slope["high"] < 1:
        yield "Its risks are too extreme: high ones too high, and low ones too low."
    elif slope["low"] > 1:
        yield "Its risks vary too little: high ones too low, and low ones too high."


def _build_measure_table(result: Validation) -> Table:
    rows = list(result.measures.iterrows())
    if not result.model.has_probabilities:
        rows = rows[: result.measures.index.get_loc("brier")]
    caption = f'The positive class is "{result.dataset.classes[1]}".'
    if result.prevalence is not None:
        caption += f" Predictive values are for a prevalence of {_format_prevalence(result)}."
    if result.model.has_probabilities:
        caption += " Well calibrated risks have a slope of 1 and an intercept of 0."
    columns = [
        TextColumn("Measure", (_MEASURES[name][0] for name, _ in rows)),
        NumberColumn("Estimate", (_format_estimate(*row) for row in rows), str),
        NumberColumn("95% interval", (_format_interval(*row) for row in rows), str),
    ]
    return Table(columns, caption)


def _format_prevalence(result: Validation) -> str:
    return f"{format_number(100 * (result.prevalence or 0))}%"


def _build_confusion_table(result: Validation) -> Table:
    """The layout is STARD's: the rule's result in rows, with the positive class first."""
    labels = [*map(str, result.dataset.classes[::-1]), "Total"]
    cells = result.joint_table.cells[::-1, ::-1]
    columns = [[*counts, counts.sum()] for counts in (*cells, cells.sum(axis=0))]
    titles = [*(f"Actually {label}" for label in labels[:2]), "Total"]
    return Table([TextColumn("Predicted", labels), *map(CountColumn, titles, columns)])


def _build_comparison(result: Validation) -> Iterator[Block]:
    if result.comparison is None or result.against_model is None:
        return
    rows = list(result.comparison.iterrows())
    other_test = "the AUC has DeLong's test"
    if result.class_measures is not None:
        other_test = "the balanced error has a paired normal test"

    def format_difference(name: str, value: float) -> str:
        return format_points(value) if _MEASURES[name][1] is format_percent else f"{value:z.3f}"

    def format_limits(name: str, row: pd.Series) -> str:
        limits = (format_difference(name, row[key]) for key in ("low", "high"))
        return MISSING if math.isnan(row["low"]) else " to ".join(limits)

    def build_value_column(title: str, key: str) -> Column:
        return NumberColumn(title, (_MEASURES[name][1](row[key]) for name, row in rows), str)

    yield Table(
        [
            TextColumn("Measure", (_MEASURES[name][0] for name, _ in rows)),
            build_value_column("This rule", "model"),
            build_value_column("Other rule", "against"),
            NumberColumn(
                "Difference", (format_difference(n, r["difference"]) for n, r in rows), str
            ),
            NumberColumn("95% interval", (format_limits(*row) for row in rows), str),
            NumberColumn("p", result.comparison["p_value"], format_p_value),
        ],
        f"This rule ({result.model.method}) minus the other ({result.against_model.method}), on "
        "the same cases. Differences of rates are in percentage points, with McNemar's exact "
        f"test; {other_test}.",
    )


def _build_subgroups(result: Validation) -> Iterator[Block]:
    if result.subgroups is None:
        return

    sizes = result.subgroups.xs("error", level="measure")["n"]
    build_table = partial(_build_stratified_table, result.subgroups, str(result.by), sizes)
    if result.class_measures is not None:
        caption = "The balanced error is the mean over the classes that a subgroup has."
        yield build_table(("error", "balanced_error"), caption)
        return
    yield build_table(("sensitivity", "specificity"), "The share of each class that is right.")
    details = [build_table(("error", "auc"), "Overall performance. The AUC needs both classes.")]
    if result.model.has_probabilities:
        details.append(build_table(("calibration_slope", "calibration_intercept"), "Calibration."))
    yield Detail(details)


def _build_stratified_table(
    measures: pd.DataFrame, title: str, sizes: Iterable[float], names: tuple[str, ...], caption: str
) -> Table:
    """Tabulate the measures `names` from a frame that is indexed by stratum and measure."""
    columns = [TextColumn(title, measures.index.unique(0)), CountColumn("Cases", sizes)]
    for name in names:
        rows = measures.xs(name, level="measure")
        measure_title, formatter = _MEASURES[name]
        columns.append(NumberColumn(measure_title, rows["estimate"], formatter))
        columns.append(IntervalColumn("95% interval", rows["low"], rows["high"], formatter))
    return Table(columns, caption, data.format_json_advice())


def _build_roc_figure(result: Validation) -> Figure:
    caption = "The ROC curve: what moving the rule's threshold would gain and lose."
    return Figure(partial(plots.draw_roc_curve, result=result), caption)


def _build_calibration(result: Validation) -> Iterator[Block]:
    if (table := result.calibration) is None:
        return
    caption = (
        "Cases in groups of similar risk. Points above the diagonal mean risks that are too low."
    )
    yield Figure(partial(plots.draw_calibration, table=table), caption)
    yield Figure(partial(plots.draw_risks, result=result), "The predicted risks of each class.")
    yield Table(
        [
            CountColumn("Cases", table["n"]),
            NumberColumn("Mean risk", table["risk"], format_percent),
            NumberColumn("Observed", table["observed"], format_percent),
            IntervalColumn("95% interval", table["low"], table["high"], format_percent),
        ],
        f'The share of "{result.dataset.classes[1]}" in each group.',
    )


def _build_decision_curve(result: Validation) -> Iterator[Block]:
    if (table := result.net_benefit) is None:
        return
    caption = "Acting on the rule helps at thresholds where its curve is above both alternatives."
    if result.prevalence is not None:
        caption += f" The curves are for a prevalence of {_format_prevalence(result)}."
    yield Figure(partial(plots.draw_decision_curve, table=table), caption)
    rows = table[table["threshold"].isin(_TABULATED_THRESHOLDS)]
    titles = {"model": "This rule", "against": "Other rule", "treat_all": "Treat all"}
    columns = [
        NumberColumn(title, rows[name], _format_three_decimals)
        for name, title in titles.items()
        if name in rows
    ]
    yield Table(
        [NumberColumn("Risk threshold", rows["threshold"], format_percent), *columns],
        "Net benefit: true positives per case, less false ones weighted by the threshold's odds.",
    )


def _build_rule(result: Validation) -> list[Block]:
    dataset = result.dataset.set_positive_class(result.model.classes[1])
    return rule.build_statement(result.model, ScoredCases.from_model(result.model, dataset))


def _build_settings(result: Validation) -> Iterator[Field]:
    methods = (
        "Wilson's for proportions, the log method for likelihood ratios, DeLong's for the AUC, and "
        "Wald's for the measures of risks"
    )
    if result.dataset.groups is not None:
        methods += ", all widened for the correlation within subjects"
    yield Field("Intervals", methods)
