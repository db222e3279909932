"""The base class through which a result renders itself as text, HTML and JSON."""

import os
from enum import Enum, auto
from typing import ClassVar

REPORT_FILE = "report.html"
REPORT_SIGNATURE = '<meta name="generator" content="separatrix'
TABLES_FILE = "tables.xlsx"
TABLES_SIGNATURE = "Tables from separatrix"


class ReportKind(Enum):
    """Selects the module of `report.documents` that presents a result."""

    DESCRIPTION = auto()
    FIT = auto()
    JOINT_TABLE = auto()
    PAPER_TABLES = auto()
    SEPARABILITY = auto()
    SIMULATION = auto()
    STUDY = auto()
    VALIDATION = auto()


class Reportable:
    """Base class of results. A subclass sets `report_kind`; a dataclass also sets `repr=False`.

    `report` is a higher layer than the analyses, so each method imports it lazily.
    """

    report_kind: ClassVar[ReportKind]

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from separatrix.report.documents import build_document
        from separatrix.report.html import render_fragment

        return render_fragment(build_document(self))

    def to_text(self, details: bool = False) -> str:
        """Return the summary that `print` shows.

        Parameters
        ----------
        details : bool, default False
            Whether to add the supporting tables and notes, as the command's `--details` does.
        """
        from separatrix.report.documents import build_document
        from separatrix.report.terminal import render_text

        return render_text(build_document(self), details=details)

    def to_html(self, include_cases: bool = False) -> str:
        """Return the full report, with its plots, as one self-contained HTML page.

        Parameters
        ----------
        include_cases : bool, default False
            Whether to list and plot the classes, scores and values of individual cases. By
            default the report identifies cases by row number only.
        """
        from separatrix.report.documents import build_document
        from separatrix.report.html import render_page

        return render_page(build_document(self), include_cases)

    def to_json(self) -> str:
        """Return the result as strict JSON, as the command's `--json` prints it."""
        from separatrix.report.documents import render_json

        return render_json(self)

    def save_report(self, path: str | os.PathLike[str], include_cases: bool = False) -> None:
        """Write `to_html(include_cases)` to `path`. Only an earlier report is ever replaced."""
        from separatrix.report.html import write_page

        write_page(path, self.to_html(include_cases))

    def to_xlsx(self) -> bytes:
        """Return the report's tables as an Excel workbook, one per sheet, without case values."""
        from separatrix.report.documents import build_document
        from separatrix.report.workbook import render_workbook

        return render_workbook(build_document(self))

    def save_tables(self, path: str | os.PathLike[str]) -> None:
        """Write `to_xlsx()` to `path`. Only an earlier workbook of tables is ever replaced."""
        from separatrix.report.workbook import write_workbook

        write_workbook(path, self.to_xlsx())
