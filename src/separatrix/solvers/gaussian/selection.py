"""The class with the highest score. NumPy's `argmax` is slow along so short an axis."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.solvers.jit import kernel


def select_classes(class_scores: FloatArray) -> IntArray:
    """Return the best class for each case of `class_scores[class, case]`.

    A tie goes to the later class, so that the positive class takes the boundary.
    """
    classes = np.empty(class_scores.shape[1], np.int64)
    _select_classes(np.ascontiguousarray(class_scores.T), classes)
    return classes


@kernel
def _select_classes(scores: FloatArray, classes: IntArray) -> None:
    for i in range(len(classes)):
        best_class, best_score = 0, scores[i, 0]
        for c in range(1, scores.shape[1]):
            is_best = scores[i, c] >= best_score
            best_class = c if is_best else best_class
            best_score = scores[i, c] if is_best else best_score
        classes[i] = best_class
