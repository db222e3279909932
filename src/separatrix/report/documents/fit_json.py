"""One fitted rule as JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from separatrix.methods.additive import AdditiveBatch
from separatrix.methods.batch import LinearBatch
from separatrix.model.fitted_model import FittedModel
from separatrix.model.score_card import compute_risk_table, list_card_rows
from separatrix.preprocessing.terms_text import bracket_indicators, format_term
from separatrix.report.documents import data, joint
from separatrix.report.documents.data import convert_count
from separatrix.report.documents.rule_multiclass import get_class_functions, get_components

if TYPE_CHECKING:
    from separatrix.fitting.result import FitResult


def build_json_content(fit: FitResult) -> dict[str, Any]:
    model, cases = fit.model, fit.scored_cases
    content: dict[str, Any] = {
        "method": model.method,
        "options": select_reported_options(model),
        "target": model.target,
        "classes": model.classes,
        "features": [variable.name for variable in model.variables],
        **_build_rule_content(model),
    }
    if model.positive_index is None:
        content |= _build_multiclass_content(model)
    if fit.is_training_data and model.diagnostics.n_errors is not None:
        content["n_errors"] = convert_count(model.diagnostics.n_errors)
        content["n_on_boundary"] = convert_count(model.diagnostics.n_on_boundary or 0)
    if fit.is_training_data:
        content |= _build_proof_content(model)
    if cases:
        # The fit counts a positive case on the boundary as an error, but `predict` does not.
        if "n_errors" not in content or cases.n_on_boundary:
            content["n_errors"] = convert_count(cases.joint.n_errors)
        content.setdefault("n_on_boundary", convert_count(cases.n_on_boundary))
        content |= data.build_json_content(cases.dataset) | {
            "majority_error": cases.majority_error,
            "misclassified_rows": cases.dataset.row_ids[cases.is_misclassified],
            "joint_table": joint.build_json_content(cases.joint),
        }
        if fit.outliers is not None:
            content["outlier_rows"] = cases.dataset.row_ids[fit.outliers]
    if fit.inference:
        content["inference"] = fit.inference
    if fit.leave_one_out_error is not None:
        content["leave_one_out_error"] = fit.leave_one_out_error
        content["leave_one_out_method"] = fit.leave_one_out_method
    if model.method == "mt":
        from separatrix.report.documents import taguchi

        content |= taguchi.build_json_content(fit)
    content["notes"] = fit.notes
    return content


def _build_rule_content(model: FittedModel) -> dict[str, Any]:
    if card := model.card:
        risks = compute_risk_table(model)
        return {
            "coefficients": None,
            "intercept": None,
            "card": [row._asdict() for row in list_card_rows(model)],
            "threshold": int(card.min_total[0]),
            "risk_table": [
                dict(zip(risks._fields, row, strict=True)) for row in zip(*risks, strict=True)
            ],
        }
    if isinstance(model.classifier, LinearBatch):
        terms, coef = list(model.terms), model.classifier.coef[0]
    elif isinstance(additive := model.classifier, AdditiveBatch):
        names = bracket_indicators(model.terms, model.variables)
        terms, coef = [format_term(term, names) for term in additive.terms], additive.coef[0]
    else:
        return {"coefficients": None, "intercept": None}
    coefficients = dict(zip(terms, coef, strict=True))
    return {"coefficients": coefficients, "intercept": model.classifier.intercept[0]}


def _build_proof_content(model: FittedModel) -> dict[str, Any]:
    if (batch := model.search) is None:
        return {}
    return {
        "objective": convert_count(batch.objective[0]),
        "lower_bound": convert_count(batch.lower_bound[0]),
        "proven": batch.proven[0],
        "tie_broken": batch.tie_broken[0],
    }


def _build_multiclass_content(model: FittedModel) -> dict[str, Any]:
    """Return each class's linear function, or each pair's with what was proven of it."""
    if (functions := get_class_functions(model)) is not None:
        slopes = [dict(zip(model.terms, row[:-1], strict=True)) for row in functions]
        return {"coefficients": slopes, "intercept": functions[:, -1]}
    components = [
        {"classes": part.classes, **_build_rule_content(part), **_build_proof_content(part)}
        for part in get_components(model)
    ]
    return {"components": components} if components else {}


def select_reported_options(model: FittedModel) -> dict[str, Any]:
    """Return the options that are set and that affect the rule."""
    options = model.options.items()
    return {name: value for name, value in options if value is not None and name != "n_jobs"}
