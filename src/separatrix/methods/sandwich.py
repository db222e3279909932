"""Cluster-robust (sandwich) variances, for data with several cases per subject."""

import numpy as np

from separatrix.arrays import FloatArray, IntArray


def sum_by_subject(values: FloatArray, subjects: IntArray) -> FloatArray:
    """Return `[subject, column]` sums of `values[case, column]`, for the subjects that occur."""
    order = np.argsort(subjects, kind="stable")
    starts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
    return np.add.reduceat(values[order], starts, axis=0)


def compute_clustered_se(influences: FloatArray, subjects: IntArray) -> tuple[FloatArray, int]:
    """Return standard errors from `influences[case, term]`, and their degrees of freedom.

    With G subjects the variance has the factor G / (G - 1), and there are G - 1 degrees of freedom.
    """
    sums = sum_by_subject(influences, subjects)
    dof = len(sums) - 1
    factor = len(sums) / dof if dof else np.nan
    return np.sqrt(factor * np.square(sums).sum(axis=0)), dof
