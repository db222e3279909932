"""Applying a model to the rows of a file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from separatrix.exceptions import InputError
from separatrix.io.new_cases import encode_table_cases
from separatrix.io.tables import Table
from separatrix.messages import format_count, format_list, format_rows, quote_value
from separatrix.model.fitted_model import FittedModel

_REASON_COLUMN = "not_scored"
_MAX_LISTED_ROWS = 3
# How `io.atomic` recognizes earlier predictions. A file with a column added does not match.
PREDICTIONS_SIGNATURE = re.compile(
    r",predicted,score,on_boundary(,total_points)?"
    r'(,risk|(,risk_[^,\n]*|,"risk_([^"]|"")*")+)?'
    r"(,distance,threshold,contributors)?"
    rf"(,{_REASON_COLUMN})?\n"
)


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """The results for each row of `table`.

    Attributes
    ----------
    results : dict
        Each added column's values, by its name. A row in `problems` holds arbitrary values.
    problems : dict
        The reason that a row was not scored, by its index.
    """

    table: Table
    case_ids: np.ndarray | None
    results: dict[str, list[Any]]
    problems: dict[int, str]
    notes: tuple[str, ...]

    def iter_records(self, is_typed: bool = False) -> Iterator[list[Any]]:
        """Yield the header, then each row as written with its results.

        Every cell is text, unless `is_typed` keeps numbers and booleans for a workbook.
        """
        reason_header = [_REASON_COLUMN] if self.problems else []
        headers = _rename_conflicts(self.table.headers, {*self.results, _REASON_COLUMN})
        yield [*headers, *self.results, *reason_header]

        columns = self.results.values() if is_typed else map(_format_cells, self.results.values())
        no_results, no_reason = ("",) * len(self.results), ("",) * len(reason_header)
        records = self.table.iter_records(parse_numbers=is_typed)
        rows = zip(records, zip(*columns, strict=True), strict=True)
        for index, (cells, results) in enumerate(rows):
            if index in self.problems:
                yield [*cells, *no_results, self.problems[index]]
            else:
                yield [*cells, *results, *no_reason]

    def to_json(self) -> str:
        """Return the results by row number, with no input cell but the case's ID."""
        columns = {"row": self.table.row_numbers.tolist()}
        if self.case_ids is not None:
            columns["id"] = self.case_ids.tolist()
        columns |= self.results | {_REASON_COLUMN: [None] * len(self.table.row_numbers)}
        names = tuple(columns)
        entries = [
            dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        for index, reason in self.problems.items():
            entries[index] |= dict.fromkeys(self.results) | {_REASON_COLUMN: reason}
        return msgspec.json.encode(entries).decode()


def _format_cells(values: list[Any]) -> Iterable[str]:
    """msgspec writes the shortest digits that `str` does, several times as fast."""
    if set(map(type, values)) == {float}:
        return msgspec.json.encode(values).decode()[1:-1].split(",")
    return map(str, values)


def predict_table(model: FittedModel, table: Table, id_column: str | None = None) -> Predictions:
    """Score each row that can be scored; raise `InputError` if there is none.

    `id_column` names the cases in the JSON and in the list of those that were not scored.
    """
    case_ids = None if id_column is None else table.read_case_ids(table.get_column(id_column))
    preprocessor = model.preprocessor
    cases = encode_table_cases(model.variables, table, allow_missing=preprocessor.imputes)
    X = preprocessor.transform(cases.X)
    with np.errstate(over="ignore", invalid="ignore"):
        class_indices, scores, is_on_boundary, _ = model.classify(X)
        results = {
            "predicted": [model.classes[index] for index in class_indices.tolist()],
            "score": scores.tolist(),
            "on_boundary": is_on_boundary.tolist(),
        }
        if model.card:
            totals = model.card.compute_totals(X)[0].tolist()
            results["total_points"] = [int(t) if t.is_integer() else t for t in totals]
        if model.has_probabilities:
            results |= _build_risk_columns(model, model.compute_probabilities(X))
        if model.method == "mt":
            from separatrix.prediction.taguchi import build_distance_columns

            results |= build_distance_columns(model, X, class_indices)
    overflows = np.flatnonzero(~np.isfinite(scores)).tolist()
    problems = (
        dict.fromkeys(overflows, "the values are too large")
        | preprocessor.find_invalid_rows(cases.X)
        | cases.problems
    )

    scored = np.delete(np.arange(len(X)), list(problems)) if problems else slice(None)
    notes = [*cases.notes, *model.format_range_notes(X[scored], table.row_numbers[scored])]
    if model.has_log_odds and not model.has_probabilities:
        notes.append(model.explain_missing_probabilities())
    if imputed_rows := table.row_numbers[np.isnan(cases.X).any(axis=1)].tolist():
        notes.append(f"Imputed missing values in {format_rows(imputed_rows)}.")
    if problems:
        notes.append(_format_problems(problems, table, case_ids))
    if len(problems) == len(X):
        raise InputError(" ".join([notes[-1], *cases.notes]))
    return Predictions(
        table=table, case_ids=case_ids, results=results, problems=problems, notes=tuple(notes)
    )


def _build_risk_columns(model: FittedModel, probabilities: np.ndarray) -> dict[str, list[float]]:
    if model.positive_index is not None:
        return {"risk": probabilities[:, model.positive_index].tolist()}
    names = (f"risk_{label}" for label in model.classes)
    return dict(zip(names, probabilities.T.tolist(), strict=True))


def _format_problems(problems: dict[int, str], table: Table, case_ids: np.ndarray | None) -> str:
    def format_reason(index: int) -> str:
        case_id = "" if case_ids is None else f", {quote_value(case_ids[index])}"
        return f"row {table.row_numbers[index]}{case_id} ({problems[index]})"

    reasons = map(format_reason, sorted(problems))
    return (
        f"Could not score {format_count(len(problems), 'row')} of {len(table.row_numbers):,}: "
        f"{format_list(reasons, len(problems), _MAX_LISTED_ROWS)}."
    )


def _rename_conflicts(headers: list[str], reserved_names: set[str]) -> list[str]:
    """Return the headers, with `input_` before any that is the name of a result."""

    def add_prefix(header: str) -> str:
        while header in headers:
            header = f"input_{header}"
        return header

    return [add_prefix(header) if header in reserved_names else header for header in headers]
