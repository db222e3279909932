"""The report in a real browser, at the widths of a phone and a desktop."""

import base64
import html
import struct

import pytest

from separatrix.report.columns import NumberColumn
from separatrix.report.document import Document, Table
from separatrix.report.html import render_page
from tests.programs import find_chromium, run_browser_script

MEASUREMENT_SCRIPT = """
async function measureFrame(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  for (const details of page.querySelectorAll("details")) details.open = true;
  const header = [...page.querySelectorAll("th")].find(th => th.textContent === "M2");
  const table = header.closest("table");
  const sortColumn = () => {
    header.querySelector("button").click();
    return [...table.tBodies[0].rows].map(row => Number(row.cells[header.cellIndex].textContent));
  };
  const measureOverflow = element => element.scrollWidth - element.clientWidth;
  return {
    ascending: sortColumn(),
    descending: sortColumn(),
    pageOverflow: measureOverflow(root),
    shortTableOverflows: [...page.querySelectorAll(".scroll:not(.long)")].map(measureOverflow),
    imageWidths: [...page.images].map(image => image.naturalWidth && image.width),
    imageScales: [...page.images].map(image => image.width / image.naturalWidth),
    copiedTable: frame.contentWindow.serializeTable(page.querySelectorAll("table")[1]),
    buttons: [...new Set([...page.querySelectorAll(".toolbar button")].map(b => b.textContent))],
    pngHeader: (await frame.contentWindow.renderPng(page.images[0].src)).slice(22, 54),
    scriptCount: page.scripts.length,
    requestCount: frame.contentWindow.performance.getEntriesByType("resource").length,
    answer: page.querySelector(".answer").innerText,
  };
}
function measureLongTable(frame) {
  const box = frame.contentDocument.querySelector(".long");
  box.scrollLeft = box.scrollWidth;
  const [cell, edge] = [box.querySelector("td"), box].map(e => e.getBoundingClientRect().left);
  return { scrollOffset: box.scrollLeft, firstColumnShift: cell - edge };
}
onload = async () => {
  const [tableFrame, ...frames] = document.querySelectorAll("iframe");
  const pages = await Promise.all(frames.map(measureFrame));
  const measurements = [measureLongTable(tableFrame), ...pages];
  document.body.textContent = JSON.stringify(measurements);
};
"""


@pytest.fixture(scope="module")
def measurements(tmp_path_factory, banknote_page, markup_page):
    directory = tmp_path_factory.mktemp("browser")
    columns = [NumberColumn(f"column {index}", range(30)) for index in range(12)]
    viewports = {
        "long table": (render_page(Document("Title", "subtitle", [Table(columns)])), 390),
        "phone": (banknote_page, 390),
        "desktop": (banknote_page, 1200),
        "markup": (markup_page, 360),
    }
    frames = "".join(
        f'<iframe width="{width}" height="800" srcdoc="{html.escape(page)}"></iframe>'
        for page, width in viewports.values()
    )
    results = run_browser_script(MEASUREMENT_SCRIPT, frames, directory)
    return dict(zip(viewports, results, strict=True))


@pytest.mark.parametrize("viewport", ["phone", "desktop", "markup"])
def test_page_fits_viewport_and_plots_load_offline(measurements, viewport):
    page = measurements[viewport]
    assert page["pageOverflow"] == 0 and page["requestCount"] == 0
    assert len(page["imageWidths"]) >= 6 and min(page["imageWidths"]) >= 300
    assert min(page["imageScales"]) > 0.7


@pytest.mark.parametrize("viewport", ["phone", "markup"])
def test_short_tables_fit_a_phone(measurements, viewport):
    assert set(measurements[viewport]["shortTableOverflows"]) == {0}


def test_first_column_of_a_long_table_stays_visible(measurements):
    table = measurements["long table"]
    assert table["scrollOffset"] > 100 and abs(table["firstColumnShift"]) <= 1


def test_tables_sort_numerically(measurements, banknote_study):
    expected = sorted(100 * banknote_study.best_m2["m2"])
    assert measurements["desktop"]["ascending"] == pytest.approx(expected, abs=0.006)
    assert measurements["desktop"]["descending"] == measurements["desktop"]["ascending"][::-1]


def test_user_text_is_not_executed(measurements):
    page = measurements["markup"]
    assert page["scriptCount"] == 1
    assert "<script>alert(1)</script>" in page["answer"] and "合格" in page["answer"]


def test_tables_copy_as_html_and_tab_separated_text(measurements):
    page = measurements["markup"]
    assert page["buttons"] == ["Copy table", "Save SVG", "Save PNG"]
    rows = [line.split("\t") for line in page["copiedTable"]["text"].split("\n")]
    assert [len(row) for row in rows] == [4] * 4
    assert rows[1][0] == "<script>alert(1)</script>, mean (SD)"
    assert "&lt;script&gt;" in page["copiedTable"]["html"]
    assert "<button" not in page["copiedTable"]["html"]


def test_figures_render_as_png(measurements):
    header = base64.b64decode(measurements["desktop"]["pngHeader"])
    assert header.startswith(b"\x89PNG") and struct.unpack(">I", header[16:20])[0] > 1500


def test_missing_browser_fails_in_ci_and_warns_elsewhere(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", "true")
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as outcome:
        find_chromium()
    assert outcome.type is pytest.fail.Exception
    monkeypatch.delenv("CI")
    with pytest.warns(UserWarning, match="chromium"), pytest.raises(pytest.skip.Exception):
        find_chromium()
