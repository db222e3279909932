"""The report's section on a rule's risks: how they follow from its scores, and their plots."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from separatrix.fitting.result import ScoredCases
from separatrix.methods.multiclass import OneVsRestBatch, PairwiseBatch
from separatrix.methods.registry import METHODS
from separatrix.model.fitted_model import FittedModel
from separatrix.report.document import Block, Deferred, Figure, Paragraph, Section
from separatrix.report.documents.score_card import build_risk_figure
from separatrix.report.formatting import format_number
from separatrix.report.plots.risks import draw_calibration, draw_risk_histogram


def build_risk_section(model: FittedModel, cases: ScoredCases | None) -> Section:
    """Return the section, which has no blocks if the model gives no risks."""
    blocks = [Deferred(partial(_build_blocks, model, cases))] if model.has_probabilities else []
    return Section("Risks", blocks, in_summary=False)


def _build_blocks(model: FittedModel, cases: ScoredCases | None) -> Iterator[Block]:
    if model.positive_index is None:
        yield Paragraph(_format_class_risk_formula(model))
    elif model.card:
        if cases:
            yield build_risk_figure(model, cases.dataset)
    else:
        has_priors = not model.calibrator and "priors" in METHODS[model.method].parameter_names
        basis = "the method's priors" if has_priors else "the training sample"
        formula = format_risk_formula(model, format_number)
        yield Paragraph(f"{formula} It assumes that the classes are as common as in {basis}.")
        if cases and cases.has_every_class:
            yield from _build_figures(model, cases)


def format_risk_formula(model: FittedModel, format_value: Callable[[float], str]) -> str:
    """Return the sentence that converts a two-class model's score to its risk."""
    calibrator = model.effective_calibrator
    log_odds = "score" if calibrator.slope == 1 else f"{format_value(calibrator.slope)} * score"
    if calibrator.intercept:
        sign = "-" if calibrator.intercept < 0 else "+"
        log_odds += f" {sign} {format_value(abs(calibrator.intercept))}"
    return f'The risk of "{model.classes[1]}" is 1 / (1 + exp(-z)), where z = {log_odds}.'


def _format_class_risk_formula(model: FittedModel) -> str:
    batch = model.classifier
    if isinstance(batch, PairwiseBatch):
        basis = "its lowest standardized score against another class"
    else:
        basis = "-log(1 + exp(-score))" if isinstance(batch, OneVsRestBatch) else "its score"
        if batch.threshold is not None and np.ptp(batch.threshold):
            basis += ", without the adjustment for the criterion"
    if model.calibrator:
        basis = f"a linear function, fitted to the cases left out of each fold, of {basis}"
    return f"Each class's risk is proportional to exp(z), where z is {basis}. predict gives them."


def _build_figures(model: FittedModel, cases: ScoredCases) -> Iterator[Figure]:
    dataset = cases.dataset
    risks = model.compute_probabilities(dataset.X)[:, 1]
    arguments: dict[str, Any] = {"risks": risks, "y": dataset.y, "weights": dataset.weights}
    yield Figure(
        partial(draw_calibration, **arguments),
        "Calibration on these cases, grouped by risk, with 95% intervals. It is optimistic on the "
        "cases to which the rule was fitted; use validate on another sample.",
    )
    yield Figure(
        partial(draw_risk_histogram, classes=model.classes, **arguments),
        "The distribution of the risks in each class.",
    )
