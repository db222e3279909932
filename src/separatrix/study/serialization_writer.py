"""From a `Study` to the text of study.json, version 2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from separatrix.dataset import Subset
from separatrix.io.notes import ShareableNote
from separatrix.persistence.model_file import encode_model
from separatrix.persistence.model_schema import encode_variable
from separatrix.persistence.strict_json import convert_to_builtins
from separatrix.persistence.study_schema import STUDY_FORMAT, TABLE_NAMES, StudyV2
from separatrix.persistence.tables import (
    convert_row_to_record,
    get_column_types,
    iterate_records,
    stream_json,
)
from separatrix.study.paper_tables import get_tables_to_save

if TYPE_CHECKING:
    from separatrix.study.result import Study


def stream_study(study: Study, **digests: str) -> Iterator[str]:
    tables = {name: table for name in TABLE_NAMES if (table := getattr(study, name)) is not None}
    tables |= get_tables_to_save(study)
    fields = {
        **STUDY_FORMAT.build_header(StudyV2),
        "versions": study.versions,
        **_encode_data_summary(study),
        **digests,
        **_encode_config(study),
        **_encode_answer(study),
        "columns": {name: get_column_types(table) for name, table in tables.items()},
    }
    records = {name: iterate_records(table) for name, table in tables.items()}
    return stream_json(convert_to_builtins(fields), records)


def _encode_data_summary(study: Study) -> dict[str, Any]:
    dataset = study.dataset
    return {
        "source": dataset.source,
        "target": dataset.target,
        "classes": dataset.classes,
        "n": study.row_count,
        "class_totals": study.class_totals,
        "subject_count": study.subject_count,
        "dropped_row_count": dataset.dropped_row_count,
        "missing_counts": dataset.missing_counts,
        "excluded_row_counts": dataset.excluded_row_counts,
        "variables": [to_builtins(encode_variable(variable)) for variable in dataset.variables],
        "data_notes": [note for note in dataset.notes if isinstance(note, ShareableNote)],
    }


def _encode_config(study: Study) -> dict[str, Any]:
    config, criterion = study.config, study.config.criterion
    return {
        "methods": config.methods,
        "strategy": config.strategy,
        "subsets": [_get_names(study, subset) for subset in config.subsets],
        "folds": config.folds,
        "seed": config.seed,
        "max_work": config.max_work,
        "criterion": study.criterion,
        "criterion_parameters": {
            "kind": criterion.kind,
            "costs": criterion.costs,
            "target": criterion.target,
        },
        "paper": config.paper,
        "paper_models": config.paper_models,
        "effort": config.effort,
        "force_in": _get_names(study, config.force_in),
        "method_folds": config.method_folds,
        "notes": study.notes,
        "plan_note": study.plan_note,
    }


def _encode_answer(study: Study) -> dict[str, Any]:
    shortest_recalls = study.shortest_recalls
    return {
        "seconds": study.seconds,
        "separable": [_get_names(study, subset) for subset in study.separable],
        "beats_guessing": study.beats_guessing,
        "beats_majority": study.beats_majority,
        "tied_methods": study.tied_methods,
        "selection_reason": study.selection_reason,
        "confusion_matrix": study.confusion_matrix.to_numpy(),
        "recalls": study.recalls.to_numpy(),
        "shortest_recalls": None if shortest_recalls is None else shortest_recalls.to_numpy(),
        "overall": convert_row_to_record(study.overall),
        "shortest": None if study.shortest is None else convert_row_to_record(study.shortest),
        "card": None if study.card is None else convert_row_to_record(study.card),
        "model": study.fitted_model and encode_model(study.fitted_model),
        "shortest_model": study.shortest_fitted_model and encode_model(study.shortest_fitted_model),
        "card_model": study.card_fitted_model and encode_model(study.card_fitted_model),
    }


def _get_names(study: Study, subset: Subset) -> list[str]:
    return [study.dataset.variables[index].name for index in subset]
