"""The schemas of a saved study, which docs/saved-studies.md describes.

A released schema is frozen. It does not refer to the columns that a study computes today, so a
change to those needs a new version here and cannot make an old file unreadable.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from separatrix.persistence.tables import ColumnTypes, Record
from separatrix.persistence.versioning import FileFormat

Label = str | bool | int | float
Count = Annotated[int, Meta(ge=0)]
SubsetNames = list[str]
# An estimate, and the lower and upper limits of its interval.
Estimate = tuple[float | None, float | None, float | None]
# Variables and models are embedded in the form of a model file, which has its own schemas.
Embedded = dict[str, Any]

TABLE_NAMES = (
    *("errors", "coefficients", "best_m2", "recommended", "differences", "regression"),
    *("steps", "selection_frequencies"),
)
PAPER_TABLE_NAMES = ("paper_steps", "paper_leave_one_out")
ERROR_COLUMNS_V1 = (
    *("method", "features", "n_errors", "m1", "m2", "diff", "m1_diff", "m2_diff"),
    *("m1_min", "m1_low", "m1_median", "m1_high", "m1_max"),
    *("m2_min", "m2_low", "m2_median", "m2_high", "m2_max"),
    *("oob", "error", "error_low", "error_high", "folds", "proven_folds"),
    *("sensitivity", "sensitivity_low", "sensitivity_high"),
    *("specificity", "specificity_low", "specificity_high"),
    *("oob_low", "oob_high", "majority_error", "size", "n_on_boundary", "proven"),
)
ERROR_COLUMNS_V2 = (
    *ERROR_COLUMNS_V1,
    *("loss", "loss_low", "loss_high", "auc", "auc_low", "auc_high"),
    *("ppv", "ppv_low", "ppv_high", "npv", "npv_low", "npv_high"),
    *("guessing_loss", "n_terms", "balanced_error", "balanced_error_low", "balanced_error_high"),
)
MULTICLASS_ERROR_COLUMNS_V2 = tuple(
    name
    for name in ERROR_COLUMNS_V2
    if not name.startswith(("sensitivity", "specificity", "auc", "ppv", "npv"))
)
COEFFICIENT_COLUMNS_V1 = (
    *("method", "features", "term", "estimate"),
    *("min", "low", "median", "high", "max"),
    *("ci_low", "ci_high", "sign", "unit", "unit_low", "unit_high"),
)
COEFFICIENT_COLUMNS_V2 = (*COEFFICIENT_COLUMNS_V1, "selection_frequency")


class Case(Struct, kw_only=True, omit_defaults=True):
    """`y` is -1 or +1 in a version 1 study, and an index into `classes` in a case file."""

    row: int
    id: str | None = None
    y: int
    subject: Count | None = None
    weight: Annotated[float, Meta(ge=0)] | None = None
    x: list[float]


class _CommonFields(Struct, kw_only=True):
    """The fields of versions 1 and 2."""

    versions: dict[str, str]
    source: str
    target: str
    classes: Annotated[list[Label], Meta(min_length=2)]
    n: Count
    variables: list[Embedded]
    data_notes: list[str]
    notes: list[str]
    methods: list[str]
    strategy: Literal["all", "list", "stepwise", "separating"]
    subsets: list[SubsetNames]
    folds: Count
    seed: Count
    max_work: Count
    seconds: dict[str, float]
    separable: list[SubsetNames]
    beats_guessing: bool
    beats_majority: bool
    tied_methods: list[str]
    overall: Record
    model: Embedded | None
    columns: dict[str, ColumnTypes]
    errors: list[Record]
    coefficients: list[Record]
    best_m2: list[Record]
    recommended: list[Record]
    differences: list[Record]
    regression: list[Record]
    steps: list[Record] | None = None


class StudyV1(_CommonFields, kw_only=True):
    cases: list[Case]
    losses: list[bytes]


class CriterionV2(Struct):
    kind: Literal["errors", "balanced", "costs", "sensitivity", "specificity"]
    costs: tuple[float, ...]
    target: float


class StudyV2(_CommonFields, kw_only=True):
    """It holds no case, and only the `data_notes` that quote no cell."""

    # These identify the case files that belong to the study.
    data_digest: str | None = None
    losses_digest: str | None = None
    class_totals: list[float]
    subject_count: Count | None
    dropped_row_count: Count
    missing_counts: list[tuple[str, Count]]
    excluded_row_counts: list[tuple[str, Count]]
    criterion: str
    criterion_parameters: CriterionV2
    paper: bool
    effort: float | None
    force_in: SubsetNames
    method_folds: list[Count]
    plan_note: str
    selection_reason: Literal["default", "evidence", "separation", "smallest"]
    confusion_matrix: list[list[float | None]]
    recalls: list[Estimate]
    shortest: Record | None
    shortest_recalls: list[Estimate] | None
    shortest_model: Embedded | None
    card: Record | None
    card_model: Embedded | None
    selection_frequencies: list[Record] | None = None
    paper_models: Literal["none", "all", "separable"] = "none"
    paper_steps: list[Record] | None = None
    paper_leave_one_out: list[Record] | None = None


class CaseDataV1(Struct, kw_only=True):
    """`notes` has all of the reader's notes, including those that quote cells."""

    notes: list[str]
    cases: list[Case]


class CaseLossesV1(Struct, kw_only=True):
    """For each row of `errors`, one byte per case, compressed with zlib."""

    losses: list[bytes]


STUDY_FORMAT = FileFormat("study", {1: StudyV1, 2: StudyV2})
CASE_DATA_FORMAT = FileFormat("case-data", {1: CaseDataV1})
CASE_LOSSES_FORMAT = FileFormat("case-losses", {1: CaseLossesV1})
