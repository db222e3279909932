import csv
import io
import os
import re

import openpyxl
import pandas as pd
import pytest

from separatrix import InputError
from separatrix.io.atomic import open_atomic, write_text
from separatrix.io.csv_writer import format_csv, write_rows
from separatrix.io.table_writer import write_table

FORMULAS = [
    "=1+1",
    "+A1",
    "-A1",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "-2*3",
    "-1+1",
    "-1-1",
    "+cmd|' /C x'!A0",
]
NON_FORMULAS = [
    "-1.5",
    "+3",
    "-1,5",
    "-1e-07",
    "1e+5",
    "-12 %",
    "-",
    "+",
    "++",
    "a+b",
    "a=b",
    "2024-01-05",
]


def test_overwrite_keeps_permissions(tmp_path):
    path = tmp_path / "new" / "out.txt"
    write_text(path, "signature 1", "signature")
    path.chmod(0o600)
    write_text(path, "signature 2", "signature")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("signature 2", 0o600)
    assert list(path.parent.iterdir()) == [path]


def test_file_without_signature_is_not_overwritten(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(InputError, match="not overwritten"):
        write_text(path, "signature", "signature")
    assert path.read_text() == "years of work"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_linked_input_is_not_overwritten(tmp_path, link):
    (source := tmp_path / "in.txt").write_text("signature")
    link(source, tmp_path / "out.txt")
    with pytest.raises(InputError, match="is an input"):
        write_text(tmp_path / "out.txt", "signature 2", "signature", ["banknote", source])


@pytest.mark.parametrize(
    ("error", "expected_error"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)],
)
def test_failed_write_keeps_old_file_and_removes_temporary(tmp_path, error, expected_error):
    write_text(path := tmp_path / "out.txt", "signature 1", "signature")
    with pytest.raises(expected_error), open_atomic(path, "signature") as stream:
        stream.write("signature 2")
        raise error
    assert (path.read_text(), list(tmp_path.iterdir())) == ("signature 1", [path])


def test_invalid_output_path_is_rejected(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a directory"):
        write_text(tmp_path, "signature", "signature")
    with pytest.raises(InputError, match="is a file, not a directory"):
        write_text(tmp_path / "file" / "a" / "out.txt", "signature", "signature")


@pytest.mark.parametrize("cell", FORMULAS + NON_FORMULAS)
def test_only_formulas_are_escaped(cell):
    expected = f"'{cell}" if cell in FORMULAS else cell
    write_rows(stream := io.StringIO(), [[cell, "-2.5"]] * 2)
    for text in (stream.getvalue(), format_csv(pd.DataFrame({cell: [cell], "-2.5": [-2.5]}))):
        assert list(csv.reader(io.StringIO(text))) == [[expected, "-2.5"]] * 2


@pytest.mark.parametrize("cell", ["a,b", 'say "x"', "two\nlines"])
def test_one_cell_that_needs_quotes_among_many_plain_rows(cell):
    rows = [["-1.5", cell if index == 300 else "plain"] for index in range(600)]
    write_rows(stream := io.StringIO(), rows)
    assert list(csv.reader(io.StringIO(stream.getvalue()))) == rows


def test_lone_carriage_return_is_quoted():
    write_rows(stream := io.StringIO(), [["a\r=1+1", "b"]])
    for text in (stream.getvalue(), format_csv(pd.DataFrame(columns=["a\r=1+1", "b"]))):
        assert list(csv.reader(io.StringIO(text, newline=""))) == [["a\n=1+1", "b"]]


def test_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = [*FORMULAS, "007", "1.50", "{=A1}", "https://example.org", "TRUE"]
    rows = [["text", "number", "flag"], *([text, -2.5, True] for text in texts)]
    write_table(path := tmp_path / "out.xlsx", rows, "text,number,flag\n")
    cells = list(openpyxl.load_workbook(path).active.rows)
    assert [[cell.value for cell in row] for row in cells] == rows
    assert {tuple(cell.data_type for cell in row) for row in cells[1:]} == {("s", "n", "b")}


def test_workbook_overwrites_only_file_with_same_header(tmp_path):
    path = tmp_path / "out.xlsx"
    for value in (1.0, 2.0):
        write_table(path, [["x", "score"], ["a", value]], re.compile(",score\n"))
    workbook = openpyxl.load_workbook(path)
    assert workbook.active["B2"].value == 2
    workbook.active["C1"] = "my notes"
    workbook.save(path)
    with pytest.raises(InputError, match="not overwritten"):
        write_table(path, [["x", "score"]], re.compile(",score\n"))


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [("out.xls", "a", "Cannot write .xls files"), ("out.xlsx", "a" * 40_000, "40,000 characters")],
    ids=["format", "cell length"],
)
def test_unwritable_table_leaves_no_file(tmp_path, name, cell, message):
    with pytest.raises(InputError, match=message):
        write_table(tmp_path / name, [["x"], [cell]], "x")
    assert not list(tmp_path.iterdir())
