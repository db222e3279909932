import re

import numpy as np
import pytest
from rich.cells import cell_len

from separatrix.report.columns import CountColumn, IntervalColumn, NumberColumn, TextColumn
from separatrix.report.document import Document, Table
from separatrix.report.documents import build_document
from separatrix.report.formatting import format_percent
from separatrix.report.terminal import render_text


def measure_width(text):
    return max(map(cell_len, text.splitlines()))


def render_table(table, width=80):
    return render_text(Document("Title", "subtitle", [table]), width)


def test_study_is_ascii_within_80_columns_with_answer_first(banknote_study):
    text = banknote_study.to_text(details=True)
    assert text.isascii() and measure_width(text) <= 80
    assert text.index("score =") < text.index("Error on new cases") < text.index("Errors by method")


@pytest.mark.parametrize(("width", "encoding"), [(80, "utf-8"), (50, "utf-8"), (80, "ascii")])
def test_user_text_is_escaped_and_fits_width(markup_study, width, encoding):
    text = render_text(build_document(markup_study), width, encoding=encoding, details=True)
    assert measure_width(text.encode(encoding).decode(encoding)) <= width
    assert "\x1b" not in text
    assert r"[red]$x_$\x1b[2J" in text and "[/]" in text
    assert ("合格" if encoding == "utf-8" else r"\u5408\u683c") in text


def test_wide_table_is_split_without_truncation():
    values = [NumberColumn(f"c{j}", [1234567.0 + j]) for j in range(20)]
    text = render_table(Table([TextColumn("Name", ["only"]), *values]))
    assert measure_width(text) <= 80
    assert all(f" {1234567 + j}" in text for j in range(20))
    assert text.count("only") == 3


def test_long_table_reports_omitted_rows():
    text = render_table(Table([CountColumn("Row", range(1000))], overflow_note="See the file."))
    assert text.endswith("And 980 more rows. See the file.")


def test_subset_label_wraps_at_plus_signs():
    names = [f"variable{j}" for j in range(12)]
    text = render_table(Table([TextColumn("Variables", ["+".join(names)])]))
    assert text.replace("+", " ").split()[-12:] == names


@pytest.mark.parametrize(
    ("rate", "expected"), [(0, "0.0%"), (1e-5, "<0.1%"), (0.1234, "12.3%"), (0.99999, ">99.9%")]
)
def test_extreme_rates_are_not_rounded_to_0_or_100(rate, expected):
    assert format_percent(rate) == expected


def test_styled_output_adds_only_escape_codes(banknote_study):
    document = build_document(banknote_study)
    styled = render_text(document, styled=True)
    stripped = re.sub(r" +$", "", re.sub(r"\x1b\[[\d;]+m", "", styled), flags=re.M)
    assert styled != render_text(document) == stripped


@pytest.mark.parametrize("seed", range(25))
def test_numbers_are_never_truncated_or_wrapped(seed):
    rng = np.random.default_rng(seed)
    names = ["身長 " * rng.integers(1, 20), "a" * rng.integers(1, 90), "x+y"]
    columns = [TextColumn("Name " * rng.integers(1, 5), names)]
    for _ in range(rng.integers(1, 9)):
        lows = rng.normal(size=3) * 10.0 ** rng.integers(-20, 25)
        columns.append(IntervalColumn("t" * rng.integers(1, 30), lows, 2 * lows))
    text = render_table(Table(columns), int(rng.integers(20, 81)))
    assert all(cell in text for column in columns[1:] for cell in column.format_cells(3))


def test_rich_markup_and_emoji_codes_are_literal():
    names = ["[bold]dose[/bold]", ":smile:", "[link=x]y", "back\\[slash]"]
    text = render_table(Table([TextColumn(names[0], names)], caption=" ".join(names)))
    assert [text.count(name) for name in names] == [3, 2, 2, 2]


def test_output_does_not_depend_on_environment(monkeypatch):
    table = Table([TextColumn("Name", ["word " * 30])])
    expected = render_table(table)
    for name, value in {"FORCE_COLOR": "1", "COLUMNS": "30", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    assert render_table(table) == expected
