"""The formulas of the workbook's sheet Calculation, which parse a row of Cases and run the steps.

Text from the user's data is stored only in text cells, never inside a formula.
"""

from collections.abc import Sequence
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from separatrix.export.expressions import Reference, format_formula
from separatrix.export.fields import Field
from separatrix.export.program import Program

HEADER_ROW = 3
# Formulas are built once, with this in place of the row number.
ROW_PLACEHOLDER = "{row}"
_MAX_NOTE_LENGTH = 250
_MISSING = '"is missing"'


class LookupLists:
    """The lists of texts and values on the sheet Lookup, each in a column of its own."""

    def __init__(self) -> None:
        self.columns: list[Sequence[Any]] = []
        self._address_by_values: dict[tuple[Any, ...], str] = {}

    def add_list(self, values: Sequence[Any]) -> str:
        """Return the absolute address of a list with these values."""
        # Types are part of the key because True == 1.
        key = tuple((type(value), value) for value in values)
        if key not in self._address_by_values:
            letter = xl_col_to_name(len(self.columns))
            self._address_by_values[key] = f"Lookup!${letter}$1:${letter}${len(values)}"
            self.columns.append(values)
        return self._address_by_values[key]


class _CalculationLayout:
    """The columns of the sheet Calculation: two flags, three blocks per field, then the steps."""

    def __init__(self, field_count: int) -> None:
        self.field_count = field_count
        self.is_entered, self.is_valid = self.format_cells(0), self.format_cells(1)
        self.text_start = 2
        self.parsed_start = self.text_start + field_count
        self.note_start = self.parsed_start + field_count
        self.value_start = self.note_start + field_count

    @staticmethod
    def format_cells(column: int, count: int | None = None, row: object = ROW_PLACEHOLDER) -> str:
        first = f"${xl_col_to_name(column)}{row}"
        return first if count is None else f"{first}:${xl_col_to_name(column + count - 1)}{row}"

    def format_reference(self, reference: Reference) -> str:
        return self.format_cells(self.value_start + reference.index, reference.count)


def build_calculation(
    program: Program, class_list: str, lists: LookupLists
) -> tuple[list[tuple[str, str]], dict[str, int]]:
    """Return each column's name and formula, and the column of each result."""
    fields = program.fields
    layout = _CalculationLayout(len(fields))
    values = layout.format_reference(Reference(0, len(fields)))
    inputs = f"INDEX(Cases!$A:${xl_col_to_name(len(fields))},ROW(),0)"
    blocks: list[list[tuple[str, str]]] = [[], [], [], []]
    for index, field in enumerate(fields):
        names = (f"{field.name}: text", f"{field.name}: parsed", f"{field.name}: note", field.name)
        formulas = _build_field_formulas(field, index, layout, lists)
        for block, name, formula in zip(blocks, names, formulas, strict=True):
            block.append((name, f'IF({layout.is_entered}=1,{formula},"")'))
    columns = [
        ("is entered", f'IF(COUNTA({inputs})>0,1,"")'),
        ("is valid", f'IF(COUNT({values})={len(fields)},1,"")'),
        *(column for block in blocks for column in block),
    ]
    for step in program.steps:
        formula = format_formula(step.expression, layout.format_reference)
        columns.append((step.name, f'IF({layout.is_valid}=1,{formula},"")'))

    score = layout.format_reference(program.results.score)
    label = f"INDEX({class_list},{layout.format_reference(program.results.class_index)}+1)"
    outputs = {"predicted": label, program.results.score_name: score}
    risks = program.results.risks
    outputs |= {name: layout.format_reference(risk) for name, risk in risks.items()}
    results = {name: len(columns) + index for index, name in enumerate([*outputs, "note"])}
    columns += [(name, f'IF(ISNUMBER({score}),{cell},"")') for name, cell in outputs.items()]
    last_note = layout.format_cells(layout.value_start - 1)
    has_overflow = f"AND({layout.is_valid}=1,NOT(ISNUMBER({score})))"
    return [
        *columns,
        ("note", f'IF({has_overflow},"The values are too large.",{last_note})'),
    ], results


def _build_field_formulas(
    field: Field, index: int, layout: _CalculationLayout, lists: LookupLists
) -> tuple[str, str, str, str]:
    """Return the formulas of the field's text, parsed value, note and final value.

    A value that cannot be used is text that says why, so an empty cell never counts as zero.
    """
    cell = format_same_row("Cases", index + 1)
    text = layout.format_cells(layout.text_start + index)
    parsed = layout.format_cells(layout.parsed_start + index)

    missing_list = lists.add_list(field.missing_texts)
    error = '"is an unseen category"' if field.choices else '"is not a number"'
    parse = f"IF(SUMPRODUCT(--EXACT({missing_list},LOWER({text})))>0,{_MISSING},{error})"
    for mapping, key in ((field.lowercase_values, f"LOWER({text})"), (field.exact_values, text)):
        if mapping:
            matches = f"EXACT({lists.add_list(list(mapping))},{key})"
            match = f"SUMPRODUCT({matches}*{lists.add_list(list(mapping.values()))})"
            parse = f"IF(SUMPRODUCT(--{matches})>0,{match},{parse})"
    if not field.choices:
        number = f"{cell}*1"
        if field.suspect_numbers:
            is_suspect = f"COUNTIF({lists.add_list(field.suspect_numbers)},{cell})>0"
            number = f'IF({is_suspect},"looks like a missing-value code",{number})'
        for code in field.missing_numbers:
            number = f"IF({cell}={_format_number(code)},{_MISSING},{number})"
        parse = f"IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),{number},{parse})"

    value, warning = parsed, '""'
    if field.is_log:
        value = f'IF(ISNUMBER({parsed}),IF({parsed}>0,{parsed},"is not above 0"),{parsed})'
    if field.limits:
        low, high = map(_format_number, field.limits)
        is_outside = f"AND(ISNUMBER({parsed}),OR({parsed}<{low},{parsed}>{high}))"
        warning = f'IF({is_outside},"is outside the training range","")'
    if field.fill_value is not None:
        value = f"IF({parsed}={_MISSING},{_format_number(field.fill_value)},{value})"
        warning = f'IF({parsed}={_MISSING},"was imputed",{warning})'
    note = _build_note_formula(index, layout, warning)
    return f'IFERROR(TRIM({cell}&""),"")', f'IF({text}="",{_MISSING},{parse})', note, value


def _build_note_formula(index: int, layout: _CalculationLayout, warning: str) -> str:
    """Return a formula that appends the field's error or warning to the earlier fields' notes."""
    name = layout.format_cells(layout.value_start + index, row=f"${HEADER_ROW}")
    value = layout.format_cells(layout.value_start + index)
    earlier_notes = layout.format_cells(layout.note_start + index - 1) if index else '""'
    message = f"IF(ISTEXT({value}),{value},{warning})"
    sentence = f'IF({message}="",""," "&{name}&" "&{message}&".")'
    return f"LEFT(TRIM({earlier_notes}&{sentence}),{_MAX_NOTE_LENGTH})"


def format_same_row(sheet_name: str, column: int) -> str:
    """Unlike a plain reference, this survives cutting, sorting and deleting rows of Cases."""
    letter = xl_col_to_name(column)
    return f"INDEX({sheet_name}!${letter}:${letter},ROW())"


def _format_number(value: float) -> str:
    return format_formula(value, str)
