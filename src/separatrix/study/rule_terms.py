"""The length of a rule, by which a study finds the shortest."""

import numpy as np

from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import ClassifierBatch, LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.methods.multiclass import CompositeBatch
from separatrix.methods.points_card import CardBatch


def count_terms(classifier: ClassifierBatch, column_count: int, class_count: int) -> int:
    """Return the number of terms in all the formulas of a batch of one, without intercepts."""
    match classifier:
        case LinearBatch() | LinearMulticlassBatch() | AdditiveBatch():
            return int(np.count_nonzero(classifier.coef[0]))
        case CardBatch():
            return int(classifier.term_counts[0])
        case CompositeBatch():
            return sum(count_terms(part, column_count, 2) for part in classifier.components)
    # Otherwise it counts as a quadratic form; with three or more classes, one for each.
    return column_count * (column_count + 3) // 2 * (class_count if class_count > 2 else 1)
