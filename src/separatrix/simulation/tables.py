"""From the counts of each replication to a simulation's tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from separatrix.dataset import Dataset
from separatrix.metrics.joint_counts import OUTCOMES, add_margins, build_column_labels
from separatrix.simulation.experiment import Experiment, ValidationCounts
from separatrix.simulation.result import Simulation
from separatrix.simulation.sources import ContaminatedNormal


def build_simulation(
    experiment: Experiment, counts: ValidationCounts, dataset: Dataset | None
) -> Simulation:
    names, source = [method.name for method in experiment.methods], experiment.source
    rates = counts.correct_counts.sum(axis=2) / counts.class_sizes.sum(axis=1, keepdims=True)
    accuracies = pd.DataFrame(np.where(counts.is_fitted, rates, np.nan), columns=names)
    mean, sd, se = accuracies.agg(["mean", "std", "sem"]).to_numpy()
    summary = {"method": names, "accuracy": mean, "sd": sd, "se": se}
    tables = [
        _build_mean_table(name, index, counts, source.classes) for index, name in enumerate(names)
    ]
    design = source if isinstance(source, ContaminatedNormal) else None
    return Simulation(
        summary=pd.DataFrame(summary).assign(replications=counts.is_fitted.sum(axis=0)),
        tables=pd.concat(tables, ignore_index=True),
        accuracies=accuracies,
        design=design,
        optimal=design.compute_optimal_accuracy() if design else None,
        dataset=dataset,
        replications=experiment.replications,
        train_share=experiment.train_share,
        random_state=experiment.seed,
        notes=tuple(_format_notes(names, counts)),
    )


def _build_mean_table(
    name: str, method_index: int, counts: ValidationCounts, classes: Sequence[Any]
) -> pd.DataFrame:
    is_fitted = counts.is_fitted[:, method_index]
    labels = build_column_labels(classes)
    tables = add_margins(
        counts.correct_counts[is_fitted, method_index], counts.class_sizes[is_fitted]
    )
    cells = pd.DataFrame(tables.reshape(-1, len(OUTCOMES) * len(labels)))
    probabilities = cells.div(cells.iloc[:, -1], axis=0)
    return pd.DataFrame(
        {
            "method": name,
            "outcome": np.repeat(OUTCOMES, len(labels)),
            "group": labels * len(OUTCOMES),
            "probability": probabilities.mean(),
            "sd": probabilities.std(),
            "count": cells.mean(),
        }
    )


def _format_notes(names: list[str], counts: ValidationCounts) -> Iterator[str]:
    total = len(counts.class_sizes)
    for name, failure_count in zip(names, (~counts.is_fitted).sum(axis=0), strict=True):
        if failure_count:
            yield (
                f"{name} gave no rule in {failure_count:,} of {total:,} replications; its figures "
                "cover only the others, which may be the easier ones."
            )
    for name, unproven_count in zip(names, counts.is_unproven.sum(axis=0), strict=True):
        if unproven_count:
            yield (
                f"{name} reached its work limit in {unproven_count:,} of {total:,} replications "
                "and used an unproven rule."
            )
