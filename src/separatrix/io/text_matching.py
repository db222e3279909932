"""Normalization of text, and lookup of column names and labels as users type them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

# A list-valued option: "a,b" from the command line, or any iterable from Python.
NamesOption = str | Iterable[object] | None

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u200e\u200f\ufeff]")
_WORD_SEPARATOR = re.compile(r"(?<!\d)[ _.]|[ _.](?!\d)")
_ESCAPED_FORMULA_PREFIXES = ("'=", "'@", "'+", "'-")
# The number of separators that one name may contain and still be recognized in a list.
_MAX_NAME_PARTS = 8


def normalize_text(text: str) -> str:
    """Return the text as displayed: in NFC, without stray whitespace or invisible characters.

    The apostrophe with which CSV writers escape a formula, as in `'+ve`, is removed too.
    """
    # Most cells are plain words or numbers.
    if text.isascii() and text.replace(".", "").lstrip("-").isalnum():
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    if text.startswith(_ESCAPED_FORMULA_PREFIXES):
        text = text[1:]
    return " ".join(text.split())


def casefold_text(text: str) -> str:
    """Return a comparison key that also ignores letter case and full-width forms."""
    text = normalize_text(text)
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).casefold()


def _remove_word_separators(text: str) -> str:
    return _WORD_SEPARATOR.sub("", casefold_text(text))


class NameIndex:
    """Looks a name up exactly, then ignoring letter case, then ignoring word separators."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        # One mapping per key function, built on first use.
        self._mappings: list[dict[str, list[int]]] = []

    def find_indices(self, name: str) -> Sequence[int]:
        """Return the indices of the strictest matches; more than one means `name` is ambiguous."""
        for level, make_key in enumerate((normalize_text, casefold_text, _remove_word_separators)):
            if level == len(self._mappings):
                self._mappings.append({})
                for index, known_name in enumerate(self._names):
                    self._mappings[level].setdefault(make_key(known_name), []).append(index)
            if indices := self._mappings[level].get(make_key(name)):
                return indices
        return ()

    def split_names(self, option: NamesOption) -> list[str]:
        """Return the names in an option such as `a,b`. A known name may contain commas."""
        if not isinstance(option, str):
            return [] if option is None else [str(name) for name in option]
        parts, names = option.split(","), []
        while parts:
            lengths = range(min(len(parts), _MAX_NAME_PARTS), 1, -1)
            length = next((n for n in lengths if self.find_indices(",".join(parts[:n]))), 1)
            names.append(",".join(parts[:length]).strip())
            del parts[:length]
        return [name for name in names if name]

    def split_assignments(self, option: object) -> list[tuple[str | None, str]]:
        """Return the (name, value) pairs of an option such as `age=0,999`, a list or a mapping.

        The name is None for an item that is only a value.
        """
        if isinstance(option, Mapping):
            return [(str(name), str(item)) for name in option for item in _to_list(option[name])]
        if not isinstance(option, str):
            return [self._split_assignment(str(item)) for item in _to_list(option)]
        parts, assignments = option.split(","), []
        while parts:
            # The parts up to the next "=" are one item if they spell a name with commas.
            length = next((i for i, part in enumerate(parts, 1) if "=" in part), 1)
            if not self.find_indices(",".join(parts[:length]).rpartition("=")[0]):
                length = 1
            assignments.append(self._split_assignment(",".join(parts[:length])))
            del parts[:length]
        return assignments

    def _split_assignment(self, item: str) -> tuple[str | None, str]:
        # The value may contain "=" too, as in `size=>=50`.
        for match in re.finditer("=", item):
            if self.find_indices(item[: match.start()]):
                return item[: match.start()], item[match.end() :]
        name, _, value = item.rpartition("=")
        return (name, value) if re.search(r"\w", name) else (None, item)

    def find_subset_indices(self, subsets: Iterable[object]) -> set[int] | None:
        """Return the indices of the names in labels such as `a+b`; None if a name is unknown."""
        indices: set[int] = set()
        for subset in _to_list(subsets):
            label = "+".join(map(str, _to_list(subset)))
            parts = [match.span() for match in re.finditer(r"(?:^|(?<=[+,]))[^+,]*", label)]
            unmatched = {i for i, (start, end) in enumerate(parts) if label[start:end].strip()}
            # A name may contain "+" or ",", so every run of consecutive parts is looked up.
            for first, (start, _) in enumerate(parts):
                for last in range(first, min(first + _MAX_NAME_PARTS, len(parts))):
                    name = label[start : parts[last][1]].strip()
                    unwrapped = name.removeprefix("(").removesuffix(")")
                    if found := self.find_indices(name) or self.find_indices(unwrapped):
                        indices.update(found)
                        unmatched -= set(range(first, last + 1))
            if unmatched:
                return None
        return indices


def _to_list(value: object) -> list[object]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]
