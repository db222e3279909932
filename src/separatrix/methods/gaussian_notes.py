"""The notes that name the class and the columns for which a Gaussian fit used a fallback."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from separatrix.arrays import BoolArray, FloatArray
from separatrix.messages import format_count, format_list, quote_value


def format_column_notes(
    template: str, is_affected: BoolArray, classes: Sequence[Any], terms: Sequence[str]
) -> Iterator[str]:
    """Fill in `{label}` and `{columns}` for each affected class of `is_affected[class, column]`."""
    for label, is_class_affected in zip(classes, is_affected, strict=False):
        if names := [quote_value(terms[j]) for j in np.flatnonzero(is_class_affected).tolist()]:
            yield template.format(label=quote_value(label), columns=format_list(names))


def format_small_class_notes(
    classes: Sequence[Any], case_counts: FloatArray, pooled_fractions: FloatArray
) -> Iterator[str]:
    for label, case_count, fraction in zip(classes, case_counts, pooled_fractions, strict=False):
        if fraction > 0:
            yield (
                f"Class {quote_value(label)} has {format_count(round(case_count), 'case')}, too "
                "few for a covariance matrix of its own, so the pooled one makes up "
                f"{fraction * 100:.0f} % of it."
            )
