"""The cell texts that denote a missing value without being declared."""

_TOKENS = (
    *("", ".", "?", "NA", "N/A", "N.A.", "<NA>", "NaN", "NaT", "NULL"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!", "#NAME?", "#NV"),
)
MISSING_TOKENS = frozenset({*_TOKENS, *(token.casefold() for token in _TOKENS)})
# In a text column these may be real levels, such as a negative test or no medication.
NUMERIC_MISSING_TOKENS = frozenset(
    {*MISSING_TOKENS, "-", "--", "..", "\N{EN DASH}", "\N{EM DASH}", "none", "missing"}
)


def is_missing(key: str) -> bool:
    """Return whether a casefolded cell is missing in any column."""
    return key in MISSING_TOKENS


def is_missing_number(key: str) -> bool:
    """Return whether a casefolded cell is missing in a numeric column."""
    return key in NUMERIC_MISSING_TOKENS
