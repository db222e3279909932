"""The notes that a study's plan adds to its result."""

from collections.abc import Sequence
from math import ceil

from separatrix import limits
from separatrix.dataset import Dataset
from separatrix.messages import format_list
from separatrix.methods.spec import MethodSpec
from separatrix.option_names import format_option
from separatrix.preprocessing.subsets import count_subsets
from separatrix.study.config import StudyConfig, StudyOptions, selects_own_terms
from separatrix.study.resampling import has_fractional_weights

_SUGGESTED_EFFORT_FACTOR = 10


def format_omission_note(
    dataset: Dataset,
    options: StudyOptions,
    config: StudyConfig,
    methods: Sequence[MethodSpec],
    omitted_names: Sequence[str],
) -> str:
    """Return what a screened plan of `methods` omits and how to get it, if it omits any."""
    subset_count = count_subsets(len(dataset.variables), options.max_size, config.force_in)
    fits_limits = (
        subset_count <= limits.MAX_SUBSETS
        and dataset.row_count * subset_count * len(methods) <= limits.MAX_ROWS_BY_CANDIDATES
    )
    omissions = []
    uses_all_variables = len(config.subsets[-1]) == len(dataset.variables)
    needs_subsets = not (uses_all_variables and all(map(selects_own_terms, methods)))
    if needs_subsets and len(config.subsets) < subset_count:
        total = f" of the {subset_count:,}" if subset_count <= limits.MAX_SUBSETS else ""
        noun = "subset" if len(config.subsets) == 1 and not total else "subsets"
        omissions.append(f"tried {len(config.subsets)}{total} {noun} of the variables")
    if omitted_names:
        omissions.append(f"left out {'/'.join(omitted_names)}")
    if options.max_work is None and any(m.capabilities.is_exact for m in methods):
        omissions.append("limited the exact searches")
    if (min_folds := min(config.method_folds)) < config.folds:
        omissions.append(f"ran costly methods on as few as {min_folds:,} folds")
    if not omissions:
        return ""
    effort_option = format_option("effort", ceil(options.effort * _SUGGESTED_EFFORT_FACTOR))
    everything = f", and {format_option('subsets', 'all')} omits nothing" if fits_limits else ""
    return (
        f"To keep within its work budget, the study {format_list(omissions)}; "
        f"{effort_option} does more{everything}."
    )


def format_data_notes(dataset: Dataset, config: StudyConfig) -> tuple[str, ...]:
    notes = config.criterion.format_notes(dataset.class_totals)
    if has_fractional_weights(dataset):
        notes += (
            "The weights are not all integers, so they are taken as relative weights and each row "
            "is resampled as one case.",
        )
    return notes
