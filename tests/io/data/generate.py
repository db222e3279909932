"""Write the small binary fixtures in this directory: `python tests/io/data/generate.py`.

They are committed because their writers are not test dependencies: .xls needs xlwt, and .sas7bdat
needs a recent pyreadstat. No Python library writes .xlsb, so its records are written directly,
following Microsoft's [MS-XLSB] specification.
"""

import struct
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyreadstat
import xlwt

DIRECTORY = Path(__file__).parent
HEADER = ["size", "site", "status"]
ROWS = [
    [1.234, "north", "well"],
    [2.5, "south", "sick"],
    [None, "north", "well"],
    [0.3, "south", "well"],
    [7.0, "south", "sick"],
]
RELATIONSHIPS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="rId1" Target="{target}" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"/>'
    "</Relationships>"
)
# The record types of [MS-XLSB], section 2.3.
ROW_HEADER, REAL_CELL, STRING_CELL = 0, 5, 6
BEGIN_SHEET, END_SHEET, BEGIN_BOOK, END_BOOK = 129, 130, 131, 132
BEGIN_SHEET_LIST, END_SHEET_LIST, BEGIN_SHEET_DATA, END_SHEET_DATA = 143, 144, 145, 146
DIMENSION, SHEET_ENTRY, CALCULATION_PROPERTIES = 148, 156, 157


def write_xls(path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for row_index, row in enumerate([HEADER, *ROWS]):
        for column_index, cell in enumerate(row):
            sheet.write(row_index, column_index, cell)
    workbook.save(path)


def encode_record(record_type, payload=b""):
    low_bits, high_bits = record_type & 0x7F, record_type >> 7
    return (
        bytes([*([low_bits | 0x80, high_bits] if high_bits else [low_bits]), len(payload)])
        + payload
    )


def encode_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def write_xlsb(path):
    sheet = encode_record(BEGIN_SHEET)
    sheet += encode_record(DIMENSION, struct.pack("<4I", 0, len(ROWS), 0, len(HEADER) - 1))
    sheet += encode_record(BEGIN_SHEET_DATA)
    for row_index, row in enumerate([HEADER, *ROWS]):
        sheet += encode_record(ROW_HEADER, struct.pack("<IIH3xI", row_index, 0, 300, 0))
        for column_index, cell in enumerate(row):
            location = struct.pack("<II", column_index, 0)
            if isinstance(cell, str):
                sheet += encode_record(STRING_CELL, location + encode_string(cell))
            elif cell is not None:
                sheet += encode_record(REAL_CELL, location + struct.pack("<d", cell))
    sheet += encode_record(END_SHEET_DATA) + encode_record(END_SHEET)

    entry = struct.pack("<II", 0, 1) + encode_string("rId1") + encode_string("Data")
    workbook = encode_record(BEGIN_BOOK) + encode_record(BEGIN_SHEET_LIST)
    workbook += encode_record(SHEET_ENTRY, entry) + encode_record(END_SHEET_LIST)
    workbook += encode_record(CALCULATION_PROPERTIES, bytes(26)) + encode_record(END_BOOK)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr(
            "_rels/.rels", RELATIONSHIPS.format(target="xl/workbook.bin", kind="officeDocument")
        )
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            RELATIONSHIPS.format(target="worksheets/sheet1.bin", kind="worksheet"),
        )
        archive.writestr("xl/workbook.bin", workbook)
        archive.writestr("xl/worksheets/sheet1.bin", sheet)


if __name__ == "__main__":
    write_xls(DIRECTORY / "table.xls")
    write_xlsb(DIRECTORY / "table.xlsb")
    pyreadstat.write_sas7bdat(pd.DataFrame(ROWS, columns=HEADER), DIRECTORY / "table.sas7bdat")
