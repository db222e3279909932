"""Excluding a column that is the class in another form, which every rule would select."""

from dataclasses import replace

import numpy as np

from separatrix.dataset import Dataset, Subset
from separatrix.io.leakage import is_class_copy
from separatrix.io.notes import ShareableNote
from separatrix.messages import format_list, quote_value
from separatrix.option_names import format_option


def drop_class_copies(dataset: Dataset, kept: Subset = ()) -> Dataset:
    """Return the dataset without the variables that copy the class, unless no other is left.

    The file reader does this for the command; `kept` lists variables that the caller asked for.
    """
    first_rows = dataset.X[[np.argmax(dataset.y == index) for index in range(len(dataset.classes))]]
    is_constant_by_class = (first_rows[dataset.y] == dataset.X).all(axis=0)
    if not is_constant_by_class.any():
        return dataset
    copies = []
    for index in range(len(dataset.variables)):
        columns = dataset.get_column_indices((index,))
        if index not in kept and is_constant_by_class[columns].all():
            codes = np.unique(dataset.X[:, columns], axis=0, return_inverse=True)[1].ravel()
            copies += [index] if is_class_copy(codes, dataset.y) else []
    remaining = tuple(index for index in range(len(dataset.variables)) if index not in copies)
    if not copies or not remaining:
        return dataset
    names = format_list(quote_value(dataset.variables[index].name) for index in copies)
    note = ShareableNote(
        f"Left out {names}: a copy of the class. A list in {format_option('subsets')} can name it."
    )
    return replace(dataset.select_variables(remaining), notes=(*dataset.notes, note))
