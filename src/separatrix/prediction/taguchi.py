"""The columns that `predict` adds for a Mahalanobis-Taguchi model."""

from typing import Any

import numpy as np

from separatrix.arrays import FloatArray, IntArray
from separatrix.methods.taguchi_unit_space import UnitSpace
from separatrix.model.fitted_model import FittedModel


def build_distance_columns(
    model: FittedModel, X: FloatArray, class_indices: IntArray
) -> dict[str, list[Any]]:
    """Return each case's `distance`, the `threshold`, and a flagged case's `contributors`."""
    unit_space = UnitSpace.from_batch(model.classifier)
    is_flagged = class_indices != unit_space.reference_index
    contributors = np.full(len(X), "", dtype=object)
    contributors[is_flagged] = unit_space.format_contributors(X[is_flagged], model.terms)
    return {
        "distance": unit_space.compute_distances(X).tolist(),
        "threshold": [unit_space.threshold] * len(X),
        "contributors": contributors.tolist(),
    }
