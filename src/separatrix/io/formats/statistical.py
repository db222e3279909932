"""SPSS, Stata and SAS files, with their value labels, date formats and weight variable."""

import re
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from separatrix.exceptions import InputError
from separatrix.io.formats.frames import convert_frame
from separatrix.io.formats.optional_readers import import_reader
from separatrix.io.formats.raw_table import ColumnSchema, RawTable, format_cell
from separatrix.io.text_matching import normalize_text
from separatrix.limits import check_table_size
from separatrix.option_names import format_option

_READER_NAMES = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
STATISTICAL_SUFFIXES = tuple(_READER_NAMES)

# pyreadstat converts only the most common display formats unless it is given the others.
_DATETIME_FORMAT = re.compile(
    r"%-?t[cC].*|(DATETIME|YMDHMS|DATEAMPM|MDYAMPM|DT(DATE|MONYY|YEAR|YYQC)|[BE]8601D[NTZ])[\d.]*"
)
_DATE_FORMAT = re.compile(
    r"%-?t?d.*|([AEJS]?DATE|MOYR|QYR|WKYR|MONYY|YYMON|JULIAN|WORDDAT[EX]|WEEKDAT[EX]|[BE]8601DA"
    r"|(YYQR?|YYMM|MMYY|DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?)[\d.]*"
)
# Stata counts weeks, months, quarters and half-years from January 1960.
_STATA_PERIOD_FORMAT = re.compile(r"%-?t([wmqh]).*")
_STATA_PERIODS_PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
_PORTABLE_HEADER_RECORD = re.compile(r"(?P<tag>[1-6])(?P<number>[0-9A-T]+)/")


def read_statistical_file(path: Path, encoding: str | None) -> RawTable:
    pyreadstat = import_reader("pyreadstat", path)
    suffix = path.suffix.lower()
    read_file = getattr(pyreadstat, _READER_NAMES[suffix])
    if encoding and suffix == ".por":
        raise InputError(f"{format_option('encoding')} does not apply to SPSS portable files.")
    keywords = {"encoding": encoding} if encoding else {}
    try:
        _, metadata = read_file(path, metadataonly=True, **keywords)
        check_table_size(metadata.number_rows or 0, metadata.number_columns)
        formats = {name: text or "" for name, text in metadata.original_variable_types.items()}
        frame, metadata = read_file(
            path,
            extra_date_formats=list(filter(_DATE_FORMAT.fullmatch, set(formats.values()))),
            extra_datetime_formats=list(filter(_DATETIME_FORMAT.fullmatch, set(formats.values()))),
            **keywords,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        is_encoding_error = re.search("encoding|codec|character set", str(error))
        advice = f" Give the right {format_option('encoding')}." if is_encoding_error else ""
        raise InputError(f"Cannot read {path}: {error}.{advice}") from error

    for name, display_format in formats.items():
        if match := _STATA_PERIOD_FORMAT.fullmatch(display_format):
            frame[name] = _convert_stata_periods(frame[name], _STATA_PERIODS_PER_YEAR[match[1]])
    schemas = {
        frame.columns.get_loc(name): _build_schema(labels, metadata.variable_measure.get(name))
        for name, labels in metadata.variable_value_labels.items()
    }
    weight_column = None
    if suffix in (".sav", ".zsav"):
        weight_column = _find_sav_weight(path, metadata)
    elif suffix == ".por":
        weight_column = _find_portable_weight(path)
    return replace(convert_frame(frame), schemas=schemas, weight_column=weight_column)


def _convert_stata_periods(periods: Any, periods_per_year: int) -> Any:
    """Return the first day of each period."""
    years, period_of_year = np.divmod(periods.to_numpy(float), periods_per_year)
    is_weekly = periods_per_year == 52
    months = 12 * years + (0 if is_weekly else period_of_year * 12 / periods_per_year)
    days = period_of_year * (7 if is_weekly else 0)
    return np.datetime64("1960-01") + months.astype("m8[M]") + days.astype("m8[D]")


def _build_schema(labels: dict[Any, str], measure: str | None) -> ColumnSchema:
    """Return the schema. A label that several codes share gets the code as a suffix."""
    # Stata labels its missing values .a to .z under text codes, beside the numeric ones.
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    names = {format_cell(code): normalize_text(labels[code]) for code in codes}
    name_counts = Counter(names.values())
    return ColumnSchema(
        value_labels={
            code: (f"{name} ({code})" if name_counts[name] > 1 else name) if name else code
            for code, name in names.items()
        },
        is_scale=measure in ("scale", "ordinal") and len(labels) > 2,
    )


def _find_sav_weight(path: Path, metadata: Any) -> str | None:
    """Read the weight variable from the file header, because pyreadstat does not report it.

    The header gives the variable's offset within a case, counted from 1 in 8-byte units.
    """
    with path.open("rb") as stream:
        header = stream.read(80)
    (layout_code,) = struct.unpack_from("<i", header, 64)
    (weight_offset,) = struct.unpack_from("<i" if layout_code in (2, 3) else ">i", header, 76)
    offset = 1
    for name in metadata.column_names:
        if offset == weight_offset:
            return name
        width = metadata.variable_storage_width[name]
        # A string over 255 bytes is split into 256-byte segments that each count as 252 bytes.
        full_segment_count = (width - 1) // 252 if width > 255 else 0
        offset += 32 * full_segment_count + (width - 252 * full_segment_count + 7) // 8
    return None


def _find_portable_weight(path: Path) -> str | None:
    """Read the header record with tag 6, which names the weight variable."""
    with path.open("rb") as stream:
        text = "".join(stream.read(4096).decode("latin-1").splitlines())
    # A record is a tag, a base-30 number and a slash; unless the tag is 4 or 5, that many
    # characters follow. The creation date and time come first.
    match = re.search(r"SPSSPORT.8/.{8}6/.{6}", text)
    position = match.end() if match else len(text)
    while match := _PORTABLE_HEADER_RECORD.match(text, position):
        position = match.end() + (0 if match["tag"] in "45" else int(match["number"], 30))
        if match["tag"] == "6":
            return text[match.end() : position]
    return None
