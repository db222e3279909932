"""The document model: a result's content, independent of its renderer.

Every string in a document is plain text, which each renderer escapes. A document has three views:

- `to_summary()`, the default text, which should fit on one screen;
- `to_summary(details=True)`, which adds the `Detail` blocks;
- `to_report()`, which also adds the figures, the collapsed blocks and the remaining sections.

The dataclasses are neither frozen nor comparable. Every command imports them, and generating those
methods would take longer than printing its summary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal

from separatrix.messages import format_count
from separatrix.report.columns import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The row limit of a table in an HTML page, so that the report of a large study opens quickly.
MAX_PAGE_ROWS = 1100


@dataclass(eq=False)
class Paragraph:
    """Running text. A terminal prints a "note" directly below the preceding block."""

    kind: ClassVar[str] = "paragraph"
    text: str
    style: Literal["plain", "headline", "warning", "note"] = "plain"


@dataclass(eq=False)
class Term:
    """A term of a formula. `magnitude` is an unsigned decimal; the intercept has no `name`."""

    sign: Literal["+", "-"]
    magnitude: str
    name: str | None


@dataclass(eq=False)
class Formula:
    """A score as a sum of terms. `interpretation` says which score gives which class.

    `label` names the class or pair of classes, if the rule has a score for each.
    """

    kind: ClassVar[str] = "formula"
    terms: Sequence[Term]
    interpretation: str
    label: str = ""


@dataclass(eq=False)
class Field:
    """A labeled value. `detail` qualifies it, as an interval does."""

    label: str
    value: str
    detail: str = ""


@dataclass(eq=False)
class FieldList:
    """Labeled values. The main figures of an answer are `emphasized`."""

    kind: ClassVar[str] = "field_list"
    fields: Sequence[Field]
    emphasized: bool = False
    caption: str = ""


@dataclass(eq=False)
class Table:
    """If a renderer omits rows, `overflow_note` tells the reader where to find them.

    No row is omitted from a table that `is_complete`, such as one that states a rule.
    """

    kind: ClassVar[str] = "table"
    columns: Sequence[Column]
    caption: str = ""
    overflow_note: str = ""
    sortable: bool = False
    is_complete: bool = False

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values)

    def count_shown_rows(self, row_limit: int) -> int:
        return self.row_count if self.is_complete else min(self.row_count, row_limit)

    def format_rows(self, row_limit: int) -> list[tuple[str, ...]]:
        shown_count = self.count_shown_rows(row_limit)
        return list(zip(*(c.format_cells(shown_count) for c in self.columns), strict=True))

    def format_overflow(self, row_limit: int) -> str:
        if self.count_shown_rows(row_limit) == self.row_count:
            return ""
        omitted = format_count(self.row_count - row_limit, "more row")
        return f"And {omitted}. {self.overflow_note}".strip()


@dataclass(eq=False)
class Figure:
    """A plot of `size` inches. `narrow_variant` replaces a wide plot on a narrow screen."""

    kind: ClassVar[str] = "figure"
    draw: Callable[[Axes], object]
    caption: str
    size: tuple[float, float] = (4.4, 3.3)
    narrow_variant: Figure | None = None


@dataclass(eq=False)
class Collapsible:
    """Blocks that an HTML page shows collapsed. A summary omits them unless `in_summary`."""

    kind: ClassVar[str] = "collapsible"
    title: str
    blocks: Sequence[Block]
    in_summary: bool = False


@dataclass(eq=False)
class CaseLevel:
    """Blocks that show values of individual cases, and the blocks that replace them by default."""

    blocks: Sequence[Block]
    substitute: Sequence[Block] = ()


@dataclass(eq=False)
class Detail:
    """Blocks that the default summary omits, and the shorter blocks that replace them there."""

    blocks: Sequence[Block]
    substitute: Sequence[Block] = ()


@dataclass(eq=False)
class Deferred:
    """Blocks that are costly to build, and are built only if their section is rendered."""

    build: Callable[[], Iterable[Block]]


Block = (
    Paragraph | Formula | FieldList | Table | Figure | Collapsible | CaseLevel | Detail | Deferred
)


@dataclass(eq=False)
class Section:
    """A titled part of a document. Only the report has a section that is not `in_summary`."""

    title: str
    blocks: Sequence[Block]
    in_summary: bool = True


@dataclass(eq=False)
class Document:
    """`answer` states the result, and `sections` hold the evidence.

    `result_name` is written to the page's metadata, to identify the command that produced it.
    `omits_details` is set in a summary that left out a `Detail` block.
    """

    title: str
    subtitle: str
    answer: Sequence[Block]
    sections: Sequence[Section] = ()
    result_name: str = ""
    omits_details: bool = False

    def to_report(self, include_cases: bool) -> Document:
        """Return the view with every section, for the HTML page and the workbook."""
        return _Resolver(is_summary=False, include_cases=include_cases).resolve_document(self)

    def to_summary(self, details: bool = False) -> Document:
        """Return the view for the analyst's own screen, which may show values of cases."""
        return _Resolver(is_summary=True, include_details=details).resolve_document(self)


@dataclass(eq=False)
class _Resolver:
    """Replaces the `CaseLevel`, `Detail` and `Deferred` blocks, and drops the empty sections."""

    is_summary: bool
    include_cases: bool = True
    include_details: bool = True
    omits_details: bool = False

    def resolve_document(self, document: Document) -> Document:
        answer = list(self._resolve_blocks(document.answer))
        sections = [
            replace(section, blocks=blocks)
            for section in document.sections
            if (section.in_summary or not self.is_summary)
            and (blocks := list(self._resolve_blocks(section.blocks)))
        ]
        return replace(document, answer=answer, sections=sections, omits_details=self.omits_details)

    def _resolve_blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            match block:
                case Collapsible(in_summary=True) if self.is_summary:
                    yield from self._resolve_blocks(block.blocks)
                case Figure() | Collapsible() if self.is_summary:
                    continue
                case Collapsible():
                    yield replace(block, blocks=list(self._resolve_blocks(block.blocks)))
                case CaseLevel() if not self.include_cases:
                    yield from self._resolve_blocks(block.substitute)
                case Detail() if not self.include_details:
                    self.omits_details |= bool(block.blocks)
                    yield from self._resolve_blocks(block.substitute)
                case CaseLevel() | Detail():
                    yield from self._resolve_blocks(block.blocks)
                case Deferred():
                    yield from self._resolve_blocks(block.build())
                case _:
                    yield block
