"""From the content of study.json to a `Study` without its cases."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec import convert
from msgspec.structs import asdict

from separatrix.criteria import Criterion
from separatrix.dataset import Dataset, Subset, get_term_names
from separatrix.io.notes import ShareableNote
from separatrix.persistence import study_schema
from separatrix.persistence.model_file import decode_model
from separatrix.persistence.model_schema import VariableSchema, decode_variable
from separatrix.persistence.study_schema import TABLE_NAMES, StudyV2
from separatrix.persistence.tables import Record, build_table
from separatrix.persistence.versioning import require
from separatrix.study.class_tables import (
    build_confusion_table,
    build_recall_table,
)
from separatrix.study.config import StudyConfig
from separatrix.study.result import Study


def build_study(document: StudyV2) -> Study:
    """Raise `ValueError` if the parts of `document` contradict each other."""
    dataset = _build_empty_dataset(document)
    indices = {variable.name: index for index, variable in enumerate(dataset.variables)}

    def convert_subset(names: list[str]) -> Subset:
        require(indices.keys() >= set(names), "a subset has an unknown variable")
        return tuple(indices[name] for name in names)

    def build_row(record: Record) -> pd.Series:
        row = build_table("overall", [record], document.columns["errors"]).iloc[0]
        require(row.name in tables["errors"].index, "a chosen rule is not in its table of errors")
        return row

    tables = _build_tables(document)
    overall = build_row(document.overall)
    require(overall.name in tables["recommended"].index, "its overall rule is not recommended")
    require(len(document.class_totals) == len(document.classes), "its class totals do not match")
    config = StudyConfig(
        methods=tuple(document.methods),
        strategy=document.strategy,
        subsets=tuple(map(convert_subset, document.subsets)),
        folds=document.folds,
        seed=document.seed,
        max_work=document.max_work,
        criterion=Criterion(**asdict(document.criterion_parameters), classes=dataset.classes),
        paper=document.paper,
        paper_models=document.paper_models,
        effort=document.effort,
        force_in=convert_subset(document.force_in),
        method_folds=tuple(document.method_folds),
    )
    return Study(
        config=config,
        dataset=dataset,
        losses=None,
        class_totals=tuple(document.class_totals),
        row_count=document.n,
        subject_count=document.subject_count,
        **tables,
        overall=overall,
        shortest=None if document.shortest is None else build_row(document.shortest),
        card=None if document.card is None else build_row(document.card),
        recalls=build_recall_table(document.recalls, dataset.classes),
        shortest_recalls=(
            None
            if document.shortest_recalls is None
            else build_recall_table(document.shortest_recalls, dataset.classes)
        ),
        confusion_matrix=build_confusion_table(document.confusion_matrix, dataset.classes),
        selection_reason=document.selection_reason,
        fitted_model=decode_model(document.model) if document.model else None,
        shortest_fitted_model=(
            decode_model(document.shortest_model) if document.shortest_model else None
        ),
        card_fitted_model=decode_model(document.card_model) if document.card_model else None,
        beats_guessing=document.beats_guessing,
        separable=tuple(map(convert_subset, document.separable)),
        seconds=document.seconds,
        versions=document.versions,
        notes=tuple(document.notes),
        plan_note=document.plan_note,
        saved_paper_tables={
            name: build_table(name, records, document.columns.get(name, {}))
            for name in study_schema.PAPER_TABLE_NAMES
            if (records := getattr(document, name)) is not None
        },
    )


def _build_empty_dataset(document: StudyV2) -> Dataset:
    variables = tuple(map(decode_variable, convert(document.variables, list[VariableSchema])))
    return Dataset(
        X=np.empty((0, len(get_term_names(variables)))),
        y=np.empty(0, dtype=np.int64),
        row_ids=np.empty(0, dtype=np.int64),
        classes=tuple(document.classes),
        variables=variables,
        target=document.target,
        source=document.source,
        notes=tuple(map(ShareableNote, document.data_notes)),
        dropped_row_count=document.dropped_row_count,
        missing_counts=tuple(document.missing_counts),
        excluded_row_counts=tuple(document.excluded_row_counts),
    )


def _build_tables(document: StudyV2) -> dict[str, Any]:
    error_columns: tuple[str, ...] = study_schema.ERROR_COLUMNS_V2
    if len(document.classes) > 2:
        error_columns = study_schema.MULTICLASS_ERROR_COLUMNS_V2
    required_columns = {
        **dict.fromkeys(("errors", "best_m2", "recommended"), error_columns),
        "coefficients": study_schema.COEFFICIENT_COLUMNS_V2,
        "differences": ("method", "features", "tied"),
    }
    tables: dict[str, Any] = dict.fromkeys(TABLE_NAMES)
    for name in TABLE_NAMES:
        if (records := getattr(document, name)) is not None:
            column_types = document.columns.get(name, {})
            missing = [key for key in required_columns.get(name, ()) if key not in column_types]
            require(not missing, f"its table {name} lacks the columns {', '.join(missing)}")
            tables[name] = build_table(name, records, column_types)
    rule_index = tables["errors"].index
    require(
        tables["differences"].index.equals(rule_index)
        and tables["recommended"].index.isin(rule_index).all(),
        "its tables do not match",
    )
    return tables
