"""The default positive class, for label pairs that have a conventional one."""

import re
from collections.abc import Sequence
from typing import Any

from separatrix.io.notes import ShareableNote
from separatrix.io.text_matching import casefold_text
from separatrix.messages import quote_value
from separatrix.option_names import format_option

# These are the positive class beside any other label.
_ADVERSE_WORDS = {
    *("died", "dead", "deceased", "death", "disease", "diseased", "sick", "ill", "abnormal"),
    *("malignant", "defective", "faulty", "fraud", "fraudulent", "default", "defaulted", "spam"),
    *("churn", "churned"),
}
# These are the negative class beside any other label.
_REFERENCE_WORDS = {"control", "healthy", "normal", "benign"}
# A pair needs one word from each of these two.
_POSITIVE_WORDS = {
    *("1", "yes", "y", "true", "t", "positive", "pos", "+", "+ve", "present", "case", "event"),
    *("bad", "poor"),
}
_NEGATIVE_WORDS = {
    *("0", "-1", "no", "n", "false", "f", "negative", "neg", "-", "-ve", "absent", "censored"),
    *("alive", "survived", "living", "well", "good", "ok"),
}
_NEGATION = re.compile(r"(?:not|non|no|un|without)[-_ ]?(.+)")


def find_conventional_positive(labels: Sequence[Any]) -> int | None:
    """Return the index of the positive one of two labels, or None if they are no usual pair."""
    keys = [casefold_text(str(label)).removesuffix(".0") for label in labels]
    indices = [index for index in (0, 1) if _is_positive(keys[index], keys[1 - index])]
    return indices[0] if len(indices) == 1 else None


def describe_default_positive(classes: Sequence[Any]) -> str:
    return ShareableNote(
        f"Took {quote_value(classes[1])} as the positive class; "
        f"{format_option('positive', classes[0])} selects the other."
    )


def _is_positive(key: str, other_key: str) -> bool:
    if other_key.removesuffix("s") in _REFERENCE_WORDS:
        return True
    if key.removesuffix("s") in _REFERENCE_WORDS:
        return False
    if _is_negation(key, other_key):
        return other_key in _NEGATIVE_WORDS
    if _is_negation(other_key, key):
        return key not in _NEGATIVE_WORDS
    return key in _ADVERSE_WORDS or (key in _POSITIVE_WORDS and other_key in _NEGATIVE_WORDS)


def _is_negation(key: str, other_key: str) -> bool:
    return (match := _NEGATION.fullmatch(key)) is not None and match[1] == other_key
