"""A default study of one sample: its estimates, and its rules' measures on the test rows."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.default_rule_samples import Sample, SampleKey, compute_test_measures, draw_sample
from separatrix import SparseAdditiveClassifier, Study, compare
from separatrix.dataset import INTERCEPT
from separatrix.study.config import ADDITIVE_VARIANTS

INTERVAL_MEASURES = ("loss", "auc", "sensitivity", "specificity")


def evaluate_study(key: SampleKey, effort: float) -> list[dict[str, Any]]:
    """Return a record for the best rule, the shortest rule and each method's recommended rule."""
    sample = draw_sample(key)
    study = compare(sample.X, sample.y, effort=effort, n_jobs=1)
    rules = [
        ("best", study.overall, study.model.decision_function(sample.X_test)),
        ("shortest", study.shortest, study.shortest_model.decision_function(sample.X_test)),
    ]
    for _, row in study.recommended.iterrows():
        rules.append((f"method {row['method']}", row, compute_method_scores(study, row, sample)))
    return [
        {"rule": name} | build_record(study, row, sample, scores) for name, row, scores in rules
    ]


def compute_method_scores(study: Study, row: pd.Series, sample: Sample) -> np.ndarray:
    """Score the test rows with the whole-sample rule of one row of the study's tables."""
    if row["method"].startswith("additive"):
        params = ADDITIVE_VARIANTS.get(row["method"], {})
        rule = SparseAdditiveClassifier(criterion=study.criterion, **params)
        return rule.fit(sample.X, sample.y).decision_function(sample.X_test)
    table = study.coefficients
    table = table[(table["method"] == row["method"]) & (table["features"] == row["features"])]
    columns = pd.get_dummies(sample.X_test, prefix_sep="=").assign(**{INTERCEPT: 1})
    scores = columns[table["term"]].to_numpy(float) @ table["estimate"].to_numpy()
    # A case on the boundary is positive, so rounding error must not move it off the boundary.
    return scores.round(10)


def build_record(
    study: Study, row: pd.Series, sample: Sample, scores: np.ndarray
) -> dict[str, Any]:
    is_positive = scores >= 0
    record: dict[str, Any] = compute_test_measures(sample.y_test, scores, is_positive)
    record["loss"] = record["balanced_error" if study.criterion == "balanced" else "error"]
    for measure in INTERVAL_MEASURES:
        record[f"{measure}_estimate"] = float(row[measure])
        record |= {name: float(row[name]) for name in (f"{measure}_low", f"{measure}_high")}
    return record | {
        "method": row["method"],
        "term_count": int(row["n_terms"]),
        "is_constant": bool(is_positive.all() or not is_positive.any()),
        "beats_guessing": bool(study.beats_guessing),
        "smaller_class_count": int(np.bincount(sample.y).min()),
        "test_row_count": len(sample.y_test),
    }


def evaluate_shuffled_study(
    key: SampleKey, effort: float, noise_column_count: int
) -> list[dict[str, Any]]:
    sample, rng = draw_sample(key), np.random.default_rng([key.seed, *key.population.encode()])
    noise = pd.DataFrame(rng.normal(size=(key.size, noise_column_count)), sample.X.index)
    X = sample.X.join(noise.add_prefix("noise_"))
    study = compare(X, rng.permutation(sample.y), effort=effort, n_jobs=1)
    return [{"beats_guessing": bool(study.beats_guessing)}]
