import csv
import io
import random
import re
import sys

import numpy as np
import pandas as pd
import pytest

from separatrix import InputError, limits, read_table
from separatrix.io.files import read_file_dataset
from separatrix.io.formats.file_content import scan_stream
from separatrix.io.formats.options import ReadOptions
from separatrix.io.tables import open_table

HEADER = "Size,Income,Change,Status\n"
BODY = """\
173.1,69490,0.11,well
177.4,6854,-0.55,well
173,964,-1.96,sick
158.3,53690,2,well
178.15,1072556,0.4,sick
174,24000,-0.93,sick
"""
CLEAN = HEADER + BODY
EXPECTED = pd.read_csv(io.StringIO(CLEAN))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def group_thousands(text, separator, quote=""):
    def format_match(match):
        return quote + f"{int(match[0]):,}".replace(",", separator) + quote

    return re.sub(r"\d{4,}", format_match, text)


VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "\n".join("".join(f"{c:>9}" for c in row.split(",")) for row in CLEAN.split()),
    "padded": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded and quoted": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "single quotes": re.sub(r"[a-zA-Z]+", r"'\g<0>'", CLEAN),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands commas": group_thousands(CLEAN, ",", '"'),
    "thousands points": group_thousands(EUROPEAN, "."),
    "thousands spaces": group_thousands(EUROPEAN, "\N{NO-BREAK SPACE}"),
    "currency": re.sub(r"\d{4,}", r"$\g<0>", CLEAN),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "full-width digits": CLEAN.replace("9", "\N{FULLWIDTH DIGIT NINE}"),
    "BOM": "\ufeff" + CLEAN,
    "Windows line endings": CLEAN.replace("\n", "\r\n"),
    "old Mac line endings": CLEAN.replace("\n", "\r"),
    "title": "Clinic survey,,,\n,,,\n" + CLEAN,
    "bare title with a comma": "Clinic survey, 2024\n" + CLEAN,
    "title over spaces": "The big clinic survey\n" + CLEAN.replace(",", " "),
    "settings": "Exported:,2024-01-01\nCases:,6\n\n" + CLEAN,
    "comments": "# Source: clinic\n" + CLEAN.replace("173,", "# second day\n173,"),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Body,Money,,\n" + CLEAN,
    "names in two rows": "Size,Money,,Status\n,Income,Change,\n" + BODY,
    "units": HEADER + "cm,EUR,%,\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("well\n", "well\n\n,,,\n  \n") + ",,,\n\n",
    "empty columns": "\n".join(f",{row.replace(',', ',,', 1)}," for row in CLEAN.split()),
    "repeated header": CLEAN.replace("158.3", HEADER + "158.3"),
    "totals": CLEAN + "Total,1227554,-0.93,\nMean,204592.3,-0.16,\n",
    "footnote": CLEAN + "\nSource: the clinic\n",
    "notes below": HEADER + BODY + "\nNotes:\nSize is in cm\n",
    "letter case and spaces": CLEAN.replace("0.11,well", "0.11, WELL ").replace("Size", " Size "),
    "NUL": CLEAN.replace("0.11,well", "0.11,well\0"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variant_equals_clean_table(write_file, variant):
    table = read_table(write_file(VARIANTS[variant]))
    pd.testing.assert_frame_equal(table, EXPECTED)


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("utf-8", "µ", ("é", "è")),
        ("utf-8", "±", ("≤5", "≥5")),
        ("utf-16", "Größe", ("träge", "wach")),
        ("cp1252", "Größe", ("träge", "wach")),
        ("cp1252", "Âge", ("décédé", "vivant")),
        ("cp1252", "Año", ("no", "sí")),
        ("cp932", "身長", ("不合格", "合格")),
        ("euc_jp", "身長", ("不合格", "合格")),
    ],
)
def test_encoding_is_detected(write_file, encoding, name, labels):
    text = CLEAN.replace("Size", name).replace("sick", labels[0]).replace("well", labels[1])
    dataset = read_file_dataset(write_file(text, encoding))
    assert (dataset.terms[0], set(dataset.classes)) == (name, set(labels))
    assert any("right encoding" in note for note in dataset.notes) == (
        not encoding.startswith("utf")
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_from_the_end_of_a_long_file(tmp_path, encoding):
    path = tmp_path / "data.csv"
    path.write_text(HEADER + BODY * 4000 + "170,500,0.5,décédé\n", encoding)
    assert read_table(path)["Status"].iloc[-1] == "décédé"


def test_explicit_encoding_is_used_or_rejected(write_file):
    path = write_file(CLEAN.replace("Size", "Рост"), "cp1251")
    assert read_table(path, encoding="cp1251").columns[0] == "Рост"
    for encoding in ("utf-8", "no-such-codec"):
        with pytest.raises(InputError, match=encoding):
            read_table(path, encoding=encoding)


def test_row_numbers_match_spreadsheet(write_file):
    text = 'Title\n\nx,"a\nnote",y\n1.5,,a\n\n2.5,"two\nlines",b\nNA,,a\n3.5,,a\n'
    dataset = read_file_dataset(write_file(text))
    assert dataset.row_ids.tolist() == [4, 6, 8]
    assert any("row 7" in note for note in dataset.notes)


def test_large_file_keeps_row_numbers(tmp_path):
    lines = [f"{row}.5,{'padding ' * 30},{'ab'[row % 2]}" for row in range(3, 30_000)]
    lines[20_000], lines[25_000] = "", "n.d.,,a"
    path = tmp_path / "long.csv"
    path.write_text("Title\nx,note,y\n" + "\n".join(lines))
    with pytest.raises(InputError, match=r"'n\.d\.' in row 25003"):
        read_file_dataset(path)
    dataset = read_file_dataset(path, missing="n.d.")
    assert len(dataset.row_ids) == len(lines) - 2
    np.testing.assert_array_equal(dataset.X[:, 0], dataset.row_ids + 0.5)


def test_space_delimited_r_row_names_are_excluded(write_file):
    text = '"x" "y"\n"7" 1.5 "a"\n"2" 2.5 "b"\n"40" 0.5 "b"\n'
    dataset = read_file_dataset(write_file(text))
    assert (dataset.terms, dataset.X[:, 0].tolist()) == (("x",), [1.5, 2.5, 0.5])


def test_headerless_table_keeps_all_rows(write_file):
    table = read_table(write_file(BODY))
    assert list(table) == ["V1", "V2", "V3", "V4"]
    np.testing.assert_array_equal(table, EXPECTED)


def test_incomplete_first_rows_are_data(write_file):
    path = write_file(HEADER + "\nNA,NA,NA,well\n-,-,-,sick\nlost,lost,lost,sick\n" + BODY * 3)
    table = read_table(path, missing="lost")
    assert (list(table), len(table)) == (list(EXPECTED), 21)


def test_column_name_may_equal_a_label(write_file):
    text = "x,y\n" + "1.5,y\n2.5,n\n" * 5
    assert list(read_table(write_file(text))) == ["x", "y"]


def test_aligned_header_may_contain_spaces(write_file):
    text = "Body size  Net income  Change  Status\n" + BODY.replace(",", "   ")
    assert list(read_table(write_file(text))) == ["Body size", "Net income", "Change", "Status"]


@pytest.mark.parametrize("cell", ["not at all sick", "2024-01-05 10:30:00"])
def test_spaces_inside_cells_are_not_delimiters(write_file, cell):
    table = read_table(write_file("first,size\n" + f"{cell},15\n{cell},2.5\n" * 20))
    assert (table.shape, table["first"][0]) == ((40, 2), cell)


def test_numeric_header_is_detected(write_file):
    assert list(read_table(write_file("400,410,420,Status\n" + BODY))) == [
        "400",
        "410",
        "420",
        "Status",
    ]
    assert list(read_table(write_file("400,410\n1,2\n3,4\n"), header_row=1)) == ["400", "410"]


def test_single_column_with_decimal_commas(write_file):
    assert read_table(write_file("Dose per day\n1,5\n2\n0,25\n")).to_dict("list") == {
        "Dose per day": [1.5, 2, 0.25]
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n,,\n,,\n", {}, "empty"),
        (HEADER, {}, "no rows"),
        (CLEAN.replace("158.3", "158,3"), {}, "Row 5 has 5 cells, but the header has 4"),
        ("id,x,y\n1,2,5,a\n2,3,75,b\n", {}, "Row 2 has 4 cells"),
        (HEADER + BODY * 50 + "1,2,3,4,well\n", {}, "Row 302 has 5 cells"),
        (CLEAN.replace("964,", "").replace(",", " "), {}, "Row 4 has 3 cells"),
        (CLEAN.replace("2,well", '2,"well'), {}, "quotation mark opens in row 5"),
        (HEADER + BODY * 50 + '1,2,3,"well\n' + BODY, {}, "quotation mark opens in row 302"),
        ("\x01\x02\x03 binary", {}, "not a table"),
        (CLEAN.replace("964", "9" * 400), {}, "finite numbers"),
        (CLEAN, {"delimiter": "::"}, "delimiter must be"),
        (CLEAN, {"decimal": ";"}, "decimal must be"),
        (CLEAN, {"header_row": 40}, "header_row=40"),
        (CLEAN, {"sheet": "Data"}, "sheet is for"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else None,
)
def test_malformed_table_error_names_cause(write_file, text, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(text), **options)


def test_missing_file_error_suggests_name(write_file):
    with pytest.raises(InputError, match=r"Did you mean 'data\.csv'"):
        read_table(write_file(CLEAN).with_name("dta.csv"))
    with pytest.raises(InputError, match="Did you mean 'banknote'"):
        read_table("banknotes")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EUROPEAN.encode("utf-16"))))
    pd.testing.assert_frame_equal(read_table("-"), EXPECTED)


def test_wide_file_equals_its_source(write_file):
    expected = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 60)).round(3)).add_prefix("g")
    expected.iloc[27, 41] = np.nan
    pd.testing.assert_frame_equal(read_table(write_file(expected.to_csv(index=False))), expected)


def test_row_limit_stops_reading_early():
    class InfiniteStream:
        def read(self, size):
            return b"1,a\n" * (size // 4)

    with pytest.raises(InputError, match=f"limit of {limits.MAX_ROWS:,} rows"):
        scan_stream(InfiniteStream())


def test_column_limit_is_enforced(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    with pytest.raises(InputError, match="4 columns and the limit is 3"):
        read_table(write_file(CLEAN))


def test_random_tables_round_trip_in_random_dialects(write_file):
    rng = random.Random(0)
    generators = [
        lambda: round(rng.gauss(0, 100), rng.choice([1, 2, 4])),
        lambda: rng.randrange(200),
        lambda: rng.choice(["New York", "O'Neil, P; jr", 'said "no"', "sick", None]),
    ]
    for _ in range(40):
        columns = [generators[0], generators[1], *rng.choices(generators, k=rng.choice([0, 2, 30]))]
        names = [rng.choice(["x{}", "Var {}", "w{}, kg"]).format(j) for j in range(len(columns))]
        rows = [[generate() for generate in columns] for _ in range(rng.choice([3, 8, 40]))]
        separator, text = rng.choice(".,"), io.StringIO(rng.choice(["", "Results\n\n"]))
        text.seek(0, io.SEEK_END)
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writerow(names)
        writer.writerows(
            [str(c).replace(".", separator) if type(c) is float else c for c in r] for r in rows
        )
        table = read_table(write_file(text.getvalue()))
        assert list(table) == names, text.getvalue()
        assert table.astype(object).where(table.notna(), None).to_numpy().tolist() == rows


@pytest.mark.parametrize(("last", "rows"), [("total,9,2", 3), ("total,7,0", 4)])
def test_total_row_is_skipped_only_if_it_equals_sums(tmp_path, last, rows):
    path = tmp_path / "data.csv"
    path.write_text(f"resection,size,ill\npartial,2,1\nnone,3,0\npartial,4,1\n{last}\n")
    assert len(read_table(path)) == rows


@pytest.mark.parametrize(
    "text",
    [
        "x,z,y\n1,5.5,3,a\n2,7,4,b\n3,6,8,b\n",
        '"x","z","y"\n"1",5,3,"a"\n"2",7,4,"b"\n"3",6,8,"b"\n',
        "x,y\nFiat,5,a\nAudi,7,b\nOpel,6,b\n",
    ],
)
def test_comma_delimited_r_row_names_are_excluded(write_file, text):
    dataset = read_file_dataset(write_file(text))
    assert (dataset.terms[0], dataset.X[1:, 0].tolist()) == ("x", [7, 6])


def test_non_ascii_delimiter(write_file):
    table = read_table(write_file(CLEAN.replace(",", "§")), delimiter="§")
    pd.testing.assert_frame_equal(table, EXPECTED)


@pytest.mark.parametrize("delimiter", ",; ")
def test_text_records_and_typed_columns_agree_on_quoted_cells(write_file, delimiter):
    rng = random.Random(0)
    cells = ["a", "two words", 'say "x"', "a,b;c", "line\nbreak", "é", "long" * 40_000]
    rows = [[str(index), cell] for index, cell in enumerate(rng.sample(cells, len(cells)))]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([["x", "note"], *rows])
    options = ReadOptions(delimiter=delimiter, encoding="utf-8")
    table = open_table(write_file(text.getvalue(), "utf-8-sig"), options)
    notes = table.get_column("note").raw
    assert table.headers == ["x", "note"] and list(table.iter_records()) == rows
    assert [notes.uniques[code] for code in notes.codes] == [cell for _, cell in rows]
