"""A model as an Excel workbook with live formulas.

The user enters cases on the sheet Cases. The same row of Calculation parses the inputs and runs the
program's steps.
"""

from collections.abc import Sequence
from typing import Any, BinaryIO

from xlsxwriter import Workbook

from separatrix import __version__
from separatrix.exceptions import InputError
from separatrix.export.program import Program, build_program
from separatrix.export.rule_text import RuleText, build_rule_text
from separatrix.export.workbook_formulas import (
    HEADER_ROW,
    ROW_PLACEHOLDER,
    LookupLists,
    build_calculation,
    format_same_row,
)
from separatrix.model.fitted_model import FittedModel

WORKBOOK_SIGNATURE = "separatrix calculator"
_MAX_CASE_COUNT = 1000
_MIN_CASE_COUNT = 20
# A larger model gets fewer rows, so that the workbook still opens quickly.
_TARGET_FORMULA_CHARACTERS = 8_000_000
_MAX_FORMULA_LENGTH = 8192
_MAX_COLUMN_COUNT = 16_384


def write_workbook(stream: BinaryIO, model: FittedModel) -> None:
    program = build_program(model)
    with Workbook(stream, {"in_memory": True}) as workbook:
        cases, rule, calculation, lookup = map(
            workbook.add_worksheet, ("Cases", "Rule", "Calculation", "Lookup")
        )
        lists = LookupLists()
        columns, results = build_calculation(program, lists.add_list(model.classes), lists)
        rows = _select_case_rows([formula for _, formula in columns])
        header_format = workbook.add_format({"bold": True, "bottom": 1, "text_wrap": True})
        calculation.write_string(0, 0, "The steps of the calculation, one row per case.")
        for column, (name, formula) in enumerate(columns):
            calculation.write_string(HEADER_ROW - 1, column, name, header_format)
            _fill_column(calculation, column, rows, formula)
        calculation.set_column(0, len(columns) - 1, 14)
        rule_text = build_rule_text(model)
        _write_cases(workbook, cases, rule_text.title, program, results, rows, lists)
        _write_rule(workbook, rule, rule_text, program)
        for column, values in enumerate(lists.columns):
            for row, value in enumerate(values):
                _write_value(lookup, row, column, value)
        # Without a password, protection only prevents accidental edits.
        for sheet in (rule, calculation, lookup):
            sheet.protect()


def _select_case_rows(formulas: list[str]) -> range:
    """Return the row indices that get formulas; reject a model that does not fit in a sheet."""
    lengths = [len(formula) for formula in formulas]
    if len(lengths) > _MAX_COLUMN_COUNT or max(lengths) >= _MAX_FORMULA_LENGTH:
        raise InputError(
            f"The model needs {len(lengths):,} columns with formulas of up to {max(lengths):,} "
            f"characters, and a sheet allows {_MAX_COLUMN_COUNT:,} and {_MAX_FORMULA_LENGTH:,}. "
            "Export it as .html, or fit it with fewer variables."
        )
    count = min(_MAX_CASE_COUNT, max(_MIN_CASE_COUNT, _TARGET_FORMULA_CHARACTERS // sum(lengths)))
    return range(HEADER_ROW, HEADER_ROW + count)


def _write_cases(
    workbook: Workbook,
    sheet: Any,
    title: str,
    program: Program,
    results: dict[str, int],
    rows: range,
    lists: LookupLists,
) -> None:
    header = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
    title_format = workbook.add_format({"bold": True, "font_size": 14})
    sheet.write_string(0, 0, f"{title} ({WORKBOOK_SIGNATURE})", title_format)
    sheet.write_string(
        1,
        0,
        f"Type or paste one case per row in the white columns, down to row {rows.stop:,}. "
        "The shaded columns give the result.",
    )
    sheet.write_string(HEADER_ROW - 1, 0, "case (optional)", workbook.add_format(header))
    sheet.set_column(0, 0, 16)
    for column, field in enumerate(program.fields, 1):
        sheet.write_string(HEADER_ROW - 1, column, field.name, workbook.add_format(header))
        # The text format keeps a level such as 1-2 or +ve from becoming a date or a formula.
        number_format = "@" if field.choices else "0.0%" if field.is_percentage else "General"
        width = min(30, max(12, *(len(text) + 2 for text in (field.name, *field.choices))))
        sheet.set_column(column, column, width, workbook.add_format({"num_format": number_format}))
        if field.choices:
            choices = {"validate": "list", "source": f"={lists.add_list(field.choices)}"}
            sheet.data_validation(
                rows.start, column, rows.stop - 1, column, choices | {"show_error": False}
            )
    for column, (name, source) in enumerate(results.items(), len(program.fields) + 1):
        shading = {
            "bg_color": "#E8F0F8",
            "align": "left" if name in ("predicted", "note") else "right",
            "indent": 1,
        }
        sheet.write_string(HEADER_ROW - 1, column, name, workbook.add_format(header | shading))
        cell_format = workbook.add_format(shading | {"num_format": _get_result_format(name)})
        _fill_column(sheet, column, rows, format_same_row("Calculation", source), cell_format)
        sheet.set_column(column, column, 44 if name == "note" else 16)
    sheet.freeze_panes(HEADER_ROW, 0)
    sheet.set_selection(HEADER_ROW, 1, HEADER_ROW, 1)


def _get_result_format(name: str) -> str:
    return (
        "0.0%"
        if name.startswith("risk")
        else "0.000"
        if name in ("score", "distance")
        else "General"
    )


def _write_rule(workbook: Workbook, sheet: Any, rule: RuleText, program: Program) -> None:
    headers = [[rule.title], *(table.headers for table in rule.tables)]
    hints = [(field.name, hint) for field in program.fields if (hint := field.describe_input())]
    rows: list[Sequence[Any]] = [headers[0], [], *([sentence] for sentence in rule.sentences)]
    for table in rule.tables:
        rows += [[], table.headers, *table.rows]
    rows += [[], *hints, [], [f"Exported by separatrix {__version__}."]]
    bold_format = workbook.add_format({"bold": True})
    for row_index, row in enumerate(rows):
        for column, value in enumerate(row):
            _write_value(sheet, row_index, column, value, bold_format if row in headers else None)
    sheet.set_column(0, 0, 44, workbook.add_format({"align": "left"}))
    sheet.set_column(1, max(map(len, headers)), 18)


def _fill_column(
    sheet: Any, column: int, rows: range, formula: str, cell_format: Any = None
) -> None:
    """The stored result is empty text, which is what every formula gives for an empty row."""
    for row in rows:
        sheet.write_formula(
            row, column, formula.replace(ROW_PLACEHOLDER, str(row + 1)), cell_format, ""
        )


def _write_value(sheet: Any, row: int, column: int, value: Any, cell_format: Any = None) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, cell_format)
    elif isinstance(value, int | float):
        sheet.write_number(row, column, value, cell_format)
    else:
        sheet.write_string(row, column, str(value), cell_format)
