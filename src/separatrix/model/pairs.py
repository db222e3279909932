"""The table of the pairs over which a multiclass model votes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from separatrix.methods.batch import ExactBatch
from separatrix.methods.multiclass import PairwiseBatch, list_pairs

if TYPE_CHECKING:
    import pandas as pd

_SEARCH_FIELDS = ("objective", "lower_bound", "proven", "tie_broken")


def tabulate_pairs(classifier: PairwiseBatch, classes: Sequence[Any]) -> "pd.DataFrame":
    """Return each pair's `negative` and `positive` class, and what an exact search proved of it."""
    import pandas as pd

    rows = []
    for pair, component in zip(list_pairs(len(classes)), classifier.components, strict=True):
        row = {"negative": classes[pair[0]], "positive": classes[pair[1]]}
        if isinstance(component, ExactBatch):
            row |= {name: getattr(component, name)[0].item() for name in _SEARCH_FIELDS}
        rows.append(row)
    return pd.DataFrame(rows)
