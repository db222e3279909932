"""A description's document: Fisher's rule and the main tests, and then the classical tables."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.fitting.result import ScoredCases
from separatrix.messages import format_list
from separatrix.methods.batch import LinearBatch
from separatrix.methods.fisher import LinearMulticlassBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.option_names import format_option
from separatrix.preprocessing.preprocessor import Preprocessor
from separatrix.report.document import (
    Block,
    Deferred,
    Detail,
    Document,
    Field,
    FieldList,
    Paragraph,
    Section,
)
from separatrix.report.documents import case_lists, data, joint, rule
from separatrix.report.documents import description_tables as tables
from separatrix.report.documents.description_canonical import (
    build_canonical_content,
    build_canonical_sections,
)
from separatrix.report.documents.rule_figures import build_figure_section
from separatrix.report.documents.screen import build_detail_section, hide_long_rule
from separatrix.report.formatting import (
    format_fixed,
    format_number,
    format_p_statement,
    format_percent,
)

if TYPE_CHECKING:
    from separatrix.descriptive.result import Description

_SIGNIFICANCE_LEVEL = 0.05
# Box's M is sensitive to non-normality, so it is conventionally tested at a stricter level.
_BOX_M_SIGNIFICANCE_LEVEL = 0.001
# Priors within this relative distance of the classes' shares count as proportional.
_PRIOR_TOLERANCE = 0.1


def build_document(result: Description) -> Document:
    model = build_fisher_model(result)
    cases = ScoredCases.from_model(model, result.dataset) if model else None
    priors = format_list(map(format_number, result.groups["prior"]), limit=len(result.groups))
    sections = [
        build_detail_section("Groups", tables.build_group_table, result),
        build_detail_section("Each variable alone", tables.build_univariate_table, result),
        build_detail_section("All variables together", tables.build_multivariate_tests, result),
        build_detail_section("Coefficients", tables.build_coefficient_tables, result),
        *build_canonical_sections(result),
        build_detail_section("Classification", tables.build_classification_tables, result),
    ]
    if model and cases:
        sections.append(build_figure_section(model, cases))
        misclassified = Deferred(partial(case_lists.build_misclassified_list, cases))
        sections.append(Section("Misclassified cases", [misclassified], in_summary=False))
    sections.append(
        build_detail_section("Regression on +1 and -1", tables.build_regression_table, result)
    )
    sections.append(data.build_reproducibility_section(result.dataset, [Field("Priors", priors)]))
    answer = list(_build_answer(result, model, cases))
    return data.build_document("Classical discriminant tables", result.dataset, answer, sections)


def build_json_content(result: Description) -> dict[str, Any]:
    fields = data.get_public_fields(result, excluded=["dataset"])
    for name in ("resubstitution", "leave_one_out"):
        fields[name] = fields[name] and joint.build_json_content(fields[name])
    return data.build_json_content(result.dataset) | fields | build_canonical_content(result)


def build_fisher_model(result: Description) -> FittedModel | None:
    """Return the rule that the tables describe. An excluded column has a zero coefficient.

    It is None for three or more classes that have no classification functions.
    """
    batch_type: type[LinearBatch | LinearMulticlassBatch]
    if result.coefficients is not None:
        batch_type, values = LinearBatch, result.coefficients["fisher"].to_numpy()
    elif (functions := result.classification_functions) is not None:
        batch_type, values = LinearMulticlassBatch, functions.to_numpy().T
    else:
        return None
    values = np.nan_to_num(values)[None]
    status = np.zeros(1, np.int8)
    batch = batch_type(status=status, coef=values[..., :-1], intercept=values[..., -1])
    dataset = result.dataset
    return FittedModel(
        method="fisher",
        classifier=batch,
        preprocessor=Preprocessor(dataset.variables),
        classes=dataset.classes,
    )


def _build_answer(
    result: Description, model: FittedModel | None, cases: ScoredCases | None
) -> Iterator[Block]:
    test, leave_one_out = result.test, result.leave_one_out
    method = result.leave_one_out_method
    validation = rule.format_validation(method) if leave_one_out else "among those it was fitted to"
    errors = joint.format_error_share(leave_one_out or result.resubstitution)
    headline = f"Fisher's rule misclassifies {errors} {validation}."
    if test:
        verdict = "differ" if test.p_value < _SIGNIFICANCE_LEVEL else "are not shown to differ"
        headline = f"The groups' means {verdict} ({format_p_statement(test.p_value)}). {headline}"
    yield Paragraph(headline, "headline")
    if model:
        yield from hide_long_rule(rule.build_statement(model, cases))
    fields = [Field("Error on these cases", format_percent(1 - result.resubstitution.accuracy))]
    if leave_one_out:
        fields.append(rule.build_leave_one_out_field(1 - leave_one_out.accuracy, method))
    fields.append(rule.build_guessing_field(_compute_majority_error(result), len(result.groups)))
    if _has_own_priors(result):
        fields.append(_build_balanced_error_field(result))
    screen_fields = [*fields, *_build_key_statistics(result)]
    yield Detail([FieldList(fields, emphasized=True)], [FieldList(screen_fields, emphasized=True)])
    yield from _build_guessing_caveat(result)
    if result.box_m and result.box_m.p_value < _BOX_M_SIGNIFICANCE_LEVEL:
        yield Paragraph(
            "The groups' covariances differ by Box's M, while Fisher's rule assumes that they are "
            "equal. Another method may do better; use compare to find out."
        )
    yield from (Paragraph(note, "warning") for note in result.notes)


def _compute_majority_error(result: Description) -> float:
    sizes = np.sort(result.groups["n"])
    return float(sizes[:-1].sum() / sizes.sum())


def _has_own_priors(result: Description) -> bool:
    """Return whether the priors differ from the classes' shares, as equal priors usually do."""
    sizes = result.groups["n"]
    return not np.allclose(result.groups["prior"], sizes / sizes.sum(), rtol=_PRIOR_TOLERANCE)


def _build_balanced_error_field(result: Description) -> Field:
    cells = (result.leave_one_out or result.resubstitution).cells
    error = 1 - (cells.diagonal() / cells.sum(axis=1)).mean()
    basis = result.leave_one_out_method if result.leave_one_out else "on these cases"
    guessing = format_percent(1 - 1 / len(cells))
    return Field("Balanced error", format_percent(error), f"{basis}; guessing gives {guessing}")


def _build_guessing_caveat(result: Description) -> Iterator[Paragraph]:
    table, sizes = result.leave_one_out, np.sort(result.groups["n"])
    if table is None or table.n_errors < sizes[:-1].sum():
        return
    size = "larger" if len(sizes) == 2 else "largest"
    text = f"The rule makes no fewer errors than always naming the {size} class."
    if _has_own_priors(result):
        option = format_option("priors", "proportional")
        yield Paragraph(f"{text} Its priors do not aim at that; {option} does.")
    else:
        yield Paragraph(text, "warning")


def _build_key_statistics(result: Description) -> Iterator[Field]:
    if result.test:
        yield tables.build_wilks_field(result.test)
    if (functions := result.canonical_functions) is not None:
        correlations = [format_fixed(value, 3) for value in functions["canonical_correlation"]]
        label = "Canonical correlation" + "s" * (len(correlations) > 1)
        yield Field(label, format_list(correlations))
