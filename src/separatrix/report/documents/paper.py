"""Tables 1 to 6 of Shinmura (2015), in the paper's layout and under its names."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from separatrix.dataset import INTERCEPT
from separatrix.messages import format_count, format_list
from separatrix.option_names import format_option
from separatrix.report.columns import Column, CountColumn, NumberColumn, TextColumn
from separatrix.report.document import (
    MAX_PAGE_ROWS,
    Block,
    Deferred,
    Detail,
    Document,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.documents import data
from separatrix.report.formatting import (
    format_fixed,
    format_frequency,
    format_number,
    format_points,
    format_subset_label,
)
from separatrix.report.terms import rename_terms

if TYPE_CHECKING:
    from separatrix.study.paper_tables import PaperTables

_METHOD_NAMES = {
    "rip": "RIP",
    "hsvm": "H-SVM",
    "svm4": "SVM4",
    "svm1": "SVM1",
    "iplp": "IPLP",
    "lp": "LP",
    "logistic": "Logistic",
    "fisher": "LDF",
    "qdf": "QDF",
}
_MEAN_TITLES = {
    "m1": "M1",
    "m2": "M2",
    "diff": "Diff.",
    "m1_diff": "M1Diff.",
    "m2_diff": "M2Diff.",
    "loo": "LOO",
}
# The paper has eleven models in Table 2, and four side by side in Tables 3 and 4.
_SCREEN_MODEL_COUNT, _MODELS_PER_BLOCK = 11, 4
_MAX_TERM_COLUMNS = 30
_MAX_NAMED_VARIABLES = 20
_MAX_UNWRAPPED_LENGTH = 13


def build_document(tables: PaperTables) -> Document:
    study = tables.study
    size = data.SampleSize(study.class_totals, study.row_count, study.subject_count)
    return data.build_document("Shinmura's tables", study.dataset, [], build_sections(tables), size)


def build_json_content(tables: PaperTables) -> dict[str, Any]:
    """Tables 3 and 4 have a record for each method, sample and model."""
    frames = {
        "models": tables.models.reset_index(),
        "table1": tables.table1,
        "table2": tables.table2.reset_index(),
        "table3": _stack_models(tables.table3),
        "table4": _stack_models(tables.table4),
        "table5": _stack_terms(tables.table5),
        "table6": _stack_terms(tables.table6),
    }
    return {name: None if f is None else f.to_dict("records") for name, f in frames.items()}


def build_sections(tables: PaperTables) -> list[Section]:
    builders = {
        "Table 1. Errors by forward stepwise": _build_stepwise_blocks,
        "Table 2. Mean error rates": _build_mean_blocks,
        "Table 3. Ranges of error rates, separable models": _build_separable_range_blocks,
        "Table 4. Ranges of error rates, other models": _build_overlapping_range_blocks,
        "Table 5. 95% C.I. of the coefficients": _build_coefficient_blocks,
        "Table 6. 95% C.I. of the regression coefficients": _build_regression_blocks,
    }
    return [Section(title, [Deferred(partial(build, tables))]) for title, build in builders.items()]


def _build_stepwise_blocks(tables: PaperTables) -> Iterator[Block]:
    steps = tables.table1
    if steps is None:
        yield Paragraph("This table needs the case files, which the study was opened without.")
        return
    methods = steps.columns.drop(["p", "entered", "features", "rip_proven"])
    columns = [
        CountColumn("p", steps["p"]),
        TextColumn("Var.", steps["entered"]),
        TextColumn("Model", steps["features"], format_subset_label),
        *(CountColumn(_get_method_name(method), steps[method]) for method in methods),
    ]
    yield Table(columns, "The number of misclassified cases as each variable enters.")
    if unproven_sizes := steps["p"][~steps["rip_proven"]].tolist():
        sizes = format_list(unproven_sizes, limit=len(unproven_sizes))
        yield Paragraph(f"RIP's count is not a proven minimum at p = {sizes}.", "note")


def _build_mean_blocks(tables: PaperTables) -> Iterator[Block]:
    rows = tables.table2.reset_index()
    if rows.empty:
        yield Paragraph("No model is linearly separable, so Tables 2 to 6 are empty.")
        return
    yield Paragraph(_format_model_key(tables))
    numbers = sorted(set(rows["model"]))
    page_model_count = MAX_PAGE_ROWS // rows["method"].nunique() - 1
    on_page, on_screen = (
        _build_mean_table(tables, rows[rows["model"].isin(numbers[:count]) | rows["best"]])
        for count in (page_model_count, _SCREEN_MODEL_COUNT)
    )
    yield on_page if on_page.row_count == on_screen.row_count else Detail([on_page], [on_screen])
    if rows["loo"].isna().any():
        yield Paragraph(
            "LOO is missing where its fits would exceed the work budget, which "
            f"{format_option('effort')} multiplies, and for a classifier of your own or a "
            "method that selects its own terms.",
            "note",
        )
    if tables.study.config.is_screened:
        yield Paragraph(
            "These models were selected on all the cases, so M2 and LOO can be near zero even for "
            "random labels. The study's error on new cases allows for that selection.",
            "warning",
        )


def _build_mean_table(tables: PaperTables, rows: pd.DataFrame) -> Table:
    marks = rows["best"].map({True: "*", False: " "})
    format_rate = partial(format_points, decimals=3)
    columns = [
        TextColumn("LDF", _blank_repeats(map(_get_method_name, rows["method"]))),
        NumberColumn("No.", rows["model"].astype(str) + marks, str),
        *(NumberColumn(title, rows[name], format_rate) for name, title in _MEAN_TITLES.items()),
        TextColumn("Model", tables.models["variables"][rows["model"]], _format_variable_numbers),
    ]
    caption = (
        "In per cent. M1 is the mean error of the folds' rules on their own folds, M2 their mean "
        "error on the whole sample, and Diff. is M2 - M1. M1Diff. and M2Diff. subtract RIP's "
        "values. LOO is the leave-one-out error. * marks each method's least M2, which includes "
        "cases that the rules were fitted to and so understates the error on new cases."
    )
    if omitted_count := len(tables.table2) - len(rows):
        caption += f" It omits {format_count(omitted_count, 'row')} of later models."
    return Table(columns, caption, is_complete=True)


def _format_variable_numbers(label: str) -> str:
    """A long label such as `10,39,60,147,149` gets spaces, at which it can wrap."""
    return label if len(label) <= _MAX_UNWRAPPED_LENGTH else label.replace(",", ", ")


def _format_model_key(tables: PaperTables) -> str:
    study = tables.study
    used_indices = sorted(set().union(*study.config.subsets))
    names = (f"{index + 1} = {study.dataset.variables[index].name}" for index in used_indices)
    separable_count = int(tables.models["separable"].sum())
    separable = {0: "No model is", 1: "Model 1 is"}.get(
        separable_count, f"Models 1 to {separable_count:,} are"
    )
    key = format_list(names, len(used_indices), _MAX_NAMED_VARIABLES)
    return f"The variables are {key}. {separable} linearly separable."


def _build_separable_range_blocks(tables: PaperTables) -> Iterable[Block]:
    if tables.table3.empty:
        return [Paragraph("No model is linearly separable.")]
    numbers = tables.table3.columns.unique("model").tolist()
    return _abridge_on_screen(partial(_build_range_tables, tables, tables.table3), numbers)


def _build_overlapping_range_blocks(tables: PaperTables) -> Iterable[Block]:
    if tables.table4.empty:
        return [Paragraph("No other model is listed.")]
    return _build_range_tables(tables, tables.table4, tables.table4.columns.unique("model"))


def _build_range_tables(
    tables: PaperTables, ranges: pd.DataFrame, numbers: Sequence[int]
) -> list[Block]:
    methods = _blank_repeats(map(_get_method_name, ranges.index.get_level_values("method")))
    format_rate = partial(format_points, decimals=2)
    blocks: list[Block] = []
    for start in range(0, len(numbers), _MODELS_PER_BLOCK):
        block_numbers = numbers[start : start + _MODELS_PER_BLOCK]
        limits = [
            NumberColumn(f"{number} {limit.upper()}", ranges[number, limit], format_rate)
            for number in block_numbers
            for limit in ("min", "max")
        ]
        samples = TextColumn("Sample", ranges.index.get_level_values("sample"))
        caption = "The least and greatest error over the folds, in per cent, for "
        caption += f"{_format_models(tables, block_numbers)}."
        blocks.append(
            Table([TextColumn("LDF", methods), samples, *limits], caption, is_complete=True)
        )
    return blocks


def _build_coefficient_blocks(tables: PaperTables) -> Iterable[Block]:
    percentiles = tables.table5
    if percentiles.empty:
        return [Paragraph("The listed models have no linear rule.")]

    def build_table(numbers: Sequence[int]) -> list[Block]:
        rows = percentiles[percentiles.index.isin(numbers, level="model")]
        labels = (f"{_get_method_name(method)} {number}" for method, number, _ in rows.index)
        caption = (
            f"Percentiles over the folds, for {_format_models(tables, numbers)}. The last column "
            "is the constant. The paper takes a coefficient as zero if its interval includes zero."
        )
        columns = _build_term_columns(tables, rows, TextColumn("LDF", _blank_repeats(labels)))
        return [Table(columns, caption, is_complete=True)]

    return _abridge_on_screen(build_table, sorted(percentiles.index.unique("model")))


def _build_regression_blocks(tables: PaperTables) -> Iterator[Block]:
    rows, fold_count = tables.table6, tables.study.config.folds
    if rows.empty:
        yield Paragraph("The listed models have no regression.")
        return
    numbers = rows.index.get_level_values("model")
    caption = (
        "The regression of the class (+1 or -1) on "
        f"{_format_models(tables, numbers.unique())}. Outlier counts the folds, of "
        f"{fold_count:,}, whose coefficient is outside the interval."
    )
    labels = TextColumn("Model", _blank_repeats(map(str, numbers)))
    yield Table(_build_term_columns(tables, rows, labels), caption)
    case_count = sum(tables.study.class_totals)
    yield Paragraph(
        f"The paper's interval is that of the {format_frequency(fold_count * case_count)} copied "
        f"cases. A fold has only {format_frequency(case_count)}, so its coefficients vary about "
        f"{format_number(math.sqrt(fold_count), 2)} times as much as that interval allows, and "
        "most folds fall outside it. The paper prints such narrow intervals, but its counts of 2 "
        "to 8 in 100 are those to expect from an interval for the sample's own size, which the "
        '"Sample" rows give.',
        "note",
    )


def _build_term_columns(tables: PaperTables, rows: pd.DataFrame, labels: Column) -> list[Column]:
    """Return `labels`, the statistic, and a column for each term, which is blank if unused."""
    statistics = rows.index.get_level_values("statistic")
    is_count = statistics.str.endswith("outlier")
    rows = rows.dropna(axis=1, how="all")
    if len(rows.columns) > _MAX_TERM_COLUMNS:
        rows = rows[[*rows.columns[: _MAX_TERM_COLUMNS - 1], INTERCEPT]]
    names = rename_terms(rows.columns, tables.study.dataset.variables)
    columns = [labels, TextColumn("", statistics, str.capitalize)]
    for name, (_, values) in zip(names, rows.items(), strict=True):
        cells = map(_format_term_cell, values, is_count)
        title = "c" if name == INTERCEPT and "c" not in names else name
        columns.append(NumberColumn(title, cells, str))
    return columns


def _format_term_cell(value: float, is_count: bool) -> str:
    """Use the paper's three decimals, unless they would hide a small coefficient."""
    if math.isnan(value):
        return ""
    if is_count:
        return format_frequency(value)
    return format_number(value, 2) if 1e-12 < abs(value) < 0.001 else format_fixed(value, 3)


def _abridge_on_screen(
    build_blocks: Callable[[Sequence[int]], list[Block]], numbers: Sequence[int]
) -> list[Block]:
    """Of many models, the default screen has the first (the largest) and the last three."""
    if len(numbers) <= _MODELS_PER_BLOCK:
        return build_blocks(numbers)
    on_screen = [numbers[0], *numbers[1 - _MODELS_PER_BLOCK :]]
    return [Detail([Deferred(partial(build_blocks, numbers))], build_blocks(on_screen))]


def _format_models(tables: PaperTables, numbers: Sequence[int]) -> str:
    labels = [f"{n} ({format_subset_label(tables.models['features'][n])})" for n in numbers]
    return f"model{'s' * (len(labels) > 1)} {format_list(labels, limit=len(labels))}"


def _get_method_name(method: str) -> str:
    return _METHOD_NAMES.get(method, method)


def _blank_repeats(labels: Iterable[str]) -> list[str]:
    labels = list(labels)
    return [
        "" if index and label == labels[index - 1] else label for index, label in enumerate(labels)
    ]


def _stack_models(ranges: pd.DataFrame) -> pd.DataFrame:
    return ranges if ranges.empty else ranges.stack("model", future_stack=True).reset_index()


def _stack_terms(table: pd.DataFrame) -> pd.DataFrame:
    values = table.rename_axis(columns="term").stack(future_stack=True).dropna()
    return values.rename("value").reset_index()
