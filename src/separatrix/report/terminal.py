"""The terminal renderer. Apart from the user's own text, its output is ASCII."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from separatrix.option_names import is_command_running
from separatrix.report import text_layout
from separatrix.report.document import Block, Document, FieldList, Formula, Paragraph, Table
from separatrix.report.formatting import escape_control_characters
from separatrix.report.text_layout import GridColumn, wrap_text

DEFAULT_WIDTH = 80
_MAX_ROWS = 20
_FORMULA_PREFIX = "    score"
# With fewer fields, a second column of fields would save only one line.
_MIN_TWO_COLUMN_FIELDS = 4

# ANSI graphic rendition codes.
_BOLD, _DIM, _YELLOW, _CYAN = "1", "2", "33", "36"
_PARAGRAPH_STYLES = {"plain": "", "headline": _BOLD, "warning": _YELLOW, "note": _DIM}


def render_text(
    document: Document,
    width: int = DEFAULT_WIDTH,
    styled: bool = False,
    encoding: str = "utf-8",
    details: bool = False,
    has_report: bool = False,
) -> str:
    """Render the summary of `document` in `width` cells, with ANSI styles if `styled`.

    If the caller writes a report too, `has_report` omits the advice on how to get one.
    """
    summary = document.to_summary(details)
    advice = _format_details_advice(has_report) if summary.omits_details else ""
    return "\n".join(_TerminalRenderer(width, styled, encoding).render_document(summary, advice))


def count_lines(blocks: Sequence[Block]) -> int:
    """Return the height of `blocks` in the default summary, at the default width."""
    summary = Document("", "", blocks).to_summary()
    return sum(1 for _ in _TerminalRenderer().render_blocks(summary.answer))


@dataclass(eq=False)
class _TerminalRenderer:
    """Each `render_` method yields lines."""

    width: int = DEFAULT_WIDTH
    styled: bool = False
    encoding: str = "utf-8"

    def render_document(self, document: Document, footer: str) -> Iterator[str]:
        heading = list(self._render_text(f"{document.title}: {document.subtitle}", _DIM))
        if len(heading) > 1:
            heading = [
                *self._render_text(f"{document.title}:", _DIM),
                *self._render_text(document.subtitle, _DIM),
            ]
        yield from (*heading, "")
        yield from self.render_blocks(document.answer)
        for section in document.sections:
            yield ""
            yield from self._render_text(section.title, _BOLD)
            yield from self._apply_style(
                ["=" * min(text_layout.measure_width(section.title), self.width)], _DIM
            )
            yield from self.render_blocks(section.blocks)
        yield from self._render_text(footer, _DIM)

    def render_blocks(self, blocks: Iterable[Block]) -> Iterator[str]:
        for previous, block in pairwise([None, *blocks]):
            if _needs_blank_line(previous, block):
                yield ""
            match block:
                case Paragraph():
                    yield from self._render_text(block.text, _PARAGRAPH_STYLES[block.style])
                case Formula():
                    yield from self._render_formula(block)
                case FieldList():
                    yield from self._render_fields(block)
                case Table():
                    yield from self._render_table(block)

    def _escape_text(self, text: str) -> str:
        """Escape what the terminal cannot show. This changes the width, so it precedes layout."""
        encoded = escape_control_characters(text).encode(self.encoding, "backslashreplace")
        return encoded.decode(self.encoding)

    def _apply_style(self, lines: Iterable[str], style: str) -> Iterable[str]:
        if self.styled and style:
            return (f"\x1b[{style}m{line}\x1b[0m" for line in lines)
        return lines

    def _render_text(self, text: str, style: str = "") -> Iterator[str]:
        if text:
            yield from self._apply_style(wrap_text(self._escape_text(text), self.width), style)

    def _render_formula(self, formula: Formula) -> Iterator[str]:
        """Wrap between terms, so that a coefficient stays beside its sign and variable."""
        name = f"({formula.label})" if formula.label else ""
        tokens = []
        for index, term in enumerate(formula.terms):
            sign = f"{term.sign} " if index else f"{name} = {term.sign.strip('+')}"
            factor = "" if term.name is None else f" * {term.name}"
            tokens.append(self._escape_text(f"{sign}{term.magnitude}{factor} "))
        indent = " " * (len(_FORMULA_PREFIX) + 1)
        width = self.width - len(indent)
        # A term that is wider than a line by itself is wrapped as text.
        first, *others = (
            part
            for line in text_layout.wrap_tokens(tokens, width)
            for part in wrap_text(line, width)
        )
        lines = [_FORMULA_PREFIX + first, *(indent + line for line in others)]
        yield from self._apply_style(lines, _CYAN)
        if formula.interpretation:
            yield ""
            yield from self._render_text(formula.interpretation)

    def _render_fields(self, field_list: FieldList) -> Iterator[str]:
        yield from self._render_text(field_list.caption)
        labels = [self._escape_text(field.label) for field in field_list.fields]
        values = [
            self._escape_text(f"{field.value} ({field.detail})" if field.detail else field.value)
            for field in field_list.fields
        ]
        columns = _arrange_in_two_columns(labels, values)
        widths = [column.natural_width for column in columns]
        has_enough_fields = field_list.emphasized and len(labels) >= _MIN_TWO_COLUMN_FIELDS
        if not has_enough_fields or text_layout.sum_widths(widths) > self.width:
            columns = [GridColumn("", labels), GridColumn("", values)]
            label_width = min(columns[0].natural_width, self.width // 2)
            widths = [label_width, self.width - label_width - text_layout.COLUMN_GAP]
        lines = text_layout.format_body(columns, widths)
        yield from self._apply_style(lines, _BOLD if field_list.emphasized else "")

    def _render_table(self, table: Table) -> Iterator[str]:
        yield from self._render_text(table.caption)
        row_count = table.count_shown_rows(_MAX_ROWS)
        columns = [
            GridColumn(
                self._escape_text(column.title),
                [self._escape_text(cell) for cell in column.format_cells(row_count)],
                column.is_numeric,
            )
            for column in table.columns
        ]
        for index, group in enumerate(text_layout.split_columns(columns, self.width)):
            if index:
                yield ""
            widths = text_layout.allocate_widths(group, self.width)
            yield from self._apply_style(text_layout.format_header(group, widths), _BOLD)
            yield from self._apply_style(["-" * text_layout.sum_widths(widths)], _DIM)
            yield from text_layout.format_body(group, widths)
        yield from self._render_text(table.format_overflow(_MAX_ROWS), _DIM)


def _needs_blank_line(previous: Block | None, block: Block | None) -> bool:
    """A note directly follows what it qualifies, and the formulas of one rule stay together."""
    match previous, block:
        case (None, _) | (_, Paragraph(style="note")) | (Formula(interpretation=""), Formula()):
            return False
    return True


def _arrange_in_two_columns(labels: list[str], values: list[str]) -> list[GridColumn]:
    """Return the first half of the fields beside the second, with a wider gap between them."""
    row_count = (len(labels) + 1) // 2
    padding = [""] * (len(labels) % 2)
    return [
        GridColumn("", labels[:row_count]),
        GridColumn("", values[:row_count]),
        GridColumn("", [f"  {label}" for label in labels[row_count:]] + padding),
        GridColumn("", values[row_count:] + padding),
    ]


def _format_details_advice(has_report: bool) -> str:
    if has_report:
        return "Add --details for more."
    if is_command_running():
        return "Add --details for more, or --out DIR for the full report with plots."
    return "Use to_text(details=True) for more, or save_report(path) for the full report."
