"""Helpers that keep a default summary within one screen of 24 to about 30 lines."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from separatrix.option_names import is_command_running
from separatrix.report.document import (
    Block,
    Deferred,
    Detail,
    Document,
    Formula,
    Paragraph,
    Section,
    Table,
)
from separatrix.report.terminal import count_lines

# The rest of an answer takes about 15 lines.
_MAX_RULE_LINES = 16


def is_rule_shown(rule_blocks: Sequence[Block], max_line_count: int = _MAX_RULE_LINES) -> bool:
    """Return whether the default summary can state the rule, and not merely refer to it."""
    blocks = Document("", "", rule_blocks).to_summary().answer
    has_coefficients = any(isinstance(block, Formula | Table) for block in blocks)
    return has_coefficients and count_lines(blocks) <= max_line_count


def hide_long_rule(rule_blocks: Sequence[Block]) -> list[Block]:
    """Replace a long rule by a notice in the default summary, which never shows part of a rule."""
    if count_lines(rule_blocks) <= _MAX_RULE_LINES:
        return list(rule_blocks)
    return [Detail(rule_blocks, [Paragraph(format_long_rule_notice())])]


def format_long_rule_notice() -> str:
    return f"The rule is too long for one screen; {format_details_option()} prints it."


def format_details_option() -> str:
    return "--details" if is_command_running() else "to_text(details=True)"


def build_detail_section(title: str, build: Callable[..., Iterable[Block]], *args: Any) -> Section:
    """Return a section that the default summary omits. `build(*args)` runs only if it is shown."""
    return Section(title, [Detail([Deferred(partial(build, *args))])])
