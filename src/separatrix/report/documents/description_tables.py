"""A description's tables of groups, tests, coefficients and classifications."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from separatrix.report.columns import (
    Column,
    CountColumn,
    IntervalColumn,
    NumberColumn,
    TextColumn,
)
from separatrix.report.document import (
    Block,
    Collapsible,
    Field,
    FieldList,
    Table,
)
from separatrix.report.documents import data, joint
from separatrix.report.formatting import (
    format_fixed,
    format_frequency,
    format_number,
    format_p_statement,
    format_p_value,
)
from separatrix.report.terms import rename_terms

if TYPE_CHECKING:
    from separatrix.descriptive.hypothesis_tests import BoxM, MeansTest
    from separatrix.descriptive.result import Description

_MAX_UNSORTED_VARIABLES = 20


def build_wilks_field(test: MeansTest) -> Field:
    return Field("Wilks' lambda", format_number(test.wilks_lambda), _format_f_test(test))


def _format_f_test(test: MeansTest | BoxM) -> str:
    statistic = f"F({test.df1}, {format_number(test.df2, 6)}) = {format_number(test.f)}"
    return f"{statistic}, {format_p_statement(test.p_value)}"


def build_group_table(result: Description) -> Iterator[Table]:
    groups = result.groups
    columns = [
        TextColumn("Class", groups["class"]),
        CountColumn("Cases", groups["n"]),
        NumberColumn("Prior", groups["prior"]),
    ]
    if len(groups) == 2:
        columns.append(NumberColumn("Centroid", groups["centroid"]))
    yield Table(columns, is_complete=True)


def build_univariate_table(result: Description) -> Iterator[Table]:
    rows, order_note = result.variables, ""
    if len(rows) > _MAX_UNSORTED_VARIABLES:
        rows = rows.sort_values("f", ascending=False)
        order_note = " The largest F comes first, and q is the false discovery rate."

    def format_mean_and_sd(pair: tuple[float, float]) -> str:
        return f"{format_number(pair[0], 5)} ({format_number(pair[1], 3)})"

    means, deviations = result.class_means.loc[rows["term"]], result.class_sds.loc[rows["term"]]
    columns: list[Column] = [
        TextColumn("Variable", rename_terms(rows["term"], result.dataset.variables))
    ]
    for index, label in enumerate(result.dataset.classes):
        pairs = zip(means.iloc[:, index], deviations.iloc[:, index], strict=True)
        columns.append(NumberColumn(str(label), pairs, format_mean_and_sd))
    columns += [
        NumberColumn("Wilks' lambda", rows["wilks_lambda"], format_fixed),
        NumberColumn("F", rows["f"]),
        NumberColumn("p", rows["p_value"], format_p_value),
    ]
    if order_note:
        columns.append(NumberColumn("q", rows["q_value"], format_p_value))
    df1, df2 = (format_frequency(rows[name].iloc[0]) for name in ("df1", "df2"))
    caption = (
        f"Each class's mean (SD), and the test of equal means on {df1} and {df2} degrees of "
        f"freedom.{order_note}"
    )
    yield Table(columns, caption, data.format_json_advice(), sortable=True)


def build_multivariate_tests(result: Description) -> Iterator[Block]:
    test, box = result.test, result.box_m
    if test is None:
        return
    bartlett = f"{test.df1} df, {format_p_statement(test.chi2_p_value)}"
    fields = [
        build_wilks_field(test),
        Field("Chi-squared", format_number(test.chi2), bartlett),
    ]
    two_class_fields = [
        Field("Eigenvalue", format_number(test.eigenvalue)),
        Field("Canonical correlation", format_fixed(test.canonical_correlation)),
        Field("Mahalanobis distance", format_number(test.mahalanobis_d2**0.5)),
        Field("Squared distance", format_number(test.mahalanobis_d2)),
        Field("Hotelling's T-squared", format_number(test.hotelling_t2)),
    ]
    if not np.isnan(test.mahalanobis_d2):
        fields += two_class_fields
    if box:
        fields.append(Field("Box's M", format_number(box.m), _format_f_test(box)))
    yield FieldList(fields)
    if box:
        values = [*box.log_determinants, box.pooled_log_determinant]
        yield Table(
            [
                TextColumn("Class", [*result.dataset.classes, "(pooled)"]),
                NumberColumn("Log determinant", values),
            ],
            "Box's M compares these log determinants of the covariance matrices.",
            is_complete=True,
        )


def build_coefficient_tables(result: Description) -> Iterator[Table]:
    if (rows := result.coefficients) is None:
        return
    negative, positive = result.dataset.classes
    canonical = {"raw": "Raw", "standardised": "Standardized", "structure": "Structure"}
    yield _build_term_table(
        result,
        rows,
        {"fisher": "Fisher", **canonical},
        "Fisher's rule in log odds, and the canonical function. Structure coefficients are the "
        "variables' correlations with the score within groups.",
    )
    if rows["function_positive"].notna().any():
        yield _build_term_table(
            result,
            rows,
            {"function_negative": str(negative), "function_positive": str(positive)},
            "Classification functions: a case goes to the class with the larger value.",
        )


def _build_term_table(
    result: Description, rows: pd.DataFrame, titles: dict[str, str], caption: str
) -> Table:
    format_coefficient = partial(format_number, digits=6)
    columns = [
        NumberColumn(title, rows[name], format_coefficient)
        for name, title in titles.items()
        if rows[name].notna().any()
    ]
    return Table(
        [TextColumn("Term", rename_terms(rows["term"], result.dataset.variables)), *columns],
        caption,
        data.format_json_advice(),
        sortable=True,
    )


def build_classification_tables(result: Description) -> Iterator[Block]:
    tables = {"Resubstitution": result.resubstitution}
    if result.leave_one_out:
        tables[str(result.leave_one_out_method).capitalize()] = result.leave_one_out
    confusions = [joint.build_confusion_table(table, f"{name}.") for name, table in tables.items()]
    if len(result.dataset.classes) > 2:
        yield from confusions
        return
    for name, table in tables.items():
        caption = f"{name}: shares of all the cases, with counts in brackets."
        yield joint.build_joint_table(table, caption)
    yield Collapsible("With row percentages", confusions)


def build_regression_table(result: Description) -> Iterator[Table]:
    rows = result.regression
    if rows is None or result.r_squared is None:
        return
    yield Table(
        [
            TextColumn("Term", rename_terms(rows["term"], result.dataset.variables)),
            NumberColumn("Estimate", rows["estimate"]),
            NumberColumn("SE", rows["se"]),
            IntervalColumn("95% interval", rows["low"], rows["high"]),
            NumberColumn("t", rows["t"]),
            NumberColumn("p", rows["p_value"], format_p_value),
        ],
        f"The slopes are proportional to Fisher's. R-squared is {format_fixed(result.r_squared)}.",
        data.format_json_advice(),
        sortable=True,
    )
