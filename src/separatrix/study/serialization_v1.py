"""Converting the content of a version 1 study.json to version 2."""

from collections import Counter
from typing import Any

import numpy as np
from msgspec.structs import asdict

from separatrix.dataset import INTERCEPT
from separatrix.persistence import study_schema
from separatrix.persistence.study_schema import CriterionV2, StudyV1, StudyV2
from separatrix.persistence.tables import Record
from separatrix.persistence.versioning import require
from separatrix.study.class_tables import compute_confusion_shares


def upgrade_document(document: StudyV1) -> StudyV2:
    """Convert version 1, whose criterion is plain errors. Measures that it lacks are null."""
    term_counts = Counter(
        (record.get("method"), record.get("features"))
        for record in document.coefficients
        if record.get("term") != INTERCEPT and record.get("estimate")
    )
    linear_rules = {(row.get("method"), row.get("features")) for row in document.coefficients}
    added_columns = study_schema.ERROR_COLUMNS_V2[len(study_schema.ERROR_COLUMNS_V1) :]
    added_types = dict.fromkeys(added_columns, "number") | {"n_terms": "integer"}

    def upgrade_record(record: Record) -> Record:
        rule = record.get("method"), record.get("features")
        return {
            **dict.fromkeys(added_columns),
            **record,
            **{f"loss{end}": record.get(f"error{end}") for end in ("", "_low", "_high")},
            "balanced_error": 1 - float(_get_recalls(record)[:, 0].mean()),
            "guessing_loss": record.get("majority_error"),
            "n_terms": term_counts[rule] if rule in linear_rules else record.get("size"),
        }

    fields = {name: value for name, value in asdict(document).items() if hasattr(StudyV2, name)}
    columns: dict[str, Any] = dict(document.columns)
    for name in ("errors", "best_m2", "recommended"):
        fields[name] = list(map(upgrade_record, fields[name]))
        columns[name] = columns.get(name, {}) | added_types
    fields["coefficients"] = [row | {"selection_frequency": None} for row in document.coefficients]
    columns["coefficients"] = columns.get("coefficients", {}) | {"selection_frequency": "number"}
    subjects = {case.subject for case in document.cases} - {None}
    fields.update(columns=columns, data_notes=[], overall=upgrade_record(document.overall))
    class_totals = [float(sum(case.y == sign for case in document.cases)) for sign in (-1, 1)]
    recalls = _get_recalls(document.overall)
    require(all(class_totals), "its cases do not match the study's variables and classes")
    confusion = compute_confusion_shares(recalls[:, 0], 1 - np.eye(2), np.array(class_totals))
    return StudyV2(
        **fields,
        class_totals=class_totals,
        subject_count=len(subjects) or None,
        dropped_row_count=0,
        missing_counts=[],
        excluded_row_counts=[],
        criterion="errors",
        criterion_parameters=CriterionV2("errors", (), 0.0),
        paper=True,
        paper_models="all",
        effort=None,
        force_in=[],
        method_folds=[],
        plan_note="",
        selection_reason="smallest",
        confusion_matrix=confusion.tolist(),
        recalls=recalls.tolist(),
        shortest=None,
        shortest_recalls=None,
        shortest_model=None,
        card=None,
        card_model=None,
    )


def _get_recalls(record: Record) -> np.ndarray:
    """Return `[class, 3]`: each class's recall and its two limits."""
    names, suffixes = ("specificity", "sensitivity"), ("", "_low", "_high")
    return np.array([[record.get(name + end) for end in suffixes] for name in names], dtype=float)
