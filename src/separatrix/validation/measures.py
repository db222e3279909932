"""The table of all the measures of one set of cases."""

import numpy as np
import pandas as pd

from separatrix.validation.calibration import compute_risk_measures
from separatrix.validation.cases import PredictedCases
from separatrix.validation.classification import Estimate, compute_classification_measures
from separatrix.validation.discrimination import RocAnalysis, analyze_roc, estimate_auc


def build_measure_table(
    cases: PredictedCases, prevalence: float | None = None, roc: RocAnalysis | None = None
) -> pd.DataFrame:
    """`roc` is the analysis of `cases`, if the caller already has it."""
    measures = compute_classification_measures(cases, prevalence)
    measures["auc"] = estimate_auc(cases, roc or analyze_roc(cases))
    measures |= compute_risk_measures(cases)
    return tabulate_estimates(measures)


def tabulate_estimates(measures: dict[str, Estimate]) -> pd.DataFrame:
    values = np.array(list(measures.values()), dtype=float)
    return pd.DataFrame(values, pd.Index(list(measures), name="measure"), list(Estimate._fields))
