"""The HTML renderers: a self-contained page, and a fragment for a notebook."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from separatrix import __version__
from separatrix.io import atomic
from separatrix.report.document import MAX_PAGE_ROWS, Document, Figure, Table
from separatrix.report.formatting import escape_control_characters
from separatrix.reportable import REPORT_SIGNATURE

_MAX_NOTEBOOK_ROWS = 30
# A table with more rows scrolls inside a box of fixed height.
_MAX_UNSCROLLED_ROWS = 24
# About this many characters of a table fit a screen of 360 pixels.
_NARROW_SCREEN_WIDTH = 44
_MAX_WRAPPED_TEXT_WIDTH = 16


def render_page(document: Document, include_cases: bool = False) -> str:
    template = _get_environment().get_template("page.html")
    report = document.to_report(include_cases)
    return template.render(document=report, row_limit=MAX_PAGE_ROWS, version=__version__)


def render_fragment(document: Document) -> str:
    """Return the default summary for a notebook, with the detailed one collapsed below it."""
    template = _get_environment().get_template("notebook.html")
    summary = document.to_summary()
    details = document.to_summary(details=True) if summary.omits_details else None
    return template.render(summary=summary, details=details, row_limit=_MAX_NOTEBOOK_ROWS)


def write_page(path: atomic.PathLike, page: str) -> None:
    atomic.write_text(path, page, REPORT_SIGNATURE)


def _encode_data_url(figure: Figure) -> str:
    from separatrix.report.plots.svg import render_svg

    return "data:image/svg+xml;base64," + b64encode(render_svg(figure)).decode()


def _insert_word_breaks(cell: str) -> str:
    """Let a subset such as a+b+c wrap after each plus sign."""
    if "+" not in cell:
        return cell
    return Markup("+<wbr>").join(escape_control_characters(cell).split("+"))


def _select_layout(table: Table) -> str:
    """Return the table's CSS class. On a narrow screen a "stacked" table has one card per row."""
    if table.row_count > _MAX_UNSCROLLED_ROWS:
        return "long"
    width = 0
    for column in table.columns:
        cell_width = max(map(len, column.format_cells(_MAX_UNSCROLLED_ROWS)), default=0)
        if not column.is_numeric:
            cell_width = min(cell_width, _MAX_WRAPPED_TEXT_WIDTH)
        width += 2 + max([cell_width, *map(len, column.title.split())])
    return "stacked" if width > _NARROW_SCREEN_WIDTH else "compact"


def _escape_output(value: object) -> object:
    """Jinja escapes markup in every value that it prints; this adds the control characters."""
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return escape_control_characters(str(value)) if is_plain_text else value


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("separatrix.report"),
        autoescape=True,
        finalize=_escape_output,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["encode_data_url"] = _encode_data_url
    environment.filters["insert_word_breaks"] = _insert_word_breaks
    environment.filters["select_layout"] = _select_layout
    return environment
