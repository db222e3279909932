"""The columns of the small table that the reading tests extend."""

import math

ROW_COUNT = 24
SIZE = [round(5 + math.sin(i), 3) for i in range(ROW_COUNT)]
STATUS = ["sick"] * 12 + ["well"] * 12


def repeat_values(*values):
    return [values[i % len(values)] for i in range(ROW_COUNT)]


def replace_sizes(**cells):
    """Keywords such as `row2` are row numbers in the file."""
    return {"size": [cells.get(f"row{i + 2}", value) for i, value in enumerate(SIZE)]}


def join_notes(dataset):
    return " ".join(dataset.notes)
