"""`separatrix compare`: a study of methods and subsets."""

from pathlib import Path
from typing import Annotated

from separatrix.cli import options, output
from separatrix.cli.data_options import DataOptions, add_data_options
from separatrix.cli.options import EXECUTION_PANEL, OUTPUT_PANEL, define_flag, define_option
from separatrix.cli.progress import StatusLine, run_with_status
from separatrix.cli.values import parse_work_limit
from separatrix.exceptions import InputError
from separatrix.methods.parameters import DEFAULT_REPLICATE_WORK
from separatrix.methods.registry import PAPER_METHODS
from separatrix.persistence.file_names import CARD_MODEL_FILE, MODEL_FILE

_STUDY_PANEL = "What to study"

_Criterion = Annotated[
    str,
    define_option(
        "CHOICE",
        "What to minimize: errors, balanced (the mean of the classes' error rates), costs as in "
        "died=5, sensitivity=0.95 or specificity=0.9. auto is balanced unless the classes are of "
        "similar size.",
    ),
]
_Methods = Annotated[
    str,
    define_option(
        "A,B",
        "The methods, by key. auto is Shinmura's eight, additive, ridge and lasso. points is a "
        "score card.",
        _STUDY_PANEL,
    ),
]
_Subsets = Annotated[
    str,
    define_option(
        "CHOICE",
        "all, stepwise, separating, or a list such as a+b,c. auto is as many as the work "
        "budget allows.",
        _STUDY_PANEL,
    ),
]
_MaxSize = Annotated[
    int | None, define_option("N", "The most variables in a subset.", _STUDY_PANEL)
]
_ForceIn = Annotated[
    str | None, define_option("A,B", "Variables that are in every subset.", _STUDY_PANEL)
]
_Log = Annotated[
    str | None, define_option("A,B", "Variables that enter as their logarithm.", _STUDY_PANEL)
]
_Paper = Annotated[
    bool,
    define_flag(
        "--paper",
        "Shinmura's study and his Tables 1 to 6: eight methods under plain errors, on every subset "
        "of up to 10 variables.",
        _STUDY_PANEL,
    ),
]
_SeparableOnly = Annotated[
    bool,
    define_flag(
        "--separable-only", "With --paper, tabulate only the separable subsets.", _STUDY_PANEL
    ),
]
_Folds = Annotated[int, define_option("N", "The number of resamples.", _STUDY_PANEL)]
_Effort = Annotated[float, define_option("N", "Multiplies the work budget.", EXECUTION_PANEL)]
_Out = Annotated[
    str | None,
    define_option(
        "DIR",
        "Write the report, tables and model here. A stopped study resumes from this directory.",
        OUTPUT_PANEL,
    ),
]


@add_data_options
def compare(
    data: DataOptions,
    criterion: _Criterion = "auto",
    methods: _Methods = "auto",
    subsets: _Subsets = "auto",
    max_size: _MaxSize = None,
    force_in: _ForceIn = None,
    log: _Log = None,
    paper: _Paper = False,
    separable_only: _SeparableOnly = False,
    folds: _Folds = 100,
    seed: options.Seed = 0,
    out: _Out = None,
    overwrite: options.Overwrite = False,
    include_cases: options.IncludeCases = False,
    details: options.Details = False,
    as_json: options.Json = False,
    effort: _Effort = 1,
    jobs: options.Jobs = -1,
    max_work: options.MaxWork = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the best rule, and estimate its error on new cases."""
    from separatrix.preprocessing.preprocessor import apply_log
    from separatrix.preprocessing.subsets import get_listed_labels
    from separatrix.reportable import REPORT_FILE
    from separatrix.study.compare import run_study
    from separatrix.study.config import PENALIZED_METHODS, StudyOptions
    from separatrix.study.serialization import check_study_directory

    if out is not None and output.is_html_path(out):
        raise InputError("compare writes several files, so --out takes a directory, not a page.")
    study_options = StudyOptions(
        methods=methods,
        subsets=subsets,
        folds=folds,
        random_state=seed,
        criterion=criterion,
        effort=effort,
        paper=paper,
        separable_only=separable_only,
        max_size=max_size,
        force_in=force_in,
        max_work=None if max_work is None else parse_work_limit(max_work, DEFAULT_REPLICATE_WORK),
    )
    dataset = output.load_dataset(data, get_listed_labels(subsets, force_in), allow_multiclass=True)
    dataset = apply_log(dataset, log)
    if out is not None:
        check_study_directory(out, dataset, inputs=data.input_paths, overwrite=overwrite)
    interrupt_message = (
        "With --out DIR, a stopped study can be resumed."
        if out is None
        else "Finished work is kept: run the same command to resume."
    )
    status = StatusLine("Planning the study", interrupt_message=interrupt_message, unit="rules")
    default_methods = PAPER_METHODS if paper else PAPER_METHODS + PENALIZED_METHODS
    study = run_with_status(
        lambda: run_study(
            dataset,
            study_options,
            n_jobs=jobs,
            checkpoint=out,
            scheduler=scheduler,
            progress=status.show_progress,
        ),
        status,
        methods=default_methods if methods == "auto" else methods.split(","),
        n_jobs=jobs,
    )

    def save_study() -> None:
        if out is not None:
            study.save(out, data.input_paths, overwrite=overwrite, include_cases=include_cases)
            output.print_note(f"Saved in {out}. Open {REPORT_FILE} there in a browser.")
            if study.card is not None and study.card.name != study.overall.name:
                card_path, best_path = Path(out, CARD_MODEL_FILE), Path(out, MODEL_FILE)
                output.print_note(f"The score card is {card_path}; the best rule is {best_path}.")

    output.emit_result(study, as_json, None, save_study, details=details, saves_report=bool(out))
