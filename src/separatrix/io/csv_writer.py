"""CSV output in which a spreadsheet program evaluates no cell as a formula."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import pandas as pd

# A sign starts a formula unless the cell is only signs, or one number such as -1,5 or -3 %.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![-+\s]*$|[\d\s.,'%$€£¥]*(?:\d[eE][+-]?\d+\s*)?$))")
# A minus sign that is neither a hyphen nor the sign of a plain number that ends its cell.
_SUSPECT_MINUS = re.compile(r"-(?<![\w.]-)(?![\d.]*[,\n])")
_BLOCK_ROW_COUNT = 256
_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")


def escape_formula(cell: Any) -> Any:
    """Return the cell, prefixed with an apostrophe if it would be evaluated as a formula."""
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:
        # The csv module would leave a lone carriage return unquoted, where it starts a new row.
        cell = _LONE_CARRIAGE_RETURN.sub("\n", cell)
    return f"'{cell}" if not cell[:1].isalnum() and _FORMULA.match(cell) else cell


def format_csv(table: pd.DataFrame) -> str:
    """Return the table as CSV, without its index and with full precision."""
    escaped = table.rename(columns=escape_formula)
    for index, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            escaped.isetitem(index, table.iloc[:, index].map(escape_formula))
    return escaped.to_csv(index=False, lineterminator="\n")


def write_rows(stream: TextIO, rows: Iterable[Sequence[str]]) -> None:
    writer, remaining_rows = csv.writer(stream, lineterminator="\n"), iter(rows)
    while block := list(islice(remaining_rows, _BLOCK_ROW_COUNT)):
        text = "\n".join(map(",".join, block)) + "\n"
        if _is_plain_text(text, len(block), sum(map(len, block))):
            stream.write(text)
        else:
            writer.writerows(map(escape_formula, row) for row in block)


def _is_plain_text(text: str, row_count: int, cell_count: int) -> bool:
    """Return whether no cell of the comma-joined rows needs quoting or escaping."""
    return (
        not any(character in text for character in '=@+"\r')
        and text.count("\n") == row_count
        and text.count(",") == cell_count - row_count
        and not _SUSPECT_MINUS.search(text)
    )
