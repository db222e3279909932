"""Rules that are too long to print by default."""

from collections.abc import Callable

from separatrix.report.document import Block, Collapsible, Deferred, Detail, Paragraph
from separatrix.report.documents.screen import format_details_option


def collapse_long_rule(
    build_blocks: Callable[[], list[Block]], coefficient_count: int, max_count: int
) -> list[Block]:
    """Return the blocks; beyond `max_count` coefficients, build them only on request."""
    if coefficient_count <= max_count:
        return build_blocks()
    size = f"{coefficient_count:,} coefficients"
    collapsed = Collapsible(f"The rule's {size}", [Deferred(build_blocks)], in_summary=True)
    notice = Paragraph(f"The rule has {size}; {format_details_option()} prints them.")
    return [Detail([collapsed], [notice])]
