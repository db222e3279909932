"""Detection of a text table's delimiter and quotation mark."""

import io
import re
from dataclasses import replace

from separatrix.exceptions import InputError
from separatrix.io.formats.file_content import scan_stream
from separatrix.io.formats.row_profile import sample_data_rows
from separatrix.io.formats.text_source import TextSource, take_head
from separatrix.option_names import format_option

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_NON_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_UNIT_SEPARATOR = "\x1f"


def apply_delimiter(source: TextSource, name: str) -> TextSource:
    """Return the source with the delimiter that the user named."""
    delimiter = _DELIMITER_NAMES.get(name.lower(), name)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(
            f"{format_option('delimiter')} must be one character, tab or space, got {name!r}."
        )
    if delimiter.isascii():
        return replace(source, delimiter=delimiter)
    # The parser needs a delimiter of one byte.
    text = source.read_text().replace(delimiter, _UNIT_SEPARATOR)
    return TextSource(scan_stream(io.BytesIO(text.encode())), "utf-8", _UNIT_SEPARATOR)


def detect_dialect(source: TextSource) -> TextSource:
    """Return the source with its detected delimiter and quotation mark."""
    head = take_head(source.iter_lines())
    lines = [_simplify_line(line) for line in head if line.strip() and line[0] != "#"]
    if not lines:
        raise InputError("The table is empty.")
    sample = sample_data_rows(lines)
    candidates = _find_delimiter_candidates(lines)
    # A table of one column has no delimiter, and is read as tab-delimited.
    if not candidates:
        return replace(source, delimiter="\t")
    if len(candidates) == 1 and candidates != [" "] and not any("'" in line for line in sample):
        return replace(source, delimiter=candidates[0])

    from clevercsv import Detector

    dialect = Detector().detect("\n".join(sample), delimiters=candidates)
    if dialect is None:
        raise InputError(f"Cannot detect the delimiter. Name it with {format_option('delimiter')}.")
    delimiter = dialect.delimiter or "\t"
    # An apostrophe is a quotation mark only if it both opens and closes cells.
    padded_lines = [f"{delimiter}{line}{delimiter}" for line in sample]
    encloses_cells = any(f"{delimiter}'" in s and f"'{delimiter}" in s for s in padded_lines)
    quote = "'" if dialect.quotechar == "'" and encloses_cells else '"'
    return replace(source, delimiter=delimiter, quote=quote)


def _find_delimiter_candidates(lines: list[str]) -> list[str]:
    """Return the delimiters in most lines, except decimal commas and spaces within labels."""
    sample = sample_data_rows(lines)
    candidates = [d for d in ";\t|, " if 2 * sum(d in line for line in sample) > len(sample)]
    if "," not in lines[0] and not any(map(_NON_DECIMAL_COMMA.search, lines)):
        candidates = [delimiter for delimiter in candidates if delimiter != ","]
    allows_space = candidates == [" "] or (
        candidates == [",", " "] and not any(map(_NON_DECIMAL_COMMA.search, sample))
    )
    return [delimiter for delimiter in candidates if delimiter != " " or allows_space]


def _simplify_line(line: str) -> str:
    """Return the start of the line without padding or quoted text, which is quick to analyze."""
    start = line[:2000].strip(" \r\n").replace("\0", "")
    if '"' in start:
        start = re.sub(r'(?:"[^"]*")+', "text", start)
    return (re.sub(r" *([,;|\t ]) *", r"\1", start) if " " in start else start)[:200]
