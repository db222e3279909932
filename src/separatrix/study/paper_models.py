"""Shinmura's numbering of the models, which are the subsets of the variables that a study tried."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from separatrix.dataset import Subset

if TYPE_CHECKING:
    from separatrix.study.result import Study

# Tables 3 and 5 list this many separable models, and Table 4 this many others, as the paper's does.
_MAX_SEPARABLE_MODELS, _MAX_OVERLAPPING_MODELS = 16, 4


def build_model_table(study: Study, separable_only: bool) -> pd.DataFrame:
    """Return `features`, `variables`, `size` and `separable`, indexed by model number.

    `variables` holds the variables' numbers, counted from 1, as in the paper's "1,2,4".
    """
    subsets = _sort_subsets(study)
    separable = set(study.separable)
    table = pd.DataFrame(
        {
            "features": list(map(study.dataset.format_subset, subsets)),
            "variables": [",".join(str(index + 1) for index in subset) for subset in subsets],
            "size": list(map(len, subsets)),
            "separable": [subset in separable for subset in subsets],
        },
        index=pd.RangeIndex(1, len(subsets) + 1, name="model"),
    )
    return table[table["separable"]] if separable_only else table


def select_detailed_models(models: pd.DataFrame) -> pd.DataFrame:
    """Return the models of Tables 3 to 5: the separable ones, and the first of the others.

    Of too many separable models, the first (the largest) and the last (the smallest) are kept.
    """
    separable, overlapping = models[models["separable"]], models[~models["separable"]]
    if len(separable) > _MAX_SEPARABLE_MODELS:
        separable = separable.iloc[[0, *range(1 - _MAX_SEPARABLE_MODELS, 0)]]
    return pd.concat([separable, overlapping.head(_MAX_OVERLAPPING_MODELS)])


def _sort_subsets(study: Study) -> list[Subset]:
    """Sort the separable subsets first, and larger subsets before smaller ones.

    The paper states no order within a size. Its order results from ranking the variables of the
    smallest separable subset first, from the last backward, and then the others from the first.
    """
    separable = set(study.separable)
    smallest = min(study.separable, key=len, default=())

    def get_sort_key(subset: Subset) -> tuple[bool, int, list[int]]:
        ranks = sorted(-1 - index if index in smallest else index for index in subset)
        return subset not in separable, -len(subset), ranks

    return sorted(study.config.subsets, key=get_sort_key)
