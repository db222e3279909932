import datetime
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from separatrix import InputError, read_table
from separatrix.io.files import read_file_dataset
from separatrix.io.formats import workbook_archive, workbooks

TABLE = pd.DataFrame(
    {
        "size": [1.234, 2.5, np.nan, 0.1 + 0.2, 7.0],
        "site": ["north", "south", "north", "south", "south"],
        "status": ["well", "sick", "well", "well", "sick"],
    }
).round(15)
WRITERS = {
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "ods": lambda path: TABLE.to_excel(path, index=False, engine="odf"),
    "parquet": TABLE.to_parquet,
    "sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "dta": lambda path: pyreadstat.write_dta(TABLE, path),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    "por": lambda path: pyreadstat.write_por(TABLE.rename(columns=str.upper), path),
    **dict.fromkeys(
        ["xls", "xlsb", "sas7bdat"],
        lambda path: shutil.copy(Path(__file__).parent / "data" / f"table{path.suffix}", path),
    ),
}


def write_workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merge or ():
        sheet.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_all_formats_give_same_table(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    pd.testing.assert_frame_equal(read_table(path).rename(columns=str.lower), TABLE)
    first = 2 if suffix in ("xlsx", "xls", "xlsb", "ods") else 1
    assert (read_file_dataset(path, target="status").row_ids - first).tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize("suffix", WRITERS)
def test_truncated_file_is_rejected(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match="Cannot read"):
        read_table(path)


@pytest.mark.parametrize(("suffix", "module"), [("sav", "pyreadstat"), ("parquet", "pyarrow")])
def test_missing_reader_error_names_package(tmp_path, monkeypatch, suffix, module):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module}"):
        read_table(path)


def test_sheet_is_detected_or_selected(tmp_path):
    path = write_workbook(
        tmp_path / "book.xlsx",
        About=[["Name", "Meaning"], ["x", "a size"]],
        Data=[["x", "y"], [1.5, "a"], [2.5, "b"]],
        More=[["z", "y"], [3.5, "a"]],
    )
    assert list(table := read_table(path)) == ["x", "y"]
    assert "'Data'" in table.attrs["notes"][0]
    assert list(read_table(path, sheet="more")) == list(read_table(path, sheet=3)) == ["z", "y"]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_table(path, sheet="Dat")


def test_sheet_with_title_merged_cells_and_totals(tmp_path):
    day = datetime.datetime(2024, 1, 5)
    rows = [
        [],
        [None, "Survey of 2024"],
        [None, "Group", "Size", None, "Seen"],
        [None, None, "left", "right", None],
        [None, "well", 1.234, "2,5", day],
        [None, None, "1,5", 3, day],
        [],
        [None, "sick", 4, 5, day],
        [None, None, 6, "#DIV/0!", day],
        [None, "Total", 12.734, 10.5, None],
    ]
    merged = ["B3:B4", "C3:D3", "E3:E4", "B5:B6", "B8:B9"]
    dataset = read_file_dataset(write_workbook(tmp_path / "book.xlsx", merged, Data=rows))
    assert dataset.terms == ("left", "right")
    assert dataset.X.tolist() == [[1.234, 2.5], [1.5, 3], [4, 5]]
    assert (dataset.row_ids.tolist(), dataset.signs.tolist()) == ([5, 6, 8], [-1, -1, 1])


def test_text_file_with_xls_suffix_is_read_as_text(tmp_path):
    TABLE.to_csv(tmp_path / "export.xls", sep="\t", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "export.xls"), TABLE)


def test_hidden_rows_and_columns_are_read_with_note(tmp_path):
    TABLE.to_excel(path := tmp_path / "data.xlsx", index=False)
    assert read_table(path).attrs["notes"] == []
    workbook = openpyxl.load_workbook(path)
    for dimension in (3, 5, 500):
        workbook.active.row_dimensions[dimension].hidden = True
    for dimension in ("B", "Z"):
        workbook.active.column_dimensions[dimension].hidden = True
    workbook.save(path)
    pd.testing.assert_frame_equal(table := read_table(path), TABLE)
    assert "(rows 3 and 5; column B)" in table.attrs["notes"][0]


def rewrite_archive(path, old, new):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new, 1))


def test_hidden_opendocument_rows_get_note(tmp_path):
    WRITERS["ods"](path := tmp_path / "data.ods")
    rewrite_archive(path, b"<table:table-row", b'<table:table-row table:visibility="filter"')
    assert "(some rows)" in read_table(path).attrs["notes"][0]


def test_oversized_sheet_is_rejected_before_loading(tmp_path, monkeypatch):
    TABLE.to_excel(path := tmp_path / "data.xlsx", index=False)
    # Loading this sheet would fail with another error.
    rewrite_archive(path, b"</sheetData>", b"</broken>")
    monkeypatch.setattr(workbook_archive, "MAX_SHEET_CELLS", 10)
    with pytest.raises(InputError, match="6 rows of 3 columns and the limit is 10 cells"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["xlsx", "xlsb", "ods"])
def test_oversized_archive_is_rejected_before_opening(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](path := tmp_path / f"data.{suffix}")
    monkeypatch.setattr(workbook_archive, "MAX_SHEET_BYTES", 100)
    monkeypatch.setattr(workbooks, "CalamineWorkbook", None)
    with pytest.raises(InputError, match="uncompressed and the limit is 100"):
        read_table(path)


def test_overstated_sheet_range_is_accepted(tmp_path):
    TABLE.to_excel(path := tmp_path / "data.xlsx", index=False)
    rewrite_archive(path, b'ref="A1:C6"', b'ref="A1:XFD1048576"')
    pd.testing.assert_frame_equal(read_table(path), TABLE)


def test_parquet_keeps_category_order_and_integer_categories(tmp_path):
    grades = pd.Categorical(["low", "high", "mid", "low", "NA"], ["low", "mid", "high", "NA"], True)
    table = TABLE.drop(columns="size").assign(grade=grades, ward=pd.Categorical([3, 10, 3, 7, 7]))
    table.to_parquet(path := tmp_path / "data.parquet")
    dataset = read_file_dataset(path, target="status", features="grade,ward")
    assert dataset.terms == ("grade=mid", "grade=high", "grade=NA", "ward=7", "ward=10")


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("index", [["site"], ["site", "status"]])
def test_parquet_index_is_read_once(tmp_path, index, drop):
    TABLE.set_index(index, drop=drop).to_parquet(path := tmp_path / "data.parquet")
    pd.testing.assert_frame_equal(read_table(path), TABLE, check_like=True)
