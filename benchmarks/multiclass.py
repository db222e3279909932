"""The default study of three or more classes, judged on the rows that each sample leaves out.

    python -m benchmarks.multiclass --tables held-out --samples 20

It compares the recommended rule with scikit-learn's LDA and tuned multinomial ridge under the
study's criterion, and checks the study's intervals. Each result is cached in `--out`.
"""

import argparse
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import recall_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.default_rule import load_or_evaluate
from benchmarks.default_rule_samples import Sample, SampleKey
from benchmarks.multiclass_samples import (
    ALL_TABLES,
    DEVELOPMENT_TABLES,
    HELD_OUT_TABLES,
    draw_sample,
)
from separatrix import compare

TABLE_GROUPS = {"development": DEVELOPMENT_TABLES, "held-out": HELD_OUT_TABLES}


def compute_test_errors(y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    balanced_error = 1 - recall_score(y, predicted, average="macro")
    return {"error": float(np.mean(predicted != y)), "balanced_error": float(balanced_error)}


def predict_with_peers(sample: Sample, is_balanced: bool) -> dict[str, np.ndarray]:
    """Return each peer's classes for the test rows. Balanced error needs equal priors."""
    X, X_test = (
        pd.get_dummies(frame, drop_first=True).to_numpy(float)
        for frame in (sample.X, sample.X_test)
    )
    class_count = sample.y.max() + 1
    priors = np.full(class_count, 1 / class_count) if is_balanced else None
    ridge = LogisticRegressionCV(
        scoring="neg_log_loss",
        cv=min(5, np.bincount(sample.y).min()),
        l1_ratios=(0,),
        # The solvers reach the same optimum; each is the faster at its size.
        solver="newton-cholesky" if X.shape[1] < 30 else "lbfgs",
        max_iter=1000,
        use_legacy_attributes=False,
    )
    # Unlike `class_weight`, these weights also enter the cross-validated loss.
    weights = compute_sample_weight("balanced" if is_balanced else None, sample.y)
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    with warnings.catch_warnings(action="ignore"):
        return {
            "lda": LinearDiscriminantAnalysis(priors=priors).fit(X, sample.y).predict(X_test),
            "ridge": ridge.fit(X, sample.y, sample_weight=weights).predict(X_test),
        }


def evaluate_sample(key: SampleKey, criterion: str) -> list[dict[str, Any]]:
    """Return one record: the rules' test losses, and whether each interval covers its truth."""
    sample = draw_sample(key)
    study = compare(
        sample.X, sample.y, random_state=key.seed, n_jobs=1, criterion=criterion, groups=False
    )
    row, predicted = study.overall, study.model.predict(sample.X_test)
    truths = compute_test_errors(sample.y_test, predicted)
    loss_name = "balanced_error" if study.criterion == "balanced" else "error"
    truths["loss"] = truths[loss_name]
    record = {"method": row["method"], "study": truths["loss"], "estimate": row["loss"]}
    for name, classes in predict_with_peers(sample, study.criterion == "balanced").items():
        record[name] = compute_test_errors(sample.y_test, classes)[loss_name]
    for name, truth in truths.items():
        record[f"covers_{name}"] = float(row[f"{name}_low"] <= truth <= row[f"{name}_high"])
    recalls = recall_score(sample.y_test, predicted, average=None)
    limits = study.recalls.sort_index()
    is_covered = (limits["recall_low"] <= recalls) & (recalls <= limits["recall_high"])
    record |= {"covers_recall": is_covered.mean(), "width": row["loss_high"] - row["loss_low"]}
    return [record]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.multiclass",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    choices = [*TABLE_GROUPS, *ALL_TABLES]
    parser.add_argument("--tables", nargs="+", choices=choices, default=["held-out"])
    parser.add_argument("--size", type=int, default=200, help="cases in a sample")
    parser.add_argument("--samples", type=int, default=20, help="for each table")
    parser.add_argument("--criterion", choices=("auto", "errors", "balanced"), default="auto")
    parser.add_argument("--out", type=Path, default=Path("benchmark-results/multiclass"))
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    names = [name for group in arguments.tables for name in TABLE_GROUPS.get(group, [group])]
    directory = arguments.out / arguments.criterion
    directory.mkdir(parents=True, exist_ok=True)
    evaluate = partial(evaluate_sample, criterion=arguments.criterion)
    records = pd.concat(
        load_or_evaluate(evaluate, SampleKey(name, arguments.size, seed), directory)
        for seed, name in product(range(arguments.samples), names)
    )
    means = 100 * records.drop(columns=["method", "size", "seed"]).groupby("population").mean()
    means.loc["mean"] = means.mean()
    print(f"In per cent; n = {arguments.size:,}, {arguments.samples} samples of each table")
    print(means.to_string(float_format="{:.1f}".format))
    gains = 100 * records[["lda", "ridge"]].sub(records["study"], axis=0)
    print("\nEach peer's loss minus the study's\n", gains.agg(["mean", "sem"]).round(2))
    print("\n", records["method"].value_counts().to_string())


if __name__ == "__main__":
    main()
