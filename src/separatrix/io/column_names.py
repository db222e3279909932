"""What a column's name says about its role: an identifier, a date, survey metadata."""

import re
from collections.abc import Iterable
from functools import lru_cache

from separatrix.io.text_matching import casefold_text
from separatrix.limits import MAX_COLUMNS

_SUBJECT_WORDS = {
    *("patient", "pat", "pt", "subject", "subj", "participant", "respondent", "student"),
    *("person", "individual", "donor", "animal", "mouse", "rat"),
}
_UNIT_WORDS = {"sample", "specimen", "case", "record", "user", "study", "serial", "row"}
_IDENTIFIER_WORDS = {"id", "uid", "uuid", "identifier", "mrn", "rowid", "rownames", "seqn"}
_SUBJECT_IDENTIFIER = re.compile(
    rf"({'|'.join(_SUBJECT_WORDS)})(u?id|identifier|no|nr|num|number|code|name)"
    rf"|id({'|'.join(_SUBJECT_WORDS)})|u?subjid|mrn"
)
_UNIT_IDENTIFIER = re.compile(
    rf"({'|'.join(_UNIT_WORDS)})(id|no|nr)|(case|sample|record|serial|row)(number|num|code)"
    r"|unnamed\d+|.*(番号|编号)"
)
# These also abbreviate a diagnosis or a political party.
_IDENTIFIER_ACRONYMS = {"pid", "eid"}
# Every identifier's name contains one of these, so one search rules out most other names.
_IDENTIFIER_FRAGMENT = re.compile(
    "|".join([*_SUBJECT_WORDS, *_UNIT_WORDS, *_IDENTIFIER_WORDS, "unnamed", "番号", "编号"])
)
_CONTACT_WORDS = {
    *("phone", "telephone", "tel", "mobile", "fax", "ssn", "nhs", "passport", "iban"),
    *("zip", "zipcode", "postcode", "postal"),
}
_COUNTER_WORDS = {"no", "nr", "num", "number", "code", "key", "#"}
_COUNTER_NAMES = {
    *("index", "idx", "row", "obs", "observation", "case", "record", "serial", "seq", "order"),
    *("numero", "nummer", "sample", "specimen"),
}
_MEASUREMENT_WORDS = {
    *("age", "years", "weight", "height", "length", "width", "size", "score", "points", "dose"),
    *("temperature", "pressure", "rate", "income", "price", "duration", "kg", "cm", "mm", "mg"),
}
_DATE_WORDS = {"date", "datum", "fecha", "dob", "birthdate", "timestamp", "日付"}
# The first names occur only in the exports of data-collection tools. The others may also be
# measurements, so they count as metadata only beside one of the first.
_METADATA_MARKER = re.compile(
    r"(response|respondent|collector|submission)id|ipaddr(ess)?|distributionchannel|recordeddate"
    r"|submitdate|(user|start)language|durationinseconds|lastpage|redcap.+"
)
_METADATA = re.compile(
    r"status|progress|finished|duration|(location)?(latitude|longitude|accuracy)|seed"
    r"|interviewtime|recipient.+|externalreference|.*(recaptchascore|complete|pagesubmit"
    r"|firstclick|lastclick|clickcount)"
)


@lru_cache(maxsize=8)
def _split_words(name: str) -> list[str]:
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+|#", casefold_text(spaced_name)) or [""]


def _join_words(name: str) -> str:
    return "".join(_split_words(name))


def is_subject_identifier_name(name: str) -> bool:
    """Return whether the name is like `patient_id`, which is never a measurement."""
    return _SUBJECT_IDENTIFIER.fullmatch(_join_words(name)) is not None


def is_subject_name(name: str) -> bool:
    """Return whether the name is like `Subject`, which may also be a category with few levels."""
    return _join_words(name) in _SUBJECT_WORDS - {"pat", "pt"}


def is_identifier_name(name: str) -> bool:
    words = _split_words(name)
    return bool(
        {words[0], words[-1]} & _IDENTIFIER_WORDS
        or _UNIT_IDENTIFIER.fullmatch("".join(words))
        or is_subject_identifier_name(name)
    )


def is_identifier_acronym(name: str) -> bool:
    words = _split_words(name)
    return bool({words[0], words[-1]} & _IDENTIFIER_ACRONYMS)


@lru_cache(maxsize=MAX_COLUMNS)
def is_identifier_like(name: str) -> bool:
    """Return whether any of the tests for an identifier's name passes."""
    if not _IDENTIFIER_FRAGMENT.search(casefold_text(name)):
        return False
    tests = is_identifier_name, is_subject_name, is_specimen_name, is_identifier_acronym
    return any(test(name) for test in tests)


def is_contact_name(name: str) -> bool:
    return not _CONTACT_WORDS.isdisjoint(_split_words(name))


def is_counter_name(name: str) -> bool:
    """Return whether the name is an identifier's, provided that nearly all values are distinct."""
    return _split_words(name)[-1] in _COUNTER_WORDS or _join_words(name) in _COUNTER_NAMES


def is_specimen_name(name: str) -> bool:
    return _join_words(name) in ("sample", "specimen")


def is_measurement_name(name: str) -> bool:
    return not _MEASUREMENT_WORDS.isdisjoint(_split_words(name))


def is_date_name(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(_split_words(name))


def find_metadata_names(names: Iterable[str]) -> set[str]:
    """Return the columns in which a survey or registry tool describes the data collection."""
    keys = {name: re.sub(r"[\W_]+", "", name).casefold() for name in names}
    markers = {name for name, key in keys.items() if _METADATA_MARKER.fullmatch(key)}
    # A lone respondent ID is common in tables that people assemble themselves.
    if all(keys[name].endswith("id") for name in markers) and len(markers) < 2:
        return set()
    return markers | {name for name, key in keys.items() if _METADATA.fullmatch(key)}
