"""How stable each case's predicted class is across the folds."""

from collections.abc import Iterator

import numpy as np

from separatrix.report.columns import CountColumn, TextColumn
from separatrix.report.document import Block, Collapsible, Paragraph, Table
from separatrix.report.documents import data
from separatrix.report.formatting import format_percent
from separatrix.report.study_view import StudyView
from separatrix.study.averaging import MAX_STORED_LOSS

# A case is unstable if the minority prediction has more than this share of its folds.
_MAX_STABLE_SHARE = 0.1
_CATEGORIES = ("Nearly always right", "Unstable", "Nearly always wrong")


def build_stability_blocks(view: StudyView) -> Iterator[Block]:
    study, dataset = view.study, view.dataset
    if study.losses is None:
        return
    stored_losses = study.losses[study.errors.index.get_loc(study.overall.name)]
    # Rounding undoes the quantization of an error rate such as 1/10.
    error_rates = (stored_losses / MAX_STORED_LOSS).round(2)
    categories = (error_rates > _MAX_STABLE_SHARE) * 1 + (error_rates >= 1 - _MAX_STABLE_SHARE)
    counts = np.zeros((len(dataset.classes), len(_CATEGORIES)))
    np.add.at(counts, (dataset.y, categories), dataset.weights)
    unstable_share = format_percent(counts[:, 1].sum() / counts.sum())
    yield Table(
        [
            TextColumn("Class", [*dataset.classes, "All"]),
            *map(CountColumn, _CATEGORIES, np.vstack([counts, counts.sum(axis=0)]).T),
        ],
        "Each case was classified by the best rule's method, refitted to each fold that left the "
        f"case out. It is unstable if those rules were right between {_MAX_STABLE_SHARE:.0%} and "
        f"{1 - _MAX_STABLE_SHARE:.0%} of the time. For these cases, {unstable_share} of all, "
        "another sample could well have given another answer.",
    )
    for index in (1, 2):
        row_ids = dataset.row_ids[categories == index].tolist()
        if row_ids:
            rows = data.format_row_list(dataset, row_ids, limit=len(row_ids))
            yield Collapsible(_CATEGORIES[index], [Paragraph(f"These are in {rows}.")])
