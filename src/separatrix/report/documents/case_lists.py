"""Lists of cases, such as the misclassified ones. By default a report has row numbers only."""

from functools import partial

import numpy as np

from separatrix.arrays import IntArray
from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_count
from separatrix.report.columns import Column, NumberColumn, TextColumn
from separatrix.report.document import Block, CaseLevel, Collapsible, Deferred, Paragraph, Table
from separatrix.report.documents import data
from separatrix.report.formatting import format_frequency, format_number
from separatrix.report.terms import format_terms

_MAX_TABULATED_CASES = 20
_MAX_INLINE_ROW_IDS = 60
_MAX_VALUE_COLUMNS = 4


def build_misclassified_list(cases: ScoredCases) -> list[Block]:
    indices = np.flatnonzero(cases.is_misclassified)
    if not len(indices):
        return [Paragraph("The rule classifies every one of these cases correctly.")]
    error_count = cases.joint.n_errors
    lead = f"The rule gets {format_frequency(error_count)} case{'s' * (error_count != 1)} wrong"
    return build_case_list(cases, indices, lead)


def build_case_list(cases: ScoredCases, indices: IntArray, lead: str) -> list[Block]:
    """List the cases at `indices`, in a sentence that starts with `lead`."""
    dataset, row_ids = cases.dataset, cases.dataset.row_ids[indices]
    inline_rows = data.format_row_list(dataset, row_ids, _MAX_INLINE_ROW_IDS)
    sentence = Paragraph(f"{lead}, in {inline_rows}.")
    if len(indices) <= _MAX_TABULATED_CASES:
        table = Table(_build_case_columns(cases, indices), f"{lead}.", sortable=True)
        return [CaseLevel([table], [sentence])]

    def build_row_list() -> list[Block]:
        return [Paragraph(", ".join(data.format_row_labels(dataset, row_ids.tolist())))]

    def build_table() -> list[Block]:
        note = "The list above has every row."
        return [Table(_build_case_columns(cases, indices), overflow_note=note, sortable=True)]

    blocks: list[Block] = [sentence]
    if len(indices) > _MAX_INLINE_ROW_IDS:
        blocks.append(
            Collapsible(f"All {format_count(len(indices), 'row')}", [Deferred(build_row_list)])
        )
    return [*blocks, CaseLevel([Collapsible("Their classes and scores", [Deferred(build_table)])])]


def _build_case_columns(cases: ScoredCases, indices: IntArray) -> list[Column]:
    dataset = cases.dataset
    columns = [
        NumberColumn(data.format_row_title(dataset), dataset.row_ids[indices].tolist(), str),
        TextColumn("Class", dataset.y[indices].tolist(), lambda y: str(dataset.classes[y])),
    ]
    if dataset.positive_index is None:
        predicted = cases.predicted[indices].tolist()
        columns.append(TextColumn("Predicted", predicted, lambda y: str(dataset.classes[y])))
    else:
        columns.append(NumberColumn("Score", cases.scores[indices].tolist()))
    if dataset.case_ids is not None:
        columns.insert(1, TextColumn("ID", (dataset.case_ids[index] for index in indices)))
    if dataset.X.shape[1] <= _MAX_VALUE_COLUMNS:
        format_value = partial(format_number, digits=10)
        pairs = zip(format_terms(dataset.variables), dataset.X[indices].T.tolist(), strict=True)
        columns += [NumberColumn(term, values, format_value) for term, values in pairs]
    return columns
